// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every option of perftest's programs: one row for each, and the syntax of its value. */
#include <math.h>

#include "cli/perftest.h"

/* These are the ids of the options that are not settings. */
enum {
	OPT_RUN_INFINITELY = RKP_NR_SETTINGS,
	OPT_ATOMIC_TYPE,
	OPT_OUTPUT,
	OPT_RATE_UNITS,
	OPT_RATE_TYPE,
	OPT_PKEY_INDEX,
	OPT_PIN_CORES,
	OPT_NUMA_NODE,
	OPT_CUDA_MEM_TYPE,
	OPT_UNSORTED,
	OPT_VERSION,
};

static int opt_implied(struct rkp_args *args, const struct rkp_option *option, const char *text,
		       struct rkp_err *err)
{
	return 0;
}

static int opt_ignored(struct rkp_args *args, const struct rkp_option *option, const char *text,
		       struct rkp_err *err)
{
	rkp_perftest_note(args, "--%s has no effect, as %s", option->name, option->help);
	return 0;
}

static int opt_refused(struct rkp_args *args, const struct rkp_option *option, const char *text,
		       struct rkp_err *err)
{
	return rkp_usage_error(err, "rdmakperf has no %s", option->help);
}

/* perftest ignores whatever follows the number, and scripts put a unit there. */
static int parse_real(struct rkp_args *args, const struct rkp_option *option, const char *text,
		      double *value, struct rkp_err *err)
{
	char *end;

	*value = strtod(text, &end);
	if (end == text || !isfinite(*value) || *value < 0)
		return rkp_usage_error(err, "'%s' is not a number such as 90.5", text);
	if (*end)
		rkp_perftest_note(args, "as in perftest, --%s ignores '%s'", option->name, end);
	return 0;
}

static int parse_size(struct rkp_args *args, const struct rkp_option *option, const char *text,
		      struct rkp_err *err)
{
	int digits = (int)strspn(text, "0123456789");
	u64 size;

	if (digits && text[digits] && rkp_parse_bytes(text, 0, U64_MAX, &size, err)) {
		rkp_perftest_note(args, "as in perftest, --%s ignores '%s'", option->name,
				  text + digits);
		text = rkp_strv_add(&args->strings, "%.*s", digits, text);
	}
	return rkp_opt_setting(args, option, text, err);
}

/* @text is like "2,4-7". */
static int parse_cpu_set(const char *text, cpu_set_t *set, struct rkp_err *err)
{
	u32 first, last;

	for (char *rest = strdupa(text), *range; (range = rkp_next_item(&rest, ','));) {
		char *from = strsep(&range, "-");

		if (rkp_parse_u32(from, 0, CPU_SETSIZE - 1, &first, err) ||
		    rkp_parse_u32(range ?: from, first, CPU_SETSIZE - 1, &last, err))
			return -EINVAL;
		while (first <= last)
			CPU_SET(first++, set);
	}
	return 0;
}

static int parse_connection(struct rkp_args *args, const struct rkp_option *option,
			    const char *text, struct rkp_err *err)
{
	static const char *const lacking[] = { "XRC", "DC", "SRD", "RawEth" };

	if (rkp_parse_choice(text, lacking, ARRAY_SIZE(lacking), err) >= 0)
		return rkp_usage_error(err, "rdmakperf has no %s, but RC, UC and UD", text);
	return rkp_opt_setting(args, option, text, err);
}

/* These options are limits, which a device or another option may lower. */
static int opt_limit(struct rkp_args *args, const struct rkp_option *option, const char *text,
		     struct rkp_err *err)
{
	struct rkp_config *config = &args->config;
	u64 value;

