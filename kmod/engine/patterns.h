/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The patterns. Each is a step that never blocks: something has happened on a
 * channel, so post what can now be posted. Needs the data path.
 */
#ifndef RKP_ENGINE_PATTERNS_H
#define RKP_ENGINE_PATTERNS_H

#include "engine/control.h"

static __always_inline u32 rkp_send_room(const struct rkp_lane *lane, const struct rkp_channel *ch)
{
	return lane->spec.tx_depth - (u32)(ch->posted - ch->completed);
}

/* Only on RC over InfiniBand or RoCE does a send completion mean delivery. */
static noinline int rkp_settle(struct rkp_lane *lane, struct rkp_channel *ch)
{
	const struct rkp_layout *layout = &lane->layout;

	if ((layout->fences && !ch->fenced) || (layout->lossy && ch->credited != ch->limit)) {
		if (ch->closing || !rkp_control_fits(lane, ch))
			return 0;
		ch->closing = true;
		return layout->lossy ? rkp_ask(lane, ch) :
				       rkp_post_control(lane, ch, RKP_ID_FENCE, 0);
	}
	ch->settled = true;
	lane->busy--;
	return 0;
}

static __always_inline int rkp_step_stream(struct rkp_lane *lane, struct rkp_channel *ch,
					   unsigned int mode)
{
	if (ch->settled)
		return 0;
	for (;;) {
		u64 credits = lane->window - (ch->posted - ch->credited);
		u64 left = ch->limit - ch->posted;
		u32 count = min_t(u64, min(credits, left), lane->spec.post_list);
		int ret;

		if (!count || count > rkp_send_room(lane, ch))
			break;
		ret = rkp_post_messages(lane, ch, count, mode);
		if (!ret && rkp_is_unnumbered(mode))
			ret = rkp_ask_in_time(lane, ch);
		if (unlikely(ret))
			return ret;
	}
	return unlikely(ch->completed == ch->limit) ? rkp_settle(lane, ch) : 0;
}

/* Off the critical path: the next message is already on its way. */
static __always_inline int rkp_replenish(struct rkp_lane *lane, struct rkp_channel *ch)
{
	if (ch->spent < min_t(u32, lane->layout.quantum, RKP_RECV_BATCH))
		return 0;
	return rkp_post_receives(lane, ch);
}

static __always_inline int rkp_step_echo(struct rkp_lane *lane, struct rkp_channel *ch,
					 unsigned int mode)
{
	if (ch->posted == ch->received || !rkp_send_room(lane, ch))
		return 0;
	return rkp_post_messages(lane, ch, 1, mode) ?: rkp_replenish(lane, ch);
}

static __always_inline int rkp_take_turn(struct rkp_lane *lane, unsigned int mode)
{
	struct rkp_channel *ch = lane->turn;

	if (unlikely(ch->posted == ch->limit)) {
		/* The warm-up and the measurement end here; the greeting and the rest do not. */
		lane->busy -= !ch->settled;
		ch->settled = true;
		return 0;
	}
	if (unlikely(!rkp_send_room(lane, ch)))
		return 0;
	lane->awaiting = true;
	return rkp_post_messages(lane, ch, 1, mode) ?: rkp_replenish(lane, ch);
}

/*
 * One reading of the clock ends a sample and starts the next, so the samples add
 * up to the whole run. A sample is filed once the next message has left.
 */
static __always_inline int rkp_step_latency(struct rkp_lane *lane, unsigned int mode)
{
	struct rkp_channel *ch = lane->turn;
	u64 sent_ns = lane->sent_ns;
	int ret;

	if (!lane->awaiting)
		return rkp_take_turn(lane, mode);
	if ((mode & RKP_MODE_REQUEST ? ch->completed : ch->received) != ch->posted)
		return 0;

	lane->now_ns = rkp_clock_ns();
	lane->sent_ns = lane->now_ns;
	lane->awaiting = false;
	lane->turn = rkp_next_channel(lane, ch);
	ret = rkp_take_turn(lane, mode);
	/* A round that was lost has no start, and is no sample. */
	if (lane->histogram && (!(mode & RKP_MODE_LOSSY) || sent_ns))
		rkp_histogram_add(lane->histogram, &lane->counters, lane->now_ns - sent_ns);
	return ret;
}

static __always_inline int rkp_step(struct rkp_lane *lane, struct rkp_channel *ch,
				    unsigned int mode)
{
	if (!(mode & RKP_MODE_LATENCY))
		return rkp_step_stream(lane, ch, mode);
	if (lane->layout.initiates)
		return rkp_step_latency(lane, mode);
	return mode & RKP_MODE_PING_PONG ? rkp_step_echo(lane, ch, mode) : 0;
}

#endif /* RKP_ENGINE_PATTERNS_H */
