// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine on libibverbs: set-up and teardown, in order. */
#include <fcntl.h>

#include "backends/verbs/datapath.h"

#include "engine/drive.h"

#define to_ctx(of_job) container_of(of_job, struct rkp_ctx, base.job)

static int created(struct rkp_ctx *ctx, enum rdmakperf_step step, const void *object)
{
	return rkp_job_end_step(&ctx->base.job, step, object ? 0 : rkp_errno());
}

static int open_device(struct rkp_ctx *ctx)
{
	if (ctx->base.job.spec.conn.rdma_cm)
		return rkp_cm_bind(ctx);
	ctx->context = rkp_verbs_open_device(ctx->base.job.place.device);
	return created(ctx, RDMAKPERF_STEP_OPEN_DEVICE, ctx->context);
}

static void create_cq(struct rkp_ctx *ctx)
{
	const struct rkp_job *job = &ctx->base.job;
	struct ibv_cq_init_attr_ex attr = {
		.cqe = rkp_setup_cq_entries(&job->setup),
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM,
	};

	if (rkp_spec_sleeps(&job->spec)) {
		ctx->events = ibv_create_comp_channel(ctx->context);
		if (!ctx->events)
			return;
	}
	attr.channel = ctx->events;
	attr.comp_vector = job->place.cpu % max(ctx->context->num_comp_vectors, 1);
	if (!job->spec.user.use_old_post_send)
		ctx->extended_cq = ibv_create_cq_ex(ctx->context, &attr);
	ctx->cq = ctx->extended_cq ? ibv_cq_ex_to_cq(ctx->extended_cq) :
				     ibv_create_cq(ctx->context, (int)attr.cqe, NULL, attr.channel,
						   (int)attr.comp_vector);
}

static int create_srq(struct rkp_ctx *ctx)
{
	const struct rkp_setup *setup = &ctx->base.job.setup;
	struct ibv_srq_init_attr init = { .attr = { setup->qps * setup->cap.max_recv_wr, 1, 0 } };

	if (!setup->srq)
		return 0;
	ctx->srq = ibv_create_srq(ctx->pd, &init);
	return created(ctx, RDMAKPERF_STEP_CREATE_QP, ctx->srq);
}

/* A window's requests are made only for ibv_post_send(). */
static bool may_extend_qps(const struct rkp_ctx *ctx)
{
	const struct rkp_job *job = &ctx->base.job;

	return !job->spec.user.use_old_post_send && !rkp_uses_windows(ctx) &&
	       !(ctx->facts.miscounts_lists && job->setup.cap.max_send_sge > 1);
}

static int create_queues(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;

	ctx->pd = ibv_alloc_pd(ctx->context);
	if (created(ctx, RDMAKPERF_STEP_ALLOC_PD, ctx->pd))
		return -ECANCELED;
	ctx->extended_qps = may_extend_qps(ctx);
	create_cq(ctx);
	if (created(ctx, RDMAKPERF_STEP_CREATE_CQ, ctx->cq) || create_srq(ctx))
		return -ECANCELED;
	ctx->qps = rkp_calloc(job->setup.qps, sizeof(struct ibv_qp *));
	if (rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY,
			     ctx->qps ? rkp_lane_create(&ctx->lane, job, ctx) : -ENOMEM))
		return -ECANCELED;
	return job->spec.conn.rdma_cm ? rkp_cm_open(ctx) : rkp_qps_open(ctx);
}

static int verbs_open(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);

	return open_device(ctx)			?:
		       create_queues(ctx)	?:
		       rkp_memory_register(ctx) ?:
		       rkp_job_end_step(job, RDMAKPERF_STEP_REGISTER_MEMORY, rkp_ios_create(ctx));
}

static int verbs_connect(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);
	int ret = job->spec.conn.rdma_cm ? rkp_cm_connect(ctx) : rkp_qps_connect(ctx);

	return ret ?: rkp_lane_prepare(&ctx->lane);
}

static int verbs_run(struct rkp_job *job)
{
	return rkp_lane_run(&to_ctx(job)->lane);
}

static void collect_events(struct rkp_ctx *ctx)
{
	struct ibv_async_event event;

	if (fcntl(ctx->context->async_fd, F_SETFL, O_NONBLOCK))
		return;
	while (!ibv_get_async_event(ctx->context, &event)) {
		if (event.event_type != IBV_EVENT_COMM_EST &&
		    event.event_type != IBV_EVENT_QP_LAST_WQE_REACHED)
			rkp_job_record_event(&ctx->base.job, event.event_type);
		ibv_ack_async_event(&event);
	}
}

static void verbs_release(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);

	if (ctx->context)
		collect_events(ctx);
	/* A QP cannot go while a window is bound to it. */
	rkp_ios_destroy(ctx);
	if (job->spec.conn.rdma_cm)
		rkp_cm_destroy_qps(ctx);
	else
		rkp_qps_destroy(ctx);
	if (ctx->srq)
		ibv_destroy_srq(ctx->srq);
	rkp_memory_release(ctx);
	rkp_lane_destroy(&ctx->lane);
	rkp_free(ctx->qps);
	if (ctx->cq)
		ibv_destroy_cq(ctx->cq);
	if (ctx->events)
		ibv_destroy_comp_channel(ctx->events);
	if (ctx->pd)
		ibv_dealloc_pd(ctx->pd);
	if (job->spec.conn.rdma_cm)
		rkp_cm_unbind(ctx);
	else if (ctx->context)
		ibv_close_device(ctx->context);
}

const struct rkp_job_ops rkp_verbs_job_ops = {
	.open = verbs_open,
	.connect = verbs_connect,
	.run = verbs_run,
	.release = verbs_release,
};
