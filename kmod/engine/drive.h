/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The one polling loop, and the phases of a run. A back end defines its data
 * path (engine/path.h), includes this, and calls the three functions at the end.
 */
#ifndef RKP_ENGINE_DRIVE_H
#define RKP_ENGINE_DRIVE_H

#include "engine/complete.h"

/* How often the loop looks up from its queues. */
#define RKP_CHORES_NS (5ULL * NSEC_PER_MSEC)
#define RKP_PUBLISH_NS (100ULL * NSEC_PER_MSEC)
#define RKP_TURNS_PER_CLOCK 64

/* A stream ends on a signalled message, and a latency test on the last QP. */
static int rkp_wind_down(struct rkp_lane *lane)
{
	struct rkp_channel *ch;
	int ret = 0;

	lane->deadline_ns = U64_MAX;
	rkp_for_each_channel(ch, lane) {
		if (lane->mode & RKP_MODE_LATENCY) {
			ch->limit = max(lane->channels->posted, lane->spec.warmup + 1ULL);
		} else {
			ch->limit =
				ch->posted + (ch->unsignalled || ch->posted == lane->spec.warmup);
			ret = ret ?: rkp_step(lane, ch, lane->mode);
		}
	}
	return ret;
}

/* Once the peer's total is known, the target stays for the rest of it. */
static int rkp_check_total(struct rkp_lane *lane, bool timed_out)
{
	struct rkp_job *job = lane->job;
	u64 received;

	if (job->step != RDMAKPERF_STEP_FINISH && !rkp_job_may_pass(job, RDMAKPERF_STATE_SENT))
		return 0;
	job->step = RDMAKPERF_STEP_FINISH;
	received = rkp_lane_received(lane);
	if (received == job->peer_sent ||
	    (rkp_is_unnumbered(lane->mode) && received > job->peer_sent))
		lane->busy = 0;
	else if (received > job->peer_sent || timed_out)
		return rkp_lane_mismatch(lane, lane->channels, RDMAKPERF_CAUSE_COUNT, 0,
					 job->peer_sent, received);
	return 0;
}

static noinline int rkp_do_chores(struct rkp_lane *lane)
{
	int ret = rkp_job_check_stop(lane->job);
	u64 now = lane->now_ns;
	bool timed_out;

	if (lane->moved)
		lane->moved_ns = now;
	lane->moved = false;
	timed_out = now - lane->moved_ns >= lane->spec.timeout_ns;

	if (!ret && lane->serving)
		ret = rkp_check_total(lane, timed_out);
	if (!ret && timed_out && lane->busy)
		ret = rkp_lane_stalled(lane);
	if (!ret && now >= lane->deadline_ns)
		ret = rkp_wind_down(lane);
	if (!ret && lane->layout.lossy)
		ret = rkp_ask_again(lane);
	if (lane->spec.interval_ns || now - lane->published_ns >= RKP_PUBLISH_NS)
		rkp_lane_publish(lane);
	lane->chores_ns = min(now + RKP_CHORES_NS, lane->deadline_ns);
	return ret;
}

static __always_inline int rkp_complete_all(struct rkp_lane *lane, const struct rkp_wc *wc,
					    int count, unsigned int mode)
{
	for (;; wc++) {
		if (unlikely(rkp_complete(lane, wc, mode)))
			return -ECANCELED;
		if (!(mode & ~RKP_MODE_IMM) && count > 1) {
			u32 alike = rkp_take_alike(lane, wc, count - 1, mode);

			wc += alike;
			count -= alike;
		}
		if (!--count)
			return 0;
	}
}

