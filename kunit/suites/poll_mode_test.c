// SPDX-License-Identifier: GPL-2.0
/* Full runs that wait for events: in the thread, in softirq and in a workqueue. */
#include "spec_cases.h"

/* One of each pattern and protocol. */
#define SAMPLE                                                                                 \
	(ONLY(SEND_LAT) | ONLY(WRITE_IMM_BW) | ONLY(READ_LAT) | ONLY(FADD_BW) | ONLY(TAG_BW) | \
	 ONLY(STREAM_LAT) | ONLY(IO_READ_BW) | ONLY(IO_WRITE_LAT) | ONLY(REG_LAT))

static const struct spec_case specs[] = {
	{ "by event", SAMPLE | ONLY(WRITE_LAT), { .poll = POLL(EVENT) } },
	{ "in softirq",
	  SAMPLE | ONLY(WRITE_LAT),
	  { .poll = POLL(SOFTIRQ), .verify = 1, .qps = 2 } },
	{ "in a workqueue", SAMPLE, { .poll = POLL(WORKQUEUE) } },
	{ "timed", ONLY(SEND_BW), { .poll = POLL(SOFTIRQ), .duration_ns = 20 * NSEC_PER_MSEC } },
	{ "UD", ONLY(SEND_BW), { .poll = POLL(WORKQUEUE), .conn.connection = UD } },
};

SPEC_CASES_PARAM(specs);

static void expect_context(struct fixture *fx, u32 rank, enum rdmakperf_poll poll)
{
	const u32 *posts = fx->mock->log.from[fx->ends[rank].place.port].posts;
	bool called_back = posts[MOCK_IN_SOFTIRQ] || posts[MOCK_IN_WORK];

	/* The thread handles what completes while it has the lane, which may be all of a few. */
	if (!called_back &&
	    (posts[MOCK_IN_THREAD] < NR_MEASURED || !rkp_test_is_latency(fx->spec.test)))
		return;
	KUNIT_EXPECT_EQ(fx->test, !!posts[MOCK_IN_SOFTIRQ], poll == POLL(SOFTIRQ));
	KUNIT_EXPECT_EQ(fx->test, !!posts[MOCK_IN_WORK], poll == POLL(WORKQUEUE));
}

static void each_end_posts_from_its_context(struct kunit *test)
{
	struct fixture *fx = spec_case_run(test, specs);
	bool may_sleep = test_is_in(&fx->spec, IOS);

	fixture_expect_success(fx);
	KUNIT_EXPECT_GT(test, fx->mock->log.events, 0);
	expect_context(fx, 0, fx->spec.poll);
	expect_context(fx, 1,
		       may_sleep && fx->spec.poll == POLL(SOFTIRQ) ? POLL(WORKQUEUE) :
								     fx->spec.poll);
}

/* Here the softirq races with the thread, which takes the lane back to check its timers. */
static void on_two_cpus(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(IO_READ_BW),
						  .poll = POLL(SOFTIRQ),
						  .verify = 1,
						  .iterations = 300 });
	fx->ends[0].place.cpu = cpumask_first(cpu_online_mask);
	fixture_run(fx);
	fixture_expect_success(fx);
}

static const struct spec_case faulty[] = {
	{ "by event", ONLY(SEND_BW), { .poll = POLL(EVENT) } },
	{ "in softirq", ONLY(SEND_BW), { .poll = POLL(SOFTIRQ) } },
	{ "in a workqueue", ONLY(SEND_BW), { .poll = POLL(WORKQUEUE) } },
};

SPEC_CASES_PARAM(faulty);

static void a_failure_reaches_the_thread(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->mock->script.faults[0] = (struct mock_fault){ MOCK_FAIL, MOCK_IB_A, MSG_SIZE, BIT(9) };
	spec_case_run(test, faulty);
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 0, CAUSE(COMPLETION))->code,
			IB_WC_REM_OP_ERR);
}

static void idle_peer_times_out(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.timeout_ns = 100 * NSEC_PER_MSEC;
	fx->spec.poll = POLL(SOFTIRQ);
	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(READY)));
	fixture_start(fx, 0);
	fixture_wait(fx, 0, STATE(STOPPED));
	fixture_expect_error(fx, 0, CAUSE(STALLED));
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(each_end_posts_from_its_context, specs_gen_params),
	KUNIT_CASE(on_two_cpus),
	KUNIT_CASE_PARAM(a_failure_reaches_the_thread, faulty_gen_params),
	KUNIT_CASE(idle_peer_times_out),
	{},
};

FIXTURE_SUITE(rkp_poll_mode, cases);
