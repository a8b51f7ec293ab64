// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The selftest's verbs in libibverbs and librdmacm, and its cases as jobs of this back end. */
#include <fcntl.h>
#include <poll.h>

#include "backends/verbs/verbs.h"
#include "engine/selftest/verbs.h"

#define RESOLVE_MS 2000

ST_CHECK_ABI(IBV);
static_assert(ST_SAME(ST_REG, IBV_WR_BIND_MW), "the constants differ");
static_assert(sizeof(struct rkp_st_sge) == sizeof(struct ibv_sge), "the SGEs differ");

struct user_st {
	struct rkp_st st;
	struct rkp_ctx *ctx; /* has the device, PD 0, the AH, and the channels */

	struct ibv_pd *other_pd;
	struct ibv_cq *cqs[ST_NR_QPS];
	struct ibv_srq *srq;
	struct ibv_ah_attr ah_attr;
	struct ibv_qp *qps[ST_NR_QPS];
	struct ibv_mr *mrs[ST_NR_MRS];
	struct ibv_mw *mw;
	struct rdma_cm_id *ids[ST_NR_QPS];

	struct ibv_send_wr sends[ST_MAX_WRS];
	struct ibv_recv_wr recvs[ST_MAX_WRS];
};

static struct user_st *to_user(struct rkp_st *st)
{
	return container_of(st, struct user_st, st);
}

/* Providers disagree on the sign of an error. */
static int to_errno(int ret)
{
	return -abs(ret);
}

static u32 mtu_bytes(enum ibv_mtu mtu)
{
	return mtu >= IBV_MTU_256 && mtu <= IBV_MTU_4096 ? 128U << mtu : 0;
}

static void describe_device(struct user_st *u, const struct ibv_device_attr *attr)
{
	const struct ibv_context *context = u->ctx->context;
	const struct ibv_port_attr *port = &u->ctx->port;

	u->st.dev = (struct rkp_st_device){
		.iwarp = context->device->transport_type == IBV_TRANSPORT_IWARP,
		.infiniband = port->link_layer == IBV_LINK_LAYER_INFINIBAND,
		.atomics = attr->atomic_cap != IBV_ATOMIC_NONE,
		.invalidates = attr->device_cap_flags &
			       (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B),
		.rnr_naks = attr->device_cap_flags & IBV_DEVICE_RC_RNR_NAK_GEN,
		.resizes_srq = attr->device_cap_flags & IBV_DEVICE_SRQ_RESIZE,
		.mtu = mtu_bytes(port->active_mtu) ?: RDMAKPERF_MIN_MTU,
		.lid = port->lid,
		.nr_vectors = context->num_comp_vectors,
		.max_qp_wr = attr->max_qp_wr,
		.max_send_sge = attr->max_sge,
		.max_recv_sge = attr->max_sge,
		.max_sge_rd = attr->max_sge_rd,
		.max_cqe = attr->max_cqe,
		.max_qp_rd_atom = attr->max_qp_rd_atom,
		.max_qp_init_rd_atom = attr->max_qp_init_rd_atom,
		.max_srq_wr = attr->max_srq_wr,
		.max_srq_sge = attr->max_srq_sge,
	};
}

/* librdmacm works only with its own context, for which the listener is bound early. */
static int open_context(struct user_st *u)
{
	struct rkp_ctx *ctx = u->ctx;
	const struct rkp_place *place = &ctx->base.job.place;
	int ret;

	ctx->context = rkp_verbs_open_device(place->device);
	if (!ctx->context)
		return rkp_errno();
	u->st.dev.iwarp = ctx->context->device->transport_type == IBV_TRANSPORT_IWARP;
	if (!rkp_st_uses_cm(&u->st) || rkp_ip_is_unset(place->ip))
		return 0;

	ibv_close_device(ctx->context);
	ctx->context = NULL;
	ret = rkp_verbs_cm_bind(ctx);
	u->ids[ST_SPARE] = ctx->cm.listener;
	return ret;
}

