/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The internal interface of report/. A document may have come from a file, so any key may be
 * missing or have the wrong type. Every accessor treats such a key as absent.
 *
 * A parameter or an array that holds keys of the document is named "key" or "keys". That is how
 * test_report_keys.py finds them, to check them against the schema.
 */
#ifndef RKP_REPORT_DOCUMENT_H
#define RKP_REPORT_DOCUMENT_H

#include "report/report.h"

/* document.c */

struct json_object *rkp_document_create(char *const *command);
__printf(2, 3) void rkp_document_warn(struct json_object *doc, const char *fmt, ...);
/* Returns whether any result has measurements, wrong data or dead pairs, or any case has run. */
bool rkp_document_has_data(struct json_object *doc);

/* Returns a new object that shares the members of @object. */
struct json_object *rkp_json_copy(struct json_object *object);
/* Takes @value, and adds it to the array @key unless it is there. Makes the array if need be. */
void rkp_json_add_unique(struct json_object *object, const char *key, struct json_object *value);
/* @set is an object. Returns false if it had @text already. */
bool rkp_set_add(struct json_object *set, const char *text);
bool rkp_text_is(struct json_object *object, const char *key, const char *text);
bool rkp_same_value(struct json_object *a, struct json_object *b, const char *key);
bool rkp_any_has(struct json_object *array, const char *key);

static inline bool rkp_has_status(struct json_object *object, enum rkp_outcome status)
{
	return rkp_text_is(object, "status", rkp_status_names[status]);
}

static inline bool rkp_is_plan(struct json_object *doc)
{
	return rkp_json_get(doc, "lines");
}

static inline size_t rkp_nr_variants(struct json_object *doc)
{
	return rkp_json_length(rkp_json_get(doc, "variants"));
}

static inline struct json_object *rkp_results(struct json_object *doc)
{
	return rkp_json_get(doc, "results");
}

static inline struct json_object *rkp_result_by_id(struct json_object *doc, struct json_object *id)
{
	return rkp_json_at(rkp_results(doc), json_object_get_uint64(id));
}

static inline bool rkp_is_measured(struct json_object *result)
{
	return rkp_json_get(result, "messages");
}

/* Returns whether the result's times are counts of instructions. */
static inline bool rkp_is_exact_result(struct json_object *result)
{
	return rkp_json_get_bool(result, "instruction_clock");
}

/* Returns whether that holds for the whole document. */
static inline bool rkp_is_exact(struct json_object *doc)
{
	struct json_object *hosts = rkp_json_get(doc, "hosts");

	rkp_json_for_each(host, i, hosts)
		if (!rkp_json_get_bool(host, "instruction_clock"))
			return false;
	return rkp_json_length(hosts);
}

static inline bool rkp_has_dead_pairs(struct json_object *result)
{
	return rkp_json_length(rkp_json_get(result, "dead_pairs"));
}

static inline struct json_object *rkp_get_spec(struct json_object *result)
{
	return rkp_json_get(result, "spec");
}

static inline struct json_object *rkp_get_endpoints(struct json_object *result)
{
	return rkp_json_get(result, "endpoints");
}

static inline struct json_object *rkp_get_endpoint(struct json_object *result, size_t rank)
{
	return rkp_json_at(rkp_get_endpoints(result), rank);
}

static inline struct json_object *rkp_get_host(struct json_object *doc, struct json_object *ep)
{
	return rkp_json_at(rkp_json_get(doc, "hosts"), rkp_json_get_u64(ep, "host"));
}

/* @key is "send" or "recv". */
static inline struct json_object *rkp_get_memory(struct json_object *ep, const char *key)
{
	return rkp_json_get(rkp_json_get(ep, "memory"), key);
}

static inline bool rkp_has_link(struct json_object *ep, enum rkp_link link)
{
	return rkp_text_is(ep, "link", rkp_link_names[link]);
}

/* Each returns NULL for a name that only a later release knows. */
const struct rkp_test *rkp_get_test(struct json_object *result);
const struct rkp_backend *rkp_get_backend(struct json_object *ep);

