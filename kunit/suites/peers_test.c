// SPDX-License-Identifier: GPL-2.0
/* Who talks to whom, and the names in a flood's words. */
#include "rand.h"
#include "engine/spec/peers.h"
#include "spec.h"

struct group {
	const char *name;
	struct rkp_spec changes;
	u32 links; /* counted from both ends, and a rank's own once */
};

static const struct group groups[] = {
	{ "pair", { .test = TEST(SEND_BW), .lanes = 3 }, 2 * 3 },
	{ "one word",
	  { .test = TEST(FADD_BW), .lanes = RDMAKPERF_MAX_LANES },
	  2 * RDMAKPERF_MAX_LANES },
	{ "flood of 2", { .test = TEST(FLOOD_P) }, 2 * 2 },
	{ "flood of 2 without self", { .test = TEST(FLOOD_P), .no_self = 1 }, 2 },
	{ "flood of 7", { .test = TEST(FLOOD_G), .ranks = 7, .lanes = 3 }, 7 * 7 * 3 },
	{ "flood of 64 without self",
	  { .test = TEST(FLOOD_G), .ranks = 64, .no_self = 1 },
	  64 * 63 },
};

KUNIT_ARRAY_PARAM_DESC(group, groups, name);

static bool leads_back(const struct rkp_spec *spec, u32 rank, u32 lane, u32 peer)
{
	struct rkp_peer_id far = rkp_spec_peer(spec, rank, lane, peer);
	struct rkp_peer_id back = rkp_spec_peer(spec, far.rank, far.lane, far.peer);

	return far.rank < spec->ranks && far.lane < rkp_spec_nr_lanes(spec, far.rank) &&
	       far.peer < rkp_spec_nr_peers(spec, far.rank) && back.rank == rank &&
	       back.lane == lane && back.peer == peer;
}

/* Returns how many peers the job has, all of which must differ. */
static u32 check_job(struct kunit *test, const struct rkp_spec *spec, u32 rank, u32 lane)
{
	u64 met = 0;

	for (u32 peer = 0; peer < rkp_spec_nr_peers(spec, rank); peer++) {
		struct rkp_peer_id far = rkp_spec_peer(spec, rank, lane, peer);

		KUNIT_ASSERT_TRUE_MSG(test, leads_back(spec, rank, lane, peer),
				      "rank %u, lane %u, peer %u", rank, lane, peer);
		if (spec->no_self || !rkp_tests[spec->test].flood)
			KUNIT_ASSERT_NE(test, far.rank, rank);
		met |= BIT_ULL(far.rank * spec->lanes + far.lane);
	}
	return hweight64(met);
}

static void the_far_end_is_its_own_inverse(struct kunit *test)
{
	const struct group *group = test->param_value;
	struct rkp_spec spec = spec_with(&group->changes);
	u32 links = 0;

	for (u32 rank = 0; rank < spec.ranks; rank++)
		for (u32 lane = 0; lane < rkp_spec_nr_lanes(&spec, rank); lane++)
			links += check_job(test, &spec, rank, lane);
	KUNIT_EXPECT_EQ(test, links, group->links);
}

SEEDS_PARAM(1);

static void a_word_tells_its_name(struct kunit *test)
{
	struct rnd_state random;

	rand_init(test, &random);
	for (int i = 0; i < 200; i++) {
		u32 rank = rand_range(&random, 0, RDMAKPERF_MAX_RANKS - 1),
		    lane = rand_range(&random, 0, RDMAKPERF_MAX_LANES - 1);
		u32 position = rand_range(&random, 0, SZ_1G / 8 - 1),
		    round = rand_range(&random, 0, SZ_4M - 1);
		u64 key = rand_u64(&random), name;
		__le64 word;

		rkp_payload_fill(&word, position * 8, 8,
				 rkp_payload(rkp_flood_key(key, rank, lane) +
					     round * RKP_ROUND_STEP));
		name = rkp_flood_word_origin(key, le64_to_cpu(word));
		KUNIT_ASSERT_EQ(test, name & (BIT(RKP_ORIGIN_LANE_SHIFT) - 1), position);
		KUNIT_ASSERT_EQ(test, (u32)(name >> RKP_ORIGIN_LANE_SHIFT) % RDMAKPERF_MAX_LANES,
				lane);
		KUNIT_ASSERT_EQ(test, (u32)(name >> RKP_ORIGIN_RANK_SHIFT) % RDMAKPERF_MAX_RANKS,
				rank);
		KUNIT_ASSERT_EQ(test, name >> RKP_ORIGIN_ROUND_SHIFT, round);
	}
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(the_far_end_is_its_own_inverse,
						      group_gen_params),
				     KUNIT_CASE_PARAM(a_word_tells_its_name, next_seed),
				     {} };

static struct kunit_suite suite = { .name = "rkp_peers", .test_cases = cases };

kunit_test_suite(suite);
