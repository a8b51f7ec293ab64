// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Adds the runs and the intervals of a point to its typed result. */
#include <math.h>

#include "report/document.h"

/* A step longer than this many clock readings is the clock's resolution, and not their cost. */
#define READINGS_IN_STEP 8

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
	sum->paused += more->paused;
	sum->reads += more->reads;
	sum->open_ns += more->open_ns;
	sum->connect_ns += more->connect_ns;
	sum->memory_ns += more->memory_ns;
	sum->close_ns += more->close_ns;
	sum->events += more->events;
	sum->local_events += more->local_events;
	sum->arrivals += more->arrivals;
	sum->peak_messages += more->peak_messages;
	sum->peak_ns += more->peak_ns;
	rkp_add_squares(sum, more->squares_high, more->squares_low);
}

void rkp_cpu_list_add(struct rkp_cpu_list *list, u32 cpu)
{
	for (u32 i = 0; i < list->count; i++)
		if (list->cpus[i] == cpu)
			return;
	if (list->count < ARRAY_SIZE(list->cpus))
		list->cpus[list->count++] = cpu;
}

void rkp_histogram_merge(struct rkp_histogram *sum, const struct rkp_histogram *more)
{
	for (u32 i = 0; i < RKP_NR_BUCKETS; i++)
		sum->counts[i] += more->counts[i];
}

static struct rkp_port_counter *find_counter(const struct rkp_port_counters *counters,
					     const char *name)
{
	for (u32 i = 0; i < counters->count; i++)
		if (!strcmp(counters->items[i].name, name))
			return &counters->items[i];
	return NULL;
}

void rkp_port_counters_add(struct rkp_port_counters *counters, const char *name, u64 value)
{
	struct rkp_port_counter new = { .value = value }, *old;

	rkp_copy_printable(new.name, sizeof(new.name), name);
	old = find_counter(counters, new.name);
	if (old) {
		old->value += value;
	} else if (counters->count < RKP_MAX_PORT_COUNTERS) {
		counters->items =
			rkp_nofail(reallocarray(counters->items, counters->count + 1, sizeof(new)));
		counters->items[counters->count++] = new;
	}
}

u64 rkp_port_counters_get(const struct rkp_port_counters *counters, const char *name)
{
	const struct rkp_port_counter *counter = find_counter(counters, name);

	return counter ? counter->value : 0;
}

void rkp_port_counters_release(struct rkp_port_counters *counters)
{
	free(counters->items);
	*counters = (struct rkp_port_counters){};
}

static struct rkp_cell *alloc_matrix(const struct rkp_spec *spec)
{
	return rkp_nofail(calloc((size_t)spec->ranks * spec->ranks, sizeof(struct rkp_cell)));
}

void rkp_run_init(struct rkp_run *run, const struct rkp_spec *spec)
{
	*run = (struct rkp_run){ .nr_ranks = spec->ranks };
	run->ranks = rkp_nofail(calloc(run->nr_ranks, sizeof(*run->ranks)));
	if (rkp_spec_test(spec)->flood)
		run->matrix = alloc_matrix(spec);
}

void rkp_run_release(struct rkp_run *run)
{
	for (u32 rank = 0; rank < run->nr_ranks; rank++)
		rkp_port_counters_release(&run->ranks[rank].port_counters);
	free(run->ranks);
	free(run->matrix);
}

bool rkp_run_has_all_results(const struct rkp_run *run)
{
	for (u32 rank = 0; rank < run->nr_ranks; rank++)
		if (!run->ranks[rank].received)
			return false;
	return true;
}

u64 rkp_run_delivered(const struct rkp_run *run)
{
	u64 sent = 0, lost = 0;

	for (u32 rank = 0; rank < run->nr_ranks; rank++) {
		sent += run->ranks[rank].counters.messages;
		lost += run->ranks[rank].counters.lost;
	}
	return sent > lost ? sent - lost : 0;
}

