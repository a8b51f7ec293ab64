/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The fast path of a plain ping-pong on one QP. In most rounds the expected message arrives, and
 * the next one is posted unsignaled. This file finds how many such rounds can follow, and runs them
 * with no other test, and with the QP's counters updated only at the end. It leaves anything else
 * to the pattern. It is part of the template that engine/loop/loop.h describes.
 */
#ifndef RKP_ENGINE_LOOP_PING_PONG_H
#define RKP_ENGINE_LOOP_PING_PONG_H

#include "engine/loop/complete.h"

/* Returns how many rounds can pass before a WR must be signaled, or something else is due. */
static __always_inline u32 rkp_plain_rounds(const struct rkp_lane *lane, unsigned int mode)
{
	const struct rkp_qp *qp = &lane->first;
	u32 rounds = lane->spec.queue.cq_mod - 1 - qp->unsignaled;

	if (!rounds || qp->posted != qp->received + (mode & RKP_MODE_TARGET ? 0 : 1))
		return 0;
	rounds = min(rounds, rkp_send_room(lane, qp));
	if (!(mode & RKP_MODE_TARGET)) {
		/* The pattern runs the warm-up, and takes the first sample. */
		if (!lane->counters.samples)
			return 0;
		rounds = min_t(u64, rounds, qp->limit - qp->posted);
	}
	if (mode & RKP_MODE_POLL_MEMORY)
		return rounds;
	if (qp->recvs_consumed >= lane->rx.repost_at)
		return 0;
	return min(rounds, lane->rx.repost_at - 1 - qp->recvs_consumed);
}

static __always_inline bool rkp_is_expected(const struct rkp_lane *lane, const struct rkp_wc *raw,
					    u32 number, unsigned int mode)
{
	static_assert(!RKP_WR_RECV, "one test finds a good receive");

	if (unlikely(rkp_wr_id_kind(rkp_wc_decode(raw).id) | rkp_wc_decode(raw).status))
		return false;
	return rkp_recv_is_right(lane, raw, rkp_immediate(lane->first.sink_key, number), mode);
}

/* If the last poll has found a good send completion, that only makes room in the send queue. */
static noinline bool rkp_take_send_completion(struct rkp_lane *lane)
{
	struct rkp_completion wc = rkp_wc_decode(lane->wcs);

	if (wc.status || rkp_wr_id_kind(wc.id) != RKP_WR_DATA)
		return false;
	lane->first.completed += rkp_wr_id_number(wc.id);
	lane->progressed = true;
	return true;
}

/*
 * Polls until message @number has arrived. It gives up, with the last poll's result in @count, at
 * anything unusual, and when only one of the @polls before the next reading of the clock is left.
 */
static __always_inline bool rkp_await_message(struct rkp_lane *lane, struct rkp_wc *wc, u32 number,
					      int *count, unsigned int *polls, unsigned int mode)
{
	int ret;

	for (;;) {
		if ((mode & RKP_MODE_POLL_MEMORY) &&
		    rkp_has_marker(lane, &lane->first, number, mode))
			return true;
		ret = rkp_poll_cq(lane->ctx, wc, 1);
		if (likely(ret > 0)) {
			if (!(mode & RKP_MODE_POLL_MEMORY) &&
			    likely(rkp_is_expected(lane, wc, number, mode)))
				return true;
			*count = 1;
			if (*polls == 1 || !rkp_take_send_completion(lane))
				return false;
		} else {
			*count = ret;
			if (unlikely(ret) || unlikely(*polls == 1))
				return false;
			if (lane->spec.poll == RDMAKPERF_POLL_YIELD)
				rkp_yield();
		}
		--*polls;
	}
}

/* Answers message @number. The initiator's answer is its next message, and ends a sample. */
static __always_inline int rkp_plain_round(struct rkp_lane *lane, u32 number, unsigned int mode)
{
	struct rkp_qp *qp = &lane->first;
	struct rkp_send_wr *send;
	u64 sample_ns = 0;
	int ret;

	if (!(mode & RKP_MODE_TARGET)) {
		u64 now_ns = rkp_clock_ns();

		sample_ns = now_ns - lane->latency.sent_ns;
		lane->latency.sent_ns = now_ns;
		number++;
	}
	send = lane->tx.sends;
	if (mode & RKP_MODE_IMM)
		rkp_send_wr_set_imm(send, cpu_to_be32(rkp_immediate(qp->source_key, number)));
	if (mode & RKP_MODE_POLL_MEMORY)
		rkp_write_marker(lane, qp, number, mode);
	ret = rkp_post_send(lane->ctx, 0, send);
	if (!(mode & RKP_MODE_TARGET))
		rkp_histogram_count(lane->histogram, &lane->counters, sample_ns);
	return ret;
}

/* Updates the counters for @rounds, whose first sample began at @sent_ns. */
static __always_inline void rkp_count_rounds(struct rkp_lane *lane, u32 rounds, u64 sent_ns,
					     unsigned int mode)
{
	struct rkp_qp *qp = &lane->first;

	qp->received += rounds;
	qp->posted += rounds;
	qp->unsignaled += rounds;
	if (!(mode & RKP_MODE_POLL_MEMORY))
		qp->recvs_consumed += rounds;
	if (!(mode & RKP_MODE_TARGET)) {
		lane->counters.samples += rounds;
		lane->counters.sum_ns += lane->latency.sent_ns - sent_ns;
	}
	if (rounds)
		lane->progressed = true;
}

/* Runs the plain rounds, each of which counts as one of @polls, and then does rkp_poll_batch(). */
static __always_inline int rkp_poll_ping_pong(struct rkp_lane *lane, struct rkp_wc *wc,
					      unsigned int *polls, unsigned int mode)
{
	struct rkp_qp *qp = &lane->first;
	/* Immediates and markers depend only on the lower half of a number. */
	u32 number = qp->received, end = number + rkp_plain_rounds(lane, mode);
	u64 sent_ns = lane->latency.sent_ns;
	int count, ret;

	if (number == end)
		return rkp_poll_batch(lane, wc, mode);
	do {
		if (!rkp_await_message(lane, wc, number, &count, polls, mode))
			goto out_count;
		ret = rkp_plain_round(lane, number++, mode);
		if (unlikely(ret))
			goto err_post;
	} while (number != end);
	count = rkp_poll_cq(lane->ctx, wc, 1);
out_count:
	*polls -= min_t(u32, *polls - 1, number - (u32)qp->received);
	rkp_count_rounds(lane, number - (u32)qp->received, sent_ns, mode);
	if (unlikely(count < 0))
		rkp_job_fail(lane->job, RDMAKPERF_CAUSE_SYSTEM, -count);
	return count;

err_post:
	rkp_count_rounds(lane, number - (u32)qp->received, sent_ns, mode);
	qp->posted--;
	return rkp_qp_fail_post(lane, qp, ret);
}

#endif /* RKP_ENGINE_LOOP_PING_PONG_H */
