/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Statistics. Each function returns NAN if the data cannot give a value. */
#ifndef RKP_REPORT_STATS_H
#define RKP_REPORT_STATS_H

#include "report/result.h"

/* A 95 % confidence interval. */
struct rkp_ci {
	double low;
	double high;
};

/* One value for each round. */
struct rkp_series {
	double *values;
	unsigned int count;
};

extern const unsigned int rkp_per_milles[RKP_NR_PERCENTILES];

double rkp_percentile(const struct rkp_histogram *histogram, const struct rkp_counters *counters,
		      unsigned int per_mille);
double rkp_mean(const struct rkp_counters *counters);
double rkp_stdev(const struct rkp_counters *counters);
double rkp_rate(double amount, u64 elapsed_ns);

/* This one is for the geometric mean, and the other two for the ratio of @other to @base. */
struct rkp_ci rkp_ci_of_mean(struct rkp_series rounds);
struct rkp_ci rkp_ci_paired(struct rkp_series base, struct rkp_series other);
struct rkp_ci rkp_ci_unpaired(struct rkp_series base, struct rkp_series other);

const char *rkp_ci_verdict(struct rkp_ci ratio, bool lower_is_better);
unsigned int rkp_rounds_for(struct rkp_series base, struct rkp_series other, double precision);

#endif /* RKP_REPORT_STATS_H */
