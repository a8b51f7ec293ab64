// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks a document's results against gates, which are the parsed values of --require. */
#include <json-c/json_pointer.h>
#include <math.h>

#include "report/document.h"

#define UNMEASURED "the metric was not measured"

const struct rkp_metric rkp_metrics[] = {
	{ "min", "/latency_ns/min", RKP_TIME },
	{ "p50", "/latency_ns/p50", RKP_TIME },
	{ "p90", "/latency_ns/p90", RKP_TIME },
	{ "p99", "/latency_ns/p99", RKP_TIME },
	{ "p999", "/latency_ns/p999", RKP_TIME },
	{ "p99.9", "/latency_ns/p999", RKP_TIME },
	{ "max", "/latency_ns/max", RKP_TIME },
	{ "mean", "/latency_ns/mean", RKP_TIME },
	{ "stdev", "/latency_ns/stdev", RKP_TIME },
	{ "bw", "/bytes_per_s", RKP_BANDWIDTH },
	{ "rate", "/messages_per_s", RKP_RATE },
	{ "iops", "/iops", RKP_RATE },
	{ "worst_bw", "/worst_interval/bytes_per_s", RKP_BANDWIDTH },
	{ "worst_rate", "/worst_interval/messages_per_s", RKP_RATE },
	{ "cpu", "/endpoints/0/cpu_ns_per_message/thread", RKP_TIME },
	{ "server_cpu", "/endpoints/1/cpu_ns_per_message/thread", RKP_TIME },
	{ "machine_cpu", "/endpoints/0/cpu_ns_per_message/machine", RKP_TIME },
	{ "messages", "/messages", RKP_PLAIN },
	{ "lost", "/lost", RKP_PLAIN },
	{ "slow_pairs", "/matrix/slow_count", RKP_PLAIN },
	{ "ratio", NULL, RKP_PLAIN },
	{},
};

static bool starts_with(const struct rkp_metric *metric, const char *prefix)
{
	return metric->pointer && !strncmp(metric->pointer, prefix, strlen(prefix));
}

/* Returns the fraction of a flood's messages that went to another rank. */
static double fraction_between_ranks(struct json_object *result)
{
	double all = 0, between = 0;

	rkp_json_for_each(row, from, rkp_json_get(rkp_json_get(result, "matrix"), "messages")) {
		rkp_json_for_each(cell, to, row) {
			all += rkp_json_to_double(cell);
			if (from != to)
				between += rkp_json_to_double(cell);
		}
	}
	return all > 0 ? between / all : NAN;
}

/*
 * Returns NAN if the gate does not apply to @result. Sets @why_not if it applies, but cannot be
 * checked.
 */
static double get_value(struct json_object *doc, struct json_object *result,
			const struct rkp_gate *gate, const char **why_not)
{
	const struct rkp_metric *metric = gate->metric;
	struct json_object *json;
	double value;

	if (gate->test && !rkp_text_is(result, "test", gate->test))
		return NAN;
	if (rkp_has_status(result, RKP_FAILED))
		*why_not = "its data was wrong";
	else if (rkp_has_status(result, RKP_ERROR))
		*why_not = "it had an error";
	if (!gate->test && metric->quantity == RKP_BANDWIDTH && rkp_is_latency_test(result))
		return NAN;
	/* The time in a full queue is no measure for a bound that is meant for the _lat tests. */
	if (!gate->test && metric->pointer && starts_with(metric, "/latency_ns/") &&
	    rkp_text_is(result, "latency_kind", "at_depth"))
		return NAN;

	if (!metric->pointer) {
		json = rkp_find_comparison(doc, rkp_json_get_u64(result, "id"));
		value = rkp_json_get_double(json, "ratio");
		if (rkp_json_get(json, "no_verdict"))
			*why_not = rkp_json_get_text(json, "no_verdict");
		else if (json && !(value > 0))
			*why_not = UNMEASURED;
		return value;
	}

	if (json_pointer_get(result, metric->pointer, &json))
		return NAN;
	value = rkp_json_to_double(json);

	/* A null CPU time does not apply to its result. A null time or total was not measured. */
	if (starts_with(metric, "/latency_ns/")) {
		/* Version 0.1.0 saved 0 for a time that its clock could not measure. */
		if (isnan(value) || (!value && !starts_with(metric, "/latency_ns/stdev")))
			*why_not = UNMEASURED;
	} else if (starts_with(metric, "/messages") || starts_with(metric, "/bytes_per_s")) {
		if (rkp_counts_loopback(result))
			value *= fraction_between_ranks(result);
		if (isnan(value))
			*why_not = UNMEASURED;
	} else if (starts_with(metric, "/worst_interval/") && rkp_has_loopback(result)) {
		*why_not = "its intervals include loopback; use --no-self";
	}
	return value;
}

