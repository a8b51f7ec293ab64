// SPDX-License-Identifier: GPL-2.0
/* The verbs of a complete mock: those that the plain one lacks, and wrappers around its own. */
#include "internal.h"

static bool device_has(struct ib_device *ib, enum mock_bug bug)
{
	return mock_has_bug(to_mock(ib), bug);
}

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *bundle)
{
	int ret = mock_cq_ops.create_cq(ib, attr, bundle);

	if (device_has(ib->device, BUG_NO_EVENTS))
		ib->event_handler = NULL;
	if (!ret && device_has(ib->device, BUG_STARTS_ARMED))
		mock_cq_ops.req_notify_cq(ib, IB_CQ_NEXT_COMP);
	return ret;
}

/* The plain mock pauses at random. Here a case must see all that a bug leads to. */
static void run_to_end(struct mock *mock)
{
	guard(spinlock_bh)(&mock->lock);
	while (mock_advance(mock))
		continue;
}

static int poll_cq(struct ib_cq *ib, int limit, struct ib_wc *wcs)
{
	int count;

	run_to_end(to_mock(ib->device));
	if (device_has(ib->device, BUG_POLLS_TOO_MANY))
		limit++;
	count = mock_cq_ops.poll_cq(ib, limit, wcs);
	if (count && device_has(ib->device, BUG_STAYS_ARMED))
		mock_cq_ops.req_notify_cq(ib, IB_CQ_NEXT_COMP);
	return count;
}

static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags flags)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_cq *cq = to_mock_cq(ib);
	bool solicited = flags & IB_CQ_SOLICITED;
	int missed;

	scoped_guard(spinlock_bh, &mock->lock)
	{
		if (!cq->armed || mock_has_bug(mock, BUG_LAST_ARMING_WINS))
			cq->solicited_only = solicited;
		else if (!mock_has_bug(mock, BUG_FIRST_ARMING_WINS))
			cq->solicited_only &= solicited;
	}
	missed = mock_cq_ops.req_notify_cq(ib, flags);
	if (mock_has_bug(mock, BUG_NEVER_REPORTS_MISSED))
		return 0;
	return mock_has_bug(mock, BUG_ALWAYS_REPORTS_MISSED) ? 1 : missed;
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct mock_qp *qp = to_mock_qp(ib);
	int ret;

	if (device_has(ib->device, BUG_QUEUES_ONE_SHORT)) {
		struct ib_qp_init_attr smaller = *init;

		smaller.cap.max_send_wr--;
		smaller.cap.max_recv_wr--;
		ret = mock_qp_ops.create_qp(ib, &smaller, udata);
	} else {
		ret = mock_qp_ops.create_qp(ib, init, udata);
	}
	qp->signals_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	return ret;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	scoped_guard(spinlock_bh, &to_mock(ib->device)->lock) mock_iwarp_close(to_mock_qp(ib));
	return mock_qp_ops.destroy_qp(ib, udata);
}

static void empty_ring(struct mock_ring *ring)
{
	ring->done = ring->posted;
	ring->freed = ring->posted;
}

static void finish_late_moves(struct mock_qp *qp)
{
	if (qp->error_pending)
		qp->attr.qp_state = IB_QPS_ERR;
	qp->error_pending = false;
	qp->attr.sq_draining = false;
}

static void enter_state(struct mock *mock, struct mock_qp *qp, const struct ib_qp_attr *attr,
			int mask)
{
	guard(spinlock_bh)(&mock->lock);
	finish_late_moves(qp);
	switch (qp->attr.qp_state) {
	case IB_QPS_RESET:
		if (mock_has_bug(mock, BUG_RESET_KEEPS_WRS))
			break;
		empty_ring(&qp->sq);
		empty_ring(&qp->own.ring);
		break;
	case IB_QPS_SQD:
		qp->stalled = !mock_has_bug(mock, BUG_SENDS_IN_SQD);
		qp->attr.sq_draining = mock_has_bug(mock, BUG_MOVES_LATE);
		if (mask & IB_QP_EN_SQD_ASYNC_NOTIFY && attr->en_sqd_async_notify)
			mock_raise_qp_event(qp, IB_EVENT_SQ_DRAINED);
		break;
	case IB_QPS_ERR:
		mock_iwarp_close(qp);
		if (qp->ib.srq)
			mock_raise_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
		if (mock_has_bug(mock, BUG_FLUSHES_SRQ))
			empty_ring(&qp->rq->ring);
		break;
	default:
		break;
	}
}

