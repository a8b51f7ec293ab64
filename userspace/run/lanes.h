/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One rank's jobs, one for each lane, moved through their states together. Each has
 * its own thread, queues and memory, so the lanes share no cache line.
 */
#ifndef RKP_RUN_LANES_H
#define RKP_RUN_LANES_H

#include "run/run.h"

struct rkp_lane_job {
	struct rkp_handle *handle;
	struct rkp_status status;
	struct rkp_conn_info local;
};

struct rkp_lanes {
	const struct rkp_job_args *order;
	struct rkp_lane_job jobs[RDMAKPERF_MAX_LANES];
	u32 count; /* that are open */
	u32 peers; /* of each */
	int fd; /* readable when any job's state may have changed */
	struct rkp_err err; /* why a call returned -1 */

	/* As of the last refresh: the earliest state, the sums, and the most telling error. */
	struct rkp_status status;
	bool any_stopped;
};

#define rkp_for_each_job(job, lanes) \
	for ((job) = (lanes)->jobs; (job) < (lanes)->jobs + (lanes)->count; (job)++)

/* @lanes is zeroed. Whatever the result, it needs closing. */
int rkp_lanes_open(struct rkp_lanes *lanes, const struct rkp_job_args *order);
int rkp_lanes_refresh(struct rkp_lanes *lanes);
int rkp_lanes_stop(struct rkp_lanes *lanes);
int rkp_lanes_failed(struct rkp_lanes *lanes, const struct rkp_lane_job *job);
int rkp_lanes_histogram(struct rkp_lanes *lanes, struct rkp_histogram *sum);
void rkp_lanes_close(struct rkp_lanes *lanes);

#endif /* RKP_RUN_LANES_H */
