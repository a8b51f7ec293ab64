// SPDX-License-Identifier: GPL-2.0
/* Whole runs without a fault: every test in every shape. */
#include "rig.h"

#define NR_RANDOM_RUNS 40

struct shape {
	const char *name;
	struct rkp_spec changes;
};

static const struct shape shapes[] = {
	{ "plain" },
	{ "verify", { .verify = 1 } },
	{ "bidirectional", { .bidirectional = 1 } },
	{ "bidirectional verify", { .bidirectional = 1, .verify = 1, .qps = 2 } },
	{ "3 QPs", { .qps = 3 } },
	{ "odd depths", { .tx_depth = 7, .post_list = 3, .cq_mod = 5, .rx_depth = 11 } },
	{ "odd depths verify",
	  { .tx_depth = 5, .post_list = 4, .cq_mod = 3, .rx_depth = 3, .qps = 2, .verify = 1 } },
	{ "depth 1", { .tx_depth = 1, .rx_depth = 1 } },
	{ "short of credits", { .tx_depth = 24, .rx_depth = 2, .verify = 1 } },
	{ "inline", { .size = 61, .inline_size = 61, .verify = 1 } },
	{ "timed", { .duration_ns = 10 * NSEC_PER_MSEC, .qps = 2, .cq_mod = 3 } },
	{ "long runs of arrivals",
	  { .iterations = 200, .tx_depth = 24, .post_list = 12, .cq_mod = 12, .rx_depth = 40 } },
	{ "UC", { .connection = UC } },
	{ "UC verify", { .connection = UC, .verify = 1, .bidirectional = 1, .qps = 2 } },
	{ "UD", { .connection = UD } },
	{ "UD verify", { .connection = UD, .verify = 1, .bidirectional = 1, .qps = 2 } },
};

static bool has_transport(u32 test, u32 connection)
{
	if (connection == UD)
		return rkp_op_is_send(rkp_tests[test].op);
	return connection != UC || rkp_tests[test].op != RKP_OP_READ;
}

/* Take out what the test has no use for. */
static void fit(struct rkp_spec *spec)
{
	if (rkp_test_is_latency(spec->test)) {
		spec->bidirectional = 0;
		spec->post_list = 1;
	}
	if (spec->test == TEST(READ_LAT))
		spec->cq_mod = 1;
	if (spec->test == TEST(WRITE_LAT) && !spec->size)
		spec->size = 1;
}

/* A parameter is its number plus 1, as NULL ends the list. */
static const void *next_shape(const void *previous, char *description)
{
	for (uintptr_t i = (uintptr_t)previous; i < ARRAY_SIZE(shapes) * NR_BASIC_TESTS; i++) {
		const struct shape *shape = &shapes[i / NR_BASIC_TESTS];
		const struct rkp_spec *changes = &shape->changes;
		u32 test = i % NR_BASIC_TESTS;

		if (!has_transport(test, changes->connection) ||
		    (changes->bidirectional && !changes->connection && rkp_test_is_latency(test)))
			continue;
		snprintf(description, KUNIT_PARAM_DESC_SIZE, "%s %s", rkp_test_names[test],
			 shape->name);
		return (void *)(i + 1);
	}
	return NULL;
}

static void every_test_in_every_shape(struct kunit *test)
{
	uintptr_t number = (uintptr_t)test->param_value - 1;
	struct rig *rig = test->priv;

	rig->spec.test = number % NR_BASIC_TESTS;
	rig_configure(rig, &shapes[number / NR_BASIC_TESTS].changes);
	fit(&rig->spec);
	rig_run(rig);
	rig_expect_success(rig);
}

static const void *next_seed(const void *previous, char *description)
{
	uintptr_t seed = (uintptr_t)previous + 1;

	snprintf(description, KUNIT_PARAM_DESC_SIZE, "seed %lu", seed);
	return seed <= NR_RANDOM_RUNS ? (void *)seed : NULL;
}

static u32 draw(struct rnd_state *random, u32 least, u32 most)
{
	return least + prandom_u32_state(random) % (most - least + 1);
}

static void draw_spec(struct rkp_spec *spec, struct rnd_state *random)
{
	static const u32 sizes[] = { 0, 1, 2, 7, 8, 40, 64, 65, 1000 };

	spec->size = sizes[draw(random, 0, ARRAY_SIZE(sizes) - 1)];
	spec->iterations = draw(random, 1, 30);
	spec->warmup = draw(random, 0, 3);
	spec->tx_depth = draw(random, 1, 12);
	spec->rx_depth = draw(random, 1, 40);
	spec->post_list = draw(random, 1, spec->tx_depth);
	spec->cq_mod = draw(random, 1, spec->tx_depth);
	spec->inline_size = draw(random, 0, 1) * 64;
	spec->qps = draw(random, 1, 3);
	spec->bidirectional = draw(random, 0, 1);
	spec->verify = draw(random, 0, 1);
	do
		spec->connection = draw(random, 0, UD);
	while (!has_transport(spec->test, spec->connection));
	fit(spec);
}

static void random_spec(struct kunit *test)
{
	uintptr_t seed = (uintptr_t)test->param_value;
	struct rig *rig = test->priv;
	struct rnd_state random;

	prandom_seed_state(&random, rkp_mix(seed));
	rig->spec.test = seed % NR_BASIC_TESTS;
	draw_spec(&rig->spec, &random);
	rig->mock->script.coherent = draw(&random, 0, 1);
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
	rig_configure(rig, &(struct rkp_spec){ .tx_depth = 16, .post_list = 3, .cq_mod = 6 });
	rig_run(rig);
	rig_expect_success(rig);
	KUNIT_EXPECT_EQ(test, traffic->longest_post, 3);
	/* The greeting, the end of the warm-up, messages 6, 12 and 18, and the last. */
	KUNIT_EXPECT_EQ(test, traffic->signalled, 6);
	KUNIT_EXPECT_EQ(test, traffic->requests, 1 + RIG_WARMUP + RIG_ITERATIONS);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(every_test_in_every_shape, next_shape),
				     KUNIT_CASE_PARAM(random_spec, next_seed),
				     KUNIT_CASE(empty_messages),
				     KUNIT_CASE(spinning_on_two_cpus),
				     KUNIT_CASE(posting_follows_the_spec),
				     {} };

RIG_SUITE(rkp_run, cases);
