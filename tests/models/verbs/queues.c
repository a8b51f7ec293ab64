// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* CQs, QPs and SRQs, which hold exactly as much as was asked for. */
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "model.h"

struct cqe {
	struct ibv_wc wc;
	struct ring *ring; /* NULL once the QP is gone */
	u32 frees;
};

struct cq {
	struct ibv_cq_ex ex;
	struct cqe *entries;
	u32 head;
	u32 tail;
	bool armed;
	struct ibv_wc current; /* for the extended API */
};

struct channel {
	struct ibv_comp_channel ibv;
	struct ibv_cq *cq; /* it has only one */
};

static struct qp *qps;
static u32 last_qpn = 1;

static struct cq *to_cq(void *cq)
{
	return cq;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	struct channel *channel = model_alloc(1, sizeof(*channel));

	channel->ibv.context = context;
	channel->ibv.fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
	return &channel->ibv;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	close(channel->fd);
	free(channel);
	return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **context)
{
	eventfd_t count;

	*cq = container_of(channel, struct channel, ibv)->cq;
	return eventfd_read(channel->fd, &count);
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int count)
{
}

void model_complete(struct ibv_cq *ibv, struct ring *ring, const struct ibv_wc *wc)
{
	struct cq *cq = to_cq(ibv);

	if (cq->head - cq->tail == (u32)ibv->cqe) {
		fputs("verbs model: a CQ has overrun\n", stderr);
		abort();
	}
	cq->entries[cq->head++ % ibv->cqe] = (struct cqe){ *wc, ring, ring->done };
	if (cq->armed)
		eventfd_write(ibv->channel->fd, 1);
	cq->armed = false;
}

static int poll_cq(struct ibv_cq *ibv, int limit, struct ibv_wc *wcs)
{
	LOCKED();
	struct cq *cq = to_cq(ibv);
	int count = 0;

	while (count < limit && cq->tail != cq->head) {
		struct cqe *entry = &cq->entries[cq->tail++ % ibv->cqe];

		if (!entry->ring)
			continue;
		entry->ring->freed = entry->frees;
		wcs[count++] = entry->wc;
	}
	return count;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	LOCKED();

	to_cq(cq)->armed = true;
	return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *cq_context,
			     struct ibv_comp_channel *channel, int vector)
{
	struct cq *cq = model_alloc(1, sizeof(*cq));

	cq->ex.context = context;
	cq->ex.channel = channel;
	cq->ex.cqe = size;
	cq->entries = model_alloc(size, sizeof(*cq->entries));
	if (channel)
		container_of(channel, struct channel, ibv)->cq = ibv_cq_ex_to_cq(&cq->ex);
	return ibv_cq_ex_to_cq(&cq->ex);
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	free(to_cq(cq)->entries);
	free(cq);
	return 0;
}

static int next_poll(struct ibv_cq_ex *cq)
{
	struct ibv_wc *wc = &to_cq(cq)->current;
	int count = poll_cq(ibv_cq_ex_to_cq(cq), 1, wc);

	cq->wr_id = wc->wr_id;
	cq->status = wc->status;
	return count ? 0 : ENOENT;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	return next_poll(cq);
}

static void end_poll(struct ibv_cq_ex *cq)
{
}

#define READER(type, member)                            \
	static type read_##member(struct ibv_cq_ex *cq) \
	{                                               \
		return to_cq(cq)->current.member;       \
	}

READER(enum ibv_wc_opcode, opcode)
READER(u32, vendor_err)
READER(u32, byte_len)
READER(__be32, imm_data)
READER(unsigned int, wc_flags)

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct cq *cq = to_cq(ibv_create_cq(context, (int)attr->cqe, NULL, attr->channel, 0));

	cq->ex.start_poll = start_poll;
	cq->ex.next_poll = next_poll;
	cq->ex.end_poll = end_poll;
	cq->ex.read_opcode = read_opcode;
	cq->ex.read_vendor_err = read_vendor_err;
	cq->ex.read_byte_len = read_byte_len;
	cq->ex.read_imm_data = read_imm_data;
	cq->ex.read_wc_flags = read_wc_flags;
	return &cq->ex;
}

static void rq_init(struct rq *rq, u32 size, u32 max_sge)
{
	rq->ring.size = size;
	rq->max_sge = max_sge;
	rq->recvs = model_alloc(size, sizeof(*rq->recvs));
	rq->sges = model_alloc((size_t)size * max_sge, sizeof(*rq->sges));
}

static int rq_post(struct rq *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	LOCKED();

	for (; wr; wr = wr->next) {
		struct ibv_sge *sges;
		size_t index;

		*bad = wr;
		if ((u32)wr->num_sge > rq->max_sge)
			return -EINVAL;
		if (rq->ring.posted - rq->ring.freed == rq->ring.size)
			return -ENOMEM;
		index = rq->ring.posted++ % rq->ring.size;
		sges = memcpy(&rq->sges[index * rq->max_sge], wr->sg_list,
			      wr->num_sge * sizeof(*sges));
		rq->recvs[index] = (struct recv){ wr->wr_id, wr->num_sge, sges };
	}
	return 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return -rq_post(&to_qp(qp)->own, wr, bad);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return -rq_post(&container_of(srq, struct srq, ibv)->rq, wr, bad);
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	struct srq *srq;

	if (!has(SRQ))
		return fail(EOPNOTSUPP);
	srq = model_alloc(1, sizeof(*srq));
	srq->ibv.context = pd->context;
	rq_init(&srq->rq, init->attr.max_wr, init->attr.max_sge);
	return &srq->ibv;
}

