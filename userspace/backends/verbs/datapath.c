// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine's loop, compiled for libibverbs. */
#include "backends/verbs/datapath.h"

#include "engine/drive.h"

#define to_ctx(of_job) container_of(of_job, struct rkp_ctx, base.job)

static int verbs_open(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);
	int ret = rkp_lane_create(&ctx->lane, job, ctx);

	if (ret)
		return rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, ret);
	ret = rkp_verbs_open(ctx);
	return rkp_job_end_step(job, job->step, ret);
}

static int verbs_connect(struct rkp_job *job)
{
	int ret = rkp_verbs_connect(to_ctx(job));

	if (ret)
		return rkp_job_end_step(job, job->step, ret);
	return rkp_lane_prepare(&to_ctx(job)->lane);
}

static int verbs_run(struct rkp_job *job)
{
	return rkp_lane_run(&to_ctx(job)->lane);
}

static void verbs_release(struct rkp_job *job)
{
	rkp_verbs_release(to_ctx(job));
	rkp_lane_destroy(&to_ctx(job)->lane);
}

const struct rkp_job_ops rkp_verbs_job_ops = {
	.open = verbs_open,
	.connect = verbs_connect,
	.run = verbs_run,
	.release = verbs_release,
};
