// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tagged messages. A small one is eager, and travels in its PDU. A large one is a rendezvous:
 * the PDU only announces it, and the receiver reads it once it has matched a receive. If either
 * end stages its memory, the receiver responds instead, and the sender then sends it in segments.
 *
 * Each message has a tag of its own. The receiver keeps a window of tagged receives posted in
 * order or, with probing, posts each only when its message is there. A message keeps its
 * credit until it is matched, which bounds the number of unexpected ones.
 */
#include "engine/proto/match.h"
#include "engine/proto/pdu.h"

struct tag_fields {
	__le64 tag;
	__le64 offset; /* of the message, in the sender's source */
};

RKP_PDU_ASSERT_FIELDS(struct tag_fields);

struct tag_qp {
	bool rendezvous;
	u32 eager_bytes; /* the payload of the PDU that has a message's tag */
	struct rkp_matcher matcher;
	struct rkp_match_entry *receives; /* a ring of tx_depth */
	struct rkp_match_entry *messages; /* a ring of rx_depth */
	void *held; /* the payloads of those that were unexpected */
	u64 nr_receives; /* posted so far */
	u64 arrived;
	u64 matched;
	u64 reading; /* the first message whose reads, or response, are not all posted */
	u32 read_bytes; /* of that message; or the bytes of segments of the oldest */

	/* These are for a sender of segments. */
	u64 requested;
	u64 sending; /* the first message whose segments are not all posted */
	u32 sent_bytes;
};

static bool tag_uses_rendezvous(const struct rkp_spec *spec)
{
	return spec->size > spec->tag.eager_limit;
}

static bool tag_uses_reads(const struct rkp_spec *spec)
{
	return tag_uses_rendezvous(spec) && !rkp_spec_stages(spec);
}

static void tag_setup(struct rkp_setup *setup, const struct rkp_spec *spec,
		      const struct rkp_caps *caps)
{
	bool rendezvous = tag_uses_rendezvous(spec);
	struct rkp_area *source = &setup->areas[RKP_SOURCE];
	u32 segment = rendezvous ? min_t(u32, spec->size, RKP_MAX_SEGMENT) : spec->size;

	rkp_setup_enable_pdus(setup, spec, tag_uses_reads(spec) ? 0 : segment);
	setup->pdu.acked = rendezvous || rkp_spec_test(spec)->variant == RKP_TAG_SYNC;
	setup->exposed = RKP_SOURCE;
	if (setup->role.sender)
		source->slots = rkp_spec_verify_slots(spec);
	if (setup->role.receiver) {
		setup->areas[RKP_SINK].slots = rkp_spec_verify_slots(spec);
		setup->proto.held_bytes = rendezvous ? 0 : (u64)spec->queue.rx_depth * spec->size;
	}

	if (!tag_uses_reads(spec)) {
		rkp_setup_gather_pdus(setup, spec);
		setup->copies_sink = setup->role.receiver && spec->size;
		if (rendezvous) {
			setup->proto.wrs = max(setup->proto.wrs, spec->queue.rx_depth);
			setup->pdu.responses += spec->queue.tx_depth;
		} else {
			/* In a latency test, looking for a second WR would only delay the first. */
			setup->proto.post_singly = setup->pattern != RKP_PATTERN_BANDWIDTH;
		}
		return;
	}
	setup->rdma_reads = true;
	setup->opcodes |= BIT(RKP_OP_READ);
	setup->cap.max_send_sge = min(rkp_spec_sink_iov(spec).count ?: 1, spec->sgl.max_sge);
	setup->proto.signal_tracked = true;
	if (setup->role.sender)
		source->access = RKP_REMOTE_READ;
}

static int tag_init_qp(struct rkp_lane *lane, struct rkp_qp *qp)
{
	const struct rkp_queue_params *queue = &lane->spec.queue;
	struct tag_qp *state = qp->priv;

	state->rendezvous = tag_uses_rendezvous(&lane->spec);
	state->eager_bytes = state->rendezvous ? 0 : lane->spec.size;
	if (!lane->setup.role.receiver)
		return 0;
	state->receives = rkp_calloc(queue->tx_depth, sizeof(*state->receives));
	state->messages = rkp_calloc(queue->rx_depth, sizeof(*state->messages));
	state->held = rkp_calloc(queue->rx_depth, state->eager_bytes ?: 1);
	return state->receives && state->messages && state->held ? 0 : -ENOMEM;
}

static void tag_destroy_qp(struct rkp_qp *qp)
{
	struct tag_qp *state = qp->priv;

	rkp_free(state->held);
	rkp_free(state->messages);
	rkp_free(state->receives);
}

static u64 tag_of(u64 key, u64 number)
{
	return ~key + number * RKP_WORD_STEP;
}

static struct rkp_match_entry *receive_entry(struct rkp_lane *lane, struct tag_qp *state,
					     u64 number)
{
	return &state->receives[rkp_modulo(number, lane->spec.queue.tx_depth)];
}