	if (rkp_parse_bytes(text, 0, U32_MAX, &value, err))
		return -EINVAL;
	switch (option->id) {
	case SPEC(MTU):
		if (value >= RDMAKPERF_MIN_MTU && is_power_of_2(value))
			config->mtu_limit = value;
		else if (value)
			rkp_perftest_note(args, "--mtu %s is no MTU, so the port's is used", text);
		return 0;
	case SPEC(OUTS):
		config->outs_limit = value;
		return 0;
	case SPEC(INLINE_SIZE):
		if (value && args->command->bit & (READ | ATOMIC))
			return rkp_usage_error(err, "reads and atomics are never inline");
		args->perftest.inline_size = min(value, RDMAKPERF_MAX_INLINE_SIZE);
		return value ? 0 : rkp_opt_setting(args, option, text, err);
	case SPEC(QP_TIMEOUT):
		if (!value)
			rkp_perftest_note(args,
					  "--qp-timeout 0 is 31 here, which is over two hours");
		return rkp_opt_setting(args, option, value ? text : "31", err);
	default:
		if (value > 7)
			rkp_perftest_note(args, "--%s is lowered to 7", option->name);
		return rkp_opt_setting(args, option, value > 7 ? "7" : text, err);
	}
}

/* This is for the settings that need more than rkp_opt_setting(). */
static int opt_setting(struct rkp_args *args, const struct rkp_option *option, const char *text,
		       struct rkp_err *err)
{
	struct rkp_perftest_args *perftest = &args->perftest;
	double number;
	u64 ns;

	switch (option->id) {
	case SPEC(SIZE):
		return parse_size(args, option, text, err);
	case SPEC(CONNECTION):
		return parse_connection(args, option, text, err);
	case SPEC(POLL):
		return rkp_opt_setting(args, option, "event", err);
	case SPEC(DURATION_NS):
		/* "run" would take 0 to mean no limit. */
		if (rkp_parse_seconds(text, NSEC_PER_MSEC, RDMAKPERF_MAX_DURATION_NS, &ns, err))
			return -EINVAL;
		return rkp_opt_setting(args, option, text, err);
	case SPEC(MARGIN_NS):
		perftest->has_margin = true;
		return rkp_parse_seconds(text, 0, RDMAKPERF_MAX_DURATION_NS, &perftest->margin_ns,
					 err);
	case SPEC(WARMUP):
		/* A latency test always warms up. The count is that of -t. */
		if (args->command->bit & BW)
			args->translation.given[option->id] = option;
		return 0;
	case SPEC(RATE):
		if (parse_real(args, option, text, &perftest->rate_limit, err))
			return -EINVAL;
		return perftest->rate_limit ? 0 : rkp_usage_error(err, "the rate must be above 0");
	case SPEC(BURST):
		return rkp_parse_u32(text, 0, RDMAKPERF_MAX_RATE, &perftest->burst, err);
	case SPEC(SENDMEM):
		perftest->gpu = text;
		args->translation.given[SPEC(RECVMEM)] = option;
		rkp_translation_set(args, SPEC(RECVMEM), "device");
		return rkp_opt_setting(args, option, "device", err);
	case RKP_SETTING_SAVE:
		/* The two ends compare whether they have the option, but not the file's name. */
		if (rkp_args_add_file(args, "--save", text, rkp_output_format_find("json"), err))
			return -EINVAL;
		return rkp_opt_setting(args, option, NULL, err);
	default:
		/* A gate becomes a requirement later, since its unit depends on --report_gbits. */
		if (parse_real(args, option, text, &number, err))
			return -EINVAL;
		return rkp_opt_setting(args, option, text, err);
	}
}

static int opt_special(struct rkp_args *args, const struct rkp_option *option, const char *text,
		       struct rkp_err *err)
{
	static const char *const atomic_types[] = { "FETCH_AND_ADD", "CMP_AND_SWAP" };
	static const char *const rates[] = { "bandwidth", "message_rate" };
	static const char *const units[] = { "g", "M", "p" };
	static const char *const limiters[] = { "SW", "HW" };
	struct rkp_perftest_args *perftest = &args->perftest;
	int ret;

