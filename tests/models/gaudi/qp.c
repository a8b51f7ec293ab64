// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queue pairs, from creation to RTS. */
#include <stdlib.h>

#include "model.h"

#define FIRST_HANDLE 0x9000
#define MTU_8192 6

#define TO_INIT (IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define TO_RTR                                                                          \
	(IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | \
	 IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define TO_RTS                                                                                 \
	(IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | \
	 IBV_QP_MAX_QP_RD_ATOMIC)

static struct cq *send_cq(const struct qp *qp)
{
	return (struct cq *)qp->verbs.send_cq;
}

static struct cq *receive_cq(const struct qp *qp)
{
	return (struct cq *)qp->verbs.recv_cq;
}

struct ibv_qp *hlibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	LOCKED();
	struct card *card = (struct card *)pd->context;
	struct qp *qp;

	if (!card || init->qp_type != IBV_QPT_RC || !init->send_cq || !init->recv_cq || init->srq)
		return violation_null(EINVAL, "a QP must be RC, with a PD, two CQs and no SRQ");
	qp = calloc(1, sizeof(*qp));
	check_host(qp, "allocate a QP");
	qp->verbs = (struct ibv_qp){
		.context = pd->context,
		.qp_context = init->qp_context,
		.pd = pd,
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.qp_num = FIRST_HANDLE + card->handles++,
		.qp_type = IBV_QPT_RC,
	};
	qp->slots = init->cap.max_send_wr;
	send_cq(qp)->users++;
	receive_cq(qp)->users++;
	qp->next = card->qps;
	card->qps = qp;
	return &qp->verbs;
}

static void reset(struct qp *qp)
{
	if (qp->queues.number) {
		qp->port->qps[qp->queues.number] = NULL;
		*qp->responder = (struct responder){};
	}
	free(qp->queues.send);
	free(qp->queues.receive);
	qp->queues = (struct qp_reply){};
	qp->verbs.state = IBV_QPS_RESET;
}

int hlibv_destroy_qp(struct ibv_qp *handle)
{
	LOCKED();
	struct card *card = (struct card *)handle->context;
	struct qp *qp = (struct qp *)handle, **link = &card->qps;

	while (*link != qp)
		link = &(*link)->next;
	*link = qp->next;
	reset(qp);
	event_forget(card, qp);
	send_cq(qp)->users--;
	receive_cq(qp)->users--;
	free(qp);
	return 0;
}

static int to_init(struct qp *qp, const struct ibv_qp_attr *attr, const struct qp_request *request)
{
	struct port *port = port_prepared(qp->verbs.context, attr->port_num);
	unsigned int number;

	if (!port)
		return errno;
	if (request->type != 1 || request->wide || attr->pkey_index ||
	    !(attr->qp_access_flags & IBV_ACCESS_REMOTE_WRITE))
		return violation(EINVAL,
				 "INIT needs a write queue of 32-byte WQEs, open to writes");
	if (send_cq(qp)->port != port || receive_cq(qp)->port != port)
		return violation(EINVAL, "a QP on port %u has a CQ of another port", port->number);
	/* Odd cards count down, so that a QP's number is seldom its peer's. */
	for (unsigned int i = 1; i < port->max_qps; i++) {
		number = port->card->index % 2 ? port->max_qps - i : i;
		if (port->qps[number])
			continue;
		port->qps[number] = qp;
		qp->port = port;
		qp->queues.number = number;
		qp->responder = &port->shared->qps[number];
		return 0;
	}
	return violation(EBUSY, "port %u has no QP number left", port->number);
}

static int to_rtr(struct qp *qp, const struct ibv_qp_attr *attr, const struct qp_request *request)
{
	int error;

	if (!attr->dest_qp_num || attr->dest_qp_num >= MAX_QPS)
		return violation(EINVAL, "%u is not a hardware QP number", attr->dest_qp_num);
	qp->loopback = request->caps;
	error = port_route(qp, &attr->ah_attr);
	qp->responder->peer_qp = attr->dest_qp_num;
	qp->responder->key = request->local_key;
	qp->responder->mtu = attr->path_mtu;
	qp->responder->cq = receive_cq(qp) - qp->port->cqs;
	qp->responder->ready = !error;
	return error;
}

