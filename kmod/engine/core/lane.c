// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating and destroying a lane, and recording what made one of its QPs fail. */
#include "engine/core/lane.h"

static unsigned int choose_mode(const struct rkp_spec *spec, const struct rkp_setup *setup)
{
	unsigned int mode = 0;

	if (setup->pattern == RKP_PATTERN_PING_PONG)
		mode |= RKP_MODE_PING_PONG;
	if (setup->pattern == RKP_PATTERN_REQUEST)
		mode |= RKP_MODE_REQUEST;
	if ((mode & RKP_MODE_LATENCY) && !setup->role.initiator)
		mode |= RKP_MODE_TARGET;
	if ((mode & RKP_MODE_LATENCY) && setup->qps == 1)
		mode |= RKP_MODE_ONE_QP;
	if (spec->bare && (mode & RKP_MODE_PING_PONG))
		mode |= RKP_MODE_BARE;
	/* A bare job sends immediates of 0, and does not look at those that arrive. */
	if (rkp_op_has_imm(setup->op) && !spec->bare)
		mode |= RKP_MODE_IMM;
	if (setup->basic.polls_memory)
		mode |= RKP_MODE_POLL_MEMORY;
	if (spec->verify)
		mode |= RKP_MODE_VERIFY;
	if (setup->lossy)
		mode |= RKP_MODE_LOSSY;
	/* A write with a send after it is rebuilt too, because prebuilt WRs are all alike. */
	if (rkp_spec_has_iov(spec) || setup->bounce_source || setup->bounce_sink ||
	    setup->basic.notify_sends)
		mode |= RKP_MODE_SG;
	if (setup->proto.wrs)
		mode |= RKP_MODE_PROTOCOL;
	return mode;
}

static u32 chain_length(const struct rkp_spec *spec, const struct rkp_setup *setup)
{
	if (setup->proto.post_singly)
		return 1;
	/* Responses, and the segments of a large message, share a post whatever the post list. */
	if (setup->proto.wrs)
		return max_t(u32, spec->queue.post_list, RKP_POLL_BATCH);
	return spec->queue.post_list * (setup->basic.notify_sends ? 2 : 1);
}

static u64 message_length(const struct rkp_spec *spec, const struct rkp_setup *setup)
{
	if (setup->role.receiver && rkp_op_is_send(setup->op))
		return setup->grh + spec->size;
	return setup->role.receiver && setup->basic.notify_sends ? 0 : U64_MAX;
}

/* In a flood, this is the part of a payload's key that does not depend on the sender. */
u64 rkp_lane_flood_target_key(const struct rkp_lane *lane, u32 rank, u32 qp)
{
	return rkp_payload_key(lane->spec.seed, rank, qp % lane->spec.qps);
}

static u64 payload_key(const struct rkp_lane *lane, u32 from_rank, u32 from_lane, u32 to_rank,
		       u32 qp)
{
	const struct rkp_spec *spec = &lane->spec;

	if (lane->setup.flood)
		return rkp_flood_key(rkp_lane_flood_target_key(lane, to_rank, qp), from_rank,
				     from_lane);
	return rkp_payload_key(spec->seed, from_rank, from_lane * spec->qps + qp % spec->qps);
}

static int init_qp(struct rkp_lane *lane, u32 index)
{
	const struct rkp_proto_ops *proto = lane->setup.proto.ops;
	const struct rkp_job *job = lane->job;
	const struct rkp_place *place = &job->place;
	struct rkp_peer_id peer = rkp_job_qp_peer(job, index);
	struct rkp_qp *qp = &lane->qps[index];

	*qp = (struct rkp_qp){
		.index = index,
		.remote_index = rkp_job_remote_qp_index(job, index),
		.active_side = rkp_job_is_active_side(job, index),
		.inject_target = !place->rank && !index,
		.region = &rkp_job_remote(job, index)->region,
		.iovs = lane->iovs,
		.source_key = payload_key(lane, place->rank, place->lane, peer.rank, index),
		.sink_key = payload_key(lane, peer.rank, peer.lane, place->rank, index),
		.recvs_consumed = lane->setup.cap.max_recv_wr,
		.done = true,
	};
	if (!proto->qp_state_size)
		return 0;
	qp->priv = rkp_calloc(1, proto->qp_state_size);
	if (!qp->priv)
		return -ENOMEM;
	return proto->init_qp ? proto->init_qp(lane, qp) : 0;
}

/**
 * rkp_lane_create() - allocate the engine's state for a job
 * @lane: zeroed; it needs rkp_lane_destroy() whatever the result
 * @job: the job
 * @ctx: the back end's state, which the engine only passes back
 * @ops: its data path
 *
 * Return: 0 or -ENOMEM.
 */
