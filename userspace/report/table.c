// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "report/grid.h"
#include "report/print.h"
#include "report/units.h"

struct json_object *rkp_first_measured(struct json_object *document)
{
	struct json_object *result;

	rkp_json_for_each(result, i, rkp_json_get(document, "results"))
		if (rkp_json_get(result, "messages"))
			return result;
	return NULL;
}

static double number(struct json_object *object, const char *key)
{
	return json_object_get_double(rkp_json_get(object, key));
}

static bool is_latency(struct json_object *result)
{
	return strstr(rkp_json_get_text(result, "test"), "_lat");
}

/* What an interrupt cut short is shown. What an error cut short is only in the JSON. */
static bool has_figures(struct json_object *result)
{
	return rkp_json_get(result, is_latency(result) ? "latency_ns" : "messages") &&
	       strcmp(rkp_json_get_text(result, "status"), rkp_status_names[RKP_ERROR]) != 0;
}

static void start_row(struct rkp_grid *grid, struct json_object *result)
{
	rkp_grid_row(grid);
	rkp_grid_cell(grid, "%s", rkp_json_get_text(result, "test"));
	rkp_grid_cell(grid, "%s", rkp_format_size(rkp_json_get_u64(result, "size")).text);
}

static void put_latencies(struct rkp_grid *grid, struct json_object *result)
{
	static const char *const keys[] = { "min",  "p50", "p90",  "p99",
					    "p999", "max", "mean", "stdev" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		rkp_grid_cell(
			grid, "%s",
			rkp_format_time(number(rkp_json_get(result, "latency_ns"), keys[i])).text);
}

static void put_rates(struct rkp_grid *grid, struct json_object *result)
{
	rkp_grid_cell(grid, "%s", rkp_format_time(number(result, "seconds") * NSEC_PER_SEC).text);
	rkp_grid_cell(grid, "%s",
		      rkp_json_get_u64(result, "size") ?
			      rkp_format_bandwidth(number(result, "bytes_per_s")).text :
			      "-");
	rkp_grid_cell(grid, "%s", rkp_format_rate(number(result, "messages_per_s")).text);
}

static void print_results(struct json_object *results, FILE *out)
{
	struct rkp_grid latencies, rates;
	struct json_object *result;

	rkp_grid_init(&latencies,
		      (const char *const[]){ "test", ">size", ">samples", ">min", ">p50", ">p90",
					     ">p99", ">p99.9", ">max", ">mean", ">stdev", NULL });
	rkp_grid_init(&rates, (const char *const[]){ "test", ">size", ">messages", ">time",
						     ">bandwidth", ">rate", NULL });
	rkp_json_for_each(result, i, results) {
		struct rkp_grid *grid = is_latency(result) ? &latencies : &rates;

		start_row(grid, result);
		if (!has_figures(result)) {
			rkp_grid_cell(grid, "%s", rkp_json_get_text(result, "status"));
			continue;
		}
		rkp_grid_cell(grid, "%llu", rkp_json_get_u64(result, "messages"));
		(is_latency(result) ? put_latencies : put_rates)(grid, result);
	}
	rkp_grid_print(&latencies, "\n", out);
	rkp_grid_print(&rates, "\n", out);
}

static void put_headline(struct rkp_grid *grid, struct json_object *result)
{
	if (!has_figures(result))
		rkp_grid_cell(grid, "%s", rkp_json_get_text(result, "status"));
	else if (is_latency(result))
		rkp_grid_cell(
			grid, "%s",
			rkp_format_time(number(rkp_json_get(result, "latency_ns"), "p50")).text);
	else if (rkp_json_get_u64(result, "size"))
		rkp_grid_cell(grid, "%s", rkp_format_bandwidth(number(result, "bytes_per_s")).text);
	else
		rkp_grid_cell(grid, "%s", rkp_format_rate(number(result, "messages_per_s")).text);
}

static void put_comparison(struct rkp_grid *grid, struct json_object *comparison)
{
	struct json_object *bounds = rkp_json_get(comparison, "ci95");

	if (comparison)
		rkp_grid_cell(grid, "%.2f", number(comparison, "ratio"));
	else
		rkp_grid_cell(grid, "-");
	if (bounds)
		rkp_grid_cell(grid, "%.2f to %.2f",
			      json_object_get_double(json_object_array_get_idx(bounds, 0)),
			      json_object_get_double(json_object_array_get_idx(bounds, 1)));
	else
		rkp_grid_cell(grid, "-");
	rkp_grid_cell(grid, "%s", comparison ? rkp_json_get_text(comparison, "verdict") : "-");
}

static void add_variant_columns(struct rkp_grid *grid, struct json_object *results, size_t count)
{
	const char *baseline = rkp_json_get_text(json_object_array_get_idx(results, 0), "variant");
	char heading[3 * RKP_NAME_SIZE];

	for (size_t i = 0; i < count; i++) {
		const char *name =
			rkp_json_get_text(json_object_array_get_idx(results, i), "variant");

		snprintf(heading, sizeof(heading), ">%s", name);
		rkp_grid_column(grid, heading);
		if (!i)
			continue;
		snprintf(heading, sizeof(heading), ">%s/%s", name, baseline);
		rkp_grid_column(grid, heading);
		rkp_grid_column(grid, ">95% interval");
		rkp_grid_column(grid, "verdict");
	}
}

static void print_comparisons(struct json_object *document, size_t nr_variants, FILE *out)
{
	struct json_object *results = rkp_json_get(document, "results"), *result;
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ "test", ">size", NULL });
	add_variant_columns(&grid, results, nr_variants);
	rkp_json_for_each(result, i, results) {
		if (!(i % nr_variants))
			start_row(&grid, result);
		put_headline(&grid, result);
		if (i % nr_variants)
			put_comparison(&grid, rkp_find_comparison(document, i));
	}
	rkp_grid_print(&grid, "\n", out);
}

/* If nothing was measured, the reasons say it all. */
void rkp_print_table(struct json_object *document, unsigned int nr_variants, FILE *out)
{
	if (!rkp_first_measured(document))
		return;
	rkp_print_setting(document, nr_variants, out);
	if (nr_variants)
		print_comparisons(document, nr_variants, out);
	else
		print_results(rkp_json_get(document, "results"), out);
	rkp_print_notes(document, nr_variants, out);
}
