// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* perftest's eight programs: their command lines and defaults, their client and their server. */
#include <math.h>

#include "cli/cli.h"

/* Each program has a bit. */
enum {
	SEND_LAT = BIT(0),
	SEND_BW = BIT(1),
	WRITE_LAT = BIT(2),
	WRITE_BW = BIT(3),
	READ_LAT = BIT(4),
	READ_BW = BIT(5),
	ATOMIC_LAT = BIT(6),
	ATOMIC_BW = BIT(7),

	SEND = SEND_LAT | SEND_BW,
	WRITE = WRITE_LAT | WRITE_BW,
	READ = READ_LAT | READ_BW,
	ATOMIC = ATOMIC_LAT | ATOMIC_BW,
	LAT = SEND_LAT | WRITE_LAT | READ_LAT | ATOMIC_LAT,
	BW = SEND_BW | WRITE_BW | READ_BW | ATOMIC_BW,
};

/* These are the ids of the options that are not settings. */
enum {
	OPT_MARGIN = RKP_NR_SETTINGS,
	OPT_RUN_INFINITELY,
	OPT_ATOMIC_TYPE,
	OPT_OUTPUT,
	OPT_NO_PEAK,
	OPT_VERSION,
	OPT_LACKING,
};

/* This is for the options that need more than rkp_opt_setting(). */
static int opt_special(struct rkp_args *args, const struct rkp_option *option, const char *text,
		       struct rkp_err *err)
{
	static const char *const atomic_types[] = { "FETCH_AND_ADD", "CMP_AND_SWAP" };
	static const char *const rates[] = { "bandwidth", "message_rate" };
	double limit;
	char *end;
	int ret;
	u64 ns;

	switch (option->id) {
	case SPEC(POLL):
		return rkp_opt_setting(args, option, "event", err);
	case SPEC(DURATION_NS):
		/* "run" would take 0 to mean no limit. */
		if (rkp_parse_seconds(text, NSEC_PER_MSEC, RDMAKPERF_MAX_DURATION_NS, &ns, err))
			return -EINVAL;
		return rkp_opt_setting(args, option, text, err);
	case SPEC(WARMUP):
		/* A latency test always warms up. set_defaults() takes the count from -t. */
		if (args->command->bit & BW)
			args->translation.given[option->id] = option;
		return 0;
	case SPEC(INLINE_SIZE):
		ret = rkp_opt_setting(args, option, text, err);
		if (args->command->bit & (READ | ATOMIC) &&
		    args->translation.spec.queue.inline_size)
			return rkp_usage_error(err, "reads and atomics are never inline");
		return ret;
	case RKP_SETTING_BANDWIDTH_GATE:
	case RKP_SETTING_RATE_GATE:
		/* It becomes a requirement later, since its unit depends on --report_gbits. */
		limit = strtod(text, &end);
		if (end == text || *end || !isfinite(limit) || limit < 0)
			return rkp_usage_error(err, "'%s' is not a number such as 90.5", text);
		return rkp_opt_setting(args, option, text, err);
	case RKP_SETTING_SAVE:
		/* The two ends compare whether they have the option, but not the file's name. */
		if (rkp_args_add_file(args, "--save", text, rkp_output_format_find("json"), err))
			return -EINVAL;
		return rkp_opt_setting(args, option, NULL, err);
	case OPT_MARGIN:
		if (strcmp(text, "0") != 0)
			return rkp_usage_error(err, "must be 0, as rdmakperf measures all of -D");
		return 0;
	case OPT_RUN_INFINITELY:
		args->perftest.run_infinitely = option;
		return 0;
	case OPT_ATOMIC_TYPE:
		ret = rkp_parse_choice(text, atomic_types, ARRAY_SIZE(atomic_types), err);
		args->perftest.cswap = ret == 1;
		return min(ret, 0);
	case OPT_OUTPUT:
		if (option->only == LAT) {
			args->perftest.output = RKP_PERFTEST_LATENCY;
			return rkp_parse_choice(text, &option->value, 1, err);
		}
		ret = rkp_parse_choice(text, rates, ARRAY_SIZE(rates), err);
		args->perftest.output = ret ? RKP_PERFTEST_MESSAGE_RATE : RKP_PERFTEST_BANDWIDTH;
		return min(ret, 0);
	case OPT_NO_PEAK:
		return 0;
	case OPT_VERSION:
		return RKP_PARSE_VERSION;
	default:
		return rkp_usage_error(err, "rdmakperf lacks this option of perftest; %s",
				       option->help);
	}
}

