/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A command has two steps. Its parse() turns a command line into a struct rkp_args: it prints
 * nothing, opens nothing and never exits. Its run() then acts on that. A command's options are a
 * table, from which its help is printed too.
 */
#ifndef RKP_CLI_CLI_H
#define RKP_CLI_CLI_H

#include "cli/values.h"
#include "report/plan_line.h"

#define SPEC(attr) RDMAKPERF_A_SPEC_##attr

struct rkp_args;
struct rkp_option;

/* A parser returns 0, a negative errno, or one of these. */
enum {
	RKP_PARSE_HELP = 1,
	RKP_PARSE_VERSION,
};

/* @text is NULL for an option that takes no value. */
typedef int rkp_option_fn(struct rkp_args *args, const struct rkp_option *option, const char *text,
			  struct rkp_err *err);

enum {
	RKP_OPT_HIDDEN = BIT(0), /* the help leaves it out */
	RKP_OPT_CHOICES = BIT(1), /* the help lists the choices of the spec attribute @id */
	RKP_OPT_FORMATS = BIT(2), /* the help lists the output formats for the use @id */
	RKP_OPT_NUMBERS = BIT(3), /* its value is numbers with commas between them */
	RKP_OPT_VARY = BIT(4), /* --vary accepts it */
};

struct rkp_option {
	char letter; /* or 0 */
	const char *name; /* "" for a heading in the help; NULL ends a table */
	const char *value; /* what the help calls its value; NULL if it takes none */
	const char *help; /* a phrase that stands alone, with the default in parentheses */
	rkp_option_fn *parse;
	unsigned int id; /* tells @parse what to set */
	unsigned int flags;
	unsigned int only; /* the bits of the commands that take it; 0 for all of them */
};

/* clang-format off */
#define RKP_OPT(l, n, v, h, ...) \
	{ .letter = (l), .name = (n), .value = (v), .help = (h), .parse = __VA_ARGS__ }
#define RKP_OPT_HEADING(title) { .name = "", .help = (title) }

/* These set a bool, or a const char *, in struct rkp_args. */
#define RKP_OPT_BOOL(l, n, h, member, ...) \
	RKP_OPT(l, n, NULL, h, rkp_opt_bool, .id = offsetof(struct rkp_args, member), __VA_ARGS__)
#define RKP_OPT_STRING(l, n, v, h, member) \
	RKP_OPT(l, n, v, h, rkp_opt_string, .id = offsetof(struct rkp_args, member))

#define RKP_OPT_FORMAT(use) \
	RKP_OPT(0, "format", "NAME", "how to print the results (table)", rkp_opt_format, use, \
		.flags = RKP_OPT_FORMATS)

/* "run", "compare" and "report" share these rows. */
#define RKP_OPT_OUTPUT() \
	RKP_OPT_STRING(0, "output", "FILE", "also write the results to FILE as JSON; - is " \
		       "standard output", output.json_path)
#define RKP_OPT_HISTOGRAM() \
	RKP_OPT_BOOL('H', "histogram", "draw each latency distribution under the table", \
		     output.histograms)
#define RKP_OPT_REQUIRE() \
	RKP_OPT(0, "require", "EXPR", "fail unless the results meet a bound, such as p99<20us " \
		"or bw>90Gb/s; repeatable", rkp_opt_require)
/* clang-format on */

enum rkp_format_use {
	RKP_FORMAT_FOR_RESULTS,
	RKP_FORMAT_FOR_PLANS,
	RKP_FORMAT_FOR_LISTINGS,
};

struct rkp_example {
	const char *purpose; /* NULL ends a list */
	const char *arguments;
};

struct rkp_command {
	const char *name;
	const char *operands; /* as the help shows them */
	unsigned int max_operands;
	const char *summary;
	const char *description; /* a newline starts a paragraph */
	const struct rkp_example *examples; /* tests/cli/test_help.py runs each of them */

	const struct rkp_option *options;
	unsigned int bit; /* see rkp_option.only */
	const char *not_offered; /* the message for an option that is only for other commands */