static int to_rts(struct qp *qp, const struct ibv_qp_attr *attr, const struct qp_request *request)
{
	const struct config *config = qp->port->card->config;

	if (qp->responder->mtu < IBV_MTU_1024 || qp->responder->mtu > MTU_8192)
		return violation(EINVAL, "MTU code %u is not 1024 to 8192", qp->responder->mtu);
	if (request->priority < 1 || request->priority > 3)
		return violation(EINVAL, "priority %u is not 1 to 3", request->priority);
	if (!is_ring_size(qp->slots, qp->port->max_slots))
		return violation(EINVAL, "a QP of this port cannot have %u slots", qp->slots);
	if (attr->timeout > 17)
		return violation(EINVAL, "timeout %u is above 17", attr->timeout);
	if (request->peer_slots > 1 &&
	    (request->peer_slots < 4 * qp->slots || !is_ring_size(request->peer_slots, ~0U)))
		return violation(EINVAL, "the peer's queue cannot have %u slots",
				 request->peer_slots);
	if (qp->loopback != request->caps)
		return violation(EINVAL, "loopback is asked for at only one of RTR and RTS");
	qp->queues.send = calloc(qp->slots, sizeof(*qp->queues.send));
	qp->queues.receive = calloc(qp->slots, sizeof(*qp->queues.receive));
	check_host(qp->queues.send && qp->queues.receive, "allocate the rings");
	qp->timeout_us = (u64)config->retries << (attr->timeout ? attr->timeout + 2 : 31);
	qp->deadline_us = 0;
	qp->remote_key = request->remote_key;
	qp->posted = config->qp_start;
	qp->sent = qp->posted;
	qp->retired = qp->posted;
	return 0;
}

static int advance(struct qp *qp, const struct ibv_qp_attr *attr, int mask,
		   const struct qp_request *request)
{
	static const struct {
		int required, optional;
		typeof(to_init) *take;
	} steps[] = {
		{ TO_INIT, 0, to_init },
		{ TO_RTR, IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX, to_rtr },
		{ TO_RTS, IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER | IBV_QP_CUR_STATE, to_rts },
	};
	const struct card *card = (struct card *)qp->verbs.context;
	enum ibv_qp_state from = qp->verbs.state;
	int error;

	if (from >= IBV_QPS_RTS || attr->qp_state != from + 1 ||
	    (mask & ~steps[from].optional) != steps[from].required)
		return violation(EINVAL, "a QP cannot go from state %d to %d with mask %#x", from,
				 attr->qp_state, mask);
	if (request->caps & ~(card->config->gaudi3 ? QP_LOOPBACK : 0) || request->hint ||
	    request->lag_index || request->lag_last || request->encap || request->migrate)
		error = violation(EINVAL, "a QP asks for a capability that this card lacks");
	else
		error = steps[from].take(qp, attr, request);
	if (error)
		reset(qp);
	else
		qp->verbs.state = attr->qp_state;
	return error;
}

int hbldv_modify_qp(struct ibv_qp *handle, struct ibv_qp_attr *attr, int mask,
		    struct qp_request *request)
{
	LOCKED();

	if (mask != IBV_QP_STATE || attr->qp_state != IBV_QPS_RESET)
		return advance((struct qp *)handle, attr, mask, request);
	reset((struct qp *)handle);
	return 0;
}

int hbldv_query_qp(struct ibv_qp *handle, struct qp_reply *reply)
{
	*reply = ((struct qp *)handle)->queues;
	return reply->number ? 0 : violation(EINVAL, "a QP is queried before INIT");
}

int hlibv_query_qp(struct ibv_qp *handle, struct ibv_qp_attr *attr, int mask,
		   struct ibv_qp_init_attr *init)
{
	LOCKED();
	const struct qp *qp = (struct qp *)handle;

	*attr = (struct ibv_qp_attr){ .qp_state = handle->state, .qp_access_flags = qp->syndrome };
	*init = (struct ibv_qp_init_attr){ .cap.max_send_wr = qp->slots, .qp_type = IBV_QPT_RC };
	return 0;
}

void qp_fail(struct qp *qp, u32 syndrome)
{
	bool requester = syndrome > 0x40 && syndrome <= 0x4b;

	qp->syndrome = syndrome;
	qp->verbs.state = IBV_QPS_ERR;
	qp->responder->ready = false;
	event_raise(qp->port->card, (struct ibv_async_event){ { .qp = &qp->verbs },
							      requester ? IBV_EVENT_QP_REQ_ERR :
									  IBV_EVENT_QP_FATAL });
}
