/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Figures over time: the differences between snapshots of a run. */
#ifndef RKP_REPORT_INTERVALS_H
#define RKP_REPORT_INTERVALS_H

#include <stdio.h>

#include "report/result.h"

/* So that an endless run needs no more memory than a short one. The worst is always kept. */
#define RKP_MAX_INTERVALS 10000

struct rkp_intervals {
	void (*announce)(struct rkp_intervals *intervals, const struct rkp_result *result,
			 struct json_object *interval);
	struct rkp_counters before;
	struct rkp_histogram histogram;
};

void rkp_intervals_begin(struct rkp_intervals *intervals);
u64 rkp_interval_left(const struct rkp_intervals *intervals, const struct rkp_spec *spec,
		      const struct rkp_counters *now);
void rkp_interval_close(struct rkp_intervals *intervals, struct rkp_result *result,
			const struct rkp_counters *now, const struct rkp_histogram *histogram);
void rkp_print_interval(struct json_object *interval, FILE *out);

#endif /* RKP_REPORT_INTERVALS_H */
