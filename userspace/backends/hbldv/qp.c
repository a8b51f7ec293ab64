// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Creating and connecting the hardware QPs. Each QPN that we give the peer packs two of them,
 * as offsets from the lowest. The lowest goes in the address's PSN, which a Gaudi does not use.
 */
#include "backends/hbldv/hbldv.h"

#define OFFSET_BITS 15
#define OFFSET_MASK (BIT(OFFSET_BITS) - 1)

/* The vendor's tests request an ACK this often, so that the window never waits for one. */
#define SLOTS_PER_ACK 64

/* The Ethernet driver uses priority 0. */
#define PRIORITY 1

/* Returns true, after a pause, if @ret may only mean that the last job's objects still exist. */
bool rkp_hbldv_should_retry(struct rkp_ctx *ctx, int ret, u64 start_ns)
{
	struct rkp_job *job = &ctx->base.job;

	/* Half of the time-out lets us report the cause before the owner gives up. */
	return (ret == -EBUSY || ret == -EAGAIN) && !READ_ONCE(job->stop) &&
	       rkp_hbldv_retry_until(start_ns + job->spec.timeout_ns / 2);
}

/* Verbs number the enabled ports from 1, but a doorbell needs the hardware's number. */
static u32 hardware_port(const struct rkp_card *card, u32 port)
{
	u64 mask = card->hardware_ports;

	while (--port)
		mask &= mask - 1;
	return __builtin_ctzll(mask);
}

