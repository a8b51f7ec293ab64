/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The inline data path that engine/loop/loop.h describes, on a Gaudi's own rings and registers. */
#ifndef RKP_BACKENDS_HBLDV_DATAPATH_H
#define RKP_BACKENDS_HBLDV_DATAPATH_H

#include "backends/hbldv/hbldv.h"
#include "backends/hbldv/store.h"

struct rkp_send_wr {
	struct hbl_swqe send;
	struct hbl_rwqe receive;
	u64 id;
	u8 kind;
	bool last;
};

/* A write needs no receive. Only the id is kept, for the completions of arriving writes. */
struct rkp_recv_wr {
	u64 id;
};

struct rkp_wc {
	u64 id;
	u32 tag;
	bool written;
};

static inline bool rkp_is_cached(const struct rkp_ctx *ctx, u32 memory)
{
	return ctx->gaudi3 && memory == RDMAKPERF_MEMORY_DEVICE;
}

static inline struct hbl_swqe rkp_data_swqe(struct rkp_ctx *ctx, const struct rkp_wr *wr)
{
	const struct rkp_spec *spec = &ctx->base.job.spec;

	return (struct hbl_swqe){
		.command = htole32(HBL_WRITE |
				   (rkp_is_cached(ctx, spec->mem.sendmem) ? HBL_CACHE_SOURCE : 0)),
		.bytes = htole32(wr->length),
		.source = htole64(ctx->areas[wr->area]->address + wr->offset),
		.sink = htole64(wr->remote_addr),
		.completion = htole32(rkp_is_cached(ctx, spec->mem.recvmem) ? HBL_CACHE_SINK : 0),
	};
}

/* A write cannot be empty, so this moves a byte that nobody reads. */
static inline struct hbl_swqe rkp_control_swqe(struct rkp_ctx *ctx, const struct rkp_wr *wr)
{
	return (struct hbl_swqe){
		.command = htole32(HBL_WRITE),
		.bytes = htole32(1),
		.source = htole64(ctx->areas[RKP_SCRATCH]->address),
		.sink = htole64(rkp_job_remote(&ctx->base.job, wr->qp)->region.flush_addr),
		.tag = htole32(wr->length),
	};
}

static inline void rkp_send_wr_init(struct rkp_ctx *ctx, struct rkp_send_wr *send,
				    const struct rkp_wr *wr, bool last)
{
	bool control = wr->op == RKP_OP_SEND;

	send->send = control ? rkp_control_swqe(ctx, wr) : rkp_data_swqe(ctx, wr);
	send->receive =
		(struct hbl_rwqe){ .command = htole32(HBL_WRITE), .bytes = send->send.bytes };
	send->id = wr->id;
	send->kind = control ? RKP_HW_QP_CONTROL : RKP_HW_QP_DATA;
	send->last = last;
}

static __always_inline void rkp_send_wr_advance(struct rkp_ctx *ctx, struct rkp_send_wr *send,
						int bytes)
{
	send->send.source = htole64(le64toh(send->send.source) + bytes);
	send->send.sink = htole64(le64toh(send->send.sink) + bytes);
}

static inline void rkp_send_wr_end_chain(struct rkp_send_wr *send)
{
	send->last = true;
}

/* Both ends get a CQE, or neither: the vendor's code never asks for one alone. */
static __always_inline void rkp_send_wr_set_signaled(struct rkp_send_wr *send, u64 id)
{
	send->id = id;
	send->send.command |= htole32(HBL_ASK_FOR_ACK);
	send->send.completion |= htole32(HBL_WANTS_CQE);
	send->receive.completion = htole32(HBL_WANTS_CQE);
}

static __always_inline void rkp_send_wr_clear_signaled(struct rkp_send_wr *send)
{
	send->send.command &= ~htole32(HBL_ASK_FOR_ACK);
	send->send.completion &= ~htole32(HBL_WANTS_CQE);
	send->receive.completion = 0;
}

static __always_inline void rkp_send_wr_set_imm(struct rkp_send_wr *send, __be32 value)
{
	send->send.tag = htole32(be32_to_cpu(value));
}

static inline void rkp_recv_wr_init(struct rkp_ctx *ctx, struct rkp_recv_wr *recv,
				    const struct rkp_wr *wr, bool last)
{
	recv->id = wr->id;
}

static __always_inline int rkp_ring_doorbell(struct rkp_ctx *ctx, const struct rkp_hw_qp *hw_qp)
{
	struct rkp_doorbell_fifo *doorbells = &ctx->doorbells;

	if (unlikely(!doorbells->credits)) {
		int ret = rkp_hbldv_doorbells_wait(ctx);

		if (ret)
			return ret;
	}
	doorbells->credits--;
	doorbells->produced++;
	rkp_mmio_mb();
	rkp_store32(doorbells->address, hw_qp->posted & ctx->posted_mask);
	rkp_store32(doorbells->address + sizeof(u32), hw_qp->doorbell);
	return 0;
}

