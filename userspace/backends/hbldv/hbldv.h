/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The hbldv back end, which writes the rings and doorbells of a Gaudi's NICs directly. */
#ifndef RKP_BACKENDS_HBLDV_HBLDV_H
#define RKP_BACKENDS_HBLDV_HBLDV_H

#include "backends/hbldv/abi.h"
#include "backends/memory/memory.h"
#include "backends/thread.h"
#include "engine/core/conn.h"
#include "engine/core/lane.h"

/*
 * The functions of the vendor's library, whose objects must never reach the system's
 * libibverbs. An int result is 0 or a positive errno, except from query_gid() and the events.
 */
struct rkp_hbl_ops {
	struct ibv_device **(*get_device_list)(int *count);
	void (*free_device_list)(struct ibv_device **list);
	const char *(*get_device_name)(struct ibv_device *device);
	int (*close_device)(struct ibv_context *context);
	int (*query_device)(struct ibv_context *context, struct ibv_device_attr *attr);
	int (*query_port)(struct ibv_context *context, u8 port, union hbl_port_attr *attr);
	int (*query_gid)(struct ibv_context *context, u8 port, int index, union ibv_gid *gid);
	struct ibv_pd *(*alloc_pd)(struct ibv_context *context);
	int (*dealloc_pd)(struct ibv_pd *pd);
	struct ibv_qp *(*create_qp)(struct ibv_pd *pd, struct ibv_qp_init_attr *init);
	int (*query_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init);
	int (*destroy_qp)(struct ibv_qp *qp);
	int (*destroy_cq)(struct ibv_cq *cq);
	int (*get_async_event)(struct ibv_context *context, struct ibv_async_event *event);
	void (*ack_async_event)(struct ibv_async_event *event);

	struct {
		struct ibv_context *(*open_device)(struct ibv_device *device,
						   struct hbl_open *open);
		int (*query_device)(struct ibv_context *context, struct hbl_device_info *info);
		int (*query_port)(struct ibv_context *context, u32 port,
				  struct hbl_port_info *info);
		int (*set_port_ex)(struct ibv_context *context, struct hbl_port_setup *setup);
		struct ibv_cq *(*create_cq)(struct ibv_context *context, int entries, void *channel,
					    int vector, struct hbl_cq_setup *setup);
		int (*query_cq)(struct ibv_cq *cq, struct hbl_cq_info *info);
		struct hbl_fifo *(*create_usr_fifo)(struct ibv_context *context,
						    struct hbl_fifo_setup *setup);
		int (*destroy_usr_fifo)(struct hbl_fifo *fifo);
		int (*modify_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
				 struct hbl_qp_setup *setup);
		int (*query_qp)(struct ibv_qp *qp, struct hbl_qp_info *info);
	} dv;
};

/* Memory that the card can reach. There are no keys, so a peer can write to all of it. */
struct rkp_mapping {
	struct rkp_pages host; /* zero for device memory */
	u64 handle; /* of device memory */
	u64 address; /* as the card sees it; 0 until it is mapped */
	struct rkp_mapping *next; /* in the card's deferred list */
};

/* The WQs that a port reserves. They cannot change during the life of a context. */
struct rkp_wq_pool {
	u32 qps;
	u32 wq_size;
};

/*
 * A card allows one process, one context and one PD, so all jobs of this process share them.
 * Closing a card resets it, which takes seconds, so it stays open until the process ends.
 */
struct rkp_card {
	/* These are constant while the card has users. */
	char name[RKP_NAME_SIZE];
	int fd; /* /dev/accel/accelN, which owns the memory and the mappings */
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_device_attr attr;
	bool gaudi3;
	u64 hardware_ports; /* those enabled, by hardware number */
	u32 token; /* identifies the card, since two cards may have the same GIDs */

	/* The lock in card.c guards these. */
	struct rkp_card *next;
	unsigned int users;
	struct rkp_wq_pool pool; /* the same on every port; zero before the first job */
	u64 configured_ports; /* by verbs number */
	bool needs_reset; /* it must be closed before another job gets it */
	struct rkp_mapping *deferred; /* to be unmapped once the context is closed */
	struct rkp_ctx *jobs; /* those that receive its events */
};

/*
 * A Gaudi has no send, and its tag has no unused bit, so each QP of the engine is two hardware QPs.
 * The second carries control messages, as writes to the peer's scratch area with the message's
 * length as the tag.
 */
enum rkp_hw_qp_kind {
	RKP_HW_QP_DATA,
	RKP_HW_QP_CONTROL,
	RKP_HW_QP_KINDS,
};

struct rkp_hw_qp {
	struct hbl_swqe *send_ring;
	struct hbl_rwqe *receive_ring;
	u64 *ids; /* the wr_id in each slot */
	u64 receive_id;
	u32 posted;
	u32 doorbell; /* the second word of its doorbells */
	bool control;
	bool drops_recv_cqes; /* the engine expects no completion for a plain write that arrives */
	u32 qpn;
	struct ibv_qp *qp;
};

/* One doorbell FIFO serves all QPs of a job. */
struct rkp_doorbell_fifo {
	void *address;
	u32 credits; /* doorbells that are known to fit */
	u32 produced;
	u32 units; /* by how much one doorbell advances the FIFO's counters */
	u32 capacity; /* in units */
	u32 wrap_mask; /* of the counters */
	struct hbl_fifo *fifo;
};

struct rkp_hw_cq {
	struct hbl_cqe *entries;
	const __le32 *produced;
	void *consumed_register;
	u32 consumed;
	u32 mask;
	u32 number;
	struct ibv_cq *handle;
};

