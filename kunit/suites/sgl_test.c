// SPDX-License-Identifier: GPL-2.0
/* Full runs with --iov. Up to max_sge the device gets SGEs, and above it a bounce buffer. */
#include "spec_cases.h"

#define NR_RANDOM_RUNS 48

#define TAKE_IOV (TESTS(SEND_LAT, READ_BW) | TAGS | STREAMS)

/* Each adds up to MSG_SIZE. */
static const struct rkp_list lists[] = {
	[2] = { { 1, 300 } },
	[3] = { { 64, 200, 37 } },
	[4] = { { 7, 93, 1, 200 } },
	[5] = { { 100, 3, 98, 50, 50 } },
};

/* The last three are the most SGEs in rank 0's WRs, in their receives, and in rank 1's reads. */
struct limit {
	const char *name;
	struct rkp_spec changes;
	u32 entries;
	u32 recv_entries;
	u32 gathered;
	u32 scattered;
	u32 fetched;
};

#define SENDS .sgl.max_sge = MOCK_MAX_SGE
#define READS .sgl.max_sge = MOCK_MAX_READ_SGE

static const struct limit limits[] = {
	{ "send below", { .test = TEST(SEND_BW), SENDS }, 3, 0, 3, 3 },
	{ "send at", { .test = TEST(SEND_BW), SENDS }, 4, 0, 4, 4 },
	{ "send above", { .test = TEST(SEND_BW), SENDS }, 5, 0, 1, 1 },
	{ "only the sender above", { .test = TEST(SEND_IMM_BW), SENDS }, 5, 2, 1, 2 },
	{ "only the receiver above", { .test = TEST(SEND_IMM_BW), SENDS }, 2, 5, 2, 1 },
	{ "only the receiver has one", { .test = TEST(SEND_BW), SENDS }, 0, 4, 1, 4 },
	{ "write below", { .test = TEST(WRITE_BW), SENDS }, 3, 0, 3, 1 },
	{ "write at", { .test = TEST(WRITE_IMM_BW), SENDS }, 4, 0, 4, 1 },
	{ "write above", { .test = TEST(WRITE_BW), SENDS }, 5, 0, 1, 1 },
	{ "read below", { .test = TEST(READ_BW), READS }, 2, 0, 2, 1 },
	{ "read at", { .test = TEST(READ_BW), READS }, 3, 0, 3, 1 },
	{ "read above", { .test = TEST(READ_BW), READS }, 4, 0, 1, 1 },
	{ "header and list below", { .test = TEST(TAG_BW), SENDS }, 2, 0, 3, 1, 1 },
	{ "header and list at", { .test = TEST(STREAM_BW), SENDS }, 3, 0, 4, 1, 1 },
	{ "header and list above", { .test = TEST(TAG_BW), SENDS }, 4, 0, 1, 1, 1 },
	{ "rendezvous read at", { .test = TEST(TAG_BW), RENDEZVOUS, READS }, 0, 3, 1, 1, 3 },
	{ "rendezvous read above", { .test = TEST(TAG_BW), RENDEZVOUS, READS }, 0, 5, 1, 1, 3 },
	{ "rendezvous read from pieces",
	  { .test = TEST(TAG_BW), RENDEZVOUS, READS },
	  3,
	  5,
	  1,
	  1,
	  3 },
};

KUNIT_ARRAY_PARAM_DESC(limit, limits, name);

static void bounces_only_above_max_sge(struct kunit *test)
{
	const struct limit *limit = test->param_value;
	struct fixture *fx = test->priv;
	const struct mock_traffic *from = fx->mock->log.from;

	fixture_configure(fx, &limit->changes);
	fx->spec.verify = 1;
	fx->spec.sgl.iov = lists[limit->entries];
	fx->spec.sgl.iov_stride = limit->entries ? 333 : 0;
	fx->spec.sgl.recv_iov = lists[limit->recv_entries];
	fx->spec.sgl.recv_iov_stride = limit->recv_entries ? 401 : 0;
	fixture_run(fx);
	fixture_expect_success(fx);
	KUNIT_EXPECT_EQ(test, from[MOCK_IB_A].longest_list, limit->gathered);
	KUNIT_EXPECT_EQ(test, from[MOCK_IB_A].longest_scatter, limit->scattered);
	if (limit->fetched)
		KUNIT_EXPECT_EQ(test, from[MOCK_IB_B].longest_list, limit->fetched);
}

