/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which port and GID each end uses. */
#ifndef RKP_RUN_CHOOSE_H
#define RKP_RUN_CHOOSE_H

#include "run/run.h"
#include "run/route.h"

struct rkp_choice {
	const struct rkp_ports *ports[2];
	const struct rkp_port_selector *wishes; /* two */
	const char *names[2]; /* "this machine" */
	const u8 *control_ip; /* the server's; NULL if both ends are here */
	struct rkp_route (*route_to)(const u8 *ip);
	u16 pkey;
	bool needs_ip;
};

int rkp_choose_ports(const struct rkp_choice *choice, const struct rkp_port **chosen,
		     struct rkp_err *err);

#endif /* RKP_RUN_CHOOSE_H */
