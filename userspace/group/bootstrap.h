/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How ranks get their control connections: as threads, as servers, or under mpirun or srun. */
#ifndef RKP_GROUP_BOOTSTRAP_H
#define RKP_GROUP_BOOTSTRAP_H

#include "group/group.h"

#define RKP_DEFAULT_PORT 18520
#define RKP_MAX_LISTENERS 8
#define RKP_MAX_NETWORKS 64

/* launcher.c: what a launcher provides through PMIx */

struct rkp_launcher {
	u32 rank;
	u32 ranks; /* 0 unless it started this process as one of several */
	bool one_host;

	/*
	 * Rank 0's group stays open until its results are out, because a launcher kills every
	 * rank as soon as one has failed.
	 */
	struct rkp_group group;
};

/* @launcher must be zeroed. */
int rkp_launcher_enter(struct rkp_launcher *launcher, struct rkp_err *err);
void rkp_launcher_leave(void);
/* Copies rank 0's @text to the other ranks, which must free it. It waits for all ranks. */
int rkp_launcher_broadcast(char **text, u64 timeout_ns, struct rkp_err *err);

/* bootstrap.c */

/* The other ranks are the launcher's, or else the servers at @hosts, or else threads. */
struct rkp_bootstrap {
	u32 ranks;
	u64 timeout_ns;
	const struct rkp_launcher *launcher;
	char *const *hosts;
	u16 tcp_port;
	bool busy_timeout; /* the time-out also limits the wait for a busy server */
	void *(*thread_main)(void *group); /* it closes and frees its group */
};

/* Both initialize @group, which needs closing even if they fail. The first is for rank 0. */
int rkp_bootstrap_connect(const struct rkp_bootstrap *params, struct rkp_group *group,
			  struct rkp_err *err);
int rkp_bootstrap_join(const struct rkp_launcher *launcher, u64 timeout_ns, struct rkp_group *group,
		       struct rkp_err *err);

/* tcp.c: each call that opens a socket returns it, or a negative errno */

/* Both send the heartbeats of @group while they wait. The first takes a numeric address. */
int rkp_tcp_connect_once(struct rkp_group *group, const char *ip, u16 port, struct rkp_err *err);
int rkp_tcp_connect(struct rkp_group *group, const char *host, u16 port, u64 timeout_ns,
		    struct rkp_err *err);
/* Listens on every address of @host, or of this machine if it is NULL. Returns how many @fds. */
int rkp_tcp_listen(const char *host, u16 port, struct pollfd *fds, struct rkp_err *err);
int rkp_tcp_accept(int listener, u8 *peer_ip);
void rkp_tcp_peer_address(int fd, u8 *ip);
/* Returns the port. */
u16 rkp_tcp_local_address(int fd, u8 *ip);

/* access.c: which clients a server accepts */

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
void rkp_access_describe(const struct rkp_access_list *list, char *text, size_t size);

#endif /* RKP_GROUP_BOOTSTRAP_H */
