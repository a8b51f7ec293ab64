/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fixture that runs the module on the mock device, with the test as the owner of every
 * job. A test fails if it violates a rule of the mock or leaks an object.
 */
#ifndef RKP_KUNIT_FIXTURE_H
#define RKP_KUNIT_FIXTURE_H

#include <linux/delay.h>

#include "client.h"
#include "engine/core/lane.h"
#include "jobs.h"
#include "../mock/mock.h"
#include "spec.h"

#define STATE(name) RDMAKPERF_STATE_##name
#define CAUSE(name) RDMAKPERF_CAUSE_##name
#define STEP(name) RDMAKPERF_STEP_##name

#define FIXTURE_DEVICE "rkpmock"

/* The spec that a test starts with. The size is not a multiple of 8. */
#define MSG_SIZE 301
#define NR_WARMUP 4
#define NR_MEASURED 20
#define LAST_MSG (NR_WARMUP + NR_MEASURED - 1)

#define FIXTURE_MAX_ENDS 10

/* Only a test that is failing waits this long. */
#define FIXTURE_TIMEOUT (20 * HZ)

#define EVENTUALLY(test, condition)                                    \
	do {                                                           \
		unsigned long deadline = jiffies + FIXTURE_TIMEOUT;    \
		while (!(condition) && time_before(jiffies, deadline)) \
			usleep_range(500, 1000);                       \
		KUNIT_ASSERT_TRUE(test, condition);                    \
	} while (0)

/* One job. Lane 0 of each rank comes first, so with one lane an index is a rank. */
struct fixture_end {
	struct rkp_place place;
	struct rkp_job *job; /* until it is closed */
	struct rkp_status status; /* as last seen */
	u32 id;
};

struct fixture {
	struct kunit *test;
	struct mock *mock;
	struct client *client;
	struct rkp_spec spec;
	struct fixture_end ends[FIXTURE_MAX_ENDS];
	u32 nr_ends;
	void (*opening)(struct rkp_spec *spec, u32 rank); /* changes the spec for one rank */
	struct rkp_spec_error why;
	bool failed; /* fixture_run() has left the ends running */
	u64 expected_rules; /* those that the test violates on purpose */
};

int fixture_suite_init(struct kunit_suite *suite);
void fixture_suite_exit(struct kunit_suite *suite);
int fixture_init(struct kunit *test);
void fixture_exit(struct kunit *test);

#define FIXTURE_SUITE(suite, cases)               \
	static struct kunit_suite suite = {       \
		.name = #suite,                   \
		.suite_init = fixture_suite_init, \
		.suite_exit = fixture_suite_exit, \
		.init = fixture_init,             \
		.exit = fixture_exit,             \
		.test_cases = (cases),            \
	};                                        \
	kunit_test_suite(suite)

void fixture_configure(struct fixture *fx, const struct rkp_spec *changes);
void fixture_use_roce(struct fixture *fx, enum ib_gid_type type);
int fixture_open(struct fixture *fx, u32 index);
void fixture_wait(struct fixture *fx, u32 index, enum rdmakperf_state state);
void fixture_connect(struct fixture *fx, u32 index);
void fixture_start(struct fixture *fx, u32 index);
bool fixture_advance(struct fixture *fx, enum rdmakperf_state state);
struct fixture_end *fixture_peer(struct fixture *fx, const struct fixture_end *end, u32 peer,
				 u32 *back);
struct rkp_pair fixture_incoming(struct fixture *fx, const struct fixture_end *end);
void fixture_share_cpu(struct fixture *fx);
void fixture_run(struct fixture *fx);
void fixture_start_all(struct fixture *fx);
struct rkp_lane *fixture_lane(struct fixture *fx, u32 index);
void fixture_shorten_timeout(struct fixture *fx, u32 index);
void fixture_time_out(struct fixture *fx, u32 index);
void fixture_unload(struct fixture *fx);

const struct rkp_error *fixture_expect_error(struct fixture *fx, u32 index,
					     enum rdmakperf_cause cause);
void fixture_expect_success(struct fixture *fx);

#endif /* RKP_KUNIT_FIXTURE_H */
