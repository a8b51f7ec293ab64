/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posting send and receive WRs. This is part of the template that engine/loop/loop.h describes. */
#ifndef RKP_ENGINE_LOOP_POST_H
#define RKP_ENGINE_LOOP_POST_H

#include "engine/core/control.h"
#include "engine/proto/bare.h"
#include "engine/proto/proto.h"

static void rkp_init_recv(struct rkp_lane *lane, struct rkp_qp *qp, u32 index)
{
	const struct rkp_setup *setup = &lane->setup;
	u32 slots = setup->areas[setup->recv_area].slots, slot = qp->recv_slot;
	struct rkp_wr wr = {
		.id = rkp_wr_id(RKP_WR_RECV, qp->index, slot),
		.area = setup->recv_area,
		.length = setup->grh + setup->recv_length,
	};

	/* Receives that never get a payload all point at the start of the scratch area. */
	if (slots) {
		wr.offset = rkp_slot_offset(setup, wr.area, qp->index, slot) - setup->grh;
		qp->recv_slot = slot + 1 < slots ? slot + 1 : 0;
	}
	if (setup->cap.max_recv_sge > 1) {
		struct rkp_span sink = rkp_slot_span(lane, qp, RKP_SINK, slot, 0, lane->spec.size);

		wr.sg_list = lane->rx.sges + (size_t)index * setup->cap.max_recv_sge;
		wr.num_sge = rkp_span_to_sges(lane, &sink, wr.sg_list, setup->cap.max_recv_sge);
	}
	rkp_recv_wr_init(lane->ctx, &lane->rx.recvs[index], &wr, index + 1 == RKP_RECV_BATCH);
}

/* A short post is the tail of the chain, which is already terminated. */
static noinline int rkp_post_recvs(struct rkp_lane *lane, struct rkp_qp *qp)
{
	const struct rkp_setup *setup = &lane->setup;
	/* Unless they rotate over the slots, the WRs keep those that they were first given. */
	bool rotate = setup->areas[setup->recv_area].slots > 1 &&
		      (setup->cycle == 1 || setup->recv_area != RKP_SINK);

	while (qp->recvs_consumed) {
		u32 count = min_t(u32, qp->recvs_consumed, RKP_RECV_BATCH);
		u32 first = RKP_RECV_BATCH - count;
		int ret;

		if (rotate || lane->rx.qp != qp) {
			for (u32 i = rotate ? first : 0; i < RKP_RECV_BATCH; i++)
				rkp_init_recv(lane, qp, i);
			lane->rx.qp = qp;
		}
		ret = rkp_post_recv(lane->ctx, qp->index, &lane->rx.recvs[first]);
		if (ret)
			return rkp_qp_fail(lane, qp, RDMAKPERF_CAUSE_SYSTEM, -ret);
		qp->recvs_consumed -= count;
	}
	return 0;
}

static int rkp_post_control(struct rkp_lane *lane, const struct rkp_wr *wr)
{
	struct rkp_send_wr send = {};
	struct rkp_recv_wr recv = {};

	if (wr->op == RKP_OP_NONE) {
		rkp_recv_wr_init(lane->ctx, &recv, wr, true);
		return rkp_post_recv(lane->ctx, wr->qp, &recv);
	}
	rkp_send_wr_init(lane->ctx, &send, wr, true);
	rkp_send_wr_set_signaled(&send, wr->id);
	return rkp_post_send(lane->ctx, wr->qp, &send);
}

/* Translates @count of the lane's WRs, from @first on, into a chain for the device. */
static __always_inline void rkp_load_wrs(struct rkp_lane *lane, u32 first, u32 count)
{
	const struct rkp_wr *wr = &lane->tx.wrs[first], *end = wr + count;
	struct rkp_send_wr *send = &lane->tx.sends[first];

	do {
		if (likely(wr->op != RKP_OP_NONE))
			rkp_send_wr_init(lane->ctx, send, wr, false);
		if (wr->signaled)
			rkp_send_wr_set_signaled(send, wr->id);
		send++;
	} while (++wr < end);
	rkp_send_wr_end_chain(send - 1);
}

