// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine on libibverbs: set-up and teardown, in order. */
#include <fcntl.h>

#include "backends/verbs/path.h"

#include "engine/drive.h"

#define to_path(of_job) container_of(of_job, struct rkp_path, base.job)

static int created(struct rkp_path *path, enum rdmakperf_step step, const void *object)
{
	return rkp_job_end_step(&path->base.job, step, object ? 0 : rkp_errno());
}

static int open_device(struct rkp_path *path)
{
	if (path->base.job.spec.conn.rdma_cm)
		return rkp_cm_bind(path);
	path->context = rkp_verbs_open_device(path->base.job.place.device);
	return created(path, RDMAKPERF_STEP_OPEN_DEVICE, path->context);
}

static void create_cq(struct rkp_path *path)
{
	const struct rkp_job *job = &path->base.job;
	struct ibv_cq_init_attr_ex attr = {
		.cqe = rkp_layout_cq_entries(&job->layout),
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM,
	};

	if (rkp_spec_sleeps(&job->spec)) {
		path->events = ibv_create_comp_channel(path->context);
		if (!path->events)
			return;
	}
	attr.channel = path->events;
	attr.comp_vector = job->place.cpu % max(path->context->num_comp_vectors, 1);
	if (!job->spec.user.use_old_post_send)
		path->extended_cq = ibv_create_cq_ex(path->context, &attr);
	path->cq = path->extended_cq ? ibv_cq_ex_to_cq(path->extended_cq) :
				       ibv_create_cq(path->context, (int)attr.cqe, NULL,
						     attr.channel, (int)attr.comp_vector);
}

static int create_srq(struct rkp_path *path)
{
	const struct rkp_layout *layout = &path->base.job.layout;
	struct ibv_srq_init_attr init = { .attr = { layout->qps * layout->recv_queue, 1, 0 } };

	if (!layout->shares_receives)
		return 0;
	path->srq = ibv_create_srq(path->pd, &init);
	return created(path, RDMAKPERF_STEP_CREATE_QP, path->srq);
}

/* A window's requests are made only for ibv_post_send(). */
static bool may_extend_qps(const struct rkp_path *path)
{
	const struct rkp_job *job = &path->base.job;

	return !job->spec.user.use_old_post_send && !rkp_uses_windows(path) &&
	       !(path->facts.miscounts_lists && job->layout.send_entries > 1);
}

static int create_queues(struct rkp_path *path)
{
	struct rkp_job *job = &path->base.job;

	path->pd = ibv_alloc_pd(path->context);
	if (created(path, RDMAKPERF_STEP_ALLOC_PD, path->pd))
		return -ECANCELED;
	path->extended_qps = may_extend_qps(path);
	create_cq(path);
	if (created(path, RDMAKPERF_STEP_CREATE_CQ, path->cq) || create_srq(path))
		return -ECANCELED;
	path->qps = rkp_calloc(job->layout.qps, sizeof(struct ibv_qp *));
	if (rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY,
			     path->qps ? rkp_lane_create(&path->lane, job, path) : -ENOMEM))
		return -ECANCELED;
	return job->spec.conn.rdma_cm ? rkp_cm_open(path) : rkp_qps_open(path);
}

static int verbs_open(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);

	return open_device(path)		 ?:
		       create_queues(path)	 ?:
		       rkp_memory_register(path) ?:
		       rkp_job_end_step(job, RDMAKPERF_STEP_REGISTER_MEMORY, rkp_ios_create(path));
}

static int verbs_connect(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);
	int ret = job->spec.conn.rdma_cm ? rkp_cm_connect(path) : rkp_qps_connect(path);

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
			rkp_job_record_event(&path->base.job, event.event_type);
		ibv_ack_async_event(&event);
	}
}

static void verbs_release(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);

	if (path->context)
		collect_events(path);
	/* A QP cannot go while a window is bound to it. */
	rkp_ios_destroy(path);
	if (job->spec.conn.rdma_cm)
		rkp_cm_destroy_qps(path);
	else
		rkp_qps_destroy(path);
	if (path->srq)
		ibv_destroy_srq(path->srq);
	rkp_memory_release(path);
	rkp_lane_destroy(&path->lane);
	rkp_free(path->qps);
	if (path->cq)
		ibv_destroy_cq(path->cq);
	if (path->events)
		ibv_destroy_comp_channel(path->events);
	if (path->pd)
		ibv_dealloc_pd(path->pd);
	if (job->spec.conn.rdma_cm)
		rkp_cm_unbind(path);
	else if (path->context)
		ibv_close_device(path->context);
}

const struct rkp_job_ops rkp_verbs_job_ops = {
	.open = verbs_open,
	.connect = verbs_connect,
	.run = verbs_run,
	.release = verbs_release,
};
