// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "report/grid.h"
#include "report/print.h"
#include "report/units.h"

static bool is_latency(struct json_object *result)
{
	return rkp_is_latency_test(result) || rkp_json_get(result, "latency_ns");
}

/* What an interrupt cut short is shown. What an error cut short is only in the JSON. */
static bool has_figures(struct json_object *result)
{
	return rkp_json_get(result, is_latency(result) ? "latency_ns" : "messages") &&
	       !rkp_text_is(result, "status", rkp_status_names[RKP_ERROR]);
}

static void start_row(struct rkp_grid *grid, struct json_object *result)
{
	rkp_grid_row(grid);
	rkp_grid_cell(grid, "%s", rkp_case_label(result).text);
	rkp_grid_cell(grid, "%s", rkp_format_size(rkp_json_get_u64(result, "size")).text);
}

static void put_latencies(struct rkp_grid *grid, struct json_object *result)
{
	static const char *const keys[] = { "min",  "p50", "p90",  "p99",
					    "p999", "max", "mean", "stdev" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		double ns = rkp_json_get_double(rkp_json_get(result, "latency_ns"), keys[i]);

		if (rkp_has_too_few_samples(result, keys[i]))
			rkp_grid_cell(grid, "too few");
		else
			rkp_grid_cell(grid, "%s", rkp_format_time(ns).text);
	}
}

static void put_cost(struct rkp_grid *grid, struct json_object *result, size_t rank,
		     const char *key)
{
	struct json_object *end = rkp_json_at(rkp_json_get(result, "endpoints"), rank);
	double ns = rkp_json_get_double(rkp_json_get(end, "cpu_ns_per_message"), key);

	rkp_grid_cell(grid, "%s", rkp_format_time(ns).text);
}

static void put_rates(struct rkp_grid *grid, struct json_object *result)
{
	rkp_grid_cell(grid, "%s",
		      rkp_format_time(rkp_json_get_double(result, "seconds") * NSEC_PER_SEC).text);
	rkp_grid_cell(
		grid, "%s",
		rkp_json_get_u64(result, "size") ?
			rkp_format_bandwidth(rkp_json_get_double(result, "bytes_per_s")).text :
			"-");
	rkp_grid_cell(grid, "%s",
		      rkp_format_rate(rkp_json_get_double(result, "messages_per_s")).text);
	put_cost(grid, result, 0, "thread");
	put_cost(grid, result, 1, "thread");
	put_cost(grid, result, 0, "machine");
}

static void put_result(struct rkp_grid *grid, struct json_object *result,
		       void (*put_figures)(struct rkp_grid *grid, struct json_object *result))
{
	start_row(grid, result);
	if (!has_figures(result)) {
		rkp_grid_cell(grid, "%s", rkp_json_get_text(result, "status"));
		return;
	}
	rkp_grid_cell(grid, "%llu", rkp_json_get_u64(result, "messages"));
	put_figures(grid, result);
}

static void print_results(struct json_object *results, FILE *out)
{
	struct rkp_grid latencies, rates;
	struct json_object *result;

	rkp_grid_init(&latencies,
		      (const char *const[]){ "test", ">size", ">samples", ">min", ">p50", ">p90",
					     ">p99", ">p99.9", ">max", ">mean", ">stdev", NULL });
	rkp_grid_init(&rates, (const char *const[]){ "test", ">size", ">messages", ">time",
						     ">bandwidth", ">rate", ">client CPU/msg",
						     ">server", ">machine", NULL });
	rkp_json_for_each(result, i, results) {
		if (is_latency(result))
			put_result(&latencies, result, put_latencies);
		if (!rkp_is_latency_test(result))
			put_result(&rates, result, put_rates);
	}
	rkp_grid_print(&latencies, "\n", out);
	rkp_grid_print(&rates, "\n", out);
}

static void put_headline(struct rkp_grid *grid, struct json_object *result)
{
	if (!has_figures(result))
		rkp_grid_cell(grid, "%s", rkp_json_get_text(result, "status"));
	else if (is_latency(result))
		rkp_grid_cell(grid, "%s",
			      rkp_format_time(rkp_json_get_double(
						      rkp_json_get(result, "latency_ns"), "p50"))
				      .text);
	else if (rkp_json_get_u64(result, "size"))
		rkp_grid_cell(
			grid, "%s",
			rkp_format_bandwidth(rkp_json_get_double(result, "bytes_per_s")).text);
	else
		rkp_grid_cell(grid, "%s",
			      rkp_format_rate(rkp_json_get_double(result, "messages_per_s")).text);
}

