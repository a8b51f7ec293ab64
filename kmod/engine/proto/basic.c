// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The basic tests and the floods, whose message is one send, write or read. The loop posts
 * these itself, from WRs that are built once. It comes here only if each message has its own
 * payload, an SGE list or a bounce buffer.
 */
#include "engine/proto/pdu.h"
#include "engine/proto/proto.h"

static int basic_validate(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	const struct rkp_test *test = rkp_spec_test(spec);
	u64 qps = (u64)rkp_spec_nr_peers(spec, 0) * spec->qps;

	if (test->op == RKP_OP_WRITE && test->pattern == RKP_PATTERN_PING_PONG && !spec->size)
		return RKP_REJECT(err, SIZE,
				  "write_lat polls the last byte, so it needs at least one");
	if (!test->flood)
		return 0;
	if (!spec->size || spec->size % sizeof(u64))
		return RKP_REJECT(err, SIZE, "a flood's message must be whole words of 8 bytes");
	if (spec->rate)
		return RKP_REJECT(err, RATE, "a flood cannot be paced");
	if (spec->conn.rdma_cm && !spec->no_self)
		return RKP_REJECT(err, NO_SELF, "rdma_cm cannot connect a QP to itself");
	if (qps > RDMAKPERF_MAX_QPS)
		return RKP_REJECT_LIMIT(err, QPS,
					"too many QPs in a lane, for all its peers together", qps,
					RDMAKPERF_MAX_QPS);
	return 0;
}

/* Chooses how the target of plain writes learns of them, if it must. */
static void setup_write_notification(struct rkp_setup *setup, const struct rkp_spec *spec,
				     const struct rkp_caps *caps)
{
	bool ping_pong = setup->pattern == RKP_PATTERN_PING_PONG;
	bool needed = ping_pong || spec->verify;

	if (caps->writes_only) {
		/* There is no send that could follow the write. */
		if (needed || setup->no_cpu_access)
			setup->op = RKP_OP_WRITE_IMM;
		else if (caps->write_cqes)
			setup->basic.drains_cq = setup->role.target;
	} else if (ping_pong && !spec->verify && !spec->sgl.iov.items[0] &&
		   !rkp_spec_sleeps(spec) && !rkp_spec_stages_source(spec) &&
		   !rkp_spec_uses(spec, RDMAKPERF_MEMORY_DEVICE)) {
		setup->basic.polls_memory = true;
	} else if (setup->lossy) {
		/* A write could be lost and the send after it arrive. An immediate cannot. */
		setup->op = RKP_OP_WRITE_IMM;
	} else {
		setup->basic.notify_sends = needed;
	}
}

/* A list that is too long for the device goes through a bounce buffer, as staged memory does. */
static void setup_sg_lists(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	bool read = setup->op == RKP_OP_READ;
	bool fills_sink = read ? setup->role.initiator : setup->role.receiver;
	u32 gathered = setup->role.sender ? rkp_spec_source_iov(spec).count : 0;
	u32 scattered = fills_sink ? rkp_spec_sink_iov(spec).count : 0;

	setup->bounce_source = gathered > spec->sgl.max_sge ||
			       (setup->role.sender && rkp_spec_stages_source(spec));
	setup->bounce_sink = scattered > spec->sgl.max_sge ||
			     (fills_sink && rkp_spec_stages_sink(spec));
	if (gathered && !setup->bounce_source)
		setup->cap.max_send_sge = gathered;
	if (!scattered || setup->bounce_sink)
		return;
	if (read)
		setup->cap.max_send_sge = scattered;
	else
		setup->cap.max_recv_sge = scattered;
}

/*
 * A verified message keeps its slots until its credit, or its answer, comes back. The numbers
 * of slots are odd, for the same reason as in rkp_spec_verify_slots().
 */
