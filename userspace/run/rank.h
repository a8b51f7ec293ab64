/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One rank's part in one run: its job, and the exchanges with the other rank. */
#ifndef RKP_RUN_RANK_H
#define RKP_RUN_RANK_H

#include "group/group.h"
#include "report/result.h"
#include "run/order.h"

struct rkp_watcher {
	void (*progress)(struct rkp_watcher *watcher, const struct rkp_counters *counters);
};

void rkp_rank_run(struct rkp_group *group, const struct rkp_order *order,
		  struct rkp_watcher *watcher, struct rkp_run *run);

#endif /* RKP_RUN_RANK_H */
