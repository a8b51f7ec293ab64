// SPDX-License-Identifier: GPL-2.0
#include "verbs/waiter.h"

/* Completions in one run, as in the core's softirq. */
#define BUDGET 256

/* Returns more than 0 if a completion slipped in before it. */
static int arm(struct rkp_waiter *waiter)
{
	return ib_req_notify_cq(waiter->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS);
}

/* From the CQ's handler too, in any context, and perhaps under the CQ's lock. */
void rkp_waiter_notify(struct rkp_waiter *waiter)
{
	if (waiter->mode == RDMAKPERF_POLL_SOFTIRQ) {
		irq_poll_sched(&waiter->softirq);
	} else if (waiter->mode == RDMAKPERF_POLL_WORKQUEUE) {
		queue_work(waiter->queue, &waiter->work);
	} else {
		WRITE_ONCE(waiter->armed, false);
		wake_up(&waiter->woken);
	}
}

static void give_back(struct rkp_waiter *waiter, int result)
{
	waiter->result = min(result, 0);
	WRITE_ONCE(waiter->lent, false);
	wake_up(&waiter->woken);
}

/*
 * Returns how many completions it took: less than @budget if it is to wait for the next.
 * One completion may stand for megabytes to check, so time spends the budget too.
 */
static int run(struct rkp_waiter *waiter, int budget)
{
	unsigned long began = jiffies;
	int taken = 0;

	/* Pairs with the release in rkp_waiter_lend(), which hands over the lane's state. */
	while (taken < budget && smp_load_acquire(&waiter->lent)) {
		int count = waiter->turn(waiter->lane);

		if (count < 0 || !waiter->lane->running)
			give_back(waiter, count);
		if (count <= 0)
			break;
		taken += time_after(jiffies, began) ? budget : count;
	}
	return min(taken, budget);
}

static void rearm(struct rkp_waiter *waiter)
{
	int ret = READ_ONCE(waiter->lent) ? arm(waiter) : 0;

	if (ret < 0)
		give_back(waiter, ret);
	else if (ret)
		rkp_waiter_notify(waiter);
}

static int run_in_softirq(struct irq_poll *softirq, int budget)
{
	struct rkp_waiter *waiter = container_of(softirq, struct rkp_waiter, softirq);
	int taken;

	spin_lock(&waiter->in_softirq);
	taken = run(waiter, budget);
	if (taken < budget) {
		irq_poll_complete(softirq);
		rearm(waiter);
	}
	spin_unlock(&waiter->in_softirq);
	return taken;
}

static void run_in_workqueue(struct work_struct *work)
{
	struct rkp_waiter *waiter = container_of(work, struct rkp_waiter, work);

	if (run(waiter, BUDGET) < BUDGET)
		rearm(waiter);
	else
		rkp_waiter_notify(waiter);
}

/* @waiter is zeroed, and its CQ is set later. rkp_waiter_destroy() undoes it either way. */
int rkp_waiter_init(struct rkp_waiter *waiter, struct rkp_lane *lane, enum rdmakperf_poll mode,
		    int (*turn)(struct rkp_lane *lane))
{
	waiter->lane = lane;
	waiter->turn = turn;
	waiter->mode = mode;
	init_waitqueue_head(&waiter->woken);
	spin_lock_init(&waiter->in_softirq);
	irq_poll_init(&waiter->softirq, BUDGET, run_in_softirq);
	INIT_WORK(&waiter->work, run_in_workqueue);
	if (mode != RDMAKPERF_POLL_WORKQUEUE)
		return 0;
	/* Like the core's: on the CPU of the interrupt, and ahead of other work. */
	waiter->queue = alloc_workqueue("rdmakperf_cq", WQ_HIGHPRI, 0);
	return waiter->queue ? 0 : -ENOMEM;
}

static long at_least_a_jiffy(u64 ns)
{
	return nsecs_to_jiffies(ns) + 1;
}

/* An event comes only for what completes after the arming, so the caller polls in between. */
int rkp_waiter_sleep(struct rkp_waiter *waiter, u64 most_ns)
{
	if (!READ_ONCE(waiter->armed)) {
		WRITE_ONCE(waiter->armed, true);
		return min(arm(waiter), 0);
	}
	wait_event_idle_timeout(waiter->woken, !READ_ONCE(waiter->armed),
				at_least_a_jiffy(most_ns));
	return 0;
}

/* Until the lane is no longer busy, or fails, or the time is up. */
int rkp_waiter_lend(struct rkp_waiter *waiter, u64 most_ns)
{
	/* Pairs with the acquire in run(). */
	smp_store_release(&waiter->lent, true);
	local_bh_disable();
	rkp_waiter_notify(waiter);
	local_bh_enable();
	wait_event_idle_timeout(waiter->woken, !READ_ONCE(waiter->lent), at_least_a_jiffy(most_ns));

	/*
	 * A run that starts from here on does nothing. Wait for one that has begun. The
	 * barrier pairs with queue_work()'s: either the flush sees the work, or the work this.
	 */
	smp_store_mb(waiter->lent, false);
	if (waiter->queue)
		flush_work(&waiter->work);
	spin_lock_bh(&waiter->in_softirq);
	spin_unlock_bh(&waiter->in_softirq);
	return waiter->result;
}

/* Once the CQ is gone, so that nothing notifies any more. */
void rkp_waiter_destroy(struct rkp_waiter *waiter)
{
	if (waiter->queue)
		destroy_workqueue(waiter->queue);
	if (waiter->mode != RDMAKPERF_POLL_SOFTIRQ)
		return;
	irq_poll_disable(&waiter->softirq);
	/* Its last run still holds this after it has completed. */
	spin_lock_bh(&waiter->in_softirq);
	spin_unlock_bh(&waiter->in_softirq);
}
