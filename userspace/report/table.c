// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table format: a row for each result or comparison, and the histograms under it. */
#include <math.h>

#include "report/cases.h"
#include "report/document.h"

#define HISTOGRAM_ROWS 24
#define HISTOGRAM_WIDTH 50

/* More variants than this do not fit side by side. */
#define MAX_SIDE_BY_SIDE 8

/* A bandwidth test has a latency too if it is paced with --rate, or is one of I/O. */
static bool has_latency(struct json_object *result)
{
	return rkp_is_latency_test(result) || rkp_json_get(result, "latency_ns");
}

/* The table shows what an interrupted run has measured. After an error, only the JSON does. */
static bool shows_values(struct json_object *result)
{
	if (rkp_has_status(result, RKP_ERROR))
		return false;
	return has_latency(result) ? !!rkp_json_get(result, "latency_ns") : rkp_is_measured(result);
}

void rkp_grid_case_row(struct rkp_grid *grid, struct json_object *result)
{
	rkp_grid_row(grid);
	rkp_grid_cell(grid, "%s", rkp_case_label(result).text);
	rkp_grid_cell(grid, "%s", rkp_format_size(rkp_json_get_u64(result, "size")).text);
}

static void add_time(struct rkp_grid *grid, struct json_object *result, struct json_object *object,
		     const char *key)
{
	rkp_grid_cell(grid, "%s",
		      rkp_format_time_of(result, rkp_json_get_double(object, key)).text);
}

/* Returns false if the row has the result's status in place of its values. */
static bool start_result_row(struct rkp_grid *grid, struct json_object *result)
{
	rkp_grid_case_row(grid, result);
	if (!shows_values(result)) {
		rkp_grid_cell(grid, "%s", rkp_json_get_text(result, "status"));
		return false;
	}
	rkp_grid_cell(grid, "%llu", rkp_json_get_u64(result, "messages"));
	return true;
}

static void print_latencies(struct json_object *doc, FILE *out)
{
	static const char *const headings[] = { "test", ">size", ">samples", ">min",
						">p50", ">p90",	 ">p99",     ">p99.9",
						">max", ">mean", ">stdev",   NULL };
	static const char *const keys[] = { "min",  "p50", "p90",  "p99",
					    "p999", "max", "mean", "stdev" };
	struct rkp_grid grid;

	rkp_grid_init(&grid, headings);
	rkp_json_for_each(result, id, rkp_results(doc)) {
		if (!has_latency(result) || !start_result_row(&grid, result))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
			if (rkp_has_too_few_samples(result, keys[i]))
				rkp_grid_cell(&grid, "too few");
			else
				add_time(&grid, result, rkp_json_get(result, "latency_ns"),
					 keys[i]);
		}
	}
	rkp_grid_print(&grid, "\n", out);
}

static void add_cpu_times(struct rkp_grid *grid, struct json_object *result)
{
	struct json_object *client = rkp_get_endpoint(result, 0);
	struct json_object *server = rkp_get_endpoint(result, 1);

	add_time(grid, result, rkp_json_get(client, "cpu_ns_per_message"), "thread");
	add_time(grid, result, rkp_json_get(server, "cpu_ns_per_message"), "thread");
	add_time(grid, result, rkp_json_get(client, "cpu_ns_per_message"), "machine");
}

static void print_rates(struct json_object *doc, FILE *out)
{
	static const char *const headings[] = { "test",	      ">size", ">messages",	  ">time",
						">bandwidth", ">rate", ">client CPU/msg", ">server",
						">machine",   NULL };
	struct rkp_grid grid;

	rkp_grid_init(&grid, headings);
	rkp_json_for_each(result, id, rkp_results(doc)) {
		double ns = rkp_json_get_double(result, "seconds") * NSEC_PER_SEC;
		double bytes_per_s = rkp_json_get_double(result, "bytes_per_s");

		if (rkp_is_latency_test(result) || !start_result_row(&grid, result))
			continue;
		if (!rkp_json_get_u64(result, "size"))
			bytes_per_s = NAN;
		rkp_grid_cell(&grid, "%s", rkp_format_time_of(result, ns).text);
		rkp_grid_bandwidth(&grid, result,
				   rkp_format_bandwidth_of(result, bytes_per_s).text);
		rkp_grid_cell(&grid, "%s",
			      rkp_format_rate_of(result,
						 rkp_json_get_double(result, "messages_per_s"))
				      .text);
		add_cpu_times(&grid, result);
	}
	rkp_grid_print(&grid, "\n", out);
}

