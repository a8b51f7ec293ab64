// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's areas, registered. */
#include "backends/verbs/verbs.h"

/* A dma-buf has no address of its own. */
#define DMABUF_IOVA SZ_1G

unsigned int rkp_access_flags(u32 access)
{
	return (access & RKP_LOCAL_WRITE ? IBV_ACCESS_LOCAL_WRITE : 0) |
	       (access & RKP_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
	       (access & RKP_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0) |
	       (access & RKP_REMOTE_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

static unsigned int access_flags(const struct rkp_ctx *ctx, enum rkp_area_id id)
{
	const struct rkp_setup *setup = &ctx->base.job.setup;
	unsigned int flags = rkp_access_flags(setup->areas[id].access);

	/*
	 * Relaxed ordering is a hint, and what mlx5 gives every kernel MR. But it would let a
	 * watched last byte arrive before the rest of its message.
	 */
	if (!setup->basic.polls_memory || id != RKP_SINK)
		flags |= IBV_ACCESS_RELAXED_ORDERING;
	if (setup->areas[id].per_io && rkp_uses_windows(ctx))
		flags |= IBV_ACCESS_MW_BIND;
	return flags;
}

/* Returns the size of its pages, or a negative errno. */
static long allocate(struct rkp_ctx *ctx, const struct rkp_area *area, struct rkp_buffer *buffer)
{
	long ret;

	if (!rkp_memory_needs_allocator(area->memory)) {
		ret = rkp_pages_allocate(&buffer->pages, area->bytes, ctx->base.job.place.device);
		buffer->cpu = buffer->pages.cpu;
		return ret;
	}
	ret = rkp_memory_alloc(&buffer->provided, &ctx->facts.caps, area->memory, area->bytes);
	if (!ret && area->no_cpu_map && !area->staged)
		ret = buffer->provided.allocator->export(&buffer->provided);
	buffer->cpu = area->no_cpu_map ? NULL : buffer->provided.mapping;
	return ret ?: (long)rkp_page_size();
}

static int register_area(struct rkp_ctx *ctx, enum rkp_area_id id)
{
	struct rkp_job *job = &ctx->base.job;
	const struct rkp_area *area = &job->setup.areas[id];
	struct rkp_buffer *buffer = &ctx->buffers[id];
	long page_size = allocate(ctx, area, buffer);
	unsigned int access = access_flags(ctx, id);

	if (rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, min(page_size, 0)))
		return -ECANCELED;
	if (area->staged)
		return 0;
	buffer->iova = area->no_cpu_map ? DMABUF_IOVA : (uintptr_t)buffer->cpu;
	if (area->no_cpu_map)
		buffer->mr = ibv_reg_dmabuf_mr(ctx->pd, 0, area->bytes, buffer->iova,
					       buffer->provided.dmabuf, (int)access);
	else
		buffer->mr = ibv_reg_mr(ctx->pd, buffer->cpu, area->bytes, access);
	if (!buffer->mr)
		return rkp_job_end_step(job, RDMAKPERF_STEP_REGISTER_MEMORY, rkp_errno());

	buffer->lkey = buffer->mr->lkey;
	rkp_job_advertise_mr(job, id, buffer->iova, buffer->mr->rkey, page_size);
	return 0;
}

/* It takes the provider, the driver, the kernel and the bus between them, so only trying tells. */
bool rkp_verbs_imports(const char *device, const struct rkp_caps *caps)
{
	struct ibv_context *context = rkp_verbs_open_device(device);
	struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
	struct rkp_memory sample = {};
	struct ibv_mr *mr = NULL;
	bool imports;

	if (pd && !rkp_memory_alloc_test_page(&sample, caps))
		mr = ibv_reg_dmabuf_mr(pd, 0, sample.bytes, DMABUF_IOVA, sample.dmabuf,
				       IBV_ACCESS_LOCAL_WRITE);
	imports = mr;
	if (mr)
		ibv_dereg_mr(mr);
	rkp_memory_free(&sample);
	if (pd)
		ibv_dealloc_pd(pd);
	if (context)
		ibv_close_device(context);
	return imports;
}

/*
 * mlx5 delivers a small message in its completion, and libmlx5 copies it to the receive's
 * address, which for a dma-buf is none of the CPU's. It reads this variable for each new QP.
 * Every job of a run comes here before it opens its device.
 */
void rkp_memory_keep_direct(const struct rkp_spec *spec)
{
	static const char name[] = "MLX5_SCATTER_TO_CQE";
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool turned_off;
	bool direct = spec->mem.recvmem == RDMAKPERF_MEMORY_DEVICE && !rkp_spec_stages_sink(spec);

	pthread_mutex_lock(&lock);
	if (direct && strcmp(getenv(name) ?: "", "0") != 0)
		turned_off = !setenv(name, "0", true);
	else if (!direct && turned_off)
		turned_off = unsetenv(name);
	pthread_mutex_unlock(&lock);
}

int rkp_memory_register(struct rkp_ctx *ctx)
{
	for (int i = 0; i < RKP_NR_AREAS; i++)
		if (ctx->base.job.setup.areas[i].bytes && register_area(ctx, i))
			return -ECANCELED;
	return 0;
}

void rkp_memory_release(struct rkp_ctx *ctx)
{
	for (struct rkp_buffer *buffer = ctx->buffers; buffer < ctx->buffers + RKP_NR_AREAS;
	     buffer++) {
		if (buffer->mr)
			ibv_dereg_mr(buffer->mr);
		rkp_pages_free(&buffer->pages);
		rkp_memory_free(&buffer->provided);
	}
}
