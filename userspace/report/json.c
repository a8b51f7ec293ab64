// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turns the typed results into the JSON that Documentation/results.schema.json describes. */
#include <math.h>

#include "engine/verify/datatype.h"
#include "report/document.h"

/* The machine's CPU time comes in ticks of 10 ms, and a few ticks are too coarse to report. */
#define MIN_MACHINE_NS (100 * NSEC_PER_MSEC)

/* A rate over fewer steps of the clock could be wrong by more than a tenth. */
#define MIN_CLOCK_STEPS 10

/* Pairs that share a NIC differ by tens of percent, so only one below half the median is slow. */
#define SLOW_FRACTION 0.5
#define MAX_SLOW_PAIRS 1000

static const struct rkp_field host_fields[] = {
	[RKP_A_FIRST] = RKP_FIELD(rkp_host, name, RKP_NAME),
	RKP_FIELD(rkp_host, kernel, RKP_NAME),
	RKP_FIELD(rkp_host, cpu, RKP_NAME),
	RKP_FIELD(rkp_host, emulated_cpu, RKP_FLAG),
	RKP_FIELD(rkp_host, clock_source, RKP_NAME),
	RKP_FIELD(rkp_host, governor, RKP_NAME),
	RKP_FIELD(rkp_host, version, RKP_NAME),
	RKP_FIELD(rkp_host, clock_step_ns, RKP_NUMBER),
	RKP_FIELD(rkp_host, scheduling, RKP_NAME),
	RKP_FIELD(rkp_host, instruction_clock, RKP_FLAG),
};

const struct rkp_record rkp_host_record = RKP_RECORD(rkp_host, host_fields);

const char *const rkp_phase_names[RKP_NR_PHASES] = {
	"map", "register", "post", "wait", "invalidate",
};

const char *const rkp_setup_keys[RKP_NR_SETUP_STEPS] = { "open", "connect", "register", "close" };

static const char *const percentile_keys[RKP_NR_PERCENTILES] = {
	"p50", "p90", "p99", "p999", "max",
};

/* The speed of a device that corrupts data is not reported. */
static bool has_measurements(const struct rkp_result *result)
{
	return result->nr_rounds && result->err.outcome != RKP_FAILED;
}

static void put_rates(struct json_object *json, const struct rkp_spec *spec, u64 messages,
		      u64 elapsed_ns)
{
	double bytes = rkp_spec_test(spec)->no_data ? NAN : (double)messages * spec->size;

	rkp_json_put_u64(json, "messages", messages);
	rkp_json_put_double(json, "seconds", (double)elapsed_ns / NSEC_PER_SEC);
	rkp_json_put_double(json, "messages_per_s", rkp_rate((double)messages, elapsed_ns));
	rkp_json_put_double(json, "bytes_per_s", rkp_rate(bytes, elapsed_ns));
}

static void put_memory(struct json_object *memory, const char *key,
		       const struct rkp_memory_info *info)
{
	static const char *const transfer_names[] = {
		[RKP_TRANSFER_DIRECT] = "direct",
		[RKP_TRANSFER_STAGED] = "staged",
		[RKP_TRANSFER_BOUNCED] = "bounced",
	};
	struct json_object *json;

	if (info->transfer == RKP_TRANSFER_NONE)
		return;
	json = rkp_json_put(memory, key, rkp_json_object());
	rkp_json_put_text(json, "kind", info->kind);
	rkp_json_put_text(json, "provider", info->allocator);
	rkp_json_put_text(json, "path", transfer_names[info->transfer]);
	if (info->gpu && *info->gpu)
		rkp_json_put_text(json, "gpu", info->gpu);
	if (info->registration)
		rkp_json_put_text(json, "registration", info->registration);
}

static void put_numbers(struct json_object *json, const char *key, const struct rkp_cpu_list *list)
{
	json = rkp_json_put(json, key, rkp_json_array());
	for (u32 i = 0; i < list->count; i++)
		rkp_json_append(json, json_object_new_uint64(list->cpus[i]));
}

