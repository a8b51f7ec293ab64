/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting for a CQ's events: in the job's thread, in softirq, or in a workqueue. */
#ifndef RKP_VERBS_WAITER_H
#define RKP_VERBS_WAITER_H

#include <linux/workqueue.h>
#include <linux/irq_poll.h>
#include <rdma/ib_verbs.h>

#include "engine/core/lane.h"

/*
 * The CQ is a bare one, as ids take the place of the core's callbacks, so this does
 * for it what ib_alloc_cq() would. The lane is the CQ's context's while @lent, and
 * otherwise the thread's.
 */
struct rkp_waiter {
	struct rkp_lane *lane;
	struct ib_cq *cq;
	int (*turn)(struct rkp_lane *lane);
	enum rdmakperf_poll mode;
	wait_queue_head_t woken;
	bool armed;
	bool lent;
	int result; /* of the turn that gave the lane back */

	struct irq_poll softirq;
	spinlock_t in_softirq; /* held through each of its runs */
	struct workqueue_struct *queue;
	struct work_struct work;
};

int rkp_waiter_init(struct rkp_waiter *waiter, struct rkp_lane *lane, enum rdmakperf_poll mode,
		    int (*turn)(struct rkp_lane *lane));
void rkp_waiter_notify(struct rkp_waiter *waiter);
int rkp_waiter_sleep(struct rkp_waiter *waiter, u64 most_ns);
int rkp_waiter_lend(struct rkp_waiter *waiter, u64 most_ns);
void rkp_waiter_destroy(struct rkp_waiter *waiter);

#endif /* RKP_VERBS_WAITER_H */
