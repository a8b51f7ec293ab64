/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The limits of this process's control groups, of version 1 or 2. */
#ifndef RKP_ENV_CGROUP_H
#define RKP_ENV_CGROUP_H

#include "env.h"

/* Each is the tightest among the group and its ancestors. */
struct rkp_cgroup {
	u64 memory; /* U64_MAX without a limit */
	u64 free_memory; /* what is left of it, counting the page cache as free */
	double cpu_quota; /* in CPUs; 0 without a limit */
	bool cpu_controller; /* the process is not in that controller's root */
};

/* @root is "", but for tests. */
struct rkp_cgroup rkp_read_cgroup(const char *root);

#endif /* RKP_ENV_CGROUP_H */
