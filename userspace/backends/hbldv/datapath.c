// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine on a Gaudi: set-up and teardown, in order. */
#include "backends/hbldv/datapath.h"
#include "backends/hbldv/patience.h"

#include "engine/listless.h"

#include "engine/drive.h"

#define to_ctx(of_job) container_of(of_job, struct rkp_ctx, base.job)

/* Whether a call that gave @ret may only have come too soon after the last job. */
bool rkp_hbldv_try_again(struct rkp_ctx *ctx, int ret, u64 since_ns)
{
	struct rkp_job *job = &ctx->base.job;

	/* Half, so that the reason is in before the owner gives up. */
	return (ret == -EBUSY || ret == -EAGAIN) && !READ_ONCE(job->stop) &&
	       rkp_pause_until(since_ns + job->spec.timeout_ns / 2);
}

static int hbldv_open(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);

	/* Refused as by any other device, which is how a survey finds the limit. */
	if (rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_QP,
			     job->spec.queue.inline_size ? -EINVAL : 0) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_OPEN_DEVICE,
			     rkp_card_set_up_port(ctx->card, job->place.port)) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY,
			     rkp_lane_create(&ctx->lane, job, ctx)))
		return -ECANCELED;
	if (rkp_hbldv_cq_open(ctx) || rkp_hbldv_doorbells_open(ctx) || rkp_hbldv_qps_open(ctx))
		return -ECANCELED;
	rkp_hbldv_watch(ctx);
	return rkp_hbldv_memory_map(ctx);
}

static int hbldv_connect(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);

	ctx->exposed = true;
	return rkp_hbldv_qps_connect(ctx) ?: rkp_lane_prepare(&ctx->lane);
}

static int hbldv_run(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);
	int ret = rkp_lane_run(&ctx->lane);

	ctx->exposed = ret;
	return ret;
}

static void hbldv_release(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);

	rkp_hbldv_collect_events(ctx->card);
	rkp_hbldv_unwatch(ctx);
	if (job->error.cause)
		job->error.detail = ctx->event_detail |
				    (ctx->needs_mac_loopback ? RKP_NEEDS_MAC_LOOPBACK : 0);

	rkp_hbldv_qps_destroy(ctx);
	if (ctx->doorbells.fifo)
		rkp_hbl.dv.destroy_usr_fifo(ctx->doorbells.fifo);
	if (ctx->cq.handle)
		rkp_hbl.destroy_cq(ctx->cq.handle);
	rkp_hbldv_memory_release(ctx);
	rkp_lane_destroy(&ctx->lane);
}

const struct rkp_job_ops rkp_hbldv_job_ops = {
	.open = hbldv_open,
	.connect = hbldv_connect,
	.run = hbldv_run,
	.release = hbldv_release,
};