	switch (option->id) {
	case OPT_RUN_INFINITELY:
		perftest->run_infinitely = option;
		return 0;
	case OPT_ATOMIC_TYPE:
		ret = rkp_parse_choice(text, atomic_types, ARRAY_SIZE(atomic_types), err);
		perftest->cswap = ret == 1;
		return min(ret, 0);
	case OPT_OUTPUT:
		if (option->only == LAT) {
			perftest->table.output = RKP_PERFTEST_LATENCY;
			return rkp_parse_choice(text, &option->value, 1, err);
		}
		ret = rkp_parse_choice(text, rates, ARRAY_SIZE(rates), err);
		perftest->table.output = ret ? RKP_PERFTEST_MESSAGE_RATE : RKP_PERFTEST_BANDWIDTH;
		return min(ret, 0);
	case OPT_RATE_UNITS:
		ret = rkp_parse_choice(text, units, ARRAY_SIZE(units), err);
		perftest->rate_unit = max(ret, 0);
		return min(ret, 0);
	case OPT_RATE_TYPE:
		ret = rkp_parse_choice(text, limiters, ARRAY_SIZE(limiters), err);
		perftest->software_limit = !ret;
		return min(ret, 0);
	case OPT_PKEY_INDEX:
		return rkp_parse_u32(text, 0, UINT16_MAX, &perftest->pkey_index, err);
	case OPT_PIN_CORES:
		return parse_cpu_set(text, &perftest->cpus, err);
	case OPT_NUMA_NODE:
		perftest->has_node = true;
		return rkp_parse_u32(text, 0, UINT16_MAX, &perftest->node, err);
	case OPT_CUDA_MEM_TYPE:
		return strcmp(text, "0") ? opt_refused(args, option, text, err) : 0;
	case OPT_UNSORTED:
		rkp_perftest_note(args, "the samples come from a histogram, and so are sorted");
		perftest->table.samples = true;
		return 0;
	default:
		return RKP_PARSE_VERSION;
	}
}

int rkp_perftest_bind_cpus(struct rkp_perftest_args *perftest, struct rkp_err *err)
{
	char list[RKP_TEXT_SIZE];

	if (perftest->has_node) {
		if (!rkp_read_line(list, sizeof(list), "/sys/devices/system/node/node%u/cpulist",
				   perftest->node) ||
		    parse_cpu_set(list, &perftest->cpus, err))
			return rkp_err_set(err, RKP_UNSUPPORTED,
					   "there is no NUMA node %u with CPUs", perftest->node);
	}
	if (CPU_COUNT(&perftest->cpus) && sched_setaffinity(0, sizeof(cpu_set_t), &perftest->cpus))
		return rkp_err_set(err, RKP_UNSUPPORTED,
				   "cannot run on the CPUs of --pin_cores or --numa_node: %m");
	return 0;
}

/* clang-format off */
#define HIDDEN .flags = RKP_OPT_HIDDEN
#define IMPLIED(name) RKP_OPT(0, name, NULL, NULL, opt_implied, HIDDEN)
#define IGNORED(letter, name, value, why) RKP_OPT(letter, name, value, why, opt_ignored, HIDDEN)
#define REFUSED(letter, name, value, what) RKP_OPT(letter, name, value, what, opt_refused, HIDDEN)
#define RAW(letter, name, value) REFUSED(letter, name, value, "raw Ethernet")
#define MEMORY(name, value) REFUSED(0, name, value, "device memory but CUDA's in this command")
#define OFFLOAD(name, value) REFUSED(0, name, value, "encryption or signature offload")

