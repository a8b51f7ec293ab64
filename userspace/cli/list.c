// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "list" command. All that it says of a test comes from the test's row, and from its checks. */
#include "cli/cli.h"

static const char *const pattern_summaries[] = {
	[RKP_PATTERN_BANDWIDTH] = "bandwidth and message rate",
	[RKP_PATTERN_PING_PONG] = "half the round trip of a ping-pong",
	[RKP_PATTERN_REQUEST] = "time from a request to its completion",
};

/* This asks the same check as a run does. */
static bool is_supported(u32 test, u32 transport, const struct rkp_caps *caps)
{
	struct rkp_spec_error why;
	struct rkp_setup setup;
	struct rkp_spec spec;

	rkp_record_init(&rkp_spec_record, &spec);
	spec.test = test;
	spec.conn.connection = transport;
	spec.conn.rdma_cm = caps->iwarp;
	spec.atomic.emulate = rkp_tests[test].atomic;
	rkp_setup_init(&setup, &spec, 0, caps);
	return !rkp_setup_check(&setup, &spec, caps, &why);
}

static struct json_object *describe_test(u32 test)
{
	const char *const *transport_names = rkp_spec_record.fields[SPEC(CONNECTION)].names;
	const struct rkp_test *row = &rkp_tests[test];
	const char *summary = row->summary, *groups[RKP_MAX_GROUPS];
	unsigned int nr_groups = rkp_list_groups(groups);
	struct json_object *json = rkp_json_object(), *names;
	struct rkp_caps caps = rkp_unlimited_caps;

	if (!summary)
		summary = row->flood ? "rate from every rank to every rank" :
				       pattern_summaries[row->pattern];
	rkp_json_put_text(json, "name", rkp_test_names[test]);
	rkp_json_put_text(json, "measures", summary);

	names = rkp_json_put(json, "backends", rkp_json_array());
	for (int i = 0; i < RKP_NR_BACKENDS; i++) {
		caps.null_path = rkp_backends[i]->no_device;
		caps.writes_only = rkp_backends[i]->writes_only;
		if (is_supported(test, RDMAKPERF_TRANSPORT_RC, &caps))
			rkp_json_append(names, rkp_json_text(rkp_backends[i]->name));
	}

	names = rkp_json_put(json, "transports", rkp_json_array());
	caps = rkp_unlimited_caps;
	for (u32 transport = 0; transport < RKP_NR_TRANSPORTS; transport++)
		if (is_supported(test, transport, &caps))
			rkp_json_append(names, rkp_json_text(transport_names[transport]));
	caps.iwarp = true;
	if (is_supported(test, RDMAKPERF_TRANSPORT_RC, &caps))
		rkp_json_append(names, rkp_json_text("iWARP"));

	names = rkp_json_put(json, "groups", rkp_json_array());
	for (unsigned int i = 0; i < nr_groups; i++)
		if (rkp_group_has_test(groups[i], test))
			rkp_json_append(names, rkp_json_text(groups[i]));
	return json;
}

static void print_table(struct json_object *tests, const char *note)
{
	static const char *const headings[] = { "test",	      "measures", "back ends",
						"transports", "groups",	  NULL };
	struct rkp_grid grid;

	rkp_grid_init(&grid, headings);
	rkp_json_for_each(test, i, tests) {
		rkp_grid_row(&grid);
		rkp_grid_cell(&grid, "%s", rkp_json_get_text(test, "name"));
		rkp_grid_cell(&grid, "%s", rkp_json_get_text(test, "measures"));
		rkp_grid_words(&grid, rkp_json_get(test, "backends"));
		rkp_grid_words(&grid, rkp_json_get(test, "transports"));
		rkp_grid_words(&grid, rkp_json_get(test, "groups"));
	}
	rkp_grid_print(&grid, "", stdout);
	if (*note)
		printf("\n%s.\n", note);
}

static int list_tests(struct rkp_args *args)
{
	struct json_object *document = rkp_json_object(), *tests;
	char note[RKP_TEXT_SIZE] = "";

	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		if (rkp_backends[i]->caveat)
			rkp_strcatf(note, sizeof(note), "%s%s", *note ? ". " : "",
				    rkp_backends[i]->caveat);
	rkp_json_put_u64(document, "schema", RKP_SCHEMA);
	rkp_json_put_text(document, "note", note);
	tests = rkp_json_put(document, "tests", rkp_json_array());
	for (u32 test = 0; test < RKP_NR_TESTS; test++)
		rkp_json_append(tests, describe_test(test));

	if (args->output.format->for_people)
		print_table(tests, note);
	else
		args->output.format->print(document, stdout);
	json_object_put(document);
	return 0;
}

/* clang-format off */
const struct rkp_command rkp_list_command = {
	.name = "list",
	.operands = "",
	.summary = "list the tests, and where each can run",
	.description = "A test's name, or a group's, is what 'run' and 'compare' take as TESTS. "
		"The list is the same on every machine; 'rdmakperf devices' shows what this one "
		"has.",
	.examples = (const struct rkp_example[]){
		{ "Every test, with its back ends, transports and groups", "" },
		{ "The same, for a script", "--format json" },
		{},
	},
	.options = rkp_listing_options,
	.parse = rkp_parse_plain,
	.run = list_tests,
};

/* clang-format on */
