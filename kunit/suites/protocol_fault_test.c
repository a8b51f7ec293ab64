// SPDX-License-Identifier: GPL-2.0
/* Faults in atomics, tagged messages and streams, and the errors that they cause. */
#include "engine/proto/pdu.h"
#include "spec_cases.h"

#define AT 9

#define ONE_WORD .atomic.shared_word = 1

/* The number of target words of a QP that shares none. */
#define WORDS 64

#define INJECT(what) .verify = 1, .inject = RDMAKPERF_INJECT_##what, .inject_at = (AT - NR_WARMUP)

static const struct spec_case payload_injections[] = {
	{ "plain", TAGS | STREAMS, { INJECT(PAYLOAD) } },
	{ "rendezvous", TESTS(TAG_LAT, TAG_BW), { INJECT(PAYLOAD), RENDEZVOUS } },
	{ "probe", ONLY(TAG_BW), { INJECT(PAYLOAD), .tag.probe = 1 } },
	{ "short receives", ONLY(STREAM_BW), { INJECT(PAYLOAD), .recv_size = 77 } },
	{ "in place", ONLY(STREAM_BW), { INJECT(PAYLOAD), .stream.recv_data = 1 } },
};

static const struct spec_case tag_injections[] = {
	{ "plain", TAGS, { INJECT(IMM) } },
	{ "wildcard", ONLY(TAG_BW), { INJECT(IMM), RENDEZVOUS, .tag.wildcard = 1 } },
};

static const struct spec_case operand_injections[] = {
	{ "alone", ATOMICS, { INJECT(PAYLOAD), ONE_WORD } },
	{ "own words", (ATOMICS & BANDWIDTH), { INJECT(PAYLOAD), .iterations = 80 } },
	{ "32 bits",
	  TESTS(ADD_LAT, CSWAP_BW) & BANDWIDTH,
	  { INJECT(PAYLOAD), ONE_WORD, .size = 4 } },
	{ "2 lanes",
	  ONLY(ADD_BW) | ONLY(FADD_BW) | ONLY(SWAP_BW),
	  { INJECT(PAYLOAD), ONE_WORD, .lanes = 2 } },
};

SPEC_CASES_PARAM(payload_injections);
SPEC_CASES_PARAM(tag_injections);
SPEC_CASES_PARAM(operand_injections);

static void injected_payload(struct kunit *test)
{
	const struct rkp_error *error =
		fixture_expect_error(spec_case_run(test, payload_injections), 1, CAUSE(PAYLOAD));

	KUNIT_EXPECT_EQ(test, error->message, AT);
	KUNIT_EXPECT_EQ(test, error->offset, MSG_SIZE / 2);
}

static void injected_tag(struct kunit *test)
{
	const struct rkp_error *error =
		fixture_expect_error(spec_case_run(test, tag_injections), 1, CAUSE(TAG));

	KUNIT_EXPECT_EQ(test, error->message, AT);
	KUNIT_EXPECT_EQ(test, error->expected ^ error->actual, BIT_ULL(63));
}

/* Each lane corrupts one. Only a lone QP that fetches can detect it before the final check. */
static void injected_operand(struct kunit *test)
{
	struct fixture *fx = spec_case_run(test, operand_injections);
	const struct rkp_spec *spec = &fx->spec;
	const struct rkp_error *error;

	if (spec->lanes > 1 || (spec->atomic.emulate && test_is_in(spec, TESTS(ADD_LAT, ADD_BW)))) {
		error = fixture_expect_error(fx, 1, CAUSE(FINAL_WORD));
	} else {
		error = fixture_expect_error(fx, 0, CAUSE(FETCHED));
		KUNIT_EXPECT_EQ(test, error->message, AT + (spec->atomic.shared_word ? 1 : WORDS));
	}
	KUNIT_EXPECT_EQ(test, error->actual - error->expected, spec->lanes);
}

struct fault_case {
	const char *name;
	struct rkp_spec changes;
	struct mock_fault fault;
	u32 rank;
	enum rdmakperf_cause cause;
	u64 message;
};

/* These select WRs by port and length. */
#define ATOMIC .port = MOCK_IB_A, .length = sizeof(u64)
#define HEADER .port = MOCK_IB_A, .length = RKP_PDU_HDR_BYTES
#define PDU .port = MOCK_IB_A, .length = (RKP_PDU_HDR_BYTES + MSG_SIZE)
#define REPLY .port = MOCK_IB_B, .length = RKP_PDU_HDR_BYTES
#define FETCH .port = MOCK_IB_B, .length = MSG_SIZE

#define FIELD(name) offsetof(struct rkp_pdu_hdr, name)

/* The last WR when two QPs alternate. */
#define LAST_OF_TWO BIT_ULL(2 * LAST_MSG + 1)