/* clang-format off */
#define LACKING(letter, name, value, advice) \
	RKP_OPT(letter, name, value, advice, opt_special, OPT_LACKING, .flags = RKP_OPT_HIDDEN)

static const struct rkp_option options[] = {
	RKP_OPT_HEADING("What to run"),
	SETTING('s', "size", "SIZE", SPEC(SIZE),
		"bytes in a message (latency: 2, bandwidth: 65536, atomics: 8)"),
	SETTING('a', "all", NULL, RKP_SETTING_ALL, "run every power of two from 2 bytes to 8 MiB",
		.only = SEND | WRITE | READ),
	SETTING('n', "iters", "N", SPEC(ITERATIONS),
		"messages on each QP (1000; ib_write_bw: 5000)"),
	RKP_OPT('D', "duration", "SECONDS", "run for this long, in place of -n", opt_special,
		SPEC(DURATION_NS)),
	RKP_OPT('f', "margin", "0", "unmeasured time at each end of -D; it can only be 0",
		opt_special, OPT_MARGIN),
	RKP_OPT(0, "run-infinitely", NULL, "the client prints a row every -D seconds (5), until it "
		"is interrupted", opt_special, OPT_RUN_INFINITELY, .only = BW),
	SETTING('b', "bidirectional", NULL, SPEC(BIDIRECTIONAL),
		"both ends transmit, and the result is the sum", .only = BW & ~ATOMIC),
	RKP_OPT('A', "atomic-type", "FETCH_AND_ADD|CMP_AND_SWAP",
		"atomic operation (FETCH_AND_ADD)", opt_special, OPT_ATOMIC_TYPE, .only = ATOMIC),
	RKP_OPT_BOOL(0, "send-with-imm", "each message carries an immediate", perftest.with_imm,
		     .only = SEND),
	RKP_OPT_BOOL(0, "write-with-imm", "each message carries an immediate", perftest.with_imm,
		     .only = WRITE),
	RKP_OPT(0, "perform-warm-up", NULL, "first send one queue of uncounted messages",
		opt_special, SPEC(WARMUP)),
	SETTING(0, "data-validation", NULL, SPEC(VERIFY),
		"check every byte of every message, within the measured time"),

	RKP_OPT_HEADING("Device and path"),
	RKP_OPTS_DEVICE(),
	RKP_OPT('x', "gid-index", "N", "this end's GID index (chosen by the route)", rkp_opt_place,
		RDMAKPERF_A_PLACE_GID_INDEX),
	SETTING('p', "port", "N", RKP_SETTING_PORT, "TCP port (18515)"),
	SETTING('c', "connection", "NAME", SPEC(CONNECTION), "transport (RC)",
		.flags = RKP_OPT_CHOICES),
	SETTING('m', "mtu", "SIZE", SPEC(MTU), "path MTU (the smaller MTU of the two ports)"),
	SETTING('R', "rdma-cm", NULL, SPEC(RDMA_CM), "connect through rdma_cm"),
	SETTING('S', "sl", "N", SPEC(SL), "service level (0)"),
	SETTING('T', "tos", "N", SPEC(TCLASS), "IP type of service (0)"),
	SETTING(0, "tclass", "N", SPEC(TCLASS), "traffic class, the same as --tos (0)"),
	SETTING('L', "hop-limit", "N", SPEC(HOP_LIMIT), "hop limit (64)"),
	SETTING('u', "qp-timeout", "N", SPEC(QP_TIMEOUT), "retransmit after 4 us * 2^N (14)"),
	SETTING(0, "retry-count", "N", SPEC(RETRY_COUNT), "retransmissions before an error (7)"),

	RKP_OPT_HEADING("Queues"),
	SETTING('q', "qp", "N", SPEC(QPS), "number of QPs (1)"),
	SETTING('t', "tx-depth", "N", SPEC(TX_DEPTH),
		"messages in flight on a QP (latency: 1, bandwidth: 128)"),
	SETTING('r', "rx-depth", "N", SPEC(RX_DEPTH), "receives kept posted on a QP (512)"),
	SETTING('l', "post-list", "N", SPEC(POST_LIST),
		"messages in one post of a bandwidth test (1)"),
	SETTING('Q', "cq-mod", "N", SPEC(CQ_MOD),
		"request a completion for one message in N (bandwidth up to 8 KiB: 100, else 1)"),
	RKP_OPT('I', "inline-size", "SIZE", "largest inline message (send and write latency: about "
		"220, if the device can; else 0)", opt_special, SPEC(INLINE_SIZE)),
	SETTING('o', "outs", "N", SPEC(OUTS),
		"reads or atomics outstanding on a QP (the device's limit)", .only = READ | ATOMIC),
	RKP_OPT('e', "events", NULL, "sleep until a completion arrives", opt_special, SPEC(POLL)),
	SETTING(0, "use-old-post-send", NULL, SPEC(USE_OLD_POST_SEND),
		"use ibv_post_send(), even where there are newer calls"),

	RKP_OPT_HEADING("Output"),
	RKP_OPT_BOOL(0, "report-gbits", "give bandwidth in Gb/s, not MiB/s", perftest.gigabits),
	/* perftest takes any abbreviation, and this one is in many scripts. */
	RKP_OPT_BOOL(0, "report-gbit", NULL, perftest.gigabits, .flags = RKP_OPT_HIDDEN),
	RKP_OPT(0, "output", "latency", "print only the mean latency", opt_special,
		OPT_OUTPUT, .only = LAT),
	RKP_OPT(0, "output", "bandwidth|message_rate", "print only the bandwidth, or the message "
		"rate", opt_special, OPT_OUTPUT, .only = BW),
	RKP_OPT_BOOL(0, "out-json", "also write the last row as perftest's JSON",
		     perftest.out_json),
	RKP_OPT_STRING(0, "out-json-file", "FILE", "file for --out-json (perftest_out.json)",
		       perftest.out_json_path),
	RKP_OPT('w', "limit-bw", "N", "fail below this bandwidth, in the table's unit", opt_special,
		RKP_SETTING_BANDWIDTH_GATE, .only = BW),
	RKP_OPT('y', "limit-msgrate", "N", "fail below N million messages a second", opt_special,
		RKP_SETTING_RATE_GATE, .only = BW),
	RKP_OPT('N', "noPeak", NULL, "do not measure the peak bandwidth, as rdmakperf never does",
		opt_special, OPT_NO_PEAK),
	RKP_OPT_BOOL('F', "CPU-freq", "do not warn about the CPU's frequency governor",
		     output.ignore_governor),
	RKP_OPT('V', "version", NULL, "print the version", opt_special, OPT_VERSION),

	RKP_OPT_HEADING("Not in perftest"),
	SETTING(0, "backend", "NAME", RKP_SETTING_BACKEND,
		"kernel, verbs, or a pair such as kernel:verbs (verbs)"),
	RKP_OPT(0, "save", "FILE", "the client also writes the results for 'rdmakperf report'",
		opt_special, RKP_SETTING_SAVE),
	SETTING(0, "poll", "NAME", SPEC(POLL), "how to wait for a completion (spin; yield on a "
		"software provider)", .flags = RKP_OPT_CHOICES),
	SETTING(0, "cpu", "LIST", RKP_SETTING_CPU,
		"CPUs to poll on, the client's first (separate cores near the device)"),
	SETTING(0, "pkey", "KEY", RKP_SETTING_PKEY,
		"InfiniBand partition, such as 0x8001 (the port's first)"),
	RKP_OPTS_SERVER(),
	SETTING(0, "max-memory", "SIZE", RKP_SETTING_MAX_MEMORY,
		"the server's memory limit for one test (1G)"),

	/* These are refused with advice. The rest of perftest's options are refused as unknown. */
	LACKING('H', "report-histogram", NULL,
		"use --save FILE, and then 'rdmakperf report FILE -H'"),
	LACKING('U', "report-unsorted", NULL, "it keeps a histogram, which --save FILE writes"),
	LACKING('C', "report-cycles", NULL, "it reads a clock, and counts no cycles"),
	LACKING('z', "comm-rdma-cm", NULL, "the control connection is always TCP"),
	LACKING('W', "report-counters", "LIST", "--save FILE has every port counter that changed"),
	LACKING(0, "cpu-util", NULL, "--save FILE has the CPU time for each message"),
	LACKING(0, "report-both", NULL, "--save FILE has each end's own results"),
	LACKING(0, "reversed", NULL, "swap the client and the server"),
	LACKING(0, "pkey-index", "N", "name the partition with --pkey KEY"),
	LACKING(0, "pin-cores", "LIST", "use --cpu LIST, or taskset"),
	LACKING(0, "rate-limit", "N", "see --rate in 'rdmakperf run --help'"),
	LACKING(0, "use-cuda", "N", "see --sendmem in 'rdmakperf run --help'"),
	LACKING(0, "ipv6", NULL, "choose the GID with -x"),
	LACKING(0, "ipv6-addr", NULL,
		"the server listens on IPv6 too, so give such an address as HOST"),
	{},
};

