/* SPDX-License-Identifier: GPL-2.0 */
/* The I/O calls of engine/core/datapath.h, on kernel verbs: fast registration, and rdma_rw. */
#ifndef RKP_VERBS_IO_H
#define RKP_VERBS_IO_H

#include <rdma/rw.h>

#include "engine/core/datapath.h"

struct rkp_send_wr;

/* One slot. */
struct rkp_io {
	struct scatterlist *pages;
	struct ib_mr *mr; /* at the initiator */
	int mapped; /* entries */
	struct ib_qp *moving; /* at the target, while @transfer is in use */
	struct rdma_rw_ctx transfer;
};

struct rkp_ios {
	struct rkp_io *slots;
	struct scatterlist *pages;
	u32 nr_slots;
	u32 slot_pages;
	enum dma_data_direction direction;
};

/* The last two undo the first, however far it got: before the QPs go, and after. */
int rkp_ios_create(struct rkp_ctx *ctx);
void rkp_ios_quiesce(struct rkp_ctx *ctx);
void rkp_ios_destroy(struct rkp_ctx *ctx);

int rkp_io_map(struct rkp_ctx *ctx, u32 slot);
int rkp_io_register(struct rkp_ctx *ctx, u32 slot, struct rkp_send_wr *send,
		    struct rkp_remote_buf *key);
int rkp_io_invalidate(struct rkp_ctx *ctx, u32 slot, struct rkp_send_wr *send);
void rkp_io_unmap(struct rkp_ctx *ctx, u32 slot);
int rkp_io_transfer(struct rkp_ctx *ctx, u32 slot, const struct rkp_wr *request);
void rkp_io_transferred(struct rkp_ctx *ctx, u32 slot);

#endif /* RKP_VERBS_IO_H */
