// SPDX-License-Identifier: GPL-2.0
/* The fast path of a ping-pong, which the fixture's default of signaling every WR never takes. */
#include "fixture.h"

#define UNSIGNALED .iterations = 50, .queue.tx_depth = 16, .queue.cq_mod = 16, .queue.rx_depth = 64

/* This message is in the middle of a run of plain rounds, at both ends. */
#define FAULTY 9

struct ping_pong_case {
	const char *name;
	struct rkp_spec changes;
	enum mock_fault_type type;
	enum rdmakperf_cause cause;
};

/* clang-format off */
static const struct ping_pong_case good_cases[] = {
	{ "send_lat", { .test = TEST(SEND_LAT), UNSIGNALED } },
	{ "send_imm_lat", { .test = TEST(SEND_IMM_LAT), UNSIGNALED } },
	{ "write_lat", { .test = TEST(WRITE_LAT), UNSIGNALED } },
	{ "write_imm_lat", { .test = TEST(WRITE_IMM_LAT), UNSIGNALED } },
	{ "few receives", { .test = TEST(SEND_LAT), .iterations = 50, .queue.tx_depth = 32,
			    .queue.cq_mod = 32, .queue.rx_depth = 12 } },
	{ "short send queue", { .test = TEST(WRITE_LAT), .iterations = 50, .queue.tx_depth = 3,
				.queue.cq_mod = 3 } },
};

static const struct ping_pong_case fault_cases[] = {
	{ "immediate swapped", { .test = TEST(SEND_IMM_LAT), UNSIGNALED },
	  MOCK_SWAP_IMMEDIATE, CAUSE(IMMEDIATE) },
	{ "immediate missing", { .test = TEST(WRITE_IMM_LAT), UNSIGNALED },
	  MOCK_STRIP_IMMEDIATE, CAUSE(NO_IMMEDIATE) },
	{ "short send", { .test = TEST(SEND_LAT), UNSIGNALED }, MOCK_SHORTEN, CAUSE(LENGTH) },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(good_case, good_cases, name);
KUNIT_ARRAY_PARAM_DESC(fault_case, fault_cases, name);

/* The fixture checks every counter, and the mock that no queue overflows or runs dry. */
static void every_round_is_counted(struct kunit *test)
{
	const struct ping_pong_case *row = test->param_value;
	struct fixture *fx = test->priv;

	fixture_configure(fx, &row->changes);
	fixture_run(fx);
	fixture_expect_success(fx);
}

static void expect_fault_at(struct kunit *test, u32 rank)
{
	const struct ping_pong_case *row = test->param_value;
	enum mock_port sender = rank ? MOCK_IB_A : MOCK_IB_B;
	const struct rkp_error *error;
	struct fixture *fx = test->priv;

	fixture_configure(fx, &row->changes);
	fx->mock->script.faults[0] =
		(struct mock_fault){ row->type, sender, MSG_SIZE, BIT(FAULTY) };
	fixture_run(fx);
	error = fixture_expect_error(fx, rank, row->cause);
	KUNIT_EXPECT_EQ(test, error->message, FAULTY);
	KUNIT_EXPECT_EQ(test, error->received, FAULTY);
	KUNIT_EXPECT_EQ(test, error->posted, rank ? FAULTY : FAULTY + 1);
}

static void initiator_detects_a_fault(struct kunit *test)
{
	expect_fault_at(test, 0);
}

static void target_detects_a_fault(struct kunit *test)
{
	expect_fault_at(test, 1);
}

static void error_completion_ends_the_wait_for_a_write(struct kunit *test)
{
	const struct rkp_error *error;
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(WRITE_LAT), UNSIGNALED });
	fx->mock->script.faults[0] =
		(struct mock_fault){ MOCK_FAIL, MOCK_IB_A, MSG_SIZE, BIT(FAULTY) };
	fixture_run(fx);
	error = fixture_expect_error(fx, 0, CAUSE(COMPLETION));
	KUNIT_EXPECT_EQ(test, error->code, IB_WC_REM_OP_ERR);
	KUNIT_EXPECT_EQ(test, error->posted, FAULTY + 1);
}

static void stall_is_timed_out(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(SEND_LAT), UNSIGNALED });
	fx->mock->script.faults[0] =
		(struct mock_fault){ MOCK_STALL, MOCK_IB_A, MSG_SIZE, BIT(FAULTY) };
	fixture_start_all(fx);
	EVENTUALLY(test, READ_ONCE(fx->mock->script.faults[0].hits));
	fixture_time_out(fx, 0);
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 0, CAUSE(STALLED))->received, FAULTY);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(every_round_is_counted, good_case_gen_params),
	KUNIT_CASE_PARAM(initiator_detects_a_fault, fault_case_gen_params),
	KUNIT_CASE_PARAM(target_detects_a_fault, fault_case_gen_params),
	KUNIT_CASE(error_completion_ends_the_wait_for_a_write),
	KUNIT_CASE(stall_is_timed_out),
	{},
};

FIXTURE_SUITE(rkp_ping_pong, cases);
