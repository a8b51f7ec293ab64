/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Messages that move in chunks, through a few buffers, because the device cannot reach
 * their memory or should not. Each chunk is posted as soon as it is copied, so the next
 * copy overlaps its transfer. Needs the data path.
 *
 * Where the device can reach the far memory, the chunks are written to it and a packet
 * then says so, or they are read from it. Otherwise each is a packet, which the far CPU
 * copies out, and a read is a packet that asks for them.
 */
#ifndef RKP_ENGINE_PIPELINE_H
#define RKP_ENGINE_PIPELINE_H

#include "engine/guards.h"

/* In a header's first word. Its second says how much of the message has been sent. */
#define RKP_CHUNK_LAST BIT(0)
#define RKP_CHUNK_WRITTEN BIT(1)
#define RKP_CHUNK_WANTED BIT(2)
#define RKP_CHUNK_SPOILED BIT(3)

static void rkp_begin_message(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	struct rkp_chunk_state *state = &ch->mail->chunk;
	struct rkp_shapes *shapes = ch->mail->shapes;

	state->begun = true;
	if (lane->setup.op == RKP_OP_READ) {
		state->slot = lane->spec.verify ? rkp_modulo(number, rkp_read_ring(lane)) : 0;
		if (state->spoiled == number + 1)
			state->slot = rkp_read_ring(lane);
		return;
	}
	if (shapes) {
		rkp_dtype_generate(&shapes->source, &lane->spec, number, false);
		rkp_dtype_generate(&shapes->far_sink, &lane->spec, number, true);
		lane->counters.bounced += number >= lane->spec.warmup &&
					  !(lane->setup.gathers && shapes->source.coarse);
	}
	state->written = lane->setup.carrier == RKP_OP_WRITE &&
			 (!shapes || shapes->far_sink.coarse);
	state->far_slot = rkp_modulo(number, lane->setup.ring);
	state->slot = rkp_ready_slot(lane, ch, number);
}

/* As much of the source as one request takes, up to @most bytes. */
static struct rkp_span rkp_next_chunk(struct rkp_lane *lane, struct rkp_qp *ch,
				      struct rkp_send_wr *send, u32 most)
{
	u32 from = ch->mail->issued_bytes;
	struct rkp_span chunk = rkp_span(lane, ch, RKP_SOURCE, ch->mail->chunk.slot, from,
					 min(lane->spec.size - from, most));

	if (rkp_gathers(lane, &chunk))
		rkp_span_list(lane, &chunk, rkp_list_of(lane, send),
			      lane->setup.cap.max_send_sge - 1);
	ch->mail->issued_bytes += chunk.length;
	return chunk;
}

/* A write lands in one piece of the far sink. */
static void rkp_write_chunk(struct rkp_lane *lane, struct rkp_qp *ch, struct rkp_send_wr *send)
{
	struct rkp_mailbox *mail = ch->mail;
	struct rkp_piece far = { mail->issued_bytes, U32_MAX };
	struct rkp_sge_entry *list = rkp_list_of(lane, send);
	struct rkp_wr request;
	struct rkp_span chunk;

	if (mail->shapes)
		far = rkp_dtype_locate(&mail->shapes->far_sink, mail->issued_bytes);
	chunk = rkp_next_chunk(lane, ch, send, min(far.length, lane->setup.segment));
	request = rkp_outbox_request(lane, ch, RKP_OP_WRITE, chunk.length);
	request.rkey = ch->region->rkey;
	request.remote_addr =
		rkp_far_slot(lane, ch, mail->chunk.far_slot, lane->setup.ring) + far.offset;
	rkp_send_wr_init(lane->path, send, &request, false);
	if (rkp_gathers(lane, &chunk)) {
		rkp_send_set_list(send, list,
				  rkp_span_list(lane, &chunk, list, lane->setup.cap.max_send_sge));
		return;
	}
	rkp_span_gather(lane, chunk,
			rkp_path_to_cpu(lane->path, RKP_TX_BOUNCE, request.offset, chunk.length));
	rkp_path_to_device(lane->path, RKP_TX_BOUNCE, request.offset, chunk.length);
}

