/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Filling, poisoning and checking a lane's messages. Needs the data path. */
#ifndef RKP_ENGINE_BUFFERS_H
#define RKP_ENGINE_BUFFERS_H

#include "engine/slots.h"

/* Unverified messages are all alike, but those of the warm-up differ from the rest. */
#define RKP_MEASURED_PAYLOAD 0
#define RKP_WARM_UP_PAYLOAD 1

/* Nobody is off the clock when a ping-pong's target passes the warm-up, or a read's. */
static inline u64 rkp_payload_of(const struct rkp_lane *lane, u64 number)
{
	if (lane->spec.verify)
		return number;
	return number < lane->spec.warmup && lane->setup.pattern != RKP_PATTERN_PING_PONG &&
			       !rkp_op_fetches(lane->setup.op) ?
		       RKP_WARM_UP_PAYLOAD :
		       RKP_MEASURED_PAYLOAD;
}

static void rkp_fill_slot(struct rkp_lane *lane, struct rkp_qp *ch, u32 slot, u64 payload,
			  bool spoiled)
{
	struct rkp_payload_seq words = rkp_words_of(lane, ch->source_key, payload);
	u32 size = lane->spec.size;

	if (lane->setup.no_cpu_access)
		return;
	rkp_span_fill(lane, rkp_span(lane, ch, RKP_SOURCE, slot, 0, size), words);
	if (spoiled)
		rkp_span_fill(lane, rkp_span(lane, ch, RKP_SOURCE, slot, size / 2, 1),
			      rkp_poison(words));
	rkp_cond_resched();
}

/* The slot of the source for a message, which is filled now if each has its own bytes. */
static u32 rkp_ready_slot(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	u32 slot;

	if (!lane->spec.verify)
		return 0;
	slot = rkp_modulo(number, lane->setup.areas[RKP_SOURCE].slots);
	rkp_fill_slot(lane, ch, slot, number,
		      rkp_spoils(lane, ch, RDMAKPERF_INJECT_PAYLOAD, number));
	return slot;
}

static inline u32 rkp_sink_slot(const struct rkp_lane *lane, u64 number)
{
	return lane->spec.verify ? rkp_modulo(number, lane->setup.areas[RKP_SINK].slots) : 0;
}

static void rkp_poison_slot(struct rkp_lane *lane, struct rkp_qp *ch, u32 slot, u64 payload)
{
	u32 size = rkp_spec_recv_size(&lane->spec);

	if (lane->setup.no_cpu_access)
		return;
	rkp_span_fill(lane, rkp_span(lane, ch, RKP_SINK, slot, 0, size),
		      rkp_poison(rkp_words_of(lane, ch->sink_key, payload)));
	if (lane->setup.basic.polls_memory)
		rkp_span_fill(lane, rkp_span(lane, ch, RKP_SINK, slot, size - 1, 1),
			      (struct rkp_payload_seq){});
	rkp_cond_resched();
}

/* A packed read lands here first, where an earlier one's bytes could pass for it. */
static void rkp_clear_inbox(struct rkp_lane *lane, struct rkp_qp *ch, u32 slot)
{
	u64 offset = rkp_slot_offset(&lane->setup, RKP_RX_BOUNCE, ch->qp, slot);
	u32 size = lane->setup.chunked ? lane->setup.segment : lane->spec.size;

	rkp_payload_fill(rkp_path_to_cpu(lane->path, RKP_RX_BOUNCE, offset, size), 0, size,
			 (struct rkp_payload_seq){});
	rkp_path_to_device(lane->path, RKP_RX_BOUNCE, offset, size);
	rkp_cond_resched();
}

static bool rkp_slot_holds(struct rkp_lane *lane, struct rkp_qp *ch, u32 slot, u64 payload,
			   u32 length, struct rkp_mismatch *found)
{
	return rkp_span_holds(lane, rkp_span(lane, ch, RKP_SINK, slot, 0, length), 0,
			      rkp_words_of(lane, ch->sink_key, payload), found);
}

/* A flood's wrong word may tell where it came from. */
static void rkp_name_word(struct rkp_lane *lane, struct rkp_qp *ch, u32 slot, u32 offset)
{
	u64 key = rkp_lane_target_key(lane, lane->job->place.rank, ch->qp);
	__le64 word = 0;

	offset -= offset % sizeof(word);
	rkp_span_gather(lane, rkp_span(lane, ch, RKP_SINK, slot, offset, sizeof(word)), &word);
	lane->job->error.word = rkp_flood_word_origin(key, le64_to_cpu(word));
}

