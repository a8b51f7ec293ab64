/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How this machine would reach an address. */
#ifndef RKP_RUN_ROUTE_H
#define RKP_RUN_ROUTE_H

#include "engine/spec/record.h"

struct rkp_route {
	u8 source[RKP_ADDRESS_SIZE];
	u32 ifindex; /* 0 if there is no route */
	bool direct; /* through no gateway */
	bool local; /* to this machine itself */
};

struct rkp_route rkp_route_to(const u8 *ip);

#endif /* RKP_RUN_ROUTE_H */
