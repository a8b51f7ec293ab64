/* SPDX-License-Identifier: GPL-2.0 */
/* The data path of engine/core/datapath.h, on kernel verbs. */
#ifndef RKP_VERBS_DATAPATH_H
#define RKP_VERBS_DATAPATH_H

#include <linux/highmem.h>

#include "verbs/verbs.h"

struct rkp_send_wr {
	union {
		struct ib_send_wr wr;
		struct ib_rdma_wr rdma;
		struct ib_atomic_wr atomic;
		struct ib_reg_wr reg;
		struct ib_ud_wr ud;
	};
	struct ib_sge sge;
};

struct rkp_recv_wr {
	struct ib_recv_wr wr;
	struct ib_sge sge;
};

struct rkp_sge_entry {
	struct ib_sge sge;
};

struct rkp_wc {
	struct ib_wc wc;
};

static inline struct ib_sge rkp_sge(struct rkp_ctx *ctx, const struct rkp_wr *request)
{
	const struct rkp_buffer *buffer = &ctx->buffers[request->area];

	/* The driver copies inline data itself, so it needs a CPU address. */
	return (struct ib_sge){
		.addr = (request->inlined ? (uintptr_t)buffer->cpu : buffer->iova) +
			request->offset,
		.length = request->length,
		.lkey = buffer->lkey,
	};
}

static inline void rkp_send_wr_init(struct rkp_ctx *ctx, struct rkp_send_wr *send,
				    const struct rkp_wr *request, bool last)
{
	static const enum ib_wr_opcode opcodes[] = {
		[RKP_OP_SEND] = IB_WR_SEND,
		[RKP_OP_SEND_IMM] = IB_WR_SEND_WITH_IMM,
		[RKP_OP_WRITE] = IB_WR_RDMA_WRITE,
		[RKP_OP_WRITE_IMM] = IB_WR_RDMA_WRITE_WITH_IMM,
		[RKP_OP_READ] = IB_WR_RDMA_READ,
		[RKP_OP_FADD] = IB_WR_ATOMIC_FETCH_AND_ADD,
		[RKP_OP_CSWAP] = IB_WR_ATOMIC_CMP_AND_SWP,
	};

	*send = (struct rkp_send_wr){ .sge = rkp_sge(ctx, request) };
	send->wr = (struct ib_send_wr){
		.next = last ? NULL : &send[1].wr,
		.wr_id = request->id,
		.sg_list = &send->sge,
		.num_sge = rkp_request_entries(request, &ctx->job.setup),
		.opcode = opcodes[request->op],
		.send_flags = request->inlined ? IB_SEND_INLINE : 0,
	};
	if (ctx->ah) {
		send->ud.ah = ctx->ah;
		send->ud.remote_qpn = ctx->job.remote_qpns[request->qp];
		send->ud.remote_qkey = RKP_QKEY;
	} else if (rkp_op_is_atomic(request->op)) {
		send->atomic.remote_addr = request->remote_addr;
		send->atomic.rkey = request->rkey;
		send->atomic.compare_add = request->op == RKP_OP_FADD ? request->operand :
									request->compare;
		send->atomic.swap = request->operand;
	} else {
		send->rdma.remote_addr = request->remote_addr;
		send->rdma.rkey = request->rkey;
	}
}

static __always_inline void rkp_send_move(struct rkp_ctx *ctx, struct rkp_send_wr *send, int bytes)
{
	send->sge.addr += bytes;
	if (!ctx->ah)
		send->rdma.remote_addr += bytes;
}

static inline void rkp_send_end_chain(struct rkp_send_wr *send)
{
	send->wr.next = NULL;
}

static inline void rkp_entry_prepare(struct rkp_ctx *ctx, struct rkp_sge_entry *entry,
				     const struct rkp_wr *request)
{
	entry->sge = rkp_sge(ctx, request);
}

static inline void rkp_send_set_list(struct rkp_send_wr *send, struct rkp_sge_entry *entries,
				     u32 count)
{
	send->wr.sg_list = &entries->sge;
	send->wr.num_sge = count;
}

static inline void rkp_recv_set_list(struct rkp_recv_wr *recv, struct rkp_sge_entry *entries,
				     u32 count)
{
	recv->wr.sg_list = &entries->sge;
	recv->wr.num_sge = count;
}

