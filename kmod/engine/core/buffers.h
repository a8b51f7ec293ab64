/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The CPU's work on a lane's buffers: it fills, poisons, copies and checks messages. */
#ifndef RKP_ENGINE_CORE_BUFFERS_H
#define RKP_ENGINE_CORE_BUFFERS_H

#include "engine/core/lane.h"
#include "engine/verify/datatype.h"

/* A range of the message in one slot of the source or the sink. It may lie in many pieces. */
struct rkp_span {
	const struct rkp_iov *iov;
	u64 slot_offset;
	enum rkp_area_id area;
	u32 from;
	u32 length;
};

static inline struct rkp_span rkp_slot_span(const struct rkp_lane *lane, const struct rkp_qp *qp,
					    enum rkp_area_id area, u32 slot, u32 from, u32 length)
{
	return (struct rkp_span){
		.iov = &qp->iovs[area],
		.slot_offset = rkp_slot_offset(&lane->setup, area, qp->index, slot),
		.area = area,
		.from = from,
		.length = length,
	};
}

/* Memory belongs to the device, except between these two calls. */
static __always_inline void *rkp_area_begin_cpu(struct rkp_lane *lane, enum rkp_area_id area,
						u64 offset, u32 length)
{
	if (RKP_DMA_MAY_NEED_SYNC && unlikely(lane->maps[area].needs_sync))
		lane->ops->sync(lane->ctx, area, offset, length, true);
	return lane->maps[area].cpu + offset;
}

static __always_inline void rkp_area_end_cpu(struct rkp_lane *lane, enum rkp_area_id area,
					     u64 offset, u32 length)
{
	if (RKP_DMA_MAY_NEED_SYNC && unlikely(lane->maps[area].needs_sync))
		lane->ops->sync(lane->ctx, area, offset, length, false);
}

static inline struct rkp_sge rkp_area_sge(const struct rkp_lane *lane, enum rkp_area_id area,
					  u64 offset, u32 length)
{
	return (struct rkp_sge){ lane->maps[area].iova + offset, length, lane->maps[area].lkey };
}

/*
 * If an area has no CPU mapping and a copy fails, these fail the job and set
 * rkp_lane.copy_error. Nothing may be posted after that, or the peer would see wrong data.
 */
void rkp_span_copy_pieces(struct rkp_lane *lane, struct rkp_span span, void *host, bool to_span);
void rkp_span_fill(struct rkp_lane *lane, struct rkp_span span, struct rkp_payload_seq seq);
void rkp_span_fill_by_offset(struct rkp_lane *lane, struct rkp_span span,
			     struct rkp_payload_seq seq);
bool rkp_span_matches(struct rkp_lane *lane, struct rkp_span span, u32 from,
		      struct rkp_payload_seq seq, struct rkp_mismatch *found);
u32 rkp_span_to_sges(struct rkp_lane *lane, struct rkp_span *span, struct rkp_sge *sges, u32 max);

/* For a small message, iterating over its one piece would cost several times the copy. */
static __always_inline void rkp_span_copy(struct rkp_lane *lane, struct rkp_span span, void *host,
					  bool to_span)
{
	u64 offset = span.slot_offset + span.from;
	void *bytes;

	if (unlikely(!span.length || !rkp_iov_is_contiguous(span.iov) ||
		     lane->setup.areas[span.area].no_cpu_map)) {
		rkp_span_copy_pieces(lane, span, host, to_span);
		return;
	}
	bytes = rkp_area_begin_cpu(lane, span.area, offset, span.length);
	rkp_copy(to_span ? bytes : host, to_span ? host : bytes, span.length);
	rkp_area_end_cpu(lane, span.area, offset, span.length);
}

static __always_inline void rkp_span_gather(struct rkp_lane *lane, struct rkp_span span, void *to)
{
	rkp_span_copy(lane, span, to, false);
}

static __always_inline void rkp_span_scatter(struct rkp_lane *lane, struct rkp_span span,
					     const void *from)
{
	rkp_span_copy(lane, span, (void *)from, true);
}

