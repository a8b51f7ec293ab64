/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One-line files in /sys. */
#ifndef RKP_ENV_SYSFS_H
#define RKP_ENV_SYSFS_H

#include "env.h"

/* Both leave their result alone, and return false, if there is none. */
__printf(3, 4) bool rkp_read_line(char *line, size_t size, const char *path_format, ...);
bool rkp_read_number(const char *directory, const char *name, u64 *value);

/* The same, for the line that starts with @key in a file such as /proc/meminfo. */
bool rkp_read_keyed_number(const char *directory, const char *name, const char *key, u64 *value);

/* The NUMA node of an RDMA device, or U64_MAX. */
u64 rkp_device_node(const char *device);

#endif /* RKP_ENV_SYSFS_H */
