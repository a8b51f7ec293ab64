/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A registered RDMA device that is as strict as hardware, and records each rule
 * that its user violates. Its ports are cabled to each other. WRs are executed
 * some time after they are posted: whenever any of its CQs is polled, and by
 * a work item while one is armed.
 */
#ifndef RKP_KUNIT_MOCK_H
#define RKP_KUNIT_MOCK_H

#include <linux/prandom.h>
#include <rdma/ib_verbs.h>

#include "bugs.h"

/* These are the limits of mock_plain, the personality that a reset restores. */
#define MOCK_MAX_PAGES 8
#define MOCK_PAGE_SIZES (PAGE_SIZE | PAGE_SIZE << 2 | PAGE_SIZE << 4)
#define MOCK_MAX_REGION (MOCK_MAX_PAGES * (PAGE_SIZE << 4))
#define MOCK_MAX_MESSAGE SZ_256K
#define MOCK_MAX_INLINE 96
#define MOCK_MAX_QPS 256
#define MOCK_MAX_DEPTH 1024
#define MOCK_MAX_CQE 4096
#define MOCK_MAX_OUTS 16
#define MOCK_MAX_SGE 4
#define MOCK_MAX_READ_SGE 3
#define MOCK_MTU 2048
#define MOCK_VENDOR_ERROR 0x87
#define MOCK_NR_FAULTS 4
#define MOCK_NR_VECTORS 4

/* 192.0.2.1, from the range that is reserved for documentation. */
#define MOCK_IP 0xc0000201
#define MOCK_IWARP_IP (MOCK_IP + 1)

/* What a WQE has room for, in any personality. */
#define MOCK_SGE_ROOM 32
#define MOCK_INLINE_ROOM 288

/* Every InfiniBand port has two GIDs and two P_Keys. */
enum mock_port {
	MOCK_IB_A = 1,
	MOCK_IB_B,
	MOCK_IB_SWAPPED, /* has its P_Keys in the other order */
	MOCK_IB_FAR, /* in another subnet */
	MOCK_IB_VIRTUAL, /* requires a GRH */
	MOCK_ROCE,
};

enum mock_rule {
	MOCK_OK,
	MOCK_UNMAPPED,
	MOCK_IN_USE,
	MOCK_UNSYNCED,
	MOCK_DIRECTION,
	MOCK_CPU_ADDRESS,
	MOCK_INLINE_ADDRESS,
	MOCK_INLINE_USE,
	MOCK_KEY,
	MOCK_ACCESS,
	MOCK_BOUNDS,
	MOCK_PAGE_LIST,
	MOCK_PAGE_SIZE,
	MOCK_REGISTERED_TWICE,
	MOCK_SEND_OVERFLOW,
	MOCK_RECV_OVERFLOW,
	MOCK_CQ_OVERRUN,
	MOCK_NO_RECEIVE,
	MOCK_TOO_LONG,
	MOCK_SGL,
	MOCK_ALIGNMENT,
	MOCK_OPCODE,
	MOCK_NOT_RTS,
	MOCK_TRANSITION,
	MOCK_MAC,
	MOCK_LID,
	MOCK_PKEY,
	MOCK_QKEY,
	MOCK_PSN,
	MOCK_GRH,
	MOCK_NEEDLESS_GRH,
	MOCK_SLEEPS,
	MOCK_LEAK,
	MOCK_NR_RULES,
};

enum mock_fault_type {
	MOCK_NO_FAULT,
	MOCK_FLIP_BYTE, /* the one at MOCK_FLIPPED */
	MOCK_ADD, /* adds @addend to the little-endian word at @offset */
	MOCK_DROP, /* the sender still gets a successful completion */
	MOCK_REORDER, /* swaps it with the next WR, which must be in the same post */
	MOCK_REPEAT, /* an atomic or a send */
	MOCK_RACE, /* an atomic starts from the value that the previous one fetched */
	MOCK_SWAP_IMMEDIATE, /* or the invalidated key, which shares its place */
	MOCK_STRIP_IMMEDIATE, /* likewise */
	MOCK_SHORTEN, /* the length in the receive completion, by one */
	MOCK_DROP_COMPLETION,
	MOCK_REPEAT_COMPLETION,
	MOCK_BAD_WR_ID, /* with an id that was never posted */
	MOCK_FAIL, /* with IB_WC_REM_OP_ERR, and raise IB_EVENT_QP_FATAL */
	MOCK_STALL, /* this WR and all after it */
};

#define MOCK_FLIPPED 5

/* The fault hits the Nth WR of @length bytes from @port if @which has bit N. */
struct mock_fault {
	enum mock_fault_type type;
	enum mock_port port;
	u32 length;
	u64 which;
	u32 offset;
	u64 addend;
	u32 seen;
	u32 hits;
};

/**
 * struct mock_script - how a test wants the device to behave
 * @faults: faults to inject into WRs
 * @refused: a bit for each opcode that posting refuses with -EOPNOTSUPP
 * @failing_call: the allocation, mapping or transition that fails, counted from 1
 * @coherent: DMA reaches the pages themselves, and not a bounce buffer
 * @misaligned: DMA addresses are aligned to a CPU page and no more
 * @merges: a scatterlist of full pages is mapped as one entry, as by an IOMMU
 * @max_mapping: the most bytes in a mapping, as under swiotlb; 0 for no limit
 * @bug: the rule that a complete mock breaks
 * @frozen: no WR is executed
 * @creating_cq: called with a new CQ's context, and may sleep
 */
struct mock_script {
	struct mock_fault faults[MOCK_NR_FAULTS];
	unsigned long refused;
	u32 failing_call;
	bool coherent;
	bool misaligned;
	bool merges;
	size_t max_mapping;
	enum mock_bug bug;
	bool frozen;
	void (*creating_cq)(void *context);
};