/* clang-format on */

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

/* Of two options that conflict, perftest silently drops one, and scripts rely on that. */
static void overrule(struct rkp_args *args, unsigned int setting, const struct rkp_option *winner)
{
	struct rkp_translation *translation = &args->translation;

	if (!winner || !translation->given[setting])
		return;
	rkp_strv_add(&args->notes, "as in perftest, --%s overrules --%s", winner->name,
		     translation->given[setting]->name);
	translation->given[setting] = NULL;
	translation->values[setting] = NULL;
}

/* Translates the options whose meaning depends on others. */
static int combine_options(struct rkp_args *args, struct rkp_err *err)
{
	struct rkp_translation *translation = &args->translation;
	struct rkp_perftest_args *perftest = &args->perftest;
	const struct rkp_option *endless = perftest->run_infinitely;
	const char **bandwidth = &translation->values[RKP_SETTING_BANDWIDTH_GATE];
	const char **rate = &translation->values[RKP_SETTING_RATE_GATE];

	if (perftest->out_json_path && !perftest->out_json)
		return rkp_usage_error(err, "--out-json-file needs --out-json");
	if (perftest->out_json && !perftest->out_json_path)
		perftest->out_json_path = "perftest_out.json";

	overrule(args, SPEC(SIZE), translation->given[RKP_SETTING_ALL]);
	overrule(args, SPEC(ITERATIONS), translation->given[SPEC(DURATION_NS)]);
	if (*bandwidth)
		*bandwidth = rkp_strv_add(&args->strings, "bw>=%.12g%s", strtod(*bandwidth, NULL),
					  perftest->gigabits ? "Gb/s" : "MiB/s");
	if (*rate)
		*rate = rkp_strv_add(&args->strings, "rate>=%.12gM/s", strtod(*rate, NULL));
	if (!endless)
		return 0;

	/* With --run_infinitely, -D is the interval between rows. */
	if (translation->values[RKP_SETTING_ALL] || translation->values[SPEC(BIDIRECTIONAL)])
		return rkp_usage_error(err, "--%s takes neither -a nor -b", endless->name);
	overrule(args, SPEC(ITERATIONS), endless);
	rkp_translation_set(args, SPEC(INTERVAL_NS), translation->values[SPEC(DURATION_NS)] ?: "5");
	translation->given[SPEC(INTERVAL_NS)] = translation->given[SPEC(DURATION_NS)] ?: endless;
	rkp_translation_set(args, SPEC(DURATION_NS), "0");
	return 0;
}

