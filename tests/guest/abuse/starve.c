// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fail a task's first allocation, then its second, and so on through fail-nth,
 * until it gets through set-up without reaching the number. Print how each try
 * ended.
 */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "abuse.h"

static int open_fail_nth(pid_t pid)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/fail-nth", pid);
	fd = open(path, O_RDWR);
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void arm(int fd, unsigned int nth)
{
	char text[16];

	if (write(fd, text, snprintf(text, sizeof(text), "%u", nth)) < 0)
		err(1, "fail-nth");
}

/* Returns whether an allocation was failed. */
static bool disarm(int fd)
{
	char left[16] = "";

	if (pread(fd, left, sizeof(left) - 1, 0) < 0)
		err(1, "fail-nth");
	arm(fd, 0);
	return left[0] == '0';
}

int run_starve_handler(char **arguments)
{
	struct rkp_spec spec = small_spec(false);
	struct rkp_place place = lab_place(0);
	int fd = open_fail_nth(getpid());
	bool failed = true;

	/* A latency test allocates a histogram too. */
	spec.test = RDMAKPERF_TEST_SEND_LAT;
	spec.bidirectional = false;
	for (unsigned int nth = 1; failed; nth++) {
		struct rkp_netlink netlink;
		struct job job;
		int ret;

		connect_to_module(&netlink);
		arm(fd, nth);
		ret = job_open(&job, &netlink, &spec, &place);
		failed = disarm(fd);
		if (!ret)
			job_await(&job, RDMAKPERF_STATE_OPEN);
		puts(ret ? strerrorname_np(-ret) : rkp_state_names[job.status.state]);
		rkp_netlink_close(&netlink);
	}
	return 0;
}

static bool read_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");
	bool good = file && fgets(line, size, file);

	if (file)
		fclose(file);
	return good;
}

/* The thread is among the latest tasks, the last of which /proc/loadavg names. */
static pid_t find_thread(const struct job *job)
{
	char line[128], name[32], path[PATH_MAX];

	snprintf(name, sizeof(name), "rdmakperf/%u\n", job->id);
	if (!read_line("/proc/loadavg", line, sizeof(line)))
		err(1, "/proc/loadavg");
	for (pid_t pid = (pid_t)strtol(strrchr(line, ' '), NULL, 10); pid > 0; pid--) {
		snprintf(path, sizeof(path), "/proc/%d/comm", pid);
		if (read_line(path, line, sizeof(line)) && !strcmp(line, name))
			return pid;
	}
	errx(1, "job %u has no thread", job->id);
}

/* On the jobs' CPU and at a higher priority, we can arm a new thread before it first runs. */
static void preempt_jobs(void)
{
	const struct sched_param lowest = { .sched_priority = 1 };
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(lab_place(0).cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) ||
	    sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest))
		err(1, "scheduling");
}

static void print_ending(const struct job *pair, u32 failing)
{
	const struct rkp_error *error = &pair[failing].status.error;

	if (!error->cause)
		error = &pair[!failing].status.error;
	if (!error->cause)
		puts("done");
	else
		printf("%s %s %s\n", rkp_cause_names[error->cause], rkp_step_names[error->step],
		       error->cause == RDMAKPERF_CAUSE_SYSTEM ? strerrorname_np((int)error->code) :
								"-");
}

/* Counts from @from until the next state in which a job waits. A pair that survives must work. */
static bool starve_once(struct rkp_netlink *netlink, const struct rkp_spec *spec, u32 failing,
			enum rdmakperf_state from, unsigned int nth)
{
	bool opening = from == RDMAKPERF_STATE_OPENING;
	struct rkp_place places[] = { lab_place(0), lab_place(1) };
	struct job pair[2];
	bool failed = true;
	int fd;

	places[!failing].cpu = 1;
	must(job_open(&pair[!failing], netlink, spec, &places[!failing]), "job-open");
	must(job_open(&pair[failing], netlink, spec, &places[failing]), "job-open");
	fd = open_fail_nth(find_thread(&pair[failing]));
	if (!opening && !pair_reach(pair, from))
		errx(1, "a job stopped before any allocation was failed");
	arm(fd, nth);
	if (pair_reach(pair, opening ? RDMAKPERF_STATE_OPEN : RDMAKPERF_STATE_READY)) {
		failed = disarm(fd);
		pair_reach(pair, RDMAKPERF_STATE_DONE);
	}
	close(fd);
	print_ending(pair, failing);
	pair_close(pair);
	return failed;
}

int run_starve_thread(char **arguments)
{
	struct rkp_spec spec = small_spec(!strcmp(arguments[0], "cm"));
	struct rkp_netlink netlink;
	u32 failing = !strcmp(arguments[1], "1");

	/* A failure that loses a packet of rdma_cm shows only as a time-out. */
	spec.timeout_ns = 3 * NSEC_PER_SEC;
	spec.iterations = 1;
	preempt_jobs();
	connect_to_module(&netlink);
	/*
	 * How many allocations vmalloc() makes varies from try to try, which shifts the
	 * numbers of all that follow. So connecting is counted apart from opening.
	 */
	for (u32 from = RDMAKPERF_STATE_OPENING; from <= RDMAKPERF_STATE_OPEN; from++)
		for (unsigned int nth = 1; starve_once(&netlink, &spec, failing, from, nth);)
			nth++;
	return 0;
}
