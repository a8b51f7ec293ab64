// SPDX-License-Identifier: GPL-2.0
/* Creating QPs and connecting them by hand, on InfiniBand and RoCE. */
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "verbs/verbs.h"

/* As long as the kernel's own neighbour discovery tries by default. */
#define RESOLVE_MS 3000
#define STOP_CHECK_MS 20

static void note_qp_event(struct ib_event *event, void *job)
{
	/* These two are part of an ordinary life. */
	if (event->event != IB_EVENT_COMM_EST && event->event != IB_EVENT_QP_LAST_WQE_REACHED)
		rkp_job_record_event(job, event->event);
}

void rkp_qp_describe(struct rkp_ctx *ctx, struct ib_qp_init_attr *init)
{
	static const enum ib_qp_type types[] = {
		[RDMAKPERF_TRANSPORT_RC] = IB_QPT_RC,
		[RDMAKPERF_TRANSPORT_UC] = IB_QPT_UC,
		[RDMAKPERF_TRANSPORT_UD] = IB_QPT_UD,
	};
	struct rkp_job *job = &ctx->job;

	*init = (struct ib_qp_init_attr){
		.event_handler = note_qp_event,
		.qp_context = job,
		.send_cq = ctx->cq,
		.recv_cq = ctx->cq,
		.cap.max_send_wr = job->setup.cap.max_send_wr,
		.cap.max_recv_wr = job->setup.cap.max_recv_wr,
		.cap.max_send_sge = job->setup.cap.max_send_sge,
		.cap.max_recv_sge = job->setup.cap.max_recv_sge,
		.cap.max_inline_data = job->spec.queue.inline_size,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = types[job->spec.conn.connection],
		.port_num = job->place.port,
		.srq = ctx->srq,
	};
	if (ctx->srq) {
		init->cap.max_recv_wr = 0;
		init->cap.max_recv_sge = 0;
	}
	/* So that the core keeps MRs for rdma_rw, on a device that needs them. */
	if (job->setup.io.rw_wrs)
		init->cap.max_rdma_ctxs =
			job->setup.areas[job->setup.io.area].slots *
			rdma_rw_mr_factor(ctx->ib, job->place.port, ctx->ios.slot_pages);
}

static int create_qp(struct rkp_ctx *ctx, struct ib_qp_init_attr *init, struct ib_qp **result)
{
	u32 inline_size = init->cap.max_inline_data;
	struct ib_qp *qp = ib_create_qp(ctx->pd, init);

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	*result = qp;
	return init->cap.max_inline_data < inline_size ? -EINVAL : 0;
}

/* rdma_cm makes its QPs late. This finds out at once if the device will refuse them. */
int rkp_qp_try(struct rkp_ctx *ctx)
{
	struct ib_qp_init_attr init;
	struct ib_qp *qp = NULL;
	int ret;

	rkp_qp_describe(ctx, &init);
	ret = create_qp(ctx, &init, &qp);
	if (qp)
		ib_destroy_qp(qp);
	return rkp_job_end_step(&ctx->job, RDMAKPERF_STEP_CREATE_QP, ret);
}

static int create_registrar(struct rkp_ctx *ctx)
{
	struct ib_qp_init_attr init;

	rkp_qp_describe(ctx, &init);
	init.qp_type = IB_QPT_RC;
	init.cap.max_send_wr = 1;
	init.cap.max_recv_wr = 1;
	init.cap.max_inline_data = 0;
	return create_qp(ctx, &init, &ctx->registrar);
}

static int find_address(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	const struct ib_gid_attr *sgid;
	struct ib_port_attr port;
	int ret = ib_query_port(ctx->ib, job->place.port, &port);

	if (ret)
		return ret;
	if (job->spec.conn.mtu > ib_mtu_enum_to_int(port.active_mtu) ||
	    job->spec.size > port.max_msg_sz)
		return -EMSGSIZE;
	sgid = rdma_get_gid_attr(ctx->ib, job->place.port, job->place.gid_index);
	if (IS_ERR(sgid))
		return PTR_ERR(sgid);
	ctx->sgid = sgid;
	job->local.address.lid = port.lid;
	memcpy(job->local.address.gid, sgid->gid.raw, sizeof(sgid->gid.raw));
	return 0;
}

