// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output.h"
#include "cli/plan.h"
#include "report/print.h"

enum setting {
	FORMAT,
	OUTPUT,
	HISTOGRAM,
	REQUIRE
};

static int take(void *context, const struct rkp_option *option, const char *text,
		struct rkp_problem *problem)
{
	struct rkp_output *output = context;

	switch (option->detail) {
	case FORMAT:
		return rkp_parse_format(text, RKP_FORMAT_CSV, &output->format, problem);
	case OUTPUT:
		output->path = text;
		return 0;
	case HISTOGRAM:
		output->histograms = true;
		return 0;
	default:
		if (output->nr_gates == RKP_MAX_GATES)
			return rkp_problem(problem, RKP_USAGE, "there may be %u at most",
					   RKP_MAX_GATES);
		return rkp_parse_gate(text, &output->gates[output->nr_gates++], problem);
	}
}

const struct rkp_option rkp_output_options[RKP_NR_OUTPUT_OPTIONS + 1] = {
	{ 0, "format", "table|json|csv", "how to print the results", take, FORMAT },
	{ 0, "output", "FILE", "also write them to FILE, as JSON", take, OUTPUT },
	{ 'H', "histogram", NULL, "draw each latency distribution under the table", take,
	  HISTOGRAM },
	{ 0, "require", "EXPR", "fail unless, say, p99<20us or bw>90Gb/s; repeatable", take,
	  REQUIRE },
	{},
};

/* Opened before a run, to find a bad path early. Emptied after it, so a kill loses nothing. */
void rkp_output_open(struct rkp_output *output)
{
	struct rkp_problem problem;
	int fd;

	if (!output->path)
		return;
	fd = open(output->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	if (fd < 0) {
		rkp_problem(&problem, RKP_USAGE, "--output: cannot write '%s': %m", output->path);
		rkp_exit_with(&problem);
	}
	output->file = rkp_must(fdopen(fd, "w"));
}

/* In place of what @file had. Closes it, and says so if that fails. */
int rkp_output_save(struct json_object *document, FILE *file, const char *path)
{
	struct stat about;
	bool bad = fstat(fileno(file), &about) ||
		   (S_ISREG(about.st_mode) && ftruncate(fileno(file), 0));

	rkp_print_json(document, file);
	bad |= ferror(file);
	if (!fclose(file) && !bad)
		return 0;
	rkp_say("cannot write '%s': %m", path);
	return -1;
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

/* Judge, save, print and free @document. Returns the exit status. */
int rkp_output_deliver(struct rkp_output *output, struct json_object *document,
		       struct rkp_problem *ending)
{
	enum rkp_outcome before = ending->outcome;

	rkp_apply_gates(document, output->gates, output->nr_gates, ending);
	if (ending->outcome != before)
		rkp_json_put_problem(document, ending);
	/* The file first: printing to a closed pipe ends the process. */
	if (output->file && rkp_output_save(document, output->file, output->path) &&
	    !ending->outcome)
		ending->outcome = RKP_ERROR;
	print(document, output);
	json_object_put(document);
	return rkp_exit_status(ending->outcome);
}
