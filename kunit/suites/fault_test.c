// SPDX-License-Identifier: GPL-2.0
/* Faults in the device, or from --inject, and the errors that they cause. */
#include "fixture.h"

#define MEASURED GENMASK_ULL(63, NR_WARMUP)

/* One post list, whose receives are polled together and take the loop's fast path. */
#define BATCHED .queue.tx_depth = 16, .queue.post_list = 16, .queue.rx_depth = 128

static void set_fault(struct fixture *fx, enum mock_fault_type type, u64 which)
{
	fx->mock->script.faults[0] = (struct mock_fault){ type, MOCK_IB_A, MSG_SIZE, which };
}

/* The end that receives the data is the one that detects the fault. */
static u32 checking_rank(struct fixture *fx)
{
	return rkp_tests[fx->spec.test].op == RKP_OP_READ ? 0 : 1;
}

static const void *next_test(const void *previous, char *description)
{
	const char *const *name = previous ? (const char *const *)previous + 1 : rkp_test_names;

	if (name == rkp_test_names + NR_BASIC_TESTS)
		return NULL;
	strscpy(description, *name, KUNIT_PARAM_DESC_SIZE);
	return name;
}

static struct fixture *fixture_for_test(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.test = (const char *const *)test->param_value - rkp_test_names;
	return fx;
}

static void expect_bad_byte(struct fixture *fx, u64 message, u32 offset)
{
	const struct rkp_error *error = fixture_expect_error(fx, checking_rank(fx), CAUSE(PAYLOAD));

	KUNIT_EXPECT_EQ(fx->test, error->qp, 0);
	KUNIT_EXPECT_EQ(fx->test, error->message, message);
	KUNIT_EXPECT_EQ(fx->test, error->offset, offset);
	KUNIT_EXPECT_EQ(fx->test, error->expected ^ error->actual, 0xff);
}

static void injected_payload(struct kunit *test)
{
	struct fixture *fx = fixture_for_test(test);

	fixture_configure(fx, &(struct rkp_spec){ .verify = 1, .qps = 2, .inject_at = 13 });
	fx->spec.inject = RDMAKPERF_INJECT_PAYLOAD;
	fixture_run(fx);
	expect_bad_byte(fx, NR_WARMUP + 13, MSG_SIZE / 2);
}

static void flipped_byte_in_the_last_message(struct kunit *test)
{
	struct fixture *fx = fixture_for_test(test);

	set_fault(fx, MOCK_FLIP_BYTE, BIT_ULL(LAST_MSG));
	fixture_run(fx);
	expect_bad_byte(fx, LAST_MSG, MOCK_FLIPPED);
}

static void flipped_byte_in_a_verified_message(struct kunit *test)
{
	struct fixture *fx = fixture_for_test(test);

	fx->spec.verify = 1;
	set_fault(fx, MOCK_FLIP_BYTE, BIT_ULL(9));
	fixture_run(fx);
	expect_bad_byte(fx, 9, MOCK_FLIPPED);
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
	struct fixture *fx = test->priv;

	fixture_configure(fx, &injection->changes);
	fixture_configure(fx, &(struct rkp_spec){ .verify = 1, .inject_at = 7 });
	fx->spec.inject = RDMAKPERF_INJECT_IMM;
	fixture_run(fx);
	error = fixture_expect_error(fx, 1, CAUSE(IMMEDIATE));
	KUNIT_EXPECT_EQ(test, error->message, NR_WARMUP + 7);
	KUNIT_EXPECT_EQ(test, error->expected ^ error->actual, BIT_ULL(31));
}

struct fault_case {
	const char *name;
	struct rkp_spec changes;
	enum mock_fault_type type;
	u64 which;
	enum rdmakperf_cause cause;
	u64 message;
};

