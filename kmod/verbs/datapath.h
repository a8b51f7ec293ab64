/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The inline data path that engine/loop/loop.h describes, on kernel verbs. Each file that
 * compiles the loop adds its own way to post and to poll.
 */
#ifndef RKP_VERBS_DATAPATH_H
#define RKP_VERBS_DATAPATH_H

#include "verbs/verbs.h"

static_assert(sizeof(struct rkp_sge) == sizeof(struct ib_sge) &&
	      offsetof(struct rkp_sge, length) == offsetof(struct ib_sge, length) &&
	      offsetof(struct rkp_sge, lkey) == offsetof(struct ib_sge, lkey));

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

struct rkp_wc {
	struct ib_wc wc;
};

/* Returns the list for a WR. If the WR has none of its own, that is @sge. */
static inline struct ib_sge *rkp_verbs_sg_list(struct rkp_ctx *ctx, const struct rkp_wr *wr,
					       struct ib_sge *sge)
{
	const struct rkp_buffer *buffer = &ctx->buffers[wr->area];

	if (wr->num_sge)
		return (struct ib_sge *)wr->sg_list;
	/* The driver copies inline data itself, so it needs a CPU address. */
	sge->addr = (wr->inlined ? (uintptr_t)buffer->cpu : buffer->iova) + wr->offset;
	sge->length = wr->length;
	sge->lkey = buffer->lkey;
	return sge;
}

static __always_inline void rkp_send_wr_init(struct rkp_ctx *ctx, struct rkp_send_wr *send,
					     const struct rkp_wr *wr, bool last)
{
	static const enum ib_wr_opcode opcodes[] = {
		[RKP_OP_SEND] = IB_WR_SEND,
		[RKP_OP_SEND_IMM] = IB_WR_SEND_WITH_IMM,
		[RKP_OP_SEND_INV] = IB_WR_SEND_WITH_INV,
		[RKP_OP_WRITE] = IB_WR_RDMA_WRITE,
		[RKP_OP_WRITE_IMM] = IB_WR_RDMA_WRITE_WITH_IMM,
		[RKP_OP_READ] = IB_WR_RDMA_READ,
		[RKP_OP_FADD] = IB_WR_ATOMIC_FETCH_AND_ADD,
		[RKP_OP_CSWAP] = IB_WR_ATOMIC_CMP_AND_SWP,
	};

	*send = (struct rkp_send_wr){};
	send->wr.next = last ? NULL : &send[1].wr;
	send->wr.wr_id = wr->id;
	send->wr.sg_list = rkp_verbs_sg_list(ctx, wr, &send->sge);
	send->wr.num_sge = rkp_wr_num_sge(wr, &ctx->job.setup);
	send->wr.opcode = opcodes[wr->op];
	send->wr.send_flags = wr->inlined ? IB_SEND_INLINE : 0;
	send->wr.ex.imm_data = wr->imm;
	if (ctx->ah) {
		send->ud.ah = ctx->ah;
		send->ud.remote_qpn = ctx->job.remote_qpns[wr->qp];
		send->ud.remote_qkey = RKP_QKEY;
	} else if (wr->op == RKP_OP_FADD || wr->op == RKP_OP_CSWAP) {
		send->atomic.remote_addr = wr->remote_addr;
		send->atomic.rkey = wr->rkey;
		send->atomic.compare_add = wr->op == RKP_OP_FADD ? wr->operand : wr->compare;
		send->atomic.swap = wr->operand;
	} else if (wr->op == RKP_OP_SEND_INV) {
		send->wr.ex.invalidate_rkey = wr->rkey;
	} else {
		send->rdma.remote_addr = wr->remote_addr;
		send->rdma.rkey = wr->rkey;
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
		send->rdma.remote_addr += bytes;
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

static __always_inline void rkp_send_wr_set_imm(struct rkp_send_wr *send, __be32 imm)
{
	send->wr.ex.imm_data = imm;
}

static __always_inline void rkp_recv_wr_init(struct rkp_ctx *ctx, struct rkp_recv_wr *recv,
					     const struct rkp_wr *wr, bool last)
{
	recv->wr = (struct ib_recv_wr){
		.next = last ? NULL : &recv[1].wr,
		.wr_id = wr->id,
		.sg_list = rkp_verbs_sg_list(ctx, wr, &recv->sge),
		.num_sge = wr->num_sge ?: 1,
	};
}

static __always_inline struct rkp_completion rkp_wc_decode(const struct rkp_wc *raw)
{
	const struct ib_wc *wc = &raw->wc;

	return (struct rkp_completion){
		.id = wc->wr_id,
		.status = wc->status,
		.vendor_error = wc->vendor_err,
		.length = wc->byte_len,
		.immediate = wc->ex.imm_data,
		.has_immediate = wc->wc_flags & IB_WC_WITH_IMM,
		.is_write_imm = wc->opcode == IB_WC_RECV_RDMA_WITH_IMM,
		.invalidated = wc->wc_flags & IB_WC_WITH_INVALIDATE,
	};
}

#endif /* RKP_VERBS_DATAPATH_H */
