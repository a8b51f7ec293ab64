// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A job's QPs. The peer learns their numbers as pairs, one for each QP of the
 * engine. They count from the PSN of the address, which a Gaudi has no use for.
 */
#include "backends/hbldv/hbldv.h"

#define NUMBER_BITS 15
#define NUMBER_MASK (BIT(NUMBER_BITS) - 1)

/* The vendor's tests ask for an ACK in these slots, so a window never waits for one. */
#define SLOTS_PER_ACK 64

/* 0 is Ethernet's. */
#define PRIORITY 1

static int initialize(struct rkp_ctx *ctx, struct rkp_card_qp *queue)
{
	int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = ctx->base.job.place.port,
				    .qp_access_flags = IBV_ACCESS_REMOTE_WRITE };
	struct hbl_qp_setup setup = { .kind = HBL_QP_WRITES };
	u64 start_ns = rkp_clock_ns();
	int ret;

	do
		ret = -rkp_hbl.dv.modify_qp(queue->qp, &attr, mask, &setup);
	while (rkp_hbldv_try_again(ctx, ret, start_ns));
	return ret;
}

static int create(struct rkp_ctx *ctx, size_t index)
{
	const struct rkp_job *job = &ctx->base.job;
	struct ibv_qp_init_attr init = { .send_cq = ctx->cq.handle,
					 .recv_cq = ctx->cq.handle,
					 .cap = { ctx->slot_mask + 1, 1, 1, 1, 0 },
					 .qp_type = IBV_QPT_RC };
	u32 port = rkp_hardware_port(ctx->card, job->place.port);
	struct rkp_card_qp *queue = &ctx->queues[index];
	struct hbl_qp_info info = {};
	int ret;

	queue->qp = rkp_hbl.create_qp(ctx->card->pd, &init);
	if (!queue->qp)
		return rkp_hbl_errno();
	ret = initialize(ctx, queue) ?: -rkp_hbl.dv.query_qp(queue->qp, &info);
	queue->number = info.number;
	queue->doorbell = info.number | port << HBL_DOORBELL_PORT_SHIFT;
	queue->ids = ctx->ids + index * (ctx->slot_mask + 1);
	queue->control = index % RKP_NR_QUEUE_KINDS == RKP_CONTROL_QUEUE;
	queue->silent = !queue->control && job->setup.op == RKP_OP_WRITE;
	return ret;
}

/* Other jobs' numbers may lie between ours. */
static int index_numbers(struct rkp_ctx *ctx)
{
	struct rkp_conn_info *local = &ctx->base.job.local;
	u32 first = U32_MAX, last = 0;

	for (u32 i = 0; i < ctx->nr_queues; i++) {
		first = min(first, ctx->queues[i].number);
		last = max(last, ctx->queues[i].number);
	}
	if (last - first > NUMBER_MASK)
		return -ERANGE;
	ctx->first_number = first;
	ctx->nr_numbers = last - first + 1;
	ctx->by_number = rkp_calloc(ctx->nr_numbers, sizeof(struct rkp_card_qp *));
	if (!ctx->by_number)
		return -ENOMEM;
	local->address.psn = first;
	for (u32 i = 0; i < ctx->nr_queues; i++) {
		struct rkp_card_qp *queue = &ctx->queues[i];
		u32 place = queue->number - first;

		ctx->by_number[place] = queue;
		local->qpns[i / RKP_NR_QUEUE_KINDS] |= place << (queue->control * NUMBER_BITS);
	}
	return 0;
}

static void size_rings(struct rkp_ctx *ctx, u32 ring)
{
	ctx->slot_mask = ring - 1;
	ctx->posted_mask = (ctx->gaudi3 ? HBL_GAUDI3_WRITES_WRAP : ring) - 1;
	for (u32 slot = 0; slot < ring; slot++) {
		u32 index = (u8)slot << HBL_INDEX_SHIFT;

		ctx->stamps[slot].send = htole32((ctx->gaudi3 ? 0 : index) |
						 (slot % SLOTS_PER_ACK ? 0 : HBL_ASK_FOR_ACK));
		ctx->stamps[slot].receive = htole32(index);
	}
}

static int find_address(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	union ibv_gid gid;

	if (rkp_hbl.query_gid(ctx->card->context, job->place.port, (int)job->place.gid_index, &gid))
		return -EADDRNOTAVAIL;
	memcpy(job->local.address.gid, gid.raw, sizeof(gid.raw));
	job->local.address.token = ctx->card->token + job->place.port;
	return 0;
}

