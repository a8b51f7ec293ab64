// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From a plan, which is in MPICH's testlist format, to a command line for each of its lines. */
#include <ctype.h>

#include "cli/cli.h"

#define MAX_LINE 4096
#define MAX_LINES 10000
#define DEFAULT_RANKS 2
#define MAX_EDITS 2

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

#define CVAR(name) "MPIR_CVAR_CH4_OFI_" name
#define ENABLE_PIPELINE CVAR("ENABLE_GPU_PIPELINE")
#define VERBOSE "MPITEST_VERBOSE"

/* If two of these set one option, the later row wins. MPICH 5 has the names without GPU. */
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

/* What the env= words of a line have set. */
struct environment {
	const char *values[ARRAY_SIZE(variables)];
	bool no_pipeline;
};

/* These are MPICH's own programs and directories, though each looks like a typo of one of ours. */
static const char *const mpich_names[] = {
	"cfree",     "coll",	  "comm",      "isendirecv", "isendrecv",  "sendrecv2", "sendrecv3",
	"sendrecv4", "sendrecvf", "sendrecvl", "sendrecvt2", "sendrecvt4", "sendrecvx",
};

/* A line may name one of these in place of tests. They run on this machine alone. */
static const struct rkp_command *const local_commands[] = { &rkp_devices_command,
							    &rkp_selftest_command };

static const struct rkp_command *find_local_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(local_commands); i++)
		if (!strcmp(name, local_commands[i]->name))
			return local_commands[i];
	return NULL;
}

const struct rkp_command *rkp_plan_line_command(const struct rkp_plan_line *line)
{
	const char *name = line->command.items[1];

	if (!strcmp(name, rkp_compare_command.name))
		return &rkp_compare_command;
	return find_local_command(name) ?: &rkp_run_command;
}

static void add_line(struct rkp_plan *plan, unsigned int number, char *text)
{
	static const char *const invisible[] = { BYTE_ORDER_MARK, NO_BREAK_SPACE };
	char words[MAX_LINE + 2], printable[MAX_LINE + 1], *end = words;
	struct rkp_plan_line *line;

	*strchrnul(text, '#') = '\0';
	/* An invisible character must not turn one of our tests into an unknown program. */
	for (size_t i = 0; i < ARRAY_SIZE(invisible); i++)
		for (char *at = text; (at = strstr(at, invisible[i]));)
			memset(at, ' ', strlen(invisible[i]));
	for (char *word; (word = strtok_r(text, " \t\f\v", &text));)
		end = stpcpy(stpcpy(end, " "), word);
	if (end == words)
		return;
	rkp_copy_printable(printable, sizeof(printable), words + 1);

	line = &plan->lines[plan->nr_lines++];
	line->number = number;
	line->text = rkp_strv_add(&line->strings, "%s", printable);
}

int rkp_plan_split(struct rkp_plan *plan, const char *path, char *text, struct rkp_err *err)
{
	plan->lines = rkp_nofail(calloc(MAX_LINES + 1, sizeof(*plan->lines)));
	for (unsigned int number = 1; *text; number++) {
		size_t length = strcspn(text, "\r\n");
		char *next = text + length;

		if (length > MAX_LINE)
			return rkp_usage_error(err,
					       "%s, line %u: its %zu bytes exceed the limit of %u",
					       path, number, length, MAX_LINE);
		if (*next)
			next += strncmp(next, "\r\n", 2) != 0 ? 1 : 2;
		text[length] = '\0';
		add_line(plan, number, text);
		if (plan->nr_lines > MAX_LINES)
			return rkp_usage_error(
				err, "%s, line %u: the plan exceeds the limit of %u tests", path,
				number, MAX_LINES);
		text = next;
	}
	if (!plan->nr_lines)
		return rkp_usage_error(
			err, "'%s' lists no test; a line is like 'send_lat 2 arg=-size=64'", path);
	return 0;
}

void rkp_plan_line_release(struct rkp_plan_line *line)
{
	rkp_strv_clear(&line->command);
	rkp_strv_clear(&line->ignored);
	rkp_strv_clear(&line->strings);
}

