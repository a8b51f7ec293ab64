/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A message that lies in pieces. One that does not is a list with no entries. */
#ifndef RKP_ENGINE_IOV_H
#define RKP_ENGINE_IOV_H

#include "engine/spec/spec.h"

struct rkp_dtype_layout;

struct rkp_iov {
	const u32 *lengths; /* in the spec */
	u32 count;
	u32 stride; /* 0 if the entries touch */
	const struct rkp_dtype_layout *shape; /* in place of a list: see engine/verify/datatype.h */
};

/* Bytes of a buffer. */
struct rkp_piece {
	u32 offset;
	u32 length;
};

struct rkp_cursor {
	const struct rkp_iov *iov;
	u32 entry;
	u32 start; /* of that entry, in the buffer */
	u32 within;
	u32 left;
};

/* The pieces that hold @bytes of a message from byte @from on, which must be inside it. */
#define rkp_for_each_piece(piece, of_iov, from, bytes)                      \
	for (struct rkp_cursor cursor = rkp_cursor_at(of_iov, from, bytes); \
	     rkp_cursor_next(&cursor, &(piece));)

static inline bool rkp_iov_is_flat(const struct rkp_iov *iov)
{
	return !iov->count && !iov->shape;
}

struct rkp_iov rkp_spec_source_iov(const struct rkp_spec *spec);
struct rkp_iov rkp_spec_sink_iov(const struct rkp_spec *spec);
u64 rkp_iov_bytes(const struct rkp_iov *iov);
u64 rkp_iov_span(const struct rkp_iov *iov, u32 size);

struct rkp_cursor rkp_cursor_at(const struct rkp_iov *iov, u32 from, u32 bytes);
bool rkp_cursor_next(struct rkp_cursor *cursor, struct rkp_piece *piece);

#endif /* RKP_ENGINE_IOV_H */
