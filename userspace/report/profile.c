// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The profile of a result: its samples by symbol, and how it differs from its baseline's. */
#include <math.h>

#include "report/document.h"

#define MAX_ROWS 20

/* A 95 % interval reaches this many standard deviations. */
#define Z_95 1.96

void rkp_profile_add_sample(struct rkp_profile *profile, const char *name, const char *object)
{
	struct rkp_symbol new = {}, *symbol = profile->symbols;

	rkp_copy_printable(new.name, sizeof(new.name), name);
	while (symbol < profile->symbols + profile->count && strcmp(symbol->name, new.name) != 0)
		symbol++;
	if (symbol == profile->symbols + profile->count) {
		rkp_copy_printable(new.object, sizeof(new.object), object);
		profile->symbols =
			rkp_nofail(reallocarray(profile->symbols, profile->count + 1, sizeof(new)));
		symbol = &profile->symbols[profile->count++];
		*symbol = new;
	}
	symbol->samples++;

	/* The array stays sorted by samples, so the common symbols are found soonest. */
	for (; symbol > profile->symbols && symbol->samples > symbol[-1].samples; symbol--) {
		new = *symbol;
		*symbol = symbol[-1];
		symbol[-1] = new;
	}
}

void rkp_put_profile(struct json_object *json, const struct rkp_profile *profile)
{
	struct json_object *list;

	if (!profile->sample_ns)
		return;
	list = rkp_json_put(json, "profile", rkp_json_array());
	for (size_t i = 0; i < profile->count; i++) {
		struct json_object *entry = rkp_json_append(list, rkp_json_object());
		const struct rkp_symbol *symbol = &profile->symbols[i];

		rkp_json_put_text(entry, "symbol", symbol->name);
		rkp_json_put_text(entry, "object", symbol->object);
		rkp_json_put_u64(entry, "samples", symbol->samples);
		rkp_json_put_double(entry, "ns_per_message",
				    (double)symbol->samples * profile->sample_ns);
	}
}

/* One symbol in two profiles. The first of each pair is the baseline's. */
struct row {
	const char *symbol;
	const char *object;
	double ns[2];
	double variance; /* of the difference, from sampling alone */
};

struct rows {
	struct row *items;
	size_t count;
};

static double rise(const struct row *row)
{
	return row->ns[1] - row->ns[0];
}

static int cmp_rows(const void *left, const void *right)
{
	double a = fabs(rise(left)), b = fabs(rise(right));

	if (a != b)
		return a > b ? -1 : 1;
	return strcmp(((const struct row *)left)->symbol, ((const struct row *)right)->symbol);
}

/* Returns the symbols, largest difference first. @baseline may be NULL. The caller frees them. */
static struct rows join_profiles(struct json_object *baseline, struct json_object *result)
{
	struct json_object *profiles[] = { rkp_json_get(baseline, "profile"),
					   rkp_json_get(result, "profile") };
	size_t most = rkp_json_length(profiles[0]) + rkp_json_length(profiles[1]);
	struct rows rows = { rkp_nofail(calloc(most + 1, sizeof(*rows.items))), 0 };
	struct json_object *indexes = rkp_json_object();

	for (size_t side = 0; side < ARRAY_SIZE(profiles); side++) {
		rkp_json_for_each(entry, i, profiles[side]) {
			double ns = rkp_json_get_double(entry, "ns_per_message");
			const char *symbol = rkp_json_get_text(entry, "symbol");
			struct row *row;

			if (!(ns > 0 && isfinite(ns)))
				continue;
			if (!rkp_json_get(indexes, symbol))
				rkp_json_put_u64(indexes, symbol, rows.count++);
			row = &rows.items[rkp_json_get_u64(indexes, symbol)];
			row->symbol = symbol;
			row->object = rkp_json_get_text(entry, "object");
			row->ns[side] += ns;
			row->variance += ns * ns / fmax(rkp_json_get_double(entry, "samples"), 1);
		}
	}
	json_object_put(indexes);
	qsort(rows.items, rows.count, sizeof(*rows.items), cmp_rows);
	return rows;
}

/* Appends the symbol whose time rose most, if it did so by more than its sampling error. */
void rkp_append_largest_rise(struct json_object *baseline, struct json_object *result, char *text)
{
	struct rows rows;

	if (!rkp_json_get(baseline, "profile") || !rkp_json_get(result, "profile"))
		return;
	rows = join_profiles(baseline, result);
	for (const struct row *row = rows.items; row < rows.items + rows.count; row++) {
		if (rise(row) <= Z_95 * sqrt(row->variance))
			continue;
		rkp_strcatf(text, RKP_TEXT_SIZE, "; %s rose most, by %s a message", row->symbol,
			    rkp_format_time_of(result, rise(row)).text);
		break;
	}
	free(rows.items);
}

static void add_row(struct rkp_grid *grid, struct json_object *result, const struct row *row,
		    bool compares)
{
	rkp_grid_row(grid);
	rkp_grid_cell(grid, "%s", row->symbol);
	rkp_grid_cell(grid, "%s", row->object);
	for (int side = compares ? 0 : 1; side < 2; side++)
		rkp_grid_cell(grid, "%s", rkp_format_time_of(result, row->ns[side] ?: NAN).text);
	if (compares)
		rkp_grid_cell(grid, "%c%s", rise(row) < 0 ? '-' : '+',
			      rkp_format_time_of(result, fabs(rise(row))).text);
	if (row->variance)
		rkp_grid_cell(grid, "%s",
			      rkp_format_time_of(result, Z_95 * sqrt(row->variance)).text);
}

static void print_profile(struct json_object *doc, struct json_object *baseline,
			  struct json_object *result, FILE *out)
{
	struct row rest = { "(all others)", "", {}, 0 }, total = { "(total)", "", {}, 0 };
	struct rows rows = join_profiles(baseline, result);
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ "symbol", "in", NULL });
	if (baseline)
		rkp_grid_column(&grid, ">%s", rkp_variant_label(baseline).text);
	rkp_grid_column(&grid, ">%s", rkp_variant_label(result).text);
	if (baseline)
		rkp_grid_column(&grid, ">difference");
	rkp_grid_column(&grid, ">sampling error");

	for (size_t i = 0; i < rows.count; i++) {
		if (i < MAX_ROWS)
			add_row(&grid, result, &rows.items[i], baseline);
		for (int side = 0; side < 2; side++) {
			total.ns[side] += rows.items[i].ns[side];
			rest.ns[side] += i < MAX_ROWS ? 0 : rows.items[i].ns[side];
		}
	}
	if (rows.count > MAX_ROWS)
		add_row(&grid, result, &rest, baseline);
	add_row(&grid, result, &total, baseline);

	fprintf(out, "\n%s: the profile of a message on %s%s:\n", rkp_full_label(result).text,
		rkp_json_get_text(rkp_get_host(doc, rkp_get_endpoint(result, 0)), "name"),
		baseline ? ", largest differences first" : "");
	rkp_grid_print(&grid, "", out);
	free(rows.items);
}

void rkp_print_profiles(struct json_object *doc, FILE *out)
{
	rkp_print_each_with(doc, "profile", print_profile, out);
}