/* @comparison is NULL if the result or its baseline has no complete round. */
void rkp_grid_comparison(struct rkp_grid *grid, struct json_object *comparison)
{
	struct json_object *ci = rkp_json_get(comparison, "ci95");

	rkp_grid_cell(grid, "%s", rkp_format_ratio(rkp_json_get_double(comparison, "ratio")).text);
	if (ci)
		rkp_grid_cell(grid, "%s to %s",
			      rkp_format_ratio(rkp_json_to_double(rkp_json_at(ci, 0))).text,
			      rkp_format_ratio(rkp_json_to_double(rkp_json_at(ci, 1))).text);
	else
		rkp_grid_cell(grid, "-");

	if (!comparison)
		rkp_grid_cell(grid, "-");
	else if (rkp_json_get(comparison, "no_verdict"))
		rkp_grid_cell(grid, "none");
	else
		rkp_grid_cell(grid, "%s", rkp_json_get_text(comparison, "verdict"));
}

static struct rkp_label backend_of(struct json_object *result)
{
	return rkp_backend_label(rkp_json_get_text(result, "backend"));
}

/* Returns the variant's name for the heading of a ratio, where "user (libibverbs)" is "user". */
static struct rkp_label short_name(struct json_object *result)
{
	const char *variant = rkp_json_get_text(result, "variant");
	struct rkp_label name = backend_of(result);
	char *open, *close;

	if (!rkp_text_is(result, "backend", variant)) {
		rkp_copy_printable(name.text, sizeof(name.text), variant);
		return name;
	}
	while ((open = strstr(name.text, " (")) && (close = strchr(open, ')')))
		memmove(open, close + 1, strlen(close + 1) + 1);
	return name;
}

/* Two files may have different back ends, so the row's @first and @last results are both named. */
static void add_backend(struct rkp_grid *grid, struct json_object *first, struct json_object *last)
{
	char text[RKP_TEXT_SIZE] = "";

	rkp_strcatf(text, sizeof(text), "%s", backend_of(first).text);
	if (!rkp_same_value(first, last, "backend"))
		rkp_strcatf(text, sizeof(text), ", %s", backend_of(last).text);
	if (rkp_json_get(first, "varied") && !rkp_varied_setting(first))
		rkp_strcatf(text, sizeof(text), " %s", rkp_json_get_text(first, "varied"));
	rkp_grid_cell(grid, "%s", text);
}

static void add_headline(struct rkp_grid *grid, struct json_object *result)
{
	const struct rkp_text headline = rkp_format_headline(result);

	if (has_latency(result))
		rkp_grid_cell(grid, "%s", headline.text);
	else
		rkp_grid_bandwidth(grid, result, headline.text);
}

/* A row is one case, whose results are consecutive in the document, one for each variant. */
static void print_comparisons(struct json_object *doc, size_t nr_variants, FILE *out)
{
	struct json_object *results = rkp_results(doc), *first = rkp_json_at(results, 0);
	const char *baseline = rkp_json_get_text(first, "variant");
	/* The back end needs a column if the variants are the values of --vary, or two files. */
	bool names_backend = !rkp_text_is(first, "backend", baseline);
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ "test", ">size", NULL });
	if (names_backend)
		rkp_grid_column(&grid, "back end");
	for (size_t i = 0; i < nr_variants; i++) {
		struct json_object *result = rkp_json_at(results, i);

		rkp_grid_column(&grid, ">%s",
				rkp_varied_setting(result) ?: rkp_variant_label(result).text);
		if (!i)
			continue;
		rkp_grid_column(&grid, ">%s/%s", short_name(result).text, short_name(first).text);
		rkp_grid_column(&grid, ">95%% interval");
		rkp_grid_column(&grid, "verdict");
	}

	rkp_json_for_each(result, id, results) {
		bool starts_row = id % nr_variants == 0;

		if (starts_row)
			rkp_grid_case_row(&grid, result);
		if (starts_row && names_backend)
			add_backend(&grid, result, rkp_json_at(results, id + nr_variants - 1));
		if (shows_values(result))
			add_headline(&grid, result);
		else
			rkp_grid_cell(&grid, "%s", rkp_json_get_text(result, "status"));
		if (!starts_row)
			rkp_grid_comparison(&grid, rkp_find_comparison(doc, id));
	}
	rkp_grid_print(&grid, "\n", out);
}