static bool has_invalid_attr(struct mock *mock, const struct ib_qp_attr *attr, int mask)
{
	u32 limit = mock->personality->max_outs;

	if (mask & IB_QP_PATH_MTU && attr->path_mtu == IB_MTU_256)
		return mock_has_bug(mock, BUG_REFUSES_SMALL_MTU);
	return (mask & IB_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic > 2 * limit) ||
	       (mask & IB_QP_MAX_DEST_RD_ATOMIC && attr->max_dest_rd_atomic > limit);
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_qp *qp = to_mock_qp(ib);
	struct ib_qp_attr wanted = *attr;
	int ret = -EINVAL;

	if (mock_has_bug(mock, BUG_IGNORES_QP_RIGHTS))
		wanted.qp_access_flags |= IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ |
					  IB_ACCESS_REMOTE_ATOMIC;
	if (mock_has_bug(mock, BUG_RESET_KEEPS_PSN) && qp->attr.rq_psn)
		wanted.rq_psn = qp->attr.rq_psn;
	if (qp->attr.sq_draining && attr->qp_state == IB_QPS_RTS)
		return -EINVAL;
	if (!has_invalid_attr(mock, attr, mask))
		ret = mock_qp_ops.modify_qp(ib, &wanted, mask, udata);
	if (ret)
		return mock_has_bug(mock, BUG_ACCEPTS_ANY_MOVE) ? 0 : ret;
	if (mask & IB_QP_STATE)
		enter_state(mock, qp, attr, mask);
	run_to_end(mock);
	return 0;
}

static int query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct mock *mock = to_mock(ib->device);

	guard(spinlock_bh)(&mock->lock);
	*attr = to_mock_qp(ib)->attr;
	finish_late_moves(to_mock_qp(ib));
	if (mock_has_bug(mock, BUG_QUERIES_NO_STATE))
		attr->qp_state = IB_QPS_RESET;
	if (mock_has_bug(mock, BUG_QUERIES_NO_RNR_RETRY))
		attr->rnr_retry = 0;
	return 0;
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_qp *qp = to_mock_qp(ib);
	int ret;

	if (mock_has_bug(mock, BUG_SENDS_ANY_OPCODE) && ib->qp_type != IB_QPT_RC)
		((struct ib_send_wr *)wr)->opcode = IB_WR_SEND;
	if (mock_has_bug(mock, BUG_SENDS_IN_RTR) && qp->attr.qp_state == IB_QPS_RTR) {
		qp->attr.qp_state = IB_QPS_RTS;
		qp->attr.sq_psn = qp->attr.rq_psn;
	}
	if (!mock_has_bug(mock, BUG_HANDLER_IN_POST)) {
		ret = mock_post_ops.post_send(ib, wr, bad);
	} else {
		/* The work item must not get there first. */
		disable_work_sync(&mock->hardware);
		ret = mock_post_ops.post_send(ib, wr, bad);
		run_to_end(mock);
		enable_work(&mock->hardware);
	}
	if (ret && mock_has_bug(mock, BUG_BLAMES_FIRST_WR))
		*bad = wr;
	return ret;
}

/* The plain mock takes no receive before RTS, as no job has a use for that. */
static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_qp *qp = to_mock_qp(ib);
	int ret;

	if (qp->attr.qp_state == IB_QPS_RESET || mock_has_bug(mock, BUG_REFUSES_EARLY_RECV))
		return mock_post_ops.post_recv(ib, wr, bad);
	if (qp->attr.qp_state == IB_QPS_ERR && mock_has_bug(mock, BUG_DROPS_RECV_IN_ERR))
		return 0;
	ret = mock_rq_post(mock, &qp->own, wr, bad);
	if (ret && mock_has_bug(mock, BUG_BLAMES_FIRST_WR))
		*bad = wr;

	guard(spinlock_bh)(&mock->lock);
	mock_ring_doorbell(mock);
	return ret;
}

static int create_srq(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	int ret = mock_srq_ops.create_srq(ib, init, udata);

	if (device_has(ib->device, BUG_QUEUES_ONE_SHORT))
		to_mock_srq(ib)->rq.ring.size--;
	return ret;
}

