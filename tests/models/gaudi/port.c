// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ports, their GIDs, and the links between them. */
#include "model.h"

#define GID_TABLE 8
#define ROUTED_GID 5
#define NOWHERE 0xff

static bool has(u32 mask, unsigned int hardware)
{
	return mask >> hardware & 1;
}

static bool is_external(const struct port *port)
{
	return has(port->card->config->external, port->hardware);
}

unsigned int gid_count(const struct config *config, unsigned int hardware)
{
	return has(config->external, hardware) ? GID_TABLE : 1;
}

struct port *port_find(struct ibv_context *context, unsigned int number)
{
	struct card *card = (struct card *)context;

	if (number > card->port_count || !has(card->allowed_ports, number))
		return violation_null(EINVAL, "the context has no verbs port %u", number);
	return &card->ports[number - 1];
}

struct port *port_prepared(struct ibv_context *context, unsigned int number)
{
	struct port *port = port_find(context, number);

	if (port && !port->max_qps)
		return violation_null(EPERM, "port %u is used before hbldv_set_port_ex", number);
	return port;
}

int hlibv_query_port(struct ibv_context *context, u8 number, struct ibv_port_attr *attr)
{
	LOCKED();
	const struct port *port = port_find(context, number);

	if (!port)
		return errno;
	/* The vendor's structure is longer than the one in older system headers. */
	memset(attr, 0, 56);
	attr->state = IBV_PORT_ACTIVE;
	attr->phys_state = has(port->card->config->down, port->hardware) ? 3 : 5;
	attr->max_mtu = IBV_MTU_4096;
	attr->active_mtu = IBV_MTU_4096;
	attr->gid_tbl_len = (int)gid_count(port->card->config, port->hardware);
	attr->max_msg_sz = MAX_MESSAGE;
	attr->pkey_tbl_len = 1;
	attr->active_width = 2;
	attr->active_speed = port->card->config->gaudi3 ? 64 : 32;
	attr->link_layer = is_external(port) ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_UNSPECIFIED;
	return 0;
}

int hbldv_query_port(struct ibv_context *context, u32 number, struct port_reply *reply)
{
	LOCKED();
	const struct port *port = port_find(context, number);

	if (!port)
		return errno;
	*reply = (struct port_reply){
		.max_qps = MAX_QPS,
		.qps = 1,
		.max_cq_bytes = MAX_CQES * 16,
		.advanced = 1,
		.max_cqs = PORT_CQS,
		.max_fifos = PORT_FIFOS,
		.block = port->hardware / 2,
		.lane = port->hardware % 2,
	};
	for (unsigned int i = 1; i < port->max_qps; i++) {
		if (port->qps[i]) {
			reply->qps++;
			reply->last_qp = i;
		}
	}
	return 0;
}

int hbldv_set_port_ex(struct ibv_context *context, struct port_request *request)
{
	LOCKED();
	static const struct port_request blank;
	struct port *port = port_find(context, request->port);
	u32 queues = request->arrays[0].queues, slots = request->arrays[0].slots;

	if (!port)
		return errno;
	if (port->max_qps)
		return violation(EPERM, "port %u is set up twice", port->number);
	if (queues < 2 || queues > MAX_QPS || !is_ring_size(slots, MAX_SLOTS))
		return violation(EINVAL, "a port cannot have %u queues of %u slots", queues, slots);
	if (request->arrays[0].memory != 1 || request->arrays[0].wide)
		return violation(EINVAL, "the rings must be in host memory, with 32-byte WQEs");
	if (request->caps & ~PORT_ADVANCED || request->atomic_mask ||
	    memcmp(request->arrays + 1, blank.arrays, 4 * sizeof(*blank.arrays)) != 0 ||
	    memcmp(request->offsets, blank.offsets, sizeof(blank.offsets)) != 0)
		return violation(EINVAL, "the port is set up with a field that should be zero");
	port->max_qps = queues;
	port->max_slots = slots;
	port->shared->advanced = request->caps;
	return 0;
}

