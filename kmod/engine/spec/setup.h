/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a spec asks of one job: its role, its queues and its memory. */
#ifndef RKP_ENGINE_LAYOUT_H
#define RKP_ENGINE_LAYOUT_H

#include "engine/verify/datatype.h"
#include "engine/spec/abi.h"
#include "engine/spec/peers.h"

#define RKP_CACHE_LINE 64

/* A UD receive starts with room for the global routing header. */
#define RKP_GRH_BYTES 40

/* An area of this size or more lies in pages of this size, if they can be had. */
#define RKP_HUGE_PAGE (2UL * SZ_1M)

/* The most spent receives that wait to be posted again. */
#define RKP_RECV_BATCH 32

/* The longest control message. */
#define RKP_BARRIER_LENGTH 2

#define RKP_PDU_HDR_BYTES 32

/* The smallest page of any machine, by which an I/O's requests are counted. */
#define RKP_IO_PAGE 4096

enum rkp_area_id {
	RKP_SOURCE, /* where messages come from */
	RKP_SINK, /* where they land */
	RKP_SCRATCH, /* for control messages, whose bytes mean nothing */
	RKP_TX_BOUNCE, /* packets and packed messages, on their way from the source */
	RKP_RX_BOUNCE, /* and to the sink */
	RKP_NR_AREAS,
};

enum rkp_access {
	RKP_LOCAL_WRITE = BIT(0),
	RKP_REMOTE_WRITE = BIT(1),
	RKP_REMOTE_READ = BIT(2),
	RKP_REMOTE_ATOMIC = BIT(3),
};

#define RKP_REMOTE_ACCESS (RKP_REMOTE_WRITE | RKP_REMOTE_READ | RKP_REMOTE_ATOMIC)

/*
 * One registration: @slots for each QP, @stride bytes apart. Absent if @bytes is 0.
 * If it is @per_io, each slot is mapped and registered only while an I/O uses it.
 * If it is @staged, the device never sees it. If it is @no_cpu_map, the CPU reaches it only
 * by its provider's copies.
 */
struct rkp_area {
	u64 bytes;
	u32 slots;
	u32 stride;
	u32 access;
	enum rdmakperf_memory memory;
	bool per_io;
	bool staged;
	bool no_cpu_map;
};

/**
 * struct rkp_setup - everything that follows from a spec, a rank and a kind of device
 * @areas: the memory
 * @exposed: the area that peers read or write, if they do
 * @recv_area: the area that receives point into
 * @io_area: the area that this end's I/Os use
 * @op: the operation that carries a message
 * @carrier: the one that carries a chunk: a write, a read, or else a packet's send
 * @pattern: the test's pattern
 * @poll: how this end waits
 * @peers: how many jobs this one talks to
 * @qps: its QPs, for all of them
 * @opcodes: a bit for each operation that its QPs post
 * @flood: there is a barrier before the measurement
 * @initiates: this end starts messages and times them
 * @transmits: it starts or answers them
 * @targeted: it is where the peers' messages go
 * @arrivals: it learns of each message that comes in
 * @watches: it does so from the last byte, not from a completion
 * @drains: it learns nothing of them, and yet its CQ must be polled
 * @notices: each write is followed by an empty send, as its arrival
 * @no_cpu_access: the CPU cannot see the payloads
 * @lossy: the transport may drop messages
 * @iwarp: the transport is iWARP
 * @flush_read: a send completion is not delivery, but that of a read after it is
 * @credits: messages wait for control messages that say the peer has room
 * @bounce_source: the source's list is too long for the device, or it is staged, so it is copied
 * @bounce_sink: and the sink's
 * @packets: the ends exchange packets, which carry their own credits
 * @gathers: a packet's payload is sent from the source, and not copied
 * @rendezvous: a packet only announces a message, which its target then reads
 * @acked: a message is complete when the peer says so
 * @srq: its QPs have one receive queue
 * @chunked: engine/pipeline.h carries the messages
 * @pipelined: and in more chunks than it has buffers for, perhaps
 * @sends_chunks: this end's source goes out in them
 * @takes_chunks: its sink may be filled from packets
 * @ring: slots that verified messages need, where the device reaches them
 * @cycle: slots that a QP's unverified messages, or its atomics, step through; 1 or more
 * @segment: the most payload in a packet
 * @work_slots: requests of a protocol that may be in a send queue; a power of 2
 * @transfer_slots: and those with which an I/O target moves data, besides
 * @quantum: how many messages or packets one credit stands for
 * @control_length: the length that tells a control message from the rest
 * @control_slots: how many control messages may be in the send queue
 * @send_queue: work requests in a send queue
 * @recv_queue: work requests in a receive queue
 * @send_entries: the longest list in a send request
 * @recv_entries: and in a receive request
 * @recv_length: bytes in a receive request, after @grh
 * @grh: bytes that the device puts before a received message
 * @headroom: bytes in a slot before the message
 * @held_bytes: for each QP, of messages that came before their receive
 */
