// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's state machine, and the calls between its thread and its owner. */
#include "engine/core/job.h"

#define PSN_MASK 0xffffff

/**
 * rkp_job_init() - check a spec against a device, and prepare a job for it
 * @job: zeroed, but for its ops and notify; it needs rkp_job_destroy() whatever the result
 * @spec: the test
 * @place: where the job runs
 * @caps: what the device offers
 * @err: filled in with -EINVAL and -EOPNOTSUPP
 *
 * Return: 0, -EINVAL for a bad spec, -EOPNOTSUPP if the device cannot run it, or -ENOMEM.
 */
int rkp_job_init(struct rkp_job *job, const struct rkp_spec *spec, const struct rkp_place *place,
		 const struct rkp_caps *caps, struct rkp_spec_error *err)
{
	int ret;

	rkp_monitor_init(&job->monitor);
	ret = rkp_spec_validate(spec, err);
	if (ret)
		return ret;
	if (place->rank >= spec->ranks)
		return rkp_spec_reject(err, RDMAKPERF_A_SPEC_RANKS, "there is no such rank");
	if (place->lane >= rkp_spec_nr_lanes(spec, place->rank))
		return rkp_spec_reject(err, RDMAKPERF_A_SPEC_LANES, "there is no such lane");
	rkp_setup_init(&job->setup, spec, place->rank, caps);
	ret = rkp_setup_check(&job->setup, spec, caps, err);
	if (ret)
		return ret;

	job->spec = *spec;
	if (spec->io.registrar == RDMAKPERF_REGISTRAR_AUTO)
		job->spec.io.registrar = caps->registrar;
	job->place = *place;
	job->size = spec->first_size ?: spec->size;
	/* The PSN is not from the seed: a repeated run must not accept an earlier one's packets. */
	job->local.address.psn = rkp_random() & PSN_MASK;
	job->local.address.token = rkp_random();
	memcpy(job->local.address.ip, place->ip, sizeof(place->ip));

	job->local.qpns = rkp_calloc(job->setup.qps, sizeof(u32));
	job->remote_qpns = rkp_calloc(job->setup.qps, sizeof(u32));
	job->remotes = rkp_calloc(job->setup.peers, sizeof(*job->remotes));
	job->pairs = rkp_calloc(job->setup.peers, sizeof(*job->pairs));
	if (!job->local.qpns || !job->remote_qpns || !job->remotes || !job->pairs)
		return -ENOMEM;
	if ((job->setup.role.initiator || spec->bare) && rkp_spec_has_samples(spec)) {
		job->histogram = rkp_calloc(1, sizeof(*job->histogram));
		if (!job->histogram)
			return -ENOMEM;
	}
	return 0;
}

void rkp_job_destroy(struct rkp_job *job)
{
	rkp_free(job->histogram);
	rkp_free(job->pairs);
	rkp_free(job->remotes);
	rkp_free(job->remote_qpns);
	rkp_free(job->local.qpns);
}

static bool waits_in_state(struct rkp_job *job, enum rdmakperf_state state)
{
	bool waiting;

	rkp_monitor_lock(&job->monitor);
	waiting = job->status.state == state && job->released_state < state;
	rkp_monitor_unlock(&job->monitor);
	return waiting;
}

static void release_state(struct rkp_job *job, enum rdmakperf_state state)
{
	job->next_peer = 0;
	rkp_monitor_lock(&job->monitor);
	job->released_state = state;
	rkp_monitor_wake(&job->monitor);
	rkp_monitor_unlock(&job->monitor);
}

int rkp_job_connect(struct rkp_job *job, const struct rkp_address *address, const u32 *qpns)
{
	size_t count = job->spec.qps;

	if (!waits_in_state(job, RDMAKPERF_STATE_OPEN))
		return -EBUSY;
	job->remotes[job->next_peer].address = *address;
	memcpy(job->remote_qpns + job->next_peer * count, qpns, count * sizeof(*qpns));
	if (++job->next_peer == job->setup.peers)
		release_state(job, RDMAKPERF_STATE_OPEN);
	return 0;
}

/* Returns false if the job had not paused. */
static bool resume(struct rkp_job *job)
{
	bool paused;

	rkp_monitor_lock(&job->monitor);
	paused = job->status.counters.paused;
	job->status.counters.paused = 0;
	rkp_monitor_unlock(&job->monitor);
	if (paused)
		release_state(job, RDMAKPERF_STATE_RUNNING);
	return paused;
}

/* The owner must not take the last size's state for the next one's, so that changes here. */
static void start_next_size(struct rkp_job *job)
{
	job->size *= 2;
	rkp_monitor_lock(&job->monitor);
	if (job->status.state == RDMAKPERF_STATE_DONE)
		job->status = (struct rkp_status){ .state = RDMAKPERF_STATE_RUNNING };
	rkp_monitor_unlock(&job->monitor);
	release_state(job, RDMAKPERF_STATE_DONE);
}

