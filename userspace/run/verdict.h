/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One account of a run, from what the two ranks and their connection have to say. */
#ifndef RKP_RUN_VERDICT_H
#define RKP_RUN_VERDICT_H

#include "group/group.h"
#include "report/result.h"

void rkp_reach_verdict(struct rkp_run *run, u32 own_rank, const struct rkp_group *group);

#endif /* RKP_RUN_VERDICT_H */
