// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine on a Gaudi: set-up and teardown, in order. */
#include "backends/hbldv/path.h"
#include "backends/hbldv/patience.h"

#include "engine/listless.h"

#include "engine/drive.h"

#define to_path(of_job) container_of(of_job, struct rkp_path, base.job)

/* Whether a call that gave @ret may only have come too soon after the last job. */
bool rkp_hbldv_try_again(struct rkp_path *path, int ret, u64 since_ns)
{
	struct rkp_job *job = &path->base.job;

	/* Half, so that the reason is in before the owner gives up. */
	return (ret == -EBUSY || ret == -EAGAIN) && !READ_ONCE(job->stop) &&
	       rkp_pause_until(since_ns + job->spec.timeout_ns / 2);
}

static int hbldv_open(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);

	/* Refused as by any other device, which is how a survey finds the limit. */
	if (rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_QP,
			     job->spec.queue.inline_size ? -EINVAL : 0) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_OPEN_DEVICE,
			     rkp_card_set_up_port(path->card, job->place.port)) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY,
			     rkp_lane_create(&path->lane, job, path)))
		return -ECANCELED;
	if (rkp_hbldv_cq_open(path) || rkp_hbldv_doorbells_open(path) || rkp_hbldv_qps_open(path))
		return -ECANCELED;
	rkp_hbldv_watch(path);
	return rkp_hbldv_memory_map(path);
}

static int hbldv_connect(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);

	path->exposed = true;
	return rkp_hbldv_qps_connect(path) ?: rkp_lane_prime(&path->lane);
}

static int hbldv_run(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);
	int ret = rkp_lane_run(&path->lane);

	path->exposed = ret;
	return ret;
}

static void hbldv_release(struct rkp_job *job)
{
	struct rkp_path *path = to_path(job);

	rkp_hbldv_collect_events(path->card);
	rkp_hbldv_unwatch(path);
	if (job->error.cause)
		job->error.detail = path->event_detail |
				    (path->needs_mac_loopback ? RKP_NEEDS_MAC_LOOPBACK : 0);

	rkp_hbldv_qps_destroy(path);
	if (path->doorbells.fifo)
		rkp_hbl.dv.destroy_usr_fifo(path->doorbells.fifo);
	if (path->cq.handle)
		rkp_hbl.destroy_cq(path->cq.handle);
	rkp_hbldv_memory_release(path);
	rkp_lane_destroy(&path->lane);
}

const struct rkp_job_ops rkp_hbldv_job_ops = {
	.open = hbldv_open,
	.connect = hbldv_connect,
	.run = hbldv_run,
	.release = hbldv_release,
};