static union ibv_gid gid_from_mac(struct address at)
{
	return (union ibv_gid){ { 0xfe, 0x80, [8] = 0, 0x67, 0x61, 0xff, 0xfe, 0x75, at.card,
				  at.port + 1 } };
}

static union ibv_gid gid_from_ip(struct address at)
{
	return (union ibv_gid){ { [10] = 0xff, 0xff, 198, 18, at.card, at.port + 1 } };
}

/* Each address has two entries, RoCE v1 and then v2. Entries 2 and 3 have been deleted. */
union ibv_gid gid_of(const struct config *config, struct address at, unsigned int index)
{
	if (!has(config->external, at.port))
		return (union ibv_gid){ .global = { ~0ULL, ~0ULL } };
	if (index < 2)
		return gid_from_mac(at);
	if (index / 2 == ROUTED_GID / 2 && config->switched)
		return gid_from_ip(at);
	return (union ibv_gid){};
}

static union ibv_gid gid_at(const struct port *port, unsigned int index)
{
	return gid_of(port->card->config, (struct address){ port->card->index, port->hardware },
		      index);
}

static bool in_table(const struct port *port, unsigned int index)
{
	errno = EINVAL;
	return port && index < gid_count(port->card->config, port->hardware);
}

int hlibv_query_gid(struct ibv_context *context, u8 number, int index, union ibv_gid *gid)
{
	const struct port *port = port_find(context, number);

	if (!in_table(port, index))
		return -1;
	*gid = gid_at(port, index);
	return 0;
}

int hlibv_query_gid_type(struct ibv_context *context, u8 number, unsigned int index, int *type)
{
	const struct port *port = port_find(context, number);

	if (!in_table(port, index))
		return -1;
	*type = index % 2 && gid_at(port, index).global.interface_id;
	return 0;
}

/* Finds where the QP's frames go. A wrong MAC address shows only when a write times out. */
int port_route(struct qp *qp, const struct ibv_ah_attr *path)
{
	const struct port *port = qp->port;
	const struct config *config = port->card->config;
	const union ibv_gid *to = &path->grh.dgid;
	struct address *peer = &qp->responder->peer, named = { to->raw[14], to->raw[15] - 1 };
	union ibv_gid expected = config->switched ? gid_from_ip(named) : gid_from_mac(named);
	unsigned int index = path->grh.sgid_index;

	if (!path->is_global || path->port_num != port->number || !path->grh.hop_limit ||
	    path->sl > 15)
		return violation(EINVAL,
				 "the path needs a GRH, a hop limit, an SL and the QP's port");
	if (!in_table(port, index) || !gid_at(port, index).global.interface_id)
		return violation(EINVAL, "port %u has no GID %u", port->number, index);
	if (qp->loopback || has(config->loopback, port->hardware))
		*peer = (struct address){ port->card->index, port->hardware };
	else if (!is_external(port))
		*peer = (struct address){ port->card->index ^ 1, port->hardware };
	else if (index == (config->switched ? ROUTED_GID : 0) && named.card < MAX_CARDS &&
		 named.port < MAX_PORTS && !memcmp(to->raw, expected.raw, sizeof(to->raw)))
		*peer = named;
	else
		*peer = (struct address){ NOWHERE, NOWHERE };
	/* By IP address, the kernel looks for the neighbour at once. */
	return peer->card == NOWHERE && index == ROUTED_GID ? fail_quietly(ETIMEDOUT) : 0;
}

bool port_reaches(const struct qp *qp)
{
	const struct card *card = qp->port->card;
	struct address peer = qp->responder->peer;
	unsigned int hardware = qp->port->hardware;
	const struct config *other;

	if (peer.card == NOWHERE || card->isolated || has(card->config->down, hardware))
		return false;
	if (peer.card == card->index && peer.port == hardware)
		return qp->loopback || has(card->config->loopback, hardware);
	other = &fabric->cards[peer.card].config;
	return fabric->cards[peer.card].alive && !has(other->down | other->loopback, peer.port) &&
	       has(other->external, peer.port) == is_external(qp->port);
}
