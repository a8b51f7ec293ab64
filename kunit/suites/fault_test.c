// SPDX-License-Identifier: GPL-2.0
/* Runs that go wrong, through the device or through --inject, and what they report. */
#include "rig.h"

#define MEASURED GENMASK_ULL(63, RIG_WARMUP)

/* One post, whose arrivals are polled together and take the quick way through the loop. */
#define BATCHED .queue.tx_depth = 16, .queue.post_list = 16, .queue.rx_depth = 128

static void plan(struct rig *rig, enum mock_mishap mishap, u64 which)
{
	rig->mock->script.faults[0] = (struct mock_fault){ mishap, MOCK_IB_A, RIG_SIZE, which };
}

/* The end where the data lands is the one to notice. */
static u32 checker(struct rig *rig)
{
	return rkp_tests[rig->spec.test].op == RKP_OP_READ ? 0 : 1;
}

static const void *next_test(const void *previous, char *description)
{
	const char *const *name = previous ? (const char *const *)previous + 1 : rkp_test_names;

	if (name == rkp_test_names + NR_BASIC_TESTS)
		return NULL;
	strscpy(description, *name, KUNIT_PARAM_DESC_SIZE);
	return name;
}

static struct rig *rig_for_test(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->spec.test = (const char *const *)test->param_value - rkp_test_names;
	return rig;
}

static void expect_bad_byte(struct rig *rig, u64 message, u32 offset)
{
	const struct rkp_error *error = rig_expect_error(rig, checker(rig), CAUSE(PAYLOAD));

	KUNIT_EXPECT_EQ(rig->test, error->qp, 0);
	KUNIT_EXPECT_EQ(rig->test, error->message, message);
	KUNIT_EXPECT_EQ(rig->test, error->offset, offset);
	KUNIT_EXPECT_EQ(rig->test, error->expected ^ error->actual, 0xff);
}

static void injected_payload(struct kunit *test)
{
	struct rig *rig = rig_for_test(test);

	rig_configure(rig, &(struct rkp_spec){ .verify = 1, .qps = 2, .inject_at = 13 });
	rig->spec.inject = RDMAKPERF_INJECT_PAYLOAD;
	rig_run(rig);
	expect_bad_byte(rig, RIG_WARMUP + 13, RIG_SIZE / 2);
}

static void flipped_byte_in_the_last_message(struct kunit *test)
{
	struct rig *rig = rig_for_test(test);

	plan(rig, MOCK_FLIP_BYTE, BIT_ULL(RIG_LAST));
	rig_run(rig);
	expect_bad_byte(rig, RIG_LAST, MOCK_FLIPPED);
}

static void flipped_byte_in_a_verified_message(struct kunit *test)
{
	struct rig *rig = rig_for_test(test);

	rig->spec.verify = 1;
	plan(rig, MOCK_FLIP_BYTE, BIT_ULL(9));
	rig_run(rig);
	expect_bad_byte(rig, 9, MOCK_FLIPPED);
}

struct injection {
	const char *name;
	struct rkp_spec changes;
};

static const struct injection injections[] = {
	{ "send_imm_lat", { .test = TEST(SEND_IMM_LAT) } },
	{ "send_imm_bw", { .test = TEST(SEND_IMM_BW), .queue.post_list = 3 } },
	{ "write_imm_lat", { .test = TEST(WRITE_IMM_LAT) } },
	{ "write_imm_bw", { .test = TEST(WRITE_IMM_BW), .bidirectional = 1 } },
	{ "UC", { .test = TEST(WRITE_IMM_BW), .conn.connection = UC } },
	{ "UD", { .test = TEST(SEND_IMM_BW), .conn.connection = UD } },
};

KUNIT_ARRAY_PARAM_DESC(injection, injections, name);

static void injected_immediate(struct kunit *test)
{
	const struct injection *injection = test->param_value;
	const struct rkp_error *error;
	struct rig *rig = test->priv;

	rig_configure(rig, &injection->changes);
	rig_configure(rig, &(struct rkp_spec){ .verify = 1, .inject_at = 7 });
	rig->spec.inject = RDMAKPERF_INJECT_IMM;
	rig_run(rig);
	error = rig_expect_error(rig, 1, CAUSE(IMMEDIATE));
	KUNIT_EXPECT_EQ(test, error->message, RIG_WARMUP + 7);
	KUNIT_EXPECT_EQ(test, error->expected ^ error->actual, BIT_ULL(31));
}

