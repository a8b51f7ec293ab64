// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>

#include "group/group.h"
#include "util.h"

/* The longest that one poll waits, and so how often a waiting rank looks around. */
#define TICK_NS (250 * NSEC_PER_MSEC)

/* How long an interrupted rank still waits for the others' last words. */
#define GRACE_NS NSEC_PER_SEC

void rkp_group_init(struct rkp_group *group, u32 first, u32 room)
{
	*group = (struct rkp_group){ .first = first };
	group->connections = rkp_nofail(calloc(room, sizeof(*group->connections)));
	group->fds = rkp_nofail(calloc(room + 1, sizeof(*group->fds)));
}

/* Also takes a group that is only zeroed. */
void rkp_group_close(struct rkp_group *group, const struct rkp_err *farewell)
{
	for (u32 i = 0; i < group->count; i++)
		rkp_connection_close(&group->connections[i], farewell);
	free(group->fds);
	free(group->connections);
}

static void notice(struct rkp_group *group, struct rkp_connection *connection)
{
	if (connection->broken && !group->lost)
		group->lost = connection;
}

/* Returns -1. */
int rkp_group_misspoke(struct rkp_group *group, u32 rank)
{
	rkp_connection_misspoke(rkp_group_member(group, rank));
	notice(group, rkp_group_member(group, rank));
	return -1;
}

void rkp_group_send(struct rkp_group *group, u32 rank, enum rkp_message_type type,
		    struct json_object *body)
{
	rkp_connection_send(rkp_group_member(group, rank), type, body);
	notice(group, rkp_group_member(group, rank));
}

void rkp_group_tell(struct rkp_group *group, u32 ranks, enum rkp_message_type type,
		    struct json_object *body)
{
	for (u32 rank = 1; rank < ranks; rank++)
		rkp_group_send(group, rank, type, json_object_get(body));
	json_object_put(body);
}

/* For a rank that waits for something else. */
void rkp_group_beat(struct rkp_group *group)
{
	struct rkp_connection *connection;

	rkp_for_each_connection(connection, group) {
		rkp_connection_beat(connection);
		notice(group, connection);
	}
}

/* Going on from the last one's place, so that many messages cost one pass. */
static bool take_any(struct rkp_group *group, struct rkp_message *message)
{
	for (u32 i = 0; i < group->count; i++) {
		struct rkp_connection *connection = &group->connections[group->turn];

		message->from = group->first + group->turn;
		group->turn = (group->turn + 1) % group->count;
		if (rkp_connection_take(connection, message))
			return true;
		notice(group, connection);
	}
	return false;
}

static void await_bytes(struct rkp_group *group, int other_fd)
{
	u64 wait_ns = group->tick_ns ? min(group->tick_ns, TICK_NS) : TICK_NS;

	for (u32 i = 0; i < group->count; i++) {
		const struct rkp_connection *connection = &group->connections[i];

		group->fds[i] = (struct pollfd){ connection->broken ? -1 : connection->fd,
						 connection->out.length ? POLLIN | POLLOUT : POLLIN,
						 0 };
		wait_ns = min(wait_ns, rkp_connection_beat_ns(connection));
	}
	group->fds[group->count] = (struct pollfd){ other_fd, POLLIN, 0 };
	if (poll(group->fds, group->count + 1, (int)(wait_ns / NSEC_PER_MSEC)) <= 0)
		return;
	for (u32 i = 0; i < group->count; i++)
		if (group->fds[i].revents & ~POLLOUT)
			rkp_connection_read(&group->connections[i]);
}

static void check_deadlines(struct rkp_group *group)
{
	struct rkp_connection *connection;
	u64 now = rkp_clock_ns();

	if (rkp_interrupted() && group->expiry.outcome != RKP_INTERRUPTED) {
		rkp_err_set(&group->expiry, RKP_INTERRUPTED, "interrupted");
		group->deadline_ns = now + GRACE_NS;
	}
	rkp_for_each_connection(connection, group) {
		if (group->deadline_ns && now >= group->deadline_ns && !connection->broken) {
			connection->err = group->expiry;
			connection->broken = true;
		}
		rkp_connection_check_silence(connection);
		notice(group, connection);
	}
}

/*
 * Wait one tick at most. Returns true with a message, whose body is then the caller's,
 * or false if the time is up, a signal came, a connection broke or @other_fd is readable.
 */
bool rkp_group_poll(struct rkp_group *group, int other_fd, struct rkp_message *message)
{
	const struct rkp_connection *lost = group->lost;

	if (take_any(group, message))
		return true;
	rkp_group_beat(group);
	if (group->lost != lost)
		return false;
	await_bytes(group, other_fd);
	if (take_any(group, message))
		return true;
	check_deadlines(group);
	return false;
}

/* The next message from anyone, or -1 once anyone is lost. */
int rkp_group_receive(struct rkp_group *group, struct rkp_message *message)
{
	while (!group->lost)
		if (rkp_group_poll(group, -1, message))
			return 0;
	return -1;
}

/* One message from each of the other @ranks: their bodies by rank, or NULL if one is lost. */
struct json_object *rkp_group_gather(struct rkp_group *group, u32 ranks, enum rkp_message_type type)
{
	struct json_object *bodies = rkp_json_array();
	struct rkp_message message;

	for (u32 heard = 1; heard < ranks && !rkp_group_receive(group, &message); heard++) {
		if (message.type != type || message.from >= ranks ||
		    rkp_json_at(bodies, message.from)) {
			json_object_put(message.body);
			rkp_group_misspoke(group, message.from);
		} else if (json_object_array_put_idx(bodies, message.from, message.body)) {
			rkp_nofail(NULL);
		}
	}
	if (!group->lost)
		return bodies;
	json_object_put(bodies);
	return NULL;
}
