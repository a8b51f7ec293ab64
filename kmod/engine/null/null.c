// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine on the null data path. */
#include "engine/null/null.h"

#include "engine/listless.h"

static inline void rkp_send_wr_init(struct rkp_ctx *path, struct rkp_send_wr *send,
				    const struct rkp_wr *request, bool last)
{
	*send = (struct rkp_send_wr){ .next = last ? NULL : send + 1,
				      .id = request->id,
				      .length = request->length };
}

static __always_inline void rkp_send_move(struct rkp_ctx *path, struct rkp_send_wr *send, int bytes)
{
}

static inline void rkp_send_end_chain(struct rkp_send_wr *send)
{
	send->next = NULL;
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

static __always_inline void rkp_send_set_immediate(struct rkp_send_wr *send, __be32 value)
{
	send->immediate = value;
}

static inline void rkp_recv_wr_init(struct rkp_ctx *path, struct rkp_recv_wr *recv,
				    const struct rkp_wr *request, bool last)
{
	*recv = (struct rkp_recv_wr){ .next = last ? NULL : recv + 1, .id = request->id };
}

static __always_inline struct rkp_completion rkp_wc_decode(const struct rkp_wc *wc)
{
	return wc->done;
}

static __always_inline void *rkp_path_to_cpu(struct rkp_ctx *path, enum rkp_area_id area,
					     u64 offset, u32 length)
{
	return path->areas[area] + offset;
}

static __always_inline void rkp_path_to_device(struct rkp_ctx *path, enum rkp_area_id area,
					       u64 offset, u32 length)
{
}

#include "engine/drive.h"

const struct rkp_caps rkp_null_caps = {
	.null_path = true,
	.max_qps = RDMAKPERF_MAX_QPS,
	.max_depth = SZ_1M,
	.max_cqe = SZ_1M,
	.max_outs = 255,
	.max_region = SZ_1G,
};

static int null_open(struct rkp_job *job)
{
	struct rkp_ctx *path = rkp_calloc(1, sizeof(*path));
	int ret = path ? rkp_lane_create(&path->lane, job, path) : -ENOMEM;

	job->null_path = path;
	return rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, ret ?: rkp_null_create(path));
}

static int null_connect(struct rkp_job *job)
{
	return rkp_lane_prepare(&job->null_path->lane);
}

static int null_run(struct rkp_job *job)
{
	return rkp_lane_run(&job->null_path->lane);
}

static void null_release(struct rkp_job *job)
{
	if (!job->null_path)
		return;
	rkp_null_destroy(job->null_path);
	rkp_lane_destroy(&job->null_path->lane);
	rkp_free(job->null_path);
}

const struct rkp_job_ops rkp_null_job_ops = {
	.open = null_open,
	.connect = null_connect,
	.run = null_run,
	.release = null_release,
};
