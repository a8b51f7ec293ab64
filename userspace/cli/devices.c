// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "devices" command. */
#include "cli/cli.h"

/* @owner is the back end whose own devices @ports are, or NULL for verbs devices. */
static void add_ports(struct json_object *rows, const struct rkp_backend *owner,
		      const struct rkp_ports *ports, struct rkp_err *err)
{
	const struct rkp_port *port;

	rkp_for_each_port(port, ports) {
		struct json_object *row = rkp_json_from_record(&rkp_port_record, port);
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

static void print_table(struct json_object *rows)
{
	static const char *const headings[] = { "device",    ">port", "state",	 ">MTU",
						">GID",	     "type",  "address", "interface",
						"back ends", NULL };
	struct rkp_grid grid;

	rkp_grid_init(&grid, headings);
	rkp_json_for_each(port, i, rows) {
		const char *link = rkp_json_get_text(port, "link");
		bool iwarp = !strcmp(link, rkp_link_names[RKP_LINK_IWARP]);

		rkp_grid_row(&grid);
		rkp_grid_cell(&grid, "%s%s", rkp_json_get_text(port, "device"),
			      rkp_json_get_bool(port, "software_provider") ? " (software)" : "");
		rkp_grid_cell(&grid, "%llu", rkp_json_get_u64(port, "port"));
		rkp_grid_cell(&grid, rkp_json_get_bool(port, "active") ? "active" : "down");
		rkp_grid_cell(&grid, "%llu", rkp_json_get_u64(port, "active_mtu"));
		rkp_grid_cell(&grid, "%llu", rkp_json_get_u64(port, "gid_index"));
		rkp_grid_cell(&grid, "%s", link);
		rkp_grid_cell(&grid, "%s", rkp_json_get_text(port, iwarp ? "ip" : "gid"));
		rkp_grid_cell(&grid, "%s", rkp_json_get_text(port, "netdev"));
		rkp_grid_words(&grid, rkp_json_get(port, "backends"));
	}
	rkp_grid_print(&grid, "", stdout);
}

static int list_devices(struct rkp_args *args)
{
	struct rkp_ports *ports = rkp_nofail(calloc(1, sizeof(*ports)));
	struct rkp_err verbs_err = {}, own_errs[RKP_NR_BACKENDS] = {};
	struct json_object *document = rkp_json_object(), *rows;
	size_t nr_verbs_rows, nr_rows;

	rkp_json_put_u64(document, "schema", RKP_SCHEMA);
	rows = rkp_json_put(document, "devices", rkp_json_array());
	rkp_ports_list(ports, 0, &verbs_err);
	add_ports(rows, NULL, ports, &verbs_err);
	nr_verbs_rows = ports->count;
	for (int i = 0; i < RKP_NR_BACKENDS; i++) {
		const struct rkp_backend *backend = rkp_backends[i];

		if (!backend->own_devices)
			continue;
		ports->count = 0;
		backend->list_ports(ports, "", &own_errs[i]);
		add_ports(rows, backend, ports, &own_errs[i]);
		/* Without the hardware, a missing library is no news. */
		if (!ports->count && !rkp_backend_has_hardware(backend))
			own_errs[i].outcome = RKP_OK;
	}
	nr_rows = rkp_json_length(rows);
	free(ports);

	if (args->output.format->for_people)
		print_table(rows);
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
const struct rkp_option rkp_listing_options[] = {
	RKP_OPT_HEADING("Options"),
	RKP_OPT(0, "format", "NAME", "how to print the list (table)", rkp_opt_format,
		RKP_FORMAT_FOR_LISTINGS, .flags = RKP_OPT_FORMATS),
	{},
};

const struct rkp_command rkp_devices_command = {
	.name = "devices",
	.operands = "",
	.summary = "list ports and GIDs, and the back ends that can use each",
	.description = "Start here if a test cannot run. A device, a port and a GID index are what "
		"-d, -i and -x take in 'run' and 'compare'. Only root is shown what the kernel "
		"back end can use.",
	.examples = (const struct rkp_example[]){
		{ "What this machine has", "" },
		{ "The same, for a script", "--format json" },
		{},
	},
	.options = rkp_listing_options,
	.parse = rkp_parse_plain,
	.run = list_devices,
};

/* clang-format on */
