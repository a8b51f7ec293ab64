// SPDX-License-Identifier: GPL-2.0
/*
 * Connecting through rdma_cm. A job first accepts the QPs of lower ranks, in the
 * order that they ask, and then connects its own to the higher ones. The event
 * handler only takes notes: the job's thread does the work.
 */
#include <rdma/ib_addr.h>

#include "verbs/verbs.h"

static bool take_request(struct rkp_ctx *ctx, struct rdma_cm_id *id,
			 const struct rdma_conn_param *param)
{
	u32 qp = rkp_cm_requested_qp(&ctx->job, param->private_data, param->private_data_len);
	struct rkp_cm *cm = &ctx->cm;

	if (qp == U32_MAX || id->device != ctx->ib || cm->ids[qp])
		return false;
	cm->ids[qp] = id;
	cm->requested[cm->nr_ids++] = qp;
	return true;
}

static int handle_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rkp_ctx *ctx = id->context;
	struct rkp_cm *cm = &ctx->cm;
	int ret = 0;

	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL) {
		rkp_job_stop(&ctx->job, RDMAKPERF_CAUSE_REMOVED);
		return 0;
	}

	rkp_monitor_lock(&ctx->job.monitor);
	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		/* An error makes rdma_cm reject the request and destroy its id. */
		ret = take_request(ctx, id, &event->param.conn) ? 0 : -ECONNREFUSED;
		break;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ESTABLISHED:
		cm->steps++;
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	default:
		if (!cm->failed) {
			cm->failure = event->event;
			cm->status = event->status;
			cm->failed = true;
		}
	}
	rkp_monitor_wake(&ctx->job.monitor);
	rkp_monitor_unlock(&ctx->job.monitor);
	return ret;
}

static bool may_go_on(struct rkp_ctx *ctx, const u32 *counter, u32 target)
{
	bool may;

	rkp_monitor_lock(&ctx->job.monitor);
	may = *counter >= target || ctx->cm.failed || ctx->job.stop;
	rkp_monitor_unlock(&ctx->job.monitor);
	return may;
}

/* Close a step that was started with @ret and ends when @counter reaches @target. */
static int await(struct rkp_ctx *ctx, enum rdmakperf_step step, int ret, const u32 *counter,
		 u32 target)
{
	struct rkp_job *job = &ctx->job;

	if (!ret && !wait_event_idle_timeout(job->monitor.changed, may_go_on(ctx, counter, target),
					     nsecs_to_jiffies(job->spec.timeout_ns)))
		ret = -ETIMEDOUT;
	if (rkp_job_end_step(job, step, ret))
		return -ECANCELED;
	if (READ_ONCE(*counter) >= target)
		return 0;
	job->error.detail = ctx->cm.status;
	return rkp_job_fail(job, RDMAKPERF_CAUSE_CM, ctx->cm.failure);
}

static struct sockaddr *to_sockaddr(struct sockaddr_storage *storage, const struct rkp_ctx *ctx,
				    const u8 *ip, u16 port)
{
	struct sockaddr_in6 *in6 = (struct sockaddr_in6 *)storage;
	union ib_gid gid;

	memcpy(gid.raw, ip, sizeof(gid.raw));
	rdma_gid2ip((struct sockaddr *)storage, &gid);
	if (storage->ss_family == AF_INET) {
		((struct sockaddr_in *)storage)->sin_port = htons(port);
	} else {
		in6->sin6_port = htons(port);
		in6->sin6_scope_id = ctx->job.place.ifindex;
	}
	return (struct sockaddr *)storage;
}

static int create_id(struct rkp_ctx *ctx, struct rdma_cm_id **result)
{
	struct rdma_cm_id *id = rdma_create_id(ctx->net, handle_event, ctx, RDMA_PS_TCP, IB_QPT_RC);
	struct sockaddr_storage local;
	int ret;

	if (IS_ERR(id))
		return PTR_ERR(id);
	*result = id;
	if (rkp_spec_sets_tclass(&ctx->job.spec))
		rdma_set_service_type(id, ctx->job.spec.conn.tclass);
	ret = rdma_bind_addr(id, to_sockaddr(&local, ctx, ctx->job.place.ip, 0));
	if (ret)
		return ret;
	/* Unbound, a listener would take requests from every device. */
	return id->device == ctx->ib ? 0 : -EADDRNOTAVAIL;
}

int rkp_cm_open(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	struct rkp_cm *cm = &ctx->cm;
	struct sockaddr_storage *bound;
	int ret;

	if (rkp_qp_try(ctx))
		return -ECANCELED;
	cm->ids = rkp_calloc(job->setup.qps, sizeof(*cm->ids));
	cm->requested = rkp_calloc(job->setup.qps, sizeof(*cm->requested));
	if (!cm->ids || !cm->requested)
		return rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, -ENOMEM);
	if (!job->place.rank)
		return 0;

	ret = create_id(ctx, &cm->listener) ?:
		      rdma_listen(cm->listener, RKP_CM_BACKLOG + job->setup.peers);
	if (rkp_job_end_step(job, RDMAKPERF_STEP_LISTEN, ret))
		return -ECANCELED;
	bound = &cm->listener->route.addr.src_addr;
	job->local.address.cm_port = ntohs(bound->ss_family == AF_INET ?
						   ((struct sockaddr_in *)bound)->sin_port :
						   ((struct sockaddr_in6 *)bound)->sin6_port);
	return 0;
}

