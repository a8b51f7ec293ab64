// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The output formats. A new one is a file that defines its print function, and a row here. */
#include "report/cases.h"
#include "report/document.h"

const struct rkp_output_format rkp_output_formats[] = {
	{ "table", rkp_print_table, .for_results = true, .for_plans = true, .for_listings = true,
	  .for_cases = true, .for_people = true },
	{ "json", rkp_print_json, .for_results = true, .for_plans = true, .for_listings = true,
	  .for_cases = true },
	{ "csv", rkp_print_csv, ".csv", .for_results = true },
	{ "markdown", rkp_print_markdown, ".md", .for_results = true, .for_plans = true,
	  .for_cases = true },
	{ "tap", rkp_print_tap, .for_cases = true },
	/* These two go only to files. */
	{ "html", .suffix = ".html", .check = rkp_page_check, .save = rkp_page_save },
	{ "junit", .print = rkp_print_junit },
	{},
};

const struct rkp_output_format *rkp_output_format_find(const char *name)
{
	const struct rkp_output_format *format = rkp_output_formats;

	while (format->name && strcmp(format->name, name) != 0)
		format++;
	return format->name ? format : NULL;
}

const struct rkp_output_format *rkp_output_format_of(const char *path)
{
	const char *suffix = strrchr(path, '.') ?: "";

	for (const struct rkp_output_format *format = rkp_output_formats; format->name; format++)
		if (format->suffix && !strcasecmp(format->suffix, suffix))
			return format;
	return rkp_output_format_find("json");
}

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
