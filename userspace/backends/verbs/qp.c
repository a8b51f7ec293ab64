// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating QPs and connecting them by hand, on InfiniBand and RoCE. */
#include "backends/verbs/verbs.h"

/* As long as the kernel's own neighbour discovery tries by default. */
#define RESOLVE_NS (3 * NSEC_PER_SEC)

static u64 operations(const struct rkp_setup *setup)
{
	static const u64 flags[] = {
		[RKP_OP_SEND] = IBV_QP_EX_WITH_SEND,
		[RKP_OP_SEND_IMM] = IBV_QP_EX_WITH_SEND_WITH_IMM,
		[RKP_OP_WRITE] = IBV_QP_EX_WITH_RDMA_WRITE,
		[RKP_OP_WRITE_IMM] = IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM,
		[RKP_OP_READ] = IBV_QP_EX_WITH_RDMA_READ,
		[RKP_OP_SEND_INV] = IBV_QP_EX_WITH_SEND_WITH_INV,
		[RKP_OP_FADD] = IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
		[RKP_OP_CSWAP] = IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP,
	};
	u64 all = 0;

	for (size_t op = 0; op < ARRAY_SIZE(flags); op++)
		all |= setup->opcodes & BIT(op) ? flags[op] : 0;
	return all;
}

void rkp_qp_describe(struct rkp_ctx *ctx, struct ibv_qp_init_attr_ex *init)
{
	static const enum ibv_qp_type types[] = {
		[RDMAKPERF_TRANSPORT_RC] = IBV_QPT_RC,
		[RDMAKPERF_TRANSPORT_UC] = IBV_QPT_UC,
		[RDMAKPERF_TRANSPORT_UD] = IBV_QPT_UD,
	};
	const struct rkp_job *job = &ctx->base.job;

	*init = (struct ibv_qp_init_attr_ex){
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = ctx->pd,
		.send_cq = ctx->cq,
		.recv_cq = ctx->cq,
		.srq = ctx->srq,
		.cap = { job->setup.cap.max_send_wr, job->setup.cap.max_recv_wr,
			 job->setup.cap.max_send_sge, job->setup.cap.max_recv_sge,
			 job->spec.queue.inline_size },
		.qp_type = types[job->spec.conn.connection],
	};
	if (ctx->extended_qps) {
		init->comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		init->send_ops_flags = operations(&job->setup);
	}
}

static int create_qp(struct rkp_ctx *ctx, struct ibv_qp **qp)
{
	struct ibv_qp_init_attr_ex init;
	int ret;

	rkp_qp_describe(ctx, &init);
	*qp = ibv_create_qp_ex(ctx->context, &init);
	/* Only trying tells whether the provider has the newer calls. The first QP decides. */
	if (!*qp && ctx->extended_qps && !ctx->qps[0]) {
		ctx->extended_qps = false;
		rkp_qp_describe(ctx, &init);
		*qp = ibv_create_qp_ex(ctx->context, &init);
	}
	ctx->base.job.local.extended = ctx->extended_qps;
	if (!*qp)
		ret = rkp_errno();
	else
		ret = init.cap.max_inline_data < ctx->base.job.spec.queue.inline_size ? -EINVAL : 0;
	return rkp_job_end_step(&ctx->base.job, RDMAKPERF_STEP_CREATE_QP, ret);
}

/* rdma_cm makes its QPs late. This finds out at once if the device will refuse them. */
int rkp_qp_try(struct rkp_ctx *ctx)
{
	struct ibv_qp *qp;
	int ret = create_qp(ctx, &qp);

	if (qp)
		ibv_destroy_qp(qp);
	return ret;
}

static int find_address(struct rkp_ctx *ctx, struct ibv_port_attr *port)
{
	struct rkp_job *job = &ctx->base.job;
	union ibv_gid gid;

	if (ibv_query_port(ctx->context, job->place.port, port) ||
	    ibv_query_gid(ctx->context, job->place.port, (int)job->place.gid_index, &gid))
		return rkp_errno();
	job->local.address.lid = port->lid;
	memcpy(job->local.address.gid, gid.raw, sizeof(gid.raw));
	return 0;
}

int rkp_qps_open(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;

	if (rkp_job_end_step(job, RDMAKPERF_STEP_OPEN_DEVICE, find_address(ctx, &ctx->port)))
		return -ECANCELED;
	for (u32 i = 0; i < job->setup.qps; i++) {
		if (create_qp(ctx, &ctx->qps[i]))
			return -ECANCELED;
		job->local.qpns[i] = ctx->qps[i]->qp_num;
	}
	return 0;
}

