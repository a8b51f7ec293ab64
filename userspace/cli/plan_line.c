// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From the text of a plan's line to a command line of "run". */
#include <stdarg.h>

#include "cli/lists.h"
#include "cli/plan.h"
#include "cli/spelling.h"
#include "cli/test_table.h"

#define DEFAULT_RANKS 2
#define MAX_TIME_LIMIT_NS (366ULL * 24 * 3600 * NSEC_PER_SEC)

/* Only a message above the threshold is pipelined, and none is larger than this. */
#define NO_PIPELINE "--pipeline-threshold=1G"

#define CVAR(name) "MPIR_CVAR_CH4_OFI_" name
#define ENABLE_PIPELINE CVAR("ENABLE_GPU_PIPELINE")
#define VERBOSE "MPITEST_VERBOSE"

/* Of two that set one option, the later here wins. MPICH 5 has the names without GPU. */
static const struct {
	const char *name, *option;
} variables[] = {
	{ CVAR("GPU_PIPELINE_THRESHOLD"), "pipeline-threshold" },
	{ CVAR("GPU_PIPELINE_BUFFER_SZ"), "pipeline-buffer-size" },
	{ CVAR("PIPELINE_CHUNK_SZ"), "pipeline-buffer-size" },
	{ CVAR("GPU_PIPELINE_NUM_BUFFERS_PER_CHUNK"), "pipeline-buffers" },
	{ CVAR("PIPELINE_NUM_CHUNKS"), "pipeline-buffers" },
	{ CVAR("GPU_PIPELINE_MAX_NUM_BUFFERS"), "pipeline-buffers" },
};

/* MPICH's own programs and directories whose names are within two edits of one of ours. */
static const char *const mpich_names[] = {
	"cfree",     "coll",	  "comm",      "isendirecv", "isendrecv",  "sendrecv2", "sendrecv3",
	"sendrecv4", "sendrecvf", "sendrecvl", "sendrecvt2", "sendrecvt4", "sendrecvx",
};

struct translation {
	struct json_object *line, *command;
	const char *values[ARRAY_SIZE(variables)];
	const char *backend;
	bool no_pipeline;
};

__printf(2, 3) static void add_word(struct json_object *command, const char *format, ...)
{
	va_list arguments;
	char *word;

	va_start(arguments, format);
	if (vasprintf(&word, format, arguments) < 0)
		word = NULL;
	va_end(arguments);
	rkp_json_append(command, rkp_json_text(rkp_nofail(word)));
	free(word);
}

static void set_status(struct json_object *line, const char *status, const char *reason)
{
	rkp_json_put_text(line, "status", status);
	rkp_json_put_text(line, "reason", reason);
}

/* What follows "@key=" in @word, or NULL. */
static const char *value_of(const char *word, const char *key)
{
	size_t length = strlen(key);

	return !strncasecmp(word, key, length) && word[length] == '=' ? word + length + 1 : NULL;
}

/* A plan may come from anyone, so it names no file to write and no host. */
static int take_argument(struct translation *translation, const char *text, struct rkp_err *err)
{
	static const char *const reserved[] = { "output", "format", "ranks", "help", "h" };
	const char *name = text + strspn(text, "-"), *equals = strchrnul(name, '=');
	size_t length = equals - name;

	if (name == text || !length || !strcmp(equals, "="))
		return rkp_err_set(err, RKP_USAGE, "it is not arg=-NAME=VALUE or arg=-FLAG");
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		if (strlen(reserved[i]) == length && !strncmp(name, reserved[i], length))
			return rkp_err_set(err, RKP_USAGE, "a line cannot set this option");
	if (value_of(name, "backend"))
		translation->backend = equals + 1;
	else if (length == 1)
		add_word(translation->command, "-%c%s", *name, equals + !!*equals);
	else
		add_word(translation->command, "--%s", name);
	return 0;
}

static int ignore(struct translation *translation, const char *key, const char *value)
{
	add_word(rkp_json_get(translation->line, "ignored"), "%s%s", key, value);
	return 0;
}

static int refuse_mistake(const struct rkp_spelling *spelling, const char *kind,
			  struct rkp_err *err)
{
	if (!spelling->nearest)
		return 0;
	return rkp_err_set(err, RKP_USAGE, "unknown %s '%.*s'; did you mean '%s'?", kind,
			   (int)spelling->length, spelling->typed, spelling->nearest);
}

