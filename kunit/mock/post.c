// SPDX-License-Identifier: GPL-2.0
/* Posting to the mock: what a driver checks and copies before it rings the doorbell. */
#include "internal.h"

#define SENDS (BIT(IB_WR_SEND) | BIT(IB_WR_SEND_WITH_IMM))
#define WRITES (BIT(IB_WR_RDMA_WRITE) | BIT(IB_WR_RDMA_WRITE_WITH_IMM))

static bool has_opcode(const struct ib_qp *qp, enum ib_wr_opcode opcode)
{
	if (mock_is_atomic(opcode) && !qp->device->attrs.atomic_cap)
		return false;
	if (mock_is_local(opcode) || mock_fetches(opcode) || opcode == IB_WR_SEND_WITH_INV)
		return qp->qp_type == IB_QPT_RC;
	return opcode < BITS_PER_LONG &&
	       BIT(opcode) & (qp->qp_type == IB_QPT_UD ? SENDS : SENDS | WRITES);
}

static enum mock_rule check_inline(struct mock_qp *qp, enum ib_wr_opcode opcode,
				   const struct mock_sgl *list)
{
	if (mock_is_local(opcode) || mock_fetches(opcode) || !list->count ||
	    list->length > qp->attr.cap.max_inline_data)
		return MOCK_INLINE_USE;
	for (u32 i = 0; i < list->count; i++)
		if (!mock_is_cpu_address(list->entries[i].addr))
			return MOCK_INLINE_ADDRESS;
	return MOCK_OK;
}

static void copy_inline(struct mock_send_wqe *send)
{
	u8 *to = send->inlined;

	for (u32 i = 0; i < send->list.count; i++) {
		const struct ib_sge *entry = &send->list.entries[i];

		memcpy(to, (void *)(uintptr_t)entry->addr, entry->length);
		to += entry->length;
	}
}

/* An atomic has one SGE of 8 bytes. As on rdmavt, the local address must be aligned too. */
static bool is_one_word(const struct mock_sgl *list)
{
	return list->count == 1 && list->length == sizeof(u64) &&
	       IS_ALIGNED(list->entries->addr, sizeof(u64));
}

static u32 max_sges(struct mock_qp *qp, enum ib_wr_opcode opcode)
{
	return min_t(u32, qp->attr.cap.max_send_sge,
		     opcode == IB_WR_RDMA_READ ? qp->ib.device->attrs.max_sge_rd : MOCK_SGE_ROOM);
}

/* The verbs allow receives from INIT on, but a job has no use for that. */
static bool may_post(struct mock_qp *qp)
{
	return qp->attr.qp_state >= IB_QPS_RTS;
}

static enum mock_rule check_send(struct mock_qp *qp, const struct ib_send_wr *wr,
				 const struct mock_sgl *list)
{
	u32 longest = qp->ib.qp_type == IB_QPT_UD ? MOCK_MTU : MOCK_MAX_MESSAGE;

	if (!may_post(qp))
		return MOCK_NOT_RTS;
	if (!has_opcode(&qp->ib, wr->opcode))
		return MOCK_OPCODE;
	if (list->length > longest)
		return MOCK_TOO_LONG;
	if (mock_is_atomic(wr->opcode) && !is_one_word(list))
		return MOCK_ALIGNMENT;
	if (qp->sq.posted - qp->sq.freed == qp->sq.size)
		return MOCK_SEND_OVERFLOW;
	return wr->send_flags & IB_SEND_INLINE ? check_inline(qp, wr->opcode, list) : MOCK_OK;
}

static void copy_destination(struct mock_send_wqe *send, struct mock_qp *qp,
			     const struct ib_send_wr *wr)
{
	if (qp->ib.qp_type == IB_QPT_UD) {
		send->ah = to_mock_ah(ud_wr(wr)->ah)->attr;
		send->qpn = ud_wr(wr)->remote_qpn;
		send->qkey = ud_wr(wr)->remote_qkey;
		return;
	}
	send->ah = qp->attr.ah_attr;
	send->qpn = qp->attr.dest_qp_num;
	if (wr->opcode == IB_WR_REG_MR) {
		send->mr = reg_wr(wr)->mr;
		send->key = reg_wr(wr)->key;
		send->access = reg_wr(wr)->access;
	} else if (mock_is_atomic(wr->opcode)) {
		send->remote_addr = atomic_wr(wr)->remote_addr;
		send->key = atomic_wr(wr)->rkey;
		send->compare_add = atomic_wr(wr)->compare_add;
		send->swap = atomic_wr(wr)->swap;
	} else if (wr->opcode == IB_WR_LOCAL_INV || wr->opcode == IB_WR_SEND_WITH_INV) {
		send->invalidated = wr->ex.invalidate_rkey;
	} else if (!(BIT(wr->opcode) & SENDS)) {
		send->remote_addr = rdma_wr(wr)->remote_addr;
		send->key = rdma_wr(wr)->rkey;
	}
}

