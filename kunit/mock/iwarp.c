// SPDX-License-Identifier: GPL-2.0
/* The mock's iWARP connection manager, which joins two of its QPs with no TCP between them. */
#include <rdma/iw_cm.h>

#include "internal.h"

static unsigned long tcp_port(const struct sockaddr_storage *address)
{
	return ntohs(((const struct sockaddr_in *)address)->sin_port);
}

static int create_listen(struct iw_cm_id *id, int backlog)
{
	return xa_insert(&to_mock(id->device)->listeners, tcp_port(&id->local_addr), id,
			 GFP_KERNEL);
}

static int destroy_listen(struct iw_cm_id *id)
{
	xa_erase(&to_mock(id->device)->listeners, tcp_port(&id->local_addr));
	return 0;
}

/* The core calls this with interrupts off, so it cannot take the mock's lock. */
static struct ib_qp *get_qp(struct ib_device *ib, int qpn)
{
	return xa_load(&to_mock(ib)->qps_by_number, qpn);
}

/* rdma_disconnect() comes before a QP is destroyed, and the core does not use it after that. */
static void ignore_ref(struct ib_qp *qp)
{
}

/* As on cxgb4, the device may have one pool of outstanding reads for all its QPs. */
static int alloc_ird(struct mock_qp *qp, u32 ird)
{
	struct mock *mock = to_mock(qp->ib.device);
	u32 limit = mock->personality->max_total_outs ?: U32_MAX, total = ird;
	struct mock_qp *other;

	guard(spinlock_bh)(&mock->lock);
	list_for_each_entry(other, &mock->qps, node)
		total += other->attr.max_dest_rd_atomic;
	if (total > limit)
		return -ENOMEM;
	qp->attr.max_dest_rd_atomic = ird;
	return 0;
}

static u8 private_data_length(struct iw_cm_id *id, u8 length)
{
	return mock_has_bug(to_mock(id->device), BUG_CUTS_PRIVATE_DATA) ? min(length, 16) : length;
}

static int report(struct iw_cm_id *id, enum iw_cm_event_type type, int status, const void *data,
		  u8 length)
{
	struct iw_cm_event event = { .event = type,
				     .status = status,
				     .local_addr = id->local_addr,
				     .remote_addr = id->remote_addr,
				     .private_data = (void *)data,
				     .private_data_len = private_data_length(id, length) };

	if (type == IW_CM_EVENT_CONNECT_REPLY &&
	    mock_has_bug(to_mock(id->device), BUG_REPLY_TIMES_OUT))
		event.status = -ETIMEDOUT;
	return id->event_handler(id, &event);
}

/* The core keeps @id until it has a reply, and gives it to the passive id as provider_data. */
static int iw_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct mock_qp *qp = to_mock_qp(get_qp(id->device, param->qpn));
	struct iw_cm_event request = {
		.event = IW_CM_EVENT_CONNECT_REQUEST,
		.local_addr = id->remote_addr,
		.remote_addr = id->local_addr,
		.private_data = (void *)param->private_data,
		.private_data_len = private_data_length(id, param->private_data_len),
		.provider_data = id,
	};
	struct xarray *listeners = &to_mock(id->device)->listeners;
	struct iw_cm_id *listener;
	int ret;

	ret = alloc_ird(qp, param->ird);
	if (ret)
		return ret;
	id->provider_data = qp;
	if (to_mock(id->device)->complete &&
	    !mock_has_bug(to_mock(id->device), BUG_NO_READ_DEPTHS)) {
		request.ird = param->ord;
		request.ord = param->ird;
	}
	if (mock_has_bug(to_mock(id->device), BUG_CONNECTS_TO_NOBODY))
		return report(id, IW_CM_EVENT_CONNECT_REPLY, 0, NULL, 0);
	xa_lock(listeners);
	listener = xa_load(listeners, tcp_port(&id->remote_addr));
	ret = listener ? listener->event_handler(listener, &request) : -ECONNREFUSED;
	xa_unlock(listeners);
	return ret;
}

static void join(struct mock_qp *qp, struct iw_cm_id *id, const struct mock_qp *peer)
{
	guard(spinlock_bh)(&to_mock(qp->ib.device)->lock);
	qp->attr.qp_state = IB_QPS_RTS;
	qp->attr.dest_qp_num = peer->ib.qp_num;
	qp->attr.qp_access_flags |= IB_ACCESS_REMOTE_ATOMIC;
	if (to_mock(id->device)->complete) {
		id->add_ref(id);
		qp->cm_id = id;
	}
}

static void close_end(struct mock_qp *qp, bool silently)
{
	if (!qp->cm_id)
		return;
	qp->attr.qp_state = IB_QPS_ERR;
	if (!silently)
		report(qp->cm_id, IW_CM_EVENT_CLOSE, 0, NULL, 0);
	qp->cm_id->rem_ref(qp->cm_id);
	qp->cm_id = NULL;
}

/* Ends the connection of @qp at both ends, if a complete mock has one. This needs the lock. */
void mock_iwarp_close(struct mock_qp *qp)
{
	struct ib_qp *peer = qp->cm_id ? get_qp(qp->ib.device, qp->attr.dest_qp_num) : NULL;

	close_end(qp, false);
	if (peer)
		close_end(to_mock_qp(peer),
			  mock_has_bug(to_mock(peer->device), BUG_CLOSES_SILENTLY));
}

static int iw_reject(struct iw_cm_id *id, const void *data, u8 length)
{
	return report(id->provider_data, IW_CM_EVENT_CONNECT_REPLY, -ECONNREFUSED, data, length);
}

static int iw_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct mock_qp *qp = to_mock_qp(get_qp(id->device, param->qpn));
	struct iw_cm_id *active = id->provider_data;
	int ret;

	ret = alloc_ird(qp, param->ird);
	if (ret) {
		iw_reject(id, NULL, 0);
		return ret;
	}
	join(qp, id, active->provider_data);
	/* The core calls BUG() if an id whose connection has failed is told of a close. */
	if (!mock_has_bug(to_mock(id->device), BUG_REPLY_TIMES_OUT))
		join(active->provider_data, active, qp);
	report(active, IW_CM_EVENT_CONNECT_REPLY, 0, param->private_data, param->private_data_len);
	return report(id, IW_CM_EVENT_ESTABLISHED, 0, NULL, 0);
}

/* Only a connection takes a QP to RTS. A disconnection asks for SQD, and that is its end. */
int mock_iwarp_modify_qp(struct mock_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	guard(spinlock_bh)(&to_mock(qp->ib.device)->lock);
	qp->attr.port_num = 1;
	if (mask & IB_QP_ACCESS_FLAGS)
		qp->attr.qp_access_flags = attr->qp_access_flags;
	if ((mask & IB_QP_STATE) && attr->qp_state > IB_QPS_RTS)
		qp->attr.qp_state = IB_QPS_ERR;
	return 0;
}

const struct ib_device_ops mock_iwarp_ops = {
	.iw_create_listen = create_listen,
	.iw_destroy_listen = destroy_listen,
	.iw_get_qp = get_qp,
	.iw_add_ref = ignore_ref,
	.iw_rem_ref = ignore_ref,
	.iw_connect = iw_connect,
	.iw_accept = iw_accept,
	.iw_reject = iw_reject,
};
