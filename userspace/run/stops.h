/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For how long this process was stopped during a run, as by Ctrl-Z or a frozen cgroup. */
#ifndef RKP_RUN_STOPS_H
#define RKP_RUN_STOPS_H

#include "env.h"

/* It starts as zeros. */
struct rkp_stops {
	u64 checked_ns;
	u64 gaps_ns; /* the sum of the long gaps between two checks */
	u64 longest_ns;
	unsigned int continues; /* the count of SIGCONT at the first check */
};

/* A rank calls this several times a second while its jobs run. */
void rkp_stops_check(struct rkp_stops *stops);

/* The time is good to a quarter of a second, and is 0 if the process was not stopped. */
u64 rkp_stops_total(struct rkp_stops *stops, u64 timeout_ns);

#endif /* RKP_RUN_STOPS_H */