/* Where perftest's default is that of "run" too, the setting is left unset. */
static void set_defaults(struct rkp_args *args)
{
	const char *const *values = args->translation.values;
	const struct rkp_spec *spec = &args->translation.spec;
	bool datagram = rkp_spec_transport(spec)->datagram;
	enum rkp_op op = rkp_spec_test(spec)->op;
	unsigned int program = args->command->bit;
	u64 max_depth = U64_MAX;
	u32 cq_mod;

	/* Both tools use 8 bytes for an atomic, and the MTU for bandwidth on UD. */
	if (!values[RKP_SETTING_ALL] && !(program & ATOMIC) && !(program & BW && datagram))
		rkp_translation_default(args, SPEC(SIZE), program & LAT ? 2 : SZ_64K);
	if (values[SPEC(DURATION_NS)]) {
		rkp_translation_default(args, RKP_SETTING_MAX_TIME, RKP_YEAR_NS / NSEC_PER_SEC);
	} else {
		rkp_translation_default(args, SPEC(ITERATIONS), program == WRITE_BW ? 5000 : 1000);
		max_depth = spec->iterations;
	}
	/* perftest never emulates an atomic. */
	if (program & ATOMIC)
		rkp_translation_default(args, SPEC(ONE_SIDED), true);
	rkp_translation_default(args, SPEC(RETRY_COUNT), 7);

	rkp_translation_default(args, SPEC(POST_LIST), 1);
	rkp_translation_default(args, SPEC(TX_DEPTH), program & LAT ? 1 : min(max_depth, 128ULL));
	if (rkp_op_is_send(op) || rkp_op_has_imm(op))
		rkp_translation_default(args, SPEC(RX_DEPTH), min(max_depth, 512ULL));

	if (spec->queue.post_list > 1)
		cq_mod = spec->queue.post_list;
	else if (program & LAT ||
		 (values[SPEC(SIZE)] && spec->size > 8192 && spec->poll != RDMAKPERF_POLL_EVENT))
		cq_mod = 1;
	else
		cq_mod = min(spec->queue.tx_depth, 100U);
	rkp_translation_default(args, SPEC(CQ_MOD), cq_mod);

	if (program == SEND_LAT)
		args->config.inline_limit = datagram ? 188 : 236;
	else if (program == WRITE_LAT)
		args->config.inline_limit = 220;
	else
		rkp_translation_default(args, SPEC(INLINE_SIZE), 0);

	/*
	 * By default perftest has no warm-up, but drops the two worst samples of a latency test and
	 * the margins of a timed one. We drop nothing, so those tests keep the warm-up of "run".
	 */
	if (args->translation.given[SPEC(WARMUP)])
		rkp_translation_default(args, SPEC(WARMUP), spec->queue.tx_depth);
	else if (program & BW && values[SPEC(ITERATIONS)])
		rkp_translation_default(args, SPEC(WARMUP), 0);
}

