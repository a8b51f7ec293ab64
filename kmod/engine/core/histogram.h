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
	u32 shift = fls64(ns | BIT(RKP_BUCKET_BITS)) - 1 - RKP_BUCKET_BITS;
	u32 within = ns >> shift;

	return within + (shift << RKP_BUCKET_BITS);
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

void rkp_histogram_add_outlier(struct rkp_histogram *histogram, struct rkp_counters *counters,
			       u64 ns);

/* Adds a sample to all but the number and the sum of the samples. */
static __always_inline void rkp_histogram_count(struct rkp_histogram *histogram,
						struct rkp_counters *counters, u64 ns)
{
	/* A truncated maximum can only send a sample to the slow path. */
	if (likely(ns >= counters->min_ns) && likely(ns <= (u32)counters->max_ns)) {
		counters->squares_low += ns * ns;
		if (unlikely(counters->squares_low < ns * ns))
			counters->squares_high++;
		histogram->counts[rkp_bucket_within(ns)]++;
	} else {
		rkp_histogram_add_outlier(histogram, counters, ns);
	}
}

static __always_inline void rkp_histogram_add(struct rkp_histogram *histogram,
					      struct rkp_counters *counters, u64 ns)
{
	rkp_histogram_count(histogram, counters, ns);
	counters->samples++;
	counters->sum_ns += ns;
}

#endif /* RKP_ENGINE_CORE_HISTOGRAM_H */