static int st_open(struct rkp_st *st)
{
	struct rkp_ctx *ctx = container_of(st->job, struct rkp_ctx, base.job);
	struct user_st *u = to_user(st);
	struct ibv_device_attr attr;
	int ret;

	u->ctx = ctx;
	ret = open_context(u);
	if (ret)
		return ret;
	ret = rkp_verbs_query_port(ctx);
	if (ret)
		return ret;
	ret = to_errno(ibv_query_device(ctx->context, &attr));
	if (ret)
		return ret;
	describe_device(u, &attr);

	ctx->pd = ibv_alloc_pd(ctx->context);
	if (!ctx->pd)
		return rkp_errno();
	u->other_pd = ibv_alloc_pd(ctx->context);
	if (!u->other_pd)
		return rkp_errno();
	ctx->comp_channel = ibv_create_comp_channel(ctx->context);
	if (!ctx->comp_channel || fcntl(ctx->context->async_fd, F_SETFL, O_NONBLOCK))
		return rkp_errno();
	st->buffer = aligned_alloc(rkp_page_size(), rkp_st_buffer_size());
	return st->buffer ? 0 : -ENOMEM;
}

static void read_completion_event(struct user_st *u)
{
	struct rkp_st_cq *info;
	struct ibv_cq *cq;
	void *context;

	if (ibv_get_cq_event(u->ctx->comp_channel, &cq, &context))
		return;
	ibv_ack_cq_events(cq, 1);
	info = context;
	info->wakeups++;
}

static void read_async_event(struct user_st *u)
{
	struct rkp_st *st = &u->st;
	struct ibv_async_event event;

	if (ibv_get_async_event(u->ctx->context, &event))
		return;
	for (int i = 0; i < ST_NR_QPS; i++) {
		if (u->qps[i] && event.element.qp == u->qps[i])
			rkp_st_record_event(st->qps[i].events, event.event_type);
		if (u->cqs[i] && event.element.cq == u->cqs[i])
			rkp_st_record_event(st->cqs[i].events, event.event_type);
	}
	if (u->srq && event.element.srq == u->srq)
		rkp_st_record_event(st->srq.events, event.event_type);
	if (event.event_type == IBV_EVENT_DEVICE_FATAL)
		rkp_job_stop(st->job, RDMAKPERF_CAUSE_REMOVED);
	ibv_ack_async_event(&event);
}

static void read_cm_event(struct user_st *u)
{
	struct rdma_cm_id *rejected = NULL;
	struct rkp_st *st = &u->st;
	struct rkp_st_cm_param param;
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(u->ctx->cm.channel, &event))
		return;
	param = (struct rkp_st_cm_param){
		.data = event->param.conn.private_data,
		.length = event->param.conn.private_data_len,
		.responder_resources = event->param.conn.responder_resources,
		.initiator_depth = event->param.conn.initiator_depth,
	};
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		rkp_job_stop(st->job, RDMAKPERF_CAUSE_REMOVED);

	rkp_monitor_lock(&st->job->monitor);
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		if (event->id->verbs == u->ctx->context && rkp_st_is_own_request(st, &param))
			u->ids[st->passive] = event->id;
		else
			rejected = event->id;
	}
	for (int i = 0; i < ST_NR_QPS; i++)
		if (u->ids[i] == event->id)
			rkp_st_record_cm_event(st, i, event->event, event->status, &param);
	rkp_monitor_unlock(&st->job->monitor);

	rdma_ack_cm_event(event);
	if (rejected) {
		rdma_reject(rejected, NULL, 0);
		rdma_destroy_id(rejected);
	}
}

static void st_sleep(struct rkp_st *st, u32 us)
{
	const struct timespec duration = { .tv_nsec = 1000L * us };
	struct user_st *u = to_user(st);
	const struct rkp_ctx *ctx = u->ctx;
	struct pollfd fds[] = {
		{ .fd = ctx->comp_channel->fd, .events = POLLIN },
		{ .fd = ctx->context->async_fd, .events = POLLIN },
		{ .fd = ctx->cm.channel ? ctx->cm.channel->fd : -1, .events = POLLIN },
	};

	if (ppoll(fds, ARRAY_SIZE(fds), &duration, NULL) <= 0)
		return;
	if (fds[0].revents & POLLIN)
		read_completion_event(u);
	if (fds[1].revents & POLLIN)
		read_async_event(u);
	if (fds[2].revents & POLLIN)
		read_cm_event(u);
}

static int st_create_cq(struct rkp_st *st, u32 index)
{
	struct rkp_st_cq *info = &st->cqs[index];
	struct user_st *u = to_user(st);

	u->cqs[index] = ibv_create_cq(u->ctx->context, (int)info->entries, info,
				      u->ctx->comp_channel, (int)info->vector);
	if (!u->cqs[index])
		return rkp_errno();
	info->entries = u->cqs[index]->cqe;
	return 0;
}

