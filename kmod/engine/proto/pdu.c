// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The layer between the patterns and a protocol. It asks the protocol for WRs while the send
 * queue has room, signals and posts them, and passes it the completions and the PDUs.
 */
#include "engine/core/control.h"
#include "engine/proto/pdu.h"
#include "engine/proto/proto.h"

/**
 * rkp_pdu_build() - make a WR that sends a PDU
 * @lane: the lane
 * @qp: the QP; a data PDU needs one of its credits
 * @wr: the WR that &rkp_proto_ops.next_wr was given
 * @kind: the kind of PDU
 * @fields: the protocol's part of the header, or NULL for zeros
 * @payload: a span of the source, or NULL
 */
void rkp_pdu_build(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr,
		   enum rkp_pdu_kind kind, const void *fields, struct rkp_span *payload)
{
	bool gather = payload && rkp_pdu_gathers(lane, payload);
	u32 copied = payload && !gather ? payload->length : 0;
	u32 length = sizeof(struct rkp_pdu_hdr) + copied;
	u64 offset = rkp_tx_bounce_offset(lane, qp);
	struct rkp_qp_proto *proto = &qp->proto;
	struct rkp_pdu_hdr *hdr;

	if (kind == RKP_PDU_DATA)
		proto->tx_sent++;
	proto->rx_granted = proto->rx_consumed;
	proto->acks_sent = proto->acks;

	hdr = rkp_area_begin_cpu(lane, RKP_TX_BOUNCE, offset, length);
	hdr->kind = cpu_to_le32(kind);
	hdr->credits = cpu_to_le32(proto->rx_granted);
	hdr->acks = cpu_to_le32(proto->acks);
	hdr->qp = cpu_to_le32(qp->remote_index);
	if (fields)
		memcpy(hdr->fields, fields, sizeof(hdr->fields));
	else
		memset(hdr->fields, 0, sizeof(hdr->fields));
	if (copied)
		rkp_span_gather(lane, *payload, hdr + 1);
	rkp_area_end_cpu(lane, RKP_TX_BOUNCE, offset, length);

	rkp_wr_init(wr, qp, RKP_OP_SEND, RKP_TX_BOUNCE, offset, length);
	if (gather) {
		wr->sg_list = rkp_wr_sges(lane, wr);
		wr->sg_list[0] = rkp_area_sge(lane, RKP_TX_BOUNCE, offset, length);
		wr->num_sge = 1 + rkp_span_to_sges(lane, payload, wr->sg_list + 1,
						   lane->setup.cap.max_send_sge - 1);
	} else {
		wr->inlined = length <= lane->spec.queue.inline_size && !lane->setup.pdu.no_inline;
	}
}

static bool must_signal(const struct rkp_lane *lane, const struct rkp_qp *qp, bool tracked)
{
	const struct rkp_setup *setup = &lane->setup;

	if (qp->proto.unsignaled >= setup->proto.wrs / 2 || setup->proto.signal_all)
		return true;
	if (!tracked)
		return false;
	if (setup->proto.signal_tracked || qp->unsignaled >= lane->spec.queue.cq_mod)
		return true;
	/* As in rkp_post_list(), a message is signaled if no other could follow it. */
	return setup->pattern == RKP_PATTERN_BANDWIDTH &&
	       (qp->proto.issued == qp->limit ||
		qp->unsignaled + lane->spec.queue.post_list > lane->tx.depth);
}

/* Returns an enum rkp_next_wr, or a negative errno. */
static int build_next_wr(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	int ret = lane->setup.proto.ops->next_wr(lane, qp, wr);
	struct rkp_qp_proto *proto = &qp->proto;

	if (ret < 0)
		return ret;
	if (ret == RKP_WR_NONE) {
		if (proto->acks == proto->acks_sent &&
		    proto->rx_consumed - proto->rx_granted < lane->setup.credit_batch)
			return RKP_WR_NONE;
		rkp_pdu_build(lane, qp, wr, RKP_PDU_CREDIT, NULL, NULL);
		ret = RKP_WR_BUILT;
	}

	proto->sq_head++;
	proto->unsignaled++;
	if (ret == RKP_WR_TRACKED)
		qp->unsignaled++;
	if (ret == RKP_WR_SIGNALED || must_signal(lane, qp, ret == RKP_WR_TRACKED)) {
		wr->id = rkp_wr_id(RKP_WR_DATA, qp->index,
				   qp->unsignaled << RKP_TRACKED_SHIFT | proto->unsignaled);
		wr->signaled = true;
		proto->unsignaled = 0;
		qp->unsignaled = 0;
	}
	return ret;
}

