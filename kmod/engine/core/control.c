// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Control messages are sends on the test's own QPs, which differ from its messages in length.
 *
 * On RC they carry nothing, because iWARP has no immediates. The first in each direction is
 * the handshake. Each later one is a batch of credits, unless it has the length of a barrier.
 *
 * If the test sends inline data, the handshake is the proof that engine/core/proof.c describes.
 *
 * On UC and UD any of them may be lost, so each carries a running count as its immediate. A
 * credit request says how many messages were posted. The target counts those that have not
 * arrived as lost, and sends a credit update with the same count. The handshake is a request
 * for 0 messages, and its update.
 */
#include "engine/core/buffers.h"
#include "engine/core/control.h"
#include "engine/proto/bare.h"

#define CREDIT_REQUEST BIT(31)
#define COUNT_MASK (CREDIT_REQUEST - 1)

/* A request is repeated with exponential back-off, up to this many timer ticks. */
#define MAX_BACKOFF_TICKS 32

/* If a target cannot detect a loss, it gets requests, but at least this many messages apart. */
#define MIN_REQUEST_INTERVAL 64

static bool has_room(const struct rkp_lane *lane, const struct rkp_qp *qp)
{
	return qp->control.in_flight < lane->setup.control_wrs;
}

static int post_wr(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_wr *wr)
{
	int ret = lane->ops->loop->post_control(lane, wr);

	if (ret && wr->inlined)
		return rkp_qp_fail_post(lane, qp, ret);
	if (ret)
		return rkp_qp_fail(lane, qp, RDMAKPERF_CAUSE_SYSTEM, -ret);
	qp->control.in_flight++;
	return 0;
}

static int send_control(struct rkp_lane *lane, struct rkp_qp *qp, u32 length, u32 value)
{
	struct rkp_wr wr = {
		.id = rkp_wr_id(RKP_WR_CONTROL, qp->index, 0),
		.op = lane->setup.lossy ? RKP_OP_SEND_IMM : RKP_OP_SEND,
		.qp = qp->index,
		.area = RKP_SCRATCH,
		.length = length,
		.imm = lane->setup.lossy ? cpu_to_be32(value) : 0,
	};

	if (lane->setup.proof_length && !qp->control.proof_sent) {
		qp->control.proof_sent = true;
		rkp_proof_build(lane, &wr);
	}
	return post_wr(lane, qp, &wr);
}

/* On RC, this only ever starts the handshake. */
int rkp_control_request_credits(struct rkp_lane *lane, struct rkp_qp *qp)
{
	qp->control.posted_at_request = qp->posted;
	return send_control(lane, qp, lane->setup.control_length,
			    CREDIT_REQUEST | (qp->posted & COUNT_MASK));
}

/* Each undetected loss narrows the window. A request in time keeps it from closing. */
int rkp_control_request_if_due(struct rkp_lane *lane, struct rkp_qp *qp)
{
	u32 interval = max_t(u32, lane->spec.queue.rx_depth, MIN_REQUEST_INTERVAL);

	if (qp->posted - qp->control.posted_at_request < interval || !has_room(lane, qp))
		return 0;
	return rkp_control_request_credits(lane, qp);
}

/* Asks whether a QP's messages have been delivered: by a credit request, or by a flush read. */
int rkp_control_confirm_delivery(struct rkp_lane *lane, struct rkp_qp *qp)
{
	const struct rkp_wr flush = {
		.id = rkp_wr_id(RKP_WR_FLUSH, qp->index, 0),
		.op = RKP_OP_READ,
		.qp = qp->index,
		.area = RKP_SCRATCH,
		/* siw would answer an empty read with the stale SGE of its last send. */
		.length = 1,
		.remote_addr = qp->region->flush_addr,
		.rkey = qp->region->flush_rkey,
	};

	if (qp->control.closing || !has_room(lane, qp))
		return 0;
	qp->control.closing = true;
	if (lane->setup.lossy)
		return rkp_control_request_credits(lane, qp);
	return post_wr(lane, qp, &flush);
}

/* Sends the barrier and the credits that are due, as far as the send queue has room. */
int rkp_control_send_due(struct rkp_lane *lane, struct rkp_qp *qp)
{
	const struct rkp_setup *setup = &lane->setup;
	struct rkp_qp_control *control = &qp->control;
	int ret;

	/* The receives are posted before the credit that promises them. */
	ret = lane->ops->loop->post_recvs(lane, qp);
	if (ret)
		return ret;
	if (lane->spec.bare) {
		rkp_bare_arrived(lane, qp);
		return 0;
	}
	if (control->barrier_due && has_room(lane, qp)) {
		control->barrier_due = false;
		ret = send_control(lane, qp, RKP_BARRIER_LENGTH, 0);
		if (ret)
			return ret;
	}
	while (has_room(lane, qp) &&
	       (control->update_due || (setup->basic.credits && rkp_credit_is_due(lane, qp)))) {
		qp->granted = setup->lossy ? qp->received : qp->granted + setup->credit_batch;
		control->update_due = false;
		ret = send_control(lane, qp, setup->control_length, qp->granted & COUNT_MASK);
		if (ret)
			return ret;
	}
	return 0;
}

