// SPDX-License-Identifier: GPL-2.0
/* The order in which a job creates, connects and destroys its RDMA objects. */
#include <linux/delay.h>

#include "verbs/verbs.h"

static void async_event(struct ib_event *event, void *context)
{
	struct rkp_ctx *ctx = context;

	rkp_job_record_event(&ctx->job, event->event);
}

static void cq_event(struct ib_cq *cq, void *context)
{
	struct rkp_ctx *ctx = context;

	rkp_poller_notify(&ctx->poller);
}

/* This is a bare CQ and not one from ib_alloc_cq(), to match what libibverbs offers. */
static int create_cq(struct rkp_ctx *ctx, int (*poll)(struct rkp_lane *lane))
{
	struct rkp_job *job = &ctx->job;
	struct ib_cq_init_attr attr = {
		.cqe = rkp_setup_cq_entries(&job->setup),
		/* Spread the lanes over the interrupt vectors, as a ULP spreads its queues. */
		.comp_vector = job->place.cpu % max(ctx->ibdev->num_comp_vectors, 1),
	};
	struct ib_cq *cq;
	int ret;

	job->step = RDMAKPERF_STEP_CREATE_CQ;
	ret = rkp_poller_init(&ctx->poller, &ctx->lane, job->setup.poll, poll);
	if (ret)
		return ret;
	cq = ib_create_cq(ctx->ibdev, cq_event, async_event, ctx, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	ctx->cq = cq;
	ctx->poller.cq = cq;
	return 0;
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

/* Creates everything that needs no peer. A softirq or workqueue calls @poll for completions. */
int rkp_verbs_open(struct rkp_ctx *ctx, int (*poll)(struct rkp_lane *lane))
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

	ret = create_cq(ctx, poll);
	if (ret)
		return ret;
	ret = create_srq(ctx);
	if (ret)
		return ret;

	job->step = RDMAKPERF_STEP_ALLOC_MEMORY;
	ctx->qps = rkp_calloc(job->setup.qps, sizeof(*ctx->qps));
	if (!ctx->qps)
		return -ENOMEM;
	for (int i = 0; i < RKP_NR_AREAS; i++) {
		if (READ_ONCE(job->stop))
			return -ECANCELED;
		if (!job->setup.areas[i].bytes)
			continue;
		ret = rkp_buffer_alloc(&ctx->buffers[i], ctx->ibdev, &job->setup.areas[i],
				       job->setup.no_cpu_access);
		if (ret)
			return ret;
	}
	ret = rkp_verbs_ios_create(ctx);
	if (ret)
		return ret;

	if (job->spec.conn.rdma_cm)
		return rkp_verbs_cm_create(ctx);
	return rkp_verbs_qps_create(ctx);
}

/* No receive is posted yet, so the next completion can only be that of the registration. */
static int wait_for_reg_mr(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	u64 deadline = rkp_clock_ns() + job->spec.timeout_ns;
	struct ib_wc wc;
	int ret;

	while (!(ret = ib_poll_cq(ctx->cq, 1, &wc)) && !READ_ONCE(job->stop)) {
		if (rkp_clock_ns() > deadline)
			return -ETIMEDOUT;
		usleep_range(20, 100);
	}
	if (ret < 0)
		return ret;
	if (READ_ONCE(job->stop))
		return -ECANCELED;
	if (wc.status == IB_WC_SUCCESS)
		return 0;
	job->error.detail = wc.vendor_err;
	return rkp_job_fail(job, RDMAKPERF_CAUSE_COMPLETION, wc.status);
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

	for (int i = 0; i < RKP_NR_AREAS; i++) {
		const struct rkp_area *area = &job->setup.areas[i];
		struct rkp_buffer *buffer = &ctx->buffers[i];

		if (!area->bytes || buffer->no_dma)
			continue;
		job->step = RDMAKPERF_STEP_REGISTER_MEMORY;
		ret = rkp_buffer_register(buffer, area, ctx->reg_qp ?: ctx->qps[0]);
		/* Some firmware of mlx5 forbids that access, and no attribute says so. */
		if (ret == -EINVAL && (area->access & RKP_REMOTE_ATOMIC))
			return rkp_job_fail(job, RDMAKPERF_CAUSE_REFUSED, EINVAL);
		if (ret)
			return ret;
		ret = wait_for_reg_mr(ctx);
		if (ret)
			return ret;
		rkp_job_advertise_mr(job, i, buffer->iova, buffer->mr->rkey,
				     BIT(buffer->page_shift));
	}
	return 0;
}

/* This is the only teardown path: for a finished job, a failed set-up and device removal. */
void rkp_verbs_release(struct rkp_ctx *ctx)
{
	rkp_verbs_ios_drain(ctx);
	if (ctx->job.spec.conn.rdma_cm)
		rkp_verbs_cm_destroy(ctx);
	else
		rkp_verbs_qps_destroy(ctx);
	rkp_free(ctx->qps);
	if (ctx->srq)
		ib_destroy_srq(ctx->srq);
	rkp_verbs_ios_destroy(ctx);
	for (int i = 0; i < RKP_NR_AREAS; i++)
		rkp_buffer_free(&ctx->buffers[i]);
	if (ctx->cq)
		ib_destroy_cq(ctx->cq);
	rkp_poller_destroy(&ctx->poller);
	if (ctx->pd)
		ib_dealloc_pd(ctx->pd);
	rkp_device_put(ctx);
}
