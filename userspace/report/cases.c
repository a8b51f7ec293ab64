// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases of the selftest: their JSON, their status as a whole, their table, and TAP. */
#include "report/cases.h"
#include "report/document.h"

void rkp_report_expect_cases(struct rkp_report *report)
{
	rkp_json_put(report->doc, "cases", rkp_json_array());
}

void rkp_report_add_case(struct rkp_report *report, const struct rkp_case_result *result)
{
	struct json_object *item = rkp_json_append(rkp_cases(report->doc), rkp_json_object());

	rkp_json_put_text(item, "name", result->c->name);
	rkp_json_put_text(item, "backend", result->backend);
	rkp_json_put_err(item, &result->status);
	rkp_json_put_text(item, "rule", result->c->rule);
	rkp_json_put_text(item, "source", result->c->source);
	rkp_json_put_text(item, "repeat", result->command);
	if (*result->port->device) {
		rkp_json_put_text(item, "device", result->port->device);
		rkp_json_put_u64(item, "port", result->port->port);
	}
	if (result->elapsed_ns)
		rkp_json_put_double(item, "seconds", (double)result->elapsed_ns / NSEC_PER_SEC);
	rkp_journal_add_case(report->doc, item);
}

void rkp_show_running_case(const struct rkp_case_result *result)
{
	if (!isatty(STDERR_FILENO))
		return;
	fputs("\r\033[K", stderr);
	if (result)
		fprintf(stderr, "%s on %s", result->c->name, result->backend);
}

static bool is_on(struct json_object *item, struct json_object *backend)
{
	return json_object_equal(rkp_json_get(item, "backend"), backend);
}

static size_t count_status(struct json_object *cases, enum rkp_outcome status)
{
	return rkp_json_count(item, cases, rkp_has_status(item, status));
}

static bool find_status(struct json_object *cases, enum rkp_outcome outcome, struct rkp_err *status)
{
	return rkp_json_to_err(rkp_json_find(item, cases, rkp_has_status(item, outcome)), status);
}

/* A device need not have all that the cases need, but a back end that was named must run one. */
void rkp_conclude_cases(struct json_object *doc, struct rkp_err *status)
{
	struct json_object *cases = rkp_cases(doc);
	size_t nr_failed = count_status(cases, RKP_FAILED);

	if (nr_failed) {
		rkp_err_set(status, RKP_FAILED, "%zu of the selftest's %zu results failed",
			    nr_failed, rkp_json_length(cases));
		return;
	}
	if (find_status(cases, RKP_ERROR, status) || find_status(cases, RKP_INTERRUPTED, status))
		return;
	if (!count_status(cases, RKP_OK)) {
		if (!find_status(cases, RKP_UNSUPPORTED, status))
			rkp_err_set(status, RKP_UNSUPPORTED, "nothing ran");
		return;
	}
	rkp_json_for_each(backend, i, rkp_json_get(rkp_json_get(doc, "named"), "backend")) {
		if (!rkp_json_find(item, cases,
				   is_on(item, backend) && rkp_has_status(item, RKP_OK))) {
			rkp_json_to_err(rkp_json_find(item, cases, is_on(item, backend)), status);
			return;
		}
	}
}

static void print_details(struct json_object *item, FILE *out)
{
	fprintf(out, "  rule:    %s\n", rkp_json_get_text(item, "rule"));
	fprintf(out, "  source:  %s\n", rkp_json_get_text(item, "source"));
	fprintf(out, "  reason:  %s\n", rkp_json_get_text(item, "reason"));
	fprintf(out, "  repeat:  %s\n", rkp_json_get_text(item, "repeat"));
}

char *rkp_case_details(struct json_object *item)
{
	return rkp_print_to_string(print_details, item);
}

/* The results of one case are consecutive. Returns the index after those of case @first. */
static size_t end_of_case(struct json_object *cases, size_t first)
{
	struct json_object *item = rkp_json_at(cases, first);
	size_t end = first + 1;

	while (end < rkp_json_length(cases) &&
	       rkp_same_value(rkp_json_at(cases, end), item, "name") &&
	       rkp_same_value(rkp_json_at(cases, end), item, "line"))
		end++;
	return end;
}

static bool passed_elsewhere(struct json_object *cases, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		if (rkp_has_status(rkp_json_at(cases, i), RKP_OK))
			return true;
	return false;
}

/* A result that did not start has its back end's reason, which is given once, as a warning. */
void rkp_print_case_failures(struct json_object *doc, FILE *out)
{
	struct json_object *cases = rkp_cases(doc);

	for (size_t first = 0, end; first < rkp_json_length(cases); first = end) {
		end = end_of_case(cases, first);
		for (size_t i = first; i < end; i++) {
			struct json_object *item = rkp_json_at(cases, i);
			bool alone = passed_elsewhere(cases, first, end);
			bool failed = rkp_has_status(item, RKP_FAILED);

			if (!failed &&
			    !(rkp_has_status(item, RKP_ERROR) && rkp_json_get(item, "seconds")))
				continue;
			fprintf(out, "%s %s %son %s:\n", rkp_json_get_text(item, "name"),
				failed ? "failed" : "had an error", alone ? "only " : "",
				rkp_backend_label(rkp_json_get_text(item, "backend")).text);
			print_details(item, out);
			fputc('\n', out);
		}
	}
}

