/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From counts to figures. */
#ifndef RKP_REPORT_STATS_H
#define RKP_REPORT_STATS_H

#include "engine/core/histogram.h"

/* NAN stands for a figure that the data cannot give. */
struct rkp_interval {
	double low;
	double high;
};

/* One figure for each round. */
struct rkp_series {
	double *values;
	unsigned int count;
};

/* The bounds of what a pilot can call for. */
#define RKP_FEWEST_ROUNDS 6
#define RKP_MOST_ROUNDS 1000

double rkp_percentile(const struct rkp_histogram *histogram, const struct rkp_counters *counters,
		      unsigned int per_mille);
double rkp_mean(const struct rkp_counters *counters);
double rkp_deviation(const struct rkp_counters *counters);
double rkp_rate(double amount, u64 elapsed_ns);

/* A 95 % interval for their geometric mean. */
struct rkp_interval rkp_own_interval(struct rkp_series rounds);

/* Each is a 95 % interval for the ratio of @other to @base. */
struct rkp_interval rkp_paired_interval(struct rkp_series base, struct rkp_series other);
struct rkp_interval rkp_unpaired_interval(struct rkp_series base, struct rkp_series other);
unsigned int rkp_rounds_for(struct rkp_series base, struct rkp_series other, double precision);
const char *rkp_verdict(struct rkp_interval ratio, bool lower_is_better);

#endif /* RKP_REPORT_STATS_H */
