// SPDX-License-Identifier: GPL-2.0
/* Creating a job's CQ, and getting its completions to the lane in each way of polling. */
#include <linux/delay.h>

#include "engine/core/conn.h"
#include "verbs/cq.h"

#define STOP_CHECK_MS 20

/* The thread's own timer should end a run. A callback ends it only if it starves the thread. */
#define GRACE_JIFFIES 2

static void count_event(struct rkp_cq *cq)
{
	cq->events[raw_smp_processor_id()]++;
}

/* The driver calls this in any context, perhaps under the CQ's lock. */
static void bare_comp_handler(struct ib_cq *ib, void *context)
{
	struct rkp_cq *cq = context;

	count_event(cq);
	WRITE_ONCE(cq->armed, false);
	wake_up(&cq->wait);
}

static void bare_event_handler(struct ib_event *event, void *context)
{
	struct rkp_cq *cq = context;

	rkp_job_record_event(cq->lane->job, event->event);
}

static void own_wr_done(struct ib_cq *ib, struct ib_wc *wc)
{
	struct rkp_cq *cq = container_of(wc->wr_cqe, struct rkp_cq, own_cqe);

	cq->own_wc = *wc;
	complete(&cq->own_done);
}

/*
 * Callers that find the pool empty at the same time would each add a CQ for every vector, and
 * those stay until the device goes.
 */
static struct ib_cq *get_pooled_cq(struct rkp_cq *cq, struct ib_device *ibdev,
				   enum ib_poll_context context)
{
	static DEFINE_MUTEX(pool_lock);
	struct ib_cq *ib;

	mutex_lock(&pool_lock);
	ib = ib_cq_pool_get(ibdev, cq->size, cq->vector, context);
	mutex_unlock(&pool_lock);
	return ib;
}

static struct ib_cq *get_cq(struct rkp_cq *cq, struct ib_device *ibdev, bool pooled)
{
	static const enum ib_poll_context contexts[] = {
		[RDMAKPERF_POLL_SOFTIRQ] = IB_POLL_SOFTIRQ,
		[RDMAKPERF_POLL_WORKQUEUE] = IB_POLL_WORKQUEUE,
		[RDMAKPERF_POLL_DIRECT] = IB_POLL_DIRECT,
	};
	struct ib_cq_init_attr attr = { .cqe = cq->size, .comp_vector = cq->vector };

	if (!rkp_poll_uses_core(cq->mode))
		return ib_create_cq(ibdev, bare_comp_handler, bare_event_handler, cq, &attr);
	if (pooled)
		return get_pooled_cq(cq, ibdev, contexts[cq->mode]);
	return ib_alloc_cq(ibdev, cq, cq->size, cq->vector, contexts[cq->mode]);
}

/* @cq must be zeroed, and needs rkp_cq_destroy() whatever the result. */
int rkp_cq_create(struct rkp_cq *cq, struct ib_device *ibdev, struct rkp_lane *lane)
{
	const struct rkp_job *job = lane->job;
	const struct rkp_cq_params *params = &job->spec.cq;
	struct ib_cq *ib;

	cq->lane = lane;
	cq->mode = job->setup.poll;
	cq->size = rkp_setup_cq_entries(&job->setup);
	cq->vector = rkp_job_comp_vector(job, ibdev->num_comp_vectors);
	cq->own_cqe.done = own_wr_done;
	init_completion(&cq->own_done);
	init_waitqueue_head(&cq->wait);
	spin_lock_init(&cq->softirq_lock);
	mutex_init(&cq->work_lock);

	cq->events = rkp_calloc(nr_cpu_ids, sizeof(*cq->events));
	if (!cq->events)
		return -ENOMEM;
	if (rkp_poll_uses_core(cq->mode)) {
		cq->mask = roundup_pow_of_two(cq->size) - 1;
		cq->backlog = rkp_calloc(cq->mask + 1, sizeof(*cq->backlog));
		if (!cq->backlog)
			return -ENOMEM;
	}

	ib = get_cq(cq, ibdev, params->cq_pool);
	if (IS_ERR(ib))
		return PTR_ERR(ib);
	cq->ib = ib;
	/* A pool has no more vectors than there are CPUs. */
	if (ib->shared)
		cq->vector = ib->comp_vector;

	if (params->cq_moderation != RDMAKPERF_MODERATION_FIXED)
		return 0;
	/* The core has no call to keep one CQ from adapting. With no QP, it has not begun. */
	swap(cq->dim, ib->dim);
	return rdma_set_cq_moderation(ib, params->cq_moderation_count, params->cq_moderation_us);
}