/*
 * A name that we do not know may belong to another test suite, and is then ignored. To ignore a
 * typo would be to pass a test that nobody asked for, so a name that is nearly ours is refused.
 */
struct typo {
	const char *text;
	size_t length; /* of the name in @text */
	const char *nearest; /* NULL while no name is within MAX_EDITS */
	unsigned int edits;
};

static int fold(char letter)
{
	return letter == '-' ? '_' : tolower((u8)letter);
}

/* Makes @name the nearest, if its Levenshtein distance is the smallest so far. */
static void typo_try(struct typo *typo, const char *name)
{
	unsigned int row[RKP_NAME_SIZE], width = strnlen(name, RKP_NAME_SIZE - 1);

	if (typo->length > width + MAX_EDITS)
		return;
	for (unsigned int j = 0; j <= width; j++)
		row[j] = j;
	for (size_t i = 0; i < typo->length; i++) {
		unsigned int diagonal = row[0]++;

		for (unsigned int j = 1; j <= width; j++) {
			unsigned int shifted = min(row[j], row[j - 1]) + 1, replaced = diagonal;

			if (fold(typo->text[i]) != fold(name[j - 1]))
				replaced++;
			diagonal = row[j];
			row[j] = min(replaced, shifted);
		}
	}
	if (row[width] <= MAX_EDITS && (!typo->nearest || row[width] < typo->edits)) {
		typo->nearest = name;
		typo->edits = row[width];
	}
}

static int typo_error(const struct typo *typo, const char *kind, struct rkp_err *err)
{
	return rkp_usage_error(err, "unknown %s '%.*s'; did you mean '%s'?", kind,
			       (int)typo->length, typo->text, typo->nearest);
}

/* Returns what follows "@key=" in @word, or NULL. */
static const char *value_of(const char *word, const char *key)
{
	size_t length = strlen(key);

	return !strncasecmp(word, key, length) && word[length] == '=' ? word + length + 1 : NULL;
}

/* A plan may come from anyone, so a line cannot name a file to write, or a host. */
static int parse_arg(struct rkp_plan_line *line, const char *text, struct rkp_err *err)
{
	static const char *const reserved[] = { "output", "junit", "label", "format", "ranks",
						"help",	  "h",	   "vary",  "list" };
	const char *name = text + strspn(text, "-"), *equals = strchrnul(name, '=');
	size_t length = equals - name;

	if (name == text || !length || !strcmp(equals, "="))
		return rkp_usage_error(err, "this is not arg=-NAME=VALUE or arg=-FLAG");
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		if (strlen(reserved[i]) == length && !strncmp(name, reserved[i], length))
			return rkp_usage_error(err, "a line cannot set this option");

	if (value_of(name, "backend"))
		line->backend = equals + 1;
	else if (length == 1)
		rkp_strv_add(&line->command, "-%c%s", *name, *equals ? equals + 1 : "");
	else
		rkp_strv_add(&line->command, "--%s", name);
	return 0;
}

static int parse_env(struct rkp_plan_line *line, struct environment *env, const char *text,
		     struct rkp_err *err)
{
	/* The false and the true values alternate. */
	static const char *const states[] = { "0", "1", "no", "yes", "false", "true", "off", "on" };
	struct typo typo = { .text = text, .length = strcspn(text, "=") };
	const char *value = text + typo.length + 1;
	u32 level;
	int ret;

	if (!typo.length || !text[typo.length])
		return rkp_usage_error(err, "this is not env=NAME=VALUE");
	if (value_of(text, VERBOSE)) {
		ret = rkp_parse_u32(value, 0, U32_MAX, &level, err);
		line->verbose = level;
		return ret;
	}
	if (value_of(text, ENABLE_PIPELINE)) {
		ret = rkp_parse_choice(value, states, ARRAY_SIZE(states), err);
		env->no_pipeline = ret % 2 == 0;
		return min(ret, 0);
	}

	typo_try(&typo, VERBOSE);
	typo_try(&typo, ENABLE_PIPELINE);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (value_of(text, variables[i].name)) {
			env->values[i] = value;
			return 0;
		}
		typo_try(&typo, variables[i].name);
	}
	if (typo.nearest)
		return typo_error(&typo, "variable", err);
	rkp_strv_add(&line->ignored, "env=%s", text);
	return 0;
}

