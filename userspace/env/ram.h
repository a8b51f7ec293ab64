/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How much memory this process may use. */
#ifndef RKP_ENV_RAM_H
#define RKP_ENV_RAM_H

#include "env.h"

struct rkp_ram {
	u64 total; /* the machine's, or the cgroup's limit if that is less */
	u64 available; /* of that, now */
	u64 lockable; /* RLIMIT_MEMLOCK, or U64_MAX where it does not apply */
};

struct rkp_ram rkp_read_ram(void);

#endif /* RKP_ENV_RAM_H */
