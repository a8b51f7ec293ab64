// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/lists.h"
#include "cli/options.h"
#include "report/report.h"
#include "run/run.h"

#define CAVEAT "The hbldv back end has passed a software model, and has not run on a Gaudi"

static const char *const descriptions[] = {
	[RKP_PATTERN_BANDWIDTH] = "bandwidth and rate of a stream",
	[RKP_PATTERN_PING_PONG] = "half the round trip of a ping-pong",
	[RKP_PATTERN_REQUEST] = "time from a request to its completion",
};

static const struct {
	const char *name;
	u32 connection;
	bool iwarp;
} transports[] = {
	{ "RC", RDMAKPERF_TRANSPORT_RC, false },
	{ "UC", RDMAKPERF_TRANSPORT_UC, false },
	{ "UD", RDMAKPERF_TRANSPORT_UD, false },
	{ "iWARP", RDMAKPERF_TRANSPORT_RC, true },
};

/* Ask the check that a run would ask. */
static bool admits(const struct rkp_caps *caps, u32 test, u32 connection)
{
	struct rkp_spec_error why;
	struct rkp_setup setup;
	struct rkp_spec spec;

	rkp_record_init(&rkp_spec_record, &spec);
	spec.test = test;
	spec.conn.connection = connection;
	spec.conn.rdma_cm = caps->iwarp;
	spec.atomic.emulate = rkp_op_is_atomic(rkp_tests[test].op);
	rkp_setup_init(&setup, &spec, 0, caps);
	return !rkp_setup_check(&setup, &spec, caps, &why);
}

static struct json_object *list_transports(u32 test)
{
	struct json_object *names = rkp_json_array();
	struct rkp_caps caps = rkp_unlimited_caps;

	for (size_t i = 0; i < ARRAY_SIZE(transports); i++) {
		caps.iwarp = transports[i].iwarp;
		if (admits(&caps, test, transports[i].connection))
			rkp_json_append(names, rkp_json_text(transports[i].name));
	}
	return names;
}

static bool can_run(const struct rkp_backend *backend, u32 test)
{
	struct rkp_caps caps = rkp_unlimited_caps;

	caps.null_path = backend->no_device;
	caps.writes_only = backend == &rkp_hbldv_backend;
	return admits(&caps, test, RDMAKPERF_TRANSPORT_RC);
}

static const char *describe_measure(u32 test)
{
	if (test == RDMAKPERF_TEST_SENDRECV)
		return "checks random layouts of a datatype";
	if (test == RDMAKPERF_TEST_PIPELINE)
		return "checks staging at its edges";
	return rkp_tests[test].flood ? "rate from every rank to every rank" :
				       descriptions[rkp_tests[test].pattern];
}

static struct json_object *list_groups(u32 test)
{
	struct json_object *names = rkp_json_array();
	static struct rkp_config members;
	struct rkp_err unused;

	for (const struct rkp_test_group *group = rkp_test_groups; group->name; group++) {
		members.nr_tests = 0;
		rkp_parse_tests(&members, group->name, &unused);
		for (unsigned int i = 0; i < members.nr_tests; i++)
			if (members.tests[i] == test)
				rkp_json_append(names, rkp_json_text(group->name));
	}
	return names;
}

static struct json_object *describe_test(u32 test)
{
	struct json_object *json = rkp_json_object(), *backends;

	rkp_json_put_text(json, "name", rkp_test_names[test]);
	rkp_json_put_text(json, "measures", describe_measure(test));
	backends = rkp_json_put(json, "backends", rkp_json_array());
	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		if (can_run(rkp_backends[i], test))
			rkp_json_append(backends, rkp_json_text(rkp_backends[i]->name));
	rkp_json_put(json, "transports", list_transports(test));
	rkp_json_put(json, "groups", list_groups(test));
	return json;
}

static void print_table(struct json_object *tests)
{
	struct json_object *test;
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ "test", "measures", "back ends", "transports",
						    "groups", NULL });
	rkp_json_for_each(test, i, tests) {
		rkp_grid_row(&grid);
		rkp_grid_cell(&grid, "%s", rkp_json_get_text(test, "name"));
		rkp_grid_cell(&grid, "%s", rkp_json_get_text(test, "measures"));
		rkp_grid_words(&grid, rkp_json_get(test, "backends"));
		rkp_grid_words(&grid, rkp_json_get(test, "transports"));
		rkp_grid_words(&grid, rkp_json_get(test, "groups"));
	}
	rkp_grid_print(&grid, "", stdout);
	printf("\n%s.\n", CAVEAT);
}

static int list_tests(const struct rkp_command *command, char **argv, char *const *whole)
{
	const struct rkp_output_format *format = rkp_parse_listing_options(command, argv);
	struct json_object *document = rkp_json_object(), *tests;

	rkp_json_put_u64(document, "schema", RKP_SCHEMA);
	rkp_json_put_text(document, "note", CAVEAT);
	tests = rkp_json_put(document, "tests", rkp_json_array());
	for (u32 test = 0; test < RKP_NR_TESTS; test++)
		rkp_json_append(tests, describe_test(test));
	if (!format->for_people)
		rkp_print_json(document, stdout);
	else
		print_table(tests);
	json_object_put(document);
	return 0;
}

const struct rkp_command rkp_list_command = {
	"list", "", "list the tests, and where each can run", list_tests, &rkp_list_help,
};
