/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The whole module on a mock device, with the test as the owner of both ends.
 * Every test on the rig fails if it breaks a rule of the mock or leaves
 * anything behind.
 */
#ifndef RKP_KUNIT_RIG_H
#define RKP_KUNIT_RIG_H

#include "client.h"
#include "jobs.h"
#include "mock.h"
#include "spec.h"

#define STATE(name) RDMAKPERF_STATE_##name
#define CAUSE(name) RDMAKPERF_CAUSE_##name
#define STEP(name) RDMAKPERF_STEP_##name

#define RIG_DEVICE "rkpmock"

/* The spec that a test starts with. The size is no multiple of a word. */
#define RIG_SIZE 301
#define RIG_WARMUP 4
#define RIG_ITERATIONS 20

/* Only a test that is failing waits this long. */
#define RIG_PATIENCE (20 * HZ)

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
	struct rig_end ends[2];
	struct rkp_objection why;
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
int rig_open(struct rig *rig, u32 rank);
void rig_await(struct rig *rig, u32 rank, enum rdmakperf_state state);
void rig_connect(struct rig *rig, u32 rank);
void rig_start(struct rig *rig, u32 rank);
bool rig_reach(struct rig *rig, enum rdmakperf_state state);
void rig_share_cpu(struct rig *rig);
void rig_run(struct rig *rig);
void rig_unload(struct rig *rig);

const struct rkp_error *rig_expect_error(struct rig *rig, u32 rank, enum rdmakperf_cause cause);
void rig_expect_success(struct rig *rig);

#endif /* RKP_KUNIT_RIG_H */
