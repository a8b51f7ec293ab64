// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The part of a job's setup that all protocols share. */
#include "engine/spec/quirks.h"

/* A UD receive starts with room for the global routing header. */
#define GRH_BYTES 40

/* Credits for a quarter of the window at a time keep it full at little cost. */
#define CREDIT_BATCHES 4

/* On a lossy transport, repeated credit requests and updates use up receives too. */
#define EXTRA_LOSSY_RECVS 8

/* Up to this size, a copy costs less than a second SGE for the NIC to fetch. */
#define COPY_BREAK 1024

#define MAX_PROTO_WRS 65536

/* A QP's small messages step through a page. Both ends must agree on its size. */
#define CYCLE_BYTES 4096U

/* Many QPs spread their messages anyway, and any device can register this much. */
#define ALL_CYCLES_BYTES (32 * CYCLE_BYTES)

/* A longer run spaces its marks more widely. */
#define MAX_PEAK_MARKS (2 * SZ_64K)
#define BYTES_PER_MARK 32

/* These estimate what a provider allocates, for the limits on memory. */
#define BYTES_PER_WR 512
#define BYTES_PER_SGE 16
#define BYTES_PER_QP 16384

/* Have the ends exchange PDUs, whose payloads the CPU copies. */
void rkp_setup_enable_pdus(struct rkp_setup *setup, const struct rkp_spec *spec, u32 segment)
{
	setup->role.receiver = setup->role.target || setup->pattern == RKP_PATTERN_PING_PONG;
	setup->proto.wrs = 2 * spec->queue.tx_depth;
	setup->proto.segment = segment;
	setup->pdu = (struct rkp_pdu_setup){
		.enabled = true,
		.sends_data = setup->role.sender,
		.accepts_data = setup->role.receiver,
		.tx_bytes = setup->role.sender ? segment : 0,
		.rx_bytes = setup->role.receiver ? segment : 0,
		.responses = spec->queue.tx_depth,
	};
}

/*
 * Lets the device gather a PDU's payload from the source, if that is possible and faster. It is
 * always faster than a copy from memory that the CPU cannot map.
 */
void rkp_setup_gather_pdus(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	const struct rkp_area *source = &setup->areas[RKP_SOURCE];
	u32 pieces = rkp_spec_source_iov(spec).count;
	u32 sges = 1 + (pieces ?: 1); /* the header takes one */

	if (!setup->role.sender || !setup->proto.segment)
		return;
	setup->copies_source = true;
	if (source->staged ||
	    (!pieces && !source->no_cpu_map && setup->proto.segment <= COPY_BREAK))
		return;
	if (sges <= spec->sgl.max_sge) {
		setup->copies_source = false;
		setup->pdu.gather = true;
		setup->pdu.tx_bytes = 0;
		setup->cap.max_send_sge = sges;
	} else if (pieces) {
		setup->bounce_source = true;
	}
}

/* As in perftest, small messages step through slots, so that they do not share a cache line. */
void rkp_setup_cycle(struct rkp_setup *setup, const struct rkp_spec *spec, u32 qps)
{
	u32 stride = setup->headroom + ALIGN(spec->size, RKP_CACHE_LINE);

	if (setup->pattern == RKP_PATTERN_BANDWIDTH && spec->size)
		setup->cycle = min(CYCLE_BYTES, ALL_CYCLES_BYTES / qps) / stride ?: 1;
}

/*
 * Verified reads rotate over one source slot more than there are in the sink, so that no
 * sink slot gets the same bytes twice in a row. One more holds the corrupted message.
 */
void rkp_setup_read_slots(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	u32 window = setup->cycle;

	if (spec->verify && setup->pattern == RKP_PATTERN_BANDWIDTH)
		window = spec->queue.tx_depth;
	setup->exposed = RKP_SOURCE;
	setup->rdma_reads = !setup->pdu.enabled;
	if (setup->role.target) {
		setup->areas[RKP_SOURCE].slots = spec->verify ? window + 2 : window;
		setup->areas[RKP_SOURCE].access = setup->rdma_reads ? RKP_REMOTE_READ : 0;
	}
	if (setup->role.initiator)
		setup->areas[RKP_SINK].slots = window;
}

