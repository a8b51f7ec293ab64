/* SPDX-License-Identifier: GPL-2.0 */
/* The state that a ULP keeps for each WR in flight: its callback, and its DMA mappings. */
#ifndef RKP_VERBS_REQUEST_H
#define RKP_VERBS_REQUEST_H

#include <rdma/ib_verbs.h>

#include "engine/core/datapath.h"

/*
 * A buffer that has the local DMA lkey has no one address for the device. The engine's SGEs
 * hold the area and an offset instead, which become a DMA address as the WR is posted.
 */
#define RKP_DMA_AREA_SHIFT 56

/* All of this belongs to whoever has the lane. */
struct rkp_requests {
	void *all; /* NULL if the job posts its WRs as they are */
	struct list_head free;
	struct list_head *sent; /* for each QP, those in its send queue, oldest first */
	bool maps; /* SGEs may have the local DMA lkey */
	/* a chain of rdma_rw that goes out ahead of the next post, or NULL */
	struct ib_send_wr *held_first;
	struct ib_send_wr *held_last;
};

/* request.c */
int rkp_requests_create(struct rkp_ctx *ctx);
void rkp_requests_destroy(struct rkp_ctx *ctx);
struct ib_cqe *rkp_request_track(struct rkp_ctx *ctx, u32 qp, u64 id);
int rkp_request_post_send(struct rkp_ctx *ctx, u32 qp, struct ib_send_wr *first);
int rkp_request_post_recv(struct rkp_ctx *ctx, u32 qp, struct ib_recv_wr *first);
int rkp_request_poll(struct rkp_ctx *ctx, struct ib_wc *wcs, int max);

/* request_loop.c */
const struct rkp_loop_ops *rkp_request_loop(void);

#endif /* RKP_VERBS_REQUEST_H */
