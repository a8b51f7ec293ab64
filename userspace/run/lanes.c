// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/epoll.h>
#include <unistd.h>

#include "report/result.h"
#include "run/explain.h"
#include "run/lanes.h"

static int open_lane(struct rkp_lanes *lanes)
{
	struct rkp_lane_job *job = &lanes->jobs[lanes->count];
	struct rkp_order order = *lanes->order;

	order.place.lane = lanes->count;
	order.place.cpu = order.cpus[lanes->count];
	if (order.place.lane)
		order.spec.inject = RDMAKPERF_INJECT_NONE;
	job->handle = order.backend->open(&order.spec, &order.place, &lanes->problem);
	if (!job->handle)
		return -1;
	job->local.qpns = rkp_must(calloc(
		(size_t)order.spec.qps * rkp_peers_of(&order.spec, order.place.rank), sizeof(u32)));
	job->remote.qpns = rkp_must(calloc(order.spec.qps, sizeof(u32)));
	lanes->count++;
	if (epoll_ctl(lanes->fd, EPOLL_CTL_ADD, job->handle->fd,
		      &(struct epoll_event){ EPOLLIN, {} }))
		return rkp_problem(&lanes->problem, RKP_ERROR, "cannot watch a job: %m");
	return 0;
}

int rkp_lanes_open(struct rkp_lanes *lanes, const struct rkp_order *order)
{
	lanes->order = order;
	lanes->fd = epoll_create1(EPOLL_CLOEXEC);
	if (lanes->fd < 0)
		return rkp_problem(&lanes->problem, RKP_ERROR, "cannot watch a job: %m");
	while (lanes->count < order->spec.lanes)
		if (open_lane(lanes))
			return -1;
	return 0;
}

static int call_failed(struct rkp_lanes *lanes, const struct rkp_lane_job *job)
{
	lanes->problem = job->handle->problem;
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
			sum.error.qp += (job - lanes->jobs) * lanes->order->spec.qps;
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
			return call_failed(lanes, job);
	sum_up(lanes);
	return 0;
}

static int pass(const struct rkp_backend *backend, struct rkp_lane_job *job,
		enum rdmakperf_state state)
{
	switch (state) {
	case RDMAKPERF_STATE_OPEN:
		return backend->connect(job->handle, &job->remote);
	case RDMAKPERF_STATE_READY:
		return backend->start(job->handle, &job->remote.region);
	case RDMAKPERF_STATE_SENT:
		return backend->finish(job->handle, &(struct rkp_pair){ .sent = job->peer_sent });
	default:
		return backend->stop(job->handle);
	}
}

/* Let every job go on from @state, with what its remote end has said. DONE stops them in any. */
int rkp_lanes_pass(struct rkp_lanes *lanes, enum rdmakperf_state state)
{
	struct rkp_lane_job *job;

	rkp_for_each_job(job, lanes)
		if (pass(lanes->order->backend, job, state))
			return call_failed(lanes, job);
	return 0;
}

int rkp_lanes_histogram(struct rkp_lanes *lanes, struct rkp_histogram *sum)
{
	struct rkp_histogram *own = rkp_must(malloc(sizeof(*own)));
	struct rkp_lane_job *job;
	int ret = 0;

	memset(sum, 0, sizeof(*sum));
	rkp_for_each_job(job, lanes) {
		if (lanes->order->backend->histogram(job->handle, own)) {
			ret = call_failed(lanes, job);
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
		free(job->remote.qpns);
		free(job->local.qpns);
	}
	if (lanes->order)
		close(lanes->fd);
}
