// SPDX-License-Identifier: GPL-2.0
/* The storage I/O tests and reg_lat: full runs, faults, and teardown. */
#include "engine/proto/pdu.h"
#include "spec_cases.h"

#define NR_RANDOM_RUNS 20

#define AT 9
#define MAX_IO_BYTES (MOCK_MAX_PAGES * PAGE_SIZE)

/* Five pages, the last one short. */
#define PAGES .size = (4 * PAGE_SIZE + 77), .iterations = 5, .warmup = 1, .queue.tx_depth = 3

/* More than one MR covers, in three parts, the last one short. */
#define SPLIT                                                                                  \
	.size = MAX_IO_BYTES + PAGE_SIZE + 77, .io.split = MAX_IO_BYTES / 2, .iterations = 12, \
	.queue.tx_depth = 3, .sgl.max_sge = MOCK_MAX_READ_SGE

#define INJECTED .verify = 1, .inject = RDMAKPERF_INJECT_PAYLOAD, .inject_at = 5

/* clang-format off */
static const struct spec_case specs[] = {
	{ "plain", IOS | ONLY(REG_LAT) },
	{ "verify", IOS, { .verify = 1, .qps = 2, .queue.inline_size = 64 } },
	{ "local invalidation", IOS, { LOCALLY, .verify = 1 } },
	{ "once", IOS & BANDWIDTH, { ONCE, .verify = 1, .qps = 2 } },
	{ "SRQ", IOS, { .io.srq = 1, .qps = 3, .verify = 1 } },
	{ "depth 1", IOS & BANDWIDTH, { LOCALLY, .queue.tx_depth = 1, .queue.rx_depth = 1 } },
	{ "short of credits", IOS & BANDWIDTH, { .queue.rx_depth = 2, .io.srq = 1, .qps = 2 } },
	{ "timed", (IOS & BANDWIDTH) | ONLY(REG_LAT),
	  { .duration_ns = 5 * NSEC_PER_MSEC, .qps = 2 } },
	{ "a WR for each page", IOS & BANDWIDTH, { PAGES, .verify = 1 } },
	{ "several pages in a WR", IOS & BANDWIDTH, { PAGES, .sgl.max_sge = MOCK_MAX_READ_SGE } },
	{ "keys that wrap", ONLY(REG_LAT), { .iterations = 300 } },
	{ "mixed", MIXED_IOS },
	{ "mixed, verified", MIXED_IOS, { .verify = 1, .qps = 2, LOCALLY } },
	{ "mixed, once", ONLY(IO_RW_BW), { ONCE, .verify = 1, .io.srq = 1 } },
	{ "copied", IOS | MIXED_IOS, { COPIED, .verify = 1, .qps = 2 } },
	{ "copied, unverified", MIXED_IOS, { COPIED } },
	{ "in the capsule", IOS, { .io.in_capsule = MSG_SIZE } },
	{ "too large for the capsule", ONLY(IO_WRITE_BW), { .io.in_capsule = MSG_SIZE - 1 } },
	{ "gathered into the capsule", ONLY(IO_WRITE_BW),
	  { .size = SZ_4K, .io.in_capsule = SZ_4K, .sgl.max_sge = 2, .verify = 1 } },
	{ "split", IOS | MIXED_IOS, { SPLIT, .verify = 1 } },
	{ "split, short of credits", ONLY(IO_RW_BW), { SPLIT, LOCALLY, .queue.rx_depth = 1 } },
	{ "split and copied", ONLY(IO_RW_BW), { SPLIT, COPIED, .verify = 1 } },
};

static const struct spec_case injections[] = {
	{ "plain", IOS, { INJECTED } },
	{ "copied", IOS & BANDWIDTH, { INJECTED, COPIED } },
	{ "split", IOS & BANDWIDTH, { INJECTED, SPLIT } },
	{ "in the capsule", ONLY(IO_WRITE_BW), { INJECTED, .io.in_capsule = MSG_SIZE } },
	{ "as a ULP", IOS & BANDWIDTH, { INJECTED, DMA_LKEY, .poll = POLL(SOFTIRQ) } },
};

static const struct spec_case breakdowns[] = {
	{ "each", ONLY(IO_READ_LAT) | ONLY(IO_WRITE_BW) | ONLY(REG_LAT),
	  { LOCALLY, .io.breakdown = 1 } },
	{ "once", ONLY(IO_READ_LAT), { ONCE, .io.breakdown = 1 } },
};

/* clang-format on */