bool rkp_is_latency_test(struct json_object *result);
/* Returns the "latency_ns" by which a result is judged, or NULL if that is its rate. */
struct json_object *rkp_headline_latency(struct json_object *result);
bool rkp_is_flood(struct json_object *result);
/* These say whether a flood's ranks send to themselves, and whether its totals include that. */
bool rkp_has_loopback(struct json_object *result);
bool rkp_counts_loopback(struct json_object *result);
/* Returns whether the percentile @key, such as "p999", has less than one sample above it. */
bool rkp_has_too_few_samples(struct json_object *result, const char *key);
bool rkp_same_port(struct json_object *doc, struct json_object *a, struct json_object *b);

struct rkp_label {
	char text[6 * RKP_NAME_SIZE];
};

/* Returns what people read for a back end or a pair of them, whose @name is as in --backend. */
struct rkp_label rkp_backend_label(const char *name);
/* The label "send_lat 8 B on kernel" has the case "send_lat" and the variant "kernel". */
struct rkp_label rkp_label(struct json_object *result);
struct rkp_label rkp_case_label(struct json_object *result);
struct rkp_label rkp_variant_label(struct json_object *result);
/* A merged result's variant is its file. This names the rest too: "a.json: kernel poll=spin". */
struct rkp_label rkp_full_variant_label(struct json_object *result);
struct rkp_label rkp_full_label(struct json_object *result);
/* Returns a case label that all the sizes and variants of a test have in common. */
struct rkp_label rkp_plot_label(struct json_object *result);
/* Returns "poll=spin" if that is the variant, and NULL if a back end or a file is. */
const char *rkp_varied_setting(struct json_object *result);

/* The parts of a text such as "poll=spin qps=2". */
struct rkp_varied {
	char names[RKP_MAX_VARIED][RKP_NAME_SIZE];
	char values[RKP_MAX_VARIED][RKP_NAME_SIZE];
	unsigned int count;
};

struct rkp_varied rkp_split_varied(const char *varied);
bool rkp_varies(const char *varied, const char *option);

/* A fallback is a way in which a result did other work than its test's name says. */
struct rkp_fallback {
	const char *name;
	const char *meaning;
	const char *key; /* the result's flag that shows it, or NULL */
	const char *allocator; /* the memory's provider that shows it, or NULL */
};

/* The last row has no name. The masks below have a bit for each row. */
extern const struct rkp_fallback rkp_fallbacks[];

unsigned int rkp_result_fallbacks(struct json_object *result);
unsigned int rkp_line_fallbacks(struct json_object *doc, struct json_object *line);
/* Returns @first, which may be empty, and the names in @mask, with commas between them. */
struct rkp_label rkp_fallback_list(const char *first, unsigned int mask);

/* stats.c: each function returns NAN if the data cannot give a value */

/* A 95 % confidence interval. */
struct rkp_ci {
	double low;
	double high;
};

/* One value for each round. */
struct rkp_series {
	double *values;
	unsigned int count;
};

extern const unsigned int rkp_per_milles[RKP_NR_PERCENTILES];

double rkp_percentile(const struct rkp_histogram *histogram, const struct rkp_counters *counters,
		      unsigned int per_mille);
double rkp_mean(const struct rkp_counters *counters);
double rkp_stdev(const struct rkp_counters *counters);
double rkp_rate(double amount, u64 elapsed_ns);

/* These give the interval of the geometric mean, and of the ratio of @other to @base. */
struct rkp_ci rkp_ci_of_mean(struct rkp_series rounds);
struct rkp_ci rkp_ci_paired(struct rkp_series base, struct rkp_series other);
struct rkp_ci rkp_ci_unpaired(struct rkp_series base, struct rkp_series other);
/* This gives the interval of the mean of @other minus that of @base. */
struct rkp_ci rkp_ci_difference(struct rkp_series base, struct rkp_series other);

const char *rkp_ci_verdict(struct rkp_ci ratio, bool lower_is_better);
unsigned int rkp_rounds_for(struct rkp_series base, struct rkp_series other, double precision);

/* result.c and json.c */

#define RKP_NR_PHASES 5
#define RKP_NR_SETUP_STEPS 4

extern const char *const rkp_phase_names[RKP_NR_PHASES];
extern const char *const rkp_setup_keys[RKP_NR_SETUP_STEPS];

