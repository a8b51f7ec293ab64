// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Gets this process's rank from mpirun or srun, and passes one text between ranks, by PMIx. */
#include "group/group.h"

#ifdef RKP_HAVE_PMIX
#include <pmix.h>
#include <poll.h>

#define RECHECK_MS 10

static const pmix_key_t contact_key = "rdmakperf.contact";
static pmix_proc_t self;
static pmix_status_t fence_status = PMIX_OPERATION_IN_PROGRESS;

static int pmix_error(const char *what, pmix_status_t status, struct rkp_err *err)
{
	return rkp_err_set(err, RKP_ERROR, "%s through PMIx: %s", what, PMIx_Error_string(status));
}

/* Returns 0 if the launcher has no such value. */
static u32 get_job_u32(const char *key)
{
	pmix_proc_t job = self;
	pmix_value_t *value;
	u32 number;

	job.rank = PMIX_RANK_WILDCARD;
	if (PMIx_Get(&job, key, NULL, 0, &value) != PMIX_SUCCESS)
		return 0;
	number = value->type == PMIX_UINT32 ? value->data.uint32 : 0;
	PMIX_VALUE_RELEASE(value);
	return number;
}

static int query_launcher(struct rkp_launcher *launcher, struct rkp_err *err)
{
	pmix_status_t status = PMIx_Init(&self, NULL, 0);
	u32 ranks;

	if (status != PMIX_SUCCESS)
		return pmix_error("cannot reach the launcher", status, err);
	ranks = get_job_u32(PMIX_JOB_SIZE);
	if (self.rank >= ranks)
		return rkp_err_set(err, RKP_ERROR, "the launcher gives rank %u of %u", self.rank,
				   ranks);
	if (ranks == 1) {
		rkp_launcher_leave();
		return 0;
	}
	launcher->rank = self.rank;
	launcher->ranks = ranks;
	launcher->one_host = get_job_u32(PMIX_LOCAL_SIZE) == ranks;
	return 0;
}

/* This is called once the ranks are connected, so that no PMIx thread runs during a test. */
void rkp_launcher_leave(void)
{
	PMIx_Finalize(NULL, 0);
}

static void fence_done(pmix_status_t status, void *unused)
{
	__atomic_store_n(&fence_status, status, __ATOMIC_RELEASE);
}

/*
 * Without a fence, a get may find nothing instead of waiting for the put. The deadline
 * is checked here, because a launcher may ignore PMIX_TIMEOUT.
 */
static int fence(u64 timeout_ns, struct rkp_err *err)
{
	static const pmix_info_t collect = { .key = PMIX_COLLECT_DATA,
					     .value = { .type = PMIX_BOOL, .data.flag = true } };
	pmix_status_t status = PMIx_Fence_nb(NULL, 0, &collect, 1, fence_done, NULL);
	u64 deadline = rkp_clock_ns() + timeout_ns;

	if (status == PMIX_OPERATION_SUCCEEDED)
		return 0;
	if (status == PMIX_SUCCESS)
		status = PMIX_OPERATION_IN_PROGRESS;
	while (status == PMIX_OPERATION_IN_PROGRESS) {
		if (rkp_interrupted())
			return rkp_err_set(err, RKP_INTERRUPTED, "interrupted");
		if (rkp_clock_ns() >= deadline)
			return rkp_err_set(
				err, RKP_ERROR,
				"not every rank has started within %g s; see what the launcher "
				"says, or raise --timeout",
				(double)timeout_ns / NSEC_PER_SEC);
		poll(NULL, 0, RECHECK_MS);
		status = __atomic_load_n(&fence_status, __ATOMIC_ACQUIRE);
	}
	return status ? pmix_error("cannot wait for the other ranks", status, err) : 0;
}

int rkp_launcher_broadcast(char **text, u64 timeout_ns, struct rkp_err *err)
{
	pmix_proc_t first = self;
	pmix_status_t status;
	pmix_value_t *value;
	int ret;

	if (!self.rank) {
		status = PMIx_Put(PMIX_GLOBAL, contact_key,
				  &(pmix_value_t){ PMIX_STRING, { .string = *text } });
		if (status == PMIX_SUCCESS)
			status = PMIx_Commit();
		if (status)
			return pmix_error("cannot publish rank 0's addresses", status, err);
	}
	ret = fence(timeout_ns, err);
	if (ret || !self.rank)
		return ret;
	first.rank = 0;
	status = PMIx_Get(&first, contact_key, NULL, 0, &value);
	if (status != PMIX_SUCCESS)
		return pmix_error("cannot get rank 0's addresses", status, err);
	*text = rkp_nofail(strdup(value->type == PMIX_STRING ? value->data.string ?: "" : ""));
	PMIX_VALUE_RELEASE(value);
	return 0;
}

#else

static int query_launcher(struct rkp_launcher *launcher, struct rkp_err *err)
{
	return rkp_err_set(err, RKP_UNSUPPORTED,
			   "this rdmakperf was built without libpmix, so it cannot run under a "
			   "launcher; rebuild it with the library, or name hosts that run 'serve'");
}

void rkp_launcher_leave(void)
{
}

int rkp_launcher_broadcast(char **text, u64 timeout_ns, struct rkp_err *err)
{
	return query_launcher(NULL, err);
}

#endif /* RKP_HAVE_PMIX */

int rkp_launcher_enter(struct rkp_launcher *launcher, struct rkp_err *err)
{
	if (getenv("PMIX_NAMESPACE") && getenv("PMIX_RANK"))
		return query_launcher(launcher, err);
	if (strtoul(getenv("SLURM_STEP_NUM_TASKS") ?: "", NULL, 10) > 1 ||
	    strtoul(getenv("PMI_SIZE") ?: "", NULL, 10) > 1)
		rkp_log("warning: this launcher offers no PMIx, so each process runs on its own; "
			"try 'srun --mpi=pmix', or Open MPI's mpirun");
	return 0;
}
