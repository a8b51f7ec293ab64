// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "cli/ib_options.h"

#define SPEC(attr) RDMAKPERF_A_SPEC_##attr

#define TAKE(name)                                                                        \
	static int name(void *context, const struct rkp_option *option, const char *text, \
			struct rkp_err *err)

/* A program is one operation and one kind. */
enum {
	SEND = BIT(0),
	WRITE = BIT(1),
	READ = BIT(2),
	ATOMIC = BIT(3),
	LAT = BIT(4),
	BW = BIT(5),
	ANY_OP = SEND | WRITE | READ | ATOMIC,
	ANY_KIND = LAT | BW,
};

static struct rkp_ib_options *self(void *context)
{
	return context;
}

TAKE(take_switch)
{
	self(context)->switches[option->detail] = option;
	return 0;
}

TAKE(take_events)
{
	return rkp_take_setting(context, option, "event", err);
}

TAKE(take_duration)
{
	u64 ns;

	/* To "run", 0 is endless. */
	if (rkp_parse_seconds(text, NSEC_PER_MSEC, rkp_spec_record.fields[SPEC(DURATION_NS)].max,
			      &ns, err))
		return -1;
	return rkp_take_setting(context, option, text, err);
}

TAKE(take_margin)
{
	if (!strcmp(text, "0"))
		return 0;
	return rkp_err_set(err, RKP_USAGE,
			   "rdmakperf measures all of -D, so the margin can only be 0");
}

TAKE(take_inline)
{
	if (rkp_take_setting(context, option, text, err))
		return -1;
	if (self(context)->program & (READ | ATOMIC) &&
	    self(context)->translation.spec.queue.inline_size)
		return rkp_err_set(err, RKP_USAGE, "reads and atomics are never inline");
	return 0;
}

/* Its unit is known only once all options are. */
TAKE(take_limit)
{
	char *end;
	double limit = strtod(text, &end);

	if (end == text || *end || !isfinite(limit) || limit < 0)
		return rkp_err_set(err, RKP_USAGE, "'%s' is not a number such as 90.5", text);
	return rkp_take_setting(context, option, text, err);
}

TAKE(take_atomic_type)
{
	static const char *const names[] = { "FETCH_AND_ADD", "CMP_AND_SWAP" };
	u64 index;
	int ret = rkp_parse_choice(text, names, ARRAY_SIZE(names), &index, err);

	self(context)->swaps = index;
	return ret;
}

TAKE(take_output)
{
	static const char *const names[] = { "bandwidth", "message_rate", "latency" };
	unsigned int first = self(context)->program & LAT ? 2 : 0;
	u64 index;
	int ret = rkp_parse_choice(text, names + first, first ? 1 : 2, &index, err);

	self(context)->output = RKP_PERFTEST_BANDWIDTH + first + index;
	return ret;
}

TAKE(take_json_path)
{
	self(context)->json_path = text;
	return 0;
}

TAKE(take_save_path)
{
	self(context)->save_path = text;
	return rkp_take_setting(context, option, NULL, err);
}

TAKE(take_version)
{
	puts("Version: rdmakperf " RKP_VERSION);
	exit(0);
}

TAKE(refuse_foreign)
{
	return rkp_err_set(err, RKP_USAGE, "it is not an option of this test");
}

#define FOR(programs, ...)          \
	{                           \
		programs,           \
		{                   \
			__VA_ARGS__ \
		}                   \
	}
#define ALL(...) FOR(ANY_OP | ANY_KIND, __VA_ARGS__)
#define BANDWIDTH(...) FOR(ANY_OP | BW, __VA_ARGS__)

