/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making and reading packets, and their credits. Needs the data path. */
#ifndef RKP_ENGINE_PACKETS_H
#define RKP_ENGINE_PACKETS_H

#include "engine/buffers.h"
#include "engine/proto/pdu.h"

/* A protocol's answer when it is asked for its next request. */
enum rkp_work {
	RKP_WORK_NONE,
	RKP_WORK_PLAIN,
	RKP_WORK_ENDS, /* its completion ends a message, or a stage of one */
	RKP_WORK_FAILED,
};

/* A signalled request's number is how many it retires, and above that how many were ends. */
#define RKP_ENDS_SHIFT 16

/* One that has come in. */
struct rkp_packet {
	enum rkp_packet_kind kind;
	u32 length;
	u64 first;
	u64 second;
	const void *payload;
	const struct rkp_completion *done;
};

static inline int rkp_bad_packet(struct rkp_lane *lane, struct rkp_qp *ch)
{
	return rkp_lane_mismatch(lane, ch, RDMAKPERF_CAUSE_PROTOCOL, ch->received, 0, 0);
}

static inline bool rkp_has_credit(const struct rkp_lane *lane, const struct rkp_qp *ch)
{
	return ch->mail->paid - ch->mail->credited < lane->spec.queue.rx_depth;
}

static inline bool rkp_may_issue(const struct rkp_lane *lane, const struct rkp_qp *ch)
{
	return ch->mail->issued != ch->posted && rkp_has_credit(lane, ch);
}

static inline bool rkp_owes_note(const struct rkp_lane *lane, const struct rkp_mailbox *mail)
{
	return mail->acks != mail->acks_told ||
	       mail->consumed - mail->granted >= lane->setup.quantum;
}

/* Every packet tells the peer all that there is to tell. */
static struct rkp_pdu_hdr rkp_pdu_hdr(struct rkp_qp *ch, enum rkp_packet_kind kind, u64 first,
				      u64 second)
{
	struct rkp_mailbox *mail = ch->mail;

	mail->paid += kind == RKP_PACKET_MESSAGE;
	mail->granted = mail->consumed;
	mail->acks_told = mail->acks;
	return (struct rkp_pdu_hdr){
		.kind = cpu_to_le32(kind),
		.credits = cpu_to_le32(mail->granted),
		.acks = cpu_to_le32(mail->acks),
		.qp = cpu_to_le32(ch->far_qp),
		.first = cpu_to_le64(first),
		.second = cpu_to_le64(second),
	};
}

/* A request has the outbox's slot for as long as it has the send queue's. */
static struct rkp_wr rkp_outbox_request(const struct rkp_lane *lane, const struct rkp_qp *ch,
					enum rkp_op op, u32 length)
{
	return (struct rkp_wr){
		.id = rkp_wr_id(RKP_WR_DATA, ch->qp, 0),
		.op = op,
		.qp = ch->qp,
		.area = RKP_TX_BOUNCE,
		.offset = rkp_slot_offset(&lane->setup, RKP_TX_BOUNCE, ch->qp,
					  ch->mail->queued & (lane->setup.work_slots - 1)),
		.length = length,
	};
}

/* Whether the device takes @payload from where it lies. */
static inline bool rkp_gathers(const struct rkp_lane *lane, const struct rkp_span *payload)
{
	return lane->setup.gathers && payload->length &&
	       (!payload->iov->shape || payload->iov->shape->coarse);
}

static noinline void rkp_attach_payload(struct rkp_lane *lane, struct rkp_send_wr *send,
					struct rkp_wr header, struct rkp_span payload)
{
	struct rkp_sge_entry *list = rkp_list_of(lane, send);
	u32 count = rkp_span_list(lane, &payload, list + 1, lane->setup.cap.max_send_sge - 1);

	rkp_entry_prepare(lane->path, list, &header);
	rkp_send_set_list(send, list, 1 + count);
}

/* Make @send a packet, by a send with or without an immediate. */
static __always_inline void rkp_put_packet_by(struct rkp_lane *lane, struct rkp_qp *ch,
					      struct rkp_send_wr *send, enum rkp_op op,
					      struct rkp_pdu_hdr header, struct rkp_span payload)
{
	const struct rkp_setup *setup = &lane->setup;
	bool gathers = rkp_gathers(lane, &payload);
	struct rkp_wr request =
		rkp_outbox_request(lane, ch, op, sizeof(header) + (gathers ? 0 : payload.length));
	struct rkp_pdu_hdr *packet =
		rkp_path_to_cpu(lane->path, RKP_TX_BOUNCE, request.offset, request.length);

	*packet = header;
	if (!gathers && payload.length)
		rkp_span_gather(lane, payload, packet + 1);
	rkp_path_to_device(lane->path, RKP_TX_BOUNCE, request.offset, request.length);

	/* siw takes no send with invalidate inline. */
	request.inlined = !gathers && request.length <= lane->spec.queue.inline_size &&
			  !(setup->iwarp && setup->io.rw_wrs);
	rkp_send_wr_init(lane->path, send, &request, false);
	if (gathers)
		rkp_attach_payload(lane, send, request, payload);
}

static __always_inline void rkp_put_packet(struct rkp_lane *lane, struct rkp_qp *ch,
					   struct rkp_send_wr *send, struct rkp_pdu_hdr header,
					   struct rkp_span payload)
{
	rkp_put_packet_by(lane, ch, send, RKP_OP_SEND, header, payload);
}

static void rkp_put_header(struct rkp_lane *lane, struct rkp_qp *ch, struct rkp_send_wr *send,
			   enum rkp_packet_kind kind, u64 first, u64 second)
{
	rkp_put_packet(lane, ch, send, rkp_pdu_hdr(ch, kind, first, second), (struct rkp_span){});
}

/* Take the counts of a header. A peer cannot acknowledge what it has not been sent. */
static bool rkp_take_counts(const struct rkp_lane *lane, struct rkp_mailbox *mail,
			    const struct rkp_pdu_hdr *header)
{
	u32 credits = le32_to_cpu(header->credits) - mail->credited;
	u32 acks = lane->setup.acked ? le32_to_cpu(header->acks) - (u32)mail->finished : 0;

	if (credits > mail->paid - mail->credited || acks > mail->issued - mail->finished)
		return false;
	mail->credited += credits;
	mail->finished += acks;
	return true;
}

#endif /* RKP_ENGINE_PACKETS_H */
