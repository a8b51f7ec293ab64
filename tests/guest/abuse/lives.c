// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Owners that hold their jobs, are killed, or open and close many. */
#include <signal.h>
#include <unistd.h>

#include "abuse.h"

#define ATTEMPTS 20

static enum rdmakperf_state parse_state(const char *name)
{
	for (size_t state = 0; state < ARRAY_SIZE(rkp_state_names); state++)
		if (!strcmp(name, rkp_state_names[state]))
			return state;
	errx(2, "%s is no state", name);
}

/* Brings a pair of jobs to the state that the arguments name, and then prints its name. */
static void reach_state(char **arguments)
{
	enum rdmakperf_state state = parse_state(arguments[0]);
	struct rkp_spec spec = small_spec(!strcmp(arguments[1], "cm"));
	static struct rkp_netlink netlink;
	struct job pair[2];

	spec.size = strtoul(arguments[2], NULL, 0);
	spec.qps = 2;
	/* These states pass by themselves, so they are made to last longer. */
	if (state == RDMAKPERF_STATE_OPENING || state == RDMAKPERF_STATE_CONNECTING)
		spec.qps = JOB_MAX_QPS;
	if (state == RDMAKPERF_STATE_RUNNING)
		spec.iterations = BIT_ULL(40);

	connect_to_module(&netlink);
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		for (u32 rank = 0; rank < 2; rank++) {
			struct rkp_place place = lab_place(rank);

			must(job_open(&pair[rank], &netlink, &spec, &place), "job-open");
		}
		if (!pair_reach(pair, state))
			errx(1, "a job stopped short of the state %s", rkp_state_names[state]);
		if (min(pair[0].status.state, pair[1].status.state) == state) {
			puts(rkp_state_names[state]);
			return;
		}
		pair_close(pair);
	}
	errx(1, "the state %s always passed unseen", rkp_state_names[state]);
}

int run_hold(char **arguments)
{
	reach_state(arguments);
	return pause();
}

int run_die(char **arguments)
{
	reach_state(arguments);
	return raise(SIGKILL);
}

/* Listen with rdma_cm, and say how that ended. */
int run_listen(char **arguments)
{
	struct rkp_spec spec = small_spec(true);
	struct rkp_place place = lab_place(1);
	struct rkp_netlink netlink;
	struct job job;
	int ret;

	connect_to_module(&netlink);
	must(job_open(&job, &netlink, &spec, &place), "job-open");
	job_await(&job, RDMAKPERF_STATE_OPEN);
	puts(rkp_state_names[job.status.state]);
	while (!(ret = job_get(&job)) && job.status.state == RDMAKPERF_STATE_OPEN)
		usleep(100 * 1000);
	if (ret)
		puts(strerrorname_np(-ret));
	else
		puts(rkp_cause_names[job.status.error.cause]);
	return 0;
}

/* Every other job listens, every fourth is closed at once, and every tenth loses its socket. */
int run_cycle(char **arguments)
{
	unsigned long count = strtoul(arguments[0], NULL, 0), done;
	struct rkp_place place = lab_place(1);
	struct rkp_netlink netlink;
	struct job job;

	connect_to_module(&netlink);
	for (done = 0; done < count; done++) {
		struct rkp_spec spec = small_spec(done % 2);

		spec.size = 16384;
		must(job_open(&job, &netlink, &spec, &place), "job-open");
		if (done / 2 % 4) {
			job_await(&job, RDMAKPERF_STATE_OPEN);
			if (job.status.state != RDMAKPERF_STATE_OPEN)
				errx(1, "job %lu stopped: %s", done,
				     strerror((int)job.status.error.code));
		}
		if (done % 10) {
			must(job_close(&job), "job-close");
		} else {
			rkp_netlink_close(&netlink);
			connect_to_module(&netlink);
		}
	}
	printf("%lu\n", done);
	return 0;
}
