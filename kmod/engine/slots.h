/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the CPU does to one slot, piece by piece. Needs the data path. */
#ifndef RKP_ENGINE_SLOTS_H
#define RKP_ENGINE_SLOTS_H

#include "engine/lane.h"

/* Bytes of the message in one slot of the source or the sink. */
struct rkp_span {
	enum rkp_area_id area;
	u64 slot_offset;
	u32 from;
	u32 length;
};

static inline struct rkp_span rkp_span(const struct rkp_lane *lane, const struct rkp_channel *ch,
				       enum rkp_area_id area, u32 slot, u32 from, u32 length)
{
	return (struct rkp_span){ area, rkp_slot_offset(&lane->layout, area, ch->qp, slot), from,
				  length };
}

#define rkp_for_each_piece_of(piece, lane, span) \
	rkp_for_each_piece(piece, &(lane)->iovs[(span).area], (span).from, (span).length)

static __always_inline u8 *rkp_borrow(struct rkp_lane *lane, const struct rkp_span *span,
				      struct rkp_piece piece)
{
	return rkp_path_to_cpu(lane->path, span->area, span->slot_offset + piece.offset,
			       piece.length);
}

static __always_inline void rkp_return(struct rkp_lane *lane, const struct rkp_span *span,
				       struct rkp_piece piece)
{
	rkp_path_to_device(lane->path, span->area, span->slot_offset + piece.offset, piece.length);
}

static void rkp_span_fill(struct rkp_lane *lane, struct rkp_span span, struct rkp_words words)
{
	struct rkp_piece piece;
	u32 from = span.from;

	rkp_for_each_piece_of(piece, lane, span)
	{
		rkp_payload_fill(rkp_borrow(lane, &span, piece), from, piece.length, words);
		rkp_return(lane, &span, piece);
		from += piece.length;
	}
}

/* Whether it holds a payload from byte @from on. */
static bool rkp_span_holds(struct rkp_lane *lane, struct rkp_span span, u32 from,
			   struct rkp_words words, struct rkp_mismatch *found)
{
	struct rkp_piece piece;

	rkp_for_each_piece_of(piece, lane, span)
	{
		bool holds = rkp_payload_check(rkp_borrow(lane, &span, piece), from, piece.length,
					       words, found);

		rkp_return(lane, &span, piece);
		if (!holds)
			return false;
		from += piece.length;
	}
	return true;
}

static void rkp_span_gather(struct rkp_lane *lane, struct rkp_span span, void *to)
{
	struct rkp_piece piece;

	rkp_for_each_piece_of(piece, lane, span)
	{
		rkp_copy(to, rkp_borrow(lane, &span, piece), piece.length);
		rkp_return(lane, &span, piece);
		to += piece.length;
	}
}

static void rkp_span_scatter(struct rkp_lane *lane, struct rkp_span span, const void *from)
{
	struct rkp_piece piece;

	rkp_for_each_piece_of(piece, lane, span)
	{
		rkp_copy(rkp_borrow(lane, &span, piece), from, piece.length);
		rkp_return(lane, &span, piece);
		from += piece.length;
	}
}

/* Describe it to the device in @most entries or fewer. Cuts @span to what they cover. */
static u32 rkp_span_list(struct rkp_lane *lane, struct rkp_span *span, struct rkp_entry *entries,
			 u32 most)
{
	struct rkp_request request = { .area = span->area };
	u32 count = 0, covered = 0;
	struct rkp_piece piece;

	rkp_for_each_piece_of(piece, lane, *span)
	{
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

static inline struct rkp_entry *rkp_list_of(struct rkp_lane *lane, const struct rkp_send *send)
{
	return lane->send_lists + (send - lane->sends) * lane->layout.send_entries;
}

#endif /* RKP_ENGINE_SLOTS_H */
