// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's role and queues. engine/areas.c has its memory. */
#include "engine/layout.h"

/* Credits for a quarter of the window at a time keep it full at little cost. */
#define CREDITS_IN_WINDOW 4

/* On a lossy transport, repeated questions and their answers take receives too. */
#define SPARE_LOSSY_RECEIVES 8

/* With its header, a stream's packet fills whole MTUs. */
#define STREAM_SEGMENT (SZ_64K / 2 - RKP_HEADER_BYTES)

/* Up to here, a copy costs less than a second entry for the NIC to fetch. */
#define COPY_LIMIT 1024

#define MAX_WORK_SLOTS 65536

/* Estimates of what a provider allocates, for the memory limits. */
#define BYTES_PER_QUEUE_ENTRY 512
#define BYTES_PER_LIST_ENTRY 16
#define BYTES_PER_QP 16384

/* How the target of plain writes learns of them, if it has to. */
static void announce_writes(struct rkp_layout *layout, const struct rkp_spec *spec,
			    const struct rkp_caps *caps)
{
	bool must = layout->pattern == RKP_PING_PONG || spec->verify;

	if (caps->writes_only) {
		if (must || layout->opaque)
			layout->op = RKP_OP_WRITE_IMM;
		else
			layout->drains = layout->targeted;
	} else if (layout->pattern == RKP_PING_PONG && !spec->verify && !spec->sgl.iov.items[0] &&
		   !rkp_spec_sleeps(spec) && !rkp_stages_source(spec) &&
		   !rkp_spec_uses(spec, RDMAKPERF_MEMORY_DEVICE)) {
		layout->watches = true;
	} else if (layout->lossy) {
		/* A write could be lost and its notice not; an immediate shares its fate. */
		layout->op = RKP_OP_WRITE_IMM;
	} else {
		layout->notices = must;
	}
}

static void plan_requests(struct rkp_layout *layout, const struct rkp_spec *spec,
			  const struct rkp_caps *caps)
{
	bool ping_pong = layout->pattern == RKP_PING_PONG, visible, lands;
	u32 gathered = layout->transmits ? rkp_source_iov(spec).count : 0;
	u32 scattered;

	if (layout->op == RKP_OP_WRITE)
		announce_writes(layout, spec, caps);
	visible = rkp_op_is_send(layout->op) || rkp_op_has_imm(layout->op) || layout->notices ||
		  layout->watches;
	layout->arrivals = visible && (layout->targeted || ping_pong);
	layout->credits = visible && !ping_pong;
	layout->control_length = layout->notices || (rkp_op_is_send(layout->op) && !spec->size);
	layout->operations = BIT(layout->op);

	lands = layout->op == RKP_OP_READ ? layout->initiates : layout->arrivals;
	scattered = lands ? rkp_sink_iov(spec).count : 0;
	layout->packs_source = gathered > spec->sgl.max_sge ||
			       (layout->transmits && rkp_stages_source(spec));
	layout->packs_sink = scattered > spec->sgl.max_sge || (lands && rkp_stages_sink(spec));
	if (gathered && !layout->packs_source)
		layout->send_entries = gathered;
	if (scattered && !layout->packs_sink)
		*(layout->op == RKP_OP_READ ? &layout->send_entries : &layout->recv_entries) =
			scattered;
}

static void plan_payloads(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	u32 entries = rkp_source_iov(spec).count;

	if (rkp_op_is_tagged(layout->op) && spec->size > spec->tag.eager_limit) {
		layout->rendezvous = true;
		layout->operations = BIT(RKP_OP_READ);
		layout->send_entries = min(rkp_sink_iov(spec).count ?: 1, spec->sgl.max_sge);
		return;
	}
	layout->segment = spec->size;
	if (layout->op == RKP_OP_STREAM)
		layout->segment = min_t(u32, spec->size, STREAM_SEGMENT);
	if (!layout->transmits || (!entries && layout->segment <= COPY_LIMIT))
		return;
	/* The header takes an entry too. */
	layout->gathers = (entries ?: 1) < spec->sgl.max_sge;
	layout->packs_source = entries && !layout->gathers;
	if (layout->gathers)
		layout->send_entries = 1 + (entries ?: 1);
}

/*
 * An initiator's I/O is a registration, a command and an invalidation. The target moves
 * its pages in lists, and on some devices registers them, 32 or more at a time.
 */
