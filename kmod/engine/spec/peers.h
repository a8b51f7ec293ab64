/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Which job talks to which. A rank has a job for each lane, and a job has spec.qps QPs for
 * each of its peers. As a rule its only peer is the same lane of the other rank. There are
 * three exceptions:
 *
 * In a flood its peers are that lane of every rank. The next rank comes first, so that the
 * ranks do not all begin with the same one, and its own rank comes last.
 *
 * The target of atomics has one job, whose peers are all the lanes of rank 0, so that they
 * can share a word.
 *
 * A bare job has as many peers as its spec says, which are all at the other rank.
 */
#ifndef RKP_ENGINE_SPEC_PEERS_H
#define RKP_ENGINE_SPEC_PEERS_H

#include "engine/spec/spec.h"

/* A job's peer, and the job's own index among the peers of that peer. */
struct rkp_peer_id {
	u32 rank;
	u32 lane;
	u32 peer;
};

static inline bool rkp_spec_has_one_target(const struct rkp_spec *spec)
{
	return rkp_spec_test(spec)->atomic;
}

static inline u32 rkp_spec_nr_lanes(const struct rkp_spec *spec, u32 rank)
{
	return rank && rkp_spec_has_one_target(spec) ? 1 : spec->lanes;
}

static inline u32 rkp_spec_nr_peers(const struct rkp_spec *spec, u32 rank)
{
	if (spec->bare)
		return spec->bare;
	if (rkp_spec_test(spec)->flood)
		return spec->no_self ? spec->ranks - 1 : spec->ranks;
	return rank && rkp_spec_has_one_target(spec) ? spec->lanes : 1;
}

static inline struct rkp_peer_id rkp_spec_peer(const struct rkp_spec *spec, u32 rank, u32 lane,
					       u32 peer)
{
	u32 ranks = spec->ranks;

	if (spec->bare)
		return (struct rkp_peer_id){ .rank = rank ? 0 : 1 };
	if (rkp_spec_has_one_target(spec))
		return (struct rkp_peer_id){ .rank = rank ? 0 : 1, .lane = peer, .peer = lane };
	return (struct rkp_peer_id){
		.rank = (rank + 1 + peer) % ranks,
		.lane = lane,
		.peer = (2 * ranks - 2 - peer) % ranks,
	};
}

#endif /* RKP_ENGINE_SPEC_PEERS_H */
