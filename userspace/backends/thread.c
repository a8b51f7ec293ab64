// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls of a back end whose jobs are threads of this process. */
#include <sys/eventfd.h>

#include "backends/thread.h"

#define to_thread_job(of_handle) container_of(of_handle, struct rkp_thread_job, handle)

static void notify(struct rkp_job *job)
{
	eventfd_write(container_of(job, struct rkp_thread_job, job)->handle.fd, 1);
}

static void *job_thread(void *job)
{
	pthread_setname_np(pthread_self(), "rdmakperf/job");
	rkp_job_main(job);
	return NULL;
}

/* Starts the thread of a job that has been initialized. */
int rkp_thread_launch(struct rkp_thread_job *self, struct rkp_err *err)
{
	u32 cpu = self->job.place.cpu;
	int ret;

	self->job.notify = notify;
	self->handle.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (self->handle.fd < 0)
		return rkp_err_errno(err, -errno, "cannot create an eventfd");
	ret = rkp_pthread_create(&self->thread, (int)cpu, job_thread, &self->job);
	if (!ret)
		return 0;
	if (ret == -EINVAL)
		rkp_err_cpu_offline(cpu, err);
	else
		rkp_err_no_task(err, ret, "cannot start a thread on CPU %u", cpu);
	close(self->handle.fd);
	return ret;
}

/* @self must be zeroed, except for its job's ops and its container. */
int rkp_thread_open(struct rkp_thread_job *self, const struct rkp_spec *spec,
		    const struct rkp_place *place, const struct rkp_caps *caps, struct rkp_err *err)
{
	const struct rkp_cgroup cgroup = rkp_cgroup_read("");
	u64 limit = rkp_ram_read(&cgroup).total / 3, needed;
	struct rkp_job *job = &self->job;
	struct rkp_spec_error why = {};
	int ret;

	ret = rkp_job_init(job, spec, place, caps, &why);
	if (ret) {
		if (why.text)
			rkp_err_from_spec(&why, RKP_UNSUPPORTED, err);
		else
			rkp_err_errno(err, ret, "cannot create a job");
		goto err_destroy_job;
	}

	/*
	 * Registration pins every page, so too much memory would trigger the OOM killer instead of
	 * failing. Rank 0 has checked this already, but a server cannot trust its client.
	 */
	needed = rkp_setup_memory(&job->setup) * rkp_spec_nr_lanes(spec, place->rank);
	if (needed > limit) {
		ret = rkp_err_set(err, RKP_ERROR,
				  "one rank needs %llu MiB, and may have a third of RAM or of its "
				  "cgroup's memory limit, %llu MiB",
				  DIV_ROUND_UP(needed, SZ_1M), limit / SZ_1M);
		goto err_destroy_job;
	}

	ret = rkp_thread_launch(self, err);
	if (!ret)
		return 0;
err_destroy_job:
	rkp_job_destroy(job);
	return ret;
}

int rkp_thread_connect(struct rkp_handle *handle, const struct rkp_conn_info *remote)
{
	rkp_job_connect(&to_thread_job(handle)->job, &remote->address, remote->qpns);
	return 0;
}

int rkp_thread_start(struct rkp_handle *handle, const struct rkp_region *remote)
{
	rkp_job_start(&to_thread_job(handle)->job, remote);
	return 0;
}

int rkp_thread_finish(struct rkp_handle *handle, const struct rkp_pair *from_peers)
{
	rkp_job_finish(&to_thread_job(handle)->job, from_peers->sent, from_peers->tally);
	return 0;
}

int rkp_thread_stop(struct rkp_handle *handle)
{
	rkp_job_stop(&to_thread_job(handle)->job, RDMAKPERF_CAUSE_STOPPED);
	return 0;
}

void rkp_thread_get_status(struct rkp_handle *handle, struct rkp_status *status)
{
	eventfd_t notifications;

	eventfd_read(handle->fd, &notifications);
	rkp_job_get_status(&to_thread_job(handle)->job, status);
}

int rkp_thread_status(struct rkp_handle *handle, struct rkp_status *status,
		      struct rkp_conn_info *local)
{
	struct rkp_thread_job *self = to_thread_job(handle);
	struct rkp_job *job = &self->job;
	cpu_set_t cpus;

	rkp_thread_get_status(handle, status);
	if (status->state == RDMAKPERF_STATE_OPEN) {
		local->address = job->local.address;
		memcpy(local->qpns, job->local.qpns, job->setup.qps * sizeof(u32));
	} else if (status->state == RDMAKPERF_STATE_READY) {
		local->region = job->local.region;
		local->extended = job->local.extended;
	} else if (status->state == RDMAKPERF_STATE_DONE && !READ_ONCE(job->stop)) {
		/* When its CPU goes offline, a thread keeps running, unpinned, on another. */
		if (!pthread_getaffinity_np(self->thread, sizeof(cpus), &cpus) &&
		    (CPU_COUNT(&cpus) != 1 || !CPU_ISSET(job->place.cpu, &cpus)))
			return rkp_err_cpu_offline(job->place.cpu, &handle->err);
	}
	return 0;
}

int rkp_thread_histogram(struct rkp_handle *handle, struct rkp_histogram *histogram)
{
	struct rkp_job *job = &to_thread_job(handle)->job;

	if (job->histogram)
		*histogram = *job->histogram;
	else
		memset(histogram, 0, sizeof(*histogram));
	return 0;
}

int rkp_thread_pairs(struct rkp_handle *handle, struct rkp_pair *pairs)
{
	struct rkp_job *job = &to_thread_job(handle)->job;

	memcpy(pairs, job->pairs, job->setup.peers * sizeof(*pairs));
	return 0;
}

void rkp_thread_close(struct rkp_handle *handle)
{
	struct rkp_thread_job *self = to_thread_job(handle);

	rkp_thread_stop(handle);
	pthread_join(self->thread, NULL);
	close(handle->fd);
	rkp_job_destroy(&self->job);
	free(self->container);
}
