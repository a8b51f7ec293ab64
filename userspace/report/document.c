// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "report/document.h"
#include "report/stats.h"

struct json_object *rkp_document_create(char *const *command)
{
	struct json_object *document = rkp_json_object(), *words;

	rkp_json_put_u64(document, "schema", RKP_SCHEMA);
	rkp_json_put_text(document, "version", RKP_VERSION);
	words = rkp_json_put(document, "command", rkp_json_array());
	for (; *command; command++)
		rkp_json_append(words, rkp_json_text(*command));
	rkp_json_put(document, "hosts", rkp_json_array());
	rkp_json_put(document, "results", rkp_json_array());
	rkp_json_put(document, "comparisons", rkp_json_array());
	return document;
}

/* As in perftest, a ping-pong's latency is half its round trip. */
static double latency_scale(const struct rkp_spec *spec)
{
	return rkp_tests[spec->test].pattern == RKP_PING_PONG ? 0.5 : 1;
}

static void put_rates(struct json_object *json, const struct rkp_spec *spec, u64 messages,
		      u64 elapsed_ns)
{
	rkp_json_put_u64(json, "messages", messages);
	rkp_json_put_double(json, "seconds", (double)elapsed_ns / NSEC_PER_SEC);
	rkp_json_put_double(json, "messages_per_s", rkp_rate((double)messages, elapsed_ns));
	rkp_json_put_double(json, "bytes_per_s",
			    rkp_rate((double)messages * spec->size, elapsed_ns));
}

static void put_latency(struct json_object *json, const struct rkp_result *result)
{
	static const struct {
		const char *name;
		unsigned int per_mille;
	} percentiles[] = { { "p50", 500 }, { "p90", 900 }, { "p99", 990 }, { "p999", 999 } };
	const struct rkp_counters *samples = &result->ends[0];
	double scale = latency_scale(&result->spec);
	struct json_object *latency;

	rkp_json_put_text(json, "latency_kind", scale < 1 ? "half_round_trip" : "round_trip");
	latency = rkp_json_put(json, "latency_ns", rkp_json_object());
	rkp_json_put_double(latency, "min", scale * (double)samples->min_ns);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		rkp_json_put_double(latency, percentiles[i].name,
				    scale * rkp_percentile(result->histogram, samples,
							   percentiles[i].per_mille));
	rkp_json_put_double(latency, "max", scale * (double)samples->max_ns);
	rkp_json_put_double(latency, "mean", scale * rkp_mean(samples));
	rkp_json_put_double(latency, "stdev", scale * rkp_deviation(samples));
}

static void put_histogram(struct json_object *json, const struct rkp_result *result)
{
	struct json_object *buckets = rkp_json_put(json, "histogram", rkp_json_array());

	for (u32 i = 0; i < RKP_NR_BUCKETS; i++) {
		struct json_object *pair;

		if (!result->histogram->counts[i])
			continue;
		pair = rkp_must(json_object_new_array_ext(2));
		rkp_json_append(pair, json_object_new_double(latency_scale(&result->spec) *
							     (double)rkp_bucket_middle(i)));
		rkp_json_append(pair, json_object_new_uint64(result->histogram->counts[i]));
		rkp_json_append(buckets, pair);
	}
}

static void put_rounds(struct json_object *json, const struct rkp_result *result)
{
	struct json_object *rounds = rkp_json_put(json, "rounds", rkp_json_array());

	for (u32 i = 0; i < result->nr_rounds; i++) {
		const struct rkp_round *round = &result->rounds[i];
		struct json_object *entry = rkp_json_object();

		put_rates(entry, &result->spec, round->messages, round->elapsed_ns);
		if (result->histogram)
			rkp_json_put_double(entry, "p50_ns",
					    latency_scale(&result->spec) * round->median_ns);
		rkp_json_append(rounds, entry);
	}
}

/* A stream's losses are counted by its target, and a ping-pong's by its initiator. */
static void put_directions(const struct rkp_result *result)
{
	struct json_object *end;

	rkp_json_for_each(end, rank, result->endpoints) {
		const struct rkp_counters *own = &result->ends[rank];
		u64 lost = result->ends[result->histogram ? rank : !rank].lost;

		if (own->elapsed_ns)
			put_rates(end, &result->spec, own->messages - min(lost, own->messages),
				  own->elapsed_ns);
	}
}

static void put_figures(struct json_object *json, const struct rkp_result *result)
{
	put_rates(json, &result->spec, result->messages, result->elapsed_ns);
	if (result->spec.connection != RDMAKPERF_TRANSPORT_RC)
		rkp_json_put_u64(json, "lost", result->ends[0].lost + result->ends[1].lost);
	rkp_json_put_u64(json, "mr_page_size", result->page_size);
	put_directions(result);
	put_rounds(json, result);
	if (result->histogram && result->ends[0].samples) {
		put_latency(json, result);
		put_histogram(json, result);
	}
}

static void put_checks(struct json_object *json, const struct rkp_result *result)
{
	struct json_object *checked = rkp_json_put(json, "checked", rkp_json_object());

	rkp_json_put_u64(checked, "immediates",
			 result->ends[0].immediates + result->ends[1].immediates);
	rkp_json_put_u64(checked, "payloads", result->ends[0].payloads + result->ends[1].payloads);
	rkp_json_put_u64(checked, "errors", result->problem.outcome == RKP_FAILED);
}

