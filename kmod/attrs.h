/* SPDX-License-Identifier: GPL-2.0 */
/* Converts the engine's records to and from nests of netlink attributes. */
#ifndef RKP_ATTRS_H
#define RKP_ATTRS_H

#include <net/netlink.h>

#include "engine/spec/record.h"

int rkp_attrs_parse(const struct rkp_record *record, const struct nlattr *nest, void *object,
		    struct netlink_ext_ack *extack);
int rkp_attrs_put(struct sk_buff *skb, int type, const struct rkp_record *record,
		  const void *object);

#endif /* RKP_ATTRS_H */
