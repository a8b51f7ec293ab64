// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The phases of a run (handshake, warm-up, barrier, measurement, serving the peer, and the
 * final check), and the timer that watches over them. Each phase starts its first WRs, sets
 * rkp_lane.running, and then leaves the rest to the loop.
 */
#include "engine/core/buffers.h"
#include "engine/core/control.h"
#include "engine/proto/bare.h"

#define TICK_NS (5ULL * NSEC_PER_MSEC)
#define PUBLISH_NS (100ULL * NSEC_PER_MSEC)

/* A timed test keeps no more in flight than the link delivers in this time. */
#define DRAIN_NS NSEC_PER_SEC

/* It starts with this much in flight, if there was no warm-up to show the link's rate. */
#define INITIAL_WINDOW_BYTES (16 * SZ_1M)

static u64 total_received(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	u64 received = 0;

	rkp_for_each_qp(qp, lane)
		received += qp->received;
	return received;
}

/*
 * Publishes only what has happened between the margins of a timed run. A target that has no clock
 * of its own still has losses, and takes the margins from the handshake.
 */
static void publish_between_margins(struct rkp_lane *lane)
{
	struct rkp_lane_margins *margins = &lane->margins;
	const struct rkp_counters *from = &margins->at[0], *to = &lane->counters;
	struct rkp_counters counters = lane->counters;
	u64 ns = counters.elapsed_ns;

	if (!lane->setup.role.initiator && lane->clock.handshake_ns)
		ns = lane->clock.now_ns - min(lane->clock.now_ns, lane->clock.handshake_ns);
	if (!margins->passed && ns >= lane->spec.margin_ns) {
		margins->at[margins->passed++] = counters;
		lane->histogram = lane->job->histogram;
	} else if (margins->passed == 1 && ns >= lane->spec.duration_ns - lane->spec.margin_ns) {
		margins->at[margins->passed++] = counters;
		/* The loop takes samples for as long as it has some. */
		lane->histogram = NULL;
		lane->counters.samples = 0;
	}
	if (margins->passed != 1)
		to = &margins->at[1];

	counters.samples = to->samples;
	counters.messages = to->messages - from->messages;
	counters.arrivals = to->arrivals - from->arrivals;
	counters.lost = to->lost - min(to->lost, from->lost);
	counters.elapsed_ns = to->elapsed_ns - from->elapsed_ns;
	counters.started_ns += from->elapsed_ns;
	rkp_job_publish_counters(lane->job, &counters);
}

/* Adds up the QPs' counters, for the job's owner to read. */
void rkp_lane_publish(struct rkp_lane *lane)
{
	struct rkp_counters *counters = &lane->counters;
	struct rkp_lane_clock *clock = &lane->clock;
	u64 sent = 0, done = 0, measured = 0;
	struct rkp_qp *qp;

	rkp_for_each_qp(qp, lane) {
		sent += qp->posted;
		done += lane->mode & RKP_MODE_PING_PONG ? qp->received : qp->completed;
		measured += qp->received - min_t(u64, qp->received, lane->spec.warmup);
	}
	/* A message counts as received only once its immediate has passed the check. */
	if ((lane->mode & RKP_MODE_IMM) && !lane->setup.lossy)
		counters->immediates = measured + lane->phase.uncounted;
	counters->sent = sent;
	counters->received = total_received(lane);
	if (clock->started_ns) {
		counters->messages = done - (u64)lane->spec.warmup * lane->setup.qps;
		counters->started_ns = clock->started_ns;
		counters->elapsed_ns = clock->now_ns - clock->started_ns;
		if (lane->spec.bare && !(lane->mode & RKP_MODE_LATENCY))
			counters->arrivals = counters->received;
	}
	clock->published_ns = clock->now_ns;
	if (lane->spec.margin_ns)
		publish_between_margins(lane);
	else
		rkp_job_publish_counters(lane->job, counters);
}

