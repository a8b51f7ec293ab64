/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One rank's part in one run: its jobs, moved through their states in step with those
 * of the others. How it talks to them is in hub.c for rank 0, and in spoke.c for the rest.
 */
#ifndef RKP_RUN_RANK_H
#define RKP_RUN_RANK_H

#include "group/group.h"
#include "report/result.h"
#include "run/exchange.h"
#include "run/stops.h"

/* Called after each look at the jobs. Returns how soon it wants the next; 0 for no hurry. */
struct rkp_watcher {
	u64 (*progress)(struct rkp_watcher *watcher, struct rkp_lanes *lanes);
};

struct rkp_rank {
	struct rkp_group *group;
	const struct rkp_job_args *order;
	struct rkp_rank_result *report; /* its own */
	struct rkp_watcher *watcher; /* these two may be NULL */
	struct rkp_histogram *histogram;

	/* Returns whether the message is good and in turn. It may take a reference to the body. */
	bool (*take)(struct rkp_rank *rank, const struct rkp_message *message);
	/* Returns the deal for this rank, or NULL if the run is over. */
	struct json_object *(*trade)(struct rkp_rank *rank);

	struct rkp_exchange exchange; /* the one that is under way, or the last */
	bool called_off; /* by another rank */
	struct rkp_lanes lanes;
	struct rkp_stops stops;
	struct rkp_port_counters port_counters; /* at the start */
};

struct json_object *rkp_end_report_to_json(const struct rkp_rank_result *end);
bool rkp_end_report_from_json(struct json_object *json, struct rkp_rank_result *end);

/* For the roles. The first two return -1, and the third NULL, if the run is over. */
int rkp_rank_pump(struct rkp_rank *rank);
int rkp_rank_run(struct rkp_rank *rank);
struct json_object *rkp_rank_offer(struct rkp_rank *rank);
void rkp_rank_listen(struct rkp_rank *rank, int other_fd);
void rkp_rank_sum_up(struct rkp_rank *rank);
void rkp_rank_release(struct rkp_rank *rank);

/* @run is fresh, and gets its verdict. */
void rkp_run_as_hub(struct rkp_group *group, const struct rkp_job_args *order,
		    struct rkp_watcher *watcher, struct rkp_run *run);

/* @report is zeroed, but for a problem if this rank declines the order. */
void rkp_run_as_spoke(struct rkp_group *group, const struct rkp_job_args *order,
		      struct rkp_rank_result *report);

#endif /* RKP_RUN_RANK_H */
