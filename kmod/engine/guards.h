/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What sendrecv checks besides its payloads: that no gap of the receive's shape, no
 * unused room and no guard byte around it was written. Needs the data path.
 */
#ifndef RKP_ENGINE_GUARDS_H
#define RKP_ENGINE_GUARDS_H

#include "engine/packets.h"

static inline struct rkp_payload_seq rkp_guard_words(const struct rkp_qp *ch, u64 number)
{
	return rkp_payload(rkp_mix(ch->sink_key + number));
}

/* All that the sink's shape spans, as plain bytes. */
static struct rkp_span rkp_whole_sink(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	struct rkp_span span = rkp_span(lane, ch, RKP_SINK, rkp_sink_slot(lane, number), 0,
					ch->mail->shapes->sink.span);

	span.iov = &lane->iovs[RKP_SINK];
	return span;
}

static inline struct rkp_span rkp_message_in_sink(struct rkp_lane *lane, struct rkp_qp *ch,
						  u64 number)
{
	return rkp_span(lane, ch, RKP_SINK, rkp_sink_slot(lane, number), 0, lane->spec.size);
}

static inline void rkp_expect_shape(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	rkp_dtype_generate(&ch->mail->shapes->sink, &lane->spec, number, true);
}

static void rkp_set_guards(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	struct rkp_payload_seq guard = rkp_guard_words(ch, number);
	struct rkp_span whole;

	rkp_expect_shape(lane, ch, number);
	whole = rkp_whole_sink(lane, ch, number);
	rkp_span_fill(lane, whole, guard);
	rkp_span_fill(lane, rkp_message_in_sink(lane, ch, number),
		      rkp_poison(rkp_words_of(lane, ch->sink_key, number)));
	if (lane->spec.inject != RDMAKPERF_INJECT_GAP || ch->qp ||
	    number != lane->spec.warmup + lane->spec.inject_at)
		return;
	whole.from = whole.length - RKP_GUARD_BYTES;
	whole.length = 1;
	rkp_span_fill(lane, whole, rkp_poison(guard));
}

/* With the message wiped out again, the whole slot must be as it was set. */
static int rkp_check_guards(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	struct rkp_span message = rkp_message_in_sink(lane, ch, number);
	struct rkp_payload_seq guard = rkp_guard_words(ch, number);
	struct rkp_mismatch found;
	struct rkp_piece piece;

	rkp_for_each_piece_of(piece, message)
		rkp_piece_fill(lane, &message, piece, piece.offset, guard);
	if (!rkp_span_holds(lane, rkp_whole_sink(lane, ch, number), 0, guard, &found)) {
		lane->job->error.offset = found.offset;
		return rkp_lane_mismatch(lane, ch, RDMAKPERF_CAUSE_GAP, number, found.expected,
					 found.actual);
	}
	rkp_set_guards(lane, ch, number + lane->setup.areas[RKP_SINK].slots);
	rkp_expect_shape(lane, ch, number + 1);
	return 0;
}

static int rkp_prepare_shapes(struct rkp_lane *lane)
{
	struct rkp_qp *ch;

	rkp_for_each_channel(ch, lane) {
		for (u32 slot = 0; slot < lane->setup.areas[RKP_SINK].slots; slot++) {
			rkp_set_guards(lane, ch, slot);
			if (rkp_job_check_stop(lane->job))
				return -ECANCELED;
			rkp_cond_resched();
		}
		rkp_expect_shape(lane, ch, 0);
	}
	return 0;
}

#endif /* RKP_ENGINE_GUARDS_H */
