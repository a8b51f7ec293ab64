// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Memory handling for the I/O tests. libibverbs has no fast registration. Binding a type 2 MW
 * is the closest match: it is a WR too, and the peer can invalidate it. A device without MWs
 * uses ibv_reg_mr(), which also pins and maps.
 */
#include "backends/verbs/datapath.h"

int rkp_verbs_ios_create(struct rkp_ctx *ctx)
{
	const struct rkp_setup *setup = &ctx->base.job.setup;
	u32 count = rkp_setup_nr_ios(setup);

	if (!count || !setup->role.initiator)
		return 0;
	ctx->ios = rkp_calloc(count, sizeof(*ctx->ios));
	if (!ctx->ios)
		return -ENOMEM;
	ctx->nr_ios = count;
	for (u32 index = 0; index < count; index++)
		ctx->ios[index].extent = rkp_setup_io_extent(setup, index);
	for (u32 index = 0; index < count && rkp_verbs_uses_mws(ctx); index++) {
		ctx->ios[index].mw = ibv_alloc_mw(ctx->pd, IBV_MW_TYPE_2);
		if (!ctx->ios[index].mw)
			return rkp_errno();
		ctx->ios[index].rkey = ctx->ios[index].mw->rkey;
	}
	return 0;
}

void rkp_verbs_ios_destroy(struct rkp_ctx *ctx)
{
	for (u32 index = 0; index < ctx->nr_ios; index++) {
		if (ctx->ios[index].mw)
			ibv_dealloc_mw(ctx->ios[index].mw);
		if (ctx->ios[index].mr)
			ibv_dereg_mr(ctx->ios[index].mr);
	}
	rkp_free(ctx->ios);
}

static struct ibv_send_wr local_wr(const struct rkp_verbs_io *io, struct rkp_send_wr *send,
				   enum ibv_wr_opcode opcode)
{
	return (struct ibv_send_wr){
		.next = &send[1].wr,
		.wr_id = rkp_wr_id(RKP_WR_DATA, io->extent.qp, 0),
		.opcode = opcode,
	};
}

int rkp_io_register(struct rkp_ctx *ctx, u32 index, struct rkp_send_wr *send,
		    struct rkp_remote_buf *buf)
{
	struct rkp_verbs_io *io = &ctx->ios[index];
	const struct rkp_buffer *buffer = &ctx->buffers[io->extent.area];
	void *cpu = buffer->cpu + io->extent.offset;
	u32 access = rkp_io_access(io->extent.area);

	if (!io->mw) {
		io->mr = ibv_reg_mr(ctx->pd, cpu, io->extent.length,
				    IBV_ACCESS_RELAXED_ORDERING | rkp_access_flags(access));
		if (!io->mr)
			return rkp_errno();
		*buf = (struct rkp_remote_buf){ (uintptr_t)cpu, io->mr->rkey };
		return 0;
	}
	/* When the bind is posted, the MW must still hold the rkey that it replaces. */
	io->mw->rkey = io->rkey;
	io->rkey = ibv_inc_rkey(io->rkey);
	*buf = (struct rkp_remote_buf){ (uintptr_t)cpu, io->rkey };
	send->wr = local_wr(io, send, IBV_WR_BIND_MW);
	send->wr.bind_mw.mw = io->mw;
	send->wr.bind_mw.rkey = buf->rkey;
	send->wr.bind_mw.bind_info =
		(struct ibv_mw_bind_info){ buffer->mr, buf->addr, io->extent.length,
					   rkp_access_flags(access & RKP_REMOTE_ACCESS) };
	return 1;
}

int rkp_io_invalidate(struct rkp_ctx *ctx, u32 index, struct rkp_send_wr *send)
{
	struct rkp_verbs_io *io = &ctx->ios[index];
	int ret;

	if (io->mw) {
		send->wr = local_wr(io, send, IBV_WR_LOCAL_INV);
		send->wr.invalidate_rkey = io->rkey;
		return 1;
	}
	ret = ibv_dereg_mr(io->mr);
	io->mr = NULL;
	return -abs(ret);
}

/* The target's memory stays registered, as it does in user-space targets. */
int rkp_io_transfer(struct rkp_ctx *ctx, u32 index, const struct rkp_wr *request, bool more)
{
	struct rkp_send_wr send = {};

	rkp_send_wr_init(ctx, &send, request, true);
	send.wr.wr_id = rkp_wr_id(RKP_WR_DATA, request->qp, 0);
	if (request->id)
		rkp_send_wr_set_signaled(&send, request->id);
	return rkp_post_send(ctx, request->qp, &send);
}