static int parse(struct rkp_args *args, char *const *argv, struct rkp_err *err)
{
	struct rkp_translation *translation = &args->translation;
	const struct rkp_port_filter *filter = &translation->port_filter;
	int ret;

	args->output.format = NULL;
	translation->port_filter.place.gid_index = RKP_ANY;
	rkp_translation_set(args, RKP_SETTING_BACKEND, "verbs");
	ret = rkp_translation_parse(args, argv, err);
	if (ret)
		return ret;
	if (combine_options(args, err))
		return -EINVAL;
	translation->spec.test = choose_test(args);
	set_defaults(args);

	/* A server checks the flags too, so as not to wait for a client that will refuse them. */
	if (rkp_translate_to_run(args, err) || rkp_args_check(args, NULL, err))
		return -EINVAL;
	if (!translation->host && rkp_translate_to_serve(args, err))
		return -EINVAL;

	/* With -R and no -d, -i or -x, the address of HOST decides the device. */
	if (translation->spec.conn.rdma_cm && !*filter->place.device && filter->place.port == 1 &&
	    !filter->require_gid) {
		args->config.port_filter = NULL;
		args->server.port_filter = NULL;
	}
	return 0;
}

/* Besides the spec, the two ends must agree on these settings. The "head" note carries them. */
static const char *const head_keys[RKP_NR_SETTINGS] = {
	[RKP_SETTING_BACKEND] = "backend",
	[RKP_SETTING_ALL] = "all",
	[RKP_SETTING_CPU] = "cpu",
	[RKP_SETTING_PKEY] = "pkey",
	[RKP_SETTING_BANDWIDTH_GATE] = "limit_bw",
	[RKP_SETTING_RATE_GATE] = "limit_msgrate",
	[RKP_SETTING_SAVE] = "save",
};

/*
 * A script may read the table of either end, so the client sends its server a note for the head of
 * the table, for each row, and for its end.
 */
struct perftest {
	struct rkp_args *args;
	struct rkp_perftest_table table;
	struct rkp_observer observer; /* these two are for the client */
	struct rkp_report report;
};

/* Takes the reference to @value. */
static void send_note(struct rkp_session *session, const char *key, struct json_object *value)
{
	struct json_object *note = rkp_json_object();

	rkp_json_put(note, key, value);
	rkp_session_send_note(session, json_object_to_json_string(note));
	json_object_put(note);
}

