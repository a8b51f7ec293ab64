// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From a plan's bytes to the number and the text of each line that says something. */
#include "cli/plan.h"

#define MAX_FILE (4UL * SZ_1M)
#define MAX_LINE 4096
#define MAX_LINES 10000

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define BLANKS " \t\f\v"

/* What cannot be seen must not turn a test of ours into an unknown program. */
static void blank_out(char *text, const char *invisible)
{
	while ((text = strstr(text, invisible)))
		memset(text, ' ', strlen(invisible));
}

/* Adds its words, with one space between them, unless it has none. */
static void add_line(struct json_object *lines, unsigned int number, char *text)
{
	char words[MAX_LINE + 2], *end = words;
	struct json_object *line;

	*strchrnul(text, '#') = '\0';
	blank_out(text, BYTE_ORDER_MARK);
	blank_out(text, NO_BREAK_SPACE);
	for (char *word; (word = strtok_r(text, BLANKS, &text));)
		end = stpcpy(stpcpy(end, " "), word);
	if (end == words)
		return;
	line = rkp_json_object();
	rkp_json_put_u64(line, "line", number);
	rkp_json_put_text(line, "text", words + 1);
	rkp_json_append(lines, line);
}

static int split(const char *path, char *text, struct json_object *lines, struct rkp_err *err)
{
	for (unsigned int number = 1; *text; number++) {
		size_t length = strcspn(text, "\r\n");
		char *next = text + length + (strncmp(text + length, "\r\n", 2) != 0 ? 1 : 2);

		if (!text[length])
			next = text + length;
		if (length > MAX_LINE)
			return rkp_err_set(err, RKP_USAGE,
					   "%s, line %u: it has %zu bytes, over the limit of %u",
					   path, number, length, MAX_LINE);
		text[length] = '\0';
		add_line(lines, number, text);
		if (rkp_json_length(lines) > MAX_LINES)
			return rkp_err_set(
				err, RKP_USAGE,
				"%s, line %u: a plan may list %u tests at most, and this is number %u",
				path, number, MAX_LINES, MAX_LINES + 1);
		text = next;
	}
	if (!rkp_json_length(lines))
		return rkp_err_set(err, RKP_USAGE,
				   "'%s' lists no test; a line is like 'send_lat 2 arg=-size=64'",
				   path);
	return 0;
}

int rkp_plan_read(const char *path, struct json_object *lines, struct rkp_err *err)
{
	char *text = rkp_file_read_text(path, MAX_FILE, err);
	int ret = text ? split(path, text, lines, err) : -EINVAL;

	free(text);
	return ret;
}