struct mishap {
	const char *name;
	struct rkp_spec changes;
	enum mock_mishap mishap;
	u64 which;
	enum rdmakperf_cause cause;
	u64 message;
};

/* clang-format off */
static const struct mishap mishaps[] = {
	{ "measured writes dropped", { .test = TEST(WRITE_BW) },
	  MOCK_DROP, MEASURED, CAUSE(PAYLOAD), RIG_LAST },
	{ "all writes dropped", { .test = TEST(WRITE_BW) },
	  MOCK_DROP, U64_MAX, CAUSE(PAYLOAD), RIG_LAST },
	{ "last write of a list flipped", { .test = TEST(WRITE_BW), .queue.post_list = 3 },
	  MOCK_FLIP_BYTE, BIT(RIG_LAST), CAUSE(PAYLOAD), RIG_LAST },
	{ "last read of a list flipped", { .test = TEST(READ_BW), .queue.post_list = 3 },
	  MOCK_FLIP_BYTE, BIT(RIG_LAST), CAUSE(PAYLOAD), RIG_LAST },
	{ "last send of a batch flipped", { .test = TEST(SEND_BW), BATCHED },
	  MOCK_FLIP_BYTE, BIT(RIG_LAST), CAUSE(PAYLOAD), RIG_LAST },
	{ "measured writes on UC flipped", { .test = TEST(WRITE_BW), .conn.connection = UC },
	  MOCK_FLIP_BYTE, MEASURED, CAUSE(PAYLOAD), RIG_LAST },
	{ "measured reads dropped", { .test = TEST(READ_BW) },
	  MOCK_DROP, MEASURED, CAUSE(PAYLOAD), RIG_LAST },
	{ "measured read_lat dropped", { .test = TEST(READ_LAT) },
	  MOCK_DROP, MEASURED, CAUSE(PAYLOAD), RIG_LAST },
	{ "first verified write dropped", { .test = TEST(WRITE_BW), .verify = 1 },
	  MOCK_DROP, BIT(0), CAUSE(PAYLOAD), 0 },
	{ "verified write dropped", { .test = TEST(WRITE_BW), .verify = 1 },
	  MOCK_DROP, BIT(13), CAUSE(PAYLOAD), 13 },
	{ "verified read dropped", { .test = TEST(READ_BW), .verify = 1, .queue.cq_mod = 4 },
	  MOCK_DROP, BIT(13), CAUSE(PAYLOAD), 13 },
	{ "send's immediate swapped", { .test = TEST(SEND_IMM_BW) },
	  MOCK_SWAP_IMMEDIATE, BIT(9), CAUSE(IMMEDIATE), 9 },
	{ "write's immediate swapped", { .test = TEST(WRITE_IMM_LAT) },
	  MOCK_SWAP_IMMEDIATE, BIT(2), CAUSE(IMMEDIATE), 2 },
	{ "send's immediate missing", { .test = TEST(SEND_IMM_LAT) },
	  MOCK_STRIP_IMMEDIATE, BIT(9), CAUSE(NO_IMMEDIATE), 9 },
	{ "write's immediate missing", { .test = TEST(WRITE_IMM_BW) },
	  MOCK_STRIP_IMMEDIATE, BIT(9), CAUSE(NO_IMMEDIATE), 9 },
	{ "short send", { .test = TEST(SEND_BW) },
	  MOCK_SHORTEN, BIT(9), CAUSE(LENGTH), 9 },
	{ "swapped amid a batch", { .test = TEST(SEND_IMM_BW), BATCHED },
	  MOCK_SWAP_IMMEDIATE, BIT(9), CAUSE(IMMEDIATE), 9 },
	{ "missing amid a batch", { .test = TEST(WRITE_IMM_BW), BATCHED },
	  MOCK_STRIP_IMMEDIATE, BIT(9), CAUSE(NO_IMMEDIATE), 9 },
	{ "short amid a batch", { .test = TEST(SEND_BW), BATCHED },
	  MOCK_SHORTEN, BIT(9), CAUSE(LENGTH), 9 },
	{ "short datagram", { .test = TEST(SEND_LAT), .conn.connection = UD },
	  MOCK_SHORTEN, BIT(9), CAUSE(LENGTH), 9 },
	{ "completion dropped, immediates", { .test = TEST(WRITE_IMM_BW) },
	  MOCK_DROP_COMPLETION, BIT(9), CAUSE(IMMEDIATE), 9 },
	{ "completion dropped, verified", { .test = TEST(SEND_BW), .verify = 1 },
	  MOCK_DROP_COMPLETION, BIT(9), CAUSE(PAYLOAD), 9 },
	{ "completion repeated, immediates", { .test = TEST(SEND_IMM_BW) },
	  MOCK_REPEAT_COMPLETION, BIT(9), CAUSE(IMMEDIATE), 10 },
	{ "completion repeated, verified", { .test = TEST(SEND_BW), .verify = 1, .queue.rx_depth = 64 },
	  MOCK_REPEAT_COMPLETION, BIT(9), CAUSE(PAYLOAD), 10 },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(mishap, mishaps, name);

static void mishap_is_caught(struct kunit *test)
{
	const struct mishap *mishap = test->param_value;
	const struct rkp_error *error;
	struct rig *rig = test->priv;

	rig_configure(rig, &mishap->changes);
	plan(rig, mishap->mishap, mishap->which);
	rig_run(rig);
	error = rig_expect_error(rig, checker(rig), mishap->cause);
	KUNIT_EXPECT_EQ(test, error->message, mishap->message);
	if (mishap->mishap == MOCK_SWAP_IMMEDIATE)
		KUNIT_EXPECT_EQ(test, error->actual, swab32(error->expected));
	if (mishap->mishap == MOCK_SHORTEN) {
		KUNIT_EXPECT_EQ(test, error->expected, RIG_SIZE);
		KUNIT_EXPECT_EQ(test, error->actual, RIG_SIZE - 1);
	}
}

/* Plain sends are all alike, so only their total can show the fault. */
static void expect_count(struct rig *rig, enum mock_mishap mishap, u64 received)
{
	const struct rkp_error *error;

	rig_configure(rig, &(struct rkp_spec){ .test = TEST(SEND_BW), .queue.rx_depth = 128 });
	plan(rig, mishap, BIT_ULL(RIG_LAST));
	rig_share_cpu(rig);
	KUNIT_ASSERT_TRUE(rig->test, rig_reach(rig, STATE(SENT)));
	EVENTUALLY(rig->test, READ_ONCE(rig_lane(rig, 1)->first.received) == received);
	KUNIT_ASSERT_EQ(rig->test, rkp_job_finish(rig->ends[1].job, RIG_LAST + 1, 0), 0);
	/* An excess shows at once, and a shortfall only when the time is up. */
	if (received <= RIG_LAST)
		rig_shorten_timeout(rig, 1);
	rig_await(rig, 1, STATE(STOPPED));
	error = rig_expect_error(rig, 1, CAUSE(COUNT));
	KUNIT_EXPECT_EQ(rig->test, error->step, STEP(FINISH));
	KUNIT_EXPECT_EQ(rig->test, error->expected, RIG_LAST + 1);
	KUNIT_EXPECT_EQ(rig->test, error->actual, received);
}

static void too_few_completions(struct kunit *test)
{
	expect_count(test->priv, MOCK_DROP_COMPLETION, RIG_LAST);
}

static void too_many_completions(struct kunit *test)
{
	expect_count(test->priv, MOCK_REPEAT_COMPLETION, RIG_LAST + 2);
}

static void completion_for_no_qp(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig_configure(rig, &(struct rkp_spec){ .qps = 2 });
	plan(rig, MOCK_WILD_COMPLETION, BIT(3));
	rig_run(rig);
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, 1, CAUSE(SYSTEM))->code, EPROTO);
}

