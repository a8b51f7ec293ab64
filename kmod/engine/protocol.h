/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Protocols: tests whose message is not one request. They sit between the patterns
 * and the data path. A pattern counts a message as posted, the protocol makes
 * requests of it as credits and the send queue allow, and it counts the message as
 * finished or received when it is. Needs the data path.
 */
#ifndef RKP_ENGINE_PROTOCOL_H
#define RKP_ENGINE_PROTOCOL_H

#include "engine/atomics.h"
#include "engine/io.h"
#include "engine/pipeline.h"
#include "engine/receives.h"
#include "engine/stream.h"
#include "engine/tags.h"

static enum rkp_work rkp_next_work(struct rkp_lane *lane, struct rkp_qp *ch,
				   struct rkp_send_wr *send)
{
	enum rkp_work work;

	if (rkp_op_is_tagged(lane->setup.op))
		work = rkp_tag_work(lane, ch, send);
	else if (lane->setup.op == RKP_OP_STREAM)
		work = rkp_stream_work(lane, ch, send);
	else if (lane->setup.chunked)
		work = rkp_chunk_work(lane, ch, send);
	else if (rkp_op_is_io(lane->setup.op))
		work = rkp_io_work(lane, ch, send);
	else
		work = rkp_atomic_work(lane, ch, send);
	if (work || !rkp_owes_note(lane, ch->mail))
		return work;
	rkp_put_header(lane, ch, send, RKP_PACKET_NOTE, 0, 0);
	return RKP_WORK_PLAIN;
}

/* As in rkp_signal_chain(), a stream cannot go on without a completion for its last. */
static bool rkp_end_is_awaited(const struct rkp_lane *lane, const struct rkp_qp *ch)
{
	if (lane->setup.rendezvous || lane->setup.op == RKP_OP_READ ||
	    rkp_op_is_io(lane->setup.op) || ch->unsignalled >= lane->spec.queue.cq_mod)
		return true;
	return lane->setup.pattern == RKP_PATTERN_BANDWIDTH &&
	       (ch->mail->issued == ch->limit ||
		ch->unsignalled + lane->spec.queue.post_list > lane->depth);
}

static void rkp_queue_work(struct rkp_lane *lane, struct rkp_qp *ch, struct rkp_send_wr *send,
			   bool ends)
{
	struct rkp_mailbox *mail = ch->mail;
	/* siw lends TCP the pages of a large unsignalled send for longer than its slot lasts. */
	bool lent = lane->setup.iwarp && lane->setup.segment > SZ_1K;

	mail->queued++;
	mail->silent++;
	ch->unsignalled += ends;
	if (mail->silent < lane->setup.work_slots / 2 && !lent &&
	    !(ends && rkp_end_is_awaited(lane, ch)))
		return;
	rkp_send_wr_set_signaled(send, rkp_wr_id(RKP_WR_DATA, ch->qp,
						 ch->unsignalled << RKP_ENDS_SHIFT | mail->silent));
	mail->silent = 0;
	ch->unsignalled = 0;
}

/* Returns how many requests it has made, or -ECANCELED. */
static int rkp_chain_work(struct rkp_lane *lane, struct rkp_qp *ch)
{
	u32 room = lane->setup.work_slots - (ch->mail->queued - ch->mail->retired);
	u32 most = min(room, lane->nr_sends), count;

	for (count = 0; count < most; count++) {
		enum rkp_work work = rkp_next_work(lane, ch, &lane->sends[count]);

		if (work == RKP_WORK_FAILED)
			return -ECANCELED;
		if (!work)
			break;
		rkp_queue_work(lane, ch, &lane->sends[count], work == RKP_WORK_ENDS);
	}
	return (int)count;
}

/* Post all that can be. The receives go up before any packet that promises them. */
static noinline int rkp_pump(struct rkp_lane *lane, struct rkp_qp *ch)
{
	int count, ret;

	if (rkp_replenish(lane, ch))
		return -ECANCELED;
	do {
		u64 issued = ch->mail->issued;

		count = rkp_chain_work(lane, ch);
		if (count <= 0)
			return count;
		rkp_send_end_chain(&lane->sends[count - 1]);
		ret = rkp_post_send(lane->path, ch->qp, lane->sends);
		if (ret)
			return rkp_lane_post_failed(lane, ch, ret);
		rkp_lap_posted(lane, ch, issued);
	} while ((u32)count == lane->nr_sends);
	return 0;
}

/* Answers wait for the end of a run of completions on one QP, and then leave together. */
static int rkp_stir(struct rkp_lane *lane, struct rkp_qp *ch)
{
	struct rkp_qp *before = lane->stirred;

	/* A buffer's credit must not wait for the next buffer to be copied. */
	if (lane->setup.pipelined)
		return ch ? rkp_pump(lane, ch) : 0;
	lane->stirred = ch;
	return before && before != ch ? rkp_pump(lane, before) : 0;
}

