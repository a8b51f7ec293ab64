// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A plan's document for people. It may have come from a file, and so hold anything. */
#include "cli/plan.h"
#include "report/grid.h"
#include "report/print.h"
#include "report/read.h"
#include "report/remarks.h"
#include "report/units.h"

static struct json_object *result_at(struct json_object *document, struct json_object *id)
{
	return rkp_json_at(rkp_json_get(document, "results"), json_object_get_uint64(id));
}

static bool is_ok(struct json_object *object)
{
	return rkp_text_is(object, "status", rkp_status_names[RKP_OK]);
}

static void put_figure(struct rkp_grid *grid, struct json_object *result)
{
	struct json_object *latency = rkp_json_get(result, "latency_ns");
	u64 size = rkp_json_get_u64(result, "size");
	struct rkp_text figure;

	if (!rkp_json_get(result, "messages") ||
	    rkp_text_is(result, "status", rkp_status_names[RKP_ERROR]))
		figure = (struct rkp_text){ "-" };
	else if (latency)
		figure = rkp_format_time(rkp_json_get_double(latency, "p50"));
	else if (size)
		figure = rkp_format_bandwidth(rkp_json_get_double(result, "bytes_per_s"));
	else
		figure = rkp_format_rate(rkp_json_get_double(result, "messages_per_s"));
	rkp_grid_cell(grid, "%s", rkp_format_size(size).text);
	rkp_grid_cell(grid, "%s", figure.text);
}

static void add_word(struct rkp_err *words, const char *word)
{
	rkp_err_append(words, "%s%s", *words->text ? ", " : "", word);
}

static void put_result(struct rkp_grid *grid, struct json_object *result)
{
	struct rkp_err words = {};

	put_figure(grid, result);
	if (is_ok(result) && rkp_json_get_bool(rkp_json_get(result, "spec"), "verify"))
		add_word(&words, "verified");
	for (const struct rkp_remark *remark = rkp_remarks; remark->name; remark++)
		if (rkp_result_has_remark(result, remark))
			add_word(&words, remark->name);
	if (*words.text)
		rkp_grid_cell(grid, "%s", words.text);
}

/* For a line of several cases, which has no figure of its own. */
static void put_line_remarks(struct rkp_grid *grid, struct json_object *document,
			     struct json_object *line)
{
	struct rkp_err words = {};

	for (const struct rkp_remark *remark = rkp_remarks; remark->name; remark++)
		if (rkp_line_has_remark(document, line, remark))
			add_word(&words, remark->name);
	if (!*words.text)
		return;
	rkp_grid_cell(grid, " ");
	rkp_grid_cell(grid, " ");
	rkp_grid_cell(grid, "%s", words.text);
}

static void put_case(struct rkp_grid *grid, struct json_object *result)
{
	rkp_grid_row(grid);
	rkp_grid_cell(grid, " ");
	rkp_grid_cell(grid, "  %s", rkp_case_label(result).text);
	rkp_grid_cell(grid, "%s", rkp_json_get_text(result, "backend"));
	rkp_grid_cell(grid, "%s", rkp_json_get_text(result, "status"));
	rkp_grid_cell(grid, " ");
	put_result(grid, result);
}

static void put_line(struct rkp_grid *grid, struct json_object *document, struct json_object *line)
{
	struct json_object *ids = rkp_json_get(line, "result_ids"), *id;
	size_t passed = 0;

	rkp_grid_row(grid);
	rkp_grid_cell(grid, "%llu", rkp_json_get_u64(line, "line"));
	rkp_grid_cell(grid, "%s", rkp_json_get_text(line, "program"));
	rkp_grid_cell(grid, "%s",
		      rkp_json_get(line, "backend") ? rkp_json_get_text(line, "backend") : "-");
	rkp_grid_cell(grid, "%s", rkp_json_get_text(line, "status"));
	rkp_json_for_each(id, i, ids)
		passed += is_ok(result_at(document, id));
	if (rkp_json_length(ids))
		rkp_grid_cell(grid, "%zu of %zu", passed, rkp_json_length(ids));
	if (rkp_json_get_bool(line, "verbose"))
		rkp_json_for_each(id, i, ids)
			put_case(grid, result_at(document, id));
	else if (rkp_json_length(ids) == 1)
		put_result(grid, result_at(document, rkp_json_at(ids, 0)));
	else
		put_line_remarks(grid, document, line);
}

