/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which CPUs the other rdmakperf processes on this machine poll on. */
#ifndef RKP_RUN_CLAIMS_H
#define RKP_RUN_CLAIMS_H

#include "env.h"

/* When every CPU has been claimed, a second process claims one at level 1, and so on. */
#define RKP_CLAIM_LEVELS 64

/* A claim lasts until the process ends. The caller makes one call at a time. */
bool rkp_try_claim_cpu(u32 cpu, u32 level);
void rkp_claim_cpu(u32 cpu);

#endif /* RKP_RUN_CLAIMS_H */