int rkp_job_start(struct rkp_job *job, const struct rkp_region *region)
{
	if (resume(job))
		return 0;
	if (job->size <= job->spec.size / 2 && job->size &&
	    waits_in_state(job, RDMAKPERF_STATE_DONE)) {
		if (++job->next_peer == job->setup.peers)
			start_next_size(job);
		return 0;
	}
	if (!waits_in_state(job, RDMAKPERF_STATE_READY))
		return -EBUSY;
	job->remotes[job->next_peer].region = *region;
	if (++job->next_peer == job->setup.peers)
		release_state(job, RDMAKPERF_STATE_READY);
	return 0;
}

int rkp_job_finish(struct rkp_job *job, u64 peer_sent, u64 peer_tally)
{
	if (!waits_in_state(job, RDMAKPERF_STATE_SENT))
		return -EBUSY;
	job->peer_sent = peer_sent;
	job->peer_tally = peer_tally;
	release_state(job, RDMAKPERF_STATE_SENT);
	return 0;
}

void rkp_job_get_status(struct rkp_job *job, struct rkp_status *status)
{
	rkp_monitor_lock(&job->monitor);
	*status = job->status;
	rkp_monitor_unlock(&job->monitor);
}

/* Only the first cause is kept. A job that is already done stops without an error. */
void rkp_job_stop(struct rkp_job *job, enum rdmakperf_cause cause)
{
	rkp_monitor_lock(&job->monitor);
	if (!job->stop)
		WRITE_ONCE(job->stop, cause);
	rkp_monitor_wake(&job->monitor);
	rkp_monitor_unlock(&job->monitor);
}

/* An asynchronous event does not end the job, but it may explain an error that follows. */
void rkp_job_record_event(struct rkp_job *job, u32 event)
{
	if (!READ_ONCE(job->event))
		WRITE_ONCE(job->event, event + 1);
}

/* Adds the time from now on to @total_ns, or to nothing. Returns what it went to until now. */
u64 *rkp_job_time(struct rkp_job *job, u64 *total_ns)
{
	struct rkp_job_times *times = &job->times;
	u64 now = rkp_clock_ns(), *before = times->running;

	if (before)
		*before += now - times->since_ns;
	times->running = total_ns;
	times->since_ns = now;
	return before;
}

static void publish_times(struct rkp_job *job)
{
	struct rkp_counters *counters = &job->status.counters;

	counters->open_ns = job->times.open_ns;
	counters->connect_ns = job->times.connect_ns;
	counters->memory_ns = job->times.memory_ns;
	counters->close_ns = job->times.close_ns;
}

/* A new state ends whatever part of the set-up was being timed. */
void rkp_job_set_state(struct rkp_job *job, enum rdmakperf_state state)
{
	rkp_job_time(job, NULL);
	trace_rdmakperf_job_state(job->id, rkp_state_names[state]);
	rkp_monitor_lock(&job->monitor);
	job->status.state = state;
	job->status.error = job->error;
	publish_times(job);
	rkp_monitor_unlock(&job->monitor);

	/* Waking the owner just as the clock starts would only disturb the test. */
	if (state != RDMAKPERF_STATE_CONNECTING && state != RDMAKPERF_STATE_RUNNING)
		job->notify(job);
}

void rkp_job_publish_counters(struct rkp_job *job, const struct rkp_counters *counters)
{
	rkp_monitor_lock(&job->monitor);
	job->status.counters = *counters;
	publish_times(job);
	rkp_monitor_unlock(&job->monitor);
}

/* Returns whether the owner has let the job leave @state. */
bool rkp_job_may_advance(struct rkp_job *job, enum rdmakperf_state state)
{
	bool allowed;

	rkp_monitor_lock(&job->monitor);
	allowed = job->released_state >= state;
	rkp_monitor_unlock(&job->monitor);
	return allowed;
}

/* This wait needs no time-out, because a job is stopped when its owner goes away. */
static void sleep_in_state(struct rkp_job *job, enum rdmakperf_state state)
{
	rkp_monitor_lock(&job->monitor);
	while (job->released_state < state && !job->stop)
		rkp_monitor_wait(&job->monitor);
	rkp_monitor_unlock(&job->monitor);
}

/* Sleeps until the owner lets the job leave @state. Fails if the job is stopped instead. */
int rkp_job_wait_owner(struct rkp_job *job, enum rdmakperf_state state)
{
	sleep_in_state(job, state);
	return rkp_job_check_stop(job);
}

/* Lets the owner read the host's counters between the warm-up and the measurement. */
int rkp_job_pause(struct rkp_job *job)
{
	int ret;

	rkp_monitor_lock(&job->monitor);
	job->status.counters.paused = 1;
	rkp_monitor_unlock(&job->monitor);
	job->notify(job);
	ret = rkp_job_wait_owner(job, RDMAKPERF_STATE_RUNNING);
	/* An owner on this CPU should go back to sleep before the clock starts. */
	rkp_yield();
	return ret;
}

