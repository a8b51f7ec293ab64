// SPDX-License-Identifier: GPL-2.0
/*
 * The waiter alone, on a CQ that never raises an event. In a whole run the chores would
 * hide a lost wake-up. Here it leaves the lane busy.
 */
#include <kunit/test.h>
#include <linux/delay.h>

#include "spec.h"
#include "verbs/waiter.h"

/* Only a test that is failing waits this long. */
#define PATIENCE_NS (5ULL * NSEC_PER_SEC)

/* Each completion takes one from @lane.running. */
struct stage {
	struct rkp_waiter waiter;
	struct rkp_lane lane;
	struct ib_device device;
	struct ib_cq cq;
	u32 ready; /* completions */
	u32 late; /* and those that slip in, one before each arming */
	int arm_error;
	int turn_error;
	bool slow; /* a turn lasts until the next jiffy */
	bool turning;
	u32 turns;
};

static int arm(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	struct stage *stage = container_of(cq, struct stage, cq);

	if (stage->late) {
		stage->late--;
		stage->ready++;
	}
	return stage->arm_error ?: flags & IB_CQ_REPORT_MISSED_EVENTS && stage->ready;
}

static int turn(struct rkp_lane *lane)
{
	struct stage *stage = container_of(lane, struct stage, lane);
	u32 count = min(stage->ready, 1U);
	unsigned long began = jiffies;

	WRITE_ONCE(stage->turning, true);
	while (stage->slow && !time_after(jiffies, began))
		cpu_relax();
	stage->turns++;
	stage->ready -= count;
	lane->running -= count;
	WRITE_ONCE(stage->turning, false);
	return stage->turn_error ?: count;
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

KUNIT_DEFINE_ACTION_WRAPPER(destroy_waiter, rkp_waiter_destroy, struct rkp_waiter *);

static struct stage *set_stage(struct kunit *test, u32 ready, u32 late)
{
	struct stage *stage = kunit_kzalloc(test, sizeof(*stage), GFP_KERNEL);
	const struct context *context = test->param_value;

	KUNIT_ASSERT_NOT_NULL(test, stage);
	KUNIT_ASSERT_EQ(test, rkp_waiter_init(&stage->waiter, &stage->lane, context->mode, turn),
			0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy_waiter, &stage->waiter), 0);
	stage->device.ops.req_notify_cq = arm;
	stage->cq.device = &stage->device;
	stage->waiter.cq = &stage->cq;
	stage->ready = ready;
	stage->late = late;
	stage->lane.running = ready + late;
	return stage;
}

static void expect_all_taken(struct kunit *test, struct stage *stage)
{
	KUNIT_EXPECT_EQ(test, rkp_waiter_lend(&stage->waiter, PATIENCE_NS), 0);
	KUNIT_EXPECT_EQ(test, stage->lane.running, 0);
}

static void more_than_one_budget(struct kunit *test)
{
	expect_all_taken(test, set_stage(test, 1000, 0));
}

static void completions_that_slip_in(struct kunit *test)
{
	expect_all_taken(test, set_stage(test, 1, 3));
}

static void the_lane_comes_back_when_it_is_done(struct kunit *test)
{
	struct stage *stage = set_stage(test, 5, 0);

	stage->lane.running = 2;
	expect_all_taken(test, stage);
	/* An event for the rest is too late. */
	local_bh_disable();
	rkp_waiter_notify(&stage->waiter);
	local_bh_enable();
	flush_work(&stage->waiter.work);
	KUNIT_EXPECT_EQ(test, stage->ready, 3);
}

static void errors_come_back(struct kunit *test)
{
	struct stage *stage = set_stage(test, 0, 1);

	stage->arm_error = -EIO;
	KUNIT_EXPECT_EQ(test, rkp_waiter_lend(&stage->waiter, PATIENCE_NS), -EIO);
	stage = set_stage(test, 2, 0);
	stage->turn_error = -ECANCELED;
	KUNIT_EXPECT_EQ(test, rkp_waiter_lend(&stage->waiter, PATIENCE_NS), -ECANCELED);
	KUNIT_EXPECT_EQ(test, stage->turns, 1);
}

/* On one CPU, the thread gets to take the lane back only if a run ends before its budget. */
static void slow_turns_let_the_thread_in(struct kunit *test)
{
	struct stage *stage = set_stage(test, 1000, 0);

	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(0)), 0);
	stage->slow = true;
	KUNIT_EXPECT_EQ(test, rkp_waiter_lend(&stage->waiter, 0), 0);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(stage->turning));
	KUNIT_EXPECT_LT(test, stage->turns, 256);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(more_than_one_budget, context_gen_params),
	KUNIT_CASE_PARAM(completions_that_slip_in, context_gen_params),
	KUNIT_CASE_PARAM(the_lane_comes_back_when_it_is_done, context_gen_params),
	KUNIT_CASE_PARAM(errors_come_back, context_gen_params),
	KUNIT_CASE_PARAM(slow_turns_let_the_thread_in, context_gen_params),
	{}
};

static struct kunit_suite suite = { .name = "rkp_waiter", .test_cases = cases };

kunit_test_suite(suite);
