// SPDX-License-Identifier: GPL-2.0
/* Full runs of atomics, tagged messages and streams, without a fault. */
#include "spec_cases.h"

#define NR_RANDOM_RUNS 56

#define MATCHED (TAGS | STREAMS)
#define PROTOCOLS (ATOMICS | MATCHED)
#define NATIVE (ATOMICS & ~TESTS(SWAP_LAT, SWAP_BW))

#define TIMED .duration_ns = (5 * NSEC_PER_MSEC), .qps = 2, .queue.cq_mod = 3

/* Three PDUs for each message. */
#define LARGE .size = 70001, .iterations = 2, .warmup = 1, .queue.tx_depth = 2, .queue.rx_depth = 2

/* clang-format off */
static const struct spec_case specs[] = {
	{ "plain", PROTOCOLS },
	{ "verify", MATCHED, { .verify = 1, .qps = 2, .bidirectional = 1 } },
	{ "depth 1", PROTOCOLS & BANDWIDTH,
	  { .queue.tx_depth = 1, .queue.rx_depth = 1, .bidirectional = 1 } },
	{ "timed", PROTOCOLS, { TIMED } },
	{ "emulated", NATIVE, { .atomic.emulate = 1 } },
	{ "32 bits", ATOMICS, { .size = 4, .iterations = 70 } },
	{ "3 lanes", ATOMICS & BANDWIDTH, { .lanes = 3, .qps = 2 } },
	{ "3 lanes on one word", ATOMICS & BANDWIDTH,
	  { .lanes = 3, .qps = 2, .atomic.shared_word = 1 } },
	{ "wrapping round the words", ATOMICS & BANDWIDTH,
	  { .lanes = 2, .qps = 2, .iterations = 140 } },
	{ "2 lanes, 32 bits", ATOMICS & BANDWIDTH, { .lanes = 2, .size = 4, .iterations = 40 } },
	{ "at the eager limit", ONLY(TAG_BW), { .tag.eager_limit = MSG_SIZE } },
	{ "rendezvous", TAGS, { RENDEZVOUS } },
	{ "rendezvous verify", TAGS,
	  { RENDEZVOUS, .verify = 1, .bidirectional = 1, .queue.rx_depth = 3 } },
	{ "rendezvous timed", ONLY(TAG_BW), { RENDEZVOUS, TIMED } },
	{ "probe", TAGS, { .tag.probe = 1, .verify = 1 } },
	{ "probe any", TAGS & BANDWIDTH,
	  { RENDEZVOUS, .tag.probe = 1, .tag.wildcard = 1, .verify = 1 } },
	{ "gathered", MATCHED & BANDWIDTH, { .size = 2001, .sgl.max_sge = 2, .verify = 1 } },
	{ "short receives", STREAMS, { .recv_size = 77, .verify = 1 } },
	{ "long receives", STREAMS, { .recv_size = 1000 } },
	{ "in place", STREAMS, { .stream.recv_data = 1, .recv_size = 77 } },
	{ "large", STREAMS, { LARGE, .verify = 1, .recv_size = 50000 } },
	{ "large in place", ONLY(STREAM_BW),
	  { LARGE, .verify = 1, .stream.recv_data = 1, .sgl.max_sge = 2 } },
};

/* clang-format on */

SPEC_CASES_PARAM(specs);
SEEDS_PARAM(NR_RANDOM_RUNS);

static void table_of_specs(struct kunit *test)
{
	fixture_expect_success(spec_case_run(test, specs));
}

static void randomize_atomics(struct rkp_spec *spec, struct rnd_state *random)
{
	spec->size = rand_range(random, 0, 2) ? sizeof(u64) : sizeof(u32);
	spec->atomic.emulate = rand_range(random, 0, 1);
	spec->lanes = rand_range(random, 1, 3);
	spec->atomic.shared_word = rand_range(random, 0, 1);
}