static void put_handler(struct json_object *ep, const struct rkp_rank_totals *totals)
{
	if (totals->vectors.count)
		put_numbers(ep, "comp_vectors", &totals->vectors);
	if (!totals->counters.events)
		return;
	put_numbers(ep, "handler_cpus", &totals->handler_cpus);
	rkp_json_put_double(
		ep, "handler_on_lane_cpu",
		fmin((double)totals->counters.local_events / (double)totals->counters.events, 1));
}

static void put_rank_measurements(struct json_object *ep, const struct rkp_result *result, u32 rank)
{
	struct json_object *cost = rkp_json_put(ep, "cpu_ns_per_message", rkp_json_object());
	const struct rkp_counters *counters = &result->ranks[rank].counters;
	const struct rkp_spec *spec = &result->spec;
	/* When a softirq or a workqueue polls, the job's thread only waits. */
	double thread_ns = rkp_poll_calls_back(spec->poll) ? 0 : (double)counters->cpu_ns;
	double machine_ns = result->partial ? 0 : (double)result->ranks[rank].machine_cpu_ns;
	double elapsed_ns = (double)(counters->elapsed_ns ?: result->elapsed_ns);
	double sent = (double)result->ranks[0].counters.sent;
	u64 uncounted = result->ranks[rank].loopback;

	/* CPU time runs from the handshake to the end, so the warm-up's messages count too. */
	if (rkp_spec_test(spec)->flood)
		sent = (double)counters->sent;
	else if (spec->bidirectional)
		sent = (double)result->total.sent;
	rkp_json_put_double(cost, "thread", thread_ns ? thread_ns / sent : NAN);
	rkp_json_put_double(cost, "machine",
			    machine_ns >= MIN_MACHINE_NS ? machine_ns / sent : NAN);
	if (thread_ns && elapsed_ns)
		rkp_json_put_double(ep, "cpu_share",
				    fmin(thread_ns / elapsed_ns / result->info[rank].nr_cpus, 1));

	put_handler(ep, &result->ranks[rank]);
	if (counters->peak_ns)
		rkp_json_put_double(ep, "peak_messages_per_s",
				    rkp_rate((double)counters->peak_messages, counters->peak_ns));
	rkp_json_put_u64(ep, "clock_ns", counters->clock_ns);
	if (result->datatype)
		rkp_json_put_u64(ep, "bounced_messages", counters->bounced);
	if (counters->stopped_ns)
		rkp_json_put_u64(ep, "stopped_ns", counters->stopped_ns);

	/* In a latency test the initiator counts its own losses, and otherwise its target does. */
	if (rkp_test_is_latency(spec->test))
		uncounted += counters->lost;
	else
		uncounted += result->ranks[rank ? 0 : 1].counters.lost;
	if (counters->elapsed_ns)
		put_rates(ep, spec, counters->messages - min(uncounted, counters->messages),
			  counters->elapsed_ns);
}

struct json_object *rkp_endpoint_to_json(const struct rkp_result *result, u32 rank)
{
	static const char *const unpublished[] = { "ifindex", "active", "max_message" };
	const struct rkp_rank_totals *totals = &result->ranks[rank];
	const struct rkp_rank_info *info = &result->info[rank];
	struct json_object *ep = rkp_port_to_json(&info->port), *json;

	for (size_t i = 0; i < ARRAY_SIZE(unpublished); i++)
		json_object_object_del(ep, unpublished[i]);
	rkp_put_link(ep, info);
	rkp_json_put_u64(ep, "rank", rank);
	rkp_json_put_u64(ep, "host", info->host);
	rkp_json_put_text(ep, "backend", info->backend);
	json = rkp_json_put(ep, "cpus", rkp_json_array());
	for (u32 i = 0; i < info->nr_cpus; i++)
		rkp_json_append(json, json_object_new_uint64(info->cpus[i]));
	if (info->unmatched)
		rkp_json_put_text(ep, "unmatched", info->unmatched);

