// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "plan": check a whole list of tests, run it line by line, and deliver one document. */
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "cli/plan.h"
#include "cli/plan_child.h"
#include "util.h"
#include "report/report.h"

/* A file with more is probably no plan. */
#define MAX_ERRORS 20

struct plan_options {
	struct rkp_plan_defaults defaults;
	struct rkp_output output;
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
	struct rkp_err word;

	rkp_err_set(&word, RKP_OK, "--%s%s%s", name, value ? "=" : "", value ?: "");
	return rkp_json_text(word.text);
}

static int take(void *context, const struct rkp_option *option, const char *text,
		struct rkp_err *err)
{
	struct plan_options *options = context;

	if (option->detail == FORMAT)
		return rkp_parse_format(text, false, &options->output.format, err);
	if (option->detail == OUTPUT)
		options->output.json_path = text;
	else if (option->detail == JUNIT)
		options->output.junit_path = text;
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
	{ 0, "no-gpu", NULL, "use no GPU: a udmabuf stands in for device memory", take, FOR_RUN },
	{ 0, "seed", "N", "source of every random choice", take, FOR_RUN },
	{ 0, "timeout", "SECONDS", "longest time with no progress", take, FOR_RUN },
	{},
};

/* Its ranks would each start processes that the launcher does not know. */
static int refuse_launcher(struct rkp_err *err)
{
	struct rkp_launcher launcher = {};

	if (rkp_launcher_enter(&launcher, err))
		return -1;
	if (launcher.ranks)
		return rkp_err_set(err, RKP_USAGE,
				   "a plan does not run under a launcher; name its HOSTs");
	return unsetenv("PMIX_RANK");
}

/* So that a mistake on the command line is not blamed on every line of the file. */
static int check_defaults(const struct rkp_plan_defaults *defaults, struct rkp_err *err)
{
	struct json_object *line = rkp_json_object();
	unsigned int hosts = 0;
	char text[32];
	int ret;

	while (defaults->hosts[hosts])
		hosts++;
	snprintf(text, sizeof(text), "all %u", 1 + (hosts ?: 1));
	rkp_json_put_text(line, "text", text);
	ret = rkp_plan_translate(line, defaults, err) ?:
		      rkp_child_check(rkp_json_get(line, "command"), err);
	json_object_put(line);
	return ret;
}

static int check_lines(const char *path, struct json_object *lines,
		       const struct rkp_plan_defaults *defaults, struct rkp_err *err)
{
	struct json_object *line;
	unsigned int errors = 0;

	rkp_json_for_each(line, i, lines) {
		struct rkp_err said = {};

		if (!rkp_plan_translate(line, defaults, &said) && rkp_json_get(line, "command"))
			rkp_child_check(rkp_json_get(line, "command"), &said);
		if (*said.text)
			rkp_log("%s, line %llu: %s", path, rkp_json_get_u64(line, "line"),
				said.text);
		if (!said.outcome)
			continue;
		rkp_err_set(err, said.outcome, "nothing was run");
		if (++errors == MAX_ERRORS)
			break;
	}
	return errors ? -1 : 0;
}

static int prepare(struct json_object *lines, char **operands, struct plan_options *options,
		   struct rkp_err *err)
{
	const char *path = operands[0];

	if (!path)
		return rkp_err_set(err, RKP_USAGE, "name a file that lists tests");
	options->defaults.hosts = operands + 1;
	options->defaults.verbose = strtol(getenv("MPITEST_VERBOSE") ?: "", NULL, 0) > 0;
	options->output.plan_path = path;
	return refuse_launcher(err) || check_defaults(&options->defaults, err) ||
	       rkp_plan_read(path, lines, err) || check_lines(path, lines, &options->defaults, err);
}

static int plan(const struct rkp_command *command, char **argv, char *const *whole)
{
	struct plan_options options = { .defaults.options = rkp_json_array(),
					.output.format = rkp_output_formats };
	char **operands = rkp_parse_options(command, option_table, argv, &options, INT_MAX);
	struct json_object *lines = rkp_json_array(), *line;
	struct rkp_report report;
	struct rkp_err err;
	int status;

	/* A caller that ignores it would have the children's statuses thrown away. */
	signal(SIGCHLD, SIG_DFL);
	if (prepare(lines, operands, &options, &err) ||
	    rkp_report_open(&report, &options.output, whole, &err))
		rkp_exit_with(&err);
	rkp_signals_init();
	rkp_report_set_lines(&report, lines);
	if (!options.check_only)
		rkp_report_begin(&report);
	rkp_json_for_each(line, i, lines) {
		if (!strcmp(rkp_json_get_text(line, "status"), RKP_PLAN_NOT_RUN) &&
		    !options.check_only && !rkp_interrupted())
			rkp_plan_run(&report, line);
		rkp_report_log_line(&report, line);
	}
	status = rkp_report_close(&report, &err);
	json_object_put(options.defaults.options);
	return status;
}

const struct rkp_command rkp_plan_command = {
	"plan", "FILE [HOST...]", "run a list of tests from a file, in MPICH's testlist format",
	plan,	&rkp_plan_help,
};
