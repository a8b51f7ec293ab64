// SPDX-License-Identifier: GPL-2.0
/* Whole runs without a fault: every basic test in every shape. */
#include "shapes.h"

#define NR_RANDOM_RUNS 40

#define BASIC TESTS(SEND_LAT, READ_BW)
#define BASIC_BW (BANDWIDTH & TESTS(SEND_LAT, READ_BW))
#define ON_UC TESTS(SEND_LAT, WRITE_IMM_BW)
#define ON_UD TESTS(SEND_LAT, SEND_IMM_BW)

static const struct shape shapes[] = {
	{ "plain", BASIC },
	{ "verify", BASIC, { .verify = 1 } },
	{ "bidirectional", BASIC_BW, { .bidirectional = 1 } },
	{ "bidirectional verify", BASIC_BW, { .bidirectional = 1, .verify = 1, .qps = 2 } },
	{ "3 QPs", BASIC, { .qps = 3 } },
	{ "odd depths",
	  BASIC,
	  { .queue.tx_depth = 7, .queue.post_list = 3, .queue.cq_mod = 5, .queue.rx_depth = 11 } },
	{ "odd depths verify",
	  BASIC,
	  { .queue.tx_depth = 5,
	    .queue.post_list = 4,
	    .queue.cq_mod = 3,
	    .queue.rx_depth = 3,
	    .qps = 2,
	    .verify = 1 } },
	{ "depth 1", BASIC, { .queue.tx_depth = 1, .queue.rx_depth = 1 } },
	{ "short of credits", BASIC, { .queue.tx_depth = 24, .queue.rx_depth = 2, .verify = 1 } },
	{ "inline", BASIC, { .size = 61, .queue.inline_size = 61, .verify = 1 } },
	{ "timed", BASIC, { .duration_ns = 10 * NSEC_PER_MSEC, .qps = 2, .queue.cq_mod = 3 } },
	{ "long runs of arrivals",
	  BASIC,
	  { .iterations = 200,
	    .queue.tx_depth = 24,
	    .queue.post_list = 12,
	    .queue.cq_mod = 12,
	    .queue.rx_depth = 40 } },
	{ "timed single posts", BASIC_BW, { .duration_ns = NSEC_PER_MSEC, .qps = 3, .size = 8 } },
	{ "UC", ON_UC, { .conn.connection = UC } },
	{ "UC verify",
	  ON_UC,
	  { .conn.connection = UC, .verify = 1, .bidirectional = 1, .qps = 2 } },
	{ "UD", ON_UD, { .conn.connection = UD } },
	{ "UD verify",
	  ON_UD,
	  { .conn.connection = UD, .verify = 1, .bidirectional = 1, .qps = 2 } },
};

SHAPES_PARAM(shapes);
SEEDS_PARAM(NR_RANDOM_RUNS);

static void every_test_in_every_shape(struct kunit *test)
{
	rig_expect_success(shape_run(test, shapes));
}

static void random_spec(struct kunit *test)
{
	static const u64 tests_on[] = { BASIC, [UC] = ON_UC, [UD] = ON_UD };
	static const u32 sizes[] = { 0, 1, 2, 7, 8, 40, 64, 65, 1000 };
	struct rig *rig = test->priv;
	struct rkp_spec *spec = &rig->spec;
	struct rnd_state random;

	shape_draw(test, &random, BASIC);
	spec->size = DRAW_FROM(&random, sizes);
	do
		spec->conn.connection = draw(&random, 0, UD);
	while (!(tests_on[spec->conn.connection] & BIT_ULL(spec->test)));
	shape_fit(spec);
	rig_run(rig);
	rig_expect_success(rig);
}

static void empty_messages(struct kunit *test)
{
	static const u32 tests[] = { TEST(SEND_LAT), TEST(SEND_BW), TEST(WRITE_IMM_BW),
				     TEST(READ_BW) };
	struct rig *rig = test->priv;

	rig->spec.size = 0;
	for (int i = 0; i < ARRAY_SIZE(tests); i++) {
		memset(rig->mock->log.from, 0, sizeof(rig->mock->log.from));
		rig->spec.test = tests[i];
		rig_run(rig);
		rig_expect_success(rig);
	}
}

