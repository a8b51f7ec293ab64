// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "selftest" command: which rules of the verbs a driver breaks. */
#include "cli/cli.h"
#include "report/cases.h"
#include "run/selftest.h"

/* Every case that waits in vain takes this long. */
#define DEFAULT_TIMEOUT_NS (2 * NSEC_PER_SEC)
#define MAX_PATTERNS_BYTES 16384

/* The option is the one of "run" with the same name. */
static int opt_as_run(struct rkp_args *args, const struct rkp_option *option, const char *text,
		      struct rkp_err *err)
{
	const struct rkp_option *theirs = rkp_run_option_find(option->name);

	return theirs->parse(args, theirs, text, err);
}

static bool matches_any_case(const char *pattern)
{
	const struct rkp_st_case *c;

	for (unsigned int i = 0; (c = rkp_st_case_at(i)); i++)
		if (rkp_case_matches(pattern, c))
			return true;
	return false;
}

/* A pattern that matches nothing is a typo, and to ignore it would pass what nobody ran. */
static int opt_patterns(struct rkp_args *args, const struct rkp_option *option, const char *text,
			struct rkp_err *err)
{
	const char **patterns = (void *)args + option->id;

	if (strlen(text) + strlen(*patterns ?: "") > MAX_PATTERNS_BYTES)
		return rkp_usage_error(err, "the patterns exceed the limit of %u bytes",
				       MAX_PATTERNS_BYTES);
	for (char *rest = strdupa(text), *pattern; (pattern = strsep(&rest, ","));)
		if (!matches_any_case(pattern))
			return rkp_usage_error(
				err, "no case matches '%s'; 'rdmakperf selftest --list' has them",
				pattern);
	*patterns = *patterns ? rkp_strv_add(&args->strings, "%s,%s", *patterns, text) : text;
	return 0;
}

static struct rkp_case_filter filter_of(const struct rkp_args *args)
{
	return (struct rkp_case_filter){
		.only = args->selftest.only,
		.skip = args->selftest.skip,
		.risky = args->selftest.risky || args->selftest.list,
	};
}

static int check_variants(struct rkp_args *args, struct rkp_err *err)
{
	struct rkp_config *config = &args->config;

	for (unsigned int i = 0; i < config->nr_variants; i++) {
		struct rkp_variant *variant = &config->variants[i];

		if (!variant->backends[0]->cases || variant->backends[0] != variant->backends[1])
			return rkp_usage_error(err, "--backend: the selftest cannot run on %s",
					       variant->name);
		for (unsigned int j = 0; j < i; j++)
			if (config->variants[j].backends[0] == variant->backends[0])
				return rkp_usage_error(err, "--backend: %s is named twice",
						       variant->name);
		rkp_selectors_apply(&args->run.selectors, true, variant);
	}
	return 0;
}

static int parse(struct rkp_args *args, char *const *argv, struct rkp_err *err)
{
	const struct rkp_output *output = &args->output;
	struct rkp_config *config = &args->config;
	const struct rkp_st_case *c;
	struct rkp_case_filter filter;
	int ret;

	config->spec.timeout_ns = DEFAULT_TIMEOUT_NS;
	ret = rkp_parse_options(args, argv, err);
	if (ret)
		return ret;
	if (!config->nr_variants && rkp_parse_variants(config, "verbs,kernel", err))
		return -EINVAL;
	if (check_variants(args, err))
		return -EINVAL;
	for (unsigned int i = 0; i < output->nr_files; i++)
		if (output->files[i].format->suffix && !output->files[i].format->for_cases)
			return rkp_usage_error(err, "--output: the selftest has no %s format",
					       output->files[i].format->name);
	if (args->selftest.list && (output->nr_files || !output->format->for_people))
		return rkp_usage_error(err, "--list only prints a table");

	filter = filter_of(args);
	for (unsigned int i = 0; (c = rkp_st_case_at(i)); i++)
		if (rkp_case_is_chosen(&filter, c))
			return 0;
	return rkp_usage_error(err, "no case is left to run; see --skip and --risky");
}

