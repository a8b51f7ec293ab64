// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's memory: how many slots each area has, how large, and who may reach them. */
#include "engine/layout.h"

/* A QP's small messages step through a page. Both ends must agree on its size. */
#define CYCLE_BYTES 4096U

/* Many QPs spread their messages as it is, and any device can register this much. */
#define ALL_CYCLES_BYTES (32 * CYCLE_BYTES)

/* As in perftest, so that a stream's rate is not that of a single cache line. */
static u32 count_cycle(const struct rkp_layout *layout, const struct rkp_spec *spec)
{
	bool atomic = rkp_op_is_atomic(layout->op);
	u32 qps = atomic ? spec->lanes * spec->qps : layout->qps;
	u32 stride = layout->headroom + ALIGN(spec->size, RKP_CACHE_LINE);

	if (layout->pattern != RKP_STREAM || !spec->size)
		return 1;
	if (atomic && spec->atomic.shared_word)
		return 1;
	/* These choose their slots message by message. */
	if (!atomic &&
	    (spec->verify || rkp_op_is_protocol(layout->op) || spec->sgl.iov.items[0] ||
	     spec->sgl.recv_iov.items[0] || rkp_stages_source(spec) || rkp_stages_sink(spec)))
		return 1;
	return min(CYCLE_BYTES, ALL_CYCLES_BYTES / qps) / stride ?: 1;
}

/*
 * Verified reads rotate over one source slot more than there are in the sink,
 * so that no sink slot gets the same bytes twice running. The source's last
 * slot holds the spoiled message.
 */
static void count_read_slots(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	u32 window = spec->verify && layout->pattern == RKP_STREAM ? spec->queue.tx_depth :
								     layout->cycle;

	layout->exposed = RKP_SOURCE;
	if (layout->targeted) {
		layout->areas[RKP_SOURCE].slots = spec->verify ? window + 2 : window;
		layout->areas[RKP_SOURCE].access = layout->packets ? 0 : RKP_REMOTE_READ;
	}
	if (layout->initiates)
		layout->areas[RKP_SINK].slots = window;
	if (layout->packs_sink)
		layout->areas[RKP_INBOX].slots = spec->queue.tx_depth;
	if (layout->carrier == RKP_OP_READ && layout->initiates)
		layout->areas[RKP_INBOX].slots = spec->pipeline.buffers;
}

/* What the CPU copies, it takes or puts one message after another, so one slot will do. */
static void count_chunked_slots(struct rkp_layout *layout)
{
	bool written = layout->carrier == RKP_OP_WRITE;

	layout->exposed = RKP_SINK;
	if (layout->sends_chunks)
		layout->areas[RKP_SOURCE].slots = layout->gathers ? layout->ring : 1;
	if (!layout->arrivals)
		return;
	layout->areas[RKP_SINK].slots = written ? layout->ring : 1;
	layout->areas[RKP_SINK].access = written ? RKP_REMOTE_WRITE : 0;
}

/*
 * A verified message keeps its slots until its credit, or its answer, comes back.
 * The rings are odd, so that even a payload of one byte differs from lap to lap.
 */
static void count_message_slots(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	bool ping_pong = layout->pattern == RKP_PING_PONG;
	u32 window = spec->verify && !ping_pong ? spec->queue.rx_depth | 1 : layout->cycle;
	struct rkp_area *sink = &layout->areas[RKP_SINK];

	layout->exposed = RKP_SINK;
	if (layout->transmits)
		layout->areas[RKP_SOURCE].slots = window;
	if (layout->packs_source)
		layout->areas[RKP_OUTBOX].slots = max(window, spec->queue.tx_depth);
	if (!layout->targeted && !ping_pong)
		return;

	if (rkp_op_is_send(layout->op)) {
		sink->slots = spec->verify ? layout->recv_queue | 1 : window;
		layout->recv_area = layout->packs_sink ? RKP_INBOX : RKP_SINK;
		layout->recv_length = spec->size ?: 1;
		layout->areas[RKP_INBOX].slots = layout->packs_sink ? layout->recv_queue : 0;
	} else {
		sink->slots = window;
		sink->access = RKP_REMOTE_WRITE;
	}
}

/* The target's sink has a cache line for each word. Each atomic in flight fetches into a slot. */
static void count_atomic_slots(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	struct rkp_area *sink = &layout->areas[RKP_SINK];

	layout->exposed = RKP_SINK;
	if (layout->targeted)
		sink->bytes = (u64)rkp_layout_words(layout, spec) * RKP_CACHE_LINE;
	if (layout->packets)
		return;
	if (layout->targeted)
		sink->access = RKP_REMOTE_ATOMIC;
	else
		sink->slots = spec->queue.tx_depth;
}

static void count_matched_slots(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	u32 window = spec->verify && layout->pattern == RKP_STREAM ? spec->queue.tx_depth | 1 : 1;

	layout->exposed = RKP_SOURCE;
	if (layout->transmits)
		layout->areas[RKP_SOURCE].slots = window;
	if (layout->transmits && layout->rendezvous)
		layout->areas[RKP_SOURCE].access = RKP_REMOTE_READ;
	if (!layout->arrivals)
		return;
	if (layout->op == RKP_OP_STREAM) {
		layout->areas[RKP_SINK].slots = !spec->stream.recv_data;
	} else {
		layout->areas[RKP_SINK].slots = window;
		layout->held_bytes = (u64)spec->queue.rx_depth * layout->segment;
	}
}