static void spinning_on_two_cpus(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->spec.test = TEST(SEND_IMM_BW);
	rig->spec.poll = RDMAKPERF_POLL_SPIN;
	rig_configure(rig,
		      &(struct rkp_spec){ .verify = 1, .bidirectional = 1, .iterations = 200 });
	rig->ends[0].place.cpu = cpumask_first(cpu_online_mask);
	rig_run(rig);
	rig_expect_success(rig);
}

static void posting_follows_the_spec(struct kunit *test)
{
	struct rig *rig = test->priv;
	const struct mock_traffic *traffic = &rig->mock->log.from[MOCK_IB_A];

	rig->spec.test = TEST(WRITE_BW);
	rig_configure(rig, &(struct rkp_spec){ .queue.tx_depth = 16,
					       .queue.post_list = 3,
					       .queue.cq_mod = 6 });
	rig_run(rig);
	rig_expect_success(rig);
	KUNIT_EXPECT_EQ(test, traffic->longest_post, 3);
	/* The greeting, the end of the warm-up, messages 6, 12 and 18, and the last. */
	KUNIT_EXPECT_EQ(test, traffic->signalled, 6);
	KUNIT_EXPECT_EQ(test, traffic->requests, 1 + RIG_WARMUP + RIG_ITERATIONS);
}

struct stepping {
	const char *name;
	struct rkp_spec changes;
	u32 local_lines;
	u32 remote_lines;
};

/* clang-format off */
static const struct stepping steppings[] = {
	{ "writes", { .test = TEST(WRITE_BW) }, 64, 64 },
	{ "inline writes", { .test = TEST(WRITE_BW), .queue.inline_size = 8 }, 64, 64 },
	{ "reads", { .test = TEST(READ_BW) }, 64, 64 },
	{ "sends", { .test = TEST(SEND_BW), .queue.rx_depth = 128 }, 64, RKP_RECV_BATCH },
	{ "a post list", { .test = TEST(WRITE_BW), .queue.post_list = 8 }, 8, 8 },
	{ "half a page", { .test = TEST(WRITE_BW), .size = 2048 }, 2, 2 },
	{ "a byte more", { .test = TEST(WRITE_BW), .size = 2049 }, 1, 1 },
	{ "latency", { .test = TEST(READ_LAT) }, 1, 1 },
	{ "atomics", { .test = TEST(FADD_BW) }, 8, 64 },
	{ "atomics on one word", { .test = TEST(FADD_BW), .qps = 2, .atomic.shared_word = 1 }, 16, 1 },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(stepping, steppings, name);

static void small_messages_step_through_a_page(struct kunit *test)
{
	const struct stepping *stepping = test->param_value;
	struct rig *rig = test->priv;
	const struct mock_traffic *traffic = &rig->mock->log.from[MOCK_IB_A];

	rig_configure(rig, &(struct rkp_spec){ .size = 8, .iterations = 64 });
	rig_configure(rig, &stepping->changes);
	rig_run(rig);
	rig_expect_success(rig);
	KUNIT_EXPECT_EQ(test, hweight64(traffic->local_lines), stepping->local_lines);
	KUNIT_EXPECT_EQ(test, hweight64(traffic->remote_lines), stepping->remote_lines);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(every_test_in_every_shape, next_of_shapes),
				     KUNIT_CASE_PARAM(random_spec, next_seed),
				     KUNIT_CASE_PARAM(small_messages_step_through_a_page,
						      stepping_gen_params),
				     KUNIT_CASE(empty_messages),
				     KUNIT_CASE(spinning_on_two_cpus),
				     KUNIT_CASE(posting_follows_the_spec),
				     {} };

RIG_SUITE(rkp_run, cases);
