// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>

#include "report/figures.h"
#include "report/intervals.h"
#include "report/units.h"

void rkp_intervals_begin(struct rkp_intervals *intervals)
{
	intervals->before = (struct rkp_counters){};
	memset(&intervals->histogram, 0, sizeof(intervals->histogram));
}

/* Intervals end at multiples of their length, however late the last one was closed. */
u64 rkp_interval_left(const struct rkp_intervals *intervals, const struct rkp_spec *spec,
		      const struct rkp_counters *now)
{
	u64 end = (intervals->before.elapsed_ns / spec->interval_ns + 1) * spec->interval_ns;

	return end - min(end, now->elapsed_ns);
}

static void put_percentiles(struct json_object *json, struct rkp_intervals *intervals,
			    const struct rkp_spec *spec, const struct rkp_histogram *histogram)
{
	struct rkp_histogram *added = &intervals->histogram;
	struct rkp_counters samples = { .max_ns = U64_MAX };

	for (u32 i = 0; i < RKP_NR_BUCKETS; i++) {
		added->counts[i] = histogram->counts[i] - added->counts[i];
		samples.samples += added->counts[i];
	}
	if (samples.samples)
		rkp_put_percentiles(rkp_json_put(json, "latency_ns", rkp_json_object()), spec,
				    added, &samples);
	*added = *histogram;
}

static void keep(struct rkp_result *result, struct json_object *json, u64 elapsed_ns)
{
	/* A stub at the end of a round is too short to judge. */
	if (2 * elapsed_ns >= result->spec.interval_ns &&
	    (!result->worst_interval ||
	     rkp_json_get_double(json, "messages_per_s") <
		     rkp_json_get_double(result->worst_interval, "messages_per_s"))) {
		json_object_put(result->worst_interval);
		result->worst_interval = json_object_get(json);
	}
	result->intervals = result->intervals ?: rkp_json_array();
	if (result->nr_intervals++ < RKP_MAX_INTERVALS)
		rkp_json_append(result->intervals, json_object_get(json));
}

/* @histogram is the run's so far, or NULL if it has no samples. */
void rkp_interval_close(struct rkp_intervals *intervals, struct rkp_result *result,
			const struct rkp_counters *now, const struct rkp_histogram *histogram)
{
	const struct rkp_counters *before = &intervals->before;
	u64 elapsed_ns = now->elapsed_ns - before->elapsed_ns;
	struct json_object *json;

	if (now->elapsed_ns <= before->elapsed_ns)
		return;
	json = rkp_json_object();
	rkp_json_put_u64(json, "round", result->nr_rounds);
	rkp_json_put_double(json, "start_s", (double)before->elapsed_ns / NSEC_PER_SEC);
	rkp_put_rates(json, &result->spec, now->messages - before->messages, elapsed_ns);
	if (histogram)
		put_percentiles(json, intervals, &result->spec, histogram);
	rkp_drop_unmeasured(rkp_json_get(json, "latency_ns"), result, now);
	intervals->before = *now;
	keep(result, json, elapsed_ns);
	intervals->announce(intervals, result, json);
	json_object_put(json);
}

void rkp_print_interval(struct json_object *interval, FILE *out)
{
	struct json_object *latency = rkp_json_get(interval, "latency_ns");
	double start = rkp_json_get_double(interval, "start_s");

	fprintf(out, "%7.2f to %7.2f s  %9s  %9s", start,
		start + rkp_json_get_double(interval, "seconds"),
		rkp_format_rate(rkp_json_get_double(interval, "messages_per_s")).text,
		rkp_format_bandwidth(rkp_json_get_double(interval, "bytes_per_s")).text);
	if (latency)
		fprintf(out, "  p50 %7s  p99 %7s  max %7s",
			rkp_format_time(rkp_json_get_double(latency, "p50")).text,
			rkp_format_time(rkp_json_get_double(latency, "p99")).text,
			rkp_format_time(rkp_json_get_double(latency, "max")).text);
	fputc('\n', out);
}
