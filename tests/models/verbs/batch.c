// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibv_wr_*(), which collect a batch of WRs for model_post_send(). */
#include "model.h"

static struct batch_wr *last(struct ibv_qp_ex *ex)
{
	struct qp *qp = to_qp(&ex->qp_base);

	return &qp->batch[qp->batch_length - 1];
}

static struct ibv_send_wr *add(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode)
{
	struct qp *qp = to_qp(&ex->qp_base);

	if (qp->batch_length++ == qp->batch_room) {
		struct batch_wr *batch = model_alloc(2UL * qp->batch_length, sizeof(*batch));

		if (qp->batch)
			memcpy(batch, qp->batch, qp->batch_room * sizeof(*batch));
		free(qp->batch);
		qp->batch = batch;
		qp->batch_room = 2 * qp->batch_length;
	}
	last(ex)->wr = (struct ibv_send_wr){ .wr_id = ex->wr_id,
					     .opcode = opcode,
					     .send_flags = ex->wr_flags & ~IBV_SEND_INLINE };
	return &last(ex)->wr;
}

static struct ibv_send_wr *add_rdma(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, u32 rkey,
				    u64 addr)
{
	struct ibv_send_wr *wr = add(qp, opcode);

	wr->wr.rdma.rkey = rkey;
	wr->wr.rdma.remote_addr = addr;
	return wr;
}

static void wr_send(struct ibv_qp_ex *qp)
{
	add(qp, IBV_WR_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 imm)
{
	add(qp, IBV_WR_SEND_WITH_IMM)->imm_data = imm;
}

static void wr_send_inv(struct ibv_qp_ex *qp, u32 rkey)
{
	add(qp, IBV_WR_SEND_WITH_INV)->invalidate_rkey = rkey;
}

static void wr_read(struct ibv_qp_ex *qp, u32 rkey, u64 addr)
{
	add_rdma(qp, IBV_WR_RDMA_READ, rkey, addr);
}

static void wr_write(struct ibv_qp_ex *qp, u32 rkey, u64 addr)
{
	add_rdma(qp, IBV_WR_RDMA_WRITE, rkey, addr);
}

static void wr_write_imm(struct ibv_qp_ex *qp, u32 rkey, u64 addr, __be32 imm)
{
	add_rdma(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, addr)->imm_data = imm;
}

static void wr_cmp_swp(struct ibv_qp_ex *qp, u32 rkey, u64 addr, u64 compare, u64 swap)
{
	struct ibv_send_wr *wr = add(qp, IBV_WR_ATOMIC_CMP_AND_SWP);

	wr->wr.atomic.rkey = rkey;
	wr->wr.atomic.remote_addr = addr;
	wr->wr.atomic.compare_add = compare;
	wr->wr.atomic.swap = swap;
}

static void wr_fetch_add(struct ibv_qp_ex *qp, u32 rkey, u64 addr, u64 addend)
{
	wr_cmp_swp(qp, rkey, addr, addend, 0);
	last(qp)->wr.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static void set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, u32 qpn, u32 qkey)
{
	last(qp)->wr.wr.ud.remote_qpn = qpn;
}

static void set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *sges)
{
	if (count > MAX_SGE)
		abort();
	memcpy(last(qp)->sges, sges, count * sizeof(*sges));
	last(qp)->wr.num_sge = (int)count;
}

static void set_sge(struct ibv_qp_ex *qp, u32 lkey, u64 addr, u32 length)
{
	set_sge_list(qp, 1, &(struct ibv_sge){ addr, length, lkey });
}

static void set_inline_data(struct ibv_qp_ex *qp, void *addr, size_t length)
{
	set_sge(qp, 0, (uintptr_t)addr, length);
	last(qp)->wr.send_flags |= IBV_SEND_INLINE;
}

static void wr_start(struct ibv_qp_ex *qp)
{
	to_qp(&qp->qp_base)->batch_length = 0;
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	struct qp *qp = to_qp(&ex->qp_base);
	struct ibv_send_wr *bad;

	for (u32 i = 0; i < qp->batch_length; i++) {
		struct batch_wr *entry = &qp->batch[i];

		entry->wr.sg_list = entry->sges;
		if (entry == last(ex))
			break;
		entry->wr.next = &entry[1].wr;
		/* The device knows no such opcode. */
		if (has(ONLY_LAST_WR_HAS_HEADER))
			entry->wr.opcode = IBV_WR_DRIVER1;
	}
	return model_post_send(&ex->qp_base, &qp->batch->wr, &bad);
}

void model_set_wr_ops(struct ibv_qp_ex *qp)
{
	qp->wr_start = wr_start;
	qp->wr_complete = wr_complete;
	qp->wr_send = wr_send;
	qp->wr_send_imm = wr_send_imm;
	qp->wr_send_inv = has(ONLY_LAST_WR_HAS_HEADER) ? NULL : wr_send_inv;
	qp->wr_rdma_read = wr_read;
	qp->wr_rdma_write = wr_write;
	qp->wr_rdma_write_imm = wr_write_imm;
	qp->wr_atomic_cmp_swp = wr_cmp_swp;
	qp->wr_atomic_fetch_add = wr_fetch_add;
	qp->wr_set_ud_addr = set_ud_addr;
	qp->wr_set_sge = set_sge;
	qp->wr_set_sge_list = set_sge_list;
	qp->wr_set_inline_data = set_inline_data;
}