/* A slot index is kept multiplied by 8, so that one scaled addressing mode indexes every ring. */
#define RKP_SLOT_SCALE 8
#define rkp_in_slot(ring, scaled) \
	((typeof(ring))((char *)(ring) + (scaled) * (sizeof(*(ring)) / RKP_SLOT_SCALE)))

/* The whole chain takes one doorbell. The engine's send depth keeps the ring from overrunning. */
static __always_inline int rkp_post_send(struct rkp_ctx *ctx, u32 qp, struct rkp_send_wr *first)
{
	struct rkp_hw_qp *hw_qp = rkp_hw_qp_get(ctx, qp, first->kind);
	size_t mask = (size_t)ctx->slot_mask * RKP_SLOT_SCALE;
	size_t slot = (size_t)hw_qp->posted * RKP_SLOT_SCALE;
	struct hbl_rwqe *receives = hw_qp->receive_ring;
	struct hbl_swqe *sends = hw_qp->send_ring;
	const struct rkp_slot_bits *slot_bits = ctx->slot_bits;
	const struct rkp_send_wr *send = first;
	u64 *ids = hw_qp->ids;

	do {
		slot &= mask;
		*rkp_in_slot(sends, slot) = send->send;
		rkp_in_slot(sends, slot)->command |= rkp_in_slot(slot_bits, slot)->send;
		*rkp_in_slot(receives, slot) = send->receive;
		rkp_in_slot(receives, slot)->command |= rkp_in_slot(slot_bits, slot)->receive;
		*rkp_in_slot(ids, slot) = send->id;
		slot += RKP_SLOT_SCALE;
	} while (!send++->last);
	hw_qp->posted += send - first;
	return rkp_ring_doorbell(ctx, hw_qp);
}

static __always_inline int rkp_post_recv(struct rkp_ctx *ctx, u32 qp, struct rkp_recv_wr *first)
{
	rkp_hw_qp_get(ctx, qp, RKP_HW_QP_DATA)->receive_id = first->id;
	rkp_hw_qp_get(ctx, qp, RKP_HW_QP_CONTROL)->receive_id = first->id;
	return 0;
}

/* Returns how many completions the CQE makes, 0 or 1, or a negative errno. */
static __always_inline int rkp_read_cqe(struct rkp_ctx *ctx, const struct hbl_cqe *cqe, u32 header,
					struct rkp_wc *wc)
{
	u32 index = (header & HBL_CQE_QP) - ctx->first_qpn;
	const struct rkp_hw_qp *hw_qp;

	if (unlikely(index >= ctx->nr_qpns || !ctx->by_qpn[index]))
		return -EPROTO;
	hw_qp = ctx->by_qpn[index];
	if (header & HBL_CQE_OWN_WRITE) {
		*wc = (struct rkp_wc){ .id = hw_qp->ids[le32toh(cqe->index) & ctx->slot_mask] };
		return 1;
	}
	*wc = (struct rkp_wc){ hw_qp->receive_id, le32toh(cqe->tag), !hw_qp->control };
	return hw_qp->drops_recv_cqes ? 0 : 1;
}

static __always_inline void rkp_update_cq_consumer(struct rkp_ctx *ctx, u32 consumed)
{
	struct rkp_hw_cq *cq = &ctx->cq;

	cq->consumed = consumed;
	rkp_mmio_mb();
	if (ctx->gaudi3)
		rkp_store32(cq->consumed_register, consumed);
	else
		rkp_store64(cq->consumed_register, (u64)consumed << 32 | cq->number);
}

static __always_inline int rkp_poll_cq(struct rkp_ctx *ctx, struct rkp_wc *wcs, int max)
{
	struct rkp_hw_cq *cq = &ctx->cq;
	u32 produced = rkp_read_le32(cq->produced), consumed = cq->consumed;
	int count = 0;

	for (; consumed != produced && count < max; consumed++) {
		struct hbl_cqe *cqe = &cq->entries[consumed & cq->mask];
		u32 header = rkp_read_le32(&cqe->header);
		int ret;

		/* The producer index may be visible before the CQE is. */
		if (!(header & HBL_CQE_VALID))
			break;
		rkp_dma_rmb();
		ret = rkp_read_cqe(ctx, cqe, header, &wcs[count]);
		if (unlikely(ret < 0))
			return ret;
		count += ret;
		cqe->header = 0;
	}
	if (consumed != cq->consumed)
		rkp_update_cq_consumer(ctx, consumed);
	return count;
}

static __always_inline struct rkp_completion rkp_wc_decode(const struct rkp_wc *wc)
{
	return (struct rkp_completion){
		.id = wc->id,
		.length = wc->tag,
		.immediate = cpu_to_be32(wc->tag),
		.has_immediate = wc->written,
		.is_write_imm = wc->written,
	};
}

#endif /* RKP_BACKENDS_HBLDV_DATAPATH_H */
