// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/options.h"
#include "report/report.h"

static bool can_use(const struct rkp_backend *backend, const struct rkp_backend *lister,
		    const struct rkp_place *place, struct rkp_err *hindrance)
{
	struct rkp_caps caps;

	/* A probe would open the card, and its driver would then reset it. */
	if (lister->list_ports || backend->list_ports)
		return backend == lister;
	return !backend->no_device && !backend->probe(place, &caps, hindrance);
}

static struct json_object *describe_port(const struct rkp_backend *lister,
					 const struct rkp_port *row, struct rkp_err *hindrance)
{
	struct json_object *json = rkp_json_from_record(&rkp_port_record, row);
	struct json_object *usable = rkp_json_put(json, "backends", rkp_json_array());
	struct rkp_place place = rkp_port_place(row, 0);

	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		if (can_use(rkp_backends[i], lister, &place, hindrance))
			rkp_json_append(usable, rkp_json_text(rkp_backends[i]->name));
	return json;
}

static void add_rows(struct json_object *rows, const struct rkp_backend *lister,
		     const struct rkp_ports *ports, struct rkp_err *hindrance)
{
	const struct rkp_port *row;

	rkp_for_each_port(row, ports)
		rkp_json_append(rows, describe_port(lister, row, hindrance));
}

static void put_row(struct rkp_grid *grid, struct json_object *port)
{
	rkp_grid_row(grid);
	rkp_grid_cell(grid, "%s%s", rkp_json_get_text(port, "device"),
		      json_object_get_boolean(rkp_json_get(port, "software_provider")) ?
			      " (software)" :
			      "");
	rkp_grid_cell(grid, "%llu", rkp_json_get_u64(port, "port"));
	rkp_grid_cell(grid,
		      json_object_get_boolean(rkp_json_get(port, "active")) ? "active" : "down");
	rkp_grid_cell(grid, "%llu", rkp_json_get_u64(port, "active_mtu"));
	rkp_grid_cell(grid, "%llu", rkp_json_get_u64(port, "gid_index"));
	rkp_grid_cell(grid, "%s", rkp_json_get_text(port, "link"));
	rkp_grid_cell(grid, "%s",
		      rkp_json_get_text(port, strcmp(rkp_json_get_text(port, "link"), "iWARP") ?
						      "gid" :
						      "ip"));
	rkp_grid_cell(grid, "%s", rkp_json_get_text(port, "netdev"));
	rkp_grid_words(grid, rkp_json_get(port, "backends"));
}

static void print_table(struct json_object *rows)
{
	struct json_object *port;
	struct rkp_grid grid;

	rkp_grid_init(&grid,
		      (const char *const[]){ "device", ">port", "state", ">MTU", ">GID", "type",
					     "address", "interface", "back ends", NULL });
	rkp_json_for_each(port, i, rows)
		put_row(&grid, port);
	rkp_grid_print(&grid, "", stdout);
}

static int list_devices(const struct rkp_command *command, char **argv, char *const *whole)
{
	const struct rkp_output_format *format = rkp_parse_listing_options(command, argv);
	struct json_object *document = rkp_json_object(), *rows;
	static struct rkp_ports ports, cards;
	struct rkp_err err, cards_problem;

	rkp_json_put_u64(document, "schema", RKP_SCHEMA);
	rows = rkp_json_put(document, "devices", rkp_json_array());
	rkp_ports_list(&ports, 0, &err);
	add_rows(rows, &rkp_verbs_backend, &ports, &err);
	rkp_hbldv_backend.list_ports(&cards, "", &cards_problem);
	add_rows(rows, &rkp_hbldv_backend, &cards, &cards_problem);

	if (!format->for_people)
		rkp_print_json(document, stdout);
	else
		print_table(rows);
	json_object_put(document);
	fflush(stdout);
	if (err.outcome && (ports.count || !cards.count))
		rkp_log("%s", err.text);
	if (cards_problem.outcome)
		rkp_log("%s", cards_problem.text);
	return ports.count || cards.count ? 0 : rkp_exit_status(RKP_UNSUPPORTED);
}

const struct rkp_command rkp_devices_command = {
	"devices",
	"",
	"list ports and GIDs, and the back ends that can use each",
	list_devices,
	&rkp_devices_help,
};
