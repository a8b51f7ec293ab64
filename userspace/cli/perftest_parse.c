// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turns perftest's options into a config: its defaults, and what one option does to another. */
#include <math.h>

#include "cli/perftest.h"
#include "engine/verify/payload.h"
#include "group/perftest.h"

/* perftest measures the peak only up to this count. */
#define MAX_PEAK_ITERATIONS 20000

/* There is a source and a sink, and with -b a test may have two sets of QPs. */
#define BUFFERS_PER_QP 4

/* These are the values of --rate_units. */
enum {
	GIGABITS,
	MEBIBYTES,
	MESSAGES,
};

static u32 choose_test(const struct rkp_args *args)
{
	enum rkp_op op = args->perftest.cswap ? RKP_OP_CSWAP : RKP_OP_FADD;
	unsigned int program = args->command->bit;
	bool latency = program & LAT;
	u32 test = 0;

	if (program & SEND)
		op = args->perftest.with_imm ? RKP_OP_SEND_IMM : RKP_OP_SEND;
	else if (program & WRITE)
		op = args->perftest.with_imm ? RKP_OP_WRITE_IMM : RKP_OP_WRITE;
	else if (program & READ)
		op = RKP_OP_READ;
	while (rkp_tests[test].op != op || rkp_test_is_latency(test) != latency)
		test++;
	return test;
}

/* Returns the name of the option that gave @setting, or NULL. */
static const char *unset(struct rkp_args *args, unsigned int setting)
{
	struct rkp_translation *translation = &args->translation;
	const struct rkp_option *option = translation->given[setting];

	translation->given[setting] = NULL;
	translation->values[setting] = NULL;
	if (setting <= RDMAKPERF_A_SPEC_MAX)
		rkp_field_set(&rkp_spec_record.fields[setting], &translation->spec, 0);
	return option ? option->name : NULL;
}

/* Of two options that conflict, perftest silently drops one, and scripts rely on that. */
static void overrule(struct rkp_args *args, unsigned int setting, const struct rkp_option *winner)
{
	if (winner && args->translation.given[setting])
		rkp_perftest_note(args, "--%s overrules --%s", winner->name, unset(args, setting));
}

static void lower(struct rkp_args *args, unsigned int setting, u64 limit)
{
	const struct rkp_translation *translation = &args->translation;

	if (rkp_field_get(&rkp_spec_record.fields[setting], &translation->spec) <= limit)
		return;
	if (translation->given[setting])
		rkp_perftest_note(args, "--%s is lowered to %llu",
				  translation->given[setting]->name, limit);
	rkp_translation_set(args, setting, rkp_strv_add(&args->strings, "%llu", limit));
}

/* Our control messages cannot reverse a test, or run atomics both ways. */
static bool needs_perftest_protocol(const struct rkp_args *args)
{
	const struct rkp_spec *spec = &args->translation.spec;

	return args->config.perftest.reversed ||
	       (rkp_spec_test(spec)->atomic && spec->bidirectional);
}

static void combine_path_options(struct rkp_args *args)
{
	struct rkp_translation *translation = &args->translation;
	const struct rkp_option *rdma_cm = translation->given[SPEC(RDMA_CM)];

	if (args->config.perftest.asks_for_cm)
		rkp_perftest_note(args, "--comm_rdma_cm has no effect, as control is over TCP");
	if (!rdma_cm)
		return;
	args->config.perftest.asks_for_cm = true;
	if (rkp_spec_transport(&translation->spec)->datagram || needs_perftest_protocol(args)) {
		rkp_perftest_note(args, "--%s only chooses the device in this test",
				  unset(args, SPEC(RDMA_CM)));
		return;
	}
	/* The route decides these. */
	overrule(args, SPEC(SL), rdma_cm);
	overrule(args, SPEC(HOP_LIMIT), rdma_cm);
	if (args->config.mtu_limit || args->perftest.pkey_index)
		rkp_perftest_note(args, "--rdma_cm overrules --mtu and --pkey_index");
	args->config.mtu_limit = 0;
	args->perftest.pkey_index = 0;
}

