// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "plan" command: it checks every line of a file of tests, runs them, and gives one report. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cli/cli.h"

#define MAX_FILE (4UL * SZ_1M)
#define POLL_MS 100
#define LOG_PREFIX "rdmakperf: "

/* A child has this long to stop before it is killed. */
#define GRACE_NS (5ULL * NSEC_PER_SEC)

/* A file with more bad lines is probably not a plan. */
#define MAX_ERRORS 20

static int opt_for_run(struct rkp_args *args, const struct rkp_option *option, const char *text,
		       struct rkp_err *err)
{
	rkp_strv_add(&args->plan.options, "--%s%s%s", option->name, text ? "=" : "", text ?: "");
	return 0;
}

/* Parses @line, and checks its command as "run" would. It logs the notes for a line of the file. */
static int check_line(struct rkp_plan_line *line, const struct rkp_args *args, struct rkp_err *err)
{
	const struct rkp_command *command;
	struct rkp_args *run;
	int ret;

	ret = rkp_plan_parse_line(line, args, err);
	if (ret || line->skip_reason)
		return ret;

	command = rkp_plan_line_command(line);
	run = rkp_args_alloc(command, line->command.items);
	ret = command->parse(run, line->command.items + 2, err);
	/* A word such as arg=-b=h expands to -bh, which asks for the help. */
	if (ret == RKP_PARSE_HELP)
		ret = rkp_usage_error(err, "a line cannot ask for --help");
	if (!ret && run->config.nr_tests)
		ret = rkp_args_check(run, NULL, err);
	for (unsigned int i = 0; line->number && !ret && i < run->notes.count; i++)
		rkp_log("%s, line %u: %s", args->output.plan_path, line->number,
			run->notes.items[i]);
	rkp_args_free(run);
	return ret;
}

static int parse(struct rkp_args *args, char *const *argv, struct rkp_err *err)
{
	struct rkp_plan_line line = {};
	int ret;

	ret = rkp_parse_options(args, argv, err);
	if (ret)
		return ret;
	if (!args->operands.count)
		return rkp_usage_error(err, "name a file that lists tests");
	args->output.plan_path = args->operands.items[0];
	args->plan.verbose = strtol(getenv("MPITEST_VERBOSE") ?: "", NULL, 0) > 0;

	/* Check our own options and hosts once, so that no line of the file is blamed for them. */
	line.text = rkp_strv_add(&line.strings, "all %u", max(args->operands.count, 2U));
	ret = check_line(&line, args, err);
	rkp_plan_line_release(&line);
	return ret;
}

/* Prints the error of every bad line. */
static int load_plan(struct rkp_plan *plan, const struct rkp_args *args, struct rkp_err *err)
{
	const char *path = args->output.plan_path;
	char *text = rkp_file_read_text(path, MAX_FILE, err);
	unsigned int errors = 0;
	int ret;

	if (!text)
		return -EINVAL;
	ret = rkp_plan_split(plan, path, text, err);
	free(text);
	if (ret)
		return ret;

	for (unsigned int i = 0; i < plan->nr_lines && errors < MAX_ERRORS; i++) {
		if (check_line(&plan->lines[i], args, err)) {
			rkp_log("%s, line %u: %s", path, plan->lines[i].number, err->text);
			errors++;
		}
	}
	return errors ? rkp_usage_error(err, "nothing was run") : 0;
}

/* A line runs in a child, so that the plan can enforce its timeLimit, and survives a crash. */
struct child {
	pid_t pid;
	int stdout_fd; /* these two are memfds, which unlike pipes never block the child */
	int stderr_fd;
	int exit_pipe[2]; /* hangs up when the child ends */
	int wait_status;
	bool timed_out;
};

/* Returns the exit status. */
static int child_main(const struct child *child, const struct rkp_plan_line *line)
{
	static const struct rkp_option format = RKP_OPT_FORMAT(RKP_FORMAT_FOR_RESULTS);
	const struct rkp_command *command = rkp_plan_line_command(line);
	struct rkp_args *args = rkp_args_alloc(command, line->command.items);
	struct rkp_err err;
	int status;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(child->stdout_fd, STDOUT_FILENO);
	dup2(child->stderr_fd, STDERR_FILENO);

	args->run.in_plan = true;
	if (command->parse(args, line->command.items + 2, &err) ||
	    rkp_opt_format(args, &format, "json", &err))
		status = rkp_command_fail(&err);
	else
		status = command->run(args);
	rkp_args_free(args);
	fflush(stdout);
	return status;
}