/* Of a request that was not signalled. */
static void error_completion(struct kunit *test)
{
	const struct rkp_error *error;
	struct rig *rig = test->priv;

	rig_configure(rig, &(struct rkp_spec){ .test = TEST(WRITE_BW), .queue.cq_mod = 8 });
	plan(rig, MOCK_FAIL, BIT(9));
	rig_run(rig);
	error = rig_expect_error(rig, 0, CAUSE(COMPLETION));
	KUNIT_EXPECT_EQ(test, error->step, STEP(MEASURE));
	KUNIT_EXPECT_EQ(test, error->code, IB_WC_REM_OP_ERR);
	KUNIT_EXPECT_EQ(test, error->detail, MOCK_VENDOR_ERROR);
	KUNIT_EXPECT_EQ(test, error->event, IB_EVENT_QP_FATAL + 1);
}

static void stalled_stream(struct kunit *test)
{
	const struct rkp_error *error;
	struct rig *rig = test->priv;

	rig->spec.test = TEST(WRITE_BW);
	plan(rig, MOCK_STALL, BIT(9));
	rig_launch(rig);
	EVENTUALLY(test, READ_ONCE(rig_lane(rig, 0)->first.completed) == 9);
	rig_time_out(rig, 0);
	error = rig_expect_error(rig, 0, CAUSE(STALLED));
	KUNIT_EXPECT_EQ(test, error->step, STEP(MEASURE));
	KUNIT_EXPECT_EQ(test, error->completed, 9);
	KUNIT_EXPECT_EQ(test, error->posted, 9 + rig->spec.queue.tx_depth);
}