/* Has the core poll a shared CQ as if it had raised an event, and waits for the callbacks. */
void rkp_flush_shared_cq(struct ib_cq *ib)
{
	unsigned long deadline = jiffies + HZ;

	local_bh_disable();
	ib->comp_handler(ib, ib->cq_context);
	local_bh_enable();
	if (ib->poll_ctx == IB_POLL_WORKQUEUE) {
		flush_work(&ib->work);
		return;
	}
	/* If other users keep it busy for this long, our completions are long gone. */
	while (test_bit(IRQ_POLL_F_SCHED, &ib->iop.state) && time_before(jiffies, deadline))
		usleep_range(100, 200);
	synchronize_rcu();
}

/*
 * The QPs must be destroyed first. No callback runs once this returns. A shared CQ outlives
 * the job, so unless the QPs were @drained it may still hold completions that point into it.
 */
void rkp_cq_destroy(struct rkp_cq *cq, bool drained)
{
	struct ib_cq *ib = cq->ib;

	if (ib && ib->shared) {
		if (!drained)
			rkp_flush_shared_cq(ib);
		ib_cq_pool_put(ib, cq->size);
	} else if (ib && rkp_poll_uses_core(cq->mode)) {
		if (cq->dim)
			WRITE_ONCE(ib->dim, cq->dim);
		ib_free_cq(ib);
	} else if (ib) {
		ib_destroy_cq(ib);
	}
	rkp_free(cq->backlog);
	rkp_free(cq->events);
}

/* Says which vector the CQ has, and on which CPUs its handler has run since the last call. */
void rkp_cq_count_events(struct rkp_cq *cq, struct rkp_counters *counters)
{
	const struct rkp_job *job = cq->lane->job;
	u64 most = 0;

	if (!rkp_spec_sleeps(&job->spec))
		return;
	counters->comp_vector = cq->vector + 1;
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		/* A handler may still be counting. */
		u64 count = data_race(cq->events[cpu]);

		/* Each size of a bare sweep has its own events. */
		WRITE_ONCE(cq->events[cpu], 0);
		counters->events += count;
		if (cpu == job->place.cpu)
			counters->local_events = count;
		if (count > most) {
			most = count;
			counters->handler_cpu = cpu + 1;
		}
	}
}

/*
 * Arms a bare CQ or, if it is armed, sleeps until its event or the time-out. Only a completion
 * after the arming raises an event, so the caller polls between calls.
 */
int rkp_cq_wait_event(struct rkp_cq *cq, u64 timeout_ns)
{
	int ret;

	if (READ_ONCE(cq->armed)) {
		wait_event_idle_timeout(cq->wait, !READ_ONCE(cq->armed),
					nsecs_to_jiffies(timeout_ns) + 1);
		return 0;
	}
	WRITE_ONCE(cq->armed, true);
	ret = ib_req_notify_cq(cq->ib, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS);
	/* A driver that reports a missed completion need not have armed the CQ. */
	if (ret)
		WRITE_ONCE(cq->armed, false);
	return min(ret, 0);
}

/* Lets the lane handle the backlog, for as long as the CQ has the lane. */
static void run_lane(struct rkp_cq *cq)
{
	struct rkp_lane *lane = cq->lane;

	while (cq->active && (cq->head != cq->tail || lane->proto_pending)) {
		int ret = lane->ops->loop->poll(lane);

		if (ret < 0 || !lane->running || time_after(jiffies, cq->deadline)) {
			cq->result = min(ret, 0);
			WRITE_ONCE(cq->active, false);
			wake_up(&cq->wait);
		}
	}
}

static void add_to_backlog(struct rkp_cq *cq, const struct ib_wc *wc)
{
	/* There is room for every WR, so only a driver that completes one twice can fill it. */
	if (unlikely(cq->head - cq->tail > cq->mask))
		rkp_job_record_event(cq->lane->job, IB_EVENT_CQ_ERR);
	else
		cq->backlog[cq->head++ & cq->mask] = *wc;
}