static int create_qp(struct rkp_ctx *ctx, size_t index)
{
	const struct rkp_job *job = &ctx->base.job;
	int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	struct ibv_qp_init_attr init = {
		.send_cq = ctx->cq.handle,
		.recv_cq = ctx->cq.handle,
		.cap = { ctx->slot_mask + 1, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = job->place.port,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
	};
	struct hbl_qp_setup dv_attr = { .kind = HBL_QP_WRITES };
	struct rkp_hw_qp *hw = &ctx->hw_qps[index];
	u64 start_ns = rkp_clock_ns();
	struct hbl_qp_info info = {};
	int ret;

	hw->qp = rkp_hbl.create_qp(ctx->card->pd, &init);
	if (!hw->qp)
		return rkp_errno();
	do
		ret = -rkp_hbl.dv.modify_qp(hw->qp, &attr, mask, &dv_attr);
	while (rkp_hbldv_should_retry(ctx, ret, start_ns));
	if (ret)
		return ret;
	ret = -rkp_hbl.dv.query_qp(hw->qp, &info);
	if (ret)
		return ret;

	hw->qpn = info.number;
	hw->doorbell = hw->qpn | hardware_port(ctx->card, job->place.port)
					 << HBL_DOORBELL_PORT_SHIFT;
	hw->ids = ctx->ids + index * (ctx->slot_mask + 1);
	hw->control = index % RKP_HW_QP_KINDS == RKP_HW_QP_CONTROL;
	hw->drops_recv_cqes = !hw->control && job->setup.op == RKP_OP_WRITE;
	return 0;
}

int rkp_hbldv_qps_create(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	u32 count = job->setup.qps * RKP_HW_QP_KINDS, wq_size = rkp_hbldv_wq_size(&job->spec);
	u32 first = U32_MAX, last = 0;
	union ibv_gid gid;
	int ret;

	job->step = RDMAKPERF_STEP_ALLOC_MEMORY;
	ctx->hw_qps = rkp_calloc(count, sizeof(*ctx->hw_qps));
	ctx->ids = rkp_calloc((size_t)count * wq_size, sizeof(*ctx->ids));
	ctx->slot_bits = rkp_calloc(wq_size, sizeof(*ctx->slot_bits));
	if (!ctx->hw_qps || !ctx->ids || !ctx->slot_bits)
		return -ENOMEM;
	ctx->nr_hw_qps = count;
	ctx->slot_mask = wq_size - 1;
	ctx->posted_mask = (ctx->gaudi3 ? HBL_GAUDI3_WRITES_WRAP : wq_size) - 1;
	for (u32 slot = 0; slot < wq_size; slot++) {
		u32 index = (u8)slot << HBL_INDEX_SHIFT;

		ctx->slot_bits[slot].send = htole32((ctx->gaudi3 ? 0 : index) |
						    (slot % SLOTS_PER_ACK ? 0 : HBL_ASK_FOR_ACK));
		ctx->slot_bits[slot].receive = htole32(index);
	}

	job->step = RDMAKPERF_STEP_CREATE_QP;
	for (u32 i = 0; i < count; i++) {
		if (READ_ONCE(job->stop))
			return -ECANCELED;
		ret = create_qp(ctx, i);
		if (ret)
			return ret;
		first = min(first, ctx->hw_qps[i].qpn);
		last = max(last, ctx->hw_qps[i].qpn);
	}

	/* The QPNs of other jobs may lie between ours. */
	if (last - first > OFFSET_MASK)
		return -ERANGE;
	ctx->first_qpn = first;
	ctx->nr_qpns = last - first + 1;
	ctx->by_qpn = rkp_calloc(ctx->nr_qpns, sizeof(struct rkp_hw_qp *));
	if (!ctx->by_qpn)
		return -ENOMEM;
	for (u32 i = 0; i < count; i++) {
		struct rkp_hw_qp *hw = &ctx->hw_qps[i];
		u32 offset = hw->qpn - first;

		ctx->by_qpn[offset] = hw;
		job->local.qpns[i / RKP_HW_QP_KINDS] |= offset << (hw->control ? OFFSET_BITS : 0);
	}

	if (rkp_hbl.query_gid(ctx->card->context, job->place.port, (int)job->place.gid_index, &gid))
		return -EADDRNOTAVAIL;
	memcpy(job->local.address.gid, gid.raw, sizeof(gid.raw));
	job->local.address.psn = first;
	job->local.address.token = ctx->card->token + job->place.port;
	return 0;
}

static int connect_qp(struct rkp_ctx *ctx, struct rkp_hw_qp *hw, u32 qp)
{
	struct rkp_job *job = &ctx->base.job;
	const struct rkp_address *peer = &rkp_job_remote(job, qp)->address;
	u32 offset = job->remote_qpns[qp] >> (hw->control ? OFFSET_BITS : 0) & OFFSET_MASK;
	int rtr_mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
		       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	int rts_mask = IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		       IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
	struct ibv_qp_attr rtr = {
		.qp_state = IBV_QPS_RTR,
		/* The value for 8192 follows those of the standard sizes. */
		.path_mtu = IBV_MTU_256 + __builtin_ctz(job->spec.conn.mtu / 256),
		.dest_qp_num = peer->psn + offset,
		.max_dest_rd_atomic = 1,
		.ah_attr.is_global = true,
		.ah_attr.port_num = job->place.port,
		.ah_attr.sl = job->spec.conn.sl,
		.ah_attr.grh.sgid_index = job->place.gid_index,
		.ah_attr.grh.hop_limit = job->spec.conn.hop_limit,
		.ah_attr.grh.traffic_class = job->spec.conn.tclass,
	};
	struct ibv_qp_attr rts = {
		.qp_state = IBV_QPS_RTS,
		.timeout = job->spec.conn.qp_timeout,
		.retry_cnt = job->spec.conn.retry_count,
		.rnr_retry = RKP_RNR_RETRY,
		.max_rd_atomic = 1,
	};
	struct hbl_qp_setup dv_attr = {};
	struct hbl_qp_info info = {};
	int ret;

	/* Gaudi 2 can loop back only a whole port, which an administrator must do. */
	if (peer->token == job->local.address.token) {
		if (ctx->gaudi3)
			dv_attr.caps = HBL_QP_LOOPBACK;
		else
			ctx->needs_mac_loopback = true;
	}

	/* The driver resolves the peer's MAC address in the transition to RTR. */
	job->step = RDMAKPERF_STEP_RESOLVE_ADDRESS;
	memcpy(rtr.ah_attr.grh.dgid.raw, peer->gid, sizeof(peer->gid));
	ret = -rkp_hbl.dv.modify_qp(hw->qp, &rtr, rtr_mask, &dv_attr);
	if (ret)
		return ret;

	job->step = RDMAKPERF_STEP_CONNECT;
	dv_attr.priority = PRIORITY;
	dv_attr.lag_size = 1;
	ret = -rkp_hbl.dv.modify_qp(hw->qp, &rts, rts_mask, &dv_attr);
	if (ret)
		return ret;
	ret = -rkp_hbl.dv.query_qp(hw->qp, &info);
	if (ret)
		return ret;
	hw->send_ring = info.send_ring;
	hw->receive_ring = info.receive_ring;
	return info.send_ring && info.receive_ring ? 0 : -ENXIO;
}

int rkp_hbldv_qps_connect(struct rkp_ctx *ctx)
{
	ctx->writes_may_arrive = true;
	for (u32 i = 0; i < ctx->nr_hw_qps; i++) {
		int ret;

		if (READ_ONCE(ctx->base.job.stop))
			return -ECANCELED;
		ret = connect_qp(ctx, &ctx->hw_qps[i], i / RKP_HW_QP_KINDS);
		if (ret)
			return ret;
	}
	return 0;
}

void rkp_hbldv_qps_destroy(struct rkp_ctx *ctx)
{
	for (u32 i = 0; i < ctx->nr_hw_qps; i++)
		if (ctx->hw_qps[i].qp)
			rkp_hbl.destroy_qp(ctx->hw_qps[i].qp);
	rkp_free(ctx->by_qpn);
	rkp_free(ctx->slot_bits);
	rkp_free(ctx->ids);
	rkp_free(ctx->hw_qps);
}
