// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "report/matrix.h"
#include "report/stats.h"

/* Of the median. Pairs that share a NIC differ by tens of percent with nothing wrong. */
#define SLOW_SHARE 0.5

#define MOST_LISTED 1000

struct pair {
	double rate;
	u32 from, to;
};

static double rate_of(const struct rkp_cell *cell)
{
	return rkp_rate((double)cell->messages, cell->elapsed_ns);
}

static int slowest_first(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;

	return (a->rate > b->rate) - (a->rate < b->rate) ?:
		       (int)(a->from - b->from)		 ?:
							   (int)(a->to - b->to);
}

/* A rank's own cell is its device's loopback, which says nothing of the network. */
static size_t sort_pairs(const struct rkp_cell *matrix, u32 ranks, struct pair *pairs)
{
	size_t count = 0;

	for (u32 i = 0; i < ranks * ranks; i++)
		if (i / ranks != i % ranks && isfinite(rate_of(&matrix[i])))
			pairs[count++] = (struct pair){ rate_of(&matrix[i]), i / ranks, i % ranks };
	qsort(pairs, count, sizeof(*pairs), slowest_first);
	return count;
}

static void put_slow_pairs(struct json_object *json, const struct rkp_cell *matrix, u32 ranks)
{
	struct pair *pairs = rkp_nofail(calloc((size_t)ranks * ranks, sizeof(*pairs)));
	size_t count = sort_pairs(matrix, ranks, pairs), slow;
	double median = count ? (pairs[(count - 1) / 2].rate + pairs[count / 2].rate) / 2 : NAN;
	struct json_object *list;

	rkp_json_put_double(json, "median_messages_per_s", median);
	rkp_json_put_double(json, "slow_below_messages_per_s", SLOW_SHARE * median);
	list = rkp_json_put(json, "slow_pairs", rkp_json_array());
	for (slow = 0; slow < count && pairs[slow].rate < SLOW_SHARE * median; slow++) {
		struct json_object *entry;

		if (slow >= MOST_LISTED)
			continue;
		entry = rkp_json_object();
		rkp_json_put_u64(entry, "from", pairs[slow].from);
		rkp_json_put_u64(entry, "to", pairs[slow].to);
		rkp_json_put_double(entry, "messages_per_s", pairs[slow].rate);
		rkp_json_append(list, entry);
	}
	rkp_json_put_u64(json, "slow_count", slow);
	free(pairs);
}

static struct json_object *new_row(struct json_object *rows, u32 ranks)
{
	struct json_object *row = json_object_new_array_ext((int)ranks);

	rkp_json_append(rows, row);
	return row;
}

struct json_object *rkp_matrix_to_json(const struct rkp_cell *matrix, u32 ranks)
{
	struct json_object *json = rkp_json_object(), *counts, *rates;

	put_slow_pairs(json, matrix, ranks);
	counts = rkp_json_put(json, "messages", rkp_json_array());
	rates = rkp_json_put(json, "messages_per_s", rkp_json_array());
	for (u32 from = 0; from < ranks; from++) {
		struct json_object *count_row = new_row(counts, ranks),
				   *rate_row = new_row(rates, ranks);

		for (u32 to = 0; to < ranks; to++, matrix++) {
			rkp_json_append(count_row, json_object_new_uint64(matrix->messages));
			if (isfinite(rate_of(matrix)))
				rkp_json_append(rate_row, json_object_new_double(rate_of(matrix)));
			else if (json_object_array_add(rate_row, NULL))
				rkp_nofail(NULL);
		}
	}
	return json;
}
