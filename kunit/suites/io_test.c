// SPDX-License-Identifier: GPL-2.0
/* Storage-shaped I/O and reg_lat: whole runs, what goes wrong in them, and their teardown. */
#include "engine/proto/pdu.h"
#include "shapes.h"

#define NR_RANDOM_RUNS 20

#define AT 9
#define MOST_BYTES (MOCK_MAX_PAGES * PAGE_SIZE)

/* Five pages, the last one short. */
#define PAGES .size = (4 * PAGE_SIZE + 77), .iterations = 5, .warmup = 1, .queue.tx_depth = 3

/* clang-format off */
static const struct shape shapes[] = {
	{ "plain", IOS | ONLY(REG_LAT) },
	{ "verify", IOS, { .verify = 1, .qps = 2, .queue.inline_size = 64 } },
	{ "local invalidation", IOS, { LOCALLY, .verify = 1 } },
	{ "once", IOS & BANDWIDTH, { ONCE, .verify = 1, .qps = 2 } },
	{ "shared receives", IOS, { .io.srq = 1, .qps = 3, .verify = 1 } },
	{ "depth 1", IOS & BANDWIDTH, { LOCALLY, .queue.tx_depth = 1, .queue.rx_depth = 1 } },
	{ "short of credits", IOS & BANDWIDTH, { .queue.rx_depth = 2, .io.srq = 1, .qps = 2 } },
	{ "timed", (IOS & BANDWIDTH) | ONLY(REG_LAT),
	  { .duration_ns = 5 * NSEC_PER_MSEC, .qps = 2 } },
	{ "a request for each page", IOS & BANDWIDTH, { PAGES, .verify = 1 } },
	{ "lists of pages", IOS & BANDWIDTH, { PAGES, .sgl.max_sge = MOCK_MAX_READ_SGE } },
	{ "keys that wrap", ONLY(REG_LAT), { .iterations = 300 } },
};

static const struct shape spoiled[] = {
	{ "plain", IOS, { .verify = 1, .inject = RDMAKPERF_INJECT_PAYLOAD, .inject_at = 5 } },
};

static const struct shape broken_down[] = {
	{ "each", ONLY(IO_READ_LAT) | ONLY(IO_WRITE_BW) | ONLY(REG_LAT),
	  { LOCALLY, .io.breakdown = 1 } },
	{ "once", ONLY(IO_READ_LAT), { ONCE, .io.breakdown = 1 } },
};

/* clang-format on */

SHAPES_PARAM(shapes);
SHAPES_PARAM(spoiled);
SHAPES_PARAM(broken_down);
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

	shape_draw(test, &random, IOS);
	spec->size = draw(&random, 1, draw(&random, 0, 1) ? MOST_BYTES : PAGE_SIZE);
	spec->iterations = draw(&random, 1, 8);
	spec->queue.tx_depth = min(spec->queue.tx_depth, 4U);
	spec->queue.post_list = min(spec->queue.post_list, spec->queue.tx_depth);
	spec->queue.cq_mod = min(spec->queue.cq_mod, spec->queue.tx_depth);
	spec->sgl.max_sge = draw(&random, 1, MOCK_MAX_READ_SGE);
	spec->io.registration = !draw(&random, 0, 3);
	spec->io.invalidate = draw(&random, 0, 1);
	spec->io.srq = draw(&random, 0, 1);
	spec->poll = draw(&random, POLL(YIELD), POLL(WORKQUEUE));
	rig->mock->script.merges = draw(&random, 0, 1);
	mock_limit_read_lists(rig->mock, draw(&random, 0, 2));
	shape_fit(spec);
	rig_run(rig);
	rig_expect_success(rig);
}

static struct rig *large_writes(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig_configure(rig, &(struct rkp_spec){ .test = TEST(IO_WRITE_BW), PAGES, .verify = 1 });
	return rig;
}

static void an_iommu_makes_one_request_of_it(struct kunit *test)
{
	struct rig *rig = large_writes(test);

	rig->mock->script.merges = true;
	rig_run(rig);
	rig_expect_success(rig);
	/* The greeting, and for each I/O a read and a response. */
	KUNIT_EXPECT_EQ(test, rig->mock->log.from[MOCK_IB_B].requests,
			1 + 2 * rig->ends[0].status.counters.sent);
}