/* Time alone can make a message due, so the loop calls this before each poll. */
int rkp_pace_post_due(struct rkp_lane *lane)
{
	u64 next = lane->tx.due, end;
	int ret;

	lane->clock.now_ns = rkp_clock_ns();
	lane->tx.due = 1 + mul_u64_u64_div_u64(lane->clock.now_ns - lane->clock.started_ns,
					       lane->spec.rate,
					       (u64)lane->spec.lanes * NSEC_PER_SEC);
	if (lane->spec.burst)
		lane->tx.due +=
			lane->spec.burst - 1 - rkp_modulo(lane->tx.due - 1, lane->spec.burst);
	if (lane->mode & RKP_MODE_LATENCY)
		return lane->ops->loop->step(lane, lane->latency.qp);
	for (end = min(lane->tx.due, next + lane->setup.qps); next < end; next++) {
		ret = lane->ops->loop->step(lane, &lane->qps[rkp_modulo(next, lane->setup.qps)]);
		if (ret)
			return ret;
	}
	return 0;
}

/* In a paced bandwidth test, a message's sample ends with its completion. */
void rkp_pace_add_samples(struct rkp_lane *lane, const struct rkp_qp *qp, u32 count)
{
	if (!lane->histogram)
		return;
	lane->clock.now_ns = rkp_clock_ns();
	for (u64 number = qp->completed; number < qp->completed + count; number++)
		rkp_histogram_add(lane->histogram, &lane->counters,
				  lane->clock.now_ns - rkp_pace_due_ns(lane, qp, number));
}

void rkp_lane_mark_peak(struct rkp_lane *lane, struct rkp_qp *qp)
{
	lane->peak.completed += qp->completed - qp->peak_completed;
	qp->peak_completed = qp->completed;
	rkp_peak_mark(&lane->peak, rkp_clock_ns());
}

/* With two WRs in flight, the link does not idle while a completion is handled. */
static u32 clamp_depth(const struct rkp_lane *lane, u64 depth)
{
	u32 least = max(lane->spec.queue.post_list, 2U);

	return min_t(u64, max_t(u64, depth, least), lane->spec.queue.tx_depth);
}

/*
 * The clock of a timed bandwidth test runs until the send queues have drained, and on a slow
 * link a full queue may take minutes. So the depth follows the rate that has been seen. On
 * any other link it is all of tx_depth.
 */
static void init_depth(struct rkp_lane *lane, u64 warm_up_ns)
{
	const struct rkp_spec *spec = &lane->spec;
	u64 depth = INITIAL_WINDOW_BYTES / lane->setup.qps / (spec->size ?: 1);

	if (!spec->duration_ns || lane->setup.pattern != RKP_PATTERN_BANDWIDTH)
		return;
	if (spec->warmup)
		depth = mul_u64_u64_div_u64(spec->warmup, DRAIN_NS, warm_up_ns ?: 1);
	lane->tx.depth = clamp_depth(lane, depth);
}

/*
 * The first completions may only mean that a buffer on the way has filled, so nothing is
 * extrapolated from less than a second. The depth never shrinks: the WRs in flight might
 * then all be unsignaled, with no room for one that is signaled.
 */
static void grow_depth(struct rkp_lane *lane)
{
	u64 elapsed_ns = max_t(u64, lane->clock.now_ns - lane->clock.started_ns, DRAIN_NS);
	u64 completed = 0, depth;
	struct rkp_qp *qp;

	if (!lane->clock.started_ns || lane->tx.depth == lane->spec.queue.tx_depth)
		return;
	rkp_for_each_qp(qp, lane)
		completed += qp->completed - lane->spec.warmup;
	depth = mul_u64_u64_div_u64(completed, (u32)DRAIN_NS / lane->setup.qps, elapsed_ns);
	lane->tx.depth = max(lane->tx.depth, clamp_depth(lane, depth));
}

/* A timed bandwidth test ends on a signaled message, and a latency test on the last QP. */
static int lower_limits(struct rkp_lane *lane)
{
	u64 least = lane->job->step == RDMAKPERF_STEP_WARM_UP ? 1 : lane->spec.warmup + 1ULL;
	struct rkp_qp *qp;
	int ret;

	lane->clock.deadline_ns = U64_MAX;
	rkp_for_each_qp(qp, lane) {
		if (lane->mode & RKP_MODE_LATENCY) {
			qp->limit = max(lane->qps->posted, least);
			continue;
		}
		qp->limit = qp->posted;
		if (qp->unsignaled || qp->posted == lane->spec.warmup)
			qp->limit++;
		ret = lane->ops->loop->step(lane, qp);
		if (ret)
			return ret;
	}
	return 0;
}

