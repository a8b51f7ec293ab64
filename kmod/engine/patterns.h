/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The patterns. Each is a step that never blocks: something has happened on a
 * channel, so post what can now be posted. Needs the data path.
 */
#ifndef RKP_ENGINE_PATTERNS_H
#define RKP_ENGINE_PATTERNS_H

#include "engine/control.h"
#include "engine/pace.h"

static __always_inline u32 rkp_send_room(const struct rkp_lane *lane, const struct rkp_qp *ch)
{
	return lane->depth - (u32)(ch->posted - ch->completed);
}

/* Only on RC over InfiniBand or RoCE does a send completion mean delivery. */
static noinline int rkp_settle(struct rkp_lane *lane, struct rkp_qp *ch)
{
	const struct rkp_setup *setup = &lane->setup;

	if ((setup->flush_read && !ch->fenced) || (setup->lossy && ch->credited != ch->limit)) {
		if (ch->closing || !rkp_control_fits(lane, ch))
			return 0;
		ch->closing = true;
		return setup->lossy ? rkp_ask(lane, ch) :
				      rkp_post_control(lane, ch, RKP_ID_FENCE, 0);
	}
	if (setup->pattern == RKP_PATTERN_BANDWIDTH)
		ch->elapsed_ns = rkp_clock_ns() - lane->started_ns;
	ch->settled = true;
	lane->running--;
	return 0;
}

static __always_inline int rkp_step_stream(struct rkp_lane *lane, struct rkp_qp *ch,
					   unsigned int mode)
{
	if (ch->settled)
		return 0;
	for (;;) {
		u64 credits = lane->window - (ch->posted - ch->credited);
		u64 left = ch->limit - ch->posted;
		u32 count = min_t(u64, min(credits, left), lane->spec.queue.post_list);
		int ret;

		if (mode & RKP_MODE_PACED)
			count = min_t(u64, count, rkp_overdue(lane, ch));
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

/* Receives are posted off the critical path: the next message is already on its way. */
static __always_inline int rkp_step_echo(struct rkp_lane *lane, struct rkp_qp *ch,
					 unsigned int mode)
{
	if (ch->posted == ch->received || !rkp_send_room(lane, ch))
		return 0;
	return rkp_post_messages(lane, ch, 1, mode) ?: rkp_replenish(lane, ch);
}

static __always_inline int rkp_take_turn(struct rkp_lane *lane, unsigned int mode)
{
	struct rkp_qp *ch = rkp_whose_turn(lane, mode);

	if (unlikely(ch->posted == ch->limit)) {
		/* The warm-up and the measurement end here; the greeting and the rest do not. */
		lane->running -= !ch->settled;
		ch->settled = true;
		return 0;
	}
	if (unlikely(!rkp_send_room(lane, ch)))
		return 0;
	/* A flood's writes need credits if they are to be checked. */
	if ((mode & RKP_MODE_REQUEST) && (mode & (RKP_MODE_VERIFY | RKP_MODE_IMM)) &&
	    ch->posted - ch->credited == lane->window)
		return 0;
	if (mode & RKP_MODE_PACED) {
		if (!rkp_overdue(lane, ch))
			return 0;
		lane->sent_ns = rkp_due_ns(lane, rkp_place_in_line(lane, ch, ch->posted));
	}
	lane->awaiting = true;
	return rkp_post_messages(lane, ch, 1, mode) ?: rkp_replenish(lane, ch);
}

/*
 * One reading of the clock ends a sample and starts the next, so the samples add
 * up to the whole run. A sample is filed once the next message has left.
 */
static __always_inline int rkp_step_latency(struct rkp_lane *lane, unsigned int mode)
{
	struct rkp_qp *ch = rkp_whose_turn(lane, mode);
	bool sampled = !(mode & RKP_MODE_LOSSY) || lane->sent_ns; /* a lost round has no start */
	u64 sample_ns;

	if (unlikely(!lane->awaiting))
		return rkp_take_turn(lane, mode);
	if ((mode & RKP_MODE_REQUEST ? ch->completed : ch->received) != ch->posted)
		return 0;

	lane->now_ns = rkp_clock_ns();
	sample_ns = lane->now_ns - lane->sent_ns;
	lane->sent_ns = lane->now_ns;
	lane->awaiting = false;
	if (!(mode & RKP_MODE_ONE_QP))
		ch->elapsed_ns += sample_ns;
	rkp_pass_turn(lane, ch, mode);
	if (unlikely(rkp_take_turn(lane, mode)))
		return -ECANCELED;
	if (likely(lane->histogram) && sampled)
		rkp_histogram_add(lane->histogram, &lane->counters, sample_ns);
	return 0;
}

static __always_inline int rkp_step(struct rkp_lane *lane, struct rkp_qp *ch, unsigned int mode)
{
	if (!(mode & RKP_MODE_LATENCY))
		return rkp_step_stream(lane, ch, mode);
	if (!(mode & RKP_MODE_TARGET))
		return rkp_step_latency(lane, mode);
	return mode & RKP_MODE_PING_PONG ? rkp_step_echo(lane, ch, mode) : 0;
}

/* Time alone can make a message due, with no completion to prompt a step. */
static noinline int rkp_step_due(struct rkp_lane *lane)
{
	u64 place = lane->due, end;
	int ret = 0;

	lane->now_ns = rkp_clock_ns();
	lane->due = rkp_count_due(lane);
	if (lane->mode & RKP_MODE_LATENCY)
		return rkp_step(lane, lane->turn, lane->mode);
	for (end = min(lane->due, place + lane->setup.qps); place < end && !ret; place++)
		ret = rkp_step(lane, &lane->channels[rkp_modulo(place, lane->setup.qps)],
			       lane->mode);
	return ret;
}

#endif /* RKP_ENGINE_PATTERNS_H */
