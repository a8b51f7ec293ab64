// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Prints a flood's matrix: as numbers for a few ranks, and as a map of the slow pairs for more. */
#include <math.h>

#include "report/document.h"

#define MAX_RANKS_AS_NUMBERS 8
#define MAX_PAIRS_NAMED 5
#define MAP_WIDTH 64
#define MAP_TICK 8

struct matrix {
	struct json_object *result;
	struct json_object *rates;
	u32 nr_ranks;
	double size; /* of a message */
	double median;
	double slow_below;
};

static double rate_at(const struct matrix *matrix, u32 from, u32 to)
{
	return rkp_json_to_double(rkp_json_at(rkp_json_at(matrix->rates, from), to));
}

static bool is_slow(const struct matrix *matrix, u32 from, u32 to)
{
	return from != to && rate_at(matrix, from, to) < matrix->slow_below;
}

/* For messages of one word, the rate says more than the bandwidth. */
static struct rkp_text format_rate(const struct matrix *matrix, double rate)
{
	if (matrix->size > sizeof(u64))
		return rkp_format_bandwidth_of(matrix->result, rate * matrix->size);
	return rkp_format_rate_of(matrix->result, rate);
}

static void print_numbers(const struct matrix *matrix, FILE *out)
{
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ ">rank", NULL });
	for (u32 to = 0; to < matrix->nr_ranks; to++)
		rkp_grid_column(&grid, ">to %u ", to);
	for (u32 from = 0; from < matrix->nr_ranks; from++) {
		rkp_grid_row(&grid);
		rkp_grid_cell(&grid, "%u", from);
		for (u32 to = 0; to < matrix->nr_ranks; to++)
			rkp_grid_cell(&grid, "%s%c",
				      format_rate(matrix, rate_at(matrix, from, to)).text,
				      is_slow(matrix, from, to) ? '*' : ' ');
	}
	rkp_grid_print(&grid, "", out);
}

/* Returns the character for the slowest pair in a square of @step by @step ranks. */
static int map_char(const void *data, u32 top, u32 left, u32 step)
{
	const struct matrix *matrix = data;
	double slowest = NAN;

	for (u32 from = top; from < min(top + step, matrix->nr_ranks); from++)
		for (u32 to = left; to < min(left + step, matrix->nr_ranks); to++)
			if (from != to)
				slowest = fmin(slowest, rate_at(matrix, from, to));
	if (isnan(slowest))
		return ' ';
	if (slowest < matrix->slow_below)
		return '0' + (int)fmin(fmax(10 * slowest / matrix->median, 0), 9);
	return '.';
}

u32 rkp_print_rank_map(u32 nr_ranks, rkp_map_char_fn *char_of, const void *data, FILE *out)
{
	u32 step = (nr_ranks + MAP_WIDTH - 1) / MAP_WIDTH;

	fputs("rank  ", out);
	for (u32 to = 0; to < nr_ranks; to += MAP_TICK * step)
		fprintf(out, "%-*u", to + MAP_TICK * step < nr_ranks ? MAP_TICK : 0, to);
	for (u32 from = 0; from < nr_ranks; from += step) {
		fprintf(out, "\n%4u  ", from);
		for (u32 to = 0; to < nr_ranks; to += step)
			fputc(char_of(data, from, to, step), out);
	}
	fputc('\n', out);
	return step;
}

static void print_map(const struct matrix *matrix, FILE *out)
{
	u32 step = rkp_print_rank_map(matrix->nr_ranks, map_char, matrix, out);

	fputs("A digit is a slow pair, in tenths of the median", out);
	if (step > 1)
		fprintf(out, "; each mark is the slowest of %u by %u", step, step);
	fputs(".\n", out);
}

/* One bad host or cable shows as a row or a column, so the rank in most slow pairs is named. */
static void print_suspect(struct json_object *doc, struct json_object *result,
			  const struct matrix *matrix, u64 nr_slow, FILE *out)
{
	u32 suspect = 0, most = 0;
	struct json_object *ep;

	for (u32 rank = 0; rank < matrix->nr_ranks; rank++) {
		u32 count = 0;

		for (u32 other = 0; other < matrix->nr_ranks; other++) {
			if (is_slow(matrix, rank, other))
				count++;
			if (is_slow(matrix, other, rank))
				count++;
		}
		if (count > most) {
			most = count;
			suspect = rank;
		}
	}
	ep = rkp_get_endpoint(result, suspect);
	fprintf(out, "suspect: %s %s, rank %u (%u of %llu slow pairs)\n",
		rkp_json_get_text(rkp_get_host(doc, ep), "name"), rkp_json_get_text(ep, "device"),
		suspect, most, nr_slow);
}

/* Prints nothing for a result that has no matrix. */
void rkp_print_flood_table(struct json_object *doc, struct json_object *result, FILE *out)
{
	struct json_object *json = rkp_json_get(result, "matrix");
	struct json_object *rates = rkp_json_get(json, "messages_per_s");
	struct json_object *slow_pairs = rkp_json_get(json, "slow_pairs");
	u64 nr_slow = rkp_json_get_u64(json, "slow_count");
	const struct matrix matrix = {
		.result = result,
		.rates = rates,
		.nr_ranks = min(rkp_json_length(rates), RDMAKPERF_MAX_RANKS),
		.size = (double)rkp_json_get_u64(result, "size"),
		.median = rkp_json_get_double(json, "median_messages_per_s"),
		.slow_below = rkp_json_get_double(json, "slow_below_messages_per_s"),
	};

	if (!matrix.nr_ranks || isnan(matrix.median))
		return;
	fprintf(out, "\n%s, by initiator and target:\n", rkp_label(result).text);
	if (matrix.nr_ranks <= MAX_RANKS_AS_NUMBERS)
		print_numbers(&matrix, out);
	else
		print_map(&matrix, out);

	fprintf(out, "The median between two ranks is %s; ",
		format_rate(&matrix, matrix.median).text);
	if (!nr_slow) {
		fputs("no pair is below half of it.\n", out);
		return;
	}
	fprintf(out, "%llu %s below half of it:", nr_slow, nr_slow == 1 ? "pair is" : "pairs are");
	for (size_t i = 0; i < min(rkp_json_length(slow_pairs), MAX_PAIRS_NAMED); i++) {
		struct json_object *pair = rkp_json_at(slow_pairs, i);

		fprintf(out, "%s %llu to %llu (%s)", i ? "," : "", rkp_json_get_u64(pair, "from"),
			rkp_json_get_u64(pair, "to"),
			format_rate(&matrix, rkp_json_get_double(pair, "messages_per_s")).text);
	}
	if (nr_slow <= MAX_PAIRS_NAMED) {
		fputs(".\n", out);
		return;
	}
	fputs(", ...\n", out);
	print_suspect(doc, result, &matrix, nr_slow, out);
}
