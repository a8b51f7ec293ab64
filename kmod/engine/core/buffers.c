// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The CPU's work on a lane's buffers: first on spans, then on slots, and then on all of them. */
#include "engine/core/buffers.h"

/* Unverified messages are all alike, but those of the warm-up differ from the rest. */
#define MEASURED_PAYLOAD 0
#define WARM_UP_PAYLOAD 1

#define for_each_span_piece(piece, span) \
	rkp_for_each_piece(piece, (span)->iov, (span)->from, (span)->length)

static bool is_mapped(const struct rkp_lane *lane, const struct rkp_span *span)
{
	return likely(!lane->setup.areas[span->area].no_cpu_map);
}

/* A job keeps its first error, so a check that then fails for lack of the bytes is not blamed. */
static void record_copy_error(struct rkp_lane *lane, int error)
{
	if (error && !lane->copy_error)
		lane->copy_error = rkp_job_fail(lane->job, RDMAKPERF_CAUSE_COPY, -error);
}

static void copy_unmapped(struct rkp_lane *lane, const struct rkp_span *span, u64 offset,
			  void *host, u32 length, bool to_span)
{
	record_copy_error(lane,
			  lane->ops->copy(lane->ctx, span->area, offset, host, length, to_span));
}

static void flush_copies(struct rkp_lane *lane, const struct rkp_span *span)
{
	if (!is_mapped(lane, span))
		record_copy_error(lane, lane->ops->flush_copies(lane->ctx, span->area));
}

void rkp_span_copy_pieces(struct rkp_lane *lane, struct rkp_span span, void *host, bool to_span)
{
	struct rkp_piece piece;

	for_each_span_piece(piece, &span) {
		u64 offset = span.slot_offset + piece.offset;

		if (is_mapped(lane, &span)) {
			void *bytes = rkp_area_begin_cpu(lane, span.area, offset, piece.length);

			rkp_copy(to_span ? bytes : host, to_span ? host : bytes, piece.length);
			rkp_area_end_cpu(lane, span.area, offset, piece.length);
		} else {
			copy_unmapped(lane, &span, offset, host, piece.length, to_span);
		}
		host += piece.length;
	}
	flush_copies(lane, &span);
}

/* Fills a piece with a payload, from its byte @from on. */
static void fill_piece(struct rkp_lane *lane, const struct rkp_span *span, struct rkp_piece piece,
		       u32 from, struct rkp_payload_seq seq)
{
	u64 offset = span->slot_offset + piece.offset;

	if (is_mapped(lane, span)) {
		rkp_payload_fill(rkp_area_begin_cpu(lane, span->area, offset, piece.length), from,
				 piece.length, seq);
		rkp_area_end_cpu(lane, span->area, offset, piece.length);
		return;
	}
	for (u32 done = 0; done < piece.length; done += RKP_COPY_BUFFER_BYTES) {
		u32 length = min(piece.length - done, RKP_COPY_BUFFER_BYTES);

		rkp_payload_fill(lane->copy_buffer, from + done, length, seq);
		copy_unmapped(lane, span, offset + done, lane->copy_buffer, length, true);
	}
}

static bool piece_matches(struct rkp_lane *lane, const struct rkp_span *span,
			  struct rkp_piece piece, u32 from, struct rkp_payload_seq seq,
			  struct rkp_mismatch *found)
{
	u64 offset = span->slot_offset + piece.offset;

	if (is_mapped(lane, span)) {
		void *bytes = rkp_area_begin_cpu(lane, span->area, offset, piece.length);
		bool matches = rkp_payload_check(bytes, from, piece.length, seq, found);

		rkp_area_end_cpu(lane, span->area, offset, piece.length);
		return matches;
	}
	for (u32 done = 0; done < piece.length; done += RKP_COPY_BUFFER_BYTES) {
		u32 length = min(piece.length - done, RKP_COPY_BUFFER_BYTES);

		copy_unmapped(lane, span, offset + done, lane->copy_buffer, length, false);
		if (!rkp_payload_check(lane->copy_buffer, from + done, length, seq, found))
			return false;
	}
	return true;
}

