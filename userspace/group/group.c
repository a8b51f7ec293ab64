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
#define MAX_RAW_BACKLOG SZ_64K

/* One poll waits this long at most, so a waiting rank checks its jobs this often. */
#define TICK_NS (250 * NSEC_PER_MSEC)

/* An interrupted rank waits this long for the last messages of the others. */
#define GRACE_NS NSEC_PER_SEC

/* An empty buffer holds no memory, because rank 0 has two for every rank. */
static void consume(struct rkp_wire_buf *buffer, size_t length)
{
	buffer->length -= length;
	if (buffer->length) {
		memmove(buffer->bytes, buffer->bytes + length, buffer->length);
		return;
	}
	free(buffer->bytes);
	*buffer = (struct rkp_wire_buf){};
}

/* Only the first reason is kept. It is worded to follow the peer's name. */
__printf(2, 3) static void set_broken(struct rkp_connection *conn, const char *fmt, ...)
{
	char text[RKP_TEXT_SIZE];
	va_list args;

	if (conn->broken)
		return;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	conn->broken = true;
	if (conn->group && !conn->group->lost)
		conn->group->lost = conn;
	rkp_err_set(&conn->err, RKP_ERROR, "%s %s", conn->peer, text);
}

static void flush_tx(struct rkp_connection *conn)
{
	struct rkp_wire_buf *tx = &conn->tx;
	ssize_t sent = send(conn->fd, tx->bytes, tx->length, MSG_NOSIGNAL | MSG_DONTWAIT);

	if (sent >= 0)
		consume(tx, sent);
	else if (errno == EPIPE || errno == ECONNRESET)
		/* The peer may have said why it closed, so the next read reports this. */
		consume(tx, tx->length);
	else if (errno != EAGAIN)
		set_broken(conn, "cannot be reached: %s", strerror(errno));
}

void rkp_connection_init(struct rkp_connection *conn, int fd, const char *peer)
{
	*conn = (struct rkp_connection){ .fd = fd, .last_rx_ns = rkp_clock_ns() };
	snprintf(conn->peer, sizeof(conn->peer), "%s", peer);
}

void rkp_connection_close(struct rkp_connection *conn, const struct rkp_err *status)
{
	/* The peer of a broken connection may still be reading. */
	if (status && !conn->got_bye && !conn->raw) {
		rkp_wire_encode(&conn->tx,
				&(struct rkp_message){ .type = RKP_MSG_BYE, .bye = *status });
		flush_tx(conn);
	}
	close(conn->fd);
	free(conn->rx.bytes);
	free(conn->tx.bytes);
}

/* What does not fit in the socket is sent by a later rkp_group_heartbeat(). */
void rkp_connection_send(struct rkp_connection *conn, const struct rkp_message *msg)
{
	if (conn->tx.length > MAX_BACKLOG)
		set_broken(conn, "does not read its control connection");
	if (conn->broken || conn->raw)
		return;
	rkp_wire_encode(&conn->tx, msg);
	conn->last_tx_ns = rkp_clock_ns();
	flush_tx(conn);
}

void rkp_connection_send_raw(struct rkp_connection *conn, const void *bytes, size_t length)
{
	rkp_wire_buf_append(&conn->tx, bytes, length);
	flush_tx(conn);
}

void rkp_connection_take(struct rkp_connection *conn, void *bytes, size_t length)
{
	memcpy(bytes, conn->rx.bytes, length);
	consume(&conn->rx, length);
}

static u64 heartbeat_period(const struct rkp_connection *conn)
{
	if (!conn->heartbeats)
		return U64_MAX;
	return min(conn->timeout_ns / HEARTBEATS_PER_TIMEOUT, MAX_HEARTBEAT_NS);
}

