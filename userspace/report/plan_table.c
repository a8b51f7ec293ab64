// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table format for a plan: a row for each line, and each line's reasons on standard error. */
#include "report/cases.h"
#include "report/document.h"

static void add_result_cells(struct rkp_grid *grid, struct json_object *result)
{
	bool verified = rkp_has_status(result, RKP_OK) &&
			rkp_json_get_bool(rkp_get_spec(result), "verify");
	struct rkp_label notes =
		rkp_fallback_list(verified ? "verified" : "", rkp_result_fallbacks(result));

	rkp_grid_cell(grid, "%s", rkp_format_size(rkp_json_get_u64(result, "size")).text);
	if (rkp_is_measured(result) && !rkp_has_status(result, RKP_ERROR))
		rkp_grid_cell(grid, "%s", rkp_format_headline(result).text);
	else
		rkp_grid_cell(grid, "-");
	if (*notes.text)
		rkp_grid_cell(grid, "%s", notes.text);
}

static void add_case_count(struct rkp_grid *grid, struct json_object *doc, struct json_object *line)
{
	struct json_object *cases = rkp_cases(doc);
	size_t total = rkp_json_count(item, cases, rkp_same_value(item, line, "line"));
	size_t nr_ok =
		rkp_json_count(item, cases,
			       rkp_same_value(item, line, "line") && rkp_has_status(item, RKP_OK));

	if (total)
		rkp_grid_cell(grid, "%zu of %zu", nr_ok, total);
}

static void add_line_rows(struct rkp_grid *grid, struct json_object *doc, struct json_object *line)
{
	struct json_object *ids = rkp_json_get(line, "result_ids");
	unsigned int fallbacks = rkp_line_fallbacks(doc, line);
	const char *backend = rkp_json_get_text(line, "backend");
	size_t nr_ok;

	rkp_grid_row(grid);
	rkp_grid_cell(grid, "%llu", rkp_json_get_u64(line, "line"));
	rkp_grid_cell(grid, "%s", rkp_json_get_text(line, "program"));
	rkp_grid_cell(grid, "%s", *backend ? rkp_backend_label(backend).text : "-");
	rkp_grid_cell(grid, "%s", rkp_json_get_text(line, "status"));
	if (!rkp_json_length(ids)) {
		add_case_count(grid, doc, line);
		return;
	}
	nr_ok = rkp_json_count(each, ids, rkp_has_status(rkp_result_by_id(doc, each), RKP_OK));
	rkp_grid_cell(grid, "%zu of %zu", nr_ok, rkp_json_length(ids));

	if (rkp_json_get_bool(line, "verbose")) {
		rkp_json_for_each(id, i, ids) {
			struct json_object *result = rkp_result_by_id(doc, id);

			rkp_grid_row(grid);
			rkp_grid_cell(grid, " ");
			rkp_grid_cell(grid, "  %s", rkp_case_label(result).text);
			rkp_grid_cell(grid, "%s",
				      rkp_backend_label(rkp_json_get_text(result, "backend")).text);
			rkp_grid_cell(grid, "%s", rkp_json_get_text(result, "status"));
			rkp_grid_cell(grid, " ");
			add_result_cells(grid, result);
		}
	} else if (rkp_json_length(ids) == 1) {
		add_result_cells(grid, rkp_result_by_id(doc, rkp_json_at(ids, 0)));
	} else if (fallbacks) {
		/* A line with several results has no size or value of its own. */
		rkp_grid_cell(grid, " ");
		rkp_grid_cell(grid, " ");
		rkp_grid_cell(grid, "%s", rkp_fallback_list("", fallbacks).text);
	}
}

