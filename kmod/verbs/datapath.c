// SPDX-License-Identifier: GPL-2.0
/* The engine's loop, compiled for kernel verbs, and the rest of that data path. */
#include <linux/highmem.h>

#include "verbs/datapath.h"

static __always_inline int rkp_post_send(struct rkp_ctx *ctx, u32 qp, struct rkp_send_wr *first)
{
	return ib_post_send(ctx->qps[qp], &first->wr, NULL);
}

static __always_inline int rkp_post_recv(struct rkp_ctx *ctx, u32 qp, struct rkp_recv_wr *first)
{
	return rkp_verbs_post_recv(ctx, qp, &first->wr);
}

static __always_inline int rkp_poll_cq(struct rkp_ctx *ctx, struct rkp_wc *wcs, int max)
{
	return ib_poll_cq(ctx->cq.ib, max, &wcs->wc);
}

#include "engine/loop/loop.h"

#define to_ctx(of_job) container_of(of_job, struct rkp_ctx, job)

static struct rkp_area_map verbs_get_map(struct rkp_ctx *ctx, enum rkp_area_id area)
{
	const struct rkp_buffer *buffer = &ctx->buffers[area];

	return (struct rkp_area_map){
		.cpu = buffer->cpu,
		.iova = buffer->iova,
		.lkey = buffer->lkey,
		.rkey = buffer->mr ? buffer->mr->rkey : 0,
		/* The CPU uses an alias of the pages, which matters to some caches. */
		.needs_sync = buffer->needs_sync ||
			      __is_defined(ARCH_IMPLEMENTS_FLUSH_KERNEL_VMAP_RANGE),
	};
}

static void verbs_sync(struct rkp_ctx *ctx, enum rkp_area_id area, u64 offset, u32 length,
		       bool for_cpu)
{
	struct rkp_buffer *buffer = &ctx->buffers[area];

	if (!for_cpu)
		flush_kernel_vmap_range(buffer->cpu + offset, length);
	if (buffer->needs_sync)
		rkp_buffer_sync(buffer, offset, length, for_cpu);
	if (for_cpu)
		invalidate_kernel_vmap_range(buffer->cpu + offset, length);
}

static int verbs_copy(struct rkp_ctx *ctx, enum rkp_area_id area, u64 offset, void *host,
		      u32 length, bool to_area)
{
	return rkp_umem_dmabuf_copy(&ctx->buffers[area].umem, offset, host, length, to_area);
}

static int verbs_flush_copies(struct rkp_ctx *ctx, enum rkp_area_id area)
{
	return rkp_umem_dmabuf_flush(&ctx->buffers[area].umem);
}

static int verbs_wait_cq_event(struct rkp_ctx *ctx, u64 timeout_ns)
{
	return rkp_cq_wait_event(&ctx->cq, timeout_ns);
}

static int verbs_run_in_cq(struct rkp_ctx *ctx, u64 timeout_ns)
{
	return rkp_cq_run(&ctx->cq, timeout_ns);
}

static const struct rkp_datapath_ops verbs_datapath = {
	.loop = &rkp_loop,
	.get_map = verbs_get_map,
	.sync = verbs_sync,
	.copy = verbs_copy,
	.flush_copies = verbs_flush_copies,
	.wait_cq_event = verbs_wait_cq_event,
	.run_in_cq = verbs_run_in_cq,
	.io.map = rkp_io_map,
	.io.reg = rkp_io_register,
	.io.invalidate = rkp_io_invalidate,
	.io.unmap = rkp_io_unmap,
	.io.transfer = rkp_io_transfer,
	.io.transfer_done = rkp_io_transfer_done,
};

static int verbs_open(struct rkp_job *job)
{
	struct rkp_ctx *ctx = to_ctx(job);
	int ret;

	ctx->ops = verbs_datapath;
	if (rkp_spec_has_requests(&job->spec))
		ctx->ops.loop = rkp_request_loop();
	ret = rkp_lane_create(&ctx->lane, job, ctx, &ctx->ops);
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
	struct rkp_ctx *ctx = to_ctx(job);
	int ret = rkp_lane_run(&ctx->lane);

	rkp_cq_count_events(&ctx->cq, &ctx->lane.counters);
	rkp_lane_publish(&ctx->lane);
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
