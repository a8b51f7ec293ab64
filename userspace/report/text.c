// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Text for a terminal: numbers with units, aligned columns, and the lines shown during a run. */
#include <ctype.h>
#include <libsmartcols.h>
#include <math.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "report/document.h"

#define REDRAW_NS (200 * NSEC_PER_MSEC)
#define ERASE_LINE "\r\033[K"

/* A size is a setting and not a measurement, so it is never rounded. */
struct rkp_text rkp_format_size(u64 bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB" };
	struct rkp_text result;
	size_t unit = 0;

	for (; bytes && !(bytes % 1024) && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	snprintf(result.text, sizeof(result.text), "%llu %s", bytes, units[unit]);
	return result;
}

static struct rkp_text format_scaled(double value, const char *const *units)
{
	struct rkp_text result;
	int decimals = 0;

	if (isnan(value))
		return (struct rkp_text){ "-" };
	for (; value >= 999.5 && units[1]; units++)
		value /= 1000;
	if (value < 99.95)
		decimals = value < 9.995 ? 2 : 1;
	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, *units);
	return result;
}

struct rkp_text rkp_format_time(double ns)
{
	return format_scaled(ns, (const char *const[]){ "ns", "us", "ms", "s", NULL });
}

struct rkp_text rkp_format_bandwidth(double bytes_per_s)
{
	return format_scaled(8 * bytes_per_s,
			     (const char *const[]){ "b/s", "kb/s", "Mb/s", "Gb/s", NULL });
}

struct rkp_text rkp_format_rate(double per_s)
{
	return format_scaled(per_s, (const char *const[]){ "/s", "k/s", "M/s", NULL });
}

struct rkp_text rkp_format_time_of(struct json_object *result, double ns)
{
	if (!rkp_is_exact_result(result))
		return rkp_format_time(ns);
	return format_scaled(ns, (const char *const[]){ "insn", "kinsn", "Minsn", "Ginsn", NULL });
}

struct rkp_text rkp_format_bandwidth_of(struct json_object *result, double bytes_per_s)
{
	static const char *const units[] = { "B/Ginsn", "B/Minsn", "B/kinsn", "B/insn", NULL };

	if (!rkp_is_exact_result(result))
		return rkp_format_bandwidth(bytes_per_s);
	return format_scaled(bytes_per_s, units);
}

struct rkp_text rkp_format_rate_of(struct json_object *result, double per_s)
{
	if (!rkp_is_exact_result(result))
		return rkp_format_rate(per_s);
	return format_scaled(per_s, (const char *const[]){ "/Ginsn", "/Minsn", "/kinsn", NULL });
}

/* A ratio has two decimals, or as many as two significant digits need. */
struct rkp_text rkp_format_ratio(double ratio)
{
	struct rkp_text result;
	int decimals;

	if (!isfinite(ratio) || ratio <= 0)
		return (struct rkp_text){ "-" };
	decimals = ratio < 0.1 ? (int)ceil(-log10(ratio)) + 1 : 2;
	if (ratio < 0.000001 || ratio > 1e6)
		snprintf(result.text, sizeof(result.text), "%.1e", ratio);
	else
		snprintf(result.text, sizeof(result.text), "%.*f", decimals, ratio);
	return result;
}

struct rkp_text rkp_format_headline(struct json_object *result)
{
	struct json_object *latency = rkp_headline_latency(result);

	if (latency)
		return rkp_format_time_of(result, rkp_json_get_double(latency, "p50"));
	if (rkp_json_get_u64(result, "size"))
		return rkp_format_bandwidth_of(result, rkp_json_get_double(result, "bytes_per_s"));
	return rkp_format_rate_of(result, rkp_json_get_double(result, "messages_per_s"));
}

static bool needs_quotes(const char *word)
{
	for (const char *c = word; *c; c++)
		if (!isalnum((u8)*c) && !strchr("_@%+=:,./-", *c))
			return true;
	return !*word;
}

