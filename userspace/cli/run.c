// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "run" and "compare" commands, which differ only in their defaults and their table. */
#include "backends/memory/memory.h"
#include "cli/cli.h"
#include "report/document.h"

#define COMPARE_ROUNDS 8

/* Returns the test that --send-with-imm or --write-with-imm puts in place of @test. */
static u32 with_immediate(const struct rkp_run_args *run, u32 test)
{
	const struct rkp_test *row = &rkp_tests[test];
	bool sends = row->op == RKP_OP_SEND && run->send_with_imm;
	bool writes = row->op == RKP_OP_WRITE && run->write_with_imm && !row->flood;
	enum rkp_op op = sends ? RKP_OP_SEND_IMM : RKP_OP_WRITE_IMM;

	for (u32 other = 0; (sends || writes) && other < RKP_NR_TESTS; other++)
		if (rkp_tests[other].op == op && rkp_tests[other].pattern == row->pattern)
			return other;
	return test;
}

static int add_default_variants(struct rkp_args *args, struct rkp_err *err)
{
	struct rkp_config *config = &args->config;

	if (!config->compares || args->run.nr_vary)
		return rkp_parse_variants(config, "kernel", err);
	if (rkp_parse_variants(config, "verbs,kernel", err))
		return -EINVAL;

	/* A back end with own_devices resets its device, so it runs only if -d names one. */
	for (int i = 0; i < RKP_NR_BACKENDS; i++) {
		struct rkp_variant variant = { .backends = { rkp_backends[i], rkp_backends[i] } };

		rkp_selectors_apply(&args->run.selectors, true, &variant);
		if (rkp_backend_of_device(variant.selectors[0].device) == rkp_backends[i])
			return rkp_parse_variants(config, rkp_backends[i]->name, err);
	}
	return 0;
}

/* @source ends with a verb, so that a number of ranks can follow it. */
static int set_ranks(struct rkp_config *config, u32 ranks, const char *source, struct rkp_err *err)
{
	if (ranks > RDMAKPERF_MAX_RANKS)
		return rkp_usage_error(err, "%s %u ranks, which exceeds the limit of %u", source,
				       ranks, RDMAKPERF_MAX_RANKS);
	if (rkp_given(config, RANKS) && config->spec.ranks != ranks)
		return rkp_usage_error(err, "--ranks is %u, but %s %u", config->spec.ranks, source,
				       ranks);
	config->spec.ranks = ranks;
	return 0;
}

/* Ties each variant to the config of @args, and refuses options that conflict. */
static int finish_config(struct rkp_args *args, struct rkp_err *err)
{
	struct rkp_config *config = &args->config;

	for (unsigned int i = 0; i < config->nr_variants; i++) {
		config->variants[i].config = config;
		rkp_selectors_apply(&args->run.selectors, !config->nr_hosts, &config->variants[i]);
	}
	config->nr_compared = config->nr_variants;

	if (config->nr_hosts &&
	    set_ranks(config, 1 + config->nr_hosts, "this host and the HOSTs make", err))
		return -EINVAL;
	if (!config->compares && config->nr_variants > 1)
		return rkp_usage_error(err, "run takes one back end; compare takes a list");
	if (rkp_given(config, ITERATIONS) && rkp_given(config, DURATION_NS))
		return rkp_usage_error(err, "give either -n or -D, not both");
	if (config->memtype != RKP_MEMTYPE_FIXED &&
	    (rkp_given(config, SENDMEM) || rkp_given(config, RECVMEM)))
		return rkp_usage_error(
			err, "--memtype random and all choose both --sendmem and --recvmem");
	if (config->spec.conn.rdma_cm && (rkp_given(config, MTU) || rkp_given(config, SL) ||
					  rkp_given(config, HOP_LIMIT) || config->pkey))
		return rkp_usage_error(err, "with -R the route sets the MTU, the service level, "
					    "the hop limit and the P_Key");
	return 0;
}