void rkp_result_init(struct rkp_result *result)
{
	const struct rkp_spec *spec = &result->spec;

	result->ranks = rkp_nofail(calloc(spec->ranks, sizeof(*result->ranks)));
	result->rounds = rkp_nofail(calloc(result->planned_rounds, sizeof(*result->rounds)));
	if (rkp_spec_has_samples(spec))
		result->histogram = rkp_nofail(calloc(1, sizeof(*result->histogram)));
}

void rkp_result_release(struct rkp_result *result)
{
	const struct rkp_spec *spec = &result->spec;

	for (u32 rank = 0; rank < spec->ranks; rank++) {
		rkp_port_counters_release(&result->ranks[rank].port_counters);
		free(result->ranks[rank].costs);
	}
	free(result->profile.symbols);
	free(result->intervals);
	free(result->histogram);
	free(result->matrix);
	free(result->ranks);
	free(result->rounds);
	free(result->info);
}

static void add_costs(struct rkp_result *result, const struct rkp_run *run, struct rkp_round *round)
{
	bool paused = rkp_spec_has_one_initiator(&result->spec);

	for (u32 rank = 0; rank < run->nr_ranks; rank++) {
		const struct rkp_rank_result *one = &run->ranks[rank];
		struct rkp_costs **costs = &result->ranks[rank].costs;

		round->observed_messages += paused ? one->counters.messages : one->counters.sent;
		if (!one->costs.measured)
			continue;
		if (!*costs)
			*costs = rkp_nofail(calloc(result->planned_rounds, sizeof(**costs)));
		(*costs)[round - result->rounds] = one->costs;
	}
}

static void add_round(struct rkp_result *result, const struct rkp_run *run)
{
	struct rkp_round *round = &result->rounds[result->nr_rounds++];

	for (u32 rank = 0; rank < run->nr_ranks; rank++) {
		const struct rkp_rank_result *one = &run->ranks[rank];

		/* The ranks share no clock, so a round lasts as long as the slowest took. */
		round->elapsed_ns = max(round->elapsed_ns, one->counters.elapsed_ns);
		result->ranks[rank].machine_cpu_ns += one->machine_cpu_ns;
		rkp_counters_add(&result->ranks[rank].counters, &one->counters);
		rkp_counters_add(&result->total, &one->counters);
		result->ranks[rank].vectors = one->vectors;
		for (u32 i = 0; i < one->handler_cpus.count; i++)
			rkp_cpu_list_add(&result->ranks[rank].handler_cpus,
					 one->handler_cpus.cpus[i]);
		result->page_size = max(result->page_size, one->page_size);
	}
	add_costs(result, run, round);
	round->messages = rkp_run_delivered(run);
	if (run->matrix && !result->partial) {
		if (!result->matrix)
			result->matrix = alloc_matrix(&result->spec);
		for (u32 i = 0; i < run->nr_ranks * run->nr_ranks; i++) {
			result->matrix[i].messages += run->matrix[i].messages;
			result->matrix[i].elapsed_ns += run->matrix[i].elapsed_ns;
		}
		/* What a rank sent to itself never reached the link. */
		for (u32 rank = 0; rank < run->nr_ranks; rank++) {
			u64 loopback = run->matrix[rank * run->nr_ranks + rank].messages;

			result->ranks[rank].loopback += loopback;
			round->messages -= min(loopback, round->messages);
		}
	}
	result->messages += round->messages;
	result->elapsed_ns += round->elapsed_ns;

	if (result->histogram) {
		round->median_ns = rkp_percentile(run->histogram, &run->ranks[0].counters, 500);
		rkp_histogram_merge(result->histogram, run->histogram);
	}
}

/* A run that failed adds no round. An interrupted run adds what it has measured. */
void rkp_result_add_run(struct rkp_result *result, const struct rkp_run *run)
{
	result->nr_runs++;
	if (run->size)
		result->spec.size = run->size;
	for (u32 rank = 0; rank < run->nr_ranks; rank++) {
		const struct rkp_port_counters *counters = &run->ranks[rank].port_counters;

		for (u32 i = 0; i < counters->count; i++)
			rkp_port_counters_add(&result->ranks[rank].port_counters,
					      counters->items[i].name, counters->items[i].value);
		result->ranks[rank].extended_verbs = run->ranks[rank].extended_verbs;
	}

	result->err = run->err;
	if (run->failed_rank) {
		result->error = run->failed_rank->error;
		result->error_rank = run->failed_rank - run->ranks;
	}

	result->partial = run->err.outcome == RKP_INTERRUPTED && rkp_run_has_all_results(run) &&
			  rkp_run_delivered(run);
	if (!run->err.outcome || result->partial)
		add_round(result, run);
}

