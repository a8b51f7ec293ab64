/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One account of a run, from what the ranks and their connections have to say. */
#ifndef RKP_RUN_VERDICT_H
#define RKP_RUN_VERDICT_H

#include "group/group.h"
#include "report/result.h"

void rkp_reach_verdict(struct rkp_run *run, const struct rkp_group *group);

/* For another rank, once it has lost rank 0. */
void rkp_reach_verdict_alone(const struct rkp_rank_result *own, const struct rkp_group *group,
			     struct rkp_err *verdict);

#endif /* RKP_RUN_VERDICT_H */
