// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Another tool's command line is translated into one of "run" at the client, or of "serve" at the
 * server. Every front end thus has the same parser, and the same checks.
 */
#include "cli/cli.h"

#define FIRST_NON_SPEC RKP_SETTING_PORT
#define FIRST_OF_SERVER RKP_SETTING_ALLOW

/* There is room for the settings, two more words, a host and NULL. */
#define MAX_WORDS (RKP_NR_SETTINGS + 4)

static const char *const option_names[RKP_NR_SETTINGS] = {
	[RKP_SETTING_PORT] = "port",	     [RKP_SETTING_FORMAT] = "format",
	[RKP_SETTING_OUTPUT] = "output",     [RKP_SETTING_BACKEND] = "backend",
	[RKP_SETTING_ALL] = "all",	     [RKP_SETTING_CPU] = "cpu",
	[RKP_SETTING_PKEY] = "pkey",	     [RKP_SETTING_BANDWIDTH_GATE] = "require",
	[RKP_SETTING_RATE_GATE] = "require", [RKP_SETTING_ALLOW] = "allow",
	[RKP_SETTING_BIND] = "bind",	     [RKP_SETTING_MAX_MEMORY] = "max-memory",
	[RKP_SETTING_MAX_TIME] = "max-time",
};

/* A caller may ignore a bad value, since "run" refuses it later. */
static int set_value(struct rkp_args *args, unsigned int setting, const char *value,
		     struct rkp_err *err)
{
	struct rkp_translation *translation = &args->translation;

	translation->values[setting] = value;
	if (setting >= FIRST_NON_SPEC)
		return 0;
	return rkp_parse_field(value, &rkp_spec_record.fields[setting], &translation->spec, err);
}

void rkp_translation_set(struct rkp_args *args, unsigned int setting, const char *value)
{
	set_value(args, setting, value, &(struct rkp_err){});
}

/* The value is checked here too, so that an error names the option as the user typed it. */
int rkp_opt_setting(struct rkp_args *args, const struct rkp_option *option, const char *text,
		    struct rkp_err *err)
{
	args->translation.given[option->id] = option;
	return set_value(args, option->id, text ?: "", err);
}

int rkp_opt_place(struct rkp_args *args, const struct rkp_option *option, const char *text,
		  struct rkp_err *err)
{
	struct rkp_port_filter *filter = &args->translation.port_filter;

	if (option->id == RDMAKPERF_A_PLACE_DEVICE) {
		if (!*text || strlen(text) >= sizeof(filter->place.device))
			return rkp_usage_error(err, "the device name is empty or too long");
		snprintf(filter->place.device, sizeof(filter->place.device), "%s", text);
		return 0;
	}
	if (option->id == RDMAKPERF_A_PLACE_GID_INDEX)
		filter->require_gid = true;
	return rkp_parse_field(text, &rkp_place_record.fields[option->id], &filter->place, err);
}

void rkp_translation_default(struct rkp_args *args, unsigned int setting, u64 value)
{
	if (!args->translation.values[setting])
		rkp_translation_set(args, setting, rkp_strv_add(&args->strings, "%llu", value));
}

int rkp_translation_parse(struct rkp_args *args, char *const *argv, struct rkp_err *err)
{
	int ret;

	rkp_translation_set(args, RKP_SETTING_PORT, "18515");
	args->translation.port_filter.place.port = 1;
	ret = rkp_parse_options(args, argv, err);
	if (args->operands.count)
		args->translation.host =
			rkp_strv_add(&args->strings, "%s", args->operands.items[0]);
	return ret;
}

/* Adds a word for each setting from @first up to @end that has a value. Returns the next word. */
static char **add_settings(struct rkp_args *args, char **word, unsigned int first, unsigned int end)
{
	for (unsigned int setting = first; setting < end; setting++) {
		const char *name = option_names[setting],
			   *value = args->translation.values[setting];
		bool flag = setting == RKP_SETTING_ALL;
		char buffer[RKP_NAME_SIZE];

		if (!value || setting == RKP_SETTING_SAVE)
			continue;
		if (setting < FIRST_NON_SPEC) {
			name = rkp_option_name(&rkp_spec_record.fields[setting], buffer,
					       sizeof(buffer));
			flag = rkp_spec_record.fields[setting].kind == RKP_FLAG;
		}
		*word++ = rkp_strv_add(&args->strings, flag ? "--%s" : "--%s=%s", name, value);
	}
	return word;
}

