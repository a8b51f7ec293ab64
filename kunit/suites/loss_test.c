// SPDX-License-Identifier: GPL-2.0
/* UC and UD on a network that drops packets: a run ends, and counts its losses exactly. */
#include "fixture.h"

#define EVERY_OTHER 0x5555555555555555ULL

struct lossy_spec {
	const char *name;
	struct rkp_spec changes;
};

static const struct lossy_spec lossy_specs[] = {
	{ "UD send_bw", { .test = TEST(SEND_BW), .conn.connection = UD } },
	{ "UD send_bw verify both ways",
	  { .test = TEST(SEND_BW), .conn.connection = UD, .verify = 1, .bidirectional = 1 } },
	{ "UC send_imm_bw",
	  { .test = TEST(SEND_IMM_BW), .conn.connection = UC, .queue.post_list = 3 } },
	{ "UC write_bw verify", { .test = TEST(WRITE_BW), .conn.connection = UC, .verify = 1 } },
	{ "UC write_bw", { .test = TEST(WRITE_BW), .conn.connection = UC } },
	{ "UD send_lat", { .test = TEST(SEND_LAT), .conn.connection = UD } },
	{ "UC write_lat", { .test = TEST(WRITE_LAT), .conn.connection = UC } },
	{ "UC write_imm_lat verify",
	  { .test = TEST(WRITE_IMM_LAT), .conn.connection = UC, .verify = 1 } },
};

KUNIT_ARRAY_PARAM_DESC(lossy_spec, lossy_specs, name);

/* Indexed by the rank that sends. */
struct drops {
	u64 messages[2];
	u64 controls[2];
};

static u64 measured_drops(struct fixture *fx, u32 rank)
{
	const struct mock_fault *fault = &fx->mock->script.faults[rank];

	if (!fault->seen)
		return 0;
	return fault->hits - hweight64(fault->which & (BIT_ULL(fx->spec.warmup) - 1));
}

static void check_bandwidth(struct fixture *fx, u32 sender)
{
	const struct rkp_counters *counters = &fx->ends[!sender].status.counters;
	u64 measured = fx->spec.iterations * fx->spec.qps, lost = measured_drops(fx, sender);
	struct kunit *test = fx->test;

	KUNIT_EXPECT_EQ(test, fx->ends[sender].status.counters.messages, measured);
	KUNIT_EXPECT_EQ(test, counters->lost, lost);
	KUNIT_EXPECT_EQ(test, counters->payloads,
			fx->spec.verify ? measured - lost : measured != lost);
}

/* A round trip is lost once, whichever half of it was dropped, and gives no sample. */
static void check_round_trips(struct fixture *fx)
{
	const struct rkp_counters *counters = &fx->ends[0].status.counters;
	u64 lost = measured_drops(fx, 0) + measured_drops(fx, 1);
	struct kunit *test = fx->test;

	KUNIT_EXPECT_EQ(test, counters->lost, lost);
	KUNIT_EXPECT_EQ(test, counters->samples, fx->spec.iterations * fx->spec.qps - lost);
	KUNIT_EXPECT_EQ(test, fx->ends[1].status.counters.lost, 0);
}

static void run_with(struct kunit *test, struct drops drops)
{
	const struct lossy_spec *row = test->param_value;
	struct fixture *fx = test->priv;
	struct mock_fault *faults = fx->mock->script.faults;

	fixture_configure(fx, &row->changes);
	for (u32 rank = 0; rank < 2; rank++) {
		enum mock_port port = fx->ends[rank].place.port;

		faults[rank] =
			(struct mock_fault){ MOCK_DROP, port, MSG_SIZE, drops.messages[rank] };
		faults[2 + rank] = (struct mock_fault){ MOCK_DROP, port, 0, drops.controls[rank] };
	}
	fixture_run(fx);
	fixture_expect_error(fx, 0, CAUSE(NONE));
	fixture_expect_error(fx, 1, CAUSE(NONE));
	for (u32 rank = 0; rank < 2; rank++)
		KUNIT_EXPECT_EQ(test, faults[2 + rank].hits > 0, drops.controls[rank] > 0);
	KUNIT_EXPECT_EQ(test, faults[0].hits, hweight64(drops.messages[0]));

	if (rkp_test_is_latency(fx->spec.test))
		check_round_trips(fx);
	else
		for (u32 sender = 0; sender <= fx->spec.bidirectional; sender++)
			check_bandwidth(fx, sender);
}

