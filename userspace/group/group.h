/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A group is a rank's control connections. Rank 0 has one to each other rank, over TCP or a socket
 * pair, and the others have none between them. A waiting rank sends heartbeats, so silence means
 * that the peer is frozen or unreachable.
 */
#ifndef RKP_GROUP_GROUP_H
#define RKP_GROUP_GROUP_H

#include "group/wire.h"

#define RKP_PEER_NAME_SIZE 128
#define RKP_DEFAULT_PORT 18520
#define RKP_MAX_LISTENERS 8
#define RKP_MAX_NETWORKS 64

/* No call on a connection blocks, so a frozen peer delays no other. */
struct rkp_connection {
	struct rkp_group *group; /* NULL while the client waits for a server */
	int fd;
	char peer[RKP_PEER_NAME_SIZE]; /* "the server at 192.0.2.1 port 18520" */
	u64 timeout_ns; /* how long the peer may be silent; 0 for no limit */
	bool heartbeats; /* the peer expects them */

	/* Only rank 0 has these. */
	bool has_host; /* the peer has sent @host */
	struct rkp_msg_host host;
	bool has_thread; /* the peer is @thread, which closing the group joins */
	pthread_t thread;

	/* The owner of a raw connection sends and takes bytes itself, and no message passes. */
	bool raw;
	bool closed; /* the peer of a raw connection has sent all that it will */

	bool broken;
	bool got_bye; /* the peer sent BYE, and @err has the peer's status */
	bool version_mismatch;
	struct rkp_err err; /* why it is broken */

	u64 last_rx_ns;
	u64 last_tx_ns;
	struct rkp_wire_buf rx;
	struct rkp_wire_buf tx;
};

struct rkp_group {
	u32 first_rank; /* of the first connection's peer: 1 at rank 0, and 0 elsewhere */
	u32 count;
	struct rkp_connection *connections;
	struct pollfd *fds;
	u32 next; /* the connection to take the next message from */

	const char *source; /* the address to connect from, or NULL */
	u64 tick_ns; /* if it is not 0, a poll waits no longer than this */
	u64 deadline_ns; /* when every connection breaks with @deadline_err; 0 for never */
	struct rkp_err deadline_err;

	/* This is the first connection that broke. The others stay open for the BYE. */
	struct rkp_connection *lost;
};

static inline struct rkp_connection *rkp_group_connection(const struct rkp_group *group, u32 rank)
{
	return &group->connections[rank - group->first_rank];
}

void rkp_connection_init(struct rkp_connection *conn, int fd, const char *peer);
/* If @status is not NULL, it goes to the peer in a last message. */
void rkp_connection_close(struct rkp_connection *conn, const struct rkp_err *status);
/* This may break the connection, and does nothing once it is broken. */
void rkp_connection_send(struct rkp_connection *conn, const struct rkp_message *msg);

/* These are for a raw connection. rkp_group_poll() collects its bytes in @rx. */
void rkp_connection_send_raw(struct rkp_connection *conn, const void *bytes, size_t length);
void rkp_connection_take(struct rkp_connection *conn, void *bytes, size_t length);

void rkp_group_init(struct rkp_group *group, u32 first_rank, u32 capacity);
/* Connections are added in the order of their ranks. */
struct rkp_connection *rkp_group_add(struct rkp_group *group, int fd, const char *peer);
/* This also accepts a group that is only zeroed. */
void rkp_group_close(struct rkp_group *group, const struct rkp_err *status);

void rkp_group_send(struct rkp_group *group, u32 rank, const struct rkp_message *msg);
/* Sends from rank 0 to each other rank below @ranks. */
void rkp_group_broadcast(struct rkp_group *group, u32 ranks, const struct rkp_message *msg);
/* Keeps the connections alive while the caller waits for something else. */
void rkp_group_heartbeat(struct rkp_group *group);
/* Breaks the connection to @rank, and returns -EPROTO. */
int rkp_group_protocol_error(struct rkp_group *group, u32 rank);
/* Sets @err to why the group lost a connection, and returns its errno. */
int rkp_group_error(const struct rkp_group *group, struct rkp_err *err);

/*
 * Waits for one tick at most, and returns true with a message that the caller must release. It
 * returns false on a time-out, a signal, a broken connection, or if @other_fd is readable.
 */
bool rkp_group_poll(struct rkp_group *group, int other_fd, struct rkp_message *msg);
/* Waits for a message from any rank. It fails once any connection is lost. */
int rkp_group_receive(struct rkp_group *group, struct rkp_message *msg);
/* Returns a message of @type from each other rank below @ranks, by rank; or NULL if one is lost. */
struct rkp_message *rkp_group_gather(struct rkp_group *group, u32 ranks,
				     enum rkp_message_type type);
void rkp_messages_free(struct rkp_message *msgs, u32 ranks);

/* launcher.c: what a launcher provides through PMIx */

struct rkp_launcher {
	u32 rank;
	u32 ranks; /* 0 unless it started this process as one of several */
	bool one_host;

	/*
	 * Rank 0's group stays open until its results are printed, because a launcher kills every
	 * rank as soon as one has failed.
	 */
	struct rkp_group group;
};

/* @launcher must be zeroed. */
int rkp_launcher_enter(struct rkp_launcher *launcher, struct rkp_err *err);
void rkp_launcher_leave(void);
/* Copies rank 0's @text to the other ranks, which must free it. It waits for all ranks. */
int rkp_launcher_broadcast(char **text, u64 timeout_ns, struct rkp_err *err);

/* bootstrap.c: how ranks get their control connections */

/* The other ranks are the launcher's, or else the servers at @hosts, or else threads. */
struct rkp_bootstrap {
	u32 ranks;
	u64 timeout_ns;
	const struct rkp_launcher *launcher;
	char *const *hosts;
	u16 tcp_port;
	const char *source; /* the address to connect from, or NULL */
	const struct rkp_opening *opening; /* if the server may be perftest's, or else NULL */
	u64 connect_ns; /* how long to wait for a server to start; 0 for the time-out */
	bool busy_timeout; /* the time-out also limits the wait for a busy server */
	void *(*thread_main)(void *group); /* it closes and frees its group */
};

/* Rank 0 connects and the others join. Both initialize @group, which always needs closing. */
int rkp_bootstrap_connect(const struct rkp_bootstrap *params, struct rkp_group *group,
			  struct rkp_err *err);
int rkp_bootstrap_join(const struct rkp_launcher *launcher, u64 timeout_ns, struct rkp_group *group,
		       struct rkp_err *err);

/* tcp.c: each call that opens a socket returns it, or a negative errno */

/* Both send the heartbeats of @group while they wait. @ip is a numeric address. */
int rkp_tcp_connect_once(struct rkp_group *group, const char *ip, u16 port, struct rkp_err *err);
int rkp_tcp_connect(struct rkp_group *group, const char *host, u16 port, u64 timeout_ns,
		    struct rkp_err *err);
/* Listens on every address of @host, or of this machine if it is NULL. Returns how many @fds. */
int rkp_tcp_listen(const char *host, u16 port, struct pollfd *fds, struct rkp_err *err);
int rkp_tcp_accept(int listener, u8 *peer_ip);
void rkp_tcp_keep_alive(int fd, u64 timeout_ns);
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

#endif /* RKP_GROUP_GROUP_H */
