// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connecting through rdma_cm. A job first accepts the QPs of lower ranks, in the
 * order that they ask, and then connects its own to the higher ones.
 */
#include <poll.h>

#include "backends/verbs/verbs.h"
#include "util.h"

#define STOP_CHECK_MS 20

/* librdmacm returns -1 and sets errno. */
static int result(int ret)
{
	return ret ? rkp_errno() : 0;
}

static int set_u8(struct rdma_cm_id *id, int option, u8 value)
{
	return result(rdma_set_option(id, RDMA_OPTION_ID, option, &value, sizeof(value)));
}

static int create_id(struct rkp_ctx *ctx, struct rdma_cm_id **id)
{
	const struct rkp_job *job = &ctx->base.job;
	struct sockaddr_storage local;
	int ret;

	ret = result(rdma_create_id(ctx->cm.channel, id, NULL, RDMA_PS_TCP));
	if (!ret && rkp_spec_sets_tclass(&job->spec))
		ret = set_u8(*id, RDMA_OPTION_ID_TOS, job->spec.conn.tclass);
	ret = ret   ?:
		      result(rdma_bind_addr(*id, rkp_ip_to_sockaddr(&local, job->place.ip, 0,
								    job->place.ifindex)));
	if (ret)
		return ret;
	if (!(*id)->verbs ||
	    strcmp(ibv_get_device_name((*id)->verbs->device), job->place.device) != 0)
		return -EADDRNOTAVAIL;
	return 0;
}

/* rdma_cm insists on its own device context, which binding an id reveals. */
int rkp_cm_bind(struct rkp_ctx *ctx)
{
	struct rkp_cm *cm = &ctx->cm;
	int ret;

	cm->channel = rdma_create_event_channel();
	ret = cm->channel ? create_id(ctx, &cm->anchor) : rkp_errno();
	if (!ret)
		ctx->context = cm->anchor->verbs;
	return rkp_job_end_step(&ctx->base.job, RDMAKPERF_STEP_LISTEN, ret);
}

int rkp_cm_open(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	struct rkp_cm *cm = &ctx->cm;

	if (rkp_qp_try(ctx))
		return -ECANCELED;
	cm->ids = rkp_calloc(job->setup.qps, sizeof(struct rdma_cm_id *));
	cm->requested = rkp_calloc(job->setup.qps, sizeof(*cm->requested));
	if (!cm->ids || !cm->requested)
		return rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, -ENOMEM);
	if (!job->place.rank)
		return 0;
	job->local.address.cm_port = ntohs(rdma_get_src_port(cm->anchor));
	return rkp_job_end_step(job, RDMAKPERF_STEP_LISTEN,
				result(rdma_listen(cm->anchor,
						   (int)(RKP_CM_BACKLOG + job->setup.peers))));
}

static void take_request(struct rkp_ctx *ctx, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	u32 qp = rkp_cm_requested_qp(&ctx->base.job, param->private_data, param->private_data_len);
	struct rdma_cm_id *id = event->id;
	struct rkp_cm *cm = &ctx->cm;

	rdma_ack_cm_event(event);
	if (qp != U32_MAX && id->verbs == ctx->context && !cm->ids[qp]) {
		cm->ids[qp] = id;
		cm->requested[cm->nr_ids++] = qp;
	} else {
		rdma_reject(id, NULL, 0);
		rdma_destroy_id(id);
	}
}

static int take_event(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	struct rdma_cm_event *event;
	int ret = 0;

	if (rdma_get_cm_event(ctx->cm.channel, &event))
		return rkp_job_end_step(job, job->step, rkp_errno());
	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		take_request(ctx, event);
		return 0;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ESTABLISHED:
		ctx->cm.steps++;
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
	return ret;
}

/* Close a step that was started with @ret and ends when @counter reaches @target. */
static int await(struct rkp_ctx *ctx, enum rdmakperf_step step, int ret, const u32 *counter,
		 u32 target)
{
	struct pollfd events = { .fd = ctx->cm.channel->fd, .events = POLLIN };
	struct rkp_job *job = &ctx->base.job;
	u64 deadline = rkp_clock_ns() + job->spec.timeout_ns;

	while (!rkp_job_end_step(job, step, ret)) {
		if (*counter >= target)
			return 0;
		if (poll(&events, 1, STOP_CHECK_MS) > 0 && take_event(ctx))
			break;
		if (rkp_clock_ns() > deadline)
			ret = -ETIMEDOUT;
	}
	return -ECANCELED;
}

static int create_qp(struct rkp_ctx *ctx, u32 index)
{
	struct rdma_cm_id *id = ctx->cm.ids[index];
	struct rkp_job *job = &ctx->base.job;
	struct ibv_qp_init_attr_ex init;
	int ret;

	rkp_qp_describe(ctx, &init);
	ret = set_u8(id, RDMA_OPTION_ID_ACK_TIMEOUT, job->spec.conn.qp_timeout);
	ret = ret ?: result(rdma_create_qp_ex(id, &init));
	ctx->qps[index] = id->qp;
	return rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_QP, ret);
}

