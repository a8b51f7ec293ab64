// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Messages that move in chunks through a few bounce buffers, because the device cannot or
 * should not reach their memory. Each chunk is posted as soon as it is copied, so the next
 * copy overlaps its transfer.
 *
 * If the device can reach the remote memory, the chunks are read from it, or written to it
 * and followed by a PDU that says so. Otherwise each chunk is a PDU, which the remote CPU
 * copies out, and a read is a PDU that asks for them.
 *
 * In sendrecv and pipeline each message has its own datatype layout at each end. There the
 * receiver also checks that no gap, no unused room and no guard byte has been written.
 */
#include "engine/proto/pdu.h"

#define CHUNK_LAST BIT(0)
#define CHUNK_WRITTEN BIT(1) /* the message has been written, and the PDU has no payload */
#define CHUNK_READ_REQUEST BIT(2)
#define CHUNK_CORRUPT BIT(3) /* with a read request: answer it from the corrupt slot */

struct chunk_fields {
	__le64 flags;
	__le64 end; /* how much of the message has now been sent */
};

RKP_PDU_ASSERT_FIELDS(struct chunk_fields);

struct pipeline_qp {
	enum rkp_op carrier; /* moves a chunk: a write, a read, or the send of a PDU */
	bool takes_chunks;
	bool has_layouts;

	/* These are about the message that is being sent, or that reads are being posted for. */
	bool begun;
	bool written;
	u32 sent_bytes;
	u32 slot;
	u32 remote_slot;

	/* These count the messages that have arrived, and the bytes of the next. */
	u64 arrived;
	u32 arrived_bytes;

	/* These count RDMA reads, of one chunk each. */
	u64 reads_posted;
	u64 reads_done;

	/* These are for a target that serves read requests. */
	u64 served;
	u64 corrupt; /* the number of the message to corrupt, plus 1 */

	struct rkp_dtype_layout source;
	struct rkp_dtype_layout remote_sink;
	struct rkp_dtype_layout sink;
	struct rkp_iov iovs[RKP_SINK + 1];
};

/* This is called only for the tests whose row names this protocol. */
static int pipeline_validate(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	u32 recv_size = rkp_spec_recv_size(spec);
	struct rkp_element element;

	if (!spec->verify)
		return RKP_REJECT(err, VERIFY, "sendrecv and pipeline always check their data");
	if (!rkp_element_init(&element, spec))
		return RKP_REJECT(
			err, FIELDS,
			"an element has up to 8 fields and 1 GiB, with widths that are powers of 2");
	if (rkp_dtype_max_span(spec, recv_size) > SZ_1G)
		return RKP_REJECT_LIMIT(err, SIZE,
					"a receive spans too many bytes, with its gaps and guards",
					rkp_dtype_max_span(spec, recv_size), SZ_1G);
	if (spec->size % element.bytes || recv_size % element.bytes)
		return RKP_REJECT(err, SIZE, "a message and its receive must be whole elements");
	if (recv_size < spec->size)
		return RKP_REJECT_LIMIT(err, RECV_SIZE, "the receive is smaller than the message",
					recv_size, spec->size);
	return 0;
}

static enum rkp_op choose_carrier(const struct rkp_spec *spec)
{
	enum rkp_op op = rkp_spec_test(spec)->op;

	if (rkp_op_is_send(op) || rkp_spec_needs_target_cpu(spec))
		return RKP_OP_SEND;
	if (op == RKP_OP_READ)
		return RKP_OP_READ;
	return rkp_spec_stages_sink(spec) ? RKP_OP_SEND : RKP_OP_WRITE;
}

/* Whether PDUs may fill this end's sink. A layout of many pieces is sent, and not written. */
static bool takes_chunks(const struct rkp_setup *setup, const struct rkp_spec *spec)
{
	return (setup->fetches ? setup->role.initiator : setup->role.receiver) &&
	       (choose_carrier(spec) == RKP_OP_SEND || rkp_spec_has_fields(spec));
}

