/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A byte stream. A send is cut into packets, and their bytes are copied into receives
 * of another size, or read where they landed. Needs the data path.
 */
#ifndef RKP_ENGINE_STREAM_H
#define RKP_ENGINE_STREAM_H

#include "engine/packets.h"

static enum rkp_work rkp_stream_work(struct rkp_lane *lane, struct rkp_qp *ch,
				     struct rkp_send_wr *send)
{
	struct rkp_mailbox *mail = ch->mail;
	u32 from = mail->issued_bytes, length = min(lane->spec.size - from, lane->setup.segment);
	u32 slot;

	if (!rkp_may_issue(lane, ch))
		return RKP_WORK_NONE;
	slot = from ? rkp_modulo(mail->issued, lane->setup.areas[RKP_SOURCE].slots) :
		      rkp_ready_slot(lane, ch, mail->issued);
	rkp_put_packet(lane, ch, send, rkp_pdu_hdr(ch, RKP_PACKET_MESSAGE, 0, 0),
		       rkp_span(lane, ch, RKP_SOURCE, slot, from, length));
	mail->issued_bytes += length;
	if (mail->issued_bytes < lane->spec.size)
		return RKP_WORK_PLAIN;
	mail->issued_bytes = 0;
	mail->issued++;
	return RKP_WORK_ENDS;
}

static inline struct rkp_payload_seq rkp_part_words(struct rkp_lane *lane, struct rkp_qp *ch)
{
	return rkp_words_of(lane, ch->sink_key, rkp_payload_of(lane, ch->mail->part.message));
}

/* The part that was copied last. */
static int rkp_check_part(struct rkp_lane *lane, struct rkp_qp *ch)
{
	const struct rkp_stream_frag *part = &ch->mail->part;
	struct rkp_mismatch found;

	if (rkp_span_holds(lane, rkp_span(lane, ch, RKP_SINK, 0, part->at, part->length),
			   part->from, rkp_part_words(lane, ch), &found))
		return 0;
	return rkp_lane_wrong_byte(lane, ch, part->message, &found);
}

/* Unverified, a reader in place still looks at the first word. */
static int rkp_read_part(struct rkp_lane *lane, struct rkp_qp *ch, const void *bytes)
{
	const struct rkp_stream_frag *part = &ch->mail->part;
	struct rkp_mismatch found;

	if (!lane->spec.stream.recv_data) {
		rkp_span_scatter(lane, rkp_span(lane, ch, RKP_SINK, 0, part->at, part->length),
				 bytes);
		return lane->spec.verify ? rkp_check_part(lane, ch) : 0;
	}
	if (rkp_payload_check(bytes, part->from,
			      lane->spec.verify ? part->length :
						  min_t(u32, part->length, sizeof(u64)),
			      rkp_part_words(lane, ch), &found))
		return 0;
	return rkp_lane_wrong_byte(lane, ch, part->message, &found);
}

static int rkp_take_bytes(struct rkp_lane *lane, struct rkp_qp *ch, const struct rkp_packet *packet)
{
	struct rkp_stream_frag *part = &ch->mail->part;

	for (u32 done = 0; done < packet->length; done += part->length) {
		rkp_stream_frag_next(part, packet->length - done, lane->spec.size,
				     rkp_spec_recv_size(&lane->spec));
		if (rkp_read_part(lane, ch, packet->payload + done))
			return -ECANCELED;
		if (part->from + part->length < lane->spec.size)
			continue;
		lane->counters.payloads += lane->spec.verify && ch->received >= lane->spec.warmup;
		ch->received++;
	}
	ch->mail->consumed++;
	rkp_cond_resched();
	return 0;
}

#endif /* RKP_ENGINE_STREAM_H */
