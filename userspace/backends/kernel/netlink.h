/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Requests to the module's generic netlink family. */
#ifndef RKP_BACKENDS_KERNEL_NETLINK_H
#define RKP_BACKENDS_KERNEL_NETLINK_H

#include <netlink/genl/genl.h>

#include "engine/spec/record.h"
#include "util.h"

struct rkp_netlink {
	struct nl_sock *socket;
	int family;
	char refusal[256]; /* the extended ack of the last request that failed */
};

typedef int rkp_reply_fn(struct nlattr *attributes, int length, void *context);

int rkp_netlink_open(struct rkp_netlink *netlink, struct rkp_err *err);
void rkp_netlink_close(struct rkp_netlink *netlink);
struct nl_msg *rkp_netlink_request(struct rkp_netlink *netlink, int command);
int rkp_netlink_call(struct rkp_netlink *netlink, struct nl_msg *request, rkp_reply_fn *on_reply,
		     void *context);

void rkp_netlink_put_record(struct nl_msg *request, int type, const struct rkp_record *record,
			    const void *object);
void rkp_netlink_get_record(struct nlattr *nest, const struct rkp_record *record, void *object);

#endif /* RKP_BACKENDS_KERNEL_NETLINK_H */