int rkp_qps_open(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->job;
	struct ib_qp_init_attr init;

	if (rkp_job_end_step(job, RDMAKPERF_STEP_OPEN_DEVICE, find_address(ctx)))
		return -ECANCELED;
	for (u32 i = 0; i < job->setup.qps; i++) {
		rkp_qp_describe(ctx, &init);
		if (rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_QP,
				     create_qp(ctx, &init, &ctx->qps[i])))
			return -ECANCELED;
		job->local.qpns[i] = ctx->qps[i]->qp_num;
		cond_resched();
	}
	if (!job->setup.lossy)
		return 0;
	return rkp_job_end_step(job, RDMAKPERF_STEP_REGISTER_MEMORY, create_registrar(ctx));
}

struct resolution {
	struct rdma_dev_addr addr;
	struct completion done;
	int status;
};

static void resolved(int status, struct sockaddr *source, struct rdma_dev_addr *addr, void *context)
{
	struct resolution *resolution = context;

	resolution->status = status;
	complete(&resolution->done);
}

/* The core finds the peer's MAC only for user QPs. A NIC would send to zeros. */
static int resolve_mac(struct rkp_ctx *ctx, struct rdma_ah_attr *ah)
{
	struct resolution resolution = { .addr = { .net = ctx->net, .sgid_attr = ctx->sgid } };
	struct in6_addr *dgid = (struct in6_addr *)ah->grh.dgid.raw;
	struct sockaddr_in6 source, target;
	int ret;

	if (ctx->sgid->gid_type == IB_GID_TYPE_ROCE && rdma_link_local_addr(dgid)) {
		rdma_get_ll_mac(dgid, ah->roce.dmac);
		return 0;
	}
	rdma_gid2ip((struct sockaddr *)&source, &ctx->sgid->gid);
	rdma_gid2ip((struct sockaddr *)&target, &ah->grh.dgid);
	if (source.sin6_family != target.sin6_family)
		return -EAFNOSUPPORT;

	init_completion(&resolution.done);
	ret = rdma_resolve_ip(
		(struct sockaddr *)&source, (struct sockaddr *)&target, &resolution.addr,
		min_t(u64, RESOLVE_MS, div_u64(ctx->job.spec.timeout_ns, NSEC_PER_MSEC)), resolved,
		true, &resolution);
	if (ret)
		return ret;
	while (!wait_for_completion_timeout(&resolution.done, msecs_to_jiffies(STOP_CHECK_MS))) {
		if (READ_ONCE(ctx->job.stop)) {
			/* The callback has run, or never will, once this returns. */
			rdma_addr_cancel(&resolution.addr);
			return -ECANCELED;
		}
	}
	ether_addr_copy(ah->roce.dmac, resolution.addr.dst_dev_addr);
	return resolution.status;
}

static int describe_peer(struct rkp_ctx *ctx, const struct rkp_address *peer,
			 struct rdma_ah_attr *ah)
{
	const struct rkp_job *job = &ctx->job;
	u32 port = job->place.port;
	union ib_gid dgid;

	memcpy(dgid.raw, peer->gid, sizeof(dgid.raw));
	*ah = (struct rdma_ah_attr){ .type = rdma_ah_find_type(ctx->ib, port) };
	rdma_ah_set_port_num(ah, port);
	rdma_ah_set_sl(ah, job->spec.conn.sl);
	rdma_ah_set_dlid(ah, peer->lid);

	/* Within an InfiniBand subnet the LID is enough. */
	if (ah->type == RDMA_AH_ATTR_TYPE_ROCE || rdma_is_grh_required(ctx->ib, port) ||
	    job->place.gid_index ||
	    dgid.global.subnet_prefix != ctx->sgid->gid.global.subnet_prefix)
		rdma_ah_set_grh(ah, &dgid, 0, job->place.gid_index, job->spec.conn.hop_limit,
				job->spec.conn.tclass);
	return ah->type == RDMA_AH_ATTR_TYPE_ROCE ? resolve_mac(ctx, ah) : 0;
}

static int move_qp(struct ib_qp *qp, struct ib_qp_attr *attr, enum ib_qp_state state, int mask)
{
	attr->qp_state = state;
	return ib_modify_qp(qp, attr, IB_QP_STATE | mask);
}