static void stall_names_its_qp(struct kunit *test)
{
	const struct rkp_error *error;
	struct rig *rig = test->priv;

	rig_configure(rig, &(struct rkp_spec){ .test = TEST(READ_LAT), .qps = 3 });
	plan(rig, MOCK_STALL, BIT(5));
	rig_launch(rig);
	EVENTUALLY(test, READ_ONCE(rig->mock->script.faults[0].hits));
	rig_time_out(rig, 0);
	error = rig_expect_error(rig, 0, CAUSE(STALLED));
	KUNIT_EXPECT_EQ(test, error->step, STEP(WARM_UP));
	KUNIT_EXPECT_EQ(test, error->qp, 2);
}

/* Its owner may be a process that was stopped. */
static void a_timed_target_outwaits_its_owner(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct rkp_lane *target;
	u64 sent, checked_ns;

	rig_configure(rig, &(struct rkp_spec){ .test = TEST(SEND_BW), .duration_ns = 1 });
	rig_share_cpu(rig);
	KUNIT_ASSERT_TRUE(test, rig_reach(rig, STATE(SENT)));
	target = rig_lane(rig, 1);
	sent = rig->ends[0].status.counters.sent;
	EVENTUALLY(test, READ_ONCE(target->first.received) == sent);
	rig_shorten_timeout(rig, 1);
	/* Two checks of the clock with nothing in between would be a time-out. */
	for (int i = 0; i < 3; i++) {
		checked_ns = READ_ONCE(target->chores_ns);
		EVENTUALLY(test, READ_ONCE(target->chores_ns) != checked_ns);
	}
	KUNIT_EXPECT_EQ(test, rkp_job_finish(rig->ends[1].job, sent, 0), 0);
	rig_await(rig, 1, STATE(DONE));
	rig_expect_error(rig, 1, CAUSE(NONE));
}

static void refused_opcode(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->spec.test = TEST(WRITE_IMM_BW);
	rig->mock->script.refused = BIT(IB_WR_RDMA_WRITE_WITH_IMM);
	rig_run(rig);
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, 0, CAUSE(REFUSED))->code, EOPNOTSUPP);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(injected_payload, next_test),
				     KUNIT_CASE_PARAM(injected_immediate, injection_gen_params),
				     KUNIT_CASE_PARAM(flipped_byte_in_the_last_message, next_test),
				     KUNIT_CASE_PARAM(flipped_byte_in_a_verified_message,
						      next_test),
				     KUNIT_CASE_PARAM(mishap_is_caught, mishap_gen_params),
				     KUNIT_CASE(too_few_completions),
				     KUNIT_CASE(too_many_completions),
				     KUNIT_CASE(completion_for_no_qp),
				     KUNIT_CASE(error_completion),
				     KUNIT_CASE(stalled_stream),
				     KUNIT_CASE(stall_names_its_qp),
				     KUNIT_CASE(a_timed_target_outwaits_its_owner),
				     KUNIT_CASE(refused_opcode),
				     {} };

RIG_SUITE(rkp_fault, cases);
