// SPDX-License-Identifier: GPL-2.0
/*
 * Draining a job's QPs before they are destroyed. This does what ib_drain_qp() does, but gives
 * up after a time: that call would wait for ever on a device that is gone, and on a bare CQ.
 */
#include "verbs/verbs.h"

#define MAX_DRAIN_NS NSEC_PER_SEC

/* Returns false if a marker could not be posted. Only the core's CQs need the receives drained. */
static bool post_markers(struct rkp_ctx *ctx, struct ib_qp *qp)
{
	struct ib_recv_wr recv = { .wr_cqe = &ctx->cq.own_cqe };
	union {
		struct ib_send_wr wr;
		struct ib_rdma_wr rdma;
		struct ib_ud_wr ud;
	} send;

	if (ctx->job.setup.drain_wrs && !ctx->srq) {
		if (ib_post_recv(qp, &recv, NULL))
			return false;
		ctx->cq.nr_own++;
	}

	memset(&send, 0, sizeof(send));
	send.wr.wr_cqe = &ctx->cq.own_cqe;
	send.wr.opcode = ctx->ah ? IB_WR_SEND : IB_WR_RDMA_WRITE;
	send.wr.send_flags = IB_SEND_SIGNALED;
	send.ud.ah = ctx->ah;
	if (ib_post_send(qp, &send.wr, NULL))
		return false;
	ctx->cq.nr_own++;
	return true;
}

/*
 * The callbacks of the core's CQs point into the job, and an I/O in flight holds what belongs
 * to its QP. Other QPs need no drain. We wait once for all of them, because there may be
 * thousands, and irdma takes 20 ms to flush a marker.
 *
 * Returns whether the CQ is known to hold no completion of the job.
 */
bool rkp_verbs_drain(struct rkp_ctx *ctx)
{
	u64 timeout_ns = min_t(u64, MAX_DRAIN_NS, ctx->job.spec.timeout_ns / 2);
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	bool drained = !ctx->srq;

	if (!ctx->connected)
		return true;
	for (u32 i = 0; i < ctx->job.setup.qps; i++) {
		if (!ctx->job.setup.drain_wrs && !rkp_verbs_ios_in_flight(ctx, i))
			continue;
		if (ib_modify_qp(ctx->qps[i], &attr, IB_QP_STATE) ||
		    !post_markers(ctx, ctx->qps[i]))
			drained = false;
		cond_resched();
	}
	return !rkp_cq_wait_own(&ctx->cq, timeout_ns, false) && drained;
}
