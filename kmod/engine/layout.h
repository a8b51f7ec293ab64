/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a spec asks of one end: its role, its queues and its memory. */
#ifndef RKP_ENGINE_LAYOUT_H
#define RKP_ENGINE_LAYOUT_H

#include "engine/messages.h"
#include "engine/spec.h"

/* A UD receive starts with room for the global routing header. */
#define RKP_GRH_BYTES 40

/* An area of this size or more lies in pages of this size, if they can be had. */
#define RKP_HUGE_PAGE (2UL * SZ_1M)

enum rkp_area_id {
	RKP_SOURCE, /* where messages come from */
	RKP_SINK, /* where they land */
	RKP_SCRATCH, /* for control messages, whose bytes mean nothing */
	RKP_NR_AREAS,
};

enum rkp_access {
	RKP_LOCAL_WRITE = BIT(0),
	RKP_REMOTE_WRITE = BIT(1),
	RKP_REMOTE_READ = BIT(2),
};

/* One registration: @slots messages for each QP. Absent if @bytes is 0. */
struct rkp_area {
	u64 bytes;
	u32 slots;
	u32 access;
};

/**
 * struct rkp_layout - everything that follows from a spec and a rank
 * @areas: the memory
 * @exposed: the area that the peer reads or writes, if it does
 * @op: the operation that carries a message
 * @pattern: the test's pattern
 * @initiates: this end starts messages and times them
 * @arrivals: this end learns of each message that comes in
 * @watches: it does so from the last byte, not from a completion
 * @notices: each write is followed by an empty send, as its arrival
 * @lossy: the transport may drop messages
 * @iwarp: the transport is iWARP
 * @fences: a send completion is not delivery, but that of a read after it is
 * @credits: messages wait for the peer to have room
 * @quantum: how many messages one credit stands for
 * @control_length: the length that tells a control message from the rest
 * @control_slots: how many control messages may be in the send queue
 * @send_queue: work requests in a send queue
 * @recv_queue: work requests in a receive queue
 * @grh: bytes that the device puts before a received message
 * @stride: bytes from one slot to the next
 * @headroom: bytes in a slot before the message
 */
struct rkp_layout {
	struct rkp_area areas[RKP_NR_AREAS];
	enum rkp_area_id exposed;
	enum rkp_op op;
	enum rkp_pattern pattern;
	bool initiates;
	bool arrivals;
	bool watches;
	bool notices;
	bool lossy;
	bool iwarp;
	bool fences;
	bool credits;
	u32 quantum;
	u32 control_length;
	u32 control_slots;
	u32 send_queue;
	u32 recv_queue;
	u32 grh;
	u32 stride;
	u32 headroom;
};

static inline u64 rkp_slot_offset(const struct rkp_layout *layout, enum rkp_area_id area, u32 qp,
				  u32 slot)
{
	return ((u64)qp * layout->areas[area].slots + slot) * layout->stride + layout->headroom;
}

/* An error flushes unsignalled requests too, so the CQ has room for all. */
static inline u64 rkp_layout_cq_entries(const struct rkp_layout *layout, u32 qps)
{
	return (u64)qps * (layout->send_queue + layout->recv_queue);
}

void rkp_layout_init(struct rkp_layout *layout, const struct rkp_spec *spec, u32 rank, bool iwarp);
u64 rkp_layout_memory(const struct rkp_layout *layout, u32 qps);
int rkp_layout_check(const struct rkp_layout *layout, const struct rkp_spec *spec,
		     const struct rkp_caps *caps, struct rkp_objection *why);

#endif /* RKP_ENGINE_LAYOUT_H */
