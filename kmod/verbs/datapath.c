// SPDX-License-Identifier: GPL-2.0
/* The engine on kernel verbs: set-up and teardown, in order. */
#include "verbs/datapath.h"

#include "engine/drive.h"

#define to_ctx(of_job) container_of(of_job, struct rkp_ctx, job)

static int open_device(struct rkp_ctx *ctx)
{
	ctx->ib = rkp_device_claim(&ctx->claim, &ctx->job, ctx->net);
	if (!ctx->ib)
		return -ENODEV;
	return rdma_is_port_valid(ctx->ib, ctx->job.place.port) ? 0 : -EINVAL;
}

static int alloc_pd(struct rkp_ctx *ctx)
{
	struct ib_pd *pd = ib_alloc_pd(ctx->ib, 0);

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	ctx->pd = pd;
	return 0;
}

static void note_event(struct ib_event *event, void *job)
{
	rkp_job_record_event(job, event->event);
}

static void note_completion(struct ib_cq *cq, void *job)
{
	rkp_waiter_notify(&to_ctx(job)->waiter);
}

/* A bare CQ polled by its thread is the twin of what libibverbs offers. */
static int create_cq(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	struct ib_cq_init_attr attr = { .cqe = rkp_setup_cq_entries(&job->setup) };
	int ret = rkp_waiter_init(&ctx->waiter, &ctx->lane, job->setup.poll, rkp_lane_poll);
	struct ib_cq *cq;

	if (ret)
		return ret;
	/* Lanes take their interrupts apart, as a ULP's queues do. */
	attr.comp_vector = job->place.cpu % max(ctx->ib->num_comp_vectors, 1);
	cq = ib_create_cq(ctx->ib, note_completion, note_event, job, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	ctx->cq = cq;
	ctx->waiter.cq = cq;
	return 0;
}

static int create_srq(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	struct ib_srq_init_attr init = {
		.event_handler = note_event,
		.srq_context = job,
		.attr = { .max_wr = job->setup.qps * job->setup.cap.max_recv_wr, .max_sge = 1 },
	};
	struct ib_srq *srq = job->setup.srq ? ib_create_srq(ctx->pd, &init) : NULL;

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	ctx->srq = srq;
	return 0;
}

static int alloc_memory(struct rkp_ctx *ctx)
{
	const struct rkp_area *areas = ctx->job.setup.areas;
	int ret;

	ctx->qps = rkp_calloc(ctx->job.setup.qps, sizeof(*ctx->qps));
	ret = ctx->qps ? rkp_lane_create(&ctx->lane, &ctx->job, ctx) : -ENOMEM;
	for (int i = 0; i < RKP_NR_AREAS && !ret; i++)
		if (areas[i].bytes)
			ret = rkp_buffer_alloc(&ctx->buffers[i], ctx->ib, &areas[i],
					       ctx->job.setup.no_cpu_access);
	return ret ?: rkp_ios_create(ctx);
}

static int verbs_open(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);

	if (rkp_job_end_step(job, RDMAKPERF_STEP_OPEN_DEVICE, open_device(ctx)) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_PD, alloc_pd(ctx)) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_CQ, create_cq(ctx)) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_QP, create_srq(ctx)) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, alloc_memory(ctx)))
		return -ECANCELED;
	return job->spec.conn.rdma_cm ? rkp_cm_open(ctx) : rkp_qps_open(ctx);
}

/* No receive is posted yet, so the next completion can only be this one's. */
static int register_area(struct rkp_ctx *ctx, enum rkp_area_id area)
{
	struct rkp_job *job = &ctx->job;
	u64 deadline = rkp_clock_ns() + job->spec.timeout_ns;
	struct ib_wc wc;
	int ret;

	ret = rkp_buffer_register(&ctx->buffers[area], &job->setup.areas[area],
				  ctx->registrar ?: ctx->qps[0]);
	while (!ret && !READ_ONCE(job->stop)) {
		ret = ib_poll_cq(ctx->cq, 1, &wc);
		if (!ret && rkp_clock_ns() > deadline)
			ret = -ETIMEDOUT;
		if (!ret)
			usleep_range(20, 100);
	}
	if (rkp_job_end_step(job, RDMAKPERF_STEP_REGISTER_MEMORY, min(ret, 0)))
		return -ECANCELED;
	if (wc.status == IB_WC_SUCCESS)
		return 0;
	job->error.detail = wc.vendor_err;
	return rkp_job_fail(job, RDMAKPERF_CAUSE_COMPLETION, wc.status);
}

static int register_memory(struct rkp_ctx *ctx)
{
	for (int i = 0; i < RKP_NR_AREAS; i++) {
		const struct rkp_buffer *buffer = &ctx->buffers[i];

		if (!ctx->job.setup.areas[i].bytes || buffer->unmapped)
			continue;
		if (register_area(ctx, i))
			return -ECANCELED;
		rkp_job_advertise_mr(&ctx->job, i, buffer->iova, buffer->mr->rkey,
				     BIT(buffer->chunk_shift));
	}
	return 0;
}

static int verbs_connect(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);
	int ret = job->spec.conn.rdma_cm ? rkp_cm_connect(ctx) : rkp_qps_connect(ctx);

	return ret ?: register_memory(ctx) ?: rkp_lane_prepare(&ctx->lane);
}

static int verbs_run(struct rkp_job *job)
{
	return rkp_lane_run(&to_ctx(job)->lane);
}

static void verbs_release(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);

	rkp_ios_quiesce(ctx);
	if (job->spec.conn.rdma_cm)
		rkp_cm_destroy(ctx);
	else
		rkp_qps_destroy(ctx);
	if (ctx->srq)
		ib_destroy_srq(ctx->srq);
	rkp_ios_destroy(ctx);
	for (int i = 0; i < RKP_NR_AREAS; i++)
		rkp_buffer_free(&ctx->buffers[i]);
	rkp_lane_destroy(&ctx->lane);
	rkp_free(ctx->qps);
	if (ctx->cq)
		ib_destroy_cq(ctx->cq);
	rkp_waiter_destroy(&ctx->waiter);
	if (ctx->pd)
		ib_dealloc_pd(ctx->pd);
	rkp_device_release(&ctx->claim);
}

const struct rkp_job_ops rkp_verbs_job_ops = {
	.open = verbs_open,
	.connect = verbs_connect,
	.run = verbs_run,
	.release = verbs_release,
};
