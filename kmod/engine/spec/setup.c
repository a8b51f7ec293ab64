// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's role and queues. engine/spec/areas.c has its memory. */
#include "engine/spec/setup.h"

/* Credits for a quarter of the window at a time keep it full at little cost. */
#define CREDITS_IN_WINDOW 4

/* On a lossy transport, repeated questions and their answers take receives too. */
#define SPARE_LOSSY_RECEIVES 8

/* With its header, a stream's packet fills whole MTUs. */
#define STREAM_SEGMENT (SZ_64K / 2 - RKP_PDU_HDR_BYTES)

/* Up to here, a copy costs less than a second entry for the NIC to fetch. */
#define COPY_LIMIT 1024

#define MAX_WORK_SLOTS 65536

/* Estimates of what a provider allocates, for the memory limits. */
#define BYTES_PER_QUEUE_ENTRY 512
#define BYTES_PER_LIST_ENTRY 16
#define BYTES_PER_QP 16384

/* How the target of plain writes learns of them, if it has to. */
static void announce_writes(struct rkp_setup *setup, const struct rkp_spec *spec,
			    const struct rkp_caps *caps)
{
	bool must = setup->pattern == RKP_PATTERN_PING_PONG || spec->verify;

	if (caps->writes_only) {
		if (must || setup->no_cpu_access)
			setup->op = RKP_OP_WRITE_IMM;
		else
			setup->basic.drains_cq = setup->role.target;
	} else if (setup->pattern == RKP_PATTERN_PING_PONG && !spec->verify &&
		   !spec->sgl.iov.items[0] && !rkp_spec_sleeps(spec) &&
		   !rkp_spec_stages_source(spec) && !rkp_spec_uses(spec, RDMAKPERF_MEMORY_DEVICE)) {
		setup->basic.polls_memory = true;
	} else if (setup->lossy) {
		/* A write could be lost and its notice not; an immediate shares its fate. */
		setup->op = RKP_OP_WRITE_IMM;
	} else {
		setup->basic.notify_sends = must;
	}
}

static void plan_requests(struct rkp_setup *setup, const struct rkp_spec *spec,
			  const struct rkp_caps *caps)
{
	bool ping_pong = setup->pattern == RKP_PATTERN_PING_PONG, visible, lands;
	u32 gathered = setup->role.sender ? rkp_spec_source_iov(spec).count : 0;
	u32 scattered;

	if (setup->op == RKP_OP_WRITE)
		announce_writes(setup, spec, caps);
	visible = rkp_op_is_send(setup->op) || rkp_op_has_imm(setup->op) ||
		  setup->basic.notify_sends || setup->basic.polls_memory;
	setup->role.receiver = visible && (setup->role.target || ping_pong);
	setup->basic.credits = visible && !ping_pong;
	setup->control_length = setup->basic.notify_sends ||
				(rkp_op_is_send(setup->op) && !spec->size);
	setup->opcodes = BIT(setup->op);

	lands = setup->op == RKP_OP_READ ? setup->role.initiator : setup->role.receiver;
	scattered = lands ? rkp_spec_sink_iov(spec).count : 0;
	setup->bounce_source = gathered > spec->sgl.max_sge ||
			       (setup->role.sender && rkp_spec_stages_source(spec));
	setup->bounce_sink = scattered > spec->sgl.max_sge || (lands && rkp_spec_stages_sink(spec));
	if (gathered && !setup->bounce_source)
		setup->cap.max_send_sge = gathered;
	if (scattered && !setup->bounce_sink)
		*(setup->op == RKP_OP_READ ? &setup->cap.max_send_sge : &setup->cap.max_recv_sge) =
			scattered;
}

static void plan_payloads(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	u32 entries = rkp_spec_source_iov(spec).count;

	if (rkp_op_is_tagged(setup->op) && spec->size > spec->tag.eager_limit) {
		setup->rendezvous = true;
		setup->opcodes = BIT(RKP_OP_READ);
		setup->cap.max_send_sge =
			min(rkp_spec_sink_iov(spec).count ?: 1, spec->sgl.max_sge);
		return;
	}
	setup->segment = spec->size;
	if (setup->op == RKP_OP_STREAM)
		setup->segment = min_t(u32, spec->size, STREAM_SEGMENT);
	if (!setup->role.sender || (!entries && setup->segment <= COPY_LIMIT))
		return;
	/* The header takes an entry too. */
	setup->gathers = (entries ?: 1) < spec->sgl.max_sge;
	setup->bounce_source = entries && !setup->gathers;
	if (setup->gathers)
		setup->cap.max_send_sge = 1 + (entries ?: 1);
}

/*
 * An initiator's I/O is a registration, a command and an invalidation. The target moves
 * its pages in lists, and on some devices registers them, 32 or more at a time.
 */
