// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The layout of --help. Bash completion reads it, and knows an option by its indentation. */
#include <ctype.h>

#include "cli/options.h"

#define WIDTH 79
#define TEXT_COLUMN 30

/* The cursor is at @margin, where further lines start too. */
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

static void print_option(const struct rkp_option *option)
{
	int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

	column += printf("--%s%s%s", option->name, option->value ? " " : "", option->value ?: "");
	if (column + 2 > TEXT_COLUMN)
		column = printf("\n") - 1;
	printf("%*s", TEXT_COLUMN - column, "");
	print_wrapped(option->help, TEXT_COLUMN);
}

/* Takes the option that the first of @names is. NULL if there is none, or it is taken. */
static const struct rkp_option *take_named(const struct rkp_option *options, const char **names,
					   bool *taken)
{
	const char *name = *names;
	size_t length = strcspn(name, " ");

	*names += length + !!name[length];
	for (int i = 0; options[i].name; i++) {
		if (!taken[i] && strlen(options[i].name) == length &&
		    !strncmp(options[i].name, name, length)) {
			taken[i] = true;
			return &options[i];
		}
	}
	return NULL;
}

/* A title comes with its first option, so a section that is empty leaves no trace. */
static void print_under(const char **title, const struct rkp_option *option)
{
	if (!option || !option->help)
		return;
	if (*title)
		printf("\n%s:\n", *title);
	*title = NULL;
	print_option(option);
}

static void print_options(const struct rkp_help *help, const struct rkp_option *options)
{
	bool taken[RKP_MAX_OPTIONS] = {};
	const char *title, *names;

	for (names = help->hidden ?: ""; *names;)
		take_named(options, &names, taken);
	for (const struct rkp_help_section *section = help->sections; section && section->title;
	     section++)
		for (title = section->title, names = section->options; *names;)
			print_under(&title, take_named(options, &names, taken));

	title = help->sections ? "Other options" : "Options";
	for (int i = 0; options[i].name; i++)
		if (!taken[i])
			print_under(&title, &options[i]);
}

void rkp_print_help(const struct rkp_command *command, const struct rkp_option *options)
{
	const struct rkp_help *help = command->help;

	printf("usage: rdmakperf %s [OPTION...]%s%s\n\n%c%s.\n\n", command->name,
	       *command->operands ? " " : "", command->operands, toupper(*command->summary),
	       command->summary + 1);
	print_wrapped(help->introduction, 0);
	print_options(help, options);

	/* Last, where a long help leaves them on the screen. */
	printf("\nExamples:\n");
	for (const struct rkp_example *example = help->examples; example->purpose; example++)
		printf("    # %s\n    rdmakperf %s%s%s\n", example->purpose, command->name,
		       *example->arguments ? " " : "", example->arguments);
}
