// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Takes a rank's jobs through their states: for a run, or to query what a device can do. */
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "backends/memory/memory.h"
#include "engine/spec/quirks.h"
#include "run/rank.h"

#define RECHECK_MS 20

/*
 * The lanes share a clock, but do not start together. Their time runs from the first start to the
 * last end, so that lanes which ran one after another do not look concurrent.
 */
static int update_status(struct rkp_rank *rank)
{
	struct rkp_status sum = { .state = RDMAKPERF_STATE_STOPPED };
	u64 start = U64_MAX, end = 0;
	struct rkp_rank_job *job;
	int ret;

	rkp_for_each_job(job, rank) {
		const struct rkp_status *status = &job->status;

		ret = rank->args->backend->status(job->handle, &job->status, &job->local);
		if (ret) {
			rank->err = job->handle->err;
			return ret;
		}
		sum.state = min(sum.state, status->state);
		if (status->state == RDMAKPERF_STATE_STOPPED)
			rank->any_stopped = true;
		rkp_counters_add(&sum.counters, &status->counters);
		if (status->counters.started_ns) {
			start = min(start, status->counters.started_ns);
			end = max(end, status->counters.started_ns + status->counters.elapsed_ns);
		}
		if (status->error.cause &&
		    (!sum.error.cause ||
		     rkp_error_priority(&status->error) > rkp_error_priority(&sum.error))) {
			sum.error = status->error;
			sum.error.qp += (job - rank->jobs) * rank->nr_peers * rank->args->spec.qps;
		}
	}
	sum.counters.elapsed_ns = end ? end - start : 0;
	rank->status = sum;
	return 0;
}

int rkp_rank_read_histogram(struct rkp_rank *rank, struct rkp_histogram *sum)
{
	struct rkp_histogram histogram;
	struct rkp_rank_job *job;

	memset(sum, 0, sizeof(*sum));
	rkp_for_each_job(job, rank) {
		if (rank->args->backend->histogram(job->handle, &histogram)) {
			rank->err = job->handle->err;
			return -EIO;
		}
		rkp_histogram_merge(sum, &histogram);
	}
	return 0;
}

void rkp_rank_receive(struct rkp_rank *rank, int other_fd)
{
	struct rkp_message msg;

	if (!rkp_group_poll(rank->group, other_fd, &msg))
		return;
	if (rank->ops->receive(rank, &msg))
		rkp_group_protocol_error(rank->group, msg.from);
	rkp_message_release(&msg);
}

/* Fails if the run cannot go on. */
static int check_progress(struct rkp_rank *rank)
{
	int ret;

	rkp_suspend_timer_tick(&rank->suspend_timer);
	ret = update_status(rank);
	if (ret)
		return ret;
	if (rank->watcher && rank->watcher->progress)
		rank->group->tick_ns = rank->watcher->progress(rank->watcher, rank);
	if (rank->group->lost || rank->ended || rank->any_stopped || rkp_interrupted())
		return -ECANCELED;
	return 0;
}

int rkp_rank_wait(struct rkp_rank *rank)
{
	rkp_rank_receive(rank, rank->epoll_fd);
	return check_progress(rank);
}

static int wait_state(struct rkp_rank *rank, enum rdmakperf_state state)
{
	int ret = check_progress(rank);

	while (!ret && rank->status.state < state)
		ret = rkp_rank_wait(rank);
	return ret;
}

int rkp_job_wait(const struct rkp_job_args *args, struct rkp_rank_job *job,
		 enum rdmakperf_state state, struct rkp_group *group, u64 deadline_ns)
{
	struct rkp_err *err = &job->handle->err;
	int ret;

	for (;;) {
		ret = args->backend->status(job->handle, &job->status, &job->local);
		if (ret || job->status.state >= state)
			return ret;
		if (group)
			rkp_group_heartbeat(group);
		if (rkp_interrupted() && (!group || state != RDMAKPERF_STATE_STOPPED))
			return rkp_err_set(err, RKP_INTERRUPTED, "interrupted");
		if (rkp_clock_ns() >= deadline_ns)
			break;
		poll(&(struct pollfd){ job->handle->fd, POLLIN, 0 }, 1, RECHECK_MS);
	}
	if (state == RDMAKPERF_STATE_STOPPED)
		return rkp_err_set(err, RKP_ERROR,
				   "the job does not stop; its driver is stuck, "
				   "so see the kernel log");
	return rkp_err_set(err, RKP_ERROR, "the device does not respond");
}

