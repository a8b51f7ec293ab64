// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a message costs each host: "cost_per_message" in the JSON, and the tables of --explain. */
#include <math.h>

#include "report/document.h"

/* CPU time comes in ticks of 10 ms, and a few ticks are too coarse to report. */
#define MIN_CPU_NS (100 * NSEC_PER_MSEC)

/* Other work is reported if it took this share of one CPU, and this long. */
#define MIN_OTHER_SHARE 0.05
#define MIN_OTHER_NS NSEC_PER_MSEC

/* A difference is named only if all of its interval exceeds this fraction of the larger value. */
#define MIN_DIFFERENCE 0.02

#define MAX_HOSTS_SHOWN 4

#define CPU_COSTS (BIT(RKP_COST_USER_NS) | BIT(RKP_COST_SYSTEM_NS) | BIT(RKP_COST_SOFTIRQ_NS))
#define COST(index, name)                  \
	[RKP_A_FIRST + RKP_COST_##index] = \
		RKP_NAMED_FIELD(name, rkp_costs, counts[RKP_COST_##index], RKP_NUMBER)

static const struct rkp_field costs_fields[] = {
	COST(USER_NS, "user_ns"),
	COST(SYSTEM_NS, "system_ns"),
	COST(SOFTIRQ_NS, "softirq_ns"),
	COST(CONTEXT_SWITCHES, "context_switches"),
	COST(SOFTIRQS, "softirqs"),
	COST(INTERRUPTS, "interrupts"),
	COST(CYCLES, "cycles"),
	COST(INSTRUCTIONS, "instructions"),
	COST(OTHER_NS, "other_ns"),
	RKP_FIELD(rkp_costs, measured, RKP_NUMBER),
	RKP_FIELD(rkp_costs, other_program, RKP_NAME),
};

const struct rkp_record rkp_costs_record = RKP_RECORD(rkp_costs, costs_fields);

static u64 cpu_ns(const struct rkp_costs *costs)
{
	return costs->counts[RKP_COST_USER_NS] + costs->counts[RKP_COST_SYSTEM_NS] +
	       costs->counts[RKP_COST_SOFTIRQ_NS];
}

/* Only the costs in the mask @known are given. Without a PMU its keys are absent, and not null. */
static void put_per_message(struct json_object *json, const struct rkp_costs *costs, u32 known,
			    u64 messages)
{
	rkp_json_put_double(json, "cpu_ns",
			    known & CPU_COSTS ? (double)cpu_ns(costs) / (double)messages : NAN);
	for (int cost = 0; cost < RKP_NR_COSTS; cost++) {
		const char *name = costs_fields[RKP_A_FIRST + cost].name;

		if (known & BIT(cost))
			rkp_json_put_double(json, name,
					    (double)costs->counts[cost] / (double)messages);
		else if (cost != RKP_COST_CYCLES && cost != RKP_COST_INSTRUCTIONS)
			rkp_json_put(json, name, NULL);
	}
}

/* Adds the entry of the host for which @rank collected, unless no round has its costs. */
static void add_host(struct json_object *list, const struct rkp_result *result, u32 rank)
{
	const struct rkp_costs *rounds = result->ranks[rank].costs;
	u64 messages = 0, elapsed_ns = 0, most_other_ns = 0, other_ns;
	struct rkp_costs sum = { .measured = U32_MAX };
	struct json_object *json, *values;
	const char *other_program = "";

	for (u32 i = 0; rounds && i < result->nr_rounds; i++) {
		if (!rounds[i].measured)
			continue;
		messages += result->rounds[i].observed_messages;
		elapsed_ns += result->rounds[i].elapsed_ns;
		sum.measured &= rounds[i].measured;
		for (int cost = 0; cost < RKP_NR_COSTS; cost++)
			sum.counts[cost] += rounds[i].counts[cost];
		if (rounds[i].counts[RKP_COST_OTHER_NS] > most_other_ns) {
			most_other_ns = rounds[i].counts[RKP_COST_OTHER_NS];
			other_program = rounds[i].other_program;
		}
	}
	if (!messages)
		return;
	if (cpu_ns(&sum) < MIN_CPU_NS)
		sum.measured &= ~CPU_COSTS;

	json = rkp_json_append(list, rkp_json_object());
	rkp_json_put_u64(json, "host", result->info[rank].host);
	put_per_message(json, &sum, sum.measured, messages);
	other_ns = sum.counts[RKP_COST_OTHER_NS];
	if (other_ns >= MIN_OTHER_NS && (double)other_ns > MIN_OTHER_SHARE * (double)elapsed_ns) {
		rkp_json_put_bool(json, "other_work", true);
		if (*other_program)
			rkp_json_put_text(json, "other_program", other_program);
	} else {
		rkp_json_put_bool(json, "other_work", false);
	}
	if (!rkp_spec_has_one_initiator(&result->spec))
		rkp_json_put_bool(json, "includes_warm_up", true);

	if (result->nr_rounds < 2)
		return;
	values = rkp_json_put(json, "rounds", rkp_json_array());
	for (u32 i = 0; i < result->nr_rounds; i++)
		if (rounds[i].measured)
			put_per_message(rkp_json_append(values, rkp_json_object()), &rounds[i],
					sum.measured, result->rounds[i].observed_messages);
}

void rkp_put_costs(struct json_object *json, const struct rkp_result *result)
{
	struct json_object *list = rkp_json_put(json, "cost_per_message", rkp_json_array());

	for (u32 rank = 0; rank < result->spec.ranks; rank++)
		add_host(list, result, rank);
}

static const struct metric {
	const char *name;
	const char *key;
	bool is_time;
} metrics[] = {
	{ "CPU time", .key = "cpu_ns", true },
	{ "user time", .key = "user_ns", true },
	{ "system time", .key = "system_ns", true },
	{ "softirq time", .key = "softirq_ns", true },
	{ "context switches", .key = "context_switches" },
	{ "softirqs", .key = "softirqs" },
	{ "interrupts", .key = "interrupts" },
	{ "cycles", .key = "cycles" },
	{ "instructions", .key = "instructions" },
};

static struct rkp_text format_cost(struct json_object *result, const struct metric *metric,
				   double value, bool with_sign)
{
	struct rkp_text text = { "-" }, size = rkp_format_time_of(result, fabs(value));

	if (!isfinite(value))
		return text;
	if (!metric->is_time)
		snprintf(size.text, sizeof(size.text), fabs(value) < 100 ? "%.3g" : "%.0f",
			 fabs(value));
	if (!with_sign)
		return size;
	snprintf(text.text, sizeof(text.text), "%c%.40s", value < 0 ? '-' : '+', size.text);
	return text;
}

/* The caller frees the values. */
static struct rkp_series round_values(struct json_object *cost, const char *key)
{
	struct json_object *rounds = rkp_lazy_array_get(rkp_json_get(cost, "rounds"));
	struct rkp_series series = { NULL, rkp_json_length(rounds) };

	series.values = rkp_nofail(calloc(series.count + 1, sizeof(*series.values)));
	rkp_json_for_each(round, i, rounds)
		series.values[i] = rkp_json_get_double(round, key);
	json_object_put(rounds);
	return series;
}

/* Adds the difference to the row, and to @findings if its interval supports it. */
static void add_difference(struct rkp_grid *grid, struct json_object *result,
			   const struct metric *metric, struct json_object *base_cost,
			   struct json_object *cost, char *findings)
{
	struct rkp_series base = round_values(base_cost, metric->key);
	struct rkp_series other = round_values(cost, metric->key);
	double before = rkp_json_get_double(base_cost, metric->key);
	double after = rkp_json_get_double(cost, metric->key);
	double least = MIN_DIFFERENCE * fmax(before, after);
	struct rkp_ci ci = rkp_ci_difference(base, other);

	free(other.values);
	free(base.values);
	rkp_grid_cell(grid, "%s", format_cost(result, metric, after - before, true).text);
	if (!isfinite(ci.high) || !isfinite(after - before)) {
		rkp_grid_cell(grid, "-");
		return;
	}

	/* The rounds differ in length, so the overall difference may lie just outside. */
	ci = (struct rkp_ci){ fmin(ci.low, after - before), fmax(ci.high, after - before) };
	rkp_grid_cell(grid, "%s to %s", format_cost(result, metric, ci.low, true).text,
		      format_cost(result, metric, ci.high, true).text);
	if (ci.low > least)
		rkp_strcatf(findings, RKP_TEXT_SIZE, ", more %s", metric->name);
	else if (ci.high < -least)
		rkp_strcatf(findings, RKP_TEXT_SIZE, ", %s %s", metric->is_time ? "less" : "fewer",
			    metric->name);
}

static const char *host_name(struct json_object *doc, struct json_object *cost)
{
	return rkp_json_get_text(rkp_get_host(doc, cost), "name");
}

static void print_findings(struct json_object *doc, struct json_object *result,
			   struct json_object *base_cost, struct json_object *cost,
			   const char *findings, FILE *out)
{
	struct json_object *comparison = rkp_find_comparison(doc, rkp_json_get_u64(result, "id"));

	if (rkp_json_get(comparison, "no_verdict"))
		fprintf(out, "No difference is named: %s.\n",
			rkp_json_get_text(comparison, "no_verdict"));
	else if (rkp_json_get_bool(base_cost, "other_work") ||
		 rkp_json_get_bool(cost, "other_work"))
		fputs("No difference is named, because other work is counted too.\n", out);
	else if (!rkp_json_get(base_cost, "rounds") || !rkp_json_get(cost, "rounds"))
		fputs("No difference is named, because one round gives no interval.\n", out);
	else if (*findings)
		fprintf(out, "For each message, %s has%s.\n", rkp_variant_label(result).text,
			findings + 1);
	else
		fputs("No difference is beyond its interval.\n", out);
}

static void explain_host(struct json_object *doc, struct json_object *baseline,
			 struct json_object *result, size_t index, FILE *out)
{
	struct json_object *base = rkp_json_at(rkp_json_get(baseline, "cost_per_message"), index);
	struct json_object *cost = rkp_json_at(rkp_json_get(result, "cost_per_message"), index);
	char findings[RKP_TEXT_SIZE] = "";
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ "cost", NULL });
	if (base)
		rkp_grid_column(&grid, ">%s", rkp_variant_label(baseline).text);
	rkp_grid_column(&grid, ">%s", rkp_variant_label(result).text);
	if (base) {
		rkp_grid_column(&grid, ">difference");
		rkp_grid_column(&grid, ">95%% interval");
	}

	for (const struct metric *m = metrics; m < metrics + ARRAY_SIZE(metrics); m++) {
		if (!rkp_json_get(base, m->key) && !rkp_json_get(cost, m->key))
			continue;
		rkp_grid_row(&grid);
		rkp_grid_cell(&grid, "%s", m->name);
		if (base)
			rkp_grid_cell(&grid, "%s",
				      format_cost(result, m, rkp_json_get_double(base, m->key),
						  false)
					      .text);
		rkp_grid_cell(
			&grid, "%s",
			format_cost(result, m, rkp_json_get_double(cost, m->key), false).text);
		if (base)
			add_difference(&grid, result, m, base, cost, findings);
	}

	fprintf(out, "\n%s: what a message costs all of %s%s%s:\n", rkp_full_label(result).text,
		host_name(doc, cost), index && !rkp_is_flood(result) ? ", the server" : "",
		rkp_json_get_bool(cost, "includes_warm_up") ? ", warm-up included" : "");
	rkp_grid_print(&grid, "", out);
	if (!rkp_json_get(cost, "cpu_ns") || (base && !rkp_json_get(base, "cpu_ns")))
		fputs("CPU time comes in ticks, and needs a run of 100 ms; raise -n or -D.\n", out);
	if (base)
		print_findings(doc, result, base, cost, findings, out);
}

static void explain(struct json_object *doc, struct json_object *baseline,
		    struct json_object *result, FILE *out)
{
	size_t nr_hosts = rkp_json_length(rkp_json_get(result, "cost_per_message"));

	for (size_t i = 0; i < min(nr_hosts, MAX_HOSTS_SHOWN); i++)
		explain_host(doc, baseline, result, i, out);
	if (nr_hosts > MAX_HOSTS_SHOWN)
		fprintf(out, "The JSON has the other %zu hosts.\n", nr_hosts - MAX_HOSTS_SHOWN);
}

static void print_other_work(struct json_object *doc, FILE *out)
{
	struct json_object *seen = rkp_json_object();

	rkp_json_for_each(result, id, rkp_results(doc)) {
		rkp_json_for_each(cost, i, rkp_json_get(result, "cost_per_message")) {
			const char *program = rkp_json_get_text(cost, "other_program");

			if (!rkp_json_get_bool(cost, "other_work") ||
			    json_object_object_length(seen) == MAX_HOSTS_SHOWN ||
			    !rkp_set_add(seen, host_name(doc, cost)))
				continue;
			fprintf(out, "Other work%s%s%s ran on %s, first during %s.\n",
				*program ? ", such as " : "", program, *program ? "," : "",
				host_name(doc, cost), rkp_full_label(result).text);
		}
	}
	json_object_put(seen);
}

void rkp_print_costs(struct json_object *doc, FILE *out)
{
	print_other_work(doc, out);
	if (!rkp_json_get_bool(doc, "explain"))
		return;
	rkp_print_each_with(doc, "cost_per_message", explain, out);
	if (!rkp_json_find(result, rkp_results(doc),
			   rkp_json_length(rkp_json_get(result, "cost_per_message"))))
		fputs("\nNo result has costs to explain.\n", out);
}
