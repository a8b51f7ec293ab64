// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating QPs, and connecting them without rdma_cm on InfiniBand and RoCE. */
#include "backends/verbs/verbs.h"
#include "engine/core/qp_attr.h"

/* Neighbour discovery gives up after this long by default. */
#define RESOLVE_NS (3 * NSEC_PER_SEC)

void rkp_verbs_qp_init_attr(struct rkp_ctx *ctx, struct ibv_qp_init_attr_ex *init)
{
	static const enum ibv_qp_type types[] = {
		[RDMAKPERF_TRANSPORT_RC] = IBV_QPT_RC,
		[RDMAKPERF_TRANSPORT_UC] = IBV_QPT_UC,
		[RDMAKPERF_TRANSPORT_UD] = IBV_QPT_UD,
	};
	static const u64 send_ops[] = {
		[RKP_OP_SEND] = IBV_QP_EX_WITH_SEND,
		[RKP_OP_SEND_IMM] = IBV_QP_EX_WITH_SEND_WITH_IMM,
		[RKP_OP_WRITE] = IBV_QP_EX_WITH_RDMA_WRITE,
		[RKP_OP_WRITE_IMM] = IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM,
		[RKP_OP_READ] = IBV_QP_EX_WITH_RDMA_READ,
		[RKP_OP_SEND_INV] = IBV_QP_EX_WITH_SEND_WITH_INV,
		[RKP_OP_FADD] = IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
		[RKP_OP_CSWAP] = IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP,
	};
	const struct rkp_job *job = &ctx->base.job;

	*init = (struct ibv_qp_init_attr_ex){
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = ctx->pd,
		.send_cq = ctx->cq,
		.recv_cq = ctx->cq,
		.srq = ctx->srq,
		.cap.max_send_wr = job->setup.cap.max_send_wr,
		.cap.max_recv_wr = job->setup.cap.max_recv_wr,
		.cap.max_send_sge = job->setup.cap.max_send_sge,
		.cap.max_recv_sge = job->setup.cap.max_recv_sge,
		.cap.max_inline_data = job->spec.queue.inline_size,
		.qp_type = types[job->spec.conn.connection],
	};
	if (!ctx->extended_qps)
		return;
	init->comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	for (size_t op = 0; op < ARRAY_SIZE(send_ops); op++)
		if (job->setup.opcodes & BIT(op))
			init->send_ops_flags |= send_ops[op];
}

/* If *@qp is set, the caller destroys it even after an error. */
static int create_qp(struct rkp_ctx *ctx, struct ibv_qp **qp)
{
	struct rkp_job *job = &ctx->base.job;
	struct ibv_qp_init_attr_ex init;

	job->step = RDMAKPERF_STEP_CREATE_QP;
	rkp_verbs_qp_init_attr(ctx, &init);
	*qp = ibv_create_qp_ex(ctx->context, &init);
	/* No attribute says whether the provider has ibv_wr_*(), so the first QP decides. */
	if (!*qp && ctx->extended_qps && !ctx->qps[0]) {
		ctx->extended_qps = false;
		rkp_verbs_qp_init_attr(ctx, &init);
		*qp = ibv_create_qp_ex(ctx->context, &init);
	}
	job->local.extended = ctx->extended_qps;
	if (!*qp)
		return rkp_errno();
	return init.cap.max_inline_data < job->spec.queue.inline_size ? -EINVAL : 0;
}

/* rdma_cm creates its QPs only while connecting. This finds out now if the device will refuse. */
int rkp_verbs_qp_probe(struct rkp_ctx *ctx)
{
	struct ibv_qp *qp;
	int ret = create_qp(ctx, &qp);

	if (qp)
		ibv_destroy_qp(qp);
	return ret;
}

/* Fills in ctx->port and the job's own address. */
int rkp_verbs_query_port(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	union ibv_gid gid;

	if (ibv_query_port(ctx->context, job->place.port, &ctx->port) ||
	    ibv_query_gid(ctx->context, job->place.port, (int)job->place.gid_index, &gid))
		return rkp_errno();
	job->local.address.lid = ctx->port.lid;
	memcpy(job->local.address.gid, gid.raw, sizeof(gid.raw));
	return 0;
}