static void combine_output_options(struct rkp_args *args)
{
	struct rkp_translation *translation = &args->translation;
	const char **bandwidth = &translation->values[RKP_SETTING_BANDWIDTH_GATE];
	const char **rate = &translation->values[RKP_SETTING_RATE_GATE];
	struct rkp_perftest_args *perftest = &args->perftest;

	if (perftest->out_json_path && !perftest->out_json)
		rkp_perftest_note(args, "--out_json_file has no effect without --out_json");
	perftest->out_json_path =
		perftest->out_json ? perftest->out_json_path ?: "perftest_out.json" : NULL;
	if (perftest->table.cpu_util && !translation->given[SPEC(DURATION_NS)]) {
		rkp_perftest_note(args, "--cpu_util has no effect without --duration");
		perftest->table.cpu_util = false;
	}
	if (args->command->bit & LAT && (*bandwidth || *rate)) {
		rkp_perftest_note(args, "a latency test has no --limit_bw or --limit_msgrate");
		unset(args, RKP_SETTING_BANDWIDTH_GATE);
		unset(args, RKP_SETTING_RATE_GATE);
	}
	if (*bandwidth)
		*bandwidth = rkp_strv_add(&args->strings, "bw>=%.12g%s", strtod(*bandwidth, NULL),
					  perftest->table.gigabits ? "Gb/s" : "MiB/s");
	if (*rate)
		*rate = rkp_strv_add(&args->strings, "rate>=%.12gM/s", strtod(*rate, NULL));
}

static void combine_run_options(struct rkp_args *args)
{
	struct rkp_translation *translation = &args->translation;
	const struct rkp_option *endless = args->perftest.run_infinitely;

	overrule(args, RKP_SETTING_ALL, endless);
	overrule(args, SPEC(SIZE), translation->given[RKP_SETTING_ALL]);
	overrule(args, SPEC(ITERATIONS), translation->given[SPEC(DURATION_NS)] ?: endless);
	if (args->perftest.rate_limit && args->command->bit & LAT) {
		rkp_perftest_note(args, "a latency test has no --rate_limit");
		args->perftest.rate_limit = 0;
	}
	if (args->perftest.rate_limit && rkp_spec_sleeps(&translation->spec))
		rkp_perftest_note(args, "--rate_limit overrules --%s", unset(args, SPEC(POLL)));
	if (translation->given[SPEC(COMP_VECTOR)] && !rkp_spec_sleeps(&translation->spec))
		rkp_perftest_note(args, "--%s has no effect without --events",
				  unset(args, SPEC(COMP_VECTOR)));
	if (!endless)
		return;

	/* With --run_infinitely, -D is the interval between rows. */
	rkp_translation_set(args, SPEC(INTERVAL_NS), translation->values[SPEC(DURATION_NS)] ?: "5");
	translation->given[SPEC(INTERVAL_NS)] = translation->given[SPEC(DURATION_NS)] ?: endless;
	rkp_translation_set(args, SPEC(DURATION_NS), "0");
}

static void set_queues(struct rkp_args *args, unsigned int program)
{
	const char *const *values = args->translation.values;
	const struct rkp_spec *spec = &args->translation.spec;
	enum rkp_op op = rkp_spec_test(spec)->op;
	u32 cq_mod = 100;

	rkp_translation_default(args, SPEC(POST_LIST), 1);
	rkp_translation_default(args, SPEC(TX_DEPTH),
				program & LAT ? 1 : max(spec->queue.post_list, 128U));
	if (rkp_op_is_send(op) || rkp_op_has_imm(op))
		rkp_translation_default(args, SPEC(RX_DEPTH), 512);
	else if (!spec->verify)
		unset(args, SPEC(RX_DEPTH));
	if (spec->iterations) {
		lower(args, SPEC(TX_DEPTH), max(spec->iterations, spec->queue.post_list));
		lower(args, SPEC(RX_DEPTH), spec->iterations);
	}

	if (spec->queue.post_list > 1)
		cq_mod = spec->queue.post_list;
	else if (program & LAT ||
		 (values[SPEC(SIZE)] && spec->size > 8192 && spec->poll != RDMAKPERF_POLL_EVENT))
		cq_mod = 1;
	rkp_translation_default(args, SPEC(CQ_MOD), cq_mod);
	lower(args, SPEC(CQ_MOD), program & (READ_LAT | ATOMIC_LAT) ? 1 : spec->queue.tx_depth);
}

