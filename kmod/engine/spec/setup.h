/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A job's setup: its role, its queues and its memory. All of it follows from the spec, the
 * rank and the kind of device, so any rank can compute any other's.
 */
#ifndef RKP_ENGINE_SPEC_SETUP_H
#define RKP_ENGINE_SPEC_SETUP_H

#include "engine/spec/abi.h"
#include "engine/spec/iov.h"
#include "engine/spec/peers.h"

#define RKP_CACHE_LINE 64

/* An area of this size or more is made of pages of this size, if they are available. */
#define RKP_HUGE_PAGE (2UL * SZ_1M)

/* The smallest page size of any machine. The WRs of an I/O are counted by it. */
#define RKP_IO_PAGE 4096

/* The most receives in one post. */
#define RKP_RECV_BATCH 32

/* A flood's barrier is the longest control message. */
#define RKP_BARRIER_LENGTH 2

/* The part of the scratch area that control messages use. */
#define RKP_SCRATCH_BYTES (2ULL * RKP_CACHE_LINE)

#define RKP_PDU_HDR_BYTES 32

/* The peer of a bare job may step through a page of up to this size from each address. */
#define RKP_BARE_MAX_PAGE SZ_64K

enum rkp_area_id {
	RKP_SOURCE, /* messages are taken from here */
	RKP_SINK, /* messages are put here */
	RKP_SCRATCH, /* for control messages, whose bytes mean nothing */
	RKP_TX_BOUNCE, /* for PDUs, and for copies of the source */
	RKP_RX_BOUNCE, /* for PDUs, and for data that is then copied to the sink */
	RKP_IO_BOUNCE, /* for copies of the data of I/Os, which the target reaches */
	RKP_NR_AREAS,
};

enum rkp_access {
	RKP_LOCAL_WRITE = BIT(0),
	RKP_REMOTE_WRITE = BIT(1),
	RKP_REMOTE_READ = BIT(2),
	RKP_REMOTE_ATOMIC = BIT(3),
};

#define RKP_REMOTE_ACCESS (RKP_REMOTE_WRITE | RKP_REMOTE_READ | RKP_REMOTE_ATOMIC)

/* One allocation, and as a rule one MR. */
struct rkp_area {
	u64 bytes; /* its size, or 0 if the job does not have it */
	u32 slots; /* how many messages it holds for each QP */
	u32 stride; /* bytes from one slot to the next */
	u32 access; /* a mask of enum rkp_access */
	enum rdmakperf_memory memory; /* the kind of memory */
	bool per_io; /* a slot is mapped and registered only while an I/O uses it */
	bool staged; /* it is not registered at all */
	bool on_demand; /* its pages are not pinned */
	bool no_cpu_map; /* the CPU reaches it only through rkp_datapath_ops.copy */
	bool base_pages; /* its MR cannot have larger pages */
	bool dma_lkey; /* it has no MR, and each of its slots is physically contiguous */
	bool per_wr; /* it has the local DMA lkey, and is mapped only while a WR uses it */
	bool per_recv; /* it has that lkey, stays mapped, and is synced for each receive */
};

/* What one end does. */
struct rkp_role {
	bool initiator; /* it starts messages, and times them */
	bool target; /* its peers' messages go to it */
	bool sender; /* it starts messages, or answers them with messages */
	bool receiver; /* it learns of each message that arrives */
};

/* The sizes of each QP's queues, as in struct ib_qp_cap. */
struct rkp_qp_cap {
	u32 max_send_wr;
	u32 max_recv_wr;
	u32 max_send_sge;
	u32 max_recv_sge;
};

/* How the target of a basic test learns of messages. */
struct rkp_basic_setup {
	bool polls_memory; /* it polls the last byte of its buffer for each write */
	bool notify_sends; /* an empty send follows each write */
	bool drains_cq; /* it learns nothing of them, but must still poll its CQ */
	bool credits; /* the initiator waits for control messages that say the target has room */
};

/* How a protocol's WRs are posted. */
struct rkp_proto_setup {
	const struct rkp_proto_ops *ops;
	/* how many may be in a send queue, or 0 if it posts none; rounded up to a power of 2 */
	u32 wrs;
	u32 segment; /* the most payload in one WR, if the CPU may have to copy it */
	u64 held_bytes; /* what it allocates for each QP, to hold messages that arrive early */
	bool signal_tracked; /* every RKP_WR_TRACKED is signaled, whatever the CQ moderation */
	bool signal_all; /* so is every other WR */
	bool post_singly; /* each WR is posted as soon as it is built */
	bool post_eagerly; /* WRs are posted after each completion, and not after a batch of them */
	bool own_samples; /* the protocol times its messages itself */
};

