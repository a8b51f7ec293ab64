// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "group/group.h"
#include "interrupt.h"

#define BUFFER_SIZE (RKP_FRAME_HEADER + RKP_FRAME_LIMIT)

/* The longest that one poll waits, and so how often a waiting rank looks around. */
#define TICK_NS (250 * NSEC_PER_MSEC)

#define BEATS_IN_SILENCE 4

/* How long an interrupted rank still waits for the other's last word. */
#define GRACE_NS NSEC_PER_SEC

void rkp_group_init(struct rkp_group *group, int fd, const char *peer)
{
	*group = (struct rkp_group){ .fd = fd, .buffer = rkp_must(malloc(BUFFER_SIZE)) };
	snprintf(group->peer, sizeof(group->peer), "%s", peer);
	group->heard_ns = rkp_clock_ns();
}

/* The first reason stands. It is worded to follow the peer's name. */
int rkp_group_break(struct rkp_group *group, const char *format, ...)
{
	char text[sizeof(group->problem.text)];
	va_list arguments;

	if (group->broken)
		return -1;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	group->broken = true;
	return rkp_problem(&group->problem, RKP_ERROR, "%s %s", group->peer, text);
}

int rkp_group_misspoke(struct rkp_group *group)
{
	return rkp_group_break(group, "sent a message that is malformed or out of turn");
}

static int lost(struct rkp_group *group, int error)
{
	if (error && error != ECONNRESET && error != EPIPE)
		return rkp_group_break(group, "cannot be reached: %s", strerror(error));
	return rkp_group_break(group, "closed the control connection without a word; "
				      "it was killed, or it crashed");
}

static int send_bytes(struct rkp_group *group, const void *bytes, size_t length, int flags)
{
	struct pollfd room = { .fd = group->fd, .events = POLLOUT };
	int patience = group->silence_ns ? (int)(group->silence_ns / NSEC_PER_MSEC) : -1;

	while (length) {
		ssize_t sent = send(group->fd, bytes, length, flags | MSG_NOSIGNAL | MSG_DONTWAIT);

		if (sent >= 0) {
			bytes += sent;
			length -= sent;
		} else if (errno != EAGAIN) {
			return -errno;
		} else if (!poll(&room, 1, group->broken ? 0 : patience)) {
			return -ETIMEDOUT;
		}
	}
	return 0;
}

static int send_frame(struct rkp_group *group, enum rkp_message_type type, struct json_object *body)
{
	size_t length;
	const char *text = json_object_to_json_string_length(body, JSON_C_TO_STRING_PLAIN, &length);
	u8 header[RKP_FRAME_HEADER];
	int ret;

	rkp_frame_header(header, type, length);
	ret = send_bytes(group, header, sizeof(header), MSG_MORE) ?:
		      send_bytes(group, text, length, 0);
	json_object_put(body);
	group->spoke_ns = rkp_clock_ns();
	return ret;
}

int rkp_group_send(struct rkp_group *group, enum rkp_message_type type, struct json_object *body)
{
	int ret;

	if (group->broken) {
		json_object_put(body);
		return -1;
	}
	ret = send_frame(group, type, body);
	/* A peer that has closed may have said why, so leave that to the next read. */
	return !ret || ret == -EPIPE || ret == -ECONNRESET ? 0 : lost(group, -ret);
}

/* Tell the peer how it ended, if @farewell is given and the peer may still listen. */
void rkp_group_close(struct rkp_group *group, const struct rkp_problem *farewell)
{
	group->broken = true;
	if (farewell && !group->parted) {
		struct json_object *body = rkp_json_object();

		rkp_json_put_problem(body, farewell);
		send_frame(group, RKP_MSG_BYE, body);
	}
	close(group->fd);
	free(group->buffer);
}

static int take_bye(struct rkp_group *group, struct json_object *body)
{
	struct rkp_problem said;

	if (!rkp_json_to_problem(body, &said))
		return rkp_group_misspoke(group);
	rkp_group_break(group, "%s%s", *said.text ? "says: " : "has finished", said.text);
	group->problem.outcome = said.outcome;
	group->parted = true;
	return -1;
}

