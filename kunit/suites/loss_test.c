// SPDX-License-Identifier: GPL-2.0
/* UC and UD on a network that drops packets: a run ends, and counts its losses exactly. */
#include "rig.h"

#define LAST (RIG_WARMUP + RIG_ITERATIONS - 1)
#define EVERY_OTHER 0x5555555555555555ULL

struct carrier {
	const char *name;
	struct rkp_spec changes;
};

static const struct carrier carriers[] = {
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

KUNIT_ARRAY_PARAM_DESC(carrier, carriers, name);

/* Indexed by the rank that sends. */
struct drops {
	u64 messages[2];
	u64 controls[2];
};

static u64 measured_drops(struct rig *rig, u32 rank)
{
	const struct mock_fault *fault = &rig->mock->script.faults[rank];

	return fault->hits -
	       hweight64(fault->which & (BIT_ULL(rig->spec.warmup) - 1)) * !!fault->seen;
}

static void check_stream(struct rig *rig, u32 sender)
{
	const struct rkp_counters *counters = &rig->ends[!sender].status.counters;
	u64 measured = rig->spec.iterations * rig->spec.qps, lost = measured_drops(rig, sender);
	struct kunit *test = rig->test;

	KUNIT_EXPECT_EQ(test, rig->ends[sender].status.counters.messages, measured);
	KUNIT_EXPECT_EQ(test, counters->lost, lost);
	KUNIT_EXPECT_EQ(test, counters->payloads,
			rig->spec.verify ? measured - lost : measured != lost);
}

/* A round is lost once, whichever half of it was dropped, and gives no sample. */
static void check_rounds(struct rig *rig)
{
	const struct rkp_counters *counters = &rig->ends[0].status.counters;
	u64 lost = measured_drops(rig, 0) + measured_drops(rig, 1);
	struct kunit *test = rig->test;

	KUNIT_EXPECT_EQ(test, counters->lost, lost);
	KUNIT_EXPECT_EQ(test, counters->samples, rig->spec.iterations * rig->spec.qps - lost);
	KUNIT_EXPECT_EQ(test, rig->ends[1].status.counters.lost, 0);
}

static void run_with(struct kunit *test, struct drops drops)
{
	const struct carrier *carrier = test->param_value;
	struct rig *rig = test->priv;
	struct mock_fault *faults = rig->mock->script.faults;

	rig_configure(rig, &carrier->changes);
	for (u32 rank = 0; rank < 2; rank++) {
		enum mock_port port = rig->ends[rank].place.port;

		faults[rank] =
			(struct mock_fault){ MOCK_DROP, port, RIG_SIZE, drops.messages[rank] };
		faults[2 + rank] = (struct mock_fault){ MOCK_DROP, port, 0, drops.controls[rank] };
	}
	rig_run(rig);
	rig_expect_error(rig, 0, CAUSE(NONE));
	rig_expect_error(rig, 1, CAUSE(NONE));
	for (u32 rank = 0; rank < 2; rank++)
		KUNIT_EXPECT_EQ(test, faults[2 + rank].hits > 0, drops.controls[rank] > 0);
	KUNIT_EXPECT_EQ(test, faults[0].hits, hweight64(drops.messages[0]));

	if (rkp_test_is_latency(rig->spec.test))
		check_rounds(rig);
	else
		for (u32 sender = 0; sender <= rig->spec.bidirectional; sender++)
			check_stream(rig, sender);
}

static void scattered_messages(struct kunit *test)
{
	run_with(test,
		 (struct drops){ .messages = { BIT(6) | BIT(11) | BIT(12), BIT(8) | BIT(15) } });
}

static void messages_at_the_edges_of_phases(struct kunit *test)
{
	u64 edges = BIT(0) | BIT(RIG_WARMUP - 1) | BIT(RIG_WARMUP) | BIT(LAST);

	run_with(test, (struct drops){ .messages = { edges } });
}

static void every_measured_message(struct kunit *test)
{
	run_with(test, (struct drops){ .messages = { GENMASK_ULL(LAST, RIG_WARMUP) } });
}

/* The greeting and its answer first, and then credits and closing questions. */
static void control_messages(struct kunit *test)
{
	run_with(test, (struct drops){ .controls = { EVERY_OTHER, EVERY_OTHER } });
}

static void a_whole_window_and_its_questions(struct kunit *test)
{
	run_with(test, (struct drops){ .messages = { GENMASK_ULL(14, 6), BIT(9) },
				       .controls = { BIT(1) | BIT(3), BIT(2) | BIT(5) } });
}

static void on_several_qps(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->spec.qps = 3;
	rig->spec.warmup = 0;
	rig->spec.verify = 1;
	run_with(test, (struct drops){ .messages = { 0x0810004200180023, 0x100400 },
				       .controls = { BIT(1) | BIT(4), BIT(2) | BIT(6) } });
}

static struct rig *run_reordered(struct kunit *test, u32 connection, u32 verify)
{
	struct rig *rig = test->priv;

	rig_configure(rig, &(struct rkp_spec){ .test = TEST(SEND_IMM_BW), .queue.post_list = 4 });
	rig->spec.conn.connection = connection;
	rig->spec.verify = verify;
	rig->mock->script.faults[0] =
		(struct mock_fault){ MOCK_OVERTAKE, MOCK_IB_A, RIG_SIZE, BIT(RIG_WARMUP + 1) };
	rig_run(rig);
	return rig;
}

static void a_late_datagram_is_lost(struct kunit *test)
{
	struct rig *rig = run_reordered(test, UD, 1);

	rig_expect_error(rig, 0, CAUSE(NONE));
	rig_expect_error(rig, 1, CAUSE(NONE));
	check_stream(rig, 0);
	KUNIT_EXPECT_EQ(test, rig->ends[1].status.counters.lost, 1);
}

static void a_late_message_on_uc_is_a_fault(struct kunit *test)
{
	struct rig *rig = run_reordered(test, UC, 0);

	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, 1, CAUSE(IMMEDIATE))->message, RIG_WARMUP + 3);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(scattered_messages, carrier_gen_params),
	KUNIT_CASE_PARAM(messages_at_the_edges_of_phases, carrier_gen_params),
	KUNIT_CASE_PARAM(every_measured_message, carrier_gen_params),
	KUNIT_CASE_PARAM(control_messages, carrier_gen_params),
	KUNIT_CASE_PARAM(a_whole_window_and_its_questions, carrier_gen_params),
	KUNIT_CASE_PARAM(on_several_qps, carrier_gen_params),
	KUNIT_CASE(a_late_datagram_is_lost),
	KUNIT_CASE(a_late_message_on_uc_is_a_fault),
	{}
};

RIG_SUITE(rkp_loss, cases);
