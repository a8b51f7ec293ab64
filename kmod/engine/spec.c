// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/spec.h"

const struct rkp_test rkp_tests[RKP_NR_TESTS] = {
	[RDMAKPERF_TEST_SEND_LAT] = { RKP_OP_SEND, RKP_PING_PONG },
	[RDMAKPERF_TEST_SEND_BW] = { RKP_OP_SEND, RKP_STREAM },
	[RDMAKPERF_TEST_SEND_IMM_LAT] = { RKP_OP_SEND_IMM, RKP_PING_PONG },
	[RDMAKPERF_TEST_SEND_IMM_BW] = { RKP_OP_SEND_IMM, RKP_STREAM },
	[RDMAKPERF_TEST_WRITE_LAT] = { RKP_OP_WRITE, RKP_PING_PONG },
	[RDMAKPERF_TEST_WRITE_BW] = { RKP_OP_WRITE, RKP_STREAM },
	[RDMAKPERF_TEST_WRITE_IMM_LAT] = { RKP_OP_WRITE_IMM, RKP_PING_PONG },
	[RDMAKPERF_TEST_WRITE_IMM_BW] = { RKP_OP_WRITE_IMM, RKP_STREAM },
	[RDMAKPERF_TEST_READ_LAT] = { RKP_OP_READ, RKP_REQUEST },
	[RDMAKPERF_TEST_READ_BW] = { RKP_OP_READ, RKP_STREAM },
};

const char *const rkp_test_names[RKP_NR_TESTS] = {
	"send_lat", "send_bw",	     "send_imm_lat", "send_imm_bw", "write_lat",
	"write_bw", "write_imm_lat", "write_imm_bw", "read_lat",    "read_bw",
};

static const char *const transport_names[] = { "RC", "UC", "UD" };
static const char *const poll_names[] = { "spin", "yield" };
static const char *const inject_names[] = { "none", "payload", "imm" };

/* Small enough that a count over all QPs and both directions fits 64 bits. */
#define MAX_ITERATIONS BIT_ULL(48)
#define MAX_DEPTH 65536
#define HOUR_NS (3600ULL * NSEC_PER_SEC)