static int check_foreign_variable(const char *text, struct rkp_err *err)
{
	struct rkp_spelling spelling = { .typed = text, .length = strcspn(text, "=") };

	rkp_spelling_try(&spelling, VERBOSE);
	rkp_spelling_try(&spelling, ENABLE_PIPELINE);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		rkp_spelling_try(&spelling, variables[i].name);
	return refuse_mistake(&spelling, "variable", err);
}

static int take_variable(struct translation *translation, const char *text, struct rkp_err *err)
{
	static const char *const states[] = { "0", "1", "no", "yes", "false", "true", "off", "on" };
	const char *value = strchr(text, '=');
	u64 number = 0;
	int ret;

	if (!value || value == text)
		return rkp_err_set(err, RKP_USAGE, "it is not env=NAME=VALUE");
	if (value_of(text, VERBOSE)) {
		ret = rkp_parse_number(value + 1, 0, U32_MAX, &number, err);
		rkp_json_put_bool(translation->line, "verbose", number);
		return ret;
	}
	if (value_of(text, ENABLE_PIPELINE)) {
		ret = rkp_parse_choice(value + 1, states, ARRAY_SIZE(states), &number, err);
		translation->no_pipeline = !(number % 2);
		return ret;
	}
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (value_of(text, variables[i].name)) {
			translation->values[i] = value + 1;
			return 0;
		}
	}
	if (check_foreign_variable(text, err))
		return -1;
	return ignore(translation, "env=", text);
}

static int take_time_limit(struct json_object *line, const char *text, struct rkp_err *err)
{
	u64 ns = 0;
	int ret = rkp_parse_seconds(text, 0, MAX_TIME_LIMIT_NS, &ns, err);

	rkp_json_put_u64(line, "time_limit_ns", ns);
	return ret;
}

/* To ignore a mistake would be to pass a test that nobody asked for. */
static int check_foreign_key(const char *word, struct rkp_err *err)
{
	static const char *const keys[] = { "arg", "env", "timeLimit", "xfail" };
	struct rkp_spelling spelling = { .typed = word, .length = strcspn(word, "=") };
	struct rkp_option options[RKP_MAX_OPTIONS + 1] = {};
	char key[RKP_NAME_SIZE];

	snprintf(key, sizeof(key), "%.*s", (int)spelling.length, word);
	rkp_build_test_table(options);
	if (rkp_find_test_option(options, key))
		return rkp_err_set(err, RKP_USAGE, "an option of run is written arg=-%s", word);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		rkp_spelling_try(&spelling, keys[i]);
	return refuse_mistake(&spelling, "key", err);
}

static int take_word(struct translation *translation, const char *word, struct rkp_err *err)
{
	const char *value = strchr(word, '=');

	if (!value || value == word || *word == '-')
		return rkp_err_set(err, RKP_USAGE,
				   "it is not KEY=VALUE, such as arg=-size=64 or timeLimit=60");
	if (value_of(word, "arg"))
		return take_argument(translation, value + 1, err);
	if (value_of(word, "env"))
		return take_variable(translation, value + 1, err);
	if (value_of(word, "timeLimit"))
		return take_time_limit(translation->line, value + 1, err);
	if (check_foreign_key(word, err))
		return -1;
	return ignore(translation, "", word);
}

static void finish_command(struct translation *translation)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (translation->values[i])
			add_word(translation->command, "--%s=%s", variables[i].option,
				 translation->values[i]);
	if (translation->no_pipeline)
		add_word(translation->command, NO_PIPELINE);
	if (translation->backend) {
		add_word(translation->command, "--backend=%s", translation->backend);
		rkp_json_put_text(translation->line, "backend", translation->backend);
	}
}

/* A line takes as many of the hosts as it needs, so that one plan can mix pairs and floods. */
static void add_ranks(struct translation *translation, char *const *hosts)
{
	u64 ranks = rkp_json_get_u64(translation->line, "ranks"), count = 0;
	struct rkp_err err;

	while (hosts[count])
		count++;
	if (count && count + 1 < ranks) {
		rkp_err_set(&err, RKP_UNSUPPORTED,
			    "%llu ranks need %llu HOSTs, and the command names %llu", ranks,
			    ranks - 1, count);
		rkp_json_put_err(translation->line, &err);
		count = 0;
	}
	for (u64 i = 0; i < min(count, ranks - 1); i++)
		add_word(translation->command, "%s", hosts[i]);
	add_word(translation->command, "--ranks=%llu", ranks);
}

