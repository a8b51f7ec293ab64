// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The JSON format. json-c builds all of its output in memory, and silently drops a part if an
 * allocation fails, so it is given only one number or string at a time.
 */
#include "report/document.h"

/* This depth prints everything on one line. */
#define COMPACT (-1)

struct printer {
	FILE *out;
	/* json-c keeps a buffer with each value that it prints. In this array, all share one. */
	struct json_object *holder;
};

static void print_scalar(const struct printer *printer, struct json_object *value)
{
	const char *text;
	size_t length;

	if (json_object_array_put_idx(printer->holder, 0, json_object_get(value)))
		rkp_nofail(NULL);
	errno = 0;
	text = json_object_to_json_string_length(printer->holder, JSON_C_TO_STRING_NOSLASHESCAPE,
						 &length);
	if (!text || errno == ENOMEM)
		rkp_nofail(NULL);
	fwrite(text + 1, 1, length - 2, printer->out);
}

static void new_line(const struct printer *printer, int depth)
{
	if (depth != COMPACT)
		fprintf(printer->out, "\n%*s", 2 * depth, "");
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth. */
static void print_value(const struct printer *printer, struct json_object *value, int depth)
{
	int inner = depth == COMPACT ? COMPACT : depth + 1;
	const char *comma = "";

	if (rkp_is_lazy_array(value)) {
		struct json_object *array = rkp_lazy_array_get(value);

		print_value(printer, array, depth);
		json_object_put(array);
	} else if (json_object_is_type(value, json_type_array)) {
		fputc('[', printer->out);
		rkp_json_for_each(element, i, value) {
			fputs(i ? "," : "", printer->out);
			new_line(printer, inner);
			print_value(printer, element, inner);
		}
		new_line(printer, depth);
		fputc(']', printer->out);
	} else if (json_object_is_type(value, json_type_object)) {
		fputc('{', printer->out);
		json_object_object_foreach(value, key, member) {
			struct json_object *name = rkp_nofail(json_object_new_string(key));

			fputs(comma, printer->out);
			comma = ",";
			new_line(printer, inner);
			print_scalar(printer, name);
			json_object_put(name);
			fputs(depth == COMPACT ? ":" : ": ", printer->out);
			print_value(printer, member, inner);
		}
		new_line(printer, depth);
		fputc('}', printer->out);
	} else {
		print_scalar(printer, value);
	}
}

static void print(struct json_object *value, int depth, FILE *out)
{
	const struct printer printer = { out, rkp_json_array() };

	print_value(&printer, value, depth);
	json_object_put(printer.holder);
}

void rkp_print_json(struct json_object *doc, FILE *out)
{
	print(doc, 0, out);
	fputc('\n', out);
}

void rkp_print_compact(struct json_object *value, FILE *out)
{
	print(value, COMPACT, out);
}
