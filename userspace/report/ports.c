// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of a machine's ports, for the "devices" command and for a plan that has it. */
#include "report/document.h"

void rkp_print_ports(struct json_object *rows, const char *before, FILE *out)
{
	static const char *const headings[] = { "device", ">port",     "state",	  ">MTU",
						">GID",	  "type",      "address", "interface",
						">Gb/s",  "back ends", NULL };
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
		if (rkp_json_get(port, "link_gbps"))
			rkp_grid_cell(&grid, "%g", rkp_json_get_double(port, "link_gbps"));
		else
			rkp_grid_cell(&grid, "-");
		rkp_grid_words(&grid, rkp_json_get(port, "backends"));
	}
	rkp_grid_print(&grid, before, out);
}