/* Returns once the jobs have released the device, so that the next run has it to itself. */
static void stop_jobs(struct rkp_rank *rank)
{
	u64 deadline_ns = rkp_clock_ns() + rank->args->spec.timeout_ns;
	struct rkp_rank_job *job;

	if (rank->err.outcome)
		return;
	rkp_for_each_job(job, rank) {
		if (rank->args->backend->stop(job->handle)) {
			rank->err = job->handle->err;
			return;
		}
	}
	rkp_for_each_job(job, rank) {
		if (rkp_job_wait(rank->args, job, RDMAKPERF_STATE_STOPPED, rank->group,
				 deadline_ns)) {
			rank->err = job->handle->err;
			break;
		}
	}
	update_status(rank);
}

int rkp_rank_publish(struct rkp_rank *rank)
{
	int ret = wait_state(rank, rank->exchange_state);

	if (ret)
		return ret;
	return rkp_local_table_build(rank, &rank->local);
}

void rkp_rank_begin_collecting(struct rkp_rank *rank)
{
	if (!rank->opened_collector || rank->collecting)
		return;
	rank->collector->begin(rank->collector);
	rank->collecting = true;
}

static void end_collecting(struct rkp_rank *rank)
{
	if (rank->collecting)
		rank->collector->end(rank->collector);
	rank->collecting = false;
}

/* This runs just before the jobs start. Where they cannot pause, their warm-up is collected too. */
static void open_collector(struct rkp_rank *rank)
{
	if (!rank->collector)
		return;
	if (rank->collector->open)
		rank->collector->open(rank->collector);
	rank->opened_collector = true;
	if (!rkp_spec_has_one_initiator(&rank->args->spec))
		rkp_rank_begin_collecting(rank);
}

/* The collectors of both hosts begin while the initiator sleeps after its warm-up. */
static int collect_timed_part(struct rkp_rank *rank)
{
	struct rkp_rank_job *job;
	int ret;

	ret = check_progress(rank);
	while (!ret && rank->status.state < RDMAKPERF_STATE_SENT &&
	       rank->status.counters.paused < rank->nr_jobs)
		ret = rkp_rank_wait(rank);
	if (ret || rank->status.state >= RDMAKPERF_STATE_SENT)
		return ret;
	ret = rank->ops->warm(rank);
	if (ret)
		return ret;
	rkp_rank_begin_collecting(rank);

	rkp_for_each_job(job, rank) {
		ret = rank->args->backend->start(job->handle, &(struct rkp_region){});
		if (ret) {
			rank->err = job->handle->err;
			return ret;
		}
	}
	/* This goes straight to sleep, as the clock may be running already. */
	do {
		ret = rkp_rank_wait(rank);
	} while (!ret && rank->status.state < RDMAKPERF_STATE_SENT);
	end_collecting(rank);
	return ret;
}

/* Returns the value for rkp_place.comp_vector. An older module knows only its default. */
static u32 choose_vector(const struct rkp_rank *rank, u32 cpu)
{
	u32 vector = rank->irqs.device ? rkp_irqs_choose_vector(&rank->irqs, cpu) : cpu;

	return vector == cpu ? 0 : vector + 1;
}

/* Notes each lane's vector, and where its handler ran. Only the module can see that itself. */
static void collect_events(struct rkp_rank *rank, struct rkp_rank_result *result)
{
	for (u32 lane = 0; lane < rank->nr_jobs; lane++) {
		struct rkp_counters counters = rank->jobs[lane].status.counters;

		if (!counters.comp_vector)
			continue;
		if (!rank->args->backend->in_kernel) {
			rkp_irqs_count_events(&rank->irqs, rank->args->cpus[lane], &counters);
			result->counters.events += counters.events;
			result->counters.local_events += counters.local_events;
		}
		result->vectors.cpus[result->vectors.count++] = counters.comp_vector - 1;
		if (counters.handler_cpu)
			rkp_cpu_list_add(&result->handler_cpus, counters.handler_cpu - 1);
	}
}

static bool pauses(const struct rkp_rank *rank)
{
	return rank->collector && !rank->args->place.rank &&
	       rkp_spec_has_one_initiator(&rank->args->spec);
}

static int open_jobs(struct rkp_rank *rank)
{
	const struct rkp_job_args *args = rank->args;
	struct rkp_place place = args->place;
	struct rkp_spec spec = args->spec;
	int ret;

	place.pause = pauses(rank);
	rank->nr_peers = rkp_spec_nr_peers(&spec, place.rank);
	rank->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (rank->epoll_fd < 0)
		return rkp_err_errno(&rank->err, -errno, "cannot watch a job");

	for (place.lane = 0; place.lane < rkp_spec_nr_lanes(&spec, place.rank); place.lane++) {
		struct rkp_rank_job *job = &rank->jobs[place.lane];

		/* libibverbs would go on under the old name, which the result would then show. */
		ret = rkp_device_check(place.device, args->device_inode, &rank->err);
		if (ret)
			return ret;
		place.cpu = args->cpus[place.lane];
		place.comp_vector = choose_vector(rank, place.cpu);
		job->handle = args->backend->open(&spec, &place, &rank->err);
		if (!job->handle) {
			rkp_device_check(place.device, args->device_inode, &rank->err);
			return -EIO;
		}
		job->local.qpns = rkp_nofail(calloc(rank->nr_peers, spec.qps * sizeof(u32)));
		rank->nr_jobs++;
		if (epoll_ctl(rank->epoll_fd, EPOLL_CTL_ADD, job->handle->fd,
			      &(struct epoll_event){ EPOLLIN, {} }))
			return rkp_err_errno(&rank->err, -errno, "cannot watch a job");
		/* Only the first lane injects a fault. */
		spec.inject = RDMAKPERF_INJECT_NONE;
	}
	return 0;
}

