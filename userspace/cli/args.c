// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tables of options: the parser, the help, and the options that commands share. The syntax is that
 * of getopt_long(), which is not used because it has global state, and accepts abbreviations that a
 * later option could make ambiguous. Only perftest's commands take those, as scripts use them.
 */
#include <ctype.h>

#include "cli/cli.h"

#define WIDTH 79
#define TEXT_COLUMN 30
#define MAX_LABEL 200

static const struct rkp_option help_option = { .letter = 'h', .name = "help" };

struct rkp_args *rkp_args_alloc(const struct rkp_command *command, char *const *cmdline)
{
	struct rkp_args *args = rkp_nofail(calloc(1, sizeof(*args)));

	args->command = command;
	args->cmdline = cmdline;
	args->output.format = &rkp_output_formats[0];
	return args;
}

void rkp_args_free(struct rkp_args *args)
{
	rkp_strv_clear(&args->operands);
	rkp_strv_clear(&args->notes);
	rkp_strv_clear(&args->strings);
	rkp_strv_clear(&args->plan.options);
	rkp_strv_clear(&args->perftest.notes);
	free(args->run.copies);
	free(args);
}

int rkp_command_fail(const struct rkp_err *err)
{
	rkp_log("%s", err->text);
	return rkp_exit_status(err->outcome);
}

static bool command_offers(const struct rkp_command *command, const struct rkp_option *option)
{
	return !option->only || option->only & command->bit;
}

/*
 * Returns the rest of the option's name after the "--name" or "--name=value" in @word, or NULL if
 * it starts otherwise. In a name, '_' equals '-'.
 */
static const char *rest_of_name(const struct rkp_option *option, const char *word)
{
	const char *name = option->name;

	for (word += 2; *word && *word != '='; word++, name++)
		if (!*name || (*name != *word && !(strchr("-_", *name) && strchr("-_", *word))))
			return NULL;
	return name == option->name ? NULL : name;
}

/* @word may also be "-x". */
static bool option_matches(const struct rkp_option *option, const char *word)
{
	if (word[1] != '-')
		return option->letter == word[1];
	return !*(rest_of_name(option, word) ?: "?");
}

/*
 * Returns the only option that starts as @word does. Each release of perftest adds options, so one
 * that the help lists wins over those that it does not.
 */
static const struct rkp_option *find_abbreviated(const struct rkp_command *command,
						 const char *word)
{
	const struct rkp_option *found[2] = { rest_of_name(&help_option, word) ? &help_option :
										 NULL };
	unsigned int counts[2] = { found[0] ? 1 : 0 };

	for (const struct rkp_option *option = command->options;
	     !(option->flags & RKP_OPT_ENDS_PREFIXES); option++) {
		int hidden = option->flags & RKP_OPT_HIDDEN || !command_offers(command, option);

		if (rest_of_name(option, word)) {
			found[hidden] = option;
			counts[hidden]++;
		}
	}
	if (counts[0])
		return counts[0] == 1 ? found[0] : NULL;
	return counts[1] == 1 ? found[1] : NULL;
}

/* If two rows have the same name, this prefers the one that @command offers. */
static const struct rkp_option *find_option(const struct rkp_command *command, const char *word)
{
	const struct rkp_option *found = option_matches(&help_option, word) ? &help_option : NULL;

	for (const struct rkp_option *option = command->options; option->name; option++)
		if (option_matches(option, word) && (!found || command_offers(command, option)))
			found = option;
	if (!found && command->abbreviates && word[1] == '-')
		return find_abbreviated(command, word);
	return found;
}

/* @text is the value within @word, or NULL. If the next word is the value, this advances *@next. */
static int parse_option(struct rkp_args *args, const char *word, const char *text,
			char *const **next, struct rkp_err *err)
{
	const struct rkp_command *command = args->command;
	const struct rkp_option *option = find_option(command, word);
	struct rkp_err why;
	bool optional;
	int ret;

	if (!option)
		return rkp_usage_error(err, "%s: unknown option; see 'rdmakperf %s --help'", word,
				       command->name);
	optional = option->flags & RKP_OPT_OPTIONAL;
	if (option->value && !optional && !text && **next)
		text = *(*next)++;

	if (!command_offers(command, option))
		ret = rkp_usage_error(&why, "%s", command->not_offered);
	else if (!optional && !option->value != !text)
		ret = rkp_usage_error(&why, "this option takes %s value", text ? "no" : "a");
	else if (option == &help_option)
		ret = RKP_PARSE_HELP;
	else
		ret = option->parse(args, option, text, &why);

	if (ret < 0 && word[1] == '-')
		return rkp_usage_error(err, "--%s: %s", option->name, why.text);
	if (ret < 0)
		return rkp_usage_error(err, "%s: %s", word, why.text);
	if (text && option->flags & RKP_OPT_NUMBERS)
		rkp_note_commas(text, &args->notes);
	return ret;
}

/* Parses a word of letters, such as "-bH" or "-bn5". */
static int parse_letters(struct rkp_args *args, const char *letters, char *const **next,
			 struct rkp_err *err)
{
	int ret = 0;

	while (*letters && !ret) {
		const char word[] = { '-', *letters++, '\0' };
		const struct rkp_option *option = find_option(args->command, word);

		if (option && option->value && *letters)
			return parse_option(args, word, letters, next, err);
		ret = parse_option(args, word, NULL, next, err);
	}
	return ret;
}

