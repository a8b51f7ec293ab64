// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The options of "run" and "compare": one row for each, and what it sets in the config. */
#include "cli/cli.h"

/* These are the ids of the options that are not settings. */
enum {
	OPT_VARY = RKP_NR_SETTINGS,
	OPT_ROUNDS,
	OPT_PRECISION,
	OPT_TYPES,
	OPT_COUNTS,
	OPT_RECV_COUNT,
	OPT_LAYOUTS,
	OPT_REPEAT,
	OPT_QUIRKS,
};

static int opt_spec(struct rkp_args *args, const struct rkp_option *option, const char *text,
		    struct rkp_err *err)
{
	args->config.given[option->id] = true;
	return rkp_parse_field(text, &rkp_spec_record.fields[option->id], &args->config.spec, err);
}

static int opt_selector(struct rkp_args *args, const struct rkp_option *option, const char *text,
			struct rkp_err *err)
{
	return rkp_parse_selector(&args->run.selectors, option->id, text, err);
}

static int opt_memtype(struct rkp_args *args, const struct rkp_option *option, const char *text,
		       struct rkp_err *err)
{
	const char *names[RKP_NR_MEMORIES + 2] = { [RKP_NR_MEMORIES] = "random", "all" };
	struct rkp_config *config = &args->config;
	int choice;

	memcpy(names, rkp_memory_names, sizeof(rkp_memory_names));
	choice = rkp_parse_choice(text, names, ARRAY_SIZE(names), err);
	if (choice < 0)
		return choice;
	if (choice >= RKP_NR_MEMORIES) {
		config->memtype = choice == RKP_NR_MEMORIES ? RKP_MEMTYPE_RANDOM : RKP_MEMTYPE_ALL;
		return 0;
	}
	config->memtype = RKP_MEMTYPE_FIXED;
	config->spec.mem.sendmem = choice;
	config->spec.mem.recvmem = choice;
	rkp_given(config, SENDMEM) = true;
	rkp_given(config, RECVMEM) = true;
	return 0;
}

static int opt_quirks(struct rkp_args *args, const struct rkp_option *option, const char *text,
		      struct rkp_err *err)
{
	const char *names[RKP_NR_QUIRKS + 2] = { [RKP_NR_QUIRKS] = "none", "auto" };
	struct rkp_config *config = &args->config;

	for (int i = 0; i < RKP_NR_QUIRKS; i++)
		names[i] = rkp_quirks[i].name;
	config->quirks = 0;
	config->no_quirks = false;
	for (char *rest = strdupa(text), *name; (name = strsep(&rest, ","));) {
		int choice = rkp_parse_choice(name, names, ARRAY_SIZE(names), err);

		if (choice < 0)
			return choice;
		if (choice < RKP_NR_QUIRKS)
			config->quirks |= BIT(choice);
		else
			config->no_quirks = choice == RKP_NR_QUIRKS;
	}
	return 0;
}

static int opt_moderation(struct rkp_args *args, const struct rkp_option *option, const char *text,
			  struct rkp_err *err)
{
	struct rkp_cq_params *cq = &args->config.spec.cq;
	char *count, *us;

	cq->cq_moderation_count = 0;
	cq->cq_moderation_us = 0;
	cq->cq_moderation = RDMAKPERF_MODERATION_FIXED;
	if (rkp_same_name(text, "auto"))
		cq->cq_moderation = RDMAKPERF_MODERATION_AUTO;
	else if (rkp_same_name(text, "adaptive"))
		cq->cq_moderation = RDMAKPERF_MODERATION_ADAPTIVE;
	else if (!rkp_same_name(text, "off") &&
		 (rkp_split_pair(strdupa(text), ':', &count, &us) != 2 ||
		  rkp_parse_u32(count, 0, UINT16_MAX, &cq->cq_moderation_count, err) ||
		  rkp_parse_u32(us, 0, UINT16_MAX, &cq->cq_moderation_us, err)))
		return rkp_usage_error(
			err,
			"'%s' is not auto, adaptive, off, or a count and microseconds up to 65535, such as 16:8",
			text);
	return 0;
}

