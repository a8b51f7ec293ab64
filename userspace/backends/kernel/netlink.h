/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Requests to the module's generic netlink family. */
#ifndef RKP_BACKENDS_KERNEL_NETLINK_H
#define RKP_BACKENDS_KERNEL_NETLINK_H

#include <netlink/genl/genl.h>

#include "engine/spec/params.h"
#include "util.h"

struct rkp_netlink {
	struct nl_sock *socket;
	int family;

	/* These describe the last call. */
	struct nl_msg *request;
	struct nl_msg *reply; /* NULL if there was only an ack */
	bool acked;
	int error;
	char extack[256]; /* the text of the extended ack, or "" */
	unsigned int bad_param; /* the attribute of the spec that it points at, or 0 */
};

/* @nl must not move afterwards, and needs rkp_netlink_close() whatever the result. */
int rkp_netlink_open(struct rkp_netlink *nl, struct rkp_err *err);
void rkp_netlink_close(struct rkp_netlink *nl);

/* Starts nl->request. It has room for any request, so adding an attribute cannot fail. */
void rkp_netlink_begin(struct rkp_netlink *nl, int command);
void rkp_netlink_put_record(struct rkp_netlink *nl, int type, const struct rkp_record *record,
			    const void *object);

/* Sends the request, and returns 0 or a negative errno. The module answers at once. */
int rkp_netlink_call(struct rkp_netlink *nl);

/* Returns the first attribute of that type in the reply, or NULL. */
struct nlattr *rkp_netlink_find(struct rkp_netlink *nl, int type);
/* Leaves @object alone if @nest is NULL. */
void rkp_netlink_get_record(struct nlattr *nest, const struct rkp_record *record, void *object);

#endif /* RKP_BACKENDS_KERNEL_NETLINK_H */