/* Where perftest's default is that of "run" too, the setting is left unset. */
static void set_defaults(struct rkp_args *args, unsigned int program)
{
	const char *const *values = args->translation.values;
	const struct rkp_spec *spec = &args->translation.spec;
	bool datagram = rkp_spec_transport(spec)->datagram;

	/* Both tools use 8 bytes for an atomic, and the MTU for bandwidth on UD. */
	if (!values[RKP_SETTING_ALL] && !(program & ATOMIC) && !(program & BW && datagram))
		rkp_translation_default(args, SPEC(SIZE), program & LAT ? 2 : SZ_64K);
	if (!values[SPEC(DURATION_NS)])
		rkp_translation_default(args, SPEC(ITERATIONS), program == WRITE_BW ? 5000 : 1000);
	/* perftest never emulates an atomic. */
	if (program & ATOMIC)
		rkp_translation_default(args, SPEC(ONE_SIDED), true);
	rkp_translation_default(args, SPEC(RETRY_COUNT), 7);
	set_queues(args, program);

	if (args->perftest.inline_size)
		args->config.inline_limit = args->perftest.inline_size;
	else if (program == SEND_LAT)
		args->config.inline_limit = datagram ? 188 : 236;
	else if (program == WRITE_LAT)
		args->config.inline_limit = 220;
	else
		rkp_translation_default(args, SPEC(INLINE_SIZE), 0);

	/*
	 * By default perftest has no warm-up, but drops the two worst samples of a latency test. We
	 * drop nothing, so those tests keep the warm-up of "run", as do the timed ones.
	 */
	if (args->translation.given[SPEC(WARMUP)])
		rkp_translation_default(args, SPEC(WARMUP), spec->queue.tx_depth);
	else if (program & BW && values[SPEC(ITERATIONS)])
		rkp_translation_default(args, SPEC(WARMUP), 0);
}

static void set_rate(struct rkp_args *args)
{
	const struct rkp_perftest_args *perftest = &args->perftest;
	struct rkp_config *config = &args->config;
	struct rkp_spec *spec = &config->spec, slowest;
	double limit = perftest->rate_limit;
	u64 pause_ns;

	if (!perftest->software_limit)
		rkp_perftest_note(args, "software keeps the --rate_limit, and not the device");
	if (perftest->rate_unit == MESSAGES)
		spec->rate = (u32)fmin(fmax(limit, 1), RDMAKPERF_MAX_RATE);
	else
		spec->byte_rate =
			(u64)fmin(ceil(limit * (perftest->rate_unit == GIGABITS ? 125e6 : SZ_1M)),
				  1e18);
	spec->burst = perftest->burst ?: spec->queue.tx_depth;

	/* The wait for the next burst, or for a signaled message, must not look like a stall. */
	slowest = *spec;
	slowest.size = config->nr_sizes ? config->sizes[config->nr_sizes - 1] : SZ_4K;
	rkp_spec_set_rate(&slowest);
	pause_ns = ((u64)spec->burst + (u64)spec->queue.cq_mod * spec->qps) * NSEC_PER_SEC /
		   slowest.rate;
	if (!rkp_given(config, TIMEOUT_NS))
		spec->timeout_ns = min(spec->timeout_ns + 2 * pause_ns, RDMAKPERF_MAX_TIMEOUT_NS);
}

/* As in perftest, these mean nothing to a server that sends nothing. */
static const unsigned int for_senders[] = { SPEC(TX_DEPTH), SPEC(POST_LIST), SPEC(CQ_MOD),
					    SPEC(INLINE_SIZE), 0 };

static bool server_sends(const struct rkp_spec *spec)
{
	return spec->bidirectional || rkp_spec_test(spec)->pattern == RKP_PATTERN_PING_PONG;
}

/* Adds the values of @settings, which end with 0, to @digest. Returns whether one was given. */
static bool add_to_digest(u16 *digest, const struct rkp_translation *translation,
			  const unsigned int *settings)
{
	bool given = false;

	for (; *settings; settings++) {
		u64 value = rkp_field_get(&rkp_spec_record.fields[*settings], &translation->spec);

		*digest = rkp_mix(rkp_mix(*digest) + value);
		given |= !!translation->given[*settings];
	}
	return given;
}

/* If digests are equal by chance, the ends still compare their options, and refuse the test. */
static void set_digests(struct rkp_opening *opening, const struct rkp_translation *translation)
{
	static const unsigned int shared[] = { SPEC(TEST),	    SPEC(SIZE),
					       SPEC(ITERATIONS),    SPEC(DURATION_NS),
					       SPEC(INTERVAL_NS),   SPEC(QPS),
					       SPEC(BIDIRECTIONAL), 0 };
	static const unsigned int own[] = { SPEC(RX_DEPTH),
					    SPEC(POLL),
					    SPEC(COMP_VECTOR),
					    SPEC(WARMUP),
					    SPEC(QP_TIMEOUT),
					    SPEC(RETRY_COUNT),
					    SPEC(SL),
					    SPEC(TCLASS),
					    SPEC(HOP_LIMIT),
					    SPEC(USE_OLD_POST_SEND),
					    0 };

	add_to_digest(&opening->shared, translation, shared);
	opening->has_own = add_to_digest(&opening->own, translation, own);
	if (server_sends(&translation->spec))
		opening->has_own |= add_to_digest(&opening->own, translation, for_senders);
}

