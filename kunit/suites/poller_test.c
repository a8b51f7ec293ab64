// SPDX-License-Identifier: GPL-2.0
/*
 * The poller alone, on a CQ that never raises an event. In a full run the periodic timer
 * check would hide a lost wake-up. Here one leaves the lane running.
 */
#include <kunit/test.h>
#include <linux/delay.h>

#include "spec.h"
#include "verbs/cq.h"

/* Only a test that is failing waits this long. */
#define TIMEOUT_NS (5ULL * NSEC_PER_SEC)

/* The lane runs until it has had @wanted completions. */
struct fake_cq {
	struct rkp_poller poller;
	struct rkp_lane lane;
	struct ib_device device;
	struct ib_cq cq;
	u32 wanted;
	u32 ready; /* completions */
	u32 late; /* completions that arrive just before an arming, one each time */
	int arm_error;
	int poll_error;
	bool slow; /* a poll lasts until the next jiffy */
	bool polling;
	u32 polls;
};

static int fake_arm(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	struct fake_cq *fake = container_of(cq, struct fake_cq, cq);

	if (fake->late) {
		fake->late--;
		fake->ready++;
	}
	return fake->arm_error ?: flags & IB_CQ_REPORT_MISSED_EVENTS && fake->ready;
}

static int fake_poll(struct rkp_lane *lane)
{
	struct fake_cq *fake = container_of(lane, struct fake_cq, lane);
	u32 count = min(fake->ready, 1U);
	unsigned long start = jiffies;

	WRITE_ONCE(fake->polling, true);
	while (fake->slow && !time_after(jiffies, start))
		cpu_relax();
	fake->polls++;
	fake->ready -= count;
	fake->wanted -= count;
	lane->running = fake->wanted;
	WRITE_ONCE(fake->polling, false);
	return fake->poll_error ?: count;
}

struct context {
	const char *name;
	enum rdmakperf_poll mode;
};

static const struct context contexts[] = {
	{ "softirq", POLL(SOFTIRQ) },
	{ "workqueue", POLL(WORKQUEUE) },
};

KUNIT_ARRAY_PARAM_DESC(context, contexts, name);

KUNIT_DEFINE_ACTION_WRAPPER(destroy_poller, rkp_poller_destroy, struct rkp_poller *);

static struct fake_cq *fake_cq_create(struct kunit *test, u32 ready, u32 late)
{
	struct fake_cq *fake = kunit_kzalloc(test, sizeof(*fake), GFP_KERNEL);
	const struct context *context = test->param_value;

	KUNIT_ASSERT_NOT_NULL(test, fake);
	KUNIT_ASSERT_EQ(test, rkp_poller_init(&fake->poller, &fake->lane, context->mode, fake_poll),
			0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy_poller, &fake->poller), 0);
	fake->device.ops.req_notify_cq = fake_arm;
	fake->cq.device = &fake->device;
	fake->poller.cq = &fake->cq;
	fake->ready = ready;
	fake->late = late;
	fake->wanted = ready + late;
	fake->lane.running = fake->wanted;
	return fake;
}

static void expect_all_polled(struct kunit *test, struct fake_cq *fake)
{
	KUNIT_EXPECT_EQ(test, rkp_poller_run(&fake->poller, TIMEOUT_NS), 0);
	KUNIT_EXPECT_EQ(test, fake->wanted, 0);
}

static void more_than_one_budget(struct kunit *test)
{
	expect_all_polled(test, fake_cq_create(test, 1000, 0));
}

static void completion_before_arming(struct kunit *test)
{
	expect_all_polled(test, fake_cq_create(test, 1, 3));
}

static void polling_stops_when_lane_is_done(struct kunit *test)
{
	struct fake_cq *fake = fake_cq_create(test, 5, 0);

	fake->wanted = 2;
	expect_all_polled(test, fake);
	/* An event after that must not poll the remaining completions. */
	local_bh_disable();
	rkp_poller_notify(&fake->poller);
	local_bh_enable();
	flush_work(&fake->poller.work);
	KUNIT_EXPECT_EQ(test, fake->ready, 3);
}

static void errors_reach_the_thread(struct kunit *test)
{
	struct fake_cq *fake = fake_cq_create(test, 0, 1);

	fake->arm_error = -EIO;
	KUNIT_EXPECT_EQ(test, rkp_poller_run(&fake->poller, TIMEOUT_NS), -EIO);
	fake = fake_cq_create(test, 2, 0);
	fake->poll_error = -ECANCELED;
	KUNIT_EXPECT_EQ(test, rkp_poller_run(&fake->poller, TIMEOUT_NS), -ECANCELED);
	KUNIT_EXPECT_EQ(test, fake->polls, 1);
}

/* On one CPU, the thread gets to take the lane back only if a run ends before its budget. */
static void slow_polls_end_the_budget(struct kunit *test)
{
	struct fake_cq *fake = fake_cq_create(test, 1000, 0);

	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(0)), 0);
	fake->slow = true;
	KUNIT_EXPECT_EQ(test, rkp_poller_run(&fake->poller, 0), 0);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(fake->polling));
	KUNIT_EXPECT_LT(test, fake->polls, 256);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(more_than_one_budget, context_gen_params),
	KUNIT_CASE_PARAM(completion_before_arming, context_gen_params),
	KUNIT_CASE_PARAM(polling_stops_when_lane_is_done, context_gen_params),
	KUNIT_CASE_PARAM(errors_reach_the_thread, context_gen_params),
	KUNIT_CASE_PARAM(slow_polls_end_the_budget, context_gen_params),
	{},
};

static struct kunit_suite suite = { .name = "rkp_poller", .test_cases = cases };

kunit_test_suite(suite);