int rkp_verbs_qps_create(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	int ret;

	job->step = RDMAKPERF_STEP_OPEN_DEVICE;
	ret = rkp_verbs_query_port(ctx);
	if (ret)
		return ret;

	for (u32 i = 0; i < job->setup.qps; i++) {
		if (READ_ONCE(job->stop))
			return -ECANCELED;
		ret = create_qp(ctx, &ctx->qps[i]);
		if (ret)
			return ret;
		job->local.qpns[i] = ctx->qps[i]->qp_num;
	}
	return 0;
}

/* Fills in @attr. With @keep, as for UD, the AH itself is left in ctx->ah. */
int rkp_verbs_create_ah(struct rkp_ctx *ctx, const struct rkp_address *peer, bool keep,
			struct ibv_ah_attr *attr)
{
	const struct rkp_job *job = &ctx->base.job;
	u64 deadline = rkp_clock_ns() + min(RESOLVE_NS, job->spec.timeout_ns);
	struct ibv_ah *ah;

	*attr = (struct ibv_ah_attr){
		.grh.sgid_index = job->place.gid_index,
		.grh.hop_limit = job->spec.conn.hop_limit,
		.grh.traffic_class = job->spec.conn.tclass,
		.dlid = peer->lid,
		.sl = job->spec.conn.sl,
		.port_num = job->place.port,
	};
	memcpy(attr->grh.dgid.raw, peer->gid, sizeof(peer->gid));
	/* Within an InfiniBand subnet the LID is enough. */
	attr->is_global = ctx->port.link_layer != IBV_LINK_LAYER_INFINIBAND ||
			  (ctx->port.flags & IBV_QPF_GRH_REQUIRED) || job->place.gid_index ||
			  memcmp(peer->gid, job->local.address.gid,
				 sizeof(attr->grh.dgid.global.subnet_prefix)) != 0;

	/*
	 * Creating an AH resolves the peer's MAC address, so an unreachable peer fails in a step
	 * of its own. The kernel waits for a second on each try.
	 */
	do {
		ah = ibv_create_ah(ctx->pd, attr);
	} while (!ah && errno == ETIMEDOUT && !READ_ONCE(job->stop) &&
		 rkp_clock_ns() + NSEC_PER_SEC / 2 < deadline);
	/* Only UD needs an AH, so a provider that has no UD may have none. */
	if (!ah)
		return errno == EOPNOTSUPP && !keep ? 0 : rkp_errno();
	if (keep)
		ctx->ah = ah;
	else
		ibv_destroy_ah(ah);
	return 0;
}

static int connect_qp(struct rkp_ctx *ctx, struct ibv_qp *qp, u32 dest_qpn,
		      const struct rkp_address *peer, const struct ibv_ah_attr *ah)
{
	const struct rkp_job *job = &ctx->base.job;
	struct ibv_qp_attr attr = {
		.port_num = job->place.port,
		.pkey_index = job->place.pkey_index,
		.qkey = RKP_QKEY,
		.qp_access_flags = rkp_access_flags(rkp_setup_qp_access(&job->setup)),
		.ah_attr = *ah,
		.path_mtu = IBV_MTU_256 + fls64(job->spec.conn.mtu / 512),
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
		ret = ibv_modify_qp(qp, &attr, rkp_qp_attr_mask(job->spec.conn.connection, state));
	}
	/* Providers disagree on the sign of an error. */
	return -abs(ret);
}

int rkp_verbs_qps_connect(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	struct ibv_ah_attr ah_attr;
	int ret;

	for (u32 i = 0; i < job->setup.qps; i++) {
		const struct rkp_address *peer = &rkp_job_remote(job, i)->address;

		if (READ_ONCE(job->stop))
			return -ECANCELED;
		/* The QPs to one peer are consecutive. */
		if (i % job->spec.qps == 0) {
			rkp_job_set_error_peer(job, i);
			job->step = RDMAKPERF_STEP_RESOLVE_ADDRESS;
			ret = rkp_verbs_create_ah(ctx, peer, ctx->qps[0]->qp_type == IBV_QPT_UD,
						  &ah_attr);
			if (ret)
				return ret;
		}
		job->step = RDMAKPERF_STEP_CONNECT;
		ret = connect_qp(ctx, ctx->qps[i], job->remote_qpns[i], peer, &ah_attr);
		if (ret)
			return ret;
	}
	return 0;
}

void rkp_verbs_qps_destroy(struct rkp_ctx *ctx)
{
	for (u32 i = 0; ctx->qps && i < ctx->base.job.setup.qps && ctx->qps[i]; i++)
		ibv_destroy_qp(ctx->qps[i]);
	if (ctx->ah)
		ibv_destroy_ah(ctx->ah);
}