static void plan_io(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	u32 pages = DIV_ROUND_UP(spec->size, RKP_IO_PAGE);
	u32 requests = DIV_ROUND_UP(pages, min_t(u32, spec->sgl.max_sge, 32)) +
		       2 * DIV_ROUND_UP(pages, 32);

	layout->io_area = rkp_op_fetches(layout->op) == layout->targeted ? RKP_SOURCE : RKP_SINK;
	layout->packets = layout->op != RKP_OP_REGISTER;
	layout->arrivals = layout->packets && layout->targeted;
	layout->work_slots = min_t(u32, BIT(fls64(4 * spec->queue.tx_depth - 1)), MAX_WORK_SLOTS);
	if (!layout->arrivals)
		return;
	layout->operations = BIT(RKP_OP_SEND_INV) |
			     BIT(layout->op == RKP_OP_IO_READ ? RKP_OP_WRITE : RKP_OP_READ);
	layout->send_entries = min(pages, spec->sgl.max_sge);
	layout->transfer_slots = min_t(u64, (u64)requests * spec->queue.tx_depth, SZ_1G);
	layout->shares_receives = spec->io.srq;
	/* rdma_rw may sleep. */
	if (layout->poll == RDMAKPERF_POLL_SOFTIRQ)
		layout->poll = RDMAKPERF_POLL_WORKQUEUE;
}

static void plan_protocol(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	bool atomic = rkp_op_is_atomic(layout->op);
	u32 requests = 2 * spec->queue.tx_depth;

	layout->packets = !atomic || spec->atomic.emulate;
	layout->arrivals = layout->packets &&
			   (layout->targeted || layout->pattern == RKP_PING_PONG);
	if (!atomic)
		plan_payloads(layout, spec);
	else if (!layout->packets)
		layout->operations = BIT(layout->op == RKP_OP_CSWAP ? RKP_OP_CSWAP : RKP_OP_FADD);
	layout->acked = layout->rendezvous || layout->op == RKP_OP_TAG_SYNC ||
			(layout->op == RKP_OP_ADD && layout->packets);
	/* A stream's few large messages are still many packets. */
	if (layout->op == RKP_OP_STREAM && spec->size > layout->segment)
		requests = max(requests, spec->queue.rx_depth);
	layout->work_slots = min_t(u32, BIT(fls64(requests - 1)), MAX_WORK_SLOTS);
}

static enum rkp_op choose_carrier(const struct rkp_spec *spec, enum rkp_op op)
{
	if (rkp_op_is_send(op) || rkp_needs_target(spec))
		return RKP_OP_SEND;
	if (op == RKP_OP_READ)
		return RKP_OP_READ;
	return rkp_stages_sink(spec) ? RKP_OP_SEND : RKP_OP_WRITE;
}

static void plan_chunks(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	bool fetches = layout->op == RKP_OP_READ,
	     listed = spec->sgl.iov.items[0] || spec->datatype.fields.items[0];
	bool answered = layout->targeted || layout->pattern == RKP_PING_PONG;
	u32 requests = layout->pipelined ? spec->pipeline.buffers : 2 * spec->queue.tx_depth;

	layout->carrier = choose_carrier(spec, layout->op);
	layout->segment = layout->pipelined ? min(spec->size, spec->pipeline.buffer_size) :
					      spec->size;
	layout->ring = spec->verify && layout->pattern == RKP_STREAM ? spec->queue.tx_depth | 1 : 1;
	layout->operations = BIT(layout->carrier) |
			     rkp_op_has_imm(layout->op) * BIT(RKP_OP_SEND_IMM);
	layout->packets = layout->carrier != RKP_OP_READ;
	if (layout->packets || layout->initiates)
		layout->work_slots = min_t(u32, BIT(fls64(max(requests, 2U) - 1)), MAX_WORK_SLOTS);
	if (!layout->packets)
		return;

	layout->arrivals = answered;
	layout->sends_chunks = fetches ? layout->targeted : layout->transmits;
	/* A shape of many pieces is not written, but comes in packets after all. */
	layout->takes_chunks = (fetches ? layout->initiates : answered) &&
			       (layout->carrier == RKP_OP_SEND || spec->datatype.fields.items[0]);
	layout->acked = layout->carrier == RKP_OP_WRITE && spec->verify &&
			layout->pattern == RKP_STREAM;
	/* A packet's header takes an entry too. */
	layout->gathers = layout->sends_chunks && !rkp_stages_source(spec) && spec->sgl.max_sge > 1;
	if (layout->gathers)
		layout->send_entries = listed ? spec->sgl.max_sge : 2;
}

/*
 * Only packets with a message wait for a credit. The rest are bounded by what they
 * answer: each has news of a message in flight, or a quantum of credit.
 */