static int rkp_post_wrs(struct rkp_lane *lane, struct rkp_qp *qp, u32 count)
{
	rkp_load_wrs(lane, 0, count);
	return rkp_post_send(lane->ctx, qp->index, lane->tx.sends);
}

static noinline int rkp_rebuild_sends(struct rkp_lane *lane, struct rkp_qp *qp, u32 first,
				      u32 count)
{
	rkp_load_wrs(lane, first, rkp_basic_build_wrs(lane, qp, &lane->tx.wrs[first], count));
	return lane->copy_error;
}

/*
 * As in perftest, each WR of a post list has its own slot of the cycle, and keeps it. The
 * slots of the source and of the sink are equally far apart.
 */
static noinline void rkp_init_sends(struct rkp_lane *lane, struct rkp_qp *qp)
{
	u32 stride = lane->setup.areas[RKP_SOURCE].stride, cycle = lane->setup.cycle, slot = 0;
	struct rkp_lane_tx *tx = &lane->tx;
	struct rkp_wr wr;

	rkp_basic_init_wr(lane, qp, &wr, 0, rkp_remote_slot(lane, qp, 0, cycle));
	for (u32 i = 0; i < tx->nr_wrs; i++) {
		rkp_send_wr_init(lane->ctx, &tx->sends[i], &wr, i + 1 == tx->nr_wrs);
		rkp_send_wr_advance(lane->ctx, &tx->sends[i], (int)(slot * stride));
		slot = slot + 1 < cycle ? slot + 1 : 0;
	}
	tx->qp = qp;
	tx->slot = 0;
}

static __always_inline void rkp_advance_slot(struct rkp_lane *lane, struct rkp_qp *qp)
{
	u32 stride = lane->setup.areas[RKP_SOURCE].stride, slot = qp->send_slot;

	rkp_send_wr_advance(lane->ctx, lane->tx.sends, (int)((slot - lane->tx.slot) * stride));
	lane->tx.slot = slot;
	qp->send_slot = slot + 1 < lane->setup.cycle ? slot + 1 : 0;
}

/* A QP that polls memory has one slot, at the same offset in the source and in the sink. */
static __always_inline u64 rkp_last_byte(const struct rkp_lane *lane, const struct rkp_qp *qp,
					 unsigned int mode)
{
	u64 index = mode & RKP_MODE_ONE_QP ? 0 : qp->index;

	return index * lane->setup.areas[RKP_SINK].stride + lane->spec.size - 1;
}

/* perftest's marker is the count of messages. */
static __always_inline u8 rkp_mode_marker(u64 number, unsigned int mode)
{
	return mode & RKP_MODE_BARE ? number + 1 : rkp_marker(number);
}

static __always_inline void rkp_write_marker(struct rkp_lane *lane, const struct rkp_qp *qp,
					     u64 number, unsigned int mode)
{
	u64 offset = rkp_last_byte(lane, qp, mode);

	*(u8 *)rkp_area_begin_cpu(lane, RKP_SOURCE, offset, 1) = rkp_mode_marker(number, mode);
	rkp_area_end_cpu(lane, RKP_SOURCE, offset, 1);
}

/* The byte is not given back to the device, because that could overwrite the next one. */
static __always_inline bool rkp_has_marker(struct rkp_lane *lane, const struct rkp_qp *qp,
					   u64 number, unsigned int mode)
{
	u8 *last = rkp_area_begin_cpu(lane, RKP_SINK, rkp_last_byte(lane, qp, mode), 1);

	return READ_ONCE(*last) == rkp_mode_marker(number, mode);
}

static __always_inline int rkp_post_chain(struct rkp_lane *lane, struct rkp_qp *qp,
					  struct rkp_send_wr *first, u32 count, unsigned int mode)
{
	int ret = rkp_post_send(lane->ctx, mode & RKP_MODE_ONE_QP ? 0 : qp->index, first);

	if (unlikely(ret))
		return rkp_qp_fail_post(lane, qp, ret);
	qp->posted += count;
	return 0;
}

/* Nothing waits for the completion of a ping-pong's last message, so it need not be signaled. */
static __always_inline int rkp_post_one(struct rkp_lane *lane, struct rkp_qp *qp,
					struct rkp_send_wr *last, unsigned int mode)
{
	u32 completes = 1;
	int ret;