/* Once the owner has said how much the peer sent, the target stays only for the rest of it. */
static int check_peer_total(struct rkp_lane *lane, bool timed_out)
{
	struct rkp_job *job = lane->job;
	u64 received;

	if (job->step != RDMAKPERF_STEP_FINISH && !rkp_job_may_advance(job, RDMAKPERF_STATE_SENT))
		return 0;
	job->step = RDMAKPERF_STEP_FINISH;
	received = total_received(lane);
	if (received == job->peer_sent || lane->setup.basic.drains_cq ||
	    (rkp_mode_is_unnumbered(lane->mode) && received > job->peer_sent))
		lane->running = false;
	else if (received > job->peer_sent || timed_out)
		return rkp_qp_fail_check(lane, lane->qps, RDMAKPERF_CAUSE_COUNT, 0, job->peer_sent,
					 received);
	return 0;
}

/*
 * A target cannot detect a stall if it sees no messages, or may have had them all. It then
 * waits for its owner, who has a time-out of its own.
 */
static bool waits_for_owner(struct rkp_lane *lane)
{
	const struct rkp_spec *spec = &lane->spec;

	if (!lane->phase.serving || lane->job->step == RDMAKPERF_STEP_FINISH)
		return false;
	if (lane->setup.basic.drains_cq)
		return true;
	if (spec->duration_ns)
		return lane->clock.now_ns - lane->clock.handshake_ns >= spec->duration_ns;
	return spec->iterations &&
	       total_received(lane) == (spec->warmup + spec->iterations) * lane->setup.qps;
}

/* The error names the QP that holds the others up. */
static int fail_stalled(struct rkp_lane *lane)
{
	struct rkp_qp *qp, *slowest = lane->latency.qp;

	rkp_for_each_qp(qp, lane) {
		if (!qp->control.handshake_done ||
		    (!qp->done && !(lane->mode & RKP_MODE_LATENCY)) ||
		    (lane->phase.at_barrier && !qp->control.peer_at_barrier))
			return rkp_qp_fail(lane, qp, RDMAKPERF_CAUSE_STALLED, 0);
		if (lane->phase.serving && qp->received < slowest->received)
			slowest = qp;
	}
	return rkp_qp_fail(lane, slowest, RDMAKPERF_CAUSE_STALLED, 0);
}

/* Do the periodic work: stop requests, time-outs, deadlines and progress. */
int rkp_lane_tick(struct rkp_lane *lane)
{
	struct rkp_lane_clock *clock = &lane->clock;
	u64 now = clock->now_ns;
	bool timed_out;
	int ret;

	ret = rkp_job_check_stop(lane->job);
	if (ret)
		return ret;

	if (lane->progressed || waits_for_owner(lane))
		clock->progress_ns = now;
	lane->progressed = false;
	timed_out = now - clock->progress_ns >= lane->spec.timeout_ns;
	if (lane->phase.serving) {
		ret = check_peer_total(lane, timed_out);
		if (ret)
			return ret;
	}
	if (timed_out && lane->running)
		return fail_stalled(lane);

	grow_depth(lane);
	if (now >= clock->deadline_ns) {
		if (rkp_bare_is_two_sided(lane) && clock->started_ns)
			ret = rkp_bare_stop(lane);
		else
			ret = lower_limits(lane);
		if (ret)
			return ret;
	}
	if (lane->setup.lossy) {
		ret = rkp_control_retransmit(lane);
		if (ret)
			return ret;
	}
	if (lane->spec.interval_ns || lane->spec.margin_ns ||
	    now - clock->published_ns >= PUBLISH_NS)
		rkp_lane_publish(lane);

	/* A late tick means that the thread is short of CPU time, and may lose it at every poll. */
	if (now - clock->next_tick_ns >= TICK_NS)
		clock->polls_per_read = 1;
	rkp_yield_if_realtime();
	clock->next_tick_ns = min(now + TICK_NS, clock->deadline_ns);
	return 0;
}

