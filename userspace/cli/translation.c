// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <getopt.h>
#include <stdarg.h>

#include "cli/translation.h"

#define FIRST_OTHER RKP_SETTING_PORT
#define FIRST_OF_SERVER RKP_SETTING_ALLOW

/* A command, its operands, and NULL. */
#define MAX_WORDS (RKP_NR_SETTINGS + 5)

static const char *const other_names[RKP_NR_SETTINGS] = {
	[RKP_SETTING_PORT] = "port",	     [RKP_SETTING_FORMAT] = "format",
	[RKP_SETTING_OUTPUT] = "output",     [RKP_SETTING_BACKEND] = "backend",
	[RKP_SETTING_ALL] = "all",	     [RKP_SETTING_CPU] = "cpu",
	[RKP_SETTING_PKEY] = "pkey",	     [RKP_SETTING_BANDWIDTH_GATE] = "require",
	[RKP_SETTING_RATE_GATE] = "require", [RKP_SETTING_ALLOW] = "allow",
	[RKP_SETTING_BIND] = "bind",	     [RKP_SETTING_MAX_MEMORY] = "max-memory",
	[RKP_SETTING_MAX_TIME] = "max-time",
};

static int parse_value(struct rkp_translation *translation, unsigned int setting,
		       struct rkp_err *err)
{
	if (setting >= FIRST_OTHER)
		return 0;
	return rkp_parse_field(translation->values[setting], &rkp_spec_record.fields[setting],
			       &translation->spec, err);
}

/* Values are checked here too, so that a complaint names the option as it was typed. */
int rkp_take_setting(void *context, const struct rkp_option *option, const char *text,
		     struct rkp_err *err)
{
	struct rkp_translation *translation = context;

	translation->typed[option->detail] = option;
	translation->values[option->detail] = text ?: "";
	return parse_value(translation, option->detail, err);
}

int rkp_take_place(void *context, const struct rkp_option *option, const char *text,
		   struct rkp_err *err)
{
	struct rkp_port_filter *offer = &((struct rkp_translation *)context)->offer;

	if (option->detail == RDMAKPERF_A_PLACE_DEVICE) {
		if (!*text || strlen(text) >= sizeof(offer->place.device))
			return rkp_err_set(err, RKP_USAGE, "no device has such a name");
		snprintf(offer->place.device, sizeof(offer->place.device), "%s", text);
		return 0;
	}
	offer->require_gid |= option->detail == RDMAKPERF_A_PLACE_GID_INDEX;
	return rkp_parse_field(text, &rkp_place_record.fields[option->detail], &offer->place, err);
}

/* A value that is bad is left for the command to refuse. */
void rkp_translation_set(struct rkp_translation *translation, unsigned int setting,
			 const char *format, ...)
{
	struct rkp_err unused;
	va_list arguments;
	char *value;

	va_start(arguments, format);
	if (vasprintf(&value, format, arguments) < 0)
		value = NULL;
	va_end(arguments);
	translation->values[setting] = rkp_nofail(value);
	parse_value(translation, setting, &unused);
}

void rkp_translation_default(struct rkp_translation *translation, unsigned int setting, u64 value)
{
	if (!translation->values[setting])
		rkp_translation_set(translation, setting, "%llu", value);
}

static char *option_word(unsigned int setting, const char *value)
{
	const char *name = other_names[setting];
	bool flag = setting == RKP_SETTING_ALL;
	char buffer[RKP_NAME_SIZE], *word;

	if (!name) {
		name = rkp_option_name(&rkp_spec_record.fields[setting], buffer, sizeof(buffer));
		flag = rkp_spec_record.fields[setting].kind == RKP_FLAG;
	}
	if (asprintf(&word, "--%s%s%s", name, flag ? "" : "=", flag ? "" : value) < 0)
		word = NULL;
	return rkp_nofail(word);
}

static const char **add_settings(const char **words, const struct rkp_translation *translation,
				 unsigned int first, unsigned int end)
{
	for (unsigned int setting = first; setting < end; setting++)
		if (translation->values[setting] && setting != RKP_SETTING_SAVE)
			*words++ = option_word(setting, translation->values[setting]);
	return words;
}

/* An order shows the spec and this end's back end, and none of the client's other options. */
static bool is_honoured(const struct rkp_translation *translation, unsigned int setting,
			const struct rkp_job_args *order)
{
	const char *value = translation->values[setting], *colon;
	const struct rkp_field *field;

	if (setting == RKP_SETTING_BACKEND) {
		colon = strchr(value, ':');
		return rkp_same_name(colon ? colon + 1 : value, order->backend->name);
	}
	if (setting >= FIRST_OTHER)
		return setting == RKP_SETTING_PORT || setting >= FIRST_OF_SERVER;
	field = &rkp_spec_record.fields[setting];
	return rkp_field_get(field, &order->spec) == rkp_field_get(field, &translation->spec);
}

int rkp_translation_check_run(const struct rkp_translation *translation, bool names_test,
			      const struct rkp_job_args *order, struct rkp_err *err)
{
	if (names_test && order->spec.test != translation->spec.test)
		return rkp_err_set(err, RKP_ERROR,
				   "the server was started for %s, and the client for %s",
				   rkp_test_names[translation->spec.test],
				   rkp_test_names[order->spec.test]);
	for (unsigned int setting = 0; setting < RKP_NR_SETTINGS; setting++)
		if (translation->typed[setting] && !is_honoured(translation, setting, order))
			return rkp_err_set(err, RKP_ERROR,
					   "the server's --%s is not the client's; give both the "
					   "same flags",
					   translation->typed[setting]->name);
	return 0;
}

char **rkp_translate_client(const struct rkp_translation *translation, const char *test,
			    const char *host)
{
	static const char *words[MAX_WORDS];
	const char **next = words;

	*next++ = rkp_run_command.name;
	*next++ = test;
	next = add_settings(next, translation, FIRST_OTHER, FIRST_OF_SERVER);
	next = add_settings(next, translation, RKP_A_FIRST, FIRST_OTHER);
	if (*host == '-')
		*next++ = "--";
	*next = host;
	optind = 0;
	return (char **)words;
}

char **rkp_translate_server(const struct rkp_translation *translation)
{
	static const char *words[MAX_WORDS];
	const char **next = words;

	*next++ = rkp_serve_command.name;
	*next++ = "--once";
	next = add_settings(next, translation, RKP_SETTING_PORT, RKP_SETTING_PORT + 1);
	add_settings(next, translation, FIRST_OF_SERVER, RKP_NR_SETTINGS);
	optind = 0;
	return (char **)words;
}
