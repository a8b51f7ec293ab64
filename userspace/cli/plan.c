// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "plan": check a whole list of tests, run it line by line, and deliver one document. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/plan.h"
#include "cli/plan_child.h"
#include "interrupt.h"
#include "report/junit.h"
#include "report/print.h"

/* A file with more is probably no plan. */
#define MAX_ERRORS 20

struct sink {
	const char *path; /* or NULL */
	FILE *file;
};

struct plan_options {
	struct rkp_plan_defaults defaults;
	enum rkp_format format;
	struct sink json, junit;
	bool check_only;
};

enum setting {
	FORMAT,
	OUTPUT,
	JUNIT,
	CHECK,
	BACKEND,
	FOR_RUN
};

static struct json_object *option_word(const char *name, const char *value)
{
	struct rkp_problem word;

	rkp_problem(&word, RKP_OK, "--%s%s%s", name, value ? "=" : "", value ?: "");
	return rkp_json_text(word.text);
}

static int take(void *context, const struct rkp_option *option, const char *text,
		struct rkp_problem *problem)
{
	struct plan_options *options = context;

	if (option->detail == FORMAT)
		return rkp_parse_format(text, RKP_FORMAT_JSON, &options->format, problem);
	if (option->detail == OUTPUT)
		options->json.path = text;
	else if (option->detail == JUNIT)
		options->junit.path = text;
	else if (option->detail == CHECK)
		options->check_only = true;
	else if (option->detail == BACKEND)
		options->defaults.backend = text;
	else
		rkp_json_append(options->defaults.options,
				option_word(option->name, option->value ? text : NULL));
	return 0;
}

static const struct rkp_option option_table[] = {
	{ 0, "format", "table|json", "how to print the results", take, FORMAT },
	{ 0, "output", "FILE", "also write them to FILE, as JSON", take, OUTPUT },
	{ 0, "junit", "FILE", "also write them to FILE, as JUnit XML", take, JUNIT },
	{ 0, "check", NULL, "check every line, and run none", take, CHECK },
	{ 0, "backend", "NAME", "for lines that name none (kernel if it can, else verbs)", take,
	  BACKEND },
	{ 'd', "ib-dev", "NAME[:NAME]", "device, of the client and the server", take, FOR_RUN },
	{ 'i', "ib-port", "N[:N]", "its port", take, FOR_RUN },
	{ 'x', "gid-index", "N[:N]", "its GID", take, FOR_RUN },
	{ 0, "pkey", "KEY", "InfiniBand partition, such as 0x8001", take, FOR_RUN },
	{ 'R', "rdma-cm", NULL, "connect through rdma_cm", take, FOR_RUN },
	{ 'p', "port", "N", "the server's TCP port (18520)", take, FOR_RUN },
	{ 0, "verify", NULL, "check every byte of every message", take, FOR_RUN },
	{ 0, "seed", "N", "source of every random choice", take, FOR_RUN },
	{ 0, "timeout", "SECONDS", "longest time with no progress", take, FOR_RUN },
	{},
};

/* Its ranks would each start processes that the launcher does not know. */
static int refuse_launcher(struct rkp_problem *problem)
{
	struct rkp_launcher launcher = {};

	if (rkp_launcher_enter(&launcher, problem))
		return -1;
	if (launcher.ranks)
		return rkp_problem(problem, RKP_USAGE,
				   "a plan does not run under a launcher; name its HOSTs");
	return unsetenv("PMIX_RANK");
}

/* So that a mistake on the command line is not blamed on every line of the file. */
static int check_defaults(const struct rkp_plan_defaults *defaults, struct rkp_problem *problem)
{
	struct json_object *line = rkp_json_object();
	unsigned int hosts = 0;
	char text[32];
	int ret;

	while (defaults->hosts[hosts])
		hosts++;
	snprintf(text, sizeof(text), "all %u", 1 + (hosts ?: 1));
	rkp_json_put_text(line, "text", text);
	ret = rkp_plan_translate(line, defaults, problem) ?:
		      rkp_child_check(rkp_json_get(line, "command"), problem);
	json_object_put(line);
	return ret;
}

static int check_lines(const char *path, struct json_object *lines,
		       const struct rkp_plan_defaults *defaults, struct rkp_problem *problem)
{
	struct json_object *line;
	unsigned int errors = 0;

	rkp_json_for_each(line, i, lines) {
		if (!rkp_plan_translate(line, defaults, problem) &&
		    (!rkp_json_get(line, "command") ||
		     !rkp_child_check(rkp_json_get(line, "command"), problem)))
			continue;
		rkp_say("%s, line %llu: %s", path, rkp_json_get_u64(line, "line"), problem->text);
		if (++errors == MAX_ERRORS)
			break;
	}
	return errors ? rkp_problem(problem, problem->outcome, "nothing was run") : 0;
}