static int connect_qp(struct rkp_ctx *ctx, struct ib_qp *qp, u32 peer_qpn, u32 peer_psn,
		      const struct rdma_ah_attr *ah)
{
	const struct rkp_job *job = &ctx->job;
	bool rc = qp->qp_type == IB_QPT_RC, ud = qp->qp_type == IB_QPT_UD;
	int init = IB_QP_PKEY_INDEX | IB_QP_PORT | (ud ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS);
	int rtr = ud ? 0 : IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;
	int rts = IB_QP_SQ_PSN;
	u32 access = qp == ctx->registrar ? 0 : rkp_setup_qp_access(&job->setup);
	struct ib_qp_attr attr = {
		.port_num = job->place.port,
		.pkey_index = job->place.pkey_index,
		.qkey = RKP_QKEY,
		.qp_access_flags = rkp_access_flags(access),
		.ah_attr = *ah,
		.path_mtu = ib_mtu_int_to_enum(job->spec.conn.mtu),
		.dest_qp_num = peer_qpn,
		.rq_psn = peer_psn,
		.sq_psn = job->local.address.psn,
		.max_dest_rd_atomic = job->spec.conn.outs,
		.max_rd_atomic = job->spec.conn.outs,
		.min_rnr_timer = RKP_MIN_RNR_TIMER,
		.rnr_retry = RKP_RNR_RETRY,
		.timeout = job->spec.conn.qp_timeout,
		.retry_cnt = job->spec.conn.retry_count,
	};
	int ret;

	if (rc) {
		rtr |= IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
		rts |= IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC;
	}
	ret = move_qp(qp, &attr, IB_QPS_INIT, init);
	ret = ret ?: move_qp(qp, &attr, IB_QPS_RTR, rtr);
	return ret ?: move_qp(qp, &attr, IB_QPS_RTS, rts);
}

static int create_ah(struct rkp_ctx *ctx, struct rdma_ah_attr *attr)
{
	struct ib_ah *ah = rdma_create_ah(ctx->pd, attr, RDMA_CREATE_AH_SLEEPABLE);

	if (IS_ERR(ah))
		return PTR_ERR(ah);
	ctx->ah = ah;
	return 0;
}

static int connect_peer(struct rkp_ctx *ctx, u32 peer)
{
	struct rkp_job *job = &ctx->job;
	const struct rkp_address *address = &job->remotes[peer].address;
	u32 first = peer * job->spec.qps;
	struct rdma_ah_attr ah;
	int ret = 0;

	rkp_job_set_error_peer(job, first);
	if (rkp_job_end_step(job, RDMAKPERF_STEP_RESOLVE_ADDRESS, describe_peer(ctx, address, &ah)))
		return -ECANCELED;
	for (u32 i = first; i < first + job->spec.qps && !ret && !READ_ONCE(job->stop); i++) {
		ret = connect_qp(ctx, ctx->qps[i], job->remote_qpns[i] & IB_QPN_MASK, address->psn,
				 &ah);
		cond_resched();
	}
	/* It only has to be in RTS, and never sends a packet. UC and UD have just one peer. */
	if (!ret && ctx->registrar)
		ret = connect_qp(ctx, ctx->registrar, ctx->registrar->qp_num, 0, &ah);
	if (!ret && job->spec.conn.connection == RDMAKPERF_TRANSPORT_UD)
		ret = create_ah(ctx, &ah);
	return rkp_job_end_step(job, RDMAKPERF_STEP_CONNECT, ret);
}

int rkp_qps_connect(struct rkp_ctx *ctx)
{
	int ret = 0;

	for (u32 peer = 0; peer < ctx->job.setup.peers && !ret; peer++)
		ret = connect_peer(ctx, peer);
	return ret;
}

/*
 * There is nothing to drain: completions carry a number and no pointer, and
 * only this thread polls. Once a QP is destroyed the device is done with its
 * memory.
 */
void rkp_qps_destroy(struct rkp_ctx *ctx)
{
	for (u32 i = 0; ctx->qps && i < ctx->job.setup.qps && ctx->qps[i]; i++) {
		ib_destroy_qp(ctx->qps[i]);
		cond_resched();
	}
	if (ctx->registrar)
		ib_destroy_qp(ctx->registrar);
	if (ctx->ah)
		rdma_destroy_ah(ctx->ah, RDMA_DESTROY_AH_SLEEPABLE);
	if (ctx->sgid)
		rdma_put_gid_attr(ctx->sgid);
}