void rkp_print_command(struct json_object *words, FILE *out)
{
	rkp_json_for_each(word, i, words) {
		const char *text = json_object_get_string(word) ?: "";
		const char *quote = needs_quotes(text) ? "'" : "";

		fprintf(out, "%s%s", i ? " " : "", quote);
		for (; *text; text++) {
			if (*text == '\'')
				fputs("'\\''", out);
			else
				fputc(*text, out);
		}
		fputs(quote, out);
	}
}

void rkp_grid_init(struct rkp_grid *grid, const char *const *headings)
{
	*grid = (struct rkp_grid){ .table = rkp_nofail(scols_new_table()) };
	scols_table_set_column_separator(grid->table, "  ");
	/* A number is never truncated to fit a terminal. */
	scols_table_set_termforce(grid->table, SCOLS_TERMFORCE_NEVER);
	for (; *headings; headings++)
		rkp_grid_column(grid, "%s", *headings);
}

void rkp_grid_column(struct rkp_grid *grid, const char *fmt, ...)
{
	char heading[3 * RKP_NAME_SIZE];
	va_list args;

	va_start(args, fmt);
	vsnprintf(heading, sizeof(heading), fmt, args);
	va_end(args);
	if (*heading == '>')
		rkp_nofail(scols_table_new_column(grid->table, heading + 1, 0, SCOLS_FL_RIGHT));
	else
		rkp_nofail(scols_table_new_column(grid->table, heading, 0, 0));
}

void rkp_grid_row(struct rkp_grid *grid)
{
	grid->line = rkp_nofail(scols_table_new_line(grid->table, NULL));
	grid->column = 0;
}

void rkp_grid_cell(struct rkp_grid *grid, const char *fmt, ...)
{
	char text[256];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	scols_line_set_data(grid->line, grid->column++, text);
}

void rkp_grid_words(struct rkp_grid *grid, struct json_object *words)
{
	char text[RKP_TEXT_SIZE] = "";

	rkp_json_for_each(word, i, words)
		rkp_strcatf(text, sizeof(text), "%s%s", i ? " " : "",
			    json_object_get_string(word) ?: "");
	rkp_grid_cell(grid, "%s", text);
}

static bool use_tabs;

void rkp_grid_use_tabs(bool on)
{
	use_tabs = on;
}

static void print_with_tabs(struct libscols_table *table, FILE *out)
{
	size_t nr_columns = scols_table_get_ncols(table);
	struct libscols_iter *iter = rkp_nofail(scols_new_iter(SCOLS_ITER_FORWARD));
	struct libscols_line *line;

	for (size_t i = 0; i < nr_columns; i++) {
		struct libscols_column *column = scols_table_get_column(table, i);

		fprintf(out, "\t%c%s", scols_column_is_right(column) ? '>' : '<',
			scols_cell_get_data(scols_column_get_header(column)) ?: "");
	}
	fputc('\n', out);
	while (!scols_table_next_line(table, iter, &line)) {
		for (size_t i = 0; i < nr_columns; i++)
			fprintf(out, "\t%s",
				scols_cell_get_data(scols_line_get_cell(line, i)) ?: "");
		fputc('\n', out);
	}
	scols_free_iter(iter);
}

void rkp_grid_print(struct rkp_grid *grid, const char *before, FILE *out)
{
	if (grid->line && use_tabs) {
		fputs(before, out);
		print_with_tabs(grid->table, out);
	} else if (grid->line) {
		fputs(before, out);
		scols_table_set_stream(grid->table, out);
		scols_print_table(grid->table);
	}
	scols_unref_table(grid->table);
}

static struct rkp_label running_label(const struct rkp_result *result)
{
	const struct rkp_spec *spec = &result->spec;
	struct rkp_label label = { "" };

	rkp_strcatf(label.text, sizeof(label.text), "%s %s on %s%s%s", rkp_test_names[spec->test],
		    rkp_format_size(spec->size).text, rkp_backend_label(result->backend).text,
		    result->varied ? " " : "", result->varied ?: "");
	return label;
}

