/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the CPU does to one slot, piece by piece. Needs the data path. */
#ifndef RKP_ENGINE_SLOTS_H
#define RKP_ENGINE_SLOTS_H

#include "engine/core/lane.h"

#ifndef RKP_PATH_COPIES
static inline int rkp_path_copy(struct rkp_ctx *path, enum rkp_area_id area, u64 offset, void *host,
				u32 length, bool inwards)
{
	return -EOPNOTSUPP;
}

static inline int rkp_path_flush_copies(struct rkp_ctx *path, enum rkp_area_id area)
{
	return 0;
}
#endif

/* Bytes of the message in one slot of the source or the sink. */
struct rkp_span {
	const struct rkp_iov *iov;
	u64 slot_offset;
	enum rkp_area_id area;
	u32 from;
	u32 length;
};

static inline struct rkp_span rkp_span(const struct rkp_lane *lane, const struct rkp_qp *ch,
				       enum rkp_area_id area, u32 slot, u32 from, u32 length)
{
	return (struct rkp_span){ &ch->iovs[area],
				  rkp_slot_offset(&lane->setup, area, ch->qp, slot), area, from,
				  length };
}

#define rkp_for_each_piece_of(piece, span) \
	rkp_for_each_piece(piece, (span).iov, (span).from, (span).length)

static inline bool rkp_is_hidden(const struct rkp_lane *lane, const struct rkp_span *span)
{
	return unlikely(lane->setup.areas[span->area].no_cpu_map);
}

/* The first error stands, so whatever check fails for want of the bytes is not blamed. */
static void rkp_note_copy(struct rkp_lane *lane, int ret)
{
	if (ret)
		rkp_job_fail(lane->job, RDMAKPERF_CAUSE_COPY, -ret);
}

/* Nothing is posted after that, or the peer would take it for wrong data. */
static inline int rkp_copies_failed(const struct rkp_lane *lane)
{
	return lane->job->error.cause ? -ECANCELED : 0;
}

static __always_inline void rkp_piece_copy(struct rkp_lane *lane, const struct rkp_span *span,
					   struct rkp_piece piece, void *host, bool inwards)
{
	u64 offset = span->slot_offset + piece.offset;
	void *bytes;

	if (rkp_is_hidden(lane, span)) {
		rkp_note_copy(lane, rkp_path_copy(lane->path, span->area, offset, host,
						  piece.length, inwards));
		return;
	}
	bytes = rkp_path_to_cpu(lane->path, span->area, offset, piece.length);
	rkp_copy(inwards ? bytes : host, inwards ? host : bytes, piece.length);
	rkp_path_to_device(lane->path, span->area, offset, piece.length);
}

/* The next part of @piece that the CPU can work on at once. Returns where it may. */
static __always_inline void *rkp_borrow(struct rkp_lane *lane, const struct rkp_span *span,
					struct rkp_piece *piece, struct rkp_piece *part)
{
	*part = *piece;
	if (rkp_is_hidden(lane, span))
		part->length = min(part->length, RKP_PEEPHOLE_BYTES);
	piece->offset += part->length;
	piece->length -= part->length;
	return rkp_is_hidden(lane, span) ?
		       lane->peephole :
		       rkp_path_to_cpu(lane->path, span->area, span->slot_offset + part->offset,
				       part->length);
}

static __always_inline void rkp_return(struct rkp_lane *lane, const struct rkp_span *span,
				       struct rkp_piece part)
{
	if (!rkp_is_hidden(lane, span))
		rkp_path_to_device(lane->path, span->area, span->slot_offset + part.offset,
				   part.length);
}

/* With a payload from byte @from on. */
static __always_inline void rkp_piece_fill(struct rkp_lane *lane, const struct rkp_span *span,
					   struct rkp_piece piece, u32 from,
					   struct rkp_payload_seq words)
{
	for (struct rkp_piece part; piece.length; from += part.length) {
		void *bytes = rkp_borrow(lane, span, &piece, &part);

		rkp_payload_fill(bytes, from, part.length, words);
		if (rkp_is_hidden(lane, span))
			rkp_piece_copy(lane, span, part, bytes, true);
		rkp_return(lane, span, part);
	}
}

