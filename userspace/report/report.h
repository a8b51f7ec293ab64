/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A report is a command's JSON document, and the places that it goes to. Every format is printed
 * from the document, so no two can disagree. Documentation/results.md describes it.
 */
#ifndef RKP_REPORT_REPORT_H
#define RKP_REPORT_REPORT_H

#include <limits.h>

#include "json/json.h"
#include "report/result.h"

#define RKP_SCHEMA 1
#define RKP_MAX_GATES 64
#define RKP_MAX_OUTPUTS 8

/* A plan's line has these statuses, besides those of a result. */
#define RKP_PLAN_SKIPPED "skipped"
#define RKP_PLAN_NOT_RUN "not_run"

/* formats.c */

typedef void rkp_print_fn(struct json_object *doc, FILE *out);

struct rkp_file;

struct rkp_output_format {
	const char *name;
	rkp_print_fn *print;
	const char *suffix; /* --output writes this format to a file whose name ends so; or NULL */
	/* A format that another program makes has these in place of @print. */
	int (*check)(struct rkp_err *err);
	int (*save)(const struct rkp_file *file, struct json_object *doc);
	bool for_results; /* --format of run, compare and report accepts it */
	bool for_plans; /* --format of plan accepts it */
	bool for_cases; /* --format of selftest accepts it */
	bool for_listings; /* list and devices accept it, and print a table themselves */
	bool for_people; /* intervals and histograms may share standard output with it */
};

/* The first row is the default, and the last has no name. */
extern const struct rkp_output_format rkp_output_formats[];

const struct rkp_output_format *rkp_output_format_find(const char *name);
/* Returns the format that the name ends in, or else JSON. */
const struct rkp_output_format *rkp_output_format_of(const char *path);
void rkp_print_json(struct json_object *doc, FILE *out);

/* gates.c: a gate is a parsed --require, such as "p99<20us" */

enum rkp_quantity {
	RKP_TIME,
	RKP_BANDWIDTH,
	RKP_RATE,
	RKP_PLAIN,
};

struct rkp_metric {
	const char *name;
	const char *pointer; /* a JSON pointer into a result; NULL for the ratio to its baseline */
	enum rkp_quantity quantity;
};

/* The last row has no name. */
extern const struct rkp_metric rkp_metrics[];

struct rkp_gate {
	const char *text;
	const char *test; /* NULL for every test */
	const struct rkp_metric *metric;
	bool below, or_equal;
	double bound; /* in the unit of the JSON */
};

/* file.c: a file is written completely or not at all, and the old one is kept until then */

struct rkp_file {
	const char *path; /* as the user gave it; NULL for no file */
	char target[PATH_MAX]; /* with symbolic links followed */
	FILE *stream; /* set for a pipe, a device or a descriptor, which cannot be replaced */
};

/* Finds a bad path early, and changes nothing. "-" is standard output. @option may be NULL. */
int rkp_file_open(struct rkp_file *file, const char *option, const char *path, struct rkp_err *err);
/* Does nothing for a file that has no path. Prints the reason if it fails. */
int rkp_file_write(const struct rkp_file *file, rkp_print_fn *print, struct json_object *content);
/* Returns the text of a file or pipe, which the caller frees; or NULL. */
char *rkp_file_read_text(const char *path, size_t limit, struct rkp_err *err);

/* report.c */

struct rkp_output_file {
	const char *option; /* that named it, for messages */
	const char *path;
	const struct rkp_output_format *format;
};

/* What the command line says about the output. */
struct rkp_output {
	const struct rkp_output_format *format; /* NULL if the command prints for itself */
	bool histograms;
	bool explain;
	bool setup_times;
	bool logs_cases; /* a line for each goes to standard error, unless that is a terminal */
	bool ignore_governor; /* perftest's -F */
	struct rkp_output_file files[RKP_MAX_OUTPUTS];
	unsigned int nr_files;
	const char *label; /* or NULL */
	const char *plan_path; /* of the plan that is run, or NULL */
	bool gates_regression;
	double regression_margin; /* a fraction; negative for the default */
	struct rkp_gate gates[RKP_MAX_GATES];
	unsigned int nr_gates;
};

struct rkp_report {
	const struct rkp_output *output;
	const struct rkp_output_format *format; /* NULL if a file is standard output */
	struct rkp_file files[RKP_MAX_OUTPUTS]; /* one for each of the output's */
	struct json_object *doc;
};

/* Checks the files, and creates the document. @output must outlive @report. */
int rkp_report_open(struct rkp_report *report, const struct rkp_output *output,
		    char *const *command, struct rkp_err *err);
/* From here on, each finished case is kept on disk. A plan has its lines by now. */
void rkp_report_begin(struct rkp_report *report);
/* Records which requirements are met. rkp_report_conclude() then takes them into account. */
void rkp_report_apply_gates(struct rkp_report *report);
/* Applies the gates, concludes, saves, prints and frees the report. Returns the exit status. */
int rkp_report_close(struct rkp_report *report, struct rkp_err *status);