	/* @argv is what follows the command's name. */
	int (*parse)(struct rkp_args *args, char *const *argv, struct rkp_err *err);
	/* Prints its own errors, and returns the exit status. */
	int (*run)(struct rkp_args *args);
};

#define RKP_NR_PERFTEST_COMMANDS 8

extern const struct rkp_command rkp_compare_command, rkp_run_command, rkp_serve_command,
	rkp_devices_command, rkp_list_command, rkp_plan_command, rkp_report_command,
	rkp_habana_command, rkp_perftest_commands[RKP_NR_PERFTEST_COMMANDS];

/* What "run" and "compare" need besides the config. */
struct rkp_run_args {
	struct rkp_selectors selectors;
	bool rounds_given;
	bool send_with_imm;
	bool write_with_imm;
	bool in_plan; /* the run passes if some cases are supported, and those pass */

	const char *vary; /* "poll=spin,yield", or NULL */
	struct rkp_args *copies; /* of all the arguments, one for each value of --vary */
	unsigned int nr_copies;
	char varied[RKP_NAME_SIZE]; /* in a copy: "poll=spin" */
};

/* What the command line of "plan" says about every line. */
struct rkp_plan_args {
	struct rkp_strv options; /* for "run" */
	const char *backend; /* or NULL */
	bool verbose;
	bool check_only;
};

/* A setting of a translated command line is an attribute of the spec, or one of these. */
enum rkp_setting {
	RKP_SETTING_PORT = RDMAKPERF_A_SPEC_MAX + 1,
	RKP_SETTING_FORMAT,
	RKP_SETTING_OUTPUT,
	RKP_SETTING_BACKEND,
	RKP_SETTING_ALL,
	RKP_SETTING_CPU,
	RKP_SETTING_PKEY,
	RKP_SETTING_BANDWIDTH_GATE,
	RKP_SETTING_RATE_GATE,
	RKP_SETTING_SAVE, /* "run" is not given it, but the two ends compare it */
	/* The rest are for the server alone. */
	RKP_SETTING_ALLOW,
	RKP_SETTING_BIND,
	RKP_SETTING_MAX_MEMORY,
	RKP_SETTING_MAX_TIME,
	RKP_NR_SETTINGS,
};

/* Another tool's command line, on its way to becoming one of "run" or "serve". */
struct rkp_translation {
	const char *host; /* NULL at the server */
	const char *values[RKP_NR_SETTINGS]; /* "" for a flag; NULL for the command's default */
	const struct rkp_option *given[RKP_NR_SETTINGS]; /* the option that set it, or NULL */
	struct rkp_spec spec; /* has the parsed values of the attributes */
	bool test_given; /* a server refuses any test but that of @spec */
	bool log; /* note the translated command */
	struct rkp_port_filter port_filter;
};

struct rkp_perftest_args {
	bool with_imm;
	bool cswap;
	const struct rkp_option *run_infinitely; /* or NULL */
	bool gigabits;
	enum rkp_perftest_output output;
	bool out_json;
	const char *out_json_path;
};

/* A parsed command line. It points into the argv that it was parsed from. */
struct rkp_args {
	const struct rkp_command *command;
	char *const *cmdline; /* from the program's name on, for the record in a report */
	struct rkp_strv operands;
	struct rkp_strv notes; /* remarks for standard error, even if parsing fails */
	struct rkp_strv strings; /* owns the strings that parsing has made */

	struct rkp_output output;
	struct rkp_config config;
	struct rkp_server_options server;

	struct rkp_run_args run;
	struct rkp_plan_args plan;
	struct rkp_translation translation;
	struct rkp_perftest_args perftest;
	const char *html_path; /* these two are for "report" */
	const char *svg_dir;
};

/* args.c */

struct rkp_args *rkp_args_alloc(const struct rkp_command *command, char *const *cmdline);
void rkp_args_free(struct rkp_args *args);
/* Calls parse() of each option in @argv, and replaces the operands of @args. */
int rkp_parse_options(struct rkp_args *args, const struct rkp_command *command, char *const *argv,
		      struct rkp_err *err);