/* This ends in DONE, where the jobs keep their QPs for any peer that has not finished. */
static int run_jobs(struct rkp_rank *rank)
{
	static const enum rdmakperf_state states[] = { RDMAKPERF_STATE_OPEN, RDMAKPERF_STATE_READY,
						       RDMAKPERF_STATE_SENT };
	bool kept = rank->keeps_jobs;
	u64 cpu_ns = 0;
	int ret;

	rank->keeps_jobs = false;
	ret = kept ? 0 : open_jobs(rank);
	if (ret)
		return ret;

	for (size_t i = kept ? 1 : 0; i < ARRAY_SIZE(states); i++) {
		rank->exchange_state = states[i];
		rank->remote.length = 0;
		ret = rank->ops->exchange(rank);
		if (ret)
			return ret;
		if (states[i] == RDMAKPERF_STATE_READY) {
			open_collector(rank);
			cpu_ns = rkp_machine_cpu_ns();
		} else if (states[i] == RDMAKPERF_STATE_SENT) {
			end_collecting(rank);
		}
		ret = rkp_remote_table_apply(rank, &rank->remote);
		if (!ret && states[i] == RDMAKPERF_STATE_READY && pauses(rank))
			ret = collect_timed_part(rank);
		if (ret)
			return ret;
	}
	ret = wait_state(rank, RDMAKPERF_STATE_DONE);
	if (!ret)
		rank->result->machine_cpu_ns = rkp_machine_cpu_ns() - cpu_ns;
	return ret;
}

/* A lower MTU explains any error. It also falsifies a good run, as rdma_cm silently follows it. */
static void check_mtu(const struct rkp_job_args *args, struct rkp_rank_result *result)
{
	enum rkp_outcome outcome = result->err.outcome;
	bool has_failed = outcome == RKP_ERROR && result->error.cause != RDMAKPERF_CAUSE_STOPPED;

	if ((!outcome || outcome == RKP_ERROR) && rkp_mtu_check(args, has_failed, &result->err))
		result->error = (struct rkp_error){};
}

void rkp_rank_run(struct rkp_rank *rank)
{
	const struct rkp_place *place = &rank->args->place;
	struct rkp_port_counters before = {};
	struct rkp_rank_result *result = rank->result;
	struct rkp_rank_job *job;
	u64 stopped_ns;

	if (!rank->keeps_jobs)
		rank->epoll_fd = -1;
	rkp_port_counters_read(place, &before);
	if (rkp_spec_sleeps(&rank->args->spec))
		rkp_irqs_read(&rank->irqs, "", place->device);
	if ((result->err.outcome || run_jobs(rank)) && rank->ops->abort)
		rank->ops->abort(rank);
	end_collecting(rank);

	stopped_ns = rkp_suspend_timer_read(&rank->suspend_timer, rank->args->spec.timeout_ns);
	if (rank->status.state != RDMAKPERF_STATE_DONE || rank->any_stopped)
		stop_jobs(rank);
	rank->group->tick_ns = 0;
	if (rank->opened_collector && rank->collector->close)
		rank->collector->close(rank->collector);
	if (!rank->err.outcome && rank->histogram)
		rkp_rank_read_histogram(rank, rank->histogram);

	result->counters = rank->status.counters;
	result->counters.stopped_ns = stopped_ns;
	collect_events(rank, result);
	rkp_irqs_release(&rank->irqs);
	result->error = rank->status.error;
	result->extended_verbs = rank->jobs[0].local.extended;
	rkp_for_each_job(job, rank)
		result->page_size = max(result->page_size, job->local.region.page_size);
	if (rank->err.outcome)
		result->err = rank->err;
	else if (result->error.cause == RDMAKPERF_CAUSE_STOPPED && rkp_interrupted())
		rkp_err_set(&result->err, RKP_INTERRUPTED, "interrupted");
	else if (result->error.cause)
		rkp_error_describe(rank->args, &result->error, &result->err);
	check_mtu(rank->args, result);
	rkp_port_counters_since(place, &before, &result->port_counters);
	rkp_port_counters_release(&before);

	rank->ops->finish(rank);
	if (rank->keeps_jobs)
		return;
	rkp_rank_close(rank);
	/* The other ranks have sent their results by now, so only rank 0's has this. */
	result->counters.close_ns = rank->status.counters.close_ns;
}

