/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A job is one lane of one rank of a run. Its own thread is the only one that touches the
 * device, and moves the job through its states. Its owner supplies what the job must know
 * of its peers, and so lets it advance. The owner's calls never wait for the thread.
 */
#ifndef RKP_ENGINE_CORE_JOB_H
#define RKP_ENGINE_CORE_JOB_H

#include "engine/core/histogram.h"
#include "engine/spec/setup.h"

struct rkp_job;

/**
 * struct rkp_job_ops - what a back end does in a job's thread
 * @open: create the resources that need no peer, and fill in the local address
 * @connect: connect the QPs, register memory, post receives, and fill in the local region
 * @run: run the test
 * @release: undo as much of the above as was done
 *
 * The first three return 0, or a negative errno after they have called rkp_job_fail().
 */
struct rkp_job_ops {
	int (*open)(struct rkp_job *job);
	int (*connect)(struct rkp_job *job);
	int (*run)(struct rkp_job *job);
	void (*release)(struct rkp_job *job);
};

/**
 * struct rkp_conn_info - what a peer needs in order to connect to a job
 * @address: valid from the state OPEN
 * @region: valid from the state READY
 * @qpns: the QP numbers, peer by peer; valid from the state OPEN
 * @extended: the job posts through ibv_wr_*(), which only user verbs has
 */
struct rkp_conn_info {
	struct rkp_address address;
	struct rkp_region region;
	u32 *qpns;
	bool extended;
};

/* What the owner has told a job about one of its peers. */
struct rkp_remote_info {
	struct rkp_address address;
	struct rkp_region region;
};

/**
 * struct rkp_status - a consistent snapshot of a job, for its owner
 * @state: an enum rdmakperf_state
 * @counters: final from the state DONE
 * @error: valid in the state STOPPED
 */
struct rkp_status {
	u32 state;
	struct rkp_counters counters;
	struct rkp_error error;
};

/* Where the time of a job's set-up goes. Only its thread uses this. */
struct rkp_job_times {
	u64 open_ns;
	u64 connect_ns;
	u64 memory_ns;
	u64 close_ns;
	u64 *running; /* one of those, or NULL */
	u64 since_ns;
};

struct rkp_job {
	/* These are constant once the thread runs. */
	u32 id; /* the module's number for the job, or 0 */
	struct rkp_spec spec;
	struct rkp_place place;
	struct rkp_setup setup;
	const struct rkp_job_ops *ops;
	void (*notify)(struct rkp_job *job); /* called in the thread, on a new state */

	/* The thread writes these. The owner may read each from the state that is named. */
	struct rkp_conn_info local;
	struct rkp_pair *pairs; /* SENT; one for each peer */
	struct rkp_histogram *histogram; /* DONE; NULL if the job times no message */
	struct rkp_error error;
	enum rdmakperf_step step;
	struct rkp_job_times times;
	void *priv; /* for a back end whose state does not contain the job */

	/* The owner writes these. The thread may read each once it has left the state named. */
	struct rkp_remote_info *remotes; /* OPEN, and READY for the regions; one for each peer */
	u32 *remote_qpns; /* OPEN */
	u64 peer_sent; /* SENT */
	u64 peer_tally; /* SENT */
	u32 size; /* READY; that of the current run, if the spec has a first size */
	u32 next_peer; /* the peer that the owner's next call is about */

	/* The first asynchronous event, plus 1. It is set without a lock, from any context. */
	u32 event;

	/* The monitor protects the rest. */
	struct rkp_monitor monitor;
	struct rkp_status status;
	enum rdmakperf_state released_state; /* the last state that the owner lets the job leave */
	enum rdmakperf_cause stop; /* why the job must stop; also read without the lock */
};

/* Returns the peer at the other end of a QP. */
static inline struct rkp_peer_id rkp_job_qp_peer(const struct rkp_job *job, u32 qp)
{
	return rkp_spec_peer(&job->spec, job->place.rank, job->place.lane, qp / job->spec.qps);
}

static inline const struct rkp_remote_info *rkp_job_remote(const struct rkp_job *job, u32 qp)
{
	return &job->remotes[qp / job->spec.qps];
}

/* Returns the index, among the peer's QPs, of the one that is connected to @qp. */
static inline u32 rkp_job_remote_qp_index(const struct rkp_job *job, u32 qp)
{
	return rkp_job_qp_peer(job, qp).peer * job->spec.qps + qp % job->spec.qps;
}

/* The active side of a QP makes the connection, and sends the first message. */
static inline bool rkp_job_is_active_side(const struct rkp_job *job, u32 qp)
{
	return job->place.rank <= rkp_job_qp_peer(job, qp).rank;
}

static inline u32 rkp_job_nr_passive_qps(const struct rkp_job *job)
{
	u32 count = 0;

	for (u32 qp = 0; qp < job->setup.qps; qp++)
		if (!rkp_job_is_active_side(job, qp))
			count++;
	return count;
}

/* Has any error that follows name the peer of @qp. */
static inline void rkp_job_set_error_peer(struct rkp_job *job, u32 qp)
{
	job->error.peer_rank = rkp_job_qp_peer(job, qp).rank;
}

int rkp_job_init(struct rkp_job *job, const struct rkp_spec *spec, const struct rkp_place *place,
		 const struct rkp_caps *caps, struct rkp_spec_error *err);
void rkp_job_destroy(struct rkp_job *job);

/*
 * The owner calls these, one at a time, and the first two once for each peer, in order.
 * They return -EBUSY if the job is not waiting for that call.
 */
int rkp_job_connect(struct rkp_job *job, const struct rkp_address *address, const u32 *qpns);
int rkp_job_start(struct rkp_job *job, const struct rkp_region *region);
int rkp_job_finish(struct rkp_job *job, u64 peer_sent, u64 peer_tally);
void rkp_job_get_status(struct rkp_job *job, struct rkp_status *status);

/* Any thread may call these. */
void rkp_job_stop(struct rkp_job *job, enum rdmakperf_cause cause);
void rkp_job_record_event(struct rkp_job *job, u32 event);

/* Only the job's thread calls these. */
void rkp_job_main(struct rkp_job *job);
void rkp_job_set_state(struct rkp_job *job, enum rdmakperf_state state);
void rkp_job_publish_counters(struct rkp_job *job, const struct rkp_counters *counters);
bool rkp_job_may_advance(struct rkp_job *job, enum rdmakperf_state state);
int rkp_job_wait_owner(struct rkp_job *job, enum rdmakperf_state state);
int rkp_job_pause(struct rkp_job *job);
void rkp_job_advertise_mr(struct rkp_job *job, enum rkp_area_id area, u64 addr, u32 rkey,
			  u32 page_size);
u64 *rkp_job_time(struct rkp_job *job, u64 *total_ns);
int rkp_job_check_stop(struct rkp_job *job);
int rkp_job_fail(struct rkp_job *job, enum rdmakperf_cause cause, u32 code);
int rkp_job_end_step(struct rkp_job *job, enum rdmakperf_step step, int ret);

#endif /* RKP_ENGINE_CORE_JOB_H */