	if (info->has_valid_spec) {
		rkp_json_put_bool(ep, "polls", info->polls);
		rkp_json_put_bool(ep, "packs_source", info->packs_source);
		rkp_json_put_bool(ep, "packs_sink", info->packs_sink);
		rkp_json_put_bool(ep, "opaque_memory", info->opaque_memory);
	}
	if (info->relaxed_ordering)
		rkp_json_put_bool(ep, "relaxed_ordering", true);
	rkp_put_quirks(ep, info);
	if (info->describes_memory) {
		json = rkp_json_put(ep, "memory", rkp_json_object());
		put_memory(json, "send", &info->send_memory);
		put_memory(json, "recv", &info->recv_memory);
	}

	if (result->nr_runs) {
		json = rkp_json_put(ep, "port_counters", rkp_json_object());
		for (u32 i = 0; i < totals->port_counters.count; i++)
			rkp_json_put_u64(json, totals->port_counters.items[i].name,
					 totals->port_counters.items[i].value);
		rkp_json_put_bool(ep, "extended_verbs", totals->extended_verbs);
	}
	if (has_measurements(result))
		put_rank_measurements(ep, result, rank);
	return ep;
}

struct pair_rate {
	double rate;
	u32 index; /* in the matrix */
};

static int cmp_pair_rates(const void *left, const void *right)
{
	const struct pair_rate *a = left, *b = right;

	if (a->rate != b->rate)
		return a->rate < b->rate ? -1 : 1;
	return (int)(a->index - b->index);
}

static double cell_rate(const struct rkp_cell *cell)
{
	return rkp_rate((double)cell->messages, cell->elapsed_ns);
}

static void put_slow_pairs(struct json_object *json, const struct rkp_cell *matrix, u32 nr_ranks)
{
	struct pair_rate *pairs = rkp_nofail(calloc((size_t)nr_ranks * nr_ranks, sizeof(*pairs)));
	size_t count = 0, nr_slow = 0;
	struct json_object *list;
	double median = NAN;

	/* The diagonal is each device's loopback, which says nothing about the network. */
	for (u32 i = 0; i < nr_ranks * nr_ranks; i++)
		if (i / nr_ranks != i % nr_ranks && matrix[i].elapsed_ns)
			pairs[count++] = (struct pair_rate){ cell_rate(&matrix[i]), i };
	qsort(pairs, count, sizeof(*pairs), cmp_pair_rates);
	if (count)
		median = (pairs[(count - 1) / 2].rate + pairs[count / 2].rate) / 2;
	while (nr_slow < count && pairs[nr_slow].rate < SLOW_FRACTION * median)
		nr_slow++;

	rkp_json_put_double(json, "median_messages_per_s", median);
	rkp_json_put_double(json, "slow_below_messages_per_s", SLOW_FRACTION * median);
	list = rkp_json_put(json, "slow_pairs", rkp_json_array());
	for (size_t i = 0; i < min(nr_slow, MAX_SLOW_PAIRS); i++) {
		struct json_object *entry = rkp_json_append(list, rkp_json_object());

		rkp_json_put_u64(entry, "from", pairs[i].index / nr_ranks);
		rkp_json_put_u64(entry, "to", pairs[i].index % nr_ranks);
		rkp_json_put_double(entry, "messages_per_s", pairs[i].rate);
	}
	rkp_json_put_u64(json, "slow_count", nr_slow);
	free(pairs);
}

