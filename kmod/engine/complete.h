/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a completion means, and the checks on what arrived. Needs the data path. */
#ifndef RKP_ENGINE_COMPLETE_H
#define RKP_ENGINE_COMPLETE_H

#include "engine/patterns.h"

static u32 rkp_arrival_slot(struct rkp_lane *lane, const struct rkp_completion *done, u64 number)
{
	if (rkp_op_is_send(lane->setup.op))
		return rkp_id_number(done->id) % lane->setup.areas[RKP_SINK].slots;
	return rkp_modulo(number, lane->setup.areas[RKP_SINK].slots);
}

static bool rkp_arrival_is(struct rkp_lane *lane, struct rkp_qp *ch,
			   const struct rkp_completion *done, u64 number)
{
	struct rkp_mismatch unused;

	if (lane->mode & RKP_MODE_IMM)
		return be32_to_cpu(done->immediate) == rkp_immediate(ch->sink_key, number);
	return !lane->spec.verify ||
	       rkp_slot_holds(lane, ch, rkp_arrival_slot(lane, done, number), number,
			      min_t(u32, lane->spec.size, sizeof(u64)), &unused);
}

/* Whether there is a last payload to check. A ping-pong's are the same from the warm-up on. */
static inline void rkp_note_arrival(const struct rkp_lane *lane, struct rkp_qp *ch)
{
	if (ch->received >= lane->spec.warmup || lane->setup.pattern == RKP_PATTERN_PING_PONG)
		ch->measured_arrival = true;
}

static bool rkp_find_number(struct rkp_lane *lane, struct rkp_qp *ch,
			    const struct rkp_completion *done, u64 *number, u64 end)
{
	while (*number < end && !rkp_arrival_is(lane, ch, done, *number))
		++*number;
	return *number < end;
}

/*
 * After a loss, a message is a later one than expected, but one that credits
 * allow. UD may also deliver an earlier one, which was given up and stays so:
 * then this returns false. Anything else will fail the checks that follow.
 */
static noinline bool rkp_find_place(struct rkp_lane *lane, struct rkp_qp *ch,
				    struct rkp_completion done)
{
	u64 later = ch->received, earlier = later - min_t(u64, later, lane->spec.queue.rx_depth);
	u64 end = lane->setup.basic.credits ? ch->granted + lane->spec.queue.rx_depth : 0;

	if (rkp_find_number(lane, ch, &done, &later, max(end, later + 1))) {
		if (later != ch->received)
			rkp_give_up(lane, ch, later);
	} else if (lane->spec.conn.connection == RDMAKPERF_TRANSPORT_UD &&
		   rkp_find_number(lane, ch, &done, &earlier, ch->received)) {
		return false;
	}
	rkp_note_arrival(lane, ch);
	return true;
}

static __always_inline int rkp_take_message(struct rkp_lane *lane, struct rkp_qp *ch,
					    const struct rkp_completion *done, unsigned int mode)
{
	int ret = 0;

	if ((mode & RKP_MODE_LOSSY) && !rkp_find_place(lane, ch, *done))
		return rkp_post_receives(lane, ch);
	if ((mode & RKP_MODE_LISTS) && lane->setup.bounce_sink)
		rkp_unpack(lane, ch,
			   rkp_id_number(done->id) % lane->setup.areas[RKP_RX_BOUNCE].slots,
			   rkp_arrival_slot(lane, done, ch->received));
	if (mode & RKP_MODE_IMM)
		ret = rkp_check_immediate(lane, ch, done, mode);
	if (!ret && (mode & RKP_MODE_VERIFY))
		ret = rkp_check_slot(lane, ch, rkp_arrival_slot(lane, done, ch->received),
				     ch->received, ch->received);
	if (unlikely(ret))
		return ret;

	ch->received++;
	if (mode & RKP_MODE_PING_PONG)
		return rkp_step(lane, ch, mode);
	ch->last_slot = rkp_id_number(done->id);
	return unlikely(rkp_owes_credit(lane, ch)) ? rkp_grant(lane, ch) : 0;
}

