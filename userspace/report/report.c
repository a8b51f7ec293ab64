// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opens a report's files, adds its results, and at the end saves and prints it. */
#include <signal.h>
#include <stdarg.h>

#include "report/document.h"

static int open_file(struct rkp_report *report, unsigned int index, struct rkp_err *err)
{
	const struct rkp_output_file *wanted = &report->output->files[index];
	struct rkp_file *file = &report->files[index];
	bool taken;
	int ret;

	ret = rkp_file_open(file, wanted->option, wanted->path, err);
	if (ret)
		return ret;
	taken = rkp_file_is_same(file, report->output->plan_path);
	for (const struct rkp_file *other = report->files; other < file; other++)
		if (rkp_file_is_same(file, other->path) ||
		    (file->stream == stdout && other->stream == stdout))
			taken = true;
	if (taken)
		return rkp_err_set(
			err, RKP_USAGE,
			"'%s' is named twice; the plan, --output and --junit each need their own file",
			file->path);

	/* Anything more on standard output would make the JSON or the XML invalid. */
	if (file->stream == stdout)
		report->format = NULL;
	return wanted->format->check ? wanted->format->check(err) : 0;
}

/* These options are kept in the document, so that every format follows them. */
void rkp_report_apply_options(struct rkp_report *report)
{
	if (report->output->label)
		rkp_json_put_text(report->doc, "label", report->output->label);
	if (report->output->explain)
		rkp_json_put_bool(report->doc, "explain", true);
}

int rkp_report_open(struct rkp_report *report, const struct rkp_output *output,
		    char *const *command, struct rkp_err *err)
{
	int ret;

	*report = (struct rkp_report){ .output = output, .format = output->format };
	for (unsigned int i = 0; i < output->nr_files; i++) {
		ret = open_file(report, i, err);
		if (ret)
			return ret;
	}
	report->doc = rkp_document_create(command);
	rkp_report_apply_options(report);
	return 0;
}

/* The journal is kept beside the first JSON file that is not a stream. Returns NULL for none. */
static const struct rkp_file *journaled_file(const struct rkp_report *report)
{
	for (unsigned int i = 0; i < report->output->nr_files; i++)
		if (report->output->files[i].format->print == rkp_print_json &&
		    !report->files[i].stream)
			return &report->files[i];
	return NULL;
}

void rkp_report_begin(struct rkp_report *report)
{
	if (!rkp_is_plan(report->doc) && !rkp_json_get(report->doc, "named"))
		rkp_json_put(report->doc, "named", rkp_json_object());
	/* If the results have a file to go to, the run outlives the reader of standard output. */
	for (unsigned int i = 0; i < report->output->nr_files; i++)
		if (report->files[i].stream != stdout)
			signal(SIGPIPE, SIG_IGN);
	if (journaled_file(report))
		rkp_journal_begin(journaled_file(report), report->doc);
}

void rkp_report_set_planned(struct rkp_report *report, unsigned int nr_cases)
{
	rkp_json_put_u64(report->doc, "planned_cases", nr_cases);
}

FILE *rkp_report_live_stream(const struct rkp_report *report)
{
	return report->format && report->format->for_people ? stdout : stderr;
}

static void add_named(struct json_object *doc, const char *key, struct json_object *value)
{
	struct json_object *named = rkp_json_get(doc, "named");

	if (!named)
		named = rkp_json_put(doc, "named", rkp_json_object());
	rkp_json_add_unique(named, key, value);
}

void rkp_report_add_named(struct rkp_report *report, const char *key, const char *value)
{
	add_named(report->doc, key, rkp_json_text(value));
}

void rkp_report_add_named_size(struct rkp_report *report, u32 size)
{
	add_named(report->doc, "size", json_object_new_uint64(size));
}

void rkp_report_add_results(struct rkp_report *report, const struct rkp_result *results,
			    unsigned int count)
{
	struct json_object *list = rkp_results(report->doc);
	size_t first_id = rkp_json_length(list);

	for (unsigned int i = 0; i < count; i++) {
		struct json_object *json = rkp_result_to_json(&results[i], first_id + i);

		rkp_json_append(list, json);
		rkp_journal_add_result(report->doc, json);
		if (results[i].baseline)
			rkp_compare(report->doc, first_id + (results[i].baseline - results),
				    first_id + i, true);
	}
}

void rkp_report_warn(struct rkp_report *report, const char *fmt, ...)
{
	char text[RKP_TEXT_SIZE];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	rkp_document_warn(report->doc, "%s", text);
}

void rkp_report_apply_gates(struct rkp_report *report)
{
	rkp_document_apply_gates(report->doc, report->output->gates, report->output->nr_gates);
	if (report->output->gates_regression)
		rkp_document_gate_regression(report->doc, report->output->regression_margin);
}

void rkp_report_conclude(struct rkp_report *report, const struct rkp_err *cause,
			 struct rkp_err *status)
{
	static const struct rkp_err interrupted = { RKP_INTERRUPTED, "interrupted" };

	if (rkp_is_plan(report->doc)) {
		/* A plan has its warnings from the runs of its lines. */
		rkp_document_count_lines(report->doc);
		if (rkp_interrupted())
			cause = &interrupted;
	} else {
		rkp_document_add_warnings(report->doc, report->output->ignore_governor);
	}
	if (cause && (cause->outcome == RKP_ERROR || cause->outcome == RKP_INTERRUPTED))
		rkp_json_put_err(report->doc, cause);
	rkp_document_conclude(report->doc, status);
}

/* Writes the files and standard output. Fails if a file was not written, and has said why. */
int rkp_report_output(struct rkp_report *report)
{
	struct json_object *doc = report->doc;
	const struct rkp_output *output = report->output;
	bool failed = false;

	for (unsigned int i = 0; i < output->nr_files; i++) {
		rkp_print_fn *print = output->files[i].format->print;
		const struct rkp_file *file = &report->files[i];

		if (file == journaled_file(report))
			failed |= rkp_journal_commit(file, doc) != 0;
		else if (print)
			failed |= rkp_file_save(file, print, doc, rkp_document_has_data(doc)) != 0;
	}
	if (report->format) {
		report->format->print(doc, stdout);
		if (report->format->for_people && report->output->setup_times)
			rkp_print_setup(doc, stdout);
		if (report->format->for_people && report->output->histograms)
			rkp_print_histograms(doc, stdout);
	}
	fflush(stdout);

	/* Another program takes seconds, so its formats come last. */
	for (unsigned int i = 0; i < output->nr_files; i++)
		if (output->files[i].format->save)
			failed |= output->files[i].format->save(&report->files[i], doc) != 0;
	return failed ? -EIO : 0;
}

int rkp_report_close(struct rkp_report *report, struct rkp_err *status)
{
	int ret;

	rkp_report_apply_gates(report);
	rkp_report_conclude(report, NULL, status);
	ret = rkp_report_output(report);

	rkp_log_reasons(report->doc);
	if (rkp_is_plan(report->doc) && status->outcome)
		rkp_log("%s: %s", report->output->plan_path, status->text);
	if (ret && !status->outcome)
		rkp_err_set(status, RKP_ERROR, "the results were not written");
	json_object_put(report->doc);
	return rkp_exit_status(status->outcome);
}
