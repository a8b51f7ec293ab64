/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which clients a server lets in. */
#ifndef RKP_GROUP_ACCESS_H
#define RKP_GROUP_ACCESS_H

#include "util.h"

#define RKP_MAX_NETWORKS 64

struct rkp_network {
	u8 ip[RKP_IP_BITS / 8];
	unsigned int bits;
};

/* This machine's own addresses are always allowed. */
struct rkp_access_list {
	struct rkp_network networks[RKP_MAX_NETWORKS];
	unsigned int count;
	bool attached_subnets;
};

int rkp_access_add(struct rkp_access_list *list, const char *cidr, struct rkp_err *err);
bool rkp_access_allows(const struct rkp_access_list *list, const u8 *ip);
void rkp_access_describe(const struct rkp_access_list *list, struct rkp_err *text);

#endif /* RKP_GROUP_ACCESS_H */
