// SPDX-License-Identifier: GPL-2.0
/* What the hardware of a complete mock does besides, and its bugs. All of it needs the lock. */
#include "internal.h"

#define RNR_FOREVER 7

static struct mock *mock_of(const struct mock_qp *qp)
{
	return to_mock(qp->ib.device);
}

void mock_raise_qp_event(struct mock_qp *qp, enum ib_event_type type)
{
	struct ib_event event = { .device = qp->ib.device, .element.qp = &qp->ib, .event = type };

	if (!mock_has_bug(mock_of(qp), BUG_NO_EVENTS))
		qp->ib.event_handler(&event, qp->ib.qp_context);
}

static void move_last_sge(struct mock *mock, struct mock_sgl *list)
{
	if (mock_has_bug(mock, BUG_MOVES_LAST_SGE) && list->count > 1) {
		list->entries[list->count - 1].addr = list->entries[0].addr;
		list->entries[list->count - 1].lkey = list->entries[0].lkey;
	}
}

static void lengthen(struct mock_sgl *list, int bytes)
{
	list->entries[list->count - 1].length += bytes;
	list->length += bytes;
}

static enum ib_wc_opcode wc_opcode(enum ib_wr_opcode opcode)
{
	switch (opcode) {
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		return IB_WC_RDMA_WRITE;
	case IB_WR_RDMA_READ:
		return IB_WC_RDMA_READ;
	case IB_WR_ATOMIC_CMP_AND_SWP:
		return IB_WC_COMP_SWAP;
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		return IB_WC_FETCH_ADD;
	case IB_WR_LOCAL_INV:
		return IB_WC_LOCAL_INV;
	case IB_WR_REG_MR:
		return IB_WC_REG_MR;
	default:
		return IB_WC_SEND;
	}
}

/* @send is the last WQE. Unless the bug is about their order, the WCs stay as they were. */
static void overtake(struct mock_qp *qp, struct mock_send_wqe *send)
{
	struct mock_send_wqe *before = &qp->sends[(qp->sq.posted - 2) % qp->sq.size];
	struct mock *mock = mock_of(qp);

	if (qp->sq.posted - qp->sq.done != 2)
		return;
	if (mock_has_bug(mock, BUG_SWAPS_SENDS))
		swap(before->id, send->id);
	if (!mock_has_bug(mock, BUG_OVERTAKES))
		return;
	swap(*before, *send);
	swap(before->id, send->id);
	swap(before->flags, send->flags);
	swap(before->wc_opcode, send->wc_opcode);
	/* Nothing waits for a write that a send has overtaken, so it would be in time. */
	send->delayed = before->opcode == IB_WR_SEND && send->opcode == IB_WR_RDMA_WRITE;
}

void mock_adjust_send(struct mock_qp *qp, struct mock_send_wqe *send)
{
	struct mock *mock = mock_of(qp);
	struct mock_sgl *list = &send->list;

	send->wc_opcode = wc_opcode(send->opcode);
	send->delayed = false;
	if ((qp->signals_all && !mock_has_bug(mock, BUG_IGNORES_SIG_ALL)) ||
	    mock_has_bug(mock, BUG_SIGNALS_ALL))
		send->flags |= IB_SEND_SIGNALED;
	if (mock_has_bug(mock, BUG_SHORTENS_FULL_PACKET) && list->length == MOCK_MTU)
		lengthen(list, -1);
	if (mock_has_bug(mock, BUG_IGNORES_QKEY))
		send->qkey = qp->attr.qkey;
	if (mock_has_bug(mock, BUG_NO_DMA_LKEY) && list->entries->lkey == MOCK_DMA_LKEY)
		list->entries->lkey = 0;
	if (mock_has_bug(mock, BUG_ALIGNS_ATOMIC))
		send->remote_addr = round_down(send->remote_addr, sizeof(u64));
	if (mock_has_bug(mock, BUG_32_BIT_OPERANDS)) {
		if (send->opcode == IB_WR_ATOMIC_FETCH_AND_ADD)
			send->compare_add &= U32_MAX;
		send->swap &= U32_MAX;
	}
	if (mock_has_bug(mock, BUG_IGNORES_IOVA) && send->opcode == IB_WR_REG_MR &&
	    send->mr->iova < SZ_2G)
		send->mr->iova = mock->next_dma + offset_in_page(send->mr->iova);
	move_last_sge(mock, list);
	overtake(qp, send);
}

