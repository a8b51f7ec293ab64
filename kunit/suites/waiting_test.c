// SPDX-License-Identifier: GPL-2.0
/* Whole runs that wait for events: in the thread, in softirq and in a workqueue. */
#include "shapes.h"

/* One of each pattern and protocol. */
#define SAMPLE                                                                                 \
	(ONLY(SEND_LAT) | ONLY(WRITE_IMM_BW) | ONLY(READ_LAT) | ONLY(FADD_BW) | ONLY(TAG_BW) | \
	 ONLY(STREAM_LAT) | ONLY(IO_READ_BW) | ONLY(IO_WRITE_LAT) | ONLY(REG_LAT))

static const struct shape shapes[] = {
	{ "by event", SAMPLE | ONLY(WRITE_LAT), { .poll = POLL(EVENT) } },
	{ "in softirq",
	  SAMPLE | ONLY(WRITE_LAT),
	  { .poll = POLL(SOFTIRQ), .verify = 1, .qps = 2 } },
	{ "in a workqueue", SAMPLE, { .poll = POLL(WORKQUEUE) } },
	{ "timed", ONLY(SEND_BW), { .poll = POLL(SOFTIRQ), .duration_ns = 20 * NSEC_PER_MSEC } },
	{ "UD", ONLY(SEND_BW), { .poll = POLL(WORKQUEUE), .conn.connection = UD } },
};

SHAPES_PARAM(shapes);

static void expect_context(struct rig *rig, u32 rank, enum rdmakperf_poll poll)
{
	const u32 *posts = rig->mock->log.from[rig->ends[rank].place.port].posts;

	KUNIT_EXPECT_EQ(rig->test, !!posts[MOCK_IN_SOFTIRQ], poll == POLL(SOFTIRQ));
	KUNIT_EXPECT_EQ(rig->test, !!posts[MOCK_IN_WORK], poll == POLL(WORKQUEUE));
}

static void each_end_posts_from_its_context(struct kunit *test)
{
	struct rig *rig = shape_run(test, shapes);
	bool may_sleep = BIT_ULL(rig->spec.test) & IOS;

	rig_expect_success(rig);
	KUNIT_EXPECT_GT(test, rig->mock->log.events, 0);
	expect_context(rig, 0, rig->spec.poll);
	expect_context(rig, 1,
		       may_sleep && rig->spec.poll == POLL(SOFTIRQ) ? POLL(WORKQUEUE) :
								      rig->spec.poll);
}

/* Then a run in the CQ's context races the thread that takes the lane back for its chores. */
static void on_two_cpus(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig_configure(rig, &(struct rkp_spec){ .test = TEST(IO_READ_BW),
					       .poll = POLL(SOFTIRQ),
					       .verify = 1,
					       .iterations = 300 });
	rig->ends[0].place.cpu = cpumask_first(cpu_online_mask);
	rig_run(rig);
	rig_expect_success(rig);
}

static const struct shape faulty[] = {
	{ "by event", ONLY(SEND_BW), { .poll = POLL(EVENT) } },
	{ "in softirq", ONLY(SEND_BW), { .poll = POLL(SOFTIRQ) } },
	{ "in a workqueue", ONLY(SEND_BW), { .poll = POLL(WORKQUEUE) } },
};

SHAPES_PARAM(faulty);

static void a_failure_reaches_the_thread(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->mock->script.faults[0] = (struct mock_fault){ MOCK_FAIL, MOCK_IB_A, RIG_SIZE, BIT(9) };
	shape_run(test, faulty);
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, 0, CAUSE(COMPLETION))->code, IB_WC_REM_OP_ERR);
}

static void silence_times_out(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->spec.timeout_ns = 100 * NSEC_PER_MSEC;
	rig->spec.poll = POLL(SOFTIRQ);
	KUNIT_ASSERT_TRUE(test, rig_reach(rig, STATE(READY)));
	rig_start(rig, 0);
	rig_await(rig, 0, STATE(STOPPED));
	rig_expect_error(rig, 0, CAUSE(STALLED));
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(each_end_posts_from_its_context,
						      next_of_shapes),
				     KUNIT_CASE(on_two_cpus),
				     KUNIT_CASE_PARAM(a_failure_reaches_the_thread, next_of_faulty),
				     KUNIT_CASE(silence_times_out),
				     {} };

RIG_SUITE(rkp_waiting, cases);
