// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sends and receives messages on a rank's control connections, with heartbeats and time-outs. */
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "group/group.h"

#define MIN_READ 4096
#define HEARTBEATS_PER_TIMEOUT 4

/* A server may apply a shorter time-out than its client asked for. */
#define MAX_HEARTBEAT_NS (5 * NSEC_PER_SEC)

/* A peer that follows the protocol never leaves more than one message unread. */
#define MAX_BACKLOG (2UL * RKP_WIRE_MAX_TABLE)

/* One poll waits this long at most, so a waiting rank checks its jobs this often. */
#define TICK_NS (250 * NSEC_PER_MSEC)

/* An interrupted rank waits this long for the last messages of the others. */
#define GRACE_NS NSEC_PER_SEC

/* An empty buffer holds no memory, because rank 0 has two for every rank. */
static void consume(struct rkp_buffer *buffer, size_t length)
{
	buffer->length -= length;
	if (buffer->length) {
		memmove(buffer->bytes, buffer->bytes + length, buffer->length);
		return;
	}
	free(buffer->bytes);
	*buffer = (struct rkp_buffer){};
}

/* Only the first reason is kept. It is worded to follow the peer's name. */
__printf(2, 3) static void set_broken(struct rkp_connection *connection, const char *fmt, ...)
{
	char text[RKP_TEXT_SIZE];
	va_list args;

	if (connection->broken)
		return;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	connection->broken = true;
	rkp_err_set(&connection->err, RKP_ERROR, "%s %s", connection->peer, text);
}

static void flush_tx(struct rkp_connection *connection)
{
	struct rkp_buffer *tx = &connection->tx;
	ssize_t sent = send(connection->fd, tx->bytes, tx->length, MSG_NOSIGNAL | MSG_DONTWAIT);

	if (sent >= 0)
		consume(tx, sent);
	else if (errno == EPIPE || errno == ECONNRESET)
		/* The peer may have said why it closed, so the next read reports this. */
		consume(tx, tx->length);
	else if (errno != EAGAIN)
		set_broken(connection, "cannot be reached: %s", strerror(errno));
}

/* Call this only when no complete message is left, or the end of the stream would overtake it. */
static void fill_rx(struct rkp_connection *connection)
{
	struct rkp_buffer *rx = &connection->rx;
	ssize_t got;

	rkp_buffer_reserve(rx, MIN_READ);
	got = recv(connection->fd, rx->bytes + rx->length, rx->capacity - rx->length, MSG_DONTWAIT);
	if (got > 0)
		rx->length += got;
	else if (!got || errno == ECONNRESET)
		set_broken(connection, "closed the control connection unexpectedly; "
				       "it was killed, or it crashed");
	else if (errno != EAGAIN)
		set_broken(connection, "cannot be reached: %s", strerror(errno));
}

void rkp_connection_init(struct rkp_connection *connection, int fd, const char *peer)
{
	*connection = (struct rkp_connection){ .fd = fd, .last_rx_ns = rkp_clock_ns() };
	snprintf(connection->peer, sizeof(connection->peer), "%s", peer);
}

void rkp_connection_close(struct rkp_connection *connection, const struct rkp_err *status)
{
	/* The peer of a broken connection may still be reading. */
	if (status && !connection->got_bye) {
		rkp_wire_encode(&connection->tx,
				&(struct rkp_message){ .type = RKP_MSG_BYE, .bye = *status });
		flush_tx(connection);
	}
	close(connection->fd);
	free(connection->rx.bytes);
	free(connection->tx.bytes);
}

/* What does not fit in the socket is sent by a later rkp_group_heartbeat(). */
void rkp_connection_send(struct rkp_connection *connection, const struct rkp_message *message)
{
	if (connection->tx.length > MAX_BACKLOG)
		set_broken(connection, "does not read its control connection");
	if (connection->broken)
		return;
	rkp_wire_encode(&connection->tx, message);
	connection->last_tx_ns = rkp_clock_ns();
	flush_tx(connection);
}

