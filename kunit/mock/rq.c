// SPDX-License-Identifier: GPL-2.0
/* The mock's receive queues, a QP's own or shared. */
#include "internal.h"

int mock_rq_init(struct mock *mock, struct mock_rq *rq, u32 size, u32 max_sge)
{
	if (size > mock->personality->max_depth || max_sge > mock->personality->max_recv_sge)
		return -EINVAL;
	rq->ring.size = size;
	rq->max_sge = max_sge;
	rq->recvs = kvcalloc(size, sizeof(*rq->recvs), GFP_KERNEL);
	return rq->recvs ? 0 : -ENOMEM;
}

static int queue_recv(struct mock *mock, struct mock_rq *rq, const struct ib_recv_wr *wr)
{
	struct mock_recv_wqe recv = { .id = wr->wr_id };
	struct mock_ring *ring = &rq->ring;

	if (mock_violation(mock, mock_sgl_init(&recv.list, wr->sg_list, wr->num_sge, rq->max_sge)))
		return -EINVAL;
	if (ring->posted - ring->freed == ring->size) {
		mock_violation(mock, MOCK_RECV_OVERFLOW);
		return -ENOMEM;
	}
	mock_adjust_recv(mock, &recv.list);
	rq->recvs[ring->posted++ % ring->size] = recv;
	return 0;
}

int mock_rq_post(struct mock *mock, struct mock_rq *rq, const struct ib_recv_wr *wr,
		 const struct ib_recv_wr **bad)
{
	guard(spinlock_bh)(&mock->lock);
	for (; wr; wr = wr->next) {
		int ret = queue_recv(mock, rq, wr);

		if (ret) {
			*bad = wr;
			return ret;
		}
	}
	return 0;
}

static int create_srq(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct mock *mock = to_mock(ib->device);
	int ret;

	if (init->attr.max_wr > mock->personality->max_srq_depth)
		return -EINVAL;
	if (mock_call_fails(mock))
		return -ENOMEM;
	ret = mock_rq_init(mock, &to_mock_srq(ib)->rq, init->attr.max_wr, init->attr.max_sge);
	if (!ret)
		mock_add_object(mock);
	return ret;
}

static int destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	kvfree(to_mock_srq(ib)->rq.recvs);
	mock_remove_object(to_mock(ib->device));
	return 0;
}

static int post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	return mock_rq_post(to_mock(ib->device), &to_mock_srq(ib)->rq, wr, bad);
}

const struct ib_device_ops mock_srq_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	.post_srq_recv = post_srq_recv,
	INIT_RDMA_OBJ_SIZE(ib_srq, mock_srq, ib),
};
