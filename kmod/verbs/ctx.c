// SPDX-License-Identifier: GPL-2.0
/* The order in which a job creates, connects and destroys its RDMA objects. */
#include "verbs/verbs.h"

static void async_event(struct ib_event *event, void *context)
{
	struct rkp_ctx *ctx = context;

	rkp_job_record_event(&ctx->job, event->event);
}

static int create_srq(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	struct ib_srq_init_attr init = {
		.event_handler = async_event,
		.srq_context = ctx,
		.attr = { .max_wr = job->setup.qps * job->setup.cap.max_recv_wr, .max_sge = 1 },
	};
	struct ib_srq *srq;

	if (!job->setup.srq)
		return 0;
	job->step = RDMAKPERF_STEP_CREATE_QP;
	srq = ib_create_srq(ctx->pd, &init);
	if (IS_ERR(srq))
		return PTR_ERR(srq);
	ctx->srq = srq;
	return 0;
}

static int alloc_buffers(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	int ret;

	for (int i = 0; i < RKP_NR_AREAS; i++) {
		const struct rkp_area *area = &job->setup.areas[i];
		struct rkp_buffer *buffer = &ctx->buffers[i];

		if (READ_ONCE(job->stop))
			return -ECANCELED;
		if (!area->bytes)
			continue;
		ret = rkp_buffer_alloc(buffer, ctx->ibdev, area, job->setup.no_cpu_access);
		if (ret)
			return ret;
		if (area->dma_lkey) {
			buffer->iova = (u64)i << RKP_DMA_AREA_SHIFT;
			buffer->lkey = ctx->pd->local_dma_lkey;
		}
	}
	return rkp_verbs_ios_create(ctx);
}

/* Creates everything that needs no peer. */
int rkp_verbs_open(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	struct ib_pd *pd;
	int ret;

	job->step = RDMAKPERF_STEP_OPEN_DEVICE;
	ret = rkp_device_get(ctx);
	if (ret)
		return ret;
	if (!rdma_is_port_valid(ctx->ibdev, job->place.port))
		return -EINVAL;

	job->step = RDMAKPERF_STEP_ALLOC_PD;
	pd = ib_alloc_pd(ctx->ibdev, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	ctx->pd = pd;

	job->step = RDMAKPERF_STEP_CREATE_CQ;
	ret = rkp_cq_create(&ctx->cq, ctx->ibdev, &ctx->lane);
	if (ret)
		return ret;
	ret = create_srq(ctx);
	if (ret)
		return ret;

	job->step = RDMAKPERF_STEP_ALLOC_MEMORY;
	ctx->qps = rkp_calloc(job->setup.qps, sizeof(*ctx->qps));
	if (!ctx->qps)
		return -ENOMEM;
	ret = rkp_requests_create(ctx);
	if (ret)
		return ret;
	rkp_job_time(job, &job->times.memory_ns);
	ret = alloc_buffers(ctx);
	rkp_job_time(job, &job->times.open_ns);
	if (ret)
		return ret;

	if (job->spec.conn.rdma_cm)
		return rkp_verbs_cm_create(ctx);
	return rkp_verbs_qps_create(ctx);
}

static int register_buffer(struct rkp_ctx *ctx, enum rkp_area_id id)
{
	struct rkp_buffer *buffer = &ctx->buffers[id];
	const struct ib_wc *wc = &ctx->cq.own_wc;
	struct rkp_job *job = &ctx->job;
	int ret;

	ret = rkp_buffer_register(buffer, &job->setup.areas[id], ctx->reg_qp ?: ctx->qps[0],
				  &ctx->cq.own_cqe);
	/* Some firmware of mlx5 forbids that access, and no attribute says so. */
	if (ret == -EINVAL && (job->setup.areas[id].access & RKP_REMOTE_ATOMIC))
		return rkp_job_fail(job, RDMAKPERF_CAUSE_REFUSED, EINVAL);
	if (ret)
		return ret;
	ctx->cq.nr_own++;
	ret = rkp_cq_wait_own(&ctx->cq, job->spec.timeout_ns, true);
	if (ret)
		return ret;
	if (wc->status != IB_WC_SUCCESS) {
		job->error.detail = wc->vendor_err;
		return rkp_job_fail(job, RDMAKPERF_CAUSE_COMPLETION, wc->status);
	}
	rkp_job_advertise_mr(job, id, buffer->iova, buffer->mr->rkey, buffer->mr->page_size);
	return 0;
}

/* Connects the QPs and then registers the buffers, which needs a QP in RTS. */
int rkp_verbs_connect(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	int ret;

	if (job->spec.conn.rdma_cm)
		ret = rkp_verbs_cm_connect(ctx);
	else
		ret = rkp_verbs_qps_connect(ctx);
	if (ret)
		return ret;
	ctx->connected = true;

	job->step = RDMAKPERF_STEP_REGISTER_MEMORY;
	rkp_job_time(job, &job->times.memory_ns);
	for (int i = 0; i < RKP_NR_AREAS; i++) {
		const struct rkp_area *area = &job->setup.areas[i];

		if (!area->bytes || area->dma_lkey || ctx->buffers[i].no_dma)
			continue;
		ret = register_buffer(ctx, i);
		if (ret)
			return ret;
	}
	return rkp_verbs_ios_alloc_mrs(ctx);
}

/* This is the only teardown path: for a finished job, a failed set-up and device removal. */
void rkp_verbs_release(struct rkp_ctx *ctx)
{
	bool drained = rkp_verbs_drain(ctx);

	rkp_verbs_ios_abort(ctx);
	if (ctx->job.spec.conn.rdma_cm)
		rkp_verbs_cm_destroy(ctx);
	else
		rkp_verbs_qps_destroy(ctx);
	rkp_free(ctx->qps);
	if (ctx->srq)
		ib_destroy_srq(ctx->srq);
	rkp_cq_destroy(&ctx->cq, drained);
	rkp_requests_destroy(ctx);
	rkp_verbs_ios_destroy(ctx);
	for (int i = 0; i < RKP_NR_AREAS; i++)
		rkp_buffer_free(&ctx->buffers[i]);
	if (ctx->pd)
		ib_dealloc_pd(ctx->pd);
	rkp_device_put(ctx);
}
