// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion queues. */
#include "model.h"

#define FIRST_ID 2
#define VALID (1U << 31)

static unsigned int index_of(const struct cq *cq)
{
	return cq - cq->port->cqs;
}

static void start_ring(struct ring *ring, u32 entries, u32 count)
{
	for (ring->entries = 4; ring->entries < entries;)
		ring->entries *= 2;
	memset(ring->cqes, 0, ring->entries * sizeof(*ring->cqes));
	ring->produced = count;
	ring->valid = count;
	ring->consumed = count;
	ring->failed = false;
}

struct ibv_cq *hbldv_create_cq(struct ibv_context *context, int entries,
			       struct ibv_comp_channel *channel, int vector,
			       struct cq_request *request)
{
	LOCKED();
	struct port *port = port_prepared(context, request->port);

	if (!port)
		return NULL;
	if (entries < 1 || entries > MAX_CQES)
		return violation_null(EINVAL, "a CQ cannot have %d entries", entries);
	if (channel || vector || request->type)
		return violation_null(EINVAL, "a CQ has a channel, a vector or another type");
	for (unsigned int i = 0; i < PORT_CQS; i++) {
		struct cq *cq = &port->cqs[i];

		if (cq->port)
			continue;
		*cq = (struct cq){ .port = port, .ring = &port->shared->rings[i] };
		start_ring(cq->ring, entries, port->card->config->cq_start);
		cq->verbs.context = context;
		cq->verbs.cqe = cq->ring->entries;
		port->card->objects++;
		return &cq->verbs;
	}
	return violation_null(EBUSY, "port %u has no CQ left", port->number);
}

int hbldv_query_cq(struct ibv_cq *handle, struct cq_reply *reply)
{
	const struct cq *cq = (struct cq *)handle;

	*reply = (struct cq_reply){
		.cq = handle,
		.ring = cq->ring->cqes,
		.producer = &cq->ring->produced,
		.registers = register_page(cq->port, index_of(cq)),
		.bytes = (cq->ring->entries * sizeof(*cq->ring->cqes) + PAGE - 1) & -PAGE,
		.id = FIRST_ID + index_of(cq),
		.offset = CQ_REGISTER,
	};
	return 0;
}

int hlibv_destroy_cq(struct ibv_cq *handle)
{
	LOCKED();
	struct cq *cq = (struct cq *)handle;

	if (!cq->port || cq->users)
		return violation(EBUSY, "a CQ is destroyed twice or before its QPs");
	event_forget(cq->port->card, cq);
	cq->port->card->objects--;
	cq->port = NULL;
	return 0;
}

static void write_entry(u32 *entry, const u32 *cqe, u32 invert)
{
	for (unsigned int i = 4; i--;)
		store_release(entry[i], cqe[i] ^ invert);
}

/* A late CQE is stored inverted, so it is invalid, and wrong for a reader that does not wait. */
void cq_push(struct ring *ring, const u32 cqe[4], bool late)
{
	write_entry(ring->cqes[ring->produced % ring->entries], cqe, late ? ~0U : 0);
	if (!late)
		store_release(ring->valid, ring->valid + 1);
	store_release(ring->produced, ring->produced + 1);
}

void cq_tick(struct cq *cq)
{
	struct ring *ring = cq->ring;

	while (ring->valid != ring->produced) {
		u32 *entry = ring->cqes[ring->valid % ring->entries];

		store_release(ring->valid, ring->valid + 1);
		write_entry(entry, entry, ~0U);
	}
	if (ring->failed && !cq->reported) {
		event_raise(cq->port->card,
			    (struct ibv_async_event){ { .cq = &cq->verbs }, IBV_EVENT_CQ_ERR });
		cq->reported = true;
	}
}

static int consume(struct ring *ring, u32 count)
{
	if (count - ring->consumed > load_acquire(ring->valid) - ring->consumed)
		return violation(EINVAL, "the CQ consumer moves from %u to %u, beyond the producer",
				 ring->consumed, count);
	for (u32 i = ring->consumed; i != count; i++)
		if (ring->cqes[i % ring->entries][0] & VALID)
			return violation(EINVAL, "CQE %u is consumed with its valid bit set", i);
	store_release(ring->consumed, count);
	return 0;
}

/* This takes no lock, so that a receiver does not queue behind its sender. */
void cq_store(struct cq *cq, u64 value, unsigned int bytes)
{
	bool gaudi3 = cq->port->card->config->gaudi3;
	int error;

	if (bytes != (gaudi3 ? 4 : 8))
		error = violation(EINVAL, "the CQ consumer is stored in %u bytes", bytes);
	else if (!gaudi3 && (u32)value != FIRST_ID + index_of(cq))
		error = violation(EINVAL, "the CQ consumer is stored with another CQ's id");
	else
		error = consume(cq->ring, gaudi3 ? value : value >> 32);
	if (error)
		store_release(cq->ring->failed, true);
}