void rkp_rank_close(struct rkp_rank *rank)
{
	struct rkp_rank_job *job;

	stop_jobs(rank);
	rkp_for_each_job(job, rank) {
		rank->args->backend->close(job->handle);
		free(job->local.qpns);
	}
	free(rank->local.bytes);
	free(rank->remote.bytes);
	if (rank->epoll_fd >= 0)
		close(rank->epoll_fd);
}

/* Opens and closes a job. Returns 0, 1 if the device refused its QP, or a negative errno. */
static int try_open(struct rkp_job_args *args, u32 inline_size, struct rkp_err *err)
{
	u64 timeout_ns = args->spec.timeout_ns;
	u32 qpn;
	struct rkp_rank_job job = { .local.qpns = &qpn };
	int ret;

	if (rkp_interrupted())
		return rkp_err_set(err, RKP_INTERRUPTED, "interrupted");
	args->spec.queue.inline_size = inline_size;
	job.handle = args->backend->open(&args->spec, &args->place, err);
	if (!job.handle)
		return -EIO;
	ret = rkp_job_wait(args, &job, RDMAKPERF_STATE_OPEN, NULL, rkp_clock_ns() + timeout_ns);
	if (ret)
		goto err_handle;
	if (job.status.state == RDMAKPERF_STATE_STOPPED) {
		u32 code = job.status.error.code;
		/* Some drivers answer too many inline bytes with ENOMEM. */
		bool refused = code == EINVAL || code == EOPNOTSUPP || code == EPROTONOSUPPORT ||
			       (code == ENOMEM && inline_size);

		rkp_error_describe(args, &job.status.error, err);
		ret = refused && job.status.error.step == RDMAKPERF_STEP_CREATE_QP ? 1 : -EIO;
		goto out_close;
	}

	/* Until the job has stopped, it counts against limits that the next one needs. */
	ret = args->backend->stop(job.handle);
	if (ret)
		goto err_handle;
	ret = rkp_job_wait(args, &job, RDMAKPERF_STATE_STOPPED, NULL, rkp_clock_ns() + timeout_ns);
	if (!ret)
		goto out_close;
err_handle:
	*err = job.handle->err;
out_close:
	args->backend->close(job.handle);
	return ret;
}

/* No device attribute gives the inline limit, so this bisects it by creating QPs. */
static int find_max_inline(struct rkp_job_args args, const struct rkp_caps *caps, u32 *max_inline,
			   struct rkp_err *err)
{
	long size = min(args.spec.queue.inline_size, rkp_quirks_max_inline(&args.spec, caps));
	long accepted = -1, refused = size + 1;

	args.place.cpu = args.cpus[0];
	args.spec.mem.recvmem = RDMAKPERF_MEMORY_REG_HOST;
	while (refused - accepted > 1) {
		int ret = try_open(&args, size, err);

		if (ret < 0)
			return ret;
		if (ret)
			refused = size;
		else
			accepted = size;
		size = accepted < 0 ? 0 : (accepted + refused) / 2;
	}
	if (accepted >= 0) {
		*max_inline = accepted;
		*err = (struct rkp_err){};
		return 0;
	}
	if (err->outcome == RKP_ERROR) {
		err->outcome = RKP_UNSUPPORTED;
		rkp_err_append(err, "; the device may lack this transport (see -c)");
	}
	return -EOPNOTSUPP;
}

int rkp_endpoint_query(const struct rkp_job_args *args, struct rkp_endpoint_attr *attr,
		       struct rkp_err *err)
{
	const struct rkp_backend *backend = args->backend;
	int ret;

	*attr = (struct rkp_endpoint_attr){ .cpus.count = args->spec.lanes };
	rkp_resources_query(&attr->resources);
	memcpy(attr->cpus.cpus, args->cpus, sizeof(args->cpus));
	ret = rkp_cpus_claim(args->cpus, args->spec.lanes, err);
	if (ret)
		return ret;
	ret = backend->probe(&args->place, &attr->caps, err);
	if (ret)
		return ret;
	if (backend->probe_memory && rkp_spec_needs_allocator(&args->spec)) {
		ret = args->spec.user.no_gpu ? 0 : rkp_cuda_choose(&args->place, attr->gpu, err);
		if (ret)
			return ret;
		backend->probe_memory(&args->spec, &args->place, &attr->caps);
	}
	return find_max_inline(*args, &attr->caps, &attr->max_inline, err);
}
