// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <getopt.h>

#include "cli/options.h"

/* What getopt_long() returns for the long form of the table's first option. */
#define FIRST_LONG 256

struct parser {
	const struct rkp_command *command;
	const struct rkp_option *options;
	struct option longs[RKP_MAX_OPTIONS + 2];
	char shorts[2 * RKP_MAX_OPTIONS + 3];
};

void rkp_exit_with(const struct rkp_err *err)
{
	rkp_log("%s", err->text);
	exit(rkp_exit_status(err->outcome));
}

static void build_tables(struct parser *parser)
{
	char *letters = stpcpy(parser->shorts, ":h");
	int i;

	for (i = 0; parser->options[i].name; i++) {
		const struct rkp_option *option = &parser->options[i];

		parser->longs[i] =
			(struct option){ option->name, !!option->value, NULL, FIRST_LONG + i };
		if (option->letter) {
			*letters++ = option->letter;
			letters = stpcpy(letters, option->value ? ":" : "");
		}
	}
	parser->longs[i] = (struct option){ "help", no_argument, NULL, 'h' };
}

/*
 * Spell a long option with dashes. getopt_long() would take an abbreviation,
 * which a later option could make ambiguous, so those are refused here.
 */
static char *respell(const struct parser *parser, const char *typed)
{
	char *word = rkp_nofail(strdup(typed));
	size_t length = strcspn(word, "=");
	struct rkp_err err;

	for (char *at = word; (at = memchr(at, '_', word + length - at));)
		*at = '-';
	for (const struct option *known = parser->longs; known->name; known++)
		if (strlen(known->name) == length - 2 &&
		    !strncmp(known->name, word + 2, length - 2))
			return word;
	rkp_err_set(&err, RKP_USAGE, "unknown option '%.*s'; see 'rdmakperf %s --help'",
		    (int)length, typed, parser->command->name);
	rkp_exit_with(&err);
}

/* A copy, since getopt_long() reorders it. It lasts as long as the process. */
static char **respell_all(const struct parser *parser, char **argv, int *argc)
{
	static char **copy;
	bool operands_only = false;

	for (*argc = 0; argv[*argc];)
		++*argc;
	copy = rkp_nofail(calloc(*argc + 1, sizeof(*copy)));
	for (int i = 0; i < *argc; i++) {
		operands_only |= !strcmp(argv[i], "--");
		copy[i] = operands_only || strncmp(argv[i], "--", 2) != 0 ?
				  argv[i] :
				  respell(parser, argv[i]);
	}
	return copy;
}

static const struct rkp_option *find_option(const struct parser *parser, int code)
{
	if (code >= FIRST_LONG)
		return &parser->options[code - FIRST_LONG];
	for (const struct rkp_option *option = parser->options; option->name; option++)
		if (option->letter == code)
			return option;
	return NULL;
}

static void take_option(const struct parser *parser, int code, void *context)
{
	bool wrong = code == ':' || code == '?';
	int typed = wrong ? optopt : code;
	const struct rkp_option *option = find_option(parser, typed);
	struct rkp_err err, why;

	if (!option)
		rkp_err_set(&why, RKP_USAGE, "unknown option; see 'rdmakperf %s --help'",
			    parser->command->name);
	else if (wrong)
		rkp_err_set(&why, RKP_USAGE, "it takes %s value", code == ':' ? "a" : "no");
	else if (!option->take(context, option, optarg, &why))
		return;

	if (option && typed >= FIRST_LONG)
		rkp_err_set(&err, RKP_USAGE, "--%s: %s", option->name, why.text);
	else
		rkp_err_set(&err, RKP_USAGE, "-%c: %s", typed, why.text);
	rkp_exit_with(&err);
}

/* Returns the operands, ending with NULL. Exits on bad usage, and after the help. */
char **rkp_parse_options(const struct rkp_command *command, const struct rkp_option *options,
			 char **argv, void *context, unsigned int max_operands)
{
	struct parser parser = { .command = command, .options = options };
	struct rkp_err err;
	int argc, code;

	build_tables(&parser);
	argv = respell_all(&parser, argv, &argc);
	while ((code = getopt_long(argc, argv, parser.shorts, parser.longs, NULL)) != -1) {
		if (code == 'h') {
			rkp_print_help(command, options);
			exit(0);
		}
		take_option(&parser, code, context);
	}
	if (argc - optind > (int)max_operands) {
		rkp_err_set(&err, RKP_USAGE, "unexpected '%s'; usage: rdmakperf %s [OPTION...] %s",
			    argv[optind + max_operands], command->name, command->operands);
		rkp_exit_with(&err);
	}
	return argv + optind;
}

int rkp_parse_format(const char *text, bool of_results, const struct rkp_output_format **format,
		     struct rkp_err *err)
{
	static const char *const names[] = { "table", "json", "csv" };
	u64 index;
	int ret = rkp_parse_choice(text, names, of_results ? 3 : 2, &index, err);

	if (!ret)
		*format = &rkp_output_formats[index];
	return ret;
}

static int take_listing_format(void *format, const struct rkp_option *option, const char *text,
			       struct rkp_err *err)
{
	return rkp_parse_format(text, false, format, err);
}

/* For the commands that only list something. */
const struct rkp_output_format *rkp_parse_listing_options(const struct rkp_command *command,
							  char **argv)
{
	static const struct rkp_option options[] = {
		{ 0, "format", "table|json", "how to print", take_listing_format, 0 },
		{},
	};
	const struct rkp_output_format *format = rkp_output_formats;

	rkp_parse_options(command, options, argv, &format, 0);
	return format;
}
