// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Allocating and registering the buffers of a job. */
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

/* With a module such as nvidia-peermem, the core takes a GPU's address as it takes a CPU's. */
static struct ibv_mr *register_device_memory(struct ibv_pd *pd, struct rkp_memory *memory,
					     u64 bytes, unsigned int access, bool peermem)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA gives an address as an integer */
	void *address = (void *)(uintptr_t)memory->address;
	int ret;

	if (peermem)
		return ibv_reg_mr(pd, address, bytes, access);
	ret = memory->allocator->export(memory);
	if (ret) {
		errno = -ret;
		return NULL;
	}
	return ibv_reg_dmabuf_mr(pd, 0, bytes, DMABUF_IOVA, memory->dmabuf, (int)access);
}

/* Either way depends on the provider, the driver, the kernel and the bus, so we try both. */
void rkp_verbs_probe_memory(const struct rkp_spec *spec, const struct rkp_place *place,
			    struct rkp_caps *caps)
{
	struct ibv_context *context = rkp_verbs_open_device(place->device);
	struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
	struct rkp_memory page = {};
	struct ibv_mr *mr = NULL;

	rkp_allocators_probe(spec, caps);
	if (pd && !rkp_memory_alloc(&page, place, caps, RDMAKPERF_MEMORY_DEVICE, 1)) {
		mr = register_device_memory(pd, &page, page.bytes, IBV_ACCESS_LOCAL_WRITE, false);
		if (!mr && page.address) {
			mr = register_device_memory(pd, &page, page.bytes, IBV_ACCESS_LOCAL_WRITE,
						    true);
			caps->peermem = (bool)mr;
		}
	}
	caps->imports = (bool)mr;
	if (mr)
		ibv_dereg_mr(mr);
	rkp_memory_free(&page);
	if (pd)
		ibv_dealloc_pd(pd);
	if (context)
		ibv_close_device(context);
}

int rkp_buffer_create(struct rkp_ctx *ctx, enum rkp_area_id id)
{
	struct rkp_job *job = &ctx->base.job;
	const struct rkp_area *area = &job->setup.areas[id];
	unsigned int access = rkp_access_flags(area->access);
	struct rkp_buffer *buffer = &ctx->buffers[id];
	int ret;

	job->step = RDMAKPERF_STEP_ALLOC_MEMORY;
	if (rkp_memory_needs_allocator(area->memory)) {
		ret = rkp_memory_alloc(&buffer->memory, &job->place, &ctx->device.caps,
				       area->memory, area->bytes);
		buffer->cpu = area->no_cpu_map ? NULL : buffer->memory.mapping;
	} else {
		ret = rkp_pages_alloc(&buffer->pages, area->bytes, job->place.device);
		buffer->cpu = buffer->pages.cpu;
	}
	if (ret || area->staged)
		return ret;

	/*
	 * Relaxed ordering is a hint, and mlx5 gives it to every kernel MR. But it would let a
	 * polled last byte arrive before the rest of its message.
	 */
	if ((!job->setup.basic.polls_memory || id != RKP_SINK) && !job->spec.mem.strict_ordering)
		access |= IBV_ACCESS_RELAXED_ORDERING;
	if (area->on_demand)
		access |= IBV_ACCESS_ON_DEMAND;
	if (area->per_io && rkp_verbs_uses_mws(ctx))
		access |= IBV_ACCESS_MW_BIND;

	job->step = RDMAKPERF_STEP_REGISTER_MEMORY;
	if (area->no_cpu_map) {
		bool peermem = ctx->device.caps.peermem;

		buffer->iova = peermem ? buffer->memory.address : DMABUF_IOVA;
		buffer->mr = register_device_memory(ctx->pd, &buffer->memory, area->bytes, access,
						    peermem);
	} else {
		buffer->iova = (uintptr_t)buffer->cpu;
		buffer->mr = ibv_reg_mr(ctx->pd, buffer->cpu, area->bytes, access);
	}
	if (!buffer->mr)
		return rkp_errno();
	buffer->lkey = buffer->mr->lkey;
	rkp_job_advertise_mr(job, id, buffer->iova, buffer->mr->rkey,
			     buffer->pages.page_size ?: rkp_page_size());
	return 0;
}

void rkp_buffer_destroy(struct rkp_buffer *buffer)
{
	if (buffer->mr)
		ibv_dereg_mr(buffer->mr);
	rkp_pages_free(&buffer->pages);
	rkp_memory_free(&buffer->memory);
}