static void put_matrix(struct json_object *json, const struct rkp_cell *cell, u32 nr_ranks)
{
	struct json_object *counts, *rates;

	json = rkp_json_put(json, "matrix", rkp_json_object());
	put_slow_pairs(json, cell, nr_ranks);
	counts = rkp_json_put(json, "messages", rkp_json_array());
	rates = rkp_json_put(json, "messages_per_s", rkp_json_array());
	for (u32 from = 0; from < nr_ranks; from++) {
		struct json_object *count_row = json_object_new_array_ext((int)nr_ranks);
		struct json_object *rate_row = json_object_new_array_ext((int)nr_ranks);

		rkp_json_append(counts, count_row);
		rkp_json_append(rates, rate_row);
		for (u32 to = 0; to < nr_ranks; to++, cell++) {
			rkp_json_append(count_row, json_object_new_uint64(cell->messages));
			if (cell->elapsed_ns)
				rkp_json_append(rate_row, json_object_new_double(cell_rate(cell)));
			else if (json_object_array_add(rate_row, NULL))
				rkp_nofail(NULL);
		}
	}
}

static const char *latency_kind(const struct rkp_spec *spec)
{
	if (spec->rate)
		return "from_due";
	if (rkp_spec_test(spec)->no_data)
		return "registration";
	if (rkp_spec_test(spec)->pattern == RKP_PATTERN_BANDWIDTH)
		return "at_depth";
	return rkp_latency_scale(spec) < 1 ? "half_round_trip" : "round_trip";
}

static void put_time(struct json_object *json, const char *key, const struct rkp_result *result,
		     double ns)
{
	rkp_json_put_double(json, key,
			    rkp_reported_latency(result, &result->ranks[0].counters, ns));
}

static void put_latency(struct json_object *json, const struct rkp_result *result)
{
	const struct rkp_counters *samples = &result->ranks[0].counters;
	double scale = rkp_latency_scale(&result->spec);
	struct json_object *latency, *buckets;

	rkp_json_put_text(json, "latency_kind", latency_kind(&result->spec));
	latency = rkp_json_put(json, "latency_ns", rkp_json_object());
	put_time(latency, "min", result, (double)samples->min_ns);
	for (int i = 0; i < RKP_NR_PERCENTILES; i++)
		put_time(latency, percentile_keys[i], result,
			 rkp_percentile(result->histogram, samples, rkp_per_milles[i]));
	/* The exact maximum replaces that of the histogram. */
	put_time(latency, "max", result, (double)samples->max_ns);
	put_time(latency, "mean", result, rkp_mean(samples));
	put_time(latency, "stdev", result, rkp_stdev(samples));

	buckets = rkp_json_put(json, "histogram", rkp_json_array());
	for (u32 i = 0; i < RKP_NR_BUCKETS; i++) {
		struct json_object *pair;

		if (!result->histogram->counts[i])
			continue;
		pair = rkp_json_append(buckets, json_object_new_array_ext(2));
		rkp_json_append(pair, json_object_new_double(scale * (double)rkp_bucket_middle(i)));
		rkp_json_append(pair, json_object_new_uint64(result->histogram->counts[i]));
	}
}

/* These are the means over the client's jobs. A back end may lack a step, and a module all. */
static void put_setup(struct json_object *json, const struct rkp_result *result)
{
	const struct rkp_counters *client = &result->ranks[0].counters;
	const u64 sums[RKP_NR_SETUP_STEPS] = { client->open_ns, client->connect_ns,
					       client->memory_ns, client->close_ns };
	double jobs = (double)result->nr_rounds * result->spec.lanes;

	if (!client->open_ns)
		return;
	json = rkp_json_put(json, "setup_ns", rkp_json_object());
	for (int i = 0; i < RKP_NR_SETUP_STEPS; i++)
		rkp_json_put_double(json, rkp_setup_keys[i],
				    sums[i] ? (double)sums[i] / jobs : NAN);
}

static void put_ios(struct json_object *json, const struct rkp_result *result)
{
	const struct rkp_test *test = rkp_spec_test(&result->spec);
	u64 reads = min(result->ranks[0].counters.reads, result->messages);

	if (test->registers && !test->no_data)
		rkp_json_put_double(json, "iops", rkp_json_get_double(json, "messages_per_s"));
	if (!test->mixes)
		return;
	rkp_json_put_u64(json, "reads", reads);
	rkp_json_put_u64(json, "writes", result->messages - reads);
}

