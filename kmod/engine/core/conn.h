/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What every verbs back end must do alike when it connects QPs, so that any two can talk. */
#ifndef RKP_ENGINE_CORE_CONN_H
#define RKP_ENGINE_CORE_CONN_H

#include "engine/core/job.h"

/* The Q_Key of every UD QP. Its top bit is clear, so it needs no privilege. */
#define RKP_QKEY 0x726b7066

/* This is 0.64 ms. Credits keep a receive posted, so an RNR NAK should never occur. */
#define RKP_MIN_RNR_TIMER 12
#define RKP_RNR_RETRY 6

/* A bare job has no credits, so it retries without end, and only its time-out stops it. */
static inline u8 rkp_rnr_retry(const struct rkp_job *job)
{
	return job->spec.bare ? 7 : RKP_RNR_RETRY;
}

/* Returns how many reads and atomics a QP may have outstanding at the peer with @address. */
static inline u8 rkp_max_rd_atomic(const struct rkp_job *job, const struct rkp_address *address)
{
	u32 outs = job->spec.conn.outs;

	return address->outs ? min_t(u32, outs, address->outs) : outs;
}

/* A listener's backlog is this plus one for each peer, whose QPs connect one at a time. */
#define RKP_CM_BACKLOG 8

/* Returns which of a device's @count completion vectors a job's CQ takes. */
static inline u32 rkp_job_comp_vector(const struct rkp_job *job, int count)
{
	u32 vector = job->place.comp_vector ? job->place.comp_vector - 1 : job->place.cpu;

	if (job->spec.cq.force_comp_vector)
		vector = job->spec.cq.comp_vector + job->place.lane;
	return vector % max(count, 1);
}

/* The private data of an rdma_cm connection request. Some transports pad it. */
struct rkp_cm_private_data {
	__be32 token;
	__be32 qp; /* an index among the QPs of the job that accepts */
};

static inline struct rkp_cm_private_data rkp_cm_request(const struct rkp_job *job, u32 qp)
{
	return (struct rkp_cm_private_data){
		.token = cpu_to_be32(rkp_job_remote(job, qp)->address.token),
		.qp = cpu_to_be32(rkp_job_remote_qp_index(job, qp)),
	};
}

/* Returns the QP that a request asks for, or U32_MAX if this job must not accept it. */
static inline u32 rkp_cm_requested_qp(const struct rkp_job *job, const void *data, size_t length)
{
	struct rkp_cm_private_data request;
	u32 qp;

	if (length < sizeof(request))
		return U32_MAX;
	memcpy(&request, data, sizeof(request));
	qp = be32_to_cpu(request.qp);
	if (be32_to_cpu(request.token) != job->local.address.token || qp >= job->setup.qps ||
	    rkp_job_is_active_side(job, qp))
		return U32_MAX;
	return qp;
}

#endif /* RKP_ENGINE_CORE_CONN_H */
