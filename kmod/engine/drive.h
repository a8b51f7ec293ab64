/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The phases of a run. A back end defines its data path (engine/core/datapath.h), includes
 * this, and calls the three functions at the end.
 */
#ifndef RKP_ENGINE_DRIVE_H
#define RKP_ENGINE_DRIVE_H

#include "engine/loop.h"

/*
 * A small message each way on every QP. It shows that there is a path and that
 * the peer is polling, and lets the active side speak first, as iWARP requires.
 */
static int rkp_greet(struct rkp_lane *lane)
{
	struct rkp_qp *ch;
	int ret = 0;

	lane->job->step = RDMAKPERF_STEP_GREET;
	lane->running = lane->setup.qps;
	lane->now_ns = rkp_clock_ns();
	rkp_for_each_channel(ch, lane)
		if (ch->leads)
			ret = ret ?: rkp_ask(lane, ch);
	return ret ?: rkp_drive(lane);
}

/* No rank of a flood starts its clock while another still warms up. */
static int rkp_meet_at_barrier(struct rkp_lane *lane)
{
	struct rkp_qp *ch;
	int ret = 0;

	rkp_for_each_channel(ch, lane) {
		ch->owes_barrier = true;
		ret = ret ?: rkp_grant(lane, ch);
	}
	lane->running = lane->setup.qps - lane->barriers;
	lane->at_barrier = true;
	ret = ret ?: rkp_drive(lane);
	lane->at_barrier = false;
	return ret;
}

/* Run a stream on every QP until each has settled. */
static int rkp_settle_all(struct rkp_lane *lane)
{
	struct rkp_qp *ch;
	int ret = 0;

	lane->running = lane->setup.qps;
	rkp_for_each_channel(ch, lane) {
		ch->closing = false;
		ch->fenced = false;
		ch->settled = false;
	}
	rkp_for_each_channel(ch, lane) {
		ret = ret ?: rkp_step(lane, ch, lane->mode) ?: rkp_job_check_stop(lane->job);
		rkp_cond_resched();
	}
	return ret ?: rkp_drive(lane);
}

/* A flood that waits for each write ends as a stream with nothing left, for its fences. */
static int rkp_take_turns(struct rkp_lane *lane)
{
	unsigned int mode = lane->mode;
	int ret;

	lane->running = 1;
	lane->turn->settled = false;
	ret = rkp_step(lane, lane->turn, mode) ?: rkp_drive(lane);
	if (ret || !lane->setup.flush_read)
		return ret;
	lane->mode &= ~(RKP_MODE_LATENCY | RKP_MODE_ONE_QP);
	ret = rkp_settle_all(lane);
	lane->mode = mode;
	lane->sent_ns = rkp_clock_ns();
	return ret;
}

/*
 * Send on every QP up to message @limit, and see it all delivered. Not inline, so
 * that a profile tells an initiator's thread from a target's.
 */
static noinline int rkp_transmit(struct rkp_lane *lane, u64 limit)
{
	struct rkp_qp *ch;

	rkp_for_each_channel(ch, lane) {
		ch->limit = limit;
		ch->elapsed_ns = 0;
	}
	lane->now_ns = rkp_clock_ns();
	lane->sent_ns = lane->now_ns;
	if (lane->job->step == RDMAKPERF_STEP_MEASURE) {
		lane->started_ns = lane->now_ns;
		if (lane->spec.duration_ns)
			lane->deadline_ns = lane->now_ns + lane->spec.duration_ns;
		lane->chores_ns = min(lane->chores_ns, lane->deadline_ns);
	}

	return lane->mode & RKP_MODE_LATENCY ? rkp_take_turns(lane) : rkp_settle_all(lane);
}

/*
 * On a slow path, round trips one after another could take many times the run's duration.
 * A longer warm-up than the default is the user's wish. An injected fault, and the checks
 * of a verified flood, go by where the peers expect the measurement to start.
 */
static bool rkp_warm_up_is_timed(const struct rkp_lane *lane)
{
	const struct rkp_spec *spec = &lane->spec;

	return spec->duration_ns && (lane->mode & RKP_MODE_LATENCY) &&
	       spec->warmup <= RKP_DEFAULT_WARMUP && !spec->inject &&
	       !(lane->setup.flood && spec->verify);
}

static int rkp_warm_up(struct rkp_lane *lane)
{
	u64 began_ns = rkp_clock_ns();
	int ret;

	lane->job->step = RDMAKPERF_STEP_WARM_UP;
	if (lane->spec.warmup) {
		if (rkp_warm_up_is_timed(lane))
			lane->deadline_ns =
				began_ns + max_t(u64, lane->spec.duration_ns / 4, NSEC_PER_SEC);
		ret = rkp_transmit(lane, lane->spec.warmup);
		if (ret)
			return ret;
		lane->deadline_ns = U64_MAX;
		/* Only the lane's copy of the spec changes: see rkp_lane_count_early(). */
		lane->spec.warmup = lane->channels->posted;
	}
	rkp_start_depth(lane, rkp_clock_ns() - began_ns);
	return 0;
}