int rkp_control_send_done(struct rkp_lane *lane, struct rkp_qp *qp, u64 id)
{
	int ret;

	qp->control.in_flight--;
	if (rkp_wr_id_kind(id) == RKP_WR_FLUSH)
		qp->control.flushed = true;
	ret = rkp_control_send_due(lane, qp);
	if (ret)
		return ret;
	return lane->ops->loop->step(lane, qp);
}

/* Every message before @number that has not arrived is lost. */
static void skip_lost(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	u64 first_measured = max_t(u64, qp->received, lane->spec.warmup);
	u64 missing = number - qp->received;

	qp->received = number;
	if (lane->setup.pattern == RKP_PATTERN_PING_PONG && !lane->setup.role.initiator) {
		/* The answers are skipped too. The initiator counts the round trip as lost. */
		qp->posted += missing;
		qp->completed += missing;
		lane->latency.qp = rkp_lane_next_qp(lane, qp);
	} else if (number > first_measured) {
		lane->counters.lost += number - first_measured;
	}
}

static void recv_credit_request(struct rkp_lane *lane, struct rkp_qp *qp, u32 count)
{
	u32 missing = (count - qp->received) & COUNT_MASK;
	u32 excess = (qp->received - count) & COUNT_MASK;
	u32 rx_depth = lane->spec.queue.rx_depth;

	/* Messages that were counted as lost have arrived after all, and been counted again. */
	if (rkp_mode_is_unnumbered(lane->mode) && excess &&
	    excess <= min_t(u64, qp->received, rx_depth)) {
		qp->received -= excess;
		lane->counters.lost -= min_t(u64, lane->counters.lost, excess);
		missing = 0;
	}
	/* Later messages have overtaken this request. */
	if (missing > rx_depth)
		return;
	/* An answer that waits for room in the send queue would arrive after it was given up. */
	if (lane->setup.pattern == RKP_PATTERN_PING_PONG && qp->posted != qp->received)
		return;
	if (missing)
		skip_lost(lane, qp, qp->received + missing);
	qp->control.update_due = true;
}

static void recv_credit_update(struct rkp_lane *lane, struct rkp_qp *qp, u32 count)
{
	u64 credited = qp->credited + ((count - qp->credited) & COUNT_MASK);

	if (credited > qp->posted)
		return;
	qp->credited = credited;
	if (lane->setup.pattern == RKP_PATTERN_PING_PONG && credited > qp->received) {
		skip_lost(lane, qp, credited);
		lane->latency.sent_ns = 0;
	}
}

static int recv_control(struct rkp_lane *lane, struct rkp_qp *qp, u32 value)
{
	bool handshake = !qp->control.handshake_done, lossy = lane->setup.lossy;
	int ret;

	qp->control.handshake_done = true;
	if (handshake && !--lane->phase.handshakes_left)
		lane->running = false;
	if (lossy && (value & CREDIT_REQUEST))
		recv_credit_request(lane, qp, value & COUNT_MASK);
	else if (lossy)
		recv_credit_update(lane, qp, value);
	else if (!handshake)
		qp->credited += lane->setup.credit_batch;

	/* This also replaces the receive, before a credit can lead to the next control message. */
	ret = rkp_control_send_due(lane, qp);
	if (!ret && handshake && !lossy && !qp->active_side)
		ret = send_control(lane, qp, lane->setup.control_length, 0);
	return ret;
}

/* Handles the completion of the receive that @qp has posted for the proof. */
int rkp_control_recv_proof(struct rkp_lane *lane, struct rkp_qp *qp,
			   const struct rkp_completion *wc)
{
	const struct rkp_setup *setup = &lane->setup;
	int ret;

	/* The id comes from a driver under test, which is not to be trusted. */
	if (!setup->proof_length || qp->control.handshake_done)
		return rkp_qp_fail(lane, qp, RDMAKPERF_CAUSE_SYSTEM, EPROTO);
	qp->recvs_consumed++;
	lane->progressed = true;

	/* The proof was lost. What came instead is dropped, and the handshake is repeated. */
	if (setup->lossy && (!wc->has_immediate || be32_to_cpu(wc->immediate) != RKP_PROOF_IMM))
		return lane->ops->loop->post_recvs(lane, qp);

	ret = rkp_proof_check(lane, qp);
	if (ret)
		return ret;
	if (setup->srq)
		return rkp_control_recv_srq(lane);
	ret = recv_control(lane, qp, qp->active_side ? 0 : CREDIT_REQUEST);
	if (ret)
		return ret;
	return lane->ops->loop->step(lane, qp);
}