/* This is for the options that need more than opt_spec(). */
static int opt_config(struct rkp_args *args, const struct rkp_option *option, const char *text,
		      struct rkp_err *err)
{
	const struct rkp_field *fields = rkp_spec_record.fields;
	struct rkp_config *config = &args->config;
	double percent;
	char *rest, *kind;

	switch (option->id) {
	case SPEC(SIZE):
		return rkp_parse_sizes(config, text ?: "2:8M", err);
	case SPEC(POLL):
		return opt_spec(args, option, "event", err);
	case SPEC(INJECT):
		rest = strdupa(text);
		kind = strsep(&rest, ":");
		if (!rest || rkp_parse_field(kind, &fields[SPEC(INJECT)], &config->spec, err) ||
		    config->spec.inject == RDMAKPERF_INJECT_NONE)
			return rkp_usage_error(
				err, "'%s' is not payload:N or imm:N, or for sendrecv gap:N", text);
		config->spec.verify = true;
		return rkp_parse_field(rest, &fields[SPEC(INJECT_AT)], &config->spec, err);
	case RKP_SETTING_BACKEND:
		config->variants_named = true;
		return rkp_parse_variants(config, text, err);
	case RKP_SETTING_PORT:
		return rkp_parse_u16(text, &config->tcp_port, err);
	case RKP_SETTING_PKEY:
		return rkp_parse_u16(text, &config->pkey, err);
	case RKP_SETTING_GPU:
		return rkp_parse_gpus(config, text, err);
	case RKP_SETTING_CPU:
		return rkp_parse_cpus(config, text, err);
	case OPT_VARY:
		if (!strchr(text, '='))
			return rkp_usage_error(err, "'%s' is not like poll=spin,yield", text);
		if (!strncmp(text, "backend=", strlen("backend="))) {
			config->variants_named = true;
			return rkp_parse_variants(config, strchr(text, '=') + 1, err);
		}
		/* The values are applied later, to copies of the finished arguments. */
		if (args->run.nr_vary == RKP_MAX_VARIED)
			return rkp_usage_error(err, "'%s' exceeds the limit of %u varied options",
					       text, RKP_MAX_VARIED);
		args->run.vary[args->run.nr_vary++] = text;
		return 0;
	case OPT_ROUNDS:
		args->run.rounds_given = true;
		return rkp_parse_u32(text, 1, RKP_MAX_ROUNDS, &config->rounds, err);
	case OPT_PRECISION:
		percent = strtod(text, &rest);
		if (!(percent >= 0.01 && percent <= 50) ||
		    strcmp(rest + strspn(rest, " "), "%") != 0)
			return rkp_usage_error(err, "'%s' is not from 0.01%% to 50%%, such as 2%%",
					       text);
		config->precision = percent / 100;
		return 0;
	case OPT_TYPES:
		return rkp_parse_datatypes(&config->sendrecv, text, err);
	case OPT_COUNTS:
		return rkp_parse_counts(&config->sendrecv, text, err);
	case OPT_LAYOUTS:
		return rkp_parse_layouts(&config->sendrecv, text, err);
	case OPT_RECV_COUNT:
		return rkp_parse_u32(text, 1, SZ_1G, &config->sendrecv.recv_count, err);
	default:
		return rkp_parse_u32(text, 1, RKP_MAX_LAYOUTS, &config->sendrecv.repeat, err);
	}
}

/* clang-format off */

/* These rows set an attribute of the spec, which gives the syntax and the range of the value. */
#define ATTR(letter, name, value, attr, help, more) \
	RKP_OPT(letter, name, value, help, opt_spec, SPEC(attr), .flags = RKP_OPT_VARY | (more))
#define PARAM(letter, name, value, attr, help) ATTR(letter, name, value, attr, help, 0)
#define FLAG(letter, name, attr, help) ATTR(letter, name, NULL, attr, help, 0)
#define CHOICE(letter, name, attr, help) ATTR(letter, name, "NAME", attr, help, RKP_OPT_CHOICES)
#define SIZES(name, attr, help) ATTR(0, name, "SIZES", attr, help, RKP_OPT_NUMBERS)
#define ALIAS(letter, name, attr) ATTR(letter, name, "N", attr, NULL, RKP_OPT_HIDDEN)

