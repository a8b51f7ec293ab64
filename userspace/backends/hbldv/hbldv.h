/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A job on a Gaudi. Unless a comment says otherwise, all here belongs to the job's thread. */
#ifndef RKP_BACKENDS_HBLDV_HBLDV_H
#define RKP_BACKENDS_HBLDV_HBLDV_H

#include "backends/hbldv/card.h"
#include "backends/hbldv/entries.h"
#include "backends/thread.h"
#include "engine/core/lane.h"

/* An entry names its slot by one byte, which in a shorter ring might mean either of two things. */
#define RKP_SHORTEST_RING 256

/*
 * A Gaudi has no send, and a tag has no bit to spare. So each QP of the engine is
 * two of the card's: the second carries control messages, as writes to the peer's
 * scratch area with their length as the tag.
 */
enum rkp_queue_kind {
	RKP_DATA_QUEUE,
	RKP_CONTROL_QUEUE,
	RKP_NR_QUEUE_KINDS,
};

struct rkp_card_qp {
	struct hbl_send_entry *send_ring;
	struct hbl_receive_entry *receive_ring;
	u64 *ids; /* by slot */
	u64 receive_id;
	u32 posted;
	u32 doorbell; /* its second word */
	bool control;
	bool silent; /* the peer's writes are no news to the engine */
	u32 number;
	struct ibv_qp *qp;
};

struct rkp_doorbells {
	void *address;
	u32 left; /* that are known to fit */
	u32 rung;
	u32 units; /* of the FIFO's counts, in one doorbell */
	u32 capacity; /* in units */
	u32 wrap_mask; /* of its counts */
	struct hbl_fifo *fifo;
};

struct rkp_cq {
	struct hbl_cqe *entries;
	const __le32 *produced;
	void *consumed_register;
	u32 consumed;
	u32 mask;
	u32 number;
	struct ibv_cq *handle;
};

/* What its slot adds to the command of each of a write's entries. */
struct rkp_stamp {
	__le32 send;
	__le32 receive;
};

/* Bits of an error's detail. With an event, the rest is its syndrome or its port. */
#define RKP_NEEDS_MAC_LOOPBACK BIT(31)

struct rkp_ctx {
	struct rkp_card_qp *queues;
	struct rkp_card_qp **by_number; /* from @first_number */
	u32 first_number;
	u32 nr_numbers;
	u32 slot_mask;
	u32 posted_mask; /* of the count in a doorbell */
	bool gaudi3;
	struct rkp_doorbells doorbells;
	struct rkp_cq cq;
	struct rkp_stamp *stamps; /* by slot */
	struct rkp_mapping *areas[RKP_NR_AREAS];
	struct rkp_lane lane;

	struct rkp_mapping *mappings; /* the areas, as a list */
	u64 *ids; /* of all queues */
	u32 nr_queues;
	u32 max_cqes; /* constant */
	bool needs_mac_loopback; /* a peer is on this very port of a Gaudi 2 */
	bool exposed; /* a peer's write may yet arrive */

	struct rkp_card *card; /* constant */
	struct rkp_thread_job base;

	/* Under rkp_cards_lock. */
	struct rkp_ctx *next_watcher;
	u32 event_detail;
};

static inline struct rkp_card_qp *rkp_queue_of(struct rkp_ctx *ctx, u32 qp,
					       enum rkp_queue_kind kind)
{
	return &ctx->queues[qp * RKP_NR_QUEUE_KINDS + kind];
}

static inline u32 rkp_power_of_2_from(u64 least)
{
	return least > 1 ? BIT(fls64(least - 1)) : 1;
}

/* Half full at most, as in the vendor's tests, and the same at both ends. */
static inline u32 rkp_ring_entries(const struct rkp_spec *spec)
{
	return rkp_power_of_2_from(max(2 * spec->queue.tx_depth, RKP_SHORTEST_RING));
}

extern const struct rkp_job_ops rkp_hbldv_job_ops;

int rkp_hbldv_list_ports(struct rkp_ports *ports, const char *device, struct rkp_err *err);
bool rkp_hbldv_explain(const struct rkp_spec *spec, const struct rkp_place *place,
		       const struct rkp_error *error, struct rkp_err *err);

bool rkp_hbldv_try_again(struct rkp_ctx *ctx, int ret, u64 since_ns);

/* Each returns 0, or has failed the job. */
int rkp_hbldv_cq_open(struct rkp_ctx *ctx);
int rkp_hbldv_doorbells_open(struct rkp_ctx *ctx);
int rkp_hbldv_qps_open(struct rkp_ctx *ctx);
int rkp_hbldv_qps_connect(struct rkp_ctx *ctx);
int rkp_hbldv_memory_map(struct rkp_ctx *ctx);

int rkp_hbldv_doorbells_await(struct rkp_ctx *ctx);
void rkp_hbldv_qps_destroy(struct rkp_ctx *ctx);
void rkp_hbldv_memory_release(struct rkp_ctx *ctx);

/* The last may be called from any thread. */
void rkp_hbldv_watch(struct rkp_ctx *ctx);
void rkp_hbldv_unwatch(struct rkp_ctx *ctx);
void rkp_hbldv_collect_events(struct rkp_card *card);

#endif /* RKP_BACKENDS_HBLDV_HBLDV_H */