static void client_point_start(struct rkp_observer *observer, struct rkp_session *session,
			       const struct rkp_result *result)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	const char *const *values = perftest->args->translation.values;
	struct json_object *endpoint, *head;

	if (perftest->table.columns)
		return;
	endpoint = rkp_endpoint_to_json(result, 0);
	rkp_perftest_begin(&perftest->table, &result->spec, endpoint);
	json_object_put(endpoint);

	head = rkp_json_object();
	rkp_json_put(head, "spec", rkp_json_from_record(&rkp_spec_record, &result->spec));
	rkp_json_put(head, "endpoint", rkp_endpoint_to_json(result, 1));
	for (unsigned int setting = 0; setting < RKP_NR_SETTINGS; setting++)
		if (head_keys[setting] && values[setting])
			rkp_json_put_text(head, head_keys[setting], values[setting]);
	send_note(session, "head", head);
}

/* The server cannot receive notes during a run, so only the client prints these rows. */
static void client_interval(struct rkp_observer *observer, const struct rkp_result *result,
			    const struct rkp_interval *interval)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	struct json_object *row = rkp_perftest_row(result, interval);

	rkp_perftest_add_row(&perftest->table, row);
	json_object_put(row);
}

static void client_point_done(struct rkp_observer *observer, struct rkp_session *session,
			      const struct rkp_result *result)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	struct json_object *row;

	if (perftest->args->perftest.run_infinitely)
		return;
	row = rkp_perftest_row(result, NULL);
	if (!row)
		return;
	rkp_perftest_add_row(&perftest->table, row);
	send_note(session, "row", row);
	if (result->total.lost)
		rkp_log("%llu messages of %u bytes were lost, and are not counted",
			result->total.lost, result->spec.size);
}

static void client_sweep_done(struct rkp_observer *observer, struct rkp_session *session,
			      struct rkp_err *status)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	const struct rkp_err *cause = NULL;
	struct rkp_err err;

	if (!perftest->table.columns)
		return;
	rkp_print_scheduling(perftest->report.doc, stderr);
	if (rkp_perftest_end(&perftest->table, &err) && !status->outcome)
		cause = &err;

	/* -w and -y are checked while the server is connected, so it gets our exit status. */
	rkp_report_apply_gates(&perftest->report);
	rkp_report_conclude(&perftest->report, cause, status);
	send_note(session, "end", rkp_json_object());
}

/* Scripts wait for the banner before they start the client. */
static void server_listening(void *context)
{
	struct perftest *perftest = context;

	if (perftest->table.output == RKP_PERFTEST_TABLE)
		puts("\n************************************\n"
		     "* Waiting for client to connect... *\n"
		     "************************************");
	fflush(stdout);
}

static int server_begin_table(struct perftest *perftest, struct json_object *head,
			      struct rkp_err *err)
{
	struct rkp_translation *translation = &perftest->args->translation;
	struct rkp_spec_error why;
	struct rkp_spec spec;
	int ret;

	if (!rkp_json_to_record(rkp_json_get(head, "spec"), &rkp_spec_record, &spec) ||
	    rkp_spec_validate(&spec, &why))
		return rkp_err_set(err, RKP_ERROR, "the client's note is malformed");

	/* This client is one of perftest's programs, and so must be the same one. */
	translation->test_given = true;
	ret = rkp_translation_check_spec(translation, &spec, RKP_UNSUPPORTED, err);
	if (ret)
		return ret;
	for (unsigned int setting = 0; setting < RKP_NR_SETTINGS; setting++) {
		const char *key = head_keys[setting];

		if (key && translation->given[setting] &&
		    (!rkp_json_get(head, key) ||
		     strcmp(rkp_json_get_text(head, key), translation->values[setting]) != 0))
			return rkp_translation_mismatch(translation, setting, RKP_UNSUPPORTED, err);
	}
	rkp_perftest_begin(&perftest->table, &spec, rkp_json_get(head, "endpoint"));
	return 0;
}

