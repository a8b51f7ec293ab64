// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Profiles a point with perf, on all CPUs of this host. Sampling slows a test down, so it has a
 * round of its own, from which no other result is taken.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "run/session.h"

#define POLL_MS 50
#define ACK_TIMEOUT_NS (60 * NSEC_PER_SEC)

/* The first is about perf's default. They are primes, so that sampling follows no loop. */
#define PERIOD_NS 249989
#define EXACT_PERIOD_NS 24989

/* The round is as long as the measured ones together, within these bounds on a CPU's samples. */
#define MIN_SAMPLES 8000
#define MAX_SAMPLES 40000

struct profiler {
	struct rkp_watcher watcher;
	struct rkp_collector collector;
	struct rkp_group *group;
	pid_t pid; /* of "perf record" */
	int control_fd;
	int data_fd; /* these three are memfds, so that a crash leaves no file behind */
	int output_fd;
	int error_fd;
	u64 begin_ns;
	u64 sampled_ns;
	bool failed;
};

static bool is_in_path(const char *program)
{
	char *rest = strdupa(getenv("PATH") ?: "/bin:/usr/bin"), path[PATH_MAX];

	for (const char *dir; (dir = strsep(&rest, ":"));) {
		snprintf(path, sizeof(path), "%s/%s", *dir ? dir : ".", program);
		if (!access(path, X_OK))
			return true;
	}
	return false;
}

int rkp_profile_check(struct rkp_err *err)
{
	int fd;

	if (!is_in_path("perf"))
		return rkp_err_set(err, RKP_UNSUPPORTED,
				   "--profile needs perf, which is not in PATH" RKP_HINT
				   "install linux-perf (Debian), linux-tools-generic (Ubuntu) or "
				   "perf (Fedora, RHEL, SUSE)");
	fd = rkp_perf_event_open(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, sched_getcpu());
	if (fd < 0)
		return rkp_err_set(err, RKP_UNSUPPORTED,
				   "--profile cannot sample all processes: %s" RKP_HINT
				   "run as root, or set kernel.perf_event_paranoid and "
				   "kernel.kptr_restrict to 0",
				   strerror(-fd));
	close(fd);
	return 0;
}

/* perf finds its data as standard input, and @control_fd, if there is one, stays open. */
static pid_t start_perf(const struct profiler *self, const char *const *argv, int control_fd)
{
	pid_t pid = fork();

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(self->data_fd, STDIN_FILENO);
	dup2(self->output_fd, STDOUT_FILENO);
	dup2(self->error_fd, STDERR_FILENO);
	if (control_fd >= 0)
		fcntl(control_fd, F_SETFD, 0);
	execvp("perf", (char *const *)argv);
	_exit(127);
}

/* perf can take seconds, in which the other ranks must hear from this one. */
static int wait_perf(const struct profiler *self, pid_t pid)
{
	int status = -1;

	while (!waitpid(pid, &status, WNOHANG)) {
		if (rkp_interrupted())
			kill(pid, SIGKILL);
		rkp_group_heartbeat(self->group);
		poll(NULL, 0, POLL_MS);
	}
	return status;
}

/* Returns once perf has carried out @command, or has set self->failed. */
static void control_perf(struct profiler *self, const char *command)
{
	u64 deadline_ns = rkp_clock_ns() + ACK_TIMEOUT_NS;
	char ack[16];

	if (send(self->control_fd, command, strlen(command), MSG_NOSIGNAL) < 0)
		self->failed = true;
	while (!self->failed &&
	       poll(&(struct pollfd){ self->control_fd, POLLIN, 0 }, 1, POLL_MS) <= 0) {
		rkp_group_heartbeat(self->group);
		self->failed = rkp_interrupted() || rkp_clock_ns() > deadline_ns;
	}
	if (!self->failed && read(self->control_fd, ack, sizeof(ack)) <= 0)
		self->failed = true;
}

static void profiler_begin(struct rkp_collector *collector)
{
	struct profiler *self = container_of(collector, struct profiler, collector);

	control_perf(self, "enable\n");
	self->begin_ns = rkp_clock_ns();
}

static void profiler_end(struct rkp_collector *collector)
{
	struct profiler *self = container_of(collector, struct profiler, collector);

	self->sampled_ns = rkp_clock_ns() - self->begin_ns;
	control_perf(self, "disable\n");
}

static int perf_failed(const struct profiler *self, struct rkp_err *err)
{
	char text[512] = "";

	if (rkp_interrupted())
		return rkp_err_set(err, RKP_INTERRUPTED, "interrupted");
	if (pread(self->error_fd, text, sizeof(text) - 1, 0) <= 0)
		return rkp_err_set(err, RKP_ERROR, "--profile: perf failed, and gave no reason");
	for (char *c = text; (c = strchr(c, '\n'));)
		*c = ' ';
	return rkp_err_set(err, RKP_ERROR,
			   "--profile: perf failed" RKP_DETAIL "%s" RKP_HINT
			   "it must be version 5.10 or later",
			   text);
}

/* Starts perf with its events off, and waits until it is ready. */
static int start_recording(struct profiler *self, u64 period_ns, struct rkp_err *err)
{
	char period[32], control[48];
	const char *const argv[] = { "perf",
				     "record",
				     "--all-cpus",
				     "--event=cpu-clock",
				     period,
				     "--delay=-1",
				     control,
				     "--no-buildid",
				     "--no-buildid-cache",
				     "--no-bpf-event",
				     "--output=/proc/self/fd/0",
				     NULL };
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		return rkp_err_errno(err, -errno, "cannot start perf");
	self->control_fd = fds[0];
	snprintf(period, sizeof(period), "--count=%llu", period_ns);
	snprintf(control, sizeof(control), "--control=fd:%d,%d", fds[1], fds[1]);
	self->pid = start_perf(self, argv, fds[1]);
	if (self->pid < 0)
		rkp_err_errno(err, -errno, "cannot start perf");
	close(fds[1]);
	if (self->pid < 0)
		return -ECHILD;
	control_perf(self, "disable\n");
	return 0;
}

