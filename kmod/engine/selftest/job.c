// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A case as a job: finding it, what it needs, its verdict, and its waits. */
#include "engine/selftest/case.h"

#define MIN_SLEEP_US 50U
#define MAX_SLEEP_US 2000U
#define SETTLE_NS (20 * NSEC_PER_MSEC)

/* A longer sleep means that the machine stood still, and the driver with it. */
#define MAX_COUNTED_NS (10 * NSEC_PER_MSEC)

/* These estimate what a case allocates, for the module's limit on memory. */
#define BASE_BYTES (16ULL * SZ_1M)
#define BYTES_PER_WR 256ULL
#define BYTES_PER_CQE 64ULL

static const struct rkp_st_case *const tables[] = {
	rkp_st_transfer_cases, rkp_st_protection_cases, rkp_st_mr_cases, rkp_st_qp_cases,
	rkp_st_cq_cases,       rkp_st_srq_cases,	rkp_st_cm_cases, rkp_st_limit_cases,
};

const struct rkp_st_case *rkp_st_case_at(unsigned int index)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct rkp_st_case *c = tables[i]; c->name; c++)
			if (!index--)
				return c;
	return NULL;
}

const struct rkp_st_case *rkp_st_case_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct rkp_st_case *c = tables[i]; c->name; c++)
			if (!strcmp(c->name, name))
				return c;
	return NULL;
}

u64 rkp_st_case_memory(const struct rkp_st_case *c, const struct rkp_caps *caps)
{
	u64 queue = max(caps->max_depth, caps->max_srq_depth) * BYTES_PER_WR;
	u64 cq = caps->max_cqe * BYTES_PER_CQE;

	return BASE_BYTES + (c->needs & ST_LARGE ? max(queue, cq) : 0);
}

bool rkp_st_running(struct rkp_st *st)
{
	return !st->result.verdict && !st->job->error.cause && !rkp_job_check_stop(st->job);
}

void rkp_st_step(struct rkp_st *st, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(st->step, sizeof(st->step), fmt, args);
	va_end(args);
}

bool rkp_st_expect(struct rkp_st *st, bool holds, const char *fmt, ...)
{
	char *reason = st->result.reason;
	va_list args;
	int used;

	if (holds || !rkp_st_running(st))
		return holds;
	st->result.verdict = RDMAKPERF_VERDICT_FAILED;
	used = snprintf(reason, RKP_ST_REASON_SIZE, "%s%sexpected ", st->step,
			*st->step ? ": " : "");
	va_start(args, fmt);
	vsnprintf(reason + used, RKP_ST_REASON_SIZE - used, fmt, args);
	va_end(args);
	return false;
}

void rkp_st_expect_eq(struct rkp_st *st, const char *what, u64 expected, u64 actual)
{
	if (expected < SZ_1M && actual < SZ_1M)
		rkp_st_expect(st, expected == actual, "%s %llu, got %llu", what, expected, actual);
	else
		rkp_st_expect(st, expected == actual, "%s %#llx, got %#llx", what, expected,
			      actual);
}

bool rkp_st_require(struct rkp_st *st, bool holds, const char *reason)
{
	if (!holds && rkp_st_running(st)) {
		st->result.verdict = RDMAKPERF_VERDICT_UNSUPPORTED;
		snprintf(st->result.reason, RKP_ST_REASON_SIZE, "%s", reason);
	}
	return holds;
}

/* Ends the case with no verdict, as it cannot tell anything about the driver. */
static void give_up(struct rkp_st *st, const char *verb, int ret)
{
	if (!rkp_st_running(st))
		return;
	snprintf(st->result.reason, RKP_ST_REASON_SIZE, "%s failed", verb);
	rkp_job_fail(st->job, RDMAKPERF_CAUSE_SYSTEM, -ret);
}

void rkp_st_check_call(struct rkp_st *st, const char *verb, int ret)
{
	rkp_st_expect(st, ret >= 0, "%s to succeed, got error %d", verb, ret);
}

void rkp_st_check_create(struct rkp_st *st, const char *verb, int ret)
{
	if (ret == -ENOMEM || ret == -EAGAIN || ret == -EPERM || ret == -EACCES || ret == -EMFILE)
		give_up(st, verb, ret);
	else
		rkp_st_check_call(st, verb, ret);
}

static void sleep_once(struct rkp_st *st, u64 *waited_ns)
{
	u32 us = min_t(u64, MIN_SLEEP_US + (*waited_ns >> 12), MAX_SLEEP_US);
	u64 start_ns = rkp_clock_ns(), slept_ns;

	st->verbs->sleep(st, us);
	slept_ns = rkp_clock_ns() - start_ns;
	*waited_ns += min_t(u64, slept_ns, MAX_COUNTED_NS);
}

