/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The inline data path that engine/loop/loop.h describes, on libibverbs. */
#ifndef RKP_BACKENDS_VERBS_DATAPATH_H
#define RKP_BACKENDS_VERBS_DATAPATH_H

#include "backends/verbs/verbs.h"

static_assert(sizeof(struct rkp_sge) == sizeof(struct ibv_sge) &&
		      offsetof(struct rkp_sge, length) == offsetof(struct ibv_sge, length) &&
		      offsetof(struct rkp_sge, lkey) == offsetof(struct ibv_sge, lkey),
	      "an SGE list is passed to the provider unconverted");

struct rkp_send_wr {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

struct rkp_recv_wr {
	struct ibv_recv_wr wr;
	struct ibv_sge sge;
};

struct rkp_wc {
	struct ibv_wc wc;
};

/* Returns the WR's SGE list. If it has none, this fills in @sge and returns that. */
static inline struct ibv_sge *rkp_verbs_sg_list(struct rkp_ctx *ctx, const struct rkp_wr *wr,
						struct ibv_sge *sge)
{
	const struct rkp_buffer *buffer = &ctx->buffers[wr->area];

	if (wr->num_sge)
		return (struct ibv_sge *)wr->sg_list;
	*sge = (struct ibv_sge){ buffer->iova + wr->offset, wr->length, buffer->lkey };
	return sge;
}

static __always_inline void rkp_send_wr_init(struct rkp_ctx *ctx, struct rkp_send_wr *send,
					     const struct rkp_wr *wr, bool last)
{
	static const enum ibv_wr_opcode opcodes[] = {
		[RKP_OP_SEND] = IBV_WR_SEND,
		[RKP_OP_SEND_IMM] = IBV_WR_SEND_WITH_IMM,
		[RKP_OP_SEND_INV] = IBV_WR_SEND_WITH_INV,
		[RKP_OP_WRITE] = IBV_WR_RDMA_WRITE,
		[RKP_OP_WRITE_IMM] = IBV_WR_RDMA_WRITE_WITH_IMM,
		[RKP_OP_READ] = IBV_WR_RDMA_READ,
		[RKP_OP_FADD] = IBV_WR_ATOMIC_FETCH_AND_ADD,
		[RKP_OP_CSWAP] = IBV_WR_ATOMIC_CMP_AND_SWP,
	};

	/* The WR is not cleared first: most of its 128 bytes are for other opcodes. */
	send->wr.next = last ? NULL : &send[1].wr;
	send->wr.wr_id = wr->id;
	send->wr.sg_list = rkp_verbs_sg_list(ctx, wr, &send->sge);
	send->wr.num_sge = rkp_wr_num_sge(wr, &ctx->base.job.setup);
	send->wr.opcode = opcodes[wr->op];
	send->wr.send_flags = wr->inlined ? IBV_SEND_INLINE : 0;
	send->wr.imm_data = wr->imm;
	if (ctx->ah) {
		send->wr.wr.ud.ah = ctx->ah;
		send->wr.wr.ud.remote_qpn = ctx->base.job.remote_qpns[wr->qp];
		send->wr.wr.ud.remote_qkey = RKP_QKEY;
	} else if (wr->op == RKP_OP_FADD || wr->op == RKP_OP_CSWAP) {
		send->wr.wr.atomic.remote_addr = wr->remote_addr;
		send->wr.wr.atomic.rkey = wr->rkey;
		send->wr.wr.atomic.compare_add = wr->op == RKP_OP_FADD ? wr->operand : wr->compare;
		send->wr.wr.atomic.swap = wr->operand;
	} else {
		/* libsiw also looks here for the key to invalidate. */
		send->wr.wr.rdma.rkey = wr->rkey;
		send->wr.wr.rdma.remote_addr = wr->remote_addr;
		if (wr->op == RKP_OP_SEND_INV)
			send->wr.invalidate_rkey = wr->rkey;
	}
}

static inline void rkp_send_wr_end_chain(struct rkp_send_wr *send)
{
	send->wr.next = NULL;
}

static __always_inline void rkp_send_wr_advance(struct rkp_ctx *ctx, struct rkp_send_wr *send,
						int bytes)
{
	send->sge.addr += bytes;
	if (!ctx->ah)
		send->wr.wr.rdma.remote_addr += bytes;
}

static __always_inline void rkp_send_wr_set_signaled(struct rkp_send_wr *send, u64 id)
{
	send->wr.wr_id = id;
	send->wr.send_flags |= IBV_SEND_SIGNALED;
}

static __always_inline void rkp_send_wr_clear_signaled(struct rkp_send_wr *send)
{
	send->wr.send_flags &= ~IBV_SEND_SIGNALED;
}

static __always_inline void rkp_send_wr_set_imm(struct rkp_send_wr *send, __be32 imm)
{
	send->wr.imm_data = imm;
}

static __always_inline void rkp_recv_wr_init(struct rkp_ctx *ctx, struct rkp_recv_wr *recv,
					     const struct rkp_wr *wr, bool last)
{
	recv->wr = (struct ibv_recv_wr){
		.next = last ? NULL : &recv[1].wr,
		.wr_id = wr->id,
		.sg_list = rkp_verbs_sg_list(ctx, wr, &recv->sge),
		.num_sge = (int)(wr->num_sge ?: 1),
	};
}

/* Providers disagree on the sign of an error. */
static __always_inline int rkp_post_send(struct rkp_ctx *ctx, u32 qp, struct rkp_send_wr *first)
{
	struct ibv_send_wr *bad;
	int ret = ctx->extended_qps ? rkp_extended_send(ctx->qps[qp], &first->wr) :
				      ibv_post_send(ctx->qps[qp], &first->wr, &bad);

	return unlikely(ret) ? -abs(ret) : 0;
}

static __always_inline int rkp_post_recv(struct rkp_ctx *ctx, u32 qp, struct rkp_recv_wr *first)
{
	struct ibv_recv_wr *bad;

	if (ctx->srq)
		return -abs(ibv_post_srq_recv(ctx->srq, &first->wr, &bad));
	return -abs(ibv_post_recv(ctx->qps[qp], &first->wr, &bad));
}

static __always_inline int rkp_poll_cq(struct rkp_ctx *ctx, struct rkp_wc *wcs, int max)
{
	if (ctx->extended_cq)
		return rkp_extended_poll(ctx, &wcs->wc, max);
	return ibv_poll_cq(ctx->cq, max, &wcs->wc);
}

static __always_inline struct rkp_completion rkp_wc_decode(const struct rkp_wc *raw)
{
	const struct ibv_wc *wc = &raw->wc;

	return (struct rkp_completion){
		.id = wc->wr_id,
		.status = wc->status,
		.vendor_error = wc->vendor_err,
		.length = wc->byte_len,
		.immediate = wc->imm_data,
		.has_immediate = wc->wc_flags & IBV_WC_WITH_IMM,
		.is_write_imm = wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM,
		.invalidated = wc->wc_flags & RKP_WC_INVALIDATED,
	};
}

int rkp_io_register(struct rkp_ctx *ctx, u32 index, struct rkp_send_wr *send,
		    struct rkp_remote_buf *buf);
int rkp_io_invalidate(struct rkp_ctx *ctx, u32 index, struct rkp_send_wr *send);
int rkp_io_transfer(struct rkp_ctx *ctx, u32 index, const struct rkp_wr *wr, bool more);

#endif /* RKP_BACKENDS_VERBS_DATAPATH_H */