static void a_target_that_registers_its_sink(struct kunit *test)
{
	struct rig *rig = large_writes(test);

	mock_limit_read_lists(rig->mock, 2);
	rig_run(rig);
	rig_expect_success(rig);
	KUNIT_EXPECT_GT(test, rig->mock->log.from[MOCK_IB_B].registrations,
			rig->ends[0].status.counters.sent);
}

static void more_than_one_registration_covers(struct kunit *test)
{
	struct rig *rig = large_writes(test);

	rig->spec.size = MOST_BYTES + 1;
	KUNIT_EXPECT_EQ(test, rig_open(rig, 0), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, rig->why.limit, MOST_BYTES);
	rig->spec.size = MOST_BYTES;
	rig_run(rig);
	rig_expect_success(rig);
}

static void the_stages_add_up(struct kunit *test)
{
	struct rig *rig = shape_run(test, broken_down);
	const struct rkp_counters *sums = &rig->ends[0].status.counters;
	bool each = rig->spec.io.registration == RDMAKPERF_REGISTRATION_EACH;
	u32 in_flight = rkp_test_is_latency(rig->spec.test) ? 1 : rig->spec.queue.tx_depth;

	rig_expect_success(rig);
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
	struct rig *rig = shape_run(test, spoiled);
	const struct rkp_error *error =
		rig_expect_error(rig, rkp_tests[rig->spec.test].op == RKP_OP_IO_WRITE,
				 CAUSE(PAYLOAD));

	KUNIT_EXPECT_EQ(test, error->message, RIG_WARMUP + 5);
	KUNIT_EXPECT_EQ(test, error->offset, RIG_SIZE / 2);
}

struct mishap {
	const char *name;
	struct rkp_spec changes;
	struct mock_fault fault;
	u32 rank;
	enum rdmakperf_cause cause;
	enum mock_rule rule; /* that the device must enforce */
};

/* The port and the length of some requests. */
#define COMMAND .port = MOCK_IB_A, .length = RKP_PDU_HDR_BYTES
#define RESPONSE .port = MOCK_IB_B, .length = RKP_PDU_HDR_BYTES
#define DATA .port = MOCK_IB_B, .length = RIG_SIZE

#define FIELD(name) offsetof(struct rkp_pdu_hdr, name)
#define MEASURED GENMASK_ULL(63, RIG_WARMUP)
#define READS .test = TEST(IO_READ_LAT)
#define WRITES .test = TEST(IO_WRITE_LAT)

/* clang-format off */
static const struct mishap mishaps[] = {
	{ "read's data lost", { READS, .verify = 1 },
	  { MOCK_DROP, DATA, BIT(AT) }, 0, CAUSE(PAYLOAD) },
	{ "write's data lost", { WRITES, .verify = 1 },
	  { MOCK_DROP, DATA, BIT(AT) }, 1, CAUSE(PAYLOAD) },
	{ "measured reads lost", { READS }, { MOCK_DROP, DATA, MEASURED }, 0, CAUSE(PAYLOAD) },
	{ "measured writes lost", { WRITES }, { MOCK_DROP, DATA, MEASURED }, 1, CAUSE(PAYLOAD) },
	{ "transfer fails", { .test = TEST(IO_READ_BW), .qps = 2 },
	  { MOCK_FAIL, DATA, BIT(AT) }, 1, CAUSE(COMPLETION) },
	{ "address past the pages", { READS },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(first), 1 }, 1, CAUSE(COMPLETION), MOCK_BOUNDS },
	{ "the key of the I/O before", { WRITES },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(second), -1 }, 1, CAUSE(COMPLETION), MOCK_KEY },
	{ "no invalidation", { READS },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(second), -BIT_ULL(32) }, 0, CAUSE(PROTOCOL) },
	{ "invalidation not asked for", { READS, LOCALLY },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(second), BIT_ULL(32) }, 0, CAUSE(PROTOCOL) },
	{ "another key invalidated", { READS },
	  { MOCK_SWAP_IMMEDIATE, RESPONSE, BIT(AT) }, 0, CAUSE(PROTOCOL) },
	{ "response to no command", { READS, ONCE },
	  { MOCK_REPEAT, RESPONSE, BIT(RIG_WARMUP - 1) }, 0, CAUSE(PROTOCOL) },
	{ "response as a command", { READS },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(kind), 2 }, 1, CAUSE(PROTOCOL) },
	{ "command as a response", { READS },
	  { MOCK_ADD, RESPONSE, BIT(AT), FIELD(kind), -2 }, 0, CAUSE(PROTOCOL) },
	{ "more commands than slots", { WRITES },
	  { MOCK_REPEAT_COMPLETION, COMMAND, BIT(AT) }, 1, CAUSE(PROTOCOL) },
	{ "command for a QP that is not there", { READS, .io.srq = 1, .qps = 2 },
	  { MOCK_ADD, COMMAND, BIT(AT), FIELD(qp), 2 }, 1, CAUSE(PROTOCOL) },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(mishap, mishaps, name);