SPEC_CASES_PARAM(specs);
SPEC_CASES_PARAM(injections);
SPEC_CASES_PARAM(breakdowns);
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

	spec_randomize(test, &random, IOS);
	spec->size = rand_range(&random, 1, rand_range(&random, 0, 1) ? MAX_IO_BYTES : PAGE_SIZE);
	spec->iterations = rand_range(&random, 1, 8);
	spec->queue.tx_depth = min(spec->queue.tx_depth, 4U);
	spec->queue.post_list = min(spec->queue.post_list, spec->queue.tx_depth);
	spec->queue.cq_mod = min(spec->queue.cq_mod, spec->queue.tx_depth);
	spec->sgl.max_sge = rand_range(&random, 1, MOCK_MAX_READ_SGE);
	spec->io.registration = rand_range(&random, 0, 1) * rand_range(&random, 1, 2);
	spec->io.split = rand_range(&random, 0, 2) * PAGE_SIZE;
	spec->lkey = rand_range(&random, 0, 1);
	spec->io.invalidate = rand_range(&random, 0, 1);
	spec->io.srq = rand_range(&random, 0, 1);
	spec->poll = rand_range(&random, POLL(YIELD), POLL(WORKQUEUE));
	fx->mock->script.merges = rand_range(&random, 0, 1);
	mock_limit_read_lists(fx->mock, rand_range(&random, 0, 2));
	spec_fit_to_test(spec);
	fixture_run(fx);
	fixture_expect_success(fx);
}

static struct fixture *large_writes(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(IO_WRITE_BW), PAGES, .verify = 1 });
	return fx;
}

static void iommu_merges_pages_into_one_wr(struct kunit *test)
{
	struct fixture *fx = large_writes(test);

	if (!IS_ENABLED(CONFIG_NEED_SG_DMA_LENGTH))
		kunit_skip(test, "this architecture cannot merge a scatterlist");
	fx->mock->script.merges = true;
	fixture_run(fx);
	fixture_expect_success(fx);
	/* The handshake, and for each I/O a read and a response. */
	KUNIT_EXPECT_EQ(test, fx->mock->log.from[MOCK_IB_B].requests,
			1 + 2 * fx->ends[0].status.counters.sent);
}

static void a_target_that_registers_its_sink(struct kunit *test)
{
	struct fixture *fx = large_writes(test);

	mock_limit_read_lists(fx->mock, 2);
	fixture_run(fx);
	fixture_expect_success(fx);
	KUNIT_EXPECT_GT(test, fx->mock->log.from[MOCK_IB_B].registrations,
			fx->ends[0].status.counters.sent);
}

static void io_larger_than_one_mr(struct kunit *test)
{
	struct fixture *fx = large_writes(test);

	fx->spec.size = MAX_IO_BYTES + 1;
	KUNIT_EXPECT_EQ(test, fixture_open(fx, 0), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, fx->why.limit, MAX_IO_BYTES);
	fx->spec.size = MAX_IO_BYTES;
	fixture_run(fx);
	fixture_expect_success(fx);
}

/* A write in its command is answered before the read ahead of it has been invalidated. */
static void a_mix_has_its_share_of_reads(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(IO_RW_BW),
						  .iterations = 400,
						  .verify = 1,
						  .io.rwmixread = 70,
						  .io.in_capsule = MSG_SIZE,
						  LOCALLY });
	fx->spec.warmup = 0;
	fixture_run(fx);
	fixture_expect_success(fx);
	/* The standard deviation is 9, and the seed is fixed. */
	KUNIT_EXPECT_LT(test, abs((int)fx->ends[0].status.counters.reads - 280), 40);
}

static void mr_pages_are_4k_under_larger_base_pages(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, rkp_choose_io_page(SZ_4K | SZ_2M | SZ_1G, SZ_64K), SZ_4K);
	KUNIT_EXPECT_EQ(test, rkp_choose_io_page(-512ULL, SZ_64K), SZ_4K);
	KUNIT_EXPECT_EQ(test, rkp_choose_io_page(SZ_64K, SZ_64K), SZ_64K);
	KUNIT_EXPECT_EQ(test, rkp_choose_io_page(SZ_64K, SZ_4K), 0);
}

static void breakdown_sums_to_at_most_elapsed(struct kunit *test)
{
	struct fixture *fx = spec_case_run(test, breakdowns);
	const struct rkp_counters *sums = &fx->ends[0].status.counters;
	bool each = fx->spec.io.registration == RDMAKPERF_REGISTRATION_EACH;
	u32 in_flight = rkp_test_is_latency(fx->spec.test) ? 1 : fx->spec.queue.tx_depth;

	fixture_expect_success(fx);
	KUNIT_EXPECT_TRUE(test, sums->post_ns && sums->wait_ns);
	KUNIT_EXPECT_EQ(test, !!sums->map_ns, each);
	KUNIT_EXPECT_EQ(test, !!sums->register_ns, each);
	KUNIT_EXPECT_EQ(test, !!sums->invalidate_ns, each);
	KUNIT_EXPECT_LE(test,
			sums->map_ns + sums->register_ns + sums->post_ns + sums->wait_ns +
				sums->invalidate_ns,
			sums->elapsed_ns * in_flight);
}

