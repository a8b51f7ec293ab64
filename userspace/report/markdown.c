// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The Markdown format, for a pull request or a ticket. It converts the text of the conclusion and
 * of the table format, so that it cannot disagree with the terminal.
 */
#include <ctype.h>

#include "report/document.h"

static bool is_markup(const char *start, const char *c)
{
	/* An underscore inside a word, as in send_lat, is no emphasis. */
	if (*c == '_')
		return c == start || !isalnum((u8)c[-1]) || !isalnum((u8)c[1]);
	/* These would make a link of an address. */
	if (!strncmp(c, "://", 3) || (*c == '.' && c - start >= 3 && !strncasecmp(c - 3, "www", 3)))
		return true;
	/* These would start a list, a rule or a heading. */
	if (c == start && strchr("-+=", *c))
		return c[1] == ' ' || c[1] == *c;
	if (strchr(".)", *c) && c[1] == ' ')
		return c > start && c == start + strspn(start, "0123456789");
	return strchr("\\`*[]<>|&~#$@", *c);
}

static void print_escaped(const char *text, FILE *out)
{
	text += strspn(text, " ");
	for (const char *c = text; *c; c++) {
		if (is_markup(text, c))
			fputc('\\', out);
		fputc(*c, out);
	}
}

/* Each cell of @line follows a tab. Each heading starts with '<' or '>', for its alignment. */
static void print_row(char *line, bool is_heading, FILE *out)
{
	char rule[RKP_TEXT_SIZE] = "|";

	fputc('|', out);
	line++;
	for (const char *cell; (cell = strsep(&line, "\t"));) {
		if (is_heading && *cell)
			rkp_strcatf(rule, sizeof(rule), *cell++ == '>' ? "--:|" : "---|");
		fputc(' ', out);
		print_escaped(cell, out);
		fputs(" |", out);
	}
	fputc('\n', out);
	if (is_heading)
		fprintf(out, "%s\n", rule);
}

static void convert(rkp_print_fn *print, struct json_object *doc, FILE *out)
{
	enum {
		PARAGRAPH,
		ROW,
		DRAWING
	} kind, previous = PARAGRAPH;
	char *text, *rest;

	rkp_grid_use_tabs(true);
	text = rkp_print_to_string(print, doc);
	rkp_grid_use_tabs(false);

	rest = text;
	for (char *line; (line = strsep(&rest, "\n")); previous = kind) {
		/* A line that is aligned with spaces, such as a flood's map, stays as it is. */
		kind = strstr(line, "  ") ? DRAWING : PARAGRAPH;
		if (*line == '\t')
			kind = ROW;
		if (!*line)
			continue;
		if (kind == PARAGRAPH || kind != previous)
			fputc('\n', out);

		if (kind == ROW) {
			print_row(line, previous != ROW, out);
		} else if (kind == DRAWING) {
			fprintf(out, "    %s\n", line);
		} else {
			print_escaped(line, out);
			fputc('\n', out);
		}
	}
	free(text);
}

static void print_details(struct json_object *doc, FILE *out)
{
	rkp_print_table(doc, out);
	rkp_json_for_each(result, id, rkp_results(doc))
		if (rkp_json_get(result, "reason"))
			fprintf(out, "%s: %s: %s\n", rkp_label(result).text,
				rkp_json_get_text(result, "status"),
				rkp_json_get_text(result, "reason"));
	rkp_json_for_each(warning, i, rkp_json_get(doc, "warnings"))
		fprintf(out, "Warning: %s\n", json_object_get_string(warning) ?: "");
}

void rkp_print_markdown(struct json_object *doc, FILE *out)
{
	const char *label = rkp_json_get_text(doc, "label");

	fputs(*label ? "## rdmakperf: " : "## rdmakperf", out);
	print_escaped(label, out);
	fputc('\n', out);
	convert(rkp_print_conclusion, doc, out);
	convert(print_details, doc, out);

	fputs("\nThe command", out);
	if (rkp_json_get(doc, "date")) {
		fputs(", at ", out);
		print_escaped(rkp_json_get_text(doc, "date"), out);
	}
	fputs(":\n\n    ", out);
	rkp_print_command(rkp_json_get(doc, "command"), out);
	fputc('\n', out);
}
