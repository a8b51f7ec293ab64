// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A growing array of strings. */
#include <stdarg.h>
#include <stdio.h>

#include "strv.h"

char *rkp_strv_add(struct rkp_strv *strv, const char *fmt, ...)
{
	char *item;
	va_list ap;

	va_start(ap, fmt);
	if (vasprintf(&item, fmt, ap) < 0)
		item = NULL;
	va_end(ap);

	strv->items = rkp_nofail(reallocarray(strv->items, strv->count + 2, sizeof(*strv->items)));
	strv->items[strv->count++] = rkp_nofail(item);
	strv->items[strv->count] = NULL;
	return item;
}

void rkp_strv_clear(struct rkp_strv *strv)
{
	while (strv->count)
		free(strv->items[--strv->count]);
	free(strv->items);
	strv->items = NULL;
}