static void injected_payload(struct kunit *test)
{
	struct fixture *fx = spec_case_run(test, injections);
	const struct rkp_error *error =
		fixture_expect_error(fx, rkp_tests[fx->spec.test].fetches ? 0 : 1, CAUSE(PAYLOAD));

	KUNIT_EXPECT_EQ(test, error->message, NR_WARMUP + 5);
	KUNIT_EXPECT_EQ(test, error->offset, fx->spec.size / 2);
}

struct fault_case {
	const char *name;
	struct rkp_spec changes;
	struct mock_fault fault;
	u32 rank;
	enum rdmakperf_cause cause;
	enum mock_rule rule; /* that the device must enforce */
};

/* These select WRs by port and length. */
#define COMMAND .port = MOCK_IB_A, .length = RKP_PDU_HDR_BYTES
#define RESPONSE .port = MOCK_IB_B, .length = RKP_PDU_HDR_BYTES
#define DATA .port = MOCK_IB_B, .length = MSG_SIZE

#define FIELD(name) offsetof(struct rkp_pdu_hdr, name)
#define MEASURED GENMASK_ULL(63, NR_WARMUP)
#define READS .test = TEST(IO_READ_LAT)
#define WRITES .test = TEST(IO_WRITE_LAT)

/* clang-format off */
static const struct fault_case fault_cases[] = {
	{ "read's data lost", { READS, .verify = 1 },
	  { MOCK_DROP, DATA, BIT(AT) }, 0, CAUSE(PAYLOAD) },
	{ "write's data lost", { WRITES, .verify = 1 },
	  { MOCK_DROP, DATA, BIT(AT) }, 1, CAUSE(PAYLOAD) },
	{ "measured reads lost", { READS }, { MOCK_DROP, DATA, MEASURED }, 0, CAUSE(PAYLOAD) },
	{ "measured writes lost", { WRITES }, { MOCK_DROP, DATA, MEASURED }, 1, CAUSE(PAYLOAD) },
	{ "copies lost", { READS, COPIED }, { MOCK_DROP, DATA, MEASURED }, 0, CAUSE(PAYLOAD) },
	{ "a capsule's data changed", { WRITES, .io.in_capsule = MSG_SIZE },
	  { MOCK_ADD, MOCK_IB_A, RKP_PDU_HDR_BYTES + MSG_SIZE, MEASURED, RKP_PDU_HDR_BYTES, 1 },
	  1, CAUSE(PAYLOAD) },
	{ "a read in a test of writes", { WRITES },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(fields[1]), BIT_ULL(34) }, 1, CAUSE(PROTOCOL) },
	{ "transfer fails", { .test = TEST(IO_READ_BW), .qps = 2 },
	  { MOCK_FAIL, DATA, BIT(AT) }, 1, CAUSE(COMPLETION) },
	{ "address past the pages", { READS },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(fields[0]), 1 }, 1, CAUSE(COMPLETION), MOCK_BOUNDS },
	{ "the key of the I/O before", { WRITES },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(fields[1]), -1 }, 1, CAUSE(COMPLETION), MOCK_KEY },
	{ "no invalidation", { READS },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(fields[1]), -BIT_ULL(32) }, 0, CAUSE(PROTOCOL) },
	{ "invalidation not asked for", { READS, LOCALLY },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(fields[1]), BIT_ULL(32) }, 0, CAUSE(PROTOCOL) },
	{ "another key invalidated", { READS },
	  { MOCK_SWAP_IMMEDIATE, RESPONSE, BIT(AT) }, 0, CAUSE(PROTOCOL) },
	{ "response to no command", { READS, ONCE },
	  { MOCK_REPEAT, RESPONSE, BIT(NR_WARMUP - 1) }, 0, CAUSE(PROTOCOL) },
	{ "response as a command", { READS },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(kind), 1 }, 1, CAUSE(PROTOCOL) },
	{ "command as a response", { READS },
	  { MOCK_ADD, RESPONSE, BIT(AT), FIELD(kind), -1 }, 0, CAUSE(PROTOCOL) },
	{ "more commands than slots", { WRITES },
	  { MOCK_REPEAT_COMPLETION, COMMAND, BIT(AT) }, 1, CAUSE(PROTOCOL) },
	{ "command for a QP that is not there", { READS, .io.srq = 1, .qps = 2 },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(qp), 2 }, 1, CAUSE(PROTOCOL) },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(fault_case, fault_cases, name);