static int list_cases(const struct rkp_case_filter *filter)
{
	static const char *const headings[] = { "case", "runs", "rule", "source", NULL };
	const struct rkp_st_case *c;
	struct rkp_grid grid;

	rkp_grid_init(&grid, headings);
	for (unsigned int i = 0; (c = rkp_st_case_at(i)); i++) {
		if (!rkp_case_is_chosen(filter, c))
			continue;
		rkp_grid_row(&grid);
		rkp_grid_cell(&grid, "%s", c->name);
		rkp_grid_cell(&grid, "%s", c->needs & ST_RISKY ? "if asked" : "always");
		rkp_grid_cell(&grid, "%s", c->rule);
		rkp_grid_cell(&grid, "%s", c->source);
	}
	rkp_grid_print(&grid, "", stdout);
	return 0;
}

static int run_selftest(struct rkp_args *args)
{
	const struct rkp_case_filter filter = filter_of(args);
	const struct rkp_config *config = &args->config;
	struct rkp_report report;
	struct rkp_err err;
	int status;

	if (args->selftest.list)
		return list_cases(&filter);
	if (rkp_report_open(&report, &args->output, args->cmdline, &err))
		return rkp_command_fail(&err);
	rkp_signals_init();
	for (unsigned int i = 0; i < config->nr_variants && config->variants_named; i++)
		rkp_report_add_named(&report, "backend", config->variants[i].name);
	rkp_report_expect_cases(&report);
	rkp_report_begin(&report);
	rkp_selftest_run(config, &filter, &report);
	status = rkp_report_close(&report, &err);
	if (err.outcome)
		rkp_log("%s", err.text);
	return status;
}

/* clang-format off */
static const struct rkp_option options[] = {
	RKP_OPT_HEADING("Cases"),
	RKP_OPT(0, "only", "PATTERN,...", "run only these cases: names, their first words such as "
		"cq.arm, or patterns such as '*.sges'", opt_patterns,
		offsetof(struct rkp_args, selftest.only)),
	RKP_OPT(0, "skip", "PATTERN,...", "leave these cases out", opt_patterns,
		offsetof(struct rkp_args, selftest.skip)),
	RKP_OPT_BOOL(0, "risky", "also run the cases that may upset a device or crash a kernel, "
		     "which otherwise run only if --only has their whole name", selftest.risky),
	RKP_OPT_BOOL(0, "list", "print each case's rule and where it is written, and run none",
		     selftest.list),
	RKP_OPT(0, "timeout", "SECONDS", "fail a case that has waited this long (2)", opt_as_run),

	RKP_OPT_HEADING("Device"),
	RKP_OPT(0, "backend", "LIST", "kernel, verbs or both (verbs,kernel)", opt_as_run),
	RKP_OPT('d', "ib-dev", "NAME", "RDMA device (the best one found)", opt_as_run),
	RKP_OPT('i', "ib-port", "N", "device port (the first active one)", opt_as_run),
	RKP_OPT('x', "gid-index", "N", "GID index (the best one found)", opt_as_run),
	RKP_OPT(0, "pkey", "KEY", "InfiniBand partition, such as 0x8001 (the port's first)",
		opt_as_run),

	RKP_OPT_HEADING("Output"),
	RKP_OPT_FORMAT(RKP_FORMAT_FOR_CASES),
	RKP_OPT(0, "output", "FILE", "also write the results to FILE: as such if it ends in .md, "
		"and else as JSON; - is standard output; repeatable", rkp_opt_output),
	RKP_OPT_JUNIT(),
	RKP_OPT_LABEL(),
	{},
};

const struct rkp_command rkp_selftest_command = {
	.name = "selftest",
	.operands = "",
	.summary = "check a driver against the rules of the verbs",
	.description = "Each case checks one rule, through user verbs and through kernel verbs, "
		"with both ends on one port. A failure gives the rule, what was expected and what "
		"came, and the command that repeats it. The kernel back end needs root.\n"
		"The exit status is 0 for a pass, 1 if a case failed, 2 for bad usage, 3 if no case "
		"can run here, and 4 for an error during the run.",
	.examples = {
		{ "Which rules does this machine's driver break?", "" },
		{ "Only the cases of CQs, and only in the kernel", "--only cq --backend kernel" },
		{ "For CI", "--format tap --junit selftest.xml" },
		{ "What each case checks", "--list" },
	},
	.options = options,
	.parse = parse,
	.run = run_selftest,
};
