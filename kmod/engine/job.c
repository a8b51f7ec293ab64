// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/job.h"

#define PSN_MASK 0xffffff

/*
 * Returns -EINVAL or -EOPNOTSUPP with @why, or -ENOMEM. @job must be zeroed, and
 * needs rkp_job_destroy() whatever the result.
 */
int rkp_job_init(struct rkp_job *job, const struct rkp_spec *spec, const struct rkp_place *place,
		 const struct rkp_caps *caps, struct rkp_objection *why)
{
	int ret = rkp_spec_validate(spec, why);

	rkp_monitor_init(&job->monitor);
	if (ret)
		return ret;
	if (place->rank >= spec->ranks)
		return rkp_object(why, RDMAKPERF_A_SPEC_RANKS, "there is no such rank");
	if (place->lane >= rkp_lanes_of(spec, place->rank))
		return rkp_object(why, RDMAKPERF_A_SPEC_LANES, "there is no such lane");
	rkp_layout_init(&job->layout, spec, place->rank, caps);
	ret = rkp_layout_check(&job->layout, spec, caps, why);
	if (ret)
		return ret;

	job->spec = *spec;
	job->spec.registrar = spec->registrar ?: caps->registrar;
	job->place = *place;
	/* Not from the seed: a repeated run must not accept an earlier one's packets. */
	job->local.address.psn = rkp_random() & PSN_MASK;
	job->local.address.token = rkp_random();
	memcpy(job->local.address.ip, place->ip, sizeof(place->ip));

	job->local.qpns = rkp_calloc(job->layout.qps, sizeof(u32));
	job->remote_qpns = rkp_calloc(job->layout.qps, sizeof(u32));
	job->remotes = rkp_calloc(job->layout.peers, sizeof(*job->remotes));
	job->pairs = rkp_calloc(job->layout.peers, sizeof(*job->pairs));
	if (!job->local.qpns || !job->remote_qpns || !job->remotes || !job->pairs)
		return -ENOMEM;
	if (!job->layout.initiates || !rkp_spec_has_samples(spec))
		return 0;
	job->histogram = rkp_calloc(1, sizeof(*job->histogram));
	return job->histogram ? 0 : -ENOMEM;
}

void rkp_job_destroy(struct rkp_job *job)
{
	rkp_free(job->histogram);
	rkp_free(job->pairs);
	rkp_free(job->remotes);
	rkp_free(job->remote_qpns);
	rkp_free(job->local.qpns);
}

static bool waits_in(struct rkp_job *job, enum rdmakperf_state state)
{
	bool waits;

	rkp_monitor_lock(&job->monitor);
	waits = job->status.state == state && job->allowed_past < state;
	rkp_monitor_unlock(&job->monitor);
	return waits;
}

static void allow_past(struct rkp_job *job, enum rdmakperf_state state)
{
	rkp_monitor_lock(&job->monitor);
	job->allowed_past = state;
	rkp_monitor_wake(&job->monitor);
	rkp_monitor_unlock(&job->monitor);
}

static void count_peer(struct rkp_job *job, enum rdmakperf_state state)
{
	if (++job->peers_told < job->layout.peers)
		return;
	job->peers_told = 0;
	allow_past(job, state);
}

int rkp_job_connect(struct rkp_job *job, const struct rkp_address *address, const u32 *qpns)
{
	size_t count = job->spec.qps;

	if (!waits_in(job, RDMAKPERF_STATE_OPEN))
		return -EBUSY;
	job->remotes[job->peers_told].address = *address;
	memcpy(job->remote_qpns + job->peers_told * count, qpns, count * sizeof(*qpns));
	count_peer(job, RDMAKPERF_STATE_OPEN);
	return 0;
}

int rkp_job_start(struct rkp_job *job, const struct rkp_region *region)
{
	if (!waits_in(job, RDMAKPERF_STATE_READY))
		return -EBUSY;
	job->remotes[job->peers_told].region = *region;
	count_peer(job, RDMAKPERF_STATE_READY);
	return 0;
}

int rkp_job_finish(struct rkp_job *job, u64 peer_sent, u64 peer_tally)
{
	if (!waits_in(job, RDMAKPERF_STATE_SENT))
		return -EBUSY;
	job->peer_sent = peer_sent;
	job->peer_tally = peer_tally;
	allow_past(job, RDMAKPERF_STATE_SENT);
	return 0;
}

void rkp_job_status(struct rkp_job *job, struct rkp_status *status)
{
	rkp_monitor_lock(&job->monitor);
	*status = job->status;
	rkp_monitor_unlock(&job->monitor);
}

/* The first cause stands. A job that is done stops without an error. */
void rkp_job_stop(struct rkp_job *job, enum rdmakperf_cause cause)
{
	rkp_monitor_lock(&job->monitor);
	if (!job->stop)
		WRITE_ONCE(job->stop, cause);
	rkp_monitor_wake(&job->monitor);
	rkp_monitor_unlock(&job->monitor);
}