/* A plain write completes nothing at its target, whose only sign is the last byte. */
static __always_inline int rkp_watch(struct rkp_lane *lane, unsigned int mode)
{
	struct rkp_qp *ch = rkp_whose_turn(lane, mode);
	u8 *last = rkp_path_to_cpu(lane->path, RKP_SINK, rkp_last_byte(lane, ch, mode), 1);

	/* Not handed back: that could overwrite the very byte that is awaited. */
	if (READ_ONCE(*last) != rkp_marker(ch->received))
		return 0;
	if (mode & RKP_MODE_LOSSY)
		rkp_note_arrival(lane, ch);
	ch->received++;
	lane->moved = true;
	if (mode & RKP_MODE_TARGET)
		rkp_pass_turn(lane, ch, mode);
	return rkp_step(lane, ch, mode);
}

/* Anything but a message of the expected length: a control message, or a fault. */
static noinline int rkp_take_other(struct rkp_lane *lane, struct rkp_qp *ch, u32 length,
				   __be32 immediate)
{
	length -= lane->setup.grh;
	if (lane->setup.flood && length == RKP_BARRIER_LENGTH)
		return rkp_take_barrier(lane, ch);
	if (length != lane->setup.control_length)
		return rkp_lane_mismatch(lane, ch, RDMAKPERF_CAUSE_LENGTH, ch->received,
					 lane->spec.size, length);
	/* A write that has landed since the last look must not be given up as lost. */
	if (lane->setup.lossy && lane->setup.basic.polls_memory && rkp_watch(lane, lane->mode))
		return -ECANCELED;
	return rkp_take_control(lane, ch, be32_to_cpu(immediate)) ?: rkp_step(lane, ch, lane->mode);
}

static noinline int rkp_control_sent(struct rkp_lane *lane, struct rkp_qp *ch, u64 id)
{
	ch->controls--;
	if (rkp_wr_id_kind(id) == RKP_ID_FENCE)
		ch->fenced = true;
	return rkp_grant(lane, ch) ?: rkp_step(lane, ch, lane->mode);
}

static __always_inline int rkp_messages_sent(struct rkp_lane *lane, struct rkp_qp *ch, u32 count,
					     unsigned int mode)
{
	if ((mode & RKP_MODE_COMPOSED) && lane->setup.op == RKP_OP_READ &&
	    rkp_take_reads(lane, ch, count))
		return -ECANCELED;
	if ((mode & RKP_MODE_PACED) && !(mode & RKP_MODE_LATENCY))
		rkp_time_completions(lane, ch, count);
	ch->completed += count;
	lane->moved = true;
	return rkp_step(lane, ch, mode);
}

/* After a packet or a request of a protocol has given @ret. */
static noinline int rkp_protocol_moved(struct rkp_lane *lane, struct rkp_qp *ch, int ret)
{
	/* The bit is set already. Saying so folds the plain tests' posting away. */
	unsigned int mode = lane->mode | RKP_MODE_PROTOCOL;

	ret = ret ?: rkp_stir(lane, ch);
	return ret ?: rkp_messages_sent(lane, ch, ch->mail->finished - ch->completed, mode);
}

/*
 * A shared queue does not tell which QP a greeting came on, so all are answered once
 * all have come.
 */
static int rkp_take_shared_greeting(struct rkp_lane *lane)
{
	struct rkp_qp *ch;
	int ret = 0;

	if (++lane->shared_greetings == lane->setup.qps)
		rkp_for_each_channel(ch, lane)
			ret = ret ?: rkp_take_control(lane, ch, 0);
	return ret;
}

static noinline int rkp_protocol_received(struct rkp_lane *lane, struct rkp_qp *poster,
					  const struct rkp_wc *wc)
{
	struct rkp_completion done = rkp_wc_decode(wc);
	bool shared = lane->setup.srq;
	struct rkp_qp *ch = poster;
	int ret;

	if (!done.length && !shared)
		return rkp_take_other(lane, ch, 0, 0);
	ret = done.length ? rkp_take_packet(lane, &ch, &done) : 0;
	/* Its receives complete in any order, so each goes back by itself. */
	if (shared && !ret) {
		poster->next_slot = rkp_id_number(done.id) % lane->setup.cap.max_recv_wr;
		ret = rkp_post_receives(lane, poster);
	}
	if (!done.length)
		return ret ?: rkp_take_shared_greeting(lane);
	return rkp_protocol_moved(lane, ch, ret) ?: rkp_expect_packet(lane, ch);
}