static int st_poll_cq(struct rkp_st *st, u32 cq, u32 count, struct rkp_st_wc *ours)
{
	struct ibv_wc wcs[ST_MAX_POLL] = {};
	int polled = ibv_poll_cq(to_user(st)->cqs[cq], (int)count, wcs);

	for (int i = 0; i < min(polled, ST_MAX_POLL); i++)
		ours[i] = (struct rkp_st_wc){
			.id = wcs[i].wr_id,
			.status = wcs[i].status,
			.opcode = wcs[i].opcode,
			.byte_len = wcs[i].byte_len,
			.qp_num = wcs[i].qp_num,
			.imm = be32_to_cpu(wcs[i].imm_data),
			.invalidated_rkey = wcs[i].invalidated_rkey,
			.src_qp = wcs[i].src_qp,
			.slid = wcs[i].slid,
			.with_imm = wcs[i].wc_flags & IBV_WC_WITH_IMM,
			.with_inv = wcs[i].wc_flags & IBV_WC_WITH_INV,
			.with_grh = wcs[i].wc_flags & IBV_WC_GRH,
		};
	return polled;
}

static int st_req_notify_cq(struct rkp_st *st, u32 cq, u32 flags)
{
	return to_errno(ibv_req_notify_cq(to_user(st)->cqs[cq], flags == ST_ARM_SOLICITED));
}

static int st_create_srq(struct rkp_st *st)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = st->srq.max_wr,
						    .max_sge = st->srq.max_sge } };
	struct user_st *u = to_user(st);

	u->srq = ibv_create_srq(u->ctx->pd, &init);
	if (!u->srq)
		return rkp_errno();
	st->srq.max_wr = init.attr.max_wr;
	return 0;
}

static int st_modify_srq(struct rkp_st *st, u32 max_wr, u32 limit)
{
	struct ibv_srq_attr attr = { .max_wr = max_wr, .srq_limit = limit };

	return to_errno(
		ibv_modify_srq(to_user(st)->srq, &attr,
			       (max_wr ? IBV_SRQ_MAX_WR : 0) | (limit ? IBV_SRQ_LIMIT : 0)));
}

static int st_query_srq(struct rkp_st *st, u32 *limit)
{
	struct ibv_srq_attr attr = {};
	int ret = ibv_query_srq(to_user(st)->srq, &attr);

	*limit = attr.srq_limit;
	return to_errno(ret);
}

static int st_create_ah(struct rkp_st *st)
{
	struct user_st *u = to_user(st);

	return rkp_verbs_create_ah(u->ctx, &st->job->local.address,
				   st->c->transport == RDMAKPERF_TRANSPORT_UD, &u->ah_attr);
}

static int st_create_qp(struct rkp_st *st, u32 index)
{
	struct rkp_st_qp *info = &st->qps[index];
	struct user_st *u = to_user(st);
	struct ibv_pd *pd = info->pd ? u->other_pd : u->ctx->pd;
	struct rdma_cm_id *id = u->ids[index];
	struct ibv_qp_init_attr init = {
		.send_cq = u->cqs[info->send_cq],
		.recv_cq = u->cqs[info->recv_cq],
		.srq = info->srq ? u->srq : NULL,
		.cap.max_send_wr = info->max_send_wr,
		.cap.max_recv_wr = info->max_recv_wr,
		.cap.max_send_sge = info->max_send_sge,
		.cap.max_recv_sge = info->max_recv_sge,
		.cap.max_inline_data = info->max_inline,
		.qp_type = IBV_QPT_RC + info->transport,
		.sq_sig_all = info->signal_all,
	};
	u8 timeout = info->attr.timeout;

	if (id) {
		rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout,
				sizeof(timeout));
		u->qps[index] = rdma_create_qp(id, pd, &init) ? NULL : id->qp;
	} else {
		u->qps[index] = ibv_create_qp(pd, &init);
	}
	if (!u->qps[index])
		return rkp_errno();
	info->num = u->qps[index]->qp_num;
	info->max_send_wr = init.cap.max_send_wr;
	info->max_recv_wr = init.cap.max_recv_wr;
	info->max_send_sge = init.cap.max_send_sge;
	info->max_recv_sge = init.cap.max_recv_sge;
	info->max_inline = init.cap.max_inline_data;
	return 0;
}