/* Sets what "run" has no option for. */
static int finish_config(struct rkp_args *args, unsigned int program, struct rkp_err *err)
{
	const struct rkp_perftest_args *perftest = &args->perftest;
	struct rkp_config *config = &args->config;
	struct rkp_spec *spec = &config->spec;
	u8 *opening = &config->perftest.opening.flags;

	config->perftest.enabled = true;
	config->perftest.gigabits = perftest->table.gigabits;
	config->perftest.all_sizes = args->translation.values[RKP_SETTING_ALL];
	spec->mem.strict_ordering = perftest->strict_ordering;
	spec->peak = program & BW && !perftest->no_peak && spec->iterations &&
		     spec->iterations <= MAX_PEAK_ITERATIONS;
	if (spec->duration_ns && perftest->has_margin)
		spec->margin_ns = perftest->margin_ns;
	else
		spec->margin_ns = spec->duration_ns / NSEC_PER_SEC / 4 * NSEC_PER_SEC;
	if (perftest->rate_limit)
		set_rate(args);

	set_digests(&config->perftest.opening, &args->translation);
	if (spec->mem.odp)
		*opening |= RKP_OPENING_ODP;
	if (spec->conn.rdma_cm || !rkp_spec_transport(spec)->reliable || spec->verify)
		*opening |= RKP_OPENING_NEEDS_OURS;
	if (needs_perftest_protocol(args)) {
		if (*opening & RKP_OPENING_NEEDS_OURS)
			return rkp_usage_error(err, "--reversed, and atomics with -b, need RC and "
						    "take no --data_validation");
		*opening |= RKP_OPENING_NEEDS_PERFTEST;
		spec->bare = 1;
	}
	if (!perftest->gpu)
		return 0;

	/* Each end names only its own GPU. */
	*opening |= RKP_OPENING_GPU;
	if (rkp_parse_gpus(config, perftest->gpu, err))
		return -EINVAL;
	config->nr_gpus = 2;
	*config->gpus[1] = '\0';
	args->server.gpu = config->gpus[0];
	return 0;
}

static int parse_server(struct rkp_args *args, struct rkp_err *err)
{
	struct rkp_translation *translation = &args->translation;
	const char **values = translation->values, *allowed = getenv(RKP_ALLOW_VARIABLE);
	const struct rkp_config *config = &args->config;
	u64 size = config->nr_sizes ? config->sizes[config->nr_sizes - 1] : 0;

	if (!server_sends(&translation->spec))
		for (const unsigned int *setting = for_senders; *setting; setting++)
			translation->given[*setting] = NULL;

	/* perftest has no limits, so these allow whatever the server's own options ask for. */
	rkp_translation_default(args, RKP_SETTING_MAX_TIME, RKP_YEAR_NS / NSEC_PER_SEC);
	rkp_translation_default(args, RKP_SETTING_MAX_MEMORY,
				min(SZ_1G + BUFFERS_PER_QP * size * config->spec.qps, BIT_ULL(40)));

	if (!values[RKP_SETTING_ALLOW] && allowed && *allowed)
		values[RKP_SETTING_ALLOW] = allowed;
	if (!values[RKP_SETTING_BIND])
		values[RKP_SETTING_BIND] = args->config.perftest.source;
	translation->port_filter.max_mtu = args->config.mtu_limit;
	return rkp_translate_to_serve(args, err);
}

int rkp_perftest_parse(struct rkp_args *args, char *const *argv, struct rkp_err *err)
{
	struct rkp_translation *translation = &args->translation;
	const struct rkp_port_filter *filter = &translation->port_filter;
	unsigned int program = args->command->bit;
	bool by_address;
	int ret;

	args->output.format = NULL;
	translation->port_filter.place.gid_index = RKP_ANY;
	rkp_translation_set(args, RKP_SETTING_BACKEND, "verbs");
	ret = rkp_translation_parse(args, argv, err);
	if (ret)
		return ret;

	/* With -R and no -d, -i or -x, the address of HOST decides the device. */
	by_address = translation->spec.conn.rdma_cm && !*filter->place.device &&
		     filter->place.port == 1 && !filter->require_gid;
	translation->spec.test = choose_test(args);
	combine_path_options(args);
	combine_output_options(args);
	combine_run_options(args);
	set_defaults(args, program);

	/* A server checks the flags too, so as not to wait for a client that will refuse them. */
	if (rkp_translate_to_run(args, err) || finish_config(args, program, err) ||
	    rkp_args_check(args, NULL, err))
		return -EINVAL;
	if (!translation->host && parse_server(args, err))
		return -EINVAL;
	if (by_address) {
		args->config.port_filter = NULL;
		args->server.port_filter = NULL;
	}
	return 0;
}
