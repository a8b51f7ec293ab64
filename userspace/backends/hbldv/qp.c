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

static int initialize(struct rkp_path *path, struct rkp_card_qp *queue)
{
	int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = path->base.job.place.port,
				    .qp_access_flags = IBV_ACCESS_REMOTE_WRITE };
	struct hbl_qp_setup setup = { .kind = HBL_QP_WRITES };
	u64 start_ns = rkp_clock_ns();
	int ret;

	do
		ret = -rkp_hbl.dv.modify_qp(queue->qp, &attr, mask, &setup);
	while (rkp_hbldv_try_again(path, ret, start_ns));
	return ret;
}

static int create(struct rkp_path *path, size_t index)
{
	const struct rkp_job *job = &path->base.job;
	struct ibv_qp_init_attr init = { .send_cq = path->cq.handle,
					 .recv_cq = path->cq.handle,
					 .cap = { path->slot_mask + 1, 1, 1, 1, 0 },
					 .qp_type = IBV_QPT_RC };
	u32 port = rkp_hardware_port(path->card, job->place.port);
	struct rkp_card_qp *queue = &path->queues[index];
	struct hbl_qp_info info = {};
	int ret;

	queue->qp = rkp_hbl.create_qp(path->card->pd, &init);
	if (!queue->qp)
		return rkp_hbl_errno();
	ret = initialize(path, queue) ?: -rkp_hbl.dv.query_qp(queue->qp, &info);
	queue->number = info.number;
	queue->doorbell = info.number | port << HBL_DOORBELL_PORT_SHIFT;
	queue->ids = path->ids + index * (path->slot_mask + 1);
	queue->control = index % RKP_NR_QUEUE_KINDS == RKP_CONTROL_QUEUE;
	queue->silent = !queue->control && job->layout.op == RKP_OP_WRITE;
	return ret;
}

/* Other jobs' numbers may lie between ours. */
static int index_numbers(struct rkp_path *path)
{
	struct rkp_conn_info *local = &path->base.job.local;
	u32 first = U32_MAX, last = 0;

	for (u32 i = 0; i < path->nr_queues; i++) {
		first = min(first, path->queues[i].number);
		last = max(last, path->queues[i].number);
	}
	if (last - first > NUMBER_MASK)
		return -ERANGE;
	path->first_number = first;
	path->nr_numbers = last - first + 1;
	path->by_number = rkp_calloc(path->nr_numbers, sizeof(struct rkp_card_qp *));
	if (!path->by_number)
		return -ENOMEM;
	local->address.psn = first;
	for (u32 i = 0; i < path->nr_queues; i++) {
		struct rkp_card_qp *queue = &path->queues[i];
		u32 place = queue->number - first;

		path->by_number[place] = queue;
		local->qpns[i / RKP_NR_QUEUE_KINDS] |= place << (queue->control * NUMBER_BITS);
	}
	return 0;
}

static void size_rings(struct rkp_path *path, u32 ring)
{
	path->slot_mask = ring - 1;
	path->posted_mask = (path->gaudi3 ? HBL_GAUDI3_WRITES_WRAP : ring) - 1;
	for (u32 slot = 0; slot < ring; slot++) {
		u32 index = (u8)slot << HBL_INDEX_SHIFT;

		path->stamps[slot].send = htole32((path->gaudi3 ? 0 : index) |
						  (slot % SLOTS_PER_ACK ? 0 : HBL_ASK_FOR_ACK));
		path->stamps[slot].receive = htole32(index);
	}
}

static int find_address(struct rkp_path *path)
{
	struct rkp_job *job = &path->base.job;
	union ibv_gid gid;

	if (rkp_hbl.query_gid(path->card->context, job->place.port, (int)job->place.gid_index,
			      &gid))
		return -EADDRNOTAVAIL;
	memcpy(job->local.address.gid, gid.raw, sizeof(gid.raw));
	job->local.address.token = path->card->token + job->place.port;
	return 0;
}

int rkp_hbldv_qps_open(struct rkp_path *path)
{
	struct rkp_job *job = &path->base.job;
	u32 count = job->layout.qps * RKP_NR_QUEUE_KINDS, ring = rkp_ring_entries(&job->spec);

	path->queues = rkp_calloc(count, sizeof(*path->queues));
	path->ids = rkp_calloc((size_t)count * ring, sizeof(*path->ids));
	path->stamps = rkp_calloc(ring, sizeof(*path->stamps));
	if (!path->queues || !path->ids || !path->stamps)
		return rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, -ENOMEM);
	size_rings(path, ring);
	path->nr_queues = count;
	for (u32 i = 0; i < path->nr_queues; i++)
		if (rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_QP, create(path, i)))
			return -ECANCELED;
	return rkp_job_end_step(job, RDMAKPERF_STEP_CREATE_QP,
				index_numbers(path) ?: find_address(path));
}

static int ready_to_receive(struct rkp_path *path, struct rkp_card_qp *queue,
			    const struct rkp_address *peer, u32 peer_number, u64 caps)
{
	const struct rkp_job *job = &path->base.job;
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

static int ready_to_send(struct rkp_path *path, struct rkp_card_qp *queue, u64 caps)
{
	const struct rkp_spec *spec = &path->base.job.spec;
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

static int connect_queue(struct rkp_path *path, struct rkp_card_qp *queue)
{
	struct rkp_job *job = &path->base.job;
	u32 qp = (queue - path->queues) / RKP_NR_QUEUE_KINDS;
	const struct rkp_address *peer = &rkp_job_remote(job, qp)->address;
	u32 place = job->remote_qpns[qp] >> (queue->control * NUMBER_BITS) & NUMBER_MASK;
	bool looped = peer->token == job->local.address.token;
	/* Gaudi 2 can loop only a whole port back, which is for an administrator to do. */
	u64 caps = looped && path->gaudi3 ? HBL_QP_LOOPBACK : 0;

	path->needs_mac_loopback |= looped && !path->gaudi3;
	/* This is where the driver looks the peer's MAC address up. */
	if (rkp_job_end_step(job, RDMAKPERF_STEP_RESOLVE_ADDRESS,
			     ready_to_receive(path, queue, peer, peer->psn + place, caps)))
		return -ECANCELED;
	return rkp_job_end_step(job, RDMAKPERF_STEP_CONNECT, ready_to_send(path, queue, caps));
}

int rkp_hbldv_qps_connect(struct rkp_path *path)
{
	for (u32 i = 0; i < path->nr_queues; i++)
		if (connect_queue(path, &path->queues[i]))
			return -ECANCELED;
	return 0;
}

void rkp_hbldv_qps_destroy(struct rkp_path *path)
{
	for (u32 i = 0; i < path->nr_queues; i++)
		if (path->queues[i].qp)
			rkp_hbl.destroy_qp(path->queues[i].qp);
	rkp_free(path->by_number);
	rkp_free(path->stamps);
	rkp_free(path->ids);
	rkp_free(path->queues);
}
