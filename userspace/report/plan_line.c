// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The lines of a plan as the JSON objects that Documentation/plans.md describes. */
#include "report/document.h"
#include "report/plan_line.h"

static void put_strings(struct json_object *json, const char *key, const struct rkp_strv *strings)
{
	struct json_object *array = rkp_json_put(json, key, rkp_json_array());

	for (unsigned int i = 0; i < strings->count; i++)
		rkp_json_append(array, rkp_json_text(strings->items[i]));
}

/* These keys can change when the line runs. */
static void put_command(const struct rkp_plan_line *line)
{
	put_strings(line->json, "command", &line->command);
	if (line->backend)
		rkp_json_put_text(line->json, "backend", line->backend);
	if (line->kernel_reason)
		rkp_json_put_text(line->json, "kernel_reason", line->kernel_reason);
}

void rkp_report_add_plan(struct rkp_report *report, struct rkp_plan_line *lines, unsigned int count)
{
	struct json_object *array;

	/* Only results of one line are compared, so a plan as a whole has one variant. */
	rkp_report_add_variant(report, "plan", NULL);
	rkp_json_put_text(report->doc, "plan", report->output->plan_path);
	array = rkp_json_put(report->doc, "lines", rkp_json_array());
	for (struct rkp_plan_line *line = lines; line < lines + count; line++) {
		struct json_object *json = rkp_json_append(array, rkp_json_object());

		line->json = json;
		rkp_json_put_u64(json, "line", line->number);
		rkp_json_put_text(json, "text", line->text);
		rkp_json_put_text(json, "program", line->program);
		rkp_json_put(json, "result_ids", rkp_json_array());
		if (line->ranks)
			rkp_json_put_u64(json, "ranks", line->ranks);
		if (line->skip_reason) {
			rkp_json_put_text(json, "status", RKP_PLAN_SKIPPED);
			rkp_json_put_text(json, "reason", line->skip_reason);
			continue;
		}

		if (line->unsupported_reason) {
			rkp_json_put_text(json, "status", rkp_status_names[RKP_UNSUPPORTED]);
			rkp_json_put_text(json, "reason", line->unsupported_reason);
		} else {
			rkp_json_put_text(json, "status", RKP_PLAN_NOT_RUN);
			rkp_json_put_text(json, "reason", "the plan ended before this line");
		}
		rkp_json_put_bool(json, "verbose", line->verbose);
		put_strings(json, "ignored", &line->ignored);
		put_command(line);
		if (line->has_time_limit)
			rkp_json_put_u64(json, "time_limit_ns", line->time_limit_ns);
	}
}

bool rkp_plan_line_read_run(struct rkp_plan_line *line, int fd, struct rkp_err *status)
{
	json_object_put(line->run);
	line->run = json_object_from_fd(fd);

	/* A run that found wrong data and was then stopped gives its own status as interrupted. */
	rkp_json_for_each(result, i, rkp_json_get(line->run, "results"))
		if (rkp_json_to_err(result, status) && status->outcome == RKP_FAILED)
			return true;
	/* The listing of "devices" has no status. */
	if (rkp_json_length(rkp_json_get(line->run, "devices"))) {
		*status = (struct rkp_err){};
		return true;
	}
	if (rkp_json_get(line->run, "devices")) {
		rkp_err_set(status, RKP_UNSUPPORTED, "there is no RDMA device");
		return true;
	}
	return rkp_json_to_err(line->run, status);
}

void rkp_report_end_line(struct rkp_report *report, struct rkp_plan_line *line,
			 const struct rkp_err *status, u64 elapsed_ns)
{
	put_command(line);
	json_object_object_del(line->json, "reason");
	rkp_json_put_err(line->json, status);
	rkp_json_put_double(line->json, "seconds", (double)elapsed_ns / NSEC_PER_SEC);
	if (rkp_json_get(line->run, "devices"))
		rkp_json_put(line->json, "devices",
			     json_object_get(rkp_json_get(line->run, "devices")));
	rkp_document_add_run(report->doc, line->json, line->run);
	rkp_journal_add_line(report->doc, line->json);
	json_object_put(line->run);
	line->run = NULL;
}