static void child_wait(struct child *child, u64 deadline_ns)
{
	u64 kill_ns = 0;

	while (poll(&(struct pollfd){ .fd = child->exit_pipe[0] }, 1, POLL_MS) <= 0) {
		if (kill_ns && rkp_clock_ns() >= kill_ns) {
			kill(child->pid, SIGKILL);
			break;
		}
		if (kill_ns)
			continue;
		child->timed_out = deadline_ns && rkp_clock_ns() >= deadline_ns;
		if (!child->timed_out && !rkp_interrupted())
			continue;
		/*
		 * A child that is asked to stop tells its peers, and prints what it has measured. A
		 * terminal has sent it our signal too, and the same one again would kill it.
		 */
		kill(child->pid, rkp_interrupted() == SIGTERM ? SIGINT : SIGTERM);
		kill_ns = rkp_clock_ns() + GRACE_NS;
	}
	if (waitpid(child->pid, &child->wait_status, 0) < 0)
		child->wait_status = W_EXITCODE(rkp_exit_status(RKP_ERROR), 0);
}

static void read_status(const struct child *child, struct rkp_plan_line *line,
			struct rkp_err *status)
{
	bool has_status = rkp_plan_line_read_run(line, child->stdout_fd, status);
	const char *last_error = "the process ended with no result";
	char text[2 * RKP_TEXT_SIZE] = "", *rest = text;

	/* The reason why a child left no result is the last error that it printed. */
	if (pread(child->stderr_fd, text, sizeof(text) - 1, 0) > 0)
		for (char *message; (message = strsep(&rest, "\n"));)
			if (!strncmp(message, LOG_PREFIX, strlen(LOG_PREFIX)))
				last_error = message + strlen(LOG_PREFIX);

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
		rkp_err_set(status, RKP_ERROR, "%s", last_error);
	else if (status->outcome == RKP_INTERRUPTED)
		rkp_err_set(status, RKP_ERROR, "the process or its peer was interrupted");
}

/* Runs @line in a child process. A @deadline_ns of 0 means none. */
static void run_child(struct rkp_plan_line *line, u64 deadline_ns, struct rkp_err *status)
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
		_exit(child_main(&child, line));
	if (child.pid < 0)
		rkp_err_no_task(status, -errno, "cannot create a process");
	close(child.exit_pipe[1]);

	if (child.pid > 0) {
		child_wait(&child, deadline_ns);
		lseek(child.stdout_fd, 0, SEEK_SET);
		read_status(&child, line, status);
	}
	close(child.exit_pipe[0]);
	close(child.stderr_fd);
	close(child.stdout_fd);
}

static void run_line(struct rkp_report *report, struct rkp_plan_line *line)
{
	u64 start_ns = rkp_clock_ns();
	u64 deadline_ns = line->time_limit_ns ? start_ns + line->time_limit_ns : 0;
	bool may_fall_back = !line->backend && rkp_plan_line_command(line) == &rkp_run_command;
	struct rkp_err status;

	if (may_fall_back)
		line->backend = "kernel";
	run_child(line, deadline_ns, &status);

	/* Only an unsupported line falls back, as a pass on verbs must not hide a failure. */
	if (may_fall_back && status.outcome == RKP_UNSUPPORTED && !rkp_interrupted()) {
		line->kernel_reason = rkp_strv_add(&line->strings, "%s", status.text);
		line->backend = "verbs";
		rkp_strv_add(&line->command, "--backend=%s", line->backend);
		run_child(line, deadline_ns, &status);
	}
	rkp_report_end_line(report, line, &status, rkp_clock_ns() - start_ns);
}