/* The bits of each WQE's command that depend only on its slot. */
struct rkp_slot_bits {
	__le32 send;
	__le32 receive;
};

/* A bit of an error's detail. With an event, the other bits are its syndrome or its port. */
#define RKP_NEEDS_MAC_LOOPBACK BIT(31)

/* Unless a comment says otherwise, only the job's thread touches this. */
struct rkp_ctx {
	/* The data path uses these. */
	struct rkp_hw_qp *hw_qps;
	struct rkp_hw_qp **by_qpn; /* from @first_qpn */
	u32 first_qpn;
	u32 nr_qpns;
	u32 slot_mask;
	u32 posted_mask; /* of the producer index in a doorbell */
	bool gaudi3;
	struct rkp_doorbell_fifo doorbells;
	struct rkp_hw_cq cq;
	struct rkp_slot_bits *slot_bits;
	struct rkp_mapping *areas[RKP_NR_AREAS];
	struct rkp_lane lane;

	u64 *ids; /* of all hardware QPs */
	u32 nr_hw_qps;
	u32 max_cqe; /* constant */
	bool needs_mac_loopback; /* a peer is on the same port of this Gaudi 2 */
	bool writes_may_arrive;

	struct rkp_card *card; /* constant */
	struct rkp_thread_job base;

	/* The lock in card.c guards these. */
	struct rkp_ctx *next_job;
	u32 event_detail;
};

extern const struct rkp_job_ops rkp_hbldv_job_ops;

/* Returns 2 or 3 for the PCI device ID of a supported Gaudi, and otherwise 0. */
static inline unsigned int rkp_gaudi_generation(u32 device_id)
{
	if (device_id >= 0x1060 && device_id <= 0x1063)
		return 3;
	return device_id == 0x1020 || device_id == 0x1021 ? 2 : 0;
}

static inline struct rkp_hw_qp *rkp_hw_qp_get(struct rkp_ctx *ctx, u32 qp, enum rkp_hw_qp_kind kind)
{
	return &ctx->hw_qps[qp * RKP_HW_QP_KINDS + kind];
}

/*
 * A WQ is at most half full, as in the vendor's tests, and has the same size at both ends.
 * A WQE holds one byte of its index, whose meaning in a WQ of under 256 entries is unknown.
 */
static inline u32 rkp_hbldv_wq_size(const struct rkp_spec *spec)
{
	return BIT(fls64(max(2 * spec->queue.tx_depth, 256) - 1));
}

/*
 * rkp_mmio_mb() orders all earlier accesses before an MMIO store. rkp_dma_rmb() orders the load of
 * a CQE's valid bit before the loads that depend on it. C11 fences are too weak on some CPUs.
 */
#if defined(__x86_64__)
/* Only non-temporal stores can be reordered, and libc uses them. */
#define rkp_mmio_mb() asm volatile("sfence" ::: "memory")
#define rkp_dma_rmb() asm volatile("" ::: "memory")
#elif defined(__aarch64__)
#define rkp_mmio_mb() asm volatile("dmb osh" ::: "memory")
#define rkp_dma_rmb() asm volatile("dmb oshld" ::: "memory")
#else
#define rkp_mmio_mb() __sync_synchronize()
#define rkp_dma_rmb() __sync_synchronize()
#endif

static __always_inline u32 rkp_read_le32(const volatile __le32 *word)
{
	return le32toh(*word);
}

/* library.c */
extern struct rkp_hbl_ops rkp_hbl; /* valid once rkp_hbl_load() has returned 0 */
int rkp_hbl_load(struct rkp_err *err);

/* card.c */
bool rkp_hbldv_retry_until(u64 deadline_ns);
struct rkp_card *rkp_card_get(const char *name, const struct rkp_wq_pool *pool,
			      struct rkp_err *err);
void rkp_card_put(struct rkp_card *card, bool keep_open);
int rkp_card_configure_port(struct rkp_card *card, u32 port);
void rkp_card_defer_unmap(struct rkp_card *card, struct rkp_mapping *mapping);
void rkp_card_add_job(struct rkp_ctx *ctx);
void rkp_card_remove_job(struct rkp_ctx *ctx);
void rkp_card_dispatch_events(struct rkp_card *card);

/* The functions that set a job up keep job->step current, and return 0 or a negative errno. */

/* accel.c */
int rkp_accel_query(int fd, struct hbl_hardware_info *info);
int rkp_accel_map_area(struct rkp_ctx *ctx, enum rkp_area_id id);
void rkp_accel_unmap(int fd, struct rkp_mapping *list);

/* ctx.c */
int rkp_hbldv_open(struct rkp_ctx *ctx);
void rkp_hbldv_release(struct rkp_ctx *ctx);
int rkp_hbldv_doorbells_wait(struct rkp_ctx *ctx);

/* qp.c */
bool rkp_hbldv_should_retry(struct rkp_ctx *ctx, int ret, u64 start_ns);
int rkp_hbldv_qps_create(struct rkp_ctx *ctx);
int rkp_hbldv_qps_connect(struct rkp_ctx *ctx);
void rkp_hbldv_qps_destroy(struct rkp_ctx *ctx);

/* ports.c and errors.c, for the back end's table */
int rkp_hbldv_list_ports(struct rkp_ports *ports, const char *device, struct rkp_err *err);
bool rkp_hbldv_explain(const struct rkp_spec *spec, const struct rkp_place *place,
		       const struct rkp_error *error, struct rkp_err *err);

#endif /* RKP_BACKENDS_HBLDV_HBLDV_H */
