// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "report/figures.h"
#include "report/stats.h"

/* The machine's time comes in ticks of 10 ms, and a few of them are no figure. */
#define LEAST_MACHINE_NS (100 * NSEC_PER_MSEC)

/* A rate over fewer steps of the clock could be wrong by more than a tenth. */
#define LEAST_STEPS 10

/* A step that lasts longer than this many readings is not just the cost of one. */
#define READINGS_IN_STEP 8

const char *const rkp_phase_names[RKP_NR_PHASES] = { "map", "register", "post", "wait",
						     "invalidate" };

static bool only_registers(const struct rkp_spec *spec)
{
	return rkp_tests[spec->test].op == RKP_OP_REGISTER;
}

/* As in perftest, a ping-pong's latency is half its round trip. A wait to be sent is not halved. */
static double latency_scale(const struct rkp_spec *spec)
{
	return rkp_tests[spec->test].pattern == RKP_PATTERN_PING_PONG && !spec->rate ? 0.5 : 1;
}

void rkp_put_rates(struct json_object *json, const struct rkp_spec *spec, u64 messages,
		   u64 elapsed_ns)
{
	rkp_json_put_u64(json, "messages", messages);
	rkp_json_put_double(json, "seconds", (double)elapsed_ns / NSEC_PER_SEC);
	rkp_json_put_double(json, "messages_per_s", rkp_rate((double)messages, elapsed_ns));
	rkp_json_put_double(json, "bytes_per_s",
			    only_registers(spec) ?
				    NAN :
				    rkp_rate((double)messages * spec->size, elapsed_ns));
}

void rkp_put_percentiles(struct json_object *latency, const struct rkp_spec *spec,
			 const struct rkp_histogram *histogram, const struct rkp_counters *samples)
{
	static const struct {
		const char *name;
		unsigned int per_mille;
	} percentiles[] = { { "p50", 500 },
			    { "p90", 900 },
			    { "p99", 990 },
			    { "p999", 999 },
			    { "max", 1000 } };

	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		rkp_json_put_double(latency, percentiles[i].name,
				    latency_scale(spec) * rkp_percentile(histogram, samples,
									 percentiles[i].per_mille));
}

/*
 * The shortest time that the clock can measure. A clock that moves on between any two readings
 * has no such limit, as its measured step is only the cost of a reading.
 */
static double shortest_time(const struct rkp_result *result, const struct rkp_counters *counters)
{
	bool stood_still = counters->samples && !counters->min_ns;

	if (!stood_still && result->clock_step_ns <= READINGS_IN_STEP * counters->clock_ns)
		return 0;
	/* A sample of one step may come out a little less, by its bucket. */
	return 0.99 * (double)result->clock_step_ns;
}

static double if_measured(double ns, const struct rkp_result *result,
			  const struct rkp_counters *counters)
{
	return ns < shortest_time(result, counters) ? NAN : ns;
}

void rkp_drop_unmeasured(struct json_object *latency, const struct rkp_result *result,
			 const struct rkp_counters *counters)
{
	if (!latency)
		return;
	json_object_object_foreach(latency, key, value)
		if (isnan(if_measured(rkp_json_to_double(value), result, counters)))
			rkp_json_put(latency, key, NULL);
}

static const char *latency_kind(const struct rkp_spec *spec)
{
	if (spec->rate)
		return "from_due";
	if (only_registers(spec))
		return "registration";
	return latency_scale(spec) < 1 ? "half_round_trip" : "round_trip";
}

static void put_latency(struct json_object *json, const struct rkp_result *result)
{
	const struct rkp_counters *samples = &result->ends[0].counters;
	double scale = latency_scale(&result->spec);
	struct json_object *latency;

	rkp_json_put_text(json, "latency_kind", latency_kind(&result->spec));
	latency = rkp_json_put(json, "latency_ns", rkp_json_object());
	rkp_json_put_double(latency, "min", scale * (double)samples->min_ns);
	rkp_put_percentiles(latency, &result->spec, result->histogram, samples);
	rkp_json_put_double(latency, "max", scale * (double)samples->max_ns);
	rkp_json_put_double(latency, "mean", scale * rkp_mean(samples));
	rkp_json_put_double(latency, "stdev", scale * rkp_deviation(samples));
	rkp_drop_unmeasured(latency, result, samples);
}

static void put_histogram(struct json_object *json, const struct rkp_result *result)
{
	struct json_object *buckets = rkp_json_put(json, "histogram", rkp_json_array());

	for (u32 i = 0; i < RKP_NR_BUCKETS; i++) {
		struct json_object *pair;

		if (!result->histogram->counts[i])
			continue;
		pair = rkp_nofail(json_object_new_array_ext(2));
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

		rkp_put_rates(entry, &result->spec, round->messages, round->elapsed_ns);
		if (result->histogram)
			rkp_json_put_double(entry, "p50_ns",
					    if_measured(latency_scale(&result->spec) *
								round->median_ns,
							result, &result->ends[0].counters));
		if (result->partial && i + 1 == result->nr_rounds)
			rkp_json_put_bool(entry, "partial", true);
		rkp_json_append(rounds, entry);
	}
}

