/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A command has two steps. Its parse() turns a command line into a struct rkp_args: it prints
 * nothing, opens nothing and never exits. Its run() then acts on that. A command's options are a
 * table, from which its help is printed too.
 */
#ifndef RKP_CLI_CLI_H
#define RKP_CLI_CLI_H

#include "report/plan_line.h"
#include "run/run.h"

#define SPEC(attr) RDMAKPERF_A_SPEC_##attr
#define RKP_YEAR_NS (366ULL * 24 * 3600 * NSEC_PER_SEC)
#define rkp_usage_error(err, ...) rkp_err_set(err, RKP_USAGE, __VA_ARGS__)

/* values.c: a parser returns 0, or -EINVAL with a message that can follow the option's name */

/* Case is ignored, and '-' equals '_'. */
bool rkp_same_name(const char *a, const char *b);

int rkp_parse_number(const char *text, u64 min, u64 max, u64 *value, struct rkp_err *err);
int rkp_parse_u32(const char *text, u32 min, u32 max, u32 *value, struct rkp_err *err);
int rkp_parse_u16(const char *text, u16 *value, struct rkp_err *err); /* refuses 0 */
int rkp_parse_bytes(const char *text, u64 min, u64 max, u64 *value, struct rkp_err *err);
int rkp_parse_seconds(const char *text, u64 min_ns, u64 max_ns, u64 *ns, struct rkp_err *err);
/* Returns the index of @text among @names. */
int rkp_parse_choice(const char *text, const char *const *names, unsigned int count,
		     struct rkp_err *err);
/* Sets @field of @object. A flag ignores @text. */
int rkp_parse_field(const char *text, const struct rkp_field *field, void *object,
		    struct rkp_err *err);
/* @text is "[TEST:]METRIC<BOUND", with <, <=, > or >=. It must outlive @gate. */
int rkp_parse_gate(const char *text, struct rkp_gate *gate, struct rkp_err *err);

/* Works as strsep() does, and also trims the spaces around the item. */
char *rkp_next_item(char **rest, char separator);
/* Splits "A" or "A:B" in place. Returns how many items there are, which may be more than two. */
unsigned int rkp_split_pair(char *text, char separator, char **first, char **second);
int rkp_check_count(unsigned int count, unsigned int max, struct rkp_err *err);
int rkp_check_list_length(const char *text, unsigned int max, struct rkp_err *err);

/* Commas separate numbers, so the check refuses "1,000", and "65,536" gets a note. */
int rkp_check_commas(const char *text, struct rkp_err *err);
void rkp_note_commas(const char *text, struct rkp_strv *notes);

/* lists.c: each parser appends to its list in @config */

#define RKP_MAX_GROUPS (RKP_NR_TESTS + 1)

/* Fills in the @names of the groups of tests, and returns their number. */
unsigned int rkp_list_groups(const char **names);
bool rkp_group_has_test(const char *group, u32 test);

int rkp_parse_variants(struct rkp_config *config, const char *text, struct rkp_err *err);
int rkp_parse_tests(struct rkp_config *config, const char *text, struct rkp_err *err);
int rkp_parse_sizes(struct rkp_config *config, const char *text, struct rkp_err *err);
int rkp_parse_gpus(struct rkp_config *config, const char *text, struct rkp_err *err);
int rkp_parse_cpus(struct rkp_config *config, const char *text, struct rkp_err *err);
/* @hosts ends with NULL. Its strings may be changed, and must outlive @config. */
int rkp_parse_hosts(struct rkp_config *config, char **hosts, struct rkp_err *err);

/* -d, -i and -x take "[BACKEND=]CLIENT[:SERVER],...". In -d, repeated items make a list. */
enum rkp_selector_field {
	RKP_SELECT_DEVICE,
	RKP_SELECT_PORT,
	RKP_SELECT_GID,
	RKP_NR_SELECTOR_FIELDS,
};

/* The values are indexed by back end, and the last index is for those that name no back end. */
struct rkp_selectors {
	struct rkp_port_selector ends[RKP_NR_BACKENDS + 1][2];
	unsigned int nr_ends[RKP_NR_BACKENDS + 1][RKP_NR_SELECTOR_FIELDS]; /* 0 if not given */
	struct rkp_device_list devices[RKP_NR_BACKENDS + 1];
};

int rkp_parse_selector(struct rkp_selectors *selectors, enum rkp_selector_field field,
		       const char *text, struct rkp_err *err);
/* A single value is for both ends in @loopback, and otherwise for the client alone. */
void rkp_selectors_apply(const struct rkp_selectors *selectors, bool loopback,
			 struct rkp_variant *variant);

/* datatypes.c: the options of the sendrecv test. A list replaces an earlier one. */

#define RKP_DEFAULT_TYPES "MPI_INT,MPI_INT:4+MPI_DOUBLE:8"
#define RKP_DEFAULT_COUNTS "1,17,50,100,512,65530"
#define RKP_DEFAULT_LAYOUTS "8,100"
#define RKP_MAX_LAYOUTS 1000000