static void init_message_area(struct rkp_setup *setup, enum rkp_area_id id,
			      enum rdmakperf_memory memory, struct rkp_iov iov, u32 size,
			      const struct rkp_caps *caps)
{
	enum rdmakperf_provider allocator = rkp_caps_allocator(caps, memory);
	struct rkp_area *area = &setup->areas[id];
	u32 span = rkp_iov_span(&iov, size) ?: 1;

	area->memory = memory;
	area->no_cpu_map =
		memory == RDMAKPERF_MEMORY_DEVICE ||
		(allocator != RDMAKPERF_PROVIDER_HOST && allocator != RDMAKPERF_PROVIDER_MEMFD);
	area->stride = setup->headroom + ALIGN(span, RKP_CACHE_LINE);
}

/*
 * Only data PDUs wait for a credit. The others are bounded by what they answer: each is
 * about a message in flight, or returns a batch of credits.
 */
static void size_pdu_buffers(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	struct rkp_area *tx = &setup->areas[RKP_TX_BOUNCE], *rx = &setup->areas[RKP_RX_BOUNCE];
	u32 rx_depth = spec->queue.rx_depth;

	setup->cap.max_recv_wr += rkp_setup_repost_at(setup);
	if (setup->pdu.accepts_data)
		setup->cap.max_recv_wr += rx_depth;
	if (setup->pdu.sends_data)
		setup->cap.max_recv_wr += setup->pdu.responses + rx_depth / setup->credit_batch;

	setup->recv_area = RKP_RX_BOUNCE;
	setup->recv_length = RKP_PDU_HDR_BYTES + setup->pdu.rx_bytes;
	rx->slots = setup->cap.max_recv_wr;
	rx->stride = ALIGN(setup->recv_length, RKP_CACHE_LINE);
	tx->slots = setup->proto.wrs;
	tx->stride = ALIGN(RKP_PDU_HDR_BYTES + setup->pdu.tx_bytes, RKP_CACHE_LINE);
}

/* Returns how long a proof of inline data is, which both ends must agree on, or 0 for none. */
static u32 proof_length(const struct rkp_setup *setup, const struct rkp_spec *spec)
{
	u32 limit = spec->queue.inline_size;

	if (setup->no_transfer || spec->bare)
		return 0;
	/* Drivers copy in units of 8 or 16 bytes, and an odd length ends in the middle of one. */
	if (setup->pdu.enabled)
		return limit < RKP_PDU_HDR_BYTES ? 0 : (limit - 1) | 1;
	if (rkp_spec_uses_protocol(spec) || setup->fetches || !spec->size || spec->size > limit)
		return 0;
	/* If it is overtaken, it lands in an ordinary receive, and must not pass for a message. */
	return setup->lossy ? spec->size - 1 : spec->size;
}

static void apply_quirks(struct rkp_setup *setup)
{
	bool sends_inv = setup->opcodes & BIT(RKP_OP_SEND_INV);

	if (sends_inv && (setup->quirks & RKP_QUIRK(NO_INLINE_SEND_INV)))
		setup->pdu.no_inline = true;
	if (sends_inv && (setup->quirks & RKP_QUIRK(SEND_INV_WRITES)))
		setup->areas[RKP_TX_BOUNCE].access |= RKP_LOCAL_WRITE;
	if (setup->proto.segment > SZ_1K && (setup->quirks & RKP_QUIRK(SIGNAL_LARGE_SENDS)))
		setup->proto.signal_all = true;
	if (setup->quirks & RKP_QUIRK(SIGNAL_ALL))
		setup->proto.signal_all = true;
	for (int i = 0; i < RKP_NR_AREAS; i++)
		setup->areas[i].base_pages = setup->quirks & RKP_QUIRK(BASE_MR_PAGES);
}

/*
 * Memory that no peer accesses needs no MR. Its blocks are powers of 2, so with such a stride
 * no slot straddles two of them. All strides are rounded, as the ends must agree on some.
 */
