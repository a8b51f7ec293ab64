// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting through ibv_wr_*() and polling an extended CQ, where the provider has them. */
#include "backends/verbs/verbs.h"

static void set_opcode(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		break;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
				      wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	case IBV_WR_SEND_WITH_INV:
		ibv_wr_send_inv(qp, wr->invalidate_rkey);
		break;
	default:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	}
}

int rkp_extended_send(struct ibv_qp *ibqp, const struct ibv_send_wr *wr)
{
	struct ibv_qp_ex *qp = container_of(ibqp, struct ibv_qp_ex, qp_base);
	bool ud = ibqp->qp_type == IBV_QPT_UD;

	ibv_wr_start(qp);
	for (; wr; wr = wr->next) {
		const struct ibv_sge *sge = wr->sg_list;

		qp->wr_id = wr->wr_id;
		qp->wr_flags = wr->send_flags;
		set_opcode(qp, wr);
		if (ud)
			ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					   wr->wr.ud.remote_qkey);
		if (wr->send_flags & IBV_SEND_INLINE)
			/* NOLINTNEXTLINE(performance-no-int-to-ptr): an SGE holds an integer */
			ibv_wr_set_inline_data(qp, (void *)(uintptr_t)sge->addr, sge->length);
		else if (likely(wr->num_sge == 1))
			ibv_wr_set_sge(qp, sge->lkey, sge->addr, sge->length);
		else
			ibv_wr_set_sge_list(qp, wr->num_sge, sge);
	}
	return ibv_wr_complete(qp);
}

/* Reading a field is an indirect call, so we read none for a message that was sent. */
static void read_wc(struct ibv_cq_ex *cq, struct ibv_wc *wc)
{
	wc->wr_id = cq->wr_id;
	wc->status = cq->status;
	if (unlikely(wc->status)) {
		wc->vendor_err = ibv_wc_read_vendor_err(cq);
	} else if (rkp_wr_id_kind(wc->wr_id) != RKP_WR_DATA) {
		wc->opcode = ibv_wc_read_opcode(cq);
		wc->byte_len = ibv_wc_read_byte_len(cq);
		wc->wc_flags = ibv_wc_read_wc_flags(cq);
		if (wc->wc_flags & (IBV_WC_WITH_IMM | RKP_WC_INVALIDATED))
			wc->imm_data = ibv_wc_read_imm_data(cq);
	}
}

static int poll_batch(struct ibv_cq_ex *cq, struct ibv_wc *wcs, int max_wcs)
{
	int count = 0, ret = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){});

	if (ret)
		return ret == ENOENT ? 0 : -abs(ret);
	do {
		read_wc(cq, &wcs[count++]);
		ret = count < max_wcs ? ibv_next_poll(cq) : ENOENT;
	} while (!ret);
	ibv_end_poll(cq);
	return ret == ENOENT ? count : -abs(ret);
}

static noinline int poll_one_by_one(struct ibv_cq_ex *cq, struct ibv_wc *wcs, int max_wcs)
{
	int count = 0, ret = 0;

	while (count < max_wcs && (ret = poll_batch(cq, wcs + count, 1)) > 0)
		count++;
	return ret < 0 ? ret : count;
}

int rkp_extended_poll(const struct rkp_ctx *ctx, struct ibv_wc *wcs, int max_wcs)
{
	if (max_wcs > 1 && (ctx->device.caps.quirks & RKP_QUIRK(NO_NEXT_POLL)))
		return poll_one_by_one(ctx->extended_cq, wcs, max_wcs);
	return poll_batch(ctx->extended_cq, wcs, max_wcs);
}
