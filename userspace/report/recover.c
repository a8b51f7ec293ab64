// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "report/recover.h"
#include "report/compare.h"
#include "report/document.h"
#include "report/read.h"
#include "report/warnings.h"

#define NOT_RUN "not_run"

static void recover_run(struct json_object *document)
{
	struct json_object *results = rkp_json_get(document, "results");
	size_t nr_variants = rkp_json_length(rkp_json_get(document, "variants"));
	size_t count = rkp_json_length(results), spare = count % nr_variants;

	/* The crash came between the variants of one case. */
	if (spare)
		json_object_array_del_idx(results, count - spare, spare);
	if (rkp_json_length(rkp_json_get(document, "comparisons")))
		return;
	for (size_t id = 0; id < count - spare; id++)
		if (id % nr_variants)
			rkp_compare(document, id - id % nr_variants, id, true);
}

static void adopt_results(struct json_object *document, struct json_object *step,
			  struct json_object *line, size_t first_host)
{
	struct json_object *result, *copy;

	rkp_json_for_each(result, i, rkp_json_get(step, "results")) {
		if (!json_object_is_type(result, json_type_object))
			continue;
		copy = rkp_document_adopt(document, result, first_host);
		rkp_json_put_u64(copy, "line", rkp_json_get_u64(line, "line"));
		rkp_json_append(rkp_json_get(line, "result_ids"),
				json_object_get(rkp_json_get(copy, "id")));
	}
}

static void append_hosts(struct json_object *document, struct json_object *step, size_t first)
{
	struct json_object *hosts = rkp_json_get(step, "hosts");

	for (size_t i = first; i < rkp_json_length(hosts); i++)
		rkp_json_append(rkp_json_get(document, "hosts"),
				rkp_json_copy(rkp_json_at(hosts, i)));
}

/* Puts a copy of @line, with no results yet, at @index. */
static struct json_object *replace_line(struct json_object *lines, size_t index,
					struct json_object *line)
{
	struct json_object *copy = rkp_json_copy(line);

	rkp_json_put(copy, "result_ids", rkp_json_array());
	json_object_array_put_idx(lines, index, copy);
	return copy;
}

/* The steps from @first on are cases of the line that was running. Each has that run's hosts. */
static void recover_running_line(struct json_object *document, size_t first)
{
	struct json_object *lines = rkp_json_get(document, "lines"), *line;
	struct json_object *steps = rkp_json_get(document, "progress");
	size_t index = 0, first_host = rkp_json_length(rkp_json_get(document, "hosts"));

	while (index < rkp_json_length(lines) &&
	       !rkp_text_is(rkp_json_at(lines, index), "status", NOT_RUN))
		index++;
	if (index == rkp_json_length(lines))
		return;
	line = replace_line(lines, index, rkp_json_at(lines, index));
	rkp_json_put_text(line, "status", rkp_status_names[RKP_INTERRUPTED]);
	rkp_json_put_text(line, "reason", "it had not ended");
	for (size_t i = first; i < rkp_json_length(steps); i++) {
		append_hosts(document, rkp_json_at(steps, i),
			     rkp_json_length(rkp_json_get(document, "hosts")) - first_host);
		adopt_results(document, rkp_json_at(steps, i), line, first_host);
	}
}

static void count_lines(struct json_object *document)
{
	struct json_object *totals = rkp_json_put(document, "totals", rkp_json_object()), *line;

	for (int i = 0; i < RKP_NR_STATUSES; i++)
		rkp_json_put_u64(totals, rkp_status_names[i], 0);
	rkp_json_put_u64(totals, "skipped", 0);
	rkp_json_put_u64(totals, NOT_RUN, 0);
	rkp_json_for_each(line, i, rkp_json_get(document, "lines")) {
		const char *status = rkp_json_get_text(line, "status");

		rkp_json_put_u64(totals, status, rkp_json_get_u64(totals, status) + 1);
	}
}

static void recover_plan(struct json_object *document)
{
	struct json_object *lines = rkp_json_get(document, "lines"), *step;
	size_t index = 0, first_running = 0;

	rkp_json_for_each(step, i, rkp_json_get(document, "progress")) {
		struct json_object *line = rkp_json_get(step, "line");

		if (!line)
			continue;
		while (index < rkp_json_length(lines) &&
		       rkp_json_get_u64(rkp_json_at(lines, index), "line") !=
			       rkp_json_get_u64(line, "line"))
			index++;
		if (index == rkp_json_length(lines))
			break;
		/* A line that ended comes with all of its cases, and with the plan's hosts. */
		append_hosts(document, step, rkp_json_length(rkp_json_get(document, "hosts")));
		adopt_results(document, step, replace_line(lines, index, line), 0);
		first_running = i + 1;
	}
	recover_running_line(document, first_running);
	json_object_object_del(document, "progress");
	count_lines(document);
}

int rkp_recover(struct json_object *document)
{
	if (!json_object_is_type(rkp_json_get(document, "hosts"), json_type_array) ||
	    !json_object_is_type(rkp_json_get(document, "warnings"), json_type_array))
		return -1;
	if (rkp_json_get(document, "progress"))
		recover_plan(document);
	else
		recover_run(document);
	rkp_add_warnings(document);
	return 0;
}
