/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A job is one end of one run. It has a thread of its own, which alone touches
 * the device and moves the job through its states, and an owner, who lets it go
 * on from one state to the next. The owner's calls never wait for the thread.
 */
#ifndef RKP_ENGINE_JOB_H
#define RKP_ENGINE_JOB_H

#include "engine/histogram.h"
#include "engine/layout.h"

struct rkp_job;

/**
 * struct rkp_transport - what a back end does in a job's thread
 * @open: create what needs no peer, and fill in the local address
 * @connect: connect, register, post receives, and fill in the local region
 * @run: run the test
 * @release: undo however much of the above was done
 *
 * The first three return 0, or the result of rkp_job_fail() and its kin.
 */
struct rkp_transport {
	int (*open)(struct rkp_job *job);
	int (*connect)(struct rkp_job *job);
	int (*run)(struct rkp_job *job);
	void (*release)(struct rkp_job *job);
};

struct rkp_end {
	struct rkp_address address;
	struct rkp_region region;
	u32 *qpns;
	bool extended; /* on user verbs: posts through ibv_wr_*() */
};

struct rkp_remote {
	struct rkp_address address;
	struct rkp_region region;
};

/* What the owner may know of a job. The rest of it is valid from the state named. */
struct rkp_status {
	u32 state;
	struct rkp_counters counters; /* final from DONE */
	struct rkp_error error; /* from STOPPED */
};

struct rkp_job {
	/* Constant once the thread runs. */
	struct rkp_spec spec;
	struct rkp_place place;
	struct rkp_layout layout;
	const struct rkp_transport *transport;
	void (*notify)(struct rkp_job *job);

	/* The thread's; the owner may read each once a state has published it. */
	struct rkp_end local; /* OPEN, and the region READY */
	struct rkp_pair *pairs; /* SENT; one for each peer */
	struct rkp_histogram *histogram; /* DONE; NULL if this end times nothing */
	struct rkp_error error;
	enum rdmakperf_step step;
	struct rkp_path *null_path; /* which, unlike a device's, does not contain its job */

	/* The owner's; the thread may read each once it is allowed past a state. */
	struct rkp_remote *remotes; /* OPEN, and the regions READY; one for each peer */
	u32 *remote_qpns; /* OPEN */
	u64 peer_sent; /* SENT */
	u64 peer_tally;
	u32 peers_told; /* of how many the owner has spoken in this state */

	/* Anyone's, in any context. */
	u32 event;

	/* Guards the rest. */
	struct rkp_monitor monitor;
	struct rkp_status status;
	enum rdmakperf_state allowed_past;
	enum rdmakperf_cause stop;
};

/* The peer at the other end of a QP. */
static inline struct rkp_far_end rkp_job_far_end(const struct rkp_job *job, u32 qp)
{
	return rkp_far_end(&job->spec, job->place.rank, job->place.lane, qp / job->spec.qps);
}

static inline const struct rkp_remote *rkp_job_remote(const struct rkp_job *job, u32 qp)
{
	return &job->remotes[qp / job->spec.qps];
}

/* Which of its own QPs that is to the peer. */
static inline u32 rkp_job_far_qp(const struct rkp_job *job, u32 qp)
{
	return rkp_job_far_end(job, qp).peer * job->spec.qps + qp % job->spec.qps;
}

/* Whether this end of a QP connects, and speaks first. */
static inline bool rkp_job_leads(const struct rkp_job *job, u32 qp)
{
	return job->place.rank <= rkp_job_far_end(job, qp).rank;
}

/* For an error that comes of working on a QP, or of waiting for it. */
static inline void rkp_job_turn_to(struct rkp_job *job, u32 qp)
{
	job->error.peer_rank = rkp_job_far_end(job, qp).rank;
}

/* On how many QPs it does not lead. */
static inline u32 rkp_job_accepts(const struct rkp_job *job)
{
	u32 count = 0;

	for (u32 qp = 0; qp < job->layout.qps; qp++)
		count += !rkp_job_leads(job, qp);
	return count;
}

/* The one transport that needs no device: see engine/null.h. */
extern const struct rkp_transport rkp_null_transport;
extern const struct rkp_caps rkp_null_caps;

int rkp_job_init(struct rkp_job *job, const struct rkp_spec *spec, const struct rkp_place *place,
		 const struct rkp_caps *caps, struct rkp_objection *why);
void rkp_job_destroy(struct rkp_job *job);

/*
 * For the owner, who makes one call at a time. -EBUSY means the wrong state.
 * The first two are called once for each peer, in order.
 */
int rkp_job_connect(struct rkp_job *job, const struct rkp_address *address, const u32 *qpns);
int rkp_job_start(struct rkp_job *job, const struct rkp_region *region);
int rkp_job_finish(struct rkp_job *job, u64 peer_sent, u64 peer_tally);
void rkp_job_status(struct rkp_job *job, struct rkp_status *status);

/* For anyone. */
void rkp_job_stop(struct rkp_job *job, enum rdmakperf_cause cause);
void rkp_job_note_event(struct rkp_job *job, u32 event);

/* For the job's thread. */
void rkp_job_main(struct rkp_job *job);
void rkp_job_enter(struct rkp_job *job, enum rdmakperf_state state);
void rkp_job_publish(struct rkp_job *job, const struct rkp_counters *counters);
bool rkp_job_may_pass(struct rkp_job *job, enum rdmakperf_state state);
int rkp_job_await_owner(struct rkp_job *job, enum rdmakperf_state state);
void rkp_job_expose(struct rkp_job *job, enum rkp_area_id area, u64 addr, u32 rkey, u32 page_size);
int rkp_job_check_stop(struct rkp_job *job);
int rkp_job_fail(struct rkp_job *job, enum rdmakperf_cause cause, u32 code);
int rkp_job_check(struct rkp_job *job, enum rdmakperf_step step, int ret);

#endif /* RKP_ENGINE_JOB_H */