/* clang-format off */
static const struct fault_case fault_cases[] = {
	{ "measured writes dropped", { .test = TEST(WRITE_BW) },
	  MOCK_DROP, MEASURED, CAUSE(PAYLOAD), LAST_MSG },
	{ "all writes dropped", { .test = TEST(WRITE_BW) },
	  MOCK_DROP, U64_MAX, CAUSE(PAYLOAD), LAST_MSG },
	{ "last write of a list flipped", { .test = TEST(WRITE_BW), .queue.post_list = 3 },
	  MOCK_FLIP_BYTE, BIT(LAST_MSG), CAUSE(PAYLOAD), LAST_MSG },
	{ "last read of a list flipped", { .test = TEST(READ_BW), .queue.post_list = 3 },
	  MOCK_FLIP_BYTE, BIT(LAST_MSG), CAUSE(PAYLOAD), LAST_MSG },
	{ "last send of a batch flipped", { .test = TEST(SEND_BW), BATCHED },
	  MOCK_FLIP_BYTE, BIT(LAST_MSG), CAUSE(PAYLOAD), LAST_MSG },
	{ "measured writes on UC flipped", { .test = TEST(WRITE_BW), .conn.connection = UC },
	  MOCK_FLIP_BYTE, MEASURED, CAUSE(PAYLOAD), LAST_MSG },
	{ "measured reads dropped", { .test = TEST(READ_BW) },
	  MOCK_DROP, MEASURED, CAUSE(PAYLOAD), LAST_MSG },
	{ "measured read_lat dropped", { .test = TEST(READ_LAT) },
	  MOCK_DROP, MEASURED, CAUSE(PAYLOAD), LAST_MSG },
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
	{ "swapped within a batch", { .test = TEST(SEND_IMM_BW), BATCHED },
	  MOCK_SWAP_IMMEDIATE, BIT(9), CAUSE(IMMEDIATE), 9 },
	{ "missing within a batch", { .test = TEST(WRITE_IMM_BW), BATCHED },
	  MOCK_STRIP_IMMEDIATE, BIT(9), CAUSE(NO_IMMEDIATE), 9 },
	{ "short within a batch", { .test = TEST(SEND_BW), BATCHED },
	  MOCK_SHORTEN, BIT(9), CAUSE(LENGTH), 9 },
	{ "short datagram", { .test = TEST(SEND_LAT), .conn.connection = UD },
	  MOCK_SHORTEN, BIT(9), CAUSE(LENGTH), 9 },
	{ "completion dropped, immediates", { .test = TEST(WRITE_IMM_BW) },
	  MOCK_DROP_COMPLETION, BIT(9), CAUSE(IMMEDIATE), 9 },
	{ "completion dropped, verified", { .test = TEST(SEND_BW), .verify = 1 },
	  MOCK_DROP_COMPLETION, BIT(9), CAUSE(PAYLOAD), 9 },
	{ "completion repeated, immediates", { .test = TEST(SEND_IMM_BW) },
	  MOCK_REPEAT_COMPLETION, BIT(9), CAUSE(IMMEDIATE), 10 },
	{ "completion repeated, verified",
	  { .test = TEST(SEND_BW), .verify = 1, .queue.rx_depth = 64 },
	  MOCK_REPEAT_COMPLETION, BIT(9), CAUSE(PAYLOAD), 10 },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(fault_case, fault_cases, name);

static void fault_is_detected(struct kunit *test)
{
	const struct fault_case *row = test->param_value;
	const struct rkp_error *error;
	struct fixture *fx = test->priv;

	fixture_configure(fx, &row->changes);
	set_fault(fx, row->type, row->which);
	fixture_run(fx);
	error = fixture_expect_error(fx, checking_rank(fx), row->cause);
	KUNIT_EXPECT_EQ(test, error->message, row->message);
	if (row->type == MOCK_SWAP_IMMEDIATE)
		KUNIT_EXPECT_EQ(test, error->actual, swab32(error->expected));
	if (row->type == MOCK_SHORTEN) {
		KUNIT_EXPECT_EQ(test, error->expected, MSG_SIZE);
		KUNIT_EXPECT_EQ(test, error->actual, MSG_SIZE - 1);
	}
}

/* Plain sends are identical, so only their count can show the fault. */
static void expect_count_error(struct fixture *fx, enum mock_fault_type type, u64 received)
{
	const struct rkp_error *error;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(SEND_BW), .queue.rx_depth = 128 });
	set_fault(fx, type, BIT_ULL(LAST_MSG));
	fixture_share_cpu(fx);
	KUNIT_ASSERT_TRUE(fx->test, fixture_advance(fx, STATE(SENT)));
	EVENTUALLY(fx->test, READ_ONCE(fixture_lane(fx, 1)->first.received) == received);
	KUNIT_ASSERT_EQ(fx->test, rkp_job_finish(fx->ends[1].job, LAST_MSG + 1, 0), 0);
	/* An extra completion shows at once, and a missing one only after the time-out. */
	if (received <= LAST_MSG)
		fixture_shorten_timeout(fx, 1);
	fixture_wait(fx, 1, STATE(STOPPED));
	error = fixture_expect_error(fx, 1, CAUSE(COUNT));
	KUNIT_EXPECT_EQ(fx->test, error->step, STEP(FINISH));
	KUNIT_EXPECT_EQ(fx->test, error->expected, LAST_MSG + 1);
	KUNIT_EXPECT_EQ(fx->test, error->actual, received);
}

static void too_few_completions(struct kunit *test)
{
	expect_count_error(test->priv, MOCK_DROP_COMPLETION, LAST_MSG);
}

