// SPDX-License-Identifier: GPL-2.0
/* The engine's loop again, for jobs whose WRs have requests. Other jobs then pay nothing for it. */
#include "verbs/datapath.h"

static __always_inline int rkp_post_send(struct rkp_ctx *ctx, u32 qp, struct rkp_send_wr *first)
{
	return rkp_request_post_send(ctx, qp, &first->wr);
}

static __always_inline int rkp_post_recv(struct rkp_ctx *ctx, u32 qp, struct rkp_recv_wr *first)
{
	return rkp_request_post_recv(ctx, qp, &first->wr);
}

static __always_inline int rkp_poll_cq(struct rkp_ctx *ctx, struct rkp_wc *wcs, int max)
{
	return rkp_request_poll(ctx, &wcs->wc, max);
}

#include "engine/loop/loop.h"

const struct rkp_loop_ops *rkp_request_loop(void)
{
	return &rkp_loop;
}