/* Returns 1 with a message for the caller, or 0 if the buffer holds none. */
static int take_buffered(struct rkp_group *group, struct rkp_message *message)
{
	struct rkp_problem problem;
	long taken;

	while ((taken = rkp_frame_parse(group->buffer, group->buffered, message, &problem)) > 0) {
		group->buffered -= taken;
		memmove(group->buffer, group->buffer + taken, group->buffered);
		group->heard_ns = rkp_clock_ns();
		if (message->type != RKP_MSG_HEARTBEAT && message->type != RKP_MSG_BYE)
			return 1;
		if (message->type == RKP_MSG_BYE)
			take_bye(group, message->body);
		json_object_put(message->body);
		if (group->broken)
			return -1;
	}
	return taken ? rkp_group_break(group, "%s", problem.text) : 0;
}

static int check_deadlines(struct rkp_group *group)
{
	u64 now = rkp_clock_ns();

	if (rkp_interrupted() && group->expiry.outcome != RKP_INTERRUPTED) {
		rkp_problem(&group->expiry, RKP_INTERRUPTED, "interrupted");
		group->deadline_ns = now + GRACE_NS;
	}
	if (group->deadline_ns && now >= group->deadline_ns) {
		group->problem = group->expiry;
		group->broken = true;
		return -1;
	}
	if (group->silence_ns && now - group->heard_ns >= group->silence_ns)
		return rkp_group_break(group,
				       "has been silent for %g s; it is frozen or powered off, or "
				       "the control network is down",
				       (double)group->silence_ns / NSEC_PER_SEC);
	return 0;
}

static int read_more(struct rkp_group *group)
{
	ssize_t got = recv(group->fd, group->buffer + group->buffered,
			   BUFFER_SIZE - group->buffered, MSG_DONTWAIT);

	if (got > 0)
		group->buffered += got;
	else if (!got || errno != EAGAIN)
		return lost(group, got ? errno : 0);
	return 0;
}

/* Send a heartbeat if one is due. */
int rkp_group_beat(struct rkp_group *group)
{
	if (!group->beating ||
	    rkp_clock_ns() - group->spoke_ns < group->silence_ns / BEATS_IN_SILENCE)
		return 0;
	return rkp_group_send(group, RKP_MSG_HEARTBEAT, rkp_json_object());
}

/*
 * Wait one tick at most. Returns 1 with a message, whose body is then the
 * caller's, or 0 if the time is up, a signal came or @other_fd is readable.
 */
int rkp_group_poll(struct rkp_group *group, int other_fd, struct rkp_message *message)
{
	struct pollfd fds[] = { { group->fd, POLLIN, 0 }, { other_fd, POLLIN, 0 } };
	u64 beat_ns = group->silence_ns / BEATS_IN_SILENCE;
	u64 tick_ns = group->tick_ns ? min(group->tick_ns, TICK_NS) : TICK_NS;
	u64 wait_ns = beat_ns ? min(beat_ns, tick_ns) : tick_ns;
	int ret = group->broken ? -1 : take_buffered(group, message);

	if (ret)
		return ret;
	if (rkp_group_beat(group))
		return -1;
	if (poll(fds, ARRAY_SIZE(fds), (int)(wait_ns / NSEC_PER_MSEC)) > 0 && fds[0].revents)
		ret = read_more(group) ?: take_buffered(group, message);
	return ret ?: check_deadlines(group);
}

int rkp_group_receive(struct rkp_group *group, struct rkp_message *message)
{
	int ret;

	do {
		ret = rkp_group_poll(group, -1, message);
	} while (!ret);
	return min(ret, 0);
}

struct json_object *rkp_group_expect(struct rkp_group *group, enum rkp_message_type type)
{
	struct rkp_message message;

	if (rkp_group_receive(group, &message))
		return NULL;
	if (message.type == type)
		return message.body;
	json_object_put(message.body);
	rkp_group_misspoke(group);
	return NULL;
}

struct json_object *rkp_group_ask(struct rkp_group *group, enum rkp_message_type type,
				  struct json_object *body)
{
	return rkp_group_send(group, type, body) ? NULL : rkp_group_expect(group, type);
}