static void too_many_completions(struct kunit *test)
{
	expect_count_error(test->priv, MOCK_REPEAT_COMPLETION, LAST_MSG + 2);
}

static void unknown_wr_id(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .qps = 2 });
	set_fault(fx, MOCK_BAD_WR_ID, BIT(3));
	fixture_run(fx);
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 1, CAUSE(SYSTEM))->code, EPROTO);
}

/* The WR that fails is unsignaled. */
static void error_completion(struct kunit *test)
{
	const struct rkp_error *error;
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(WRITE_BW), .queue.cq_mod = 8 });
	set_fault(fx, MOCK_FAIL, BIT(9));
	fixture_run(fx);
	error = fixture_expect_error(fx, 0, CAUSE(COMPLETION));
	KUNIT_EXPECT_EQ(test, error->step, STEP(MEASURE));
	KUNIT_EXPECT_EQ(test, error->code, IB_WC_REM_OP_ERR);
	KUNIT_EXPECT_EQ(test, error->detail, MOCK_VENDOR_ERROR);
	KUNIT_EXPECT_EQ(test, error->event, IB_EVENT_QP_FATAL + 1);
}

static void stalled_bandwidth_test(struct kunit *test)
{
	const struct rkp_error *error;
	struct fixture *fx = test->priv;

	fx->spec.test = TEST(WRITE_BW);
	set_fault(fx, MOCK_STALL, BIT(9));
	fixture_start_all(fx);
	EVENTUALLY(test, READ_ONCE(fixture_lane(fx, 0)->first.completed) == 9);
	fixture_time_out(fx, 0);
	error = fixture_expect_error(fx, 0, CAUSE(STALLED));
	KUNIT_EXPECT_EQ(test, error->step, STEP(MEASURE));
	KUNIT_EXPECT_EQ(test, error->completed, 9);
	KUNIT_EXPECT_EQ(test, error->posted, 9 + fx->spec.queue.tx_depth);
}

static void stall_names_its_qp(struct kunit *test)
{
	const struct rkp_error *error;
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(READ_LAT), .qps = 3 });
	set_fault(fx, MOCK_STALL, BIT(5));
	fixture_start_all(fx);
	EVENTUALLY(test, READ_ONCE(fx->mock->script.faults[0].hits));
	fixture_time_out(fx, 0);
	error = fixture_expect_error(fx, 0, CAUSE(STALLED));
	KUNIT_EXPECT_EQ(test, error->step, STEP(WARM_UP));
	KUNIT_EXPECT_EQ(test, error->qp, 2);
}

/* The owner may be a stopped process, so a target that waits for it must not time out. */
static void timed_target_waits_for_its_owner(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct rkp_lane *target;
	u64 sent, checked_ns;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(SEND_BW), .duration_ns = 1 });
	fixture_share_cpu(fx);
	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(SENT)));
	target = fixture_lane(fx, 1);
	sent = fx->ends[0].status.counters.sent;
	EVENTUALLY(test, READ_ONCE(target->first.received) == sent);
	fixture_shorten_timeout(fx, 1);
	/* Two checks of the clock with nothing in between would be a time-out. */
	for (int i = 0; i < 3; i++) {
		checked_ns = READ_ONCE(target->clock.next_tick_ns);
		EVENTUALLY(test, READ_ONCE(target->clock.next_tick_ns) != checked_ns);
	}
	KUNIT_EXPECT_EQ(test, rkp_job_finish(fx->ends[1].job, sent, 0), 0);
	fixture_wait(fx, 1, STATE(DONE));
	fixture_expect_error(fx, 1, CAUSE(NONE));
}

static void refused_opcode(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.test = TEST(WRITE_IMM_BW);
	fx->mock->script.refused = BIT(IB_WR_RDMA_WRITE_WITH_IMM);
	fixture_run(fx);
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 0, CAUSE(REFUSED))->code, EOPNOTSUPP);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(injected_payload, next_test),
	KUNIT_CASE_PARAM(injected_immediate, injection_gen_params),
	KUNIT_CASE_PARAM(flipped_byte_in_the_last_message, next_test),
	KUNIT_CASE_PARAM(flipped_byte_in_a_verified_message, next_test),
	KUNIT_CASE_PARAM(fault_is_detected, fault_case_gen_params),
	KUNIT_CASE(too_few_completions),
	KUNIT_CASE(too_many_completions),
	KUNIT_CASE(unknown_wr_id),
	KUNIT_CASE(error_completion),
	KUNIT_CASE(stalled_bandwidth_test),
	KUNIT_CASE(stall_names_its_qp),
	KUNIT_CASE(timed_target_waits_for_its_owner),
	KUNIT_CASE(refused_opcode),
	{},
};

FIXTURE_SUITE(rkp_fault, cases);
