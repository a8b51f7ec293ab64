/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Any rank but 0: it needs no options, and does what rank 0 asks, within its limits. */
#ifndef RKP_RUN_FOLLOWER_H
#define RKP_RUN_FOLLOWER_H

#include "group/launcher.h"
#include "run/run.h"

/* A client has this long to say who it is, and between two requests. */
#define RKP_HELLO_NS (5 * NSEC_PER_SEC)
#define RKP_IDLE_NS (30 * NSEC_PER_SEC)

bool rkp_follow(struct rkp_group *group, const struct rkp_server_options *limits, u64 server_id,
		struct rkp_err *ending);

#endif /* RKP_RUN_FOLLOWER_H */
