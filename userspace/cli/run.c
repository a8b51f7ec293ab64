// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "run" and "compare", which differ in their defaults and their table. */
#include "cli/run.h"
#include "cli/test_options.h"
#include "util.h"
#include "report/document.h"
#include "report/journal.h"
#include "run/run.h"

static void add_name(struct json_object *named, const char *key, struct json_object *value)
{
	struct json_object *values = rkp_json_get(named, key), *known;

	rkp_json_for_each(known, i, values) {
		if (json_object_equal(known, value)) {
			json_object_put(value);
			return;
		}
	}
	rkp_json_append(values ?: rkp_json_put(named, key, rkp_json_array()), value);
}

/* What the command line names, and not by a group, a range or a default, has to run. */
static void put_named(struct json_object *document, const struct rkp_config *request)
{
	struct json_object *named = rkp_json_put(document, "named", rkp_json_object());

	for (unsigned int i = 0; i < request->nr_tests; i++)
		if (request->test_named[i])
			add_name(named, "test", rkp_json_text(rkp_test_names[request->tests[i]]));
	for (unsigned int i = 0; i < request->nr_sizes; i++)
		if (request->size_named[i])
			add_name(named, "size", json_object_new_uint64(request->sizes[i]));
	for (unsigned int i = 0; i < request->nr_variants; i++) {
		if (request->variants_named)
			add_name(named, "backend", rkp_json_text(request->variants[i].name));
		if (request->variants[i].varied)
			add_name(named, "varied", rkp_json_text(request->variants[i].varied));
	}
}

static int run(const struct rkp_command *command, char **argv, char *const *whole, bool in_plan,
	       const struct rkp_port_filter *filter)
{
	static struct rkp_test_options options;
	struct json_object *document;
	struct rkp_err ending;
	int status;

	rkp_parse_test_options(command, argv, &options);
	options.request.port_filter = filter;
	if (!options.launcher.rank)
		rkp_output_open(&options.output);
	rkp_signals_init();
	if (options.launcher.rank)
		return rkp_agent_run_launched(&options.launcher, options.request.spec.timeout_ns);
	document = rkp_document_create(whole);
	if (!in_plan)
		put_named(document, &options.request);
	rkp_journal_begin(&options.output.file, document);
	rkp_sweep(&options.request, document,
		  options.output.format == RKP_FORMAT_TABLE ? stdout : stderr, &ending);
	status = rkp_output_deliver(&options.output, document, &ending);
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
