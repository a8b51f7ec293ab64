/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The typed results that run/ fills in, and the calls that hand them to a report. */
#ifndef RKP_REPORT_RESULT_H
#define RKP_REPORT_RESULT_H

#include <stdio.h>

#include "engine/core/histogram.h"
#include "engine/spec/spec.h"
#include "backends/nic.h"
#include "util.h"

#define RKP_MAX_VARIANTS 64

/* How many options one command may vary. */
#define RKP_MAX_VARIED 4

/* No driver has nearly this many. It bounds the memory that a peer can make us keep. */
#define RKP_MAX_PORT_COUNTERS 256

/* An endless run keeps this many intervals, and the worst one. */
#define RKP_MAX_INTERVALS 10000

/* These bound the rounds that --precision can ask for. */
#define RKP_MIN_PRECISION_ROUNDS 6
#define RKP_MAX_PRECISION_ROUNDS 1000

/* An interval has p50, p90, p99, p99.9 and the maximum. */
#define RKP_NR_PERCENTILES 5

struct rkp_host {
	char name[RKP_NAME_SIZE];
	char kernel[RKP_NAME_SIZE];
	char cpu[RKP_NAME_SIZE];
	char clock_source[RKP_NAME_SIZE];
	char governor[RKP_NAME_SIZE];
	char version[RKP_NAME_SIZE]; /* of rdmakperf */
	char scheduling[RKP_NAME_SIZE]; /* policy, priority and CPU quota; empty for the defaults */
	u64 clock_step_ns;
	u32 emulated_cpu;
	u32 instruction_clock; /* a nanosecond is one instruction, as in the exact lab */
};

extern const struct rkp_record rkp_host_record;

struct rkp_cpu_list {
	u32 cpus[RDMAKPERF_MAX_LANES];
	u32 count;
};

struct rkp_port_counter {
	char name[RKP_NAME_SIZE];
	u64 value;
};

/* A set of a port's sysfs counters. It starts zeroed. */
struct rkp_port_counters {
	struct rkp_port_counter *items;
	u32 count;
};

/* How the data gets between the user's memory and the device. */
enum rkp_transfer {
	RKP_TRANSFER_NONE, /* the rank has no such buffer */
	RKP_TRANSFER_DIRECT,
	RKP_TRANSFER_STAGED,
	RKP_TRANSFER_BOUNCED,
};

struct rkp_memory_info {
	enum rkp_transfer transfer;
	const char *kind; /* as in --sendmem */
	const char *allocator;
	const char *gpu; /* its bus address, or NULL */
	const char *registration; /* how a GPU's memory is registered, or NULL */
};

#define RKP_NR_QUIRKS 25

struct rkp_quirk {
	const char *name; /* as in --quirks */
	const char *effect;
};

/* Entry N is for bit N of enum rdmakperf_quirk. */
extern const struct rkp_quirk rkp_quirks[RKP_NR_QUIRKS];

#define RKP_MAX_PASSED_OVER 8

/* The active ports that a rank did not use, starting with those that are faster than its own. */
struct rkp_passed_over {
	struct rkp_unused_port {
		char device[RKP_NAME_SIZE];
		u32 port;
		u32 link_mbps;
		const char *reason;
	} ports[RKP_MAX_PASSED_OVER];
	u32 count;
};

/* Where one rank runs a point, and what the spec means for that rank. */
struct rkp_rank_info {
	struct rkp_port port;
	struct rkp_driver_info driver;
	struct rkp_passed_over passed_over;
	const char *backend;
	u32 host; /* an index into the report's hosts */
	u64 clock_step_ns; /* of that host */
	bool instruction_clock; /* likewise */
	u32 cpus[RDMAKPERF_MAX_LANES];
	u32 nr_cpus;
	const char *unmatched; /* why the caller's scheduling does not apply to it, or NULL */

	bool has_valid_spec; /* if not, the rest is unset */
	bool polls; /* its threads poll a CQ, unlike a passive target */
	bool packs_source;
	bool packs_sink;
	bool opaque_memory;
	bool relaxed_ordering;
	u32 quirks; /* those that bear on this point */
	const char *quirks_driver; /* the row of the table that it has, or "" */
	bool describes_memory; /* @send_memory and @recv_memory are set */
	struct rkp_memory_info send_memory;
	struct rkp_memory_info recv_memory;
};

enum rkp_cost {
	RKP_COST_USER_NS,
	RKP_COST_SYSTEM_NS,
	RKP_COST_SOFTIRQ_NS,
	RKP_COST_CONTEXT_SWITCHES,
	RKP_COST_SOFTIRQS,
	RKP_COST_INTERRUPTS,
	RKP_COST_CYCLES,
	RKP_COST_INSTRUCTIONS,
	RKP_COST_OTHER_NS, /* the CPU time of other programs, which the rest include */
	RKP_NR_COSTS
};