#define SENDRECV(name, value, what, more, help) \
	RKP_OPT(0, name, value, help, opt_config, OPT_##what, .flags = (more))

const struct rkp_option rkp_run_options[] = {
	RKP_OPT_HEADING("What to run"),
	RKP_OPT(0, "backend", "LIST", "kernel, verbs, hbldv, null, kernel-null, or a pair such as "
		"kernel:verbs, client first (run: kernel; compare: verbs,kernel)", opt_config,
		RKP_SETTING_BACKEND),
	RKP_OPT(0, "vary", "OPTION=A,B", "compare these values of an option, such as "
		"mtu=1024,4096; repeat it for every combination, up to 64",
		opt_config, OPT_VARY, .flags = RKP_OPT_NUMBERS, .only = RKP_COMPARE_BIT),
	RKP_OPT('s', "size", "SIZE", "bytes in a message: 4k, 8,64,1M, or 2:8M by doubling "
		"(latency: 8, bandwidth: 64k)", opt_config, SPEC(SIZE),
		.flags = RKP_OPT_VARY | RKP_OPT_NUMBERS),
	RKP_OPT('a', "all", NULL, "run every power of two from 2 bytes to 8 MiB", opt_config,
		SPEC(SIZE)),
	PARAM('n', "iterations", "N", ITERATIONS,
	      "messages on each QP, in each direction and round (as many as fit in -D)"),
	PARAM('D', "duration", "SECONDS", DURATION_NS,
	      "time for each round; 0 runs until interrupted (1 over all rounds)"),
	RKP_OPT(0, "rounds", "N", "rounds of each result (run: 1, compare: 8)", opt_config,
		OPT_ROUNDS),
	RKP_OPT(0, "precision", "PERCENT%", "run as many rounds as it takes to know the ratio this "
		"closely", opt_config, OPT_PRECISION, .only = RKP_COMPARE_BIT),
	PARAM(0, "warmup", "N", WARMUP,
	      "uncounted messages on each QP before each round (up to 128)"),
	PARAM(0, "rate", "N", RATE,
	      "send N messages a second, and time each from when it was due (no limit)"),
	FLAG('b', "bidirectional", BIDIRECTIONAL, "both ends transmit in a bandwidth test"),
	RKP_OPT_BOOL(0, "send-with-imm", "run the send_imm tests in place of the send tests",
		     run.send_with_imm),
	RKP_OPT_BOOL(0, "write-with-imm", "run the write_imm tests in place of the write tests",
		     run.write_with_imm),
	PARAM(0, "seed", "N", SEED,
	      "seed for payloads, immediates and the order of rounds (random)"),
	PARAM(0, "timeout", "SECONDS", TIMEOUT_NS, "fail after this long with no progress (10)"),

	RKP_OPT_HEADING("Checks and output"),
	FLAG(0, "verify", VERIFY, "check every byte of every message"),
	RKP_OPT(0, "inject", "payload:N|imm:N|gap:N", "corrupt message N to test verification",
		opt_config, SPEC(INJECT), .flags = RKP_OPT_VARY),
	RKP_OPTS_RESULTS(),
	RKP_OPT_BOOL(0, "profile", "run one more round under perf, and show the time of a message "
		     "by symbol", config.profile),
	PARAM(0, "interval", "SECONDS", INTERVAL_NS,
	      "also report this often during a test (never)"),

	RKP_OPT_HEADING("Devices and path"),
	RKP_OPT('d', "ib-dev", "NAME[:NAME]", "RDMA device, or the client's and the server's, or "
		"A,B,C for the ranks of each host in turn, or one for each back end, as in "
		"verbs=A,hbldv=B (the fastest that reaches the peer)",
		opt_selector, RKP_SELECT_DEVICE, .flags = RKP_OPT_VARY),
	RKP_OPT('i', "ib-port", "N[:N]", "device port, for each end or back end as in -d "
		"(the fastest that reaches the peer)",
		opt_selector, RKP_SELECT_PORT, .flags = RKP_OPT_VARY),
	RKP_OPT('x', "gid-index", "N[:N]", "GID index, in the forms of -i (chosen by the route)",
		opt_selector, RKP_SELECT_GID, .flags = RKP_OPT_VARY),
	RKP_OPT('p', "port", "N", "the server's TCP port (18520)", opt_config, RKP_SETTING_PORT),
	CHOICE('c', "connection", CONNECTION, "transport (RC)"),
	PARAM('m', "mtu", "SIZE", MTU, "path MTU (the smaller MTU of the two ports)"),
	FLAG('R', "rdma-cm", RDMA_CM, "connect through rdma_cm, as iWARP always does"),
	PARAM('S', "sl", "N", SL, "service level (0)"),
	PARAM(0, "tclass", "N", TCLASS,
	      "traffic class, or IP type of service (0; with -R, the port's default)"),
	PARAM(0, "hop-limit", "N", HOP_LIMIT, "hop limit, or IP time to live (64)"),
	RKP_OPT(0, "pkey", "KEY", "InfiniBand partition, such as 0x8001 (the port's first)",
		opt_config, RKP_SETTING_PKEY, .flags = RKP_OPT_VARY),
	PARAM('u', "qp-timeout", "N", QP_TIMEOUT, "retransmit after 4 us * 2^N (14)"),
	PARAM(0, "retry-count", "N", RETRY_COUNT, "retransmissions before an error (6)"),

	RKP_OPT_HEADING("Queues and CPUs"),
	PARAM(0, "lanes", "N", LANES, "threads at each end, each with its own QPs and CQ (1)"),
	PARAM('q', "qps", "N", QPS, "QPs in each lane, for each peer (1)"),
	PARAM('t', "tx-depth", "N", TX_DEPTH,
	      "messages in flight on a QP (up to 128, or 32 in some latency tests)"),
	PARAM('r', "rx-depth", "N", RX_DEPTH, "receives kept posted on a QP (up to 512)"),
	PARAM('l', "post-list", "N", POST_LIST,
	      "messages in one post of a bandwidth test (a quarter of -t, up to 32)"),
	PARAM('Q', "cq-mod", "N", CQ_MOD,
	      "request a completion for one message in N (a quarter of -t, up to 32)"),
	PARAM('I', "inline-size", "SIZE", INLINE_SIZE,
	      "largest message that is sent inline (64, if the device can)"),
	PARAM('o', "outs", "N", OUTS,
	      "reads and atomics outstanding on a QP (the device's limit, up to 128)"),
	CHOICE(0, "poll", POLL,
	       "how to wait for a completion (spin; yield on a software provider)"),
	RKP_OPT('e', "events", NULL, "sleep until a completion arrives, as --poll event does",
		opt_config, SPEC(POLL)),
	FLAG(0, "cq-pool", CQ_POOL, "share a CQ from the RDMA core's pool, as NVMe-oF does"),
	PARAM(0, "comp-vector", "N", COMP_VECTOR,
	      "completion vector of the first lane (one on each lane's CPU)"),
	RKP_OPT(0, "cq-moderation", "N:US|adaptive|off", "raise an event only after N completions "
		"or US microseconds (auto: as the device is set up)", opt_moderation,
		SPEC(CQ_MODERATION), .flags = RKP_OPT_VARY),
	RKP_OPT(0, "cpu", "LIST", "CPUs to poll on, such as 2,3 or 4-11, starting with the "
		"client's lanes (separate cores near the device)", opt_config, RKP_SETTING_CPU,
		.flags = RKP_OPT_VARY | RKP_OPT_NUMBERS),
	FLAG(0, "use-old-post-send", USE_OLD_POST_SEND,
	     "use ibv_post_send() and ibv_poll_cq(), even where there are newer calls"),
	RKP_OPT(0, "quirks", "LIST", "faults to avoid besides those known of the driver, which "
		"none leaves out (auto)", opt_quirks, OPT_QUIRKS, .flags = RKP_OPT_VARY),

	RKP_OPT_HEADING("Memory"),
	CHOICE(0, "lkey", LKEY, "send from an MR, or map each message for the local DMA lkey (mr)"),
	CHOICE(0, "sendmem", SENDMEM, "memory that messages are sent from (reg_host)"),
	CHOICE(0, "recvmem", RECVMEM, "memory that messages are received into (reg_host)"),
	RKP_OPT(0, "memtype", "KIND|random|all", "set both --sendmem and --recvmem, or use a "
		"random pair for each result, or all 16 pairs", opt_memtype, .flags = RKP_OPT_VARY),
	FLAG(0, "stage-send", STAGE_SEND,
	     "send through a bounce buffer, even if the NIC can reach --sendmem"),
	FLAG(0, "stage-recv", STAGE_RECV,
	     "receive through a bounce buffer, even if the NIC can reach --recvmem"),
	RKP_OPT(0, "gpu", "LIST", "GPUs by index or bus address, for the ranks in turn, starting "
		"with the client (the nearest to the device)", opt_config, RKP_SETTING_GPU,
		.flags = RKP_OPT_VARY),
	FLAG(0, "odp", ODP, "register reg_host memory for on-demand paging, on verbs"),
	FLAG(0, "no-gpu", NO_GPU, "use a udmabuf for device memory, and no GPU"),
	PARAM(0, "pipeline-threshold", "SIZE", PIPELINE_THRESHOLD,
	      "largest message that is bounced in one piece (128k)"),
	PARAM(0, "pipeline-buffers", "N", PIPELINE_BUFFERS,
	      "chunks of a pipelined message in flight (4)"),
	PARAM(0, "pipeline-buffer-size", "SIZE", PIPELINE_BUFFER_SIZE,
	      "bytes in a chunk of a pipelined message (1M)"),

	RKP_OPT_HEADING("SGE lists"),
	SIZES("iov", IOV, "send each message from an SGE list, such as 64,4k,1k (one buffer)"),
	PARAM(0, "iov-stride", "SIZE", IOV_STRIDE,
	      "distance between the starts of the entries of --iov (no gaps)"),
	SIZES("recv-iov", RECV_IOV, "receive each message into this SGE list (as --iov)"),
	PARAM(0, "recv-iov-stride", "SIZE", RECV_IOV_STRIDE,
	      "distance between the starts of the entries of --recv-iov (no gaps)"),
	PARAM(0, "max-sge", "N", MAX_SGE,
	      "copy an SGE list of more than N entries into one buffer (the device's limit)"),

	RKP_OPT_HEADING("Datatypes"),
	SENDRECV("typelist", "TYPES", TYPES, 0,
		 "element types of sendrecv (" RKP_DEFAULT_TYPES ")"),
	SENDRECV("counts", "LIST", COUNTS, RKP_OPT_NUMBERS,
		 "elements in a message of sendrecv (" RKP_DEFAULT_COUNTS ")"),
	SENDRECV("recvcnt", "N", RECV_COUNT, 0,
		 "elements in every second receive of sendrecv (twice the count)"),
	SENDRECV("testsizes", "MIN,MAX", LAYOUTS, 0, "bounds on the number of layouts, which is "
		 "64000/count + 1 (" RKP_DEFAULT_LAYOUTS ")"),
	SENDRECV("repeat", "N", REPEAT, 0, "multiply the number of layouts by N (1)"),
	PARAM(0, "first-layout", "N", FIRST_LAYOUT,
	      "start sendrecv at layout N, to repeat a failure (0)"),

	RKP_OPT_HEADING("Atomics"),
	FLAG(0, "one-sided", ONE_SIDED, "never emulate an atomic on the target's CPU"),
	FLAG(0, "emulate", EMULATE, "emulate every atomic on the target's CPU"),
	FLAG(0, "shared-word", SHARED_WORD, "aim all atomics of a bandwidth test at one word"),

	RKP_OPT_HEADING("Tags and streams"),
	FLAG(0, "wildcard", WILDCARD, "post tagged receives that match any tag"),
	FLAG(0, "probe", PROBE, "post a tagged receive only after its message has arrived"),
	PARAM(0, "eager-limit", "SIZE", EAGER_LIMIT,
	      "largest tagged message that needs no rendezvous (8k)"),
	PARAM(0, "recv-size", "SIZE", RECV_SIZE,
	      "bytes in a receive of the stream and pipeline tests (as -s; pipeline: twice -s)"),
	FLAG(0, "recv-data", RECV_DATA, "read a stream from the receive buffers, with no copy"),

	RKP_OPT_HEADING("Floods"),
	PARAM(0, "ranks", "N", RANKS, "ranks of a flood on this machine (2)"),
	FLAG(0, "no-self", NO_SELF, "no rank of a flood sends to itself"),

	RKP_OPT_HEADING("Storage"),
	CHOICE(0, "registration", REGISTRATION,
	       "register memory for each I/O, or once, or copy through registered memory (each)"),
	PARAM(0, "in-capsule", "SIZE", IN_CAPSULE, "largest write that is sent in its command (0)"),
	PARAM(0, "split", "SIZE", SPLIT,
	      "split an I/O into commands of this size (what one registration covers)"),
	PARAM(0, "rwmixread", "PERCENT", RWMIXREAD, "reads in io_rw_lat and io_rw_bw (50)"),
	CHOICE(0, "invalidate", INVALIDATE, "which end invalidates the MR of an I/O (remote)"),
	CHOICE(0, "registrar", REGISTRAR, "how the memory of an I/O is registered (auto)"),
	FLAG(0, "srq", SRQ, "the QPs of an I/O target share a receive queue"),
	FLAG(0, "breakdown", BREAKDOWN, "show the time of each phase of an I/O"),

	/* MPICH has these names for a single value. */
	SENDRECV("type", "TYPE", TYPES, RKP_OPT_HIDDEN, NULL),
	SENDRECV("count", "N", COUNTS, RKP_OPT_HIDDEN | RKP_OPT_NUMBERS, NULL),
	SENDRECV("sendcnt", "N", COUNTS, RKP_OPT_HIDDEN | RKP_OPT_NUMBERS, NULL),
	SENDRECV("testsize", "N", LAYOUTS, RKP_OPT_HIDDEN, NULL),
	/* These are perftest's names, where ours differ. */
	ALIAS(0, "iters", ITERATIONS),
	ALIAS(0, "qp", QPS),
	ALIAS('T', "tos", TCLASS),
	{},
};

/* clang-format on */

const struct rkp_option *rkp_run_option_find(const char *name)
{
	for (const struct rkp_option *option = rkp_run_options; *name && option->name; option++)
		if (rkp_same_name(name, option->name) || (*name == option->letter && !name[1]))
			return option;
	return NULL;
}

int rkp_run_option_replace(struct rkp_args *args, const struct rkp_option *option, const char *text,
			   struct rkp_err *err)
{
	static const char *const states[] = { "off", "on" };
	struct rkp_config *config = &args->config;
	bool is_size = option->parse == opt_config && option->id == SPEC(SIZE);
	unsigned int nr_sizes = config->nr_sizes;
	int ret;

	if (!option->value) {
		ret = rkp_parse_choice(text, states, ARRAY_SIZE(states), err);
		if (ret < 0)
			return ret;
		rkp_field_set(&rkp_spec_record.fields[option->id], &config->spec, ret);
		return 0;
	}

	/* These two options would append to their lists. */
	if (option->id == RKP_SETTING_CPU)
		config->nr_cpus = 0;
	if (is_size)
		config->nr_sizes = 0;
	ret = option->parse(args, option, text, err);
	if (ret)
		return ret;

	if (option->parse == opt_memtype && config->memtype != RKP_MEMTYPE_FIXED)
		return rkp_usage_error(err, "each value must be one kind of memory");
	if (is_size && (nr_sizes > 1 || config->nr_sizes > 1))
		return rkp_usage_error(err, "each value must be one size, in place of -s");
	return 0;
}
