// SPDX-License-Identifier: GPL-2.0
/* Creating QPs, and connecting them without rdma_cm on InfiniBand and RoCE. */
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "engine/core/qp_attr.h"
#include "verbs/verbs.h"

/* Neighbour discovery gives up after this long by default. */
#define RESOLVE_MS 3000
#define STOP_CHECK_MS 20

static void qp_event(struct ib_event *event, void *job)
{
	/* These two events are not errors. */
	if (event->event != IB_EVENT_COMM_EST && event->event != IB_EVENT_QP_LAST_WQE_REACHED)
		rkp_job_record_event(job, event->event);
}

void rkp_verbs_qp_init_attr(struct rkp_ctx *ctx, struct ib_qp_init_attr *init)
{
	static const enum ib_qp_type types[] = {
		[RDMAKPERF_TRANSPORT_RC] = IB_QPT_RC,
		[RDMAKPERF_TRANSPORT_UC] = IB_QPT_UC,
		[RDMAKPERF_TRANSPORT_UD] = IB_QPT_UD,
	};
	struct rkp_job *job = &ctx->job;

	*init = (struct ib_qp_init_attr){
		.event_handler = qp_event,
		.qp_context = job,
		.send_cq = ctx->cq.ib,
		.recv_cq = ctx->cq.ib,
		.srq = ctx->srq,
		.cap.max_send_wr = job->setup.cap.max_send_wr + job->setup.drain_wrs,
		.cap.max_recv_wr = ctx->srq ? 0 : job->setup.cap.max_recv_wr + job->setup.drain_wrs,
		.cap.max_send_sge = job->setup.cap.max_send_sge,
		.cap.max_recv_sge = ctx->srq ? 0 : job->setup.cap.max_recv_sge,
		.cap.max_inline_data = job->spec.queue.inline_size,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = types[job->spec.conn.connection],
		.port_num = job->place.port,
	};
	/* The core then allocates MRs for rdma_rw, on a device that needs them. */
	if (job->setup.io.rw_wrs)
		init->cap.max_rdma_ctxs =
			rkp_setup_nr_commands(&job->setup) *
			rdma_rw_mr_factor(ctx->ibdev, job->place.port, ctx->io_pages);
}

static int create_qp(struct rkp_ctx *ctx, struct ib_qp_init_attr *init, struct ib_qp **qpp)
{
	u32 inline_size = init->cap.max_inline_data;
	struct ib_qp *qp = ib_create_qp(ctx->pd, init);

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	if (init->cap.max_inline_data < inline_size) {
		ib_destroy_qp(qp);
		return -EINVAL;
	}
	*qpp = qp;
	return 0;
}

/* rdma_cm creates its QPs only while connecting. This finds out now if the device will refuse. */
int rkp_verbs_qp_probe(struct rkp_ctx *ctx)
{
	struct ib_qp_init_attr init;
	struct ib_qp *qp = NULL;
	int ret;

	ctx->job.step = RDMAKPERF_STEP_CREATE_QP;
	rkp_verbs_qp_init_attr(ctx, &init);
	ret = create_qp(ctx, &init, &qp);
	if (qp)
		ib_destroy_qp(qp);
	return ret;
}

/* This also fills in the job's own address, and takes the reference in ctx->sgid. */
int rkp_verbs_query_port(struct rkp_ctx *ctx, struct ib_port_attr *port)
{
	struct rkp_job *job = &ctx->job;
	const struct ib_gid_attr *sgid;
	int ret;

	ret = ib_query_port(ctx->ibdev, job->place.port, port);
	if (ret)
		return ret;
	sgid = rdma_get_gid_attr(ctx->ibdev, job->place.port, job->place.gid_index);
	if (IS_ERR(sgid))
		return PTR_ERR(sgid);
	ctx->sgid = sgid;
	job->local.address.lid = port->lid;
	memcpy(job->local.address.gid, sgid->gid.raw, sizeof(sgid->gid.raw));
	return 0;
}

