// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The layout of --help. Bash completion and the man page are made from it: they know an option by
 * its indentation, and a heading by its colon.
 */
#include <ctype.h>

#include "cli/cli.h"

#define WIDTH 79
#define TEXT_COLUMN 30

/* The cursor is at column @margin, where the following lines start too. */
static void print_wrapped(const char *text, int margin)
{
	for (int column = margin; *text;) {
		int length = (int)strcspn(text, "\n ");

		if (column > margin && column + 1 + length > WIDTH)
			column = printf("\n%*s", margin, "") - 1;
		column += printf("%s%.*s", column > margin ? " " : "", length, text);
		text += length;
		if (*text && *text++ == '\n')
			column = printf("\n\n%*s", margin, "") - 2;
	}
	putchar('\n');
}

/* Returns the number of columns printed. */
static int print_value(const struct rkp_option *option)
{
	int width = 0;

	if (option->flags & RKP_OPT_CHOICES) {
		const struct rkp_field *field = &rkp_spec_record.fields[option->id];

		for (u64 i = 0; i <= field->max; i++)
			width += printf("%c%s", width ? '|' : ' ', field->names[i]);
	} else if (option->flags & RKP_OPT_FORMATS) {
		const struct rkp_output_format *format;

		for (format = rkp_output_formats; format->name; format++)
			if (rkp_format_is_for(format, option->id))
				width += printf("%c%s", width ? '|' : ' ', format->name);
	} else if (option->value) {
		width = printf(" %s", option->value);
	}
	return width;
}

static void print_option(const struct rkp_option *option)
{
	int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

	column += printf("--%s", option->name);
	column += print_value(option);
	if (column + 2 > TEXT_COLUMN)
		column = printf("\n") - 1;
	printf("%*s", TEXT_COLUMN - column, "");
	print_wrapped(option->help, TEXT_COLUMN);
}

void rkp_print_help(const struct rkp_command *command)
{
	printf("usage: rdmakperf %s [OPTION...]%s%s\n\n%c%s.\n\n", command->name,
	       *command->operands ? " " : "", command->operands, toupper(*command->summary),
	       command->summary + 1);
	print_wrapped(command->description, 0);

	for (const struct rkp_option *option = command->options; option->name; option++) {
		if (!*option->name)
			printf("\n%s:\n", option->help);
		else if (rkp_command_offers(command, option) && !(option->flags & RKP_OPT_HIDDEN))
			print_option(option);
	}

	/* The examples come last, where a long help leaves them on the screen. */
	printf("\nExamples:\n");
	for (const struct rkp_example *example = command->examples; example->purpose; example++)
		printf("    # %s\n    rdmakperf %s%s%s\n", example->purpose, command->name,
		       *example->arguments ? " " : "", example->arguments);
}