/* One --vary. */
struct axis {
	const struct rkp_option *option;
	struct rkp_strv values;
};

/* @room is how many values there may be, and is divided by how many there are. */
static int parse_axis(const char *text, struct axis *axis, unsigned int *room, struct rkp_err *err)
{
	char *values = strdupa(text), *name = strsep(&values, "=");
	/* Values that are lists themselves need another separator. */
	char separator = strchr(values, '/') ? '/' : ',';

	axis->option = rkp_run_option_find(name);
	if (!axis->option || !(axis->option->flags & RKP_OPT_VARY))
		return rkp_usage_error(err, "'%s' is not an option of a single run", name);
	if (separator == ',' && rkp_check_commas(values, err))
		return -EINVAL;
	for (char *value; (value = rkp_next_item(&values, separator));) {
		if (axis->values.count == *room)
			return rkp_usage_error(
				err, "'%s' exceeds the limit of %u combinations over all back ends",
				value, RKP_MAX_VARIANTS);
		rkp_strv_add(&axis->values, "%s", value);
	}
	if (axis->values.count < 2)
		return rkp_usage_error(err, "give two values or more");
	*room /= axis->values.count;
	return 0;
}

/* Makes combination number @index of @count, in which the last option changes fastest. */
static int combine(const struct rkp_args *args, const struct axis *axes, unsigned int index,
		   unsigned int count, struct rkp_args *copy, struct rkp_err *err)
{
	char *varied = copy->run.varied;
	struct rkp_err why;

	*copy = *args;
	for (const struct axis *axis = axes; axis < axes + args->run.nr_vary; axis++) {
		const char *value;

		count /= axis->values.count;
		value = axis->values.items[index / count % axis->values.count];
		rkp_strcatf(varied, sizeof(copy->run.varied), "%s%s=%s", *varied ? " " : "",
			    axis->option->name, value);
		if (rkp_run_option_replace(copy, axis->option, value, &why))
			return rkp_usage_error(err, "%s: %s", varied, why.text);
	}
	if (finish_config(copy, &why))
		return rkp_usage_error(err, "%s: %s", varied, why.text);
	return 0;
}

static int make_copies(struct rkp_args *args, struct axis *axes, struct rkp_err *err)
{
	unsigned int room = RKP_MAX_VARIANTS / args->config.nr_variants, count = 1;
	struct rkp_run_args *run = &args->run;

	for (unsigned int i = 0; i < run->nr_vary; i++) {
		if (parse_axis(run->vary[i], &axes[i], &room, err))
			return -EINVAL;
		for (unsigned int earlier = 0; earlier < i; earlier++)
			if (axes[earlier].option == axes[i].option)
				return rkp_usage_error(err, "'%s' is varied twice",
						       axes[i].option->name);
		count *= axes[i].values.count;
	}
	run->copies = rkp_nofail(calloc(count ?: 1, sizeof(*run->copies)));
	for (; run->nr_copies < count; run->nr_copies++)
		if (combine(args, axes, run->nr_copies, count, &run->copies[run->nr_copies], err))
			return -EINVAL;
	return 0;
}

/* Each back end gets a variant for each combination, and the first of those is its baseline. */
static int vary(struct rkp_args *args, struct rkp_err *err)
{
	struct axis axes[RKP_MAX_VARIED] = {};
	struct rkp_config *config = &args->config;
	struct rkp_run_args *run = &args->run;
	int ret = make_copies(args, axes, err);

	for (unsigned int i = 0; i < run->nr_vary; i++)
		rkp_strv_clear(&axes[i].values);
	if (ret)
		return ret;

	config->nr_compared = run->nr_copies;
	config->nr_variants *= run->nr_copies;
	for (unsigned int i = 0; i < config->nr_variants; i++) {
		const struct rkp_args *copy = &run->copies[i % run->nr_copies];

		config->variants[i] = copy->config.variants[i / run->nr_copies];
		config->variants[i].varied = copy->run.varied;
	}
	return 0;
}