/* Each I/O in flight has pages of its own. */
static void count_io_slots(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	struct rkp_area *area = &layout->areas[layout->io_area];

	if (layout->targeted && !layout->arrivals)
		return;
	area->slots = layout->pattern == RKP_STREAM ? spec->queue.tx_depth : 1;
	area->per_io = layout->targeted || spec->io.registration == RDMAKPERF_REGISTRATION_EACH;
	layout->exposed = layout->initiates ? layout->io_area : RKP_NR_AREAS;
	if (!area->per_io)
		area->access = rkp_io_access(layout);
}

static void size_mailboxes(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	struct rkp_area *outbox = &layout->areas[RKP_OUTBOX], *inbox = &layout->areas[RKP_INBOX];
	bool sends = layout->chunked ? layout->sends_chunks : layout->transmits;
	bool takes = layout->chunked ? layout->takes_chunks : layout->arrivals;
	u32 copied =
		sends && (!layout->gathers || spec->datatype.fields.items[0]) ? layout->segment : 0;

	layout->recv_area = RKP_INBOX;
	layout->recv_length = RKP_HEADER_BYTES + (takes ? layout->segment : 0);
	inbox->slots = layout->recv_queue;
	inbox->stride = ALIGN(layout->recv_length, RKP_CACHE_LINE);
	outbox->slots = layout->work_slots;
	outbox->stride = ALIGN(RKP_HEADER_BYTES + copied, RKP_CACHE_LINE);
}

static u32 stride_for(const struct rkp_layout *layout, const struct rkp_spec *spec,
		      struct rkp_iov iov, u32 size)
{
	u32 span = layout->op == RKP_OP_SENDRECV ? rkp_shape_bound(spec, size) :
		   rkp_iov_span(&iov, size)	 ?:
						   1;

	return layout->headroom +
	       ALIGN(span, rkp_op_is_io(layout->op) ? rkp_page_size() : RKP_CACHE_LINE);
}

static void size_slots(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	struct rkp_area *areas = layout->areas;

	areas[RKP_SOURCE].stride = stride_for(layout, spec, rkp_source_iov(spec), spec->size);
	areas[RKP_SINK].stride =
		stride_for(layout, spec, rkp_sink_iov(spec), rkp_spec_recv_size(spec));
	areas[RKP_OUTBOX].stride =
		ALIGN((layout->chunked ? layout->segment : spec->size) ?: 1, RKP_CACHE_LINE);
	areas[RKP_INBOX].stride = areas[RKP_OUTBOX].stride;
	if (layout->packets)
		size_mailboxes(layout, spec);
	for (int i = 0; i < RKP_NR_AREAS; i++)
		areas[i].bytes += (u64)areas[i].slots * layout->qps * areas[i].stride;
}

static void grant_access(struct rkp_layout *layout, const struct rkp_caps *caps)
{
	struct rkp_area *areas = layout->areas;

	areas[RKP_SINK].access |= RKP_LOCAL_WRITE;
	areas[RKP_INBOX].access = RKP_LOCAL_WRITE;
	areas[RKP_SCRATCH].access = RKP_LOCAL_WRITE;
	/* iWARP delivers the response to a read as a write. */
	if (layout->iwarp && rkp_layout_reads(layout))
		areas[layout->packs_sink || layout->chunked ? RKP_INBOX : RKP_SINK].access |=
			RKP_REMOTE_WRITE;
	if (layout->fences)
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
	area->hidden = memory == RDMAKPERF_MEMORY_DEVICE ||
		       (memory == RDMAKPERF_MEMORY_SHARED &&
			caps->shared_memory == RDMAKPERF_PROVIDER_CUDA);
}

void rkp_layout_areas(struct rkp_layout *layout, const struct rkp_spec *spec,
		      const struct rkp_caps *caps)
{
	layout->recv_area = RKP_SCRATCH;
	layout->recv_length = RKP_BARRIER_LENGTH;
	layout->areas[RKP_SCRATCH].bytes = 2ULL * RKP_CACHE_LINE;
	choose_memory(&layout->areas[RKP_SOURCE], spec->mem.sendmem, rkp_stages_source(spec), caps);
	choose_memory(&layout->areas[RKP_SINK], spec->mem.recvmem, rkp_stages_sink(spec), caps);
	if (spec->conn.connection == RDMAKPERF_TRANSPORT_UD) {
		layout->grh = RKP_GRH_BYTES;
		layout->headroom = RKP_CACHE_LINE;
	}
	layout->cycle = count_cycle(layout, spec);

	if (layout->op == RKP_OP_READ)
		count_read_slots(layout, spec);
	else if (layout->chunked)
		count_chunked_slots(layout);
	else if (rkp_op_is_atomic(layout->op))
		count_atomic_slots(layout, spec);
	else if (rkp_op_is_io(layout->op))
		count_io_slots(layout, spec);
	else if (layout->packets)
		count_matched_slots(layout, spec);
	else
		count_message_slots(layout, spec);
	size_slots(layout, spec);
	grant_access(layout, caps);
}
