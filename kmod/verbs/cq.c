// SPDX-License-Identifier: GPL-2.0
/* Event-driven polling of a CQ: in the job's thread, in softirq, or in a workqueue. */
#include "verbs/cq.h"

/* The completions in one run, as IB_POLL_BUDGET_IRQ in the core. */
#define BUDGET 256

/* Returns more than 0 if a completion arrived before the CQ was armed. */
static int arm(struct rkp_poller *poller)
{
	return ib_req_notify_cq(poller->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS);
}

/* The CQ's completion handler calls this in any context, perhaps under the CQ's lock. */
void rkp_poller_notify(struct rkp_poller *poller)
{
	if (poller->mode == RDMAKPERF_POLL_SOFTIRQ) {
		irq_poll_sched(&poller->iop);
	} else if (poller->mode == RDMAKPERF_POLL_WORKQUEUE) {
		queue_work(poller->wq, &poller->work);
	} else {
		WRITE_ONCE(poller->armed, false);
		wake_up(&poller->wait);
	}
}

static void return_to_thread(struct rkp_poller *poller, int result)
{
	poller->result = min(result, 0);
	WRITE_ONCE(poller->active, false);
	wake_up(&poller->wait);
}

/*
 * Returns the number of completions, which is less than @budget if the CQ should be armed.
 * One completion may mean megabytes to verify, so a change of jiffies also ends the budget.
 */
static int process_cq(struct rkp_poller *poller, int budget)
{
	unsigned long start = jiffies;
	int done = 0;

	/* Pairs with the release in rkp_poller_run(), which hands over the lane's state. */
	while (done < budget && smp_load_acquire(&poller->active)) {
		int count = poller->poll(poller->lane);

		if (count < 0 || !poller->lane->running)
			return_to_thread(poller, count);
		if (count <= 0)
			break;
		done += time_after(jiffies, start) ? budget : count;
	}
	return min(done, budget);
}

static void rearm(struct rkp_poller *poller)
{
	int ret = READ_ONCE(poller->active) ? arm(poller) : 0;

	if (ret < 0)
		return_to_thread(poller, ret);
	else if (ret)
		rkp_poller_notify(poller);
}

static int poll_softirq(struct irq_poll *iop, int budget)
{
	struct rkp_poller *poller = container_of(iop, struct rkp_poller, iop);
	int done;

	spin_lock(&poller->iop_lock);
	done = process_cq(poller, budget);
	if (done < budget) {
		irq_poll_complete(iop);
		rearm(poller);
	}
	spin_unlock(&poller->iop_lock);
	return done;
}

static void poll_work(struct work_struct *work)
{
	struct rkp_poller *poller = container_of(work, struct rkp_poller, work);

	if (process_cq(poller, BUDGET) < BUDGET)
		rearm(poller);
	else
		rkp_poller_notify(poller);
}

/* Waits for a run of poll_softirq() that has begun. */
static void sync_softirq(struct rkp_poller *poller)
{
	spin_lock_bh(&poller->iop_lock);
	spin_unlock_bh(&poller->iop_lock);
}

/* @poller must be zeroed. */
int rkp_poller_init(struct rkp_poller *poller, struct rkp_lane *lane, enum rdmakperf_poll mode,
		    int (*poll)(struct rkp_lane *lane))
{
	poller->lane = lane;
	poller->poll = poll;
	poller->mode = mode;
	init_waitqueue_head(&poller->wait);
	spin_lock_init(&poller->iop_lock);
	irq_poll_init(&poller->iop, BUDGET, poll_softirq);
	INIT_WORK(&poller->work, poll_work);
	if (mode != RDMAKPERF_POLL_WORKQUEUE)
		return 0;
	/* Like ib_comp_wq, it runs on the CPU of the interrupt and ahead of other work. */
	poller->wq = alloc_workqueue("rdmakperf_cq", WQ_HIGHPRI | WQ_PERCPU, 0);
	return poller->wq ? 0 : -ENOMEM;
}

/* The CQ must be destroyed first, so that it raises no more events. */
void rkp_poller_destroy(struct rkp_poller *poller)
{
	if (poller->wq)
		destroy_workqueue(poller->wq);
	if (poller->mode == RDMAKPERF_POLL_SOFTIRQ) {
		irq_poll_disable(&poller->iop);
		/* The last run still uses @poller after irq_poll_complete(). */
		sync_softirq(poller);
	}
}

/*
 * Arms the CQ or, if it is armed, sleeps until its event or the time-out. Only a completion
 * after the arming raises an event, so the caller polls between calls.
 */
int rkp_poller_wait_event(struct rkp_poller *poller, u64 timeout_ns)
{
	if (!READ_ONCE(poller->armed)) {
		WRITE_ONCE(poller->armed, true);
		return min(arm(poller), 0);
	}
	wait_event_idle_timeout(poller->wait, !READ_ONCE(poller->armed),
				nsecs_to_jiffies(timeout_ns) + 1);
	return 0;
}

/* Lets the softirq or workqueue drive the lane, until it finishes, fails or @timeout_ns ends. */
int rkp_poller_run(struct rkp_poller *poller, u64 timeout_ns)
{
	/* Pairs with the acquire in process_cq(). */
	smp_store_release(&poller->active, true);
	local_bh_disable();
	rkp_poller_notify(poller);
	local_bh_enable();
	wait_event_idle_timeout(poller->wait, !READ_ONCE(poller->active),
				nsecs_to_jiffies(timeout_ns) + 1);

	/*
	 * A run that starts from here on does nothing. Wait for one that has begun. The barrier
	 * pairs with queue_work()'s: either the flush sees the work, or the work sees the store.
	 */
	smp_store_mb(poller->active, false);
	if (poller->wq)
		flush_work(&poller->work);
	sync_softirq(poller);
	return poller->result;
}