static void put_measurements(struct json_object *json, const struct rkp_result *result)
{
	const struct rkp_counters *client = &result->ranks[0].counters;
	double round_ns = (double)result->elapsed_ns / result->nr_rounds;
	const struct rkp_spec *spec = &result->spec;
	struct json_object *rounds;

	put_rates(json, spec, result->messages, result->elapsed_ns);
	if (round_ns < MIN_CLOCK_STEPS * rkp_shortest_time(result, client)) {
		rkp_json_put(json, "messages_per_s", NULL);
		rkp_json_put(json, "bytes_per_s", NULL);
	}
	rkp_put_link_share(json, result);
	if (result->matrix && !spec->no_self) {
		u64 loopback = 0;

		for (u32 rank = 0; rank < spec->ranks; rank++)
			loopback += result->ranks[rank].loopback;
		put_rates(rkp_json_put(json, "loopback", rkp_json_object()), spec, loopback,
			  result->elapsed_ns);
	}
	if (!rkp_spec_transport(spec)->reliable)
		rkp_json_put_u64(json, "lost", result->total.lost);
	if (result->page_size)
		rkp_json_put_u64(json, "mr_page_size", result->page_size);

	put_ios(json, result);
	put_setup(json, result);
	rounds = rkp_json_put(json, "rounds", rkp_json_array());
	for (u32 i = 0; i < result->nr_rounds; i++) {
		const struct rkp_round *round = &result->rounds[i];
		struct json_object *entry = rkp_json_append(rounds, rkp_json_object());

		put_rates(entry, spec, round->messages, round->elapsed_ns);
		if (result->histogram)
			put_time(entry, "p50_ns", result, round->median_ns);
		if (result->partial && i + 1 == result->nr_rounds)
			rkp_json_put_bool(entry, "partial", true);
	}

	if (spec->io.breakdown) {
		struct json_object *times = rkp_json_put(json, "breakdown_ns", rkp_json_object());
		const u64 sums[RKP_NR_PHASES] = { client->map_ns, client->register_ns,
						  client->post_ns, client->wait_ns,
						  client->invalidate_ns };

		for (int i = 0; i < RKP_NR_PHASES; i++)
			rkp_json_put_double(times, rkp_phase_names[i],
					    sums[i] ? (double)sums[i] / (double)client->messages :
						      NAN);
	}
	if (result->matrix)
		put_matrix(json, result->matrix, spec->ranks);
	if (result->histogram && client->samples)
		put_latency(json, result);
	rkp_put_costs(json, result);
	rkp_put_profile(json, &result->profile);
}

struct json_object *rkp_interval_to_json(const struct rkp_result *result,
					 const struct rkp_interval *interval)
{
	struct json_object *json = rkp_json_object(), *latency;

	rkp_json_put_u64(json, "round", interval->round);
	rkp_json_put_double(json, "start_s", (double)interval->start_ns / NSEC_PER_SEC);
	put_rates(json, &result->spec, interval->messages, interval->elapsed_ns);
	if (interval->has_latency) {
		latency = rkp_json_put(json, "latency_ns", rkp_json_object());
		for (int i = 0; i < RKP_NR_PERCENTILES; i++)
			rkp_json_put_double(latency, percentile_keys[i], interval->latency_ns[i]);
	}
	return json;
}

/* A variant is named by the value of one varied option, by all of several, or by its back end. */
static const char *variant_name(const char *backend, const char *varied)
{
	if (!varied)
		return backend;
	return rkp_split_varied(varied).count > 1 ? varied : strchr(varied, '=') + 1;
}

struct json_object *rkp_result_to_json(const struct rkp_result *result, u64 id)
{
	struct json_object *json = rkp_json_object(), *endpoints, *part;
	bool wrong_data = result->err.outcome == RKP_FAILED;
	const struct rkp_spec *spec = &result->spec;
	struct rkp_element element;