static int make_command(struct json_object *line, const char *tests, char *words,
			const struct rkp_plan_defaults *defaults, struct rkp_err *err)
{
	struct translation translation = { .line = line, .backend = defaults->backend };
	struct json_object *option;
	struct rkp_err why;

	set_status(line, RKP_PLAN_NOT_RUN, "the plan ended before it");
	rkp_json_put_bool(line, "verbose", defaults->verbose);
	rkp_json_put(line, "ignored", rkp_json_array());
	translation.command = rkp_json_put(line, "command", rkp_json_array());
	add_word(translation.command, "rdmakperf");
	add_word(translation.command, "%s", rkp_run_command.name);
	add_word(translation.command, "%s", tests);
	add_ranks(&translation, defaults->hosts);
	rkp_json_for_each(option, i, defaults->options)
		rkp_json_append(translation.command, json_object_get(option));
	for (char *word; (word = strsep(&words, " "));)
		if (take_word(&translation, word, &why))
			return rkp_err_set(err, RKP_USAGE, "'%s': %s", word, why.text);
	finish_command(&translation);
	return 0;
}

/* NULL for a program that is not ours. MPICH's lists may put a directory before it. */
static const char *tests_of(const char *program)
{
	const char *name = strcmp(basename(program), "sendrecv1") != 0 ? basename(program) :
									 "sendrecv";
	struct rkp_config request = {};
	struct rkp_err unused;

	return rkp_parse_tests(&request, name, &unused) ? NULL : name;
}

static struct rkp_spelling find_nearest_test(const char *name, size_t length)
{
	struct rkp_spelling spelling = { .typed = name, .length = length };

	for (u32 test = 0; test < RKP_NR_TESTS; test++)
		rkp_spelling_try(&spelling, rkp_test_names[test]);
	for (const struct rkp_test_group *group = rkp_test_groups; group->name; group++)
		rkp_spelling_try(&spelling, group->name);
	rkp_spelling_try(&spelling, "sendrecv1");
	return spelling;
}

/*
 * For a program that does not parse as tests. It is another suite's, unless it is nearly one
 * of ours, or has one of ours among its parts, as "send_lat,nosuch" and "send_lat;2" do.
 */
static int check_foreign_program(const char *program, struct rkp_err *err)
{
	static const char separators[] = ",;|\"'";
	const char *name = basename(program);
	struct rkp_spelling spelling;
	bool has_ours = false;

	for (size_t i = 0; i < ARRAY_SIZE(mpich_names); i++)
		if (!strcmp(name, mpich_names[i]))
			return 0;
	for (const char *at = name; *(at += strspn(at, separators)); at += spelling.length) {
		spelling = find_nearest_test(at, strcspn(at, separators));
		if (spelling.nearest && spelling.edits)
			return refuse_mistake(&spelling, "test", err);
		if (spelling.nearest)
			has_ours = true;
	}
	if (!has_ours)
		return 0;
	return rkp_err_set(err, RKP_USAGE,
			   "'%s' is not a list of tests that 'rdmakperf list' has; a line is like "
			   "'send_lat,write_bw 2 arg=-size=64'",
			   name);
}

static int take_words(struct json_object *line, char *words,
		      const struct rkp_plan_defaults *defaults, struct rkp_err *err)
{
	const char *program = strsep(&words, " "), *count = strsep(&words, " ");
	const char *tests = tests_of(program);
	u64 ranks = DEFAULT_RANKS;
	struct rkp_err why;

	rkp_json_put_text(line, "program", program);
	rkp_json_put(line, "result_ids", rkp_json_array());
	if (*program == '!') {
		set_status(line, RKP_PLAN_SKIPPED, "it is a step of MPICH's build");
		return 0;
	}
	if (!tests && check_foreign_program(program, err))
		return -1;
	if (count && rkp_parse_number(count, 1, U32_MAX, &ranks, &why))
		return rkp_err_set(
			err, RKP_USAGE,
			"'%s' is not a number of ranks; a line is like 'send_lat 2 arg=-size=64'",
			count);
	rkp_json_put_u64(line, "ranks", ranks);
	if (!tests)
		set_status(line, RKP_PLAN_SKIPPED, "it is not a test that 'rdmakperf list' has");
	else if (strcasestr(rkp_json_get_text(line, "text"), " xfail="))
		set_status(line, RKP_PLAN_SKIPPED, "xfail marks it as known to fail");
	else
		return make_command(line, tests, words, defaults, err);
	return 0;
}

/* Gives @line a status, and a command unless it is skipped. "run" has yet to judge that. */
int rkp_plan_translate(struct json_object *line, const struct rkp_plan_defaults *defaults,
		       struct rkp_err *err)
{
	char *words = rkp_nofail(strdup(rkp_json_get_text(line, "text")));
	int ret = take_words(line, words, defaults, err);

	free(words);
	return ret;
}
