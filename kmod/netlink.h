/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family that uapi/rdmakperf.yaml describes. */
#ifndef RKP_NETLINK_H
#define RKP_NETLINK_H

#include <net/genetlink.h>

#include "engine/spec/record.h"

extern struct genl_family rkp_family;

int rkp_netlink_init(void);
void rkp_netlink_exit(void);

int rkp_attrs_parse(const struct rkp_record *record, const struct nlattr *nest, void *object,
		    struct netlink_ext_ack *extack);
int rkp_attrs_put(struct sk_buff *skb, int type, const struct rkp_record *record,
		  const void *object);

#endif /* RKP_NETLINK_H */
