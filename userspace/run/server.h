/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A standing server: one client at a time, each in a process of its own. */
#ifndef RKP_RUN_SERVER_H
#define RKP_RUN_SERVER_H

#include "group/access.h"
#include "run/follower.h"

struct rkp_server_options {
	const char *bind; /* NULL for every address */
	u16 port;
	bool once;
	struct rkp_access_list access;
	struct rkp_limits limits;
	void (*listening)(void); /* or NULL */
};

/* Returns the exit status. */
int rkp_serve(const struct rkp_server_options *options);

#endif /* RKP_RUN_SERVER_H */
