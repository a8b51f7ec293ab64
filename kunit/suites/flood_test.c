// SPDX-License-Identifier: GPL-2.0
/* Floods: whole runs of several ranks, and the pair that a failure names. */
#include "shapes.h"

#define NR_RANDOM_RUNS 12

#define SIZE 304
#define AT 9

#define BRIEF .iterations = 5, .warmup = 2
#define NON_BLOCKING (ONLY(FLOOD_PUTNBI) | ONLY(FLOOD_GETNBI))

/* clang-format off */
static const struct shape shapes[] = {
	{ "one peer", FLOODS, { .no_self = 1 } },
	{ "3 ranks verify", FLOODS, { BRIEF, .ranks = 3, .verify = 1, .queue.rx_depth = 2 } },
	{ "5 ranks", NON_BLOCKING, { BRIEF, .ranks = 5, .no_self = 1 } },
	{ "2 lanes", ONLY(FLOOD_P), { BRIEF, .ranks = 3, .lanes = 2, .verify = 1 } },
	{ "timed", NON_BLOCKING | ONLY(FLOOD_PUT) | ONLY(FLOOD_G),
	  { .ranks = 3, .duration_ns = 5 * NSEC_PER_MSEC, .queue.cq_mod = 3, .verify = 1 } },
};

static const struct shape spoiled[] = {
	{ "3 ranks", FLOODS,
	  { BRIEF, .ranks = 3, .verify = 1, .inject = RDMAKPERF_INJECT_PAYLOAD, .inject_at = 1 } },
};

/* clang-format on */

SHAPES_PARAM(shapes);
SHAPES_PARAM(spoiled);
SEEDS_PARAM(NR_RANDOM_RUNS);

static void every_test_in_its_shapes(struct kunit *test)
{
	rig_expect_success(shape_run(test, shapes));
}

static void random_spec(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct rkp_spec *spec = &rig->spec;
	struct rnd_state random;

	shape_draw(test, &random, FLOODS);
	spec->size = draw(&random, 1, 100);
	spec->ranks = draw(&random, 3, 5);
	spec->no_self = draw(&random, 0, 1);
	spec->qps = draw(&random, 1, 2);
	spec->iterations = draw(&random, 1, 6);
	shape_fit(spec);
	rig_run(rig);
	rig_expect_success(rig);
}

/* Rank 0 begins with rank 1. Whichever of them the data goes to must name the other. */
static const struct rkp_error *expect_first_pair(struct rig *rig, u64 message)
{
	u32 checker = rkp_tests[rig->spec.test].op != RKP_OP_READ;
	const struct rkp_error *error = rig_expect_error(rig, checker, CAUSE(PAYLOAD));

	KUNIT_EXPECT_EQ(rig->test, error->peer_rank, !checker);
	KUNIT_EXPECT_EQ(rig->test, error->message, message);
	return error;
}

static void injected_payload(struct kunit *test)
{
	struct rig *rig = shape_run(test, spoiled);

	KUNIT_EXPECT_EQ(test, expect_first_pair(rig, rig->spec.warmup + 1)->offset,
			rig->spec.size / 2);
}

static struct rig *three_ranks(struct kunit *test, u32 which)
{
	struct rig *rig = test->priv;

	rig_configure(rig,
		      &(struct rkp_spec){ .test = which, .size = SIZE, .ranks = 3, .no_self = 1 });
	rig_share_cpu(rig);
	return rig;
}

struct impostor {
	const char *name;
	u32 test;
	bool verify;
	u64 source;
	u64 message;
	u64 round; /* unverified, all measured messages are of round 0 */
};

static const struct impostor impostors[] = {
	{ "put", TEST(FLOOD_PUT), true, 0, AT, AT },
	{ "last put", TEST(FLOOD_PUT), false, 0, RIG_LAST, 0 },
	{ "last get", TEST(FLOOD_GET), false, 1, RIG_LAST, 0 },
};

KUNIT_ARRAY_PARAM_DESC(impostor, impostors, name);

/* Word 5 of a message between ranks 0 and 1 becomes what rank 2 has in its place. */
static void a_word_from_the_wrong_rank(struct kunit *test)
{
	const struct impostor *impostor = test->param_value;
	struct rig *rig = three_ranks(test, impostor->test);

	rig->spec.verify = impostor->verify;
	rig->mock->script.faults[0] = (struct mock_fault){
		MOCK_ADD,
		MOCK_IB_A,
		SIZE,
		BIT_ULL(2 * impostor->message),
		.offset = 5 * sizeof(u64),
		.addend = rkp_flood_key(0, 2, 0) - rkp_flood_key(0, impostor->source, 0),
	};
	rig_run(rig);
	KUNIT_EXPECT_EQ(test, expect_first_pair(rig, impostor->message)->word,
			impostor->round << RKP_ORIGIN_ROUND_SHIFT | 2ULL << RKP_ORIGIN_RANK_SHIFT |
				5);
}

/* Rank 0 never ends its warm-up. */
static void the_barrier_holds_the_others(struct kunit *test)
{
	struct rig *rig = three_ranks(test, TEST(FLOOD_PUT));

	/* Hearing twice from one rank does not make up for another. */
	rig->mock->script.faults[1] =
		(struct mock_fault){ MOCK_REPEAT, MOCK_IB_B, RKP_BARRIER_LENGTH, U64_MAX };
	/*
	 * The repeat takes a receive that nobody has promised, perhaps before its target has
	 * run at all. Verification posts spare ones, and so many that the warm-up earns no credit.
	 */
	rig->spec.verify = 1;
	rig->spec.queue.rx_depth = 8 * RIG_WARMUP;
	rig->mock->script.faults[0] = (struct mock_fault){ MOCK_STALL, MOCK_IB_A, SIZE, BIT(1) };
	rig_launch(rig);
	EVENTUALLY(test, READ_ONCE(rig->mock->script.faults[0].hits));
	/* Then no WR is in flight that the end of one rank could fail at another. */
	for (u32 rank = 0; rank < 3; rank++)
		EVENTUALLY(test, READ_ONCE(rig_lane(rig, rank)->barriers) == (rank ? 1 : 2));
	for (u32 rank = 0; rank < 3; rank++) {
		const struct rkp_error *error;

		rig_time_out(rig, rank);
		error = rig_expect_error(rig, rank, CAUSE(STALLED));
		KUNIT_EXPECT_EQ(test, error->step, STEP(WARM_UP));
		KUNIT_EXPECT_EQ(test, error->peer_rank, rank ? 0 : 2);
	}
}

static void a_dead_rank_is_named(struct kunit *test)
{
	struct rig *rig = three_ranks(test, TEST(FLOOD_GETNBI));

	KUNIT_ASSERT_TRUE(test, rig_reach(rig, STATE(READY)));
	rkp_job_stop(rig->ends[2].job, CAUSE(STOPPED));
	rig_await(rig, 2, STATE(STOPPED));
	rig_start(rig, 0);
	rig_await(rig, 0, STATE(STOPPED));
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, 0, CAUSE(COMPLETION))->peer_rank, 2);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(every_test_in_its_shapes, next_of_shapes),
				     KUNIT_CASE_PARAM(random_spec, next_seed),
				     KUNIT_CASE_PARAM(injected_payload, next_of_spoiled),
				     KUNIT_CASE_PARAM(a_word_from_the_wrong_rank,
						      impostor_gen_params),
				     KUNIT_CASE(the_barrier_holds_the_others),
				     KUNIT_CASE(a_dead_rank_is_named),
				     {} };

RIG_SUITE(rkp_flood, cases);
