/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What runs yield, and the result that the rounds of one variant add up to. */
#ifndef RKP_REPORT_RESULT_H
#define RKP_REPORT_RESULT_H

#include "engine/core/histogram.h"
#include "engine/spec/spec.h"
#include "report/matrix.h"

#define RKP_MAX_VARIANTS 8

/* What one rank says of one run. */
struct rkp_end_report {
	struct rkp_err err;
	struct rkp_error error;
	struct rkp_counters counters;
	u64 machine_cpu_ns;
	u32 page_size;
	bool extended;
	struct json_object *port_counters;
	bool heard; /* by rank 0 */
};

struct rkp_run {
	u32 ranks;
	struct rkp_end_report *ends; /* by rank */
	struct rkp_cell *matrix; /* NULL but for a flood */
	struct rkp_histogram *histogram; /* rank 0's; the caller's memory */
	struct rkp_err err;
	const struct rkp_end_report *culprit;
};

struct rkp_round {
	u64 messages;
	u64 elapsed_ns;
	double median_ns; /* of a whole round trip */
};

/* One rank's sums over the rounds. */
struct rkp_end_sums {
	struct rkp_counters counters; /* rank 0's have the samples */
	u64 machine_cpu_ns;
	u64 loopback; /* of counters.messages, those that it sent to itself */
};

struct rkp_result {
	const char *backend;
	const char *varied; /* "poll=spin", or NULL */
	char name[2 * RKP_NAME_SIZE]; /* both, for people */
	const char *datatype; /* of sendrecv; else NULL */
	struct rkp_spec spec;
	struct rkp_err err;
	struct json_object *endpoints;
	struct json_object *error; /* or NULL */
	u64 id; /* given by the document */
	u64 clock_step_ns; /* of rank 0, which takes the samples */

	struct rkp_round *rounds;
	u32 nr_rounds;
	u32 planned_rounds;
	bool partial; /* the last round was cut short */
	u64 messages; /* without loopback */
	u64 elapsed_ns;
	u32 page_size;
	struct rkp_end_sums *ends; /* by rank */
	struct rkp_counters total; /* over the ranks too */
	struct rkp_cell *matrix; /* of a flood's whole rounds; else NULL */
	struct rkp_histogram *histogram; /* NULL if no message is timed */

	struct json_object *intervals; /* these two may be NULL */
	struct json_object *worst_interval;
	u64 nr_intervals;
};

/* What a comparison varies: an option's value, or else the back end. */
static inline const char *rkp_variant_name(const char *backend, const char *varied)
{
	return varied ? strchr(varied, '=') + 1 : backend;
}

void rkp_counters_add(struct rkp_counters *sum, const struct rkp_counters *more);
void rkp_histogram_merge(struct rkp_histogram *sum, const struct rkp_histogram *more);

struct json_object *rkp_end_report_to_json(const struct rkp_end_report *end);
bool rkp_end_report_from_json(struct json_object *json, struct rkp_end_report *end);

void rkp_run_init(struct rkp_run *run, const struct rkp_spec *spec);
bool rkp_run_heard_all(const struct rkp_run *run);
u64 rkp_run_delivered(const struct rkp_run *run);
void rkp_run_release(struct rkp_run *run);

void rkp_result_init(struct rkp_result *result, const char *backend, const struct rkp_spec *spec,
		     u32 rounds, struct json_object *endpoints);
void rkp_result_vary(struct rkp_result *result, const char *varied);
void rkp_result_add(struct rkp_result *result, const struct rkp_run *run);
double rkp_round_figure(const struct rkp_result *result, u32 index);
void rkp_result_release(struct rkp_result *result);

#endif /* RKP_REPORT_RESULT_H */