/* Posts all that the protocol has for a QP, as far as the send queue has room. */
int rkp_proto_post(struct rkp_lane *lane, struct rkp_qp *qp)
{
	const struct rkp_proto_setup *proto = &lane->setup.proto;
	u32 count;
	int ret;

	/* The receives are posted before any PDU that promises them. */
	if (unlikely(qp->recvs_consumed >= lane->rx.repost_at)) {
		ret = lane->ops->loop->post_recvs(lane, qp);
		if (ret)
			return ret;
	}
	do {
		u32 room =
			min(proto->wrs - (qp->proto.sq_head - qp->proto.sq_tail), lane->tx.nr_wrs);
		u64 first = qp->proto.issued;

		for (count = 0; count < room; count++) {
			ret = build_next_wr(lane, qp, &lane->tx.wrs[count]);
			if (ret < 0)
				return ret;
			if (ret == RKP_WR_NONE)
				break;
		}
		if (unlikely(lane->copy_error))
			return lane->copy_error;
		if (!count)
			return 0;
		ret = lane->ops->loop->post_wrs(lane, qp, count);
		if (ret)
			return rkp_qp_fail_post(lane, qp, ret);
		if (proto->ops->after_post)
			proto->ops->after_post(lane, qp, first);
	} while (count == lane->tx.nr_wrs);
	return 0;
}

/* The loop calls this after each batch of completions. */
int rkp_proto_flush(struct rkp_lane *lane)
{
	struct rkp_qp *qp = lane->proto_qp;

	lane->proto_qp = NULL;
	return qp ? rkp_proto_post(lane, qp) : 0;
}

/* After each event on a QP, this tells the pattern of the messages that have finished. */
static int advance(struct rkp_lane *lane, struct rkp_qp *qp)
{
	int ret = 0;

	/* As a rule, responses wait for the last of a QP's completions, to share a post. */
	if (lane->setup.proto.post_eagerly) {
		ret = rkp_proto_post(lane, qp);
	} else if (lane->proto_qp != qp) {
		ret = rkp_proto_flush(lane);
		lane->proto_qp = qp;
	}
	if (ret)
		return ret;

	if ((lane->mode & RKP_MODE_PACED) && !(lane->mode & RKP_MODE_LATENCY))
		rkp_pace_add_samples(lane, qp, qp->proto.finished - qp->completed);
	qp->completed = qp->proto.finished;
	lane->progressed = true;
	return lane->ops->loop->step(lane, qp);
}

/* The loop calls this after an empty poll, if a protocol has set rkp_lane.proto_pending. */
int rkp_proto_progress(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	int ret;

	lane->proto_pending = false;
	rkp_for_each_qp(qp, lane) {
		if (qp->proto.finished == qp->completed)
			continue;
		ret = advance(lane, qp);
		if (ret)
			return ret;
	}
	return rkp_proto_flush(lane);
}

/* @number is from the id of a WR that has completed. */
int rkp_proto_send_done(struct rkp_lane *lane, struct rkp_qp *qp, u32 number)
{
	const struct rkp_proto_ops *ops = lane->setup.proto.ops;
	u32 tracked = number >> RKP_TRACKED_SHIFT;
	int ret;

	if (number == BIT(RKP_TRACKED_SHIFT) && ops->transfer_done) {
		ret = ops->transfer_done(lane, qp);
		return ret ?: advance(lane, qp);
	}
	qp->proto.sq_tail += number & (BIT(RKP_TRACKED_SHIFT) - 1);
	if (!ops->send_done)
		qp->proto.finished += tracked;
	for (; ops->send_done && tracked; tracked--) {
		ret = ops->send_done(lane, qp);
		if (ret)
			return ret;
	}
	return advance(lane, qp);
}