static int parse_word(struct rkp_plan_line *line, struct environment *env, const char *word,
		      struct rkp_err *err)
{
	static const char *const keys[] = { "arg", "env", "timeLimit", "xfail" };
	struct typo typo = { .text = word, .length = strcspn(word, "=") };
	const char *value = word + typo.length + 1;

	if (!typo.length || !word[typo.length] || *word == '-')
		return rkp_usage_error(
			err, "this is not KEY=VALUE, such as arg=-size=64 or timeLimit=60");
	if (value_of(word, "arg"))
		return parse_arg(line, value, err);
	if (value_of(word, "env"))
		return parse_env(line, env, value, err);
	if (value_of(word, "timeLimit")) {
		line->has_time_limit = true;
		return rkp_parse_seconds(value, 0, RKP_YEAR_NS, &line->time_limit_ns, err);
	}

	if (rkp_run_option_find(strndupa(word, typo.length)))
		return rkp_usage_error(err, "an option of run is written arg=-%s", word);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		typo_try(&typo, keys[i]);
	if (typo.nearest)
		return typo_error(&typo, "key", err);
	rkp_strv_add(&line->ignored, "%s", word);
	return 0;
}

/* @words is what follows the number of ranks, or NULL. */
static int make_command(struct rkp_plan_line *line, const char *tests, char *words,
			const struct rkp_args *args, struct rkp_err *err)
{
	unsigned int nr_hosts = args->operands.count - 1;
	struct rkp_strv *command = &line->command;
	struct environment env = {};
	struct rkp_err why;

	line->backend = args->plan.backend;
	line->verbose = args->plan.verbose;
	rkp_strv_add(command, "rdmakperf");
	rkp_strv_add(command, "%s", rkp_run_command.name);
	rkp_strv_add(command, "%s", tests);

	/* A line takes as many hosts as it needs, so that one plan can mix pairs and floods. */
	if (nr_hosts && nr_hosts < line->ranks - 1)
		line->unsupported_reason =
			rkp_strv_add(&line->strings,
				     "%u ranks need %u HOSTs, and the command names %u",
				     line->ranks, line->ranks - 1, nr_hosts);
	else
		for (u32 rank = 1; rank <= nr_hosts && rank < line->ranks; rank++)
			rkp_strv_add(command, "%s", args->operands.items[rank]);
	rkp_strv_add(command, "--ranks=%u", line->ranks);

	for (unsigned int i = 0; i < args->plan.options.count; i++)
		rkp_strv_add(command, "%s", args->plan.options.items[i]);
	for (char *word; (word = strsep(&words, " "));)
		if (parse_word(line, &env, word, &why))
			return rkp_usage_error(err, "'%s': %s", word, why.text);

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (env.values[i])
			rkp_strv_add(command, "--%s=%s", variables[i].option, env.values[i]);
	/* Only a message above the threshold is pipelined, and no message is larger than this. */
	if (env.no_pipeline)
		rkp_strv_add(command, "--pipeline-threshold=1G");
	if (line->backend)
		rkp_strv_add(command, "--backend=%s", line->backend);
	/* Several back ends make a comparison. */
	if (line->backend && strchr(line->backend, ',')) {
		free(command->items[1]);
		command->items[1] = rkp_nofail(strdup(rkp_compare_command.name));
	}
	return 0;
}

/* @word is "--NAME" or "--NAME=VALUE". */
static bool takes_option(const struct rkp_command *command, const char *word)
{
	size_t length = strcspn(word + 2, "=");

	for (const struct rkp_option *option = command->options; option->name; option++)
		if (strlen(option->name) == length && !strncmp(option->name, word + 2, length))
			return true;
	return false;
}

