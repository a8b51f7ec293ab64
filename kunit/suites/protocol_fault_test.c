// SPDX-License-Identifier: GPL-2.0
/* Atomics, tagged messages and streams that go wrong, and what they report. */
#include "engine/proto/pdu.h"
#include "shapes.h"

#define AT 9

#define ONE_WORD .atomic.shared_word = 1

/* The words of a QP that has its own. */
#define WORDS 64

#define SPOIL(what) .verify = 1, .inject = RDMAKPERF_INJECT_##what, .inject_at = (AT - RIG_WARMUP)

static const struct shape spoiled_payloads[] = {
	{ "plain", TAGS | STREAMS, { SPOIL(PAYLOAD) } },
	{ "rendezvous", TESTS(TAG_LAT, TAG_BW), { SPOIL(PAYLOAD), RENDEZVOUS } },
	{ "probe", ONLY(TAG_BW), { SPOIL(PAYLOAD), .tag.probe = 1 } },
	{ "short receives", ONLY(STREAM_BW), { SPOIL(PAYLOAD), .recv_size = 77 } },
	{ "in place", ONLY(STREAM_BW), { SPOIL(PAYLOAD), .stream.recv_data = 1 } },
};

static const struct shape spoiled_tags[] = {
	{ "plain", TAGS, { SPOIL(IMM) } },
	{ "wildcard", ONLY(TAG_BW), { SPOIL(IMM), RENDEZVOUS, .tag.wildcard = 1 } },
};

static const struct shape spoiled_operands[] = {
	{ "alone", ATOMICS, { SPOIL(PAYLOAD), ONE_WORD } },
	{ "own words", (ATOMICS) & (BANDWIDTH), { SPOIL(PAYLOAD), .iterations = 80 } },
	{ "32 bits",
	  TESTS(ADD_LAT, CSWAP_BW) & BANDWIDTH,
	  { SPOIL(PAYLOAD), ONE_WORD, .size = 4 } },
	{ "2 lanes",
	  ONLY(ADD_BW) | ONLY(FADD_BW) | ONLY(SWAP_BW),
	  { SPOIL(PAYLOAD), ONE_WORD, .lanes = 2 } },
};

SHAPES_PARAM(spoiled_payloads);
SHAPES_PARAM(spoiled_tags);
SHAPES_PARAM(spoiled_operands);

static void injected_payload(struct kunit *test)
{
	const struct rkp_error *error =
		rig_expect_error(shape_run(test, spoiled_payloads), 1, CAUSE(PAYLOAD));

	KUNIT_EXPECT_EQ(test, error->message, AT);
	KUNIT_EXPECT_EQ(test, error->offset, RIG_SIZE / 2);
}

static void injected_tag(struct kunit *test)
{
	const struct rkp_error *error =
		rig_expect_error(shape_run(test, spoiled_tags), 1, CAUSE(TAG));

	KUNIT_EXPECT_EQ(test, error->message, AT);
	KUNIT_EXPECT_EQ(test, error->expected ^ error->actual, BIT_ULL(63));
}

/* Each lane spoils one. Only a QP that is alone, and fetches, can tell before the end. */
static void injected_operand(struct kunit *test)
{
	struct rig *rig = shape_run(test, spoiled_operands);
	const struct rkp_spec *spec = &rig->spec;
	const struct rkp_error *error;

	if (spec->lanes > 1 || (spec->atomic.emulate && rkp_tests[spec->test].op == RKP_OP_ADD)) {
		error = rig_expect_error(rig, 1, CAUSE(FINAL_WORD));
	} else {
		error = rig_expect_error(rig, 0, CAUSE(FETCHED));
		KUNIT_EXPECT_EQ(test, error->message, AT + (spec->atomic.shared_word ? 1 : WORDS));
	}
	KUNIT_EXPECT_EQ(test, error->actual - error->expected, spec->lanes);
}

struct mishap {
	const char *name;
	struct rkp_spec changes;
	struct mock_fault fault;
	u32 rank;
	enum rdmakperf_cause cause;
	u64 message;
};

/* The port and the length of some requests. */
#define ATOMIC .port = MOCK_IB_A, .length = sizeof(u64)
#define HEADER .port = MOCK_IB_A, .length = RKP_PDU_HDR_BYTES
#define PACKET .port = MOCK_IB_A, .length = (RKP_PDU_HDR_BYTES + RIG_SIZE)
#define ANSWER .port = MOCK_IB_B, .length = RKP_PDU_HDR_BYTES
#define FETCH .port = MOCK_IB_B, .length = RIG_SIZE

#define FIELD(name) offsetof(struct rkp_pdu_hdr, name)

/* The last request when two QPs take turns. */
#define LAST_OF_TWO BIT_ULL(2 * RIG_LAST + 1)