int rkp_lane_create(struct rkp_lane *lane, struct rkp_job *job, struct rkp_ctx *ctx,
		    const struct rkp_datapath_ops *ops)
{
	const struct rkp_setup *setup = &job->setup;
	const struct rkp_spec *spec = &job->spec;
	struct rkp_lane_tx *tx = &lane->tx;
	struct rkp_lane_rx *rx = &lane->rx;
	int ret;

	lane->job = job;
	lane->ctx = ctx;
	lane->ops = ops;
	lane->spec = *spec;
	lane->setup = *setup;
	lane->mode = choose_mode(spec, setup);
	lane->iovs[RKP_SOURCE] = rkp_spec_source_iov(spec);
	lane->iovs[RKP_SINK] = rkp_spec_sink_iov(spec);
	lane->message_step = setup->flood ? RKP_ROUND_STEP : RKP_MESSAGE_STEP;
	lane->clock.deadline_ns = U64_MAX;
	lane->clock.polls_per_read = 1;

	tx->nr_wrs = chain_length(spec, setup);
	tx->depth = spec->queue.tx_depth;
	tx->window = setup->basic.credits ? spec->queue.rx_depth : U64_MAX;
	tx->cycles_one_wr = setup->cycle > 1 && tx->nr_wrs == 1;
	tx->sends = rkp_calloc(tx->nr_wrs, ops->loop->send_size);
	tx->wrs = rkp_calloc(tx->nr_wrs, sizeof(*tx->wrs));
	tx->sges = rkp_calloc((size_t)tx->nr_wrs * setup->cap.max_send_sge, sizeof(*tx->sges));
	if (!tx->sends || !tx->wrs || !tx->sges)
		return -ENOMEM;

	rx->repost_at = rkp_setup_repost_at(setup);
	rx->by_write_imm = setup->role.receiver && setup->op == RKP_OP_WRITE_IMM;
	rx->length = message_length(spec, setup);
	rx->recvs = rkp_calloc(RKP_RECV_BATCH, ops->loop->recv_size);
	rx->sges = rkp_calloc((size_t)RKP_RECV_BATCH * setup->cap.max_recv_sge, sizeof(*rx->sges));
	lane->wcs = rkp_calloc(RKP_POLL_BATCH, ops->loop->wc_size);
	if (!rx->recvs || !rx->sges || !lane->wcs)
		return -ENOMEM;

	if (setup->areas[RKP_SOURCE].no_cpu_map || setup->areas[RKP_SINK].no_cpu_map) {
		lane->copy_buffer = rkp_calloc(1, RKP_COPY_BUFFER_BYTES);
		if (!lane->copy_buffer)
			return -ENOMEM;
	}

	if (setup->peak_marks) {
		lane->peak.capacity = setup->peak_marks;
		lane->peak.marks = rkp_calloc(setup->peak_marks, sizeof(*lane->peak.marks));
		if (!lane->peak.marks)
			return -ENOMEM;
	}

	lane->qps = setup->qps == 1 ? &lane->first : rkp_calloc(setup->qps, sizeof(*lane->qps));
	if (!lane->qps)
		return -ENOMEM;
	lane->latency.qp = lane->qps;
	for (u32 i = 0; i < setup->qps; i++) {
		ret = init_qp(lane, i);
		if (ret)
			return ret;
		rkp_cond_resched();
	}
	return 0;
}

void rkp_lane_destroy(struct rkp_lane *lane)
{
	for (u32 i = 0; lane->qps && i < lane->setup.qps && lane->qps[i].priv; i++) {
		if (lane->setup.proto.ops->destroy_qp)
			lane->setup.proto.ops->destroy_qp(&lane->qps[i]);
		rkp_free(lane->qps[i].priv);
		rkp_cond_resched();
	}
	if (lane->qps != &lane->first)
		rkp_free(lane->qps);
	rkp_free(lane->peak.marks);
	rkp_free(lane->copy_buffer);
	rkp_free(lane->wcs);
	rkp_free(lane->rx.sges);
	rkp_free(lane->rx.recvs);
	rkp_free(lane->tx.sges);
	rkp_free(lane->tx.wrs);
	rkp_free(lane->tx.sends);
}

int rkp_qp_fail(struct rkp_lane *lane, struct rkp_qp *qp, enum rdmakperf_cause cause, u32 code)
{
	struct rkp_error *error = &lane->job->error;

	rkp_job_set_error_peer(lane->job, qp->index);
	error->qp = qp->index % lane->spec.qps;
	error->posted = qp->posted;
	error->completed = qp->completed;
	error->received = qp->received;
	if (lane->setup.basic.credits)
		error->credits = qp->credited + lane->tx.window - qp->posted;
	else if (lane->setup.pdu.enabled)
		error->credits =
			lane->spec.queue.rx_depth - (qp->proto.tx_sent - qp->proto.tx_credited);
	return rkp_job_fail(lane->job, cause, code);
}

int rkp_qp_fail_check(struct rkp_lane *lane, struct rkp_qp *qp, enum rdmakperf_cause cause,
		      u64 number, u64 expected, u64 actual)
{
	struct rkp_error *error = &lane->job->error;

	error->message = number;
	error->expected = expected;
	error->actual = actual;
	return rkp_qp_fail(lane, qp, cause, 0);
}

int rkp_qp_fail_payload(struct rkp_lane *lane, struct rkp_qp *qp, u64 number,
			const struct rkp_mismatch *found)
{
	lane->job->error.offset = found->offset;
	return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_PAYLOAD, number, found->expected,
				 found->actual);
}

/* No device attribute says that an opcode is missing. Only the first post shows it. */
int rkp_qp_fail_post(struct rkp_lane *lane, struct rkp_qp *qp, int error)
{
	bool first = lane->mode & RKP_MODE_PROTOCOL ? !qp->proto.sq_tail : !qp->posted;

	if (first && (error == -EINVAL || error == -EOPNOTSUPP))
		return rkp_qp_fail(lane, qp, RDMAKPERF_CAUSE_REFUSED, -error);
	return rkp_qp_fail(lane, qp, RDMAKPERF_CAUSE_SYSTEM, -error);
}

int rkp_qp_fail_wc(struct rkp_lane *lane, struct rkp_qp *qp, u32 status, u32 vendor_error)
{
	/* The removal of a device fails whatever is in flight, but it is the real cause. */
	int ret = rkp_job_check_stop(lane->job);

	if (ret)
		return ret;
	lane->job->error.detail = vendor_error;
	return rkp_qp_fail(lane, qp, RDMAKPERF_CAUSE_COMPLETION, status);
}