/* clang-format off */
static const struct {
	unsigned int programs;
	struct rkp_option option;
} known[] = {
	ALL('d', "ib-dev", "NAME", "this end's device (the first found)", rkp_take_place,
	    RDMAKPERF_A_PLACE_DEVICE),
	ALL('i', "ib-port", "N", "its port (1)", rkp_take_place, RDMAKPERF_A_PLACE_PORT),
	ALL('x', "gid-index", "N", "its GID index (by the route)", rkp_take_place,
	    RDMAKPERF_A_PLACE_GID_INDEX),
	ALL('p', "port", "N", "TCP port (18515)", rkp_take_setting, RKP_SETTING_PORT),
	ALL('c', "connection", "RC|UC|UD", "transport (RC)", rkp_take_setting, SPEC(CONNECTION)),
	ALL('m', "mtu", "SIZE", "path MTU (the ports')", rkp_take_setting, SPEC(MTU)),
	ALL('R', "rdma-cm", NULL, "connect through rdma_cm", rkp_take_setting, SPEC(RDMA_CM)),
	ALL('S', "sl", "N", "service level (0)", rkp_take_setting, SPEC(SL)),
	ALL('T', "tos", "N", "IP type of service (0)", rkp_take_setting, SPEC(TCLASS)),
	ALL(0, "tclass", "N", "traffic class, which is the same", rkp_take_setting, SPEC(TCLASS)),
	ALL('L', "hop-limit", "N", "hop limit (64)", rkp_take_setting, SPEC(HOP_LIMIT)),
	ALL('u', "qp-timeout", "N", "retransmit after 4 us times 2 to this power (14)",
	    rkp_take_setting, SPEC(QP_TIMEOUT)),
	ALL(0, "retry-count", "N", "retransmissions before an error (7)", rkp_take_setting,
	    SPEC(RETRY_COUNT)),

	ALL('s', "size", "SIZE", "bytes in a message (latency: 2, bandwidth: 65536, atomics: 8)",
	    rkp_take_setting, SPEC(SIZE)),
	FOR(SEND | WRITE | READ | ANY_KIND, 'a', "all", NULL,
	    "every power of two from 2 bytes to 8 MiB", rkp_take_setting, RKP_SETTING_ALL),
	ALL('n', "iters", "N", "messages on each QP (1000; ib_write_bw: 5000)", rkp_take_setting,
	    SPEC(ITERATIONS)),
	ALL('D', "duration", "SECONDS", "run for this long instead", take_duration,
	    SPEC(DURATION_NS)),
	ALL('f', "margin", "0", "unmeasured time at each end of it: none", take_margin, 0),
	BANDWIDTH(0, "run-infinitely", NULL, "the client prints a row every -D seconds (5), until "
		  "it is interrupted", take_switch, RKP_IB_ENDLESS),
	ALL(0, "perform-warm-up", NULL, "first send one queue of uncounted messages", take_switch,
	    RKP_IB_WARM_UP),
	FOR(SEND | WRITE | READ | BW, 'b', "bidirectional", NULL,
	    "both ends transmit; the figure is the sum", rkp_take_setting, SPEC(BIDIRECTIONAL)),
	FOR(SEND | ANY_KIND, 0, "send-with-imm", NULL, "each message carries an immediate",
	    take_switch, RKP_IB_WITH_IMM),
	FOR(WRITE | ANY_KIND, 0, "write-with-imm", NULL, "each message carries an immediate",
	    take_switch, RKP_IB_WITH_IMM),
	FOR(ATOMIC | ANY_KIND, 'A', "atomic-type", "FETCH_AND_ADD|CMP_AND_SWAP",
	    "operation (FETCH_AND_ADD)", take_atomic_type, 0),
	ALL(0, "data-validation", NULL, "check every byte of every message, on the clock",
	    rkp_take_setting, SPEC(VERIFY)),

	ALL('q', "qp", "N", "QPs (1)", rkp_take_setting, SPEC(QPS)),
	ALL('t', "tx-depth", "N", "messages in flight on a QP (latency: 1, bandwidth: 128)",
	    rkp_take_setting, SPEC(TX_DEPTH)),
	ALL('r', "rx-depth", "N", "receives kept posted on a QP (512)", rkp_take_setting,
	    SPEC(RX_DEPTH)),
	ALL('l', "post-list", "N", "messages in one post, for bandwidth (1)", rkp_take_setting,
	    SPEC(POST_LIST)),
	ALL('Q', "cq-mod", "N", "one completion in this many messages (bandwidth up to 8 KiB: 100, "
	    "else 1)", rkp_take_setting, SPEC(CQ_MOD)),
	ALL('I', "inline-size", "SIZE", "largest inline message (send and write latency: about "
	    "220, if the device can; else 0)", take_inline, SPEC(INLINE_SIZE)),
	FOR(READ | ATOMIC | ANY_KIND, 'o', "outs", "N",
	    "requests outstanding on a QP (the device's limit)", rkp_take_setting, SPEC(OUTS)),
	ALL('e', "events", NULL, "sleep until a completion comes", take_events, SPEC(POLL)),
	ALL(0, "use-old-post-send", NULL, "keep to ibv_post_send()", rkp_take_setting,
	    SPEC(USE_OLD_POST_SEND)),

	ALL(0, "report-gbits", NULL, "bandwidth in Gb/s, not MiB/s", take_switch, RKP_IB_GIGABITS),
	/* perftest takes any abbreviation, and this one is in many scripts. */
	ALL(0, "report-gbit", NULL, NULL, take_switch, RKP_IB_GIGABITS),
	ALL('N', "noPeak", NULL, "no peak bandwidth, which is never measured anyway", take_switch,
	    RKP_IB_NO_PEAK),
	ALL('F', "CPU-freq", NULL, "do not warn of the CPU's governor", take_switch,
	    RKP_IB_ANY_FREQUENCY),
	FOR(ANY_OP | LAT, 0, "output", "latency", "print only the mean", take_output, 0),
	BANDWIDTH(0, "output", "bandwidth|message_rate", "print only that number", take_output, 0),
	ALL(0, "out-json", NULL, "also write the last row as perftest's JSON", take_switch,
	    RKP_IB_JSON),
	ALL(0, "out-json-file", "FILE", "where to (perftest_out.json)", take_json_path, 0),
	BANDWIDTH('w', "limit-bw", "N", "fail below this bandwidth, in the table's unit",
		  take_limit, RKP_SETTING_BANDWIDTH_GATE),
	BANDWIDTH('y', "limit-msgrate", "N", "fail below this many million messages a second",
		  take_limit, RKP_SETTING_RATE_GATE),
	ALL('V', "version", NULL, "print the version", take_version, 0),

	ALL(0, "backend", "NAME", "kernel, verbs, or a pair such as kernel:verbs (verbs)",
	    rkp_take_setting, RKP_SETTING_BACKEND),
	ALL(0, "save", "FILE", "the client also writes a result for 'rdmakperf report'",
	    take_save_path, RKP_SETTING_SAVE),
	ALL(0, "poll", "MODE", "as for run", rkp_take_setting, SPEC(POLL)),
	ALL(0, "cpu", "LIST", "as for run", rkp_take_setting, RKP_SETTING_CPU),
	ALL(0, "pkey", "KEY", "as for run", rkp_take_setting, RKP_SETTING_PKEY),
	ALL(0, "timeout", "SECONDS", "as for run", rkp_take_setting, SPEC(TIMEOUT_NS)),
	ALL(0, "allow", "CIDR,...", "as for serve; clients on an attached subnet need none",
	    rkp_take_setting, RKP_SETTING_ALLOW),
	ALL(0, "bind", "ADDRESS", "as for serve", rkp_take_setting, RKP_SETTING_BIND),
	ALL(0, "max-memory", "SIZE", "as for serve", rkp_take_setting, RKP_SETTING_MAX_MEMORY),
};

