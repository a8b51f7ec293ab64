// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From a doorbell to the completions: decodes each write, checks it and delivers it. */
#include <time.h>

#include "model.h"

#define OPCODE_WRITE 2
#define COMPLETION_CQE 2
#define CQE_REQUESTER (1U << 24)
/* The valid bit, and noise in the bits that nobody has documented. */
#define CQE_FLAGS (1U << 31 | 0x2aU << 25)
#define NOISE 0xa5a5a5a5

/* Both generations use Gaudi 2's values. A real Gaudi 3 has others, which we only print. */
enum syndrome {
	WRONG_KEY = 0x10,
	RECEIVE_INDEX = 0x11,
	RECEIVE_OPCODE = 0x12,
	TIMED_OUT = 0x40,
	INVALID_QP = 0x41,
	PRODUCER_INDEX = 0x43,
	SEND_OPCODE = 0x80,
	ZERO_SIZE = 0x84,
	LARGE_SIZE = 0x88,
	RESERVED_BIT = 0x90,
	SEND_INDEX = 0x91,
	/* The model uses this for an error that has no published syndrome. */
	OTHER = 0xff,
};

struct write {
	const u32 *send, *receive;
	struct shared_card *peer;
	struct shared_port *port;
	const struct responder *responder;
	/* These are NULL if that end gets no CQE. */
	struct ring *own_cq, *peer_cq;
};

/* If @condition is false, this moves the QP to the error state and returns false. */
static bool require(struct qp *qp, bool condition, enum syndrome syndrome, const char *otherwise)
{
	if (condition)
		return true;
	violation(EINVAL, "QP %u, write %u: %s", qp->queues.number, qp->sent, otherwise);
	qp_fail(qp, syndrome);
	return false;
}

static u32 bits(u32 word, unsigned int low, unsigned int high)
{
	return word >> low & ~0U >> (31 - high + low);
}

static u64 address_in(const u32 *words)
{
	return (u64)words[1] << 32 | words[0];
}

static u32 index_range(const struct qp *qp)
{
	return qp->port->card->config->gaudi3 ? GAUDI3_INDEXES : qp->slots;
}

static bool check_send(struct qp *qp, const u32 *wqe)
{
	bool gaudi3 = qp->port->card->config->gaudi3;
	/* A Gaudi 3 has no index; its bits 15 and 24 only steer a cache. */
	u32 stray = bits(wqe[0], 5, gaudi3 ? 14 : 7) | bits(wqe[0], 16, 30) |
		    bits(wqe[7], 0, gaudi3 ? 23 : 24) | bits(wqe[7], 25, 29);

	return require(qp, bits(wqe[0], 0, 4) == OPCODE_WRITE, SEND_OPCODE, "wrong send opcode") &&
	       require(qp, !stray, RESERVED_BIT, "reserved bit in the send WQE") &&
	       require(qp, gaudi3 || bits(wqe[0], 8, 15) == qp->sent % qp->slots % 256, SEND_INDEX,
		       "wrong index in the send WQE") &&
	       require(qp, wqe[1], ZERO_SIZE, "size 0") &&
	       require(qp, wqe[1] <= MAX_MESSAGE, LARGE_SIZE, "size above 1 GiB");
}

static bool check_receive(struct qp *qp, const u32 *wqe, const u32 *send)
{
	u32 stray = bits(wqe[0], 5, 7) | bits(wqe[0], 16, 31) | bits(wqe[1], 0, 29) | wqe[3];
	u32 type = bits(wqe[1], 30, 31);

	return require(qp, bits(wqe[0], 0, 4) == OPCODE_WRITE, RECEIVE_OPCODE,
		       "wrong receive opcode") &&
	       require(qp, !stray, RESERVED_BIT, "reserved bit in the receive WQE") &&
	       require(qp, bits(wqe[0], 8, 15) == qp->sent % qp->slots % 256, RECEIVE_INDEX,
		       "wrong index in the receive WQE") &&
	       require(qp, wqe[2] == send[1], OTHER, "the two sizes differ") &&
	       require(qp, type == bits(send[7], 30, 31), OTHER, "the completion types differ") &&
	       require(qp, !type || type == COMPLETION_CQE, OTHER, "no such sync object");
}

/* Returns the fault to inject into the next write, if any. */
static enum fault fault_due(const struct card *card)
{
	return card->writes + 1 == card->config->fault_at ? card->config->fault : FAULT_NONE;
}

/* Injects a fault that keeps the write from arriving, and returns true if there was one. */
static bool inject_fault(struct qp *qp)
{
	struct card *card = qp->port->card;

	switch (fault_due(card)) {
	case FAULT_QP:
		qp_fail(qp, card->config->syndrome);
		break;
	case FAULT_CQ:
		((struct cq *)qp->verbs.send_cq)->ring->failed = true;
		break;
	case FAULT_FATAL:
		card->shared->alive = false;
		event_raise(card, port_event(IBV_EVENT_DEVICE_FATAL, 0xffff));
		break;
	case FAULT_LINK:
		card->config->down |= 1U << qp->port->hardware;
		event_raise(card, port_event(IBV_EVENT_PORT_ERR, qp->port->hardware));
		break;
	case FAULT_PEER:
		card->isolated = true;
		break;
	default:
		return false;
	}
	card->writes++;
	return true;
}