/* Handles completions until the current phase is over. */
static int run_loop(struct rkp_lane *lane)
{
	const struct rkp_datapath_ops *ops = lane->ops;
	struct rkp_lane_clock *clock = &lane->clock;
	int ret;

	lane->progressed = true;
	if (!rkp_spec_sleeps(&lane->spec))
		return ops->loop->run(lane);

	while (lane->running) {
		u64 timeout_ns = clock->next_tick_ns - min(clock->next_tick_ns, clock->now_ns);

		if (lane->setup.poll == RDMAKPERF_POLL_EVENT) {
			ret = ops->loop->poll(lane);
			if (!ret)
				ret = ops->wait_cq_event(lane->ctx, timeout_ns);
		} else {
			ret = ops->run_in_cq(lane->ctx, timeout_ns);
		}
		if (ret < 0)
			return rkp_job_fail(lane->job, RDMAKPERF_CAUSE_SYSTEM, -ret);

		rkp_cond_resched();
		clock->now_ns = rkp_clock_ns();
		if (clock->now_ns >= clock->next_tick_ns) {
			ret = rkp_lane_tick(lane);
			if (ret)
				return ret;
		}
	}
	return 0;
}

/*
 * A small message goes each way on every QP. It shows that there is a path and that the peer
 * is polling, and it has the active side send first, as iWARP requires.
 */
static int run_handshake(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	int ret;

	lane->job->step = RDMAKPERF_STEP_GREET;
	lane->phase.handshakes_left = lane->setup.qps;
	lane->running = true;
	lane->clock.now_ns = rkp_clock_ns();
	rkp_for_each_qp(qp, lane) {
		if (!qp->active_side)
			continue;
		ret = rkp_control_request_credits(lane, qp);
		if (ret)
			return ret;
	}
	ret = run_loop(lane);
	lane->clock.handshake_ns = rkp_clock_ns();
	return ret;
}

/* No rank of a flood starts its clock while another is still warming up. */
static int run_barrier(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	int ret;

	rkp_for_each_qp(qp, lane) {
		qp->control.barrier_due = true;
		ret = rkp_control_send_due(lane, qp);
		if (ret)
			return ret;
	}
	lane->running = lane->phase.peers_at_barrier < lane->setup.qps;
	lane->phase.at_barrier = true;
	ret = run_loop(lane);
	lane->phase.at_barrier = false;
	return ret;
}

/*
 * End a QP's part in a bandwidth phase, once its messages are delivered.
 * A send completion means delivery only on RC over InfiniBand or RoCE. Elsewhere this asks the
 * peer, and the loop calls it again with the answer.
 */
int rkp_lane_finish_qp(struct rkp_lane *lane, struct rkp_qp *qp)
{
	const struct rkp_setup *setup = &lane->setup;

	if ((setup->flush_read && !qp->control.flushed) ||
	    (setup->lossy && qp->credited != qp->limit))
		return rkp_control_confirm_delivery(lane, qp);
	if (setup->pattern == RKP_PATTERN_BANDWIDTH)
		qp->elapsed_ns = rkp_clock_ns() - lane->clock.started_ns;
	qp->done = true;
	if (!--lane->phase.active_qps)
		lane->running = false;
	return 0;
}

static int run_bandwidth(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	int ret;

	lane->phase.active_qps = lane->setup.qps;
	lane->running = true;
	rkp_for_each_qp(qp, lane) {
		qp->control.closing = false;
		qp->control.flushed = false;
		qp->done = false;
	}
	rkp_for_each_qp(qp, lane) {
		ret = lane->ops->loop->step(lane, qp);
		if (!ret)
			ret = rkp_job_check_stop(lane->job);
		if (ret)
			return ret;
		rkp_cond_resched();
	}
	return run_loop(lane);
}

