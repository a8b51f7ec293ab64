/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The whole module on a mock device, with the test as the owner of every end.
 * Every test on the rig fails if it breaks a rule of the mock or leaves
 * anything behind.
 */
#ifndef RKP_KUNIT_RIG_H
#define RKP_KUNIT_RIG_H

#include <linux/delay.h>

#include "client.h"
#include "engine/core/lane.h"
#include "jobs.h"
#include "../mock/mock.h"
#include "spec.h"

#define STATE(name) RDMAKPERF_STATE_##name
#define CAUSE(name) RDMAKPERF_CAUSE_##name
#define STEP(name) RDMAKPERF_STEP_##name

#define RIG_DEVICE "rkpmock"

/* The spec that a test starts with. The size is no multiple of a word. */
#define RIG_SIZE 301
#define RIG_WARMUP 4
#define RIG_ITERATIONS 20
#define RIG_LAST (RIG_WARMUP + RIG_ITERATIONS - 1)

#define RIG_MAX_ENDS 10

/* Only a test that is failing waits this long. */
#define RIG_PATIENCE (20 * HZ)

#define EVENTUALLY(test, condition)                                    \
	do {                                                           \
		unsigned long deadline = jiffies + RIG_PATIENCE;       \
		while (!(condition) && time_before(jiffies, deadline)) \
			usleep_range(500, 1000);                       \
		KUNIT_ASSERT_TRUE(test, condition);                    \
	} while (0)

/* One job. Lane 0 of each rank comes first, so with one lane an index is a rank. */
struct rig_end {
	struct rkp_place place;
	struct rkp_job *job; /* until it is closed */
	struct rkp_status status; /* as last seen */
	u32 id;
};

struct rig {
	struct kunit *test;
	struct mock *mock;
	struct client *client;
	struct rkp_spec spec;
	struct rig_end ends[RIG_MAX_ENDS];
	u32 nr_ends;
	void (*opening)(struct rkp_spec *spec, u32 rank); /* for ends that disagree */
	struct rkp_spec_error why;
	bool failed; /* rig_run() has left the ends running */
	u64 expected_rules; /* that the test breaks on purpose */
};

int rig_suite_init(struct kunit_suite *suite);
void rig_suite_exit(struct kunit_suite *suite);
int rig_init(struct kunit *test);
void rig_exit(struct kunit *test);

#define RIG_SUITE(suite, cases)               \
	static struct kunit_suite suite = {   \
		.name = #suite,               \
		.suite_init = rig_suite_init, \
		.suite_exit = rig_suite_exit, \
		.init = rig_init,             \
		.exit = rig_exit,             \
		.test_cases = (cases),        \
	};                                    \
	kunit_test_suite(suite)

void rig_configure(struct rig *rig, const struct rkp_spec *changes);
void rig_use_roce(struct rig *rig, enum ib_gid_type type);
int rig_open(struct rig *rig, u32 index);
void rig_await(struct rig *rig, u32 index, enum rdmakperf_state state);
void rig_connect(struct rig *rig, u32 index);
void rig_start(struct rig *rig, u32 index);
bool rig_reach(struct rig *rig, enum rdmakperf_state state);
struct rig_end *rig_peer(struct rig *rig, const struct rig_end *end, u32 peer, u32 *back);
struct rkp_pair rig_incoming(struct rig *rig, const struct rig_end *end);
void rig_share_cpu(struct rig *rig);
void rig_run(struct rig *rig);
void rig_launch(struct rig *rig);
struct rkp_lane *rig_lane(struct rig *rig, u32 index);
void rig_shorten_timeout(struct rig *rig, u32 index);
void rig_time_out(struct rig *rig, u32 index);
void rig_unload(struct rig *rig);

const struct rkp_error *rig_expect_error(struct rig *rig, u32 index, enum rdmakperf_cause cause);
void rig_expect_success(struct rig *rig);

#endif /* RKP_KUNIT_RIG_H */
