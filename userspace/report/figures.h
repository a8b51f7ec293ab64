/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The figures of a result, as JSON. */
#ifndef RKP_REPORT_FIGURES_H
#define RKP_REPORT_FIGURES_H

#include "report/result.h"

#define RKP_NR_PHASES 5

/* Of an I/O, in order. */
extern const char *const rkp_phase_names[RKP_NR_PHASES];

void rkp_put_rates(struct json_object *json, const struct rkp_spec *spec, u64 messages,
		   u64 elapsed_ns);
void rkp_put_percentiles(struct json_object *latency, const struct rkp_spec *spec,
			 const struct rkp_histogram *histogram, const struct rkp_counters *samples);
void rkp_drop_unmeasured(struct json_object *latency, const struct rkp_result *result,
			 const struct rkp_counters *counters);
void rkp_put_figures(struct json_object *json, const struct rkp_result *result);

#endif /* RKP_REPORT_FIGURES_H */