static int run_latency(struct rkp_lane *lane)
{
	unsigned int mode = lane->mode;
	int ret;

	lane->running = true;
	lane->latency.qp->done = false;
	ret = lane->ops->loop->step(lane, lane->latency.qp);
	if (ret)
		return ret;
	ret = run_loop(lane);
	if (ret || !lane->setup.flush_read)
		return ret;

	/* A flood that waits for each write gets its flush reads from an empty bandwidth phase. */
	lane->mode &= ~(RKP_MODE_LATENCY | RKP_MODE_ONE_QP);
	ret = run_bandwidth(lane);
	lane->mode = mode;
	lane->latency.sent_ns = rkp_clock_ns();
	return ret;
}

void rkp_lane_start_clock(struct rkp_lane *lane)
{
	struct rkp_lane_clock *clock = &lane->clock;

	if (!lane->setup.proto.own_samples && !lane->spec.margin_ns)
		lane->histogram = lane->job->histogram;
	clock->now_ns = rkp_clock_ns();
	clock->started_ns = clock->now_ns;
	if (lane->spec.duration_ns)
		clock->deadline_ns = clock->now_ns + lane->spec.duration_ns;
	clock->next_tick_ns = min(clock->next_tick_ns, clock->deadline_ns);
}

/*
 * Sends on every QP up to message @limit, and waits until all is delivered. It is not inlined,
 * so that a profile can tell an initiator's thread from a target's.
 */
static noinline int send_messages(struct rkp_lane *lane, u64 limit)
{
	struct rkp_lane_clock *clock = &lane->clock;
	struct rkp_qp *qp;

	rkp_for_each_qp(qp, lane) {
		qp->limit = limit;
		qp->elapsed_ns = 0;
	}
	if (lane->job->step == RDMAKPERF_STEP_MEASURE)
		rkp_lane_start_clock(lane);
	else
		clock->now_ns = rkp_clock_ns();
	lane->latency.sent_ns = clock->now_ns;
	if (lane->mode & RKP_MODE_LATENCY)
		return run_latency(lane);
	return run_bandwidth(lane);
}

static int run_warm_up(struct rkp_lane *lane)
{
	struct rkp_spec *spec = &lane->spec;
	u64 start_ns = rkp_clock_ns();
	int ret;

	lane->job->step = RDMAKPERF_STEP_WARM_UP;
	if (spec->warmup) {
		/*
		 * On a slow path, the round trips could take many times the run's duration, so
		 * they get a deadline. They get none if the user has asked for a long warm-up,
		 * or if a peer must know where the measurement starts: for an injected fault,
		 * and in a verified flood.
		 */
		if (spec->duration_ns && (lane->mode & RKP_MODE_LATENCY) &&
		    spec->warmup <= RKP_DEFAULT_WARMUP && !spec->inject &&
		    !(lane->setup.flood && spec->verify))
			lane->clock.deadline_ns =
				start_ns + max_t(u64, spec->duration_ns / 4, NSEC_PER_SEC);
		ret = send_messages(lane, spec->warmup);
		if (ret)
			return ret;
		lane->clock.deadline_ns = U64_MAX;
		/* The job's spec keeps the warm-up that the target expects. */
		spec->warmup = lane->qps->posted;
	}
	init_depth(lane, rkp_clock_ns() - start_ns);
	return 0;
}

