// SPDX-License-Identifier: GPL-2.0
/* The mock's queue pairs: creation, destruction and state transitions. No size is rounded up. */
#include "internal.h"

static void free_queues(struct mock_qp *qp)
{
	kvfree(qp->sends);
	kvfree(qp->own.recvs);
}

/* mlx5 has 2 MiB for a send queue, and makes each WQE as large as the largest. */
static bool fits_in_blocks(const struct ib_qp_cap *cap)
{
	u32 data = max(16 * cap->max_send_sge, cap->max_inline_data ? cap->max_inline_data + 4 : 0);

	return cap->max_send_wr * ALIGN(132 + data, 64) <= SZ_2M;
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct mock *mock = to_mock(ib->device);
	const struct mock_personality *as = mock->personality;
	const struct ib_qp_cap *cap = &init->cap;
	struct mock_qp *qp = to_mock_qp(ib);
	int ret;

	if (!(as->qp_types & BIT(init->qp_type)))
		return -EOPNOTSUPP;
	if (cap->max_send_wr > as->max_depth || cap->max_send_sge > as->max_send_sge ||
	    cap->max_inline_data > as->max_inline)
		return -EINVAL;
	if (mock_has_fault(mock, MOCK_SQ_IN_BLOCKS) && !fits_in_blocks(cap))
		return -ENOMEM;
	ret = mock_rq_init(mock, &qp->own, init->srq ? 0 : cap->max_recv_wr, cap->max_recv_sge);
	if (ret)
		return ret;
	qp->sends = kvcalloc(cap->max_send_wr, sizeof(*qp->sends), GFP_KERNEL);
	if (!qp->sends || mock_call_fails(mock)) {
		free_queues(qp);
		return -ENOMEM;
	}
	qp->attr.cap = *cap;
	qp->sq.size = cap->max_send_wr;
	qp->rq = init->srq ? &to_mock_srq(init->srq)->rq : &qp->own;
	/* 0 and 1 are the management QPs. */
	ib->qp_num = mock_add_object(mock) + 1;
	xa_store(&mock->qps_by_number, ib->qp_num, ib, GFP_KERNEL);

	guard(spinlock_bh)(&mock->lock);
	list_add_tail(&qp->node, &mock->qps);
	return 0;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_qp *qp = to_mock_qp(ib);

	xa_erase(&mock->qps_by_number, ib->qp_num);
	spin_lock_bh(&mock->lock);
	list_del(&qp->node);
	mock_cq_forget(ib->send_cq, ib);
	mock_cq_forget(ib->recv_cq, ib);
	mock->objects--;
	spin_unlock_bh(&mock->lock);
	free_queues(qp);
	return 0;
}

static bool send_uses(const struct mock_send_wqe *send, u64 dma, size_t size)
{
	for (u32 i = 0; i < send->list.count; i++)
		if (send->list.entries[i].lkey == MOCK_DMA_LKEY &&
		    send->list.entries[i].addr - dma < size)
			return true;
	return false;
}

/* Returns true if a pending WR points into the range through the local DMA lkey. */
bool mock_qp_uses_dma(struct mock *mock, u64 dma, size_t size)
{
	struct mock_qp *qp;

	list_for_each_entry(qp, &mock->qps, node)
		for (u32 i = qp->sq.done; i != qp->sq.posted; i++)
			if (send_uses(&qp->sends[i % qp->sq.size], dma, size))
				return true;
	return false;
}

#define TAKE(bit, member) (to->member = mask & IB_QP_##bit ? from->member : to->member)

/* An attribute that is not in the mask is ignored, even if it is filled in. */
static void apply_attr(struct ib_qp_attr *to, const struct ib_qp_attr *from, int mask)
{
	TAKE(STATE, qp_state);
	TAKE(PORT, port_num);
	TAKE(PKEY_INDEX, pkey_index);
	TAKE(QKEY, qkey);
	TAKE(ACCESS_FLAGS, qp_access_flags);
	TAKE(AV, ah_attr);
	TAKE(PATH_MTU, path_mtu);
	TAKE(DEST_QPN, dest_qp_num);
	TAKE(RQ_PSN, rq_psn);
	TAKE(SQ_PSN, sq_psn);
	TAKE(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	TAKE(MAX_QP_RD_ATOMIC, max_rd_atomic);
	TAKE(MIN_RNR_TIMER, min_rnr_timer);
	TAKE(RNR_RETRY, rnr_retry);
	TAKE(TIMEOUT, timeout);
	TAKE(RETRY_CNT, retry_cnt);
}

static bool within_limits(struct ib_device *ib, const struct ib_qp_attr *attr)
{
	return rdma_is_port_valid(ib, attr->port_num) &&
	       attr->pkey_index < ib_port_immutable_read(ib, attr->port_num)->pkey_tbl_len &&
	       attr->path_mtu <= ib_mtu_int_to_enum(MOCK_MTU) &&
	       attr->max_dest_rd_atomic <= ib->attrs.max_qp_rd_atom;
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_qp *qp = to_mock_qp(ib);
	struct ib_qp_attr next = qp->attr;

	if (mock_is_iwarp(mock))
		return mock_iwarp_modify_qp(qp, attr, mask);
	apply_attr(&next, attr, mask);
	if (!ib_modify_qp_is_ok(qp->attr.qp_state, next.qp_state, ib->qp_type, mask))
		return mock_reject(mock, MOCK_TRANSITION);
	if (mock_lacks_mac(&next.ah_attr))
		return mock_reject(mock, MOCK_MAC);
	if (!within_limits(ib->device, &next))
		return -EINVAL;
	if (mock_call_fails(mock))
		return -ENOMEM;

	guard(spinlock_bh)(&mock->lock);
	qp->attr = next;
	mock->log.from[next.port_num].granted |= next.qp_access_flags;
	qp->stalled = false;
	return 0;
}

const struct ib_device_ops mock_qp_ops = {
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,
	.modify_qp = modify_qp,
	INIT_RDMA_OBJ_SIZE(ib_qp, mock_qp, ib),
};