int rkp_verbs_qps_create(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	struct ib_qp_init_attr init;
	struct ib_port_attr port;
	int ret;

	job->step = RDMAKPERF_STEP_OPEN_DEVICE;
	ret = rkp_verbs_query_port(ctx, &port);
	if (ret)
		return ret;
	if (job->spec.conn.mtu > ib_mtu_enum_to_int(port.active_mtu) ||
	    job->spec.size > port.max_msg_sz)
		return -EMSGSIZE;

	job->step = RDMAKPERF_STEP_CREATE_QP;
	for (u32 i = 0; i < job->setup.qps; i++) {
		if (READ_ONCE(job->stop))
			return -ECANCELED;
		rkp_verbs_qp_init_attr(ctx, &init);
		ret = create_qp(ctx, &init, &ctx->qps[i]);
		if (ret)
			return ret;
		job->local.qpns[i] = ctx->qps[i]->qp_num;
		cond_resched();
	}
	if (ctx->qps[0]->qp_type == IB_QPT_RC)
		return 0;

	job->step = RDMAKPERF_STEP_REGISTER_MEMORY;
	rkp_verbs_qp_init_attr(ctx, &init);
	init.qp_type = IB_QPT_RC;
	init.cap.max_send_wr = 1;
	init.cap.max_recv_wr = 1;
	init.cap.max_inline_data = 0;
	return create_qp(ctx, &init, &ctx->reg_qp);
}

struct resolve_req {
	struct rdma_dev_addr addr;
	struct completion done;
	int status;
};

static void resolve_done(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *data)
{
	struct resolve_req *req = data;

	req->status = status;
	complete(&req->done);
}

/* The core resolves the MAC address only for user QPs. Without this, a NIC sends to zeros. */
static int resolve_dmac(struct rkp_ctx *ctx, struct rdma_ah_attr *ah)
{
	u32 ms = min_t(u64, RESOLVE_MS, div_u64(ctx->job.spec.timeout_ns, NSEC_PER_MSEC));
	struct resolve_req req = { .addr = { .net = ctx->net, .sgid_attr = ctx->sgid } };
	struct in6_addr *dgid = (struct in6_addr *)ah->grh.dgid.raw;
	struct sockaddr_in6 src, dst;
	int ret;

	if (ctx->sgid->gid_type == IB_GID_TYPE_ROCE && rdma_link_local_addr(dgid)) {
		rdma_get_ll_mac(dgid, ah->roce.dmac);
		return 0;
	}
	rdma_gid2ip((struct sockaddr *)&src, &ctx->sgid->gid);
	rdma_gid2ip((struct sockaddr *)&dst, &ah->grh.dgid);
	if (src.sin6_family != dst.sin6_family)
		return -EAFNOSUPPORT;

	init_completion(&req.done);
	ret = rdma_resolve_ip((struct sockaddr *)&src, (struct sockaddr *)&dst, &req.addr, ms,
			      resolve_done, true, &req);
	if (ret)
		return ret;
	while (!wait_for_completion_timeout(&req.done, msecs_to_jiffies(STOP_CHECK_MS))) {
		if (READ_ONCE(ctx->job.stop)) {
			/* Once this returns, the callback has run or never will. */
			rdma_addr_cancel(&req.addr);
			return -ECANCELED;
		}
	}
	ether_addr_copy(ah->roce.dmac, req.addr.dst_dev_addr);
	return req.status;
}

int rkp_verbs_init_ah_attr(struct rkp_ctx *ctx, const struct rkp_address *peer,
			   struct rdma_ah_attr *ah)
{
	const struct rkp_job *job = &ctx->job;
	u32 port = job->place.port;
	union ib_gid dgid;

	memcpy(dgid.raw, peer->gid, sizeof(dgid.raw));
	*ah = (struct rdma_ah_attr){ .type = rdma_ah_find_type(ctx->ibdev, port) };
	rdma_ah_set_port_num(ah, port);
	rdma_ah_set_sl(ah, job->spec.conn.sl);
	rdma_ah_set_dlid(ah, peer->lid);