static int server_take_note(void *context, const char *text, struct rkp_err *err)
{
	struct json_object *note = json_tokener_parse(text);
	struct perftest *perftest = context;
	int ret = 0;

	if (!perftest->table.columns) {
		ret = server_begin_table(perftest, rkp_json_get(note, "head"), err);
	} else {
		if (rkp_json_get(note, "row"))
			rkp_perftest_add_row(&perftest->table, rkp_json_get(note, "row"));
		if (rkp_json_get(note, "end"))
			ret = rkp_perftest_end(&perftest->table, err);
	}
	json_object_put(note);
	return ret;
}

/* A client that has sent no note is "run" or "compare", and has not been checked yet. */
static int server_check_run(void *context, const struct rkp_job_args *job, struct rkp_err *err)
{
	struct perftest *perftest = context;
	struct rkp_args *args = perftest->args;

	if (perftest->table.columns)
		return 0;
	if (args->perftest.out_json || args->perftest.output != RKP_PERFTEST_TABLE)
		return rkp_err_set(err, RKP_ERROR,
				   "the server's --out_json and --output need a client that is an "
				   "ib_* command too");
	return rkp_translation_check_job(&args->translation, job, err);
}

static int run(struct rkp_args *args)
{
	struct perftest perftest = {
		.args = args,
		.table = { .output = args->perftest.output, .gigabits = args->perftest.gigabits },
		.observer.point_start = client_point_start,
		.observer.interval = client_interval,
		.observer.point_done = client_point_done,
		.observer.sweep_done = client_sweep_done,
	};
	struct rkp_err err;

	if (rkp_file_open(&perftest.table.json_file, "--out-json", args->perftest.out_json_path,
			  &err))
		return rkp_command_fail(&err);
	if (!args->translation.host) {
		args->server.context = &perftest;
		args->server.listening = server_listening;
		args->server.check_run = server_check_run;
		args->server.take_note = server_take_note;
		return rkp_serve_command.run(args);
	}

	if (rkp_report_open(&perftest.report, &args->output, args->cmdline, &err))
		return rkp_command_fail(&err);
	args->config.observer = &perftest.observer;
	rkp_signals_init();
	rkp_report_begin(&perftest.report);
	rkp_sweep(&args->config, &perftest.report, stderr, &err);
	return rkp_report_close(&perftest.report, &err);
}

/* clang-format off */
#define LAT_EXAMPLES \
	{ "The server, on node1", "-d mlx5_0 -F" }, \
	{ "Its client", "-d mlx5_0 -F node1" }, \
	{ "The same through kernel verbs, with both ends run as root", \
	  "-d mlx5_0 -F --backend kernel node1" }

#define BW_EXAMPLES \
	{ "The server, on node1", "-d mlx5_0 -q 4 -D 10 --report_gbits" }, \
	{ "Its client", "-d mlx5_0 -q 4 -D 10 --report_gbits node1" }, \
	{ "Through kernel verbs, with both ends run as root", "-d mlx5_0 --backend kernel node1" }

#define PROGRAM(program_name, op, kind, what) { \
	.name = (program_name), \
	.operands = "[HOST]", \
	.summary = "stand in for perftest: " what, \
	.description = "With no HOST it is the server, which serves one client and exits. Give " \
		"both the same flags; both print perftest's table. The other end has to be " \
		"rdmakperf too. In long names, _ is the same as -. A flag of perftest's that is " \
		"not listed here is refused.", \
	.examples = { kind##_EXAMPLES }, \
	.options = options, \
	.bit = op##_##kind, \
	.not_offered = "not an option of this test", \
	.parse = parse, \
	.run = run, \
}

const struct rkp_command rkp_perftest_commands[RKP_NR_PERFTEST_COMMANDS] = {
	PROGRAM("ib_send_lat", SEND, LAT, "send latency"),
	PROGRAM("ib_send_bw", SEND, BW, "send bandwidth"),
	PROGRAM("ib_write_lat", WRITE, LAT, "write latency"),
	PROGRAM("ib_write_bw", WRITE, BW, "write bandwidth"),
	PROGRAM("ib_read_lat", READ, LAT, "read latency"),
	PROGRAM("ib_read_bw", READ, BW, "read bandwidth"),
	PROGRAM("ib_atomic_lat", ATOMIC, LAT, "atomic latency"),
	PROGRAM("ib_atomic_bw", ATOMIC, BW, "atomic bandwidth"),
};
