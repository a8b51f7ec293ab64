/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The control connection between hosts. */
#ifndef RKP_GROUP_TCP_H
#define RKP_GROUP_TCP_H

#include "group/group.h"

#define RKP_MAX_LISTENERS 8

/* While they wait, both keep up the heartbeats of @group. */
int rkp_tcp_try(struct rkp_group *group, const char *host, u16 port, struct rkp_err *err);
int rkp_tcp_connect(struct rkp_group *group, const char *host, u16 port, u64 patience_ns,
		    struct rkp_err *err);

int rkp_tcp_listen(const char *host, u16 port, int *fds, struct rkp_err *err);
int rkp_tcp_accept(int listener, u8 *peer_ip);
void rkp_tcp_peer(int fd, u8 *ip);
u16 rkp_tcp_local(int fd, u8 *ip);

#endif /* RKP_GROUP_TCP_H */