static u32 packet_receives(const struct rkp_layout *layout, const struct rkp_spec *spec)
{
	u32 news = layout->chunked && !layout->acked ? 0 : spec->queue.tx_depth;

	return rkp_layout_repost_at(layout) +
	       (layout->arrivals || layout->takes_chunks ? spec->queue.rx_depth : 0) +
	       (layout->transmits || layout->sends_chunks ?
			news + spec->queue.rx_depth / layout->quantum :
			0);
}

static void size_queues(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	u32 credits;

	layout->quantum = max_t(u32, spec->queue.rx_depth / CREDITS_IN_WINDOW, 1);
	credits = layout->credits ? spec->queue.rx_depth / layout->quantum : 0;

	/* One for the greeting, and later for the closing fence or question. */
	layout->control_slots = 1 + layout->flood + (layout->arrivals ? credits : 0);
	layout->send_queue = layout->control_slots + layout->work_slots + layout->transfer_slots;
	if (layout->transmits && !layout->work_slots)
		layout->send_queue += spec->queue.tx_depth * (layout->notices ? 2 : 1);

	/* One for the greeting. */
	layout->recv_queue = 1 + layout->flood + (layout->initiates ? credits : 0);
	if (layout->packets)
		layout->recv_queue += packet_receives(layout, spec);
	else if (layout->arrivals && !layout->watches)
		layout->recv_queue += spec->queue.rx_depth;
	if (layout->lossy)
		layout->recv_queue += SPARE_LOSSY_RECEIVES;
}

/* @spec must have passed rkp_spec_validate(). None of the limits in @caps counts. */
void rkp_layout_init(struct rkp_layout *layout, const struct rkp_spec *spec, u32 rank,
		     const struct rkp_caps *caps)
{
	const struct rkp_test *test = &rkp_tests[spec->test];
	bool both_ways = spec->bidirectional || test->flood;

	*layout = (struct rkp_layout){
		.op = test->op,
		.pattern = test->pattern,
		.peers = rkp_peers_of(spec, rank),
		.qps = rkp_peers_of(spec, rank) * spec->qps,
		.flood = test->flood,
		.initiates = !rank || both_ways,
		.transmits = !rank || both_ways || test->pattern == RKP_PING_PONG,
		.targeted = rank || both_ways,
		.opaque = spec->opaque ||
			  (caps->writes_only && rkp_spec_uses(spec, RDMAKPERF_MEMORY_DEVICE)),
		.chunked = rkp_spec_is_chunked(spec),
		.pipelined = rkp_spec_is_pipelined(spec),
		.lossy = spec->conn.connection != RDMAKPERF_TRANSPORT_RC,
		.poll = spec->poll,
		.iwarp = caps->iwarp,
		.fences = caps->iwarp && !rkp_test_is_latency(spec->test) &&
			  test->op != RKP_OP_READ && !rkp_op_is_io(test->op),
		.send_entries = 1,
		.recv_entries = 1,
	};
	if (layout->chunked)
		plan_chunks(layout, spec);
	else if (rkp_op_is_io(test->op))
		plan_io(layout, spec);
	else if (rkp_op_is_protocol(test->op))
		plan_protocol(layout, spec);
	else
		plan_requests(layout, spec, caps);
	layout->operations |= BIT(layout->lossy ? RKP_OP_SEND_IMM : RKP_OP_SEND);
	layout->operations |= layout->fences ? BIT(RKP_OP_READ) : 0;
	size_queues(layout, spec);
	rkp_layout_areas(layout, spec, caps);
}

u64 rkp_layout_memory(const struct rkp_layout *layout)
{
	u32 entries = max(layout->send_entries, layout->recv_entries) - 1;
	u64 bytes = layout->qps * (BYTES_PER_QP + layout->held_bytes);

	for (int i = 0; i < RKP_NR_AREAS; i++)
		bytes += layout->areas[i].bytes;
	return bytes + rkp_layout_cq_entries(layout) *
			       (BYTES_PER_QUEUE_ENTRY + entries * BYTES_PER_LIST_ENTRY);
}

/* The remote rights that a QP grants: those of the job's MRs, and no more. */
u32 rkp_layout_qp_access(const struct rkp_layout *layout)
{
	u32 access = 0;

	for (int i = 0; i < RKP_NR_AREAS; i++)
		if (layout->areas[i].bytes)
			access |= layout->areas[i].access;
	/* An initiator registers each I/O's pages for its target. reg_lat has no target. */
	if (layout->areas[layout->io_area].per_io && layout->initiates && layout->packets)
		access |= rkp_io_access(layout);
	return access & RKP_REMOTE_ACCESS;
}