static bool same_file(const char *a, const char *b)
{
	struct stat first, second;

	return a && b && !stat(a, &first) && !stat(b, &second) && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Opened before the run, to find a bad path early. Emptied after it, so a kill loses nothing. */
static int open_sink(struct sink *sink, const char *plan, const struct sink *other,
		     struct rkp_problem *problem)
{
	int fd;

	if (!sink->path)
		return 0;
	fd = open(sink->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	if (fd < 0)
		return rkp_problem(problem, RKP_USAGE, "cannot write '%s': %m", sink->path);
	sink->file = rkp_must(fdopen(fd, "w"));
	if (same_file(sink->path, plan) || same_file(sink->path, other->path))
		return rkp_problem(problem, RKP_USAGE,
				   "'%s': the plan, --output and --junit each need their own file",
				   sink->path);
	return 0;
}

static bool save(struct json_object *document, const struct sink *sink,
		 void (*print)(struct json_object *document, FILE *out))
{
	struct stat about;
	bool bad;

	if (!sink->file)
		return true;
	bad = fstat(fileno(sink->file), &about) ||
	      (S_ISREG(about.st_mode) && ftruncate(fileno(sink->file), 0));
	print(document, sink->file);
	bad |= ferror(sink->file);
	if (!fclose(sink->file) && !bad)
		return true;
	rkp_say("cannot write '%s': %m", sink->path);
	return false;
}

static u64 count(struct json_object *document, const char *status)
{
	struct json_object *line;
	u64 total = 0;

	rkp_json_for_each(line, i, rkp_json_get(document, "lines"))
		total += rkp_text_is(line, "status", status);
	rkp_json_put_u64(rkp_json_get(document, "totals"), status, total);
	return total;
}

static void conclude(struct json_object *document, struct rkp_problem *ending)
{
	u64 totals[RKP_NR_STATUSES], not_run;

	rkp_json_put(document, "totals", rkp_json_object());
	for (int i = 0; i < RKP_NR_STATUSES; i++)
		totals[i] = count(document, rkp_status_names[i]);
	count(document, RKP_PLAN_SKIPPED);
	not_run = count(document, RKP_PLAN_NOT_RUN);

	*ending = (struct rkp_problem){};
	if (rkp_interrupted())
		rkp_problem(ending, RKP_INTERRUPTED, "interrupted");
	else if (totals[RKP_FAILED])
		rkp_problem(ending, RKP_FAILED, "%llu of its lines failed", totals[RKP_FAILED]);
	else if (totals[RKP_ERROR])
		rkp_problem(ending, RKP_ERROR, "%llu of its lines broke", totals[RKP_ERROR]);
	else if (!totals[RKP_OK] && !not_run)
		rkp_problem(ending, RKP_UNSUPPORTED, "none of its lines can run here");
	rkp_json_put_problem(document, ending);
}

static int deliver(struct json_object *document, const struct plan_options *options)
{
	struct json_object *warning;
	struct rkp_problem ending;
	bool saved;

	conclude(document, &ending);
	/* The files first: printing to a closed pipe ends the process. */
	saved = save(document, &options->json, rkp_print_json);
	saved &= save(document, &options->junit, rkp_print_junit);
	if (options->format == RKP_FORMAT_JSON)
		rkp_print_json(document, stdout);
	else
		rkp_plan_print(document, stdout);
	fflush(stdout);
	rkp_json_for_each(warning, i, rkp_json_get(document, "warnings"))
		rkp_say("warning: %s", json_object_get_string(warning));
	if (ending.outcome)
		rkp_say("%s: %s", rkp_json_get_text(document, "plan"), ending.text);
	return rkp_exit_status(ending.outcome ?: saved ? RKP_OK : RKP_ERROR);
}

static int prepare(struct json_object *document, char **operands, struct plan_options *options,
		   struct rkp_problem *problem)
{
	const char *path = operands[0];
	struct json_object *lines;

	if (!path)
		return rkp_problem(problem, RKP_USAGE, "name a file that lists tests");
	options->defaults.hosts = operands + 1;
	options->defaults.verbose = strtol(getenv("MPITEST_VERBOSE") ?: "", NULL, 0) > 0;
	/* A plan compares nothing, so all of its results are of one variant. */
	rkp_json_append(rkp_json_get(document, "variants"), rkp_json_text("plan"));
	rkp_json_put_text(document, "plan", path);
	lines = rkp_json_put(document, "lines", rkp_json_array());
	return refuse_launcher(problem) || check_defaults(&options->defaults, problem) ||
	       rkp_plan_read(path, lines, problem) ||
	       check_lines(path, lines, &options->defaults, problem) ||
	       open_sink(&options->json, path, &options->junit, problem) ||
	       open_sink(&options->junit, path, &options->json, problem);
}

static int plan(const struct rkp_command *command, char **argv, char *const *whole)
{
	struct plan_options options = { .defaults.options = rkp_json_array() };
	char **operands = rkp_parse_options(command, option_table, argv, &options, INT_MAX);
	struct json_object *document = rkp_document_create(whole), *line;
	struct rkp_problem problem;
	int status;

	/* A caller that ignores it would have the children's statuses thrown away. */
	signal(SIGCHLD, SIG_DFL);
	if (prepare(document, operands, &options, &problem))
		rkp_exit_with(&problem);
	rkp_catch_interrupts();
	rkp_json_for_each(line, i, rkp_json_get(document, "lines")) {
		if (rkp_text_is(line, "status", RKP_PLAN_NOT_RUN) && !options.check_only &&
		    !rkp_interrupted())
			rkp_plan_run(document, line);
		rkp_plan_print_remarks(document, line);
	}
	status = deliver(document, &options);
	json_object_put(document);
	json_object_put(options.defaults.options);
	return status;
}

const struct rkp_command rkp_plan_command = {
	"plan", "FILE [HOST...]", "run a list of tests from a file, in MPICH's testlist format",
	plan,	&rkp_plan_help,
};
