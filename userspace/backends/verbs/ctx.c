// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The order in which a job creates, connects and destroys its RDMA objects. */
#include <fcntl.h>

#include "backends/verbs/verbs.h"

static int moderate_cq(struct rkp_ctx *ctx)
{
	const struct rkp_cq_params *params = &ctx->base.job.spec.cq;
	struct ibv_modify_cq_attr attr = {
		.attr_mask = IBV_CQ_ATTR_MODERATE,
		.moderate = { params->cq_moderation_count, params->cq_moderation_us },
	};

	return -abs(ibv_modify_cq(ctx->cq, &attr));
}

static int create_cq(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	struct ibv_cq_init_attr_ex attr = {
		.cqe = rkp_setup_cq_entries(&job->setup),
		.comp_vector = rkp_job_comp_vector(job, ctx->context->num_comp_vectors),
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM,
	};

	job->step = RDMAKPERF_STEP_CREATE_CQ;
	if (rkp_spec_sleeps(&job->spec)) {
		ctx->comp_channel = ibv_create_comp_channel(ctx->context);
		if (!ctx->comp_channel)
			return rkp_errno();
		attr.channel = ctx->comp_channel;
		ctx->lane.counters.comp_vector = attr.comp_vector + 1;
	}
	if (!job->spec.user.use_old_post_send)
		ctx->extended_cq = ibv_create_cq_ex(ctx->context, &attr);
	if (ctx->extended_cq)
		ctx->cq = ibv_cq_ex_to_cq(ctx->extended_cq);
	else
		ctx->cq = ibv_create_cq(ctx->context, (int)attr.cqe, NULL, attr.channel,
					(int)attr.comp_vector);
	if (!ctx->cq)
		return rkp_errno();
	return job->spec.cq.cq_moderation == RDMAKPERF_MODERATION_FIXED ? moderate_cq(ctx) : 0;
}

/* Creates everything that needs no peer. Unlike in the kernel, that includes the MRs. */
int rkp_verbs_open(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	int ret;

	if (job->spec.conn.rdma_cm) {
		ret = rkp_verbs_cm_bind(ctx);
		if (ret)
			return ret;
	} else {
		job->step = RDMAKPERF_STEP_OPEN_DEVICE;
		ctx->context = rkp_verbs_open_device(job->place.device);
		if (!ctx->context)
			return rkp_errno();
	}

	job->step = RDMAKPERF_STEP_ALLOC_PD;
	ctx->pd = ibv_alloc_pd(ctx->context);
	if (!ctx->pd)
		return rkp_errno();

	ret = create_cq(ctx);
	if (ret)
		return ret;
	if (job->setup.srq) {
		struct ibv_srq_init_attr init = {
			.attr = { job->setup.qps * job->setup.cap.max_recv_wr, .max_sge = 1 }
		};

		job->step = RDMAKPERF_STEP_CREATE_QP;
		ctx->srq = ibv_create_srq(ctx->pd, &init);
		if (!ctx->srq)
			return rkp_errno();
	}

	job->step = RDMAKPERF_STEP_ALLOC_MEMORY;
	ctx->qps = rkp_calloc(job->setup.qps, sizeof(struct ibv_qp *));
	if (!ctx->qps)
		return -ENOMEM;
	/* io.c builds the WRs for MWs only for ibv_post_send(). */
	ctx->extended_qps = !job->spec.user.use_old_post_send && !rkp_verbs_uses_mws(ctx) &&
			    !(job->setup.quirks & RKP_QUIRK(NO_WR_API)) &&
			    !((job->setup.quirks & RKP_QUIRK(NO_WR_SGE_LIST)) &&
			      job->setup.cap.max_send_sge > 1);
	if (job->spec.conn.rdma_cm)
		ret = rkp_verbs_cm_create(ctx);
	else
		ret = rkp_verbs_qps_create(ctx);
	if (ret)
		return ret;

	rkp_job_time(job, &job->times.memory_ns);
	for (int i = 0; i < RKP_NR_AREAS; i++) {
		if (READ_ONCE(job->stop))
			return -ECANCELED;
		if (!job->setup.areas[i].bytes)
			continue;
		ret = rkp_buffer_create(ctx, i);
		if (ret)
			return ret;
	}
	job->step = RDMAKPERF_STEP_REGISTER_MEMORY;
	return rkp_verbs_ios_create(ctx);
}

int rkp_verbs_connect(struct rkp_ctx *ctx)
{
	if (ctx->base.job.spec.conn.rdma_cm)
		return rkp_verbs_cm_connect(ctx);
	return rkp_verbs_qps_connect(ctx);
}

static void read_async_events(struct rkp_ctx *ctx)
{
	struct ibv_async_event event;

	if (fcntl(ctx->context->async_fd, F_SETFL, O_NONBLOCK))
		return;
	while (!ibv_get_async_event(ctx->context, &event)) {
		/* These two events are not errors. */
		if (event.event_type != IBV_EVENT_COMM_EST &&
		    event.event_type != IBV_EVENT_QP_LAST_WQE_REACHED)
			rkp_job_record_event(&ctx->base.job, event.event_type);
		ibv_ack_async_event(&event);
	}
}

/* Destroys the channels and the PD, which nothing may use any more, and closes the device. */
void rkp_verbs_close_device(struct rkp_ctx *ctx)
{
	if (ctx->comp_channel)
		ibv_destroy_comp_channel(ctx->comp_channel);
	if (ctx->pd)
		ibv_dealloc_pd(ctx->pd);
	/* The listener comes last, because destroying it may close the device context. */
	if (ctx->cm.listener)
		rdma_destroy_id(ctx->cm.listener);
	if (ctx->cm.channel)
		rdma_destroy_event_channel(ctx->cm.channel);
	else if (ctx->context)
		ibv_close_device(ctx->context);
}

/* This is the only teardown path: for a finished job, a failed set-up and device removal. */
void rkp_verbs_release(struct rkp_ctx *ctx)
{
	if (ctx->context)
		read_async_events(ctx);
	/* A QP cannot be destroyed while an MW is bound to it. */
	rkp_verbs_ios_destroy(ctx);
	if (ctx->base.job.spec.conn.rdma_cm)
		rkp_verbs_cm_destroy(ctx);
	else
		rkp_verbs_qps_destroy(ctx);
	rkp_free(ctx->qps);
	if (ctx->srq)
		ibv_destroy_srq(ctx->srq);
	for (int i = 0; i < RKP_NR_AREAS; i++)
		rkp_buffer_destroy(&ctx->buffers[i]);
	if (ctx->cq)
		ibv_destroy_cq(ctx->cq);
	rkp_verbs_close_device(ctx);
}