static void setup_pdus(struct rkp_setup *setup, const struct rkp_spec *spec, bool written)
{
	bool sends = setup->fetches ? setup->role.target : setup->role.sender, takes;
	u32 segment = setup->proto.segment, ring = rkp_spec_verify_slots(spec);
	struct rkp_pdu_setup *pdu = &setup->pdu;

	rkp_setup_enable_pdus(setup, spec, segment);
	takes = takes_chunks(setup, spec);
	pdu->sends_data = setup->role.sender || sends;
	pdu->accepts_data = setup->role.receiver || takes;
	pdu->acked = written && spec->verify && setup->pattern != RKP_PATTERN_PING_PONG;
	pdu->responses = pdu->acked ? spec->queue.tx_depth : 0;
	/* The header takes an SGE too. */
	pdu->gather = sends && !rkp_spec_stages_source(spec) && spec->sgl.max_sge > 1;
	if (pdu->gather)
		setup->cap.max_send_sge =
			spec->sgl.iov.items[0] || rkp_spec_has_fields(spec) ? spec->sgl.max_sge : 2;
	pdu->tx_bytes = sends && (!pdu->gather || rkp_spec_has_fields(spec)) ? segment : 0;
	pdu->rx_bytes = takes ? segment : 0;
	setup->copies_source = sends && !pdu->gather;
	if (setup->fetches)
		return;

	/* The CPU copies one message after another, so it needs only one slot. */
	setup->exposed = RKP_SINK;
	if (sends)
		setup->areas[RKP_SOURCE].slots = pdu->gather ? ring : 1;
	if (setup->role.receiver) {
		setup->areas[RKP_SINK].slots = written ? ring : 1;
		setup->areas[RKP_SINK].access = written ? RKP_REMOTE_WRITE : 0;
	}
}

static void pipeline_setup(struct rkp_setup *setup, const struct rkp_spec *spec,
			   const struct rkp_caps *caps)
{
	bool pipelined = rkp_spec_is_pipelined(spec);
	enum rkp_op carrier = choose_carrier(spec);
	struct rkp_area *areas = setup->areas;

	setup->proto.segment = pipelined ? min(spec->size, spec->pipeline.buffer_size) : spec->size;
	setup->opcodes |= BIT(carrier);
	if (rkp_op_has_imm(setup->op))
		setup->opcodes |= BIT(RKP_OP_SEND_IMM);
	setup->copies_sink = carrier != RKP_OP_WRITE;

	if (carrier != RKP_OP_READ) {
		setup_pdus(setup, spec, carrier == RKP_OP_WRITE);
	} else if (setup->role.initiator) {
		areas[RKP_RX_BOUNCE].slots = spec->pipeline.buffers;
		areas[RKP_RX_BOUNCE].stride = ALIGN(setup->proto.segment ?: 1, RKP_CACHE_LINE);
	}
	if (setup->fetches)
		rkp_setup_read_slots(setup, spec);

	if (setup->pdu.enabled || setup->role.initiator)
		setup->proto.wrs = pipelined ? spec->pipeline.buffers : 2 * spec->queue.tx_depth;
	setup->proto.signal_tracked = setup->fetches;
	/* Neither a chunk nor the credit for its buffer may wait while the next is copied. */
	setup->proto.post_singly = pipelined;
	setup->proto.post_eagerly = pipelined;

	if (rkp_spec_test(spec)->random_layouts) {
		u64 sink_span = rkp_dtype_max_span(spec, rkp_spec_recv_size(spec));

		areas[RKP_SOURCE].stride =
			ALIGN(rkp_dtype_max_span(spec, spec->size), RKP_CACHE_LINE);
		areas[RKP_SINK].stride = ALIGN(sink_span, RKP_CACHE_LINE);
		/* The guards span the whole slot, and each element may be a piece of its own. */
		setup->cpu_bytes = sink_span * (rkp_spec_has_fields(spec) ? 16 : 1);
	}
}

static int pipeline_init_qp(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct pipeline_qp *state = qp->priv;

	state->carrier = choose_carrier(&lane->spec);
	state->takes_chunks = takes_chunks(&lane->setup, &lane->spec);
	state->has_layouts = rkp_spec_test(&lane->spec)->random_layouts;
	if (state->has_layouts) {
		state->iovs[RKP_SOURCE].dtype = &state->source;
		state->iovs[RKP_SINK].dtype = &state->sink;
		qp->iovs = state->iovs;
	}
	return 0;
}

static struct rkp_payload_seq guard_bytes(const struct rkp_qp *qp, u64 number)
{
	return rkp_payload(rkp_mix(qp->sink_key + number));
}

static struct rkp_span sink_message(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	return rkp_slot_span(lane, qp, RKP_SINK, rkp_sink_slot(lane, number), 0, lane->spec.size);
}

/* Returns all that the sink's current layout spans, as contiguous bytes. */
static struct rkp_span sink_extent(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	struct rkp_span span = sink_message(lane, qp, number);
	struct pipeline_qp *state = qp->priv;

	span.iov = &lane->iovs[RKP_SINK];
	span.length = state->sink.span;
	return span;
}