/* Those of perftest's for which there is advice. The rest are refused as unknown. */
static const struct {
	char letter;
	const char *name, *value, *advice;
} lacking[] = {
	{ 'H', "report-histogram", NULL, "use --save FILE, and then 'rdmakperf report FILE -H'" },
	{ 'U', "report-unsorted", NULL, "it keeps a histogram, which --save FILE writes" },
	{ 'C', "report-cycles", NULL, "it reads a clock, and counts no cycles" },
	{ 'z', "comm-rdma-cm", NULL, "the two ends always meet over TCP" },
	{ 'W', "report-counters", "LIST", "--save FILE has every port counter that moved" },
	{ 0, "cpu-util", NULL, "--save FILE has the CPU time for each message" },
	{ 0, "report-both", NULL, "--save FILE has each end's own figures" },
	{ 0, "reversed", NULL, "swap the client and the server" },
	{ 0, "pkey-index", "N", "name the partition with --pkey KEY" },
	{ 0, "pin-cores", "LIST", "use --cpu LIST, or taskset" },
	{ 0, "rate-limit", "N", "see --rate in 'rdmakperf run --help'" },
	{ 0, "use-cuda", "N", "see --sendmem in 'rdmakperf run --help'" },
	{ 0, "ipv6", NULL, "choose the GID with -x" },
	{ 0, "ipv6-addr", NULL, "the server listens on IPv6 too, so give such an address as HOST" },
};

/* clang-format on */

TAKE(refuse_lacking)
{
	return rkp_err_set(err, RKP_USAGE, "rdmakperf lacks this option of perftest; %s",
			   lacking[option->detail].advice);
}

