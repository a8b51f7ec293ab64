// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <json-c/json_pointer.h>
#include <math.h>

#include "report/compare.h"
#include "report/gates.h"
#include "report/read.h"
#include "report/units.h"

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

/* NAN if the gate is not for this result. */
static double figure_of(struct json_object *document, struct json_object *result,
			const struct rkp_gate *gate)
{
	const char *test = rkp_json_get_text(result, "test");
	struct json_object *value;

	if (gate->test ? strcmp(gate->test, test) != 0 :
			 gate->figure->quantity == RKP_BANDWIDTH && rkp_is_latency_test(result))
		return NAN;
	if (!gate->figure->pointer)
		return rkp_json_get_double(
			rkp_find_comparison(document, rkp_json_get_u64(result, "id")), "ratio");
	return json_pointer_get(result, gate->figure->pointer, &value) ? NAN :
									 rkp_json_to_double(value);
}

static bool meets(const struct rkp_gate *gate, double value)
{
	/* 2.01 us is not quite 2010 ns in binary. */
	if (fabs(value - gate->bound) <= gate->bound / 1e12)
		return gate->or_equal;
	return gate->below ? value < gate->bound : value > gate->bound;
}

static void add_miss(struct rkp_problem *problem, const struct rkp_gate *gate,
		     struct json_object *result, double value)
{
	static struct rkp_text (*const formats[])(double) = { rkp_format_time, rkp_format_bandwidth,
							      rkp_format_rate };

	rkp_problem_add(problem, "; %s has ", rkp_label(result).text);
	if (gate->figure->quantity == RKP_PLAIN)
		rkp_problem_add(problem, "%.6g", value);
	else
		rkp_problem_add(problem, "%s", formats[gate->figure->quantity](value).text);
}

/* A gate that finds nothing to judge is missed, so that a slip cannot pass for success. */
static struct json_object *apply(struct json_object *document, const struct rkp_gate *gate,
				 struct rkp_problem *verdict)
{
	struct json_object *json = rkp_json_object(), *missed = rkp_json_array(), *result;
	bool judged = false;

	rkp_problem(verdict, RKP_FAILED, "the requirement '%s' is not met", gate->text);
	rkp_json_for_each(result, id, rkp_json_get(document, "results")) {
		double value = figure_of(document, result, gate);

		judged |= !isnan(value);
		if (isnan(value) || meets(gate, value))
			continue;
		rkp_json_append(missed, json_object_new_uint64(id));
		add_miss(verdict, gate, result, value);
	}
	if (!judged)
		rkp_problem_add(verdict, "; no result has that figure");
	else if (!rkp_json_length(missed))
		verdict->outcome = RKP_OK;
	rkp_json_put_text(json, "require", gate->text);
	rkp_json_put_problem(json, verdict);
	rkp_json_put(json, "missed_ids", missed);
	return json;
}

void rkp_apply_gates(struct json_object *document, const struct rkp_gate *gates, unsigned int count)
{
	struct json_object *list;
	struct rkp_problem verdict;

	if (!count)
		return;
	list = rkp_json_put(document, "requirements", rkp_json_array());
	for (unsigned int i = 0; i < count; i++)
		rkp_json_append(list, apply(document, &gates[i], &verdict));
}