static int st_modify_qp(struct rkp_st *st, u32 qp, int mask)
{
	const struct rkp_st_qp_attr *ours = &st->qps[qp].attr;
	struct user_st *u = to_user(st);
	struct ibv_qp_attr attr = {
		.qp_state = ours->state,
		.port_num = st->job->place.port,
		.pkey_index = st->job->place.pkey_index,
		.qkey = RKP_QKEY,
		.qp_access_flags = ours->access,
		.ah_attr = u->ah_attr,
		.path_mtu = IBV_MTU_256 + fls64(ours->mtu / 512),
		.dest_qp_num = ours->dest_qpn,
		.rq_psn = ours->psn,
		.sq_psn = ours->psn,
		.max_dest_rd_atomic = ours->max_dest_rd_atomic,
		.max_rd_atomic = ours->max_rd_atomic,
		.min_rnr_timer = ours->min_rnr_timer,
		.rnr_retry = ours->rnr_retry,
		.timeout = ours->timeout,
		.retry_cnt = ours->retry_cnt,
		.en_sqd_async_notify = mask & IBV_QP_EN_SQD_ASYNC_NOTIFY ? 1 : 0,
	};

	return to_errno(ibv_modify_qp(u->qps[qp], &attr, mask));
}

static int st_query_qp(struct rkp_st *st, u32 qp, struct rkp_st_qp_attr *ours)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr = {};
	int mask = 0, ret;

	for (u32 state = RKP_QPS_INIT; state <= RKP_QPS_RTS; state++)
		mask |= rkp_qp_attr_mask(st->qps[qp].transport, state);
	ret = ibv_query_qp(to_user(st)->qps[qp], &attr, mask, &init);
	*ours = (struct rkp_st_qp_attr){
		.state = attr.qp_state,
		.access = attr.qp_access_flags,
		.mtu = mtu_bytes(attr.path_mtu),
		.dest_qpn = attr.dest_qp_num,
		.max_rd_atomic = attr.max_rd_atomic,
		.max_dest_rd_atomic = attr.max_dest_rd_atomic,
		.min_rnr_timer = attr.min_rnr_timer,
		.retry_cnt = attr.retry_cnt,
		.rnr_retry = attr.rnr_retry,
		.sq_draining = attr.sq_draining,
	};
	return to_errno(ret);
}

static void build_send(struct user_st *u, u32 qp, const struct rkp_st_wr *wr,
		       struct ibv_send_wr *to)
{
	const struct rkp_st_mr *mr = &u->st.mrs[wr->mr];

	*to = (struct ibv_send_wr){
		.wr_id = wr->id,
		.next = wr->next ? to + 1 : NULL,
		.sg_list = (struct ibv_sge *)wr->sges,
		.num_sge = (int)wr->nr_sges,
		.opcode = (enum ibv_wr_opcode)wr->op,
		.send_flags = wr->flags,
	};
	if (rkp_st_has_imm(wr->op))
		to->imm_data = cpu_to_be32(wr->imm);
	else if (wr->op == ST_LOCAL_INV || wr->op == ST_SEND_INV)
		to->invalidate_rkey = wr->rkey;

	if (u->qps[qp]->qp_type == IBV_QPT_UD) {
		to->wr.ud.ah = u->ctx->ah;
		to->wr.ud.remote_qpn = u->st.qps[ST_B].num;
		to->wr.ud.remote_qkey = wr->qkey;
	} else if (wr->op == ST_REG) {
		to->bind_mw.mw = u->mw;
		to->bind_mw.rkey = wr->rkey;
		to->bind_mw.bind_info = (struct ibv_mw_bind_info){
			.mr = u->mrs[ST_REMOTE],
			.addr = mr->iova,
			.length = mr->length,
			.mw_access_flags = mr->access & ~ST_LOCAL_WRITE,
		};
	} else if (rkp_st_is_atomic(wr->op)) {
		to->wr.atomic.remote_addr = wr->remote_addr;
		to->wr.atomic.rkey = wr->rkey;
		to->wr.atomic.compare_add = wr->compare_add;
		to->wr.atomic.swap = wr->swap;
	} else {
		to->wr.rdma.remote_addr = wr->remote_addr;
		to->wr.rdma.rkey = wr->rkey;
	}
}

