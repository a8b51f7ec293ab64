// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The null device, which completes whatever is posted and simulates the peer. */
#include "engine/null/null.h"

static void cq_push(struct rkp_ctx *ctx, struct rkp_completion wc)
{
	ctx->cq[ctx->cq_tail++ & ctx->cq_mask].decoded = wc;
}

static void peer_send_control(struct rkp_ctx *ctx, u32 qp, u32 length)
{
	ctx->peers[qp].recvs--;
	cq_push(ctx,
		(struct rkp_completion){ .id = rkp_wr_id(RKP_WR_RECV, qp, 0), .length = length });
}

static __always_inline struct rkp_completion peer_send_message(struct rkp_ctx *ctx, u32 qp)
{
	const struct rkp_lane *lane = &ctx->lane;
	struct rkp_null_peer *peer = &ctx->peers[qp];

	peer->recvs--;
	return (struct rkp_completion){
		.id = rkp_wr_id(RKP_WR_RECV, qp, 0),
		.length = lane->spec.size,
		.immediate = cpu_to_be32(rkp_immediate(lane->qps[qp].sink_key, peer->sent++)),
		.has_immediate = lane->mode & RKP_MODE_IMM,
		.is_write_imm = lane->rx.by_write_imm,
	};
}

static void peer_write_marker(struct rkp_ctx *ctx, u32 qp)
{
	u8 *slot = ctx->areas[RKP_SINK] + (size_t)qp * ctx->lane.setup.areas[RKP_SINK].stride;

	slot[ctx->lane.spec.size - 1] = rkp_marker(ctx->peers[qp].sent++);
}

static void peer_receive(struct rkp_ctx *ctx, u32 qp, u32 messages)
{
	const struct rkp_setup *setup = &ctx->lane.setup;
	struct rkp_null_peer *peer = &ctx->peers[qp];

	peer->received += messages;
	if (setup->pattern == RKP_PATTERN_PING_PONG && setup->role.initiator) {
		if (setup->basic.polls_memory)
			peer_write_marker(ctx, qp);
		else
			cq_push(ctx, peer_send_message(ctx, qp));
	}
	while (setup->basic.credits && peer->received - peer->credited >= setup->credit_batch) {
		peer->credited += setup->credit_batch;
		peer_send_control(ctx, qp, setup->control_length);
	}
}

int rkp_post_send(struct rkp_ctx *ctx, u32 qp, struct rkp_send_wr *first)
{
	bool is_data = rkp_wr_id_kind(first->id) == RKP_WR_DATA;
	struct rkp_null_peer *peer = &ctx->peers[qp];
	u32 count = 0;

	for (const struct rkp_send_wr *send = first; send; send = send->next, count++)
		if (send->flags & RKP_NULL_SIGNALED)
			cq_push(ctx, (struct rkp_completion){ .id = send->id });

	if (is_data) {
		peer_receive(ctx, qp, count);
	} else if (!peer->handshake_done || first->length == RKP_BARRIER_LENGTH) {
		peer->handshake_done = true;
		peer_send_control(ctx, qp, first->length);
	}
	return 0;
}

int rkp_post_recv(struct rkp_ctx *ctx, u32 qp, struct rkp_recv_wr *first)
{
	struct rkp_null_peer *peer = &ctx->peers[qp];

	for (const struct rkp_recv_wr *recv = first; recv; recv = recv->next)
		peer->recvs++;
	if (!peer->handshake_done && !ctx->lane.qps[qp].active_side) {
		peer->handshake_done = true;
		peer_send_control(ctx, qp, ctx->lane.setup.control_length);
	}
	return 0;
}

/* The target sleeps until it is told how much the real initiator sent, and then gets that much. */
static bool wait_for_total(struct rkp_ctx *ctx)
{
	struct rkp_job *job = ctx->lane.job;
	u32 extra;
	u64 each;

	if (rkp_job_wait_owner(job, RDMAKPERF_STATE_SENT))
		return false;
	each = div_u64_rem(job->peer_sent, job->setup.qps, &extra);
	for (u32 qp = 0; qp < job->setup.qps; qp++)
		ctx->peers[qp].to_send = qp < extra ? each + 1 : each;
	ctx->total_known = true;
	return true;
}

/* A ping-pong's messages come on each QP in turn, and each only once the last is answered. */
static int peer_send_ping(struct rkp_ctx *ctx, struct rkp_wc *wc)
{
	u32 qp = ctx->sending_qp;
	struct rkp_null_peer *peer = &ctx->peers[qp];

	if (peer->sent == peer->to_send || peer->sent != peer->received)
		return 0;
	ctx->sending_qp = qp + 1 == ctx->lane.setup.qps ? 0 : qp + 1;
	if (ctx->lane.setup.basic.polls_memory) {
		peer_write_marker(ctx, qp);
		return 0;
	}
	wc->decoded = peer_send_message(ctx, qp);
	return 1;
}

static int peer_send_burst(struct rkp_ctx *ctx, struct rkp_wc *wcs, int max)
{
	u32 qp = ctx->sending_qp;
	struct rkp_null_peer *peer = &ctx->peers[qp];
	int count = min_t(u64, peer->to_send - peer->sent, min_t(u32, max, peer->recvs));

	for (int i = 0; i < count; i++)
		wcs[i].decoded = peer_send_message(ctx, qp);
	if (peer->sent == peer->to_send && qp + 1 < ctx->lane.setup.qps)
		ctx->sending_qp++;
	return count;
}

int rkp_poll_cq(struct rkp_ctx *ctx, struct rkp_wc *wcs, int max)
{
	int count = min_t(u32, max, ctx->cq_tail - ctx->cq_head);

	for (int i = 0; i < count; i++)
		wcs[i] = ctx->cq[ctx->cq_head++ & ctx->cq_mask];
	if (count || !ctx->lane.phase.serving || (!ctx->total_known && !wait_for_total(ctx)))
		return count;
	if (ctx->lane.setup.pattern == RKP_PATTERN_PING_PONG)
		return peer_send_ping(ctx, wcs);
	return peer_send_burst(ctx, wcs, max);
}
