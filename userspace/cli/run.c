// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "run" and "compare" commands, which differ only in their defaults and their table. */
#include "cli/cli.h"

/* A case must be supported if the user named it, and not a group, a range or a default. */
static void add_named(struct rkp_report *report, const struct rkp_config *config)
{
	for (unsigned int i = 0; i < config->nr_tests; i++)
		if (config->test_named[i])
			rkp_report_add_named(report, "test", rkp_test_names[config->tests[i]]);
	for (unsigned int i = 0; i < config->nr_sizes; i++)
		if (config->size_named[i])
			rkp_report_add_named_size(report, config->sizes[i]);
	for (unsigned int i = 0; i < config->nr_variants; i++) {
		if (config->variants_named)
			rkp_report_add_named(report, "backend", config->variants[i].name);
		if (config->variants[i].varied)
			rkp_report_add_named(report, "varied", config->variants[i].varied);
	}
}

static int run_tests(struct rkp_args *args)
{
	struct rkp_launcher launcher = {};
	struct rkp_report report;
	struct rkp_err err;
	int status;

	if (rkp_launcher_enter(&launcher, &err))
		return rkp_command_fail(&err);
	if (rkp_run_check(args, launcher.ranks ? &launcher : NULL, &err))
		return rkp_command_fail(&err);
	if (launcher.rank) {
		rkp_signals_init();
		return rkp_agent_run_launched(&launcher, args->config.spec.timeout_ns);
	}

	if (rkp_report_open(&report, &args->output, args->cmdline, &err))
		return rkp_command_fail(&err);
	rkp_signals_init();
	if (!args->run.in_plan)
		add_named(&report, &args->config);
	rkp_report_begin(&report);
	rkp_sweep(&args->config, &report, rkp_report_live_stream(&report), &err);
	status = rkp_report_close(&report, &err);

	/* A launcher kills all ranks when one fails, so the others wait until we have printed. */
	rkp_group_close(&launcher.group, &err);
	return status;
}

/* clang-format off */
#define TESTS_AND_HOSTS \
	"TESTS are names or groups with commas between, such as send_lat,write_bw or basic; " \
	"'rdmakperf list' has them all. A HOST runs 'rdmakperf serve', and only a flood takes " \
	"several. With no HOST, both ends run on this machine. The kernel back end needs root.\n" \
	"No option is needed: the defaults, in parentheses, suit the test, the size and the " \
	"device, and give about a second for each result. A value that you set is used as it " \
	"is, or refused. Sizes take k, M and G, as powers of 1024; times are seconds, or take " \
	"ms, m and h.\n" \
	"The exit status is 0 for a pass, 1 for wrong data or a missed requirement, 2 for bad " \
	"usage, 3 if the tests cannot run here, and 4 for an error during the run."

const struct rkp_command rkp_compare_command = {
	.name = "compare",
	.operands = "[TESTS [HOST...]]",
	.max_operands = UINT_MAX,
	.summary = "run the same tests on several back ends, side by side",
	.description = "By default it runs the group core through user verbs and kernel verbs, in "
		"alternating rounds, and gives their ratio with its 95% interval.\n"
		TESTS_AND_HOSTS,
	.examples = (const struct rkp_example[]){
		{ "Kernel verbs beside user verbs, on this machine", "" },
		{ "Between two hosts, from 64 bytes to 1 MiB", "write_bw,read_lat node1 -s 64:1M" },
		{ "What sleeping for a completion costs in the kernel",
		  "send_lat --backend kernel --vary poll=spin,event" },
		{ "As many rounds as it takes to know the ratio within 2%",
		  "send_lat node1 --precision 2%" },
		{},
	},
	.options = rkp_run_options,
	.bit = RKP_COMPARE_BIT,
	.parse = rkp_run_parse,
	.run = run_tests,
};

const struct rkp_command rkp_run_command = {
	.name = "run",
	.operands = "TESTS [HOST...]",
	.max_operands = UINT_MAX,
	.summary = "run tests on one back end, by default the kernel's",
	.description = TESTS_AND_HOSTS,
	.examples = (const struct rkp_example[]){
		{ "Latency through kernel verbs, with its distribution", "send_lat -H" },
		{ "Bandwidth to a server through user verbs, saved for 'report'",
		  "write_bw node1 --backend verbs -a --output before.json" },
		{ "A minute with every byte checked, and a line each second",
		  "send_bw node1 -D 60 --verify --interval 1" },
		{ "Fail if the tail latency is too high", "read_lat node1 --require 'p99<20us'" },
		{ "Every rank to every rank, over three hosts", "flood_putnbi node1 node2" },
		{ "With no device: what rdmakperf itself costs", "send_lat --backend null" },
		{},
	},
	.options = rkp_run_options,
	.bit = RKP_RUN_BIT,
	.not_offered = "this option is only for compare",
	.parse = rkp_run_parse,
	.run = run_tests,
};

/* clang-format on */
