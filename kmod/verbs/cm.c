// SPDX-License-Identifier: GPL-2.0
/*
 * Connecting QPs through rdma_cm. A job first accepts the QPs of lower ranks, in the order
 * of their requests, and then connects its own to the higher ranks. The event handler only
 * records events, and the job's thread does the work.
 */
#include <rdma/ib_addr.h>

#include "verbs/verbs.h"

static int cm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct rkp_ctx *ctx = id->context;
	struct rkp_cm *cm = &ctx->cm;
	int ret = 0;
	u32 qp;

	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL) {
		rkp_job_stop(&ctx->job, RDMAKPERF_CAUSE_REMOVED);
		return 0;
	}

	rkp_monitor_lock(&ctx->job.monitor);
	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		qp = rkp_cm_requested_qp(&ctx->job, param->private_data, param->private_data_len);
		if (qp == U32_MAX || id->device != ctx->ibdev || cm->ids[qp]) {
			/* An error makes rdma_cm reject the request and destroy its id. */
			ret = -ECONNREFUSED;
			break;
		}
		cm->ids[qp] = id;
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

static bool wait_is_over(struct rkp_ctx *ctx, const u32 *counter, u32 target)
{
	bool over;

	rkp_monitor_lock(&ctx->job.monitor);
	over = *counter >= target || ctx->cm.failed || ctx->job.stop;
	rkp_monitor_unlock(&ctx->job.monitor);
	return over;
}

static int wait_for_count(struct rkp_ctx *ctx, const u32 *counter, u32 target)
{
	struct rkp_job *job = &ctx->job;

	if (!wait_event_idle_timeout(job->monitor.changed, wait_is_over(ctx, counter, target),
				     nsecs_to_jiffies(job->spec.timeout_ns)))
		return -ETIMEDOUT;
	if (READ_ONCE(job->stop))
		return -ECANCELED;
	if (READ_ONCE(*counter) >= target)
		return 0;
	job->error.detail = ctx->cm.status;
	return rkp_job_fail(job, RDMAKPERF_CAUSE_CM, ctx->cm.failure);
}

/* Waits for the event that completes an rdma_cm call, which has returned @ret. */
static int wait_for_cm(struct rkp_ctx *ctx, int ret)
{
	if (ret)
		return ret;
	return wait_for_count(ctx, &ctx->cm.nr_done, ++ctx->cm.nr_started);
}

static struct sockaddr *to_sockaddr(struct sockaddr_storage *ss, const u8 *ip, u16 port,
				    u32 ifindex)
{
	struct sockaddr_in6 *in6 = (struct sockaddr_in6 *)ss;
	union ib_gid gid;

	memcpy(gid.raw, ip, sizeof(gid.raw));
	rdma_gid2ip((struct sockaddr *)ss, &gid);
	if (ss->ss_family == AF_INET) {
		((struct sockaddr_in *)ss)->sin_port = htons(port);
	} else {
		in6->sin6_port = htons(port);
		in6->sin6_scope_id = ifindex;
	}
	return (struct sockaddr *)ss;
}

/* Creates an id whose context is @ctx, and binds it to the job's address. */
int rkp_verbs_cm_create_id(struct rkp_ctx *ctx, rdma_cm_event_handler handler,
			   struct rdma_cm_id **idp)
{
	const struct rkp_job *job = &ctx->job;
	struct sockaddr_storage src;
	struct rdma_cm_id *id;
	int ret;

