/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which port and GID each end uses. */
#ifndef RKP_RUN_CHOOSE_H
#define RKP_RUN_CHOOSE_H

#include "run/ports.h"
#include "run/route.h"

#define RKP_ANY U32_MAX

/* What the user has fixed for one end. */
struct rkp_wish {
	char device[RKP_NAME_SIZE]; /* empty for any */
	u32 port;
	u32 gid_index;
};

struct rkp_choice {
	const struct rkp_ports *ports[2];
	const struct rkp_wish *wishes; /* two */
	const char *names[2]; /* "this machine" */
	const u8 *control_ip; /* the server's; NULL if both ends are here */
	struct rkp_route (*route_to)(const u8 *ip);
	u16 pkey;
	bool needs_ip;
};

int rkp_choose_ports(const struct rkp_choice *choice, const struct rkp_port **chosen,
		     struct rkp_err *err);

#endif /* RKP_RUN_CHOOSE_H */
