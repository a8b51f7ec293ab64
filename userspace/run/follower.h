/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Any rank but 0: it needs no options, and does what rank 0 asks, within its limits. */
#ifndef RKP_RUN_FOLLOWER_H
#define RKP_RUN_FOLLOWER_H

#include "group/launcher.h"
#include "run/order.h"

/* A client has this long to say who it is, and between two requests. */
#define RKP_HELLO_NS (5 * NSEC_PER_SEC)
#define RKP_IDLE_NS (30 * NSEC_PER_SEC)

struct rkp_limits {
	u64 memory; /* bytes for one job */
	u64 time_ns; /* for one client */
	u64 server_id; /* random, and the same in each session of one server */
	/* Each may be NULL. If it fails, the session ends for that reason. */
	int (*check_run)(const struct rkp_order *order, struct rkp_err *err);
	int (*take_note)(struct json_object *note, struct rkp_err *err);
};

bool rkp_follow(struct rkp_group *group, const struct rkp_limits *limits, struct rkp_err *ending);
int rkp_follow_launched(const struct rkp_launcher *launcher, u64 patience_ns);

#endif /* RKP_RUN_FOLLOWER_H */
