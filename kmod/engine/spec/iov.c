// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which of a spec's SGE lists applies to each end of a message. */
#include "engine/spec/iov.h"

static struct rkp_iov iov_from_list(const struct rkp_list *list, u32 stride)
{
	return (struct rkp_iov){
		.lengths = list->items,
		.count = rkp_list_length(list),
		.stride = stride,
	};
}

/* The remote buffer of an RDMA read or write is always contiguous. */
struct rkp_iov rkp_spec_source_iov(const struct rkp_spec *spec)
{
	if (rkp_spec_test(spec)->op == RKP_OP_READ)
		return (struct rkp_iov){};
	return iov_from_list(&spec->sgl.iov, spec->sgl.iov_stride);
}

/* The sink has the source's list, unless it has its own, or receives of another size. */
struct rkp_iov rkp_spec_sink_iov(const struct rkp_spec *spec)
{
	const struct rkp_test *test = rkp_spec_test(spec);

	if (spec->sgl.recv_iov.items[0])
		return iov_from_list(&spec->sgl.recv_iov, spec->sgl.recv_iov_stride);
	if (rkp_op_is_write(test->op) ||
	    (test->takes_recv_size && (spec->recv_size || spec->stream.recv_data)))
		return (struct rkp_iov){};
	return iov_from_list(&spec->sgl.iov, spec->sgl.recv_iov_stride ?: spec->sgl.iov_stride);
}

u64 rkp_iov_bytes(const struct rkp_iov *iov)
{
	u64 bytes = 0;

	for (u32 i = 0; i < iov->count; i++)
		bytes += iov->lengths[i];
	return bytes;
}

/* Returns the distance from the first byte of a message of @size bytes to its end. */
u64 rkp_iov_span(const struct rkp_iov *iov, u32 size)
{
	if (!iov->count || !iov->stride)
		return size;
	return (u64)(iov->count - 1) * iov->stride + iov->lengths[iov->count - 1];
}
