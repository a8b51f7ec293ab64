/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * This program does for tests/guest/test_abuse.py what the CLI would never do. It is made
 * for the lab's network "loop", and every address in it is the guest's own.
 */
#ifndef RKP_TESTS_ABUSE_H
#define RKP_TESTS_ABUSE_H

#include <err.h>
#include <stdio.h>

#include "backends/kernel/netlink.h"
#include "engine/core/job.h"

#define JOB_MAX_QPS 64

struct job {
	struct rkp_netlink *netlink;
	u32 id;
	u32 advanced_from;
	struct rkp_status status;
	struct rkp_address address;
	struct rkp_region region;
	u32 qpns[JOB_MAX_QPS];
	u32 qps;
};

void connect_to_module(struct rkp_netlink *netlink);
struct rkp_spec small_spec(bool rdma_cm);
struct rkp_place lab_place(u32 rank);
u32 new_job_id(struct nlmsghdr *message);

/* These return 0 or the module's negative errno. */
int job_open(struct job *job, struct rkp_netlink *netlink, const struct rkp_spec *spec,
	     const struct rkp_place *place);
int job_get(struct job *job);
int job_close(struct job *job);
int pair_step(struct job *pair, enum rdmakperf_state goal);

void must(int ret, const char *what);
void job_await(struct job *job, enum rdmakperf_state state);
bool pair_reach(struct job *pair, enum rdmakperf_state goal);
void pair_close(struct job *pair);

int run_send(char **arguments);
int run_hold(char **arguments);
int run_die(char **arguments);
int run_listen(char **arguments);
int run_cycle(char **arguments);
int run_storm(char **arguments);
int run_starve_handler(char **arguments);
int run_starve_thread(char **arguments);

#endif /* RKP_TESTS_ABUSE_H */
