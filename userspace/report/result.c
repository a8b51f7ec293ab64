// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>

#include "report/result.h"
#include "report/stats.h"

/* No driver comes near these. They bound what a peer can make us keep. */
#define MAX_PORT_COUNTERS 256

struct json_object *rkp_end_report_to_json(const struct rkp_end_report *end)
{
	struct json_object *json = rkp_json_object();

	rkp_json_put_err(json, &end->err);
	rkp_json_put(json, "error", rkp_json_from_record(&rkp_error_record, &end->error));
	rkp_json_put(json, "counters", rkp_json_from_record(&rkp_counters_record, &end->counters));
	rkp_json_put_u64(json, "page_size", end->page_size);
	rkp_json_put_u64(json, "machine_cpu_ns", end->machine_cpu_ns);
	rkp_json_put_bool(json, "extended", end->extended);
	rkp_json_put(json, "port_counters", json_object_get(end->port_counters));
	return json;
}

/* Add the numbers in @from, which may be a peer's, to those of the same names in @to. */
static void add_port_counters(struct json_object *to, struct json_object *from)
{
	char name[RKP_NAME_SIZE];
	u64 amount;

	if (!json_object_is_type(from, json_type_object))
		return;
	json_object_object_foreach(from, key, value) {
		rkp_copy_printable(name, sizeof(name), key);
		if (rkp_json_to_u64(value, &amount) &&
		    (rkp_json_get(to, name) || json_object_object_length(to) < MAX_PORT_COUNTERS))
			rkp_json_put_u64(to, name, rkp_json_get_u64(to, name) + amount);
	}
}

/* Leaves @end alone unless all of @json is good. */
bool rkp_end_report_from_json(struct json_object *json, struct rkp_end_report *end)
{
	struct rkp_end_report parsed = {
		.machine_cpu_ns = rkp_json_get_u64(json, "machine_cpu_ns"),
		.page_size = rkp_json_get_u64(json, "page_size"),
		.extended = rkp_json_get_bool(json, "extended"),
	};

	if (!rkp_json_to_err(json, &parsed.err) ||
	    !rkp_json_to_record(rkp_json_get(json, "error"), &rkp_error_record, &parsed.error) ||
	    !rkp_json_to_record(rkp_json_get(json, "counters"), &rkp_counters_record,
				&parsed.counters))
		return false;
	parsed.port_counters = rkp_json_object();
	add_port_counters(parsed.port_counters, rkp_json_get(json, "port_counters"));
	*end = parsed;
	return true;
}

static struct rkp_cell *new_matrix(const struct rkp_spec *spec)
{
	return rkp_nofail(calloc((size_t)spec->ranks * spec->ranks, sizeof(struct rkp_cell)));
}

void rkp_run_init(struct rkp_run *run, const struct rkp_spec *spec)
{
	*run = (struct rkp_run){ .ranks = spec->ranks };
	run->ends = rkp_nofail(calloc(run->ranks, sizeof(*run->ends)));
	if (rkp_tests[spec->test].flood)
		run->matrix = new_matrix(spec);
}

bool rkp_run_heard_all(const struct rkp_run *run)
{
	for (u32 rank = 0; rank < run->ranks; rank++)
		if (!run->ends[rank].heard)
			return false;
	return true;
}

u64 rkp_run_delivered(const struct rkp_run *run)
{
	u64 sent = 0, lost = 0;

	for (u32 rank = 0; rank < run->ranks; rank++) {
		sent += run->ends[rank].counters.messages;
		lost += run->ends[rank].counters.lost;
	}
	return sent > lost ? sent - lost : 0;
}

void rkp_run_release(struct rkp_run *run)
{
	for (u32 rank = 0; rank < run->ranks; rank++)
		json_object_put(run->ends[rank].port_counters);
	free(run->ends);
	free(run->matrix);
}

/* @varied may be NULL. */
void rkp_result_vary(struct rkp_result *result, const char *varied)
{
	result->varied = varied;
	snprintf(result->name, sizeof(result->name), "%s%s%s", result->backend, varied ? " " : "",
		 varied ?: "");
}

/* Takes @endpoints, an array that is empty if they were never chosen. */
void rkp_result_init(struct rkp_result *result, const char *backend, const struct rkp_spec *spec,
		     u32 rounds, struct json_object *endpoints)
{
	*result = (struct rkp_result){ .backend = backend, .spec = *spec, .endpoints = endpoints };
	rkp_result_vary(result, NULL);
	result->ends = rkp_nofail(calloc(spec->ranks, sizeof(*result->ends)));
	result->rounds = rkp_nofail(calloc(rounds, sizeof(*result->rounds)));
	result->planned_rounds = rounds;
	if (rkp_spec_has_samples(spec))
		result->histogram = rkp_nofail(calloc(1, sizeof(*result->histogram)));
}

void rkp_result_release(struct rkp_result *result)
{
	json_object_put(result->worst_interval);
	json_object_put(result->intervals);
	json_object_put(result->error);
	json_object_put(result->endpoints);
	free(result->histogram);
	free(result->matrix);
	free(result->ends);
	free(result->rounds);
}