/* Handles a receive that is no message of the test: a control message, or a fault. */
int rkp_control_recv(struct rkp_lane *lane, struct rkp_qp *qp, u32 length, __be32 imm)
{
	int ret;

	length -= lane->setup.grh;
	/* A repeated handshake has overtaken the proof. */
	if (lane->setup.lossy && length && length == lane->setup.proof_length &&
	    be32_to_cpu(imm) == RKP_PROOF_IMM)
		return lane->ops->loop->post_recvs(lane, qp);
	if (lane->setup.flood && length == RKP_BARRIER_LENGTH) {
		if (!qp->control.peer_at_barrier &&
		    ++lane->phase.peers_at_barrier == lane->setup.qps && lane->phase.at_barrier)
			lane->running = false;
		qp->control.peer_at_barrier = true;
		return lane->ops->loop->post_recvs(lane, qp);
	}
	if (length != lane->setup.control_length)
		return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_LENGTH, qp->received,
					 lane->spec.size, length);
	ret = recv_control(lane, qp, be32_to_cpu(imm));
	if (ret)
		return ret;
	return lane->ops->loop->step(lane, qp);
}

/* An SRQ does not say which QP a handshake came on, so all are answered once all have come. */
int rkp_control_recv_srq(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	int ret;

	if (++lane->phase.srq_handshakes != lane->setup.qps)
		return 0;
	rkp_for_each_qp(qp, lane) {
		ret = recv_control(lane, qp, 0);
		if (ret)
			return ret;
	}
	return 0;
}

static bool waits_for_peer(struct rkp_lane *lane, struct rkp_qp *qp)
{
	if (!qp->control.handshake_done)
		return qp->active_side;
	if (lane->setup.pattern == RKP_PATTERN_PING_PONG)
		return lane->latency.in_flight && qp == lane->latency.qp;
	return !qp->done && (qp->control.closing || qp->posted - qp->credited == lane->tx.window);
}

/* On a lossy transport, what a QP waits for may be lost. Each timer tick calls this. */
int rkp_control_retransmit(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	int ret;

	rkp_for_each_qp(qp, lane) {
		struct rkp_qp_control *control = &qp->control;

		if (qp->posted != control->posted_at_tick || !waits_for_peer(lane, qp)) {
			control->posted_at_tick = qp->posted;
			control->idle_ticks = 0;
			continue;
		}
		control->idle_ticks++;
		if ((!is_power_of_2(control->idle_ticks) &&
		     control->idle_ticks % MAX_BACKOFF_TICKS) ||
		    !has_room(lane, qp))
			continue;
		ret = rkp_control_request_credits(lane, qp);
		if (ret)
			return ret;
	}
	return 0;
}

/* Returns the first number from @number on that an arrival could have, or @end if none before. */
static u64 find_number(struct rkp_lane *lane, struct rkp_qp *qp, u32 recv_slot, __be32 imm,
		       u64 number, u64 end)
{
	u32 length = min_t(u32, lane->spec.size, sizeof(u64));
	struct rkp_mismatch unused;

	for (; number < end; number++) {
		if (lane->mode & RKP_MODE_IMM) {
			if (be32_to_cpu(imm) == rkp_immediate(qp->sink_key, number))
				break;
		} else if (!lane->spec.verify ||
			   rkp_slot_matches(lane, qp, rkp_arrival_slot(lane, recv_slot, number),
					    number, length, &unused)) {
			break;
		}
	}
	return number;
}

/*
 * Find out which message has arrived, and count those before it as lost.
 * After a loss, the message is a later one than expected, but one that the credits allow. UD
 * may also deliver an earlier one, which stays lost. Anything else is accepted as the expected
 * message, and fails the checks that follow.
 * It returns false if the message must be dropped.
 */
bool rkp_lossy_accept(struct rkp_lane *lane, struct rkp_qp *qp, u32 recv_slot, __be32 imm)
{
	u32 rx_depth = lane->spec.queue.rx_depth;
	u64 expected = qp->received, end = expected + 1, number;

	if (lane->setup.basic.credits)
		end = max(end, qp->granted + rx_depth);
	number = find_number(lane, qp, recv_slot, imm, expected, end);
	if (number < end) {
		if (number != expected)
			skip_lost(lane, qp, number);
	} else if (rkp_spec_transport(&lane->spec)->datagram) {
		number = expected - min_t(u64, expected, rx_depth);
		if (find_number(lane, qp, recv_slot, imm, number, expected) < expected)
			return false;
	}
	rkp_lossy_note_payload(lane, qp);
	return true;
}
