// SPDX-License-Identifier: GPL-2.0
/* The engine on kernel verbs: set-up and teardown, in order. */
#include "verbs/path.h"

#include "engine/drive.h"

#define to_path(of_job) container_of(of_job, struct rkp_path, job)

static int open_device(struct rkp_path *path)
{
	path->ib = rkp_device_claim(&path->claim, &path->job, path->net);
	if (!path->ib)
		return -ENODEV;
	return rdma_is_port_valid(path->ib, path->job.place.port) ? 0 : -EINVAL;
}

static int alloc_pd(struct rkp_path *path)
{
	struct ib_pd *pd = ib_alloc_pd(path->ib, 0);

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	path->pd = pd;
	return 0;
}

static void note_event(struct ib_event *event, void *job)
{
	rkp_job_record_event(job, event->event);
}

static void note_completion(struct ib_cq *cq, void *job)
{
	rkp_waiter_notify(&to_path(job)->waiter);
}

/* A bare CQ polled by its thread is the twin of what libibverbs offers. */
static int create_cq(struct rkp_path *path)
{
	struct rkp_job *job = &path->job;
	struct ib_cq_init_attr attr = { .cqe = rkp_layout_cq_entries(&job->layout) };
	int ret = rkp_waiter_init(&path->waiter, &path->lane, job->layout.poll, rkp_lane_turn);
	struct ib_cq *cq;

	if (ret)
		return ret;
	/* Lanes take their interrupts apart, as a ULP's queues do. */
	attr.comp_vector = job->place.cpu % max(path->ib->num_comp_vectors, 1);
	cq = ib_create_cq(path->ib, note_completion, note_event, job, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	path->cq = cq;
	path->waiter.cq = cq;
	return 0;
}

static int create_srq(struct rkp_path *path)
{
	struct rkp_job *job = &path->job;
	struct ib_srq_init_attr init = {
		.event_handler = note_event,
		.srq_context = job,
		.attr = { .max_wr = job->layout.qps * job->layout.recv_queue, .max_sge = 1 },
	};
	struct ib_srq *srq = job->layout.shares_receives ? ib_create_srq(path->pd, &init) : NULL;

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	path->srq = srq;
	return 0;
}

static int alloc_memory(struct rkp_path *path)
{
	const struct rkp_area *areas = path->job.layout.areas;
	int ret;

	path->qps = rkp_calloc(path->job.layout.qps, sizeof(*path->qps));
	ret = path->qps ? rkp_lane_create(&path->lane, &path->job, path) : -ENOMEM;
	for (int i = 0; i < RKP_NR_AREAS && !ret; i++)
		if (areas[i].bytes)
			ret = rkp_buffer_alloc(&path->buffers[i], path->ib, &areas[i],
					       path->job.layout.opaque);
	return ret ?: rkp_ios_create(path);
}

static int verbs_open(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);

	if (rkp_job_end_step(job, RDMAKPERF_STEP_OPEN_DEVICE, open_device(path)) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_PD, alloc_pd(path)) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_CQ, create_cq(path)) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_QP, create_srq(path)) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, alloc_memory(path)))
		return -ECANCELED;
	return job->spec.conn.rdma_cm ? rkp_cm_open(path) : rkp_qps_open(path);
}

/* No receive is posted yet, so the next completion can only be this one's. */
static int register_area(struct rkp_path *path, enum rkp_area_id area)
{
	struct rkp_job *job = &path->job;
	u64 deadline = rkp_clock_ns() + job->spec.timeout_ns;
	struct ib_wc wc;
	int ret;

	ret = rkp_buffer_register(&path->buffers[area], &job->layout.areas[area],
				  path->registrar ?: path->qps[0]);
	while (!ret && !READ_ONCE(job->stop)) {
		ret = ib_poll_cq(path->cq, 1, &wc);
		if (!ret && rkp_clock_ns() > deadline)
			ret = -ETIMEDOUT;
		if (!ret)
			usleep_range(20, 100);
	}
	if (rkp_job_end_step(job, RDMAKPERF_STEP_REGISTER_MEMORY, min(ret, 0)))
		return -ECANCELED;
	if (wc.status == IB_WC_SUCCESS)
		return 0;
	job->error.detail = wc.vendor_err;
	return rkp_job_fail(job, RDMAKPERF_CAUSE_COMPLETION, wc.status);
}

static int register_memory(struct rkp_path *path)
{
	for (int i = 0; i < RKP_NR_AREAS; i++) {
		const struct rkp_buffer *buffer = &path->buffers[i];

		if (!path->job.layout.areas[i].bytes || buffer->unmapped)
			continue;
		if (register_area(path, i))
			return -ECANCELED;
		rkp_job_advertise_mr(&path->job, i, buffer->iova, buffer->mr->rkey,
				     BIT(buffer->chunk_shift));
	}
	return 0;
}

static int verbs_connect(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);
	int ret = job->spec.conn.rdma_cm ? rkp_cm_connect(path) : rkp_qps_connect(path);

	return ret ?: register_memory(path) ?: rkp_lane_prime(&path->lane);
}

static int verbs_run(struct rkp_job *job)
{
	return rkp_lane_run(&to_path(job)->lane);
}

static void verbs_release(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);

	rkp_ios_quiesce(path);
	if (job->spec.conn.rdma_cm)
		rkp_cm_destroy(path);
	else
		rkp_qps_destroy(path);
	if (path->srq)
		ib_destroy_srq(path->srq);
	rkp_ios_destroy(path);
	for (int i = 0; i < RKP_NR_AREAS; i++)
		rkp_buffer_free(&path->buffers[i]);
	rkp_lane_destroy(&path->lane);
	rkp_free(path->qps);
	if (path->cq)
		ib_destroy_cq(path->cq);
	rkp_waiter_destroy(&path->waiter);
	if (path->pd)
		ib_dealloc_pd(path->pd);
	rkp_device_release(&path->claim);
}

const struct rkp_job_ops rkp_verbs_job_ops = {
	.open = verbs_open,
	.connect = verbs_connect,
	.run = verbs_run,
	.release = verbs_release,
};
