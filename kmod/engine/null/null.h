/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The null data path, the same in both worlds. Everything completes at once and
 * nothing moves, so what is left to measure is the engine. Each end stands alone:
 * its device plays the peer.
 */
#ifndef RKP_ENGINE_NULL_H
#define RKP_ENGINE_NULL_H

#include "engine/core/lane.h"

struct rkp_send_wr {
	struct rkp_send_wr *next;
	u64 id;
	u32 length;
	u32 flags;
	__be32 immediate;
};

#define RKP_NULL_SIGNALED BIT(0)

struct rkp_recv_wr {
	struct rkp_recv_wr *next;
	u64 id;
};

struct rkp_wc {
	struct rkp_completion done;
};

/* What the imagined peer has done on one QP. */
struct rkp_null_peer {
	u64 taken; /* our messages */
	u64 credited;
	u64 given; /* its own */
	u64 to_give;
	u32 receives;
	bool greeted;
};

struct rkp_ctx {
	struct rkp_lane lane;
	void *areas[RKP_NR_AREAS];
	struct rkp_null_peer *peers;
	struct rkp_wc *ring;
	u32 ring_mask;
	u32 head;
	u32 tail;
	u32 giving; /* the QP whose messages are arriving */
	bool total_known;
};

/* The device is a file apart, so that calling it costs what calling a driver does. */
int rkp_null_create(struct rkp_ctx *path);
void rkp_null_destroy(struct rkp_ctx *path);
int rkp_post_send(struct rkp_ctx *path, u32 qp, struct rkp_send_wr *first);
int rkp_post_recv(struct rkp_ctx *path, u32 qp, struct rkp_recv_wr *first);
int rkp_poll_cq(struct rkp_ctx *path, struct rkp_wc *wcs, int most);

#endif /* RKP_ENGINE_NULL_H */