static void *held_payload(struct tag_qp *state, const struct rkp_match_entry *message)
{
	return state->held + (message - state->messages) * (size_t)state->eager_bytes;
}

static int issue(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	const struct tag_qp *state = qp->priv;
	u64 number = qp->proto.issued++, tag = tag_of(qp->source_key, number);
	struct rkp_span payload = rkp_slot_span(lane, qp, RKP_SOURCE,
						rkp_source_prepare(lane, qp, number), 0,
						state->eager_bytes);
	struct tag_fields fields;

	if (rkp_should_inject(lane, qp, RDMAKPERF_INJECT_IMM, number))
		tag ^= BIT_ULL(63);
	fields = (struct tag_fields){ cpu_to_le64(tag), cpu_to_le64(payload.slot_offset) };
	rkp_pdu_build(lane, qp, wr, RKP_PDU_DATA, &fields, &payload);
	return lane->setup.pdu.acked ? RKP_WR_BUILT : RKP_WR_TRACKED;
}

/* One read takes from one piece of the source, into as many pieces of the sink as it has SGEs. */
static noinline int read_next_piece(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct tag_qp *state = qp->priv;
	u32 from = state->read_bytes, left = lane->spec.size - from;
	struct rkp_cursor source = rkp_cursor_at(&lane->iovs[RKP_SOURCE], from, left);
	struct rkp_piece piece = {};
	struct rkp_span sink;

	rkp_cursor_next(&source, &piece);
	sink = rkp_slot_span(lane, qp, RKP_SINK, rkp_sink_slot(lane, state->reading), from,
			     piece.length);
	rkp_wr_init(wr, qp, RKP_OP_READ, RKP_SINK, 0, 0);
	wr->sg_list = rkp_wr_sges(lane, wr);
	wr->num_sge = rkp_span_to_sges(lane, &sink, wr->sg_list, lane->setup.cap.max_send_sge);
	wr->remote_addr = qp->region->addr + receive_entry(lane, state, state->reading)->address +
			  piece.offset;
	wr->rkey = qp->region->rkey;

	state->read_bytes += sink.length;
	if (sink.length < left)
		return RKP_WR_BUILT;
	state->read_bytes = 0;
	state->reading++;
	return RKP_WR_TRACKED;
}

static u32 segment_length(const struct rkp_lane *lane, u32 from)
{
	return min(lane->spec.size - from, lane->setup.proto.segment);
}

static noinline int send_next_segment(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct tag_qp *state = qp->priv;
	u32 slot = rkp_modulo(state->sending, lane->setup.areas[RKP_SOURCE].slots);
	u32 length = segment_length(lane, state->sent_bytes);
	struct rkp_span payload =
		rkp_slot_span(lane, qp, RKP_SOURCE, slot, state->sent_bytes, length);

	rkp_pdu_build(lane, qp, wr, RKP_PDU_DATA, NULL, &payload);
	state->sent_bytes += length;
	if (state->sent_bytes == lane->spec.size) {
		state->sent_bytes = 0;
		state->sending++;
	}
	return RKP_WR_BUILT;
}

static int tag_next_wr(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct tag_qp *state = qp->priv;

	if (state->rendezvous) {
		if (state->reading != state->matched) {
			if (lane->setup.rdma_reads)
				return read_next_piece(lane, qp, wr);
			state->reading++;
			rkp_pdu_build(lane, qp, wr, RKP_PDU_RESPONSE, NULL, NULL);
			return RKP_WR_BUILT;
		}
		if (state->sending != state->requested && rkp_pdu_has_credit(lane, qp))
			return send_next_segment(lane, qp, wr);
	}
	return rkp_proto_may_issue(lane, qp) ? issue(lane, qp, wr) : RKP_WR_NONE;
}

/* The oldest tagged receive has its bytes. */
static __always_inline int complete_receive(struct rkp_lane *lane, struct rkp_qp *qp)
{
	int ret = rkp_sink_check(lane, qp, qp->received);

	if (!ret)
		rkp_proto_received(lane, qp);
	return ret;
}

static __always_inline int deliver(struct rkp_lane *lane, struct rkp_qp *qp,
				   struct rkp_match_entry *receive,
				   const struct rkp_match_entry *message, const void *payload)
{
	struct tag_qp *state = qp->priv;

	if (receive->number != state->matched || message->number != state->matched)
		return rkp_pdu_fail(lane, qp);
	state->matched++;
	qp->proto.rx_consumed++;
	receive->address = message->address;
	if (state->rendezvous)
		return 0;
	rkp_span_scatter(lane,
			 rkp_slot_span(lane, qp, RKP_SINK, rkp_sink_slot(lane, receive->number), 0,
				       lane->spec.size),
			 payload);
	return complete_receive(lane, qp);
}