struct rkp_setup {
	struct rkp_area areas[RKP_NR_AREAS];
	enum rkp_area_id exposed;
	enum rkp_area_id recv_area;
	enum rkp_op op;
	enum rkp_op carrier;
	enum rkp_pattern pattern;
	enum rdmakperf_poll poll;
	u32 peers;
	u32 qps;
	u32 opcodes;
	bool flood;
	bool no_cpu_access;
	bool lossy;
	bool iwarp;
	bool flush_read;
	bool bounce_source;
	bool bounce_sink;
	bool gathers;
	bool rendezvous;
	bool acked;
	bool srq;
	bool chunked;
	bool pipelined;
	bool sends_chunks;
	bool takes_chunks;
	u32 ring;
	u32 cycle;
	u32 segment;
	u32 work_slots;
	u32 quantum;
	u32 control_length;
	u32 control_slots;
	u32 recv_length;
	u32 grh;
	u32 headroom;
	u64 held_bytes;
	struct {
		bool initiator;
		bool target;
		bool sender;
		bool receiver;
	} role;
	struct {
		u32 max_send_wr;
		u32 max_recv_wr;
		u32 max_send_sge;
		u32 max_recv_sge;
	} cap;
	struct {
		bool polls_memory;
		bool drains_cq;
		bool notify_sends;
		bool credits;
	} basic;
	struct {
		bool enabled;
	} pdu;
	struct {
		enum rkp_area_id area;
		u32 rw_wrs;
	} io;
};

static inline u64 rkp_slot_offset(const struct rkp_setup *setup, enum rkp_area_id id, u32 qp,
				  u32 slot)
{
	const struct rkp_area *area = &setup->areas[id];

	return ((u64)qp * area->slots + slot) * area->stride + setup->headroom;
}

/* An error flushes unsignalled requests too, so the CQ has room for all. */
static inline u64 rkp_setup_cq_entries(const struct rkp_setup *setup)
{
	return (u64)setup->qps * (setup->cap.max_send_wr + setup->cap.max_recv_wr);
}

/* How many spent receives gather before they are posted again, where no credit forces it. */
static inline u32 rkp_setup_repost_at(const struct rkp_setup *setup)
{
	return min_t(u32, setup->quantum, RKP_RECV_BATCH);
}

static inline bool rkp_setup_uses_atomics(const struct rkp_setup *setup)
{
	return rkp_op_is_atomic(setup->op) && !setup->pdu.enabled;
}

/* How many words the target of atomics has. */
static inline u32 rkp_setup_words(const struct rkp_setup *setup, const struct rkp_spec *spec)
{
	return rkp_spec_has_private_words(spec) ? spec->lanes * spec->qps * setup->cycle : 1;
}

/* Whether this end's messages take RDMA reads, if it is the one that posts them. */
static inline bool rkp_setup_reads(const struct rkp_setup *setup)
{
	return (setup->op == RKP_OP_READ && !setup->pdu.enabled) || setup->rendezvous ||
	       (setup->op == RKP_OP_IO_WRITE && setup->role.target);
}

/* What an I/O's target may do with the initiator's pages. */
static inline u32 rkp_setup_io_access(const struct rkp_setup *setup)
{
	return setup->io.area == RKP_SINK ? RKP_LOCAL_WRITE | RKP_REMOTE_WRITE : RKP_REMOTE_READ;
}

/* Whether the CPU copies an area's messages on their way to or from the device. */
static inline bool rkp_setup_copies(const struct rkp_setup *setup, enum rkp_area_id area)
{
	if (area == RKP_SOURCE)
		return setup->bounce_source || (setup->sends_chunks && !setup->gathers);
	return setup->bounce_sink || (setup->chunked && setup->carrier != RKP_OP_WRITE);
}

/* Whether the job polls a CQ. If not, it sleeps until the run is over. */
static inline bool rkp_setup_polls(const struct rkp_setup *setup)
{
	return setup->role.initiator || setup->role.receiver || setup->basic.drains_cq;
}

/* Whether a message must wait for a credit from the receiver. */
static inline bool rkp_setup_has_credits(const struct rkp_setup *setup)
{
	return setup->basic.credits || setup->pdu.enabled;
}

void rkp_setup_init(struct rkp_setup *setup, const struct rkp_spec *spec, u32 rank,
		    const struct rkp_caps *caps);
u64 rkp_setup_memory(const struct rkp_setup *setup);
u32 rkp_setup_qp_access(const struct rkp_setup *setup);

/* In engine/spec/areas.c, for rkp_setup_init(). */
void rkp_setup_areas(struct rkp_setup *setup, const struct rkp_spec *spec,
		     const struct rkp_caps *caps);

/* In engine/spec/caps.c. */
bool rkp_spec_has_native_atomic(const struct rkp_spec *spec);
int rkp_setup_check(const struct rkp_setup *setup, const struct rkp_spec *spec,
		    const struct rkp_caps *caps, struct rkp_spec_error *why);

#endif /* RKP_ENGINE_LAYOUT_H */
