/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posting messages. Needs the data path. */
#ifndef RKP_ENGINE_POST_H
#define RKP_ENGINE_POST_H

#include "engine/protocol.h"

static struct rkp_wr rkp_message_request(struct rkp_lane *lane, struct rkp_qp *ch, u32 slot,
					 u32 remote_slot, u32 remote_slots)
{
	const struct rkp_setup *setup = &lane->setup;
	enum rkp_area_id area = setup->op == RKP_OP_READ ? RKP_SINK : RKP_SOURCE;
	u32 size = lane->spec.size;

	return (struct rkp_wr){
		.id = rkp_wr_id(RKP_WR_DATA, ch->qp, 0),
		.op = setup->op,
		.qp = ch->qp,
		.area = area,
		.offset = rkp_slot_offset(setup, area, ch->qp, slot),
		.length = size,
		.rkey = ch->region->rkey,
		.remote_addr = rkp_far_slot(lane, ch, remote_slot, remote_slots),
		.inlined = area == RKP_SOURCE && size && size <= lane->spec.queue.inline_size &&
			   setup->cap.max_send_sge == 1,
	};
}

/* The slots of the source and the sink are equally far apart. */
static inline u32 rkp_cycle_stride(const struct rkp_lane *lane)
{
	return lane->setup.areas[RKP_SOURCE].stride;
}

/* As in perftest, each WR of a post list has its own slot of the cycle, and keeps it. */
static noinline void rkp_aim_sends(struct rkp_lane *lane, struct rkp_qp *ch)
{
	u32 cycle = lane->setup.cycle, slot = 0;
	struct rkp_wr request = rkp_message_request(lane, ch, 0, 0, cycle);

	for (u32 i = 0; i < lane->nr_sends; i++) {
		rkp_send_wr_init(lane->path, &lane->sends[i], &request, i + 1 == lane->nr_sends);
		rkp_send_move(lane->path, &lane->sends[i], (int)(slot * rkp_cycle_stride(lane)));
		slot = slot + 1 < cycle ? slot + 1 : 0;
	}
	lane->sends_aimed_at = ch;
	lane->aimed_slot = 0;
}

static __always_inline void rkp_aim_at_next_slot(struct rkp_lane *lane, struct rkp_qp *ch)
{
	u32 slot = ch->send_slot;

	rkp_send_move(lane->path, lane->sends,
		      (int)((slot - lane->aimed_slot) * rkp_cycle_stride(lane)));
	lane->aimed_slot = slot;
	ch->send_slot = slot + 1 < lane->setup.cycle ? slot + 1 : 0;
}

/* The request for a message, with its local slot in @slot. */
static struct rkp_wr rkp_compose(struct rkp_lane *lane, struct rkp_qp *ch, u64 number, u32 *slot)
{
	u32 source;

	if (lane->setup.op != RKP_OP_READ || !lane->spec.verify) {
		*slot = rkp_ready_slot(lane, ch, number);
		return rkp_message_request(lane, ch, *slot, *slot,
					   lane->setup.areas[RKP_SOURCE].slots ?: 1);
	}
	source = rkp_ready_read(lane, ch, number, slot);
	return rkp_message_request(lane, ch, *slot, source, rkp_read_ring(lane) + 1);
}

/* A list or memory that the device cannot take goes through a box, in one piece. */
static void rkp_pack(struct rkp_lane *lane, struct rkp_qp *ch, u64 number, struct rkp_span span,
		     struct rkp_wr *request)
{
	enum rkp_area_id box = span.area == RKP_SOURCE ? RKP_TX_BOUNCE : RKP_RX_BOUNCE;
	u32 slot = rkp_modulo(number, lane->setup.areas[box].slots);

