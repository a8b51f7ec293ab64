// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine on libibverbs: set-up and teardown, in order. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/verbs/path.h"

#include "engine/drive.h"

#define to_path(of_job) container_of(of_job, struct rkp_path, base.job)

static int created(struct rkp_path *path, enum rdmakperf_step step, const void *object)
{
	return rkp_job_check(&path->base.job, step, object ? 0 : rkp_errno());
}

static int open_device(struct rkp_path *path)
{
	if (path->base.job.spec.rdma_cm)
		return rkp_cm_bind(path);
	path->context = rkp_verbs_open_device(path->base.job.place.device);
	return created(path, RDMAKPERF_STEP_OPEN_DEVICE, path->context);
}

static int create_queues(struct rkp_path *path)
{
	struct rkp_job *job = &path->base.job;

	path->pd = ibv_alloc_pd(path->context);
	if (created(path, RDMAKPERF_STEP_ALLOC_PD, path->pd))
		return -ECANCELED;
	path->cq = ibv_create_cq(path->context,
				 (int)rkp_layout_cq_entries(&job->layout, job->spec.qps), NULL,
				 NULL, 0);
	if (created(path, RDMAKPERF_STEP_CREATE_CQ, path->cq))
		return -ECANCELED;
	path->qps = rkp_calloc(job->spec.qps, sizeof(struct ibv_qp *));
	if (rkp_job_check(job, RDMAKPERF_STEP_ALLOC_MEMORY,
			  path->qps ? rkp_lane_create(&path->lane, job, path) : -ENOMEM))
		return -ECANCELED;
	return job->spec.rdma_cm ? rkp_cm_open(path) : rkp_qps_open(path);
}

/* Relaxed ordering is a hint, and what drivers give every kernel MR that can have it. */
static unsigned int access_flags(const struct rkp_area *area)
{
	return IBV_ACCESS_RELAXED_ORDERING |
	       (area->access & RKP_LOCAL_WRITE ? IBV_ACCESS_LOCAL_WRITE : 0) |
	       (area->access & RKP_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
	       (area->access & RKP_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0);
}

static int register_area(struct rkp_path *path, struct rkp_buffer *buffer,
			 const struct rkp_area *area)
{
	void *cpu =
		mmap(NULL, area->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	buffer->cpu = cpu == MAP_FAILED ? NULL : cpu;
	if (created(path, RDMAKPERF_STEP_ALLOC_MEMORY, buffer->cpu))
		return -ECANCELED;
	/* Base pages, as in the kernel, however this machine sets huge ones up. */
	madvise(cpu, area->bytes, MADV_NOHUGEPAGE);
	buffer->mr = ibv_reg_mr(path->pd, cpu, area->bytes, access_flags(area));
	if (created(path, RDMAKPERF_STEP_REGISTER_MEMORY, buffer->mr) || !buffer->mr)
		return -ECANCELED;
	buffer->lkey = buffer->mr->lkey;
	return 0;
}

static int register_memory(struct rkp_path *path)
{
	const struct rkp_layout *layout = &path->base.job.layout;
	const struct rkp_buffer *exposed = &path->buffers[layout->exposed];
	struct rkp_region *region = &path->base.job.local.region;

	for (int i = 0; i < RKP_NR_AREAS; i++)
		if (layout->areas[i].bytes &&
		    register_area(path, &path->buffers[i], &layout->areas[i]))
			return -ECANCELED;
	region->page_size = sysconf(_SC_PAGESIZE);
	if (layout->areas[layout->exposed].access & (RKP_REMOTE_READ | RKP_REMOTE_WRITE)) {
		region->addr = (uintptr_t)exposed->cpu;
		region->rkey = exposed->mr->rkey;
	}
	return 0;
}

static int verbs_open(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);

	return open_device(path) ?: create_queues(path) ?: register_memory(path);
}

static int verbs_connect(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);
	int ret = job->spec.rdma_cm ? rkp_cm_connect(path) : rkp_qps_connect(path);

	return ret ?: rkp_lane_prime(&path->lane);
}

static int verbs_run(struct rkp_job *job)
{
	return rkp_lane_run(&to_path(job)->lane);
}

static void collect_events(struct rkp_path *path)
{
	struct ibv_async_event event;

	if (fcntl(path->context->async_fd, F_SETFL, O_NONBLOCK))
		return;
	while (!ibv_get_async_event(path->context, &event)) {
		if (event.event_type != IBV_EVENT_COMM_EST &&
		    event.event_type != IBV_EVENT_QP_LAST_WQE_REACHED)
			rkp_job_note_event(&path->base.job, event.event_type);
		ibv_ack_async_event(&event);
	}
}

static void verbs_release(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);

	if (path->context)
		collect_events(path);
	if (job->spec.rdma_cm)
		rkp_cm_destroy_qps(path);
	else
		rkp_qps_destroy(path);
	for (int i = 0; i < RKP_NR_AREAS; i++) {
		if (path->buffers[i].mr)
			ibv_dereg_mr(path->buffers[i].mr);
		if (path->buffers[i].cpu)
			munmap(path->buffers[i].cpu, job->layout.areas[i].bytes);
	}
	rkp_lane_destroy(&path->lane);
	rkp_free(path->qps);
	if (path->cq)
		ibv_destroy_cq(path->cq);
	if (path->pd)
		ibv_dealloc_pd(path->pd);
	if (job->spec.rdma_cm)
		rkp_cm_unbind(path);
	else if (path->context)
		ibv_close_device(path->context);
}

const struct rkp_transport rkp_verbs_transport = {
	.open = verbs_open,
	.connect = verbs_connect,
	.run = verbs_run,
	.release = verbs_release,
};
