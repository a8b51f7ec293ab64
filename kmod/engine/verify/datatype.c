// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Generating datatype layouts, and finding the bytes of a message in a layout or a list. */
#include "engine/verify/datatype.h"
#include "engine/verify/payload.h"

#define MAX_ALIGN 16U
#define MAX_TRIES 32

/* Gaps may take twice what the elements do, and this much more. */
#define EXTRA_GAP_BYTES 4096

/* With more and shorter pieces than these, MPI too would copy instead of making a WR for each. */
#define FEW_PIECES 128
#define LONG_PIECE 1024

static void add_run(struct rkp_element *element, u32 offset, u32 length)
{
	if (!element->nr_runs || offset != element->extent)
		element->runs[element->nr_runs++].offset = offset;
	element->runs[element->nr_runs - 1].length += length;
	element->bytes += length;
	element->extent = offset + length;
}

/* Returns false if the spec's fields make no valid element. With no fields, it is a byte. */
bool rkp_element_init(struct rkp_element *element, const struct rkp_spec *spec)
{
	u32 count = rkp_list_length(&spec->datatype.fields);

	*element = (struct rkp_element){ .align = 1 };
	if (!count)
		add_run(element, 0, 1);
	for (u32 i = 0; i < count; i++) {
		u32 width = spec->datatype.fields.items[i] & 0xff, align = min(width, MAX_ALIGN);
		u64 length = (u64)(spec->datatype.fields.items[i] >> 8) * width;

		if (i == RKP_MAX_FIELDS || !length || !is_power_of_2(width) ||
		    element->extent + length > SZ_1G)
			return false;
		add_run(element, ALIGN(element->extent, align), length);
		element->align = max(element->align, align);
	}
	element->extent = ALIGN(element->extent, element->align);
	return true;
}

static u64 extent_bound(const struct rkp_element *element, u32 count)
{
	return 3ULL * count * element->extent + EXTRA_GAP_BYTES;
}

/* Returns the most that any layout of @bytes spans. */
u64 rkp_dtype_max_span(const struct rkp_spec *spec, u32 bytes)
{
	struct rkp_element element;

	if (!rkp_spec_has_fields(spec) || !rkp_element_init(&element, spec))
		return bytes + 2ULL * RKP_GUARD_BYTES;
	return extent_bound(&element, bytes / element.bytes) + 2ULL * RKP_GUARD_BYTES;
}

/* Every other receive has the receive size. Messages are numbered from the start of the warm-up. */
u32 rkp_dtype_recv_bytes(const struct rkp_spec *spec, u64 message)
{
	return (spec->datatype.first_layout + message) & 1 ? rkp_spec_recv_size(spec) : spec->size;
}

static u32 random_below(u64 *state, u32 below)
{
	*state = rkp_mix(*state);
	return (u32)(*state >> 32) % below;
}

/* Small and large divisors are equally likely. */
static u32 random_divisor(u64 *state, u32 number)
{
	u32 divisor = 1 + random_below(state, 2U << random_below(state, 8));

	while (number % divisor)
		divisor--;
	return random_below(state, 2) ? divisor : number / divisor;
}

static inline bool is_split(const struct rkp_level *level)
{
	return level->kind == RKP_INDEXED || level->kind == RKP_STRUCT;
}

static inline u32 count_blocks(const struct rkp_level *level)
{
	return DIV_ROUND_UP(level->items, level->block);
}

static u32 random_block(u64 *state, const struct rkp_level *level)
{
	u32 blocks;

	if (level->kind == RKP_CONTIGUOUS)
		return level->items;
	if (level->kind == RKP_RESIZED)
		return 1;
	if (!is_split(level))
		return random_divisor(state, level->items);
	blocks = 1 + random_below(state, 1U << random_below(state, 12));
	return DIV_ROUND_UP(level->items, blocks);
}

/* Fills in all but the kind, the items and the step. Returns the extent, which may be huge. */
static u64 generate_level(u64 *state, struct rkp_level *level, u32 align)
{
	bool in_bytes = level->kind == RKP_STRUCT || level->kind == RKP_RESIZED;
	u64 gap, pitch, start = 0, rows;

	level->block = random_block(state, level);
	level->unit = in_bytes ? align : level->step;
	level->key = random_below(state, U32_MAX);
	rows = count_blocks(level);
	gap = (1ULL + random_below(state, in_bytes ? 8 : DIV_ROUND_UP(level->block, 2))) *
	      level->unit;
	pitch = (u64)level->block * level->step + (level->kind == RKP_CONTIGUOUS ? 0 : gap);

	if (level->kind == RKP_SUBARRAY) {
		u32 above = random_below(state, 2);

		start = above * pitch + random_below(state, 2) * gap;
		rows += above + random_below(state, 2);
	} else if (level->kind == RKP_RESIZED) {
		start = random_below(state, 2) * gap;
	} else if (level->kind != RKP_CONTIGUOUS) {
		level->backwards = !random_below(state, 4);
	}
	level->pitch = pitch;
	level->start = start;
	return rows * pitch;
}