void rkp_document_add_result(struct json_object *document, struct rkp_result *result)
{
	struct json_object *results = rkp_json_get(document, "results"), *json = rkp_json_object();
	bool wrong = result->problem.outcome == RKP_FAILED;

	result->id = rkp_json_length(results);
	rkp_json_put_u64(json, "id", result->id);
	rkp_json_put_text(json, "test", rkp_test_names[result->spec.test]);
	rkp_json_put_text(json, "backend", result->variant);
	rkp_json_put_text(json, "variant", result->variant);
	rkp_json_put_u64(json, "size", result->spec.size);
	rkp_json_put_problem(json, &result->problem);
	if (result->error)
		rkp_json_put(json, "error", json_object_get(result->error));
	rkp_json_put(json, "endpoints", json_object_get(result->endpoints));
	rkp_json_put(json, "spec", rkp_json_from_record(&rkp_spec_record, &result->spec));
	if (result->nr_rounds || wrong)
		put_checks(json, result);
	/* A device that corrupts data has no speed worth quoting. */
	if (result->nr_rounds && !wrong)
		put_figures(json, result);
	rkp_json_append(results, json);
}

static double round_figure(const struct rkp_result *result, u32 index)
{
	const struct rkp_round *round = &result->rounds[index];

	return result->histogram ? round->median_ns :
				   rkp_rate((double)round->messages, round->elapsed_ns);
}

static double whole_figure(const struct rkp_result *result)
{
	return result->histogram ? rkp_percentile(result->histogram, &result->ends[0], 500) :
				   rkp_rate((double)result->messages, result->elapsed_ns);
}

static u32 whole_rounds(const struct rkp_result *result)
{
	bool usable = !result->problem.outcome || result->problem.outcome == RKP_INTERRUPTED;

	return usable ? result->nr_rounds - result->partial : 0;
}

/* The ratio of the whole figures can fall just outside the rounds' interval, which then grows. */
static struct rkp_interval paired_interval(const struct rkp_result *baseline,
					   const struct rkp_result *result, u32 pairs, double ratio)
{
	double *ratios = rkp_must(calloc(pairs, sizeof(*ratios)));
	struct rkp_interval interval;

	for (u32 i = 0; i < pairs; i++)
		ratios[i] = round_figure(result, i) / round_figure(baseline, i);
	interval = rkp_ratio_interval(ratios, pairs);
	free(ratios);
	if (isnan(interval.low))
		return interval;
	return (struct rkp_interval){ fmin(interval.low, ratio), fmax(interval.high, ratio) };
}

static struct json_object *list_differences(const struct rkp_result *baseline,
					    const struct rkp_result *result)
{
	const struct rkp_field *hop_limit = &rkp_spec_record.fields[RDMAKPERF_A_SPEC_HOP_LIMIT];
	struct json_object *differences = rkp_json_array();
	char text[256];

	if (baseline->page_size != result->page_size) {
		snprintf(text, sizeof(text),
			 "memory is registered in pages of %u KiB for %s, %u KiB for %s",
			 baseline->page_size / 1024, baseline->variant, result->page_size / 1024,
			 result->variant);
		rkp_json_append(differences, rkp_json_text(text));
	}
	if (result->spec.hop_limit != hop_limit->initial &&
	    strcmp(baseline->variant, result->variant) != 0)
		rkp_json_append(differences,
				rkp_json_text("on RoCE, user QPs take the route's hop limit"));
	return differences;
}

static const char *metric_of(const struct rkp_result *result)
{
	if (result->histogram)
		return "p50";
	return result->spec.size ? "bytes_per_s" : "messages_per_s";
}

/* Both results are in the document already. */
void rkp_document_compare(struct json_object *document, const struct rkp_result *baseline,
			  const struct rkp_result *result)
{
	u32 pairs = min(whole_rounds(baseline), whole_rounds(result));
	double ratio = whole_figure(result) / whole_figure(baseline);
	struct json_object *json, *bounds = NULL;
	struct rkp_interval interval;

	if (!pairs)
		return;
	interval = paired_interval(baseline, result, pairs, ratio);
	if (isfinite(interval.high)) {
		bounds = rkp_json_array();
		rkp_json_append(bounds, json_object_new_double(interval.low));
		rkp_json_append(bounds, json_object_new_double(interval.high));
	}
	json = rkp_json_object();
	rkp_json_put_text(json, "test", rkp_test_names[result->spec.test]);
	rkp_json_put_u64(json, "size", result->spec.size);
	rkp_json_put_text(json, "metric", metric_of(result));
	rkp_json_put_u64(json, "baseline_id", baseline->id);
	rkp_json_put_u64(json, "result_id", result->id);
	rkp_json_put_double(json, "ratio", ratio);
	rkp_json_put(json, "ci95", bounds);
	rkp_json_put_text(json, "verdict", rkp_verdict(interval, result->histogram));
	rkp_json_put(json, "differences", list_differences(baseline, result));
	rkp_json_append(rkp_json_get(document, "comparisons"), json);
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

void rkp_print_json(struct json_object *document, FILE *out)
{
	fprintf(out, "%s\n",
		json_object_to_json_string_ext(document, JSON_C_TO_STRING_PRETTY |
								 JSON_C_TO_STRING_SPACED |
								 JSON_C_TO_STRING_NOSLASHESCAPE));
}