const struct rkp_option rkp_perftest_options[] = {
	RKP_OPT_HEADING("What to run"),
	RKP_OPT('s', "size", "SIZE",
		"bytes in a message (latency: 2, bandwidth: 65536, atomics: 8)", opt_setting,
		SPEC(SIZE)),
	SETTING('a', "all", NULL, RKP_SETTING_ALL, "run every power of two from 2 bytes to 8 MiB",
		.only = SEND | WRITE | READ),
	SETTING('n', "iters", "N", SPEC(ITERATIONS),
		"messages on each QP (1000; ib_write_bw: 5000)"),
	RKP_OPT('D', "duration", "SECONDS", "run for this long, in place of -n", opt_setting,
		SPEC(DURATION_NS)),
	RKP_OPT('f', "margin", "SECONDS", "unmeasured time at each end of -D (a quarter of it, in "
		"whole seconds)", opt_setting, SPEC(MARGIN_NS)),
	RKP_OPT(0, "run-infinitely", NULL, "the client prints a row every -D seconds (5), until it "
		"is interrupted", opt_special, OPT_RUN_INFINITELY, .only = BW),
	SETTING('b', "bidirectional", NULL, SPEC(BIDIRECTIONAL),
		"both ends transmit, and the result is the sum", .only = BW),
	RKP_OPT_BOOL(0, "reversed", "the server transmits, and not the client",
		     config.perftest.reversed),
	RKP_OPT('A', "atomic-type", "FETCH_AND_ADD|CMP_AND_SWAP",
		"atomic operation (FETCH_AND_ADD)", opt_special, OPT_ATOMIC_TYPE, .only = ATOMIC),
	RKP_OPT_BOOL(0, "send-with-imm", "each message carries an immediate", perftest.with_imm,
		     .only = SEND),
	RKP_OPT_BOOL(0, "write-with-imm", "each message carries an immediate", perftest.with_imm,
		     .only = WRITE),
	RKP_OPT(0, "perform-warm-up", NULL, "first send one queue of uncounted messages",
		opt_setting, SPEC(WARMUP)),
	SETTING(0, "data-validation", NULL, SPEC(VERIFY),
		"check every byte of every message, within the measured time"),
	RKP_OPT(0, "rate-limit", "N", "send no faster than this in a bandwidth test (no limit)",
		opt_setting, SPEC(RATE)),
	RKP_OPT(0, "rate-units", "g|M|p", "unit of --rate_limit: Gb/s, MiB/s or messages a second "
		"(g)", opt_special, OPT_RATE_UNITS),
	RKP_OPT(0, "rate-limit-type", "SW|HW", "what keeps the rate; it is software in either case",
		opt_special, OPT_RATE_TYPE),
	RKP_OPT(0, "burst-size", "N", "messages that --rate_limit sends together (as -t)",
		opt_setting, SPEC(BURST)),

	RKP_OPT_HEADING("Device and path"),
	RKP_OPTS_DEVICE(),
	RKP_OPT('x', "gid-index", "N", "this end's GID index (chosen by the route)", rkp_opt_place,
		RDMAKPERF_A_PLACE_GID_INDEX),
	RKP_OPT_BOOL(0, "ipv6", "prefer an IPv6 GID", perftest.ipv6),
	RKP_OPT(0, "pkey-index", "N", "this end's P_Key index (0)", opt_special, OPT_PKEY_INDEX),
	SETTING('p', "port", "N", RKP_SETTING_PORT, "TCP port (18515)"),
	RKP_OPT_STRING(0, "bind-source-ip", "ADDRESS", "this end's address for TCP (any)",
		       config.perftest.source),
	RKP_OPT('c', "connection", "NAME", "transport (RC)", opt_setting, SPEC(CONNECTION),
		.flags = RKP_OPT_CHOICES),
	RKP_OPT('m', "mtu", "SIZE", "largest path MTU (the smaller MTU of the two ports)",
		opt_limit, SPEC(MTU)),
	SETTING('R', "rdma-cm", NULL, SPEC(RDMA_CM), "connect through rdma_cm"),
	RKP_OPT_BOOL('z', "comm-rdma-cm", NULL, config.perftest.asks_for_cm, HIDDEN),
	SETTING('S', "sl", "N", SPEC(SL), "service level (0)"),
	SETTING('T', "tos", "N", SPEC(TCLASS), "IP type of service (0)"),
	SETTING(0, "tclass", "N", SPEC(TCLASS), "traffic class, the same as --tos (0)"),
	SETTING('L', "hop-limit", "N", SPEC(HOP_LIMIT), "hop limit (64)"),
	RKP_OPT('u', "qp-timeout", "N", "retransmit after 4 us * 2^N (14)", opt_limit,
		SPEC(QP_TIMEOUT)),
	RKP_OPT(0, "retry-count", "N", "retransmissions before an error (7)", opt_limit,
		SPEC(RETRY_COUNT)),

	RKP_OPT_HEADING("Queues and CPUs"),
	SETTING('q', "qp", "N", SPEC(QPS), "number of QPs (1)"),
	SETTING('t', "tx-depth", "N", SPEC(TX_DEPTH),
		"messages in flight on a QP (latency: 1, bandwidth: 128)"),
	SETTING('r', "rx-depth", "N", SPEC(RX_DEPTH), "receives kept posted on a QP (512)"),
	SETTING('l', "post-list", "N", SPEC(POST_LIST),
		"messages in one post of a bandwidth test (1)"),
	SETTING('Q', "cq-mod", "N", SPEC(CQ_MOD),
		"request a completion for one message in N (bandwidth up to 8 KiB: 100, else 1)"),
	RKP_OPT('I', "inline-size", "SIZE", "largest inline message (send and write latency: about "
		"220, if the device can; else 0)", opt_limit, SPEC(INLINE_SIZE)),
	RKP_OPT('o', "outs", "N", "reads or atomics outstanding on a QP (the device's limit)",
		opt_limit, SPEC(OUTS), .only = READ | ATOMIC),
	RKP_OPT('e', "events", NULL, "sleep until a completion arrives", opt_setting, SPEC(POLL)),
	SETTING('X', "vector", "N", SPEC(COMP_VECTOR),
		"completion vector for -e (the one for the polling CPU)"),
	SETTING(0, "use-old-post-send", NULL, SPEC(USE_OLD_POST_SEND),
		"use ibv_post_send(), even where there are newer calls"),
	RKP_OPT(0, "pin-cores", "LIST", "CPUs that this end may use (all)", opt_special,
		OPT_PIN_CORES),
	RKP_OPT(0, "numa-node", "N", "use only the CPUs of this node (those near the device)",
		opt_special, OPT_NUMA_NODE),

	/* Scripts search the help for these names, as perftest spells them. */
	RKP_OPT_HEADING("Memory"),
	RKP_OPT(0, "use_cuda", "N", "use the memory of this GPU (host memory)", opt_setting,
		SPEC(SENDMEM)),
	RKP_OPT(0, "use_cuda_bus_id", "ADDRESS", "use the memory of the GPU at this bus address",
		opt_setting, SPEC(SENDMEM)),
	RKP_OPT(0, "use_cuda_dmabuf", NULL, "register GPU memory as a dma-buf, which is always "
		"tried first", opt_implied),
	SETTING(0, "odp", NULL, SPEC(ODP), "register for on-demand paging, on verbs"),
	RKP_OPT_BOOL(0, "disable-pcie-relaxed", "do not ask for relaxed ordering, on verbs",
		     perftest.strict_ordering),

	RKP_OPT_HEADING("Output"),
	RKP_OPT_BOOL(0, "report-gbits", "give bandwidth in Gb/s, not MiB/s",
		     perftest.table.gigabits),
	RKP_OPT(0, "output", "latency", "print only the mean latency", opt_special,
		OPT_OUTPUT, .only = LAT),
	RKP_OPT(0, "output", "bandwidth|message_rate", "print only the bandwidth, or the message "
		"rate", opt_special, OPT_OUTPUT, .only = BW),
	RKP_OPT_BOOL(0, "out-json", "also write the last row as perftest's JSON",
		     perftest.out_json),
	RKP_OPT_STRING(0, "out-json-file", "FILE", "file for --out_json (perftest_out.json)",
		       perftest.out_json_path),
	RKP_OPT('w', "limit-bw", "N", "fail below this bandwidth, in the table's unit", opt_setting,
		RKP_SETTING_BANDWIDTH_GATE),
	RKP_OPT('y', "limit-msgrate", "N", "fail below N million messages a second", opt_setting,
		RKP_SETTING_RATE_GATE),
	RKP_OPT_BOOL('N', "noPeak", "do not measure the peak bandwidth", perftest.no_peak),
	RKP_OPT_BOOL(0, "report-both", "with -b, also print a table for each end",
		     perftest.table.both_ends),
	RKP_OPT_BOOL('H', "report-histogram", "also list the samples, sorted",
		     perftest.table.samples, .only = LAT),
	RKP_OPT_BOOL(0, "report-histogrm", NULL, perftest.table.samples, .only = LAT, HIDDEN),
	RKP_OPT('U', "report-unsorted", NULL, NULL, opt_special, OPT_UNSORTED, .only = LAT, HIDDEN),
	RKP_OPT_BOOL('C', "report-cycles", "give times in CPU cycles", perftest.cycles,
		     .only = LAT),
	RKP_OPT_STRING('W', "report-counters", "LIST", "also print how far these port counters "
		       "rose, such as counters/port_xmit_data", perftest.table.counters),
	RKP_OPT_BOOL(0, "cpu-util", "with -D, add a column for the host's CPU use",
		     perftest.table.cpu_util),
	RKP_OPT_BOOL('F', "CPU-freq", "do not warn about the CPU's frequency governor",
		     output.ignore_governor),
	RKP_OPT('V', "version", NULL, "print the version", opt_special, OPT_VERSION),

	/* rdmakperf does these anyway. */
	IMPLIED("ipv6-addr"),
	IMPLIED("use_hugepages"),
	IMPLIED("disable_dynamic_polling"),
	IMPLIED("no_enhanced_reorder"),
	IMPLIED("no_ddp"),

	/* These tune perftest. The same messages pass without them. */
	IGNORED(0, "use-srq", NULL, "each QP has its own receive queue"),
	IGNORED(0, "recv_post_list", "N", "receives are always posted in batches"),
	IGNORED(0, "inline_recv", "SIZE", "the provider decides what is received inline"),
	IGNORED(0, "mr_per_qp", NULL, "all QPs share an MR"),
	IGNORED(0, "no_lock", NULL, "no thread domain is used"),
	IGNORED(0, "cqe_poll", "N", "the size of a poll is fixed"),
	IGNORED(0, "disable_numa", NULL, "the polling thread is always pinned"),
	IGNORED(0, "use_ooo", NULL, "data is always placed in order"),
	IGNORED(0, "latency_gap", "N", "each message follows the last at once"),
	IGNORED(0, "flow_label", "N", "the driver chooses the flow label"),
	IGNORED(0, "dlid", "N", "the peer's own LID is used"),
	IGNORED(0, "force-link", "NAME", "the port says what its link is"),
	IGNORED(0, "mmap", "FILE", "buffers are anonymous memory"),
	IGNORED(0, "mmap-offset", "N", "buffers are anonymous memory"),
	IGNORED(0, "payload_file_path", "FILE", "payloads are generated"),
	IGNORED(0, "wait_destroy", "SECONDS", "the QPs are destroyed at the end of the run"),
	IGNORED(0, "dont_xchg_versions", NULL, "the version is what identifies the peer"),
	IGNORED(0, "data_validation_debug", NULL, "an error always names the wrong byte"),

	/* Without these, it would be another test. */
	REFUSED('g', "mcg", NULL, "multicast"),
	REFUSED('M', "MGID", "GID", "multicast"),
	REFUSED(0, "connectionless", NULL, "multicast"),
	REFUSED('O', "dualport", NULL, "dual-port test; run one for each port"),
	REFUSED(0, "report-per-port", NULL, "dual-port test; run one for each port"),
	REFUSED(0, "log_dci_streams", "N", "DC"),
	REFUSED(0, "log_active_dci_streams", "N", "DC"),
	REFUSED(0, "unsolicited_write", NULL, "SRD"),
	REFUSED(0, "use-null-mr", NULL, "null MR"),
	REFUSED(0, "congest_type", "NAME", "choice of congestion control"),
	REFUSED(0, "tph_mem", "NAME", "TLP processing hints"),
	REFUSED(0, "cpu_id", "N", "TLP processing hints"),
	REFUSED(0, "ph", "N", "TLP processing hints"),
	REFUSED(0, "use_data_direct", NULL, "Data Direct"),
	REFUSED(0, "use_cuda_pcie_mapping", NULL, "Data Direct"),
	REFUSED(0, "gpu_touch", "NAME", "kernel that runs on the GPU"),
	RKP_OPT(0, "cuda_mem_type", "N", "CUDA memory but type 0, which is the GPU's own",
		opt_special, OPT_CUDA_MEM_TYPE, HIDDEN),
	MEMORY("use_rocm", "N"), MEMORY("use_rocm_dmabuf", NULL), MEMORY("use_hl", "ADDRESS"),
	MEMORY("use_neuron", "N"), MEMORY("use_neuron_dmabuf", NULL), MEMORY("use_mlu", "N"),
	MEMORY("use_mlu_dmabuf", NULL), MEMORY("use_musa", "N"), MEMORY("use_musa_dmabuf", NULL),
	MEMORY("use_musa_bus_id", "ADDRESS"), MEMORY("use_musa_pcie_mapping", NULL),
	MEMORY("use_opencl", "N"), MEMORY("opencl_platform_id", "N"),
	MEMORY("use_ib_dm_dmabuf", "NAME"),
	OFFLOAD("aes_xts", NULL), OFFLOAD("aes_block_size", "N"), OFFLOAD("encrypt_on_tx", NULL),
	OFFLOAD("sig_before", NULL), OFFLOAD("sig_offload", NULL), OFFLOAD("kek_path", "FILE"),
	OFFLOAD("credentials_path", "FILE"), OFFLOAD("data_enc_keys_number", "N"),
	OFFLOAD("data_enc_key_app_path", "FILE"),
	RAW('B', "source_mac", "MAC"), RAW('E', "dest_mac", "MAC"), RAW('J', "dest_ip", "IP"),
	RAW('j', "source_ip", "IP"), RAW('K', "dest_port", "N"), RAW('k', "source_port", "N"),
	RAW('Y', "ethertype", "N"), RAW('Z', "server", NULL), RAW('P', "client", NULL),
	RAW('v', "mac_fwd", NULL), RAW('G', "use_rss", NULL), RAW(0, "remote_mac", "MAC"),
	RAW(0, "local_mac", "MAC"), RAW(0, "remote_ip", "IP"), RAW(0, "local_ip", "IP"),
	RAW(0, "remote_port", "N"), RAW(0, "local_port", "N"), RAW(0, "tcp", NULL),
	RAW(0, "raw_ipv6", NULL), RAW(0, "raw_mcast", NULL), RAW(0, "promiscuous", NULL),
	RAW(0, "sniffer", NULL), RAW(0, "flows", "N"), RAW(0, "flows_burst", "N"),
	RAW(0, "reply_every", "N"), RAW(0, "vlan_en", NULL), RAW(0, "vlan_pcp", "N"),
	RAW(0, "typical_pkt_size", "N"),

	/* Only the rows above this heading can be abbreviated. */
	{ .name = "", .help = "Not in perftest", .flags = RKP_OPT_ENDS_PREFIXES },
	SETTING(0, "backend", "NAME", RKP_SETTING_BACKEND,
		"kernel, verbs, or a pair such as kernel:verbs (verbs)"),
	RKP_OPT(0, "save", "FILE", "the client also writes the results for 'rdmakperf report'",
		opt_setting, RKP_SETTING_SAVE),
	SETTING(0, "poll", "NAME", SPEC(POLL), "how to wait for a completion (spin; yield on a "
		"software provider)", .flags = RKP_OPT_CHOICES),
	SETTING(0, "cpu", "LIST", RKP_SETTING_CPU,
		"CPUs to poll on, the client's first (separate cores near the device)"),
	SETTING(0, "pkey", "KEY", RKP_SETTING_PKEY,
		"InfiniBand partition, such as 0x8001 (the port's first)"),
	RKP_OPTS_SERVER(),
	SETTING(0, "max-memory", "SIZE", RKP_SETTING_MAX_MEMORY,
		"the server's memory limit for one test (1G, and what its own -s and -q need)"),
	{},
};

/* clang-format on */
