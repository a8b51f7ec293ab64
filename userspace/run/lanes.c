// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/epoll.h>
#include <unistd.h>

#include "report/result.h"
#include "run/explain.h"
#include "run/lanes.h"
#include "run/renames.h"

static int open_lane(struct rkp_lanes *lanes)
{
	struct rkp_lane_job *job = &lanes->jobs[lanes->count];
	struct rkp_job_args order = *lanes->order;

	order.place.lane = lanes->count;
	order.place.cpu = order.cpus[lanes->count];
	if (order.place.lane)
		order.spec.inject = RDMAKPERF_INJECT_NONE;
	/* libibverbs would go on under the old name, which the result would then give. */
	if (rkp_explain_lost_device(order.place.device, &lanes->err))
		return -1;
	job->handle = order.backend->open(&order.spec, &order.place, &lanes->err);
	if (!job->handle) {
		rkp_explain_lost_device(order.place.device, &lanes->err);
		return -1;
	}
	job->local.qpns = rkp_nofail(calloc(lanes->peers, order.spec.qps * sizeof(u32)));
	lanes->count++;
	if (epoll_ctl(lanes->fd, EPOLL_CTL_ADD, job->handle->fd,
		      &(struct epoll_event){ EPOLLIN, {} }))
		return rkp_err_set(&lanes->err, RKP_ERROR, "cannot watch a job: %m");
	return 0;
}

int rkp_lanes_open(struct rkp_lanes *lanes, const struct rkp_job_args *order)
{
	lanes->order = order;
	lanes->peers = rkp_spec_nr_peers(&order->spec, order->place.rank);
	lanes->fd = epoll_create1(EPOLL_CLOEXEC);
	if (lanes->fd < 0)
		return rkp_err_set(&lanes->err, RKP_ERROR, "cannot watch a job: %m");
	while (lanes->count < rkp_spec_nr_lanes(&order->spec, order->place.rank))
		if (open_lane(lanes))
			return -1;
	return 0;
}

/* Takes over why a call of the back end returned -1, and returns that. */
int rkp_lanes_failed(struct rkp_lanes *lanes, const struct rkp_lane_job *job)
{
	lanes->err = job->handle->err;
	return -1;
}

/*
 * The lanes share a clock, but not a start. Their time runs from the first start to
 * the last end, so that lanes which took turns do not look as if they had not.
 */
static void sum_up(struct rkp_lanes *lanes)
{
	struct rkp_status sum = { .state = RDMAKPERF_STATE_STOPPED };
	u64 start = U64_MAX, end = 0;
	struct rkp_lane_job *job;

	rkp_for_each_job(job, lanes) {
		const struct rkp_status *own = &job->status;

		sum.state = min(sum.state, own->state);
		lanes->any_stopped |= own->state == RDMAKPERF_STATE_STOPPED;
		rkp_counters_add(&sum.counters, &own->counters);
		if (own->counters.started_ns) {
			start = min(start, own->counters.started_ns);
			end = max(end, own->counters.started_ns + own->counters.elapsed_ns);
		}
		if (own->error.cause &&
		    (!sum.error.cause ||
		     rkp_error_weight(&own->error) > rkp_error_weight(&sum.error))) {
			sum.error = own->error;
			sum.error.qp += (job - lanes->jobs) * lanes->peers * lanes->order->spec.qps;
		}
	}
	sum.counters.elapsed_ns = end ? end - start : 0;
	lanes->status = sum;
}

int rkp_lanes_refresh(struct rkp_lanes *lanes)
{
	struct rkp_lane_job *job;

	rkp_for_each_job(job, lanes)
		if (lanes->order->backend->status(job->handle, &job->status, &job->local))
			return rkp_lanes_failed(lanes, job);
	sum_up(lanes);
	return 0;
}

int rkp_lanes_stop(struct rkp_lanes *lanes)
{
	struct rkp_lane_job *job;

	rkp_for_each_job(job, lanes)
		if (lanes->order->backend->stop(job->handle))
			return rkp_lanes_failed(lanes, job);
	return 0;
}

int rkp_lanes_histogram(struct rkp_lanes *lanes, struct rkp_histogram *sum)
{
	struct rkp_histogram *own = rkp_nofail(malloc(sizeof(*own)));
	struct rkp_lane_job *job;
	int ret = 0;

	memset(sum, 0, sizeof(*sum));
	rkp_for_each_job(job, lanes) {
		if (lanes->order->backend->histogram(job->handle, own)) {
			ret = rkp_lanes_failed(lanes, job);
			break;
		}
		rkp_histogram_merge(sum, own);
	}
	free(own);
	return ret;
}

void rkp_lanes_close(struct rkp_lanes *lanes)
{
	struct rkp_lane_job *job;

	rkp_for_each_job(job, lanes) {
		lanes->order->backend->close(job->handle);
		free(job->local.qpns);
	}
	if (lanes->order)
		close(lanes->fd);
}