static void use_dma_lkey(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	for (enum rkp_area_id i = 0; i < RKP_NR_AREAS; i++) {
		struct rkp_area *area = &setup->areas[i];

		if (area->staged || area->per_io)
			continue;
		if (area->stride && area->stride <= SZ_1G)
			area->stride = BIT(fls64(area->stride - 1));
		area->dma_lkey = area->memory == RDMAKPERF_MEMORY_REG_HOST &&
				 !(area->access & RKP_REMOTE_ACCESS);
		area->per_recv = area->dma_lkey && i == setup->recv_area && i != RKP_SCRATCH;
		area->per_wr = area->dma_lkey && i != setup->recv_area && i != RKP_SCRATCH;
		/*
		 * Mappings from the device must not overlap. Reads share a slot if there are too
		 * few, or if they have the same place in a post list.
		 */
		if (i == RKP_SINK && !rkp_test_is_latency(spec->test) &&
		    (area->slots < spec->queue.tx_depth || spec->queue.post_list > 1))
			area->per_wr = false;
	}
}

/**
 * rkp_setup_init() - work out what a spec asks of one job
 * @setup: the result
 * @spec: a spec that has passed rkp_spec_validate()
 * @rank: the job's rank
 * @caps: the kind of device; rkp_setup_check() compares the result with its limits
 */
void rkp_setup_init(struct rkp_setup *setup, const struct rkp_spec *spec, u32 rank,
		    const struct rkp_caps *caps)
{
	const struct rkp_transport_info *transport = rkp_spec_transport(spec);
	const struct rkp_test *test = rkp_spec_test(spec);
	bool both_ways = spec->bidirectional || test->flood;
	/* One is for the handshake, and later for the closing message. One is for the barrier. */
	u32 control_wrs = test->flood ? 2 : 1;
	struct rkp_area *areas = setup->areas;

	*setup = (struct rkp_setup){
		.role.initiator = !rank || both_ways,
		.role.target = rank || both_ways,
		.role.sender = !rank || both_ways || test->pattern == RKP_PATTERN_PING_PONG,
		.op = test->op,
		.pattern = test->pattern,
		.poll = spec->poll,
		.flood = test->flood,
		.fetches = test->fetches,
		.lossy = !transport->reliable,
		.iwarp = caps->iwarp,
		.flush_read = caps->iwarp && !rkp_test_is_latency(spec->test) && !test->fetches,
		.no_cpu_access = spec->opaque || (caps->opaque_device_memory &&
						  rkp_spec_uses(spec, RDMAKPERF_MEMORY_DEVICE)),
		.no_transfer = caps->null_path,
		.peers = rkp_spec_nr_peers(spec, rank),
		.qps = rkp_spec_nr_peers(spec, rank) * spec->qps,
		.opcodes = BIT(transport->reliable ? RKP_OP_SEND : RKP_OP_SEND_IMM),
		.cap.max_recv_wr = control_wrs + (transport->reliable ? 0 : EXTRA_LOSSY_RECVS),
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.credit_batch = max_t(u32, spec->queue.rx_depth / CREDIT_BATCHES, 1),
		.control_wrs = control_wrs,
		.drain_wrs = rkp_poll_uses_core(spec->poll) ? 1 : 0,
		.quirks = caps->quirks,
		.recv_area = RKP_SCRATCH,
		.recv_length = RKP_BARRIER_LENGTH,
		.grh = transport->datagram ? GRH_BYTES : 0,
		.headroom = transport->datagram ? RKP_CACHE_LINE : 0,
		.cycle = 1,
		.cpu_bytes = spec->size,
		.proto.ops = rkp_spec_proto(spec),
	};
	init_message_area(setup, RKP_SOURCE, spec->mem.sendmem, rkp_spec_source_iov(spec),
			  spec->size, caps);
	init_message_area(setup, RKP_SINK, spec->mem.recvmem, rkp_spec_sink_iov(spec),
			  rkp_spec_recv_size(spec), caps);
	areas[RKP_SOURCE].staged = rkp_spec_stages_source(spec);
	areas[RKP_SINK].staged = rkp_spec_stages_sink(spec);
	areas[RKP_SOURCE].on_demand = spec->mem.odp;
	areas[RKP_SINK].on_demand = spec->mem.odp;
	if (spec->peak && setup->role.initiator)
		setup->peak_marks =
			min_t(u64, 2 * spec->iterations * setup->qps + 2, MAX_PEAK_MARKS);
	areas[RKP_SCRATCH].bytes = RKP_SCRATCH_BYTES;
	areas[RKP_TX_BOUNCE].stride = ALIGN(spec->size ?: 1, RKP_CACHE_LINE);
	areas[RKP_RX_BOUNCE].stride = areas[RKP_TX_BOUNCE].stride;

	setup->proto.ops->setup(setup, spec, caps);

	if (setup->proto.wrs)
		setup->proto.wrs =
			min_t(u32, BIT(fls64(max(setup->proto.wrs, 2U) - 1)), MAX_PROTO_WRS);
	setup->cap.max_send_wr += setup->control_wrs + setup->proto.wrs + setup->io.rw_wrs;
	if (setup->pdu.enabled)
		size_pdu_buffers(setup, spec);
	setup->proof_length = proof_length(setup, spec);
	if (setup->proof_length)
		areas[RKP_SCRATCH].bytes += (setup->qps + 1ULL) * rkp_setup_proof_stride(setup);
	if (setup->bounce_source)
		setup->copies_source = true;
	if (setup->bounce_sink)
		setup->copies_sink = true;

	areas[RKP_SINK].access |= RKP_LOCAL_WRITE;
	areas[RKP_RX_BOUNCE].access = RKP_LOCAL_WRITE;
	areas[RKP_SCRATCH].access = RKP_LOCAL_WRITE;
	/* iWARP delivers the response to a read as a write. */
	if (setup->iwarp && setup->rdma_reads)
		areas[setup->copies_sink ? RKP_RX_BOUNCE : RKP_SINK].access |= RKP_REMOTE_WRITE;
	if (setup->flush_read) {
		setup->opcodes |= BIT(RKP_OP_READ);
		areas[RKP_SCRATCH].access |= RKP_REMOTE_READ | RKP_REMOTE_WRITE;
	}
	/* Without sends, control messages are writes too. */
	if (caps->writes_only)
		areas[RKP_SCRATCH].access |= RKP_REMOTE_WRITE;
	apply_quirks(setup);

	if (spec->lkey == RDMAKPERF_LKEY_DMA)
		use_dma_lkey(setup, spec);
	for (int i = 0; i < RKP_NR_AREAS; i++)
		areas[i].bytes += (u64)areas[i].slots * setup->qps * areas[i].stride;
}

