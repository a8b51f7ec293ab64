// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "list" and "devices" commands. A test is described from its row and its checks. */
#include "cli/cli.h"

static const char *const pattern_summaries[] = {
	[RKP_PATTERN_BANDWIDTH] = "bandwidth and message rate",
	[RKP_PATTERN_PING_PONG] = "half the round trip of a ping-pong",
	[RKP_PATTERN_REQUEST] = "time from a request to its completion",
};

/* Appends @name to @names if @test passes the check that a run makes. */
static void add_if_supported(struct json_object *names, const char *name, u32 test, u32 transport,
			     const struct rkp_caps *caps)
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
	if (!rkp_setup_check(&setup, &spec, caps, &why))
		rkp_json_append(names, rkp_json_text(name));
}

static struct json_object *describe_test(u32 test)
{
	const char *const *transport_names = rkp_spec_record.fields[SPEC(CONNECTION)].names;
	const struct rkp_test *row = &rkp_tests[test];
	const char *summary = pattern_summaries[row->pattern], *groups[RKP_MAX_GROUPS];
	unsigned int nr_groups = rkp_list_groups(groups);
	struct json_object *json = rkp_json_object(), *names;
	struct rkp_caps caps = rkp_unlimited_caps;

	if (row->flood)
		summary = "rate from every rank to every rank";
	else if (row->takes_datatypes)
		summary = "checks random layouts of a datatype";
	else if (row->staged)
		summary = "checks staging at its edges";
	rkp_json_put_text(json, "name", rkp_test_names[test]);
	rkp_json_put_text(json, "measures", summary);

	names = rkp_json_put(json, "backends", rkp_json_array());
	for (int i = 0; i < RKP_NR_BACKENDS; i++) {
		caps.null_path = rkp_backends[i]->no_device;
		caps.writes_only = rkp_backends[i]->writes_only;
		add_if_supported(names, rkp_backends[i]->name, test, RDMAKPERF_TRANSPORT_RC, &caps);
	}

	names = rkp_json_put(json, "transports", rkp_json_array());
	caps = rkp_unlimited_caps;
	for (u32 transport = 0; transport < RKP_NR_TRANSPORTS; transport++)
		add_if_supported(names, transport_names[transport], test, transport, &caps);
	caps.iwarp = true;
	add_if_supported(names, "iWARP", test, RDMAKPERF_TRANSPORT_RC, &caps);

	names = rkp_json_put(json, "groups", rkp_json_array());
	for (unsigned int i = 0; i < nr_groups; i++)
		if (rkp_group_has_test(groups[i], test))
			rkp_json_append(names, rkp_json_text(groups[i]));
	return json;
}

static void print_tests(struct json_object *tests, const char *note)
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
		print_tests(tests, note);
	else
		args->output.format->print(document, stdout);
	json_object_put(document);
	return 0;
}

/* @owner is the back end whose own devices @ports are, or NULL for verbs devices. */
static void add_ports(struct json_object *rows, const struct rkp_backend *owner,
		      struct rkp_ports *ports, struct rkp_err *err)
{
	const struct rkp_port *port;

	rkp_ports_read_rates("", ports);
	rkp_for_each_port(port, ports) {
		struct json_object *row = rkp_port_to_json(port);
		struct json_object *names = rkp_json_put(row, "backends", rkp_json_array());
		struct rkp_place place = rkp_port_place(port, 0);
		struct rkp_caps caps;

		rkp_json_append(rows, row);
		/* A back end's own device is not probed, since its driver would then reset it. */
		if (owner) {
			rkp_json_append(names, rkp_json_text(owner->name));
			continue;
		}
		for (int i = 0; i < RKP_NR_BACKENDS; i++) {
			const struct rkp_backend *backend = rkp_backends[i];

			if (!backend->no_device && !backend->own_devices &&
			    !backend->probe(&place, &caps, err))
				rkp_json_append(names, rkp_json_text(backend->name));
		}
	}
}

static int list_devices(struct rkp_args *args)
{
	struct rkp_ports *ports = rkp_nofail(calloc(1, sizeof(*ports)));
	struct rkp_err verbs_err = {}, own_errs[RKP_NR_BACKENDS] = {};
	struct json_object *document = rkp_json_object(), *rows;
	size_t nr_verbs_rows, nr_rows;

	rkp_json_put_u64(document, "schema", RKP_SCHEMA);
	rows = rkp_json_put(document, "devices", rkp_json_array());
	rkp_ports_list(ports, "", 0, &verbs_err);
	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		rkp_ports_add_from_sysfs(ports, rkp_backends[i], "", 0, &(struct rkp_err){});
	add_ports(rows, NULL, ports, &verbs_err);
	nr_verbs_rows = ports->count;
	for (int i = 0; i < RKP_NR_BACKENDS; i++) {
		const struct rkp_backend *backend = rkp_backends[i];

		if (!backend->own_devices)
			continue;
		ports->count = 0;
		backend->list_ports(ports, "", &own_errs[i]);
		add_ports(rows, backend, ports, &own_errs[i]);
		/* Without the hardware, a missing library is not worth a message. */
		if (!ports->count && !rkp_backend_has_hardware(backend))
			own_errs[i].outcome = RKP_OK;
	}
	nr_rows = rkp_json_length(rows);
	free(ports);

	if (args->output.format->for_people)
		rkp_print_ports(rows, "", stdout);
	else
		args->output.format->print(document, stdout);
	json_object_put(document);
	fflush(stdout);

	/* A machine that has other devices need not be told that it has no verbs device. */
	if (verbs_err.outcome && (nr_verbs_rows || !nr_rows))
		rkp_log("%s", verbs_err.text);
	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		if (own_errs[i].outcome)
			rkp_log("%s", own_errs[i].text);
	return rkp_exit_status(nr_rows ? RKP_OK : RKP_UNSUPPORTED);
}

/* clang-format off */
static const struct rkp_option options[] = {
	RKP_OPT_HEADING("Options"),
	RKP_OPT(0, "format", "NAME", "how to print the list (table)", rkp_opt_format,
		RKP_FORMAT_FOR_LISTINGS),
	{},
};

const struct rkp_command rkp_devices_command = {
	.name = "devices",
	.operands = "",
	.summary = "list ports and GIDs, and the back ends that can use each",
	.description = "Start here if a test cannot run. A device, a port and a GID index are what "
		"-d, -i and -x take in 'run' and 'compare'. Only root is shown what the kernel "
		"back end can use.",
	.examples = {
		{ "What this machine has", "" },
		{ "The same, for a script", "--format json" },
	},
	.options = options,
	.parse = rkp_parse_options,
	.run = list_devices,
};

const struct rkp_command rkp_list_command = {
	.name = "list",
	.operands = "",
	.summary = "list the tests, and where each can run",
	.description = "A test's name, or a group's, is what 'run' and 'compare' take as TESTS. "
		"The list is the same on every machine; 'rdmakperf devices' shows what this one "
		"has.",
	.examples = {
		{ "Every test, with its back ends, transports and groups", "" },
		{ "The same, for a script", "--format json" },
	},
	.options = options,
	.parse = rkp_parse_options,
	.run = list_tests,
};
