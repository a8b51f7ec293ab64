// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A flood's matrix, for people: figures for a few ranks, and a map for more. */
#include <math.h>

#include "report/grid.h"
#include "report/print.h"
#include "report/units.h"

#define MOST_IN_FIGURES 8
#define MAP_WIDTH 64
#define MAP_RULER 8
#define MOST_NAMED 5

struct view {
	struct json_object *matrix;
	struct json_object *rows;
	u32 ranks;
	double size, median, slow_below;
};

static double rate_at(const struct view *view, u32 from, u32 to)
{
	return rkp_json_to_double(rkp_json_at(rkp_json_at(view->rows, from), to));
}

static bool is_slow(const struct view *view, u32 from, u32 to)
{
	return from != to && rate_at(view, from, to) < view->slow_below;
}

/* The bandwidth of single words is of no interest. */
static struct rkp_text format(const struct view *view, double rate)
{
	return view->size > sizeof(u64) ? rkp_format_bandwidth(rate * view->size) :
					  rkp_format_rate(rate);
}

static void print_figures(const struct view *view, FILE *out)
{
	char heading[RKP_NAME_SIZE];
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ ">rank", NULL });
	for (u32 to = 0; to < view->ranks; to++) {
		snprintf(heading, sizeof(heading), ">to %u ", to);
		rkp_grid_column(&grid, heading);
	}
	for (u32 from = 0; from < view->ranks; from++) {
		rkp_grid_row(&grid);
		rkp_grid_cell(&grid, "%u", from);
		for (u32 to = 0; to < view->ranks; to++) {
			double rate = rate_at(view, from, to);

			rkp_grid_cell(&grid, "%s%c", format(view, rate).text,
				      is_slow(view, from, to) ? '*' : ' ');
		}
	}
	rkp_grid_print(&grid, "", out);
}

/* For the slowest pair in a square of @step ranks each way. */
static int mark(const struct view *view, u32 top, u32 left, u32 step)
{
	double least = NAN;

	for (u32 from = top; from < min(top + step, view->ranks); from++)
		for (u32 to = left; to < min(left + step, view->ranks); to++)
			least = from == to ? least : fmin(least, rate_at(view, from, to));
	if (isnan(least))
		return ' ';
	return least < view->slow_below ? '0' + (int)fmin(fmax(10 * least / view->median, 0), 9) :
					  '.';
}

static void print_map(const struct view *view, FILE *out)
{
	u32 step = (view->ranks + MAP_WIDTH - 1) / MAP_WIDTH;

	fprintf(out, "rank  ");
	for (u32 to = 0; to < view->ranks; to += MAP_RULER * step)
		fprintf(out, "%-*u", to + MAP_RULER * step < view->ranks ? MAP_RULER : 0, to);
	for (u32 from = 0; from < view->ranks; from += step) {
		fprintf(out, "\n%4u  ", from);
		for (u32 to = 0; to < view->ranks; to += step)
			fputc(mark(view, from, to, step), out);
	}
	fprintf(out, "\nA digit is a slow pair, in tenths of the median");
	if (step > 1)
		fprintf(out, "; each mark is the slowest of %u by %u", step, step);
	fprintf(out, ".\n");
}

/* One bad host or cable shows as a row or a column. */
static void name_suspect(const struct view *view, u64 slow, FILE *out)
{
	u32 suspect = 0, most = 0;

	for (u32 rank = 0; rank < view->ranks; rank++) {
		u32 count = 0;

		for (u32 other = 0; other < view->ranks; other++)
			count += is_slow(view, rank, other) + is_slow(view, other, rank);
		suspect = count > most ? rank : suspect;
		most = max(most, count);
	}
	if (slow > MOST_NAMED)
		fprintf(out, "Rank %u is in %u of them, and no rank in more.\n", suspect, most);
}

static void print_slow_pairs(const struct view *view, FILE *out)
{
	struct json_object *pairs = rkp_json_get(view->matrix, "slow_pairs");
	u64 slow = rkp_json_get_u64(view->matrix, "slow_count");

	fprintf(out, "The median between two ranks is %s; ", format(view, view->median).text);
	if (!slow) {
		fprintf(out, "no pair is below half of it.\n");
		return;
	}
	fprintf(out, "%llu %s below half of it:", slow, slow == 1 ? "pair is" : "pairs are");
	for (size_t i = 0; i < min(rkp_json_length(pairs), MOST_NAMED); i++) {
		struct json_object *pair = rkp_json_at(pairs, i);

		fprintf(out, "%s %llu to %llu (%s)", i ? "," : "", rkp_json_get_u64(pair, "from"),
			rkp_json_get_u64(pair, "to"),
			format(view, rkp_json_get_double(pair, "messages_per_s")).text);
	}
	fputs(slow > MOST_NAMED ? ", ...\n" : ".\n", out);
	name_suspect(view, slow, out);
}

void rkp_print_matrix(struct json_object *result, FILE *out)
{
	struct json_object *matrix = rkp_json_get(result, "matrix");
	struct json_object *rows = rkp_json_get(matrix, "messages_per_s");
	const struct view view = {
		.matrix = matrix,
		.rows = rows,
		.ranks = min(rkp_json_length(rows), RDMAKPERF_MAX_RANKS),
		.size = (double)rkp_json_get_u64(result, "size"),
		.median = rkp_json_get_double(matrix, "median_messages_per_s"),
		.slow_below = rkp_json_get_double(matrix, "slow_below_messages_per_s"),
	};

	if (!view.ranks || isnan(view.median))
		return;
	fprintf(out, "\n%s, by the rank that posts and its target:\n", rkp_label(result).text);
	if (view.ranks <= MOST_IN_FIGURES)
		print_figures(&view, out);
	else
		print_map(&view, out);
	print_slow_pairs(&view, out);
}
