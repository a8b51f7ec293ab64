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

static int opt_regression(struct rkp_args *args, const struct rkp_option *option, const char *text,
			  struct rkp_err *err)
{
	double percent;
	char *rest;

	args->output.gates_regression = true;
	args->output.regression_margin = -1;
	if (!text)
		return 0;
	percent = strtod(text, &rest);
	if (rest == text || !(percent >= 0 && percent < 100) || (*rest && strcmp(rest, "%") != 0))
		return rkp_usage_error(err, "'%s' is not a percentage below 100, such as 2", text);
	args->output.regression_margin = percent / 100;
	return 0;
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
	if (draws && (output->format != &rkp_output_formats[0] || output->nr_files ||
		      output->histograms || output->explain || output->setup_times ||
		      output->nr_gates || output->gates_regression || output->label))
		return rkp_usage_error(err, "--html and --svg only draw; with any other option, "
					    "write the page with --output FILE.html");
	if (output->gates_regression && args->operands.count != 2)
		return rkp_usage_error(err, "--fail-on-regression needs two files: the baseline, "
					    "and then the one to judge");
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
	RKP_OPT(0, "fail-on-regression", "PERCENT", "fail if a result of the second file is worse "
		"by more than PERCENT, failed, is missing, or is too noisy to tell (5; 1 for the "
		"exact lab)", opt_regression, .flags = RKP_OPT_OPTIONAL),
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
		{ "Fail unless nothing became worse",
		  "before.json after.json --fail-on-regression" },
		{ "Fail if latency rose by a tenth",
		  "before.json after.json --require 'send_lat:ratio<1.1'" },
		{ "A page to send, with plots; it needs matplotlib",
		  "before.json after.json --html results.html" },
	},
	.options = options,
	.parse = parse,
	.run = report,
};
