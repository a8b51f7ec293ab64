// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* librdmacm, which joins two QPs of this process on the first device. It opens no socket. */
#include <rdma/rdma_cma.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "model.h"

#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

struct event {
	struct rdma_cm_event cm;
	struct event *next;
	char private_data[UINT8_MAX];
};

struct channel {
	struct rdma_event_channel cm;
	struct event *events;
};

struct id {
	struct rdma_cm_id cm;
	struct id *peer; /* while a request is unanswered */
};

static struct id *listeners[UINT16_MAX + 1];
static u16 last_port;

static struct id *to_id(struct rdma_cm_id *id)
{
	return container_of(id, struct id, cm);
}

static int result(int error)
{
	errno = error;
	return error ? -1 : 0;
}

static int report(struct rdma_cm_id *id, enum rdma_cm_event_type type,
		  const struct rdma_conn_param *param)
{
	LOCKED();
	struct event **link = &container_of(id->channel, struct channel, cm)->events;
	struct event *event = model_alloc(1, sizeof(*event));

	event->cm.id = id;
	event->cm.event = type;
	if (param) {
		event->cm.param.conn = *param;
		event->cm.param.conn.private_data =
			memcpy(event->private_data, param->private_data, param->private_data_len);
	}
	while (*link)
		link = &(*link)->next;
	*link = event;
	return eventfd_write(id->channel->fd, 1);
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
	struct channel *channel = model_alloc(1, sizeof(*channel));

	channel->cm.fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
	return &channel->cm;
}

void rdma_destroy_event_channel(struct rdma_event_channel *cm)
{
	LOCKED();
	struct channel *channel = container_of(cm, struct channel, cm);

	for (struct event *event = channel->events, *next; event; event = next) {
		next = event->next;
		if (event->cm.event == RDMA_CM_EVENT_CONNECT_REQUEST)
			rdma_destroy_id(event->cm.id);
		free(event);
	}
	close(cm->fd);
	free(channel);
}

int rdma_get_cm_event(struct rdma_event_channel *cm, struct rdma_cm_event **event)
{
	struct channel *channel = container_of(cm, struct channel, cm);
	eventfd_t count;

	if (eventfd_read(cm->fd, &count))
		return -1;
	pthread_mutex_lock(&model_lock);
	*event = &channel->events->cm;
	channel->events = channel->events->next;
	pthread_mutex_unlock(&model_lock);
	return 0;
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
	free(event);
	return 0;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **cm, void *context,
		   enum rdma_port_space space)
{
	struct id *id = model_alloc(1, sizeof(*id));

	id->cm.channel = channel;
	*cm = &id->cm;
	return 0;
}

/* This ends a request, and tells the other id how. */
static void answer(struct id *id, enum rdma_cm_event_type type)
{
	report(&id->peer->cm, type, NULL);
	id->peer->peer = NULL;
	id->peer = NULL;
}

int rdma_reject(struct rdma_cm_id *id, const void *data, u8 length)
{
	LOCKED();

	if (to_id(id)->peer)
		answer(to_id(id), RDMA_CM_EVENT_REJECTED);
	return 0;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
	LOCKED();

	rdma_reject(id, NULL, 0);
	if (listeners[rdma_get_src_port(id)] == to_id(id))
		listeners[rdma_get_src_port(id)] = NULL;
	free(to_id(id));
	return 0;
}

int rdma_set_option(struct rdma_cm_id *id, int level, int name, void *value, size_t length)
{
	return 0;
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *address)
{
	LOCKED();
	static struct ibv_context *context;

	if (!context) {
		struct ibv_device **devices = ibv_get_device_list(NULL);

		context = ibv_open_device(devices[0]);
		ibv_free_device_list(devices);
	}
	id->verbs = context;
	id->route.addr.src_sin = *(struct sockaddr_in *)address;
	last_port = last_port % UINT16_MAX + 1;
	id->route.addr.src_sin.sin_port = last_port;
	return 0;
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
	return id->route.addr.src_sin.sin_port;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	LOCKED();

	listeners[rdma_get_src_port(id)] = to_id(id);
	return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src, struct sockaddr *dst, int ms)
{
	id->route.addr.dst_sin = *(struct sockaddr_in *)dst;
	return report(id, RDMA_CM_EVENT_ADDR_RESOLVED, NULL);
}

int rdma_resolve_route(struct rdma_cm_id *id, int ms)
{
	return report(id, RDMA_CM_EVENT_ROUTE_RESOLVED, NULL);
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *init)
{
	id->qp = ibv_create_qp_ex(id->verbs, init);
	return id->qp ? 0 : -1;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
	LOCKED();

	rdma_reject(id, NULL, 0);
	ibv_destroy_qp(id->qp);
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	LOCKED();
	struct id *listener = listeners[id->route.addr.dst_sin.sin_port];
	int error = -model_take_ird(to_qp(id->qp), param->responder_resources);
	struct rdma_cm_id *passive;

	if (error || !listener)
		return result(error ?: ECONNREFUSED);
	rdma_create_id(listener->cm.channel, &passive, NULL, RDMA_PS_TCP);
	passive->verbs = id->verbs;
	to_id(passive)->peer = to_id(id);
	to_id(id)->peer = to_id(passive);
	return report(passive, RDMA_CM_EVENT_CONNECT_REQUEST, param);
}

static void join(struct ibv_qp *qp, const struct ibv_qp *peer)
{
	qp->state = IBV_QPS_RTS;
	to_qp(qp)->peer = peer->qp_num;
	to_qp(qp)->access = REMOTE_ACCESS;
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	LOCKED();
	int error = -model_take_ird(to_qp(id->qp), param->responder_resources);
	struct id *active = to_id(id)->peer;

	if (error || !active)
		return result(error ?: ECONNRESET);
	join(id->qp, active->cm.qp);
	join(active->cm.qp, id->qp);
	answer(to_id(id), RDMA_CM_EVENT_ESTABLISHED);
	return report(id, RDMA_CM_EVENT_ESTABLISHED, NULL);
}

int rdma_disconnect(struct rdma_cm_id *id)
{
	return 0;
}
