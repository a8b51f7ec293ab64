// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A line of a plan runs in a child process, so that the plan can enforce its timeLimit, and
 * survives if it crashes.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cli/cli.h"

#define POLL_MS 100

/* A child has this long to stop before it is killed. */
#define GRACE_NS (5ULL * NSEC_PER_SEC)

#define LOG_PREFIX "rdmakperf: "

struct child {
	pid_t pid;
	int stdout_fd; /* these two are memfds, which unlike pipes never block the child */
	int stderr_fd;
	int exit_pipe[2]; /* hangs up when the child ends */
	int wait_status;
	bool timed_out;
};

/* Returns the exit status. */
static int child_main(const struct child *child, char *const *command)
{
	static const struct rkp_option format = RKP_OPT_FORMAT(RKP_FORMAT_FOR_RESULTS);
	struct rkp_args *args = rkp_args_alloc(&rkp_run_command, command);
	struct rkp_err err;
	int status;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(child->stdout_fd, STDOUT_FILENO);
	dup2(child->stderr_fd, STDERR_FILENO);

	args->run.in_plan = true;
	if (rkp_run_parse(args, command + 2, &err) || rkp_opt_format(args, &format, "json", &err))
		status = rkp_command_fail(&err);
	else
		status = rkp_run_command.run(args);
	rkp_args_free(args);
	fflush(stdout);
	return status;
}

static bool child_has_ended(const struct child *child)
{
	return poll(&(struct pollfd){ .fd = child->exit_pipe[0] }, 1, POLL_MS) > 0;
}

/* A child that is asked to stop tells its peers, and prints what it has measured. */
static void child_stop(const struct child *child)
{
	u64 deadline_ns = rkp_clock_ns() + GRACE_NS;

	/* A terminal has sent the child our signal too, and the same one again would kill it. */
	kill(child->pid, rkp_interrupted() == SIGTERM ? SIGINT : SIGTERM);
	while (rkp_clock_ns() < deadline_ns)
		if (child_has_ended(child))
			return;
	kill(child->pid, SIGKILL);
}

static void child_wait(struct child *child, u64 deadline_ns)
{
	while (!child_has_ended(child)) {
		child->timed_out = deadline_ns && rkp_clock_ns() >= deadline_ns;
		if (child->timed_out || rkp_interrupted()) {
			child_stop(child);
			break;
		}
	}
	if (waitpid(child->pid, &child->wait_status, 0) < 0)
		child->wait_status = W_EXITCODE(rkp_exit_status(RKP_ERROR), 0);
}

/* The reason why a child left no result is the last error that it printed. */
static void read_last_error(const struct child *child, struct rkp_err *status)
{
	const char *last = "the process ended with no result";
	char text[2 * RKP_TEXT_SIZE] = "", *rest = text;

	if (pread(child->stderr_fd, text, sizeof(text) - 1, 0) > 0)
		for (char *line; (line = strsep(&rest, "\n"));)
			if (!strncmp(line, LOG_PREFIX, strlen(LOG_PREFIX)))
				last = line + strlen(LOG_PREFIX);
	rkp_err_set(status, RKP_ERROR, "%s", last);
}

static void read_status(const struct child *child, struct rkp_plan_line *line,
			struct rkp_err *status)
{
	bool has_status;

	lseek(child->stdout_fd, 0, SEEK_SET);
	has_status = rkp_plan_line_read_run(line, child->stdout_fd, status);

	/* Wrong data matters more than whatever happened after it. */
	if (has_status && status->outcome == RKP_FAILED)
		return;
	if (child->timed_out)
		rkp_err_set(status, RKP_ERROR, "timeLimit exceeded");
	else if (rkp_interrupted() && (!has_status || status->outcome == RKP_INTERRUPTED))
		rkp_err_set(status, RKP_INTERRUPTED, "interrupted");
	else if (WIFSIGNALED(child->wait_status))
		rkp_err_set(status, RKP_ERROR, "the process died of a signal: %s",
			    strsignal(WTERMSIG(child->wait_status)));
	else if (!has_status)
		read_last_error(child, status);
	else if (status->outcome == RKP_INTERRUPTED)
		rkp_err_set(status, RKP_ERROR, "the process or its peer was interrupted");
}

void rkp_plan_run_child(struct rkp_plan_line *line, u64 deadline_ns, struct rkp_err *status)
{
	struct child child = {
		.pid = -1,
		.stdout_fd = memfd_create("results", MFD_CLOEXEC),
		.stderr_fd = memfd_create("messages", MFD_CLOEXEC),
		.exit_pipe = { -1, -1 },
	};

	if (child.stdout_fd >= 0 && child.stderr_fd >= 0 && !pipe2(child.exit_pipe, O_CLOEXEC))
		child.pid = fork();
	if (!child.pid)
		_exit(child_main(&child, line->command.items));
	if (child.pid < 0)
		rkp_err_errno(status, -errno, "cannot create a process");
	close(child.exit_pipe[1]);

	if (child.pid > 0) {
		child_wait(&child, deadline_ns);
		read_status(&child, line, status);
	}
	close(child.exit_pipe[0]);
	close(child.stderr_fd);
	close(child.stdout_fd);
}
