// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connecting QPs through rdma_cm. A job first accepts the QPs of lower ranks, in the order
 * of their requests, and then connects its own to the higher ranks.
 */
#include <poll.h>

#include "backends/verbs/verbs.h"

#define STOP_CHECK_MS 20

static int handle_event(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	struct rdma_cm_id *rejected = NULL;
	struct rkp_cm *cm = &ctx->cm;
	struct rdma_cm_event *event;
	int ret = 0;
	u32 qp;

	if (rdma_get_cm_event(cm->channel, &event))
		return rkp_errno();
	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		qp = rkp_cm_requested_qp(job, event->param.conn.private_data,
					 event->param.conn.private_data_len);
		if (qp == U32_MAX || event->id->verbs != ctx->context || cm->ids[qp]) {
			rejected = event->id;
			break;
		}
		cm->ids[qp] = event->id;
		cm->requests[cm->nr_requests++] = qp;
		break;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ESTABLISHED:
		cm->nr_done++;
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		ret = rkp_job_fail(job, RDMAKPERF_CAUSE_REMOVED, 0);
		break;
	default:
		job->error.detail = event->status;
		ret = rkp_job_fail(job, RDMAKPERF_CAUSE_CM, event->event);
	}
	rdma_ack_cm_event(event);
	if (rejected) {
		rdma_reject(rejected, NULL, 0);
		rdma_destroy_id(rejected);
	}
	return ret;
}

static int wait_for_count(struct rkp_ctx *ctx, const u32 *counter, u32 target)
{
	struct pollfd pfd = { .fd = ctx->cm.channel->fd, .events = POLLIN };
	u64 deadline = rkp_clock_ns() + ctx->base.job.spec.timeout_ns;

	while (*counter < target) {
		if (READ_ONCE(ctx->base.job.stop))
			return -ECANCELED;
		if (poll(&pfd, 1, STOP_CHECK_MS) > 0) {
			int ret = handle_event(ctx);

			if (ret)
				return ret;
		}
		if (rkp_clock_ns() > deadline)
			return -ETIMEDOUT;
	}
	return 0;
}

/* Waits for the event that completes a librdmacm call, which has returned @ret. */
static int wait_for_cm(struct rkp_ctx *ctx, int ret)
{
	if (ret)
		return rkp_errno();
	return wait_for_count(ctx, &ctx->cm.nr_done, ++ctx->cm.nr_started);
}

static int set_option(struct rdma_cm_id *id, int option, u8 value)
{
	return rdma_set_option(id, RDMA_OPTION_ID, option, &value, sizeof(value));
}

/* If *@id is set, the caller destroys it even after an error. */
int rkp_verbs_cm_create_id(struct rkp_ctx *ctx, struct rdma_cm_id **id)
{
	const struct rkp_job *job = &ctx->base.job;
	struct sockaddr_storage src;

	if (rdma_create_id(ctx->cm.channel, id, NULL, RDMA_PS_TCP))
		return rkp_errno();
	if (rkp_spec_sets_tclass(&job->spec) &&
	    set_option(*id, RDMA_OPTION_ID_TOS, job->spec.conn.tclass))
		return rkp_errno();
	if (rdma_bind_addr(*id, rkp_ip_to_sockaddr(&src, job->place.ip, 0, job->place.ifindex)))
		return rkp_errno();
	if (!(*id)->verbs ||
	    strcmp(ibv_get_device_name((*id)->verbs->device), job->place.device) != 0)
		return -EADDRNOTAVAIL;
	return 0;
}

/* librdmacm works only with its own device context, which we get by binding an id. */
int rkp_verbs_cm_bind(struct rkp_ctx *ctx)
{
	int ret;

	ctx->base.job.step = RDMAKPERF_STEP_LISTEN;
	ctx->cm.channel = rdma_create_event_channel();
	if (!ctx->cm.channel)
		return rkp_errno();
	ret = rkp_verbs_cm_create_id(ctx, &ctx->cm.listener);
	if (!ret)
		ctx->context = ctx->cm.listener->verbs;
	return ret;
}

int rkp_verbs_cm_create(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	struct rkp_cm *cm = &ctx->cm;
	int ret;

	cm->ids = rkp_calloc(job->setup.qps, sizeof(struct rdma_cm_id *));
	cm->requests = rkp_calloc(job->setup.qps, sizeof(*cm->requests));
	if (!cm->ids || !cm->requests)
		return -ENOMEM;
	ret = rkp_verbs_qp_probe(ctx);
	if (ret || !job->place.rank)
		return ret;

	job->step = RDMAKPERF_STEP_LISTEN;
	job->local.address.cm_port = ntohs(rdma_get_src_port(cm->listener));
	if (rdma_listen(cm->listener, (int)(RKP_CM_BACKLOG + job->setup.peers)))
		return rkp_errno();
	return 0;
}