static int parse(struct rkp_args *args, char *const *argv, struct rkp_err *err)
{
	struct rkp_config *config = &args->config;
	const struct rkp_strv *operands = &args->operands;
	struct rkp_err why;
	int ret;

	config->compares = args->command == &rkp_compare_command;
	config->rounds = config->compares ? COMPARE_ROUNDS : 1;
	config->tcp_port = RKP_DEFAULT_PORT;
	rkp_record_init(&rkp_spec_record, &config->spec);
	config->spec.seed = rkp_random();

	ret = rkp_parse_options(args, argv, err);
	if (ret)
		return ret;

	if (!operands->count && !config->compares)
		return rkp_usage_error(err, "name a test; 'rdmakperf list' has them");
	if (rkp_parse_tests(config, operands->count ? operands->items[0] : "core", err))
		return -EINVAL;
	for (unsigned int i = 0; i < config->nr_tests; i++)
		config->tests[i] = with_immediate(&args->run, config->tests[i]);
	if (rkp_sendrecv_finish(config, err))
		return -EINVAL;
	if (operands->count && rkp_parse_hosts(config, operands->items + 1, err))
		return -EINVAL;
	if (!config->nr_variants && add_default_variants(args, err))
		return -EINVAL;
	if (!args->run.nr_vary && finish_config(args, err))
		return -EINVAL;
	if (args->run.nr_vary && vary(args, &why))
		return rkp_usage_error(err, "--vary: %s", why.text);

	if (config->precision && (args->run.rounds_given || config->nr_compared < 2))
		return rkp_usage_error(err,
				       "--precision is for a comparison, in place of --rounds");
	if (rkp_given(config, DURATION_NS) && !config->spec.duration_ns &&
	    rkp_config_count_cases(config) * config->nr_variants * config->rounds > 1)
		return rkp_usage_error(
			err, "-D 0 never ends, so it is for 'run' with one test, size and round");
	return 0;
}

static int check_config(struct rkp_config *config, struct rkp_launcher *launcher,
			struct rkp_err *err)
{
	config->launcher = launcher;
	if (launcher && config->nr_hosts)
		return rkp_usage_error(err, "under a launcher there is no HOST to name");
	if (launcher && set_ranks(config, launcher->ranks, "the launcher started", err))
		return -EINVAL;
	return rkp_config_check(config, err) ? -EINVAL : 0;
}

static bool may_use_gpu(const struct rkp_config *config)
{
	for (unsigned int i = 0; i < config->nr_variants; i++) {
		const struct rkp_config *own = config->variants[i].config;

		if (!own->spec.user.no_gpu &&
		    (own->memtype != RKP_MEMTYPE_FIXED || rkp_spec_needs_allocator(&own->spec)))
			return true;
	}
	return false;
}

int rkp_args_check(struct rkp_args *args, struct rkp_launcher *launcher, struct rkp_err *err)
{
	struct rkp_err why;

	if (args->config.variants[0].config->nr_gpus && !may_use_gpu(&args->config))
		return rkp_usage_error(err,
				       "--gpu needs device or shared memory, without --no-gpu");
	if (!args->run.nr_copies)
		return check_config(&args->config, launcher, err);

	args->config.launcher = launcher;
	for (unsigned int i = 0; i < args->run.nr_copies; i++) {
		struct rkp_args *copy = &args->run.copies[i];
		bool in_grid = rkp_split_varied(copy->run.varied).count > 1;

		/* Values that do not go together are unsupported, if the baseline can run. */
		if (check_config(&copy->config, launcher, &why) && !(in_grid && i))
			return rkp_usage_error(err, "--vary: %s: %s", copy->run.varied, why.text);
	}
	return 0;
}

static void add_named_backends(struct rkp_report *report, const struct rkp_config *config)
{
	for (unsigned int i = 0; i < config->nr_variants && config->variants_named; i++)
		rkp_report_add_named(report, "backend", config->variants[i].name);
}

