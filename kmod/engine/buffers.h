/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Filling, poisoning and checking a lane's slots. Needs the data path. */
#ifndef RKP_ENGINE_BUFFERS_H
#define RKP_ENGINE_BUFFERS_H

#include "engine/lane.h"

/* Unverified messages are all alike, but those of the warm-up differ from the rest. */
#define RKP_MEASURED_PAYLOAD 0
#define RKP_WARM_UP_PAYLOAD 1

static inline bool rkp_spoils(const struct rkp_lane *lane, const struct rkp_channel *ch,
			      enum rdmakperf_inject what, u64 number)
{
	return lane->spec.inject == what && !ch->qp &&
	       number == lane->spec.warmup + lane->spec.inject_at;
}

static void rkp_fill_slot(struct rkp_lane *lane, struct rkp_channel *ch, u32 slot, u64 payload,
			  bool spoiled)
{
	u64 offset = rkp_slot_offset(&lane->layout, RKP_SOURCE, ch->qp, slot);
	u32 size = lane->spec.size;
	u8 *bytes = rkp_path_to_cpu(lane->path, RKP_SOURCE, offset, size);

	rkp_payload_fill(bytes, size, rkp_first_word(ch->source_key, payload));
	if (spoiled)
		bytes[size / 2] ^= 0xff;
	rkp_path_to_device(lane->path, RKP_SOURCE, offset, size);
}

static void rkp_poison_slot(struct rkp_lane *lane, struct rkp_channel *ch, u32 slot, u64 payload)
{
	u64 offset = rkp_slot_offset(&lane->layout, RKP_SINK, ch->qp, slot);
	u32 size = lane->spec.size;
	u8 *bytes = rkp_path_to_cpu(lane->path, RKP_SINK, offset, size);

	rkp_payload_poison(bytes, size, rkp_first_word(ch->sink_key, payload));
	if (lane->layout.watches)
		bytes[size - 1] = 0;
	rkp_path_to_device(lane->path, RKP_SINK, offset, size);
}

static bool rkp_slot_holds(struct rkp_lane *lane, struct rkp_channel *ch, u32 slot, u64 payload,
			   u32 length, struct rkp_mismatch *found)
{
	u64 offset = rkp_slot_offset(&lane->layout, RKP_SINK, ch->qp, slot);
	const void *bytes = rkp_path_to_cpu(lane->path, RKP_SINK, offset, length);
	bool holds = rkp_payload_check(bytes, length, rkp_first_word(ch->sink_key, payload), found);

	rkp_path_to_device(lane->path, RKP_SINK, offset, length);
	return holds;
}

static int rkp_check_slot(struct rkp_lane *lane, struct rkp_channel *ch, u32 slot, u64 payload,
			  u64 number)
{
	struct rkp_mismatch found;

	/* A watched byte has been seen to hold its marker. */
	if (!rkp_slot_holds(lane, ch, slot, payload, lane->spec.size - lane->layout.watches,
			    &found)) {
		lane->job->error.offset = found.offset;
		return rkp_lane_mismatch(lane, ch, RDMAKPERF_CAUSE_PAYLOAD, number, found.expected,
					 found.actual);
	}
	lane->counters.payloads += number >= lane->spec.warmup;
	return 0;
}

/* How many slots verified reads rotate over, at both ends: see count_read_slots(). */
static inline u32 rkp_read_ring(const struct rkp_lane *lane)
{
	return (lane->mode & RKP_MODE_REQUEST ? 1 : lane->spec.tx_depth) + 1;
}

static void rkp_fill_read_ring(struct rkp_lane *lane, struct rkp_channel *ch)
{
	u64 victim = lane->spec.warmup + lane->spec.inject_at;
	u32 ring = rkp_read_ring(lane);

	for (u32 slot = 0; slot < ring; slot++) {
		rkp_fill_slot(lane, ch, slot, slot, false);
		if (rkp_spoils(lane, ch, RDMAKPERF_INJECT_PAYLOAD, victim) &&
		    slot == rkp_modulo(victim, ring))
			rkp_fill_slot(lane, ch, ring, slot, true);
	}
}

/* A read is checked at its completion, which may stand for several. */
static noinline int rkp_check_reads(struct rkp_lane *lane, struct rkp_channel *ch, u32 count)
{
	u32 ring = rkp_read_ring(lane);
	int ret = 0;

	for (u64 number = ch->completed; !ret && count--; number++)
		ret = rkp_check_slot(lane, ch, rkp_modulo(number, ring - 1),
				     rkp_modulo(number, ring), number);
	return ret;
}

static int rkp_prepare_buffers(struct rkp_lane *lane)
{
	const struct rkp_area *areas = lane->layout.areas;
	bool reads = lane->layout.op == RKP_OP_READ;
	/* Nobody is off the clock when a ping-pong's target passes the warm-up. */
	bool refilled = !reads && lane->layout.pattern == RKP_STREAM;
	struct rkp_channel *ch;

	rkp_for_each_channel(ch, lane) {
		if (areas[RKP_SOURCE].slots && !lane->spec.verify)
			rkp_fill_slot(lane, ch, 0,
				      refilled ? RKP_WARM_UP_PAYLOAD : RKP_MEASURED_PAYLOAD, false);
		else if (areas[RKP_SOURCE].slots && reads)
			rkp_fill_read_ring(lane, ch);
		for (u32 slot = 0; slot < areas[RKP_SINK].slots; slot++)
			rkp_poison_slot(lane, ch, slot, slot);
		rkp_breathe();
		if (rkp_job_check_stop(lane->job))
			return -ECANCELED;
	}
	return 0;
}

/* Between the phases, so that the warm-up's bytes cannot pass the last check. */
static void rkp_refresh_buffers(struct rkp_lane *lane)
{
	struct rkp_channel *ch;

	if (lane->mode & (RKP_MODE_VERIFY | RKP_MODE_PING_PONG))
		return;
	rkp_for_each_channel(ch, lane) {
		if (lane->layout.op == RKP_OP_READ)
			rkp_poison_slot(lane, ch, 0, RKP_MEASURED_PAYLOAD);
		else
			rkp_fill_slot(lane, ch, 0, RKP_MEASURED_PAYLOAD, false);
		rkp_breathe();
	}
}

/* The target of plain writes knows only their total. */
static u64 rkp_last_number(struct rkp_lane *lane, struct rkp_channel *ch)
{
	u32 unused;

	if (lane->layout.arrivals)
		return ch->received - 1;
	if (lane->layout.op == RKP_OP_READ)
		return ch->completed - 1;
	return div_u64_rem(lane->job->peer_sent, lane->spec.qps, &unused) - 1;
}

static int rkp_check_last_payloads(struct rkp_lane *lane)
{
	struct rkp_channel *ch;
	int ret;

	if (lane->spec.verify || lane->job->place.null_path || !lane->layout.areas[RKP_SINK].slots)
		return 0;
	rkp_for_each_channel(ch, lane) {
		if (lane->layout.lossy && !ch->measured_arrival)
			continue;
		ret = rkp_check_slot(lane, ch, 0, RKP_MEASURED_PAYLOAD, rkp_last_number(lane, ch));
		if (ret)
			return ret;
		rkp_breathe();
	}
	return 0;
}

#endif /* RKP_ENGINE_BUFFERS_H */
