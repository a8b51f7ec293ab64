/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Handling completions. This is part of the template that engine/loop/loop.h describes. */
#ifndef RKP_ENGINE_LOOP_COMPLETE_H
#define RKP_ENGINE_LOOP_COMPLETE_H

#include "engine/loop/patterns.h"

static __always_inline int rkp_poll_batch(struct rkp_lane *lane, struct rkp_wc *wcs,
					  unsigned int mode)
{
	/* With one message in flight, looking for a second completion only delays the first. */
	int count = rkp_poll_cq(lane->ctx, wcs, mode & RKP_MODE_ONE_QP ? 1 : RKP_POLL_BATCH);

	if (unlikely(count < 0))
		rkp_job_fail(lane->job, RDMAKPERF_CAUSE_SYSTEM, -count);
	return count;
}

static __always_inline bool rkp_is_message(const struct rkp_lane *lane,
					   const struct rkp_completion *wc)
{
	return wc->is_write_imm ? lane->rx.by_write_imm : wc->length == lane->rx.length;
}

/*
 * Returns whether a good receive is a message of the test, with the immediate @imm if it needs one.
 * Each condition decodes it anew, so that a field is loaded only where it is compared.
 */
static __always_inline bool rkp_recv_is_right(const struct rkp_lane *lane, const struct rkp_wc *raw,
					      u32 imm, unsigned int mode)
{
	if (rkp_wc_decode(raw).is_write_imm ? !lane->rx.by_write_imm :
					      rkp_wc_decode(raw).length != lane->rx.length)
		return false;
	if (!(mode & RKP_MODE_IMM))
		return true;
	return likely(rkp_wc_decode(raw).has_immediate) &&
	       likely(be32_to_cpu(rkp_wc_decode(raw).immediate) == imm);
}

static __always_inline int rkp_recv_message(struct rkp_lane *lane, struct rkp_qp *qp,
					    const struct rkp_completion *wc, unsigned int mode)
{
	u32 slot = rkp_wr_id_number(wc->id);
	int ret;

	if ((mode & RKP_MODE_LOSSY) && !rkp_lossy_accept(lane, qp, slot, wc->immediate))
		return rkp_post_recvs(lane, qp);
	if (mode & RKP_MODE_IMM) {
		ret = rkp_check_imm(lane, qp, wc);
		if (unlikely(ret))
			return ret;
		/* If none can be lost, this count follows from that of the messages. */
		if ((mode & RKP_MODE_LOSSY) && rkp_is_measured(lane, qp->received))
			lane->counters.immediates++;
	}
	if (mode & RKP_MODE_REBUILD) {
		ret = rkp_basic_recv_done(lane, qp, slot);
		if (unlikely(ret))
			return ret;
	}

	qp->received++;
	if (mode & RKP_MODE_PING_PONG)
		return rkp_pattern_step(lane, qp, mode);
	qp->last_recv_slot = slot;
	if (unlikely(rkp_credit_is_due(lane, qp)))
		return rkp_control_send_due(lane, qp);
	return 0;
}

/* A plain write causes no completion at its target, which must poll the last byte instead. */
static __always_inline int rkp_poll_memory(struct rkp_lane *lane, unsigned int mode)
{
	struct rkp_qp *qp = rkp_current_qp(lane, mode);

	if (!rkp_has_marker(lane, qp, qp->received, mode))
		return 0;
	if (mode & RKP_MODE_LOSSY)
		rkp_lossy_note_payload(lane, qp);
	qp->received++;
	lane->progressed = true;
	if ((mode & RKP_MODE_TARGET) && !(mode & RKP_MODE_ONE_QP))
		lane->latency.qp = rkp_lane_next_qp(lane, qp);
	return rkp_pattern_step(lane, qp, mode);
}

static noinline int rkp_recv_control(struct rkp_lane *lane, struct rkp_qp *qp, u32 length,
				     __be32 imm)
{
	/* A write that has arrived since the last poll must not be counted as lost. */
	if (lane->setup.lossy && lane->setup.basic.polls_memory) {
		int ret = rkp_poll_memory(lane, lane->mode);

		if (ret)
			return ret;
	}
	return rkp_control_recv(lane, qp, length, imm);
}

static noinline int rkp_recv_pdu(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_wc *raw)
{
	struct rkp_completion wc = rkp_wc_decode(raw);

	return rkp_proto_recv(lane, qp, &wc);
}

static noinline int rkp_complete_control(struct rkp_lane *lane, struct rkp_qp *qp,
					 const struct rkp_wc *raw)
{
	struct rkp_completion wc = rkp_wc_decode(raw);

	if (rkp_wr_id_number(wc.id) == RKP_PROOF_RECV)
		return rkp_control_recv_proof(lane, qp, &wc);
	return rkp_control_send_done(lane, qp, wc.id);
}

