/* SPDX-License-Identifier: GPL-2.0 */
/* The selftest's verbs in the kernel. */
#ifndef RKP_VERBS_SELFTEST_H
#define RKP_VERBS_SELFTEST_H

#include "engine/selftest/selftest.h"

/* Without the option, the callers are discarded and nothing of the selftest is linked. */
#define RKP_HAS_SELFTEST IS_ENABLED(CONFIG_INFINIBAND_RDMAKPERF_SELFTEST)

/* For the job of a zeroed struct rkp_ctx whose @net is set and outlives it. */
extern const struct rkp_st_verbs rkp_st_kernel_verbs;

#endif /* RKP_VERBS_SELFTEST_H */