static int dispatch_pdu(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu_hdr *hdr,
			const struct rkp_pdu *pdu)
{
	const struct rkp_proto_ops *ops = lane->setup.proto.ops;
	struct rkp_qp_proto *proto = &qp->proto;
	u32 credits = le32_to_cpu(hdr->credits) - proto->tx_credited;
	u32 acks = lane->setup.pdu.acked ? le32_to_cpu(hdr->acks) - (u32)proto->finished : 0;

	/* A peer cannot return or acknowledge what it has not been sent. */
	if (le32_to_cpu(hdr->qp) != qp->index || credits > proto->tx_sent - proto->tx_credited ||
	    acks > proto->issued - proto->finished)
		return rkp_pdu_fail(lane, qp);
	proto->tx_credited += credits;
	proto->finished += acks;

	switch (le32_to_cpu(hdr->kind)) {
	case RKP_PDU_CREDIT:
		return 0;
	case RKP_PDU_DATA:
		if (!lane->setup.pdu.accepts_data ||
		    proto->rx_arrived - proto->rx_granted >= lane->spec.queue.rx_depth)
			break;
		proto->rx_arrived++;
		return ops->recv_data(lane, qp, pdu);
	case RKP_PDU_RESPONSE:
		if (!ops->recv_response || proto->finished == proto->issued)
			break;
		return ops->recv_response(lane, qp, pdu);
	default:
		break;
	}
	return rkp_pdu_fail(lane, qp);
}

/* The receives of an SRQ complete in any order, so each is posted again by itself. */
static int repost_to_srq(struct rkp_lane *lane, struct rkp_qp *owner, u32 slot)
{
	owner->recv_slot = slot % lane->setup.cap.max_recv_wr;
	return lane->ops->loop->post_recvs(lane, owner);
}

/* Handles a receive that @owner has posted. With an SRQ, it may have arrived on another QP. */
int rkp_proto_recv(struct rkp_lane *lane, struct rkp_qp *owner, const struct rkp_completion *wc)
{
	const struct rkp_setup *setup = &lane->setup;
	u32 slot = rkp_wr_id_number(wc->id);
	u64 offset = rkp_slot_offset(setup, RKP_RX_BOUNCE, owner->index, slot);
	const struct rkp_pdu_hdr *wire;
	struct rkp_qp *qp = owner;
	struct rkp_pdu_hdr hdr;
	struct rkp_pdu pdu;
	int ret;

	/* Only the handshake is empty. */
	if (unlikely(!wc->length)) {
		if (!setup->srq)
			return rkp_control_recv(lane, qp, 0, 0);
		ret = repost_to_srq(lane, owner, slot);
		if (ret)
			return ret;
		return rkp_control_recv_srq(lane);
	}
	if (unlikely(wc->length == RKP_BARRIER_LENGTH) && setup->flood)
		return rkp_control_recv(lane, qp, wc->length, 0);
	/* The slot and the length come from a driver under test, which is not to be trusted. */
	if (!setup->pdu.enabled || slot >= setup->areas[RKP_RX_BOUNCE].slots ||
	    wc->length < sizeof(hdr) || wc->length > setup->recv_length)
		return rkp_pdu_fail(lane, qp);

	wire = rkp_area_begin_cpu(lane, RKP_RX_BOUNCE, offset, wc->length);
	hdr = *wire;
	pdu = (struct rkp_pdu){ hdr.fields, wire + 1, wc->length - sizeof(hdr), wc };
	if (setup->srq && le32_to_cpu(hdr.qp) < setup->qps)
		qp = &lane->qps[le32_to_cpu(hdr.qp)];
	ret = dispatch_pdu(lane, qp, &hdr, &pdu);
	rkp_area_end_cpu(lane, RKP_RX_BOUNCE, offset, wc->length);
	if (ret)
		return ret;

	if (setup->srq) {
		ret = repost_to_srq(lane, owner, slot);
		if (ret)
			return ret;
	}
	ret = advance(lane, qp);
	if (ret || !setup->proto.ops->after_recv)
		return ret;
	return setup->proto.ops->after_recv(lane, qp);
}
