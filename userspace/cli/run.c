// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "run" and "compare", which differ in their defaults and their table. */
#include "cli/run.h"
#include "cli/test_options.h"
#include "util.h"
#include "report/report.h"
#include "run/run.h"

/* What the command line names, and not by a group, a range or a default, has to run. */
static void put_named(struct rkp_report *report, const struct rkp_config *request)
{
	for (unsigned int i = 0; i < request->nr_tests; i++)
		if (request->test_named[i])
			rkp_report_add_named(report, "test", rkp_test_names[request->tests[i]]);
	for (unsigned int i = 0; i < request->nr_sizes; i++)
		if (request->size_named[i])
			rkp_report_add_named_size(report, request->sizes[i]);
	for (unsigned int i = 0; i < request->nr_variants; i++) {
		if (request->variants_named)
			rkp_report_add_named(report, "backend", request->variants[i].name);
		if (request->variants[i].varied)
			rkp_report_add_named(report, "varied", request->variants[i].varied);
	}
}

static int run(const struct rkp_command *command, char **argv, char *const *whole, bool in_plan,
	       const struct rkp_port_filter *filter)
{
	static struct rkp_test_options options;
	struct rkp_report report;
	struct rkp_err ending;
	int status;

	rkp_parse_test_options(command, argv, &options);
	options.request.port_filter = filter;
	if (!options.output.format)
		options.output.format = rkp_output_formats;
	if (!options.launcher.rank && rkp_report_open(&report, &options.output, whole, &ending))
		rkp_exit_with(&ending);
	rkp_signals_init();
	if (options.launcher.rank)
		return rkp_agent_run_launched(&options.launcher, options.request.spec.timeout_ns);
	if (!in_plan)
		put_named(&report, &options.request);
	rkp_report_begin(&report);
	rkp_sweep(&options.request, &report, rkp_report_live_stream(&report), &ending);
	status = rkp_report_close(&report, &ending);
	rkp_group_close(&options.launcher.group, &ending);
	return status;
}

static int run_tests(const struct rkp_command *command, char **argv, char *const *whole)
{
	return run(command, argv, whole, false, NULL);
}

int rkp_run_on_port(char **argv, char *const *whole, const struct rkp_port_filter *filter)
{
	return run(&rkp_run_command, argv, whole, false, filter);
}

int rkp_run_plan_line(const struct rkp_command *command, char **argv, char *const *whole)
{
	return run(command, argv, whole, true, NULL);
}

const struct rkp_command rkp_compare_command = {
	"compare", "[TESTS [HOST...]]", "run the same tests on several back ends, side by side",
	run_tests, &rkp_compare_help,
};

const struct rkp_command rkp_run_command = {
	"run",	   "TESTS [HOST...]", "run tests on one back end, by default the kernel's",
	run_tests, &rkp_run_help,
};