/* Keeps the window of tagged receives full. */
static int tag_post_receives(struct rkp_lane *lane, struct rkp_qp *qp)
{
	u32 window = lane->setup.pattern == RKP_PATTERN_BANDWIDTH ? lane->spec.queue.tx_depth : 1;
	struct rkp_match_entry *receive, *message;
	struct tag_qp *state = qp->priv;
	int ret;

	if (!lane->setup.role.receiver)
		return 0;
	while (state->nr_receives - qp->received < window) {
		receive = receive_entry(lane, state, state->nr_receives);
		receive->tag = tag_of(qp->sink_key, state->nr_receives);
		receive->mask = lane->spec.tag.wildcard ? 0 : U64_MAX;
		if (lane->spec.tag.probe && !rkp_match_probe(&state->matcher, receive))
			break;
		receive->number = state->nr_receives++;
		message = rkp_match_receive(&state->matcher, receive);
		if (!message)
			continue;
		ret = deliver(lane, qp, receive, message, held_payload(state, message));
		if (ret)
			return ret;
	}
	return 0;
}

static int tag_prepare(struct rkp_lane *lane)
{
	int ret = rkp_buffers_prepare(lane);
	struct rkp_qp *qp;

	if (ret)
		return ret;
	rkp_for_each_qp(qp, lane) {
		ret = tag_post_receives(lane, qp);
		if (ret)
			return ret;
		rkp_cond_resched();
	}
	return 0;
}

/* The tracked WR is the last read of a rendezvous, or else the send of an eager message. */
static int tag_send_done(struct rkp_lane *lane, struct rkp_qp *qp)
{
	int ret;

	if (!lane->setup.rdma_reads) {
		qp->proto.finished++;
		return 0;
	}
	ret = complete_receive(lane, qp);
	if (ret)
		return ret;
	return tag_post_receives(lane, qp);
}

/* The peer asks for the segments of the oldest message that it has not yet asked for. */
static int tag_recv_response(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu)
{
	struct tag_qp *state = qp->priv;

	if (!state->rendezvous || lane->setup.rdma_reads || state->requested == qp->proto.issued)
		return rkp_pdu_fail(lane, qp);
	state->requested++;
	return 0;
}

static noinline int recv_segment(struct rkp_lane *lane, struct rkp_qp *qp,
				 const struct rkp_pdu *pdu)
{
	struct tag_qp *state = qp->priv;
	u32 length = segment_length(lane, state->read_bytes);

	if (lane->setup.rdma_reads || qp->received == state->reading)
		return rkp_pdu_fail(lane, qp);
	if (pdu->length != length)
		return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_LENGTH, qp->received, length,
					 pdu->length);
	rkp_span_scatter(lane,
			 rkp_slot_span(lane, qp, RKP_SINK, rkp_sink_slot(lane, qp->received),
				       state->read_bytes, length),
			 pdu->payload);
	rkp_cond_resched();
	qp->proto.rx_consumed++;
	state->read_bytes += length;
	if (state->read_bytes < lane->spec.size)
		return 0;
	state->read_bytes = 0;
	return complete_receive(lane, qp);
}

static int tag_recv_data(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu)
{
	const struct tag_fields *fields = pdu->fields;
	struct rkp_match_entry *receive, *message;
	struct tag_qp *state = qp->priv;
	u64 number = state->arrived, tag = tag_of(qp->sink_key, number);

	if (state->rendezvous && pdu->length)
		return recv_segment(lane, qp, pdu);
	state->arrived++;

	/* A wrong tag would wait for ever, or pass under a wildcard, so it is caught here. */
	if (le64_to_cpu(fields->tag) != tag)
		return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_TAG, number, tag,
					 le64_to_cpu(fields->tag));
	if (pdu->length != state->eager_bytes)
		return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_LENGTH, number,
					 state->eager_bytes, pdu->length);
	if (rkp_is_measured(lane, number))
		lane->counters.immediates++;

	message = &state->messages[rkp_modulo(number, lane->spec.queue.rx_depth)];
	message->tag = tag;
	message->mask = U64_MAX;
	message->number = number;
	message->address = le64_to_cpu(fields->offset);
	receive = rkp_match_message(&state->matcher, message);
	if (receive)
		return deliver(lane, qp, receive, message, pdu->payload);
	rkp_copy(held_payload(state, message), pdu->payload, pdu->length);
	return tag_post_receives(lane, qp);
}

const struct rkp_proto_ops rkp_tag_proto = {
	.uses_reads = tag_uses_reads,
	.setup = tag_setup,
	.qp_state_size = sizeof(struct tag_qp),
	.init_qp = tag_init_qp,
	.destroy_qp = tag_destroy_qp,
	.prepare = tag_prepare,
	.next_wr = tag_next_wr,
	.send_done = tag_send_done,
	.recv_data = tag_recv_data,
	.recv_response = tag_recv_response,
	.after_recv = tag_post_receives,
};