/* Returns an estimate of all the memory that the job and its provider will allocate. */
u64 rkp_setup_memory(const struct rkp_setup *setup)
{
	u32 extra_sges = max(setup->cap.max_send_sge, setup->cap.max_recv_sge) - 1;
	u64 bytes = setup->qps * (BYTES_PER_QP + setup->proto.held_bytes);

	bytes += (u64)setup->peak_marks * BYTES_PER_MARK;
	for (int i = 0; i < RKP_NR_AREAS; i++)
		bytes += setup->areas[i].bytes;
	return bytes + rkp_setup_cq_entries(setup) * (BYTES_PER_WR + extra_sges * BYTES_PER_SGE);
}

/* Returns the remote access that a QP allows: that of the job's MRs, and no more. */
u32 rkp_setup_qp_access(const struct rkp_setup *setup)
{
	u32 access = setup->io.qp_access;

	for (int i = 0; i < RKP_NR_AREAS; i++)
		if (setup->areas[i].bytes)
			access |= setup->areas[i].access;
	return access & RKP_REMOTE_ACCESS;
}

/* The inverse of rkp_setup_io_index(). */
struct rkp_io_extent rkp_setup_io_extent(const struct rkp_setup *setup, u32 index)
{
	u32 command = index % rkp_setup_nr_commands(setup);
	u32 row = index / rkp_setup_nr_commands(setup);
	const struct rkp_io_setup *io = &setup->io;
	u32 from = command % io->parts * io->split;
	struct rkp_io_extent extent = {
		.area = io->area + row % io->nr_areas,
		.qp = row / io->nr_areas,
		.length = min(io->split, io->size - from),
	};

	extent.offset = rkp_slot_offset(setup, extent.area, extent.qp, command / io->parts) + from;
	return extent;
}