#define PARAMETER(attr, member, kind, text, ...) \
	[RDMAKPERF_A_SPEC_##attr] = RKP_FIELD(rkp_spec, member, kind, .help = (text), __VA_ARGS__)

/* clang-format off */
static const struct rkp_field spec_fields[] = {
	PARAMETER(TEST, test, RKP_CHOICE, NULL, RKP_NAMES(rkp_test_names)),
	PARAMETER(SIZE, size, RKP_BYTES, "bytes in a message: 4k, 8,64,1M, or 2:8M by doubling",
		  RKP_RANGE(0, SZ_1G), .initial = 8),
	PARAMETER(ITERATIONS, iterations, RKP_NUMBER, "messages on each QP, direction and round",
		  RKP_RANGE(0, MAX_ITERATIONS)),
	PARAMETER(DURATION_NS, duration_ns, RKP_NANOSECONDS,
		  "time for each round; 0 until interrupted",
		  RKP_RANGE(0, HOUR_NS * 24 * 366)),
	PARAMETER(WARMUP, warmup, RKP_NUMBER, "messages on each QP before the clock starts"),
	PARAMETER(TX_DEPTH, tx_depth, RKP_NUMBER, "messages in flight on a QP",
		  RKP_RANGE(1, MAX_DEPTH), .initial = 1),
	PARAMETER(RX_DEPTH, rx_depth, RKP_NUMBER, "receives kept posted on a QP",
		  RKP_RANGE(1, MAX_DEPTH), .initial = 1),
	PARAMETER(POST_LIST, post_list, RKP_NUMBER, "messages in one post, for bandwidth",
		  RKP_RANGE(1, 1024), .initial = 1),
	PARAMETER(CQ_MOD, cq_mod, RKP_NUMBER, "ask for one completion in this many messages",
		  RKP_RANGE(1, MAX_DEPTH), .initial = 1),
	PARAMETER(INLINE_SIZE, inline_size, RKP_BYTES, "largest message that is sent inline",
		  RKP_RANGE(0, SZ_64K)),
	PARAMETER(QPS, qps, RKP_NUMBER, "QPs in each lane", RKP_RANGE(1, RKP_MAX_QPS),
		  .initial = 1),
	PARAMETER(BIDIRECTIONAL, bidirectional, RKP_FLAG, "both ends transmit, for bandwidth"),
	PARAMETER(CONNECTION, connection, RKP_CHOICE, "transport", RKP_NAMES(transport_names)),
	PARAMETER(MTU, mtu, RKP_BYTES, "path MTU", RKP_RANGE(256, 4096), .initial = 1024),
	PARAMETER(SL, sl, RKP_NUMBER, "service level", RKP_RANGE(0, 15)),
	PARAMETER(TCLASS, tclass, RKP_NUMBER, "traffic class, or IP type of service",
		  RKP_RANGE(0, 255)),
	PARAMETER(HOP_LIMIT, hop_limit, RKP_NUMBER, "hop limit, or IP time to live",
		  RKP_RANGE(1, 255), .initial = 64),
	PARAMETER(OUTS, outs, RKP_NUMBER, "reads outstanding on a QP", RKP_RANGE(1, 255),
		  .initial = 1),
	PARAMETER(RDMA_CM, rdma_cm, RKP_FLAG, "connect through rdma_cm, as iWARP always does"),
	PARAMETER(QP_TIMEOUT, qp_timeout, RKP_NUMBER, "retransmit after 4 us times 2 to this power",
		  RKP_RANGE(1, 31), .initial = 14),
	/* Soft-RoCE takes 7 as endless, which would hide a dead peer. */
	PARAMETER(RETRY_COUNT, retry_count, RKP_NUMBER, "retransmissions before an error",
		  RKP_RANGE(0, 7), .initial = 6),
	PARAMETER(POLL, poll, RKP_CHOICE, "how to wait for a completion", RKP_NAMES(poll_names)),
	PARAMETER(VERIFY, verify, RKP_FLAG, "check every byte of every message"),
	PARAMETER(INJECT, inject, RKP_CHOICE, "spoil message N, to see the checks trip",
		  RKP_NAMES(inject_names)),
	PARAMETER(INJECT_AT, inject_at, RKP_NUMBER, NULL, RKP_RANGE(0, MAX_ITERATIONS)),
	PARAMETER(SEED, seed, RKP_NUMBER, "source of payloads, immediates and the order of rounds"),
	PARAMETER(TIMEOUT_NS, timeout_ns, RKP_NANOSECONDS, "longest time with no progress",
		  RKP_RANGE(100ULL * NSEC_PER_MSEC, HOUR_NS), .initial = 10ULL * NSEC_PER_SEC),
	PARAMETER(LANES, lanes, RKP_NUMBER, "threads at each end, each with its own QPs and CQ",
		  RKP_RANGE(1, RKP_MAX_LANES), .initial = 1),
	PARAMETER(RATE, rate, RKP_NUMBER, "messages a second, each timed from when it was due",
		  RKP_RANGE(0, NSEC_PER_SEC)),
	PARAMETER(INTERVAL_NS, interval_ns, RKP_NANOSECONDS, "also report this often",
		  RKP_RANGE(0, HOUR_NS * 24)),
	PARAMETER(USE_OLD_POST_SEND, use_old_post_send, RKP_FLAG,
		  "ibv_post_send() and ibv_poll_cq(), even where there are newer calls"),
};

/* clang-format on */

const struct rkp_record rkp_spec_record = RKP_RECORD(rkp_spec, spec_fields);

#define OBJECT(attr, text) rkp_object(why, RDMAKPERF_A_SPEC_##attr, text)

static int validate_ranges(const struct rkp_spec *spec, struct rkp_objection *why)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_spec_record) {
		u64 value = rkp_field_get(field, spec);

		if (value < field->min || value > rkp_field_max(field))
			return rkp_object(why, rkp_field_attr(&rkp_spec_record, field),
					  "a value is out of range");
	}
	if (!is_power_of_2(spec->mtu))
		return OBJECT(MTU, "the MTU must be 256, 512, 1024, 2048 or 4096");
	if (spec->iterations && spec->duration_ns)
		return OBJECT(ITERATIONS, "a run takes either a count or a duration");
	if (spec->qps * spec->lanes > RKP_MAX_QPS)
		return OBJECT(QPS, "all lanes together may have 8192 QPs");
	if (spec->interval_ns && spec->interval_ns < 50ULL * NSEC_PER_MSEC)
		return OBJECT(INTERVAL_NS, "an interval is 50 ms or more");
	return 0;
}