void rkp_print_interval_values(struct json_object *result, struct json_object *interval, FILE *out)
{
	struct json_object *latency = rkp_json_get(interval, "latency_ns");
	double start = rkp_json_get_double(interval, "start_s");

	fprintf(out, "%7.2f to %7.2f %s  %9s  %9s", start,
		start + rkp_json_get_double(interval, "seconds"),
		rkp_is_exact_result(result) ? "Ginsn" : "s",
		rkp_format_rate_of(result, rkp_json_get_double(interval, "messages_per_s")).text,
		rkp_format_bandwidth_of(result, rkp_json_get_double(interval, "bytes_per_s")).text);
	if (latency)
		fprintf(out, "  p50 %7s  p99 %7s  max %7s",
			rkp_format_time_of(result, rkp_json_get_double(latency, "p50")).text,
			rkp_format_time_of(result, rkp_json_get_double(latency, "p99")).text,
			rkp_format_time_of(result, rkp_json_get_double(latency, "max")).text);
	fputc('\n', out);
}

void rkp_print_interval(const struct rkp_result *result, const struct rkp_interval *interval,
			FILE *out)
{
	struct json_object *json = rkp_interval_to_json(result, interval);

	fprintf(out, "%s  ", running_label(result).text);
	/* The result has no JSON yet, so the interval says itself what the clock counts. */
	rkp_json_put_bool(json, "instruction_clock",
			  result->info && result->info[0].instruction_clock);
	rkp_print_interval_values(json, json, out);
	json_object_put(json);
}

void rkp_progress_init(struct rkp_progress *progress, unsigned int total)
{
	*progress = (struct rkp_progress){ .total = total, .enabled = isatty(STDERR_FILENO) };
}

void rkp_progress_show(struct rkp_progress *progress, const struct rkp_result *result,
		       const struct rkp_counters *counters)
{
	struct winsize window = {};
	char line[512];

	if (!progress->enabled || rkp_clock_ns() - progress->shown_ns < REDRAW_NS)
		return;
	progress->shown_ns = rkp_clock_ns();
	snprintf(line, sizeof(line), "[%u/%u] %s, round %u of %u: %llu messages",
		 progress->done + 1, progress->total, running_label(result).text,
		 result->nr_rounds + 1, result->planned_rounds,
		 result->messages + counters->messages);
	/* A line that wraps cannot be erased. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	fprintf(stderr, ERASE_LINE "%.*s", (window.ws_col ?: 80) - 1, line);
}

/* A log cannot be redrawn, so it gets a line when each of several cases ends. */
void rkp_progress_log_case(const struct rkp_progress *progress, const struct rkp_report *report,
			   unsigned int nr_results)
{
	struct json_object *results = rkp_results(report->doc);
	size_t end = rkp_json_length(results), first = end - nr_results;
	struct json_object *result = rkp_json_at(results, first);
	char line[RKP_TEXT_SIZE] = "";
	bool ran = false;

	if (progress->enabled || progress->total < 2 || !report->output->logs_cases)
		return;
	rkp_strcatf(line, sizeof(line), "[%u/%u] %s %s", progress->done, progress->total,
		    rkp_case_label(result).text,
		    rkp_format_size(rkp_json_get_u64(result, "size")).text);
	for (size_t id = first; id < end; id++) {
		result = rkp_json_at(results, id);
		ran |= !rkp_has_status(result, RKP_UNSUPPORTED);
		rkp_strcatf(line, sizeof(line), "%s %s %s", id == first ? ":" : ",",
			    rkp_variant_label(result).text,
			    rkp_has_status(result, RKP_OK) ? rkp_format_headline(result).text :
							     rkp_json_get_text(result, "status"));
	}
	if (ran)
		fprintf(stderr, "%s\n", line);
}

void rkp_progress_clear(struct rkp_progress *progress)
{
	if (progress->shown_ns)
		fputs(ERASE_LINE, stderr);
}
