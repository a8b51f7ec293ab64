// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "report": print, compare or draw saved results. */
#include <limits.h>
#include <unistd.h>

#include "cli/output.h"
#include "report/report.h"

#define MOST_PRINTED 2
#define MOST_DRAWN 16

struct report_options {
	struct rkp_output output; /* first, for rkp_output_options */
	const char *html, *svg;
};

enum setting {
	HTML,
	SVG
};

static int take(void *context, const struct rkp_option *option, const char *text,
		struct rkp_err *err)
{
	struct report_options *pictures = context;

	*(option->detail == HTML ? &pictures->html : &pictures->svg) = text;
	return *text ? 0 : rkp_err_set(err, RKP_USAGE, "the name is empty");
}

static const struct rkp_option picture_options[] = {
	{ 0, "html", "FILE", "in place of printing, write a page with plots", take, HTML },
	{ 0, "svg", "DIR", "in place of printing, write each plot to DIR", take, SVG },
	{},
};

static bool draws(const struct report_options *options)
{
	return options->html || options->svg;
}

static int check_usage(const struct report_options *options, char *const *paths,
		       struct rkp_err *err)
{
	const struct rkp_output *output = &options->output;
	size_t count = 0;

	while (paths[count])
		count++;
	if (!count)
		return rkp_err_set(err, RKP_USAGE,
				   "name a file that --output or --format json wrote");
	if (count > (draws(options) ? MOST_DRAWN : MOST_PRINTED))
		return rkp_err_set(err, RKP_USAGE,
				   "%zu files are too many: it compares %u, or draws up to %u with "
				   "--html or --svg",
				   count, MOST_PRINTED, MOST_DRAWN);
	if (draws(options) && (output->format != rkp_output_formats || output->json_path ||
			       output->histograms || output->nr_gates))
		return rkp_err_set(err, RKP_USAGE,
				   "--html and --svg only draw; run report again for --format, "
				   "--output, --histogram or --require");
	return 0;
}

static int report(const struct rkp_command *command, char **argv, char *const *whole)
{
	struct rkp_option table[RKP_NR_OUTPUT_OPTIONS + ARRAY_SIZE(picture_options)];
	static struct report_options options = { .output.format = rkp_output_formats };
	struct rkp_err err;
	char **paths;

	memcpy(mempcpy(table, rkp_output_options, RKP_NR_OUTPUT_OPTIONS * sizeof(*table)),
	       picture_options, sizeof(picture_options));
	paths = rkp_parse_options(command, table, argv, &options, INT_MAX);
	if (check_usage(&options, paths, &err))
		rkp_exit_with(&err);
	if (!draws(&options))
		return rkp_report_print_saved(&options.output, paths, whole);
	return rkp_report_draw_saved(options.html, options.svg, paths, whole);
}

const struct rkp_command rkp_report_command = {
	"report", "FILE...",	    "print a saved result again, compare two, or draw them",
	report,	  &rkp_report_help,
};
