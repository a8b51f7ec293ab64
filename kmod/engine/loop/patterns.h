/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The patterns. Each is a step that never blocks: something has happened on a QP, so it posts
 * what can now be posted. This is part of the template that engine/loop/loop.h describes.
 */
#ifndef RKP_ENGINE_LOOP_PATTERNS_H
#define RKP_ENGINE_LOOP_PATTERNS_H

#include "engine/loop/post.h"

#define RKP_MODE_PING (RKP_MODE_PING_PONG | RKP_MODE_ONE_QP)
#define RKP_MODE_PONG (RKP_MODE_PING | RKP_MODE_TARGET)

/* These modes have a loop of their own, with the fast path of engine/loop/ping_pong.h. */
static __always_inline bool rkp_mode_is_plain_ping_pong(unsigned int mode)
{
	return (mode & ~(RKP_MODE_TARGET | RKP_MODE_IMM | RKP_MODE_POLL_MEMORY)) == RKP_MODE_PING;
}

static __always_inline u32 rkp_send_room(const struct rkp_lane *lane, const struct rkp_qp *qp)
{
	return lane->tx.depth - (u32)(qp->posted - qp->completed);
}

static __always_inline struct rkp_qp *rkp_current_qp(struct rkp_lane *lane, unsigned int mode)
{
	return mode & RKP_MODE_ONE_QP ? &lane->first : lane->latency.qp;
}

static __always_inline int rkp_pattern_bandwidth(struct rkp_lane *lane, struct rkp_qp *qp,
						 unsigned int mode)
{
	if (qp->done)
		return 0;
	if (mode & RKP_MODE_PEAK)
		rkp_lane_mark_peak(lane, qp);
	do {
		u64 credits = lane->tx.window - (qp->posted - qp->credited);
		u64 left = qp->limit - qp->posted;
		u32 count = min_t(u64, min(credits, left), lane->spec.queue.post_list);
		int ret;

		if (mode & RKP_MODE_PACED)
			count = min_t(u64, count, rkp_pace_overdue(lane, qp));
		if (!count || count > rkp_send_room(lane, qp))
			break;
		if (mode & RKP_MODE_PEAK)
			lane->peak.posted += count;
		ret = rkp_post_messages(lane, qp, count, mode);
		if (!ret && rkp_mode_is_unnumbered(mode))
			ret = rkp_control_request_if_due(lane, qp);
		if (unlikely(ret))
			return ret;
	} while (rkp_send_room(lane, qp));
	if (unlikely(qp->completed == qp->limit))
		return rkp_lane_finish_qp(lane, qp);
	return 0;
}

/* Receives are posted after the send, while the message is on its way. */
static __always_inline int rkp_send_and_repost(struct rkp_lane *lane, struct rkp_qp *qp,
					       unsigned int mode)
{
	int ret = rkp_post_messages(lane, qp, 1, mode);
	u32 early;

	if (unlikely(ret))
		return ret;
	/* A signaled round may post them one early, so that one round in a batch does both. */
	early = rkp_mode_is_plain_ping_pong(mode) && !qp->unsignaled;
	if (unlikely(qp->recvs_consumed + early >= lane->rx.repost_at))
		return rkp_post_recvs(lane, qp);
	return 0;
}

static __always_inline int rkp_start_sample(struct rkp_lane *lane, unsigned int mode)
{
	struct rkp_qp *qp = rkp_current_qp(lane, mode);

	if (unlikely(qp->posted == qp->limit)) {
		/* The QP is done already in the handshake and the barrier, which end elsewhere. */
		if (!qp->done)
			lane->running = false;
		qp->done = true;
		return 0;
	}
	if (unlikely(!rkp_send_room(lane, qp)))
		return 0;
	/* A flood's writes need credits if they are to be checked. */
	if ((mode & RKP_MODE_REQUEST) && (mode & (RKP_MODE_VERIFY | RKP_MODE_IMM)) &&
	    qp->posted - qp->credited == lane->tx.window)
		return 0;
	if (mode & RKP_MODE_PACED) {
		if (!rkp_pace_overdue(lane, qp))
			return 0;
		lane->latency.sent_ns = rkp_pace_due_ns(lane, qp, qp->posted);
	}
	lane->latency.in_flight = true;
	return rkp_send_and_repost(lane, qp, mode);
}

/*
 * One reading of the clock ends a sample and starts the next, so the samples add up to the
 * whole run. A sample is recorded only after the next message has been posted.
 */
static __always_inline int rkp_pattern_latency(struct rkp_lane *lane, unsigned int mode)
{
	struct rkp_qp *qp = rkp_current_qp(lane, mode);
	bool lost = (mode & RKP_MODE_LOSSY) && !lane->latency.sent_ns;
	u64 sample_ns;
	int ret;

	if (unlikely(!lane->latency.in_flight))
		return rkp_start_sample(lane, mode);
	if ((mode & RKP_MODE_REQUEST ? qp->completed : qp->received) != qp->posted)
		return 0;

	lane->clock.now_ns = rkp_clock_ns();
	sample_ns = lane->clock.now_ns - lane->latency.sent_ns;
	lane->latency.sent_ns = lane->clock.now_ns;
	lane->latency.in_flight = false;
	if (!(mode & RKP_MODE_ONE_QP)) {
		qp->elapsed_ns += sample_ns;
		lane->latency.qp = rkp_lane_next_qp(lane, qp);
	}
	ret = rkp_start_sample(lane, mode);
	if (unlikely(ret))
		return ret;
	if (likely(lane->histogram) && !lost)
		rkp_histogram_add(lane->histogram, &lane->counters, sample_ns);
	return 0;
}

static __always_inline int rkp_pattern_step(struct rkp_lane *lane, struct rkp_qp *qp,
					    unsigned int mode)
{
	if (!(mode & RKP_MODE_LATENCY))
		return rkp_pattern_bandwidth(lane, qp, mode);
	if (!(mode & RKP_MODE_TARGET))
		return rkp_pattern_latency(lane, mode);
	/* The target of a ping-pong answers each message. */
	if (!(mode & RKP_MODE_PING_PONG) || qp->posted == qp->received || !rkp_send_room(lane, qp))
		return 0;
	if (mode & RKP_MODE_BARE) {
		int ret = rkp_send_and_repost(lane, qp, mode);

		rkp_bare_answered(lane, qp);
		return ret;
	}
	return rkp_send_and_repost(lane, qp, mode);
}

/* Protocols step after every completion, so they get a copy without the basic tests' code. */
static noinline int rkp_pattern_step_any(struct rkp_lane *lane, struct rkp_qp *qp)
{
	if (lane->mode & RKP_MODE_PROTOCOL)
		return rkp_pattern_step(lane, qp, lane->mode | RKP_MODE_PROTOCOL);
	return rkp_pattern_step(lane, qp, lane->mode & ~RKP_MODE_PROTOCOL);
}

#endif /* RKP_ENGINE_LOOP_PATTERNS_H */
