/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Aligned columns, through libsmartcols. */
#ifndef RKP_REPORT_GRID_H
#define RKP_REPORT_GRID_H

#include <libsmartcols.h>

#include "json/json.h"

struct rkp_grid {
	struct libscols_table *table;
	struct libscols_line *line;
	size_t column;
};

/* A heading that starts with '>' is that of a column aligned to the right. */
void rkp_grid_init(struct rkp_grid *grid, const char *const *headings);
void rkp_grid_column(struct rkp_grid *grid, const char *heading);
void rkp_grid_row(struct rkp_grid *grid);
__printf(2, 3) void rkp_grid_cell(struct rkp_grid *grid, const char *format, ...);
void rkp_grid_words(struct rkp_grid *grid, struct json_object *words);
void rkp_grid_print(struct rkp_grid *grid, const char *before, FILE *out);

#endif /* RKP_REPORT_GRID_H */