static __always_inline bool rkp_piece_holds(struct rkp_lane *lane, const struct rkp_span *span,
					    struct rkp_piece piece, u32 from,
					    struct rkp_payload_seq words,
					    struct rkp_mismatch *found)
{
	bool holds = true;

	for (struct rkp_piece part; piece.length && holds; from += part.length) {
		void *bytes = rkp_borrow(lane, span, &piece, &part);

		if (rkp_is_hidden(lane, span))
			rkp_piece_copy(lane, span, part, bytes, false);
		holds = rkp_payload_check(bytes, from, part.length, words, found);
		rkp_return(lane, span, part);
	}
	return holds;
}

/* After the last piece. */
static inline void rkp_span_end(struct rkp_lane *lane, const struct rkp_span *span)
{
	if (rkp_is_hidden(lane, span))
		rkp_note_copy(lane, rkp_path_flush_copies(lane->path, span->area));
}

static void rkp_span_fill(struct rkp_lane *lane, struct rkp_span span, struct rkp_payload_seq words)
{
	struct rkp_piece piece;
	u32 from = span.from;

	rkp_for_each_piece_of(piece, span) {
		rkp_piece_fill(lane, &span, piece, from, words);
		from += piece.length;
	}
	rkp_span_end(lane, &span);
}

/* Whether it holds a payload from byte @from on. */
static bool rkp_span_holds(struct rkp_lane *lane, struct rkp_span span, u32 from,
			   struct rkp_payload_seq words, struct rkp_mismatch *found)
{
	struct rkp_piece piece;
	bool holds = true;

	rkp_for_each_piece_of(piece, span) {
		holds = rkp_piece_holds(lane, &span, piece, from, words, found);
		if (!holds)
			break;
		from += piece.length;
	}
	rkp_span_end(lane, &span);
	return holds;
}

static noinline void rkp_span_copy_pieces(struct rkp_lane *lane, struct rkp_span span, void *host,
					  bool inwards)
{
	struct rkp_piece piece;

	rkp_for_each_piece_of(piece, span) {
		rkp_piece_copy(lane, &span, piece, host, inwards);
		host += piece.length;
	}
	rkp_span_end(lane, &span);
}

/* For a small message, walking its one piece would cost several times the copy. */
static __always_inline void rkp_span_copy(struct rkp_lane *lane, struct rkp_span span, void *host,
					  bool inwards)
{
	if (likely(span.length && rkp_iov_is_flat(span.iov) && !rkp_is_hidden(lane, &span)))
		rkp_piece_copy(lane, &span, (struct rkp_piece){ span.from, span.length }, host,
			       inwards);
	else
		rkp_span_copy_pieces(lane, span, host, inwards);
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

/* Describe it to the device in @most entries or fewer. Cuts @span to what they cover. */
static u32 rkp_span_list(struct rkp_lane *lane, struct rkp_span *span,
			 struct rkp_sge_entry *entries, u32 most)
{
	struct rkp_wr request = { .area = span->area };
	u32 count = 0, covered = 0;
	struct rkp_piece piece;

	rkp_for_each_piece_of(piece, *span) {
		if (count == most)
			break;
		request.offset = span->slot_offset + piece.offset;
		request.length = piece.length;
		rkp_entry_prepare(lane->path, &entries[count++], &request);
		covered += piece.length;
	}
	span->length = covered;
	return count;
}

static inline struct rkp_sge_entry *rkp_list_of(struct rkp_lane *lane,
						const struct rkp_send_wr *send)
{
	return lane->send_lists + (send - lane->sends) * lane->setup.cap.max_send_sge;
}

#endif /* RKP_ENGINE_SLOTS_H */
