// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Asynchronous events, a card's only way to report an error. async_fd counts the unread ones. */
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "model.h"

void event_raise(struct card *card, struct ibv_async_event event)
{
	if (card->event_count == MAX_EVENTS)
		return;
	card->events[card->event_count++] = event;
	eventfd_write(card->context.async_fd, 1);
}

static void remove_event(struct card *card, unsigned int index)
{
	eventfd_t one;

	if (index < card->events_read)
		card->events_read--;
	else
		eventfd_read(card->context.async_fd, &one);
	memmove(&card->events[index], &card->events[index + 1],
		(--card->event_count - index) * sizeof(*card->events));
}

/* Drops the events of a QP or CQ that is being destroyed. */
void event_forget(struct card *card, const void *object)
{
	for (unsigned int i = card->event_count; i--;) {
		if (card->events[i].element.qp != object)
			continue;
		if (i < card->events_read)
			violation(EBUSY,
				  "destroying would wait for ever for an unacknowledged event");
		remove_event(card, i);
	}
}

static bool take_event(struct card *card, struct ibv_async_event *event)
{
	LOCKED();
	eventfd_t one;

	if (card->events_read == card->event_count)
		return false;
	eventfd_read(card->context.async_fd, &one);
	*event = card->events[card->events_read++];
	return true;
}

int hlibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct pollfd wanted = { .fd = context->async_fd, .events = POLLIN };
	int timeout_ms = fcntl(wanted.fd, F_GETFL) & O_NONBLOCK ? 0 : -1;

	do {
		errno = EAGAIN;
		if (poll(&wanted, 1, timeout_ms) <= 0)
			return -1;
	} while (!take_event((struct card *)context, event));
	return 0;
}

void hlibv_ack_async_event(struct ibv_async_event *event)
{
	LOCKED();

	for (struct card **card = cards; card < cards + MAX_CARDS; card++) {
		for (unsigned int i = 0; *card && i < (*card)->events_read; i++) {
			if ((*card)->events[i].event_type == event->event_type &&
			    (*card)->events[i].element.qp == event->element.qp) {
				remove_event(*card, i);
				return;
			}
		}
	}
	violation(EINVAL, "an event is acknowledged that was not read");
}
