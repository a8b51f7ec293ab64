/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a protocol is written with. A PDU is a send that starts with a header, and may have a
 * payload after it. Every header returns credits and acknowledgments to the peer.
 */
#ifndef RKP_ENGINE_PROTO_PDU_H
#define RKP_ENGINE_PROTO_PDU_H

#include "engine/core/buffers.h"

/* The payload of a segment of a large message. With its header, it fills whole MTUs. */
#define RKP_MAX_SEGMENT (SZ_64K / 2 - RKP_PDU_HDR_BYTES)

enum rkp_pdu_kind {
	RKP_PDU_CREDIT, /* has nothing but the counts in its header */
	RKP_PDU_DATA, /* a message, or a segment of one; the only kind that takes a credit */
	RKP_PDU_RESPONSE, /* answers a message */
};

/* The header on the wire. */
struct rkp_pdu_hdr {
	__le32 kind; /* an enum rkp_pdu_kind */
	__le32 credits; /* how many of the peer's data PDUs have been consumed so far */
	__le32 acks; /* how many of the peer's messages have been acknowledged so far */
	__le32 qp; /* the index of the receiver's QP, which a shared receive queue does not give */
	__le64 fields[2]; /* the protocol's own, for which it defines a struct of this size */
};

static_assert(sizeof(struct rkp_pdu_hdr) == RKP_PDU_HDR_BYTES, "the setup must know its size");

#define RKP_PDU_ASSERT_FIELDS(type)                                             \
	static_assert(sizeof(type) == sizeof_field(struct rkp_pdu_hdr, fields), \
		      "must fill the header")

/*
 * One that has arrived.
 * A protocol adds 1 to rkp_qp_proto.rx_consumed when the sender of a data PDU may have its
 * credit back.
 */
struct rkp_pdu {
	const void *fields; /* a copy of rkp_pdu_hdr.fields; the peer is not to be trusted */
	const void *payload; /* valid only during the call that it is passed to */
	u32 length; /* the bytes of @payload */
	const struct rkp_completion *wc; /* the completion of its receive */
};

static inline int rkp_pdu_fail(struct rkp_lane *lane, struct rkp_qp *qp)
{
	return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_PROTOCOL, qp->received, 0, 0);
}

static inline bool rkp_pdu_has_credit(const struct rkp_lane *lane, const struct rkp_qp *qp)
{
	return qp->proto.tx_sent - qp->proto.tx_credited < lane->spec.queue.rx_depth;
}

/* Whether the pattern has posted a message that is not yet issued, and there is a credit for it. */
static inline bool rkp_proto_may_issue(const struct rkp_lane *lane, const struct rkp_qp *qp)
{
	return qp->proto.issued != qp->posted && rkp_pdu_has_credit(lane, qp);
}

/* Counts one of the peer's messages as received, and acknowledges it if the peer waits for that. */
static inline void rkp_proto_received(const struct rkp_lane *lane, struct rkp_qp *qp)
{
	qp->received++;
	if (lane->setup.pdu.acked)
		qp->proto.acks++;
}

static inline void rkp_wr_init(struct rkp_wr *wr, const struct rkp_qp *qp, enum rkp_op op,
			       enum rkp_area_id area, u64 offset, u32 length)
{
	*wr = (struct rkp_wr){
		.id = rkp_wr_id(RKP_WR_DATA, qp->index, 0),
		.op = op,
		.qp = qp->index,
		.area = area,
		.offset = offset,
		.length = length,
	};
}

/* The id of a signaled WR says how many WRs it completes, and above that how many were tracked. */
#define RKP_TRACKED_SHIFT 16

/* Returns the id for a WR that is not posted through rkp_proto_ops.next_wr, and so counts none. */
static inline u64 rkp_transfer_wr_id(const struct rkp_qp *qp)
{
	return rkp_wr_id(RKP_WR_DATA, qp->index, BIT(RKP_TRACKED_SHIFT));
}

/* The next WR owns this bounce buffer for as long as it is in the send queue. */
static inline u64 rkp_tx_bounce_offset(const struct rkp_lane *lane, const struct rkp_qp *qp)
{
	return rkp_slot_offset(&lane->setup, RKP_TX_BOUNCE, qp->index,
			       qp->proto.sq_head & (lane->setup.proto.wrs - 1));
}

/* Whether the device takes @payload from where it lies. */
static inline bool rkp_pdu_gathers(const struct rkp_lane *lane, const struct rkp_span *payload)
{
	return lane->setup.pdu.gather && payload->length &&
	       (!payload->iov->dtype || payload->iov->dtype->sge_friendly);
}

void rkp_pdu_build(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr,
		   enum rkp_pdu_kind kind, const void *fields, struct rkp_span *payload);

#endif /* RKP_ENGINE_PROTO_PDU_H */