static void randomize_matching(struct rkp_spec *spec, struct rnd_state *random)
{
	static const u32 sizes[] = { 0, 1, 7, 32, 33, 200, 1025 };
	static const u32 recv_sizes[] = { 0, 13, 64, 999 };

	spec->size = RAND_PICK(random, sizes);
	spec->sgl.max_sge = rand_range(random, 1, 2);
	if (test_is_in(spec, STREAMS)) {
		spec->recv_size = RAND_PICK(random, recv_sizes);
		spec->stream.recv_data = rand_range(random, 0, 1);
		return;
	}
	spec->tag.eager_limit = RAND_PICK(random, sizes);
	spec->tag.wildcard = rand_range(random, 0, 1);
	spec->tag.probe = rand_range(random, 0, 1);
}

static void random_spec(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct rnd_state random;

	spec_randomize(test, &random, PROTOCOLS);
	if (rkp_spec_has_one_target(&fx->spec))
		randomize_atomics(&fx->spec, &random);
	else
		randomize_matching(&fx->spec, &random);
	spec_fit_to_test(&fx->spec);
	fixture_run(fx);
	fixture_expect_success(fx);
}

static void a_device_without_atomics(struct kunit *test)
{
	struct fixture *fx = test->priv;

	mock_remove_atomics(fx->mock);
	fx->spec.test = TEST(FADD_BW);
	fx->spec.size = sizeof(u64);
	for (u32 rank = 0; rank < 2; rank++) {
		KUNIT_EXPECT_EQ(test, fixture_open(fx, rank), -EOPNOTSUPP);
		KUNIT_EXPECT_EQ(test, fx->why.attr, SPEC(ONE_SIDED));
	}
	fx->spec.atomic.emulate = 1;
	fixture_run(fx);
	fixture_expect_success(fx);
	KUNIT_EXPECT_EQ(test, fx->ends[1].job->local.region.rkey, 0);
}

#define WIDE 16
#define CREDITS 4

static void narrow_the_receiver(struct rkp_spec *spec, u32 rank)
{
	spec->queue.tx_depth = rank ? 1 : WIDE;
}

/* The receiver has one receive at a time, so the other messages wait unexpected. */
static void outrun_the_receiver(struct fixture *fx)
{
	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(TAG_BW), RENDEZVOUS });
	fx->spec.queue.rx_depth = CREDITS;
	fx->spec.warmup = 0;
	fx->opening = narrow_the_receiver;
}

static void unexpected_messages_keep_their_order(struct kunit *test)
{
	struct fixture *fx = test->priv;

	outrun_the_receiver(fx);
	fixture_run(fx);
	fixture_expect_success(fx);
}

/* The first read never completes, and credit updates are queued behind it. */
static void credits_limit_unexpected_messages(struct kunit *test)
{
	struct fixture *fx = test->priv;

	outrun_the_receiver(fx);
	fx->mock->script.faults[0] = (struct mock_fault){ MOCK_STALL, MOCK_IB_B, MSG_SIZE, BIT(0) };
	fixture_start_all(fx);
	EVENTUALLY(test, READ_ONCE(fx->mock->script.faults[0].hits));
	EVENTUALLY(test,
		   READ_ONCE(fx->mock->log.from[MOCK_IB_A].bytes) >= CREDITS * RKP_PDU_HDR_BYTES);
	fixture_time_out(fx, 0);
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 0, CAUSE(STALLED))->posted, WIDE);
	KUNIT_EXPECT_EQ(test, fx->mock->log.from[MOCK_IB_A].bytes, CREDITS * RKP_PDU_HDR_BYTES);
}

static void error_reports_remaining_credits(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(TAG_BW), .queue.tx_depth = 3 });
	fx->mock->script.faults[0] =
		(struct mock_fault){ MOCK_FAIL, MOCK_IB_A, RKP_PDU_HDR_BYTES + MSG_SIZE, BIT(0) };
	fixture_run(fx);
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 0, CAUSE(COMPLETION))->credits,
			fx->spec.queue.rx_depth - 3);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(table_of_specs, specs_gen_params),
	KUNIT_CASE_PARAM(random_spec, next_seed),
	KUNIT_CASE(a_device_without_atomics),
	KUNIT_CASE(unexpected_messages_keep_their_order),
	KUNIT_CASE(credits_limit_unexpected_messages),
	KUNIT_CASE(error_reports_remaining_credits),
	{},
};

FIXTURE_SUITE(rkp_protocol, cases);
