// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who talks to whom, and the origins of a flood's words. */
#include "engine/spec/peers.h"
#include "engine/verify/payload.h"
#include "unit.h"
#define TEST(name) RDMAKPERF_TEST_##name

struct group {
	u32 test;
	u32 ranks;
	u32 lanes;
	bool no_self;
	u32 links; /* counted from both ends, and a rank's link to itself once */
};

static const struct group groups[] = {
	{ TEST(SEND_BW), 2, 3, false, 2 * 3 },
	{ TEST(FADD_BW), 2, RDMAKPERF_MAX_LANES, false, 2 * RDMAKPERF_MAX_LANES },
	{ TEST(FLOOD_P), 2, 1, false, 2 * 2 },
	{ TEST(FLOOD_P), 2, 1, true, 2 },
	{ TEST(FLOOD_G), 7, 3, false, 7 * 7 * 3 },
	{ TEST(FLOOD_G), 64, 1, true, 64 * 63 },
};

static bool leads_back(const struct rkp_spec *spec, u32 rank, u32 lane, u32 peer)
{
	struct rkp_peer_id remote = rkp_spec_peer(spec, rank, lane, peer);
	struct rkp_peer_id back = rkp_spec_peer(spec, remote.rank, remote.lane, remote.peer);

	return remote.rank < spec->ranks && remote.lane < rkp_spec_nr_lanes(spec, remote.rank) &&
	       remote.peer < rkp_spec_nr_peers(spec, remote.rank) && back.rank == rank &&
	       back.lane == lane && back.peer == peer;
}

/* Returns how many peers the job has, all of which must differ. */
static u32 check_job(const struct rkp_spec *spec, u32 rank, u32 lane)
{
	u64 seen = 0;

	for (u32 peer = 0; peer < rkp_spec_nr_peers(spec, rank); peer++) {
		struct rkp_peer_id remote = rkp_spec_peer(spec, rank, lane, peer);

		if (!leads_back(spec, rank, lane, peer))
			fail_msg("rank %u, lane %u, peer %u", rank, lane, peer);
		if (spec->no_self || !rkp_tests[spec->test].flood)
			assert_int_not_equal(remote.rank, rank);
		seen |= BIT_ULL(remote.rank * spec->lanes + remote.lane);
	}
	return __builtin_popcountll(seen);
}

static void each_job_is_a_peer_of_its_peers(void **state)
{
	for (const struct group *group = groups; group < groups + ARRAY_SIZE(groups); group++) {
		const struct rkp_spec spec = { .test = group->test,
					       .ranks = group->ranks,
					       .lanes = group->lanes,
					       .no_self = group->no_self };
		u32 links = 0;

		for (u32 rank = 0; rank < spec.ranks; rank++)
			for (u32 lane = 0; lane < rkp_spec_nr_lanes(&spec, rank); lane++)
				links += check_job(&spec, rank, lane);
		assert_int_equal(links, group->links);
	}
}

static void a_word_gives_its_origin(void **state)
{
	struct random random = random_seeded(1);

	for (int i = 0; i < 200; i++) {
		u32 rank = random_between(&random, 0, RDMAKPERF_MAX_RANKS - 1),
		    lane = random_between(&random, 0, RDMAKPERF_MAX_LANES - 1);
		u32 position = random_between(&random, 0, SZ_1G / 8 - 1),
		    round = random_between(&random, 0, 4 * SZ_1M - 1);
		u64 key = random_u64(&random), origin;
		__le64 word;

		rkp_payload_fill(&word, position * 8, 8,
				 rkp_payload(rkp_flood_key(key, rank, lane) +
					     round * RKP_ROUND_STEP));
		origin = rkp_flood_word_origin(key, le64_to_cpu(word));
		assert_int_equal(origin & (BIT(RKP_ORIGIN_LANE_SHIFT) - 1), position);
		assert_int_equal((u32)(origin >> RKP_ORIGIN_LANE_SHIFT) % RDMAKPERF_MAX_LANES,
				 lane);
		assert_int_equal((u32)(origin >> RKP_ORIGIN_RANK_SHIFT) % RDMAKPERF_MAX_RANKS,
				 rank);
		assert_int_equal(origin >> RKP_ORIGIN_ROUND_SHIFT, round);
	}
}

static const unit_test tests[] = {
	cmocka_unit_test(each_job_is_a_peer_of_its_peers),
	cmocka_unit_test(a_word_gives_its_origin),
};

TOPIC("peers", tests)
