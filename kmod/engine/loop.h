/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The one polling loop, and its chores. Needs the data path. */
#ifndef RKP_ENGINE_LOOP_H
#define RKP_ENGINE_LOOP_H

#include "engine/complete.h"
#include "engine/depth.h"

/* How often the loop looks up from its queues. */
#define RKP_CHORES_NS (5ULL * NSEC_PER_MSEC)
#define RKP_PUBLISH_NS (100ULL * NSEC_PER_MSEC)
#define RKP_TURNS_PER_CLOCK 64

/* A stream ends on a signalled message, and a latency test on the last QP. */
static int rkp_wind_down(struct rkp_lane *lane)
{
	bool warming_up = lane->job->step == RDMAKPERF_STEP_WARM_UP;
	u64 least = warming_up ? 1 : lane->spec.warmup + 1ULL;
	struct rkp_qp *ch;
	int ret = 0;

	lane->deadline_ns = U64_MAX;
	rkp_for_each_channel(ch, lane) {
		if (lane->mode & RKP_MODE_LATENCY) {
			ch->limit = max(lane->channels->posted, least);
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

	if (job->step != RDMAKPERF_STEP_FINISH && !rkp_job_may_advance(job, RDMAKPERF_STATE_SENT))
		return 0;
	job->step = RDMAKPERF_STEP_FINISH;
	received = rkp_lane_received(lane);
	if (received == job->peer_sent || lane->setup.basic.drains_cq ||
	    (rkp_is_unnumbered(lane->mode) && received > job->peer_sent))
		lane->running = 0;
	else if (received > job->peer_sent || timed_out)
		return rkp_lane_mismatch(lane, lane->channels, RDMAKPERF_CAUSE_COUNT, 0,
					 job->peer_sent, received);
	return 0;
}

/* Then only its owner can tell a stall: it sees nothing of what it drains, or has had all. */
static bool rkp_awaits_owner(struct rkp_lane *lane)
{
	const struct rkp_spec *spec = &lane->spec;

	if (!lane->serving || lane->job->step == RDMAKPERF_STEP_FINISH)
		return false;
	/* The peer may have sent all by now, and its owner be slow to say so. */
	if (spec->duration_ns && lane->now_ns - lane->handshake_ns >= spec->duration_ns)
		return true;
	return lane->setup.basic.drains_cq ||
	       (spec->iterations &&
		rkp_lane_received(lane) == (spec->warmup + spec->iterations) * lane->setup.qps);
}

static noinline int rkp_do_chores(struct rkp_lane *lane)
{
	int ret = rkp_job_check_stop(lane->job);
	u64 now = lane->now_ns;
	bool timed_out;

	if (lane->moved || rkp_awaits_owner(lane))
		lane->moved_ns = now;
	lane->moved = false;
	timed_out = now - lane->moved_ns >= lane->spec.timeout_ns;

	if (!ret && lane->serving)
		ret = rkp_check_total(lane, timed_out);
	if (!ret && timed_out && lane->running)
		ret = rkp_lane_stalled(lane);
	rkp_grow_depth(lane);
	if (!ret && now >= lane->deadline_ns)
		ret = rkp_wind_down(lane);
	if (!ret && lane->setup.lossy)
		ret = rkp_ask_again(lane);
	if (lane->spec.interval_ns || now - lane->published_ns >= RKP_PUBLISH_NS)
		rkp_lane_publish(lane);
	/* A thread that is short of CPU time may lose it in every turn. */
	if (now - lane->chores_ns >= RKP_CHORES_NS)
		lane->turns_per_clock = 1;
	rkp_yield_if_realtime();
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
			return mode & RKP_MODE_PROTOCOL ? rkp_stir(lane, NULL) : 0;
	}
}

/* Returns how many completions it has taken, or -ECANCELED. */
static __always_inline int rkp_turn(struct rkp_lane *lane, struct rkp_wc *wcs, unsigned int mode)
{
	/* With one message out, looking for a second completion only delays the first. */
	bool singly = mode & RKP_MODE_ONE_QP;
	int count = rkp_poll_cq(lane->path, wcs, singly ? 1 : RKP_POLL_BATCH);

	if (count > 0)
		return unlikely(rkp_complete_all(lane, wcs, singly ? 1 : count, mode)) ?
			       -ECANCELED :
			       count;
	if (!count && (mode & RKP_MODE_PROTOCOL) && lane->restless)
		return rkp_calm(lane) ?: 1;
	if (likely(!count))
		return 0;
	rkp_job_fail(lane->job, RDMAKPERF_CAUSE_SYSTEM, -count);
	return -ECANCELED;
}

static __always_inline int rkp_look_up(struct rkp_lane *lane)
{
	rkp_cond_resched();
	lane->now_ns = rkp_clock_ns();
	return unlikely(lane->now_ns >= lane->chores_ns) ? rkp_do_chores(lane) : 0;
}

static __always_inline int rkp_loop(struct rkp_lane *lane, unsigned int mode)
{
	bool yields = lane->spec.poll == RDMAKPERF_POLL_YIELD;
	struct rkp_wc *wcs = lane->wcs;
	unsigned int turns = 1;

	while (lane->running) {
		int count;

		if ((mode & RKP_MODE_WATCH) && unlikely(rkp_watch(lane, mode)))
			return -ECANCELED;
		if ((mode & RKP_MODE_PACED) && rkp_step_due(lane))
			return -ECANCELED;
		count = rkp_turn(lane, wcs, mode);
		if (unlikely(count < 0))
			return -ECANCELED;
		if (!count && yields && lane->running)
			rkp_yield();
		/* Idle turns are quick, and so are those of a latency test. */
		if ((!count || (mode & RKP_MODE_LATENCY)) && likely(--turns))
			continue;
		if (unlikely(rkp_look_up(lane)))
			return -ECANCELED;
		turns = lane->turns_per_clock;
		lane->turns_per_clock = min_t(u32, 2 * turns, RKP_TURNS_PER_CLOCK);
	}
	return 0;
}

#ifdef RKP_PATH_SLEEPS
/* One turn, for the CQ's own context, which may not be able to sleep. */
static noinline int rkp_lane_poll(struct rkp_lane *lane)
{
	return rkp_turn(lane, lane->wcs, lane->mode);
}

/* The same turns, but the thread sleeps between them, or leaves them to the CQ. */
static int rkp_doze(struct rkp_lane *lane)
{
	while (lane->running) {
		u64 most_ns = lane->chores_ns - min(lane->chores_ns, lane->now_ns);
		int ret;

		if (lane->setup.poll == RDMAKPERF_POLL_EVENT)
			ret = rkp_lane_poll(lane) ?: rkp_path_sleep(lane->path, most_ns);
		else
			ret = rkp_path_delegate(lane->path, most_ns);
		if (ret < 0)
			return rkp_job_fail(lane->job, RDMAKPERF_CAUSE_SYSTEM, -ret);
		if (rkp_look_up(lane))
			return -ECANCELED;
	}
	return 0;
}
#endif

#define RKP_PINGS (RKP_MODE_PING_PONG | RKP_MODE_ONE_QP)
#define RKP_PONGS (RKP_PINGS | RKP_MODE_TARGET)

/* Each basic mode gets a loop of its own, without the tests for the others. */
static noinline int rkp_drive(struct rkp_lane *lane)
{
	lane->moved = true;
#ifdef RKP_PATH_SLEEPS
	if (rkp_spec_sleeps(&lane->spec))
		return rkp_doze(lane);
#endif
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

#endif /* RKP_ENGINE_LOOP_H */