void rkp_st_sleep(struct rkp_st *st, u64 *waited_ns, const char *awaited)
{
	u32 rest;

	if (rkp_st_expect(st, *waited_ns < st->timeout_ns, "%s, got nothing in %llu ms", awaited,
			  div_u64_rem(st->timeout_ns, NSEC_PER_MSEC, &rest)))
		sleep_once(st, waited_ns);
}

void rkp_st_settle(struct rkp_st *st)
{
	for (u64 waited_ns = 0; rkp_st_running(st) && waited_ns < SETTLE_NS;)
		sleep_once(st, &waited_ns);
}

static void check_needs(struct rkp_st *st)
{
	const struct rkp_st_device *dev = &st->dev;
	const struct rkp_st_case *c = st->c;
	static const u8 no_ip[RKP_ADDRESS_SIZE];

	rkp_st_require(st, dev->kernel || !(c->needs & ST_KERNEL), "only kernel verbs have this");
	rkp_st_require(st, !dev->kernel || dev->invalidates, "the device has no fast registration");
	rkp_st_require(st, dev->invalidates || !(c->needs & ST_INVALIDATE),
		       "the device has no type 2 memory windows");
	rkp_st_require(st, dev->iwarp || !(c->needs & ST_IWARP), "only iWARP has this");
	rkp_st_require(st, !dev->iwarp || c->transport == RDMAKPERF_TRANSPORT_RC,
		       "iWARP has only RC");
	rkp_st_require(st, !dev->iwarp || !rkp_st_has_imm(c->op),
		       "an iWARP device advertises no immediates");
	rkp_st_require(st, !dev->iwarp || !(c->needs & ST_IB),
		       "only InfiniBand and RoCE have this");
	rkp_st_require(st, dev->atomics || !rkp_st_is_atomic(c->op), "the device has no atomics");
	rkp_st_require(st, dev->max_srq_wr || !(c->needs & ST_SRQ), "the device has no SRQs");
	rkp_st_require(st,
		       !rkp_st_uses_cm(st) || memcmp(st->job->place.ip, no_ip, sizeof(no_ip)) != 0,
		       "rdma_cm needs an IP address on the port");
}

static int case_open(struct rkp_job *job)
{
	struct rkp_st *st = job->priv;
	int ret = -ENOMEM;

	st->expected = rkp_calloc(1, rkp_st_buffer_size());
	if (st->expected)
		ret = st->verbs->open(st);
	if (ret)
		give_up(st, "opening the device", ret);
	return ret;
}

static int case_connect(struct rkp_job *job)
{
	struct rkp_st *st = job->priv;
	int ret;

	check_needs(st);
	if (rkp_st_uses_cm(st) || !rkp_st_running(st))
		return 0;
	job->step = RDMAKPERF_STEP_RESOLVE_ADDRESS;
	ret = st->verbs->create_ah(st);
	if (ret)
		give_up(st, "resolving the port's own address", ret);
	return ret;
}

/* Whatever a case checks, no byte of the buffer may differ from what its WRs should have left. */
static int case_run(struct rkp_job *job)
{
	struct rkp_st *st = job->priv;

	job->step = RDMAKPERF_STEP_MEASURE;
	if (rkp_st_running(st)) {
		rkp_st_set_defaults(st);
		rkp_st_buffer_init(st);
		st->c->run(st);
		rkp_st_check_buffer(st);
	}
	if (rkp_st_running(st))
		st->result.verdict = RDMAKPERF_VERDICT_PASSED;
	/* The verdict can be read from now on, even if the teardown hangs. */
	if (st->result.verdict)
		rkp_job_set_state(job, RDMAKPERF_STATE_DONE);
	/* A job whose run returns 0 would wait for its owner to start another. */
	return -ECANCELED;
}

static void case_release(struct rkp_job *job)
{
	struct rkp_st *st = job->priv;

	st->verbs->close(st);
	rkp_free(st->expected);
}

static const struct rkp_job_ops case_ops = {
	.open = case_open,
	.connect = case_connect,
	.run = case_run,
	.release = case_release,
};

int rkp_st_job_init(struct rkp_job *job, const struct rkp_st_case *c,
		    const struct rkp_st_verbs *verbs, const struct rkp_place *place, u64 timeout_ns)
{
	struct rkp_st *st = rkp_calloc(1, verbs->size);

	if (!st)
		return -ENOMEM;
	st->job = job;
	st->c = c;
	st->verbs = verbs;
	st->timeout_ns = timeout_ns;

	rkp_monitor_init(&job->monitor);
	rkp_record_init(&rkp_spec_record, &job->spec);
	job->spec.timeout_ns = timeout_ns;
	job->place = *place;
	job->ops = &case_ops;
	job->priv = st;
	job->released_state = RDMAKPERF_STATE_READY;
	return 0;
}

/* Returns NULL for a job that is not a case. */
const struct rkp_st_result *rkp_st_job_result(const struct rkp_job *job)
{
	const struct rkp_st *st = job->priv;

	if (job->ops != &case_ops)
		return NULL;
	return &st->result;
}
