// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "report" command, which prints, compares or draws saved results. */
#include "cli/cli.h"

#define MAX_PRINTED 2
#define MAX_DRAWN 16

static int opt_picture(struct rkp_args *args, const struct rkp_option *option, const char *text,
		       struct rkp_err *err)
{
	if (!*text)
		return rkp_usage_error(err, "the name is empty");
	return rkp_opt_member(args, option, text, err);
}

static int parse(struct rkp_args *args, char *const *argv, struct rkp_err *err)
{
	const struct rkp_output *output = &args->output;
	int ret = rkp_parse_options(args, argv, err);
	bool draws = args->html_path || args->svg_dir;

	if (ret)
		return ret;
	if (!args->operands.count)
		return rkp_usage_error(err, "name a file that --output or --format json wrote");
	if (args->operands.count > (draws ? MAX_DRAWN : MAX_PRINTED))
		return rkp_usage_error(err,
				       "%u files are too many: report compares %u, or draws up to "
				       "%u with --html or --svg",
				       args->operands.count, MAX_PRINTED, MAX_DRAWN);
	if (draws && (output->format != &rkp_output_formats[0] || output->json_path ||
		      output->histograms || output->nr_gates))
		return rkp_usage_error(err, "--html and --svg only draw; run report again for "
					    "--format, --output, --histogram or --require");
	return 0;
}

static int report(struct rkp_args *args)
{
	char *const *paths = args->operands.items;

	if (args->html_path || args->svg_dir)
		return rkp_report_draw_saved(args->html_path, args->svg_dir, paths, args->cmdline);
	return rkp_report_print_saved(&args->output, paths, args->cmdline);
}

/* clang-format off */
static const struct rkp_option options[] = {
	RKP_OPT_HEADING("Options"),
	RKP_OPTS_RESULTS(),
	RKP_OPT(0, "html", "FILE", "write a page with plots to FILE, and print nothing",
		opt_picture, offsetof(struct rkp_args, html_path)),
	RKP_OPT(0, "svg", "DIR", "write each plot to a file in DIR, and print nothing",
		opt_picture, offsetof(struct rkp_args, svg_dir)),
	{},
};

const struct rkp_command rkp_report_command = {
	.name = "report",
	.operands = "FILE...",
	.summary = "print a saved result again, compare two, or draw them",
	.description = "A FILE is the JSON that 'run', 'compare' or 'plan' saved. Of two, the "
		"first is the baseline, and their ratio has an interval if both ran several "
		"rounds. It needs no device and no module.",
	.examples = {
		{ "For a spreadsheet", "before.json --format csv" },
		{ "Did a change make it faster?", "before.json after.json" },
		{ "Fail if latency rose by a tenth",
		  "before.json after.json --require 'send_lat:ratio<1.1'" },
		{ "A page to send, with plots; it needs matplotlib",
		  "before.json after.json --html results.html" },
	},
	.options = options,
	.parse = parse,
	.run = report,
};
