// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's areas: allocated as the module would, and registered. */
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backends/verbs/verbs.h"
#include "sysfs.h"

/* From Linux 6.1, before libc's headers had it. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

/* Relaxed ordering is a hint, and what drivers give every kernel MR that can have it. */
static unsigned int access_flags(const struct rkp_area *area)
{
	return IBV_ACCESS_RELAXED_ORDERING |
	       (area->access & RKP_LOCAL_WRITE ? IBV_ACCESS_LOCAL_WRITE : 0) |
	       (area->access & RKP_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
	       (area->access & RKP_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0) |
	       (area->access & RKP_REMOTE_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

static void prefer_node(const struct rkp_buffer *buffer, u64 node)
{
	unsigned long nodes;

	if (node >= 8 * sizeof(nodes))
		return;
	nodes = BIT(node);
	syscall(SYS_mbind, buffer->mapping, buffer->mapped, MPOL_PREFERRED, &nodes,
		8 * sizeof(nodes) + 1, 0);
}

/* Collapsing works however this machine sets huge pages up, and tells whether it did. */
static bool make_huge(void *cpu, size_t bytes)
{
	for (size_t offset = 0; offset < bytes; offset += RKP_HUGE_PAGE)
		*(char *)(cpu + offset) = 0;
	return !madvise(cpu, bytes, MADV_COLLAPSE);
}

/* Returns the size of its pages, or a negative errno. */
static long allocate(struct rkp_buffer *buffer, u64 bytes, const char *device)
{
	size_t base = sysconf(_SC_PAGESIZE), page = bytes >= RKP_HUGE_PAGE ? RKP_HUGE_PAGE : base;
	size_t length = ALIGN(bytes, page);
	void *mapping = mmap(NULL, length + page - base, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapping == MAP_FAILED)
		return rkp_errno();
	buffer->mapping = mapping;
	buffer->mapped = length + page - base;
	buffer->cpu = mapping + (-(uintptr_t)mapping & (page - 1));
	prefer_node(buffer, rkp_device_node(device));
	if (page != base)
		return make_huge(buffer->cpu, length) ? page : base;
	madvise(mapping, length, MADV_NOHUGEPAGE);
	return base;
}

static int register_area(struct rkp_path *path, enum rkp_area_id id)
{
	struct rkp_job *job = &path->base.job;
	const struct rkp_area *area = &job->layout.areas[id];
	struct rkp_buffer *buffer = &path->buffers[id];
	long page_size = allocate(buffer, area->bytes, job->place.device);

	if (rkp_job_check(job, RDMAKPERF_STEP_ALLOC_MEMORY, min(page_size, 0)))
		return -ECANCELED;
	buffer->mr = ibv_reg_mr(path->pd, buffer->cpu, area->bytes, access_flags(area));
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
		if (buffer->mapping)
			munmap(buffer->mapping, buffer->mapped);
	}
}
