// SPDX-License-Identifier: GPL-2.0
/* Which specs are valid on any device, and which parameter an objection blames. */
#include <kunit/test.h>

#include "spec.h"

#define VALID 0
#define PAYLOAD RDMAKPERF_INJECT_PAYLOAD
#define IMM RDMAKPERF_INJECT_IMM

struct verdict {
	const char *name;
	unsigned int blamed;
	struct rkp_spec changes;
	unsigned int zeroed; /* which @changes cannot say */
};

/* clang-format off */
static const struct verdict verdicts[] = {
	{ "defaults", VALID },
	{ "timed", VALID, { .duration_ns = 1 }, SPEC(ITERATIONS) },
	{ "endless", VALID, {}, SPEC(ITERATIONS) },
	{ "too many QPs over the lanes", SPEC(QPS), { .qps = 4097, .lanes = 2 } },
	{ "paced both ways", SPEC(RATE), { .test = TEST(SEND_BW), .bidirectional = 1, .rate = 9 } },
	{ "paced past the time-out", SPEC(RATE), { .rate = 1, .timeout_ns = NSEC_PER_SEC } },
	{ "short interval", SPEC(INTERVAL_NS), { .interval_ns = NSEC_PER_MSEC } },
	{ "two ends", SPEC(ITERATIONS), { .duration_ns = 1 } },
	{ "odd MTU", SPEC(MTU), { .mtu = 1500 } },
	{ "bidirectional stream", VALID, { .test = TEST(READ_BW), .bidirectional = 1 } },
	{ "bidirectional ping-pong", SPEC(BIDIRECTIONAL), { .bidirectional = 1 } },
	{ "bidirectional read_lat", SPEC(BIDIRECTIONAL),
	  { .test = TEST(READ_LAT), .bidirectional = 1 } },
	{ "list in a ping-pong", SPEC(POST_LIST), { .tx_depth = 4, .post_list = 2 } },
	{ "moderated ping-pong", VALID, { .tx_depth = 4, .cq_mod = 4 } },
	{ "moderated read_lat", SPEC(CQ_MOD),
	  { .test = TEST(READ_LAT), .tx_depth = 4, .cq_mod = 2 } },
	{ "list of the depth", VALID, { .test = TEST(SEND_BW), .tx_depth = 4, .post_list = 4 } },
	{ "list past the depth", SPEC(POST_LIST),
	  { .test = TEST(SEND_BW), .tx_depth = 4, .post_list = 5 } },
	{ "moderation past the depth", SPEC(CQ_MOD), { .tx_depth = 4, .cq_mod = 5 } },
	{ "empty write_bw", VALID, { .test = TEST(WRITE_BW) }, SPEC(SIZE) },
	{ "empty write_lat", SPEC(SIZE), { .test = TEST(WRITE_LAT) }, SPEC(SIZE) },
	{ "rdma_cm on RC", VALID, { .rdma_cm = 1 } },
	{ "rdma_cm on UC", SPEC(RDMA_CM), { .rdma_cm = 1, .connection = UC } },
	{ "rdma_cm on UD", SPEC(RDMA_CM), { .rdma_cm = 1, .connection = UD } },
	{ "unverified injection", SPEC(INJECT), { .inject = PAYLOAD } },
	{ "an immediate to spoil", VALID,
	  { .test = TEST(WRITE_IMM_BW), .verify = 1, .inject = IMM }, SPEC(SIZE) },
	{ "no immediate to spoil", SPEC(INJECT), { .verify = 1, .inject = IMM } },
	{ "no payload to spoil", SPEC(INJECT), { .verify = 1, .inject = PAYLOAD }, SPEC(SIZE) },
	{ "spoil the last", VALID, { .verify = 1, .inject = PAYLOAD, .inject_at = 9 } },
	{ "spoil past the last", SPEC(INJECT_AT),
	  { .verify = 1, .inject = PAYLOAD, .inject_at = 10 } },
	{ "spoil a timed run", VALID,
	  { .verify = 1, .inject = PAYLOAD, .inject_at = 10, .duration_ns = 1 }, SPEC(ITERATIONS) },
	{ "unknown test", SPEC(TEST), { .test = RKP_NR_TESTS } },
	{ "unknown transport", SPEC(CONNECTION), { .connection = UD + 1 } },
	{ "flag of 2", SPEC(VERIFY), { .verify = 2 } },
	{ "largest message", VALID, { .size = SZ_1G } },
	{ "message too large", SPEC(SIZE), { .size = SZ_1G + 1 } },
	{ "most QPs", VALID, { .qps = RKP_MAX_QPS } },
	{ "too many QPs", SPEC(QPS), { .qps = RKP_MAX_QPS + 1 } },
	{ "no QP", SPEC(QPS), {}, SPEC(QPS) },
	{ "no send depth", SPEC(TX_DEPTH), {}, SPEC(TX_DEPTH) },
	{ "no receive depth", SPEC(RX_DEPTH), {}, SPEC(RX_DEPTH) },
	{ "no completions", SPEC(CQ_MOD), {}, SPEC(CQ_MOD) },
	{ "endless retransmission timer", SPEC(QP_TIMEOUT), {}, SPEC(QP_TIMEOUT) },
	{ "no time-out", SPEC(TIMEOUT_NS), {}, SPEC(TIMEOUT_NS) },
	{ "too many iterations", SPEC(ITERATIONS), { .iterations = BIT_ULL(48) + 1 } },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(verdict, verdicts, name);

static void validation(struct kunit *test)
{
	const struct verdict *verdict = test->param_value;
	struct rkp_spec spec = spec_with(&verdict->changes);
	struct rkp_objection why = {};

	if (verdict->zeroed)
		rkp_field_set(&rkp_spec_record.fields[verdict->zeroed], &spec, 0);
	KUNIT_EXPECT_EQ(test, rkp_spec_validate(&spec, &why), verdict->blamed ? -EINVAL : 0);
	KUNIT_EXPECT_EQ(test, why.attr, verdict->blamed);
	KUNIT_EXPECT_EQ(test, !!why.text, !!verdict->blamed);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(validation, verdict_gen_params), {} };

static struct kunit_suite suite = { .name = "rkp_spec", .test_cases = cases };

kunit_test_suite(suite);
