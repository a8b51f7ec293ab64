// SPDX-License-Identifier: GPL-2.0
/* Full runs without a fault: each basic test, with specs from a table and at random. */
#include "spec_cases.h"

#define NR_RANDOM_RUNS 40

#define BASIC TESTS(SEND_LAT, READ_BW)
#define BASIC_BW (BANDWIDTH & TESTS(SEND_LAT, READ_BW))
#define ON_UC TESTS(SEND_LAT, WRITE_IMM_BW)
#define ON_UD TESTS(SEND_LAT, SEND_IMM_BW)

static const struct spec_case specs[] = {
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
	{ "large receive batches",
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

SPEC_CASES_PARAM(specs);
SEEDS_PARAM(NR_RANDOM_RUNS);

static void table_of_specs(struct kunit *test)
{
	fixture_expect_success(spec_case_run(test, specs));
}

static void random_spec(struct kunit *test)
{
	static const u64 tests_on[] = { BASIC, [UC] = ON_UC, [UD] = ON_UD };
	static const u32 sizes[] = { 0, 1, 2, 7, 8, 40, 64, 65, 1000 };
	struct fixture *fx = test->priv;
	struct rkp_spec *spec = &fx->spec;
	struct rnd_state random;

	spec_randomize(test, &random, BASIC);
	spec->size = RAND_PICK(&random, sizes);
	do
		spec->conn.connection = rand_range(&random, 0, UD);
	while (!(tests_on[spec->conn.connection] & BIT_ULL(spec->test)));
	spec_fit_to_test(spec);
	fixture_run(fx);
	fixture_expect_success(fx);
}

static void empty_messages(struct kunit *test)
{
	static const u32 tests[] = { TEST(SEND_LAT), TEST(SEND_BW), TEST(WRITE_IMM_BW),
				     TEST(READ_BW) };
	struct fixture *fx = test->priv;

	fx->spec.size = 0;
	for (int i = 0; i < ARRAY_SIZE(tests); i++) {
		memset(fx->mock->log.from, 0, sizeof(fx->mock->log.from));
		fx->spec.test = tests[i];
		fixture_run(fx);
		fixture_expect_success(fx);
	}
}

static void spinning_on_two_cpus(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.test = TEST(SEND_IMM_BW);
	fx->spec.poll = RDMAKPERF_POLL_SPIN;
	fixture_configure(fx,
			  &(struct rkp_spec){ .verify = 1, .bidirectional = 1, .iterations = 200 });
	fx->ends[0].place.cpu = cpumask_first(cpu_online_mask);
	fixture_run(fx);
	fixture_expect_success(fx);
}

static void posting_follows_the_spec(struct kunit *test)
{
	struct fixture *fx = test->priv;
	const struct mock_traffic *traffic = &fx->mock->log.from[MOCK_IB_A];

	fx->spec.test = TEST(WRITE_BW);
	fixture_configure(fx, &(struct rkp_spec){ .queue.tx_depth = 16,
						  .queue.post_list = 3,
						  .queue.cq_mod = 6 });
	fixture_run(fx);
	fixture_expect_success(fx);
	KUNIT_EXPECT_EQ(test, traffic->longest_post, 3);
	/* The handshake, the end of the warm-up, messages 6, 12 and 18, and the last. */
	KUNIT_EXPECT_EQ(test, traffic->signaled, 6);
	KUNIT_EXPECT_EQ(test, traffic->requests, 1 + NR_WARMUP + NR_MEASURED);
}

struct cycle_case {
	const char *name;
	struct rkp_spec changes;
	u32 local_lines;
	u32 remote_lines;
};

/* clang-format off */
static const struct cycle_case cycle_cases[] = {
	{ "writes", { .test = TEST(WRITE_BW) }, 64, 64 },
	{ "inline writes", { .test = TEST(WRITE_BW), .queue.inline_size = 8 }, 64, 64 },
	{ "reads", { .test = TEST(READ_BW) }, 64, 64 },
	{ "sends", { .test = TEST(SEND_BW), .queue.rx_depth = 128 }, 64, RKP_RECV_BATCH },
	{ "a post list", { .test = TEST(WRITE_BW), .queue.post_list = 8 }, 8, 8 },
	{ "half a page", { .test = TEST(WRITE_BW), .size = 2048 }, 2, 2 },
	{ "a byte more", { .test = TEST(WRITE_BW), .size = 2049 }, 1, 1 },
	{ "latency", { .test = TEST(READ_LAT) }, 1, 1 },
	{ "atomics", { .test = TEST(FADD_BW) }, 8, 64 },
	{ "atomics on one word",
	  { .test = TEST(FADD_BW), .qps = 2, .atomic.shared_word = 1 }, 16, 1 },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(cycle_case, cycle_cases, name);

static void small_messages_cycle_through_a_page(struct kunit *test)
{
	const struct cycle_case *row = test->param_value;
	struct fixture *fx = test->priv;
	const struct mock_traffic *traffic = &fx->mock->log.from[MOCK_IB_A];

	fixture_configure(fx, &(struct rkp_spec){ .size = 8, .iterations = 64 });
	fixture_configure(fx, &row->changes);
	fixture_run(fx);
	fixture_expect_success(fx);
	KUNIT_EXPECT_EQ(test, hweight64(traffic->local_lines), row->local_lines);
	KUNIT_EXPECT_EQ(test, hweight64(traffic->remote_lines), row->remote_lines);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(table_of_specs, specs_gen_params),
	KUNIT_CASE_PARAM(random_spec, next_seed),
	KUNIT_CASE_PARAM(small_messages_cycle_through_a_page, cycle_case_gen_params),
	KUNIT_CASE(empty_messages),
	KUNIT_CASE(spinning_on_two_cpus),
	KUNIT_CASE(posting_follows_the_spec),
	{},
};

FIXTURE_SUITE(rkp_run, cases);
