// SPDX-License-Identifier: GPL-2.0
/* Whole runs with scatter lists, which the device gets as they are up to its limit. */
#include "shapes.h"

#define NR_RANDOM_RUNS 48

#define LISTED (TESTS(SEND_LAT, READ_BW) | TAGS | STREAMS)

/* Each adds up to RIG_SIZE. */
static const struct rkp_list lists[] = {
	[2] = { { 1, 300 } },
	[3] = { { 64, 200, 37 } },
	[4] = { { 7, 93, 1, 200 } },
	[5] = { { 100, 3, 98, 50, 50 } },
};

/* The longest list in rank 0's requests, in the receives that they fill, and in rank 1's reads. */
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
	{ "fetch at", { .test = TEST(TAG_BW), RENDEZVOUS, READS }, 0, 3, 1, 1, 3 },
	{ "fetch above", { .test = TEST(TAG_BW), RENDEZVOUS, READS }, 0, 5, 1, 1, 3 },
	{ "fetch from pieces", { .test = TEST(TAG_BW), RENDEZVOUS, READS }, 3, 5, 1, 1, 3 },
};

KUNIT_ARRAY_PARAM_DESC(limit, limits, name);

static void packed_only_past_the_limit(struct kunit *test)
{
	const struct limit *limit = test->param_value;
	struct rig *rig = test->priv;
	const struct mock_traffic *from = rig->mock->log.from;

	rig_configure(rig, &limit->changes);
	rig->spec.verify = 1;
	rig->spec.sgl.iov = lists[limit->entries];
	rig->spec.sgl.iov_stride = limit->entries ? 333 : 0;
	rig->spec.sgl.recv_iov = lists[limit->recv_entries];
	rig->spec.sgl.recv_iov_stride = limit->recv_entries ? 401 : 0;
	rig_run(rig);
	rig_expect_success(rig);
	KUNIT_EXPECT_EQ(test, from[MOCK_IB_A].longest_list, limit->gathered);
	KUNIT_EXPECT_EQ(test, from[MOCK_IB_A].longest_scatter, limit->scattered);
	if (limit->fetched)
		KUNIT_EXPECT_EQ(test, from[MOCK_IB_B].longest_list, limit->fetched);
}

/* Cut @size, which is not 0, into 6 entries or fewer. Returns a stride for them. */
static u32 draw_list(struct rkp_list *list, u32 size, struct rnd_state *random)
{
	u32 count = draw(random, 1, min(size, 6U)), longest = 0;

	for (u32 i = 0; count--; i++) {
		list->items[i] = count ? draw(random, 1, size - count) : size;
		size -= list->items[i];
		longest = max(longest, list->items[i]);
	}
	return draw(random, 0, 1) ? longest + draw(random, 0, 70) : 0;
}

SEEDS_PARAM(NR_RANDOM_RUNS);

static void random_spec(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct rkp_spec *spec = &rig->spec;
	struct rnd_state random;
	bool reads;
	enum rkp_op op;

	shape_draw(test, &random, LISTED);
	op = rkp_tests[spec->test].op;
	spec->size = draw(&random, 1, draw(&random, 0, 1) ? 64 : 500);
	spec->iterations = draw(&random, 1, 12);
	spec->tag.eager_limit = draw(&random, 0, 1) * spec->size;
	reads = op == RKP_OP_READ || (rkp_op_is_tagged(op) && !spec->tag.eager_limit);
	spec->sgl.max_sge = draw(&random, 1, reads ? MOCK_MAX_READ_SGE : MOCK_MAX_SGE);
	if (op == RKP_OP_STREAM)
		spec->recv_size = draw(&random, 0, 1) * draw(&random, 20, 500);
	spec->sgl.iov_stride = draw_list(&spec->sgl.iov, spec->size, &random);
	if (op != RKP_OP_READ && !rkp_op_is_write(op) && draw(&random, 0, 1))
		spec->sgl.recv_iov_stride =
			draw_list(&spec->sgl.recv_iov, rkp_spec_recv_size(spec), &random);
	shape_fit(spec);
	rig_run(rig);
	rig_expect_success(rig);
}

#define SPOILED                                                                                 \
	.verify = 1, .inject = RDMAKPERF_INJECT_PAYLOAD, .inject_at = 5, .sgl.iov_stride = 256, \
	.sgl.iov.items = { 64, 200, 37 }

static const struct shape spoiled[] = {
	{ "listed",
	  ONLY(SEND_BW) | ONLY(WRITE_LAT) | ONLY(READ_BW) | ONLY(TAG_BW),
	  { SPOILED, READS } },
	{ "packed",
	  ONLY(SEND_LAT) | ONLY(WRITE_BW) | ONLY(READ_LAT) | ONLY(STREAM_BW),
	  { SPOILED } },
};

SHAPES_PARAM(spoiled);

/* The offset is in the message, whatever gaps its buffer has. */
static void injected_payload(struct kunit *test)
{
	struct rig *rig = shape_run(test, spoiled);
	const struct rkp_error *error =
		rig_expect_error(rig, rkp_tests[rig->spec.test].op != RKP_OP_READ, CAUSE(PAYLOAD));

	KUNIT_EXPECT_EQ(test, error->message, RIG_WARMUP + 5);
	KUNIT_EXPECT_EQ(test, error->offset, RIG_SIZE / 2);
}

/* The box that a read is packed in must not pass an earlier one's bytes off as its own. */
static void expect_lost_reads(struct rig *rig, u64 which, u64 message)
{
	rig->spec.sgl.iov = lists[3];
	rig->mock->script.faults[0] = (struct mock_fault){ MOCK_DROP, MOCK_IB_A, RIG_SIZE, which };
	rig_run(rig);
	KUNIT_EXPECT_EQ(rig->test, rig_expect_error(rig, 0, CAUSE(PAYLOAD))->message, message);
}

static void measured_packed_reads_lost(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->spec.test = TEST(READ_BW);
	rig->spec.queue.tx_depth = RIG_WARMUP;
	expect_lost_reads(rig, GENMASK_ULL(63, RIG_WARMUP), RIG_LAST);
}

static void verified_packed_read_lost(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->spec.test = TEST(READ_LAT);
	rig->spec.verify = 1;
	expect_lost_reads(rig, BIT(13), 13);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(packed_only_past_the_limit, limit_gen_params),
				     KUNIT_CASE_PARAM(random_spec, next_seed),
				     KUNIT_CASE_PARAM(injected_payload, next_of_spoiled),
				     KUNIT_CASE(measured_packed_reads_lost),
				     KUNIT_CASE(verified_packed_read_lost),
				     {} };

RIG_SUITE(rkp_list, cases);