static int validate_posting(const struct rkp_spec *spec, struct rkp_objection *why)
{
	enum rkp_pattern pattern = rkp_tests[spec->test].pattern;

	if (pattern != RKP_STREAM && spec->bidirectional)
		return OBJECT(BIDIRECTIONAL, "only a bandwidth test can be bidirectional");
	if (pattern != RKP_STREAM && spec->post_list > 1)
		return OBJECT(POST_LIST, "a latency test posts one message at a time");
	if (pattern == RKP_REQUEST && spec->cq_mod > 1)
		return OBJECT(CQ_MOD, "read_lat times every completion, so it cannot skip any");
	if (spec->post_list > spec->tx_depth)
		return OBJECT(POST_LIST, "the post list is longer than the send depth");
	if (spec->cq_mod > spec->tx_depth)
		return OBJECT(CQ_MOD, "completions are further apart than the send depth");
	if (spec->test == RDMAKPERF_TEST_WRITE_LAT && !spec->size)
		return OBJECT(SIZE, "write_lat watches the last byte, so it needs at least one");
	return 0;
}

static int validate_transport(const struct rkp_spec *spec, struct rkp_objection *why)
{
	if (spec->connection != RDMAKPERF_TRANSPORT_RC && spec->rdma_cm)
		return OBJECT(RDMA_CM, "rdma_cm, and so iWARP, connects only RC");
	return 0;
}

static int validate_pacing(const struct rkp_spec *spec, struct rkp_objection *why)
{
	if (!spec->rate)
		return 0;
	if (spec->bidirectional)
		return OBJECT(RATE, "a paced test cannot be bidirectional");
	if (mul_u64_u64_div_u64(spec->timeout_ns, spec->rate, NSEC_PER_SEC) < 2ULL * spec->lanes)
		return OBJECT(RATE, "at that rate, the wait between two messages would time out");
	return 0;
}

static int validate_injection(const struct rkp_spec *spec, struct rkp_objection *why)
{
	if (spec->inject == RDMAKPERF_INJECT_NONE)
		return 0;
	if (!spec->verify)
		return OBJECT(INJECT, "an injected fault needs verification");
	if (spec->inject == RDMAKPERF_INJECT_IMM && !rkp_op_has_imm(rkp_tests[spec->test].op))
		return OBJECT(INJECT, "only the _imm tests have an immediate to spoil");
	if (spec->inject == RDMAKPERF_INJECT_PAYLOAD && !spec->size)
		return OBJECT(INJECT, "an empty message has no payload to spoil");
	if (spec->iterations && spec->inject_at >= spec->iterations)
		return OBJECT(INJECT_AT,
			      "the message to spoil is past the last; they count from 0");
	return 0;
}

/* What is wrong with a spec on any device. rkp_layout_check() has the rest. */
int rkp_spec_validate(const struct rkp_spec *spec, struct rkp_objection *why)
{
	int ret = validate_ranges(spec, why);

	ret = ret ?: validate_posting(spec, why);
	ret = ret ?: validate_transport(spec, why);
	ret = ret ?: validate_pacing(spec, why);
	return ret ?: validate_injection(spec, why);
}