/* For messages that have finished with no completion. */
static noinline int rkp_calm(struct rkp_lane *lane)
{
	struct rkp_qp *ch;
	int ret = 0;

	lane->restless = false;
	rkp_for_each_channel(ch, lane)
		if (ch->mail->finished != ch->completed)
			ret = rkp_protocol_moved(lane, ch, ret);
	return ret ?: rkp_stir(lane, NULL);
}

static noinline int rkp_completion_failed(struct rkp_lane *lane, struct rkp_qp *ch,
					  const struct rkp_wc *wc)
{
	struct rkp_completion done = rkp_wc_decode(wc);

	/* A device that is leaving, or a peer on it, fails whatever is in flight. */
	if (rkp_job_check_stop(lane->job))
		return -ECANCELED;
	lane->job->error.detail = done.vendor_error;
	return rkp_lane_fail(lane, ch, RDMAKPERF_CAUSE_COMPLETION, done.status);
}

static __always_inline bool rkp_is_message(const struct rkp_lane *lane,
					   const struct rkp_completion *done)
{
	return done->written ? lane->takes_writes : done->length == lane->message_length;
}

static __always_inline int rkp_complete(struct rkp_lane *lane, const struct rkp_wc *wc,
					unsigned int mode)
{
	struct rkp_completion done = rkp_wc_decode(wc);
	struct rkp_qp *ch = &lane->first;

	if (!(mode & RKP_MODE_ONE_QP)) {
		/* The id indexes an array, and a driver under test is not to be trusted. */
		if (unlikely(rkp_id_qp(done.id) >= lane->setup.qps))
			return rkp_job_fail(lane->job, RDMAKPERF_CAUSE_SYSTEM, EPROTO);
		ch = &lane->channels[rkp_id_qp(done.id)];
	}
	if (unlikely(done.status))
		return rkp_completion_failed(lane, ch, wc);

	if (rkp_wr_id_kind(done.id) == RKP_WR_RECV) {
		ch->spent++;
		lane->moved = true;
		if (mode & RKP_MODE_PROTOCOL)
			return rkp_protocol_received(lane, ch, wc);
		if (likely(rkp_is_message(lane, &done)))
			return rkp_take_message(lane, ch, &done, mode);
		return rkp_take_other(lane, ch, done.length, done.immediate);
	}
	if ((mode & RKP_MODE_PROTOCOL) && rkp_wr_id_kind(done.id) == RKP_WR_DATA)
		return rkp_protocol_moved(lane, ch,
					  rkp_work_done(lane, ch, rkp_id_number(done.id)));
	if (likely(rkp_wr_id_kind(done.id) == RKP_WR_DATA))
		return rkp_messages_sent(lane, ch, rkp_id_number(done.id), mode);
	return rkp_control_sent(lane, ch, done.id);
}

/*
 * In a plain stream, most completions are good messages on the QP of the one before.
 * Take those among the @more after @wc, and return how many. Any other is left to
 * rkp_complete(), and so is one that earns a credit.
 */
static __always_inline u32 rkp_take_alike(struct rkp_lane *lane, const struct rkp_wc *wc, u32 more,
					  unsigned int mode)
{
	u64 id = rkp_wc_decode(wc).id;
	struct rkp_qp *ch = &lane->channels[rkp_id_qp(id)];
	u32 expected = rkp_immediate(ch->sink_key, ch->received), count;
	const struct rkp_wc *next = wc + 1, *end;

	if (rkp_wr_id_kind(id) != RKP_WR_RECV || rkp_owes_credit(lane, ch))
		return 0;
	end = next + min_t(u64, more, ch->granted + lane->setup.quantum - ch->received - 1);
	for (; next < end; next++, expected += RKP_IMMEDIATE_STEP) {
		struct rkp_completion done = rkp_wc_decode(next);

		/* The slot is in the upper half. */
		if ((u32)done.id != (u32)id || done.status || !rkp_is_message(lane, &done) ||
		    ((mode & RKP_MODE_IMM) &&
		     (!done.has_immediate || done.immediate != cpu_to_be32(expected))))
			break;
	}
	count = next - wc - 1;
	if (count)
		ch->last_slot = rkp_id_number(rkp_wc_decode(next - 1).id);
	ch->received += count;
	ch->spent += count;
	return count;
}

#endif /* RKP_ENGINE_COMPLETE_H */
