/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family that uapi/rdmakperf.yaml describes. */
#ifndef RKP_NETLINK_H
#define RKP_NETLINK_H

#include <net/genetlink.h>

extern struct genl_family rkp_family;

int rkp_netlink_init(void);
void rkp_netlink_exit(void);

#endif /* RKP_NETLINK_H */
