/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What /sys and /proc say about this host, and about the limits of this process. */
#ifndef RKP_ENV_HOST_H
#define RKP_ENV_HOST_H

#include "env.h"

/* The limits of cgroups v1 or v2. Each is the lowest among the group and its ancestors. */
struct rkp_cgroup {
	u64 memory; /* U64_MAX without a limit */
	u64 free_memory; /* what is left of the limit, counting the page cache as free */
	double cpu_quota; /* in CPUs; 0 without a limit */
	bool cpu_controller; /* the process is below the root of the CPU controller */
};

struct rkp_ram {
	u64 total; /* the host's RAM, or the cgroup's limit if that is lower */
	u64 available;
	u64 lockable; /* RLIMIT_MEMLOCK, or U64_MAX where it does not apply */
};

/* If the file or the value is missing, these return false and do not change their result. */
__printf(3, 4) bool rkp_read_line(char *line, size_t size, const char *path_fmt, ...);
bool rkp_read_number(const char *dir, const char *name, u64 *value);
bool rkp_read_keyed_number(const char *dir, const char *name, const char *key, u64 *value);

u64 rkp_device_numa_node(const char *device); /* U64_MAX if unknown */
struct rkp_cgroup rkp_cgroup_read(const char *root); /* @root is "", except in tests */
struct rkp_ram rkp_ram_read(const struct rkp_cgroup *cgroup);

#endif /* RKP_ENV_HOST_H */
