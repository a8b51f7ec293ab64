/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The data path of engine/core/datapath.h, on libibverbs. */
#ifndef RKP_BACKENDS_VERBS_DATAPATH_H
#define RKP_BACKENDS_VERBS_DATAPATH_H

#include <poll.h>

#include "backends/verbs/verbs.h"

struct rkp_send_wr {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

struct rkp_recv_wr {
	struct ibv_recv_wr wr;
	struct ibv_sge sge;
};

struct rkp_sge_entry {
	struct ibv_sge sge;
};

struct rkp_wc {
	struct ibv_wc wc;
};

static inline struct ibv_sge rkp_sge(struct rkp_ctx *ctx, const struct rkp_wr *request)
{
	const struct rkp_buffer *buffer = &ctx->buffers[request->area];

	return (struct ibv_sge){ buffer->iova + request->offset, request->length, buffer->lkey };
}

static __always_inline void rkp_send_wr_init(struct rkp_ctx *ctx, struct rkp_send_wr *send,
					     const struct rkp_wr *request, bool last)
{
	static const enum ibv_wr_opcode opcodes[] = {
		[RKP_OP_SEND] = IBV_WR_SEND,
		[RKP_OP_SEND_IMM] = IBV_WR_SEND_WITH_IMM,
		[RKP_OP_WRITE] = IBV_WR_RDMA_WRITE,
		[RKP_OP_WRITE_IMM] = IBV_WR_RDMA_WRITE_WITH_IMM,
		[RKP_OP_READ] = IBV_WR_RDMA_READ,
		[RKP_OP_FADD] = IBV_WR_ATOMIC_FETCH_AND_ADD,
		[RKP_OP_CSWAP] = IBV_WR_ATOMIC_CMP_AND_SWP,
	};

	send->sge = rkp_sge(ctx, request);
	/* Field by field: most of its 128 bytes are for other opcodes, and slow to clear. */
	send->wr.next = last ? NULL : &send[1].wr;
	send->wr.wr_id = request->id;
	send->wr.sg_list = &send->sge;
	send->wr.num_sge = rkp_request_entries(request, &ctx->base.job.setup);
	send->wr.opcode = opcodes[request->op];
	send->wr.send_flags = request->inlined ? IBV_SEND_INLINE : 0;
	send->wr.imm_data = 0;
	if (ctx->ah) {
		send->wr.wr.ud.ah = ctx->ah;
		send->wr.wr.ud.remote_qpn = ctx->base.job.remote_qpns[request->qp];
		send->wr.wr.ud.remote_qkey = RKP_QKEY;
	} else if (rkp_op_is_atomic(request->op)) {
		send->wr.wr.atomic.remote_addr = request->remote_addr;
		send->wr.wr.atomic.rkey = request->rkey;
		send->wr.wr.atomic.compare_add = request->op == RKP_OP_FADD ? request->operand :
									      request->compare;
		send->wr.wr.atomic.swap = request->operand;
	} else {
		send->wr.wr.rdma.remote_addr = request->remote_addr;
		send->wr.wr.rdma.rkey = request->rkey;
	}
}

static __always_inline void rkp_send_move(struct rkp_ctx *ctx, struct rkp_send_wr *send, int bytes)
{
	send->sge.addr += bytes;
	if (!ctx->ah)
		send->wr.wr.rdma.remote_addr += bytes;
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
	send->wr.num_sge = (int)count;
}

static inline void rkp_recv_set_list(struct rkp_recv_wr *recv, struct rkp_sge_entry *entries,
				     u32 count)
{
	recv->wr.sg_list = &entries->sge;
	recv->wr.num_sge = (int)count;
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

static __always_inline void rkp_send_set_immediate(struct rkp_send_wr *send, __be32 value)
{
	send->wr.imm_data = value;
}

#define RKP_PATH_HAS_IO

static inline void rkp_send_invalidate(struct rkp_send_wr *send, u32 rkey)
{
	send->wr.opcode = IBV_WR_SEND_WITH_INV;
	send->wr.invalidate_rkey = rkey;
	/* Where libsiw looks for it. */
	send->wr.wr.rdma.rkey = rkey;
}

int rkp_io_register(struct rkp_ctx *ctx, u32 slot, struct rkp_send_wr *send,
		    struct rkp_remote_buf *key);
int rkp_io_invalidate(struct rkp_ctx *ctx, u32 slot, struct rkp_send_wr *send);
int rkp_io_transfer(struct rkp_ctx *ctx, u32 slot, const struct rkp_wr *request);

/* User memory is mapped by its registration. */
static inline int rkp_io_map(struct rkp_ctx *ctx, u32 slot)
{
	return 0;
}

static inline void rkp_io_unmap(struct rkp_ctx *ctx, u32 slot)
{
}

static inline void rkp_io_transferred(struct rkp_ctx *ctx, u32 slot)
{
}

static inline void rkp_recv_wr_init(struct rkp_ctx *ctx, struct rkp_recv_wr *recv,
				    const struct rkp_wr *request, bool last)
{
	recv->sge = rkp_sge(ctx, request);
	recv->wr = (struct ibv_recv_wr){
		.next = last ? NULL : &recv[1].wr,
		.wr_id = request->id,
		.sg_list = &recv->sge,
		.num_sge = 1,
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

static __always_inline int rkp_poll_cq(struct rkp_ctx *ctx, struct rkp_wc *wcs, int most)
{
	if (ctx->extended_cq)
		return rkp_extended_poll(ctx, &wcs->wc, most);
	return ibv_poll_cq(ctx->cq, most, &wcs->wc);
}

#define RKP_PATH_SLEEPS

/* An event comes only for what completes after the arming, so the caller polls in between. */
static inline int rkp_path_sleep(struct rkp_ctx *ctx, u64 most_ns)
{
	struct pollfd event = { .fd = ctx->comp_channel->fd, .events = POLLIN };
	struct ibv_cq *cq;
	void *unused;

	if (!ctx->armed) {
		ctx->armed = true;
		return -abs(ibv_req_notify_cq(ctx->cq, 0));
	}
	if (poll(&event, 1, (int)(most_ns / NSEC_PER_MSEC) + 1) <= 0)
		return 0;
	if (ibv_get_cq_event(ctx->comp_channel, &cq, &unused))
		return rkp_errno();
	ibv_ack_cq_events(cq, 1);
	ctx->armed = false;
	return 0;
}

static inline int rkp_path_delegate(struct rkp_ctx *ctx, u64 most_ns)
{
	return -EOPNOTSUPP;
}

static __always_inline struct rkp_completion rkp_wc_decode(const struct rkp_wc *from)
{
	const struct ibv_wc *wc = &from->wc;

	return (struct rkp_completion){
		.id = wc->wr_id,
		.status = wc->status,
		.vendor_error = wc->vendor_err,
		.length = wc->byte_len,
		.immediate = wc->imm_data,
		.has_immediate = wc->wc_flags & IBV_WC_WITH_IMM,
		.written = wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM,
		.invalidated = wc->wc_flags & RKP_WC_INVALIDATED,
	};
}

#define RKP_PATH_COPIES

static inline int rkp_path_copy(struct rkp_ctx *ctx, enum rkp_area_id area, u64 offset, void *host,
				u32 length, bool inwards)
{
	struct rkp_memory *memory = &ctx->buffers[area].memory;

	return memory->allocator->copy(memory, offset, host, length, inwards);
}

static inline int rkp_path_flush_copies(struct rkp_ctx *ctx, enum rkp_area_id area)
{
	struct rkp_memory *memory = &ctx->buffers[area].memory;

	return memory->allocator->flush(memory);
}

/* Registered user memory is always coherent. */
static __always_inline void *rkp_path_to_cpu(struct rkp_ctx *ctx, enum rkp_area_id area, u64 offset,
					     u32 length)
{
	return ctx->buffers[area].cpu + offset;
}

static __always_inline void rkp_path_to_device(struct rkp_ctx *ctx, enum rkp_area_id area,
					       u64 offset, u32 length)
{
}

#endif /* RKP_BACKENDS_VERBS_DATAPATH_H */