/* Prepares a slot of the sink for a message. It leaves that message's layout in the state. */
static void set_guards(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	struct rkp_payload_seq guard = guard_bytes(qp, number);
	struct pipeline_qp *state = qp->priv;
	struct rkp_span extent;

	rkp_dtype_generate(&state->sink, &lane->spec, number, true);
	extent = sink_extent(lane, qp, number);
	rkp_span_fill(lane, extent, guard);
	rkp_span_fill(lane, sink_message(lane, qp, number),
		      rkp_poison(rkp_lane_payload(lane, qp->sink_key, number)));
	/* It is the receiver that injects this fault, so rkp_should_inject() does not apply. */
	if (lane->spec.inject == RDMAKPERF_INJECT_GAP && !qp->index &&
	    number == lane->spec.warmup + lane->spec.inject_at) {
		extent.from = extent.length - RKP_GUARD_BYTES;
		extent.length = 1;
		rkp_span_fill(lane, extent, rkp_poison(guard));
	}
}

/* Once the message is overwritten with guard bytes, the whole slot must hold nothing else. */
static int check_guards(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	struct rkp_payload_seq guard = guard_bytes(qp, number);
	struct pipeline_qp *state = qp->priv;
	struct rkp_mismatch found;

	rkp_span_fill_by_offset(lane, sink_message(lane, qp, number), guard);
	if (!rkp_span_matches(lane, sink_extent(lane, qp, number), 0, guard, &found)) {
		lane->job->error.offset = found.offset;
		return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_GAP, number, found.expected,
					 found.actual);
	}
	set_guards(lane, qp, number + lane->setup.areas[RKP_SINK].slots);
	rkp_dtype_generate(&state->sink, &lane->spec, number + 1, true);
	return 0;
}

static int pipeline_prepare(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	int ret;

	if (!rkp_spec_test(&lane->spec)->random_layouts)
		return rkp_buffers_prepare(lane);
	rkp_for_each_qp(qp, lane) {
		struct pipeline_qp *state = qp->priv;

		for (u32 slot = 0; slot < lane->setup.areas[RKP_SINK].slots; slot++) {
			set_guards(lane, qp, slot);
			ret = rkp_job_check_stop(lane->job);
			if (ret)
				return ret;
			rkp_cond_resched();
		}
		rkp_dtype_generate(&state->sink, &lane->spec, 0, true);
	}
	return 0;
}

static void begin_message(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	struct pipeline_qp *state = qp->priv;

	state->begun = true;
	if (lane->setup.fetches) {
		state->slot = lane->spec.verify ? rkp_modulo(number, rkp_read_ring(lane)) : 0;
		if (state->corrupt == number + 1)
			state->slot = rkp_read_ring(lane);
		return;
	}
	state->written = state->carrier == RKP_OP_WRITE;
	if (state->has_layouts) {
		rkp_dtype_generate(&state->source, &lane->spec, number, false);
		rkp_dtype_generate(&state->remote_sink, &lane->spec, number, true);
		if (!state->remote_sink.sge_friendly)
			state->written = false;
		if (rkp_is_measured(lane, number) &&
		    !(lane->setup.pdu.gather && state->source.sge_friendly))
			lane->counters.bounced++;
	}
	state->remote_slot = rkp_modulo(number, rkp_spec_verify_slots(&lane->spec));
	state->slot = rkp_source_prepare(lane, qp, number);
}

/* Takes as much of the source as one WR can carry, up to @max bytes. */
static struct rkp_span next_chunk(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr,
				  u32 max)
{
	struct pipeline_qp *state = qp->priv;
	struct rkp_span chunk = rkp_slot_span(lane, qp, RKP_SOURCE, state->slot, state->sent_bytes,
					      min(lane->spec.size - state->sent_bytes, max));

	/* This is only to shorten the chunk to what the SGEs after a header's would cover. */
	if (rkp_pdu_gathers(lane, &chunk))
		rkp_span_to_sges(lane, &chunk, rkp_wr_sges(lane, wr),
				 lane->setup.cap.max_send_sge - 1);
	state->sent_bytes += chunk.length;
	return chunk;
}

