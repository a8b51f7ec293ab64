// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The part of recording a sample that is rare, and so is kept out of the loop. */
#include "engine/core/histogram.h"

/* This is the slow path, for a new extreme or for a sample whose square exceeds 64 bits. */
void rkp_histogram_add_outlier(struct rkp_histogram *histogram, struct rkp_counters *counters,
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