void rkp_span_fill(struct rkp_lane *lane, struct rkp_span span, struct rkp_payload_seq seq)
{
	struct rkp_piece piece;
	u32 from = span.from;

	for_each_span_piece(piece, &span) {
		fill_piece(lane, &span, piece, from, seq);
		from += piece.length;
	}
	flush_copies(lane, &span);
}

/* Gives each byte the value for its place in the slot, and not for its place in the message. */
void rkp_span_fill_by_offset(struct rkp_lane *lane, struct rkp_span span,
			     struct rkp_payload_seq seq)
{
	struct rkp_piece piece;

	for_each_span_piece(piece, &span)
		fill_piece(lane, &span, piece, piece.offset, seq);
	flush_copies(lane, &span);
}

/* Whether a span holds a payload, from its byte @from on. */
bool rkp_span_matches(struct rkp_lane *lane, struct rkp_span span, u32 from,
		      struct rkp_payload_seq seq, struct rkp_mismatch *found)
{
	struct rkp_piece piece;
	bool matches = true;

	for_each_span_piece(piece, &span) {
		matches = piece_matches(lane, &span, piece, from, seq, found);
		if (!matches)
			break;
		from += piece.length;
	}
	flush_copies(lane, &span);
	return matches;
}

/* Returns how many SGEs it has made, @max at most, and shortens @span to what they cover. */
u32 rkp_span_to_sges(struct rkp_lane *lane, struct rkp_span *span, struct rkp_sge *sges, u32 max)
{
	u32 count = 0, covered = 0;
	struct rkp_piece piece;

	for_each_span_piece(piece, span) {
		if (count == max)
			break;
		sges[count++] = rkp_area_sge(lane, span->area, span->slot_offset + piece.offset,
					     piece.length);
		covered += piece.length;
	}
	span->length = covered;
	return count;
}

/*
 * Returns the number of the payload that a message carries. The target of a ping-pong or of a
 * read has no pause after the warm-up in which to change its source, so it has only one.
 */
u64 rkp_payload_number(const struct rkp_lane *lane, u64 number)
{
	if (lane->spec.verify)
		return number;
	if (rkp_is_measured(lane, number) || lane->setup.pattern == RKP_PATTERN_PING_PONG ||
	    lane->setup.fetches)
		return MEASURED_PAYLOAD;
	return WARM_UP_PAYLOAD;
}

/* Fills a slot of the source. With @corrupt, the byte in the middle is wrong. */
void rkp_slot_fill(struct rkp_lane *lane, struct rkp_qp *qp, u32 slot, u64 payload, bool corrupt)
{
	struct rkp_payload_seq seq = rkp_lane_payload(lane, qp->source_key, payload);
	u32 size = lane->spec.size;

	if (lane->setup.no_cpu_access)
		return;
	rkp_span_fill(lane, rkp_slot_span(lane, qp, RKP_SOURCE, slot, 0, size), seq);
	if (corrupt)
		rkp_span_fill(lane, rkp_slot_span(lane, qp, RKP_SOURCE, slot, size / 2, 1),
			      rkp_poison(seq));
	rkp_cond_resched();
}

/* Makes every byte in a slot of the sink differ from the payload that it is about to get. */
void rkp_slot_poison(struct rkp_lane *lane, struct rkp_qp *qp, u32 slot, u64 payload)
{
	u32 size = rkp_spec_recv_size(&lane->spec);

	if (lane->setup.no_cpu_access)
		return;
	rkp_span_fill(lane, rkp_slot_span(lane, qp, RKP_SINK, slot, 0, size),
		      rkp_poison(rkp_lane_payload(lane, qp->sink_key, payload)));
	/* Zero the last byte, because a marker is never 0. */
	if (lane->setup.basic.polls_memory)
		rkp_span_fill(lane, rkp_slot_span(lane, qp, RKP_SINK, slot, size - 1, 1),
			      (struct rkp_payload_seq){});
	rkp_cond_resched();
}