/* Creates the QP of a resolved or requested id, and connects or accepts it. */
static int establish(struct rkp_ctx *ctx, u32 qp)
{
	struct rkp_job *job = &ctx->base.job;
	struct rkp_cm_private_data request = rkp_cm_request(job, qp);
	struct rdma_cm_id *id = ctx->cm.ids[qp];
	struct rdma_conn_param param = {
		.responder_resources = job->spec.conn.outs,
		.initiator_depth = job->spec.conn.outs,
		.retry_count = job->spec.conn.retry_count,
		.rnr_retry_count = RKP_RNR_RETRY,
	};
	struct ibv_qp_attr attr = {
		.min_rnr_timer = RKP_MIN_RNR_TIMER,
		.qp_access_flags = rkp_access_flags(rkp_setup_qp_access(&job->setup)),
	};
	struct ibv_qp_init_attr_ex init;
	int ret;

	job->step = RDMAKPERF_STEP_CREATE_QP;
	rkp_verbs_qp_init_attr(ctx, &init);
	if (set_option(id, RDMA_OPTION_ID_ACK_TIMEOUT, job->spec.conn.qp_timeout) ||
	    rdma_create_qp_ex(id, &init))
		return rkp_errno();
	ctx->qps[qp] = id->qp;

	job->step = RDMAKPERF_STEP_CONNECT;
	if (rkp_job_is_active_side(job, qp)) {
		param.private_data = &request;
		param.private_data_len = sizeof(request);
		ret = rdma_connect(id, &param);
	} else {
		ret = rdma_accept(id, &param);
	}
	ret = wait_for_cm(ctx, ret);

	/* The CM sets an RNR timer of 655 ms and full remote access, which iWARP needs. */
	if (ret || ctx->device.caps.iwarp)
		return ret;
	return -abs(ibv_modify_qp(ctx->qps[qp], &attr, IBV_QP_MIN_RNR_TIMER | IBV_QP_ACCESS_FLAGS));
}

static int connect_qp(struct rkp_ctx *ctx, u32 qp)
{
	struct rkp_job *job = &ctx->base.job;
	const struct rkp_address *peer = &rkp_job_remote(job, qp)->address;
	int ms = (int)(job->spec.timeout_ns / (2 * NSEC_PER_MSEC));
	struct sockaddr_storage storage;
	struct sockaddr *dst;
	struct rdma_cm_id *id;
	int ret;

	job->step = RDMAKPERF_STEP_RESOLVE_ADDRESS;
	ret = rkp_verbs_cm_create_id(ctx, &ctx->cm.ids[qp]);
	if (ret)
		return ret;
	id = ctx->cm.ids[qp];
	dst = rkp_ip_to_sockaddr(&storage, peer->ip, peer->cm_port, job->place.ifindex);
	ret = wait_for_cm(ctx, rdma_resolve_addr(id, rdma_get_local_addr(id), dst, ms));
	if (ret)
		return ret;

	job->step = RDMAKPERF_STEP_RESOLVE_ROUTE;
	ret = wait_for_cm(ctx, rdma_resolve_route(id, ms));
	if (ret)
		return ret;
	return establish(ctx, qp);
}

int rkp_verbs_cm_connect(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	u32 nr_passive = rkp_job_nr_passive_qps(job);
	struct rkp_cm *cm = &ctx->cm;
	int ret;

	for (u32 i = 0, missing = 0; i < nr_passive; i++) {
		/* A time-out names the peer of the first QP that has not been requested. */
		while (missing + 1 < job->setup.qps &&
		       (rkp_job_is_active_side(job, missing) || cm->ids[missing]))
			missing++;
		rkp_job_set_error_peer(job, missing);
		job->step = RDMAKPERF_STEP_CONNECT;
		ret = wait_for_count(ctx, &cm->nr_requests, i + 1);
		if (ret)
			return ret;
		rkp_job_set_error_peer(job, cm->requests[i]);
		ret = establish(ctx, cm->requests[i]);
		if (ret)
			return ret;
	}
	for (u32 i = 0; i < job->setup.qps; i++) {
		rkp_job_set_error_peer(job, i);
		if (!rkp_job_is_active_side(job, i))
			continue;
		ret = connect_qp(ctx, i);
		if (ret)
			return ret;
	}
	return 0;
}

void rkp_verbs_cm_destroy(struct rkp_ctx *ctx)
{
	struct rkp_cm *cm = &ctx->cm;

	for (u32 i = 0; cm->ids && i < ctx->base.job.setup.qps; i++) {
		if (!cm->ids[i])
			continue;
		if (ctx->qps[i]) {
			rdma_disconnect(cm->ids[i]);
			rdma_destroy_qp(cm->ids[i]);
		}
		rdma_destroy_id(cm->ids[i]);
	}
	rkp_free(cm->requests);
	rkp_free(cm->ids);
}
