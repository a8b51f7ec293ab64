/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Control messages: greetings, credits and closing acknowledgements. They are
 * sends on the test's own QPs, told from its messages by their length. Needs the
 * data path.
 *
 * On RC they carry nothing, as iWARP has no immediates. The first in each
 * direction is the greeting, and each later one is a quantum of credit, unless
 * it has the length of a flood's barrier.
 *
 * On UC and UD any of them may be lost, so each carries a running count as its
 * immediate. A question says how many messages were posted; the target gives up
 * on those that have not come, and answers with the same count. An answer is
 * also a credit, and a question about 0 messages is the greeting.
 */
#ifndef RKP_ENGINE_CONTROL_H
#define RKP_ENGINE_CONTROL_H

#include "engine/post.h"

#define RKP_QUESTION BIT(31)
#define RKP_COUNT_MASK (RKP_QUESTION - 1)

/* Questions back off by doubling, up to this many rounds of chores. */
#define RKP_LONGEST_WAIT 32

/* A target that cannot see gaps is asked at least this many messages apart. */
#define RKP_ASK_EVERY 64

/* A lossy stream whose messages all look alike. */
static inline bool rkp_is_unnumbered(unsigned int mode)
{
	return (mode & ~RKP_MODE_PACED) == RKP_MODE_LOSSY;
}

static inline bool rkp_control_fits(const struct rkp_lane *lane, const struct rkp_qp *ch)
{
	return ch->controls < lane->setup.control_slots;
}

static int rkp_post_control(struct rkp_lane *lane, struct rkp_qp *ch, enum rkp_wr_id_kind kind,
			    u32 value)
{
	struct rkp_wr request = {
		.op = lane->setup.lossy ? RKP_OP_SEND_IMM : RKP_OP_SEND,
		.qp = ch->qp,
		.area = RKP_SCRATCH,
		.length = lane->setup.control_length,
	};
	struct rkp_send_wr send = {};
	int ret;

	if (kind == RKP_ID_CONTROL && ch->owes_barrier) {
		request.length = RKP_BARRIER_LENGTH;
		ch->owes_barrier = false;
	} else if (kind == RKP_ID_FENCE) {
		request.op = RKP_OP_READ;
		/* Not an empty read, which siw answers with its last send's stale entry. */
		request.length = 1;
		request.remote_addr = ch->region->flush_addr;
		request.rkey = ch->region->flush_rkey;
	}
	rkp_send_wr_init(lane->path, &send, &request, true);
	rkp_send_wr_set_signaled(&send, rkp_wr_id(kind, ch->qp, 0));
	if (lane->setup.lossy)
		rkp_send_set_immediate(&send, cpu_to_be32(value));
	ret = rkp_post_send(lane->path, ch->qp, &send);
	if (ret)
		return rkp_lane_fail(lane, ch, RDMAKPERF_CAUSE_SYSTEM, -ret);
	ch->controls++;
	return 0;
}

/* On RC this is only ever the greeting. */
static int rkp_ask(struct rkp_lane *lane, struct rkp_qp *ch)
{
	ch->asked = ch->posted;
	return rkp_post_control(lane, ch, RKP_ID_CONTROL,
				RKP_QUESTION | (ch->posted & RKP_COUNT_MASK));
}

/* Each unseen loss narrows the window. Asking in time keeps it from closing. */
static int rkp_ask_in_time(struct rkp_lane *lane, struct rkp_qp *ch)
{
	if (ch->posted - ch->asked < max_t(u32, lane->spec.queue.rx_depth, RKP_ASK_EVERY) ||
	    !rkp_control_fits(lane, ch))
		return 0;
	return rkp_ask(lane, ch);
}

static inline bool rkp_owes_credit(const struct rkp_lane *lane, const struct rkp_qp *ch)
{
	return ch->received - ch->granted >= lane->setup.quantum;
}

/* The receives go up before the credit that promises them. */
static noinline int rkp_grant(struct rkp_lane *lane, struct rkp_qp *ch)
{
	int ret = rkp_post_receives(lane, ch);

	if (!ret && ch->owes_barrier && rkp_control_fits(lane, ch))
		ret = rkp_post_control(lane, ch, RKP_ID_CONTROL, 0);
	while (!ret && rkp_control_fits(lane, ch) &&
	       (ch->owes_answer || (lane->setup.basic.credits && rkp_owes_credit(lane, ch)))) {
		if (lane->setup.lossy)
			ch->granted = ch->received;
		else
			ch->granted += lane->setup.quantum;
		ch->owes_answer = false;
		ret = rkp_post_control(lane, ch, RKP_ID_CONTROL, ch->granted & RKP_COUNT_MASK);
	}
	return ret;
}