int rkp_hbldv_qps_open(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	u32 count = job->setup.qps * RKP_NR_QUEUE_KINDS, ring = rkp_ring_entries(&job->spec);

	ctx->queues = rkp_calloc(count, sizeof(*ctx->queues));
	ctx->ids = rkp_calloc((size_t)count * ring, sizeof(*ctx->ids));
	ctx->stamps = rkp_calloc(ring, sizeof(*ctx->stamps));
	if (!ctx->queues || !ctx->ids || !ctx->stamps)
		return rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, -ENOMEM);
	size_rings(ctx, ring);
	ctx->nr_queues = count;
	for (u32 i = 0; i < ctx->nr_queues; i++)
		if (rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_QP, create(ctx, i)))
			return -ECANCELED;
	return rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_QP,
				index_numbers(ctx) ?: find_address(ctx));
}

static int ready_to_receive(struct rkp_ctx *ctx, struct rkp_card_qp *queue,
			    const struct rkp_address *peer, u32 peer_number, u64 caps)
{
	const struct rkp_job *job = &ctx->base.job;
	int mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		/* 8192 follows on from the standard sizes. */
		.path_mtu = IBV_MTU_256 + __builtin_ctz(job->spec.conn.mtu / 256),
		.dest_qp_num = peer_number,
		.max_dest_rd_atomic = 1,
		.ah_attr = { .is_global = true,
			     .port_num = job->place.port,
			     .sl = job->spec.conn.sl,
			     .grh = { .sgid_index = job->place.gid_index,
				      .hop_limit = job->spec.conn.hop_limit,
				      .traffic_class = job->spec.conn.tclass } },
	};
	struct hbl_qp_setup setup = { .caps = caps };

	memcpy(attr.ah_attr.grh.dgid.raw, peer->gid, sizeof(peer->gid));
	return -rkp_hbl.dv.modify_qp(queue->qp, &attr, mask, &setup);
}

static int ready_to_send(struct rkp_ctx *ctx, struct rkp_card_qp *queue, u64 caps)
{
	const struct rkp_spec *spec = &ctx->base.job.spec;
	int mask = IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		   IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS,
				    .timeout = spec->conn.qp_timeout,
				    .retry_cnt = spec->conn.retry_count,
				    .rnr_retry = RKP_RNR_RETRY,
				    .max_rd_atomic = 1 };
	struct hbl_qp_setup setup = { .caps = caps, .priority = PRIORITY, .lag_size = 1 };
	struct hbl_qp_info info = {};
	int ret = rkp_hbl.dv.modify_qp(queue->qp, &attr, mask, &setup) ?:
			  rkp_hbl.dv.query_qp(queue->qp, &info);

	if (ret)
		return -ret;
	queue->send_ring = info.send_ring;
	queue->receive_ring = info.receive_ring;
	return info.send_ring && info.receive_ring ? 0 : -ENXIO;
}

static int connect_queue(struct rkp_ctx *ctx, struct rkp_card_qp *queue)
{
	struct rkp_job *job = &ctx->base.job;
	u32 qp = (queue - ctx->queues) / RKP_NR_QUEUE_KINDS;
	const struct rkp_address *peer = &rkp_job_remote(job, qp)->address;
	u32 place = job->remote_qpns[qp] >> (queue->control * NUMBER_BITS) & NUMBER_MASK;
	bool looped = peer->token == job->local.address.token;
	/* Gaudi 2 can loop only a whole port back, which is for an administrator to do. */
	u64 caps = looped && ctx->gaudi3 ? HBL_QP_LOOPBACK : 0;

	ctx->needs_mac_loopback |= looped && !ctx->gaudi3;
	/* This is where the driver looks the peer's MAC address up. */
	if (rkp_job_end_step(job, RDMAKPERF_STEP_RESOLVE_ADDRESS,
			     ready_to_receive(ctx, queue, peer, peer->psn + place, caps)))
		return -ECANCELED;
	return rkp_job_end_step(job, RDMAKPERF_STEP_CONNECT, ready_to_send(ctx, queue, caps));
}

int rkp_hbldv_qps_connect(struct rkp_ctx *ctx)
{
	for (u32 i = 0; i < ctx->nr_queues; i++)
		if (connect_queue(ctx, &ctx->queues[i]))
			return -ECANCELED;
	return 0;
}

void rkp_hbldv_qps_destroy(struct rkp_ctx *ctx)
{
	for (u32 i = 0; i < ctx->nr_queues; i++)
		if (ctx->queues[i].qp)
			rkp_hbl.destroy_qp(ctx->queues[i].qp);
	rkp_free(ctx->by_number);
	rkp_free(ctx->stamps);
	rkp_free(ctx->ids);
	rkp_free(ctx->queues);
}