/* The figures of a null back end, a software provider or an emulator must not pass for a NIC's. */
static void print_caveats(struct json_object *document, FILE *out)
{
	struct json_object *result;
	bool software = false, null = false;

	rkp_json_for_each(result, i, rkp_json_get(document, "results")) {
		struct json_object *ends = rkp_json_get(result, "endpoints");

		if (rkp_text_is(rkp_json_at(ends, 0), "link", "none"))
			null = true;
		else
			software |= rkp_any_has(ends, "software_provider");
	}
	if (null)
		fputs("A null back end moves nothing: its figures are rdmakperf's own cost.\n",
		      out);
	if (software)
		fputs("The device is software, so the figures say nothing of a NIC.\n", out);
	if (rkp_any_has(rkp_json_get(document, "hosts"), "emulated_cpu"))
		fputs("The CPU is emulated.\n", out);
	rkp_print_scheduling(document, out);
}

static void explain_remarks(struct json_object *document, FILE *out)
{
	struct json_object *result;

	for (const struct rkp_remark *remark = rkp_remarks; remark->name; remark++) {
		rkp_json_for_each(result, i, rkp_json_get(document, "results")) {
			if (!rkp_result_has_remark(result, remark))
				continue;
			fprintf(out, "%s: %s.\n", remark->name, remark->meaning);
			break;
		}
	}
}

static void print_totals(struct json_object *document, FILE *out)
{
	struct json_object *totals = rkp_json_get(document, "totals");
	size_t lines = rkp_json_length(rkp_json_get(document, "lines"));

	fprintf(out, "%zu line%s", lines, lines == 1 ? "" : "s");
	if (json_object_is_type(totals, json_type_object)) {
		json_object_object_foreach(totals, status, count)
			if (json_object_get_uint64(count))
				fprintf(out, ", %llu %s", (u64)json_object_get_uint64(count),
					status);
	}
	fputc('\n', out);
}

void rkp_plan_print(struct json_object *document, FILE *out)
{
	struct json_object *lines = rkp_json_get(document, "lines"), *line;
	struct rkp_grid grid;

	rkp_grid_init(&grid,
		      (const char *const[]){ ">line", "test", "back end", "status", ">cases ok",
					     ">size", ">p50 or rate", "", NULL });
	rkp_json_for_each(line, i, lines)
		put_line(&grid, document, line);
	rkp_grid_print(&grid, "", out);
	fputc('\n', out);
	explain_remarks(document, out);
	print_caveats(document, out);
	print_totals(document, out);
}

/* Each reason once, with its first case. */
static void print_case_reasons(struct json_object *document, struct json_object *line)
{
	struct json_object *said = rkp_json_object(), *id;

	rkp_json_put_bool(said, rkp_json_get_text(line, "reason"), true);
	rkp_json_for_each(id, i, rkp_json_get(line, "result_ids")) {
		struct json_object *result = result_at(document, id);
		const char *reason = rkp_json_get_text(result, "reason");

		if (is_ok(result) || rkp_json_get(said, reason) ||
		    rkp_text_is(result, "status", rkp_status_names[RKP_INTERRUPTED]))
			continue;
		rkp_json_put_bool(said, reason, true);
		rkp_log("line %llu: %s: %s", rkp_json_get_u64(line, "line"), rkp_label(result).text,
			reason);
	}
	json_object_put(said);
}

/* What the table has no room for, on standard error. */
void rkp_plan_print_remarks(struct json_object *document, struct json_object *line)
{
	const char *reason = rkp_json_get_text(line, "reason");
	u64 number = rkp_json_get_u64(line, "line");
	struct rkp_err status = {};
	struct json_object *element;

	rkp_json_for_each(element, i, rkp_json_get(line, "ignored"))
		rkp_log("line %llu: ignored '%s'", number, json_object_get_string(element));
	if (rkp_json_get(line, "kernel_reason") && !rkp_text_is(line, "kernel_reason", reason))
		rkp_log("line %llu: not in the kernel: %s", number,
			rkp_json_get_text(line, "kernel_reason"));
	print_case_reasons(document, line);
	if (rkp_text_is(line, "status", RKP_PLAN_NOT_RUN))
		return;
	add_word(&status, rkp_json_get_text(line, "status"));
	for (const struct rkp_remark *remark = rkp_remarks; remark->name; remark++)
		if (rkp_line_has_remark(document, line, remark))
			add_word(&status, remark->name);
	rkp_log("line %llu: %s: %s%s%s", number, rkp_json_get_text(line, "program"), status.text,
		*reason ? ": " : "", reason);
}