/* Returns false if the gaps have come out too wide. */
static bool generate_levels(struct rkp_dtype_layout *dtype, u64 *state, u32 count)
{
	u64 extent = dtype->element.extent, bound = extent_bound(&dtype->element, count);

	dtype->depth = random_below(state, 2) ? 1 : 2 + random_below(state, RKP_MAX_LEVELS - 1);
	for (u32 i = 0; i < dtype->depth; i++) {
		struct rkp_level *level = &dtype->levels[i];

		*level = (struct rkp_level){ .kind = random_below(state, RKP_NR_LEVEL_KINDS) };
		level->items = i + 1 < dtype->depth ? random_divisor(state, count) : count;
		level->step = extent;
		count /= level->items;
		extent = generate_level(state, level, dtype->element.align);
		if (extent > bound)
			return false;
		level->extent = extent;
	}
	return true;
}

static void make_contiguous(struct rkp_dtype_layout *dtype, u32 count)
{
	u32 step = dtype->element.extent;

	dtype->depth = 1;
	dtype->levels[0] = (struct rkp_level){ .kind = RKP_CONTIGUOUS,
					       .items = count,
					       .step = step,
					       .block = count ?: 1,
					       .pitch = count * step,
					       .extent = count * step };
}

static inline bool is_dense(const struct rkp_element *element)
{
	return element->bytes == element->extent;
}

static u32 count_pieces(const struct rkp_dtype_layout *dtype, u32 count)
{
	const struct rkp_level *inner = dtype->levels;

	if (!is_dense(&dtype->element) || !count)
		return count * dtype->element.nr_runs;
	return count / inner->items * count_blocks(inner) * (is_split(inner) ? 2 : 1);
}

/* Generates the layout of a message at one end. @spec must have passed rkp_spec_validate(). */
void rkp_dtype_generate(struct rkp_dtype_layout *dtype, const struct rkp_spec *spec, u64 message,
			bool sink)
{
	u32 bytes = sink ? rkp_dtype_recv_bytes(spec, message) : spec->size, count, tries = 0;
	u64 state = rkp_mix((u64)spec->seed << 32 | spec->size) +
		    2 * (spec->datatype.first_layout + message) + (sink ? 1 : 0);

	rkp_element_init(&dtype->element, spec);
	count = bytes / (dtype->element.bytes ?: 1);
	do {
		if (!rkp_spec_has_fields(spec) || !count || ++tries > MAX_TRIES) {
			make_contiguous(dtype, count);
			break;
		}
	} while (!generate_levels(dtype, &state, count));
	dtype->span = dtype->levels[dtype->depth - 1].extent + 2 * RKP_GUARD_BYTES;
	dtype->sge_friendly = count_pieces(dtype, count) <=
			      max_t(u32, FEW_PIECES, bytes / LONG_PIECE);
}

/* Returns the offset of an item, and in @run_items how many lie there without a gap. */
static u32 locate_item(const struct rkp_level *level, u32 item, u32 *run_items)
{
	u32 index = item / level->block, within = item % level->block, offset;

	offset = level->start + within * level->step +
		 (level->backwards ? count_blocks(level) - 1 - index : index) * level->pitch;
	*run_items = min(level->block - within, level->items - item);
	if (is_split(level) || level->kind == RKP_BLOCK_INDEXED) {
		u64 state = (u64)level->key << 32 | index;
		u32 slack = (level->pitch - level->block * level->step) / level->unit;
		u32 split = is_split(level) ? random_below(&state, level->block) : 0;

		if (within < split)
			*run_items = min(*run_items, split - within);
		else
			offset += random_below(&state, slack + 1) * level->unit;
	}
	return offset;
}

/* Returns where byte @from of the message lies, and how many bytes follow it without a gap. */
struct rkp_piece rkp_dtype_locate(const struct rkp_dtype_layout *dtype, u32 from)
{
	const struct rkp_element *element = &dtype->element;
	u32 item = from / element->bytes, within = from % element->bytes;
	u32 offset = RKP_GUARD_BYTES, rows[RKP_MAX_LEVELS] = {};
	const struct rkp_piece *run = element->runs;

	for (u32 i = 0; i < dtype->depth; i++) {
		offset += locate_item(&dtype->levels[i], item % dtype->levels[i].items, &rows[i]);
		item /= dtype->levels[i].items;
	}
	if (is_dense(element))
		return (struct rkp_piece){ offset + within, rows[0] * element->bytes - within };
	for (; within >= run->length; run++)
		within -= run->length;
	return (struct rkp_piece){ offset + run->offset + within, run->length - within };
}

static struct rkp_piece locate_in_list(struct rkp_cursor *cursor)
{
	const struct rkp_iov *iov = cursor->iov;

	for (; cursor->entry < iov->count; cursor->entry++) {
		u32 length = iov->lengths[cursor->entry];

		if (cursor->within < length)
			return (struct rkp_piece){ cursor->start + cursor->within,
						   length - cursor->within };
		cursor->within -= length;
		cursor->start += iov->stride ?: length;
	}
	return (struct rkp_piece){ cursor->start + cursor->within, cursor->left };
}

bool rkp_cursor_next(struct rkp_cursor *cursor, struct rkp_piece *piece)
{
	if (!cursor->left)
		return false;
	if (cursor->iov->dtype) {
		/* There may be millions of pieces, each too short to reschedule by itself. */
		if (!(++cursor->entry % 1024))
			rkp_cond_resched();
		*piece = rkp_dtype_locate(cursor->iov->dtype, cursor->within);
	} else {
		*piece = locate_in_list(cursor);
	}
	piece->length = min(piece->length, cursor->left);
	cursor->within += piece->length;
	cursor->left -= piece->length;
	return true;
}
