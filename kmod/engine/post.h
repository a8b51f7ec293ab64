/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posting messages and receives. Needs the data path. */
#ifndef RKP_ENGINE_POST_H
#define RKP_ENGINE_POST_H

#include "engine/buffers.h"

static struct rkp_request rkp_message_request(struct rkp_lane *lane, struct rkp_channel *ch,
					      u32 slot, u32 remote_slot, u32 remote_slots)
{
	const struct rkp_layout *layout = &lane->layout;
	const struct rkp_region *region = &lane->job->remote.region;
	enum rkp_area_id area = layout->op == RKP_OP_READ ? RKP_SINK : RKP_SOURCE;
	u32 size = lane->spec.size;

	return (struct rkp_request){
		.id = rkp_id(RKP_ID_MESSAGES, ch->qp, 0),
		.op = layout->op,
		.qp = ch->qp,
		.area = area,
		.offset = rkp_slot_offset(layout, area, ch->qp, slot),
		.length = size,
		.rkey = region->rkey,
		.remote_addr =
			region->addr + ((u64)ch->qp * remote_slots + remote_slot) * layout->stride,
		.inlined = area == RKP_SOURCE && size && size <= lane->spec.inline_size,
	};
}

static noinline void rkp_aim_sends(struct rkp_lane *lane, struct rkp_channel *ch)
{
	struct rkp_request request = rkp_message_request(lane, ch, 0, 0, 1);

	for (u32 i = 0; i < lane->nr_sends; i++)
		rkp_send_prepare(lane->path, &lane->sends[i], &request, i + 1 == lane->nr_sends);
	lane->sends_aimed_at = ch;
}

static struct rkp_request rkp_verified_read(struct rkp_lane *lane, struct rkp_channel *ch,
					    u64 number)
{
	u32 ring = rkp_read_ring(lane);
	u32 slot = rkp_modulo(number, ring - 1), source = rkp_modulo(number, ring);

	rkp_poison_slot(lane, ch, slot, source);
	if (!lane->job->place.rank && rkp_spoils(lane, ch, RDMAKPERF_INJECT_PAYLOAD, number))
		source = ring;
	return rkp_message_request(lane, ch, slot, source, ring + 1);
}

static struct rkp_request rkp_verified_message(struct rkp_lane *lane, struct rkp_channel *ch,
					       u64 number)
{
	u32 slots = lane->layout.areas[RKP_SOURCE].slots, slot = rkp_modulo(number, slots);

	rkp_fill_slot(lane, ch, slot, number,
		      !lane->job->place.rank &&
			      rkp_spoils(lane, ch, RDMAKPERF_INJECT_PAYLOAD, number));
	return rkp_message_request(lane, ch, slot, slot, slots);
}

/* Verified messages each have their own bytes and slots. */
static noinline void rkp_compose_sends(struct rkp_lane *lane, struct rkp_channel *ch,
				       struct rkp_send *send, u32 count)
{
	const struct rkp_send *last = &lane->sends[lane->nr_sends - 1];
	const struct rkp_request notice = {
		.id = rkp_id(RKP_ID_MESSAGES, ch->qp, 0),
		.op = RKP_OP_SEND,
		.qp = ch->qp,
		.area = RKP_SCRATCH,
	};

	for (u64 number = ch->posted; count--; number++, send++) {
		struct rkp_request request = lane->layout.op == RKP_OP_READ ?
						     rkp_verified_read(lane, ch, number) :
						     rkp_verified_message(lane, ch, number);

		rkp_send_prepare(lane->path, send, &request, send == last);
		if (lane->layout.notices) {
			send++;
			rkp_send_prepare(lane->path, send, &notice, send == last);
		}
	}
}

static __always_inline void rkp_number_sends(struct rkp_lane *lane, struct rkp_channel *ch,
					     struct rkp_send *send, u32 count, unsigned int mode)
{
	u32 value = rkp_immediate(ch->source_key, ch->posted);

	for (u32 i = 0; i < count; i++, value += RKP_IMMEDIATE_STEP) {
		/* The top bit, so that no loss can pass it off as a later message. */
		bool spoiled = (mode & RKP_MODE_VERIFY) && !lane->job->place.rank &&
			       rkp_spoils(lane, ch, RDMAKPERF_INJECT_IMM, ch->posted + i);

		rkp_send_set_immediate(&send[i], cpu_to_be32(value ^ (u32)spoiled << 31));
	}
}

static __always_inline void rkp_set_marker(struct rkp_lane *lane, struct rkp_channel *ch)
{
	u64 offset = (u64)ch->qp * lane->layout.stride + lane->spec.size - 1;
	u8 *last = rkp_path_to_cpu(lane->path, RKP_SOURCE, offset, 1);

	*last = rkp_marker(ch->posted);
	rkp_path_to_device(lane->path, RKP_SOURCE, offset, 1);
}

