// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "plan" command: it checks every line of a file of tests, runs them, and gives one report. */
#include <signal.h>

#include "cli/cli.h"

#define MAX_FILE (4UL * SZ_1M)

/* A file with more bad lines is probably not a plan. */
#define MAX_ERRORS 20

static int opt_for_run(struct rkp_args *args, const struct rkp_option *option, const char *text,
		       struct rkp_err *err)
{
	rkp_strv_add(&args->plan.options, "--%s%s%s", option->name, text ? "=" : "", text ?: "");
	return 0;
}

/* Parses @line, and checks its command as "run" would. @notes may be NULL. */
static int check_line(struct rkp_plan_line *line, const struct rkp_args *args,
		      struct rkp_strv *notes, struct rkp_err *err)
{
	struct rkp_args *run;
	int ret;

	ret = rkp_plan_parse_line(line, args, err);
	if (ret || line->skip_reason)
		return ret;

	run = rkp_args_alloc(&rkp_run_command, line->command.items);
	ret = rkp_run_parse(run, line->command.items + 2, err);
	/* A word such as arg=-b=h asks for the help in a roundabout way. */
	if (ret == RKP_PARSE_HELP)
		ret = rkp_usage_error(err, "a line cannot ask for --help");
	if (!ret)
		ret = rkp_run_check(run, NULL, err);
	for (unsigned int i = 0; notes && !ret && i < run->notes.count; i++)
		rkp_strv_add(notes, "%s", run->notes.items[i]);
	rkp_args_free(run);
	return ret;
}

static int parse(struct rkp_args *args, char *const *argv, struct rkp_err *err)
{
	struct rkp_plan_line line = {};
	int ret;

	ret = rkp_parse_plain(args, argv, err);
	if (ret)
		return ret;
	if (!args->operands.count)
		return rkp_usage_error(err, "name a file that lists tests");
	args->output.plan_path = args->operands.items[0];
	args->plan.verbose = strtol(getenv("MPITEST_VERBOSE") ?: "", NULL, 0) > 0;

	/* Check our own options and hosts once, so that no line of the file is blamed for them. */
	line.text = rkp_strv_add(&line.strings, "all %u", max(args->operands.count, 2U));
	ret = check_line(&line, args, NULL, err);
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
		struct rkp_plan_line *line = &plan->lines[i];
		struct rkp_strv messages = {};

		if (check_line(line, args, &messages, err)) {
			rkp_strv_add(&messages, "%s", err->text);
			errors++;
		}
		for (unsigned int j = 0; j < messages.count; j++)
			rkp_log("%s, line %u: %s", path, line->number, messages.items[j]);
		rkp_strv_clear(&messages);
	}
	return errors ? rkp_usage_error(err, "nothing was run") : 0;
}

static void run_line(struct rkp_report *report, struct rkp_plan_line *line)
{
	u64 start_ns = rkp_clock_ns();
	u64 deadline_ns = line->time_limit_ns ? start_ns + line->time_limit_ns : 0;
	bool may_fall_back = !line->backend;
	struct rkp_err status;

	if (!line->backend)
		line->backend = "kernel";
	rkp_plan_run_child(line, deadline_ns, &status);

	/* Only an unsupported line falls back, as a pass on verbs must not hide a failure. */
	if (may_fall_back && status.outcome == RKP_UNSUPPORTED && !rkp_interrupted()) {
		line->kernel_reason = rkp_strv_add(&line->strings, "%s", status.text);
		line->backend = "verbs";
		rkp_strv_add(&line->command, "--backend=%s", line->backend);
		rkp_plan_run_child(line, deadline_ns, &status);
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
	RKP_OPT_STRING(0, "output", "FILE", "also write the results to FILE as JSON",
		       output.json_path),
	RKP_OPT_STRING(0, "junit", "FILE", "also write the results to FILE as JUnit XML",
		       output.junit_path),
	RKP_OPT_BOOL(0, "check", "check every line, and run none", plan.check_only),

	RKP_OPT_HEADING("Defaults for every line"),
	RKP_OPT_STRING(0, "backend", "NAME",
		       "back end (kernel if it supports the line, else verbs)", plan.backend),
	RKP_OPT('d', "ib-dev", "NAME[:NAME]", "RDMA device, or the client's and the server's "
		"(chosen by the route)", opt_for_run),
	RKP_OPT('i', "ib-port", "N[:N]", "device port (chosen by the route)", opt_for_run),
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
	.max_operands = UINT_MAX,
	.summary = "run a list of tests from a file, in MPICH's testlist format",
	.description = "A line of FILE is a test, a number of ranks, and options of 'run', as in "
		"'send_lat 2 arg=-size=64 timeLimit=60'. Every line is checked before any runs, "
		"and each takes as many of the HOSTs as it needs. With no HOST, all ranks run on "
		"this machine.\n"
		"The plans of the examples are in the source, and are installed in "
		"PREFIX/share/rdmakperf.",
	.examples = (const struct rkp_example[]){
		{ "Does RDMA work here at all?", "plans/smoke" },
		{ "Look for mistakes in a plan", "plans/storage --check" },
		{ "Against a server, with a report for CI", "plans/smoke node1 --junit smoke.xml" },
		{},
	},
	.options = options,
	.parse = parse,
	.run = run_plan,
};

/* clang-format on */
