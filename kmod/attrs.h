/* SPDX-License-Identifier: GPL-2.0 */
/* The engine's records as netlink attributes. */
#ifndef RKP_ATTRS_H
#define RKP_ATTRS_H

#include <net/netlink.h>

#include "engine/spec/record.h"

/* What the fields of a record that user space sends need for validation. */
#define RKP_DEFINE_POLICY(name, max_attr)                       \
	static struct nla_policy name##_policy[(max_attr) + 1]; \
	static struct netlink_range_validation name##_ranges[(max_attr) + 1]

void rkp_attrs_policy(const struct rkp_record *record, struct nla_policy *policy,
		      struct netlink_range_validation *ranges);
void rkp_attrs_parse(const struct rkp_record *record, const struct nlattr *nest, void *object);
int rkp_attrs_put(struct sk_buff *skb, int type, const struct rkp_record *record,
		  const void *object);

#endif /* RKP_ATTRS_H */