/* clang-format off */
static const struct fault_case fault_cases[] = {
	{ "fadd lost", { .test = TEST(FADD_BW) },
	  { MOCK_DROP, ATOMIC, BIT(AT) }, 0, CAUSE(FETCHED), AT },
	{ "cswap lost", { .test = TEST(CSWAP_LAT) },
	  { MOCK_DROP, ATOMIC, BIT(AT) }, 0, CAUSE(FETCHED), AT },
	{ "add repeated", { .test = TEST(ADD_BW), ONE_WORD, .queue.cq_mod = 4 },
	  { MOCK_REPEAT, ATOMIC, BIT(AT) }, 0, CAUSE(FETCHED), AT + 1 },
	{ "add repeated on its own word", { .test = TEST(ADD_BW), .iterations = 80 },
	  { MOCK_REPEAT, ATOMIC, BIT(AT) }, 0, CAUSE(FETCHED), AT + WORDS },
	{ "last add repeated", { .test = TEST(ADD_BW) },
	  { MOCK_REPEAT, ATOMIC, BIT(LAST_MSG) }, 1, CAUSE(FINAL_WORD) },
	{ "fadd repeated among lanes", { .test = TEST(FADD_BW), ONE_WORD, .lanes = 2 },
	  { MOCK_REPEAT, ATOMIC, BIT(AT) }, 1, CAUSE(FINAL_WORD) },
	{ "fadd lost among QPs", { .test = TEST(FADD_LAT), .qps = 2 },
	  { MOCK_DROP, ATOMIC, LAST_OF_TWO }, 0, CAUSE(FETCHED), LAST_MSG },
	{ "two fadds race", { .test = TEST(FADD_LAT), .qps = 2 },
	  { MOCK_RACE, ATOMIC, BIT(AT) }, 1, CAUSE(FINAL_WORD) },
	{ "two cswaps both win", { .test = TEST(CSWAP_LAT), .qps = 2 },
	  { MOCK_RACE, ATOMIC, BIT(1) }, 1, CAUSE(FINAL_WORD) },
	{ "fadd fetches too much", { .test = TEST(FADD_LAT), .qps = 2 },
	  { MOCK_ADD, ATOMIC, LAST_OF_TWO, 0, 1 }, 1, CAUSE(FETCHED_SUM) },
	{ "operand corrupt", { .test = TEST(ADD_BW), .atomic.emulate = 1 },
	  { MOCK_ADD, HEADER, BIT(AT), FIELD(fields[0]), 1 }, 1, CAUSE(FINAL_WORD) },
	{ "comparand corrupt", { .test = TEST(CSWAP_BW), ONE_WORD, .atomic.emulate = 1 },
	  { MOCK_ADD, HEADER, BIT(AT), FIELD(fields[1]), 1 }, 0, CAUSE(FETCHED), AT + 1 },
	{ "reply corrupt", { .test = TEST(SWAP_LAT) },
	  { MOCK_ADD, REPLY, BIT(AT), FIELD(fields[0]), 1 }, 0, CAUSE(FETCHED), AT },
	{ "reply corrupt among QPs", { .test = TEST(SWAP_LAT), .qps = 2 },
	  { MOCK_ADD, REPLY, BIT(AT), FIELD(fields[0]), 1 }, 1, CAUSE(FINAL_WORD) },
	{ "reply to no request", { .test = TEST(SWAP_BW) },
	  { MOCK_ADD, HEADER, BIT(AT), FIELD(kind), 1 }, 1, CAUSE(PROTOCOL), AT },
	{ "header cut short", { .test = TEST(SWAP_BW) },
	  { MOCK_SHORTEN, HEADER, BIT(AT) }, 1, CAUSE(PROTOCOL), AT },
	{ "unknown kind", { .test = TEST(STREAM_BW) },
	  { MOCK_ADD, PDU, BIT(AT), FIELD(kind), 7 }, 1, CAUSE(PROTOCOL), AT },
	{ "reply among tags", { .test = TEST(TAG_LAT) },
	  { MOCK_ADD, PDU, BIT(AT), FIELD(kind), 1 }, 1, CAUSE(PROTOCOL), AT },
	{ "message to a sender", { .test = TEST(TAG_BW) },
	  { MOCK_ADD, REPLY, BIT(0), FIELD(kind), 1 }, 0, CAUSE(PROTOCOL) },
	{ "credit for what was not sent", { .test = TEST(STREAM_BW) },
	  { MOCK_ADD, REPLY, BIT(0), FIELD(credits), 9 }, 0, CAUSE(PROTOCOL) },
	{ "ack of what was not sent", { .test = TEST(TAG_SYNC_BW) },
	  { MOCK_ADD, REPLY, BIT(0), FIELD(acks), 9 }, 0, CAUSE(PROTOCOL) },
	{ "wrong tag", { .test = TEST(TAG_BW) },
	  { MOCK_ADD, PDU, BIT(AT), FIELD(fields[0]), 1 }, 1, CAUSE(TAG), AT },
	{ "tagged message lost", { .test = TEST(TAG_BW), .tag.wildcard = 1 },
	  { MOCK_DROP, PDU, BIT(AT) }, 1, CAUSE(TAG), AT },
	{ "tagged message repeated", { .test = TEST(TAG_BW), .queue.rx_depth = 64 },
	  { MOCK_REPEAT_COMPLETION, PDU, BIT(AT) }, 1, CAUSE(TAG), AT + 1 },
	{ "tagged message cut short", { .test = TEST(TAG_BW) },
	  { MOCK_SHORTEN, PDU, BIT(AT) }, 1, CAUSE(LENGTH), AT },
	{ "last tagged payload corrupt", { .test = TEST(TAG_BW) },
	  { MOCK_ADD, PDU, BIT(LAST_MSG), 100, 1 }, 1, CAUSE(PAYLOAD), LAST_MSG },
	{ "rendezvous at the wrong address", { .test = TEST(TAG_BW), RENDEZVOUS, .verify = 1 },
	  { MOCK_ADD, HEADER, BIT(AT), FIELD(fields[1]), 8 }, 1, CAUSE(PAYLOAD), AT },
	{ "measured fetches lost", { .test = TEST(TAG_BW), RENDEZVOUS },
	  { MOCK_DROP, FETCH, GENMASK_ULL(63, NR_WARMUP) }, 1, CAUSE(PAYLOAD), LAST_MSG },
	{ "stream loses a PDU", { .test = TEST(STREAM_BW), .verify = 1 },
	  { MOCK_DROP, PDU, BIT(AT) }, 1, CAUSE(PAYLOAD), AT },
	{ "stream's last bytes corrupt", { .test = TEST(STREAM_BW) },
	  { MOCK_ADD, PDU, BIT(LAST_MSG), 100, 1 }, 1, CAUSE(PAYLOAD), LAST_MSG },
	{ "stream corrupt in place", { .test = TEST(STREAM_BW), .stream.recv_data = 1 },
	  { MOCK_ADD, PDU, BIT(AT), RKP_PDU_HDR_BYTES, 1 }, 1, CAUSE(PAYLOAD), AT },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(fault_case, fault_cases, name);

static void fault_is_detected(struct kunit *test)
{
	const struct fault_case *row = test->param_value;
	struct fixture *fx = test->priv;

	fixture_configure(fx, &row->changes);
	spec_fit_to_test(&fx->spec);
	fx->mock->script.faults[0] = row->fault;
	fixture_run(fx);
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, row->rank, row->cause)->message,
			row->message);
}

