/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Pacing. Measured messages are due at even steps from the start, over the QPs in
 * turn, and each is timed from when it was due. A stall thus counts against every
 * message that it holds up, and not only against the one in flight.
 */
#ifndef RKP_ENGINE_PACE_H
#define RKP_ENGINE_PACE_H

#include "engine/core/lane.h"

/* Of a measured message, among all of this lane's. */
static inline u64 rkp_place_in_line(const struct rkp_lane *lane, const struct rkp_qp *ch,
				    u64 number)
{
	return (number - lane->spec.warmup) * lane->setup.qps + ch->qp;
}

/* The lanes share the rate. */
static inline u64 rkp_due_ns(const struct rkp_lane *lane, u64 place)
{
	return lane->started_ns +
	       mul_u64_u64_div_u64(place, (u64)lane->spec.lanes * NSEC_PER_SEC, lane->spec.rate);
}

/* The last message has a whole period too, or N messages would take only N - 1 of them. */
static inline u64 rkp_paced_end_ns(struct rkp_lane *lane)
{
	struct rkp_qp *ch;
	u64 messages = 0;

	rkp_for_each_channel(ch, lane)
		messages += ch->posted - lane->spec.warmup;
	return rkp_due_ns(lane, messages);
}

static inline u64 rkp_count_due(const struct rkp_lane *lane)
{
	return 1 + mul_u64_u64_div_u64(lane->now_ns - lane->started_ns, lane->spec.rate,
				       (u64)lane->spec.lanes * NSEC_PER_SEC);
}

/* How many messages of a channel are due and not yet posted. */
static inline u64 rkp_overdue(const struct rkp_lane *lane, const struct rkp_qp *ch)
{
	u32 qps = lane->setup.qps, unused;

	return div_u64_rem(lane->due + qps - 1 - ch->qp, qps, &unused) + lane->spec.warmup -
	       ch->posted;
}

/* A stream's messages end at their completion. */
static inline void rkp_time_completions(struct rkp_lane *lane, const struct rkp_qp *ch, u32 count)
{
	lane->now_ns = rkp_clock_ns();
	for (u64 number = ch->completed; count--; number++)
		rkp_histogram_add(lane->histogram, &lane->counters,
				  lane->now_ns -
					  rkp_due_ns(lane, rkp_place_in_line(lane, ch, number)));
}

#endif /* RKP_ENGINE_PACE_H */