static bool is_for(unsigned int programs, unsigned int program)
{
	return (programs & program) == program;
}

/* Of two options with one name the first counts, so those of other programs come last. */
static void build_table(struct rkp_option *table, unsigned int program)
{
	static_assert(ARRAY_SIZE(known) + ARRAY_SIZE(lacking) <= RKP_MAX_OPTIONS, "room");

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (is_for(known[i].programs, program))
			*table++ = known[i].option;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		const struct rkp_option *other = &known[i].option;

		if (!is_for(known[i].programs, program))
			*table++ = (struct rkp_option){ other->letter, other->name,    other->value,
							NULL,	       refuse_foreign, 0 };
	}
	for (size_t i = 0; i < ARRAY_SIZE(lacking); i++)
		*table++ = (struct rkp_option){ lacking[i].letter, lacking[i].name,
						lacking[i].value,  NULL,
						refuse_lacking,	   i };
}

static unsigned int program_of(const char *name)
{
	static const char *const parts[] = { "_send", "_write", "_read", "_atomic", "_lat", "_bw" };
	unsigned int program = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		program |= strstr(name, parts[i]) ? BIT(i) : 0;
	return program;
}

static u32 test_of(const struct rkp_ib_options *options)
{
	bool immediate = options->switches[RKP_IB_WITH_IMM];
	enum rkp_op op = options->swaps ? RKP_OP_CSWAP : RKP_OP_FADD;
	u32 test = 0;

	if (options->program & SEND)
		op = immediate ? RKP_OP_SEND_IMM : RKP_OP_SEND;
	else if (options->program & WRITE)
		op = immediate ? RKP_OP_WRITE_IMM : RKP_OP_WRITE;
	else if (options->program & READ)
		op = RKP_OP_READ;
	while (rkp_tests[test].op != op || rkp_test_is_latency(test) != !!(options->program & LAT))
		test++;
	return test;
}

/* Scripts rely on perftest dropping one of two, which it does without a word. */
static void overrule(struct rkp_translation *translation, unsigned int setting,
		     const struct rkp_option *winner)
{
	if (!winner || !translation->typed[setting])
		return;
	rkp_log("as in perftest, --%s overrules --%s", winner->name,
		translation->typed[setting]->name);
	translation->typed[setting] = NULL;
	translation->values[setting] = NULL;
}

static int make_endless(struct rkp_translation *translation, const struct rkp_option *option,
			struct rkp_err *err)
{
	if (translation->values[RKP_SETTING_ALL] || translation->values[SPEC(BIDIRECTIONAL)])
		return rkp_err_set(err, RKP_USAGE, "--%s takes neither -a nor -b", option->name);
	overrule(translation, SPEC(ITERATIONS), option);
	rkp_translation_set(translation, SPEC(INTERVAL_NS), "%s",
			    translation->values[SPEC(DURATION_NS)] ?: "5");
	translation->typed[SPEC(INTERVAL_NS)] = translation->typed[SPEC(DURATION_NS)] ?: option;
	rkp_translation_set(translation, SPEC(DURATION_NS), "0");
	return 0;
}

static void make_gate(struct rkp_translation *translation, unsigned int setting, const char *figure,
		      const char *unit)
{
	if (translation->values[setting])
		rkp_translation_set(translation, setting, "%s>=%.12g%s", figure,
				    strtod(translation->values[setting], NULL), unit);
}

static int reconcile(struct rkp_ib_options *options, struct rkp_err *err)
{
	struct rkp_translation *translation = &options->translation;

	if (options->json_path && !options->switches[RKP_IB_JSON])
		return rkp_err_set(err, RKP_USAGE, "--out-json-file needs --out-json");
	overrule(translation, SPEC(SIZE), translation->typed[RKP_SETTING_ALL]);
	overrule(translation, SPEC(ITERATIONS), translation->typed[SPEC(DURATION_NS)]);
	make_gate(translation, RKP_SETTING_BANDWIDTH_GATE, "bw",
		  options->switches[RKP_IB_GIGABITS] ? "Gb/s" : "MiB/s");
	make_gate(translation, RKP_SETTING_RATE_GATE, "rate", "M/s");
	if (options->switches[RKP_IB_ENDLESS])
		return make_endless(translation, options->switches[RKP_IB_ENDLESS], err);
	return 0;
}