static void setup_message_slots(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	bool ping_pong = setup->pattern == RKP_PATTERN_PING_PONG;
	u32 window = spec->verify && !ping_pong ? spec->queue.rx_depth | 1 : setup->cycle;
	struct rkp_area *sink = &setup->areas[RKP_SINK];

	setup->exposed = RKP_SINK;
	if (setup->role.sender)
		setup->areas[RKP_SOURCE].slots = window;
	if (setup->bounce_source)
		setup->areas[RKP_TX_BOUNCE].slots = max(window, spec->queue.tx_depth);
	if (!setup->role.target && !ping_pong)
		return;

	if (rkp_op_is_write(setup->op)) {
		sink->slots = window;
		sink->access = RKP_REMOTE_WRITE;
		return;
	}
	sink->slots = spec->verify ? setup->cap.max_recv_wr | 1 : window;
	setup->recv_area = setup->bounce_sink ? RKP_RX_BOUNCE : RKP_SINK;
	setup->recv_length = spec->size ?: 1;
	if (setup->bounce_sink)
		setup->areas[RKP_RX_BOUNCE].slots = setup->cap.max_recv_wr;
}

static void basic_setup(struct rkp_setup *setup, const struct rkp_spec *spec,
			const struct rkp_caps *caps)
{
	bool ping_pong = setup->pattern == RKP_PATTERN_PING_PONG;
	struct rkp_basic_setup *basic = &setup->basic;
	u32 credit_updates;
	bool seen;

	if (setup->op == RKP_OP_WRITE)
		setup_write_notification(setup, spec, caps);
	seen = rkp_op_is_send(setup->op) || rkp_op_has_imm(setup->op) || basic->notify_sends ||
	       basic->polls_memory;
	setup->role.receiver = seen && (setup->role.target || ping_pong);
	basic->credits = seen && !ping_pong;
	setup->opcodes |= BIT(setup->op);
	/* Control messages are empty, unless the test's own sends are. */
	if (basic->notify_sends || (rkp_op_is_send(setup->op) && !spec->size))
		setup->control_length = 1;
	setup_sg_lists(setup, spec);

	credit_updates = basic->credits ? spec->queue.rx_depth / setup->credit_batch : 0;
	if (setup->role.sender)
		setup->cap.max_send_wr = spec->queue.tx_depth * (basic->notify_sends ? 2 : 1);
	if (setup->role.initiator)
		setup->cap.max_recv_wr += credit_updates;
	if (setup->role.receiver)
		setup->control_wrs += credit_updates;
	if (setup->role.receiver && !basic->polls_memory)
		setup->cap.max_recv_wr += spec->queue.rx_depth;

	/* Rebuilt WRs choose their slots message by message. */
	if (!spec->verify && !rkp_spec_has_iov(spec) && !rkp_spec_stages(spec))
		rkp_setup_cycle(setup, spec, setup->qps);
	if (setup->op == RKP_OP_READ) {
		rkp_setup_read_slots(setup, spec);
		if (setup->bounce_sink)
			setup->areas[RKP_RX_BOUNCE].slots = spec->queue.tx_depth;
	} else {
		setup_message_slots(setup, spec);
	}
}

/* Describes a message that is in, or goes to, one of this end's slots. */
void rkp_basic_init_wr(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr, u32 slot,
		       u64 remote_addr)
{
	const struct rkp_setup *setup = &lane->setup;
	enum rkp_area_id area = setup->op == RKP_OP_READ ? RKP_SINK : RKP_SOURCE;
	u32 size = lane->spec.size;

	rkp_wr_init(wr, qp, setup->op, area, rkp_slot_offset(setup, area, qp->index, slot), size);
	wr->remote_addr = remote_addr;
	wr->rkey = qp->region->rkey;
	wr->inlined = area == RKP_SOURCE && size && size <= lane->spec.queue.inline_size &&
		      setup->cap.max_send_sge == 1;
}