/* The peer must be ready, and its acknowledgements must find their way back. */
static bool find_peer(const struct qp *qp, struct write *write)
{
	struct address peer = qp->responder->peer;
	const struct responder *other;

	if (!port_reaches(qp))
		return false;
	write->peer = &fabric->cards[peer.card];
	write->port = &write->peer->ports[peer.port];
	other = &write->port->qps[qp->responder->peer_qp];
	write->responder = other;
	return other->ready && other->peer_qp == qp->queues.number &&
	       other->peer.card == qp->port->card->index && other->peer.port == qp->port->hardware;
}

static void retry_later(struct qp *qp)
{
	struct timespec time;
	u64 now_us;

	clock_gettime(CLOCK_MONOTONIC, &time);
	now_us = time.tv_sec * 1000000ULL + time.tv_nsec / 1000;
	if (!qp->deadline_us)
		qp->deadline_us = now_us + qp->timeout_us;
	else if (now_us >= qp->deadline_us)
		qp_fail(qp, TIMED_OUT);
}

static bool has_room(struct ring *ring, unsigned int wanted, const struct config *owner)
{
	if (!ring || ring->failed)
		return !ring;
	if (ring->produced - load_acquire(ring->consumed) + wanted <= ring->entries)
		return true;
	if (owner->overrun) {
		violation(ENOSPC, "a CQ of %u entries overruns", ring->entries);
		ring->failed = true;
	}
	return false;
}

static bool find_cqs(const struct qp *qp, struct write *write)
{
	if (!bits(write->send[7], 30, 31))
		return true;
	write->own_cq = ((struct cq *)qp->verbs.send_cq)->ring;
	if (write->port->advanced || !write->peer->config.gaudi3)
		write->peer_cq = &write->port->rings[write->responder->cq];
	return has_room(write->own_cq, 1 + (write->own_cq == write->peer_cq),
			qp->port->card->config) &&
	       has_room(write->peer_cq, 1, &write->peer->config);
}

static bool copy_payload(struct qp *qp, const struct write *write)
{
	const struct card *card = qp->port->card;
	u32 bytes = write->send[1];
	const char *from = memory_find(card->index, address_in(write->send + 2), bytes);
	char *to = memory_find(qp->responder->peer.card, address_in(write->send + 4), bytes);

	if (!require(qp, from, OTHER, "the local bytes are not mapped") ||
	    !require(qp, to, OTHER, "the remote bytes are not mapped"))
		return false;
	memmove(to, from, bytes);
	if (fault_due(card) == FAULT_BYTE)
		to[bytes / 2] ^= ~0;
	return true;
}

static void complete(struct qp *qp, const struct write *write)
{
	const struct card *card = qp->port->card;
	u32 tag = write->send[6] ^ (fault_due(card) == FAULT_TAG);
	const u32 arrived[] = { CQE_FLAGS | qp->responder->peer_qp, NOISE,
				write->port->advanced ? tag : NOISE, NOISE };
	const u32 finished[] = { CQE_FLAGS | CQE_REQUESTER | qp->queues.number,
				 qp->sent % index_range(qp), NOISE, NOISE };

	if (write->peer_cq)
		cq_push(write->peer_cq, arrived, write->peer->config.delay & DELAY_VALID);
	if (write->own_cq) {
		cq_push(write->own_cq, finished, card->config->delay & DELAY_VALID);
		qp->retired = qp->sent + 1;
	}
}

/* Returns false if the next write has failed, or has to wait. */
static bool send_next(struct qp *qp)
{
	struct write write = {
		.send = qp->queues.send[qp->sent % qp->slots],
		.receive = qp->queues.receive[qp->sent % qp->slots],
	};

	if (!check_send(qp, write.send) || !check_receive(qp, write.receive, write.send) ||
	    inject_fault(qp))
		return false;
	if (!find_peer(qp, &write)) {
		retry_later(qp);
		return false;
	}
	qp->deadline_us = 0;
	if (!require(qp, write.responder->key == qp->remote_key, WRONG_KEY, "wrong key") ||
	    !require(qp, write.responder->mtu == qp->responder->mtu, OTHER, "the MTUs differ") ||
	    !find_cqs(qp, &write) || !copy_payload(qp, &write))
		return false;
	complete(qp, &write);
	qp->port->card->writes++;
	qp->sent++;
	return true;
}

void wire_run(struct qp *qp)
{
	while (qp->verbs.state == IBV_QPS_RTS && qp->sent != qp->posted &&
	       qp->port->card->shared->alive && send_next(qp))
		;
}

void wire_doorbell(struct qp *qp, u32 index)
{
	u32 added;

	/* The program may not have seen the error yet. */
	if (qp->verbs.state == IBV_QPS_ERR ||
	    !require(qp, qp->verbs.state == IBV_QPS_RTS, INVALID_QP, "a doorbell before RTS"))
		return;
	added = (index - qp->posted) % index_range(qp);
	if (!require(qp, index < index_range(qp), PRODUCER_INDEX, "the index does not wrap") ||
	    !require(qp, added, PRODUCER_INDEX, "a doorbell adds nothing, or a whole ring") ||
	    !require(qp, qp->posted + added - qp->retired < qp->slots, PRODUCER_INDEX,
		     "the work queue overruns, or its index wraps too soon"))
		return;
	qp->posted += added;
	if (!(qp->port->card->config->delay & DELAY_WIRE))
		wire_run(qp);
}
