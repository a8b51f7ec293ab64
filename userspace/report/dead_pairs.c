// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A flood's dead pairs: in the JSON, and as a matrix in the table. */
#include "report/document.h"

#define MAX_RANKS_AS_WORDS 8
#define MAX_PORTS_NAMED 16

struct dead_matrix {
	bool *dead;
	u32 nr_ranks;
	bool complete; /* every pair that is not dead was seen to work */
};

/* A flood that was not probed has an empty list only if it has shown every pair to work. */
void rkp_put_dead_pairs(struct json_object *json, const struct rkp_result *result)
{
	const struct rkp_dead_pairs *pairs = result->dead_pairs;
	u32 ranks = result->spec.ranks;
	struct json_object *list, *entry;

	if (!rkp_spec_test(&result->spec)->flood)
		return;
	if (!pairs || !pairs->dead) {
		if (!result->err.outcome)
			rkp_json_put(json, "dead_pairs", rkp_json_array());
		return;
	}

	list = rkp_json_put(json, "dead_pairs", rkp_json_array());
	for (u32 i = 0; i < ranks * ranks; i++) {
		if (!pairs->dead[i])
			continue;
		entry = rkp_json_append(list, rkp_json_object());
		rkp_json_put_u64(entry, "from", i / ranks);
		rkp_json_put_u64(entry, "to", i % ranks);
	}
	rkp_json_put_u64(json, "untested_pairs", pairs->untested);

	list = rkp_json_put(json, "suspect_ports", rkp_json_array());
	for (u32 rank = 0; rank < ranks; rank++) {
		if (!pairs->suspects[rank])
			continue;
		entry = rkp_json_append(list, rkp_json_object());
		rkp_json_put_u64(entry, "rank", rank);
		rkp_json_put_text(entry, "device", result->info[rank].port.device);
		rkp_json_put_u64(entry, "port", result->info[rank].port.port);
		rkp_json_put_u64(entry, "dead_count", pairs->suspects[rank]);
	}
}

static struct rkp_label port_label(struct json_object *doc, struct json_object *result, u64 rank)
{
	struct json_object *ep = rkp_get_endpoint(result, rank);
	struct rkp_label label = { "" };

	rkp_strcatf(label.text, sizeof(label.text), "%s %s port %llu",
		    rkp_json_get_text(rkp_get_host(doc, ep), "name"),
		    rkp_json_get_text(ep, "device"), rkp_json_get_u64(ep, "port"));
	return label;
}

static void print_words(struct json_object *doc, struct json_object *result,
			const struct dead_matrix *matrix, FILE *out)
{
	const char *alive = matrix->complete ? "ok" : "?";
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ ">rank", "on", NULL });
	for (u32 to = 0; to < matrix->nr_ranks; to++)
		rkp_grid_column(&grid, ">to %u", to);
	for (u32 from = 0; from < matrix->nr_ranks; from++) {
		rkp_grid_row(&grid);
		rkp_grid_cell(&grid, "%u", from);
		rkp_grid_cell(&grid, "%s", port_label(doc, result, from).text);
		for (u32 to = 0; to < matrix->nr_ranks; to++) {
			bool dead = matrix->dead[from * matrix->nr_ranks + to];

			rkp_grid_cell(&grid, "%s", dead ? "dead" : from == to ? "-" : alive);
		}
	}
	rkp_grid_print(&grid, "", out);
}

static int map_char(const void *data, u32 top, u32 left, u32 step)
{
	const struct dead_matrix *matrix = data;

	for (u32 from = top; from < min(top + step, matrix->nr_ranks); from++)
		for (u32 to = left; to < min(left + step, matrix->nr_ranks); to++)
			if (matrix->dead[from * matrix->nr_ranks + to])
				return 'X';
	if (step == 1 && top == left)
		return ' ';
	return matrix->complete ? '.' : '?';
}

static void print_matrix(struct json_object *doc, struct json_object *result, FILE *out)
{
	u32 ranks = min(rkp_json_length(rkp_get_endpoints(result)), RDMAKPERF_MAX_RANKS), step;
	const struct dead_matrix matrix = {
		.dead = rkp_nofail(calloc((size_t)ranks * ranks + 1, sizeof(bool))),
		.nr_ranks = ranks,
		.complete = !rkp_json_get_u64(result, "untested_pairs"),
	};

	rkp_json_for_each(pair, i, rkp_json_get(result, "dead_pairs")) {
		u64 from = rkp_json_get_u64(pair, "from"), to = rkp_json_get_u64(pair, "to");

		if (from < ranks && to < ranks)
			matrix.dead[from * ranks + to] = true;
	}
	if (ranks <= MAX_RANKS_AS_WORDS) {
		print_words(doc, result, &matrix, out);
	} else {
		step = rkp_print_rank_map(ranks, map_char, &matrix, out);
		if (step > 1)
			fprintf(out, "An X marks %u by %u pairs of which some are dead.\n", step,
				step);
		else
			fputs("An X is a dead pair.\n", out);
	}
	free(matrix.dead);
}

static void print_suspects(struct json_object *doc, struct json_object *result, FILE *out)
{
	size_t nr_dead = rkp_json_length(rkp_json_get(result, "dead_pairs"));
	struct json_object *ports = rkp_json_get(result, "suspect_ports");

	if (!rkp_json_length(ports))
		fprintf(out, "The %zu dead pairs share no port.\n", nr_dead);
	rkp_json_for_each(port, i, ports) {
		u64 rank = rkp_json_get_u64(port, "rank");

		if (i == MAX_PORTS_NAMED) {
			fputs("The JSON has the other suspects.\n", out);
			return;
		}
		fprintf(out, "suspect: %s, rank %llu (%llu of %zu dead pairs)\n",
			port_label(doc, result, rank).text, rank,
			rkp_json_get_u64(port, "dead_count"), nr_dead);
	}
}

/* All the results of a variant have the same dead pairs, so only the first is shown. */
void rkp_print_dead_pairs(struct json_object *doc, FILE *out)
{
	struct json_object *seen = rkp_json_object();

	rkp_json_for_each(result, id, rkp_results(doc)) {
		if (!rkp_has_dead_pairs(result) ||
		    !rkp_set_add(seen, rkp_variant_label(result).text))
			continue;
		fprintf(out, "\n%s, dead pairs by initiator and target:\n", rkp_label(result).text);
		print_matrix(doc, result, out);
		print_suspects(doc, result, out);
	}
	json_object_put(seen);
}
