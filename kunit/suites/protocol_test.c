// SPDX-License-Identifier: GPL-2.0
/* Whole runs of atomics, tagged messages and streams, without a fault. */
#include "shapes.h"

#define NR_RANDOM_RUNS 56

#define MATCHED (TAGS | STREAMS)
#define PROTOCOLS (ATOMICS | MATCHED)
#define NATIVE (ATOMICS & ~TESTS(SWAP_LAT, SWAP_BW))

#define TIMED .duration_ns = (5 * NSEC_PER_MSEC), .qps = 2, .queue.cq_mod = 3

/* Three packets for each message. */
#define LARGE .size = 70001, .iterations = 2, .warmup = 1, .queue.tx_depth = 2, .queue.rx_depth = 2

/* clang-format off */
static const struct shape shapes[] = {
	{ "plain", PROTOCOLS },
	{ "verify", MATCHED, { .verify = 1, .qps = 2, .bidirectional = 1 } },
	{ "depth 1", PROTOCOLS & BANDWIDTH, { .queue.tx_depth = 1, .queue.rx_depth = 1, .bidirectional = 1 } },
	{ "timed", PROTOCOLS, { TIMED } },
	{ "emulated", NATIVE, { .atomic.emulate = 1 } },
	{ "32 bits", ATOMICS, { .size = 4, .iterations = 70 } },
	{ "3 lanes", ATOMICS & BANDWIDTH, { .lanes = 3, .qps = 2 } },
	{ "3 lanes on one word", ATOMICS & BANDWIDTH, { .lanes = 3, .qps = 2, .atomic.shared_word = 1 } },
	{ "round the words", ATOMICS & BANDWIDTH, { .lanes = 2, .qps = 2, .iterations = 140 } },
	{ "2 lanes, 32 bits", ATOMICS & BANDWIDTH, { .lanes = 2, .size = 4, .iterations = 40 } },
	{ "at the eager limit", ONLY(TAG_BW), { .tag.eager_limit = RIG_SIZE } },
	{ "rendezvous", TAGS, { RENDEZVOUS } },
	{ "rendezvous verify", TAGS,
	  { RENDEZVOUS, .verify = 1, .bidirectional = 1, .queue.rx_depth = 3 } },
	{ "rendezvous timed", ONLY(TAG_BW), { RENDEZVOUS, TIMED } },
	{ "probe", TAGS, { .tag.probe = 1, .verify = 1 } },
	{ "probe any", TAGS & BANDWIDTH, { RENDEZVOUS, .tag.probe = 1, .tag.wildcard = 1, .verify = 1 } },
	{ "gathered", MATCHED & BANDWIDTH, { .size = 2001, .sgl.max_sge = 2, .verify = 1 } },
	{ "short receives", STREAMS, { .recv_size = 77, .verify = 1 } },
	{ "long receives", STREAMS, { .recv_size = 1000 } },
	{ "in place", STREAMS, { .stream.recv_data = 1, .recv_size = 77 } },
	{ "large", STREAMS, { LARGE, .verify = 1, .recv_size = 50000 } },
	{ "large in place", ONLY(STREAM_BW), { LARGE, .verify = 1, .stream.recv_data = 1, .sgl.max_sge = 2 } },
};

/* clang-format on */

SHAPES_PARAM(shapes);
SEEDS_PARAM(NR_RANDOM_RUNS);

static void every_test_in_its_shapes(struct kunit *test)
{
	rig_expect_success(shape_run(test, shapes));
}

static void draw_atomics(struct rkp_spec *spec, struct rnd_state *random)
{
	spec->size = draw(random, 0, 2) ? sizeof(u64) : sizeof(u32);
	spec->atomic.emulate = draw(random, 0, 1);
	spec->lanes = draw(random, 1, 3);
	spec->atomic.shared_word = draw(random, 0, 1);
}