/* Parses @words into @args as a command line of @command. */
static int parse_as(struct rkp_args *args, const struct rkp_command *command, char *const *words,
		    struct rkp_err *err)
{
	const struct rkp_port_filter *filter = &args->translation.port_filter;
	char text[RKP_TEXT_SIZE] = "";

	for (char *const *word = words; *word; word++)
		rkp_strcatf(text, sizeof(text), " %s", *word);
	if (args->translation.log)
		rkp_strv_add(&args->notes,
			     "this is 'rdmakperf %s%s', on port %u of %s, with GID %u%s",
			     command->name, text, filter->place.port,
			     *filter->place.device ? filter->place.device : "the first device",
			     filter->place.gid_index,
			     filter->require_gid ? "" : " if the port has it");
	args->config.port_filter = filter;
	args->server.port_filter = filter;
	args->command = command;
	return command->parse(args, words, err);
}

int rkp_translate_to_run(struct rkp_args *args, struct rkp_err *err)
{
	const char *host = args->translation.host ?: "localhost";
	char *words[MAX_WORDS] = {}, **word = words;

	*word++ = (char *)rkp_test_names[args->translation.spec.test];
	word = add_settings(args, word, FIRST_NON_SPEC, FIRST_OF_SERVER);
	word = add_settings(args, word, RKP_A_FIRST, FIRST_NON_SPEC);
	if (*host == '-')
		*word++ = "--";
	*word = (char *)host;
	return parse_as(args, &rkp_run_command, words, err);
}

int rkp_translate_to_serve(struct rkp_args *args, struct rkp_err *err)
{
	char *words[MAX_WORDS] = { "--once" }, **word = words + 1;

	word = add_settings(args, word, RKP_SETTING_PORT, RKP_SETTING_PORT + 1);
	add_settings(args, word, FIRST_OF_SERVER, RKP_NR_SETTINGS);
	return parse_as(args, &rkp_serve_command, words, err);
}

int rkp_translation_mismatch(const struct rkp_translation *translation, unsigned int setting,
			     enum rkp_outcome outcome, struct rkp_err *err)
{
	return rkp_err_set(err, outcome,
			   "the server's --%s is not the client's; give both the same flags",
			   translation->given[setting]->name);
}

int rkp_translation_check_spec(const struct rkp_translation *translation,
			       const struct rkp_spec *spec, enum rkp_outcome outcome,
			       struct rkp_err *err)
{
	if (translation->test_given && spec->test != translation->spec.test)
		return rkp_err_set(err, outcome,
				   "the server was started for %s, and the client for %s",
				   rkp_test_names[translation->spec.test],
				   rkp_test_names[spec->test]);
	for (unsigned int attr = RKP_A_FIRST; attr < FIRST_NON_SPEC; attr++) {
		const struct rkp_field *field = &rkp_spec_record.fields[attr];

		if (translation->given[attr] &&
		    rkp_field_get(field, spec) != rkp_field_get(field, &translation->spec))
			return rkp_translation_mismatch(translation, attr, outcome, err);
	}
	return 0;
}

int rkp_translation_check_job(void *context, const struct rkp_job_args *job, struct rkp_err *err)
{
	const struct rkp_translation *translation = context;
	const char *backends = translation->values[RKP_SETTING_BACKEND];
	const char *colon = strchr(backends, ':');
	int ret = rkp_translation_check_spec(translation, &job->spec, RKP_ERROR, err);

	if (ret)
		return ret;
	/* A job shows this end's back end, but none of the client's other options. */
	for (unsigned int setting = RKP_SETTING_PORT + 1; setting < FIRST_OF_SERVER; setting++) {
		if (setting == RKP_SETTING_BACKEND &&
		    rkp_same_name(colon ? colon + 1 : backends, job->backend->name))
			continue;
		if (translation->given[setting])
			return rkp_translation_mismatch(translation, setting, RKP_ERROR, err);
	}
	return 0;
}