/* A case that the user named must be supported. One from a group, range or default need not be. */
static void add_named(struct rkp_report *report, const struct rkp_config *config)
{
	for (unsigned int i = 0; i < config->nr_tests; i++)
		if (config->test_named[i])
			rkp_report_add_named(report, "test", rkp_test_names[config->tests[i]]);
	for (unsigned int i = 0; i < config->nr_sizes; i++)
		if (config->size_named[i])
			rkp_report_add_named_size(report, config->sizes[i]);
	add_named_backends(report, config);
	for (unsigned int i = 0; i < config->nr_variants; i++)
		if (config->variants[i].varied)
			rkp_report_add_named(report, "varied", config->variants[i].varied);
}

static int run_tests(struct rkp_args *args)
{
	struct rkp_launcher launcher = {};
	struct rkp_report report;
	struct rkp_err err;
	int status;

	if (rkp_launcher_enter(&launcher, &err))
		return rkp_command_fail(&err);
	if (rkp_args_check(args, launcher.ranks ? &launcher : NULL, &err))
		goto err_leave;
	if (launcher.rank) {
		rkp_signals_init();
		return rkp_agent_run_launched(&launcher, args->config.spec.timeout_ns);
	}

	args->output.logs_cases = !args->run.in_plan;
	if (args->config.profile && rkp_profile_check(&err))
		goto err_leave;
	if (rkp_report_open(&report, &args->output, args->cmdline, &err))
		goto err_leave;
	rkp_signals_init();
	if (!args->run.in_plan)
		add_named(&report, &args->config);
	else if (args->config.compares)
		add_named_backends(&report, &args->config);
	rkp_report_begin(&report);
	rkp_sweep(&args->config, &report, rkp_report_live_stream(&report), &err);
	status = rkp_report_close(&report, &err);

	/* A launcher kills all ranks when one fails, so the others wait until we have printed. */
	rkp_group_close(&launcher.group, &err);
	return status;

err_leave:
	/* Slurm kills a step in which a process exits without this, and its exit status is lost. */
	status = rkp_command_fail(&err);
	if (launcher.ranks)
		rkp_launcher_leave();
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
	.summary = "run the same tests on several back ends, side by side",
	.description = "By default it runs the group core through user verbs and kernel verbs, in "
		"alternating rounds, and gives their ratio with its 95% interval.\n"
		TESTS_AND_HOSTS,
	.examples = {
		{ "Kernel verbs beside user verbs, on this machine", "" },
		{ "Between two hosts, from 64 bytes to 1 MiB", "write_bw,read_lat node1 -s 64:1M" },
		{ "What sleeping for a completion costs in the kernel",
		  "send_lat --backend kernel --vary poll=spin,event" },
		{ "As many rounds as it takes to know the ratio within 2%",
		  "send_lat node1 --precision 2%" },
	},
	.options = rkp_run_options,
	.bit = RKP_COMPARE_BIT,
	.parse = parse,
	.run = run_tests,
};

const struct rkp_command rkp_run_command = {
	.name = "run",
	.operands = "TESTS [HOST...]",
	.summary = "run tests on one back end, by default the kernel's",
	.description = TESTS_AND_HOSTS,
	.examples = {
		{ "Latency through kernel verbs, with its distribution", "send_lat -H" },
		{ "Bandwidth to a server through user verbs, saved for 'report'",
		  "write_bw node1 --backend verbs -a --output before.json" },
		{ "A minute with every byte checked, and a line each second",
		  "send_bw node1 -D 60 --verify --interval 1" },
		{ "Fail if the tail latency is too high", "read_lat node1 --require 'p99<20us'" },
		{ "Every rank to every rank, over three hosts", "flood_putnbi node1 node2" },
		{ "With no device: what rdmakperf itself costs", "send_lat --backend null" },
	},
	.options = rkp_run_options,
	.bit = RKP_RUN_BIT,
	.not_offered = "this option is only for compare",
	.parse = parse,
	.run = run_tests,
};
