// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <json-c/json_pointer.h>
#include <math.h>

#include "report/compare.h"
#include "report/gates.h"
#include "report/read.h"
#include "report/units.h"
#include "report/warnings.h"

#define UNMEASURED "the figure was not measured"

const struct rkp_figure rkp_figures[] = {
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

static bool is_in(const struct rkp_gate *gate, const char *object)
{
	return gate->figure->pointer && !strncmp(gate->figure->pointer, object, strlen(object));
}

/* Whether the figure is one of a result's totals: its messages, rate or bandwidth. */
static bool is_total(const struct rkp_gate *gate)
{
	return is_in(gate, "/messages") || is_in(gate, "/bytes_per_s");
}

/* The share of a flood's messages that went to another rank. */
static double share_between_ranks(struct json_object *result)
{
	struct json_object *row, *cell;
	double all = 0, others = 0;

	rkp_json_for_each(row, from, rkp_json_get(rkp_json_get(result, "matrix"), "messages")) {
		rkp_json_for_each(cell, to, row) {
			all += rkp_json_to_double(cell);
			others += from == to ? 0 : rkp_json_to_double(cell);
		}
	}
	return all > 0 ? others / all : NAN;
}

static double ratio_of(struct json_object *document, struct json_object *result, const char **doubt)
{
	struct json_object *comparison =
		rkp_find_comparison(document, rkp_json_get_u64(result, "id"));

	if (rkp_json_get(comparison, "no_verdict"))
		*doubt = rkp_json_get_text(comparison, "no_verdict");
	else if (comparison && !(rkp_json_get_double(comparison, "ratio") > 0))
		*doubt = UNMEASURED;
	return rkp_json_get_double(comparison, "ratio");
}

/* A CPU time that is null does not apply to its result. The other figures always do. */
static bool is_unmeasured(const struct rkp_gate *gate, double value)
{
	if (!is_in(gate, "/latency_ns/"))
		return is_total(gate) && isnan(value);
	/* An older file has 0 for a time that its clock could not measure. */
	return isnan(value) || (!value && !is_in(gate, "/latency_ns/stdev"));
}

/* NAN if the gate is not for this result. Sets @doubt if it is, but cannot be judged. */
static double figure_of(struct json_object *document, struct json_object *result,
			const struct rkp_gate *gate, const char **doubt)
{
	struct json_object *json;
	double value;

	if (gate->test && !rkp_text_is(result, "test", gate->test))
		return NAN;
	if (rkp_has_status(result, RKP_FAILED))
		*doubt = "its data was wrong";
	else if (rkp_has_status(result, RKP_ERROR))
		*doubt = "it broke";
	if (!gate->test && gate->figure->quantity == RKP_BANDWIDTH && rkp_is_latency_test(result))
		return NAN;
	if (!gate->figure->pointer)
		return ratio_of(document, result, doubt);
	if (json_pointer_get(result, gate->figure->pointer, &json))
		return NAN;
	value = rkp_json_to_double(json);

	if (is_total(gate) && rkp_counts_loopback(result))
		value *= share_between_ranks(result);
	if (is_in(gate, "/worst_interval/") && rkp_has_loopback(result))
		*doubt = "its intervals include loopback; use --no-self";
	else if (is_unmeasured(gate, value))
		*doubt = UNMEASURED;
	return value;
}

static bool meets(const struct rkp_gate *gate, double value)
{
	/* 2.01 us is not quite 2010 ns in binary. */
	if (fabs(value - gate->bound) <= gate->bound / 1e12)
		return gate->or_equal;
	return gate->below ? value < gate->bound : value > gate->bound;
}

static void add_miss(struct rkp_err *err, const struct rkp_gate *gate, struct json_object *result,
		     double value)
{
	static struct rkp_text (*const formats[])(double) = { rkp_format_time, rkp_format_bandwidth,
							      rkp_format_rate };

	rkp_err_append(err, "; %s has ", rkp_label(result).text);
	if (gate->figure->quantity == RKP_PLAIN)
		rkp_err_append(err, "%.6g", value);
	else
		rkp_err_append(err, "%s", formats[gate->figure->quantity](value).text);
}

/* Returns whether a case that the gate is for is not among the results. */
static bool add_missing(struct rkp_err *err, const struct rkp_gate *gate,
			struct json_object *document)
{
	bool any = rkp_json_get_bool(document, "incomplete");
	struct json_object *entry;

	if (any)
		rkp_err_append(err, "; the run is incomplete");
	rkp_json_for_each(entry, i, rkp_json_get(document, "missing")) {
		if (gate->test && rkp_json_get(entry, "test") &&
		    !rkp_text_is(entry, "test", gate->test))
			continue;
		rkp_err_append(err, "; %s", rkp_json_get_text(entry, "reason"));
		any = true;
	}
	return any;
}

/* A gate that finds nothing to judge is missed, so that a slip cannot pass for success. */
static struct json_object *apply(struct json_object *document, const struct rkp_gate *gate,
				 struct rkp_err *verdict)
{
	struct json_object *json = rkp_json_object(), *missed = rkp_json_array(), *result;
	bool judged = false, missing;

	rkp_err_set(verdict, RKP_FAILED, "the requirement '%s' is not met", gate->text);
	missing = add_missing(verdict, gate, document);
	rkp_json_for_each(result, id, rkp_json_get(document, "results")) {
		const char *doubt = NULL;
		double value = figure_of(document, result, gate, &doubt);

		if (isnan(value) && !doubt)
			continue;
		judged = true;
		if (is_in(gate, "/latency_ns/") &&
		    rkp_has_too_few_samples(result, strrchr(gate->figure->pointer, '/') + 1))
			rkp_warn(document, "too few samples for %s, so '%s' judges the maximum",
				 gate->figure->name, gate->text);
		if (!doubt && meets(gate, value))
			continue;
		rkp_json_append(missed, json_object_new_uint64(id));
		if (doubt)
			rkp_err_append(verdict, "; %s cannot be judged: %s", rkp_label(result).text,
				       doubt);
		else
			add_miss(verdict, gate, result, value);
	}
	if (!judged)
		rkp_err_append(verdict, "; no result has that figure");
	else if (!missing && !rkp_json_length(missed))
		verdict->outcome = RKP_OK;
	rkp_json_put_text(json, "require", gate->text);
	rkp_json_put_err(json, verdict);
	rkp_json_put(json, "missed_ids", missed);
	return json;
}

void rkp_apply_gates(struct json_object *document, const struct rkp_gate *gates, unsigned int count)
{
	struct json_object *list;
	struct rkp_err verdict;

	if (!count)
		return;
	list = rkp_json_put(document, "requirements", rkp_json_array());
	for (unsigned int i = 0; i < count; i++)
		rkp_json_append(list, apply(document, &gates[i], &verdict));
}
