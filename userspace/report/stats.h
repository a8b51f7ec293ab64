/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From counts to figures. */
#ifndef RKP_REPORT_STATS_H
#define RKP_REPORT_STATS_H

#include "engine/histogram.h"

/* NAN stands for a figure that the data cannot give. */
struct rkp_interval {
	double low;
	double high;
};

double rkp_percentile(const struct rkp_histogram *histogram, const struct rkp_counters *counters,
		      unsigned int per_mille);
double rkp_mean(const struct rkp_counters *counters);
double rkp_deviation(const struct rkp_counters *counters);
double rkp_rate(double amount, u64 elapsed_ns);
struct rkp_interval rkp_ratio_interval(const double *ratios, unsigned int count);
const char *rkp_verdict(struct rkp_interval ratio, bool lower_is_better);

#endif /* RKP_REPORT_STATS_H */