/* The PDUs of a protocol; rkp_setup_enable_pdus() sets the defaults. */
struct rkp_pdu_setup {
	bool enabled; /* the ends exchange PDUs, which carry their own credits */
	bool sends_data; /* this end sends RKP_PDU_DATA */
	bool accepts_data; /* this end receives them */
	bool gather; /* the device takes a payload from the source, and the CPU does not copy it */
	bool acked; /* a message is finished when the peer acknowledges it */
	bool no_inline; /* no PDU is sent inline */
	u32 tx_bytes; /* the most payload that is copied into a PDU */
	u32 rx_bytes; /* the most payload in a PDU that arrives */
	u32 responses; /* how many responses and acknowledgments may be on their way to a sender */
};

/* What a back end must provide for struct rkp_io_ops. */
struct rkp_io_setup {
	enum rkp_area_id area; /* the first area that is mapped for each I/O */
	u32 nr_areas; /* how many are; in mixed I/O the sink follows the source */
	u32 slots; /* how many I/Os may be in flight on a QP */
	u32 size; /* the bytes in an I/O */
	u32 parts; /* how many commands it takes */
	u32 split; /* the bytes in each but the last */
	bool in_capsule; /* the data of a write is in its command */
	u32 rw_wrs; /* send queue entries with which the target moves the data */
	u32 qp_access; /* the remote access that a QP must allow, for MRs that come and go */
};

/* The memory of one command. */
struct rkp_io_extent {
	enum rkp_area_id area;
	u32 qp;
	u64 offset;
	u32 length;
};

/* Everything that follows from a spec, a rank and a kind of device. */
struct rkp_setup {
	struct rkp_role role; /* what this end does */
	/* the operation that carries a message of a basic test; it may differ from the test's */
	enum rkp_op op;
	enum rkp_pattern pattern; /* the test's pattern */
	enum rdmakperf_poll poll; /* how this end waits for completions */
	bool flood; /* there is a barrier before the measurement */
	bool fetches; /* the data moves from the target to the initiator */
	bool lossy; /* the transport may drop messages */
	bool iwarp; /* the device is an iWARP one */
	bool flush_read; /* a send completion is not delivery, so a final RDMA read confirms it */
	bool rdma_reads; /* messages take RDMA reads, if this end is the one that posts them */
	bool no_cpu_access; /* the CPU can neither fill nor check payloads */
	bool no_transfer; /* there is no device, so no payload ever arrives */

	u32 peers; /* how many jobs this one talks to */
	u32 qps; /* its QPs, for all peers together */
	u32 opcodes; /* a bit for each enum rkp_op that they post */
	struct rkp_qp_cap cap; /* the sizes of their queues */
	bool srq; /* they share one receive queue */
	u32 credit_batch; /* how many messages or PDUs one credit update stands for */
	u32 control_length; /* the length by which a control message is recognized */
	u32 control_wrs; /* how many control messages may be in a send queue */
	u32 drain_wrs; /* the extra entries in each queue for the marker of a drain */
	u32 proof_length; /* the bytes with which the handshake proves inline data, or 0 */
	u32 quirks; /* those of the device */

	struct rkp_area areas[RKP_NR_AREAS];
	enum rkp_area_id exposed; /* the area that peers read or write, if they do */
	enum rkp_area_id recv_area; /* the area that receives point into */
	u32 recv_length; /* the bytes in a receive, after @grh */
	u32 grh; /* the bytes that the device puts before a received message */
	u32 headroom; /* the bytes in a slot before its message */
	u32 cycle; /* how many slots a QP's unverified messages step through; 1 or more */
	u32 peak_marks; /* how often it records its progress, to find the peak */
	u64 cpu_bytes; /* a bound on the CPU's work for one message, if it touches the payload */
	bool bounce_source; /* a whole message is copied, as its list is too long or it is staged */
	bool bounce_sink; /* the same, for the sink */
	bool copies_source; /* the CPU copies the source, whole or in chunks */
	bool copies_sink; /* the same, for the sink */

	struct rkp_basic_setup basic; /* for the basic tests */
	struct rkp_proto_setup proto; /* for all other tests */
	struct rkp_pdu_setup pdu; /* for protocols that send PDUs */
	struct rkp_io_setup io; /* for the I/O protocol */
};