/* clang-format off */
static const struct mishap mishaps[] = {
	{ "fadd lost", { .test = TEST(FADD_BW) },
	  { MOCK_DROP, ATOMIC, BIT(AT) }, 0, CAUSE(FETCHED), AT },
	{ "cswap lost", { .test = TEST(CSWAP_LAT) },
	  { MOCK_DROP, ATOMIC, BIT(AT) }, 0, CAUSE(FETCHED), AT },
	{ "add repeated", { .test = TEST(ADD_BW), ONE_WORD, .queue.cq_mod = 4 },
	  { MOCK_REPEAT, ATOMIC, BIT(AT) }, 0, CAUSE(FETCHED), AT + 1 },
	{ "add repeated on its own word", { .test = TEST(ADD_BW), .iterations = 80 },
	  { MOCK_REPEAT, ATOMIC, BIT(AT) }, 0, CAUSE(FETCHED), AT + WORDS },
	{ "last add repeated", { .test = TEST(ADD_BW) },
	  { MOCK_REPEAT, ATOMIC, BIT(RIG_LAST) }, 1, CAUSE(FINAL_WORD) },
	{ "fadd repeated among lanes", { .test = TEST(FADD_BW), ONE_WORD, .lanes = 2 },
	  { MOCK_REPEAT, ATOMIC, BIT(AT) }, 1, CAUSE(FINAL_WORD) },
	{ "fadd lost among QPs", { .test = TEST(FADD_LAT), .qps = 2 },
	  { MOCK_DROP, ATOMIC, LAST_OF_TWO }, 0, CAUSE(FETCHED), RIG_LAST },
	{ "two fadds race", { .test = TEST(FADD_LAT), .qps = 2 },
	  { MOCK_RACE, ATOMIC, BIT(AT) }, 1, CAUSE(FINAL_WORD) },
	{ "two cswaps both win", { .test = TEST(CSWAP_LAT), .qps = 2 },
	  { MOCK_RACE, ATOMIC, BIT(1) }, 1, CAUSE(FINAL_WORD) },
	{ "fadd fetches too much", { .test = TEST(FADD_LAT), .qps = 2 },
	  { MOCK_ADD, ATOMIC, LAST_OF_TWO, 0, 1 }, 1, CAUSE(FETCHED_SUM) },
	{ "operand corrupt", { .test = TEST(ADD_BW), .atomic.emulate = 1 },
	  { MOCK_ADD, HEADER, BIT(AT), FIELD(first), 1 }, 1, CAUSE(FINAL_WORD) },
	{ "comparand corrupt", { .test = TEST(CSWAP_BW), ONE_WORD, .atomic.emulate = 1 },
	  { MOCK_ADD, HEADER, BIT(AT), FIELD(second), 1 }, 0, CAUSE(FETCHED), AT + 1 },
	{ "reply corrupt", { .test = TEST(SWAP_LAT) },
	  { MOCK_ADD, ANSWER, BIT(AT), FIELD(first), 1 }, 0, CAUSE(FETCHED), AT },
	{ "reply corrupt among QPs", { .test = TEST(SWAP_LAT), .qps = 2 },
	  { MOCK_ADD, ANSWER, BIT(AT), FIELD(first), 1 }, 1, CAUSE(FINAL_WORD) },
	{ "reply to no request", { .test = TEST(SWAP_BW) },
	  { MOCK_ADD, HEADER, BIT(AT), FIELD(kind), 1 }, 1, CAUSE(PROTOCOL), AT },
	{ "header cut short", { .test = TEST(SWAP_BW) },
	  { MOCK_SHORTEN, HEADER, BIT(AT) }, 1, CAUSE(PROTOCOL), AT },
	{ "unknown kind", { .test = TEST(STREAM_BW) },
	  { MOCK_ADD, PACKET, BIT(AT), FIELD(kind), 7 }, 1, CAUSE(PROTOCOL), AT },
	{ "reply among tags", { .test = TEST(TAG_LAT) },
	  { MOCK_ADD, PACKET, BIT(AT), FIELD(kind), 1 }, 1, CAUSE(PROTOCOL), AT },
	{ "message to a sender", { .test = TEST(TAG_BW) },
	  { MOCK_ADD, ANSWER, BIT(0), FIELD(kind), 1 }, 0, CAUSE(PROTOCOL) },
	{ "credit for what was not sent", { .test = TEST(STREAM_BW) },
	  { MOCK_ADD, ANSWER, BIT(0), FIELD(credits), 9 }, 0, CAUSE(PROTOCOL) },
	{ "ack of what was not sent", { .test = TEST(TAG_SYNC_BW) },
	  { MOCK_ADD, ANSWER, BIT(0), FIELD(acks), 9 }, 0, CAUSE(PROTOCOL) },
	{ "wrong tag", { .test = TEST(TAG_BW) },
	  { MOCK_ADD, PACKET, BIT(AT), FIELD(first), 1 }, 1, CAUSE(TAG), AT },
	{ "tagged message lost", { .test = TEST(TAG_BW), .tag.wildcard = 1 },
	  { MOCK_DROP, PACKET, BIT(AT) }, 1, CAUSE(TAG), AT },
	{ "tagged message repeated", { .test = TEST(TAG_BW), .queue.rx_depth = 64 },
	  { MOCK_REPEAT_COMPLETION, PACKET, BIT(AT) }, 1, CAUSE(TAG), AT + 1 },
	{ "tagged message cut short", { .test = TEST(TAG_BW) },
	  { MOCK_SHORTEN, PACKET, BIT(AT) }, 1, CAUSE(LENGTH), AT },
	{ "last tagged payload corrupt", { .test = TEST(TAG_BW) },
	  { MOCK_ADD, PACKET, BIT(RIG_LAST), 100, 1 }, 1, CAUSE(PAYLOAD), RIG_LAST },
	{ "rendezvous at the wrong address", { .test = TEST(TAG_BW), RENDEZVOUS, .verify = 1 },
	  { MOCK_ADD, HEADER, BIT(AT), FIELD(second), 8 }, 1, CAUSE(PAYLOAD), AT },
	{ "measured fetches lost", { .test = TEST(TAG_BW), RENDEZVOUS },
	  { MOCK_DROP, FETCH, GENMASK_ULL(63, RIG_WARMUP) }, 1, CAUSE(PAYLOAD), RIG_LAST },
	{ "stream loses a packet", { .test = TEST(STREAM_BW), .verify = 1 },
	  { MOCK_DROP, PACKET, BIT(AT) }, 1, CAUSE(PAYLOAD), AT },
	{ "stream's last bytes corrupt", { .test = TEST(STREAM_BW) },
	  { MOCK_ADD, PACKET, BIT(RIG_LAST), 100, 1 }, 1, CAUSE(PAYLOAD), RIG_LAST },
	{ "stream corrupt in place", { .test = TEST(STREAM_BW), .stream.recv_data = 1 },
	  { MOCK_ADD, PACKET, BIT(AT), RKP_PDU_HDR_BYTES, 1 }, 1, CAUSE(PAYLOAD), AT },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(mishap, mishaps, name);

static void mishap_is_caught(struct kunit *test)
{
	const struct mishap *mishap = test->param_value;
	struct rig *rig = test->priv;

	rig_configure(rig, &mishap->changes);
	shape_fit(&rig->spec);
	rig->mock->script.faults[0] = mishap->fault;
	rig_run(rig);
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, mishap->rank, mishap->cause)->message,
			mishap->message);
}