/* Of the plan's own options, such a line gets those that its command has. */
static int make_local_command(struct rkp_plan_line *line, const struct rkp_command *command,
			      char *words, const struct rkp_args *args, struct rkp_err *err)
{
	const char *wanted = takes_option(command, "--backend") ? args->plan.backend : NULL;
	struct environment env = {};
	struct rkp_err why;

	rkp_strv_add(&line->command, "rdmakperf");
	rkp_strv_add(&line->command, "%s", command->name);
	for (unsigned int i = 0; i < args->plan.options.count; i++)
		if (takes_option(command, args->plan.options.items[i]))
			rkp_strv_add(&line->command, "%s", args->plan.options.items[i]);
	for (char *word; (word = strsep(&words, " "));)
		if (parse_word(line, &env, word, &why))
			return rkp_usage_error(err, "'%s': %s", word, why.text);

	if (!line->backend && wanted) {
		const struct rkp_backend *backend = rkp_backend_find(wanted);

		if (strchr(wanted, ':') || (backend && !backend->cases))
			line->unsupported_reason = rkp_strv_add(&line->strings,
								"the selftest cannot run on %s",
								wanted);
		else
			line->backend = wanted;
	}
	if (line->backend)
		rkp_strv_add(&line->command, "--backend=%s", line->backend);
	return 0;
}

/*
 * @name is not a list of our tests. It is taken for another suite's program, unless it is nearly
 * one of ours, or has one of ours among its parts, as "send_lat,nosuch" and "send_lat;2" do.
 */
static int check_foreign_program(const char *name, struct rkp_err *err)
{
	static const char separators[] = ",;|\"'";
	const char *groups[RKP_MAX_GROUPS];
	unsigned int nr_groups = rkp_list_groups(groups);
	bool has_ours = false;
	struct typo typo;

	for (size_t i = 0; i < ARRAY_SIZE(mpich_names); i++)
		if (!strcmp(name, mpich_names[i]))
			return 0;

	for (const char *at = name; *(at += strspn(at, separators)); at += typo.length) {
		typo = (struct typo){ .text = at, .length = strcspn(at, separators) };
		for (u32 test = 0; test < RKP_NR_TESTS; test++)
			typo_try(&typo, rkp_test_names[test]);
		for (unsigned int i = 0; i < nr_groups; i++)
			typo_try(&typo, groups[i]);
		typo_try(&typo, "sendrecv1");
		for (size_t i = 0; i < ARRAY_SIZE(local_commands); i++)
			typo_try(&typo, local_commands[i]->name);
		if (typo.nearest && typo.edits)
			return typo_error(&typo, "test", err);
		if (typo.nearest)
			has_ours = true;
	}
	if (has_ours)
		return rkp_usage_error(err,
				       "'%s' is not a list of tests that 'rdmakperf list' has; a "
				       "line is like 'send_lat,write_bw 2 arg=-size=64'",
				       name);
	return 0;
}

int rkp_plan_parse_line(struct rkp_plan_line *line, const struct rkp_args *args,
			struct rkp_err *err)
{
	char *words = rkp_strv_add(&line->strings, "%s", line->text);
	const char *program = strsep(&words, " "), *count = strsep(&words, " ");
	/* MPICH's lists may put a directory before the program. */
	const char *tests = basename(program);
	const struct rkp_command *local = find_local_command(tests);
	struct rkp_config config = {};
	struct rkp_err why;

	line->program = program;
	if (*program == '!') {
		line->skip_reason = "a step of MPICH's build";
		return 0;
	}

	if (!strcmp(tests, "sendrecv1"))
		tests = "sendrecv";
	if (!local && rkp_parse_tests(&config, tests, &why)) {
		if (check_foreign_program(tests, err))
			return -EINVAL;
		line->skip_reason = "not a test that 'rdmakperf list' has";
	} else if (strcasestr(line->text, " xfail=")) {
		line->skip_reason = "xfail marks it as known to fail";
	}

	line->ranks = local ? 1 : DEFAULT_RANKS;
	if (count && rkp_parse_u32(count, 1, U32_MAX, &line->ranks, &why))
		return rkp_usage_error(err,
				       "'%s' is not a number of ranks; a line is like 'send_lat 2 "
				       "arg=-size=64'",
				       count);
	if (line->skip_reason)
		return 0;
	return local ? make_local_command(line, local, words, args, err) :
		       make_command(line, tests, words, args, err);
}
