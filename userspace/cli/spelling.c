// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>

#include "cli/spelling.h"
#include "engine/spec/record.h"

#define MOST_EDITS 2

static int fold(char letter)
{
	return letter == '-' ? '_' : tolower((u8)letter);
}

/* Levenshtein's distance, one row at a time. @name is shorter than RKP_NAME_SIZE. */
static unsigned int count_edits(const char *typed, size_t length, const char *name)
{
	unsigned int row[RKP_NAME_SIZE], width = strnlen(name, RKP_NAME_SIZE - 1);

	for (unsigned int j = 0; j <= width; j++)
		row[j] = j;
	for (size_t i = 0; i < length; i++) {
		unsigned int diagonal = row[0]++;

		for (unsigned int j = 1; j <= width; j++) {
			unsigned int replaced = fold(typed[i]) == fold(name[j - 1]) ? diagonal :
										      diagonal + 1;
			unsigned int shifted = min(row[j], row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = min(replaced, shifted);
		}
	}
	return row[width];
}

void rkp_spelling_try(struct rkp_spelling *spelling, const char *name)
{
	unsigned int edits;

	if (spelling->length > strlen(name) + MOST_EDITS)
		return;
	edits = count_edits(spelling->typed, spelling->length, name);
	if (edits > MOST_EDITS || (spelling->nearest && edits >= spelling->edits))
		return;
	spelling->nearest = name;
	spelling->edits = edits;
}
