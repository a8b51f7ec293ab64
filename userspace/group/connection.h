/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Messages to and from one peer, over TCP between processes or a socket pair
 * within one. No call waits, so a peer that is frozen holds up no other.
 */
#ifndef RKP_GROUP_CONNECTION_H
#define RKP_GROUP_CONNECTION_H

#include "group/frame.h"

struct rkp_byte_queue {
	u8 *bytes;
	size_t length;
	size_t room;
};

struct rkp_connection {
	int fd;
	char peer[128]; /* "the server at 192.0.2.1 port 18520" */
	u64 silence_ns; /* how long the peer may be silent; 0 for ever */
	bool beating; /* the peer expects heartbeats */
	u64 server_id; /* from its hello, if the peer is a server; else 0 */

	bool broken;
	bool parted; /* by the peer's BYE, whose status @err then has */
	bool other_version; /* it broke because the peer has another version of the protocol */
	struct rkp_err err;

	u64 heard_ns;
	u64 spoke_ns;
	struct rkp_byte_queue in, out;
};

void rkp_connection_init(struct rkp_connection *connection, int fd, const char *peer);
void rkp_connection_close(struct rkp_connection *connection, const struct rkp_err *farewell);

/* Any of these may break the connection, and does nothing once it is broken. */
void rkp_connection_send(struct rkp_connection *connection, enum rkp_message_type type,
			 struct json_object *body);
void rkp_connection_beat(struct rkp_connection *connection);
void rkp_connection_read(struct rkp_connection *connection);
bool rkp_connection_take(struct rkp_connection *connection, struct rkp_message *message);
void rkp_connection_check_silence(struct rkp_connection *connection);
void rkp_connection_misspoke(struct rkp_connection *connection);

u64 rkp_connection_beat_ns(const struct rkp_connection *connection);

#endif /* RKP_GROUP_CONNECTION_H */
