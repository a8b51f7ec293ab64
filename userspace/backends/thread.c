// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/eventfd.h>
#include <unistd.h>

#include "backends/thread.h"
#include "util.h"
#include "host.h"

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

/*
 * Registration pins every page, so too much would end in the OOM killer, not in an error.
 * Rank 0 has checked this already, but a server cannot rely on its client.
 */
static int check_memory(const struct rkp_job *job, struct rkp_err *err)
{
	u64 wanted = rkp_setup_memory(&job->setup) * rkp_spec_nr_lanes(&job->spec, job->place.rank);
	u64 limit = rkp_ram_read().total / 3;

	if (wanted <= limit)
		return 0;
	return rkp_err_set(err, RKP_ERROR,
			   "one rank needs %llu MiB, and may have a third of RAM or of its "
			   "cgroup's memory limit, %llu MiB",
			   DIV_ROUND_UP(wanted, SZ_1M), limit / SZ_1M);
}

static int start_thread(struct rkp_thread_job *self, struct rkp_err *err)
{
	int ret;

	self->handle.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (self->handle.fd < 0)
		return rkp_err_set(err, RKP_ERROR, "cannot make an eventfd: %m");
	ret = rkp_pthread_create(&self->thread, (int)self->job.place.cpu, job_thread, &self->job);
	if (!ret)
		return 0;
	close(self->handle.fd);
	if (ret == -EINVAL)
		return rkp_err_cpu_offline(self->job.place.cpu, err);
	return rkp_err_set(err, RKP_ERROR, "cannot start a thread on CPU %u: %s",
			   self->job.place.cpu, strerror(-ret));
}

/* @self is zeroed, but for its job's transport. */
int rkp_thread_open(struct rkp_thread_job *self, const struct rkp_spec *spec,
		    const struct rkp_place *place, const struct rkp_caps *caps, struct rkp_err *err)
{
	struct rkp_spec_error why = {};
	int ret = rkp_job_init(&self->job, spec, place, caps, &why);

	self->job.notify = notify;
	if (why.text)
		rkp_err_from_spec(&why, RKP_UNSUPPORTED, err);
	else if (ret)
		rkp_err_set(err, RKP_ERROR, "cannot set a job up: %s", strerror(-ret));
	else
		ret = check_memory(&self->job, err) ?: start_thread(self, err);
	if (ret)
		rkp_job_destroy(&self->job);
	return ret ? -1 : 0;
}

int rkp_thread_connect(struct rkp_handle *handle, const struct rkp_conn_info *remote)
{
	rkp_job_connect(&rkp_to_thread_job(handle)->job, &remote->address, remote->qpns);
	return 0;
}

int rkp_thread_start(struct rkp_handle *handle, const struct rkp_region *remote)
{
	rkp_job_start(&rkp_to_thread_job(handle)->job, remote);
	return 0;
}

int rkp_thread_finish(struct rkp_handle *handle, const struct rkp_pair *from_peers)
{
	rkp_job_finish(&rkp_to_thread_job(handle)->job, from_peers->sent, from_peers->tally);
	return 0;
}

int rkp_thread_stop(struct rkp_handle *handle)
{
	rkp_job_stop(&rkp_to_thread_job(handle)->job, RDMAKPERF_CAUSE_STOPPED);
	return 0;
}

/* A thread whose CPU goes away runs on, elsewhere and unpinned. */
static bool was_moved(const struct rkp_thread_job *self)
{
	cpu_set_t cpus;

	return !pthread_getaffinity_np(self->thread, sizeof(cpus), &cpus) &&
	       (CPU_COUNT(&cpus) != 1 || !CPU_ISSET(self->job.place.cpu, &cpus));
}

int rkp_thread_status(struct rkp_handle *handle, struct rkp_status *status,
		      struct rkp_conn_info *local)
{
	struct rkp_job *job = &rkp_to_thread_job(handle)->job;
	eventfd_t notifications;

	eventfd_read(handle->fd, &notifications);
	rkp_job_get_status(job, status);
	if (status->state == RDMAKPERF_STATE_OPEN) {
		local->address = job->local.address;
		memcpy(local->qpns, job->local.qpns, job->setup.qps * sizeof(u32));
	} else if (status->state == RDMAKPERF_STATE_READY) {
		local->region = job->local.region;
		local->extended = job->local.extended;
	} else if (status->state == RDMAKPERF_STATE_DONE && !READ_ONCE(job->stop) &&
		   was_moved(rkp_to_thread_job(handle))) {
		return rkp_err_cpu_offline(job->place.cpu, &handle->err);
	}
	return 0;
}

int rkp_thread_histogram(struct rkp_handle *handle, struct rkp_histogram *histogram)
{
	struct rkp_job *job = &rkp_to_thread_job(handle)->job;

	if (job->histogram)
		*histogram = *job->histogram;
	else
		memset(histogram, 0, sizeof(*histogram));
	return 0;
}

int rkp_thread_pairs(struct rkp_handle *handle, struct rkp_pair *pairs)
{
	struct rkp_job *job = &rkp_to_thread_job(handle)->job;

	memcpy(pairs, job->pairs, job->setup.peers * sizeof(*pairs));
	return 0;
}

/* Leaves the memory of the struct itself to the back end. */
void rkp_thread_close(struct rkp_handle *handle)
{
	struct rkp_thread_job *self = rkp_to_thread_job(handle);

	rkp_thread_stop(handle);
	pthread_join(self->thread, NULL);
	close(handle->fd);
	rkp_job_destroy(&self->job);
}