	request->area = box;
	request->offset = rkp_slot_offset(&lane->setup, box, ch->qp, slot);
	if (box == RKP_TX_BOUNCE) {
		rkp_span_gather(lane, span,
				rkp_path_to_cpu(lane->path, box, request->offset, span.length));
		rkp_path_to_device(lane->path, box, request->offset, span.length);
		rkp_cond_resched();
	} else if (lane->spec.verify) {
		rkp_clear_inbox(lane, ch, slot);
	}
}

static void rkp_compose_send(struct rkp_lane *lane, struct rkp_qp *ch, struct rkp_send_wr *send,
			     u64 number)
{
	const struct rkp_setup *setup = &lane->setup;
	struct rkp_sge_entry *list = rkp_list_of(lane, send);
	u32 slot;
	struct rkp_wr request = rkp_compose(lane, ch, number, &slot);
	struct rkp_span span = rkp_span(lane, ch, request.area, slot, 0, request.length);

	if (span.area == RKP_SOURCE ? setup->bounce_source : setup->bounce_sink)
		rkp_pack(lane, ch, number, span, &request);
	rkp_send_wr_init(lane->path, send, &request, false);
	if (setup->cap.max_send_sge > 1)
		rkp_send_set_list(send, list,
				  rkp_span_list(lane, &span, list, setup->cap.max_send_sge));
}

/* Messages that each have their own bytes, slots or lists. */
static noinline int rkp_compose_sends(struct rkp_lane *lane, struct rkp_qp *ch,
				      struct rkp_send_wr *send, u32 count)
{
	const struct rkp_wr notice = {
		.id = rkp_wr_id(RKP_WR_DATA, ch->qp, 0),
		.op = RKP_OP_SEND,
		.qp = ch->qp,
		.area = RKP_SCRATCH,
	};

	for (u64 number = ch->posted; count--; number++) {
		rkp_compose_send(lane, ch, send++, number);
		if (lane->setup.basic.notify_sends)
			rkp_send_wr_init(lane->path, send++, &notice, false);
	}
	rkp_send_end_chain(send - 1);
	return rkp_copies_failed(lane);
}

static __always_inline void rkp_number_sends(struct rkp_lane *lane, struct rkp_qp *ch,
					     struct rkp_send_wr *send, u32 count, unsigned int mode)
{
	u32 value = rkp_immediate(ch->source_key, ch->posted);

	for (u32 i = 0; i < count; i++, value += RKP_IMMEDIATE_STEP) {
		/* The top bit, so that no loss can pass it off as a later message. */
		bool spoiled = (mode & RKP_MODE_VERIFY) &&
			       rkp_spoils(lane, ch, RDMAKPERF_INJECT_IMM, ch->posted + i);

		rkp_send_set_immediate(&send[i], cpu_to_be32(value ^ (u32)spoiled << 31));
	}
}

/* Of a QP's one slot, in the source and the sink alike. */
static __always_inline u64 rkp_last_byte(const struct rkp_lane *lane, const struct rkp_qp *ch,
					 unsigned int mode)
{
	u64 qp = mode & RKP_MODE_ONE_QP ? 0 : ch->qp;

	return qp * lane->setup.areas[RKP_SINK].stride + lane->spec.size - 1;
}

static __always_inline void rkp_set_marker(struct rkp_lane *lane, struct rkp_qp *ch,
					   unsigned int mode)
{
	u64 offset = rkp_last_byte(lane, ch, mode);
	u8 *last = rkp_path_to_cpu(lane->path, RKP_SOURCE, offset, 1);

	*last = rkp_marker(ch->posted);
	rkp_path_to_device(lane->path, RKP_SOURCE, offset, 1);
}

/*
 * Signal one message in cq_mod. Signal the last too if nothing else could follow
 * it, because hardware frees a send slot only when a later completion is polled.
 * Returns the place, from 1, of the first that is due a signal.
 */
static __always_inline u32 rkp_signal_chain(struct rkp_lane *lane, struct rkp_qp *ch,
					    struct rkp_send_wr *first, u32 count, size_t each)
{
	u32 cq_mod = lane->spec.queue.cq_mod, due = cq_mod - ch->unsignalled, at;