/*
 * Signal one message in cq_mod. Signal the last too if nothing else could follow
 * it, because hardware frees a send slot only when a later completion is polled.
 * Returns the place, from 1, of the first that is due a signal.
 */
static __always_inline u32 rkp_signal_chain(struct rkp_lane *lane, struct rkp_channel *ch,
					    struct rkp_send *first, u32 count, size_t each)
{
	u32 cq_mod = lane->spec.cq_mod, due = cq_mod - ch->unsignalled, at;

	for (at = due; at <= count; at += cq_mod)
		rkp_send_signal(&first[at * each - 1], rkp_id(RKP_ID_MESSAGES, ch->qp, cq_mod));
	ch->unsignalled = cq_mod - (at - count);
	if (ch->unsignalled && (ch->posted + count == ch->limit ||
				ch->unsignalled + lane->spec.post_list > lane->spec.tx_depth)) {
		rkp_send_signal(&first[count * each - 1],
				rkp_id(RKP_ID_MESSAGES, ch->qp, ch->unsignalled));
		ch->unsignalled = 0;
	}
	return due;
}

/* Nothing waits for the completion of a latency test's last message, so it needs none. */
static __always_inline void rkp_signal_single(struct rkp_lane *lane, struct rkp_channel *ch,
					      struct rkp_send *last)
{
	if (++ch->unsignalled < lane->spec.cq_mod) {
		rkp_send_silence(last);
		return;
	}
	rkp_send_signal(last, rkp_id(RKP_ID_MESSAGES, ch->qp, ch->unsignalled));
	ch->unsignalled = 0;
}

/* Post @count messages as the tail of the chain, which is already linked and terminated. */
static __always_inline int rkp_post_messages(struct rkp_lane *lane, struct rkp_channel *ch,
					     u32 count, unsigned int mode)
{
	size_t each = (mode & RKP_MODE_VERIFY) && lane->layout.notices ? 2 : 1;
	bool single = mode & RKP_MODE_LATENCY;
	struct rkp_send *first = single ? lane->sends : lane->sends + lane->nr_sends - count * each;
	u32 due = 0;
	int ret;

	if (mode & RKP_MODE_VERIFY)
		rkp_compose_sends(lane, ch, first, count);
	else if (unlikely(lane->sends_aimed_at != ch))
		rkp_aim_sends(lane, ch);
	if (mode & RKP_MODE_IMM)
		rkp_number_sends(lane, ch, first, count, mode);
	if (mode & RKP_MODE_WATCH)
		rkp_set_marker(lane, ch);
	if (single)
		rkp_signal_single(lane, ch, &first[each - 1]);
	else
		due = rkp_signal_chain(lane, ch, first, count, each);

	ret = rkp_path_send(lane->path, ch->qp, first);
	if (unlikely(ret))
		return rkp_lane_post_failed(lane, ch, ret);
	ch->posted += count;
	if (single)
		return 0;

	for (; due < count; due += lane->spec.cq_mod)
		rkp_send_silence(&first[due * each - 1]);
	rkp_send_silence(&first[count * each - 1]);
	return 0;
}

/* Receives that never carry a payload all point at the scratch area. */
static void rkp_aim_receives(struct rkp_lane *lane, struct rkp_channel *ch, u32 first)
{
	const struct rkp_layout *layout = &lane->layout;
	bool payloads = layout->arrivals && rkp_op_is_send(layout->op);
	struct rkp_request request = {
		.area = payloads ? RKP_SINK : RKP_SCRATCH,
		.length = layout->grh + (payloads && lane->spec.size ? lane->spec.size : 1),
	};

	for (u32 i = first; i < RKP_RECV_BATCH; i++) {
		u32 slot = ch->next_slot;

		if (payloads) {
			request.offset =
				rkp_slot_offset(layout, RKP_SINK, ch->qp, slot) - layout->grh;
			ch->next_slot = slot < layout->areas[RKP_SINK].slots - 1 ? slot + 1 : 0;
		}
		request.id = rkp_id(RKP_ID_RECEIVE, ch->qp, slot);
		rkp_recv_prepare(lane->path, &lane->recvs[i], &request, i + 1 == RKP_RECV_BATCH);
	}
	lane->recvs_aimed_at = ch;
}

static noinline int rkp_post_receives(struct rkp_lane *lane, struct rkp_channel *ch)
{
	while (ch->spent) {
		u32 count = min_t(u32, ch->spent, RKP_RECV_BATCH), first = RKP_RECV_BATCH - count;
		int ret;

		if (lane->spec.verify)
			rkp_aim_receives(lane, ch, first);
		else if (lane->recvs_aimed_at != ch)
			rkp_aim_receives(lane, ch, 0);
		ret = rkp_path_receive(lane->path, ch->qp, &lane->recvs[first]);
		if (ret)
			return rkp_lane_fail(lane, ch, RDMAKPERF_CAUSE_SYSTEM, -ret);
		ch->spent -= count;
	}
	return 0;
}

#endif /* RKP_ENGINE_POST_H */
