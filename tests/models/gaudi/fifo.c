// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Doorbell FIFOs. */
#include "model.h"

/* The size on Gaudi 3 is unpublished. What matters here is that it differs from Gaudi 2's. */
#define GAUDI2_BYTES 512
#define GAUDI3_BYTES 256
#define DOORBELL_BYTES 8

void fifo_report(struct fifo *fifo)
{
	u64 count = fifo->doorbells;

	fifo->reported = count;
	if (fifo->port->card->config->gaudi3)
		store_release(fifo->consumer, 2 * count % 2048);
	else
		store_release(fifo->consumer, count ? (count - 1) % 64 : 0);
}

static struct fifo_reply *start_fifo(struct port *port, unsigned int index)
{
	const struct config *config = port->card->config;
	u32 bytes = config->gaudi3 ? GAUDI3_BYTES : GAUDI2_BYTES;
	struct fifo *fifo = &port->fifos[index];

	memset(fifo, 0, sizeof(*fifo));
	fifo->port = port;
	fifo->doorbells = config->fifo_start;
	fifo->reply = (struct fifo_reply){
		.consumer = &fifo->consumer,
		.registers = register_page(port, PORT_CQS + index),
		.offset = FIFO_REGISTER,
		.id = index + 1,
		.bytes = bytes,
		.threshold = bytes / 2,
	};
	fifo_report(fifo);
	port->card->objects++;
	return &fifo->reply;
}

struct fifo_reply *hbldv_create_usr_fifo(struct ibv_context *context, struct fifo_request *request)
{
	LOCKED();
	struct port *port = port_prepared(context, request->port);

	if (!port)
		return NULL;
	if (request->sync_base || request->sync_count || request->hint || request->type ||
	    request->directions)
		return violation_null(EINVAL, "the FIFO is not a plain doorbell FIFO");
	for (unsigned int i = 0; i < PORT_FIFOS; i++)
		if (!port->fifos[i].port)
			return start_fifo(port, i);
	return violation_null(EBUSY, "port %u has no FIFO left", port->number);
}

int hbldv_destroy_usr_fifo(struct fifo_reply *handle)
{
	LOCKED();
	struct fifo *fifo = (struct fifo *)handle;

	if (handle->consumer != &fifo->consumer || !fifo->port)
		return violation(EINVAL, "a FIFO is destroyed twice or through a copy");
	fifo->port->card->objects--;
	fifo->port = NULL;
	return 0;
}

static void overrun(struct fifo *fifo)
{
	int where = fifo->reply.id << 16 | fifo->port->hardware;

	violation(ENOSPC, "doorbell FIFO %u overruns", fifo->reply.id);
	fifo->failed = true;
	event_raise(fifo->port->card, port_event(IBV_EVENT_DEVICE_FATAL, where));
}

static void ring_doorbell(struct fifo *fifo, u32 word)
{
	LOCKED();
	struct port *port = fifo->port;
	u32 number = word & 0xffffff;

	if (++fifo->doorbells - fifo->reported > fifo->reply.bytes / DOORBELL_BYTES)
		overrun(fifo);
	else if (word >> 24 != port->hardware)
		violation(EINVAL, "a doorbell names port %u on hardware port %u", word >> 24,
			  port->hardware);
	else if (number >= MAX_QPS || !port->qps[number])
		violation(EINVAL, "a doorbell names QP %u, which does not exist", number);
	else
		wire_doorbell(port->qps[number], fifo->first_word);
	if (!(port->card->config->delay & DELAY_FIFO))
		fifo_report(fifo);
}

void fifo_store(struct fifo *fifo, bool second, u32 word)
{
	if (fifo->failed)
		return;
	if (__atomic_exchange_n(&fifo->half_written, !second, __ATOMIC_ACQ_REL) != second)
		violation(EINVAL, "the words of a doorbell are out of order");
	else if (second)
		ring_doorbell(fifo, word);
	else
		fifo->first_word = word;
}
