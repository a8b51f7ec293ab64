/* SPDX-License-Identifier: GPL-2.0 */
/* A job's CQ: a bare one, as libibverbs has, or one of the RDMA core's, as ULPs have. */
#ifndef RKP_VERBS_CQ_H
#define RKP_VERBS_CQ_H

#include <rdma/ib_verbs.h>

#include "engine/core/lane.h"

/*
 * The core calls back from a softirq or a workqueue whenever a WR completes, but the lane is
 * theirs only while @active. At other times it belongs to the job's thread, and the
 * completions wait in @backlog.
 */
struct rkp_cq {
	struct ib_cq *ib;
	struct rkp_lane *lane;
	enum rdmakperf_poll mode;
	u32 size;
	u32 vector;
	u64 *events; /* the calls of the handler, by CPU */
	struct dim *dim; /* the core's adaptive moderation, while a fixed one replaces it */
	wait_queue_head_t wait;
	bool armed; /* by the thread, with no event since */

	spinlock_t softirq_lock; /* guards the next six members in a softirq's CQ */
	struct mutex work_lock; /* guards them in a workqueue's */
	struct ib_wc *backlog; /* a ring of @size, rounded up to a power of 2 */
	u32 head;
	u32 tail;
	bool active;
	unsigned long deadline; /* when a callback must give the lane back, in jiffies */
	int result; /* the error that cleared @active, or 0 */
	u32 mask;

	/* The thread waits for WRs of its own: registrations, and the markers of a drain. */
	struct ib_cqe own_cqe;
	struct completion own_done;
	struct ib_wc own_wc; /* of the last one */
	u32 nr_own; /* that are posted, and have not been waited for */
};

int rkp_cq_create(struct rkp_cq *cq, struct ib_device *ibdev, struct rkp_lane *lane);
void rkp_flush_shared_cq(struct ib_cq *ib);
void rkp_cq_destroy(struct rkp_cq *cq, bool drained);
void rkp_cq_count_events(struct rkp_cq *cq, struct rkp_counters *counters);

int rkp_cq_wait_event(struct rkp_cq *cq, u64 timeout_ns);
int rkp_cq_run(struct rkp_cq *cq, u64 timeout_ns);
void rkp_cq_complete(struct rkp_cq *cq, const struct ib_wc *wc);
int rkp_cq_poll(struct rkp_cq *cq, struct ib_wc *wcs, int max);
int rkp_cq_wait_own(struct rkp_cq *cq, u64 timeout_ns, bool stoppable);

#endif /* RKP_VERBS_CQ_H */