int rkp_parse_options(struct rkp_args *args, char *const *argv, struct rkp_err *err)
{
	const struct rkp_command *command = args->command;
	unsigned int max_operands = *command->operands ? 1 : 0;
	bool options_ended = false;

	/* This comes first, so that a mistyped option is not taken for the value of another. */
	for (char *const *word = argv; *word && strcmp(*word, "--") != 0; word++)
		if (!strncmp(*word, "--", 2) && !find_option(command, *word))
			return rkp_usage_error(err,
					       "unknown option '%.*s'; see 'rdmakperf %s --help'",
					       (int)strcspn(*word, "="), *word, command->name);

	rkp_strv_clear(&args->operands);
	while (*argv) {
		const char *word = *argv++, *equals = strchr(word, '=');
		int ret = 0;

		if (options_ended || word[0] != '-' || !word[1])
			rkp_strv_add(&args->operands, "%s", word);
		else if (word[1] != '-')
			ret = parse_letters(args, word + 1, &argv, err);
		else if (word[2])
			ret = parse_option(args, word, equals ? equals + 1 : NULL, &argv, err);
		else
			options_ended = true;
		if (ret)
			return ret;
	}

	if (args->operands.count > max_operands && !strstr(command->operands, "..."))
		return rkp_usage_error(err, "unexpected '%s'; usage: rdmakperf %s [OPTION...] %s",
				       args->operands.items[max_operands], command->name,
				       command->operands);
	return 0;
}

int rkp_opt_member(struct rkp_args *args, const struct rkp_option *option, const char *text,
		   struct rkp_err *err)
{
	if (option->value)
		*(const char **)((void *)args + option->id) = text;
	else
		*(bool *)((void *)args + option->id) = true;
	return 0;
}

static bool format_is_for(const struct rkp_output_format *format, enum rkp_format_use use)
{
	if (use == RKP_FORMAT_FOR_RESULTS)
		return format->for_results;
	if (use == RKP_FORMAT_FOR_CASES)
		return format->for_cases;
	return use == RKP_FORMAT_FOR_PLANS ? format->for_plans : format->for_listings;
}

int rkp_opt_format(struct rkp_args *args, const struct rkp_option *option, const char *text,
		   struct rkp_err *err)
{
	rkp_usage_error(err, "'%s' is not one of", text);
	for (const struct rkp_output_format *format = rkp_output_formats; format->name; format++) {
		if (!format_is_for(format, option->id))
			continue;
		if (rkp_same_name(text, format->name)) {
			args->output.format = format;
			return 0;
		}
		rkp_err_append(err, "%s %s", format == rkp_output_formats ? "" : ",", format->name);
	}
	return -EINVAL;
}

int rkp_args_add_file(struct rkp_args *args, const char *option, const char *path,
		      const struct rkp_output_format *format, struct rkp_err *err)
{
	struct rkp_output *output = &args->output;

	for (unsigned int i = 0; i < output->nr_files; i++)
		if (output->files[i].format == format && !strcmp(output->files[i].path, path))
			return 0;
	if (output->nr_files == RKP_MAX_OUTPUTS)
		return rkp_usage_error(err, "'%s' exceeds the limit of %u files", path,
				       RKP_MAX_OUTPUTS);
	output->files[output->nr_files++] = (struct rkp_output_file){ option, path, format };
	return 0;
}

int rkp_opt_output(struct rkp_args *args, const struct rkp_option *option, const char *text,
		   struct rkp_err *err)
{
	return rkp_args_add_file(args, "--output", text, rkp_output_format_of(text), err);
}

int rkp_opt_junit(struct rkp_args *args, const struct rkp_option *option, const char *text,
		  struct rkp_err *err)
{
	return rkp_args_add_file(args, "--junit", text, rkp_output_format_find("junit"), err);
}

int rkp_opt_label(struct rkp_args *args, const struct rkp_option *option, const char *text,
		  struct rkp_err *err)
{
	if (strlen(text) > MAX_LABEL)
		return rkp_usage_error(err, "%zu bytes exceed the limit of %u", strlen(text),
				       MAX_LABEL);
	args->output.label = *text ? text : NULL;
	return 0;
}

int rkp_opt_require(struct rkp_args *args, const struct rkp_option *option, const char *text,
		    struct rkp_err *err)
{
	struct rkp_output *output = &args->output;

	if (output->nr_gates == RKP_MAX_GATES)
		return rkp_usage_error(err, "'%s' exceeds the limit of %u requirements", text,
				       RKP_MAX_GATES);
	return rkp_parse_gate(text, &output->gates[output->nr_gates++], err);
}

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

/* Bash completion and the man page know an option by its indent, and a heading by its colon. */
static void print_option(const struct rkp_option *option)
{
	int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
	const struct rkp_output_format *format = rkp_output_formats;

	column += printf("--%s", option->name);
	if (option->flags & RKP_OPT_CHOICES) {
		const struct rkp_field *field = &rkp_spec_record.fields[option->id];

		for (u64 i = 0; i <= field->max; i++)
			column += printf("%c%s", i ? '|' : ' ', field->names[i]);
	} else if (option->parse == rkp_opt_format) {
		for (int i = 0; format[i].name; i++)
			if (format_is_for(&format[i], option->id))
				column += printf("%c%s", i ? '|' : ' ', format[i].name);
	} else if (option->value) {
		column += printf(option->flags & RKP_OPT_OPTIONAL ? "[=%s]" : " %s", option->value);
	}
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
		else if (command_offers(command, option) && !(option->flags & RKP_OPT_HIDDEN))
			print_option(option);
	}

	/* The examples come last, where a long help leaves them on the screen. */
	printf("\nExamples:\n");
	for (size_t i = 0; i < ARRAY_SIZE(command->examples) && command->examples[i].purpose; i++)
		printf("    # %s\n    rdmakperf %s%s%s\n", command->examples[i].purpose,
		       command->name, *command->examples[i].arguments ? " " : "",
		       command->examples[i].arguments);
}