/* The callback of every WR that the lane has posted on one of the core's CQs. */
void rkp_cq_complete(struct rkp_cq *cq, const struct ib_wc *wc)
{
	if (cq->mode == RDMAKPERF_POLL_DIRECT) {
		add_to_backlog(cq, wc);
		return;
	}
	count_event(cq);
	if (cq->mode == RDMAKPERF_POLL_SOFTIRQ) {
		spin_lock(&cq->softirq_lock);
		add_to_backlog(cq, wc);
		run_lane(cq);
		spin_unlock(&cq->softirq_lock);
	} else {
		mutex_lock(&cq->work_lock);
		add_to_backlog(cq, wc);
		run_lane(cq);
		mutex_unlock(&cq->work_lock);
	}
}

/*
 * The thread handles the backlog under the lock, which holds up the callbacks. If they could
 * add to it meanwhile, a busy lane would stay in the thread for good.
 */
static void set_active(struct rkp_cq *cq, bool active)
{
	if (cq->mode == RDMAKPERF_POLL_SOFTIRQ) {
		spin_lock_bh(&cq->softirq_lock);
		cq->active = active;
		run_lane(cq);
		spin_unlock_bh(&cq->softirq_lock);
	} else {
		mutex_lock(&cq->work_lock);
		cq->active = active;
		run_lane(cq);
		mutex_unlock(&cq->work_lock);
	}
}

/* Lets the softirq or workqueue drive the lane, until it finishes, fails or @timeout_ns ends. */
int rkp_cq_run(struct rkp_cq *cq, u64 timeout_ns)
{
	unsigned long timeout = nsecs_to_jiffies(timeout_ns) + 1;

	cq->deadline = jiffies + timeout + GRACE_JIFFIES;
	set_active(cq, true);
	wait_event_idle_timeout(cq->wait, !READ_ONCE(cq->active), timeout);
	set_active(cq, false);
	return cq->result;
}

/* Polls any kind of CQ, for whoever has the lane. Returns the number of WCs, or -errno. */
int rkp_cq_poll(struct rkp_cq *cq, struct ib_wc *wcs, int max)
{
	int count = 0;

	if (!cq->backlog)
		return ib_poll_cq(cq->ib, max, wcs);
	if (cq->mode == RDMAKPERF_POLL_DIRECT)
		ib_process_cq_direct(cq->ib, max);
	while (count < max && cq->tail != cq->head)
		wcs[count++] = cq->backlog[cq->tail++ & cq->mask];
	return count;
}

/* Returns 1 if one of the thread's own WRs has completed, 0 after a short wait, or -errno. */
static int poll_own(struct rkp_cq *cq)
{
	struct ib_wc wc;
	int count;

	if (cq->mode == RDMAKPERF_POLL_SOFTIRQ || cq->mode == RDMAKPERF_POLL_WORKQUEUE)
		return wait_for_completion_timeout(&cq->own_done, msecs_to_jiffies(STOP_CHECK_MS)) >
		       0;

	if (cq->mode == RDMAKPERF_POLL_DIRECT) {
		count = ib_process_cq_direct(cq->ib, RKP_POLL_BATCH);
	} else {
		count = ib_poll_cq(cq->ib, 1, &wc);
		if (count > 0 && wc.wr_cqe == &cq->own_cqe)
			own_wr_done(cq->ib, &wc);
	}
	if (try_wait_for_completion(&cq->own_done))
		return 1;
	if (!count)
		usleep_range(20, 100);
	cond_resched();
	return min(count, 0);
}

/* Waits up to @timeout_ns for each of the thread's own WRs. The WCs of any others are lost. */
int rkp_cq_wait_own(struct rkp_cq *cq, u64 timeout_ns, bool stoppable)
{
	u64 deadline = rkp_clock_ns() + timeout_ns;

	while (cq->nr_own) {
		int ret = poll_own(cq);

		if (ret < 0)
			return ret;
		cq->nr_own -= ret;
		if (stoppable && READ_ONCE(cq->lane->job->stop))
			return -ECANCELED;
		if (ret)
			deadline = rkp_clock_ns() + timeout_ns;
		else if (rkp_clock_ns() > deadline)
			return -ETIMEDOUT;
	}
	return 0;
}
