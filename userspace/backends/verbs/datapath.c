// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine's loop, compiled for libibverbs, and the rest of that data path. */
#include "alarm.h"
#include "backends/verbs/datapath.h"

#include "engine/loop/loop.h"

#define to_ctx(of_job) container_of(of_job, struct rkp_ctx, base.job)

/* Registered user memory is always coherent. */
static struct rkp_area_map verbs_get_map(struct rkp_ctx *ctx, enum rkp_area_id area)
{
	const struct rkp_buffer *buffer = &ctx->buffers[area];

	return (struct rkp_area_map){ .cpu = buffer->cpu,
				      .iova = buffer->iova,
				      .lkey = buffer->lkey,
				      .rkey = buffer->mr ? buffer->mr->rkey : 0 };
}

static int verbs_copy(struct rkp_ctx *ctx, enum rkp_area_id area, u64 offset, void *host,
		      u32 length, bool to_area)
{
	struct rkp_memory *memory = &ctx->buffers[area].memory;

	return memory->allocator->copy(memory, offset, host, length, to_area);
}

static int verbs_flush_copies(struct rkp_ctx *ctx, enum rkp_area_id area)
{
	struct rkp_memory *memory = &ctx->buffers[area].memory;

	return memory->allocator->flush(memory);
}

/* An event comes only for what completes after the CQ is armed, so the caller polls in between. */
static int verbs_wait_cq_event(struct rkp_ctx *ctx, u64 timeout_ns)
{
	struct ibv_cq *cq;
	void *unused;
	int ret;

	if (!ctx->armed) {
		ctx->armed = true;
		return -abs(ibv_req_notify_cq(ctx->cq, 0));
	}
	ret = rkp_alarm_begin(timeout_ns);
	if (ret)
		return ret;
	ret = ibv_get_cq_event(ctx->comp_channel, &cq, &unused);
	rkp_alarm_end();
	if (ret)
		return errno == EINTR ? 0 : rkp_errno();
	ibv_ack_cq_events(cq, 1);
	ctx->armed = false;
	return 0;
}

static const struct rkp_datapath_ops verbs_datapath = {
	.loop = &rkp_loop,
	.get_map = verbs_get_map,
	.copy = verbs_copy,
	.flush_copies = verbs_flush_copies,
	.wait_cq_event = verbs_wait_cq_event,
	.io.reg = rkp_io_register,
	.io.invalidate = rkp_io_invalidate,
	.io.transfer = rkp_io_transfer,
};

static int verbs_open(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);
	int ret = rkp_lane_create(&ctx->lane, job, ctx, &verbs_datapath);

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
	int ret = rkp_lane_run(&to_ctx(job)->lane);

	rkp_alarm_release();
	return ret;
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