static int run_initiator(struct rkp_lane *lane)
{
	struct rkp_lane_clock *clock = &lane->clock;
	const struct rkp_spec *spec = &lane->spec;
	struct rkp_qp *qp;
	int ret;

	ret = run_warm_up(lane);
	if (ret)
		return ret;
	if (lane->setup.proto.ops->reset)
		lane->setup.proto.ops->reset(lane);
	else
		rkp_buffers_reset(lane);
	if (lane->setup.flood) {
		ret = run_barrier(lane);
		if (ret)
			return ret;
	}
	if (lane->job->place.pause) {
		ret = rkp_job_pause(lane->job);
		if (ret)
			return ret;
	}

	lane->job->step = RDMAKPERF_STEP_MEASURE;
	if (spec->peak) {
		rkp_peak_begin(&lane->peak, spec->iterations * lane->setup.qps);
		rkp_for_each_qp(qp, lane)
			qp->peak_completed = qp->completed;
		lane->mode |= RKP_MODE_PEAK;
	}
	if (spec->rate)
		lane->mode |= RKP_MODE_PACED;
	ret = send_messages(lane, spec->iterations ? spec->warmup + spec->iterations : U64_MAX);
	lane->mode &= ~(RKP_MODE_PACED | RKP_MODE_PEAK);

	/* A latency test ends with its last sample. */
	if (!(lane->mode & RKP_MODE_LATENCY))
		clock->now_ns = rkp_clock_ns();
	else if (lane->latency.sent_ns)
		clock->now_ns = lane->latency.sent_ns;
	/* The last paced message has a full period too, or N of them would take only N - 1. */
	if (!ret && spec->rate) {
		u64 messages = 0;

		rkp_for_each_qp(qp, lane)
			messages += qp->posted - spec->warmup;
		clock->now_ns = max(clock->now_ns, rkp_pace_nth_ns(lane, messages));
	}
	if (!ret && spec->peak) {
		lane->counters.peak_messages = lane->peak.posted;
		lane->counters.peak_ns = clock->now_ns - clock->started_ns;
		rkp_peak_find(&lane->peak, &lane->counters.peak_messages, &lane->counters.peak_ns);
	}
	rkp_lane_publish(lane);
	clock->started_ns = 0;
	return ret;
}

/* A bare job receives all its messages before it is SENT, and is then ready for another size. */
static int receive_bare(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	int ret = 0;

	if (rkp_bare_expects_more(lane)) {
		lane->job->step = RDMAKPERF_STEP_MEASURE;
		lane->running = true;
		ret = run_loop(lane);
		if (lane->mode & RKP_MODE_LATENCY)
			lane->clock.now_ns = lane->latency.sent_ns;
		rkp_lane_publish(lane);
		lane->clock.started_ns = 0;
	}
	rkp_for_each_qp(qp, lane)
		if (!ret)
			ret = lane->ops->loop->post_recvs(lane, qp);
	return ret;
}

/* Fills in what the initiator has sent to each of its peers. */
static void sum_pairs(struct rkp_lane *lane)
{
	const struct rkp_proto_ops *proto = lane->setup.proto.ops;
	struct rkp_qp *qp;

	if (lane->setup.qps == 1)
		lane->first.elapsed_ns = lane->counters.elapsed_ns;
	rkp_for_each_qp(qp, lane) {
		struct rkp_pair *pair = &lane->job->pairs[qp->index / lane->spec.qps];

		pair->sent += qp->posted;
		pair->messages += qp->posted - lane->spec.warmup;
		/* The default tally is for count_early_messages(), at the target. */
		if (proto->tally)
			pair->tally += proto->tally(qp);
		else
			pair->tally +=
				min_t(u64, qp->posted, lane->job->spec.warmup) - lane->spec.warmup;
		/* The QPs of a bandwidth test run side by side, and all others take turns. */
		if (lane->setup.pattern == RKP_PATTERN_BANDWIDTH)
			pair->elapsed_ns = max(pair->elapsed_ns, qp->elapsed_ns);
		else
			pair->elapsed_ns += qp->elapsed_ns;
	}
}

/* Stays until the peer has finished too. An end that sees no messages sleeps, and uses no CPU. */
static int serve_peer(struct rkp_lane *lane)
{
	const struct rkp_setup *setup = &lane->setup;
	bool had_all = lane->spec.bare ||
		       (setup->pattern == RKP_PATTERN_PING_PONG && setup->role.initiator);
	struct rkp_job *job = lane->job;
	int ret;

	job->step = RDMAKPERF_STEP_MEASURE;
	rkp_lane_publish(lane);
	if (setup->role.initiator)
		sum_pairs(lane);
	rkp_job_set_state(job, RDMAKPERF_STATE_SENT);
	if ((setup->role.receiver && !had_all) || setup->basic.drains_cq) {
		lane->phase.serving = true;
		lane->running = true;
		return run_loop(lane);
	}
	ret = rkp_job_wait_owner(job, RDMAKPERF_STATE_SENT);
	job->step = RDMAKPERF_STEP_FINISH;
	return ret;
}