static int st_post_send(struct rkp_st *st, u32 qp, const struct rkp_st_wr *wr, int *bad)
{
	struct ibv_send_wr *bad_wr = NULL;
	struct user_st *u = to_user(st);
	int count = 0, ret;

	for (; wr; wr = wr->next)
		build_send(u, qp, wr, &u->sends[count++]);
	ret = ibv_post_send(u->qps[qp], u->sends, &bad_wr);
	/* The caller keeps the key of a type 2 MW, and providers name the MW by it. */
	for (int i = 0; i < count && !ret; i++)
		if (u->sends[i].opcode == IBV_WR_BIND_MW)
			u->mw->rkey = u->sends[i].bind_mw.rkey;
	for (*bad = count - 1; *bad >= 0 && bad_wr != &u->sends[*bad];)
		--*bad;
	return to_errno(ret);
}

static int st_post_recv(struct rkp_st *st, u32 qp, const struct rkp_st_wr *wr, int *bad)
{
	struct ibv_recv_wr *bad_wr = NULL;
	struct user_st *u = to_user(st);
	int count = 0, ret;

	for (; wr; wr = wr->next, count++)
		u->recvs[count] = (struct ibv_recv_wr){
			.wr_id = wr->id,
			.next = wr->next ? &u->recvs[count + 1] : NULL,
			.sg_list = (struct ibv_sge *)wr->sges,
			.num_sge = (int)wr->nr_sges,
		};
	if (qp == ST_THE_SRQ)
		ret = ibv_post_srq_recv(u->srq, u->recvs, &bad_wr);
	else
		ret = ibv_post_recv(u->qps[qp], u->recvs, &bad_wr);
	for (*bad = count - 1; *bad >= 0 && bad_wr != &u->recvs[*bad];)
		--*bad;
	return to_errno(ret);
}

static int st_reg_mr(struct rkp_st *st, u32 index)
{
	struct rkp_st_mr *info = &st->mrs[index];
	void *start = st->buffer + info->range.offset;
	struct user_st *u = to_user(st);

	if (!info->iova)
		info->iova = (uintptr_t)start;
	u->mrs[index] =
		ibv_reg_mr_iova2(u->ctx->pd, start, info->range.length, info->iova, info->access);
	if (!u->mrs[index])
		return rkp_errno();
	info->length = info->range.length;
	info->lkey = u->mrs[index]->lkey;
	info->rkey = u->mrs[index]->rkey;
	return 0;
}

static int st_alloc_mr(struct rkp_st *st, u32 index, u32 max_pages, bool gaps)
{
	struct user_st *u = to_user(st);

	u->mw = ibv_alloc_mw(u->ctx->pd, IBV_MW_TYPE_2);
	if (!u->mw)
		return rkp_errno();
	st->mrs[index].rkey = u->mw->rkey;
	return 0;
}

/* An MW has one range, which the WR that binds it gives to the device. */
static int st_map_mr(struct rkp_st *st, u32 index, const struct rkp_st_list *list, u32 page_size)
{
	st->mrs[index].iova = (uintptr_t)st->buffer + list->ranges->offset;
	st->mrs[index].length = list->ranges->length;
	return 1;
}

static int st_dereg_mr(struct rkp_st *st, u32 index)
{
	struct user_st *u = to_user(st);
	int ret = ibv_dereg_mr(u->mrs[index]);

	if (!ret)
		u->mrs[index] = NULL;
	return to_errno(ret);
}

static int st_cm(struct rkp_st *st, u32 index, enum rkp_st_cm_call call,
		 const struct rkp_st_cm_param *ours)
{
	struct rdma_conn_param param = {
		.private_data = ours->data,
		.private_data_len = ours->length,
		.responder_resources = ours->responder_resources,
		.initiator_depth = ours->initiator_depth,
		.retry_count = st->qps[index].attr.retry_cnt,
		.rnr_retry_count = st->qps[index].attr.rnr_retry,
	};
	struct user_st *u = to_user(st);
	struct rdma_cm_id *id = u->ids[index];
	int ret;

	switch (call) {
	case ST_CM_BIND:
		return id ? 0 : rkp_verbs_cm_create_id(u->ctx, &u->ids[index]);
	case ST_CM_LISTEN:
		ret = rdma_listen(id, RKP_CM_BACKLOG);
		break;
	case ST_CM_RESOLVE_ADDR:
		ret = rdma_resolve_addr(id, rdma_get_local_addr(id),
					rdma_get_local_addr(u->ids[ST_SPARE]), RESOLVE_MS);
		break;
	case ST_CM_RESOLVE_ROUTE:
		ret = rdma_resolve_route(id, RESOLVE_MS);
		break;
	case ST_CM_CONNECT:
		ret = rdma_connect(id, &param);
		break;
	case ST_CM_ACCEPT:
		ret = rdma_accept(id, &param);
		break;
	case ST_CM_REJECT:
		ret = rdma_reject(id, ours->data, ours->length);
		break;
	default:
		ret = rdma_disconnect(id);
	}
	return ret ? rkp_errno() : 0;
}