static void scattered_messages(struct kunit *test)
{
	run_with(test,
		 (struct drops){ .messages = { BIT(6) | BIT(11) | BIT(12), BIT(8) | BIT(15) } });
}

static void messages_at_the_edges_of_phases(struct kunit *test)
{
	u64 edges = BIT(0) | BIT(NR_WARMUP - 1) | BIT(NR_WARMUP) | BIT(LAST_MSG);

	run_with(test, (struct drops){ .messages = { edges } });
}

static void every_measured_message(struct kunit *test)
{
	run_with(test, (struct drops){ .messages = { GENMASK_ULL(LAST_MSG, NR_WARMUP) } });
}

/* This drops the handshake and its reply, and then credit updates and credit requests. */
static void control_messages(struct kunit *test)
{
	run_with(test, (struct drops){ .controls = { EVERY_OTHER, EVERY_OTHER } });
}

static void full_window_and_credit_requests(struct kunit *test)
{
	run_with(test, (struct drops){ .messages = { GENMASK_ULL(14, 6), BIT(9) },
				       .controls = { BIT(1) | BIT(3), BIT(2) | BIT(5) } });
}

static void on_several_qps(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.qps = 3;
	fx->spec.warmup = 0;
	fx->spec.verify = 1;
	run_with(test, (struct drops){ .messages = { 0x0810004200180023, 0x100400 },
				       .controls = { BIT(1) | BIT(4), BIT(2) | BIT(6) } });
}

static struct fixture *run_reordered(struct kunit *test, u32 connection, u32 verify)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx,
			  &(struct rkp_spec){ .test = TEST(SEND_IMM_BW), .queue.post_list = 4 });
	fx->spec.conn.connection = connection;
	fx->spec.verify = verify;
	fx->mock->script.faults[0] =
		(struct mock_fault){ MOCK_REORDER, MOCK_IB_A, MSG_SIZE, BIT(NR_WARMUP + 1) };
	fixture_run(fx);
	return fx;
}

static void reordered_datagram_counts_as_lost(struct kunit *test)
{
	struct fixture *fx = run_reordered(test, UD, 1);

	fixture_expect_error(fx, 0, CAUSE(NONE));
	fixture_expect_error(fx, 1, CAUSE(NONE));
	check_bandwidth(fx, 0);
	KUNIT_EXPECT_EQ(test, fx->ends[1].status.counters.lost, 1);
}

static void reordering_on_uc_is_an_error(struct kunit *test)
{
	struct fixture *fx = run_reordered(test, UC, 0);

	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 1, CAUSE(IMMEDIATE))->message,
			NR_WARMUP + 3);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(scattered_messages, lossy_spec_gen_params),
	KUNIT_CASE_PARAM(messages_at_the_edges_of_phases, lossy_spec_gen_params),
	KUNIT_CASE_PARAM(every_measured_message, lossy_spec_gen_params),
	KUNIT_CASE_PARAM(control_messages, lossy_spec_gen_params),
	KUNIT_CASE_PARAM(full_window_and_credit_requests, lossy_spec_gen_params),
	KUNIT_CASE_PARAM(on_several_qps, lossy_spec_gen_params),
	KUNIT_CASE(reordered_datagram_counts_as_lost),
	KUNIT_CASE(reordering_on_uc_is_an_error),
	{},
};

FIXTURE_SUITE(rkp_loss, cases);
