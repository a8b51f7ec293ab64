// SPDX-License-Identifier: GPL-2.0
/* Posting to the mock: what a driver checks and copies before it rings the doorbell. */
#include "mock_internal.h"

#define SENDS (BIT(IB_WR_SEND) | BIT(IB_WR_SEND_WITH_IMM))
#define WRITES (BIT(IB_WR_RDMA_WRITE) | BIT(IB_WR_RDMA_WRITE_WITH_IMM))

static bool has_opcode(enum ib_qp_type type, enum ib_wr_opcode opcode)
{
	if (opcode == IB_WR_REG_MR || opcode == IB_WR_RDMA_READ)
		return type == IB_QPT_RC;
	return opcode < BITS_PER_LONG && BIT(opcode) & (type == IB_QPT_UD ? SENDS : SENDS | WRITES);
}

static enum mock_rule check_inline(struct mock_qp *qp, const struct ib_send_wr *wr)
{
	if (wr->opcode == IB_WR_REG_MR || wr->opcode == IB_WR_RDMA_READ || !wr->num_sge ||
	    wr->sg_list->length > qp->attr.cap.max_inline_data)
		return MOCK_INLINE_USE;
	return mock_is_cpu_address(wr->sg_list->addr) ? MOCK_OBEYED : MOCK_INLINE_ADDRESS;
}

/* The verbs allow receives from INIT on, but a job has no use for that. */
static bool may_post(struct mock_qp *qp)
{
	return qp->attr.qp_state == IB_QPS_RTS || qp->attr.qp_state == IB_QPS_ERR;
}

static enum mock_rule check_send(struct mock_qp *qp, const struct ib_send_wr *wr)
{
	u32 longest = qp->ib.qp_type == IB_QPT_UD ? MOCK_MTU : MOCK_MAX_MESSAGE;

	if (!may_post(qp))
		return MOCK_NOT_RTS;
	if (!has_opcode(qp->ib.qp_type, wr->opcode))
		return MOCK_OPCODE;
	if (wr->num_sge > 1 || (wr->num_sge && wr->sg_list->length > longest))
		return MOCK_TOO_LONG;
	if (qp->sq.posted - qp->sq.freed == qp->sq.size)
		return MOCK_SEND_OVERFLOW;
	return wr->send_flags & IB_SEND_INLINE ? check_inline(qp, wr) : MOCK_OBEYED;
}

static void copy_destination(struct mock_send *send, struct mock_qp *qp,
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
	} else if (!(BIT(wr->opcode) & SENDS)) {
		send->remote_addr = rdma_wr(wr)->remote_addr;
		send->key = rdma_wr(wr)->rkey;
	}
}

static int queue_send(struct mock *mock, struct mock_qp *qp, const struct ib_send_wr *wr)
{
	enum mock_rule rule = check_send(qp, wr);
	struct mock_send *send;

	if (mock_breaks(mock, rule))
		return rule == MOCK_SEND_OVERFLOW ? -ENOMEM : -EINVAL;
	if (wr->opcode < BITS_PER_LONG && mock->script.refused & BIT(wr->opcode))
		return -EOPNOTSUPP;

	send = &qp->sends[qp->sq.posted++ % qp->sq.size];
	send->id = wr->wr_id;
	send->opcode = wr->opcode;
	send->flags = wr->send_flags;
	send->immediate = wr->ex.imm_data;
	send->sge = wr->num_sge ? *wr->sg_list : (struct ib_sge){};
	if (send->flags & IB_SEND_INLINE)
		memcpy(send->inlined, (void *)(uintptr_t)send->sge.addr, send->sge.length);
	copy_destination(send, qp, wr);
	return 0;
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_qp *qp = to_mock_qp(ib);
	struct mock_traffic *traffic = &mock->log.from[qp->attr.port_num];

	guard(spinlock)(&mock->lock);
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

static int queue_recv(struct mock *mock, struct mock_qp *qp, const struct ib_recv_wr *wr)
{
	if (!may_post(qp)) {
		mock_breaks(mock, MOCK_NOT_RTS);
		return -EINVAL;
	}
	if (qp->rq.posted - qp->rq.freed == qp->rq.size) {
		mock_breaks(mock, MOCK_RECV_OVERFLOW);
		return -ENOMEM;
	}
	qp->recvs[qp->rq.posted++ % qp->rq.size] =
		(struct mock_recv){ wr->wr_id, wr->num_sge ? *wr->sg_list : (struct ib_sge){} };
	return 0;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct mock *mock = to_mock(ib->device);

	guard(spinlock)(&mock->lock);
	for (; wr; wr = wr->next) {
		int ret = queue_recv(mock, to_mock_qp(ib), wr);

		if (ret) {
			*bad = wr;
			return ret;
		}
	}
	return 0;
}

const struct ib_device_ops mock_post_ops = {
	.post_send = post_send,
	.post_recv = post_recv,
};