static struct rdma_conn_param conn_param(const struct rkp_spec *spec)
{
	return (struct rdma_conn_param){
		.responder_resources = spec->conn.outs,
		.initiator_depth = spec->conn.outs,
		.retry_count = spec->conn.retry_count,
		.rnr_retry_count = RKP_RNR_RETRY,
	};
}

static int connect_one(struct rkp_ctx *ctx, u32 index)
{
	const struct rkp_job *job = &ctx->base.job;
	const struct rkp_address *peer = &rkp_job_remote(job, index)->address;
	struct rdma_conn_param param = conn_param(&job->spec);
	int ms = (int)(job->spec.timeout_ns / (2 * NSEC_PER_MSEC));
	struct rkp_cm_request request = rkp_cm_request(&ctx->base.job, index);
	struct rkp_cm *cm = &ctx->cm;
	struct sockaddr_storage remote;
	int ret;

	rkp_ip_to_sockaddr(&remote, peer->ip, peer->cm_port, job->place.ifindex);
	ret = create_id(ctx, &cm->ids[index]);
	ret = ret   ?:
		      result(rdma_resolve_addr(cm->ids[index], rdma_get_local_addr(cm->ids[index]),
					       (struct sockaddr *)&remote, ms));
	if (await(ctx, RDMAKPERF_STEP_RESOLVE_ADDRESS, ret, &cm->steps, ++cm->awaited))
		return -ECANCELED;

	ret = result(rdma_resolve_route(cm->ids[index], ms));
	if (await(ctx, RDMAKPERF_STEP_RESOLVE_ROUTE, ret, &cm->steps, ++cm->awaited) ||
	    create_qp(ctx, index))
		return -ECANCELED;

	param.private_data = &request;
	param.private_data_len = sizeof(request);
	ret = result(rdma_connect(cm->ids[index], &param));
	return await(ctx, RDMAKPERF_STEP_CONNECT, ret, &cm->steps, ++cm->awaited);
}

static int accept_one(struct rkp_ctx *ctx, u32 index)
{
	struct rdma_conn_param param = conn_param(&ctx->base.job.spec);
	struct rkp_cm *cm = &ctx->cm;

	rkp_job_set_error_peer(&ctx->base.job, index);
	if (create_qp(ctx, index))
		return -ECANCELED;
	return await(ctx, RDMAKPERF_STEP_CONNECT, result(rdma_accept(cm->ids[index], &param)),
		     &cm->steps, ++cm->awaited);
}

/*
 * Left alone, the CM asks a sender that found no receive to wait 655 ms, and gives the QP
 * every remote right.
 */
static int adjust_qp(struct rkp_ctx *ctx, u32 index)
{
	struct ibv_qp_attr attr = {
		.min_rnr_timer = RKP_MIN_RNR_TIMER,
		.qp_access_flags = rkp_access_flags(rkp_setup_qp_access(&ctx->base.job.setup)),
	};
	int mask = IBV_QP_MIN_RNR_TIMER | IBV_QP_ACCESS_FLAGS;

	if (ctx->context->device->transport_type == IBV_TRANSPORT_IWARP)
		return 0;
	return rkp_job_end_step(&ctx->base.job, RDMAKPERF_STEP_CONNECT,
				-abs(ibv_modify_qp(ctx->qps[index], &attr, mask)));
}

int rkp_cm_connect(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	u32 accepts = rkp_job_nr_passive_qps(job);
	struct rkp_cm *cm = &ctx->cm;
	int ret = 0;

	for (u32 i = 0, missing = 0; i < accepts && !ret; i++) {
		while (missing + 1 < job->setup.qps &&
		       (rkp_job_is_active_side(job, missing) || cm->ids[missing]))
			missing++;
		rkp_job_set_error_peer(job, missing);
		ret = await(ctx, RDMAKPERF_STEP_CONNECT, 0, &cm->nr_ids, i + 1);
		if (!ret)
			ret = accept_one(ctx, cm->requested[i]);
		if (!ret)
			ret = adjust_qp(ctx, cm->requested[i]);
	}
	for (u32 i = 0; i < job->setup.qps && !ret; i++) {
		rkp_job_set_error_peer(job, i);
		if (rkp_job_is_active_side(job, i))
			ret = connect_one(ctx, i) ?: adjust_qp(ctx, i);
	}
	return ret;
}

void rkp_cm_destroy_qps(struct rkp_ctx *ctx)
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
	rkp_free(cm->requested);
	rkp_free(cm->ids);
}

/* Last, since the device context may go with the anchor. */
void rkp_cm_unbind(struct rkp_ctx *ctx)
{
	if (ctx->cm.anchor)
		rdma_destroy_id(ctx->cm.anchor);
	if (ctx->cm.channel)
		rdma_destroy_event_channel(ctx->cm.channel);
}