double rkp_latency_scale(const struct rkp_spec *spec);
double rkp_shortest_time(const struct rkp_result *result, const struct rkp_counters *counters);
double rkp_reported_latency(const struct rkp_result *result, const struct rkp_counters *counters,
			    double ns);
struct json_object *rkp_result_to_json(const struct rkp_result *result, u64 id);
struct json_object *rkp_interval_to_json(const struct rkp_result *result,
					 const struct rkp_interval *interval);

/* links.c and dead_pairs.c */

void rkp_put_link(struct json_object *ep, const struct rkp_rank_info *info);
/* @json must have the result's rates already. */
void rkp_put_link_share(struct json_object *json, const struct rkp_result *result);
void rkp_put_dead_pairs(struct json_object *json, const struct rkp_result *result);
/* Adds a cell with @bandwidth, and with the result's share of the link if it has one. */
void rkp_grid_bandwidth(struct rkp_grid *grid, struct json_object *result, const char *bandwidth);
void rkp_print_links(struct json_object *doc, struct json_object *results, FILE *out);
void rkp_print_dead_pairs(struct json_object *doc, FILE *out);

/* compare.c */

/* Returns the metric and value that a comparison uses, with the interval of the result's rounds. */
struct json_object *rkp_headline_to_json(struct json_object *result);
void rkp_compare(struct json_object *doc, u64 baseline_id, u64 result_id, bool paired);
struct json_object *rkp_find_comparison(struct json_object *doc, u64 result_id);
/* Returns a hash of the settings that affect the measurements. */
u64 rkp_hash_settings(struct json_object *result);

/* Prints a result beside its baseline, or by itself if @baseline is NULL. */
typedef void rkp_print_pair_fn(struct json_object *doc, struct json_object *baseline,
			       struct json_object *result, FILE *out);

/* Prints each result that has @key. A baseline is printed only beside its results. */
void rkp_print_each_with(struct json_object *doc, const char *key, rkp_print_pair_fn *print,
			 FILE *out);

/* costs.c and profile.c */

void rkp_put_costs(struct json_object *json, const struct rkp_result *result);
void rkp_put_profile(struct json_object *json, const struct rkp_profile *profile);
rkp_print_fn rkp_print_costs, rkp_print_profiles;
/* @text has RKP_TEXT_SIZE. */
void rkp_append_largest_rise(struct json_object *baseline, struct json_object *result, char *text);

/* gates.c, regression.c, warnings.c and status.c */

void rkp_document_gate_regression(struct json_object *doc, double margin);
void rkp_document_apply_gates(struct json_object *doc, const struct rkp_gate *gates,
			      unsigned int count);
void rkp_document_add_warnings(struct json_object *doc, bool ignore_governor);
/* Returns whether a thread that should have polled all the time was often kept off its CPU. */
bool rkp_result_lost_cpu(struct json_object *result);
void rkp_document_count_lines(struct json_object *doc);
void rkp_document_conclude(struct json_object *doc, struct rkp_err *status);

/* merge.c */

void rkp_document_add_run(struct json_object *doc, struct json_object *line,
			  struct json_object *run);
void rkp_document_merge(struct json_object *merged, struct json_object *const *docs,
			const char *const *names);

/* file.c */

/* A reader reads a file or a pipe, a buffer at a time, up to a limit. */
struct rkp_reader {
	const char *path;
	size_t limit;
	struct rkp_err *err;
	int fd;
	u64 offset; /* of @buf in the file */
	size_t len; /* of the data in @buf; 0 at the end of the file */
	char buf[16 * 1024];
};

int rkp_reader_open(struct rkp_reader *reader, const char *path, size_t limit, struct rkp_err *err);
int rkp_reader_fill(struct rkp_reader *reader);
int rkp_reader_check_text(struct rkp_reader *reader);
void rkp_reader_close(struct rkp_reader *reader);

bool rkp_file_has_content(const struct rkp_file *file);
bool rkp_file_is_same(const struct rkp_file *file, const char *path);
/* As rkp_file_write(), but it replaces an older file only if @has_data. */
int rkp_file_save(const struct rkp_file *file, rkp_print_fn *print, struct json_object *content,
		  bool has_data);
void rkp_sync_directory(const char *path);

/* journal.c */

