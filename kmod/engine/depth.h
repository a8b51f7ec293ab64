/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The send depth of a timed stream. Its clock runs until the send queues have drained, and
 * on a slow link a full queue may take minutes. So it keeps no more in flight than it has
 * seen the link deliver in a second. On any other link that is the whole of tx_depth.
 */
#ifndef RKP_ENGINE_DEPTH_H
#define RKP_ENGINE_DEPTH_H

#include "engine/core/lane.h"

#define RKP_DRAIN_NS NSEC_PER_SEC

/* In flight at the start, if there was no warm-up to tell the link's rate. */
#define RKP_FIRST_WINDOW_BYTES (16 * SZ_1M)

/* With two WRs in flight, the link does not idle while a completion is handled. */
static inline u32 rkp_bound_depth(const struct rkp_lane *lane, u64 depth)
{
	u32 least = max(lane->spec.queue.post_list, 2U);

	return min_t(u64, max_t(u64, depth, least), lane->spec.queue.tx_depth);
}

static inline void rkp_start_depth(struct rkp_lane *lane, u64 warm_up_ns)
{
	const struct rkp_spec *spec = &lane->spec;
	u64 depth = RKP_FIRST_WINDOW_BYTES / lane->setup.qps / (spec->size ?: 1);

	if (!spec->duration_ns || lane->setup.pattern != RKP_PATTERN_BANDWIDTH)
		return;
	if (spec->warmup)
		depth = mul_u64_u64_div_u64(spec->warmup, RKP_DRAIN_NS, warm_up_ns ?: 1);
	lane->depth = rkp_bound_depth(lane, depth);
}

/*
 * The first completions may only mean that a buffer on the way has filled, so nothing is
 * extrapolated from less than a second. The depth never shrinks: the WRs in flight might
 * then all be unsignalled, with no room for one that is.
 */
static inline void rkp_grow_depth(struct rkp_lane *lane)
{
	u64 elapsed_ns = max_t(u64, lane->now_ns - lane->started_ns, RKP_DRAIN_NS);
	struct rkp_qp *ch;
	u64 completed = 0;

	if (!lane->started_ns || lane->depth == lane->spec.queue.tx_depth)
		return;
	rkp_for_each_channel(ch, lane)
		completed += ch->completed - lane->spec.warmup;
	completed = mul_u64_u64_div_u64(completed, (u32)RKP_DRAIN_NS / lane->setup.qps, elapsed_ns);
	lane->depth = max(lane->depth, rkp_bound_depth(lane, completed));
}

#endif /* RKP_ENGINE_DEPTH_H */