static int create_qp(struct rkp_ctx *ctx, u32 index)
{
	struct rdma_cm_id *id = ctx->cm.ids[index];
	struct rkp_job *job = &ctx->job;
	struct ib_qp_init_attr init;
	int ret;

	rkp_qp_describe(ctx, &init);
	/* Left alone, the CM asks a sender that found no receive to wait 655 ms. */
	ret = rdma_set_ack_timeout(id, job->spec.conn.qp_timeout) ?:
		      rdma_set_min_rnr_timer(id, RKP_MIN_RNR_TIMER);
	ret = ret ?: rdma_create_qp(id, ctx->pd, &init);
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

/*
 * Wait for the connection that was started with @ret. The CM gives its QP every remote
 * right, which can be taken back only now. An iWARP QP needs them for its own protocol.
 */
static int establish(struct rkp_ctx *ctx, u32 index, int ret)
{
	struct rkp_job *job = &ctx->job;
	struct ib_qp_attr attr = {
		.qp_access_flags = rkp_access_flags(rkp_setup_qp_access(&job->setup)),
	};

	if (await(ctx, RDMAKPERF_STEP_CONNECT, ret, &ctx->cm.steps, ++ctx->cm.awaited))
		return -ECANCELED;
	if (job->setup.iwarp)
		return 0;
	ret = ib_modify_qp(ctx->qps[index], &attr, IB_QP_ACCESS_FLAGS);
	return rkp_job_end_step(job, RDMAKPERF_STEP_CONNECT, ret);
}

static int connect_one(struct rkp_ctx *ctx, u32 index)
{
	const struct rkp_address *peer = &rkp_job_remote(&ctx->job, index)->address;
	struct rdma_conn_param param = conn_param(&ctx->job.spec);
	unsigned long ms = div_u64(ctx->job.spec.timeout_ns, 2 * NSEC_PER_MSEC);
	struct rkp_cm_request request = rkp_cm_request(&ctx->job, index);
	struct rkp_cm *cm = &ctx->cm;
	struct sockaddr_storage remote;
	int ret;

	ret = create_id(ctx, &cm->ids[index]);
	ret = ret   ?:
		      rdma_resolve_addr(cm->ids[index], NULL,
					to_sockaddr(&remote, ctx, peer->ip, peer->cm_port), ms);
	if (await(ctx, RDMAKPERF_STEP_RESOLVE_ADDRESS, ret, &cm->steps, ++cm->awaited))
		return -ECANCELED;

	ret = rdma_resolve_route(cm->ids[index], ms);
	if (await(ctx, RDMAKPERF_STEP_RESOLVE_ROUTE, ret, &cm->steps, ++cm->awaited) ||
	    create_qp(ctx, index))
		return -ECANCELED;

	param.private_data = &request;
	param.private_data_len = sizeof(request);
	ret = rdma_connect(cm->ids[index], &param);
	return establish(ctx, index, ret);
}

static int accept_one(struct rkp_ctx *ctx, u32 index)
{
	struct rdma_conn_param param = conn_param(&ctx->job.spec);
	struct rkp_cm *cm = &ctx->cm;
	int ret;

	rkp_job_set_error_peer(&ctx->job, index);
	if (create_qp(ctx, index))
		return -ECANCELED;
	rdma_lock_handler(cm->ids[index]);
	ret = rdma_accept(cm->ids[index], &param);
	rdma_unlock_handler(cm->ids[index]);
	return establish(ctx, index, ret);
}

int rkp_cm_connect(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	u32 accepts = rkp_job_nr_passive_qps(job);
	struct rkp_cm *cm = &ctx->cm;
	int ret = 0;

	for (u32 i = 0, missing = 0; i < accepts && !ret; i++) {
		while (missing + 1 < job->setup.qps &&
		       (rkp_job_is_active_side(job, missing) || READ_ONCE(cm->ids[missing])))
			missing++;
		rkp_job_set_error_peer(job, missing);
		ret = await(ctx, RDMAKPERF_STEP_CONNECT, 0, &cm->nr_ids, i + 1);
		ret = ret ?: accept_one(ctx, cm->requested[i]);
	}
	for (u32 i = 0; i < job->setup.qps && !ret; i++) {
		rkp_job_set_error_peer(job, i);
		if (rkp_job_is_active_side(job, i))
			ret = connect_one(ctx, i);
	}
	return ret;
}

/* The listener goes first, so that no more ids can appear. */
void rkp_cm_destroy(struct rkp_ctx *ctx)
{
	struct rkp_cm *cm = &ctx->cm;

	if (cm->listener)
		rdma_destroy_id(cm->listener);
	for (u32 i = 0; cm->ids && i < ctx->job.setup.qps; i++) {
		if (!cm->ids[i])
			continue;
		if (ctx->qps[i]) {
			rdma_disconnect(cm->ids[i]);
			rdma_destroy_qp(cm->ids[i]);
		}
		rdma_destroy_id(cm->ids[i]);
		cond_resched();
	}
	rkp_free(cm->requested);
	rkp_free(cm->ids);
}
