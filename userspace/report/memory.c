// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Under a table: where each result's memory came from, and how the device got at it. */
#include "report/grid.h"
#include "report/print.h"
#include "report/units.h"

static bool is_plain(struct json_object *memory)
{
	return !memory ||
	       (rkp_text_is(memory, "kind", "reg_host") && rkp_text_is(memory, "path", "direct"));
}

static struct json_object *memory_of(struct json_object *end, const char *side)
{
	return rkp_json_get(rkp_json_get(end, "memory"), side);
}

static bool is_worth_a_row(struct json_object *result)
{
	struct json_object *end;

	if (!rkp_json_get(result, "messages"))
		return false;
	rkp_json_for_each(end, rank, rkp_json_get(result, "endpoints"))
		if (!is_plain(memory_of(end, "send")) || !is_plain(memory_of(end, "recv")) ||
		    rkp_json_get_u64(end, "bounced_messages"))
			return true;
	return false;
}

static void add_memory(struct rkp_err *cell, struct json_object *end, struct json_object *memory)
{
	u64 bounced = rkp_json_get_u64(end, "bounced_messages");

	rkp_err_append(cell, "%s, %s", rkp_json_get_text(memory, "provider"),
		       rkp_json_get_text(memory, "path"));
	if (bounced && rkp_text_is(memory, "path", "direct"))
		rkp_err_append(cell, " (%llu bounced)", bounced);
}

/* Where both ends have such memory, the server's is named only if it differs. */
static void put_side(struct rkp_grid *grid, struct json_object *ends, const char *side)
{
	struct json_object *client = memory_of(rkp_json_at(ends, 0), side);
	struct json_object *server = memory_of(rkp_json_at(ends, 1), side);
	struct rkp_err cell = {};

	if (client)
		add_memory(&cell, rkp_json_at(ends, 0), client);
	if (server && !json_object_equal(client, server)) {
		rkp_err_append(&cell, "%s", client ? "; server " : "");
		add_memory(&cell, rkp_json_at(ends, 1), server);
	}
	rkp_grid_cell(grid, "%s", cell.text);
}

void rkp_print_memory(struct json_object *results, FILE *out)
{
	struct json_object *result;
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ "test", ">size", "on", "sent from",
						    "received in", "", NULL });
	rkp_json_for_each(result, i, results) {
		if (!is_worth_a_row(result))
			continue;
		rkp_grid_row(&grid);
		rkp_grid_cell(&grid, "%s", rkp_case_label(result).text);
		rkp_grid_cell(&grid, "%s", rkp_format_size(rkp_json_get_u64(result, "size")).text);
		rkp_grid_cell(&grid, "%s", rkp_variant_label(result).text);
		put_side(&grid, rkp_json_get(result, "endpoints"), "send");
		put_side(&grid, rkp_json_get(result, "endpoints"), "recv");
		rkp_grid_cell(&grid, "%s",
			      rkp_json_get_bool(result, "pipelined") ? "pipelined" : " ");
	}
	rkp_grid_print(&grid, "\nThe provider of the memory, and its path to the device:\n", out);
}