static struct ibv_ah_attr describe_peer(const struct rkp_ctx *ctx, const struct rkp_address *peer)
{
	const struct rkp_job *job = &ctx->base.job;
	const u8 *dgid = peer->gid;
	struct ibv_ah_attr ah = {
		.grh.sgid_index = job->place.gid_index,
		.grh.hop_limit = job->spec.conn.hop_limit,
		.grh.traffic_class = job->spec.conn.tclass,
		.dlid = peer->lid,
		.sl = job->spec.conn.sl,
		.port_num = job->place.port,
	};

	memcpy(ah.grh.dgid.raw, dgid, sizeof(ah.grh.dgid.raw));
	/* Within an InfiniBand subnet the LID is enough. */
	ah.is_global =
		ctx->port.link_layer != IBV_LINK_LAYER_INFINIBAND ||
		(ctx->port.flags & IBV_QPF_GRH_REQUIRED) || job->place.gid_index ||
		memcmp(dgid, job->local.address.gid, sizeof(ah.grh.dgid.global.subnet_prefix)) != 0;
	return ah;
}

/*
 * Making an address handle resolves the peer's MAC, which tells an address that
 * does not answer from any other failure. The kernel waits a second each time.
 */
static int resolve_peer(struct rkp_ctx *ctx, struct ibv_ah_attr *attr)
{
	struct rkp_job *job = &ctx->base.job;
	u64 deadline = rkp_clock_ns() + min(RESOLVE_NS, job->spec.timeout_ns);
	struct ibv_ah *ah;

	do {
		ah = ibv_create_ah(ctx->pd, attr);
	} while (!ah && errno == ETIMEDOUT && !READ_ONCE(job->stop) &&
		 rkp_clock_ns() + NSEC_PER_SEC / 2 < deadline);
	if (!ah)
		return rkp_errno();
	if (job->spec.conn.connection == RDMAKPERF_TRANSPORT_UD)
		ctx->ah = ah;
	else
		ibv_destroy_ah(ah);
	return 0;
}

static int move_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	return -abs(ibv_modify_qp(qp, attr, IBV_QP_STATE | mask));
}

static int connect_qp(struct rkp_ctx *ctx, u32 index, const struct ibv_ah_attr *ah)
{
	const struct rkp_job *job = &ctx->base.job;
	struct ibv_qp *qp = ctx->qps[index];
	bool rc = qp->qp_type == IBV_QPT_RC, ud = qp->qp_type == IBV_QPT_UD;
	int init = IBV_QP_PKEY_INDEX | IBV_QP_PORT | (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	int rtr = ud ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	int rts = IBV_QP_SQ_PSN;
	struct ibv_qp_attr attr = {
		.port_num = job->place.port,
		.pkey_index = job->place.pkey_index,
		.qkey = RKP_QKEY,
		.qp_access_flags = rkp_access_flags(rkp_setup_qp_access(&job->setup)),
		.ah_attr = *ah,
		.path_mtu = IBV_MTU_256 + fls64(job->spec.conn.mtu / 512),
		.dest_qp_num = job->remote_qpns[index],
		.rq_psn = rkp_job_remote(job, index)->address.psn,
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
		rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		rts |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		       IBV_QP_MAX_QP_RD_ATOMIC;
	}
	ret = move_qp(qp, &attr, IBV_QPS_INIT, init);
	ret = ret ?: move_qp(qp, &attr, IBV_QPS_RTR, rtr);
	return ret ?: move_qp(qp, &attr, IBV_QPS_RTS, rts);
}

static int connect_peer(struct rkp_ctx *ctx, u32 peer)
{
	struct rkp_job *job = &ctx->base.job;
	struct ibv_ah_attr ah = describe_peer(ctx, &job->remotes[peer].address);
	u32 first = peer * job->spec.qps;
	int ret;

	rkp_job_set_error_peer(job, first);
	ret = rkp_job_end_step(job, RDMAKPERF_STEP_RESOLVE_ADDRESS, resolve_peer(ctx, &ah));
	for (u32 i = first; i < first + job->spec.qps && !ret; i++)
		ret = rkp_job_end_step(job, RDMAKPERF_STEP_CONNECT, connect_qp(ctx, i, &ah));
	return ret;
}

int rkp_qps_connect(struct rkp_ctx *ctx)
{
	int ret = 0;

	for (u32 peer = 0; peer < ctx->base.job.setup.peers && !ret; peer++)
		ret = connect_peer(ctx, peer);
	return ret;
}

void rkp_qps_destroy(struct rkp_ctx *ctx)
{
	for (u32 i = 0; ctx->qps && i < ctx->base.job.setup.qps && ctx->qps[i]; i++)
		ibv_destroy_qp(ctx->qps[i]);
	if (ctx->ah)
		ibv_destroy_ah(ctx->ah);
}
