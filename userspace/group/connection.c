// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "group/connection.h"
#include "group/messages.h"

#define LEAST_READ 4096
#define BEATS_IN_SILENCE 4

/* A server may be less patient than its client asked it to be. */
#define LONGEST_BEAT_NS (5 * NSEC_PER_SEC)

/* A peer that keeps to the protocol never leaves more than one message unread. */
#define LONGEST_BACKLOG (2UL * RKP_TABLE_LIMIT)

static void make_room(struct rkp_byte_queue *queue, size_t more)
{
	if (queue->room - queue->length >= more)
		return;
	queue->room = max(queue->length + more, 2 * queue->room);
	queue->bytes = rkp_nofail(realloc(queue->bytes, queue->room));
}

/* An empty queue holds no memory, as rank 0 has two for every rank. */
static void consume(struct rkp_byte_queue *queue, size_t length)
{
	queue->length -= length;
	if (queue->length) {
		memmove(queue->bytes, queue->bytes + length, queue->length);
		return;
	}
	free(queue->bytes);
	*queue = (struct rkp_byte_queue){};
}

void rkp_connection_init(struct rkp_connection *connection, int fd, const char *peer)
{
	*connection = (struct rkp_connection){ .fd = fd, .heard_ns = rkp_clock_ns() };
	snprintf(connection->peer, sizeof(connection->peer), "%s", peer);
}

/* The first reason stands. It is worded to follow the peer's name. */
__printf(2, 3) static void break_off(struct rkp_connection *connection, const char *format, ...)
{
	char text[sizeof(connection->err.text)];
	va_list arguments;

	if (connection->broken)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	connection->broken = true;
	rkp_err_set(&connection->err, RKP_ERROR, "%s %s", connection->peer, text);
}

void rkp_connection_misspoke(struct rkp_connection *connection)
{
	break_off(connection, "sent a message that is malformed or out of turn");
}

static void lost(struct rkp_connection *connection, int error)
{
	if (error && error != ECONNRESET)
		break_off(connection, "cannot be reached: %s", strerror(error));
	else
		break_off(connection, "closed the control connection without a word; "
				      "it was killed, or it crashed");
}

static void flush(struct rkp_connection *connection)
{
	struct rkp_byte_queue *out = &connection->out;
	ssize_t sent = send(connection->fd, out->bytes, out->length, MSG_NOSIGNAL | MSG_DONTWAIT);

	if (sent >= 0)
		consume(out, sent);
	else if (errno == EPIPE || errno == ECONNRESET)
		/* A peer that has closed may have said why, so leave that to the next read. */
		consume(out, out->length);
	else if (errno != EAGAIN)
		lost(connection, errno);
}

static void send_frame(struct rkp_connection *connection, enum rkp_message_type type,
		       struct json_object *body)
{
	struct rkp_byte_queue *out = &connection->out;
	size_t length = json_object_get_string_len(body);
	const char *bytes =
		rkp_is_table(type) ?
			json_object_get_string(body) :
			json_object_to_json_string_length(body, JSON_C_TO_STRING_PLAIN, &length);

	make_room(out, RKP_FRAME_HEADER + length);
	rkp_frame_header(out->bytes + out->length, type, length);
	memcpy(out->bytes + out->length + RKP_FRAME_HEADER, bytes, length);
	out->length += RKP_FRAME_HEADER + length;
	connection->spoke_ns = rkp_clock_ns();
	flush(connection);
}

/* Takes the reference to @body. What the socket has no room for leaves with a later beat. */
void rkp_connection_send(struct rkp_connection *connection, enum rkp_message_type type,
			 struct json_object *body)
{
	if (connection->out.length > LONGEST_BACKLOG)
		break_off(connection, "does not read what it is sent");
	if (!connection->broken)
		send_frame(connection, type, body);
	json_object_put(body);
}

u64 rkp_connection_beat_ns(const struct rkp_connection *connection)
{
	return connection->beating ?
		       min(connection->silence_ns / BEATS_IN_SILENCE, LONGEST_BEAT_NS) :
		       U64_MAX;
}

/* Send what is queued, or else a heartbeat if one is due. */
void rkp_connection_beat(struct rkp_connection *connection)
{
	if (connection->broken)
		return;
	if (connection->out.length)
		flush(connection);
	else if (rkp_clock_ns() - connection->spoke_ns >= rkp_connection_beat_ns(connection))
		rkp_connection_send(connection, RKP_MSG_HEARTBEAT, rkp_json_object());
}

/* Tell the peer how it ended, if @farewell is given and the peer may still listen. */
void rkp_connection_close(struct rkp_connection *connection, const struct rkp_err *farewell)
{
	if (farewell && !connection->parted) {
		struct json_object *body = rkp_json_object();

		rkp_json_put_err(body, farewell);
		send_frame(connection, RKP_MSG_BYE, body);
		json_object_put(body);
	}
	close(connection->fd);
	free(connection->in.bytes);
	free(connection->out.bytes);
}

/* Only when no whole message is left to take, or the end of the stream would overtake it. */
void rkp_connection_read(struct rkp_connection *connection)
{
	struct rkp_byte_queue *in = &connection->in;
	ssize_t got;

	make_room(in, LEAST_READ);
	got = recv(connection->fd, in->bytes + in->length, in->room - in->length, MSG_DONTWAIT);
	if (got > 0)
		in->length += got;
	else if (!got || errno != EAGAIN)
		lost(connection, got ? errno : 0);
}

static void take_bye(struct rkp_connection *connection, struct json_object *body)
{
	struct rkp_err said;

	if (!rkp_json_to_err(body, &said)) {
		rkp_connection_misspoke(connection);
		return;
	}
	break_off(connection, "%s%s", *said.text ? "says: " : "has finished", said.text);
	connection->err.outcome = said.outcome;
	connection->parted = true;
}

/* Whether a message for the caller has been read. Its body is then the caller's. */
bool rkp_connection_take(struct rkp_connection *connection, struct rkp_message *message)
{
	struct rkp_byte_queue *in = &connection->in;
	struct rkp_err err;

	while (in->length && !connection->broken) {
		long taken = rkp_frame_parse(in->bytes, in->length, message, &err);

		if (taken < 0) {
			connection->other_version = taken == RKP_FRAME_OTHER_VERSION;
			break_off(connection, "%s", err.text);
		}
		if (taken <= 0)
			break;
		consume(in, taken);
		connection->heard_ns = rkp_clock_ns();
		if (rkp_message_check_keys(message, &err))
			break_off(connection, "%s", err.text);
		else if (message->type == RKP_MSG_BYE)
			take_bye(connection, message->body);
		else if (message->type != RKP_MSG_HEARTBEAT)
			return true;
		json_object_put(message->body);
	}
	return false;
}

void rkp_connection_check_silence(struct rkp_connection *connection)
{
	if (connection->silence_ns &&
	    rkp_clock_ns() - connection->heard_ns >= connection->silence_ns)
		break_off(connection,
			  "has been silent for %g s; it is frozen or powered off, or the control "
			  "network is down",
			  (double)connection->silence_ns / NSEC_PER_SEC);
}