void mock_adjust_recv(struct mock *mock, struct mock_sgl *list)
{
	if (mock_has_bug(mock, BUG_SHORTENS_RECV))
		lengthen(list, -1);
	if (mock_has_bug(mock, BUG_LENGTHENS_RECV))
		lengthen(list, 1);
	move_last_sge(mock, list);
}

u64 mock_adjust_atomic(struct mock *mock, const struct mock_send_wqe *send, u64 old, u64 result)
{
	if (mock_has_bug(mock, BUG_32_BIT_CARRY))
		return (old & ~(u64)U32_MAX) | (u32)result;
	if (mock_has_bug(mock, BUG_32_BIT_COMPARE) && (u32)old == (u32)send->compare_add)
		return send->swap;
	/* This is an addition in the middle of a list of them. */
	if (mock_has_bug(mock, BUG_LOSES_UPDATE) && send->compare_add == 3)
		return old;
	return result;
}

/* Returns whether the next WQE of @qp cannot be executed yet. */
bool mock_send_waits(const struct mock_qp *qp)
{
	const struct mock_send_wqe *send = &qp->sends[qp->sq.done % qp->sq.size];
	struct mock *mock = mock_of(qp);
	bool retries = qp->attr.rnr_retry == RNR_FOREVER || mock_has_bug(mock, BUG_RNR_FOREVER);
	const struct mock_ring *rq;
	struct ib_qp *peer;

	if (!mock->complete || qp->attr.qp_state != IB_QPS_RTS)
		return false;
	if (send->delayed)
		return true;
	peer = xa_load(&mock->qps_by_number, send->qpn);
	if (!peer || !retries || mock_has_bug(mock, BUG_RNR_NEVER) ||
	    (send->wc_opcode != IB_WC_SEND && send->opcode != IB_WR_RDMA_WRITE_WITH_IMM))
		return false;
	rq = &to_mock_qp(peer)->rq->ring;
	return rq->done == rq->posted;
}

/* @to is NULL if the WR reached no QP. @from is in ERR already if @wc has an error. */
void mock_finish_send(struct mock_qp *from, struct mock_qp *to, const struct mock_send_wqe *send,
		      struct ib_wc *wc)
{
	struct mock *mock = mock_of(from);
	bool remote = !mock_is_local(send->opcode);

	if (!mock->complete)
		return;
	if (!wc->status) {
		wc->opcode = send->wc_opcode;
		if (mock_fetches(send->opcode) && !mock_has_bug(mock, BUG_NO_FETCHED_LENGTH))
			wc->byte_len = send->list.length;
	}
	if (to && to->attr.qp_state == IB_QPS_RTR)
		mock_raise_qp_event(to, IB_EVENT_COMM_EST);
	if (to && wc->status == IB_WC_REM_ACCESS_ERR) {
		if (mock_has_bug(mock, BUG_MOVES_LATE))
			to->error_pending = true;
		else
			to->attr.qp_state = IB_QPS_ERR;
		mock_raise_qp_event(to, IB_EVENT_QP_ACCESS_ERR);
	}
	if (wc->status)
		mock_iwarp_close(from);

	if (mock_has_bug(mock, BUG_SURVIVES_ERROR) && to) {
		from->attr.qp_state = IB_QPS_RTS;
		to->attr.qp_state = IB_QPS_RTS;
	}
	if (mock_has_bug(mock, BUG_FAILS_EMPTY_WR) && remote && !send->list.length)
		wc->status = IB_WC_LOC_LEN_ERR;
	if (mock_has_bug(mock, BUG_PSN_DOES_NOT_WRAP) && remote &&
	    from->attr.sq_psn + send->list.length / MOCK_MTU > 0xffffff)
		wc->status = IB_WC_RETRY_EXC_ERR;
	/* Without an error, an unsignaled WR has no WC. */
	if (mock_has_bug(mock, BUG_HIDES_UNSIGNALED_ERRORS) && !(send->flags & IB_SEND_SIGNALED))
		wc->status = IB_WC_SUCCESS;
}