static void print_totals(struct json_object *doc, struct json_object *backend, FILE *out)
{
	struct json_object *cases = rkp_cases(doc);
	struct json_object *first = rkp_json_find(item, cases, is_on(item, backend));
	const char *separator = ":";

	if (!first)
		return;
	fputs(rkp_backend_label(rkp_json_get_text(first, "backend")).text, out);
	if (rkp_json_get(first, "device"))
		fprintf(out, " on %s port %llu, Linux %s", rkp_json_get_text(first, "device"),
			rkp_json_get_u64(first, "port"),
			rkp_json_get_text(rkp_json_at(rkp_json_get(doc, "hosts"), 0), "kernel"));
	for (int status = 0; status < RKP_NR_STATUSES; status++) {
		size_t count = rkp_json_count(item, cases,
					      is_on(item, backend) && rkp_has_status(item, status));

		if (!count)
			continue;
		fprintf(out, "%s %zu %s", separator, count, rkp_status_names[status]);
		separator = ",";
	}
	fputc('\n', out);
}

static void add_row(struct rkp_grid *grid, struct json_object *doc, size_t first, size_t end)
{
	struct json_object *cases = rkp_cases(doc);
	const char *note = "";

	rkp_grid_row(grid);
	rkp_grid_cell(grid, "%s", rkp_json_get_text(rkp_json_at(cases, first), "name"));
	for (size_t i = first; i < first + rkp_nr_variants(doc); i++) {
		struct json_object *item = i >= end ? NULL : rkp_json_at(cases, i);

		if (rkp_has_status(item, RKP_FAILED))
			rkp_grid_cell(grid, "FAILED");
		else
			rkp_grid_cell(grid, "%s", item ? rkp_json_get_text(item, "status") : "-");
		if (rkp_has_status(item, RKP_UNSUPPORTED) && rkp_json_get(item, "seconds"))
			note = rkp_json_get_text(item, "reason");
	}
	if (*note)
		rkp_grid_cell(grid, "%s", note);
}

void rkp_print_case_table(struct json_object *doc, FILE *out)
{
	static const char *const headings[] = { "case", NULL };
	struct json_object *cases = rkp_cases(doc), *backends = rkp_json_get(doc, "variants");
	struct rkp_grid grid;

	/* If no case started, only the reason on standard error is printed. */
	if (!rkp_json_find(item, cases, rkp_json_get(item, "seconds")))
		return;
	rkp_grid_init(&grid, headings);
	rkp_json_for_each(backend, i, backends)
		rkp_grid_column(&grid, "%s",
				rkp_backend_label(json_object_get_string(backend) ?: "").text);
	rkp_grid_column(&grid, "%s", "");
	for (size_t first = 0; first < rkp_json_length(cases); first = end_of_case(cases, first))
		add_row(&grid, doc, first, end_of_case(cases, first));
	rkp_grid_print(&grid, "", out);
	fputc('\n', out);

	rkp_print_case_failures(doc, out);
	rkp_json_for_each(backend, i, backends)
		print_totals(doc, backend, out);
}

/* This is TAP 13. A string in JSON is one in YAML too. */
void rkp_print_tap(struct json_object *doc, FILE *out)
{
	static const char *const keys[] = { "rule", "source", "reason", "repeat" };
	struct json_object *cases = rkp_cases(doc);

	fprintf(out, "TAP version 13\n1..%zu\n", rkp_json_length(cases));
	rkp_json_for_each(item, i, cases) {
		bool skipped = rkp_has_status(item, RKP_UNSUPPORTED);
		bool ok = skipped || rkp_has_status(item, RKP_OK);

		fprintf(out, "%sok %zu - %s on %s%s%s\n", ok ? "" : "not ", i + 1,
			rkp_json_get_text(item, "name"), rkp_json_get_text(item, "backend"),
			skipped ? " # SKIP " : "",
			skipped ? rkp_json_get_text(item, "reason") : "");
		if (ok)
			continue;
		fputs("  ---\n", out);
		for (size_t k = 0; k < ARRAY_SIZE(keys); k++) {
			fprintf(out, "  %s: ", keys[k]);
			rkp_print_compact(rkp_json_get(item, keys[k]), out);
			fputc('\n', out);
		}
		fputs("  ...\n", out);
	}
	/* A run that was cut short, or could not run, must not read as a pass. */
	if (rkp_has_status(doc, RKP_INTERRUPTED) || rkp_has_status(doc, RKP_UNSUPPORTED))
		fprintf(out, "Bail out! %s\n", rkp_json_get_text(doc, "reason"));
}
