// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/output.h"
#include "cli/plan.h"
#include "report/journal.h"
#include "report/print.h"
#include "report/status.h"

enum setting {
	FORMAT,
	OUTPUT,
	HISTOGRAM,
	REQUIRE
};

static int take(void *context, const struct rkp_option *option, const char *text,
		struct rkp_err *err)
{
	struct rkp_output *output = context;

	switch (option->detail) {
	case FORMAT:
		return rkp_parse_format(text, RKP_FORMAT_CSV, &output->format, err);
	case OUTPUT:
		output->path = text;
		return 0;
	case HISTOGRAM:
		output->histograms = true;
		return 0;
	default:
		if (output->nr_gates == RKP_MAX_GATES)
			return rkp_err_set(err, RKP_USAGE, "there may be %u at most",
					   RKP_MAX_GATES);
		return rkp_parse_gate(text, &output->gates[output->nr_gates++], err);
	}
}

const struct rkp_option rkp_output_options[RKP_NR_OUTPUT_OPTIONS + 1] = {
	{ 0, "format", "table|json|csv", "how to print the results", take, FORMAT },
	{ 0, "output", "FILE", "also write them to FILE, as JSON; - is standard output", take,
	  OUTPUT },
	{ 'H', "histogram", NULL, "draw each latency distribution under the table", take,
	  HISTOGRAM },
	{ 0, "require", "EXPR", "fail unless, say, p99<20us or bw>90Gb/s; repeatable", take,
	  REQUIRE },
	{},
};

/* Before a run, to find a bad path early. */
void rkp_output_open(struct rkp_output *output)
{
	struct rkp_err err, why;

	if (rkp_file_open(&output->file, output->path, &why)) {
		rkp_err_set(&err, why.outcome, "--output: %s", why.text);
		rkp_exit_with(&err);
	}
	/* Anything after the JSON would make it invalid. */
	if (output->file.stream == stdout)
		output->format = RKP_FORMAT_NONE;
}

/* A line of a saved plan can fail with no result to say why, and its remarks cover them all. */
static void print_reasons(struct json_object *document)
{
	struct json_object *lines = rkp_json_get(document, "lines"), *line;

	rkp_json_for_each(line, i, lines)
		rkp_plan_print_remarks(document, line);
	if (lines)
		json_object_object_del(document, "results");
	rkp_print_reasons(document);
}

static void print(struct json_object *document, const struct rkp_output *output)
{
	if (output->format == RKP_FORMAT_TABLE && rkp_json_get_bool(document, "incomplete"))
		puts("This result is incomplete: it has only the cases that had finished.");
	if (output->format == RKP_FORMAT_JSON)
		rkp_print_json(document, stdout);
	else if (output->format == RKP_FORMAT_CSV)
		rkp_print_csv(document, stdout);
	else if (output->format == RKP_FORMAT_TABLE && rkp_json_get(document, "lines"))
		rkp_plan_print(document, stdout);
	else if (output->format == RKP_FORMAT_TABLE)
		rkp_print_table(document, stdout);
	if (output->format == RKP_FORMAT_TABLE && output->histograms)
		rkp_print_histograms(document, stdout);
	fflush(stdout);
	print_reasons(document);
}

/* Saves, prints and frees @document. Fails if it was not saved. */
int rkp_output_show(struct rkp_output *output, struct json_object *document)
{
	int ret = rkp_journal_commit(&output->file, document);

	print(document, output);
	json_object_put(document);
	return ret;
}

/* Judges @document and shows it. Returns the exit status. */
int rkp_output_deliver(struct rkp_output *output, struct json_object *document,
		       struct rkp_err *ending)
{
	rkp_apply_gates(document, output->gates, output->nr_gates);
	rkp_conclude(document, ending);
	if (rkp_output_show(output, document) && !ending->outcome)
		rkp_err_set(ending, RKP_ERROR, "the results were not written");
	return rkp_exit_status(ending->outcome);
}