/* What a rank's costs are spread over: in a flood its own messages, or else the test's. */
static u64 messages_at(const struct rkp_result *result, size_t rank)
{
	if (rkp_tests[result->spec.test].flood)
		return result->ends[rank].counters.sent;
	return result->spec.bidirectional ? result->total.sent : result->ends[0].counters.sent;
}

/* The time is from the greeting to the end, so the warm-up's messages count too. */
static void put_costs(struct json_object *end, const struct rkp_result *result, size_t rank)
{
	const struct rkp_end_sums *sums = &result->ends[rank];
	struct json_object *cost = rkp_json_put(end, "cpu_ns_per_message", rkp_json_object());
	/* In softirq or a workqueue, the job's thread only waits. */
	u64 thread_ns = result->spec.poll > RDMAKPERF_POLL_EVENT ? 0 : sums->counters.cpu_ns;
	u64 machine_ns = result->partial ? 0 : sums->machine_cpu_ns;
	u64 span_ns = sums->counters.elapsed_ns ?: result->elapsed_ns;
	double messages = (double)messages_at(result, rank);

	rkp_json_put_double(cost, "thread", thread_ns ? (double)thread_ns / messages : NAN);
	rkp_json_put_double(cost, "machine",
			    machine_ns >= LEAST_MACHINE_NS ? (double)machine_ns / messages : NAN);
	if (thread_ns && span_ns)
		rkp_json_put_double(end, "cpu_share",
				    fmin((double)thread_ns / (double)span_ns /
						 (double)rkp_json_length(rkp_json_get(end, "cpus")),
					 1));
	rkp_json_put_u64(end, "clock_ns", sums->counters.clock_ns);
}

/* A stream's losses are counted by its target, and a ping-pong's by its initiator. */
static void put_directions(const struct rkp_result *result)
{
	struct json_object *end;

	rkp_json_for_each(end, rank, result->endpoints) {
		const struct rkp_counters *own = &result->ends[rank].counters;
		u64 lost = result->ends[rkp_test_is_latency(result->spec.test) ? rank : !rank]
				   .counters.lost;
		u64 uncounted = lost + result->ends[rank].loopback;

		put_costs(end, result, rank);
		if (result->datatype)
			rkp_json_put_u64(end, "bounced_messages", own->bounced);
		if (own->stopped_ns)
			rkp_json_put_u64(end, "stopped_ns", own->stopped_ns);
		if (own->elapsed_ns)
			rkp_put_rates(end, &result->spec,
				      own->messages - min(uncounted, own->messages),
				      own->elapsed_ns);
	}
}

static void put_breakdown(struct json_object *json, const struct rkp_counters *own)
{
	const u64 sums[RKP_NR_PHASES] = { own->map_ns, own->register_ns, own->post_ns, own->wait_ns,
					  own->invalidate_ns };
	struct json_object *times = rkp_json_put(json, "breakdown_ns", rkp_json_object());

	for (int phase = 0; phase < RKP_NR_PHASES; phase++)
		rkp_json_put_double(times, rkp_phase_names[phase],
				    sums[phase] ? (double)sums[phase] / (double)own->messages :
						  NAN);
}

static void put_loopback(struct json_object *json, const struct rkp_result *result)
{
	u64 messages = 0;

	for (u32 rank = 0; rank < result->spec.ranks; rank++)
		messages += result->ends[rank].loopback;
	rkp_put_rates(rkp_json_put(json, "loopback", rkp_json_object()), &result->spec, messages,
		      result->elapsed_ns);
}

void rkp_put_figures(struct json_object *json, const struct rkp_result *result)
{
	double round_ns = (double)result->elapsed_ns / result->nr_rounds;

	rkp_put_rates(json, &result->spec, result->messages, result->elapsed_ns);
	if (round_ns < LEAST_STEPS * shortest_time(result, &result->ends[0].counters)) {
		rkp_json_put(json, "messages_per_s", NULL);
		rkp_json_put(json, "bytes_per_s", NULL);
	}
	if (result->matrix && !result->spec.no_self)
		put_loopback(json, result);
	if (result->spec.conn.connection != RDMAKPERF_TRANSPORT_RC)
		rkp_json_put_u64(json, "lost", result->total.lost);
	if (result->page_size)
		rkp_json_put_u64(json, "mr_page_size", result->page_size);
	put_directions(result);
	put_rounds(json, result);
	if (result->spec.io.breakdown)
		put_breakdown(json, &result->ends[0].counters);
	if (result->matrix)
		rkp_json_put(json, "matrix",
			     rkp_matrix_to_json(result->matrix, result->spec.ranks));
	if (result->histogram && result->ends[0].counters.samples) {
		put_latency(json, result);
		put_histogram(json, result);
	}
}