	if (!(mode & RKP_MODE_REQUEST)) {
		if (likely(++qp->unsignaled < lane->spec.queue.cq_mod))
			return rkp_post_chain(lane, qp, lane->tx.sends, 1, mode);
		completes = qp->unsignaled;
	}
	rkp_send_wr_set_signaled(last, rkp_wr_id(RKP_WR_DATA, qp->index, completes));
	qp->unsignaled = 0;
	ret = rkp_post_chain(lane, qp, lane->tx.sends, 1, mode);
	rkp_send_wr_clear_signaled(last);
	return ret;
}

/*
 * Posts @count messages of @each WRs, and signals one message in cq_mod. The last is signaled
 * too if no other could follow it, because hardware frees an entry of the send queue only when
 * a later completion is polled.
 */
static __always_inline int rkp_post_list(struct rkp_lane *lane, struct rkp_qp *qp,
					 struct rkp_send_wr *first, u32 count, size_t each,
					 unsigned int mode)
{
	u32 cq_mod = lane->spec.queue.cq_mod, first_signaled = cq_mod - qp->unsignaled, n;
	struct rkp_send_wr *last = &first[count * each - 1];
	int ret;

	for (n = first_signaled; n <= count; n += cq_mod)
		rkp_send_wr_set_signaled(&first[n * each - 1],
					 rkp_wr_id(RKP_WR_DATA, qp->index, cq_mod));
	qp->unsignaled = cq_mod - (n - count);
	if (qp->unsignaled && (qp->posted + count == qp->limit ||
			       qp->unsignaled + lane->spec.queue.post_list > lane->tx.depth)) {
		rkp_send_wr_set_signaled(last, rkp_wr_id(RKP_WR_DATA, qp->index, qp->unsignaled));
		qp->unsignaled = 0;
	}

	ret = rkp_post_chain(lane, qp, first, count, mode);
	if (unlikely(ret))
		return ret;
	for (n = first_signaled; n < count; n += lane->spec.queue.cq_mod)
		rkp_send_wr_clear_signaled(&first[n * each - 1]);
	rkp_send_wr_clear_signaled(last);
	return 0;
}

/* Posts a QP's next @count messages, as the tail of the chain of WRs. */
static __always_inline int rkp_post_messages(struct rkp_lane *lane, struct rkp_qp *qp, u32 count,
					     unsigned int mode)
{
	size_t each = (mode & RKP_MODE_REBUILD) && lane->setup.basic.notify_sends ? 2 : 1;
	size_t index = mode & RKP_MODE_LATENCY ? 0 : lane->tx.nr_wrs - count * each;
	struct rkp_send_wr *first = lane->tx.sends + index;

	if (mode & RKP_MODE_PROTOCOL) {
		qp->posted += count;
		return rkp_proto_post(lane, qp);
	}

	if (mode & RKP_MODE_REBUILD) {
		int ret = rkp_rebuild_sends(lane, qp, index, count);

		if (ret)
			return ret;
	} else if (!(mode & RKP_MODE_ONE_QP) && unlikely(lane->tx.qp != qp)) {
		rkp_init_sends(lane, qp);
	}
	if (!(mode & RKP_MODE_LATENCY) && lane->tx.cycles_one_wr)
		rkp_advance_slot(lane, qp);

	if ((mode & RKP_MODE_IMM) && (mode & RKP_MODE_VERIFY)) {
		for (u32 i = 0; i < count; i++)
			rkp_send_wr_set_imm(&first[i], rkp_send_imm(lane, qp, qp->posted + i));
	} else if (mode & RKP_MODE_IMM) {
		u32 value = rkp_immediate(qp->source_key, qp->posted);
		struct rkp_send_wr *send = first, *end = first + count;

		for (; send < end; send++, value += RKP_IMMEDIATE_STEP)
			rkp_send_wr_set_imm(send, cpu_to_be32(value));
	}
	if (mode & RKP_MODE_POLL_MEMORY)
		rkp_write_marker(lane, qp, qp->posted, mode);

	if (mode & RKP_MODE_LATENCY)
		return rkp_post_one(lane, qp, &first[each - 1], mode);
	return rkp_post_list(lane, qp, first, count, each, mode);
}

#endif /* RKP_ENGINE_LOOP_POST_H */