int ibv_destroy_srq(struct ibv_srq *ibv)
{
	struct srq *srq = container_of(ibv, struct srq, ibv);

	free(srq->rq.recvs);
	free(srq->rq.sges);
	free(srq);
	return 0;
}

/* mlx5 has 2 MiB for a send queue, and makes each WQE as large as the largest. */
static bool fits_in_blocks(const struct ibv_qp_cap *cap)
{
	u32 sges = 16 * cap->max_send_sge, inlined = 4 + cap->max_inline_data;
	u32 blocks = (32 + (sges > inlined ? sges : inlined) + 63) / 64;

	return cap->max_send_wr * blocks <= 32768;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	LOCKED();
	const struct provider *provider = model_provider;
	const struct ibv_qp_cap *cap = &init->cap;
	struct qp *qp;

	if (!(provider->qp_types & BIT(init->qp_type)))
		return fail(EOPNOTSUPP);
	if (cap->max_send_wr > provider->max_depth || cap->max_recv_wr > provider->max_depth ||
	    cap->max_send_sge > provider->max_sge || cap->max_recv_sge > provider->max_sge ||
	    cap->max_inline_data > provider->max_inline ||
	    (has(SQ_IN_BLOCKS) && !fits_in_blocks(cap)))
		return fail(EINVAL);

	qp = model_alloc(1, sizeof(*qp));
	qp->ex.qp_base = (struct ibv_qp){
		.context = pd->context,
		.pd = pd,
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.qp_num = ++last_qpn,
		.qp_type = init->qp_type,
	};
	qp->cap = *cap;
	qp->sq.size = cap->max_send_wr;
	rq_init(&qp->own, init->srq ? 0 : cap->max_recv_wr, cap->max_recv_sge);
	qp->rq = init->srq ? &container_of(init->srq, struct srq, ibv)->rq : &qp->own;
	qp->next = qps;
	qps = qp;
	return &qp->ex.qp_base;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init)
{
	struct ibv_qp *qp = ibv_create_qp(init->pd, (struct ibv_qp_init_attr *)init);

	if (qp)
		model_set_wr_ops(&to_qp(qp)->ex);
	return qp;
}

static void forget_qp(struct ibv_cq *ibv, struct qp *qp)
{
	struct cq *cq = to_cq(ibv);

	for (u32 i = cq->tail; i != cq->head; i++)
		if (cq->entries[i % ibv->cqe].wc.qp_num == qp->ex.qp_base.qp_num)
			cq->entries[i % ibv->cqe].ring = NULL;
}

int ibv_destroy_qp(struct ibv_qp *ibv)
{
	LOCKED();
	struct qp *qp = to_qp(ibv), **link = &qps;

	while (*link != qp)
		link = &(*link)->next;
	*link = qp->next;
	forget_qp(ibv->send_cq, qp);
	forget_qp(ibv->recv_cq, qp);
	free(qp->own.recvs);
	free(qp->own.sges);
	free(qp->batch);
	free(qp);
	return 0;
}

struct qp *model_find_qp(u32 number)
{
	struct qp *qp = qps;

	while (qp && qp->ex.qp_base.qp_num != number)
		qp = qp->next;
	return qp;
}

/* As on cxgb4, the device may have one pool of outstanding reads for all its QPs. */
int model_take_ird(struct qp *qp, u32 ird)
{
	u32 total = ird;

	if (ird > model_provider->max_outs)
		return -EINVAL;
	for (struct qp *other = qps; other; other = other->next)
		total += other->ird;
	if (model_provider->max_total_outs && total > model_provider->max_total_outs)
		return -ENOMEM;
	qp->ird = ird;
	return 0;
}

int ibv_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	LOCKED();
	struct qp *qp = to_qp(ibv);

	if (mask & IBV_QP_STATE)
		ibv->state = attr->qp_state;
	if (mask & IBV_QP_DEST_QPN)
		qp->peer = attr->dest_qp_num;
	if (mask & IBV_QP_ACCESS_FLAGS)
		qp->access = attr->qp_access_flags;
	return mask & IBV_QP_MAX_DEST_RD_ATOMIC ? -model_take_ird(qp, attr->max_dest_rd_atomic) : 0;
}

void model_set_queue_ops(struct verbs_context *context)
{
	struct ibv_context_ops *ops = &context->context.ops;

	ops->poll_cq = poll_cq;
	ops->req_notify_cq = req_notify_cq;
	ops->post_send = model_post_send;
	ops->post_recv = post_recv;
	ops->post_srq_recv = post_srq_recv;
	if (has(EXTENDED_CQ))
		context->create_cq_ex = create_cq_ex;
	if (has(WR_API))
		context->create_qp_ex = create_qp_ex;
}