static __always_inline void rkp_send_wr_set_signaled(struct rkp_send_wr *send, u64 id)
{
	send->wr.wr_id = id;
	send->wr.send_flags |= IB_SEND_SIGNALED;
}

static __always_inline void rkp_send_wr_clear_signaled(struct rkp_send_wr *send)
{
	send->wr.send_flags &= ~IB_SEND_SIGNALED;
}

static __always_inline void rkp_send_set_immediate(struct rkp_send_wr *send, __be32 value)
{
	send->wr.ex.imm_data = value;
}

#define RKP_PATH_HAS_IO

static inline void rkp_send_invalidate(struct rkp_send_wr *send, u32 rkey)
{
	send->wr.opcode = IB_WR_SEND_WITH_INV;
	send->wr.ex.invalidate_rkey = rkey;
}

static inline void rkp_recv_wr_init(struct rkp_ctx *ctx, struct rkp_recv_wr *recv,
				    const struct rkp_wr *request, bool last)
{
	recv->sge = rkp_sge(ctx, request);
	recv->wr = (struct ib_recv_wr){
		.next = last ? NULL : &recv[1].wr,
		.wr_id = request->id,
		.sg_list = &recv->sge,
		.num_sge = 1,
	};
}

static __always_inline int rkp_post_send(struct rkp_ctx *ctx, u32 qp, struct rkp_send_wr *first)
{
	return ib_post_send(ctx->qps[qp], &first->wr, NULL);
}

static __always_inline int rkp_post_recv(struct rkp_ctx *ctx, u32 qp, struct rkp_recv_wr *first)
{
	if (ctx->srq)
		return ib_post_srq_recv(ctx->srq, &first->wr, NULL);
	return ib_post_recv(ctx->qps[qp], &first->wr, NULL);
}

static __always_inline int rkp_poll_cq(struct rkp_ctx *ctx, struct rkp_wc *wcs, int most)
{
	return ib_poll_cq(ctx->cq, most, &wcs->wc);
}

#define RKP_PATH_SLEEPS

static inline int rkp_path_sleep(struct rkp_ctx *ctx, u64 most_ns)
{
	return rkp_poller_wait_event(&ctx->poller, most_ns);
}

static inline int rkp_path_delegate(struct rkp_ctx *ctx, u64 most_ns)
{
	return rkp_poller_run(&ctx->poller, most_ns);
}

static __always_inline struct rkp_completion rkp_wc_decode(const struct rkp_wc *from)
{
	const struct ib_wc *wc = &from->wc;

	return (struct rkp_completion){
		.id = wc->wr_id,
		.status = wc->status,
		.vendor_error = wc->vendor_err,
		.length = wc->byte_len,
		.immediate = wc->ex.imm_data,
		.has_immediate = wc->wc_flags & IB_WC_WITH_IMM,
		.written = wc->opcode == IB_WC_RECV_RDMA_WITH_IMM,
		.invalidated = wc->wc_flags & IB_WC_WITH_INVALIDATE,
	};
}

#define RKP_PATH_COPIES

static inline int rkp_path_copy(struct rkp_ctx *ctx, enum rkp_area_id area, u64 offset, void *host,
				u32 length, bool inwards)
{
	return rkp_umem_dmabuf_copy(&ctx->buffers[area].umem, offset, host, length, inwards);
}

static inline int rkp_path_flush_copies(struct rkp_ctx *ctx, enum rkp_area_id area)
{
	return rkp_umem_dmabuf_flush(&ctx->buffers[area].umem);
}

static __always_inline void *rkp_path_to_cpu(struct rkp_ctx *ctx, enum rkp_area_id area, u64 offset,
					     u32 length)
{
	struct rkp_buffer *buffer = &ctx->buffers[area];

	if (unlikely(buffer->needs_sync))
		rkp_buffer_sync(buffer, offset, length, true);
	/* The CPU uses an alias of the pages, which matters to some caches. */
	invalidate_kernel_vmap_range(buffer->cpu + offset, length);
	return buffer->cpu + offset;
}

static __always_inline void rkp_path_to_device(struct rkp_ctx *ctx, enum rkp_area_id area,
					       u64 offset, u32 length)
{
	struct rkp_buffer *buffer = &ctx->buffers[area];

	flush_kernel_vmap_range(buffer->cpu + offset, length);
	if (unlikely(buffer->needs_sync))
		rkp_buffer_sync(buffer, offset, length, false);
}

#endif /* RKP_VERBS_DATAPATH_H */
