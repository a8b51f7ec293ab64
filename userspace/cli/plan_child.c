// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/plan_child.h"
#include "cli/run.h"
#include "cli/test_options.h"
#include "util.h"

#define RECHECK_MS 100

/* From asking a child to end, to killing it. */
#define GRACE_NS (5ULL * NSEC_PER_SEC)

#define SAY_PREFIX "rdmakperf: "
#define NO_RESULT "its process ended with no result"

typedef int work_fn(const struct rkp_command *command, char **argv, char *const *whole);

struct child {
	pid_t pid;
	int out, err; /* files in memory, which unlike pipes never make it wait */
	int alive; /* hangs up when it ends */
	int status;
	bool overran;
};

static int only_parse(const struct rkp_command *command, char **argv, char *const *whole)
{
	static struct rkp_test_options options;

	rkp_parse_test_options(command, argv, &options);
	return 0;
}

static int do_work(const struct child *child, struct json_object *command, work_fn *work)
{
	char **argv = rkp_nofail(calloc(rkp_json_length(command) + 2, sizeof(*argv)));
	struct json_object *word;
	int status;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(child->out, STDOUT_FILENO);
	dup2(child->err, STDERR_FILENO);
	/* getopt_long() must start afresh, and find the options after the operands. */
	optind = 0;
	unsetenv("POSIXLY_CORRECT");
	/* Ahead of the line's own options, of which the last may lack its value. */
	argv[2] = "--format=json";
	rkp_json_for_each(word, i, command)
		argv[i < 2 ? i : i + 1] = (char *)json_object_get_string(word);
	status = work(&rkp_run_command, argv + 1, argv);
	free(argv);
	return status;
}

static int start(struct child *child, struct json_object *command, work_fn *work,
		 struct rkp_err *err)
{
	int fds[2] = { -1, -1 };

	child->out = memfd_create("results", MFD_CLOEXEC);
	child->err = memfd_create("messages", MFD_CLOEXEC);
	child->pid = child->out < 0 || child->err < 0 || pipe2(fds, O_CLOEXEC) ? -1 : fork();
	if (!child->pid)
		exit(do_work(child, command, work));
	if (child->pid < 0)
		rkp_err_set(err, RKP_ERROR, "cannot create a process: %m");
	child->alive = fds[0];
	close(fds[1]);
	return child->pid < 0 ? -1 : 0;
}

static void release(struct child *child)
{
	close(child->alive);
	close(child->err);
	close(child->out);
}

static bool has_ended(const struct child *child)
{
	return poll(&(struct pollfd){ .fd = child->alive }, 1, RECHECK_MS) > 0;
}

/* Asked first, a child tells its peers and prints what it has measured. */
static void stop(const struct child *child)
{
	u64 deadline_ns = rkp_clock_ns() + GRACE_NS;

	/* Not the signal that we got: from a terminal, the child has had that one. */
	kill(child->pid, rkp_interrupted() == SIGTERM ? SIGINT : SIGTERM);
	while (rkp_clock_ns() < deadline_ns)
		if (has_ended(child))
			return;
	kill(child->pid, SIGKILL);
}

static void await(struct child *child, u64 deadline_ns)
{
	while (!has_ended(child)) {
		child->overran = deadline_ns && rkp_clock_ns() >= deadline_ns;
		if (child->overran || rkp_interrupted()) {
			stop(child);
			break;
		}
	}
	if (waitpid(child->pid, &child->status, 0) < 0)
		child->status = W_EXITCODE(rkp_exit_status(RKP_ERROR), 0);
}

/* The child's signal, or the last thing that it said, or else @last. */
static int explain(const struct child *child, enum rkp_outcome outcome, const char *last,
		   struct rkp_err *err)
{
	char text[2 * sizeof(err->text)] = "", *rest = text;

	if (WIFSIGNALED(child->status))
		return rkp_err_set(err, RKP_ERROR, "its process ended with: %s",
				   strsignal(WTERMSIG(child->status)));
	if (pread(child->err, text, sizeof(text) - 1, 0) > 0)
		for (char *line; (line = strsep(&rest, "\n"));)
			if (!strncmp(line, SAY_PREFIX, strlen(SAY_PREFIX)))
				last = line + strlen(SAY_PREFIX);
	return rkp_err_set(err, outcome, "%s", last);
}

/*
 * Whether "run" takes @command. If so, @err has its note on it, or no text. It opens no
 * device and no connection.
 */
int rkp_child_check(struct json_object *command, struct rkp_err *err)
{
	struct child child = {};
	int ret = start(&child, command, only_parse, err);

	if (!ret) {
		await(&child, 0);
		if (child.status)
			ret = explain(&child, RKP_USAGE, NO_RESULT, err);
		else
			explain(&child, RKP_OK, "", err);
	}
	release(&child);
	return ret;
}

/* Also in a run that was then cut short, and so calls itself interrupted. */
static bool find_failure(struct json_object *document, struct rkp_err *failure)
{
	struct json_object *result;

	rkp_json_for_each(result, i, rkp_json_get(document, "results"))
		if (rkp_json_to_err(result, failure) && failure->outcome == RKP_FAILED)
			return true;
	return false;
}

static void judge(const struct child *child, struct json_object *document, struct rkp_err *ending)
{
	bool told = find_failure(document, ending) || rkp_json_to_err(document, ending);

	/* Wrong data matters more than whatever happened after it. */
	if (told && ending->outcome == RKP_FAILED)
		return;
	if (child->overran)
		rkp_err_set(ending, RKP_ERROR, "it ran past its timeLimit");
	else if (rkp_interrupted() && (!told || ending->outcome == RKP_INTERRUPTED))
		rkp_err_set(ending, RKP_INTERRUPTED, "interrupted");
	else if (!told || WIFSIGNALED(child->status))
		explain(child, RKP_ERROR, NO_RESULT, ending);
	else if (ending->outcome == RKP_INTERRUPTED)
		rkp_err_set(ending, RKP_ERROR, "its process or its peer was interrupted");
}

/* Returns the run's document, or NULL if it left none. A @deadline_ns of 0 is none. */
struct json_object *rkp_child_run(struct json_object *command, u64 deadline_ns,
				  struct rkp_err *ending)
{
	struct json_object *document = NULL;
	struct child child = {};

	if (!start(&child, command, rkp_run_plan_line, ending)) {
		await(&child, deadline_ns);
		lseek(child.out, 0, SEEK_SET);
		document = json_object_from_fd(child.out);
		judge(&child, document, ending);
	}
	release(&child);
	return document;
}