static __always_inline int rkp_loop(struct rkp_lane *lane, unsigned int mode)
{
	bool yields = lane->spec.poll == RDMAKPERF_POLL_YIELD;
	struct rkp_wc *wcs = lane->wcs;
	unsigned int turns = RKP_TURNS_PER_CLOCK;

	while (lane->busy) {
		int count;

		if ((mode & RKP_MODE_WATCH) && unlikely(rkp_watch(lane, mode)))
			return -ECANCELED;
		if ((mode & RKP_MODE_PACED) && rkp_step_due(lane))
			return -ECANCELED;
		count = rkp_path_poll(lane->path, wcs, RKP_POLL_BATCH);
		if (count > 0) {
			if (unlikely(rkp_complete_all(lane, wcs, count, mode)))
				return -ECANCELED;
		} else if (unlikely(count)) {
			return rkp_job_fail(lane->job, RDMAKPERF_CAUSE_SYSTEM, -count);
		} else if (yields && lane->busy) {
			rkp_yield();
		}
		rkp_breathe();
		/* A latency test has just read the clock, if anything happened. */
		if ((count && !(mode & RKP_MODE_LATENCY)) || unlikely(!--turns)) {
			lane->now_ns = rkp_clock_ns();
			turns = RKP_TURNS_PER_CLOCK;
		}
		if (unlikely(lane->now_ns >= lane->chores_ns) && rkp_do_chores(lane))
			return -ECANCELED;
	}
	return 0;
}

#define RKP_PINGS (RKP_MODE_PING_PONG | RKP_MODE_ONE_QP)
#define RKP_PONGS (RKP_PINGS | RKP_MODE_TARGET)

/* Each basic mode gets a loop of its own, without the tests for the others. */
static noinline int rkp_drive(struct rkp_lane *lane)
{
	lane->moved = true;
	switch (lane->mode) {
	case 0:
		return rkp_loop(lane, 0);
	case RKP_MODE_IMM:
		return rkp_loop(lane, RKP_MODE_IMM);
	case RKP_MODE_ONE_QP | RKP_MODE_REQUEST:
		return rkp_loop(lane, RKP_MODE_ONE_QP | RKP_MODE_REQUEST);
	case RKP_PINGS:
		return rkp_loop(lane, RKP_PINGS);
	case RKP_PINGS | RKP_MODE_IMM:
		return rkp_loop(lane, RKP_PINGS | RKP_MODE_IMM);
	case RKP_PINGS | RKP_MODE_WATCH:
		return rkp_loop(lane, RKP_PINGS | RKP_MODE_WATCH);
	case RKP_PONGS:
		return rkp_loop(lane, RKP_PONGS);
	case RKP_PONGS | RKP_MODE_IMM:
		return rkp_loop(lane, RKP_PONGS | RKP_MODE_IMM);
	case RKP_PONGS | RKP_MODE_WATCH:
		return rkp_loop(lane, RKP_PONGS | RKP_MODE_WATCH);
	default:
		return rkp_loop(lane, lane->mode);
	}
}

/*
 * A small message each way on every QP. It shows that there is a path and that
 * the peer is polling, and lets the active side speak first, as iWARP requires.
 */
static int rkp_greet(struct rkp_lane *lane)
{
	struct rkp_channel *ch;
	int ret = 0;

	lane->job->step = RDMAKPERF_STEP_GREET;
	lane->busy = lane->spec.qps;
	lane->now_ns = rkp_clock_ns();
	if (!lane->job->place.rank)
		rkp_for_each_channel(ch, lane)
			ret = ret ?: rkp_ask(lane, ch);
	return ret ?: rkp_drive(lane);
}

/* Send on every QP up to message @limit, and see it all delivered. */
static noinline int rkp_transmit(struct rkp_lane *lane, u64 limit)
{
	struct rkp_channel *ch;
	int ret = 0;

	rkp_for_each_channel(ch, lane) {
		ch->limit = limit;
		ch->closing = false;
		ch->fenced = false;
		ch->settled = false;
	}
	lane->busy = lane->mode & RKP_MODE_LATENCY ? 1 : lane->spec.qps;
	lane->now_ns = rkp_clock_ns();
	lane->sent_ns = lane->now_ns;
	if (lane->job->step == RDMAKPERF_STEP_MEASURE) {
		lane->started_ns = lane->now_ns;
		if (lane->spec.duration_ns)
			lane->deadline_ns = lane->now_ns + lane->spec.duration_ns;
		lane->chores_ns = min(lane->chores_ns, lane->deadline_ns);
	}

	if (lane->mode & RKP_MODE_LATENCY)
		return rkp_step(lane, lane->turn, lane->mode) ?: rkp_drive(lane);
	rkp_for_each_channel(ch, lane) {
		ret = ret ?: rkp_step(lane, ch, lane->mode) ?: rkp_job_check_stop(lane->job);
		rkp_breathe();
	}
	return ret ?: rkp_drive(lane);
}