static void put_comparison(struct rkp_grid *grid, struct json_object *comparison)
{
	struct json_object *bounds = rkp_json_get(comparison, "ci95");

	rkp_grid_cell(grid, "%s", rkp_format_ratio(rkp_json_get_double(comparison, "ratio")).text);
	if (bounds)
		rkp_grid_cell(grid, "%s to %s",
			      rkp_format_ratio(rkp_json_to_double(rkp_json_at(bounds, 0))).text,
			      rkp_format_ratio(rkp_json_to_double(rkp_json_at(bounds, 1))).text);
	else
		rkp_grid_cell(grid, "-");
	if (rkp_json_get(comparison, "no_verdict"))
		rkp_grid_cell(grid, "none");
	else
		rkp_grid_cell(grid, "%s",
			      comparison ? rkp_json_get_text(comparison, "verdict") : "-");
}

static void add_variant_columns(struct rkp_grid *grid, struct json_object *results, size_t count)
{
	const char *baseline = rkp_json_get_text(rkp_json_at(results, 0), "variant");
	char heading[3 * RKP_NAME_SIZE];

	for (size_t i = 0; i < count; i++) {
		const char *name = rkp_json_get_text(rkp_json_at(results, i), "variant");
		const char *varied = rkp_varied_setting(rkp_json_at(results, i));

		snprintf(heading, sizeof(heading), ">%s", varied ?: name);
		rkp_grid_column(grid, heading);
		if (!i)
			continue;
		snprintf(heading, sizeof(heading), ">%s/%s", name, baseline);
		rkp_grid_column(grid, heading);
		rkp_grid_column(grid, ">95% interval");
		rkp_grid_column(grid, "verdict");
	}
}

/* Two files may each have their own, so @last is the last result of the row. */
static void put_backend(struct rkp_grid *grid, struct json_object *result, struct json_object *last)
{
	const char *varied = rkp_varied_setting(result) ? "" : rkp_json_get_text(result, "varied");
	const char *backend = rkp_json_get_text(result, "backend");
	const char *other =
		rkp_text_is(last, "backend", backend) ? "" : rkp_json_get_text(last, "backend");

	rkp_grid_cell(grid, "%s%s%s%s%s", backend, *other ? ", " : "", other, *varied ? " " : "",
		      varied);
}

static void print_comparisons(struct json_object *document, size_t nr_variants, FILE *out)
{
	struct json_object *results = rkp_json_get(document, "results"), *result;
	struct json_object *first = rkp_json_at(results, 0);
	/* With --vary, and between two files, it is not the back end that varies. */
	bool backends =
		!json_object_equal(rkp_json_get(first, "backend"), rkp_json_get(first, "variant"));
	struct rkp_grid grid;

	rkp_grid_init(&grid,
		      (const char *const[]){ "test", ">size", backends ? "back end" : NULL, NULL });
	add_variant_columns(&grid, results, nr_variants);
	rkp_json_for_each(result, i, results) {
		if (!(i % nr_variants))
			start_row(&grid, result);
		if (!(i % nr_variants) && backends)
			put_backend(&grid, result, rkp_json_at(results, i + nr_variants - 1));
		put_headline(&grid, result);
		if (i % nr_variants)
			put_comparison(&grid, rkp_find_comparison(document, i));
	}
	rkp_grid_print(&grid, "\n", out);
}

/* If nothing was measured, the reasons say it all. */
void rkp_print_table(struct json_object *document, FILE *out)
{
	size_t nr_variants = rkp_json_length(rkp_json_get(document, "variants"));
	struct json_object *result;

	if (!rkp_first_measured(document))
		return;
	rkp_print_setting(document, nr_variants > 1, out);
	if (nr_variants > 1)
		print_comparisons(document, nr_variants, out);
	else
		print_results(rkp_json_get(document, "results"), out);
	rkp_print_breakdown(rkp_json_get(document, "results"), out);
	rkp_print_notes(document, nr_variants > 1, out);
	rkp_json_for_each(result, i, rkp_json_get(document, "results"))
		if (has_figures(result))
			rkp_print_matrix(result, out);
}
