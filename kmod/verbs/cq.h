/* SPDX-License-Identifier: GPL-2.0 */
/* Event-driven polling of a CQ: in the job's thread, in softirq, or in a workqueue. */
#ifndef RKP_VERBS_CQ_H
#define RKP_VERBS_CQ_H

#include <linux/workqueue.h>
#include <linux/irq_poll.h>
#include <rdma/ib_verbs.h>

#include "engine/core/lane.h"

/*
 * The polling contexts of ib_alloc_cq(), for a CQ whose wr_ids are numbers. The lane belongs
 * to the softirq or workqueue while @active, and otherwise to the job's thread.
 */
struct rkp_poller {
	struct rkp_lane *lane;
	struct ib_cq *cq; /* set after rkp_poller_init() */
	int (*poll)(struct rkp_lane *lane); /* returns the number of WCs, or -errno */
	enum rdmakperf_poll mode;
	wait_queue_head_t wait;
	bool armed; /* by the thread, with no event since */
	bool active;
	int result; /* the error that cleared @active, or 0 */
	struct irq_poll iop;
	spinlock_t iop_lock; /* held during each run of @iop */
	struct workqueue_struct *wq;
	struct work_struct work;
};

int rkp_poller_init(struct rkp_poller *poller, struct rkp_lane *lane, enum rdmakperf_poll mode,
		    int (*poll)(struct rkp_lane *lane));
void rkp_poller_destroy(struct rkp_poller *poller);
void rkp_poller_notify(struct rkp_poller *poller);
int rkp_poller_wait_event(struct rkp_poller *poller, u64 timeout_ns);
int rkp_poller_run(struct rkp_poller *poller, u64 timeout_ns);

#endif /* RKP_VERBS_CQ_H */
