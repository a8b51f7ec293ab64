/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Random layouts of a message's elements, like MPI's derived datatypes. A shape is
 * a few numbers drawn from the seed, so either end can draw the other's, and the
 * place of any byte follows from them by arithmetic.
 */
#ifndef RKP_ENGINE_DATATYPE_H
#define RKP_ENGINE_DATATYPE_H

#include "engine/spec/iov.h"

#define RKP_MAX_FIELDS 8
#define RKP_MAX_LEVELS 3

/* Bytes on either side of a shape that no element may touch. */
#define RKP_GUARD_BYTES 64

static inline u32 rkp_field(u32 count, u32 width)
{
	return count << 8 | width;
}

/* A C struct of a spec's fields, with the padding that aligns each. */
struct rkp_element {
	struct rkp_piece runs[RKP_MAX_FIELDS];
	u32 nr_runs;
	u32 bytes; /* without the padding */
	u32 extent;
	u32 align;
};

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

/**
 * struct rkp_level - an arrangement of elements, or of copies of the level below
 * @kind: which
 * @items: how many it arranges
 * @step: the extent of one
 * @block: items in a cell. Indexed and struct cut each cell in two, at a random item
 * @pitch: bytes from one cell to the next
 * @start: bytes before the first
 * @unit: what a random displacement within a cell is a multiple of
 * @key: decides those cuts and displacements
 * @extent: bytes in all
 * @backwards: the first cell lies last
 */
struct rkp_level {
	enum rkp_level_kind kind;
	u32 items;
	u32 step;
	u32 block;
	u32 pitch;
	u32 start;
	u32 unit;
	u32 key;
	u32 extent;
	bool backwards;
};

struct rkp_dtype_layout {
	struct rkp_element element;
	struct rkp_level levels[RKP_MAX_LEVELS]; /* from the innermost */
	u32 depth;
	u32 span; /* with both guards */
	bool coarse; /* its pieces are few or long enough for a device to take one by one */
};

/* Returns false if the spec's fields make no element. With none, it is a byte. */
bool rkp_element_init(struct rkp_element *element, const struct rkp_spec *spec);

/* The most that a shape spans, if it holds @bytes. */
u64 rkp_dtype_max_span(const struct rkp_spec *spec, u32 bytes);

/* The bytes that the receive of a message has room for. They count from the warm-up. */
u32 rkp_dtype_recv_bytes(const struct rkp_spec *spec, u64 message);

void rkp_dtype_generate(struct rkp_dtype_layout *shape, const struct rkp_spec *spec, u64 message,
			bool sink);

/* Where byte @from of the message lies, and how many lie there in a row. */
struct rkp_piece rkp_dtype_locate(const struct rkp_dtype_layout *shape, u32 from);

#endif /* RKP_ENGINE_DATATYPE_H */