/* An idle CPU is sampled too. What it does for an interrupt is kept. */
static bool is_idle(long pid, const char *symbol)
{
	return !pid && (strstr(symbol, "idle") || strstr(symbol, "halt"));
}

/* A line is "PID ADDRESS SYMBOL (OBJECT)". */
static void add_sample(const struct profiler *self, char *line, struct rkp_profile *profile)
{
	char *symbol, *object, unknown[RKP_NAME_SIZE];
	long pid = strtol(line, &symbol, 10);

	strtoull(symbol, &symbol, 16);
	symbol += strspn(symbol, " ");
	line[strcspn(line, "\n")] = '\0';
	/* The name of a deleted file has this after it, and a C++ symbol may have parentheses. */
	object = strstr(symbol, " (/") ?: strstr(symbol, " ([");
	if (!object || pid == self->pid)
		return;
	*object = '\0';
	object = basename(object + 2);
	object[strcspn(object, " )")] = '\0';
	if (!strcmp(object, "[kernel.kallsyms]"))
		object = "[kernel]";
	if (!strcmp(symbol, "[unknown]")) {
		snprintf(unknown, sizeof(unknown), "[unknown in %s]", object);
		symbol = unknown;
	}
	if (!is_idle(pid, symbol))
		rkp_profile_add_sample(profile, symbol, object);
}

static int read_samples(struct profiler *self, struct rkp_profile *profile, struct rkp_err *err)
{
	static const char *const argv[] = { "perf",
					    "script",
					    "--fields=pid,ip,sym,dso",
					    "--kallsyms=/proc/kallsyms",
					    "--input=/proc/self/fd/0",
					    NULL };
	pid_t pid = start_perf(self, argv, -1);
	char *line = NULL;
	size_t size = 0;
	FILE *samples;

	if (pid < 0)
		return rkp_err_errno(err, -errno, "cannot start perf");
	if (wait_perf(self, pid))
		return perf_failed(self, err);

	samples = rkp_nofail(fdopen(self->output_fd, "r"));
	self->output_fd = -1;
	rewind(samples);
	while (getline(&line, &size, samples) > 0)
		add_sample(self, line, profile);
	free(line);
	fclose(samples);
	return profile->count ? 0 : perf_failed(self, err);
}

/* Returns @point with the length that gives enough samples, if the test allows that. */
static struct rkp_point resize_point(const struct rkp_session *session,
				     const struct rkp_point *point, const struct rkp_result *result,
				     u64 period_ns)
{
	u64 ns = min(max(result->elapsed_ns, MIN_SAMPLES * period_ns), MAX_SAMPLES * period_ns);
	struct rkp_point resized = *point;
	struct rkp_spec *spec = &resized.spec;

	spec->interval_ns = 0;
	if (spec->duration_ns)
		spec->duration_ns = ns;
	else
		spec->iterations = 1 + mul_u64_u64_div_u64(spec->iterations * result->nr_rounds, ns,
							   result->elapsed_ns ?: ns);
	return rkp_point_check(session, &resized) ? *point : resized;
}

static int record(struct profiler *self, struct rkp_session *session, const struct rkp_point *point,
		  struct rkp_err *err)
{
	struct rkp_run run;

	rkp_run_init(&run, &point->spec);
	if (!self->failed)
		rkp_session_run(session, point, false, &self->watcher, &run);
	kill(self->pid, SIGINT);
	wait_perf(self, self->pid);

	if (run.err.outcome) {
		*err = run.err;
		rkp_err_append(err, RKP_DETAIL "in the round of --profile");
	} else if (self->failed) {
		perf_failed(self, err);
	}
	rkp_run_release(&run);
	return err->outcome ? -EIO : 0;
}

int rkp_profile_point(struct rkp_session *session, const struct rkp_point *point,
		      struct rkp_result *result, struct rkp_err *err)
{
	u64 period_ns = session->hosts[0].instruction_clock ? EXACT_PERIOD_NS : PERIOD_NS;
	const struct rkp_point resized = resize_point(session, point, result, period_ns);
	struct profiler self = {
		.watcher.collector = &self.collector,
		.collector = { .begin = profiler_begin, .end = profiler_end },
		.group = session->group,
		.control_fd = -1,
		.data_fd = memfd_create("perf.data", MFD_CLOEXEC),
		.output_fd = memfd_create("perf-output", MFD_CLOEXEC),
		.error_fd = memfd_create("perf-errors", MFD_CLOEXEC),
	};

	*err = (struct rkp_err){};
	/* If our caller ignores SIGCHLD, the kernel would discard perf's status. */
	signal(SIGCHLD, SIG_DFL);
	if (self.data_fd < 0 || self.output_fd < 0 || self.error_fd < 0) {
		rkp_err_errno(err, rkp_errno(), "cannot make a file in memory");
		goto out_close;
	}
	if (start_recording(&self, period_ns, err))
		goto out_close;
	if (record(&self, session, &resized, err) || read_samples(&self, &result->profile, err))
		goto out_close;

	/*
	 * The samples give each symbol's share of a CPU. The time of a message is taken from the
	 * measured rounds, which sampling has not slowed down.
	 */
	result->profile.sample_ns = (double)period_ns / (double)self.sampled_ns *
				    (double)result->elapsed_ns / (double)result->total.messages;
out_close:
	close(self.error_fd);
	close(self.output_fd);
	close(self.data_fd);
	close(self.control_fd);
	return err->outcome ? -EIO : 0;
}