/* The sender assumes one more than the receiver allows. Its extra receives still take it. */
static void assume_a_credit_more(struct rkp_spec *spec, u32 rank)
{
	spec->queue.rx_depth = rank ? 2 : 3;
}

static void assume_a_wider_window(struct rkp_spec *spec, u32 rank)
{
	spec->queue.tx_depth = rank ? 2 : 3;
}

/* An overrun shows only in a burst, which the mock almost surely delivers in so long a run. */
static void expect_overrun(struct fixture *fx, u32 test, void (*opening)(struct rkp_spec *, u32))
{
	fx->spec.test = test;
	fx->spec.iterations = 1000;
	spec_fit_to_test(&fx->spec);
	fx->opening = opening;
	fixture_run(fx);
	fixture_expect_error(fx, 1, CAUSE(PROTOCOL));
}

static void pdus_without_credit(struct kunit *test)
{
	expect_overrun(test->priv, TEST(TAG_BW), assume_a_credit_more);
}

static void atomics_beyond_the_window(struct kunit *test)
{
	expect_overrun(test->priv, TEST(SWAP_BW), assume_a_wider_window);
}

/* mlx5 does this, although it advertises atomics. */
static void refused_atomic(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.test = TEST(CSWAP_BW);
	spec_fit_to_test(&fx->spec);
	fx->mock->script.refused = BIT(IB_WR_ATOMIC_CMP_AND_SWP);
	fixture_run(fx);
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 0, CAUSE(REFUSED))->code, EOPNOTSUPP);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(injected_payload, payload_injections_gen_params),
	KUNIT_CASE_PARAM(injected_tag, tag_injections_gen_params),
	KUNIT_CASE_PARAM(injected_operand, operand_injections_gen_params),
	KUNIT_CASE_PARAM(fault_is_detected, fault_case_gen_params),
	KUNIT_CASE(pdus_without_credit),
	KUNIT_CASE(atomics_beyond_the_window),
	KUNIT_CASE(refused_atomic),
	{},
};

FIXTURE_SUITE(rkp_protocol_fault, cases);