/* What the timed part of one run cost a whole host. The first rank on each host collects it. */
struct rkp_costs {
	u64 counts[RKP_NR_COSTS];
	u32 measured; /* a bit for each count that is valid */
	char other_program[RKP_NAME_SIZE]; /* the busiest */
};

extern const struct rkp_record rkp_costs_record;

struct rkp_symbol {
	char name[2 * RKP_NAME_SIZE];
	char object[RKP_NAME_SIZE]; /* the program or library, or "[kernel]" */
	u64 samples;
};

/* The samples of --profile, on rank 0's host. It starts zeroed. */
struct rkp_profile {
	struct rkp_symbol *symbols;
	size_t count;
	double sample_ns; /* what one sample adds to a message's time; 0 until it is complete */
};

void rkp_profile_add_sample(struct rkp_profile *profile, const char *name, const char *object);

/* Only such a test can pause after its warm-up, since a job that pauses serves no peer. */
static inline bool rkp_spec_has_one_initiator(const struct rkp_spec *spec)
{
	return !rkp_spec_test(spec)->flood && !spec->bidirectional;
}

/* What one rank measured in one run. */
struct rkp_rank_result {
	struct rkp_err err;
	struct rkp_error error;
	struct rkp_counters counters;
	struct rkp_port_counters port_counters; /* those that rose, and by how much */
	struct rkp_costs costs;
	struct rkp_cpu_list vectors; /* the completion vector of each lane, if they take events */
	struct rkp_cpu_list handler_cpus; /* on which the lanes' handlers ran most, where known */
	u64 machine_cpu_ns;
	u32 page_size;
	bool extended_verbs;
	bool received; /* rank 0 has received this result */
};

/* A flood's matrix has a row of cells for each initiator, and a column for each target. */
struct rkp_cell {
	u64 messages;
	u64 elapsed_ns;
};

/* What a probe of every pair has found. A pair counts once in each direction, as in a matrix. */
struct rkp_dead_pairs {
	u32 nr_ranks;
	bool *dead; /* laid out as a matrix; NULL if there was no probe */
	u32 count;
	u32 untested;
	u32 *suspects; /* for the lowest rank on a suspect port, its dead pairs; for others, 0 */
};

/* One run is one round of one point, on all of its ranks. */
struct rkp_run {
	u32 nr_ranks;
	struct rkp_rank_result *ranks;
	struct rkp_cell *matrix; /* NULL unless the test is a flood */
	struct rkp_histogram *histogram; /* rank 0's, in the caller's memory; or NULL */
	struct rkp_err err;
	const struct rkp_rank_result *failed_rank; /* the one that has the first cause, or NULL */
	u32 size; /* that a peer has reported, in place of the spec's; or 0 */
};

struct rkp_round {
	u64 messages;
	u64 elapsed_ns;
	double median_ns; /* of a full round trip */
	u64 observed_messages; /* those that its costs are for */
};

/* One rank's sums over the rounds. */
struct rkp_rank_totals {
	struct rkp_counters counters; /* rank 0's include the samples */
	struct rkp_port_counters port_counters;
	struct rkp_costs *costs; /* by round; NULL unless the rank collects them */
	u64 machine_cpu_ns;
	u64 loopback; /* how many of its messages it sent to itself */
	struct rkp_cpu_list vectors; /* in the last round */
	struct rkp_cpu_list handler_cpus;
	bool extended_verbs;
};

/* One period of --interval. */
struct rkp_interval {
	u32 round;
	u64 start_ns;
	u64 elapsed_ns;
	u64 messages;
	bool has_latency;
	double latency_ns[RKP_NR_PERCENTILES]; /* NAN if too short for the clock */
};

/* The snapshot at which the last interval ended. It is zeroed before each run. */
struct rkp_interval_state {
	struct rkp_counters counters;
	struct rkp_histogram histogram;
};

/* The result of one point: the sum of its rounds. */
struct rkp_result {
	/* The caller sets these, and then calls rkp_result_init(). */
	struct rkp_spec spec;
	const char *backend;
	const char *varied; /* "poll=spin", or NULL */
	const char *datatype; /* the name of sendrecv's datatype, or NULL */
	const struct rkp_result *baseline; /* what it is compared with, or NULL */
	struct rkp_rank_info *info; /* by rank, from malloc(); NULL if ranks got no ports */
	const struct rkp_dead_pairs *dead_pairs; /* or NULL */
	const char *peer; /* "perftest 6.06", and rank 1 then has no info; or NULL */
	u32 planned_rounds;