/* Returns whether it was the message's last packet, which has the immediate if there is one. */
static bool rkp_send_chunk(struct rkp_lane *lane, struct rkp_qp *ch, struct rkp_send_wr *send,
			   u64 number)
{
	struct rkp_span chunk = rkp_next_chunk(lane, ch, send, lane->setup.segment);
	u32 end = chunk.from + chunk.length,
	    spoil = rkp_spoils(lane, ch, RDMAKPERF_INJECT_IMM, number);
	bool last = end == lane->spec.size, numbered = last && rkp_op_has_imm(lane->setup.op);
	u64 flags = (last ? RKP_CHUNK_LAST : 0) | (ch->mail->chunk.written ? RKP_CHUNK_WRITTEN : 0);

	rkp_put_packet_by(lane, ch, send, numbered ? RKP_OP_SEND_IMM : RKP_OP_SEND,
			  rkp_pdu_hdr(ch, RKP_PACKET_MESSAGE, flags, end), chunk);
	if (numbered)
		rkp_send_set_immediate(send, cpu_to_be32(rkp_immediate(ch->source_key, number) ^
							 spoil << 31));
	return last;
}

/* One request of the message that @count has reached, which its last moves on. */
static enum rkp_work rkp_push_chunk(struct rkp_lane *lane, struct rkp_qp *ch,
				    struct rkp_send_wr *send, u64 *count)
{
	struct rkp_mailbox *mail = ch->mail;
	bool last = false;

	if (!mail->chunk.begun)
		rkp_begin_message(lane, ch, *count);
	if (mail->chunk.written && mail->issued_bytes < lane->spec.size)
		rkp_write_chunk(lane, ch, send);
	else
		last = rkp_send_chunk(lane, ch, send, *count);
	rkp_cond_resched();
	if (rkp_copies_failed(lane))
		return RKP_WORK_FAILED;
	if (!last)
		return RKP_WORK_PLAIN;
	mail->chunk.begun = false;
	mail->issued_bytes = 0;
	++*count;
	return lane->setup.acked || lane->setup.op == RKP_OP_READ ? RKP_WORK_PLAIN : RKP_WORK_ENDS;
}

static inline u64 rkp_chunk_buffer(const struct rkp_lane *lane, const struct rkp_qp *ch, u64 chunk)
{
	return rkp_slot_offset(&lane->setup, RKP_RX_BOUNCE, ch->qp,
			       rkp_modulo(chunk, lane->spec.pipeline.buffers));
}

static enum rkp_work rkp_read_chunk(struct rkp_lane *lane, struct rkp_qp *ch,
				    struct rkp_send_wr *send)
{
	struct rkp_mailbox *mail = ch->mail;
	struct rkp_chunk_state *state = &mail->chunk;
	struct rkp_wr request = {
		.id = rkp_wr_id(RKP_WR_DATA, ch->qp, 0),
		.op = RKP_OP_READ,
		.qp = ch->qp,
		.area = RKP_RX_BOUNCE,
		.offset = rkp_chunk_buffer(lane, ch, state->asked),
		.length = min(lane->spec.size - mail->issued_bytes, lane->setup.segment),
		.rkey = ch->region->rkey,
	};

	if (mail->issued == ch->posted ||
	    state->asked - state->fetched == lane->spec.pipeline.buffers)
		return RKP_WORK_NONE;
	if (!mail->issued_bytes)
		state->far_slot = rkp_ready_read(lane, ch, mail->issued, &state->slot);
	request.remote_addr =
		mail->issued_bytes + rkp_far_slot(lane, ch, state->far_slot,
						  lane->spec.verify ? rkp_read_ring(lane) + 1 : 1);
	rkp_send_wr_init(lane->path, send, &request, false);
	state->asked++;
	mail->issued_bytes += request.length;
	if (mail->issued_bytes == lane->spec.size) {
		mail->issued_bytes = 0;
		mail->issued++;
	}
	return RKP_WORK_ENDS;
}

static enum rkp_work rkp_ask_for_chunks(struct rkp_lane *lane, struct rkp_qp *ch,
					struct rkp_send_wr *send)
{
	u32 slot, source = rkp_ready_read(lane, ch, ch->mail->issued++, &slot);
	bool spoiled = source == rkp_read_ring(lane);

	rkp_put_header(lane, ch, send, RKP_PACKET_MESSAGE,
		       RKP_CHUNK_WANTED | (spoiled ? RKP_CHUNK_SPOILED : 0), 0);
	return RKP_WORK_PLAIN;
}

static enum rkp_work rkp_chunk_work(struct rkp_lane *lane, struct rkp_qp *ch,
				    struct rkp_send_wr *send)
{
	struct rkp_mailbox *mail = ch->mail;

	if (lane->setup.carrier == RKP_OP_READ)
		return rkp_read_chunk(lane, ch, send);
	if (rkp_may_issue(lane, ch))
		return lane->setup.op == RKP_OP_READ ?
			       rkp_ask_for_chunks(lane, ch, send) :
			       rkp_push_chunk(lane, ch, send, &mail->issued);
	if (lane->setup.op == RKP_OP_READ && mail->chunk.served != ch->received &&
	    rkp_has_credit(lane, ch))
		return rkp_push_chunk(lane, ch, send, &mail->chunk.served);
	return RKP_WORK_NONE;
}

