// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A case's buffer, and a model of it in which the CPU does what each WR should have done. */
#include "engine/selftest/case.h"

static void sync_buffer(struct rkp_st *st, bool for_cpu)
{
	if (st->verbs->sync)
		st->verbs->sync(st, for_cpu);
}

/* No two words are the same, so data from the wrong place shows. */
static u64 initial_word(u32 offset)
{
	u64 word = (offset + 1ULL) * 0x9e3779b97f4a7c15ULL;

	return word ^ word >> 29;
}

void rkp_st_buffer_init(struct rkp_st *st)
{
	u32 size = rkp_st_buffer_size();

	for (u32 offset = 0; offset < size; offset += sizeof(u64))
		put_unaligned_le64(initial_word(offset), st->expected + offset);
	sync_buffer(st, true);
	memcpy(st->buffer, st->expected, size);
	sync_buffer(st, false);
}

void rkp_st_put_word(struct rkp_st *st, u32 offset, u64 value)
{
	sync_buffer(st, true);
	memcpy(st->buffer + offset, &value, sizeof(value));
	memcpy(st->expected + offset, &value, sizeof(value));
	sync_buffer(st, false);
}

void rkp_st_accept(struct rkp_st *st, u32 offset, u32 length)
{
	sync_buffer(st, true);
	memcpy(st->expected + offset, st->buffer + offset, length);
	sync_buffer(st, false);
}

static void report_byte(struct rkp_st *st, u32 offset)
{
	bool remote = offset >= rkp_st_buffer_size() / 2;
	const struct rkp_st_range *mr = &st->mrs[remote ? ST_REMOTE : ST_LOCAL].range;
	u8 initial = initial_word(offset & ~7U) >> 8 * (offset & 7);

	rkp_st_expect(st, false, "byte %d of the %s's %u bytes to %s 0x%02x, got 0x%02x%s",
		      (int)(offset - mr->offset), remote ? "responder" : "requester", mr->length,
		      st->expected[offset] == initial ? "stay" : "become", st->expected[offset],
		      st->buffer[offset], st->buffer[offset] == initial ? ", as before" : "");
}

void rkp_st_check_buffer(struct rkp_st *st)
{
	u32 size = rkp_st_buffer_size();

	if (!rkp_st_running(st))
		return;
	sync_buffer(st, true);
	if (memcmp(st->buffer, st->expected, size) != 0) {
		u32 offset = 0;

		while (offset < size - 1 && st->buffer[offset] == st->expected[offset])
			offset++;
		report_byte(st, offset);
	}
	sync_buffer(st, false);
}

/* Returns the rest of the range that @list is at, which is empty at the end of the list. */
static struct rkp_st_range current_range(struct rkp_st_list *list)
{
	while (list->count && list->skip >= list->ranges->length) {
		list->skip -= list->ranges->length;
		list->ranges++;
		list->count--;
	}
	if (!list->count)
		return (struct rkp_st_range){};
	return (struct rkp_st_range){ list->ranges->offset + list->skip,
				      list->ranges->length - list->skip };
}

void rkp_st_model_copy(struct rkp_st *st, struct rkp_st_list to, struct rkp_st_list from,
		       u32 length)
{
	while (length && rkp_st_running(st)) {
		struct rkp_st_range sink = current_range(&to), source = current_range(&from);
		u32 part = min(sink.length, source.length);

		if (!part)
			return;
		part = min(part, length);
		memmove(st->expected + sink.offset, st->expected + source.offset, part);
		to.skip += part;
		from.skip += part;
		length -= part;
	}
}

void rkp_st_model(struct rkp_st *st, const struct rkp_st_wr *wr)
{
	u64 word;

	if (wr->op == ST_WRITE || wr->op == ST_WRITE_IMM)
		rkp_st_model_copy(st, wr->remote, wr->local, wr->length);
	if (wr->op == ST_READ || wr->op == ST_READ_INV || rkp_st_is_atomic(wr->op))
		rkp_st_model_copy(st, wr->local, wr->remote, wr->length);
	if (!rkp_st_is_atomic(wr->op))
		return;

	memcpy(&word, st->expected + wr->remote_range.offset, sizeof(word));
	if (wr->op == ST_FADD)
		word += wr->compare_add;
	else if (word == wr->compare_add)
		word = wr->swap;
	memcpy(st->expected + wr->remote_range.offset, &word, sizeof(word));
}