/* Before a read into a bounce buffer, so that an earlier read's bytes cannot pass for its own. */
void rkp_slot_clear_bounce(struct rkp_lane *lane, struct rkp_qp *qp, u32 slot)
{
	u64 offset = rkp_slot_offset(&lane->setup, RKP_RX_BOUNCE, qp->index, slot);
	u32 size = lane->setup.proto.segment ?: lane->spec.size;

	rkp_payload_fill(rkp_area_begin_cpu(lane, RKP_RX_BOUNCE, offset, size), 0, size,
			 (struct rkp_payload_seq){});
	rkp_area_end_cpu(lane, RKP_RX_BOUNCE, offset, size);
	rkp_cond_resched();
}

/* Whether a slot of the sink starts with @length bytes of a payload. */
bool rkp_slot_matches(struct rkp_lane *lane, struct rkp_qp *qp, u32 slot, u64 payload, u32 length,
		      struct rkp_mismatch *found)
{
	return rkp_span_matches(lane, rkp_slot_span(lane, qp, RKP_SINK, slot, 0, length), 0,
				rkp_lane_payload(lane, qp->sink_key, payload), found);
}

/* Checks message @number, which is in a slot of the sink, and counts it or fails the job. */
int rkp_slot_check(struct rkp_lane *lane, struct rkp_qp *qp, u32 slot, u64 payload, u64 number)
{
	/* A last byte that was polled holds a marker, and has been checked already. */
	u32 length = lane->setup.basic.polls_memory ? lane->spec.size - 1 : lane->spec.size;
	struct rkp_mismatch found;

	if (lane->setup.no_cpu_access)
		return 0;
	if (rkp_slot_matches(lane, qp, slot, payload, length, &found)) {
		if (rkp_is_measured(lane, number))
			lane->counters.payloads++;
		return 0;
	}

	/* In a flood, a wrong word may say where it came from. */
	if (lane->setup.flood) {
		u64 key = rkp_lane_flood_target_key(lane, lane->job->place.rank, qp->index);
		u32 offset = found.offset - found.offset % sizeof(u64);
		__le64 word = 0;

		rkp_span_gather(lane, rkp_slot_span(lane, qp, RKP_SINK, slot, offset, sizeof(word)),
				&word);
		lane->job->error.word = rkp_flood_word_origin(key, le64_to_cpu(word));
	}
	return rkp_qp_fail_payload(lane, qp, number, &found);
}

/* Poisons the sink for a verified read, and returns the slot of the peer's source to read. */
u32 rkp_read_prepare(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	u32 ring = rkp_read_ring(lane), source;

	if (!lane->spec.verify)
		return 0;
	source = rkp_modulo(number, ring);
	rkp_slot_poison(lane, qp, rkp_sink_slot(lane, number), source);
	return rkp_should_inject(lane, qp, RDMAKPERF_INJECT_PAYLOAD, number) ? ring : source;
}

int rkp_read_check(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	if (!lane->spec.verify)
		return 0;
	return rkp_slot_check(lane, qp, rkp_sink_slot(lane, number),
			      rkp_modulo(number, rkp_read_ring(lane)), number);
}

/* Only the reader knows whether to inject a fault, so the corrupt slot is always there. */
static void fill_read_ring(struct rkp_lane *lane, struct rkp_qp *qp)
{
	u32 ring = rkp_read_ring(lane);
	u32 corrupted = rkp_modulo(lane->spec.warmup + lane->spec.inject_at, ring);

	for (u32 slot = 0; slot < ring; slot++)
		rkp_slot_fill(lane, qp, slot, slot, false);
	rkp_slot_fill(lane, qp, ring, corrupted, true);
}

static void fill_source(struct rkp_lane *lane, struct rkp_qp *qp, u64 payload)
{
	for (u32 slot = 0; slot < lane->setup.areas[RKP_SOURCE].slots; slot++)
		rkp_slot_fill(lane, qp, slot, payload, false);
}