static int run_plan(struct rkp_args *args)
{
	struct rkp_launcher launcher = {};
	struct rkp_plan plan = {};
	struct rkp_report report;
	struct rkp_err err = {};
	int status;

	/* Each rank would start child processes that the launcher does not know. */
	if (rkp_launcher_enter(&launcher, &err))
		return rkp_command_fail(&err);
	if (launcher.ranks) {
		rkp_usage_error(&err, "a plan does not run under a launcher; name its HOSTs");
		rkp_launcher_leave();
		return rkp_command_fail(&err);
	}
	unsetenv("PMIX_RANK");

	if (load_plan(&plan, args, &err) ||
	    rkp_report_open(&report, &args->output, args->cmdline, &err)) {
		status = rkp_command_fail(&err);
		goto out_free;
	}

	/* If our parent ignored SIGCHLD, waitpid() would lose the statuses of the children. */
	signal(SIGCHLD, SIG_DFL);
	rkp_signals_init();
	rkp_report_add_plan(&report, plan.lines, plan.nr_lines);
	if (!args->plan.check_only)
		rkp_report_begin(&report);
	for (struct rkp_plan_line *line = plan.lines; line < plan.lines + plan.nr_lines; line++) {
		if (!line->skip_reason && !line->unsupported_reason && !args->plan.check_only &&
		    !rkp_interrupted())
			run_line(&report, line);
		rkp_log_plan_line(report.doc, line->json);
	}
	status = rkp_report_close(&report, &err);

out_free:
	while (plan.nr_lines)
		rkp_plan_line_release(&plan.lines[--plan.nr_lines]);
	free(plan.lines);
	return status;
}

/* clang-format off */
static const struct rkp_option options[] = {
	RKP_OPT_HEADING("Options"),
	RKP_OPT_FORMAT(RKP_FORMAT_FOR_PLANS),
	RKP_OPTS_FILES(),
	RKP_OPT_BOOL(0, "check", "check every line, and run none", plan.check_only),

	RKP_OPT_HEADING("Defaults for every line"),
	RKP_OPT_STRING(0, "backend", "NAME",
		       "back end (kernel if it supports the line, else verbs)", plan.backend),
	RKP_OPT('d', "ib-dev", "NAME[:NAME]", "RDMA device, or the client's and the server's, or "
		"A,B,C for the ranks in turn (the fastest that reaches the peer)", opt_for_run),
	RKP_OPT('i', "ib-port", "N[:N]", "device port (the fastest that reaches the peer)",
		opt_for_run),
	RKP_OPT('x', "gid-index", "N[:N]", "GID index (chosen by the route)", opt_for_run),
	RKP_OPT(0, "pkey", "KEY", "InfiniBand partition, such as 0x8001 (the port's first)",
		opt_for_run),
	RKP_OPT('R', "rdma-cm", NULL, "connect through rdma_cm", opt_for_run),
	RKP_OPT('p', "port", "N", "the server's TCP port (18520)", opt_for_run),
	RKP_OPT(0, "verify", NULL, "check every byte of every message", opt_for_run),
	RKP_OPT(0, "no-gpu", NULL, "use a udmabuf for device memory, and no GPU", opt_for_run),
	RKP_OPT(0, "seed", "N", "seed for every random choice (random)", opt_for_run),
	RKP_OPT(0, "timeout", "SECONDS", "fail after this long with no progress (10)", opt_for_run),
	{},
};

const struct rkp_command rkp_plan_command = {
	.name = "plan",
	.operands = "FILE [HOST...]",
	.summary = "run a list of tests from a file, in MPICH's testlist format",
	.description = "A line of FILE is a test, a number of ranks, and options of 'run', as in "
		"'send_lat 2 arg=-size=64 timeLimit=60'. A line may also name 'selftest' or "
		"'devices', and one with several back ends is a comparison. Every line is "
		"checked before any runs, and each takes as many of the HOSTs as it needs. With no "
		"HOST, all ranks run on this machine.\n"
		"The plans of the examples are in the source, and are installed in "
		"PREFIX/share/rdmakperf.",
	.examples = {
		{ "On a new NIC, with one file to send back", "plans/first-run --output nic.json" },
		{ "Does RDMA work here at all?", "plans/smoke" },
		{ "Look for mistakes in a plan", "plans/storage --check" },
		{ "Against a server, with a report for CI", "plans/smoke node1 --junit smoke.xml" },
	},
	.options = options,
	.parse = parse,
	.run = run_plan,
};