/* Returns the error with which the driver refuses a WR that violates no rule, or 0. */
static int driver_error(struct mock *mock, struct mock_qp *qp, const struct ib_send_wr *wr)
{
	if (wr->opcode < BITS_PER_LONG && mock->personality->missing_opcodes & BIT(wr->opcode))
		return -EINVAL;
	if (wr->opcode == IB_WR_SEND_WITH_INV && mock_has_fault(mock, MOCK_SEND_INV_NEEDS_WRITE) &&
	    wr->num_sge && !mock_mr_is_writable(qp->ib.pd, wr->sg_list->lkey))
		return -EINVAL;
	if (wr->opcode == IB_WR_REG_MR && mock_has_fault(mock, MOCK_REG_MR_REFUSES_ATOMICS) &&
	    reg_wr(wr)->access & IB_ACCESS_REMOTE_ATOMIC)
		return -EINVAL;
	return 0;
}

/* Makes of a good WQE what the driver would have built. */
static void apply_driver_faults(struct mock *mock, struct mock_qp *qp, struct mock_send_wqe *send)
{
	u32 length = send->list.length;

	if (send->opcode == IB_WR_ATOMIC_FETCH_AND_ADD && mock_has_fault(mock, MOCK_ADDS_ZERO))
		send->compare_add = 0;
	if (!(send->flags & IB_SEND_INLINE))
		return;
	if (mock_has_fault(mock, MOCK_INLINE_IS_EMPTY)) {
		send->list.count = 0;
		send->list.length = 0;
	}
	if (mock_has_fault(mock, MOCK_INLINE_ROUNDS_DOWN) && length > 32)
		memset(send->inlined + round_down(length, 16), 0, length % 16);
	if (mock_has_fault(mock, MOCK_UD_IGNORES_INLINE) && qp->ib.qp_type == IB_QPT_UD)
		send->flags &= ~IB_SEND_INLINE;
}

static int queue_send(struct mock *mock, struct mock_qp *qp, const struct ib_send_wr *wr)
{
	struct mock_send_wqe *send;
	struct mock_sgl list;
	enum mock_rule rule;
	int ret;

	rule = mock_sgl_init(&list, wr->sg_list, wr->num_sge, max_sges(qp, wr->opcode));
	if (!rule)
		rule = check_send(qp, wr, &list);
	if (mock_violation(mock, rule))
		return rule == MOCK_SEND_OVERFLOW ? -ENOMEM : -EINVAL;
	if (wr->opcode < BITS_PER_LONG && mock->script.refused & BIT(wr->opcode))
		return -EOPNOTSUPP;
	ret = driver_error(mock, qp, wr);
	if (ret)
		return ret;

	send = &qp->sends[qp->sq.posted++ % qp->sq.size];
	send->id = wr->wr_id;
	send->opcode = wr->opcode;
	send->flags = wr->send_flags;
	send->immediate = wr->ex.imm_data;
	send->list = list;
	send->invalidated = 0;
	if (send->flags & IB_SEND_INLINE)
		copy_inline(send);
	copy_destination(send, qp, wr);
	/* On iWARP, rdma_rw has a read invalidate its sink. Only its SGE has the current key. */
	if (wr->opcode == IB_WR_RDMA_READ_WITH_INV) {
		send->opcode = IB_WR_RDMA_READ;
		send->invalidated = wr->sg_list->lkey;
	}
	apply_driver_faults(mock, qp, send);
	mock_adjust_send(qp, send);
	return 0;
}

static enum mock_context context(void)
{
	if (in_serving_softirq())
		return MOCK_IN_SOFTIRQ;
	return current_work() ? MOCK_IN_WORK : MOCK_IN_THREAD;
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_qp *qp = to_mock_qp(ib);
	struct mock_traffic *traffic = &mock->log.from[qp->attr.port_num];

	guard(spinlock_bh)(&mock->lock);
	traffic->posts[context()]++;
	mock_ring_doorbell(mock);
	for (u32 count = 1; wr; wr = wr->next, count++) {
		int ret = queue_send(mock, qp, wr);

		if (ret) {
			*bad = wr;
			return ret;
		}
		traffic->longest_post = max(traffic->longest_post, count);
	}
	return 0;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct mock_qp *qp = to_mock_qp(ib);

	if (may_post(qp))
		return mock_rq_post(to_mock(ib->device), &qp->own, wr, bad);
	*bad = wr;
	return mock_reject(to_mock(ib->device), MOCK_NOT_RTS);
}

const struct ib_device_ops mock_post_ops = {
	.post_send = post_send,
	.post_recv = post_recv,
};
