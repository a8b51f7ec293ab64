// SPDX-License-Identifier: GPL-2.0
/* Floods: full runs of several ranks, and the pair that a failure names. */
#include "spec_cases.h"

#define NR_RANDOM_RUNS 12

#define SIZE 304
#define AT 9

#define BRIEF .iterations = 5, .warmup = 2
#define NON_BLOCKING (ONLY(FLOOD_PUTNBI) | ONLY(FLOOD_GETNBI))

/* clang-format off */
static const struct spec_case specs[] = {
	{ "one peer", FLOODS, { .no_self = 1 } },
	{ "3 ranks verify", FLOODS, { BRIEF, .ranks = 3, .verify = 1, .queue.rx_depth = 2 } },
	{ "5 ranks", NON_BLOCKING, { BRIEF, .ranks = 5, .no_self = 1 } },
	{ "2 lanes", ONLY(FLOOD_P), { BRIEF, .ranks = 3, .lanes = 2, .verify = 1 } },
	{ "timed", NON_BLOCKING | ONLY(FLOOD_PUT) | ONLY(FLOOD_G),
	  { .ranks = 3, .duration_ns = 5 * NSEC_PER_MSEC, .queue.cq_mod = 3, .verify = 1 } },
};

static const struct spec_case injections[] = {
	{ "3 ranks", FLOODS,
	  { BRIEF, .ranks = 3, .verify = 1, .inject = RDMAKPERF_INJECT_PAYLOAD, .inject_at = 1 } },
};

/* clang-format on */

SPEC_CASES_PARAM(specs);
SPEC_CASES_PARAM(injections);
SEEDS_PARAM(NR_RANDOM_RUNS);

static void table_of_specs(struct kunit *test)
{
	fixture_expect_success(spec_case_run(test, specs));
}

static void random_spec(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct rkp_spec *spec = &fx->spec;
	struct rnd_state random;

	spec_randomize(test, &random, FLOODS);
	spec->size = rand_range(&random, 1, 100);
	spec->ranks = rand_range(&random, 3, 5);
	spec->no_self = rand_range(&random, 0, 1);
	spec->qps = rand_range(&random, 1, 2);
	spec->iterations = rand_range(&random, 1, 6);
	spec_fit_to_test(spec);
	fixture_run(fx);
	fixture_expect_success(fx);
}

/* Rank 0's first peer is rank 1. The one that receives the data must name the other. */
static const struct rkp_error *expect_first_pair(struct fixture *fx, u64 message)
{
	u32 receiver = rkp_tests[fx->spec.test].op != RKP_OP_READ;
	const struct rkp_error *error = fixture_expect_error(fx, receiver, CAUSE(PAYLOAD));

	KUNIT_EXPECT_EQ(fx->test, error->peer_rank, !receiver);
	KUNIT_EXPECT_EQ(fx->test, error->message, message);
	return error;
}

static void injected_payload(struct kunit *test)
{
	struct fixture *fx = spec_case_run(test, injections);

	KUNIT_EXPECT_EQ(test, expect_first_pair(fx, fx->spec.warmup + 1)->offset,
			fx->spec.size / 2);
}

static struct fixture *three_ranks(struct kunit *test, u32 which)
{
	struct fixture *fx = test->priv;

	fixture_configure(
		fx, &(struct rkp_spec){ .test = which, .size = SIZE, .ranks = 3, .no_self = 1 });
	fixture_share_cpu(fx);
	return fx;
}

struct wrong_source {
	const char *name;
	u32 test;
	bool verify;
	u64 source;
	u64 message;
	u64 round; /* unverified, all measured messages are of round 0 */
};

static const struct wrong_source wrong_sources[] = {
	{ "put", TEST(FLOOD_PUT), true, 0, AT, AT },
	{ "last put", TEST(FLOOD_PUT), false, 0, LAST_MSG, 0 },
	{ "last get", TEST(FLOOD_GET), false, 1, LAST_MSG, 0 },
};

KUNIT_ARRAY_PARAM_DESC(wrong_source, wrong_sources, name);

/* Word 5 of a message between ranks 0 and 1 becomes what rank 2 has in its place. */
static void a_word_from_the_wrong_rank(struct kunit *test)
{
	const struct wrong_source *row = test->param_value;
	struct fixture *fx = three_ranks(test, row->test);

	fx->spec.verify = row->verify;
	fx->mock->script.faults[0] = (struct mock_fault){
		MOCK_ADD,
		MOCK_IB_A,
		SIZE,
		BIT_ULL(2 * row->message),
		.offset = 5 * sizeof(u64),
		.addend = rkp_flood_key(0, 2, 0) - rkp_flood_key(0, row->source, 0),
	};
	fixture_run(fx);
	KUNIT_EXPECT_EQ(test, expect_first_pair(fx, row->message)->word,
			row->round << RKP_ORIGIN_ROUND_SHIFT | 2ULL << RKP_ORIGIN_RANK_SHIFT | 5);
}

/* Rank 0 never ends its warm-up. */
static void barrier_waits_for_every_rank(struct kunit *test)
{
	struct fixture *fx = three_ranks(test, TEST(FLOOD_PUT));

	/* A duplicate barrier message from one rank must not count for another. */
	fx->mock->script.faults[1] =
		(struct mock_fault){ MOCK_REPEAT, MOCK_IB_B, RKP_BARRIER_LENGTH, U64_MAX };
	/*
	 * The duplicate consumes a receive without a credit, perhaps before its target has run.
	 * --verify posts extra receives, and at this depth the warm-up returns no credit.
	 */
	fx->spec.verify = 1;
	fx->spec.queue.rx_depth = 8 * NR_WARMUP;
	fx->mock->script.faults[0] = (struct mock_fault){ MOCK_STALL, MOCK_IB_A, SIZE, BIT(1) };
	fixture_start_all(fx);
	EVENTUALLY(test, READ_ONCE(fx->mock->script.faults[0].hits));
	/* Then no WR is in flight that would fail when its target rank stops. */
	for (u32 rank = 0; rank < 3; rank++)
		EVENTUALLY(test, READ_ONCE(fixture_lane(fx, rank)->phase.peers_at_barrier) ==
					 (rank ? 1 : 2));
	for (u32 rank = 0; rank < 3; rank++) {
		const struct rkp_error *error;

		fixture_time_out(fx, rank);
		error = fixture_expect_error(fx, rank, CAUSE(STALLED));
		KUNIT_EXPECT_EQ(test, error->step, STEP(WARM_UP));
		KUNIT_EXPECT_EQ(test, error->peer_rank, rank ? 0 : 2);
	}
}

static void a_dead_rank_is_named(struct kunit *test)
{
	struct fixture *fx = three_ranks(test, TEST(FLOOD_GETNBI));

	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(READY)));
	rkp_job_stop(fx->ends[2].job, CAUSE(STOPPED));
	fixture_wait(fx, 2, STATE(STOPPED));
	fixture_start(fx, 0);
	fixture_wait(fx, 0, STATE(STOPPED));
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 0, CAUSE(COMPLETION))->peer_rank, 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(table_of_specs, specs_gen_params),
	KUNIT_CASE_PARAM(random_spec, next_seed),
	KUNIT_CASE_PARAM(injected_payload, injections_gen_params),
	KUNIT_CASE_PARAM(a_word_from_the_wrong_rank, wrong_source_gen_params),
	KUNIT_CASE(barrier_waits_for_every_rank),
	KUNIT_CASE(a_dead_rank_is_named),
	{},
};

FIXTURE_SUITE(rkp_flood, cases);
