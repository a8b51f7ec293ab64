// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>

#include "report/grid.h"

void rkp_grid_init(struct rkp_grid *grid, const char *const *headings)
{
	*grid = (struct rkp_grid){ .table = rkp_nofail(scols_new_table()) };
	scols_table_set_column_separator(grid->table, "  ");
	/* Never cut a figure to fit a terminal. */
	scols_table_set_termforce(grid->table, SCOLS_TERMFORCE_NEVER);
	for (; *headings; headings++)
		rkp_grid_column(grid, *headings);
}

void rkp_grid_column(struct rkp_grid *grid, const char *heading)
{
	bool right = *heading == '>';

	rkp_nofail(scols_table_new_column(grid->table, heading + right, 0,
					  right ? SCOLS_FL_RIGHT : 0));
}

void rkp_grid_row(struct rkp_grid *grid)
{
	grid->line = rkp_nofail(scols_table_new_line(grid->table, NULL));
	grid->column = 0;
}

void rkp_grid_cell(struct rkp_grid *grid, const char *format, ...)
{
	va_list arguments;
	char text[256];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	scols_line_set_data(grid->line, grid->column++, text);
}

/* One cell, from an array of strings. */
void rkp_grid_words(struct rkp_grid *grid, struct json_object *words)
{
	struct rkp_err joined = {};
	struct json_object *word;

	rkp_json_for_each(word, i, words)
		rkp_err_append(&joined, "%s%s", i ? " " : "", json_object_get_string(word));
	rkp_grid_cell(grid, "%s", joined.text);
}

/* Prints nothing, not even @before, if there are no rows. Frees the grid. */
void rkp_grid_print(struct rkp_grid *grid, const char *before, FILE *out)
{
	if (grid->line) {
		fputs(before, out);
		scols_table_set_stream(grid->table, out);
		scols_print_table(grid->table);
	}
	scols_unref_table(grid->table);
}