/* A write goes to one piece of the remote sink. */
static void write_chunk(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct pipeline_qp *state = qp->priv;
	struct rkp_piece remote = { state->sent_bytes, U32_MAX };
	struct rkp_span chunk;

	if (state->has_layouts)
		remote = rkp_dtype_locate(&state->remote_sink, state->sent_bytes);
	chunk = next_chunk(lane, qp, wr, min(remote.length, lane->setup.proto.segment));
	rkp_wr_init(wr, qp, RKP_OP_WRITE, RKP_TX_BOUNCE, rkp_tx_bounce_offset(lane, qp),
		    chunk.length);
	wr->remote_addr = remote.offset + rkp_remote_slot(lane, qp, state->remote_slot,
							  rkp_spec_verify_slots(&lane->spec));
	wr->rkey = qp->region->rkey;
	if (rkp_pdu_gathers(lane, &chunk)) {
		wr->sg_list = rkp_wr_sges(lane, wr);
		wr->num_sge =
			rkp_span_to_sges(lane, &chunk, wr->sg_list, lane->setup.cap.max_send_sge);
	} else {
		rkp_span_gather(lane, chunk,
				rkp_area_begin_cpu(lane, wr->area, wr->offset, wr->length));
		rkp_area_end_cpu(lane, wr->area, wr->offset, wr->length);
	}
}

/* Builds the next WR of message number *@count, and adds 1 to that after its last. */
static int send_chunk(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr, u64 *count)
{
	struct pipeline_qp *state = qp->priv;
	bool last = false;

	if (!state->begun)
		begin_message(lane, qp, *count);
	if (state->written && state->sent_bytes < lane->spec.size) {
		write_chunk(lane, qp, wr);
	} else {
		struct rkp_span chunk = next_chunk(lane, qp, wr, lane->setup.proto.segment);
		struct chunk_fields fields = { .end = cpu_to_le64(state->sent_bytes) };

		last = state->sent_bytes == lane->spec.size;
		fields.flags =
			cpu_to_le64((last ? CHUNK_LAST : 0) | (state->written ? CHUNK_WRITTEN : 0));
		rkp_pdu_build(lane, qp, wr, RKP_PDU_DATA, &fields, &chunk);
		if (last && rkp_op_has_imm(lane->setup.op)) {
			wr->op = RKP_OP_SEND_IMM;
			wr->imm = rkp_send_imm(lane, qp, *count);
		}
	}
	rkp_cond_resched();
	if (!last)
		return RKP_WR_BUILT;

	state->begun = false;
	state->sent_bytes = 0;
	++*count;
	return lane->setup.pdu.acked || lane->setup.fetches ? RKP_WR_BUILT : RKP_WR_TRACKED;
}

static u64 read_buffer(const struct rkp_lane *lane, const struct rkp_qp *qp, u64 read)
{
	return rkp_slot_offset(&lane->setup, RKP_RX_BOUNCE, qp->index,
			       rkp_modulo(read, lane->spec.pipeline.buffers));
}

static int read_chunk(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	u32 remote_slots = lane->spec.verify ? rkp_read_ring(lane) + 1 : 1;
	struct pipeline_qp *state = qp->priv;

	if (qp->proto.issued == qp->posted ||
	    state->reads_posted - state->reads_done == lane->spec.pipeline.buffers)
		return RKP_WR_NONE;
	if (!state->sent_bytes)
		state->remote_slot = rkp_read_prepare(lane, qp, qp->proto.issued);
	rkp_wr_init(wr, qp, RKP_OP_READ, RKP_RX_BOUNCE,
		    read_buffer(lane, qp, state->reads_posted++),
		    min(lane->spec.size - state->sent_bytes, lane->setup.proto.segment));
	wr->remote_addr =
		rkp_remote_slot(lane, qp, state->remote_slot, remote_slots) + state->sent_bytes;
	wr->rkey = qp->region->rkey;
	state->sent_bytes += wr->length;
	if (state->sent_bytes == lane->spec.size) {
		state->sent_bytes = 0;
		qp->proto.issued++;
	}
	return RKP_WR_TRACKED;
}

static int pipeline_next_wr(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct pipeline_qp *state = qp->priv;

	if (state->carrier == RKP_OP_READ)
		return read_chunk(lane, qp, wr);
	if (rkp_proto_may_issue(lane, qp)) {
		struct chunk_fields fields = { .flags = cpu_to_le64(CHUNK_READ_REQUEST) };

		if (!lane->setup.fetches)
			return send_chunk(lane, qp, wr, &qp->proto.issued);
		if (rkp_read_prepare(lane, qp, qp->proto.issued++) == rkp_read_ring(lane))
			fields.flags |= cpu_to_le64(CHUNK_CORRUPT);
		rkp_pdu_build(lane, qp, wr, RKP_PDU_DATA, &fields, NULL);
		return RKP_WR_BUILT;
	}
	if (lane->setup.fetches && state->served != qp->received && rkp_pdu_has_credit(lane, qp))
		return send_chunk(lane, qp, wr, &state->served);
	return RKP_WR_NONE;
}

