/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A histogram of latencies, in memory that does not grow with time. Each power of two is split
 * into 256 buckets, so the middle of one is within 0.2 % of any sample in it.
 * The extremes and the sums are kept apart, and are exact.
 */
#ifndef RKP_ENGINE_CORE_HISTOGRAM_H
#define RKP_ENGINE_CORE_HISTOGRAM_H

#include "engine/spec/abi.h"

#define RKP_BUCKET_BITS 8
/* This is 78 hours, which no time-out allows a sample to reach. */
#define RKP_SAMPLE_BITS 48
#define RKP_NR_BUCKETS ((RKP_SAMPLE_BITS - RKP_BUCKET_BITS + 1) << RKP_BUCKET_BITS)

struct rkp_histogram {
	u64 counts[RKP_NR_BUCKETS];
};

/* The sample must fit in RKP_SAMPLE_BITS. */
static __always_inline size_t rkp_bucket_within(u64 ns)
{
	size_t shift = (size_t)fls64(ns | BIT(RKP_BUCKET_BITS)) - 1 - RKP_BUCKET_BITS;

	return (shift << RKP_BUCKET_BITS) + (ns >> shift);
}

static inline u32 rkp_bucket_of(u64 ns)
{
	return rkp_bucket_within(min(ns, BIT_ULL(RKP_SAMPLE_BITS) - 1));
}

static inline u64 rkp_bucket_middle(u32 bucket)
{
	u32 shift = max_t(u32, bucket >> RKP_BUCKET_BITS, 1) - 1;

	return ((u64)(bucket - (shift << RKP_BUCKET_BITS)) << shift) + (BIT_ULL(shift) >> 1);
}

static inline void rkp_add_squares(struct rkp_counters *counters, u64 high, u64 low)
{
	counters->squares_low += low;
	counters->squares_high += high;
	if (counters->squares_low < low)
		counters->squares_high++;
}

/* This is the slow path, for a new extreme or for a sample whose square exceeds 64 bits. */
static inline void rkp_add_outlier(struct rkp_histogram *histogram, struct rkp_counters *counters,
				   u64 ns)
{
	u64 low = (u32)ns, high = ns >> 32;

	if (!counters->samples || ns < counters->min_ns)
		counters->min_ns = ns;
	counters->max_ns = max(counters->max_ns, ns);
	/* The square is taken by halves, since 32-bit kernels have no wider type. */
	rkp_add_squares(counters, 0, low * low);
	rkp_add_squares(counters, high * high + (high * low >> 31), high * low << 33);
	histogram->counts[rkp_bucket_of(ns)]++;
}

static __always_inline void rkp_histogram_add(struct rkp_histogram *histogram,
					      struct rkp_counters *counters, u64 ns)
{
	/* A truncated maximum can only send a sample to the slow path. */
	if (likely(ns >= counters->min_ns) && likely(ns <= (u32)counters->max_ns)) {
		counters->squares_low += ns * ns;
		if (unlikely(counters->squares_low < ns * ns))
			counters->squares_high++;
		histogram->counts[rkp_bucket_within(ns)]++;
	} else {
		rkp_add_outlier(histogram, counters, ns);
	}
	counters->samples++;
	counters->sum_ns += ns;
}

#endif /* RKP_ENGINE_CORE_HISTOGRAM_H */
