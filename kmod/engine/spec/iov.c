// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/verify/datatype.h"

static struct rkp_iov iov_of(const struct rkp_list *list, u32 stride)
{
	return (struct rkp_iov){ .lengths = list->items,
				 .count = rkp_list_length(list),
				 .stride = stride };
}

/* The far end of a read or a write is always one piece. */
struct rkp_iov rkp_spec_source_iov(const struct rkp_spec *spec)
{
	if (rkp_tests[spec->test].op == RKP_OP_READ)
		return (struct rkp_iov){};
	return iov_of(&spec->sgl.iov, spec->sgl.iov_stride);
}

struct rkp_iov rkp_spec_sink_iov(const struct rkp_spec *spec)
{
	enum rkp_op op = rkp_tests[spec->test].op;

	if (spec->sgl.recv_iov.items[0])
		return iov_of(&spec->sgl.recv_iov, spec->sgl.recv_iov_stride);
	if (rkp_op_is_write(op) ||
	    (op == RKP_OP_STREAM && (spec->recv_size || spec->stream.recv_data)))
		return (struct rkp_iov){};
	return iov_of(&spec->sgl.iov, spec->sgl.recv_iov_stride ?: spec->sgl.iov_stride);
}

u64 rkp_iov_bytes(const struct rkp_iov *iov)
{
	u64 bytes = 0;

	for (u32 i = 0; i < iov->count; i++)
		bytes += iov->lengths[i];
	return bytes;
}

/* From the first byte of a message of @size to its last. */
u64 rkp_iov_span(const struct rkp_iov *iov, u32 size)
{
	if (!iov->count || !iov->stride)
		return size;
	return (u64)(iov->count - 1) * iov->stride + iov->lengths[iov->count - 1];
}

struct rkp_cursor rkp_cursor_at(const struct rkp_iov *iov, u32 from, u32 bytes)
{
	return (struct rkp_cursor){ .iov = iov, .within = from, .left = bytes };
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

/* A shape may have millions of pieces, each too short for a pause of its own. */
static struct rkp_piece locate_in_shape(struct rkp_cursor *cursor)
{
	if (!(++cursor->entry % 1024))
		rkp_cond_resched();
	return rkp_dtype_locate(cursor->iov->shape, cursor->within);
}

bool rkp_cursor_next(struct rkp_cursor *cursor, struct rkp_piece *piece)
{
	const struct rkp_iov *iov = cursor->iov;

	if (!cursor->left)
		return false;
	if (iov->shape)
		*piece = locate_in_shape(cursor);
	else
		*piece = locate_in_list(cursor);
	piece->length = min(piece->length, cursor->left);
	cursor->within += piece->length;
	cursor->left -= piece->length;
	return true;
}

void rkp_spec_set_implied(struct rkp_spec *spec)
{
	const struct rkp_test *test = &rkp_tests[spec->test];
	struct rkp_iov sink = rkp_spec_sink_iov(spec);

	if (test->op == RKP_OP_STREAM && spec->sgl.recv_iov.items[0] && !spec->recv_size)
		spec->recv_size = min_t(u64, rkp_iov_bytes(&sink), SZ_1G);
	if (!test->atomic)
		spec->atomic.emulate = false;
	else if (!spec->atomic.one_sided && (test->op == RKP_OP_SWAP || spec->size != sizeof(u64)))
		spec->atomic.emulate = true;
}
