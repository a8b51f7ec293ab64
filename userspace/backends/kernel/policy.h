/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the loaded module knows, by its netlink policy. */
#ifndef RKP_BACKENDS_KERNEL_POLICY_H
#define RKP_BACKENDS_KERNEL_POLICY_H

#include "backends/gaps.h"

int rkp_kernel_find_gaps(struct rkp_gaps *gaps, struct rkp_err *err);

#endif /* RKP_BACKENDS_KERNEL_POLICY_H */