static int rkp_measure(struct rkp_lane *lane)
{
	const struct rkp_spec *spec = &lane->spec;
	int ret;

	lane->job->step = RDMAKPERF_STEP_WARM_UP;
	ret = spec->warmup ? rkp_transmit(lane, spec->warmup) : 0;
	if (ret)
		return ret;
	rkp_refresh_buffers(lane);

	lane->job->step = RDMAKPERF_STEP_MEASURE;
	lane->histogram = lane->job->histogram;
	lane->mode |= spec->rate ? RKP_MODE_PACED : 0;
	ret = rkp_transmit(lane, spec->iterations ? spec->warmup + spec->iterations : U64_MAX);
	/* A latency test ends with its last sample. */
	if (lane->mode & RKP_MODE_LATENCY)
		lane->now_ns = lane->sent_ns ?: lane->now_ns;
	else
		lane->now_ns = rkp_clock_ns();
	rkp_lane_publish(lane);
	lane->started_ns = 0;
	lane->mode &= ~RKP_MODE_PACED;
	return ret;
}

/* Stay for the peer. An end that sees no arrivals sleeps, and costs no CPU. */
static int rkp_serve(struct rkp_lane *lane)
{
	struct rkp_job *job = lane->job;
	bool pinged = lane->layout.pattern == RKP_PING_PONG && lane->layout.initiates;
	int ret;

	job->step = RDMAKPERF_STEP_MEASURE;
	rkp_lane_publish(lane);
	rkp_job_enter(job, RDMAKPERF_STATE_SENT);
	if (lane->layout.arrivals && !pinged) {
		lane->serving = true;
		lane->busy = 1;
		return rkp_drive(lane);
	}
	ret = rkp_job_await_owner(job, RDMAKPERF_STATE_SENT);
	job->step = RDMAKPERF_STEP_FINISH;
	return ret;
}

/* Returns 0 or -ENOMEM; rkp_lane_destroy() undoes it either way. */
static int rkp_lane_create(struct rkp_lane *lane, struct rkp_job *job, struct rkp_path *path)
{
	int ret = rkp_lane_init(lane, job, path);

	if (ret)
		return ret;
	lane->sends = rkp_calloc(lane->nr_sends, sizeof(*lane->sends));
	lane->recvs = rkp_calloc(RKP_RECV_BATCH, sizeof(*lane->recvs));
	lane->wcs = rkp_calloc(RKP_POLL_BATCH, sizeof(*lane->wcs));
	return lane->sends && lane->recvs && lane->wcs ? 0 : -ENOMEM;
}

/* Once the memory is registered: after this, the peer may start. */
static int rkp_lane_prime(struct rkp_lane *lane)
{
	struct rkp_channel *ch;
	int ret;

	lane->job->step = RDMAKPERF_STEP_POST_RECEIVES;
	lane->counters.clock_ns = rkp_clock_cost_ns();
	ret = rkp_prepare_buffers(lane);
	rkp_for_each_channel(ch, lane) {
		ret = ret ?: rkp_post_receives(lane, ch);
		rkp_breathe();
	}
	return ret;
}

static int rkp_lane_run(struct rkp_lane *lane)
{
	u64 cpu_ns = rkp_thread_cpu_ns();
	int ret = rkp_greet(lane);

	if (!ret && lane->layout.initiates)
		ret = rkp_measure(lane);
	ret = ret ?: rkp_serve(lane);
	lane->counters.cpu_ns = rkp_thread_cpu_ns() - cpu_ns;
	ret = ret ?: rkp_check_last_payloads(lane);
	rkp_lane_publish(lane);
	return ret;
}

#endif /* RKP_ENGINE_DRIVE_H */
