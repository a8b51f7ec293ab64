/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Random layouts of a message's elements, like MPI's derived datatypes, and a cursor over the
 * pieces of a message. A layout is a few numbers that are generated from the seed, so either
 * end can generate the other's, and the place of any byte follows from them by arithmetic.
 */
#ifndef RKP_ENGINE_VERIFY_DATATYPE_H
#define RKP_ENGINE_VERIFY_DATATYPE_H

#include "engine/spec/iov.h"

#define RKP_MAX_FIELDS 8
#define RKP_MAX_LEVELS 3

/* No element may touch this many bytes on either side of a layout. */
#define RKP_GUARD_BYTES 64

/* Contiguous bytes of a buffer. */
struct rkp_piece {
	u32 offset;
	u32 length;
};

/* Returns an entry of a spec's fields, for an array of @count members of @width bytes. */
static inline u32 rkp_dtype_field(u32 count, u32 width)
{
	return count << 8 | width;
}

/* A C struct that has a spec's fields, with the padding that aligns each. */
struct rkp_element {
	struct rkp_piece runs[RKP_MAX_FIELDS];
	u32 nr_runs;
	u32 bytes; /* without the padding */
	u32 extent;
	u32 align;
};

/* These are MPI's constructors of datatypes. */
enum rkp_level_kind {
	RKP_CONTIGUOUS,
	RKP_VECTOR,
	RKP_INDEXED,
	RKP_BLOCK_INDEXED,
	RKP_SUBARRAY,
	RKP_STRUCT,
	RKP_RESIZED,
	RKP_NR_LEVEL_KINDS,
};

/* An arrangement of items: elements, or copies of the level below. */
struct rkp_level {
	enum rkp_level_kind kind;
	u32 items; /* how many it arranges */
	u32 step; /* the extent of one item */
	u32 block; /* the items in a block; indexed and struct split each block at a random item */
	u32 pitch; /* bytes from one block to the next */
	u32 start; /* bytes before the first block */
	u32 unit; /* a random displacement within a block is a multiple of this */
	u32 key; /* the seed of those splits and displacements */
	u32 extent; /* bytes in all */
	bool backwards; /* the first block lies last */
};

/* Where the elements of one message lie, at one end. */
struct rkp_dtype_layout {
	struct rkp_element element;
	struct rkp_level levels[RKP_MAX_LEVELS]; /* the innermost first */
	u32 depth; /* how many there are */
	u32 span; /* bytes in all, with both guards */
	/* the pieces are few or long enough for the device to take them one by one */
	bool sge_friendly;
};

struct rkp_cursor {
	const struct rkp_iov *iov;
	u32 entry; /* of the list; in a layout, the number of pieces so far */
	u32 start; /* the offset of that entry in the buffer */
	u32 within; /* the next byte of that entry; in a layout, of the message */
	u32 left;
};

static inline struct rkp_cursor rkp_cursor_at(const struct rkp_iov *iov, u32 from, u32 bytes)
{
	return (struct rkp_cursor){ .iov = iov, .within = from, .left = bytes };
}

/* Iterates over the pieces that hold @bytes of a message from byte @from on, which it must have. */
#define rkp_for_each_piece(piece, of_iov, from, bytes)                      \
	for (struct rkp_cursor cursor = rkp_cursor_at(of_iov, from, bytes); \
	     rkp_cursor_next(&cursor, &(piece));)

bool rkp_cursor_next(struct rkp_cursor *cursor, struct rkp_piece *piece);
bool rkp_element_init(struct rkp_element *element, const struct rkp_spec *spec);
u64 rkp_dtype_max_span(const struct rkp_spec *spec, u32 bytes);
u32 rkp_dtype_recv_bytes(const struct rkp_spec *spec, u64 message);
void rkp_dtype_generate(struct rkp_dtype_layout *dtype, const struct rkp_spec *spec, u64 message,
			bool sink);
struct rkp_piece rkp_dtype_locate(const struct rkp_dtype_layout *dtype, u32 from);

#endif /* RKP_ENGINE_VERIFY_DATATYPE_H */