static void destroy_qp(struct user_st *u, u32 index)
{
	struct rdma_cm_id *id = index == ST_SPARE ? NULL : u->ids[index];

	if (u->qps[index] && id) {
		rdma_disconnect(id);
		rdma_destroy_qp(id);
	} else if (u->qps[index]) {
		ibv_destroy_qp(u->qps[index]);
	}
	if (id)
		rdma_destroy_id(id);
}

static void st_close(struct rkp_st *st)
{
	struct user_st *u = to_user(st);

	if (!u->ctx)
		return;
	/* A QP cannot be destroyed while an MW is bound to it. */
	if (u->mw)
		ibv_dealloc_mw(u->mw);
	/* On iWARP, an active id cannot disconnect until the passive one has answered or gone. */
	for (int i = ST_NR_QPS - 1; i >= 0; i--)
		destroy_qp(u, i);
	if (u->srq)
		ibv_destroy_srq(u->srq);
	if (u->ctx->ah)
		ibv_destroy_ah(u->ctx->ah);
	for (int i = 0; i < ST_NR_MRS; i++)
		if (u->mrs[i])
			ibv_dereg_mr(u->mrs[i]);
	for (int i = 0; i < ST_NR_QPS; i++)
		if (u->cqs[i])
			ibv_destroy_cq(u->cqs[i]);
	if (u->other_pd)
		ibv_dealloc_pd(u->other_pd);
	rkp_verbs_close_device(u->ctx);
	free(st->buffer);
}

static const struct rkp_st_verbs user_verbs = {
	.size = sizeof(struct user_st),
	.open = st_open,
	.close = st_close,
	.sleep = st_sleep,
	.create_cq = st_create_cq,
	.poll_cq = st_poll_cq,
	.req_notify_cq = st_req_notify_cq,
	.create_srq = st_create_srq,
	.modify_srq = st_modify_srq,
	.query_srq = st_query_srq,
	.create_ah = st_create_ah,
	.create_qp = st_create_qp,
	.modify_qp = st_modify_qp,
	.query_qp = st_query_qp,
	.post_send = st_post_send,
	.post_recv = st_post_recv,
	.reg_mr = st_reg_mr,
	.alloc_mr = st_alloc_mr,
	.map_mr = st_map_mr,
	.dereg_mr = st_dereg_mr,
	.cm = st_cm,
};

static struct rkp_job *job_of(struct rkp_handle *handle)
{
	return &container_of(handle, struct rkp_thread_job, handle)->job;
}

static struct rkp_handle *case_open(const struct rkp_st_case *c, const struct rkp_place *place,
				    u64 timeout_ns, struct rkp_err *err)
{
	struct rkp_ctx *ctx = rkp_nofail(calloc(1, sizeof(*ctx)));

	if (rkp_st_job_init(&ctx->base.job, c, &user_verbs, place, timeout_ns))
		rkp_nofail(NULL);
	ctx->base.container = ctx;
	if (!rkp_thread_launch(&ctx->base, err))
		return &ctx->base.handle;
	rkp_free(ctx->base.job.priv);
	free(ctx);
	return NULL;
}

static int case_status(struct rkp_handle *handle, struct rkp_status *status,
		       struct rkp_st_result *result)
{
	rkp_thread_get_status(handle, status);
	if (status->state >= RDMAKPERF_STATE_DONE)
		*result = *rkp_st_job_result(job_of(handle));
	return 0;
}

/* A thread that is stuck in the driver cannot be joined, so it keeps what it has. */
static void case_close(struct rkp_handle *handle)
{
	void *st = job_of(handle)->priv;
	struct rkp_status status;

	rkp_job_get_status(job_of(handle), &status);
	if (status.state != RDMAKPERF_STATE_STOPPED)
		return;
	rkp_thread_close(handle);
	rkp_free(st);
}

const struct rkp_case_ops rkp_verbs_case_ops = {
	.open = case_open,
	.status = case_status,
	.close = case_close,
};