/* What is left unset is as "run" has it: 8 bytes for an atomic, and the MTU on UD. */
static void default_work(struct rkp_translation *translation, unsigned int program)
{
	bool datagrams = translation->spec.conn.connection == RDMAKPERF_TRANSPORT_UD;

	if (!translation->values[RKP_SETTING_ALL] && !(program & ATOMIC) &&
	    !(program & BW && datagrams))
		rkp_translation_default(translation, SPEC(SIZE), program & LAT ? 2 : SZ_64K);
	if (translation->values[SPEC(DURATION_NS)])
		rkp_translation_set(translation, RKP_SETTING_MAX_TIME, "%uh", 366 * 24);
	else
		rkp_translation_default(translation, SPEC(ITERATIONS),
					program == (WRITE | BW) ? 5000 : 1000);
	/* perftest's atomics are the device's own. */
	if (program & ATOMIC)
		rkp_translation_default(translation, SPEC(ONE_SIDED), true);
	rkp_translation_default(translation, SPEC(RETRY_COUNT), 7);
}

static u32 default_cq_mod(const struct rkp_translation *translation, unsigned int program)
{
	const struct rkp_spec *spec = &translation->spec;
	bool large = translation->values[SPEC(SIZE)] && spec->size > 8192;

	if (spec->queue.post_list > 1)
		return spec->queue.post_list;
	if (program & LAT || (large && spec->poll != RDMAKPERF_POLL_EVENT))
		return 1;
	return min(spec->queue.tx_depth, 100U);
}

static void default_queues(struct rkp_translation *translation, unsigned int program)
{
	const struct rkp_spec *spec = &translation->spec;
	u64 most = translation->values[SPEC(ITERATIONS)] ? spec->iterations : U64_MAX;

	rkp_translation_default(translation, SPEC(POST_LIST), 1);
	rkp_translation_default(translation, SPEC(TX_DEPTH), program & LAT ? 1 : min(most, 128ULL));
	rkp_translation_default(translation, SPEC(CQ_MOD), default_cq_mod(translation, program));
	if (rkp_op_is_send(rkp_tests[spec->test].op) || rkp_op_has_imm(rkp_tests[spec->test].op))
		rkp_translation_default(translation, SPEC(RX_DEPTH), min(most, 512ULL));
}

static void default_inline(struct rkp_ib_options *options)
{
	bool datagrams = options->translation.spec.conn.connection == RDMAKPERF_TRANSPORT_UD;

	if (options->program == (SEND | LAT))
		options->inline_limit = datagrams ? 188 : 236;
	else if (options->program == (WRITE | LAT))
		options->inline_limit = 220;
	else
		rkp_translation_default(&options->translation, SPEC(INLINE_SIZE), 0);
}

/*
 * perftest has none, but drops the two worst samples of a latency test and the margins of
 * a timed one. Here nothing is dropped, so those keep the warm-up of "run".
 */
static void default_warm_up(struct rkp_ib_options *options)
{
	struct rkp_translation *translation = &options->translation;

	if (options->program & LAT)
		return;
	translation->typed[SPEC(WARMUP)] = options->switches[RKP_IB_WARM_UP];
	if (options->switches[RKP_IB_WARM_UP])
		rkp_translation_default(translation, SPEC(WARMUP),
					translation->spec.queue.tx_depth);
	else if (translation->values[SPEC(ITERATIONS)])
		rkp_translation_default(translation, SPEC(WARMUP), 0);
}

void rkp_parse_ib_options(const struct rkp_command *command, char **argv,
			  struct rkp_ib_options *options)
{
	static struct rkp_option table[RKP_MAX_OPTIONS + 1];
	struct rkp_translation *translation = &options->translation;
	struct rkp_err err;

	options->program = program_of(command->name);
	translation->values[RKP_SETTING_PORT] = "18515";
	translation->values[RKP_SETTING_BACKEND] = rkp_verbs_backend.name;
	translation->offer.place = (struct rkp_place){ .port = 1, .gid_index = RKP_ANY };
	build_table(table, options->program);
	options->host = *rkp_parse_options(command, table, argv, options, 1);
	if (reconcile(options, &err))
		rkp_exit_with(&err);

	options->json_path = options->json_path ?: "perftest_out.json";
	translation->spec.test = test_of(options);
	default_work(translation, options->program);
	default_queues(translation, options->program);
	default_inline(options);
	default_warm_up(options);
}
