/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Who talks to whom. A rank has a job for each lane, and a job has spec.qps QPs
 * for each of its peers, which are jobs too. As a rule its one peer is the same
 * lane of the other rank. There are two exceptions:
 *
 * In a flood its peers are that lane of every rank: the next rank first, so that
 * not all begin with the same one, and its own last.
 *
 * The target of atomics has one job, whose peers are the lanes of rank 0. That is
 * how they can share a word.
 */
#ifndef RKP_ENGINE_PEERS_H
#define RKP_ENGINE_PEERS_H

#include "engine/spec/spec.h"

/* A peer, and which of its own peers we are. */
struct rkp_peer_id {
	u32 rank;
	u32 lane;
	u32 peer;
};

static inline bool rkp_spec_has_one_target(const struct rkp_spec *spec)
{
	return rkp_op_is_atomic(rkp_tests[spec->test].op);
}

static inline u32 rkp_spec_nr_lanes(const struct rkp_spec *spec, u32 rank)
{
	return rank && rkp_spec_has_one_target(spec) ? 1 : spec->lanes;
}

static inline u32 rkp_spec_nr_peers(const struct rkp_spec *spec, u32 rank)
{
	if (rkp_tests[spec->test].flood)
		return spec->ranks - spec->no_self;
	return rank && rkp_spec_has_one_target(spec) ? spec->lanes : 1;
}

static inline struct rkp_peer_id rkp_spec_peer(const struct rkp_spec *spec, u32 rank, u32 lane,
					       u32 peer)
{
	u32 ranks = spec->ranks;

	if (rkp_spec_has_one_target(spec))
		return (struct rkp_peer_id){ !rank, peer, lane };
	return (struct rkp_peer_id){ (rank + 1 + peer) % ranks, lane,
				     (2 * ranks - 2 - peer) % ranks };
}

#endif /* RKP_ENGINE_PEERS_H */