static void check_srq_limit(struct mock *mock, struct mock_srq *srq)
{
	struct ib_event event = { .device = &mock->ib,
				  .element.srq = &srq->ib,
				  .event = IB_EVENT_SRQ_LIMIT_REACHED };
	u32 left = srq->rq.ring.posted - srq->rq.ring.done;

	if (!srq->limit || left >= srq->limit + mock_has_bug(mock, BUG_LIMIT_EARLY))
		return;
	if (!mock_has_bug(mock, BUG_LIMIT_STAYS))
		srq->limit = 0;
	srq->ib.event_handler(&event, srq->ib.srq_context);
}

static struct ib_qp *first_sharer(struct mock_qp *qp)
{
	struct mock_qp *other;

	list_for_each_entry(other, &mock_of(qp)->qps, node)
		if (other->rq == qp->rq || other->ib.recv_cq == qp->ib.recv_cq)
			return &other->ib;
	return &qp->ib;
}

void mock_finish_recv(struct mock_qp *from, struct mock_qp *to, const struct mock_send_wqe *send,
		      struct ib_wc *wc)
{
	struct mock *mock = mock_of(to);

	if (!mock->complete)
		return;
	if (!mock_has_bug(mock, BUG_NO_SRC_QP))
		wc->src_qp = from->ib.qp_num;
	wc->slid = mock_lid(from->attr.port_num);
	if (mock_has_bug(mock, BUG_NO_INVALIDATE_FLAG))
		wc->wc_flags &= ~IB_WC_WITH_INVALIDATE;
	if (mock_has_bug(mock, BUG_NAMES_FIRST_QP))
		wc->qp = first_sharer(to);
	to_mock_cq(to->ib.recv_cq)->solicited = send->flags & IB_SEND_SOLICITED &&
						!mock_has_bug(mock, BUG_IGNORES_SOLICITED);
	if (to->ib.srq)
		check_srq_limit(mock, to_mock_srq(to->ib.srq));
}

/* Returns the CQ that gets @wc, or NULL if it is lost. */
struct ib_cq *mock_route_wc(struct ib_cq *ib, struct ib_wc *wc)
{
	const struct mock_cq *cq = to_mock_cq(ib);
	struct mock *mock = to_mock(ib->device);

	if (mock_has_bug(mock, BUG_GENERAL_ERRORS) && wc->status)
		wc->status = IB_WC_GENERAL_ERR;
	if ((mock_has_bug(mock, BUG_LOSES_FLUSHES) && wc->status == IB_WC_WR_FLUSH_ERR) ||
	    (mock_has_bug(mock, BUG_RETRIES_FOREVER) && wc->status == IB_WC_RETRY_EXC_ERR) ||
	    (mock_has_bug(mock, BUG_LOSES_RECV_WCS) && wc->opcode == IB_WC_RECV) ||
	    (mock_has_bug(mock, BUG_CQ_ONE_SHORT) && cq->head - cq->tail == ib->cqe - 1))
		return NULL;
	return mock_has_bug(mock, BUG_USES_SEND_CQ) ? wc->qp->send_cq : ib;
}

/* Returns whether @wc raises an event on @cq, which is armed. */
bool mock_wc_wakes(struct mock_cq *cq, const struct ib_wc *wc)
{
	struct mock *mock = to_mock(cq->ib.device);

	if (mock_has_bug(mock, BUG_NEVER_WAKES))
		return false;
	if (!cq->solicited_only || mock_has_bug(mock, BUG_ALL_SOLICITED))
		return true;
	if (wc->status)
		return !mock_has_bug(mock, BUG_ERRORS_UNSOLICITED);
	return wc->opcode & IB_WC_RECV && cq->solicited;
}