static void mishap_is_caught(struct kunit *test)
{
	const struct mishap *mishap = test->param_value;
	struct rig *rig = test->priv;

	rig_configure(rig, &mishap->changes);
	rig->mock->script.faults[0] = mishap->fault;
	rig->expected_rules = mishap->rule ? BIT_ULL(mishap->rule) : 0;
	rig_run(rig);
	rig_expect_error(rig, mishap->rank, mishap->cause);
}

/* The initiator maps the five pages of the first I/O, and then the target does. */
static void expect_failed_mapping(struct kunit *test, u32 call, u32 rank)
{
	struct rig *rig = large_writes(test);

	rig->spec.test = TEST(IO_READ_LAT);
	rig_share_cpu(rig);
	KUNIT_ASSERT_TRUE(test, rig_reach(rig, STATE(READY)));
	rig->mock->script.failing_call = rig->mock->log.calls + call;
	rig_start(rig, 1);
	rig_start(rig, 0);
	rig_await(rig, rank, STATE(STOPPED));
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, rank, CAUSE(SYSTEM))->code, ENOMEM);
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

/* Leave the target with a window of reads on each QP, none of which the device carries out. */
static struct rig *stall_transfers(struct kunit *test)
{
	struct rig *rig = test->priv;
	u32 ios = STUCK_QPS * RIG_WARMUP;

	rig_configure(rig, &(struct rkp_spec){ .test = TEST(IO_WRITE_BW), .qps = STUCK_QPS });
	rig->mock->script.faults[0] = (struct mock_fault){ MOCK_STALL, DATA, U64_MAX };
	rig_share_cpu(rig);
	KUNIT_ASSERT_TRUE(test, rig_reach(rig, STATE(READY)));
	rig_start(rig, 1);
	rig_start(rig, 0);
	EVENTUALLY(test, READ_ONCE(rig->mock->log.lists) == 2 * ios);
	return rig;
}

/* The mock objects if a page is unmapped before its request has been flushed. */
static void transfers_are_drained(struct kunit *test)
{
	struct rig *rig = stall_transfers(test);

	rkp_job_stop(rig->ends[1].job, CAUSE(STOPPED));
	rig_await(rig, 1, STATE(STOPPED));
	rig_expect_error(rig, 1, CAUSE(STOPPED));
}

/* Each wait posts a marker, and is as long as the first. */
static void a_wedged_device_is_awaited_only_once(struct kunit *test)
{
	struct rig *rig = stall_transfers(test);
	const u32 *posts = &rig->mock->log.from[MOCK_IB_B].posts[MOCK_IN_THREAD];
	u32 before;

	WRITE_ONCE(rig->mock->script.frozen, true);
	EVENTUALLY(test, READ_ONCE(*posts) > STUCK_QPS * (1 + RIG_WARMUP) + 2);
	before = READ_ONCE(*posts);
	rig->expected_rules = BIT_ULL(MOCK_IN_USE);
	rkp_job_stop(rig->ends[1].job, CAUSE(STOPPED));
	rig_await(rig, 1, STATE(STOPPED));
	KUNIT_EXPECT_EQ(test, *posts - before, 1);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(every_test_in_its_shapes, next_of_shapes),
				     KUNIT_CASE_PARAM(random_spec, next_seed),
				     KUNIT_CASE(an_iommu_makes_one_request_of_it),
				     KUNIT_CASE(a_target_that_registers_its_sink),
				     KUNIT_CASE(more_than_one_registration_covers),
				     KUNIT_CASE_PARAM(the_stages_add_up, next_of_broken_down),
				     KUNIT_CASE_PARAM(injected_payload, next_of_spoiled),
				     KUNIT_CASE_PARAM(mishap_is_caught, mishap_gen_params),
				     KUNIT_CASE(the_initiator_cannot_map),
				     KUNIT_CASE(the_target_cannot_map),
				     KUNIT_CASE(transfers_are_drained),
				     KUNIT_CASE(a_wedged_device_is_awaited_only_once),
				     {} };

RIG_SUITE(rkp_io, cases);