static u64 heartbeat_period(const struct rkp_connection *connection)
{
	if (!connection->heartbeats)
		return U64_MAX;
	return min(connection->timeout_ns / HEARTBEATS_PER_TIMEOUT, MAX_HEARTBEAT_NS);
}

/* Handles heartbeats and BYE, and returns true if it has decoded any other message. */
static bool next_message(struct rkp_connection *connection, struct rkp_message *message)
{
	struct rkp_buffer *rx = &connection->rx;
	struct rkp_err err;

	while (rx->length && !connection->broken) {
		long length = rkp_wire_decode(rx->bytes, rx->length, message, &err);

		if (length < 0) {
			connection->version_mismatch = length == -EPROTONOSUPPORT;
			set_broken(connection, "%s", err.text);
		}
		if (length <= 0)
			break;
		consume(rx, length);
		connection->last_rx_ns = rkp_clock_ns();
		if (message->type == RKP_MSG_BYE) {
			set_broken(connection, "%s%s",
				   *message->bye.text ? "says: " : "has finished",
				   message->bye.text);
			connection->err.outcome = message->bye.outcome;
			connection->got_bye = true;
		} else if (message->type != RKP_MSG_HEARTBEAT) {
			return true;
		}
	}
	return false;
}

void rkp_group_init(struct rkp_group *group, u32 first_rank, u32 capacity)
{
	*group = (struct rkp_group){ .first_rank = first_rank };
	group->connections = rkp_nofail(calloc(capacity, sizeof(*group->connections)));
	group->fds = rkp_nofail(calloc(capacity + 1, sizeof(*group->fds)));
}

struct rkp_connection *rkp_group_add(struct rkp_group *group, int fd, const char *peer)
{
	rkp_connection_init(&group->connections[group->count], fd, peer);
	return &group->connections[group->count++];
}

void rkp_group_close(struct rkp_group *group, const struct rkp_err *status)
{
	for (u32 i = 0; i < group->count; i++)
		rkp_connection_close(&group->connections[i], status);
	for (u32 i = 0; i < group->count; i++)
		if (group->connections[i].has_thread)
			pthread_join(group->connections[i].thread, NULL);
	free(group->fds);
	free(group->connections);
}

static void update_lost(struct rkp_group *group, struct rkp_connection *connection)
{
	if (connection->broken && !group->lost)
		group->lost = connection;
}

int rkp_group_protocol_error(struct rkp_group *group, u32 rank)
{
	set_broken(rkp_group_connection(group, rank), RKP_WIRE_PROTOCOL_ERROR);
	update_lost(group, rkp_group_connection(group, rank));
	return -EPROTO;
}

int rkp_group_error(const struct rkp_group *group, struct rkp_err *err)
{
	enum rkp_outcome outcome = group->lost->err.outcome;

	/* A peer that leaves early is an error here, even if it succeeded or was interrupted. */
	if (outcome == RKP_OK || (outcome == RKP_INTERRUPTED && !rkp_interrupted()))
		outcome = RKP_ERROR;
	return rkp_err_set(err, outcome, "%s", group->lost->err.text);
}

void rkp_group_send(struct rkp_group *group, u32 rank, const struct rkp_message *message)
{
	rkp_connection_send(rkp_group_connection(group, rank), message);
	update_lost(group, rkp_group_connection(group, rank));
}

void rkp_group_broadcast(struct rkp_group *group, u32 ranks, const struct rkp_message *message)
{
	for (u32 rank = 1; rank < ranks; rank++)
		rkp_group_send(group, rank, message);
}

void rkp_group_heartbeat(struct rkp_group *group)
{
	static const struct rkp_message heartbeat = { .type = RKP_MSG_HEARTBEAT };

	for (u32 i = 0; i < group->count; i++) {
		struct rkp_connection *connection = &group->connections[i];

		if (connection->tx.length && !connection->broken)
			flush_tx(connection);
		else if (rkp_clock_ns() - connection->last_tx_ns >= heartbeat_period(connection))
			rkp_connection_send(connection, &heartbeat);
		update_lost(group, connection);
	}
}

