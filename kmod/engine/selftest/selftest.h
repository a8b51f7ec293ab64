/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The selftest checks a driver against the rules of the verbs, with a case for each rule. A case
 * is a job that has both ends of its connections on one port, and needs nothing from its owner.
 */
#ifndef RKP_ENGINE_SELFTEST_SELFTEST_H
#define RKP_ENGINE_SELFTEST_SELFTEST_H

#include "engine/core/job.h"

#define RKP_ST_REASON_SIZE 256

struct rkp_st;
struct rkp_st_verbs;

/* What a case needs, besides what its transport and opcode imply. */
enum rkp_st_needs {
	ST_KERNEL = BIT(0),
	ST_IB = BIT(1), /* InfiniBand or RoCE */
	ST_IWARP = BIT(2),
	ST_CM = BIT(3), /* its QPs are connected by rdma_cm, as all are on iWARP */
	ST_SRQ = BIT(4),
	ST_INVALIDATE = BIT(5), /* fast registration, or in user space a type 2 MW */
	ST_RW = BIT(6), /* rdma_rw maps the requester's memory */
	ST_RISKY = BIT(7), /* it may upset a device or a kernel, so it runs only when asked for */
	ST_LARGE = BIT(8), /* it creates a queue of the largest size */
};

/**
 * struct rkp_st_case - the check of one rule
 * @name: words with dots between them, from the general to the specific
 * @rule: a sentence without its full stop
 * @source: where the rule is written: a man page, or "NAME in FILE" of the kernel's tree
 * @run: does the work, with the members below as its parameters
 * @needs: enum rkp_st_needs
 * @transport: of its QPs
 * @op: an enum rkp_st_op
 * @arg: the wrong value, or whatever else tells it from the other cases of @run
 * @statuses: a bit for each status that the WR may end with; 0 for any error
 * @recv_statuses: the same for the receive
 */
struct rkp_st_case {
	const char *name;
	const char *rule;
	const char *source;
	void (*run)(struct rkp_st *st);
	u32 needs;
	enum rdmakperf_transport transport;
	u32 op;
	u32 arg;
	u32 statuses;
	u32 recv_statuses;
};

/* It is final from the state DONE. Without a verdict, the job's error says what happened. */
struct rkp_st_result {
	u32 verdict; /* an enum rdmakperf_verdict */
	char reason[RKP_ST_REASON_SIZE];
};

/* Both return NULL if there is no such case. */
const struct rkp_st_case *rkp_st_case_at(unsigned int index);
const struct rkp_st_case *rkp_st_case_find(const char *name);

u64 rkp_st_case_memory(const struct rkp_st_case *c, const struct rkp_caps *caps);

/* This takes the place of rkp_job_init(). The caller frees job->priv after rkp_job_destroy(). */
int rkp_st_job_init(struct rkp_job *job, const struct rkp_st_case *c,
		    const struct rkp_st_verbs *verbs, const struct rkp_place *place,
		    u64 timeout_ns);
const struct rkp_st_result *rkp_st_job_result(const struct rkp_job *job);

#endif /* RKP_ENGINE_SELFTEST_SELFTEST_H */