static int rkp_check_slot(struct rkp_lane *lane, struct rkp_qp *ch, u32 slot, u64 payload,
			  u64 number)
{
	struct rkp_mismatch found;

	if (lane->setup.no_cpu_access)
		return 0;
	/* A watched byte has been seen to hold its marker. */
	if (!rkp_slot_holds(lane, ch, slot, payload,
			    lane->spec.size - lane->setup.basic.polls_memory, &found)) {
		if (lane->setup.flood)
			rkp_name_word(lane, ch, slot, found.offset);
		return rkp_lane_wrong_byte(lane, ch, number, &found);
	}
	lane->counters.payloads += number >= lane->spec.warmup;
	return 0;
}

static __always_inline int rkp_check_immediate(struct rkp_lane *lane, struct rkp_qp *ch,
					       const struct rkp_completion *done, unsigned int mode)
{
	u32 expected = rkp_immediate(ch->sink_key, ch->received);
	u32 actual = be32_to_cpu(done->immediate);

	if (unlikely(!done->has_immediate))
		return rkp_lane_mismatch(lane, ch, RDMAKPERF_CAUSE_NO_IMMEDIATE, ch->received,
					 expected, 0);
	if (unlikely(actual != expected))
		return rkp_lane_mismatch(lane, ch, RDMAKPERF_CAUSE_IMMEDIATE, ch->received,
					 expected, actual);
	/* Where none is lost, rkp_lane_publish() has the count. */
	if (mode & RKP_MODE_LOSSY)
		lane->counters.immediates += ch->received >= lane->spec.warmup;
	return 0;
}

/* Copy a message that the device put in one piece to the sink's list. */
static noinline void rkp_unpack(struct rkp_lane *lane, struct rkp_qp *ch, u32 inbox_slot,
				u32 sink_slot)
{
	u64 offset = rkp_slot_offset(&lane->setup, RKP_RX_BOUNCE, ch->qp, inbox_slot);
	u32 size = lane->spec.size;

	rkp_span_scatter(lane, rkp_span(lane, ch, RKP_SINK, sink_slot, 0, size),
			 rkp_path_to_cpu(lane->path, RKP_RX_BOUNCE, offset, size));
	rkp_path_to_device(lane->path, RKP_RX_BOUNCE, offset, size);
}

/* How many slots verified reads rotate over, at both ends: see count_read_slots(). */
static inline u32 rkp_read_ring(const struct rkp_lane *lane)
{
	return (lane->mode & RKP_MODE_REQUEST ? 1 : lane->spec.queue.tx_depth) + 1;
}

/* Only the reader knows whether it is to be the victim. */
static void rkp_fill_read_ring(struct rkp_lane *lane, struct rkp_qp *ch)
{
	u32 ring = rkp_read_ring(lane);
	u32 victim = rkp_modulo(lane->spec.warmup + lane->spec.inject_at, ring);

	for (u32 slot = 0; slot < ring; slot++)
		rkp_fill_slot(lane, ch, slot, slot, false);
	rkp_fill_slot(lane, ch, ring, victim, true);
}

/* Returns the slot of the source to read a message from, and in @slot that of the sink. */
static u32 rkp_ready_read(struct rkp_lane *lane, struct rkp_qp *ch, u64 number, u32 *slot)
{
	u32 ring = rkp_read_ring(lane), source = rkp_modulo(number, ring);

	*slot = 0;
	if (!lane->spec.verify)
		return 0;
	*slot = rkp_modulo(number, ring - 1);
	rkp_poison_slot(lane, ch, *slot, source);
	return rkp_spoils(lane, ch, RDMAKPERF_INJECT_PAYLOAD, number) ? ring : source;
}

/* The address of a slot of the peer's exposed area, which has @slots for each QP. */
static inline u64 rkp_far_slot(const struct rkp_lane *lane, const struct rkp_qp *ch, u32 slot,
			       u32 slots)
{
	return ch->region->addr +
	       ((u64)ch->far_qp * slots + slot) * lane->setup.areas[lane->setup.exposed].stride;
}

/* A read is unpacked and checked at its completion, which may stand for several. */
static noinline int rkp_take_reads(struct rkp_lane *lane, struct rkp_qp *ch, u32 count)
{
	u32 ring = rkp_read_ring(lane);
	int ret = 0;

	for (u64 number = ch->completed; !ret && count--; number++) {
		u32 slot = rkp_modulo(number, lane->setup.areas[RKP_SINK].slots);

		if (lane->setup.bounce_sink)
			rkp_unpack(lane, ch, rkp_modulo(number, lane->spec.queue.tx_depth), slot);
		if (lane->spec.verify)
			ret = rkp_check_slot(lane, ch, slot, rkp_modulo(number, ring), number);
	}
	return ret;
}