/* Returns the words of payload number @payload, on the QP that has @key. */
static inline struct rkp_payload_seq rkp_lane_payload(const struct rkp_lane *lane, u64 key,
						      u64 payload)
{
	return rkp_payload(key + payload * lane->message_step);
}

/* Returns the slot of the sink for a protocol's message. Unverified ones all use the first. */
static inline u32 rkp_sink_slot(const struct rkp_lane *lane, u64 number)
{
	return lane->spec.verify ? rkp_modulo(number, lane->setup.areas[RKP_SINK].slots) : 0;
}

/* Returns the slot of the sink in which a basic test's message has arrived. */
static inline u32 rkp_arrival_slot(const struct rkp_lane *lane, u32 recv_slot, u64 number)
{
	u32 slots = lane->setup.areas[RKP_SINK].slots;

	return rkp_op_is_send(lane->setup.op) ? recv_slot % slots : rkp_modulo(number, slots);
}

/* Returns how many source slots verified reads rotate over: see rkp_setup_read_slots(). */
static inline u32 rkp_read_ring(const struct rkp_lane *lane)
{
	return (lane->mode & RKP_MODE_REQUEST ? 1 : lane->spec.queue.tx_depth) + 1;
}

/* Returns the immediate of a message that this end sends. */
static inline __be32 rkp_send_imm(const struct rkp_lane *lane, const struct rkp_qp *qp, u64 number)
{
	u32 value = rkp_immediate(qp->source_key, number);

	/* The top bit is flipped, so that no loss can make it pass for a later message's. */
	if (rkp_should_inject(lane, qp, RDMAKPERF_INJECT_IMM, number))
		value ^= BIT(31);
	return cpu_to_be32(value);
}

static __always_inline int rkp_check_imm(struct rkp_lane *lane, struct rkp_qp *qp,
					 const struct rkp_completion *wc)
{
	u32 expected = rkp_immediate(qp->sink_key, qp->received);
	u32 actual = be32_to_cpu(wc->immediate);

	if (unlikely(!wc->has_immediate))
		return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_NO_IMMEDIATE, qp->received,
					 expected, 0);
	if (unlikely(actual != expected))
		return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_IMMEDIATE, qp->received,
					 expected, actual);
	return 0;
}

u64 rkp_payload_number(const struct rkp_lane *lane, u64 number);
void rkp_slot_fill(struct rkp_lane *lane, struct rkp_qp *qp, u32 slot, u64 payload, bool corrupt);
void rkp_slot_poison(struct rkp_lane *lane, struct rkp_qp *qp, u32 slot, u64 payload);
void rkp_slot_clear_bounce(struct rkp_lane *lane, struct rkp_qp *qp, u32 slot);
bool rkp_slot_matches(struct rkp_lane *lane, struct rkp_qp *qp, u32 slot, u64 payload, u32 length,
		      struct rkp_mismatch *found);
int rkp_slot_check(struct rkp_lane *lane, struct rkp_qp *qp, u32 slot, u64 payload, u64 number);
u32 rkp_read_prepare(struct rkp_lane *lane, struct rkp_qp *qp, u64 number);
int rkp_read_check(struct rkp_lane *lane, struct rkp_qp *qp, u64 number);

/* Returns the source slot for a message, and fills it if each message has its own payload. */
static inline u32 rkp_source_prepare(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	u32 slot;

	if (!lane->spec.verify)
		return 0;
	slot = rkp_modulo(number, lane->setup.areas[RKP_SOURCE].slots);
	rkp_slot_fill(lane, qp, slot, number,
		      rkp_should_inject(lane, qp, RDMAKPERF_INJECT_PAYLOAD, number));
	return slot;
}

/* Checks a protocol's message, if each has its own payload. */
static inline int rkp_sink_check(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	if (!lane->spec.verify)
		return 0;
	return rkp_slot_check(lane, qp, rkp_sink_slot(lane, number), number, number);
}

int rkp_buffers_prepare(struct rkp_lane *lane);
void rkp_buffers_reset(struct rkp_lane *lane);
int rkp_buffers_check_last(struct rkp_lane *lane);

#endif /* RKP_ENGINE_CORE_BUFFERS_H */