/* Splits @size, which is not 0, into 6 entries or fewer. Returns a stride for them. */
static u32 random_iov(struct rkp_list *list, u32 size, struct rnd_state *random)
{
	u32 count = rand_range(random, 1, min(size, 6U)), longest = 0;

	for (u32 i = 0; count--; i++) {
		list->items[i] = count ? rand_range(random, 1, size - count) : size;
		size -= list->items[i];
		longest = max(longest, list->items[i]);
	}
	return rand_range(random, 0, 1) ? longest + rand_range(random, 0, 70) : 0;
}

SEEDS_PARAM(NR_RANDOM_RUNS);

static void random_spec(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct rkp_spec *spec = &fx->spec;
	struct rnd_state random;
	bool reads;

	spec_randomize(test, &random, TAKE_IOV);
	spec->size = rand_range(&random, 1, rand_range(&random, 0, 1) ? 64 : 500);
	spec->iterations = rand_range(&random, 1, 12);
	spec->tag.eager_limit = rand_range(&random, 0, 1) * spec->size;
	reads = rkp_tests[spec->test].fetches || (test_is_in(spec, TAGS) && !spec->tag.eager_limit);
	spec->sgl.max_sge = rand_range(&random, 1, reads ? MOCK_MAX_READ_SGE : MOCK_MAX_SGE);
	if (test_is_in(spec, STREAMS))
		spec->recv_size = rand_range(&random, 0, 1) * rand_range(&random, 20, 500);
	spec->sgl.iov_stride = random_iov(&spec->sgl.iov, spec->size, &random);
	if (!test_is_in(spec, TESTS(WRITE_LAT, READ_BW)) && rand_range(&random, 0, 1))
		spec->sgl.recv_iov_stride =
			random_iov(&spec->sgl.recv_iov, rkp_spec_recv_size(spec), &random);
	spec_fit_to_test(spec);
	fixture_run(fx);
	fixture_expect_success(fx);
}

#define INJECTED                                                                                \
	.verify = 1, .inject = RDMAKPERF_INJECT_PAYLOAD, .inject_at = 5, .sgl.iov_stride = 256, \
	.sgl.iov.items = { 64, 200, 37 }

static const struct spec_case injections[] = {
	{ "SGEs",
	  ONLY(SEND_BW) | ONLY(WRITE_LAT) | ONLY(READ_BW) | ONLY(TAG_BW),
	  { INJECTED, READS } },
	{ "bounced",
	  ONLY(SEND_LAT) | ONLY(WRITE_BW) | ONLY(READ_LAT) | ONLY(STREAM_BW),
	  { INJECTED } },
};

SPEC_CASES_PARAM(injections);

/* The offset is in the message, whatever gaps its buffer has. */
static void injected_payload(struct kunit *test)
{
	struct fixture *fx = spec_case_run(test, injections);
	const struct rkp_error *error =
		fixture_expect_error(fx, rkp_tests[fx->spec.test].op != RKP_OP_READ,
				     CAUSE(PAYLOAD));

	KUNIT_EXPECT_EQ(test, error->message, NR_WARMUP + 5);
	KUNIT_EXPECT_EQ(test, error->offset, MSG_SIZE / 2);
}

/* Stale bytes in a bounce buffer must not hide a lost read. */
static void expect_lost_reads(struct fixture *fx, u64 which, u64 message)
{
	fx->spec.sgl.iov = lists[3];
	fx->mock->script.faults[0] = (struct mock_fault){ MOCK_DROP, MOCK_IB_A, MSG_SIZE, which };
	fixture_run(fx);
	KUNIT_EXPECT_EQ(fx->test, fixture_expect_error(fx, 0, CAUSE(PAYLOAD))->message, message);
}

static void measured_bounced_reads_lost(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.test = TEST(READ_BW);
	fx->spec.queue.tx_depth = NR_WARMUP;
	expect_lost_reads(fx, GENMASK_ULL(63, NR_WARMUP), LAST_MSG);
}

static void verified_bounced_read_lost(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.test = TEST(READ_LAT);
	fx->spec.verify = 1;
	expect_lost_reads(fx, BIT(13), 13);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(bounces_only_above_max_sge, limit_gen_params),
	KUNIT_CASE_PARAM(random_spec, next_seed),
	KUNIT_CASE_PARAM(injected_payload, injections_gen_params),
	KUNIT_CASE(measured_bounced_reads_lost),
	KUNIT_CASE(verified_bounced_read_lost),
	{},
};

FIXTURE_SUITE(rkp_sgl, cases);