static int rkp_land_chunk(struct rkp_lane *lane, struct rkp_qp *ch, const void *bytes, u32 length)
{
	struct rkp_chunk_state *state = &ch->mail->chunk;

	rkp_span_scatter(lane,
			 rkp_span(lane, ch, RKP_SINK, rkp_sink_slot(lane, state->landed),
				  state->landed_bytes, length),
			 bytes);
	state->landed_bytes += length;
	rkp_cond_resched();
	return rkp_copies_failed(lane);
}

/* A read is checked once it counts as complete, as any other is. */
static int rkp_end_chunks(struct rkp_lane *lane, struct rkp_qp *ch)
{
	u64 number = ch->mail->chunk.landed++;

	ch->mail->chunk.landed_bytes = 0;
	if (lane->setup.op == RKP_OP_READ) {
		ch->mail->finished++;
		return 0;
	}
	if (lane->spec.verify &&
	    rkp_check_slot(lane, ch, rkp_sink_slot(lane, number), number, number))
		return -ECANCELED;
	if (ch->mail->shapes && rkp_check_guards(lane, ch, number))
		return -ECANCELED;
	ch->received++;
	ch->mail->acks += lane->setup.acked;
	return rkp_copies_failed(lane);
}

/* The oldest read has its chunk. */
static int rkp_chunk_fetched(struct rkp_lane *lane, struct rkp_qp *ch)
{
	struct rkp_chunk_state *state = &ch->mail->chunk;
	u32 length = min(lane->spec.size - state->landed_bytes, lane->setup.segment);
	u64 offset = rkp_chunk_buffer(lane, ch, state->fetched++);
	void *bytes = rkp_path_to_cpu(lane->path, RKP_RX_BOUNCE, offset, length);
	int ret = rkp_land_chunk(lane, ch, bytes, length);

	/* Or these bytes could pass for those of a later read that left some out. */
	if (lane->spec.verify)
		rkp_payload_fill(bytes, 0, length, (struct rkp_payload_seq){});
	rkp_path_to_device(lane->path, RKP_RX_BOUNCE, offset, length);
	return ret || state->landed_bytes < lane->spec.size ? ret : rkp_end_chunks(lane, ch);
}

static int rkp_take_want(struct rkp_lane *lane, struct rkp_qp *ch, u64 flags)
{
	struct rkp_chunk_state *state = &ch->mail->chunk;

	if (lane->setup.op != RKP_OP_READ || !lane->setup.role.target ||
	    ch->received - state->served == lane->spec.queue.tx_depth)
		return rkp_bad_packet(lane, ch);
	ch->received++;
	if ((flags & RKP_CHUNK_SPOILED) && lane->spec.verify)
		state->spoiled = ch->received;
	return 0;
}

/* What has come is counted from the completions, and must be what the sender says it sent. */
static int rkp_take_chunk(struct rkp_lane *lane, struct rkp_qp *ch, const struct rkp_packet *packet)
{
	struct rkp_chunk_state *state = &ch->mail->chunk;
	bool last = packet->first & RKP_CHUNK_LAST, written = packet->first & RKP_CHUNK_WRITTEN;
	u64 expected = last ? lane->spec.size : min_t(u64, packet->second, lane->spec.size);
	u64 actual = written ? packet->second : (u64)state->landed_bytes + packet->length;

	ch->mail->consumed++;
	if (packet->first & RKP_CHUNK_WANTED)
		return rkp_take_want(lane, ch, packet->first);
	if (written ? lane->setup.carrier != RKP_OP_WRITE || !last : !lane->setup.takes_chunks)
		return rkp_bad_packet(lane, ch);
	if (lane->setup.op == RKP_OP_READ && ch->mail->finished == ch->mail->issued)
		return rkp_bad_packet(lane, ch);
	if (actual != expected)
		return rkp_lane_mismatch(lane, ch, RDMAKPERF_CAUSE_LENGTH, state->landed, expected,
					 actual);
	if (!written && rkp_land_chunk(lane, ch, packet->payload, packet->length))
		return -ECANCELED;
	if (!last)
		return 0;
	if (rkp_op_has_imm(lane->setup.op) && rkp_check_immediate(lane, ch, packet->done, 0))
		return -ECANCELED;
	lane->counters.bounced += ch->mail->shapes && !written &&
				  state->landed >= lane->spec.warmup;
	return rkp_end_chunks(lane, ch);
}

#endif /* RKP_ENGINE_PIPELINE_H */
