// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's memory: how many slots each area has, how large, and who may reach them. */
#include "engine/spec/setup.h"

/* A QP's small messages step through a page. Both ends must agree on its size. */
#define CYCLE_BYTES 4096U

/* Many QPs spread their messages as it is, and any device can register this much. */
#define ALL_CYCLES_BYTES (32 * CYCLE_BYTES)

/* As in perftest, so that a stream's rate is not that of a single cache line. */
static u32 count_cycle(const struct rkp_setup *setup, const struct rkp_spec *spec)
{
	bool atomic = rkp_op_is_atomic(setup->op);
	u32 qps = atomic ? spec->lanes * spec->qps : setup->qps;
	u32 stride = setup->headroom + ALIGN(spec->size, RKP_CACHE_LINE);

	if (setup->pattern != RKP_PATTERN_BANDWIDTH || !spec->size)
		return 1;
	if (atomic && spec->atomic.shared_word)
		return 1;
	/* These choose their slots message by message. */
	if (!atomic && (spec->verify || rkp_op_is_protocol(setup->op) || spec->sgl.iov.items[0] ||
			spec->sgl.recv_iov.items[0] || rkp_spec_stages_source(spec) ||
			rkp_spec_stages_sink(spec)))
		return 1;
	return min(CYCLE_BYTES, ALL_CYCLES_BYTES / qps) / stride ?: 1;
}

/*
 * Verified reads rotate over one source slot more than there are in the sink,
 * so that no sink slot gets the same bytes twice running. The source's last
 * slot holds the spoiled message.
 */
static void count_read_slots(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	u32 window = spec->verify && setup->pattern == RKP_PATTERN_BANDWIDTH ?
			     spec->queue.tx_depth :
			     setup->cycle;

	setup->exposed = RKP_SOURCE;
	if (setup->role.target) {
		setup->areas[RKP_SOURCE].slots = spec->verify ? window + 2 : window;
		setup->areas[RKP_SOURCE].access = setup->pdu.enabled ? 0 : RKP_REMOTE_READ;
	}
	if (setup->role.initiator)
		setup->areas[RKP_SINK].slots = window;
	if (setup->bounce_sink)
		setup->areas[RKP_RX_BOUNCE].slots = spec->queue.tx_depth;
	if (setup->carrier == RKP_OP_READ && setup->role.initiator)
		setup->areas[RKP_RX_BOUNCE].slots = spec->pipeline.buffers;
}

/* What the CPU copies, it takes or puts one message after another, so one slot will do. */
static void count_chunked_slots(struct rkp_setup *setup)
{
	bool written = setup->carrier == RKP_OP_WRITE;

	setup->exposed = RKP_SINK;
	if (setup->sends_chunks)
		setup->areas[RKP_SOURCE].slots = setup->gathers ? setup->ring : 1;
	if (!setup->role.receiver)
		return;
	setup->areas[RKP_SINK].slots = written ? setup->ring : 1;
	setup->areas[RKP_SINK].access = written ? RKP_REMOTE_WRITE : 0;
}

/*
 * A verified message keeps its slots until its credit, or its answer, comes back.
 * The rings are odd, so that even a payload of one byte differs from lap to lap.
 */
static void count_message_slots(struct rkp_setup *setup, const struct rkp_spec *spec)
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

	if (rkp_op_is_send(setup->op)) {
		sink->slots = spec->verify ? setup->cap.max_recv_wr | 1 : window;
		setup->recv_area = setup->bounce_sink ? RKP_RX_BOUNCE : RKP_SINK;
		setup->recv_length = spec->size ?: 1;
		setup->areas[RKP_RX_BOUNCE].slots = setup->bounce_sink ? setup->cap.max_recv_wr : 0;
	} else {
		sink->slots = window;
		sink->access = RKP_REMOTE_WRITE;
	}
}

/* The target's sink has a cache line for each word. Each atomic in flight fetches into a slot. */
static void count_atomic_slots(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	struct rkp_area *sink = &setup->areas[RKP_SINK];

	setup->exposed = RKP_SINK;
	if (setup->role.target)
		sink->bytes = (u64)rkp_setup_words(setup, spec) * RKP_CACHE_LINE;
	if (setup->pdu.enabled)
		return;
	if (setup->role.target)
		sink->access = RKP_REMOTE_ATOMIC;
	else
		sink->slots = spec->queue.tx_depth;
}

static void count_matched_slots(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	u32 window = spec->verify && setup->pattern == RKP_PATTERN_BANDWIDTH ?
			     spec->queue.tx_depth | 1 :
			     1;

	setup->exposed = RKP_SOURCE;
	if (setup->role.sender)
		setup->areas[RKP_SOURCE].slots = window;
	if (setup->role.sender && setup->rendezvous)
		setup->areas[RKP_SOURCE].access = RKP_REMOTE_READ;
	if (!setup->role.receiver)
		return;
	if (setup->op == RKP_OP_STREAM) {
		setup->areas[RKP_SINK].slots = !spec->stream.recv_data;
	} else {
		setup->areas[RKP_SINK].slots = window;
		setup->held_bytes = (u64)spec->queue.rx_depth * setup->segment;
	}
}