/* A row is one result, with a column for each varied option. A case starts with its baseline. */
static void print_combinations(struct json_object *doc, size_t nr_variants, FILE *out)
{
	struct json_object *results = rkp_results(doc);
	const struct rkp_varied options =
		rkp_split_varied(rkp_varied_setting(rkp_json_at(results, 0)) ?: "");
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ "test", ">size", "on", NULL });
	for (unsigned int i = 0; i < options.count; i++)
		rkp_grid_column(&grid, "%s", options.names[i]);
	rkp_grid_column(&grid, ">result");
	rkp_grid_column(&grid, ">ratio");
	rkp_grid_column(&grid, ">95%% interval");
	rkp_grid_column(&grid, "verdict");

	rkp_json_for_each(result, id, results) {
		const struct rkp_varied own = rkp_split_varied(rkp_json_get_text(result, "varied"));

		rkp_grid_case_row(&grid, result);
		rkp_grid_cell(&grid, "%s",
			      options.count ? backend_of(result).text :
					      rkp_variant_label(result).text);
		for (unsigned int i = 0; i < options.count; i++)
			rkp_grid_cell(&grid, "%s", own.values[i]);
		if (shows_values(result))
			rkp_grid_cell(&grid, "%s", rkp_format_headline(result).text);
		else
			rkp_grid_cell(&grid, "%s", rkp_json_get_text(result, "status"));
		if (id % nr_variants)
			rkp_grid_comparison(&grid, rkp_find_comparison(doc, id));
		else
			rkp_grid_cell(&grid, "baseline");
	}
	rkp_grid_print(&grid, "\n", out);
}

static bool fits_side_by_side(struct json_object *doc, size_t nr_variants)
{
	const char *varied = rkp_varied_setting(rkp_json_at(rkp_results(doc), 0));

	return nr_variants <= MAX_SIDE_BY_SIDE && rkp_split_varied(varied ?: "").count < 2;
}

/* A comparison has one value for each result, which says little of a small message or a tail. */
static void print_details(struct json_object *doc, FILE *out)
{
	static const char *const headings[] = { "test",	   ">size",    "on",
						">rate",   ">p99",     ">client CPU/msg",
						">server", ">machine", NULL };
	struct rkp_grid grid;

	rkp_grid_init(&grid, headings);
	rkp_json_for_each(result, id, rkp_results(doc)) {
		if (!shows_values(result))
			continue;
		rkp_grid_case_row(&grid, result);
		rkp_grid_cell(&grid, "%s", rkp_full_variant_label(result).text);
		rkp_grid_cell(&grid, "%s",
			      rkp_format_rate_of(result,
						 rkp_json_get_double(result, "messages_per_s"))
				      .text);
		if (rkp_has_too_few_samples(result, "p99"))
			rkp_grid_cell(&grid, "too few");
		else
			add_time(&grid, result, rkp_json_get(result, "latency_ns"), "p99");
		add_cpu_times(&grid, result);
	}
	rkp_grid_print(&grid, "\n", out);
}

static void print_breakdown(struct json_object *doc, FILE *out)
{
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ "test", ">size", "on", NULL });
	for (int i = 0; i < RKP_NR_PHASES; i++)
		rkp_grid_column(&grid, ">%s", rkp_phase_names[i]);
	rkp_json_for_each(result, id, rkp_results(doc)) {
		struct json_object *times = rkp_json_get(result, "breakdown_ns");

		if (!times || rkp_has_status(result, RKP_ERROR))
			continue;
		rkp_grid_case_row(&grid, result);
		rkp_grid_cell(&grid, "%s", rkp_variant_label(result).text);
		for (int i = 0; i < RKP_NR_PHASES; i++)
			add_time(&grid, result, times, rkp_phase_names[i]);
	}
	rkp_grid_print(&grid, "\nThe mean time of an I/O at its initiator, by phase:\n", out);
}

void rkp_print_setup(struct json_object *doc, FILE *out)
{
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ "test", ">size", "on", NULL });
	for (int i = 0; i < RKP_NR_SETUP_STEPS; i++)
		rkp_grid_column(&grid, ">%s", rkp_setup_keys[i]);
	rkp_json_for_each(result, id, rkp_results(doc)) {
		struct json_object *times = rkp_json_get(result, "setup_ns");

		if (!times || rkp_has_status(result, RKP_ERROR))
			continue;
		rkp_grid_case_row(&grid, result);
		rkp_grid_cell(&grid, "%s", rkp_variant_label(result).text);
		for (int i = 0; i < RKP_NR_SETUP_STEPS; i++)
			add_time(&grid, result, times, rkp_setup_keys[i]);
	}
	rkp_grid_print(&grid, "\nThe mean time to set up one of the client's lanes:\n", out);
}