/* The search resumes where the last one ended, so that many messages cost one pass. */
static bool next_group_message(struct rkp_group *group, struct rkp_message *message)
{
	for (u32 i = 0; i < group->count; i++) {
		u32 index = group->next;

		group->next = (index + 1) % group->count;
		if (next_message(&group->connections[index], message)) {
			message->from = group->first_rank + index;
			return true;
		}
		update_lost(group, &group->connections[index]);
	}
	return false;
}

static void poll_sockets(struct rkp_group *group, int other_fd)
{
	u64 wait_ns = group->tick_ns ? min(group->tick_ns, TICK_NS) : TICK_NS;

	for (u32 i = 0; i < group->count; i++) {
		const struct rkp_connection *connection = &group->connections[i];

		group->fds[i].fd = connection->broken ? -1 : connection->fd;
		group->fds[i].events = connection->tx.length ? POLLIN | POLLOUT : POLLIN;
		wait_ns = min(wait_ns, heartbeat_period(connection));
	}
	group->fds[group->count] = (struct pollfd){ other_fd, POLLIN, 0 };
	if (poll(group->fds, group->count + 1, (int)(wait_ns / NSEC_PER_MSEC)) <= 0)
		return;
	for (u32 i = 0; i < group->count; i++)
		if (group->fds[i].revents & ~POLLOUT)
			fill_rx(&group->connections[i]);
}

static void check_timeouts(struct rkp_group *group)
{
	u64 now = rkp_clock_ns();

	if (rkp_interrupted() && group->deadline_err.outcome != RKP_INTERRUPTED) {
		rkp_err_set(&group->deadline_err, RKP_INTERRUPTED, "interrupted");
		group->deadline_ns = now + GRACE_NS;
	}
	for (u32 i = 0; i < group->count; i++) {
		struct rkp_connection *connection = &group->connections[i];

		if (group->deadline_ns && now >= group->deadline_ns && !connection->broken) {
			connection->err = group->deadline_err;
			connection->broken = true;
		}
		if (connection->timeout_ns &&
		    now - connection->last_rx_ns >= connection->timeout_ns)
			set_broken(connection,
				   "has been silent for %g s; it is frozen or powered off, or the "
				   "control network is down",
				   (double)connection->timeout_ns / NSEC_PER_SEC);
		update_lost(group, connection);
	}
}

bool rkp_group_poll(struct rkp_group *group, int other_fd, struct rkp_message *message)
{
	const struct rkp_connection *lost = group->lost;

	if (next_group_message(group, message))
		return true;
	rkp_group_heartbeat(group);
	if (group->lost != lost)
		return false;
	poll_sockets(group, other_fd);
	if (next_group_message(group, message))
		return true;
	check_timeouts(group);
	return false;
}

int rkp_group_receive(struct rkp_group *group, struct rkp_message *message)
{
	while (!group->lost)
		if (rkp_group_poll(group, -1, message))
			return 0;
	return -ENOTCONN;
}

struct rkp_message *rkp_group_gather(struct rkp_group *group, u32 ranks, enum rkp_message_type type)
{
	struct rkp_message *messages = rkp_nofail(calloc(ranks, sizeof(*messages)));
	struct rkp_message message;

	for (u32 count = 1; count < ranks && !rkp_group_receive(group, &message); count++) {
		if (message.type == type && message.from < ranks && !messages[message.from].from) {
			messages[message.from] = message;
		} else {
			rkp_group_protocol_error(group, message.from);
			rkp_message_release(&message);
		}
	}
	if (!group->lost)
		return messages;
	rkp_messages_free(messages, ranks);
	return NULL;
}

void rkp_messages_free(struct rkp_message *messages, u32 ranks)
{
	if (!messages)
		return;
	for (u32 rank = 1; rank < ranks; rank++)
		rkp_message_release(&messages[rank]);
	free(messages);
}
