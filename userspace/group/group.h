/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How ranks talk: rank 0 has a connection to each of the others, and they have
 * none between them. While a rank waits it sends heartbeats, so silence means
 * that the other is frozen or cut off.
 */
#ifndef RKP_GROUP_GROUP_H
#define RKP_GROUP_GROUP_H

#include "group/connection.h"

#define RKP_DEFAULT_PORT 18520

struct rkp_group {
	u32 first; /* the rank at the first connection: 1 for rank 0, and 0 for the others */
	u32 count;
	struct rkp_connection *connections;
	struct pollfd *fds;
	u32 turn; /* of the connection to take the next message from */

	u64 tick_ns; /* the longest that a poll waits, if less than usual; else 0 */
	u64 deadline_ns; /* when every connection breaks with @expiry; 0 for never */
	struct rkp_err expiry;

	/* The first to break. The others go on, so that they can be told. */
	struct rkp_connection *lost;
};

#define rkp_for_each_connection(connection, group) \
	for ((connection) = (group)->connections;  \
	     (connection) < (group)->connections + (group)->count; (connection)++)

static inline struct rkp_connection *rkp_group_member(const struct rkp_group *group, u32 rank)
{
	return &group->connections[rank - group->first];
}

void rkp_group_init(struct rkp_group *group, u32 first, u32 room);
void rkp_group_close(struct rkp_group *group, const struct rkp_err *farewell);

/* Ranks are added in order. */
static inline struct rkp_connection *rkp_group_add(struct rkp_group *group, int fd,
						   const char *peer)
{
	rkp_connection_init(&group->connections[group->count], fd, peer);
	return &group->connections[group->count++];
}

/* Both take the reference to @body. The second is for rank 0, of a run of @ranks. */
void rkp_group_send(struct rkp_group *group, u32 rank, enum rkp_message_type type,
		    struct json_object *body);
void rkp_group_tell(struct rkp_group *group, u32 ranks, enum rkp_message_type type,
		    struct json_object *body);
void rkp_group_beat(struct rkp_group *group);
int rkp_group_misspoke(struct rkp_group *group, u32 rank);

bool rkp_group_poll(struct rkp_group *group, int other_fd, struct rkp_message *message);
int rkp_group_receive(struct rkp_group *group, struct rkp_message *message);
struct json_object *rkp_group_gather(struct rkp_group *group, u32 ranks,
				     enum rkp_message_type type);

#endif /* RKP_GROUP_GROUP_H */