/*
 * If the initiator has cut its warm-up short, the target has checked the first measured
 * messages but not counted them. The tally says how many there were. On UC and UD some may
 * have been lost, so there they stay uncounted.
 */
static void count_early_messages(struct rkp_lane *lane)
{
	const struct rkp_test *test = rkp_spec_test(&lane->spec);
	u64 count = lane->job->peer_tally;

	if (lane->setup.role.initiator || lane->setup.lossy || lane->setup.proto.ops->tally)
		return;
	lane->phase.uncounted = count;
	if (test->tagged)
		lane->counters.immediates += count;
	if (lane->spec.verify && !test->fetches && !test->no_data)
		lane->counters.payloads += count;
}

/* Returns the best of a few tries, because an interrupt may lengthen any one. */
static u64 measure_clock_ns(void)
{
	const int tries = 4, reads = 16;
	u64 best = U64_MAX;

	for (int try = 0; try < tries; try++) {
		u64 first = rkp_clock_ns(), last = first;

		for (int i = 0; i < reads; i++)
			last = rkp_clock_ns();
		best = min(best, last - first);
	}
	return best / reads;
}

/**
 * rkp_lane_prepare() - fill the buffers and post the receives, so that the peer may start
 * @lane: a lane whose QPs are connected, and whose memory is registered
 *
 * Return: 0, or a negative errno if the job has failed.
 */
int rkp_lane_prepare(struct rkp_lane *lane)
{
	const struct rkp_proto_ops *proto = lane->setup.proto.ops;
	struct rkp_qp *qp;
	int ret;

	rkp_job_time(lane->job, NULL);
	lane->job->step = RDMAKPERF_STEP_POST_RECEIVES;
	lane->counters.clock_ns = measure_clock_ns();
	for (int i = 0; i < RKP_NR_AREAS; i++)
		if (lane->setup.areas[i].bytes)
			lane->maps[i] = lane->ops->get_map(lane->ctx, i);

	ret = proto->prepare ? proto->prepare(lane) : rkp_buffers_prepare(lane);
	if (ret)
		return ret;
	if (lane->copy_error)
		return lane->copy_error;

	if (lane->setup.proof_length) {
		ret = rkp_proof_prepare(lane);
		/* A proof could land in any receive of an SRQ, so the rest are posted later. */
		if (ret || lane->setup.srq)
			return ret;
	}
	rkp_for_each_qp(qp, lane) {
		ret = lane->ops->loop->post_recvs(lane, qp);
		if (ret)
			return ret;
		rkp_cond_resched();
	}
	return 0;
}

/**
 * rkp_lane_run() - run the test, from the handshake to the final check
 * @lane: a lane whose peers are prepared too
 *
 * Return: 0, or a negative errno if the job has failed.
 */
int rkp_lane_run(struct rkp_lane *lane)
{
	const struct rkp_proto_ops *proto = lane->setup.proto.ops;
	u64 cpu_ns = rkp_thread_cpu_ns();
	int ret;

	if (lane->spec.bare)
		rkp_bare_begin(lane);
	/* With one QP, the loop relies on these WRs being built. */
	if (lane->setup.role.sender && !(lane->mode & (RKP_MODE_REBUILD | RKP_MODE_PROTOCOL)))
		lane->ops->loop->init_sends(lane, lane->qps);

	ret = lane->spec.bare ? 0 : run_handshake(lane);
	if (ret)
		goto stop_clock;
	if (lane->setup.role.initiator) {
		ret = run_initiator(lane);
		if (ret)
			goto stop_clock;
	}
	if (lane->spec.bare) {
		ret = receive_bare(lane);
		if (ret)
			goto stop_clock;
	}
	ret = serve_peer(lane);
stop_clock:
	lane->counters.cpu_ns = rkp_thread_cpu_ns() - cpu_ns;
	if (ret)
		goto publish;

	ret = proto->final_check ? proto->final_check(lane) : rkp_buffers_check_last(lane);
	if (ret)
		goto publish;
	ret = lane->copy_error;
	if (!ret)
		count_early_messages(lane);
publish:
	rkp_lane_publish(lane);
	return ret;
}