/* This is the parse() of a command that has no defaults to set, and nothing more to check. */
int rkp_parse_plain(struct rkp_args *args, char *const *argv, struct rkp_err *err);
bool rkp_command_offers(const struct rkp_command *command, const struct rkp_option *option);
bool rkp_format_is_for(const struct rkp_output_format *format, enum rkp_format_use use);
rkp_option_fn rkp_opt_bool, rkp_opt_string, rkp_opt_format, rkp_opt_require;

/* Prints @err, and returns its exit status. */
int rkp_command_fail(const struct rkp_err *err);

/* help.c */

void rkp_print_help(const struct rkp_command *command);

/* run_options.c */

#define RKP_RUN_BIT BIT(0)
#define RKP_COMPARE_BIT BIT(1)

extern const struct rkp_option rkp_run_options[];

/* Finds an option by its name or its letter. Returns NULL if there is none. */
const struct rkp_option *rkp_run_option_find(const char *name);
/* Applies one value of --vary, in place of whatever the command line gave for @option. */
int rkp_run_option_replace(struct rkp_args *args, const struct rkp_option *option, const char *text,
			   struct rkp_err *err);

/* run_config.c */

/* Fills in args->config and args->output, for "compare" too. */
int rkp_run_parse(struct rkp_args *args, char *const *argv, struct rkp_err *err);
/* Fails if no device could run the parsed config, with the ranks of @launcher if there is one. */
int rkp_run_check(struct rkp_args *args, struct rkp_launcher *launcher, struct rkp_err *err);

/* devices.c: "list" has the same options */

extern const struct rkp_option rkp_listing_options[];

/* serve.c */

int rkp_serve_parse(struct rkp_args *args, char *const *argv, struct rkp_err *err);

/* plan_parse.c */

struct rkp_plan {
	struct rkp_plan_line *lines;
	unsigned int nr_lines;
};

/* Gives each line that is not empty its number and its text. Changes @text. */
int rkp_plan_split(struct rkp_plan *plan, const char *path, char *text, struct rkp_err *err);
/* Fills in the rest of @line. Its command has yet to be checked. */
int rkp_plan_parse_line(struct rkp_plan_line *line, const struct rkp_args *args,
			struct rkp_err *err);
void rkp_plan_line_release(struct rkp_plan_line *line);

/* plan_child.c */

/* Runs @line in a child process. A @deadline_ns of 0 means none. */
void rkp_plan_run_child(struct rkp_plan_line *line, u64 deadline_ns, struct rkp_err *status);

/* translation.c */

/* The id of the option is a setting for the first, and an attribute of a place for the second. */
rkp_option_fn rkp_opt_setting, rkp_opt_place;

/* Parses the options of the other tool, and its HOST. */
int rkp_translation_parse(struct rkp_args *args, char *const *argv, struct rkp_err *err);
void rkp_translation_set(struct rkp_args *args, unsigned int setting, const char *value);
/* Does nothing if the setting has a value. */
void rkp_translation_default(struct rkp_args *args, unsigned int setting, u64 value);
/* These build the command line of "run" or "serve", and parse it into @args. */
int rkp_translate_to_run(struct rkp_args *args, struct rkp_err *err);
int rkp_translate_to_serve(struct rkp_args *args, struct rkp_err *err);

/*
 * A client chooses the test, and a server must not ignore its own options. These fail with
 * @outcome unless the client's @spec, and the back end that it asks for, agree with them.
 */
int rkp_translation_check_spec(const struct rkp_translation *translation,
			       const struct rkp_spec *spec, enum rkp_outcome outcome,
			       struct rkp_err *err);
int rkp_translation_check_job(const struct rkp_translation *translation,
			      const struct rkp_job_args *job, struct rkp_err *err);
int rkp_translation_mismatch(const struct rkp_translation *translation, unsigned int setting,
			     enum rkp_outcome outcome, struct rkp_err *err);

/* perftest.c */

int rkp_perftest_run(struct rkp_args *args);

#endif /* RKP_CLI_CLI_H */