/* The faults of real drivers, which a personality has all the time. */
enum mock_driver_fault {
	MOCK_INLINE_IS_EMPTY = BIT(0),
	MOCK_INLINE_ROUNDS_DOWN = BIT(1), /* above 32 bytes, to a multiple of 16 */
	MOCK_UD_IGNORES_INLINE = BIT(2),
	MOCK_ADDS_ZERO = BIT(3),
	MOCK_ARMS_ONLY_IF_EMPTY = BIT(4),
	MOCK_IGNORES_PAGE_SIZE = BIT(5), /* it takes each page of an MR for a base page */
	MOCK_MAP_MR_SLEEPS = BIT(6),
	MOCK_SEND_INV_NEEDS_WRITE = BIT(7),
	MOCK_SQ_IN_BLOCKS = BIT(8),
	MOCK_REG_MR_REFUSES_ATOMICS = BIT(9),
};

enum mock_link {
	MOCK_LINK_IB,
	MOCK_LINK_ROCE,
	MOCK_LINK_IWARP,
};

/* The limits and the faults of a driver. */
struct mock_personality {
	const char *name;
	enum rdma_driver_id driver_id;
	enum mock_link link; /* the kind of port that its tests should use */
	u32 qp_types; /* a bit for each */
	u64 page_sizes;
	u32 max_pages; /* 0 if it has no fast registration */
	u32 max_depth;
	u32 max_srq_depth;
	u32 max_cqe;
	u32 max_send_sge;
	u32 max_recv_sge;
	u32 max_read_sge;
	u32 max_sgl_rd;
	u32 max_inline;
	u32 max_outs;
	u32 max_total_outs; /* only for iWARP; 0 for no limit */
	bool atomics; /* it advertises them, and serves them */
	unsigned long missing_opcodes; /* a bit for each that posting refuses */
	u32 faults; /* a mask of enum mock_driver_fault */
};

extern const struct mock_personality mock_plain, mock_mlx5, mock_bnxt_re, mock_irdma, mock_cxgb4,
	mock_hns, mock_erdma, mock_hfi1;

enum mock_context {
	MOCK_IN_THREAD,
	MOCK_IN_SOFTIRQ,
	MOCK_IN_WORK,
};

struct mock_traffic {
	u64 requests;
	u64 bytes;
	u64 inlined;
	u64 signaled;
	u64 routed; /* with a GRH */
	u64 opcodes; /* a bit for each */
	u64 local_lines; /* a bit for each cache line of a page at which a WR's SGE started */
	u64 remote_lines; /* the same for the address in the peer's memory */
	int granted; /* the remote access flags of this port's QPs */
	int exercised; /* those of them that peers have used */
	u32 registrations;
	u32 invalidations; /* of its own keys */
	u32 remote_invalidations;
	u32 posts[MOCK_IN_WORK + 1]; /* in each context */
	u32 longest_post;
	u32 longest_list;
	u32 longest_scatter; /* the most SGEs in a receive that it filled */
	struct ib_qp_attr attr; /* of the last QP to send */
};

struct mock_log {
	u64 violations; /* a bit for each rule */
	u32 calls;
	u32 syncs;
	u32 lists; /* scatterlists that were mapped */
	u32 events; /* completion events */
	u32 pages; /* single pages or buffers that were mapped */
	u16 moderation_count; /* of the last CQ that was moderated */
	u16 moderation_us;
	u32 refused_arms; /* with MOCK_ARMS_ONLY_IF_EMPTY */
	struct mock_traffic from[MOCK_ROCE + 1];
};

struct mock {
	struct ib_device ib;
	struct device *parent;
	struct device_dma_parameters dma_parms;
	struct net_device *netdev;
	struct work_struct hardware;
	bool registered;
	bool complete; /* see bugs.h */
	struct ib_mr *kept_mr; /* by BUG_KEEPS_DEREGISTERED */
	const struct mock_personality *personality;
	struct xarray listeners; /* on iWARP, by TCP port */
	struct xarray qps_by_number;

	spinlock_t lock; /* guards the rest, and every queue */
	struct list_head mappings;
	struct list_head mrs;
	struct list_head qps;
	struct rnd_state random;
	u64 next_dma;
	u32 next_number;
	u32 armed; /* CQs */
	int objects; /* including DMA mappings */
	u8 *wire;
	u64 fetched; /* by the last atomic */
	struct mock_script script;
	struct mock_log log;
};

/* Creates a device with the ports up to @last, or returns NULL. */
struct mock *mock_create(const char *name, enum mock_port last);
/* Creates an iWARP device, whose one port has MOCK_IWARP_IP. */
struct mock *mock_create_iwarp(const char *name);
void mock_unregister(struct mock *mock);
void mock_destroy(struct mock *mock);
void mock_reset(struct mock *mock, u32 seed);

/* These three last until the next reset. Unless it is @known, the device has no driver id. */
void mock_impersonate(struct mock *mock, const struct mock_personality *as, bool known);
void mock_remove_atomics(struct mock *mock);

/* As on mlx5, rdma_rw then registers the sink of a read that has more SGEs. */
void mock_limit_read_lists(struct mock *mock, u32 entries);

/* Returns the rules violated so far. Any object that still exists counts as a leak. */
u64 mock_audit(struct mock *mock);

u32 mock_lid(enum mock_port port);
union ib_gid mock_ib_gid(enum mock_port port, u32 index);
int mock_roce_gid_index(struct mock *mock, enum ib_gid_type type);

#endif /* RKP_KUNIT_MOCK_H */