static void draw_matching(struct rkp_spec *spec, struct rnd_state *random)
{
	static const u32 sizes[] = { 0, 1, 7, 32, 33, 200, 1025 };
	static const u32 recv_sizes[] = { 0, 13, 64, 999 };

	spec->size = DRAW_FROM(random, sizes);
	spec->sgl.max_sge = draw(random, 1, 2);
	if (rkp_tests[spec->test].op == RKP_OP_STREAM) {
		spec->recv_size = DRAW_FROM(random, recv_sizes);
		spec->stream.recv_data = draw(random, 0, 1);
		return;
	}
	spec->tag.eager_limit = DRAW_FROM(random, sizes);
	spec->tag.wildcard = draw(random, 0, 1);
	spec->tag.probe = draw(random, 0, 1);
}

static void random_spec(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct rnd_state random;

	shape_draw(test, &random, PROTOCOLS);
	if (rkp_spec_has_one_target(&rig->spec))
		draw_atomics(&rig->spec, &random);
	else
		draw_matching(&rig->spec, &random);
	shape_fit(&rig->spec);
	rig_run(rig);
	rig_expect_success(rig);
}

static void a_device_without_atomics(struct kunit *test)
{
	struct rig *rig = test->priv;

	mock_remove_atomics(rig->mock);
	rig->spec.test = TEST(FADD_BW);
	rig->spec.size = sizeof(u64);
	for (u32 rank = 0; rank < 2; rank++) {
		KUNIT_EXPECT_EQ(test, rig_open(rig, rank), -EOPNOTSUPP);
		KUNIT_EXPECT_EQ(test, rig->why.attr, SPEC(ONE_SIDED));
	}
	rig->spec.atomic.emulate = 1;
	rig_run(rig);
	rig_expect_success(rig);
	KUNIT_EXPECT_EQ(test, rig->ends[1].job->local.region.rkey, 0);
}

#define WIDE 16
#define CREDITS 4

static void narrow_the_receiver(struct rkp_spec *spec, u32 rank)
{
	spec->queue.tx_depth = rank ? 1 : WIDE;
}

/* The receiver has one receive at a time, so the other messages wait unexpected. */
static void outrun_the_receiver(struct rig *rig)
{
	rig_configure(rig, &(struct rkp_spec){ .test = TEST(TAG_BW), RENDEZVOUS });
	rig->spec.queue.rx_depth = CREDITS;
	rig->spec.warmup = 0;
	rig->opening = narrow_the_receiver;
}

static void unexpected_messages_keep_their_order(struct kunit *test)
{
	struct rig *rig = test->priv;

	outrun_the_receiver(rig);
	rig_run(rig);
	rig_expect_success(rig);
}

/* The first read never ends, and no credit gets past it. */
static void credits_bound_the_unexpected(struct kunit *test)
{
	struct rig *rig = test->priv;

	outrun_the_receiver(rig);
	rig->mock->script.faults[0] =
		(struct mock_fault){ MOCK_STALL, MOCK_IB_B, RIG_SIZE, BIT(0) };
	rig_launch(rig);
	EVENTUALLY(test, READ_ONCE(rig->mock->script.faults[0].hits));
	EVENTUALLY(test,
		   READ_ONCE(rig->mock->log.from[MOCK_IB_A].bytes) >= CREDITS * RKP_PDU_HDR_BYTES);
	rig_time_out(rig, 0);
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, 0, CAUSE(STALLED))->posted, WIDE);
	KUNIT_EXPECT_EQ(test, rig->mock->log.from[MOCK_IB_A].bytes, CREDITS * RKP_PDU_HDR_BYTES);
}

static void a_failure_tells_the_credits_left(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig_configure(rig, &(struct rkp_spec){ .test = TEST(TAG_BW), .queue.tx_depth = 3 });
	rig->mock->script.faults[0] =
		(struct mock_fault){ MOCK_FAIL, MOCK_IB_A, RKP_PDU_HDR_BYTES + RIG_SIZE, BIT(0) };
	rig_run(rig);
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, 0, CAUSE(COMPLETION))->credits,
			rig->spec.queue.rx_depth - 3);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(every_test_in_its_shapes, next_of_shapes),
				     KUNIT_CASE_PARAM(random_spec, next_seed),
				     KUNIT_CASE(a_device_without_atomics),
				     KUNIT_CASE(unexpected_messages_keep_their_order),
				     KUNIT_CASE(credits_bound_the_unexpected),
				     KUNIT_CASE(a_failure_tells_the_credits_left),
				     {} };

RIG_SUITE(rkp_protocol, cases);