/* An asynchronous event ends nothing by itself, but may explain what follows. */
void rkp_job_note_event(struct rkp_job *job, u32 event)
{
	if (!READ_ONCE(job->event))
		WRITE_ONCE(job->event, event + 1);
}

void rkp_job_enter(struct rkp_job *job, enum rdmakperf_state state)
{
	rkp_monitor_lock(&job->monitor);
	job->status.state = state;
	job->status.error = job->error;
	rkp_monitor_unlock(&job->monitor);

	/* Waking the owner just as the clock starts would only disturb the test. */
	if (state != RDMAKPERF_STATE_CONNECTING && state != RDMAKPERF_STATE_RUNNING)
		job->notify(job);
}

void rkp_job_publish(struct rkp_job *job, const struct rkp_counters *counters)
{
	rkp_monitor_lock(&job->monitor);
	job->status.counters = *counters;
	rkp_monitor_unlock(&job->monitor);
}

bool rkp_job_may_pass(struct rkp_job *job, enum rdmakperf_state state)
{
	bool allowed;

	rkp_monitor_lock(&job->monitor);
	allowed = job->allowed_past >= state;
	rkp_monitor_unlock(&job->monitor);
	return allowed;
}

/* This wait needs no deadline: a job is stopped when its owner goes away. */
static void sleep_in(struct rkp_job *job, enum rdmakperf_state state)
{
	rkp_monitor_lock(&job->monitor);
	while (job->allowed_past < state && !job->stop)
		rkp_monitor_wait(&job->monitor);
	rkp_monitor_unlock(&job->monitor);
}

int rkp_job_await_owner(struct rkp_job *job, enum rdmakperf_state state)
{
	sleep_in(job, state);
	return rkp_job_check_stop(job);
}

/* An area has been registered. The peer learns of it only if it may use it. */
void rkp_job_expose(struct rkp_job *job, enum rkp_area_id area, u64 addr, u32 rkey, u32 page_size)
{
	struct rkp_region *region = &job->local.region;

	region->page_size = max(region->page_size, page_size);
	if (!(job->layout.areas[area].access & RKP_REMOTE_ACCESS))
		return;
	if (area == job->layout.exposed) {
		region->addr = addr;
		region->rkey = rkey;
	} else if (area == RKP_SCRATCH) {
		region->fence_addr = addr;
		region->fence_rkey = rkey;
	}
}

int rkp_job_check_stop(struct rkp_job *job)
{
	enum rdmakperf_cause cause = READ_ONCE(job->stop);

	return cause ? rkp_job_fail(job, cause, 0) : 0;
}

/* Record what ends the job, and return a negative value for callers to pass up. */
int rkp_job_fail(struct rkp_job *job, enum rdmakperf_cause cause, u32 code)
{
	if (!job->error.cause) {
		job->error.cause = cause;
		job->error.step = job->step;
		job->error.code = code;
	}
	return -ECANCELED;
}

/* Close a step of the set-up that gave @ret, 0 or a negative errno. */
int rkp_job_check(struct rkp_job *job, enum rdmakperf_step step, int ret)
{
	job->step = step;
	if (rkp_job_check_stop(job))
		return -ECANCELED;
	return ret ? rkp_job_fail(job, RDMAKPERF_CAUSE_SYSTEM, -ret) : 0;
}

static int run_to_done(struct rkp_job *job)
{
	const struct rkp_transport *transport = job->transport;

	if (transport->open(job))
		return -ECANCELED;
	rkp_job_enter(job, RDMAKPERF_STATE_OPEN);
	if (rkp_job_await_owner(job, RDMAKPERF_STATE_OPEN))
		return -ECANCELED;

	rkp_job_enter(job, RDMAKPERF_STATE_CONNECTING);
	if (transport->connect(job))
		return -ECANCELED;
	rkp_job_enter(job, RDMAKPERF_STATE_READY);
	if (rkp_job_await_owner(job, RDMAKPERF_STATE_READY))
		return -ECANCELED;

	rkp_job_enter(job, RDMAKPERF_STATE_RUNNING);
	return transport->run(job);
}

/* The whole life of a job's thread, and the one path by which any job ends. */
void rkp_job_main(struct rkp_job *job)
{
	if (!run_to_done(job)) {
		/* The peer may still need these QPs to acknowledge its last credits. */
		rkp_job_enter(job, RDMAKPERF_STATE_DONE);
		sleep_in(job, RDMAKPERF_STATE_DONE);
	}
	job->transport->release(job);
	if (job->error.cause)
		job->error.event = READ_ONCE(job->event);
	rkp_job_enter(job, RDMAKPERF_STATE_STOPPED);
}
