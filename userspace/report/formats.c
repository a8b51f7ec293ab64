// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The output formats. A new one is a file that defines its print function, and a row here. */
#include "report/document.h"

const struct rkp_output_format rkp_output_formats[] = {
	{ "table", rkp_print_table, .for_results = true, .for_plans = true, .for_listings = true,
	  .for_people = true },
	{ "json", rkp_print_json, .for_results = true, .for_plans = true, .for_listings = true },
	{ "csv", rkp_print_csv, .for_results = true },
	/* Only plan's --junit writes it. */
	{ "junit", .print = rkp_print_junit },
	{},
};

char *rkp_print_to_string(rkp_print_fn *print, struct json_object *value)
{
	size_t len;
	char *text;
	FILE *out = rkp_nofail(open_memstream(&text, &len));

	print(value, out);
	if (ferror(out) || fclose(out))
		rkp_nofail(NULL);
	return text;
}