	struct rkp_err err;
	struct rkp_error error; /* its cause is 0 if no job failed */
	u32 error_rank;

	u32 nr_runs; /* including one that failed */
	struct rkp_round *rounds;
	u32 nr_rounds;
	bool partial; /* the last round was interrupted */
	u64 messages; /* without loopback */
	u64 elapsed_ns;
	u32 page_size;
	struct rkp_rank_totals *ranks;
	struct rkp_counters total; /* over all ranks */
	struct rkp_cell *matrix; /* of a flood's complete rounds, or NULL */
	struct rkp_histogram *histogram; /* NULL if no message is timed */
	struct rkp_profile profile;

	struct rkp_interval *intervals; /* the first RKP_MAX_INTERVALS */
	u64 nr_intervals;
	struct rkp_interval worst_interval; /* its elapsed_ns is 0 if there is none */
};

/* Returns a port as the command "devices" shows it. */
struct json_object *rkp_port_to_json(const struct rkp_port *port);

void rkp_counters_add(struct rkp_counters *sum, const struct rkp_counters *more);
/* Adds @cpu, unless the list has it or is full. */
void rkp_cpu_list_add(struct rkp_cpu_list *list, u32 cpu);
void rkp_histogram_merge(struct rkp_histogram *sum, const struct rkp_histogram *more);

/* Adds @value to the counter @name. The name may be a peer's, and is made printable. */
void rkp_port_counters_add(struct rkp_port_counters *counters, const char *name, u64 value);
u64 rkp_port_counters_get(const struct rkp_port_counters *counters, const char *name);
void rkp_port_counters_release(struct rkp_port_counters *counters);

void rkp_run_init(struct rkp_run *run, const struct rkp_spec *spec);
void rkp_run_release(struct rkp_run *run);
bool rkp_run_has_all_results(const struct rkp_run *run);
u64 rkp_run_delivered(const struct rkp_run *run);

void rkp_result_init(struct rkp_result *result);
void rkp_result_release(struct rkp_result *result);
void rkp_result_add_run(struct rkp_result *result, const struct rkp_run *run);
/* Returns the rounds that --precision needs, from pilot runs of @result and of its baseline. */
u32 rkp_result_rounds_needed(const struct rkp_result *result, double precision);

/* Returns the time until the current interval ends. */
u64 rkp_interval_remaining(const struct rkp_interval_state *state, const struct rkp_spec *spec,
			   const struct rkp_counters *now);
/*
 * Ends the current interval, adds it to @result and copies it to @interval. @histogram is the
 * run's so far, or NULL if it has no samples. Returns false if no time has passed.
 */
bool rkp_result_add_interval(struct rkp_result *result, struct rkp_interval_state *state,
			     const struct rkp_counters *now, const struct rkp_histogram *histogram,
			     struct rkp_interval *interval);
/* Prints one line, which starts with the result's test, size and variant. */
void rkp_print_interval(const struct rkp_result *result, const struct rkp_interval *interval,
			FILE *out);

/* One line on a terminal shows what is running. A log gets a line for each case. */
struct rkp_progress {
	unsigned int done;
	unsigned int total;
	bool enabled;
	u64 shown_ns;
};

void rkp_progress_init(struct rkp_progress *progress, unsigned int total);
void rkp_progress_show(struct rkp_progress *progress, const struct rkp_result *result,
		       const struct rkp_counters *counters);
void rkp_progress_clear(struct rkp_progress *progress);

struct rkp_report;

/* The case's results are the last @nr_results of @report. */
void rkp_progress_log_case(const struct rkp_progress *progress, const struct rkp_report *report,
			   unsigned int nr_results);

/* A sweep fills in a report with these calls, in this order. */
void rkp_report_set_planned(struct rkp_report *report, unsigned int nr_cases);
void rkp_report_add_variant(struct rkp_report *report, const char *backend, const char *varied);
void rkp_report_add_host(struct rkp_report *report, const struct rkp_host *host);
/* Adds the variants of one test and size. Each baseline is among them, ahead of its results. */
void rkp_report_add_results(struct rkp_report *report, const struct rkp_result *results,
			    unsigned int count);
__printf(2, 3) void rkp_report_warn(struct rkp_report *report, const char *format, ...);
/*
 * Adds the warnings, and returns the command's overall status in @status. @cause may be NULL. It
 * counts if it is an error or an interrupt, which no result shows if it came between two points.
 */
void rkp_report_conclude(struct rkp_report *report, const struct rkp_err *cause,
			 struct rkp_err *status);

#endif /* RKP_REPORT_RESULT_H */