	rkp_json_put_u64(json, "id", id);
	rkp_json_put_text(json, "test", rkp_test_names[spec->test]);
	rkp_json_put_text(json, "backend", result->backend);
	rkp_json_put_text(json, "variant", variant_name(result->backend, result->varied));
	if (result->varied)
		rkp_json_put_text(json, "varied", result->varied);
	rkp_json_put_u64(json, "size", spec->size);
	if (result->datatype) {
		rkp_json_put_text(json, "datatype", result->datatype);
		if (rkp_element_init(&element, spec))
			rkp_json_put_u64(json, "count", spec->size / element.bytes);
	}
	if (result->info && result->info[0].instruction_clock)
		rkp_json_put_bool(json, "instruction_clock", true);
	if (result->peer)
		rkp_json_put_text(json, "peer", result->peer);
	rkp_json_put_err(json, &result->err);
	if (result->error.cause) {
		struct rkp_error error = result->error;
		bool warm_up = error.message < spec->warmup;

		if (!warm_up)
			error.message -= spec->warmup;
		part = rkp_json_put(json, "error", rkp_json_from_record(&rkp_error_record, &error));
		rkp_json_put_u64(part, "rank", result->error_rank);
		if (wrong_data && error.cause != RDMAKPERF_CAUSE_COUNT)
			rkp_json_put_bool(part, "warm_up", warm_up);
		else
			json_object_object_del(part, "message");
	}

	endpoints = rkp_json_put(json, "endpoints", rkp_json_array());
	for (u32 rank = 0; result->info && rank < (result->peer ? 1 : spec->ranks); rank++)
		rkp_json_append(endpoints, rkp_endpoint_to_json(result, rank));
	rkp_json_put(json, "spec", rkp_json_from_record(&rkp_spec_record, spec));

	if (result->nr_rounds || wrong_data) {
		rkp_json_put_bool(json, "emulated",
				  spec->atomic.emulate || rkp_spec_needs_target_cpu(spec));
		rkp_json_put_bool(json, "pipelined", rkp_spec_is_pipelined(spec));
		rkp_json_put_bool(json, "packed",
				  rkp_any_has(endpoints, "packs_source") ||
					  rkp_any_has(endpoints, "packs_sink"));
		rkp_json_put_bool(json, "payloads_unchecked",
				  rkp_any_has(endpoints, "opaque_memory"));
		part = rkp_json_put(json, "checked", rkp_json_object());
		rkp_json_put_u64(part, "immediates", result->total.immediates);
		rkp_json_put_u64(part, "payloads", result->total.payloads);
		rkp_json_put_u64(part, "errors", wrong_data ? 1 : 0);
	}
	if (has_measurements(result))
		put_measurements(json, result);
	rkp_put_dead_pairs(json, result);
	/* Intervals are kept after an error too, because they may show it coming. */
	if (result->nr_intervals && !wrong_data) {
		const struct rkp_interval *worst = &result->worst_interval;
		u64 kept = min(result->nr_intervals, RKP_MAX_INTERVALS);

		part = rkp_json_put(json, "intervals", rkp_json_array());
		for (u64 i = 0; i < kept; i++)
			rkp_json_append(part, rkp_interval_to_json(result, &result->intervals[i]));
		rkp_json_put_u64(json, "intervals_left_out", result->nr_intervals - kept);
		rkp_json_put(json, "worst_interval",
			     worst->elapsed_ns ? rkp_interval_to_json(result, worst) : NULL);
	}
	return json;
}

void rkp_report_add_variant(struct rkp_report *report, const char *backend, const char *varied)
{
	rkp_json_append(rkp_json_get(report->doc, "variants"),
			rkp_json_text(variant_name(backend, varied)));
}

void rkp_report_add_host(struct rkp_report *report, const struct rkp_host *host)
{
	rkp_json_append(rkp_json_get(report->doc, "hosts"),
			rkp_json_from_record(&rkp_host_record, host));
}