/* Returns where intervals are printed as they end. */
FILE *rkp_report_live_stream(const struct rkp_report *report);
void rkp_print_scheduling(struct json_object *doc, FILE *out);

/* The user named this "test", "backend" or "varied", or this size, so it must run. */
void rkp_report_add_named(struct rkp_report *report, const char *key, const char *value);
void rkp_report_add_named_size(struct rkp_report *report, u32 size);

/* Prints a line's status and reasons on standard error. */
void rkp_log_plan_line(struct json_object *doc, struct json_object *line);

/* ports.c: prints nothing, not even @before, if there are no @rows. */
void rkp_print_ports(struct json_object *rows, const char *before, FILE *out);

/* saved.c and pictures.c: the "report" command */

/* @paths ends with NULL. Each prints its own errors, and returns the exit status. */
int rkp_report_print_saved(const struct rkp_output *output, char *const *paths,
			   char *const *command);
int rkp_report_draw_saved(const char *html_path, const char *svg_dir, char *const *paths,
			  char *const *command);

/* perftest.c: perftest's table and JSON. A server prints what its client sends. */

/* This is perftest's --output: the table, or one bare number for each row. */
enum rkp_perftest_output {
	RKP_PERFTEST_TABLE,
	RKP_PERFTEST_BANDWIDTH,
	RKP_PERFTEST_MESSAGE_RATE,
	RKP_PERFTEST_LATENCY,
};

struct rkp_perftest_table {
	/* These come from the command line. */
	enum rkp_perftest_output output;
	bool gigabits;
	bool samples; /* -H */
	bool both_ends; /* --report-both */
	bool cpu_util;
	const char *counters; /* -W, or NULL */
	double mhz; /* for -C; 0 for times in microseconds */
	struct rkp_file json_file; /* --out_json */

	bool swaps_ends; /* the rows come from the other end */
	const struct rkp_perftest_column *columns; /* NULL until the table has begun */
	struct json_object *json; /* perftest's JSON, with the last row */
	u64 max_samples;

	/* These are as of the start of the current row. */
	char port_dir[2 * RKP_NAME_SIZE];
	u64 counts[32];
	double user_ticks, idle_ticks;
};

struct json_object *rkp_endpoint_to_json(const struct rkp_result *result, u32 rank);
/* Returns the row for @interval, or else for the complete result; or NULL if that has none. */
struct json_object *rkp_perftest_row(const struct rkp_perftest_table *table,
				     const struct rkp_result *result,
				     const struct rkp_interval *interval);
/* Returns false if the CPU's rate is unknown. */
bool rkp_perftest_use_cycles(struct rkp_perftest_table *table);
int rkp_perftest_check_counters(struct rkp_perftest_table *table, const char *device, u32 port,
				struct rkp_err *err);
/* @peer is NULL unless it speaks perftest's protocol. */
void rkp_perftest_begin(struct rkp_perftest_table *table, const struct rkp_spec *spec,
			struct json_object *endpoint, const char *peer);
void rkp_perftest_start_row(struct rkp_perftest_table *table, const char *device, u32 port);
void rkp_perftest_add_row(struct rkp_perftest_table *table, struct json_object *row);
/* Prints the closing rule, and writes --out_json. */
int rkp_perftest_end(struct rkp_perftest_table *table, struct rkp_err *err);

/* text.c: aligned columns, through libsmartcols */

struct rkp_grid {
	struct libscols_table *table;
	struct libscols_line *line;
	size_t column;
};

/* A heading that starts with '>' aligns its column to the right. */
void rkp_grid_init(struct rkp_grid *grid, const char *const *headings);
__printf(2, 3) void rkp_grid_column(struct rkp_grid *grid, const char *fmt, ...);
void rkp_grid_row(struct rkp_grid *grid);
__printf(2, 3) void rkp_grid_cell(struct rkp_grid *grid, const char *format, ...);
/* Adds one cell, with the strings of the array @words. */
void rkp_grid_words(struct rkp_grid *grid, struct json_object *words);
/* Frees the grid. Prints nothing, not even @before, if it has no rows. */
void rkp_grid_print(struct rkp_grid *grid, const char *before, FILE *out);

/* While this is on, a tab precedes each cell, and '<' or '>' each heading, for markdown.c. */
void rkp_grid_use_tabs(bool on);

/* text.c: numbers with three significant digits and a unit */

struct rkp_text {
	char text[48];
};

struct rkp_text rkp_format_size(u64 bytes);
struct rkp_text rkp_format_time(double ns);
struct rkp_text rkp_format_bandwidth(double bytes_per_s);
struct rkp_text rkp_format_ratio(double ratio);
struct rkp_text rkp_format_rate(double per_s);

#endif /* RKP_REPORT_REPORT_H */
