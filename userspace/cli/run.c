// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "run" and "compare", which differ in their defaults and their table. */
#include "cli/test_options.h"
#include "interrupt.h"
#include "report/document.h"
#include "run/follower.h"
#include "run/sweep.h"

static int run_tests(const struct rkp_command *command, char **argv, char *const *whole)
{
	static struct rkp_test_options options;
	struct json_object *document;
	struct rkp_problem ending;
	int status;

	rkp_parse_test_options(command, argv, &options);
	if (!options.launcher.rank)
		rkp_output_open(&options.output);
	rkp_catch_interrupts();
	if (options.launcher.rank)
		return rkp_follow_launched(&options.launcher, options.request.spec.timeout_ns);
	document = rkp_document_create(whole);
	rkp_sweep(&options.request, document,
		  options.output.format == RKP_FORMAT_TABLE ? stdout : stderr, &ending);
	status = rkp_output_deliver(&options.output, document, &ending);
	rkp_group_close(&options.launcher.group, &ending);
	return status;
}

const struct rkp_command rkp_compare_command = {
	"compare", "[TESTS [HOST...]]", "run the same tests on several back ends, side by side",
	run_tests, &rkp_compare_help,
};

const struct rkp_command rkp_run_command = {
	"run",	   "TESTS [HOST...]", "run tests on one back end, by default the kernel's",
	run_tests, &rkp_run_help,
};