static void print_comparisons(struct json_object *doc, FILE *out)
{
	static const char *const headings[] = {
		">line",    "test",	    ">size",  "baseline",      ">p50 or rate",
		"compared", ">p50 or rate", ">ratio", ">95% interval", "verdict",
		NULL
	};
	static const char *const keys[] = { "baseline_id", "result_id" };
	struct rkp_grid grid;

	rkp_grid_init(&grid, headings);
	rkp_json_for_each(comparison, i, rkp_json_get(doc, "comparisons")) {
		for (size_t k = 0; k < ARRAY_SIZE(keys); k++) {
			struct json_object *result =
				rkp_result_by_id(doc, rkp_json_get(comparison, keys[k]));

			if (!k) {
				rkp_grid_row(&grid);
				rkp_grid_cell(&grid, "%llu", rkp_json_get_u64(result, "line"));
				rkp_grid_cell(&grid, "%s", rkp_case_label(result).text);
				rkp_grid_cell(
					&grid, "%s",
					rkp_format_size(rkp_json_get_u64(result, "size")).text);
			}
			rkp_grid_cell(&grid, "%s", rkp_variant_label(result).text);
			rkp_grid_cell(&grid, "%s", rkp_format_headline(result).text);
		}
		rkp_grid_comparison(&grid, comparison);
	}
	rkp_grid_print(&grid, "\n", out);
}

void rkp_print_plan_table(struct json_object *doc, FILE *out)
{
	static const char *const headings[] = { ">line",	"test",	     "back end",
						"status",	">cases ok", ">size",
						">p50 or rate", "",	     NULL };
	struct json_object *lines = rkp_json_get(doc, "lines");
	struct json_object *totals = rkp_json_get(doc, "totals");
	size_t nr_lines = rkp_json_length(lines);
	unsigned int fallbacks = 0;
	struct rkp_grid grid;

	rkp_grid_init(&grid, headings);
	rkp_json_for_each(line, i, lines)
		add_line_rows(&grid, doc, line);
	rkp_grid_print(&grid, "", out);
	rkp_json_for_each(line, i, lines)
		rkp_print_ports(rkp_json_get(line, "devices"), "\n", out);
	print_comparisons(doc, out);
	fputc('\n', out);
	rkp_print_case_failures(doc, out);

	rkp_json_for_each(result, id, rkp_results(doc))
		fallbacks |= rkp_result_fallbacks(result);
	for (unsigned int i = 0; rkp_fallbacks[i].name; i++)
		if (fallbacks & BIT(i))
			fprintf(out, "%s: %s.\n", rkp_fallbacks[i].name, rkp_fallbacks[i].meaning);
	rkp_print_origin(doc, out);
	rkp_print_caveats(doc, out);
	rkp_print_scheduling(doc, out);

	fprintf(out, "%zu line%s", nr_lines, nr_lines == 1 ? "" : "s");
	if (json_object_is_type(totals, json_type_object)) {
		json_object_object_foreach(totals, status, count)
			if (json_object_get_uint64(count))
				fprintf(out, ", %llu %s", (u64)json_object_get_uint64(count),
					status);
	}
	fputc('\n', out);
}

void rkp_log_plan_line(struct json_object *doc, struct json_object *line)
{
	const char *status = rkp_json_get_text(line, "status");
	const char *reason = rkp_json_get_text(line, "reason");
	struct json_object *seen = rkp_json_object();
	u64 number = rkp_json_get_u64(line, "line");

	rkp_json_for_each(word, i, rkp_json_get(line, "ignored"))
		rkp_log("line %llu: ignored '%s'", number, json_object_get_string(word) ?: "");
	if (rkp_json_get(line, "kernel_reason") && !rkp_text_is(line, "kernel_reason", reason))
		rkp_log("line %llu: not in the kernel: %s", number,
			rkp_json_get_text(line, "kernel_reason"));

	/* Each reason is given once, with the first result that has it. */
	rkp_set_add(seen, reason);
	rkp_json_for_each(id, i, rkp_json_get(line, "result_ids")) {
		struct json_object *result = rkp_result_by_id(doc, id);

		if (!rkp_has_status(result, RKP_OK) && !rkp_has_status(result, RKP_INTERRUPTED) &&
		    rkp_set_add(seen, rkp_json_get_text(result, "reason")))
			rkp_log("line %llu: %s: %s", number, rkp_label(result).text,
				rkp_json_get_text(result, "reason"));
	}
	json_object_put(seen);

	if (strcmp(status, RKP_PLAN_NOT_RUN) != 0)
		rkp_log("line %llu: %s: %s%s%s", number, rkp_json_get_text(line, "program"),
			rkp_fallback_list(status, rkp_line_fallbacks(doc, line)).text,
			*reason ? ": " : "", reason);
}
