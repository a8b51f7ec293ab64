/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Tagged messages. A small one travels in its packet. A large one is announced, and
 * read once it has met its receive. Needs the data path.
 *
 * Each message has a tag of its own. The receiver keeps a window of receives for
 * them posted in order or, to probe, posts each only once its message is there. A
 * message keeps its credit until it is matched, which bounds the unexpected ones.
 */
#ifndef RKP_ENGINE_TAGS_H
#define RKP_ENGINE_TAGS_H

#include "engine/packets.h"

static inline u64 rkp_tag_of(u64 key, u64 number)
{
	return ~key + number * RKP_WORD_STEP;
}

static inline struct rkp_match_entry *rkp_receive_of(struct rkp_lane *lane, struct rkp_qp *ch,
						     u64 number)
{
	return &ch->mail->tag.receives[rkp_modulo(number, lane->spec.queue.tx_depth)];
}

static inline void *rkp_held_payload(struct rkp_lane *lane, struct rkp_tag_state *state,
				     const struct rkp_match_entry *message)
{
	return state->held + (message - state->messages) * (size_t)lane->setup.segment;
}

static enum rkp_work rkp_issue_tagged(struct rkp_lane *lane, struct rkp_qp *ch,
				      struct rkp_send_wr *send)
{
	u64 number = ch->mail->issued++;
	u64 tag = rkp_tag_of(ch->source_key, number) ^
		  (u64)rkp_spoils(lane, ch, RDMAKPERF_INJECT_IMM, number) << 63;
	struct rkp_span payload = rkp_span(lane, ch, RKP_SOURCE, rkp_ready_slot(lane, ch, number),
					   0, lane->setup.segment);

	rkp_put_packet(lane, ch, send,
		       rkp_pdu_hdr(ch, RKP_PACKET_MESSAGE, tag, payload.slot_offset), payload);
	return lane->setup.acked ? RKP_WORK_PLAIN : RKP_WORK_ENDS;
}

/* One read takes from one piece of the source, into as many of the sink as a list holds. */
static enum rkp_work rkp_fetch_tagged(struct rkp_lane *lane, struct rkp_qp *ch,
				      struct rkp_send_wr *send)
{
	struct rkp_tag_state *state = &ch->mail->tag;
	u32 from = state->fetched_bytes, left = lane->spec.size - from;
	struct rkp_cursor source = rkp_cursor_at(&lane->iovs[RKP_SOURCE], from, left);
	struct rkp_sge_entry *list = rkp_list_of(lane, send);
	struct rkp_wr request = {
		.id = rkp_wr_id(RKP_WR_DATA, ch->qp, 0),
		.op = RKP_OP_READ,
		.qp = ch->qp,
		.area = RKP_SINK,
		.rkey = ch->region->rkey,
	};
	struct rkp_piece piece = {};
	struct rkp_span sink;

	rkp_cursor_next(&source, &piece);
	sink = rkp_span(lane, ch, RKP_SINK, rkp_sink_slot(lane, state->fetching), from,
			piece.length);
	request.remote_addr = ch->region->addr +
			      rkp_receive_of(lane, ch, state->fetching)->address + piece.offset;
	rkp_send_wr_init(lane->path, send, &request, false);
	rkp_send_set_list(send, list,
			  rkp_span_list(lane, &sink, list, lane->setup.cap.max_send_sge));

	state->fetched_bytes += sink.length;
	if (sink.length < left)
		return RKP_WORK_PLAIN;
	state->fetched_bytes = 0;
	state->fetching++;
	return RKP_WORK_ENDS;
}

static enum rkp_work rkp_tag_work(struct rkp_lane *lane, struct rkp_qp *ch,
				  struct rkp_send_wr *send)
{
	if (lane->setup.rendezvous && ch->mail->tag.fetching != ch->mail->tag.matched)
		return rkp_fetch_tagged(lane, ch, send);
	return rkp_may_issue(lane, ch) ? rkp_issue_tagged(lane, ch, send) : RKP_WORK_NONE;
}

/* The oldest receive has its bytes. */
static __always_inline int rkp_end_receive(struct rkp_lane *lane, struct rkp_qp *ch)
{
	u64 number = ch->received;

	if (lane->spec.verify &&
	    rkp_check_slot(lane, ch, rkp_sink_slot(lane, number), number, number))
		return -ECANCELED;
	ch->received++;
	ch->mail->acks += lane->setup.acked;
	return 0;
}

static __always_inline int rkp_take_match(struct rkp_lane *lane, struct rkp_qp *ch,
					  struct rkp_match_entry *receive,
					  const struct rkp_match_entry *message,
					  const void *payload)
{
	struct rkp_tag_state *state = &ch->mail->tag;

	if (receive->number != state->matched || message->number != state->matched)
		return rkp_bad_packet(lane, ch);
	state->matched++;
	ch->mail->consumed++;
	receive->address = message->address;
	if (lane->setup.rendezvous)
		return 0;
	rkp_span_scatter(lane,
			 rkp_span(lane, ch, RKP_SINK, rkp_sink_slot(lane, receive->number), 0,
				  lane->spec.size),
			 payload);
	return rkp_end_receive(lane, ch);
}

static int rkp_want_tags(struct rkp_lane *lane, struct rkp_qp *ch)
{
	u32 window = lane->setup.pattern == RKP_PATTERN_BANDWIDTH ? lane->spec.queue.tx_depth : 1;
	struct rkp_tag_state *state = &ch->mail->tag;
	int ret = 0;

	while (!ret && state->wanted - ch->received < window) {
		struct rkp_match_entry *receive = rkp_receive_of(lane, ch, state->wanted), *message;

		receive->tag = rkp_tag_of(ch->sink_key, state->wanted);
		receive->mask = lane->spec.tag.wildcard ? 0 : U64_MAX;
		if (lane->spec.tag.probe && !rkp_match_probe(&state->matcher, receive))
			break;
		receive->number = state->wanted++;
		message = rkp_match_receive(&state->matcher, receive);
		if (message)
			ret = rkp_take_match(lane, ch, receive, message,
					     rkp_held_payload(lane, state, message));
	}
	return ret;
}

/* A wrong tag would wait for ever, or pass under a wildcard, so it is caught here. */
static int rkp_take_tagged(struct rkp_lane *lane, struct rkp_qp *ch,
			   const struct rkp_packet *packet)
{
	struct rkp_tag_state *state = &ch->mail->tag;
	u64 number = state->arrived++, tag = rkp_tag_of(ch->sink_key, number);
	struct rkp_match_entry *message =
		&state->messages[rkp_modulo(number, lane->spec.queue.rx_depth)];
	struct rkp_match_entry *receive;

	if (packet->first != tag)
		return rkp_lane_mismatch(lane, ch, RDMAKPERF_CAUSE_TAG, number, tag, packet->first);
	if (packet->length != lane->setup.segment)
		return rkp_lane_mismatch(lane, ch, RDMAKPERF_CAUSE_LENGTH, number,
					 lane->setup.segment, packet->length);
	lane->counters.immediates += number >= lane->spec.warmup;

	message->tag = tag;
	message->mask = U64_MAX;
	message->number = number;
	message->address = packet->second;
	receive = rkp_match_message(&state->matcher, message);
	if (receive)
		return rkp_take_match(lane, ch, receive, message, packet->payload);
	rkp_copy(rkp_held_payload(lane, state, message), packet->payload, packet->length);
	return rkp_want_tags(lane, ch);
}

#endif /* RKP_ENGINE_TAGS_H */