static int copy_chunk_to_sink(struct rkp_lane *lane, struct rkp_qp *qp, const void *bytes,
			      u32 length)
{
	struct pipeline_qp *state = qp->priv;

	rkp_span_scatter(lane,
			 rkp_slot_span(lane, qp, RKP_SINK, rkp_sink_slot(lane, state->arrived),
				       state->arrived_bytes, length),
			 bytes);
	state->arrived_bytes += length;
	rkp_cond_resched();
	return lane->copy_error;
}

/* A whole message is in the sink. */
static int end_message(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct pipeline_qp *state = qp->priv;
	u64 number = state->arrived++;
	int ret;

	state->arrived_bytes = 0;
	if (lane->setup.fetches) {
		qp->proto.finished++;
		return rkp_read_check(lane, qp, number);
	}
	ret = rkp_sink_check(lane, qp, number);
	if (ret)
		return ret;
	if (state->has_layouts) {
		ret = check_guards(lane, qp, number);
		if (ret)
			return ret;
	}
	rkp_proto_received(lane, qp);
	return lane->copy_error;
}

/* The tracked WR is the read of a chunk, or else the last PDU of a message. */
static int pipeline_send_done(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct pipeline_qp *state = qp->priv;
	u32 length = min(lane->spec.size - state->arrived_bytes, lane->setup.proto.segment);
	void *bytes;
	u64 offset;
	int ret;

	if (!lane->setup.fetches) {
		qp->proto.finished++;
		return 0;
	}
	offset = read_buffer(lane, qp, state->reads_done++);
	bytes = rkp_area_begin_cpu(lane, RKP_RX_BOUNCE, offset, length);
	ret = copy_chunk_to_sink(lane, qp, bytes, length);
	/* Otherwise these bytes could pass for those of a later read that left some out. */
	if (lane->spec.verify)
		rkp_payload_fill(bytes, 0, length, (struct rkp_payload_seq){});
	rkp_area_end_cpu(lane, RKP_RX_BOUNCE, offset, length);
	if (ret || state->arrived_bytes < lane->spec.size)
		return ret;
	return end_message(lane, qp);
}

static int pipeline_recv_data(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu)
{
	const struct chunk_fields *fields = pdu->fields;
	u64 flags = le64_to_cpu(fields->flags), end = le64_to_cpu(fields->end), expected, actual;
	bool last = flags & CHUNK_LAST, written = flags & CHUNK_WRITTEN;
	const struct rkp_setup *setup = &lane->setup;
	struct pipeline_qp *state = qp->priv;
	int ret;

	qp->proto.rx_consumed++;
	if (flags & CHUNK_READ_REQUEST) {
		if (!setup->fetches || !setup->role.target ||
		    qp->received - state->served == lane->spec.queue.tx_depth)
			return rkp_pdu_fail(lane, qp);
		qp->received++;
		if ((flags & CHUNK_CORRUPT) && lane->spec.verify)
			state->corrupt = qp->received;
		return 0;
	}
	if (written ? state->carrier != RKP_OP_WRITE || !last : !state->takes_chunks)
		return rkp_pdu_fail(lane, qp);
	if (setup->fetches && qp->proto.finished == qp->proto.issued)
		return rkp_pdu_fail(lane, qp);

	/* What has arrived is counted from the completions, and must be what the sender says. */
	expected = last ? lane->spec.size : min_t(u64, end, lane->spec.size);
	actual = written ? end : (u64)state->arrived_bytes + pdu->length;
	if (actual != expected)
		return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_LENGTH, state->arrived, expected,
					 actual);
	if (!written) {
		ret = copy_chunk_to_sink(lane, qp, pdu->payload, pdu->length);
		if (ret || !last)
			return ret;
		if (state->has_layouts && rkp_is_measured(lane, state->arrived))
			lane->counters.bounced++;
	}
	if (rkp_op_has_imm(setup->op)) {
		ret = rkp_check_imm(lane, qp, pdu->wc);
		if (ret)
			return ret;
	}
	return end_message(lane, qp);
}

const struct rkp_proto_ops rkp_pipeline_proto = {
	.validate = pipeline_validate,
	.setup = pipeline_setup,
	.qp_state_size = sizeof(struct pipeline_qp),
	.init_qp = pipeline_init_qp,
	.prepare = pipeline_prepare,
	.next_wr = pipeline_next_wr,
	.send_done = pipeline_send_done,
	.recv_data = pipeline_recv_data,
};