/* Each I/O in flight has pages of its own. */
static void count_io_slots(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	struct rkp_area *area = &setup->areas[setup->io.area];

	if (setup->role.target && !setup->role.receiver)
		return;
	area->slots = setup->pattern == RKP_PATTERN_BANDWIDTH ? spec->queue.tx_depth : 1;
	area->per_io = setup->role.target || spec->io.registration == RDMAKPERF_REGISTRATION_EACH;
	setup->exposed = setup->role.initiator ? setup->io.area : RKP_NR_AREAS;
	if (!area->per_io)
		area->access = rkp_setup_io_access(setup);
}

static void size_mailboxes(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	struct rkp_area *outbox = &setup->areas[RKP_TX_BOUNCE],
			*inbox = &setup->areas[RKP_RX_BOUNCE];
	bool sends = setup->chunked ? setup->sends_chunks : setup->role.sender;
	bool takes = setup->chunked ? setup->takes_chunks : setup->role.receiver;
	u32 copied = sends && (!setup->gathers || spec->datatype.fields.items[0]) ? setup->segment :
										    0;

	setup->recv_area = RKP_RX_BOUNCE;
	setup->recv_length = RKP_PDU_HDR_BYTES + (takes ? setup->segment : 0);
	inbox->slots = setup->cap.max_recv_wr;
	inbox->stride = ALIGN(setup->recv_length, RKP_CACHE_LINE);
	outbox->slots = setup->work_slots;
	outbox->stride = ALIGN(RKP_PDU_HDR_BYTES + copied, RKP_CACHE_LINE);
}

static u32 stride_for(const struct rkp_setup *setup, const struct rkp_spec *spec,
		      struct rkp_iov iov, u32 size)
{
	u32 span = setup->op == RKP_OP_SENDRECV ? rkp_dtype_max_span(spec, size) :
		   rkp_iov_span(&iov, size)	?:
						  1;

	return setup->headroom +
	       ALIGN(span, rkp_op_is_io(setup->op) ? rkp_page_size() : RKP_CACHE_LINE);
}

static void size_slots(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	struct rkp_area *areas = setup->areas;

	areas[RKP_SOURCE].stride = stride_for(setup, spec, rkp_spec_source_iov(spec), spec->size);
	areas[RKP_SINK].stride =
		stride_for(setup, spec, rkp_spec_sink_iov(spec), rkp_spec_recv_size(spec));
	areas[RKP_TX_BOUNCE].stride =
		ALIGN((setup->chunked ? setup->segment : spec->size) ?: 1, RKP_CACHE_LINE);
	areas[RKP_RX_BOUNCE].stride = areas[RKP_TX_BOUNCE].stride;
	if (setup->pdu.enabled)
		size_mailboxes(setup, spec);
	for (int i = 0; i < RKP_NR_AREAS; i++)
		areas[i].bytes += (u64)areas[i].slots * setup->qps * areas[i].stride;
}

static void grant_access(struct rkp_setup *setup, const struct rkp_caps *caps)
{
	struct rkp_area *areas = setup->areas;

	areas[RKP_SINK].access |= RKP_LOCAL_WRITE;
	areas[RKP_RX_BOUNCE].access = RKP_LOCAL_WRITE;
	areas[RKP_SCRATCH].access = RKP_LOCAL_WRITE;
	/* iWARP delivers the response to a read as a write. */
	if (setup->iwarp && rkp_setup_reads(setup))
		areas[setup->bounce_sink || setup->chunked ? RKP_RX_BOUNCE : RKP_SINK].access |=
			RKP_REMOTE_WRITE;
	if (setup->flush_read)
		areas[RKP_SCRATCH].access |= RKP_REMOTE_READ | RKP_REMOTE_WRITE;
	/* There, control messages are writes too. */
	if (caps->writes_only)
		areas[RKP_SCRATCH].access |= RKP_REMOTE_WRITE;
}

static void choose_memory(struct rkp_area *area, enum rdmakperf_memory memory, bool staged,
			  const struct rkp_caps *caps)
{
	area->memory = memory;
	area->staged = staged;
	area->no_cpu_map = memory == RDMAKPERF_MEMORY_DEVICE ||
			   (memory == RDMAKPERF_MEMORY_SHARED &&
			    caps->shared_memory == RDMAKPERF_PROVIDER_CUDA);
}

void rkp_setup_areas(struct rkp_setup *setup, const struct rkp_spec *spec,
		     const struct rkp_caps *caps)
{
	setup->recv_area = RKP_SCRATCH;
	setup->recv_length = RKP_BARRIER_LENGTH;
	setup->areas[RKP_SCRATCH].bytes = 2ULL * RKP_CACHE_LINE;
	choose_memory(&setup->areas[RKP_SOURCE], spec->mem.sendmem, rkp_spec_stages_source(spec),
		      caps);
	choose_memory(&setup->areas[RKP_SINK], spec->mem.recvmem, rkp_spec_stages_sink(spec), caps);
	if (spec->conn.connection == RDMAKPERF_TRANSPORT_UD) {
		setup->grh = RKP_GRH_BYTES;
		setup->headroom = RKP_CACHE_LINE;
	}
	setup->cycle = count_cycle(setup, spec);

	if (setup->op == RKP_OP_READ)
		count_read_slots(setup, spec);
	else if (setup->chunked)
		count_chunked_slots(setup);
	else if (rkp_op_is_atomic(setup->op))
		count_atomic_slots(setup, spec);
	else if (rkp_op_is_io(setup->op))
		count_io_slots(setup, spec);
	else if (setup->pdu.enabled)
		count_matched_slots(setup, spec);
	else
		count_message_slots(setup, spec);
	size_slots(setup, spec);
	grant_access(setup, caps);
}
