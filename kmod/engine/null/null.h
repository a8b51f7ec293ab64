/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The null back end, which is the same in both worlds. Everything completes at once and no
 * data moves, so all that is left to measure is the engine. Each end stands alone: its device
 * simulates the peer.
 */
#ifndef RKP_ENGINE_NULL_NULL_H
#define RKP_ENGINE_NULL_NULL_H

#include "engine/core/lane.h"

#define RKP_NULL_SIGNALED BIT(0)

struct rkp_send_wr {
	struct rkp_send_wr *next;
	u64 id;
	u32 length;
	u32 flags;
	__be32 imm;
};

struct rkp_recv_wr {
	struct rkp_recv_wr *next;
	u64 id;
};

struct rkp_wc {
	struct rkp_completion decoded;
};

/* What the simulated peer has done on one QP. */
struct rkp_null_peer {
	u64 received; /* our messages */
	u64 credited;
	u64 sent; /* its own */
	u64 to_send;
	u32 recvs; /* that we have posted, and it has not used */
	bool handshake_done;
};

struct rkp_ctx {
	struct rkp_lane lane;
	void *areas[RKP_NR_AREAS];
	struct rkp_null_peer *peers;
	struct rkp_wc *cq;
	u32 cq_mask;
	u32 cq_head;
	u32 cq_tail;
	u32 sending_qp; /* the QP on which the peer's messages are arriving */
	bool total_known;
};

/* The device is a separate file, so that a call to it costs what a call to a driver does. */
int rkp_post_send(struct rkp_ctx *ctx, u32 qp, struct rkp_send_wr *first);
int rkp_post_recv(struct rkp_ctx *ctx, u32 qp, struct rkp_recv_wr *first);
int rkp_poll_cq(struct rkp_ctx *ctx, struct rkp_wc *wcs, int max);

#endif /* RKP_ENGINE_NULL_NULL_H */