static int rkp_measure(struct rkp_lane *lane)
{
	const struct rkp_spec *spec = &lane->spec;
	int ret = rkp_warm_up(lane);

	if (ret)
		return ret;
	rkp_refresh_buffers(lane);
	if (lane->setup.flood && rkp_meet_at_barrier(lane))
		return -ECANCELED;

	lane->job->step = RDMAKPERF_STEP_MEASURE;
	lane->histogram = lane->setup.op == RKP_OP_REGISTER ? NULL : lane->job->histogram;
	lane->mode |= spec->rate ? RKP_MODE_PACED : 0;
	ret = rkp_transmit(lane, spec->iterations ? spec->warmup + spec->iterations : U64_MAX);
	/* A latency test ends with its last sample. */
	if (lane->mode & RKP_MODE_LATENCY)
		lane->now_ns = lane->sent_ns ?: lane->now_ns;
	else
		lane->now_ns = rkp_clock_ns();
	if (!ret && spec->rate)
		lane->now_ns = max(lane->now_ns, rkp_paced_end_ns(lane));
	rkp_lane_publish(lane);
	lane->started_ns = 0;
	lane->mode &= ~RKP_MODE_PACED;
	return ret;
}

/* Stay for the peer. An end that sees no arrivals sleeps, and costs no CPU. */
static int rkp_serve(struct rkp_lane *lane)
{
	struct rkp_job *job = lane->job;
	bool pinged = lane->setup.pattern == RKP_PATTERN_PING_PONG && lane->setup.role.initiator;
	int ret;

	job->step = RDMAKPERF_STEP_MEASURE;
	rkp_lane_publish(lane);
	rkp_lane_sum_pairs(lane);
	rkp_job_set_state(job, RDMAKPERF_STATE_SENT);
	if ((lane->setup.role.receiver && !pinged) || lane->setup.basic.drains_cq) {
		lane->serving = true;
		lane->running = 1;
		return rkp_drive(lane);
	}
	ret = rkp_job_wait_owner(job, RDMAKPERF_STATE_SENT);
	job->step = RDMAKPERF_STEP_FINISH;
	return ret;
}

/* Returns 0 or -ENOMEM; rkp_lane_destroy() undoes it either way. */
static int rkp_lane_create(struct rkp_lane *lane, struct rkp_job *job, struct rkp_ctx *path)
{
	int ret = rkp_lane_init(lane, job, path);

	if (ret)
		return ret;
	lane->sends = rkp_calloc(lane->nr_sends, sizeof(*lane->sends));
	lane->recvs = rkp_calloc(RKP_RECV_BATCH, sizeof(*lane->recvs));
	lane->wcs = rkp_calloc(RKP_POLL_BATCH, sizeof(*lane->wcs));
	lane->send_lists = rkp_calloc((size_t)lane->nr_sends * job->setup.cap.max_send_sge,
				      sizeof(*lane->send_lists));
	lane->recv_lists = rkp_calloc((size_t)RKP_RECV_BATCH * job->setup.cap.max_recv_sge,
				      sizeof(*lane->recv_lists));
	return lane->sends && lane->recvs && lane->wcs && lane->send_lists && lane->recv_lists ?
		       0 :
		       -ENOMEM;
}

/* Once the memory is registered: after this, the peer may start. */
static int rkp_lane_prepare(struct rkp_lane *lane)
{
	struct rkp_qp *ch;
	int ret;

	lane->job->step = RDMAKPERF_STEP_POST_RECEIVES;
	lane->counters.clock_ns = rkp_clock_cost_ns();
	ret = rkp_prepare_buffers(lane) ?: rkp_prepare_protocol(lane) ?: rkp_copies_failed(lane);
	rkp_for_each_channel(ch, lane) {
		ret = ret ?: rkp_post_receives(lane, ch);
		rkp_cond_resched();
	}
	return ret;
}

static int rkp_lane_run(struct rkp_lane *lane)
{
	u64 cpu_ns = rkp_thread_cpu_ns();
	int ret;

	/* With one QP, the loops take this as done. */
	if (lane->setup.role.sender && !(lane->mode & (RKP_MODE_COMPOSED | RKP_MODE_PROTOCOL)))
		rkp_aim_sends(lane, lane->channels);
	ret = rkp_greet(lane);
	lane->handshake_ns = rkp_clock_ns();
	if (!ret && lane->setup.role.initiator)
		ret = rkp_measure(lane);
	ret = ret ?: rkp_serve(lane);
	lane->counters.cpu_ns = rkp_thread_cpu_ns() - cpu_ns;
	ret = ret ?: rkp_check_at_end(lane) ?: rkp_copies_failed(lane);
	if (!ret)
		rkp_lane_count_early(lane);
	rkp_lane_publish(lane);
	return ret;
}

#endif /* RKP_ENGINE_DRIVE_H */