	for (at = due; at <= count; at += cq_mod)
		rkp_send_wr_set_signaled(&first[at * each - 1],
					 rkp_wr_id(RKP_WR_DATA, ch->qp, cq_mod));
	ch->unsignalled = cq_mod - (at - count);
	if (ch->unsignalled && (ch->posted + count == ch->limit ||
				ch->unsignalled + lane->spec.queue.post_list > lane->depth)) {
		rkp_send_wr_set_signaled(&first[count * each - 1],
					 rkp_wr_id(RKP_WR_DATA, ch->qp, ch->unsignalled));
		ch->unsignalled = 0;
	}
	return due;
}

static __always_inline int rkp_post_chain(struct rkp_lane *lane, struct rkp_qp *ch,
					  struct rkp_send_wr *first, u32 count, unsigned int mode)
{
	int ret = rkp_post_send(lane->path, mode & RKP_MODE_ONE_QP ? 0 : ch->qp, first);

	if (unlikely(ret)) {
		rkp_lane_post_failed(lane, ch, ret);
		return -ECANCELED;
	}
	ch->posted += count;
	return 0;
}

/* Nothing waits for the completion of a latency test's last message, so it needs none. */
static __always_inline int rkp_post_single(struct rkp_lane *lane, struct rkp_qp *ch,
					   struct rkp_send_wr *last, unsigned int mode)
{
	int ret;

	if (!(mode & RKP_MODE_REQUEST) && likely(++ch->unsignalled < lane->spec.queue.cq_mod))
		return rkp_post_chain(lane, ch, lane->sends, 1, mode);
	rkp_send_wr_set_signaled(last, rkp_wr_id(RKP_WR_DATA, ch->qp,
						 mode & RKP_MODE_REQUEST ? 1 : ch->unsignalled));
	ch->unsignalled = 0;
	ret = rkp_post_chain(lane, ch, lane->sends, 1, mode);
	rkp_send_wr_clear_signaled(last);
	return ret;
}

/* Post @count messages as the tail of the chain, which is already linked and terminated. */
static __always_inline int rkp_post_messages(struct rkp_lane *lane, struct rkp_qp *ch, u32 count,
					     unsigned int mode)
{
	size_t each = (mode & RKP_MODE_COMPOSED) && lane->setup.basic.notify_sends ? 2 : 1;
	bool single = mode & RKP_MODE_LATENCY;
	struct rkp_send_wr *first = single ? lane->sends :
					     lane->sends + lane->nr_sends - count * each;
	u32 due;

	if (mode & RKP_MODE_PROTOCOL) {
		ch->posted += count;
		return rkp_pump(lane, ch);
	}
	if (mode & RKP_MODE_COMPOSED) {
		if (rkp_compose_sends(lane, ch, first, count))
			return -ECANCELED;
	} else if (!(mode & RKP_MODE_ONE_QP) && unlikely(lane->sends_aimed_at != ch)) {
		rkp_aim_sends(lane, ch);
	}
	if (!single && lane->steps_singly)
		rkp_aim_at_next_slot(lane, ch);
	if (mode & RKP_MODE_IMM)
		rkp_number_sends(lane, ch, first, count, mode);
	if (mode & RKP_MODE_WATCH)
		rkp_set_marker(lane, ch, mode);
	if (single)
		return rkp_post_single(lane, ch, &first[each - 1], mode);

	due = rkp_signal_chain(lane, ch, first, count, each);
	if (unlikely(rkp_post_chain(lane, ch, first, count, mode)))
		return -ECANCELED;
	for (; due < count; due += lane->spec.queue.cq_mod)
		rkp_send_wr_clear_signaled(&first[due * each - 1]);
	rkp_send_wr_clear_signaled(&first[count * each - 1]);
	return 0;
}

#endif /* RKP_ENGINE_POST_H */