/* Everything before message @number that has not arrived never will. */
static void rkp_give_up(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	u64 missing = number - ch->received, measured = max_t(u64, ch->received, lane->spec.warmup);

	ch->received = number;
	if (lane->setup.pattern == RKP_PATTERN_PING_PONG && !lane->setup.role.initiator) {
		/* The pongs are skipped too. The initiator counts the round as lost. */
		ch->posted += missing;
		ch->completed += missing;
		lane->turn = rkp_next_channel(lane, ch);
	} else if (number > measured) {
		lane->counters.lost += number - measured;
	}
}

static void rkp_take_question(struct rkp_lane *lane, struct rkp_qp *ch, u32 count)
{
	u32 missing = (count - ch->received) & RKP_COUNT_MASK;
	u32 excess = (ch->received - count) & RKP_COUNT_MASK;

	/* Messages that were given up have come after all, with nothing to tell them by. */
	if (rkp_is_unnumbered(lane->mode) && excess &&
	    excess <= min_t(u64, ch->received, lane->spec.queue.rx_depth)) {
		ch->received -= excess;
		lane->counters.lost -= min_t(u64, lane->counters.lost, excess);
		missing = 0;
	}
	/* Overtaken by later messages. */
	if (missing > lane->spec.queue.rx_depth)
		return;
	/* A pong that waits for a send slot would arrive after it was given up. */
	if (lane->setup.pattern == RKP_PATTERN_PING_PONG && ch->posted != ch->received)
		return;
	if (missing)
		rkp_give_up(lane, ch, ch->received + missing);
	ch->owes_answer = true;
}

static void rkp_take_answer(struct rkp_lane *lane, struct rkp_qp *ch, u32 count)
{
	u64 taken = ch->credited + ((count - ch->credited) & RKP_COUNT_MASK);

	if (taken > ch->posted)
		return;
	ch->credited = taken;
	if (lane->setup.pattern == RKP_PATTERN_PING_PONG && taken > ch->received) {
		rkp_give_up(lane, ch, taken);
		lane->sent_ns = 0;
	}
}

static noinline int rkp_take_control(struct rkp_lane *lane, struct rkp_qp *ch, u32 value)
{
	bool greeting = !ch->greeted;
	int ret;

	ch->greeted = true;
	lane->running -= greeting;
	if (lane->setup.lossy && (value & RKP_QUESTION))
		rkp_take_question(lane, ch, value & RKP_COUNT_MASK);
	else if (lane->setup.lossy)
		rkp_take_answer(lane, ch, value);
	else if (!greeting)
		ch->credited += lane->setup.quantum;

	/* This also replaces the receive, before a credit can lead to the next one. */
	ret = rkp_grant(lane, ch);
	if (!ret && greeting && !lane->setup.lossy && !ch->leads)
		ret = rkp_post_control(lane, ch, RKP_ID_CONTROL, 0);
	return ret;
}

static int rkp_take_barrier(struct rkp_lane *lane, struct rkp_qp *ch)
{
	if (!ch->peer_at_barrier) {
		lane->barriers++;
		lane->running -= lane->at_barrier;
	}
	ch->peer_at_barrier = true;
	return rkp_post_receives(lane, ch);
}

static bool rkp_waits_for_peer(struct rkp_lane *lane, struct rkp_qp *ch)
{
	if (!ch->greeted)
		return ch->leads;
	if (lane->setup.pattern == RKP_PATTERN_PING_PONG)
		return lane->awaiting && ch == lane->turn;
	return !ch->settled && (ch->closing || ch->posted - ch->credited == lane->window);
}

/* On a lossy transport, silence may mean that what was awaited is lost. */
static int rkp_ask_again(struct rkp_lane *lane)
{
	struct rkp_qp *ch;
	int ret;

	rkp_for_each_channel(ch, lane) {
		if (ch->posted != ch->posted_before || !rkp_waits_for_peer(lane, ch)) {
			ch->posted_before = ch->posted;
			ch->waited = 0;
			continue;
		}
		ch->waited++;
		if ((!is_power_of_2(ch->waited) && ch->waited % RKP_LONGEST_WAIT) ||
		    !rkp_control_fits(lane, ch))
			continue;
		ret = rkp_ask(lane, ch);
		if (ret)
			return ret;
	}
	return 0;
}

#endif /* RKP_ENGINE_CONTROL_H */