static int rkp_work_done(struct rkp_lane *lane, struct rkp_qp *ch, u32 number)
{
	u32 ends = number >> RKP_ENDS_SHIFT;
	int ret = 0;

	ch->mail->retired += number & (BIT(RKP_ENDS_SHIFT) - 1);
	while (ends-- && !ret) {
		if (lane->setup.rendezvous)
			ret = rkp_end_receive(lane, ch) ?: rkp_want_tags(lane, ch);
		else if (rkp_op_is_atomic(lane->setup.op))
			ret = rkp_atomic_done(lane, ch);
		else if (rkp_op_is_io(lane->setup.op))
			ret = rkp_io_done(lane, ch);
		else if (lane->setup.op == RKP_OP_READ)
			ret = rkp_chunk_fetched(lane, ch);
		else
			ch->mail->finished++;
	}
	return ret;
}

static int rkp_deliver(struct rkp_lane *lane, struct rkp_qp *ch, const struct rkp_packet *packet)
{
	struct rkp_mailbox *mail = ch->mail;
	bool atomic = rkp_op_is_atomic(lane->setup.op);

	if (packet->kind == RKP_PACKET_NOTE)
		return 0;
	if (packet->kind == RKP_PACKET_FETCHED && atomic && mail->finished != mail->issued)
		return rkp_take_fetched(lane, ch, packet->first);
	if (rkp_op_is_io(lane->setup.op) && lane->setup.role.initiator)
		return rkp_take_io(lane, ch, packet);
	if (packet->kind != RKP_PACKET_MESSAGE ||
	    !(lane->setup.role.receiver || lane->setup.takes_chunks) ||
	    mail->landed++ - mail->granted >= lane->spec.queue.rx_depth)
		return rkp_bad_packet(lane, ch);
	if (lane->setup.chunked)
		return rkp_take_chunk(lane, ch, packet);
	if (atomic)
		return rkp_serve_atomic(lane, ch, packet);
	if (rkp_op_is_io(lane->setup.op))
		return rkp_take_io(lane, ch, packet);
	return lane->setup.op == RKP_OP_STREAM ? rkp_take_bytes(lane, ch, packet) :
						 rkp_take_tagged(lane, ch, packet);
}

static int rkp_read_packet(struct rkp_lane *lane, struct rkp_qp **ch,
			   const struct rkp_completion *done, const struct rkp_pdu_hdr *header)
{
	u32 qp = le32_to_cpu(header->qp);
	const struct rkp_packet packet = {
		.kind = le32_to_cpu(header->kind),
		.length = done->length - sizeof(*header),
		.first = le64_to_cpu(header->first),
		.second = le64_to_cpu(header->second),
		.payload = header + 1,
		.done = done,
	};

	if (lane->setup.srq && qp < lane->setup.qps)
		*ch = &lane->channels[qp];
	if (qp != (*ch)->qp || !rkp_take_counts(lane, (*ch)->mail, header))
		return rkp_bad_packet(lane, *ch);
	return rkp_deliver(lane, *ch, &packet);
}

/*
 * The slot and the length are a driver's word, and the header a peer's. @ch posted the
 * receive, and becomes the channel that the packet came on.
 */
static int rkp_take_packet(struct rkp_lane *lane, struct rkp_qp **ch,
			   const struct rkp_completion *done)
{
	u32 slot = rkp_id_number(done->id);
	u64 offset = rkp_slot_offset(&lane->setup, RKP_RX_BOUNCE, (*ch)->qp, slot);
	int ret;

	if (!lane->setup.pdu.enabled || slot >= lane->setup.areas[RKP_RX_BOUNCE].slots ||
	    done->length < RKP_PDU_HDR_BYTES || done->length > lane->setup.recv_length)
		return rkp_bad_packet(lane, *ch);
	ret = rkp_read_packet(lane, ch, done,
			      rkp_path_to_cpu(lane->path, RKP_RX_BOUNCE, offset, done->length));
	rkp_path_to_device(lane->path, RKP_RX_BOUNCE, offset, done->length);
	return ret;
}

/* Get ready for a packet. The answer to the last one has left, and so does not wait for this. */
static int rkp_expect_packet(struct rkp_lane *lane, struct rkp_qp *ch)
{
	return rkp_op_is_tagged(lane->setup.op) && lane->setup.role.receiver ?
		       rkp_want_tags(lane, ch) :
		       0;
}

static int rkp_prepare_protocol(struct rkp_lane *lane)
{
	struct rkp_qp *ch;
	int ret = 0;

	if (lane->setup.op == RKP_OP_SENDRECV)
		return rkp_prepare_shapes(lane);
	if (rkp_op_is_atomic(lane->setup.op))
		rkp_prepare_atomics(lane);
	rkp_for_each_channel(ch, lane) {
		ret = ret ?: rkp_expect_packet(lane, ch);
		rkp_cond_resched();
	}
	return ret;
}

/* What can be checked only at the end, or was not on the way. */
static int rkp_check_at_end(struct rkp_lane *lane)
{
	struct rkp_qp *ch;

	if (rkp_op_is_atomic(lane->setup.op))
		return lane->setup.role.target ? rkp_check_word(lane) : 0;
	if (lane->setup.op == RKP_OP_REGISTER)
		return 0;
	if (lane->setup.op != RKP_OP_STREAM)
		return rkp_check_last_payloads(lane);
	if (lane->spec.verify || !lane->setup.areas[RKP_SINK].slots)
		return 0;
	rkp_for_each_channel(ch, lane) {
		if (rkp_check_part(lane, ch))
			return -ECANCELED;
		lane->counters.payloads++;
	}
	return 0;
}

#endif /* RKP_ENGINE_PROTOCOL_H */