	id = rdma_create_id(ctx->net, handler, ctx, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	if (rkp_spec_sets_tclass(&job->spec))
		rdma_set_service_type(id, job->spec.conn.tclass);
	ret = rdma_bind_addr(id, to_sockaddr(&src, job->place.ip, 0, job->place.ifindex));
	if (ret)
		goto err_destroy_id;
	/* A listener that is bound to no device would take requests from all of them. */
	if (id->device != ctx->ibdev) {
		ret = -EADDRNOTAVAIL;
		goto err_destroy_id;
	}
	*idp = id;
	return 0;

err_destroy_id:
	rdma_destroy_id(id);
	return ret;
}

int rkp_verbs_cm_create(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	struct rkp_cm *cm = &ctx->cm;
	struct sockaddr_storage *src;
	int ret;

	cm->ids = rkp_calloc(job->setup.qps, sizeof(*cm->ids));
	cm->requests = rkp_calloc(job->setup.qps, sizeof(*cm->requests));
	if (!cm->ids || !cm->requests)
		return -ENOMEM;
	ret = rkp_verbs_qp_probe(ctx);
	if (ret || !job->place.rank)
		return ret;

	job->step = RDMAKPERF_STEP_LISTEN;
	ret = rkp_verbs_cm_create_id(ctx, cm_handler, &cm->listener);
	if (ret)
		return ret;
	src = &cm->listener->route.addr.src_addr;
	if (src->ss_family == AF_INET)
		job->local.address.cm_port = ntohs(((struct sockaddr_in *)src)->sin_port);
	else
		job->local.address.cm_port = ntohs(((struct sockaddr_in6 *)src)->sin6_port);
	return rdma_listen(cm->listener, RKP_CM_BACKLOG + job->setup.peers);
}

/* Creates the QP of a resolved or requested id, and connects or accepts it. */
static int establish(struct rkp_ctx *ctx, u32 qp)
{
	struct rkp_job *job = &ctx->job;
	struct rkp_cm_private_data request = rkp_cm_request(job, qp);
	struct rdma_cm_id *id = ctx->cm.ids[qp];
	struct rdma_conn_param param = {
		.responder_resources = job->spec.conn.outs,
		.initiator_depth = job->spec.conn.outs,
		.retry_count = job->spec.conn.retry_count,
		.rnr_retry_count = RKP_RNR_RETRY,
	};
	struct ib_qp_attr attr = {
		.qp_access_flags = rkp_access_flags(rkp_setup_qp_access(&job->setup)),
	};
	int mask = IB_QP_ACCESS_FLAGS;
	struct ib_qp_init_attr init;
	int ret;

	job->step = RDMAKPERF_STEP_CREATE_QP;
	ret = rdma_set_ack_timeout(id, job->spec.conn.qp_timeout);
	if (ret)
		return ret;
#ifdef HAVE_RDMA_SET_MIN_RNR_TIMER
	/* The CM's default RNR timer is 655 ms. */
	ret = rdma_set_min_rnr_timer(id, RKP_MIN_RNR_TIMER);
	if (ret)
		return ret;
#else
	/* This CM cannot set the timer, so it is changed once the QP is connected. */
	attr.min_rnr_timer = RKP_MIN_RNR_TIMER;
	mask |= IB_QP_MIN_RNR_TIMER;
#endif
	rkp_verbs_qp_init_attr(ctx, &init);
	ret = rdma_create_qp(id, ctx->pd, &init);
	if (ret)
		return ret;
	ctx->qps[qp] = id->qp;

	job->step = RDMAKPERF_STEP_CONNECT;
	if (rkp_job_is_active_side(job, qp)) {
		param.private_data = &request;
		param.private_data_len = sizeof(request);
		ret = rdma_connect(id, &param);
	} else {
		rdma_lock_handler(id);
		ret = rdma_accept(id, &param);
		rdma_unlock_handler(id);
	}
	ret = wait_for_cm(ctx, ret);

	/*
	 * The CM gives the QP full remote access, which can be restricted only now. An iWARP
	 * QP needs that access for its own protocol.
	 */
	if (ret || job->setup.iwarp)
		return ret;
	return ib_modify_qp(ctx->qps[qp], &attr, mask);
}

static int connect_qp(struct rkp_ctx *ctx, u32 qp)
{
	struct rkp_job *job = &ctx->job;
	const struct rkp_address *peer = &rkp_job_remote(job, qp)->address;
	unsigned long ms = div_u64(job->spec.timeout_ns, 2 * NSEC_PER_MSEC);
	struct sockaddr_storage dst;
	int ret;

	job->step = RDMAKPERF_STEP_RESOLVE_ADDRESS;
	ret = rkp_verbs_cm_create_id(ctx, cm_handler, &ctx->cm.ids[qp]);
	if (ret)
		return ret;
	to_sockaddr(&dst, peer->ip, peer->cm_port, job->place.ifindex);
	ret = wait_for_cm(ctx,
			  rdma_resolve_addr(ctx->cm.ids[qp], NULL, (struct sockaddr *)&dst, ms));
	if (ret)
		return ret;

	job->step = RDMAKPERF_STEP_RESOLVE_ROUTE;
	ret = wait_for_cm(ctx, rdma_resolve_route(ctx->cm.ids[qp], ms));
	if (ret)
		return ret;
	return establish(ctx, qp);
}

int rkp_verbs_cm_connect(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	u32 nr_passive = rkp_job_nr_passive_qps(job);
	struct rkp_cm *cm = &ctx->cm;
	int ret;

	for (u32 i = 0, missing = 0; i < nr_passive; i++) {
		/* A time-out names the peer of the first QP that has not been requested. */
		while (missing + 1 < job->setup.qps &&
		       (rkp_job_is_active_side(job, missing) || READ_ONCE(cm->ids[missing])))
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

	/* The listener goes first, so that no more ids can appear. */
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
	rkp_free(cm->requests);
	rkp_free(cm->ids);
}