static void build_message(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr, u64 number)
{
	const struct rkp_setup *setup = &lane->setup;
	u32 slot, remote_slot, remote_slots;
	struct rkp_span span;

	if (setup->op == RKP_OP_READ && lane->spec.verify) {
		slot = rkp_sink_slot(lane, number);
		remote_slot = rkp_read_prepare(lane, qp, number);
		remote_slots = rkp_read_ring(lane) + 1;
	} else {
		slot = rkp_source_prepare(lane, qp, number);
		remote_slot = slot;
		remote_slots = setup->areas[RKP_SOURCE].slots ?: 1;
	}
	rkp_basic_init_wr(lane, qp, wr, slot, rkp_remote_slot(lane, qp, remote_slot, remote_slots));
	span = rkp_slot_span(lane, qp, wr->area, slot, 0, wr->length);

	if (span.area == RKP_SOURCE ? setup->bounce_source : setup->bounce_sink) {
		wr->area = span.area == RKP_SOURCE ? RKP_TX_BOUNCE : RKP_RX_BOUNCE;
		slot = rkp_modulo(number, setup->areas[wr->area].slots);
		wr->offset = rkp_slot_offset(setup, wr->area, qp->index, slot);
		if (span.area == RKP_SOURCE) {
			rkp_span_gather(lane, span,
					rkp_area_begin_cpu(lane, wr->area, wr->offset, wr->length));
			rkp_area_end_cpu(lane, wr->area, wr->offset, wr->length);
			rkp_cond_resched();
		} else if (lane->spec.verify) {
			rkp_slot_clear_bounce(lane, qp, slot);
		}
	} else if (setup->cap.max_send_sge > 1) {
		wr->sg_list = rkp_wr_sges(lane, wr);
		wr->num_sge = rkp_span_to_sges(lane, &span, wr->sg_list, setup->cap.max_send_sge);
	}
}

/* Builds the WRs for a QP's next @count messages, and returns how many WRs that is. */
u32 rkp_basic_build_wrs(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wrs, u32 count)
{
	struct rkp_wr *wr = wrs;

	for (u32 i = 0; i < count; i++) {
		build_message(lane, qp, wr++, qp->posted + i);
		if (lane->setup.basic.notify_sends)
			rkp_wr_init(wr++, qp, RKP_OP_SEND, RKP_SCRATCH, 0, 0);
	}
	return wr - wrs;
}

static void copy_from_bounce(struct rkp_lane *lane, struct rkp_qp *qp, u32 bounce_slot,
			     u32 sink_slot)
{
	u64 offset = rkp_slot_offset(&lane->setup, RKP_RX_BOUNCE, qp->index, bounce_slot);
	u32 size = lane->spec.size;

	rkp_span_scatter(lane, rkp_slot_span(lane, qp, RKP_SINK, sink_slot, 0, size),
			 rkp_area_begin_cpu(lane, RKP_RX_BOUNCE, offset, size));
	rkp_area_end_cpu(lane, RKP_RX_BOUNCE, offset, size);
}

/* Copies and checks the message that has just arrived, as the spec asks. */
int rkp_basic_recv_done(struct rkp_lane *lane, struct rkp_qp *qp, u32 recv_slot)
{
	u32 slot = rkp_arrival_slot(lane, recv_slot, qp->received);

	if (lane->setup.bounce_sink)
		copy_from_bounce(lane, qp, recv_slot % lane->setup.areas[RKP_RX_BOUNCE].slots,
				 slot);
	return lane->spec.verify ? rkp_slot_check(lane, qp, slot, qp->received, qp->received) : 0;
}

/* Does the same for the @count reads that one completion stands for. */
int rkp_basic_reads_done(struct rkp_lane *lane, struct rkp_qp *qp, u32 count)
{
	int ret;

	for (u64 number = qp->completed; number < qp->completed + count; number++) {
		if (lane->setup.bounce_sink)
			copy_from_bounce(lane, qp, rkp_modulo(number, lane->spec.queue.tx_depth),
					 rkp_sink_slot(lane, number));
		ret = rkp_read_check(lane, qp, number);
		if (ret)
			return ret;
	}
	return 0;
}

const struct rkp_proto_ops rkp_basic_proto = {
	.validate = basic_validate,
	.setup = basic_setup,
};