/* Handles heartbeats and BYE, and returns true if it has decoded any other message. */
static bool next_message(struct rkp_connection *conn, struct rkp_message *msg)
{
	struct rkp_wire_buf *rx = &conn->rx;
	struct rkp_err err;

	if (conn->raw && rx->length > MAX_RAW_BACKLOG)
		set_broken(conn, RKP_WIRE_PROTOCOL_ERROR);
	while (rx->length && !conn->broken && !conn->raw) {
		long length = rkp_wire_decode(rx->bytes, rx->length, msg, &err);

		if (length < 0) {
			conn->version_mismatch = length == -EPROTONOSUPPORT;
			set_broken(conn, "%s", err.text);
		}
		if (length <= 0)
			break;
		consume(rx, length);
		conn->last_rx_ns = rkp_clock_ns();
		if (msg->type == RKP_MSG_BYE) {
			set_broken(conn, "%s%s", *msg->bye.text ? "says: " : "has finished",
				   msg->bye.text);
			conn->err.outcome = msg->bye.outcome;
			conn->got_bye = true;
		} else if (msg->type != RKP_MSG_HEARTBEAT) {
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
	struct rkp_connection *conn = &group->connections[group->count++];

	rkp_connection_init(conn, fd, peer);
	conn->group = group;
	return conn;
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

int rkp_group_protocol_error(struct rkp_group *group, u32 rank)
{
	set_broken(rkp_group_connection(group, rank), RKP_WIRE_PROTOCOL_ERROR);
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

void rkp_group_send(struct rkp_group *group, u32 rank, const struct rkp_message *msg)
{
	rkp_connection_send(rkp_group_connection(group, rank), msg);
}

void rkp_group_broadcast(struct rkp_group *group, u32 ranks, const struct rkp_message *msg)
{
	for (u32 rank = 1; rank < ranks; rank++)
		rkp_group_send(group, rank, msg);
}

void rkp_group_heartbeat(struct rkp_group *group)
{
	static const struct rkp_message heartbeat = { .type = RKP_MSG_HEARTBEAT };

	for (u32 i = 0; i < group->count; i++) {
		struct rkp_connection *conn = &group->connections[i];

		if (conn->tx.length && !conn->broken)
			flush_tx(conn);
		else if (rkp_clock_ns() - conn->last_tx_ns >= heartbeat_period(conn))
			rkp_connection_send(conn, &heartbeat);
	}
}

/* The search resumes where the last one ended, so that many messages cost one pass. */
static bool next_group_message(struct rkp_group *group, struct rkp_message *msg)
{
	for (u32 i = 0; i < group->count; i++) {
		u32 index = group->next;

		group->next = (index + 1) % group->count;
		if (next_message(&group->connections[index], msg)) {
			msg->from = group->first_rank + index;
			return true;
		}
	}
	return false;
}

/* Call this only when no complete message is left, or an EOF would be reported before it. */
static void poll_sockets(struct rkp_group *group, int other_fd)
{
	u64 wait_ns = group->tick_ns ? min(group->tick_ns, TICK_NS) : TICK_NS;

	for (u32 i = 0; i < group->count; i++) {
		const struct rkp_connection *conn = &group->connections[i];

		group->fds[i].fd = conn->broken || conn->closed ? -1 : conn->fd;
		group->fds[i].events = conn->tx.length ? POLLIN | POLLOUT : POLLIN;
		wait_ns = min(wait_ns, heartbeat_period(conn));
	}
	group->fds[group->count] = (struct pollfd){ other_fd, POLLIN, 0 };
	if (poll(group->fds, group->count + 1, (int)(wait_ns / NSEC_PER_MSEC)) <= 0)
		return;
	for (u32 i = 0; i < group->count; i++) {
		struct rkp_connection *conn = &group->connections[i];
		struct rkp_wire_buf *rx = &conn->rx;
		ssize_t got;

		if (!(group->fds[i].revents & ~POLLOUT))
			continue;
		rkp_wire_buf_reserve(rx, MIN_READ);
		got = recv(conn->fd, rx->bytes + rx->length, rx->capacity - rx->length,
			   MSG_DONTWAIT);
		if (got > 0)
			rx->length += got;
		else if (conn->raw && (!got || errno == ECONNRESET))
			conn->closed = true;
		else if (!got || errno == ECONNRESET)
			set_broken(conn, "closed the control connection unexpectedly; "
					 "it was killed, or it crashed");
		else if (errno != EAGAIN)
			set_broken(conn, "cannot be reached: %s", strerror(errno));
	}
}

bool rkp_group_poll(struct rkp_group *group, int other_fd, struct rkp_message *msg)
{
	const struct rkp_connection *lost = group->lost;
	u64 now;

	if (next_group_message(group, msg))
		return true;
	rkp_group_heartbeat(group);
	if (group->lost != lost)
		return false;
	poll_sockets(group, other_fd);
	if (next_group_message(group, msg))
		return true;

	now = rkp_clock_ns();
	if (rkp_interrupted() && group->deadline_err.outcome != RKP_INTERRUPTED) {
		rkp_err_set(&group->deadline_err, RKP_INTERRUPTED, "interrupted");
		group->deadline_ns = now + GRACE_NS;
	}
	for (u32 i = 0; i < group->count; i++) {
		struct rkp_connection *conn = &group->connections[i];

		if (group->deadline_ns && now >= group->deadline_ns && !conn->broken) {
			set_broken(conn, "timed out");
			conn->err = group->deadline_err;
		}
		if (conn->timeout_ns && now - conn->last_rx_ns >= conn->timeout_ns)
			set_broken(conn,
				   "has been silent for %g s; it is frozen or powered off, or the "
				   "control network is down",
				   (double)conn->timeout_ns / NSEC_PER_SEC);
	}
	return false;
}

int rkp_group_receive(struct rkp_group *group, struct rkp_message *msg)
{
	while (!group->lost)
		if (rkp_group_poll(group, -1, msg))
			return 0;
	return -ENOTCONN;
}

struct rkp_message *rkp_group_gather(struct rkp_group *group, u32 ranks, enum rkp_message_type type)
{
	struct rkp_message *msgs = rkp_nofail(calloc(ranks, sizeof(*msgs)));
	struct rkp_message msg;

	for (u32 count = 1; count < ranks && !rkp_group_receive(group, &msg); count++) {
		if (msg.type == type && msg.from < ranks && !msgs[msg.from].from) {
			msgs[msg.from] = msg;
		} else {
			rkp_group_protocol_error(group, msg.from);
			rkp_message_release(&msg);
		}
	}
	if (!group->lost)
		return msgs;
	rkp_messages_free(msgs, ranks);
	return NULL;
}

void rkp_messages_free(struct rkp_message *msgs, u32 ranks)
{
	if (!msgs)
		return;
	for (u32 rank = 1; rank < ranks; rank++)
		rkp_message_release(&msgs[rank]);
	free(msgs);
}