void rkp_histogram_merge(struct rkp_histogram *sum, const struct rkp_histogram *more)
{
	for (u32 i = 0; i < RKP_NR_BUCKETS; i++)
		sum->counts[i] += more->counts[i];
}

void rkp_counters_add(struct rkp_counters *sum, const struct rkp_counters *more)
{
	if (more->samples && (!sum->samples || more->min_ns < sum->min_ns))
		sum->min_ns = more->min_ns;
	sum->max_ns = max(sum->max_ns, more->max_ns);
	sum->clock_ns = sum->clock_ns ? min(sum->clock_ns, more->clock_ns) : more->clock_ns;
	sum->cpu_ns += more->cpu_ns;
	sum->sent += more->sent;
	sum->received += more->received;
	sum->messages += more->messages;
	sum->lost += more->lost;
	sum->elapsed_ns += more->elapsed_ns;
	sum->immediates += more->immediates;
	sum->payloads += more->payloads;
	sum->samples += more->samples;
	sum->sum_ns += more->sum_ns;
	sum->map_ns += more->map_ns;
	sum->register_ns += more->register_ns;
	sum->post_ns += more->post_ns;
	sum->wait_ns += more->wait_ns;
	sum->invalidate_ns += more->invalidate_ns;
	sum->bounced += more->bounced;
	sum->stopped_ns += more->stopped_ns;
	rkp_add_squares(sum, more->squares_high, more->squares_low);
}

static void add_matrix(struct rkp_result *result, const struct rkp_run *run)
{
	result->matrix = result->matrix ?: new_matrix(&result->spec);
	for (u32 i = 0; i < run->ranks * run->ranks; i++) {
		result->matrix[i].messages += run->matrix[i].messages;
		result->matrix[i].elapsed_ns += run->matrix[i].elapsed_ns;
	}
}

/* What a rank sends to itself never reaches the link. Returns how many messages those are. */
static u64 take_loopback(struct rkp_result *result, const struct rkp_run *run)
{
	u64 total = 0;

	for (u32 rank = 0; rank < run->ranks; rank++) {
		u64 own = run->matrix[rank * run->ranks + rank].messages;

		result->ends[rank].loopback += own;
		total += own;
	}
	return total;
}

/* The ranks share no clock, so a round lasts as long as the slowest of them took. */
static void add_round(struct rkp_result *result, const struct rkp_run *run)
{
	struct rkp_round *round = &result->rounds[result->nr_rounds++];

	for (u32 rank = 0; rank < run->ranks; rank++) {
		const struct rkp_end_report *end = &run->ends[rank];

		round->elapsed_ns = max(round->elapsed_ns, end->counters.elapsed_ns);
		result->ends[rank].machine_cpu_ns += end->machine_cpu_ns;
		rkp_counters_add(&result->ends[rank].counters, &end->counters);
		rkp_counters_add(&result->total, &end->counters);
		result->page_size = max(result->page_size, end->page_size);
	}
	round->messages = rkp_run_delivered(run);
	if (run->matrix && !result->partial) {
		u64 loopback = take_loopback(result, run);

		add_matrix(result, run);
		round->messages -= min(loopback, round->messages);
	}
	result->messages += round->messages;
	result->elapsed_ns += round->elapsed_ns;
	if (!result->histogram)
		return;
	round->median_ns = rkp_percentile(run->histogram, &run->ends[0].counters, 500);
	rkp_histogram_merge(result->histogram, run->histogram);
}

/* What a comparison is about: the median if messages are timed, or else the rate. */
double rkp_round_figure(const struct rkp_result *result, u32 index)
{
	const struct rkp_round *round = &result->rounds[index];

	return result->histogram ? round->median_ns :
				   rkp_rate((double)round->messages, round->elapsed_ns);
}

static struct json_object *describe_error(const struct rkp_spec *spec, const struct rkp_run *run)
{
	struct rkp_error error = run->culprit->error;
	bool warm_up = error.message < spec->warmup;
	struct json_object *json;

	error.message -= warm_up ? 0 : spec->warmup;
	json = rkp_json_from_record(&rkp_error_record, &error);
	rkp_json_put_u64(json, "rank", run->culprit - run->ends);
	if (run->err.outcome == RKP_FAILED && error.cause != RDMAKPERF_CAUSE_COUNT)
		rkp_json_put_bool(json, "warm_up", warm_up);
	else
		json_object_object_del(json, "message");
	return json;
}

/* A run that failed adds no figures. An interrupted one adds those that it has. */
void rkp_result_add(struct rkp_result *result, const struct rkp_run *run)
{
	struct json_object *end;

	rkp_json_for_each(end, rank, result->endpoints) {
		add_port_counters(rkp_json_get(end, "port_counters") ?:
					  rkp_json_put(end, "port_counters", rkp_json_object()),
				  run->ends[rank].port_counters);
		rkp_json_put_bool(end, "extended_verbs", run->ends[rank].extended);
	}
	result->err = run->err;
	if (run->culprit && run->culprit->error.cause)
		result->error = describe_error(&result->spec, run);

	result->partial = run->err.outcome == RKP_INTERRUPTED && rkp_run_heard_all(run) &&
			  rkp_run_delivered(run);
	if (!run->err.outcome || result->partial)
		add_round(result, run);
}