static inline u64 rkp_slot_offset(const struct rkp_setup *setup, enum rkp_area_id id, u32 qp,
				  u32 slot)
{
	const struct rkp_area *area = &setup->areas[id];

	return ((u64)qp * area->slots + slot) * area->stride + setup->headroom;
}

/* Returns the distance between the addresses that a bare job gives its peers. */
static inline u32 rkp_bare_qp_bytes(const struct rkp_spec *spec)
{
	return max_t(u32, ALIGN(spec->size, RKP_CACHE_LINE), SZ_4K);
}

/* An error flushes unsignaled WRs too, so the CQ has room for all. */
static inline u64 rkp_setup_cq_entries(const struct rkp_setup *setup)
{
	return (u64)setup->qps *
	       (setup->cap.max_send_wr + setup->cap.max_recv_wr + 2 * setup->drain_wrs);
}

/* How many used receives accumulate before they are posted again, unless a credit is due. */
static inline u32 rkp_setup_repost_at(const struct rkp_setup *setup)
{
	return min_t(u32, setup->credit_batch, RKP_RECV_BATCH);
}

/* On a lossy transport, the receive for the proof also has room for any message instead. */
static inline u32 rkp_setup_proof_stride(const struct rkp_setup *setup)
{
	return ALIGN(setup->grh + setup->proof_length + 1, RKP_CACHE_LINE);
}

/* How much of an area must be physically contiguous if it has the local DMA lkey. */
static inline u64 rkp_area_dma_bytes(const struct rkp_area *area)
{
	return area->slots ? area->stride : area->bytes;
}

/* What the target of an I/O may do with the pages of one of the initiator's areas. */
static inline u32 rkp_io_access(enum rkp_area_id area)
{
	return area == RKP_SINK ? RKP_LOCAL_WRITE | RKP_REMOTE_WRITE : RKP_REMOTE_READ;
}

/* How many commands may be in flight on a QP. */
static inline u32 rkp_setup_nr_commands(const struct rkp_setup *setup)
{
	return setup->io.slots * setup->io.parts;
}

/* How many extents struct rkp_io_ops works on. They are numbered QP by QP. */
static inline u32 rkp_setup_nr_ios(const struct rkp_setup *setup)
{
	return setup->qps * setup->io.nr_areas * rkp_setup_nr_commands(setup);
}

static inline u32 rkp_setup_io_index(const struct rkp_setup *setup, enum rkp_area_id area, u32 qp,
				     u32 command)
{
	return (qp * setup->io.nr_areas + area - setup->io.area) * rkp_setup_nr_commands(setup) +
	       command;
}

static inline bool rkp_setup_copies(const struct rkp_setup *setup, enum rkp_area_id area)
{
	return area == RKP_SOURCE ? setup->copies_source : setup->copies_sink;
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

/*
 * How many slots a sender needs so that no message in flight is overwritten. The number is
 * odd, so that even a payload of one byte differs from the last one in the same slot.
 */
static inline u32 rkp_spec_verify_slots(const struct rkp_spec *spec)
{
	if (spec->verify && rkp_spec_test(spec)->pattern == RKP_PATTERN_BANDWIDTH)
		return spec->queue.tx_depth | 1;
	return 1;
}

void rkp_setup_init(struct rkp_setup *setup, const struct rkp_spec *spec, u32 rank,
		    const struct rkp_caps *caps);
int rkp_setup_check(const struct rkp_setup *setup, const struct rkp_spec *spec,
		    const struct rkp_caps *caps, struct rkp_spec_error *err);
u64 rkp_setup_memory(const struct rkp_setup *setup);
u32 rkp_setup_qp_access(const struct rkp_setup *setup);
struct rkp_io_extent rkp_setup_io_extent(const struct rkp_setup *setup, u32 index);

/* These are for &rkp_proto_ops.setup. */
void rkp_setup_enable_pdus(struct rkp_setup *setup, const struct rkp_spec *spec, u32 segment);
void rkp_setup_gather_pdus(struct rkp_setup *setup, const struct rkp_spec *spec);
void rkp_setup_cycle(struct rkp_setup *setup, const struct rkp_spec *spec, u32 qps);
void rkp_setup_read_slots(struct rkp_setup *setup, const struct rkp_spec *spec);

#endif /* RKP_ENGINE_SPEC_SETUP_H */
