// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Notices a stock client that calls through rdma_cm, for which a server would wait in vain. */
#include <rdma/rdma_cma.h>

#include "group/perftest.h"

/* On iWARP this fails, because the port is TCP's. The client then reaches the TCP listener. */
int rkp_cm_listen(struct rkp_cm_listener *listener, u16 port)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htobe16(port) };

	listener->channel = rdma_create_event_channel();
	if (!listener->channel ||
	    rdma_create_id(listener->channel, &listener->id, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(listener->id, (struct sockaddr *)&any) || rdma_listen(listener->id, 1))
		return -1;
	return listener->channel->fd;
}

bool rkp_cm_reject(struct rkp_cm_listener *listener, u8 *ip)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	bool called;

	if (rdma_get_cm_event(listener->channel, &event))
		return false;
	id = event->id;
	called = event->event == RDMA_CM_EVENT_CONNECT_REQUEST;
	rdma_ack_cm_event(event);
	if (!called)
		return false;
	called = rkp_ip_from_sockaddr(rdma_get_peer_addr(id), ip);
	rdma_reject(id, NULL, 0);
	rdma_destroy_id(id);
	return called;
}

void rkp_cm_close(struct rkp_cm_listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	if (listener->channel)
		rdma_destroy_event_channel(listener->channel);
}