static bool is_met(const struct rkp_gate *gate, double value)
{
	/* In binary, 2.01 us is not quite 2010 ns. */
	if (fabs(value - gate->bound) <= gate->bound / 1e12)
		return gate->or_equal;
	return gate->below ? value < gate->bound : value > gate->bound;
}

static struct rkp_text format_value(struct json_object *result, const struct rkp_metric *metric,
				    double value)
{
	struct rkp_text plain;

	switch (metric->quantity) {
	case RKP_TIME:
		return rkp_format_time_of(result, value);
	case RKP_BANDWIDTH:
		return rkp_format_bandwidth_of(result, value);
	case RKP_RATE:
		return rkp_format_rate_of(result, value);
	default:
		snprintf(plain.text, sizeof(plain.text), "%.6g", value);
		return plain;
	}
}

/* Returns the gate's element of "requirements". */
static struct json_object *apply_gate(struct json_object *doc, const struct rkp_gate *gate)
{
	struct json_object *json = rkp_json_object(), *missed_ids = rkp_json_array();
	bool incomplete = rkp_json_get_bool(doc, "incomplete"), applies = false;
	const struct rkp_metric *metric = gate->metric;
	struct rkp_err err;

	rkp_err_set(&err, RKP_FAILED, "the requirement '%s' is not met", gate->text);
	if (incomplete)
		rkp_err_append(&err, "; the run is incomplete");
	rkp_json_for_each(missing, i, rkp_json_get(doc, "missing")) {
		if (gate->test && rkp_json_get(missing, "test") &&
		    !rkp_text_is(missing, "test", gate->test))
			continue;
		rkp_err_append(&err, "; %s", rkp_json_get_text(missing, "reason"));
		incomplete = true;
	}

	rkp_json_for_each(result, id, rkp_results(doc)) {
		const char *why_not = NULL;
		double value = get_value(doc, result, gate, &why_not);

		if (isnan(value) && !why_not)
			continue;
		applies = true;
		if (starts_with(metric, "/latency_ns/") &&
		    rkp_has_too_few_samples(result, strrchr(metric->pointer, '/') + 1))
			rkp_document_warn(doc, "too few samples for %s, so '%s' checks the maximum",
					  metric->name, gate->text);
		if (!why_not && is_met(gate, value))
			continue;
		rkp_json_append(missed_ids, json_object_new_uint64(id));
		if (why_not)
			rkp_err_append(&err, "; %s cannot be checked: %s", rkp_label(result).text,
				       why_not);
		else
			rkp_err_append(&err, "; %s has %s", rkp_label(result).text,
				       format_value(result, metric, value).text);
	}

	/* A gate that applies to no result fails, so that a mistake in it cannot pass. */
	if (!applies)
		rkp_err_append(&err, "; no result has that metric");
	else if (!incomplete && !rkp_json_length(missed_ids))
		err.outcome = RKP_OK;
	rkp_json_put_text(json, "require", gate->text);
	rkp_json_put_err(json, &err);
	rkp_json_put(json, "missed_ids", missed_ids);
	return json;
}

void rkp_document_apply_gates(struct json_object *doc, const struct rkp_gate *gates,
			      unsigned int count)
{
	struct json_object *list;

	if (!count)
		return;
	list = rkp_json_put(doc, "requirements", rkp_json_array());
	for (unsigned int i = 0; i < count; i++)
		rkp_json_append(list, apply_gate(doc, &gates[i]));
}
