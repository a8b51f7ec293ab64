// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's areas, registered. */
#include "backends/pages.h"
#include "backends/verbs/verbs.h"

unsigned int rkp_access_flags(u32 access)
{
	return (access & RKP_LOCAL_WRITE ? IBV_ACCESS_LOCAL_WRITE : 0) |
	       (access & RKP_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
	       (access & RKP_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0) |
	       (access & RKP_REMOTE_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

/* Relaxed ordering is a hint, and what drivers give every kernel MR that can have it. */
static unsigned int access_flags(const struct rkp_path *path, const struct rkp_area *area)
{
	return IBV_ACCESS_RELAXED_ORDERING | rkp_access_flags(area->access) |
	       (area->per_io && rkp_uses_windows(path) ? IBV_ACCESS_MW_BIND : 0);
}

static int register_area(struct rkp_path *path, enum rkp_area_id id)
{
	struct rkp_job *job = &path->base.job;
	const struct rkp_area *area = &job->layout.areas[id];
	struct rkp_buffer *buffer = &path->buffers[id];
	struct rkp_pages pages = {};
	long page_size = rkp_pages_allocate(&pages, area->bytes, job->place.device);

	*buffer =
		(struct rkp_buffer){ pages.cpu, .mapping = pages.mapping, .mapped = pages.mapped };
	if (rkp_job_check(job, RDMAKPERF_STEP_ALLOC_MEMORY, min(page_size, 0)))
		return -ECANCELED;
	buffer->mr = ibv_reg_mr(path->pd, buffer->cpu, area->bytes, access_flags(path, area));
	if (!buffer->mr)
		return rkp_job_check(job, RDMAKPERF_STEP_REGISTER_MEMORY, rkp_errno());

	buffer->lkey = buffer->mr->lkey;
	rkp_job_expose(job, id, (uintptr_t)buffer->cpu, buffer->mr->rkey, page_size);
	return 0;
}

int rkp_memory_register(struct rkp_path *path)
{
	for (int i = 0; i < RKP_NR_AREAS; i++)
		if (path->base.job.layout.areas[i].bytes && register_area(path, i))
			return -ECANCELED;
	return 0;
}

void rkp_memory_release(struct rkp_path *path)
{
	for (struct rkp_buffer *buffer = path->buffers; buffer < path->buffers + RKP_NR_AREAS;
	     buffer++) {
		if (buffer->mr)
			ibv_dereg_mr(buffer->mr);
		rkp_pages_free(&(struct rkp_pages){ buffer->cpu, buffer->mapping, buffer->mapped });
	}
}