void rkp_print_table(struct json_object *doc, FILE *out)
{
	size_t nr_variants = rkp_nr_variants(doc);
	struct json_object *measured;

	if (rkp_json_get_bool(doc, "incomplete"))
		fputs("This result is incomplete: it has only the cases that had finished.\n", out);
	if (rkp_is_plan(doc)) {
		rkp_print_plan_table(doc, out);
		rkp_print_quirks(doc, out);
		if (rkp_json_get_bool(doc, "explain"))
			rkp_print_costs(doc, out);
		rkp_print_profiles(doc, out);
		return;
	}
	if (rkp_cases(doc)) {
		rkp_print_case_table(doc, out);
		return;
	}

	measured = rkp_json_array();
	rkp_json_for_each(result, id, rkp_results(doc))
		if (rkp_is_measured(result))
			rkp_json_append(measured, json_object_get(result));
	/* If nothing was measured, only dead pairs and the reasons are printed. */
	if (!rkp_json_length(measured))
		goto out_put;

	rkp_print_preamble(doc, measured, out);
	if (nr_variants > 1) {
		if (fits_side_by_side(doc, nr_variants))
			print_comparisons(doc, nr_variants, out);
		else
			print_combinations(doc, nr_variants, out);
		print_details(doc, out);
	} else {
		print_latencies(doc, out);
		print_rates(doc, out);
	}
	print_breakdown(doc, out);
	rkp_print_notes(doc, measured, out);
	rkp_json_for_each(result, i, measured)
		if (shows_values(result))
			rkp_print_flood_table(doc, result, out);
	rkp_print_costs(doc, out);
	rkp_print_profiles(doc, out);
	rkp_print_unfinished(doc, out);
out_put:
	rkp_print_dead_pairs(doc, out);
	json_object_put(measured);
}

static double bucket_ns(struct json_object *bucket)
{
	return fmax(rkp_json_to_double(rkp_json_at(bucket, 0)), 0.5);
}

/* The rows are evenly spaced on a log scale, because a tail can be a thousand times the median. */
static void print_histogram(struct json_object *result, struct json_object *buckets, FILE *out)
{
	double counts[HISTOGRAM_ROWS] = {}, max_count = 0, total = 0, seen = 0;
	int width = rkp_is_exact_result(result) ? 10 : 9;
	double min_ns = INFINITY, max_ns = 0, step;

	rkp_json_for_each(bucket, i, buckets) {
		min_ns = fmin(min_ns, bucket_ns(bucket));
		max_ns = fmax(max_ns, bucket_ns(bucket));
	}
	/* With a smaller step, three digits could not tell two rows apart. */
	step = fmax(log(max_ns / min_ns) / HISTOGRAM_ROWS, 0.02);
	rkp_json_for_each(bucket, i, buckets) {
		int row = (int)fmin(log(bucket_ns(bucket) / min_ns) / step, HISTOGRAM_ROWS - 1);
		double count = (double)json_object_get_uint64(rkp_json_at(bucket, 1));

		counts[row] += count;
		total += count;
		max_count = fmax(max_count, counts[row]);
	}

	fprintf(out, "%*s %10s %8s\n", width, "from", "samples", "so far");
	for (int row = 0; row < HISTOGRAM_ROWS && seen < total; row++) {
		seen += counts[row];
		fprintf(out, "%*s %10.0f %7.2f%% ", width,
			rkp_format_time_of(result, min_ns * exp(row * step)).text, counts[row],
			100 * seen / total);
		/* The bar is rounded up, so that a single sample shows. */
		for (int i = 0; i < ceil(HISTOGRAM_WIDTH * counts[row] / max_count); i++)
			fputc('#', out);
		fputc('\n', out);
	}
}

void rkp_print_histograms(struct json_object *doc, FILE *out)
{
	rkp_json_for_each(result, id, rkp_results(doc)) {
		struct json_object *buckets = rkp_lazy_array_get(rkp_json_get(result, "histogram"));

		if (rkp_json_length(buckets)) {
			fprintf(out, "\n%s\n", rkp_label(result).text);
			print_histogram(result, buckets, out);
		}
		json_object_put(buckets);
	}
}