static noinline int rkp_complete_in_error(struct rkp_lane *lane, struct rkp_qp *qp,
					  const struct rkp_wc *raw)
{
	struct rkp_completion wc = rkp_wc_decode(raw);

	return rkp_qp_fail_wc(lane, qp, wc.status, wc.vendor_error);
}

static __always_inline int rkp_complete(struct rkp_lane *lane, const struct rkp_wc *raw,
					unsigned int mode)
{
	struct rkp_completion wc = rkp_wc_decode(raw);
	struct rkp_qp *qp = &lane->first;
	u32 count;

	if (!(mode & RKP_MODE_ONE_QP)) {
		/* The id indexes an array, and a driver under test is not to be trusted. */
		if (unlikely(rkp_wr_id_qp(wc.id) >= lane->setup.qps))
			return rkp_job_fail(lane->job, RDMAKPERF_CAUSE_SYSTEM, EPROTO);
		qp = &lane->qps[rkp_wr_id_qp(wc.id)];
	}
	if (unlikely(wc.status))
		return rkp_complete_in_error(lane, qp, raw);

	if (rkp_wr_id_kind(wc.id) == RKP_WR_RECV) {
		qp->recvs_consumed++;
		lane->progressed = true;
		if (mode & RKP_MODE_PROTOCOL)
			return rkp_recv_pdu(lane, qp, raw);
		if (likely(rkp_is_message(lane, &wc)))
			return rkp_recv_message(lane, qp, &wc, mode);
		return rkp_recv_control(lane, qp, wc.length, wc.immediate);
	}
	if (unlikely(rkp_wr_id_kind(wc.id) != RKP_WR_DATA))
		return rkp_complete_control(lane, qp, raw);

	count = rkp_wr_id_number(wc.id);
	if (mode & RKP_MODE_PROTOCOL)
		return rkp_proto_send_done(lane, qp, count);
	if ((mode & RKP_MODE_REBUILD) && lane->setup.op == RKP_OP_READ) {
		int ret = rkp_basic_reads_done(lane, qp, count);

		if (ret)
			return ret;
	}
	if ((mode & RKP_MODE_PACED) && !(mode & RKP_MODE_LATENCY))
		rkp_pace_add_samples(lane, qp, count);
	qp->completed += count;
	lane->progressed = true;
	return rkp_pattern_step(lane, qp, mode);
}

/*
 * In a plain bandwidth test, most completions are good messages on the same QP as the one
 * before. This handles a run of those among the @more after the receive @raw, and returns its
 * length. It stops at any other completion, and at one that makes a credit due.
 */
static __always_inline u32 rkp_complete_recv_batch(struct rkp_lane *lane, const struct rkp_wc *raw,
						   u32 more, unsigned int mode)
{
	u64 id = rkp_wc_decode(raw).id;
	struct rkp_qp *qp = &lane->qps[rkp_wr_id_qp(id)];
	u32 expected = rkp_immediate(qp->sink_key, qp->received), count;
	const struct rkp_wc *next = raw + 1, *end;

	if (rkp_credit_is_due(lane, qp))
		return 0;
	end = next + min_t(u64, more, qp->granted + lane->setup.credit_batch - qp->received - 1);
	for (; next < end; next++, expected += RKP_IMMEDIATE_STEP) {
		/* The lower half of an id is the kind and the QP. */
		if ((u32)rkp_wc_decode(next).id != (u32)id || rkp_wc_decode(next).status ||
		    !rkp_recv_is_right(lane, next, expected, mode))
			break;
	}
	count = next - raw - 1;
	if (count)
		qp->last_recv_slot = rkp_wr_id_number(rkp_wc_decode(next - 1).id);
	qp->received += count;
	qp->recvs_consumed += count;
	return count;
}

/* Handles @count completions, which must be 1 or more. */
static __always_inline int rkp_complete_all(struct rkp_lane *lane, const struct rkp_wc *raw,
					    u32 count, unsigned int mode)
{
	for (;; raw++) {
		int ret = rkp_complete(lane, raw, mode);

		if (unlikely(ret))
			return ret;
		if (!(mode & ~RKP_MODE_IMM) && count > 1 &&
		    rkp_wr_id_kind(rkp_wc_decode(raw).id) == RKP_WR_RECV) {
			u32 run = rkp_complete_recv_batch(lane, raw, count - 1, mode);

			raw += run;
			count -= run;
		}
		if (!--count)
			break;
	}
	if (mode & RKP_MODE_PROTOCOL)
		return rkp_proto_flush(lane);
	return 0;
}

#endif /* RKP_ENGINE_LOOP_COMPLETE_H */
