/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One rank's part in one run: its jobs, and the exchanges with the other rank. */
#ifndef RKP_RUN_RANK_H
#define RKP_RUN_RANK_H

#include "group/group.h"
#include "report/result.h"
#include "run/lanes.h"

/* Called after each look at the jobs. Returns how soon it wants the next; 0 for no hurry. */
struct rkp_watcher {
	u64 (*progress)(struct rkp_watcher *watcher, struct rkp_lanes *lanes);
};

void rkp_rank_run(struct rkp_group *group, const struct rkp_order *order,
		  struct rkp_watcher *watcher, struct rkp_run *run);

#endif /* RKP_RUN_RANK_H */
