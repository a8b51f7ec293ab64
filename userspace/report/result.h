/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What runs yield, and the result that the rounds of one variant add up to. */
#ifndef RKP_REPORT_RESULT_H
#define RKP_REPORT_RESULT_H

#include "engine/histogram.h"
#include "engine/spec.h"
#include "json.h"

#define RKP_MAX_VARIANTS 8

/* What one rank says of one run. */
struct rkp_end_report {
	struct rkp_problem problem;
	struct rkp_error error;
	struct rkp_counters counters;
	u64 machine_cpu_ns;
	u32 page_size;
	bool extended;
	struct json_object *port_counters;
};

struct rkp_run {
	struct rkp_end_report ends[2];
	bool heard; /* the other rank's report arrived */
	struct rkp_histogram *histogram; /* rank 0's; the caller's memory */
	struct rkp_problem problem;
	const struct rkp_end_report *culprit;
};

struct rkp_round {
	u64 messages;
	u64 elapsed_ns;
	double median_ns; /* of a whole round trip */
};

struct rkp_result {
	const char *variant;
	struct rkp_spec spec;
	struct rkp_problem problem;
	struct json_object *endpoints;
	struct json_object *error; /* or NULL */
	u64 id; /* given by the document */

	struct rkp_round *rounds;
	u32 nr_rounds;
	u32 planned_rounds;
	bool partial; /* the last round was cut short */
	u64 messages;
	u64 elapsed_ns;
	u32 page_size;
	struct rkp_counters ends[2]; /* sums over the rounds; rank 0 has the samples */
	u64 machine_cpu_ns[2];
	struct rkp_histogram *histogram; /* NULL if no message is timed */

	struct json_object *intervals; /* these two may be NULL */
	struct json_object *worst_interval;
	u64 nr_intervals;
};

void rkp_counters_add(struct rkp_counters *sum, const struct rkp_counters *more);
void rkp_histogram_merge(struct rkp_histogram *sum, const struct rkp_histogram *more);

struct json_object *rkp_end_report_to_json(const struct rkp_end_report *end);
bool rkp_end_report_from_json(struct json_object *json, struct rkp_end_report *end);
u64 rkp_run_delivered(const struct rkp_run *run);
void rkp_run_release(struct rkp_run *run);

void rkp_result_init(struct rkp_result *result, const char *variant, const struct rkp_spec *spec,
		     u32 rounds, struct json_object *endpoints);
void rkp_result_add(struct rkp_result *result, const struct rkp_run *run);
double rkp_round_figure(const struct rkp_result *result, u32 index);
void rkp_result_release(struct rkp_result *result);

#endif /* RKP_REPORT_RESULT_H */