/* A back end calls this for each new MR. The peer learns only of those that it may use. */
void rkp_job_advertise_mr(struct rkp_job *job, enum rkp_area_id area, u64 addr, u32 rkey,
			  u32 page_size)
{
	struct rkp_region *region = &job->local.region;

	region->page_size = max(region->page_size, page_size);
	if (!(job->setup.areas[area].access & RKP_REMOTE_ACCESS))
		return;
	if (area == job->setup.exposed) {
		region->addr = addr;
		region->rkey = rkey;
	} else if (area == RKP_SCRATCH) {
		region->flush_addr = addr;
		region->flush_rkey = rkey;
	}
}

/* Fails the job if it has been asked to stop. */
int rkp_job_check_stop(struct rkp_job *job)
{
	enum rdmakperf_cause cause = READ_ONCE(job->stop);

	return cause ? rkp_job_fail(job, cause, 0) : 0;
}

/**
 * rkp_job_fail() - record the error that ends a job, unless there already is one
 * @job: the job
 * @cause: what went wrong
 * @code: a positive errno, a WC status or a CM event, as @cause requires; else 0
 *
 * Return: the negative errno that is closest to this error, for the caller to pass up.
 */
int rkp_job_fail(struct rkp_job *job, enum rdmakperf_cause cause, u32 code)
{
	if (!job->error.cause) {
		job->error.cause = cause;
		job->error.step = job->step;
		job->error.code = code;
		trace_rdmakperf_job_error(job->id, rkp_step_names[job->step],
					  rkp_cause_names[cause], code);
	}

	switch (cause) {
	case RDMAKPERF_CAUSE_STOPPED:
		return -ECANCELED;
	case RDMAKPERF_CAUSE_REMOVED:
		return -ENODEV;
	case RDMAKPERF_CAUSE_SYSTEM:
	case RDMAKPERF_CAUSE_REFUSED:
	case RDMAKPERF_CAUSE_COPY:
		return (int)code > 0 ? -(int)code : -EIO;
	case RDMAKPERF_CAUSE_COMPLETION:
		return -EIO;
	case RDMAKPERF_CAUSE_CM:
		return -ECONNABORTED;
	case RDMAKPERF_CAUSE_STALLED:
		return -ETIMEDOUT;
	case RDMAKPERF_CAUSE_PROTOCOL:
		return -EPROTO;
	default:
		/* Every other cause is a failed check of the data. */
		return -EBADMSG;
	}
}

/**
 * rkp_job_end_step() - account for one step of a job's set-up
 * @job: the job
 * @step: the step that has just been tried
 * @ret: its result, 0 or a negative errno
 *
 * Return: 0, or a negative errno if the step failed or the job has been asked to stop.
 */
int rkp_job_end_step(struct rkp_job *job, enum rdmakperf_step step, int ret)
{
	int stopped;

	job->step = step;
	stopped = rkp_job_check_stop(job);
	if (stopped)
		return stopped;
	return ret ? rkp_job_fail(job, RDMAKPERF_CAUSE_SYSTEM, -ret) : 0;
}

/* Sleeps in the state DONE, and returns whether the owner has started another size. */
static bool wait_for_next_size(struct rkp_job *job)
{
	sleep_in_state(job, RDMAKPERF_STATE_DONE);
	if (READ_ONCE(job->stop))
		return false;
	rkp_monitor_lock(&job->monitor);
	job->released_state = RDMAKPERF_STATE_READY;
	rkp_monitor_unlock(&job->monitor);
	return true;
}

/* This is the whole life of a job's thread, and the only way in which any job ends. */
void rkp_job_main(struct rkp_job *job)
{
	rkp_job_time(job, &job->times.open_ns);
	if (job->ops->open(job))
		goto release;
	rkp_job_set_state(job, RDMAKPERF_STATE_OPEN);
	if (rkp_job_wait_owner(job, RDMAKPERF_STATE_OPEN))
		goto release;

	rkp_job_set_state(job, RDMAKPERF_STATE_CONNECTING);
	rkp_job_time(job, &job->times.connect_ns);
	if (job->ops->connect(job))
		goto release;
	rkp_job_set_state(job, RDMAKPERF_STATE_READY);
	if (rkp_job_wait_owner(job, RDMAKPERF_STATE_READY))
		goto release;

	do {
		rkp_job_set_state(job, RDMAKPERF_STATE_RUNNING);
		if (job->ops->run(job))
			goto release;

		/* The peer may still need these QPs to acknowledge its last credits. */
		rkp_job_set_state(job, RDMAKPERF_STATE_DONE);
	} while (wait_for_next_size(job));
release:
	rkp_job_time(job, &job->times.close_ns);
	job->ops->release(job);
	if (job->error.cause)
		job->error.event = READ_ONCE(job->event);
	rkp_job_set_state(job, RDMAKPERF_STATE_STOPPED);
}
