// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "engine/spec/spec.h"
#include "report/compare.h"
#include "report/differences.h"
#include "report/read.h"
#include "report/shrink.h"
#include "report/stats.h"

static const char *metric_of(struct json_object *result)
{
	if (rkp_json_get(result, "latency_ns"))
		return "p50";
	return rkp_json_get_u64(result, "size") ? "bytes_per_s" : "messages_per_s";
}

/* An older file has 0 for a time that its clock could not measure. */
static double whole_figure(struct json_object *result)
{
	double figure = rkp_json_get_double(rkp_json_get(result, "latency_ns") ?: result,
					    metric_of(result));

	return figure > 0 ? figure : NAN;
}

/* Of the rounds that ran to their end. The caller frees the values. */
static struct rkp_series round_figures(struct json_object *result)
{
	const char *key = rkp_json_get(result, "latency_ns") ? "p50_ns" : "messages_per_s";
	/* The two may differ in size. */
	double scale = rkp_json_get(result, "latency_ns") ?
			       1 :
			       fmax((double)rkp_json_get_u64(result, "size"), 1);
	const char *status = rkp_json_get_text(result, "status");
	struct json_object *rounds = rkp_unfold(rkp_json_get(result, "rounds")), *round;
	struct rkp_series series = {
		rkp_nofail(calloc(rkp_json_length(rounds) + 1, sizeof(double))), 0
	};

	if (!strcmp(status, rkp_status_names[RKP_OK]) ||
	    !strcmp(status, rkp_status_names[RKP_INTERRUPTED]))
		rkp_json_for_each(round, i, rounds)
			if (!rkp_json_get(round, "partial"))
				series.values[series.count++] =
					scale * rkp_json_get_double(round, key);
	json_object_put(rounds);
	return series;
}

/* A whole figure can fall just outside its rounds' interval, which then grows. Returns that. */
static struct rkp_interval put_bounds(struct json_object *json, struct rkp_interval interval,
				      double figure)
{
	struct json_object *bounds = NULL;

	if (isfinite(interval.high) && isfinite(figure)) {
		interval = (struct rkp_interval){ fmin(interval.low, figure),
						  fmax(interval.high, figure) };
		bounds = rkp_json_array();
		rkp_json_append(bounds, json_object_new_double(interval.low));
		rkp_json_append(bounds, json_object_new_double(interval.high));
	}
	rkp_json_put(json, "ci95", bounds);
	return interval;
}

static void put_interval(struct json_object *json, struct rkp_interval interval, double ratio,
			 bool lower_is_better)
{
	rkp_json_put_double(json, "ratio", ratio);
	interval = put_bounds(json, interval, ratio);
	rkp_json_put_text(json, "verdict", rkp_verdict(interval, lower_is_better));
}

/* What a comparison would use of @result, with the interval of its own rounds. */
struct json_object *rkp_headline(struct json_object *result)
{
	struct json_object *json = rkp_json_object();
	struct rkp_series rounds = round_figures(result);

	rkp_json_put_text(json, "metric", metric_of(result));
	rkp_json_put_double(json, "figure", whole_figure(result));
	put_bounds(json, rkp_own_interval(rounds), whole_figure(result));
	free(rounds.values);
	return json;
}

/* A reader that knows only the four verdicts must not take it for better or worse. */
static void withhold_verdict(struct json_object *comparison, const char *why)
{
	rkp_json_put_text(comparison, "verdict", "unclear");
	rkp_json_put_text(comparison, "no_verdict", why);
}

/*
 * Adds nothing unless both have a whole round, and figures of one kind. Rounds are
 * @paired if they ran by turns.
 */
void rkp_compare(struct json_object *document, u64 baseline_id, u64 result_id, bool paired)
{
	struct json_object *results = rkp_json_get(document, "results"), *json;
	struct json_object *baseline = rkp_json_at(results, baseline_id);
	struct json_object *result = rkp_json_at(results, result_id);
	struct rkp_series base = round_figures(baseline), other = round_figures(result);
	struct rkp_err why;

	if (base.count && other.count && !strcmp(metric_of(baseline), metric_of(result))) {
		json = rkp_json_object();
		rkp_json_put_text(json, "test", rkp_json_get_text(result, "test"));
		rkp_json_put_u64(json, "size", rkp_json_get_u64(result, "size"));
		rkp_json_put_text(json, "metric", metric_of(result));
		rkp_json_put_u64(json, "baseline_id", baseline_id);
		rkp_json_put_u64(json, "result_id", result_id);
		put_interval(json,
			     (paired ? rkp_paired_interval : rkp_unpaired_interval)(base, other),
			     whole_figure(result) / whole_figure(baseline),
			     rkp_json_get(result, "latency_ns"));
		if (rkp_forbids_verdict(document, baseline, result, paired, &why))
			withhold_verdict(json, why.text);
		else if (!rkp_json_get(json, "ratio"))
			withhold_verdict(json, "the time is too short for the clock to measure");
		rkp_json_put(json, "differences", rkp_list_differences(baseline, result));
		rkp_json_append(rkp_json_get(document, "comparisons"), json);
	}
	free(other.values);
	free(base.values);
}

static int by_result_id(const void *a, const void *b)
{
	u64 left = rkp_json_get_u64(*(struct json_object *const *)a, "result_id");
	u64 right = rkp_json_get_u64(*(struct json_object *const *)b, "result_id");

	return (left > right) - (left < right);
}

/* Comparisons are in the order of their results. */
struct json_object *rkp_find_comparison(struct json_object *document, u64 result_id)
{
	struct json_object *key = rkp_json_object(), *found;

	rkp_json_put_u64(key, "result_id", result_id);
	found = json_object_array_bsearch(key, rkp_json_get(document, "comparisons"), by_result_id);
	json_object_put(key);
	return found;
}