int rkp_parse_datatypes(struct rkp_sendrecv *sendrecv, const char *text, struct rkp_err *err);
int rkp_parse_counts(struct rkp_sendrecv *sendrecv, const char *text, struct rkp_err *err);
int rkp_parse_layouts(struct rkp_sendrecv *sendrecv, const char *text, struct rkp_err *err);
/* Checks those options against the tests and sizes of @config, and fills in the defaults. */
int rkp_sendrecv_finish(struct rkp_config *config, struct rkp_err *err);

/* Commands and their options */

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
	RKP_OPT_NUMBERS = BIT(2), /* its value is numbers with commas between them */
	RKP_OPT_VARY = BIT(3), /* --vary accepts it */
	RKP_OPT_OPTIONAL = BIT(4), /* its value may be left out, and so must follow '=' */
	RKP_OPT_ENDS_PREFIXES = BIT(5), /* no row after it can be abbreviated */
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
	RKP_OPT(l, n, NULL, h, rkp_opt_member, .id = offsetof(struct rkp_args, member), __VA_ARGS__)
#define RKP_OPT_STRING(l, n, v, h, member) \
	RKP_OPT(l, n, v, h, rkp_opt_member, .id = offsetof(struct rkp_args, member))

#define RKP_OPT_FORMAT(use) \
	RKP_OPT(0, "format", "NAME", "how to print the results (table)", rkp_opt_format, use)

#define RKP_OPT_JUNIT() \
	RKP_OPT(0, "junit", "FILE", "also write the results to FILE as JUnit XML", rkp_opt_junit)
#define RKP_OPT_LABEL() \
	RKP_OPT(0, "label", "TEXT", "keep TEXT with the results, such as the commit under test", \
		rkp_opt_label)
#define RKP_OPTS_FILES() \
	RKP_OPT(0, "output", "FILE", "also write the results to FILE: as such if it ends in " \
		".csv, .md or .html, and else as JSON; - is standard output; repeatable", \
		rkp_opt_output), \
	RKP_OPT_JUNIT(), \
	RKP_OPT_LABEL()

/* "run", "compare" and "report" share these rows. */
#define RKP_OPTS_RESULTS() \
	RKP_OPT_FORMAT(RKP_FORMAT_FOR_RESULTS), \
	RKP_OPTS_FILES(), \
	RKP_OPT_BOOL('H', "histogram", "draw each latency distribution under the table", \
		     output.histograms), \
	RKP_OPT_BOOL(0, "explain", "show what a message costs each host, and which costs differ", \
		     output.explain), \
	RKP_OPT_BOOL(0, "setup-times", "show the time to open, connect, register and close", \
		     output.setup_times), \
	RKP_OPT(0, "require", "EXPR", "fail unless the results meet a bound, such as p99<20us " \
		"or bw>90Gb/s; repeatable", rkp_opt_require)

/* The commands that stand in for other tools share these. */
#define SETTING(letter, name, value, setting, help, ...) \
	RKP_OPT(letter, name, value, help, rkp_opt_setting, setting, __VA_ARGS__)
#define RKP_OPTS_DEVICE() \
	RKP_OPT('d', "ib-dev", "NAME", "this end's device (the first found)", rkp_opt_place, \
		RDMAKPERF_A_PLACE_DEVICE), \
	RKP_OPT('i', "ib-port", "N", "this end's device port (1)", rkp_opt_place, \
		RDMAKPERF_A_PLACE_PORT)
#define RKP_OPTS_SERVER() \
	SETTING(0, "timeout", "SECONDS", SPEC(TIMEOUT_NS), \
		"fail after this long with no progress (10)"), \
	SETTING(0, "allow", "CIDR,...", RKP_SETTING_ALLOW, \
		"the server also serves these addresses (only attached subnets)"), \
	SETTING(0, "bind", "ADDRESS", RKP_SETTING_BIND, "address that the server listens on (all)")
/* clang-format on */

enum rkp_format_use {
	RKP_FORMAT_FOR_RESULTS,
	RKP_FORMAT_FOR_PLANS,
	RKP_FORMAT_FOR_LISTINGS,
	RKP_FORMAT_FOR_CASES,
};

struct rkp_command {
	const char *name;
	const char *operands; /* as the help shows them: none, one, or with "..." any number */
	const char *summary;
	const char *description; /* a newline starts a paragraph */
	struct {
		const char *purpose, *arguments;
	} examples[8]; /* tests/cli/test_help.py runs each of them */

	const struct rkp_option *options;
	unsigned int bit; /* see rkp_option.only */
	bool abbreviates; /* it takes the start of a long name, and a longer name for its link */
	const char *not_offered; /* the message for an option that is only for other commands */

	/* @argv is what follows the command's name. */
	int (*parse)(struct rkp_args *args, char *const *argv, struct rkp_err *err);
	/* Prints its own errors, and returns the exit status. */
	int (*run)(struct rkp_args *args);
};

#define RKP_NR_PERFTEST_COMMANDS 8

extern const struct rkp_command rkp_compare_command, rkp_run_command, rkp_serve_command,
	rkp_devices_command, rkp_list_command, rkp_plan_command, rkp_report_command,
	rkp_selftest_command, rkp_habana_command, rkp_perftest_commands[RKP_NR_PERFTEST_COMMANDS];