	/* Within an InfiniBand subnet the LID is enough. */
	if (ah->type == RDMA_AH_ATTR_TYPE_ROCE || rdma_is_grh_required(ctx->ibdev, port) ||
	    job->place.gid_index ||
	    dgid.global.subnet_prefix != ctx->sgid->gid.global.subnet_prefix)
		rdma_ah_set_grh(ah, &dgid, 0, job->place.gid_index, job->spec.conn.hop_limit,
				job->spec.conn.tclass);
	if (ah->type != RDMA_AH_ATTR_TYPE_ROCE)
		return 0;
	return resolve_dmac(ctx, ah);
}

static int connect_qp(struct rkp_ctx *ctx, struct ib_qp *qp, u32 dest_qpn,
		      const struct rkp_address *peer, const struct rdma_ah_attr *ah)
{
	const struct rkp_job *job = &ctx->job;
	u32 access = qp == ctx->reg_qp ? 0 : rkp_setup_qp_access(&job->setup);
	u32 transport = qp == ctx->reg_qp ? RDMAKPERF_TRANSPORT_RC : job->spec.conn.connection;
	struct ib_qp_attr attr = {
		.port_num = job->place.port,
		.pkey_index = job->place.pkey_index,
		.qkey = RKP_QKEY,
		.qp_access_flags = rkp_access_flags(access),
		.ah_attr = *ah,
		.path_mtu = ib_mtu_int_to_enum(job->spec.conn.mtu),
		.dest_qp_num = dest_qpn,
		.rq_psn = peer->psn,
		.sq_psn = job->local.address.psn,
		.max_dest_rd_atomic = job->spec.conn.outs,
		.max_rd_atomic = rkp_max_rd_atomic(job, peer),
		.min_rnr_timer = RKP_MIN_RNR_TIMER,
		.rnr_retry = rkp_rnr_retry(job),
		.timeout = job->spec.conn.qp_timeout,
		.retry_cnt = job->spec.conn.retry_count,
	};
	int ret = 0;

	for (u32 state = RKP_QPS_INIT; state <= RKP_QPS_RTS && !ret; state++) {
		attr.qp_state = state;
		ret = ib_modify_qp(qp, &attr, rkp_qp_attr_mask(transport, state));
	}
	return ret;
}

int rkp_verbs_qps_connect(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	struct rdma_ah_attr ah_attr;
	struct ib_ah *ah;
	int ret;

	for (u32 i = 0; i < job->setup.qps; i++) {
		const struct rkp_address *peer = &rkp_job_remote(job, i)->address;

		if (READ_ONCE(job->stop))
			return -ECANCELED;
		/* The QPs to one peer are consecutive. */
		if (i % job->spec.qps == 0) {
			rkp_job_set_error_peer(job, i);
			job->step = RDMAKPERF_STEP_RESOLVE_ADDRESS;
			ret = rkp_verbs_init_ah_attr(ctx, peer, &ah_attr);
			if (ret)
				return ret;
		}
		job->step = RDMAKPERF_STEP_CONNECT;
		ret = connect_qp(ctx, ctx->qps[i], job->remote_qpns[i] & IB_QPN_MASK, peer,
				 &ah_attr);
		if (ret)
			return ret;
		cond_resched();
	}
	if (!ctx->reg_qp)
		return 0;

	/* UC and UD have only one peer. reg_qp must be in RTS, but never sends a packet. */
	ret = connect_qp(ctx, ctx->reg_qp, ctx->reg_qp->qp_num, &job->local.address, &ah_attr);
	if (ret || ctx->qps[0]->qp_type != IB_QPT_UD)
		return ret;
	ah = rdma_create_ah(ctx->pd, &ah_attr, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(ah))
		return PTR_ERR(ah);
	ctx->ah = ah;
	return 0;
}

/* Once a QP is destroyed, the device no longer accesses its memory. */
void rkp_verbs_qps_destroy(struct rkp_ctx *ctx)
{
	for (u32 i = 0; ctx->qps && i < ctx->job.setup.qps && ctx->qps[i]; i++) {
		ib_destroy_qp(ctx->qps[i]);
		cond_resched();
	}
	if (ctx->reg_qp)
		ib_destroy_qp(ctx->reg_qp);
	if (ctx->ah)
		rdma_destroy_ah(ctx->ah, RDMA_DESTROY_AH_SLEEPABLE);
	if (ctx->sgid)
		rdma_put_gid_attr(ctx->sgid);
}