/* One more than the receiver allows, which its spare receives still take. */
static void assume_a_credit_more(struct rkp_spec *spec, u32 rank)
{
	spec->queue.rx_depth = rank ? 2 : 3;
}

static void assume_a_wider_window(struct rkp_spec *spec, u32 rank)
{
	spec->queue.tx_depth = rank ? 2 : 3;
}

/* It shows only in a burst, which the mock is all but sure to deliver in so long a run. */
static void expect_overrun(struct rig *rig, u32 test, void (*opening)(struct rkp_spec *, u32))
{
	rig->spec.test = test;
	rig->spec.iterations = 1000;
	shape_fit(&rig->spec);
	rig->opening = opening;
	rig_run(rig);
	rig_expect_error(rig, 1, CAUSE(PROTOCOL));
}

static void packets_beyond_their_credit(struct kunit *test)
{
	expect_overrun(test->priv, TEST(TAG_BW), assume_a_credit_more);
}

static void atomics_beyond_the_window(struct kunit *test)
{
	expect_overrun(test->priv, TEST(SWAP_BW), assume_a_wider_window);
}

/* As mlx5 does, whatever it advertises. */
static void refused_atomic(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->spec.test = TEST(CSWAP_BW);
	shape_fit(&rig->spec);
	rig->mock->script.refused = BIT(IB_WR_ATOMIC_CMP_AND_SWP);
	rig_run(rig);
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, 0, CAUSE(REFUSED))->code, EOPNOTSUPP);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(injected_payload, next_of_spoiled_payloads),
				     KUNIT_CASE_PARAM(injected_tag, next_of_spoiled_tags),
				     KUNIT_CASE_PARAM(injected_operand, next_of_spoiled_operands),
				     KUNIT_CASE_PARAM(mishap_is_caught, mishap_gen_params),
				     KUNIT_CASE(packets_beyond_their_credit),
				     KUNIT_CASE(atomics_beyond_the_window),
				     KUNIT_CASE(refused_atomic),
				     {} };

RIG_SUITE(rkp_protocol_fault, cases);