/* What "run" and "compare" need besides the config. */
struct rkp_run_args {
	struct rkp_selectors selectors;
	bool rounds_given;
	bool send_with_imm;
	bool write_with_imm;
	bool in_plan; /* the run passes if some cases are supported, and those pass */

	const char *vary[RKP_MAX_VARIED]; /* each like "poll=spin,yield" */
	unsigned int nr_vary;
	struct rkp_args *copies; /* of all the arguments, one for each combination of values */
	unsigned int nr_copies;
	char varied[2 * RKP_NAME_SIZE]; /* in a copy: "poll=spin", or "poll=spin qps=2" */
};

/* A setting is what an option of "run" or "serve" sets: a spec attribute, or one of these. */
enum rkp_setting {
	RKP_SETTING_PORT = RDMAKPERF_A_SPEC_MAX + 1,
	RKP_SETTING_FORMAT,
	RKP_SETTING_OUTPUT,
	RKP_SETTING_BACKEND,
	RKP_SETTING_ALL,
	RKP_SETTING_CPU,
	RKP_SETTING_GPU,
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

/* Another tool's command line, while it is being translated to "run" or "serve". */
struct rkp_translation {
	const char *host; /* NULL at the server */
	const char *values[RKP_NR_SETTINGS]; /* "" for a flag; NULL for the command's default */
	const struct rkp_option *given[RKP_NR_SETTINGS]; /* the option that set it, or NULL */
	struct rkp_spec spec; /* has the parsed values of the attributes */
	bool test_given; /* a server refuses any test but that of @spec */
	bool log; /* note the translated command */
	struct rkp_port_filter port_filter;
};

/* The options of perftest that are no settings, or that depend on others. */
struct rkp_perftest_args {
	bool with_imm;
	bool cswap;
	const struct rkp_option *run_infinitely; /* or NULL */
	bool has_margin;
	u64 margin_ns;
	bool no_peak;
	u32 inline_size;

	double rate_limit;
	unsigned int rate_unit;
	bool software_limit;
	u32 burst;

	/* These are for this end alone. */
	bool ipv6;
	u32 pkey_index;
	cpu_set_t cpus;
	bool has_node;
	u32 node;
	const char *gpu; /* or NULL */
	bool strict_ordering;

	struct rkp_perftest_table table;
	bool cycles;
	bool out_json;
	const char *out_json_path;
	struct rkp_strv notes; /* for standard output */
};

/* A parsed command line. It points into the argv that it was parsed from. */
struct rkp_args {
	const struct rkp_command *command; /* after a translation, "run" or "serve" */
	char *const *cmdline; /* from the program's name on, for the record in a report */
	struct rkp_strv operands;
	struct rkp_strv notes; /* remarks for standard error, even if parsing fails */
	struct rkp_strv strings; /* owns the strings that parsing has made */

	struct rkp_output output;
	struct rkp_config config;
	struct rkp_server_options server;

	struct rkp_run_args run;
	struct {
		struct rkp_strv options; /* for the "run" of every line */
		const char *backend; /* or NULL */
		bool verbose;
		bool check_only;
	} plan;
	struct {
		const char *only, *skip; /* patterns, or NULL */
		bool risky;
		bool list;
	} selftest;
	struct rkp_translation translation;
	struct rkp_perftest_args perftest;
	const char *html_path, *svg_dir; /* for "report" */
};

/* args.c */

struct rkp_args *rkp_args_alloc(const struct rkp_command *command, char *const *cmdline);
void rkp_args_free(struct rkp_args *args);
/* Calls parse() of each option in @argv, and replaces the operands of @args. */
int rkp_parse_options(struct rkp_args *args, char *const *argv, struct rkp_err *err);
rkp_option_fn rkp_opt_member, rkp_opt_format, rkp_opt_require;
rkp_option_fn rkp_opt_output, rkp_opt_junit, rkp_opt_label;
/* Adds a file that the results go to. @option names it in messages. */
int rkp_args_add_file(struct rkp_args *args, const char *option, const char *path,
		      const struct rkp_output_format *format, struct rkp_err *err);

/* Prints @err, and returns its exit status. */
int rkp_command_fail(const struct rkp_err *err);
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

/* run.c */

/* Fails if no device could run the parsed config, with the ranks of @launcher if there is one. */
int rkp_args_check(struct rkp_args *args, struct rkp_launcher *launcher, struct rkp_err *err);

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
/* Returns the command that line->command starts with. */
const struct rkp_command *rkp_plan_line_command(const struct rkp_plan_line *line);
void rkp_plan_line_release(struct rkp_plan_line *line);

/* translation.c */

/* option->id is a setting for rkp_opt_setting(), and a place attribute for rkp_opt_place(). */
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
int rkp_translation_check_job(void *translation, const struct rkp_job_args *job,
			      struct rkp_err *err);
int rkp_translation_mismatch(const struct rkp_translation *translation, unsigned int setting,
			     enum rkp_outcome outcome, struct rkp_err *err);

#endif /* RKP_CLI_CLI_H */