static void plan_io(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	u32 pages = DIV_ROUND_UP(spec->size, RKP_IO_PAGE);
	u32 requests = DIV_ROUND_UP(pages, min_t(u32, spec->sgl.max_sge, 32)) +
		       2 * DIV_ROUND_UP(pages, 32);

	setup->io.area = rkp_op_fetches(setup->op) == setup->role.target ? RKP_SOURCE : RKP_SINK;
	setup->pdu.enabled = setup->op != RKP_OP_REGISTER;
	setup->role.receiver = setup->pdu.enabled && setup->role.target;
	setup->work_slots = min_t(u32, BIT(fls64(4 * spec->queue.tx_depth - 1)), MAX_WORK_SLOTS);
	if (!setup->role.receiver)
		return;
	setup->opcodes = BIT(RKP_OP_SEND_INV) |
			 BIT(setup->op == RKP_OP_IO_READ ? RKP_OP_WRITE : RKP_OP_READ);
	setup->cap.max_send_sge = min(pages, spec->sgl.max_sge);
	setup->io.rw_wrs = min_t(u64, (u64)requests * spec->queue.tx_depth, SZ_1G);
	setup->srq = spec->io.srq;
	/* rdma_rw may sleep. */
	if (setup->poll == RDMAKPERF_POLL_SOFTIRQ)
		setup->poll = RDMAKPERF_POLL_WORKQUEUE;
}

static void plan_protocol(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	bool atomic = rkp_op_is_atomic(setup->op);
	u32 requests = 2 * spec->queue.tx_depth;

	setup->pdu.enabled = !atomic || spec->atomic.emulate;
	setup->role.receiver = setup->pdu.enabled &&
			       (setup->role.target || setup->pattern == RKP_PATTERN_PING_PONG);
	if (!atomic)
		plan_payloads(setup, spec);
	else if (!setup->pdu.enabled)
		setup->opcodes = BIT(setup->op == RKP_OP_CSWAP ? RKP_OP_CSWAP : RKP_OP_FADD);
	setup->acked = setup->rendezvous || setup->op == RKP_OP_TAG_SYNC ||
		       (setup->op == RKP_OP_ADD && setup->pdu.enabled);
	/* A stream's few large messages are still many packets. */
	if (setup->op == RKP_OP_STREAM && spec->size > setup->segment)
		requests = max(requests, spec->queue.rx_depth);
	setup->work_slots = min_t(u32, BIT(fls64(requests - 1)), MAX_WORK_SLOTS);
}

static enum rkp_op choose_carrier(const struct rkp_spec *spec, enum rkp_op op)
{
	if (rkp_op_is_send(op) || rkp_spec_needs_target_cpu(spec))
		return RKP_OP_SEND;
	if (op == RKP_OP_READ)
		return RKP_OP_READ;
	return rkp_spec_stages_sink(spec) ? RKP_OP_SEND : RKP_OP_WRITE;
}

static void plan_chunks(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	bool fetches = setup->op == RKP_OP_READ,
	     listed = spec->sgl.iov.items[0] || spec->datatype.fields.items[0];
	bool answered = setup->role.target || setup->pattern == RKP_PATTERN_PING_PONG;
	u32 requests = setup->pipelined ? spec->pipeline.buffers : 2 * spec->queue.tx_depth;

	setup->carrier = choose_carrier(spec, setup->op);
	setup->segment = setup->pipelined ? min(spec->size, spec->pipeline.buffer_size) :
					    spec->size;
	setup->ring = spec->verify && setup->pattern == RKP_PATTERN_BANDWIDTH ?
			      spec->queue.tx_depth | 1 :
			      1;
	setup->opcodes = BIT(setup->carrier) | rkp_op_has_imm(setup->op) * BIT(RKP_OP_SEND_IMM);
	setup->pdu.enabled = setup->carrier != RKP_OP_READ;
	if (setup->pdu.enabled || setup->role.initiator)
		setup->work_slots = min_t(u32, BIT(fls64(max(requests, 2U) - 1)), MAX_WORK_SLOTS);
	if (!setup->pdu.enabled)
		return;

	setup->role.receiver = answered;
	setup->sends_chunks = fetches ? setup->role.target : setup->role.sender;
	/* A shape of many pieces is not written, but comes in packets after all. */
	setup->takes_chunks = (fetches ? setup->role.initiator : answered) &&
			      (setup->carrier == RKP_OP_SEND || spec->datatype.fields.items[0]);
	setup->acked = setup->carrier == RKP_OP_WRITE && spec->verify &&
		       setup->pattern == RKP_PATTERN_BANDWIDTH;
	/* A packet's header takes an entry too. */
	setup->gathers = setup->sends_chunks && !rkp_spec_stages_source(spec) &&
			 spec->sgl.max_sge > 1;
	if (setup->gathers)
		setup->cap.max_send_sge = listed ? spec->sgl.max_sge : 2;
}

/*
 * Only packets with a message wait for a credit. The rest are bounded by what they
 * answer: each has news of a message in flight, or a quantum of credit.
 */