/* Each slot is poisoned for the first message that it will hold. */
static void poison_sink(struct rkp_lane *lane, struct rkp_qp *qp)
{
	const struct rkp_setup *setup = &lane->setup;

	for (u32 slot = 0; slot < setup->areas[RKP_SINK].slots; slot++)
		rkp_slot_poison(lane, qp, slot, lane->spec.verify ? slot : MEASURED_PAYLOAD);
	if (setup->op == RKP_OP_READ && !setup->pdu.enabled)
		for (u32 slot = 0; slot < setup->areas[RKP_RX_BOUNCE].slots; slot++)
			rkp_slot_clear_bounce(lane, qp, slot);
}

/* Fills the source and poisons the sink. It fails only if the job is asked to stop. */
int rkp_buffers_prepare(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	int ret;

	rkp_for_each_qp(qp, lane) {
		if (!lane->spec.verify)
			fill_source(lane, qp, rkp_payload_number(lane, 0));
		else if (lane->setup.op == RKP_OP_READ && lane->setup.role.target)
			fill_read_ring(lane, qp);
		poison_sink(lane, qp);
		ret = rkp_job_check_stop(lane->job);
		if (ret)
			return ret;
	}
	return 0;
}

/* The initiator calls this after the warm-up, so that its bytes cannot pass the final check. */
void rkp_buffers_reset(struct rkp_lane *lane)
{
	struct rkp_qp *qp;

	if (lane->mode & (RKP_MODE_VERIFY | RKP_MODE_PING_PONG))
		return;
	rkp_for_each_qp(qp, lane) {
		if (lane->setup.fetches)
			poison_sink(lane, qp);
		else
			fill_source(lane, qp, MEASURED_PAYLOAD);
	}
}

/* The target of plain writes knows only their total, so in a timed run this is an estimate. */
static u64 last_message(struct rkp_lane *lane, struct rkp_qp *qp)
{
	u32 unused;

	if (lane->setup.role.receiver)
		return qp->received - 1;
	if (lane->setup.fetches)
		return qp->completed - 1;
	return div_u64_rem(lane->job->peer_sent, lane->setup.qps, &unused) - 1;
}

/*
 * Returns the slot of the sink that holds the last message, @number. The target of writes
 * cannot know it if they may be lost, or if it has only the total of several timed QPs. Then
 * any slot with a measured payload will do.
 */
static u32 last_slot(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	const struct rkp_setup *setup = &lane->setup;
	bool estimated = rkp_op_is_write(setup->op) && !setup->role.receiver &&
			 !lane->spec.iterations && setup->qps > 1 && lane->tx.cycles_one_wr;
	u32 slots = setup->areas[RKP_SINK].slots;
	struct rkp_mismatch unused;
	u32 expected;

	if (setup->cycle == 1)
		return rkp_modulo(number, slots);
	if (rkp_op_is_send(setup->op))
		return qp->last_recv_slot % slots;

	/* Every post ends with the last WR of the chain. */
	expected = rkp_modulo(lane->tx.cycles_one_wr ? number : lane->tx.nr_wrs - 1, slots);
	if (!estimated && !setup->lossy)
		return expected;
	for (u32 slot = 0; slot < slots; slot++)
		if (rkp_slot_matches(lane, qp, slot, MEASURED_PAYLOAD, lane->spec.size, &unused))
			return slot;
	return expected;
}

/* If messages were not verified one by one, this checks the last one on each QP. */
int rkp_buffers_check_last(struct rkp_lane *lane)
{
	const struct rkp_setup *setup = &lane->setup;
	struct rkp_qp *qp;
	u64 number;
	int ret;

	if (lane->spec.verify || setup->no_transfer || setup->no_cpu_access ||
	    !setup->areas[RKP_SINK].slots)
		return 0;
	rkp_for_each_qp(qp, lane) {
		if (setup->lossy && !qp->control.has_payload)
			continue;
		number = last_message(lane, qp);
		ret = rkp_slot_check(lane, qp, last_slot(lane, qp, number), MEASURED_PAYLOAD,
				     number);
		if (ret)
			return ret;
		/* If the warm-up was cut short, a measured message can have so low a number. */
		if (!rkp_is_measured(lane, number))
			lane->counters.payloads++;
		rkp_cond_resched();
	}
	return 0;
}
