// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The null back end's data path and job operations. */
#include "engine/null/backend.h"
#include "engine/null/null.h"

static inline void rkp_send_wr_init(struct rkp_ctx *ctx, struct rkp_send_wr *send,
				    const struct rkp_wr *wr, bool last)
{
	*send = (struct rkp_send_wr){
		.next = last ? NULL : send + 1,
		.id = wr->id,
		.length = wr->length,
	};
}

static inline void rkp_send_wr_end_chain(struct rkp_send_wr *send)
{
	send->next = NULL;
}

static __always_inline void rkp_send_wr_advance(struct rkp_ctx *ctx, struct rkp_send_wr *send,
						int bytes)
{
}

static __always_inline void rkp_send_wr_set_signaled(struct rkp_send_wr *send, u64 id)
{
	send->id = id;
	send->flags |= RKP_NULL_SIGNALED;
}

static __always_inline void rkp_send_wr_clear_signaled(struct rkp_send_wr *send)
{
	send->flags &= ~RKP_NULL_SIGNALED;
}

static __always_inline void rkp_send_wr_set_imm(struct rkp_send_wr *send, __be32 imm)
{
	send->imm = imm;
}

static inline void rkp_recv_wr_init(struct rkp_ctx *ctx, struct rkp_recv_wr *recv,
				    const struct rkp_wr *wr, bool last)
{
	*recv = (struct rkp_recv_wr){ .next = last ? NULL : recv + 1, .id = wr->id };
}

static __always_inline struct rkp_completion rkp_wc_decode(const struct rkp_wc *wc)
{
	return wc->decoded;
}

#include "engine/loop/loop.h"

const struct rkp_caps rkp_null_caps = {
	.null_path = true,
	.rc_only = true,
	.no_sg_lists = true,
	.max_qps = RDMAKPERF_MAX_QPS,
	.max_depth = SZ_1M,
	.max_cqe = SZ_1M,
	.max_outs = 255,
	.max_region = SZ_1G,
};

static struct rkp_area_map null_get_map(struct rkp_ctx *ctx, enum rkp_area_id area)
{
	return (struct rkp_area_map){ .cpu = ctx->areas[area] };
}

static const struct rkp_datapath_ops null_datapath = {
	.loop = &rkp_loop,
	.get_map = null_get_map,
};

static int null_alloc(struct rkp_job *job)
{
	u32 cq_entries = BIT(fls64(rkp_setup_cq_entries(&job->setup)));
	struct rkp_ctx *ctx = rkp_calloc(1, sizeof(*ctx));

	if (!ctx)
		return -ENOMEM;
	job->priv = ctx;
	ctx->cq_mask = cq_entries - 1;
	ctx->cq = rkp_calloc(cq_entries, sizeof(*ctx->cq));
	ctx->peers = rkp_calloc(job->setup.qps, sizeof(*ctx->peers));
	if (!ctx->cq || !ctx->peers)
		return -ENOMEM;
	for (int i = 0; i < RKP_NR_AREAS; i++) {
		ctx->areas[i] = rkp_calloc(1, job->setup.areas[i].bytes ?: 1);
		if (!ctx->areas[i])
			return -ENOMEM;
	}
	return rkp_lane_create(&ctx->lane, job, ctx, &null_datapath);
}

static int null_open(struct rkp_job *job)
{
	return rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, null_alloc(job));
}

static int null_connect(struct rkp_job *job)
{
	struct rkp_ctx *ctx = job->priv;

	return rkp_lane_prepare(&ctx->lane);
}

static int null_run(struct rkp_job *job)
{
	struct rkp_ctx *ctx = job->priv;

	return rkp_lane_run(&ctx->lane);
}

static void null_release(struct rkp_job *job)
{
	struct rkp_ctx *ctx = job->priv;

	if (!ctx)
		return;
	rkp_lane_destroy(&ctx->lane);
	for (int i = 0; i < RKP_NR_AREAS; i++)
		rkp_free(ctx->areas[i]);
	rkp_free(ctx->peers);
	rkp_free(ctx->cq);
	rkp_free(ctx);
}

const struct rkp_job_ops rkp_null_job_ops = {
	.open = null_open,
	.connect = null_connect,
	.run = null_run,
	.release = null_release,
};