static int resize_srq(struct mock *mock, struct mock_rq *rq, u32 size)
{
	struct mock_rq larger = { .ring = rq->ring };
	int ret = mock_rq_init(mock, &larger, size, rq->max_sge);

	if (ret)
		return ret;
	scoped_guard(spinlock_bh, &mock->lock)
	{
		if (mock_has_bug(mock, BUG_RESIZE_LOSES_WRS))
			empty_ring(&larger.ring);
		for (u32 i = larger.ring.done; i != larger.ring.posted; i++)
			larger.recvs[i % size] = rq->recvs[i % rq->ring.size];
		swap(*rq, larger);
	}
	kvfree(larger.recvs);
	return 0;
}

static int modify_srq(struct ib_srq *ib, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		      struct ib_udata *udata)
{
	struct mock_srq *srq = to_mock_srq(ib);

	if (mask & IB_SRQ_LIMIT)
		srq->limit = attr->srq_limit;
	return mask & IB_SRQ_MAX_WR ? resize_srq(to_mock(ib->device), &srq->rq, attr->max_wr) : 0;
}

static int query_srq(struct ib_srq *ib, struct ib_srq_attr *attr)
{
	const struct mock_srq *srq = to_mock_srq(ib);

	*attr = (struct ib_srq_attr){ srq->rq.ring.size, srq->rq.max_sge, srq->limit };
	return 0;
}

static int map_mr_sg(struct ib_mr *mr, struct scatterlist *list, int count, unsigned int *offset)
{
	struct mock *mock = to_mock(mr->device);
	int mapped;

	if (mock_has_bug(mock, BUG_KEEPS_FIRST_MAPPING) && mr->length)
		return count;
	if (mock_has_bug(mock, BUG_IGNORES_SG_OFFSET))
		offset = NULL;
	mapped = mock_mr_ops.map_mr_sg(mr, list, count, offset);
	if (mock_has_bug(mock, BUG_LOSES_PAGE_OFFSET))
		mr->iova &= PAGE_MASK;
	if (mock_has_bug(mock, BUG_ASSUMES_BASE_PAGES))
		mr->page_size = PAGE_SIZE;
	return mock_has_bug(mock, BUG_CLAIMS_WHOLE_LIST) ? count : mapped;
}

/* With the bug, the first MR that is deregistered lives until the second is. */
static void free_kept_mr(struct mock *mock)
{
	if (mock->kept_mr)
		mock_mr_ops.dereg_mr(mock->kept_mr, NULL);
	mock->kept_mr = NULL;
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	struct mock *mock = to_mock(mr->device);

	if (!mock_has_bug(mock, BUG_KEEPS_DEREGISTERED) || mock->kept_mr) {
		free_kept_mr(mock);
		return mock_mr_ops.dereg_mr(mr, udata);
	}
	mock->kept_mr = mr;
	return 0;
}

static void drain_nothing(struct ib_qp *qp)
{
}

void mock_complete(struct mock *mock)
{
	struct ib_device_attr *attrs = &mock->ib.attrs;

	mock->complete = true;
	attrs->device_cap_flags |= IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_SRQ_RESIZE;
	attrs->kernel_cap_flags |= IBK_SG_GAPS_REG;
	attrs->max_srq_sge = attrs->max_recv_sge;

	mock->ib.ops.create_cq = create_cq;
	mock->ib.ops.poll_cq = poll_cq;
	mock->ib.ops.req_notify_cq = req_notify_cq;
	mock->ib.ops.create_qp = create_qp;
	mock->ib.ops.destroy_qp = destroy_qp;
	mock->ib.ops.modify_qp = modify_qp;
	mock->ib.ops.query_qp = query_qp;
	mock->ib.ops.post_send = post_send;
	mock->ib.ops.post_recv = post_recv;
	mock->ib.ops.create_srq = create_srq;
	mock->ib.ops.modify_srq = modify_srq;
	mock->ib.ops.query_srq = query_srq;
	mock->ib.ops.map_mr_sg = map_mr_sg;
	mock->ib.ops.dereg_mr = dereg_mr;
}

void mock_add_bug(struct mock *mock, enum mock_bug bug)
{
	struct ib_device_attr *attrs = &mock->ib.attrs;

	mock->script.bug = bug;
	mock->ib.ops.drain_sq = bug == BUG_DRAINS_NOTHING ? drain_nothing : NULL;
	mock->ib.ops.drain_rq = mock->ib.ops.drain_sq;
	if (bug != BUG_ADVERTISES_ONE_MORE)
		return;
	attrs->max_fast_reg_page_list_len++;
	attrs->max_qp_wr++;
	attrs->max_srq_wr++;
	attrs->max_cqe++;
	attrs->max_qp_rd_atom++;
}
