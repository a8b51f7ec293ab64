/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The polling loop. This folder is the engine's only template: each back end compiles it
 * once, so that the basic tests post and poll with no indirect call.
 */
#ifndef RKP_ENGINE_LOOP_LOOP_H
#define RKP_ENGINE_LOOP_LOOP_H

/**
 * DOC: The inline data path
 *
 * A back end defines &struct rkp_ctx, &struct rkp_send_wr, &struct rkp_recv_wr and
 * &struct rkp_wc, and the functions below. It then includes this file, and puts &rkp_loop in
 * its &struct rkp_datapath_ops. engine/null/null.c is the smallest example.
 *
 * WRs lie in arrays. Initializing one links it to the next, unless it is the @last.
 *
 * ``void rkp_send_wr_init(ctx, send, wr, last)``
 *   Translates a &struct rkp_wr, as an unsignaled WR.
 * ``void rkp_send_wr_end_chain(send)``
 *   Makes it the last.
 * ``void rkp_send_wr_advance(ctx, send, bytes)``
 *   Adds to its local and its remote address.
 * ``void rkp_send_wr_set_signaled(send, id)``, ``void rkp_send_wr_clear_signaled(send)``
 *   Asks for a completion with that id, or for none.
 * ``void rkp_send_wr_set_imm(send, imm)``
 *   Sets the immediate, which is in network byte order.
 * ``void rkp_recv_wr_init(ctx, recv, wr, last)``
 *   Translates a &struct rkp_wr, as a receive.
 * ``int rkp_post_send(ctx, qp, first)``, ``int rkp_post_recv(ctx, qp, first)``
 *   Posts a chain to the QP with that index. Returns 0 or a negative errno.
 * ``int rkp_poll_cq(ctx, wcs, max)``
 *   Returns the number of completions, or a negative errno.
 * ``struct rkp_completion rkp_wc_decode(wc)``
 *   Translates a completion.
 */
#include "engine/loop/ping_pong.h"

#define RKP_MAX_POLLS_PER_CLOCK_READ 64

/* Polls once in any mode, for event-driven polling. Its caller may be unable to sleep. */
static noinline int rkp_lane_poll(struct rkp_lane *lane)
{
	int count = rkp_poll_batch(lane, lane->wcs, lane->mode), ret = 0;

	if (count > 0) {
		ret = rkp_complete_all(lane, lane->wcs, count, lane->mode);
	} else if (!count && lane->proto_pending) {
		ret = rkp_proto_progress(lane);
		count = 1;
	}
	if (ret)
		return ret;
	return count;
}

static __always_inline int rkp_loop_in_mode(struct rkp_lane *lane, unsigned int mode)
{
	bool yields = lane->spec.poll == RDMAKPERF_POLL_YIELD;
	struct rkp_lane_clock *clock = &lane->clock;
	struct rkp_wc *wcs = lane->wcs;
	unsigned int polls = 1;
	int count, ret;

	while (lane->running) {
		if (mode & RKP_MODE_POLL_MEMORY) {
			ret = rkp_poll_memory(lane, mode);
			if (unlikely(ret))
				return ret;
		}
		if (mode & RKP_MODE_PACED) {
			ret = rkp_pace_post_due(lane);
			if (unlikely(ret))
				return ret;
		}

		if (__builtin_constant_p(mode) && rkp_mode_is_plain_ping_pong(mode))
			count = rkp_poll_ping_pong(lane, wcs, &polls, mode);
		else
			count = rkp_poll_batch(lane, wcs, mode);
		if (count > 0) {
			ret = rkp_complete_all(lane, wcs, mode & RKP_MODE_ONE_QP ? 1 : count, mode);
			if (unlikely(ret))
				return ret;
		} else if (unlikely(count < 0)) {
			return count;
		} else if ((mode & RKP_MODE_PROTOCOL) && lane->proto_pending) {
			ret = rkp_proto_progress(lane);
			if (unlikely(ret))
				return ret;
			count = 1;
		} else if (yields && lane->running) {
			rkp_yield();
		}

		/* Empty polls are quick, and so are those of a latency test. */
		if ((!count || (mode & RKP_MODE_LATENCY)) && likely(--polls))
			continue;
		rkp_cond_resched();
		clock->now_ns = rkp_clock_ns();
		if (unlikely(clock->now_ns >= clock->next_tick_ns)) {
			ret = rkp_lane_tick(lane);
			if (ret)
				return ret;
		}
		polls = clock->polls_per_read;
		clock->polls_per_read = min_t(u32, 2 * polls, RKP_MAX_POLLS_PER_CLOCK_READ);
	}
	return 0;
}

/* Each common mode gets a loop of its own, without the branches for the others. */
static noinline int rkp_loop_run(struct rkp_lane *lane)
{
	switch (lane->mode) {
	case 0:
		return rkp_loop_in_mode(lane, 0);
	case RKP_MODE_PEAK:
		return rkp_loop_in_mode(lane, RKP_MODE_PEAK);
	case RKP_MODE_IMM:
		return rkp_loop_in_mode(lane, RKP_MODE_IMM);
	case RKP_MODE_ONE_QP | RKP_MODE_REQUEST:
		return rkp_loop_in_mode(lane, RKP_MODE_ONE_QP | RKP_MODE_REQUEST);
	case RKP_MODE_PING:
		return rkp_loop_in_mode(lane, RKP_MODE_PING);
	case RKP_MODE_PING | RKP_MODE_IMM:
		return rkp_loop_in_mode(lane, RKP_MODE_PING | RKP_MODE_IMM);
	case RKP_MODE_PING | RKP_MODE_POLL_MEMORY:
		return rkp_loop_in_mode(lane, RKP_MODE_PING | RKP_MODE_POLL_MEMORY);
	case RKP_MODE_PONG:
		return rkp_loop_in_mode(lane, RKP_MODE_PONG);
	case RKP_MODE_PONG | RKP_MODE_IMM:
		return rkp_loop_in_mode(lane, RKP_MODE_PONG | RKP_MODE_IMM);
	case RKP_MODE_PONG | RKP_MODE_POLL_MEMORY:
		return rkp_loop_in_mode(lane, RKP_MODE_PONG | RKP_MODE_POLL_MEMORY);
	default:
		return rkp_loop_in_mode(lane, lane->mode);
	}
}

static const struct rkp_loop_ops rkp_loop = {
	.send_size = sizeof(struct rkp_send_wr),
	.recv_size = sizeof(struct rkp_recv_wr),
	.wc_size = sizeof(struct rkp_wc),
	.init_sends = rkp_init_sends,
	.post_wrs = rkp_post_wrs,
	.post_control = rkp_post_control,
	.post_recvs = rkp_post_recvs,
	.step = rkp_pattern_step_any,
	.poll = rkp_lane_poll,
	.run = rkp_loop_run,
};

#endif /* RKP_ENGINE_LOOP_LOOP_H */
