// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/verify/datatype.h"
#include "engine/verify/payload.h"

#define MAX_ALIGN 16U
#define MAX_TRIES 32

/* Gaps may take twice what the elements do, and this much more. */
#define SPARE_BYTES 4096

/* Past both of these, MPI too would rather copy than make a request for each piece. */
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
	return 3ULL * count * element->extent + SPARE_BYTES;
}

u64 rkp_dtype_max_span(const struct rkp_spec *spec, u32 bytes)
{
	struct rkp_element element;

	if (!spec->datatype.fields.items[0] || !rkp_element_init(&element, spec))
		return bytes + 2ULL * RKP_GUARD_BYTES;
	return extent_bound(&element, bytes / element.bytes) + 2ULL * RKP_GUARD_BYTES;
}

u32 rkp_dtype_recv_bytes(const struct rkp_spec *spec, u64 message)
{
	return (spec->datatype.first_layout + message) & 1 ? rkp_spec_recv_size(spec) : spec->size;
}

static u32 draw(u64 *random, u32 below)
{
	*random = rkp_mix(*random);
	return (u32)(*random >> 32) % below;
}

/* Small and large ones come equally often. */
static u32 draw_divisor(u64 *random, u32 number)
{
	u32 divisor = 1 + draw(random, 2U << draw(random, 8));

	while (number % divisor)
		divisor--;
	return draw(random, 2) ? divisor : number / divisor;
}

static inline bool is_cut(const struct rkp_level *level)
{
	return level->kind == RKP_INDEXED || level->kind == RKP_STRUCT;
}

static inline u32 count_cells(const struct rkp_level *level)
{
	return DIV_ROUND_UP(level->items, level->block);
}

static u32 draw_block(u64 *random, const struct rkp_level *level)
{
	u32 cells;

	if (level->kind == RKP_CONTIGUOUS)
		return level->items;
	if (level->kind == RKP_RESIZED)
		return 1;
	if (!is_cut(level))
		return draw_divisor(random, level->items);
	cells = 1 + draw(random, 1U << draw(random, 12));
	return DIV_ROUND_UP(level->items, cells);
}

/* Fills in all but the kind, the items and the step. Returns the extent, which may not fit. */
static u64 arrange(u64 *random, struct rkp_level *level, u32 align)
{
	bool in_bytes = level->kind == RKP_STRUCT || level->kind == RKP_RESIZED;
	u64 gap, pitch, start = 0, rows;

	level->block = draw_block(random, level);
	level->unit = in_bytes ? align : level->step;
	level->key = draw(random, U32_MAX);
	rows = count_cells(level);
	gap = (1ULL + draw(random, in_bytes ? 8 : DIV_ROUND_UP(level->block, 2))) * level->unit;
	pitch = (u64)level->block * level->step + (level->kind == RKP_CONTIGUOUS ? 0 : gap);

	if (level->kind == RKP_SUBARRAY) {
		u32 above = draw(random, 2);

		start = above * pitch + draw(random, 2) * gap;
		rows += above + draw(random, 2);
	} else if (level->kind == RKP_RESIZED) {
		start = draw(random, 2) * gap;
	} else if (level->kind != RKP_CONTIGUOUS) {
		level->backwards = !draw(random, 4);
	}
	level->pitch = pitch;
	level->start = start;
	return rows * pitch;
}

/* Returns false if the gaps have come out too wide. */
static bool try_levels(struct rkp_dtype_layout *shape, u64 *random, u32 count)
{
	u64 extent = shape->element.extent, bound = extent_bound(&shape->element, count);

	shape->depth = draw(random, 2) ? 1 : 2 + draw(random, RKP_MAX_LEVELS - 1);
	for (u32 i = 0; i < shape->depth; i++) {
		struct rkp_level *level = &shape->levels[i];

		*level = (struct rkp_level){ .kind = draw(random, RKP_NR_LEVEL_KINDS) };
		level->items = i + 1 < shape->depth ? draw_divisor(random, count) : count;
		level->step = extent;
		count /= level->items;
		extent = arrange(random, level, shape->element.align);
		if (extent > bound)
			return false;
		level->extent = extent;
	}
	return true;
}

static void lay_in_a_row(struct rkp_dtype_layout *shape, u32 count)
{
	u32 step = shape->element.extent;

	shape->depth = 1;
	shape->levels[0] = (struct rkp_level){ .kind = RKP_CONTIGUOUS,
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

static u32 count_pieces(const struct rkp_dtype_layout *shape, u32 count)
{
	const struct rkp_level *inner = shape->levels;

	if (!is_dense(&shape->element) || !count)
		return count * shape->element.nr_runs;
	return count / inner->items * count_cells(inner) * (is_cut(inner) ? 2 : 1);
}

/* @spec must have passed rkp_spec_validate(). */
void rkp_dtype_generate(struct rkp_dtype_layout *shape, const struct rkp_spec *spec, u64 message,
			bool sink)
{
	u32 bytes = sink ? rkp_dtype_recv_bytes(spec, message) : spec->size, count, tries = 0;
	u64 random = rkp_mix((u64)spec->seed << 32 | spec->size) +
		     2 * (spec->datatype.first_layout + message) + sink;

	rkp_element_init(&shape->element, spec);
	count = bytes / (shape->element.bytes ?: 1);
	do {
		if (!spec->datatype.fields.items[0] || !count || ++tries > MAX_TRIES) {
			lay_in_a_row(shape, count);
			break;
		}
	} while (!try_levels(shape, &random, count));
	shape->span = shape->levels[shape->depth - 1].extent + 2 * RKP_GUARD_BYTES;
	shape->coarse = count_pieces(shape, count) <= max_t(u32, FEW_PIECES, bytes / LONG_PIECE);
}

/* The offset of an item, and in @row how many follow from it without a gap. */
static u32 place(const struct rkp_level *level, u32 item, u32 *row)
{
	u32 cell = item / level->block, within = item % level->block, offset;

	offset = level->start + within * level->step +
		 (level->backwards ? count_cells(level) - 1 - cell : cell) * level->pitch;
	*row = min(level->block - within, level->items - item);
	if (is_cut(level) || level->kind == RKP_BLOCK_INDEXED) {
		u64 random = (u64)level->key << 32 | cell;
		u32 slack = (level->pitch - level->block * level->step) / level->unit;
		u32 cut = is_cut(level) ? draw(&random, level->block) : 0;

		if (within < cut)
			*row = min(*row, cut - within);
		else
			offset += draw(&random, slack + 1) * level->unit;
	}
	return offset;
}

struct rkp_piece rkp_dtype_locate(const struct rkp_dtype_layout *shape, u32 from)
{
	const struct rkp_element *element = &shape->element;
	u32 item = from / element->bytes, within = from % element->bytes;
	u32 offset = RKP_GUARD_BYTES, rows[RKP_MAX_LEVELS] = {};
	const struct rkp_piece *run = element->runs;

	for (u32 i = 0; i < shape->depth; i++) {
		offset += place(&shape->levels[i], item % shape->levels[i].items, &rows[i]);
		item /= shape->levels[i].items;
	}
	if (is_dense(element))
		return (struct rkp_piece){ offset + within, rows[0] * element->bytes - within };
	for (; within >= run->length; run++)
		within -= run->length;
	return (struct rkp_piece){ offset + run->offset + within, run->length - within };
}
