/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How two ranks talk: messages over a stream socket, which is TCP between hosts
 * and a socket pair within one process. While a rank waits it sends heartbeats,
 * so silence means that the other is frozen or cut off.
 */
#ifndef RKP_GROUP_GROUP_H
#define RKP_GROUP_GROUP_H

#include "group/frame.h"

#define RKP_DEFAULT_PORT 18520

struct rkp_group {
	int fd;
	char peer[128]; /* "the server 192.0.2.1" */
	u64 silence_ns; /* how long the peer may be silent; 0 for ever */
	u64 tick_ns; /* the longest that a poll waits, if less than usual; else 0 */
	bool beating; /* the peer expects heartbeats */
	u64 deadline_ns; /* when the group breaks with @expiry; 0 for never */
	struct rkp_problem expiry;

	bool broken;
	bool parted; /* by the peer's BYE, whose status @problem then has */
	struct rkp_problem problem;

	u64 heard_ns;
	u64 spoke_ns;
	size_t buffered;
	u8 *buffer;
};

void rkp_group_init(struct rkp_group *group, int fd, const char *peer);
void rkp_group_close(struct rkp_group *group, const struct rkp_problem *farewell);

/* These return -1 once the group is broken. Sending takes the reference to @body. */
int rkp_group_send(struct rkp_group *group, enum rkp_message_type type, struct json_object *body);
int rkp_group_beat(struct rkp_group *group);
int rkp_group_poll(struct rkp_group *group, int other_fd, struct rkp_message *message);
int rkp_group_receive(struct rkp_group *group, struct rkp_message *message);
__printf(2, 3) int rkp_group_break(struct rkp_group *group, const char *format, ...);
int rkp_group_misspoke(struct rkp_group *group);

/* Both return the body of a message of @type, or NULL with the group broken. */
struct json_object *rkp_group_expect(struct rkp_group *group, enum rkp_message_type type);
struct json_object *rkp_group_ask(struct rkp_group *group, enum rkp_message_type type,
				  struct json_object *body);

#endif /* RKP_GROUP_GROUP_H */
