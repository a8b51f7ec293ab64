// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine's loop, compiled for a Gaudi. */
#include "backends/hbldv/datapath.h"

#include "engine/loop/loop.h"

#define to_ctx(of_job) container_of(of_job, struct rkp_ctx, base.job)

/* Mapped host memory is coherent, and the engine never touches the card's own. */
static struct rkp_area_map hbldv_get_map(struct rkp_ctx *ctx, enum rkp_area_id area)
{
	return (struct rkp_area_map){ .cpu = ctx->areas[area]->host.cpu };
}

static const struct rkp_datapath_ops hbldv_datapath = {
	.loop = &rkp_loop,
	.get_map = hbldv_get_map,
};

static int hbldv_open(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);
	int ret = rkp_lane_create(&ctx->lane, job, ctx, &hbldv_datapath);

	if (ret)
		return rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, ret);
	ret = rkp_hbldv_open(ctx);
	return rkp_job_end_step(job, job->step, ret);
}

static int hbldv_connect(struct rkp_job *job)
{
	int ret = rkp_hbldv_qps_connect(to_ctx(job));

	if (ret)
		return rkp_job_end_step(job, job->step, ret);
	return rkp_lane_prepare(&to_ctx(job)->lane);
}

static int hbldv_run(struct rkp_job *job)
{
	int ret = rkp_lane_run(&to_ctx(job)->lane);

	if (!ret)
		to_ctx(job)->writes_may_arrive = false;
	return ret;
}

static void hbldv_release(struct rkp_job *job)
{
	rkp_hbldv_release(to_ctx(job));
	rkp_lane_destroy(&to_ctx(job)->lane);
}

const struct rkp_job_ops rkp_hbldv_job_ops = {
	.open = hbldv_open,
	.connect = hbldv_connect,
	.run = hbldv_run,
	.release = hbldv_release,
};