/*
 * As in perftest, a ping-pong's latency is half its round trip. With --rate a sample includes the
 * wait to be sent, which must not be halved.
 */
double rkp_latency_scale(const struct rkp_spec *spec)
{
	return rkp_spec_test(spec)->pattern == RKP_PATTERN_PING_PONG && !spec->rate ? 0.5 : 1;
}

/*
 * Returns the shortest time that rank 0's clock can measure. A clock that advances between any
 * two readings has no such limit, because its measured step is only the cost of a reading.
 */
double rkp_shortest_time(const struct rkp_result *result, const struct rkp_counters *counters)
{
	bool stood_still = counters->samples && !counters->min_ns;
	u64 step_ns = result->info[0].clock_step_ns;

	if (!stood_still && step_ns <= READINGS_IN_STEP * counters->clock_ns)
		return 0;
	/* The histogram's bucket may make a sample of one step a little shorter. */
	return 0.99 * (double)step_ns;
}

/* Returns the latency for a sample of @ns, or NAN if the clock cannot measure it. */
double rkp_reported_latency(const struct rkp_result *result, const struct rkp_counters *counters,
			    double ns)
{
	ns *= rkp_latency_scale(&result->spec);
	return ns < rkp_shortest_time(result, counters) ? NAN : ns;
}

/* Intervals end at multiples of their length, however late the last one ended. */
u64 rkp_interval_remaining(const struct rkp_interval_state *state, const struct rkp_spec *spec,
			   const struct rkp_counters *now)
{
	u64 end = (state->counters.elapsed_ns / spec->interval_ns + 1) * spec->interval_ns;

	return end - min(end, now->elapsed_ns);
}

static double interval_rate(const struct rkp_interval *interval)
{
	return rkp_rate((double)interval->messages, interval->elapsed_ns);
}

bool rkp_result_add_interval(struct rkp_result *result, struct rkp_interval_state *state,
			     const struct rkp_counters *now, const struct rkp_histogram *histogram,
			     struct rkp_interval *interval)
{
	struct rkp_interval *worst = &result->worst_interval;
	const struct rkp_spec *spec = &result->spec;

	if (now->elapsed_ns <= state->counters.elapsed_ns)
		return false;
	*interval = (struct rkp_interval){
		.round = result->nr_rounds,
		.start_ns = state->counters.elapsed_ns,
		.elapsed_ns = now->elapsed_ns - state->counters.elapsed_ns,
		.messages = now->messages - state->counters.messages,
	};
	state->counters = *now;

	if (histogram) {
		struct rkp_histogram *added = &state->histogram;
		struct rkp_counters samples = { .max_ns = U64_MAX };

		for (u32 i = 0; i < RKP_NR_BUCKETS; i++) {
			added->counts[i] = histogram->counts[i] - added->counts[i];
			samples.samples += added->counts[i];
		}
		interval->has_latency = samples.samples;
		for (int i = 0; i < RKP_NR_PERCENTILES; i++) {
			double ns = rkp_percentile(added, &samples, rkp_per_milles[i]);

			interval->latency_ns[i] = rkp_reported_latency(result, now, ns);
		}
		state->histogram = *histogram;
	}

	/* The remainder at the end of a round may be too short to count as the worst. */
	if (2 * interval->elapsed_ns >= spec->interval_ns &&
	    (!worst->elapsed_ns || interval_rate(interval) < interval_rate(worst)))
		*worst = *interval;

	if (!result->intervals)
		result->intervals = rkp_nofail(calloc(RKP_MAX_INTERVALS, sizeof(*interval)));
	if (result->nr_intervals < RKP_MAX_INTERVALS)
		result->intervals[result->nr_intervals] = *interval;
	result->nr_intervals++;
	return true;
}