static u32 packet_receives(const struct rkp_setup *setup, const struct rkp_spec *spec)
{
	u32 news = setup->chunked && !setup->acked ? 0 : spec->queue.tx_depth;

	return rkp_setup_repost_at(setup) +
	       (setup->role.receiver || setup->takes_chunks ? spec->queue.rx_depth : 0) +
	       (setup->role.sender || setup->sends_chunks ?
			news + spec->queue.rx_depth / setup->quantum :
			0);
}

static void size_queues(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	u32 credits;

	setup->quantum = max_t(u32, spec->queue.rx_depth / CREDITS_IN_WINDOW, 1);
	credits = setup->basic.credits ? spec->queue.rx_depth / setup->quantum : 0;

	/* One for the greeting, and later for the closing fence or question. */
	setup->control_slots = 1 + setup->flood + (setup->role.receiver ? credits : 0);
	setup->cap.max_send_wr = setup->control_slots + setup->work_slots + setup->io.rw_wrs;
	if (setup->role.sender && !setup->work_slots)
		setup->cap.max_send_wr +=
			spec->queue.tx_depth * (setup->basic.notify_sends ? 2 : 1);

	/* One for the greeting. */
	setup->cap.max_recv_wr = 1 + setup->flood + (setup->role.initiator ? credits : 0);
	if (setup->pdu.enabled)
		setup->cap.max_recv_wr += packet_receives(setup, spec);
	else if (setup->role.receiver && !setup->basic.polls_memory)
		setup->cap.max_recv_wr += spec->queue.rx_depth;
	if (setup->lossy)
		setup->cap.max_recv_wr += SPARE_LOSSY_RECEIVES;
}

/* @spec must have passed rkp_spec_validate(). None of the limits in @caps counts. */
void rkp_setup_init(struct rkp_setup *setup, const struct rkp_spec *spec, u32 rank,
		    const struct rkp_caps *caps)
{
	const struct rkp_test *test = &rkp_tests[spec->test];
	bool both_ways = spec->bidirectional || test->flood;

	*setup = (struct rkp_setup){
		.op = test->op,
		.pattern = test->pattern,
		.peers = rkp_spec_nr_peers(spec, rank),
		.qps = rkp_spec_nr_peers(spec, rank) * spec->qps,
		.flood = test->flood,
		.role.initiator = !rank || both_ways,
		.role.sender = !rank || both_ways || test->pattern == RKP_PATTERN_PING_PONG,
		.role.target = rank || both_ways,
		.no_cpu_access = spec->opaque || (caps->opaque_device_memory &&
						  rkp_spec_uses(spec, RDMAKPERF_MEMORY_DEVICE)),
		.chunked = rkp_spec_is_chunked(spec),
		.pipelined = rkp_spec_is_pipelined(spec),
		.lossy = spec->conn.connection != RDMAKPERF_TRANSPORT_RC,
		.poll = spec->poll,
		.iwarp = caps->iwarp,
		.flush_read = caps->iwarp && !rkp_test_is_latency(spec->test) &&
			      test->op != RKP_OP_READ && !rkp_op_is_io(test->op),
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};
	if (setup->chunked)
		plan_chunks(setup, spec);
	else if (rkp_op_is_io(test->op))
		plan_io(setup, spec);
	else if (rkp_op_is_protocol(test->op))
		plan_protocol(setup, spec);
	else
		plan_requests(setup, spec, caps);
	setup->opcodes |= BIT(setup->lossy ? RKP_OP_SEND_IMM : RKP_OP_SEND);
	setup->opcodes |= setup->flush_read ? BIT(RKP_OP_READ) : 0;
	size_queues(setup, spec);
	rkp_setup_areas(setup, spec, caps);
}

u64 rkp_setup_memory(const struct rkp_setup *setup)
{
	u32 entries = max(setup->cap.max_send_sge, setup->cap.max_recv_sge) - 1;
	u64 bytes = setup->qps * (BYTES_PER_QP + setup->held_bytes);

	for (int i = 0; i < RKP_NR_AREAS; i++)
		bytes += setup->areas[i].bytes;
	return bytes + rkp_setup_cq_entries(setup) *
			       (BYTES_PER_QUEUE_ENTRY + entries * BYTES_PER_LIST_ENTRY);
}

/* The remote rights that a QP grants: those of the job's MRs, and no more. */
u32 rkp_setup_qp_access(const struct rkp_setup *setup)
{
	u32 access = 0;

	for (int i = 0; i < RKP_NR_AREAS; i++)
		if (setup->areas[i].bytes)
			access |= setup->areas[i].access;
	/* An initiator registers each I/O's pages for its target. reg_lat has no target. */
	if (setup->areas[setup->io.area].per_io && setup->role.initiator && setup->pdu.enabled)
		access |= rkp_setup_io_access(setup);
	return access & RKP_REMOTE_ACCESS;
}