static void fault_is_detected(struct kunit *test)
{
	const struct fault_case *row = test->param_value;
	struct fixture *fx = test->priv;

	fixture_configure(fx, &row->changes);
	fx->mock->script.faults[0] = row->fault;
	fx->expected_rules = row->rule ? BIT_ULL(row->rule) : 0;
	fixture_run(fx);
	fixture_expect_error(fx, row->rank, row->cause);
}

/* The initiator maps the five pages of the first I/O, and then the target does. */
static void expect_failed_mapping(struct kunit *test, u32 call, u32 rank)
{
	struct fixture *fx = large_writes(test);

	fx->spec.test = TEST(IO_READ_LAT);
	fixture_share_cpu(fx);
	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(READY)));
	fx->mock->script.failing_call = fx->mock->log.calls + call;
	fixture_start(fx, 1);
	fixture_start(fx, 0);
	fixture_wait(fx, rank, STATE(STOPPED));
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, rank, CAUSE(SYSTEM))->code, ENOMEM);
}

static void the_initiator_cannot_map(struct kunit *test)
{
	expect_failed_mapping(test, 3, 0);
}

static void the_target_cannot_map(struct kunit *test)
{
	expect_failed_mapping(test, 5 + 3, 1);
}

#define STUCK_QPS 4

/* Leave the target with a window of reads on each QP, none of which the device executes. */
static struct fixture *stall_transfers(struct kunit *test)
{
	struct fixture *fx = test->priv;
	u32 ios = STUCK_QPS * NR_WARMUP;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(IO_WRITE_BW), .qps = STUCK_QPS });
	fx->mock->script.faults[0] = (struct mock_fault){ MOCK_STALL, DATA, U64_MAX };
	fixture_share_cpu(fx);
	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(READY)));
	fixture_start(fx, 1);
	fixture_start(fx, 0);
	EVENTUALLY(test, READ_ONCE(fx->mock->log.lists) == 2 * ios);
	return fx;
}

/* Unmapping a page before its WR has been flushed violates a rule of the mock. */
static void transfers_are_drained(struct kunit *test)
{
	struct fixture *fx = stall_transfers(test);

	rkp_job_stop(fx->ends[1].job, CAUSE(STOPPED));
	fixture_wait(fx, 1, STATE(STOPPED));
	fixture_expect_error(fx, 1, CAUSE(STOPPED));
}

/* Every QP gets its marker although none completes, so no QP has waited for another. */
static void all_qps_are_drained_at_once(struct kunit *test)
{
	struct fixture *fx = stall_transfers(test);
	const u32 *posts = &fx->mock->log.from[MOCK_IB_B].posts[MOCK_IN_THREAD];
	u32 before;

	WRITE_ONCE(fx->mock->script.frozen, true);
	EVENTUALLY(test, READ_ONCE(*posts) > STUCK_QPS * (1 + NR_WARMUP) + 2);
	before = READ_ONCE(*posts);
	fx->expected_rules = BIT_ULL(MOCK_IN_USE);
	rkp_job_stop(fx->ends[1].job, CAUSE(STOPPED));
	fixture_wait(fx, 1, STATE(STOPPED));
	KUNIT_EXPECT_EQ(test, *posts - before, STUCK_QPS);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(table_of_specs, specs_gen_params),
	KUNIT_CASE_PARAM(random_spec, next_seed),
	KUNIT_CASE(iommu_merges_pages_into_one_wr),
	KUNIT_CASE(a_target_that_registers_its_sink),
	KUNIT_CASE(io_larger_than_one_mr),
	KUNIT_CASE(a_mix_has_its_share_of_reads),
	KUNIT_CASE(mr_pages_are_4k_under_larger_base_pages),
	KUNIT_CASE_PARAM(breakdown_sums_to_at_most_elapsed, breakdowns_gen_params),
	KUNIT_CASE_PARAM(injected_payload, injections_gen_params),
	KUNIT_CASE_PARAM(fault_is_detected, fault_case_gen_params),
	KUNIT_CASE(the_initiator_cannot_map),
	KUNIT_CASE(the_target_cannot_map),
	KUNIT_CASE(transfers_are_drained),
	KUNIT_CASE(all_qps_are_drained_at_once),
	{},
};

FIXTURE_SUITE(rkp_io, cases);
