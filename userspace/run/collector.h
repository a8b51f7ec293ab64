/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A collector observes a whole host during the timed part of a run. */
#ifndef RKP_RUN_COLLECTOR_H
#define RKP_RUN_COLLECTOR_H

#include "run/run.h"

/*
 * A rank calls these in order, while no clock runs. After a failure it may skip @begin and @end.
 * Whatever is slow belongs in @open and @close, which may be NULL.
 */
struct rkp_collector {
	void (*open)(struct rkp_collector *collector);
	void (*begin)(struct rkp_collector *collector);
	void (*end)(struct rkp_collector *collector);
	void (*close)(struct rkp_collector *collector);
};

/* processes.c */

struct rkp_process {
	pid_t pid;
	u64 cpu_ns;
};

/* The CPU time of every visible process, in the order of their ids. */
struct rkp_processes {
	struct rkp_process *items;
	size_t count;
};

/* What processes ran between two readings. */
struct rkp_process_times {
	u64 all_ns;
	u64 other_ns; /* of those that are neither a rank nor a kernel thread */
	char busiest[RKP_NAME_SIZE]; /* the name of one of the others */
	bool sees_kernel_threads; /* unlike a process in a PID namespace */
};

void rkp_processes_read(struct rkp_processes *processes);
/* Frees @before. Unless this process is @alone, any other rdmakperf is taken for a rank. */
struct rkp_process_times rkp_processes_since(struct rkp_processes *before, bool alone);

/* costs.c */

struct rkp_cost_collector {
	struct rkp_collector collector;
	struct rkp_costs *costs;
	bool alone;

	struct rkp_processes processes;
	struct rkp_costs at_open, at_begin;
	u64 open_ns, begin_ns, end_ns;
	int *pmu_fds; /* cycles and instructions, for each CPU in turn; NULL without a PMU */
	size_t nr_pmu_fds;
};

/* It fills in @costs. @alone says that all the ranks are threads of this process. */
void rkp_cost_collector_init(struct rkp_cost_collector *self, struct rkp_costs *costs, bool alone);
/* Opens a counting event for all processes on @cpu. Returns its descriptor or a negative errno. */
int rkp_perf_event_open(u32 type, u64 config, int cpu);

/* profile.c */

/* Measures one more round of @point under perf, and adds its profile to @result. */
struct rkp_point;
int rkp_profile_point(struct rkp_session *session, const struct rkp_point *point,
		      struct rkp_result *result, struct rkp_err *err);

#endif /* RKP_RUN_COLLECTOR_H */