static void rkp_fill_source(struct rkp_lane *lane, struct rkp_qp *ch, u64 payload)
{
	for (u32 slot = 0; slot < lane->setup.areas[RKP_SOURCE].slots; slot++)
		rkp_fill_slot(lane, ch, slot, payload, false);
}

/* Each slot against the first message that it will hold. */
static void rkp_poison_sink(struct rkp_lane *lane, struct rkp_qp *ch)
{
	for (u32 slot = 0; slot < lane->setup.areas[RKP_SINK].slots; slot++)
		rkp_poison_slot(lane, ch, slot, lane->spec.verify ? slot : RKP_MEASURED_PAYLOAD);
	if (lane->setup.op == RKP_OP_READ && !lane->setup.pdu.enabled)
		for (u32 slot = 0; slot < lane->setup.areas[RKP_RX_BOUNCE].slots; slot++)
			rkp_clear_inbox(lane, ch, slot);
}

static int rkp_prepare_buffers(struct rkp_lane *lane)
{
	struct rkp_qp *ch;

	/* Its slots depend on their shapes: see rkp_prepare_shapes(). */
	if (lane->setup.op == RKP_OP_SENDRECV)
		return 0;
	rkp_for_each_channel(ch, lane) {
		if (!lane->spec.verify)
			rkp_fill_source(lane, ch, rkp_payload_of(lane, 0));
		else if (lane->setup.op == RKP_OP_READ && lane->setup.role.target)
			rkp_fill_read_ring(lane, ch);
		rkp_poison_sink(lane, ch);
		if (rkp_job_check_stop(lane->job))
			return -ECANCELED;
	}
	return 0;
}

/* Between the phases, so that the warm-up's bytes cannot pass the last check. */
static void rkp_refresh_buffers(struct rkp_lane *lane)
{
	struct rkp_qp *ch;

	if (lane->mode & (RKP_MODE_VERIFY | RKP_MODE_PING_PONG))
		return;
	rkp_for_each_channel(ch, lane) {
		if (rkp_op_fetches(lane->setup.op))
			rkp_poison_sink(lane, ch);
		else
			rkp_fill_source(lane, ch, RKP_MEASURED_PAYLOAD);
	}
}

/* The target of plain writes knows only their total, so in a timed run this is a guess. */
static u64 rkp_last_number(struct rkp_lane *lane, struct rkp_qp *ch)
{
	u32 unused;

	if (lane->setup.role.receiver)
		return ch->received - 1;
	if (rkp_op_fetches(lane->setup.op))
		return ch->completed - 1;
	return div_u64_rem(lane->job->peer_sent, lane->setup.qps, &unused) - 1;
}

/*
 * The slot of the sink that the last message, @number, has landed in. The target of writes
 * cannot tell it if they may be lost, or if it knows only the total of several timed QPs.
 * Then any slot with a measured payload stands for it.
 */
static u32 rkp_last_slot(struct rkp_lane *lane, struct rkp_qp *ch, u32 slots, u64 number)
{
	const struct rkp_setup *setup = &lane->setup;
	bool guessed = rkp_op_is_write(setup->op) && !setup->role.receiver &&
		       !lane->spec.iterations && setup->qps > 1 && lane->steps_singly;
	struct rkp_mismatch unused;

	if (setup->cycle == 1)
		return rkp_modulo(number, slots);
	if (rkp_op_is_send(setup->op))
		return ch->last_slot % slots;
	for (u32 slot = 0; slot < slots && (guessed || setup->lossy); slot++)
		if (rkp_slot_holds(lane, ch, slot, RKP_MEASURED_PAYLOAD, lane->spec.size, &unused))
			return slot;
	/* Every post ends with the last WR of the list. */
	return rkp_modulo(lane->steps_singly ? number : lane->nr_sends - 1, slots);
}

static int rkp_check_last_payloads(struct rkp_lane *lane)
{
	u32 slots = lane->setup.areas[RKP_SINK].slots;
	struct rkp_qp *ch;
	u64 number;
	int ret;

	if (lane->spec.verify || lane->job->place.null_path || !slots)
		return 0;
	rkp_for_each_channel(ch, lane) {
		if (lane->setup.lossy && !ch->measured_arrival)
			continue;
		number = rkp_last_number(lane, ch);
		ret = rkp_check_slot(lane, ch, rkp_last_slot(lane, ch, slots, number),
				     RKP_MEASURED_PAYLOAD, number);
		if (ret)
			return ret;
		/* After a warm-up that was cut short, a measured message has so low a number. */
		if (number < lane->spec.warmup && !lane->setup.no_cpu_access)
			lane->counters.payloads++;
		rkp_cond_resched();
	}
	return 0;
}

#endif /* RKP_ENGINE_BUFFERS_H */