/* Beside a file that has content, the journal has that file's name with this suffix. */
#define RKP_JOURNAL_SUFFIX ".partial"

void rkp_journal_begin(const struct rkp_file *file, struct json_object *doc);
void rkp_journal_add_result(struct json_object *doc, struct json_object *result);
void rkp_journal_add_case(struct json_object *doc, struct json_object *item);
void rkp_journal_add_line(struct json_object *doc, struct json_object *line);
int rkp_journal_commit(const struct rkp_file *file, struct json_object *doc);
int rkp_journal_recover(struct json_object *doc);

/* load.c and dedup.c */

/* The caller may change the document and its arrays, but not what is inside their elements. */
struct json_object *rkp_document_load(const char *path, struct rkp_err *err);

int rkp_dedup_value(struct json_object **value);
void rkp_dedup_flush(void);

/* A loaded result keeps a long "histogram", "intervals" or "rounds" as text until it is needed. */
bool rkp_is_lazy_array(struct json_object *value);
/* Returns a new reference to the array, whether or not it is lazy. */
struct json_object *rkp_lazy_array_get(struct json_object *value);

/* report.c and saved.c */

void rkp_report_apply_options(struct rkp_report *report);
int rkp_report_output(struct rkp_report *report);
struct json_object *rkp_saved_load(const char *path);
const char *rkp_saved_name(char *const *paths, size_t index);

/* pictures.c: the HTML format */

int rkp_page_check(struct rkp_err *err);
int rkp_page_save(const struct rkp_file *file, struct json_object *doc);

/* The formats, and the parts of the table */

rkp_print_fn rkp_print_table, rkp_print_csv, rkp_print_markdown, rkp_print_junit;
rkp_print_fn rkp_print_plan_table, rkp_print_histograms, rkp_print_setup, rkp_print_caveats;
rkp_print_fn rkp_print_conclusion, rkp_print_unfinished, rkp_print_origin;

/* Returns what @print prints. The caller frees it. */
char *rkp_print_to_string(rkp_print_fn *print, struct json_object *value);
/* Prints the array @words so that it can be pasted into a shell. It does not end the line. */
void rkp_print_command(struct json_object *words, FILE *out);
/* Prints JSON on one line, which it does not end. */
void rkp_print_compact(struct json_object *value, FILE *out);

/* In these two, @measured is the array of the results that have measurements. */
void rkp_print_preamble(struct json_object *doc, struct json_object *measured, FILE *out);
void rkp_print_notes(struct json_object *doc, struct json_object *measured, FILE *out);
void rkp_put_quirks(struct json_object *ep, const struct rkp_rank_info *info);
void rkp_print_quirks(struct json_object *doc, FILE *out);

/* Starts a row with the result's case and size. */
void rkp_grid_case_row(struct rkp_grid *grid, struct json_object *result);
void rkp_grid_comparison(struct rkp_grid *grid, struct json_object *comparison);
void rkp_print_flood_table(struct json_object *doc, struct json_object *result, FILE *out);
/* Returns the character for the square of @step by @step ranks that starts at @top and @left. */
typedef int rkp_map_char_fn(const void *data, u32 top, u32 left, u32 step);
/* Prints a character for each pair of ranks, or for each square if need be. Returns the step. */
u32 rkp_print_rank_map(u32 nr_ranks, rkp_map_char_fn *char_of, const void *data, FILE *out);
void rkp_print_interval_values(struct json_object *result, struct json_object *interval, FILE *out);
/* These three use the units of the result's clock, which are seconds or instructions. */
struct rkp_text rkp_format_time_of(struct json_object *result, double ns);
struct rkp_text rkp_format_bandwidth_of(struct json_object *result, double bytes_per_s);
struct rkp_text rkp_format_rate_of(struct json_object *result, double per_s);
/* Returns the median latency, the bandwidth or the rate: the one that a comparison uses. */
struct rkp_text rkp_format_headline(struct json_object *result);
/* Returns in words what the result's latency measures, or "" if it has none. */
const char *rkp_latency_meaning(struct json_object *result);

/* Prints on standard error what a table has no room for. */
void rkp_log_reasons(struct json_object *doc);

#endif /* RKP_REPORT_DOCUMENT_H */
