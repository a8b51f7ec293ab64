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
	const struct rkp_area *area = &setup->areas[setup->io.area];
	u32 count = area->slots * setup->qps;

	if (!area->per_io || !setup->role.initiator)
		return 0;
	ctx->ios = rkp_calloc(count, sizeof(*ctx->ios));
	if (!ctx->ios)
		return -ENOMEM;
	ctx->nr_ios = count;
	for (u32 slot = 0; slot < count && rkp_verbs_uses_mws(ctx); slot++) {
		ctx->ios[slot].mw = ibv_alloc_mw(ctx->pd, IBV_MW_TYPE_2);
		if (!ctx->ios[slot].mw)
			return rkp_errno();
		ctx->ios[slot].rkey = ctx->ios[slot].mw->rkey;
	}
	return 0;
}

void rkp_verbs_ios_destroy(struct rkp_ctx *ctx)
{
	for (u32 slot = 0; slot < ctx->nr_ios; slot++) {
		if (ctx->ios[slot].mw)
			ibv_dealloc_mw(ctx->ios[slot].mw);
		if (ctx->ios[slot].mr)
			ibv_dereg_mr(ctx->ios[slot].mr);
	}
	rkp_free(ctx->ios);
}

static struct ibv_send_wr local_wr(const struct rkp_ctx *ctx, u32 slot, struct rkp_send_wr *send,
				   enum ibv_wr_opcode opcode)
{
	const struct rkp_setup *setup = &ctx->base.job.setup;

	return (struct ibv_send_wr){
		.next = &send[1].wr,
		.wr_id = rkp_wr_id(RKP_WR_DATA, slot / setup->areas[setup->io.area].slots, 0),
		.opcode = opcode,
	};
}

int rkp_io_register(struct rkp_ctx *ctx, u32 slot, struct rkp_send_wr *send,
		    struct rkp_remote_buf *buf)
{
	const struct rkp_job *job = &ctx->base.job;
	const struct rkp_buffer *buffer = &ctx->buffers[job->setup.io.area];
	void *cpu = buffer->cpu + (size_t)slot * job->setup.areas[job->setup.io.area].stride;
	u32 access = rkp_setup_io_access(&job->setup);
	struct rkp_verbs_io *io = &ctx->ios[slot];

	if (!io->mw) {
		io->mr = ibv_reg_mr(ctx->pd, cpu, job->spec.size,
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
	send->wr = local_wr(ctx, slot, send, IBV_WR_BIND_MW);
	send->wr.bind_mw.mw = io->mw;
	send->wr.bind_mw.rkey = buf->rkey;
	send->wr.bind_mw.bind_info =
		(struct ibv_mw_bind_info){ buffer->mr, buf->addr, job->spec.size,
					   rkp_access_flags(access & RKP_REMOTE_ACCESS) };
	return 1;
}

int rkp_io_invalidate(struct rkp_ctx *ctx, u32 slot, struct rkp_send_wr *send)
{
	struct rkp_verbs_io *io = &ctx->ios[slot];
	int ret;

	if (io->mw) {
		send->wr = local_wr(ctx, slot, send, IBV_WR_LOCAL_INV);
		send->wr.invalidate_rkey = io->rkey;
		return 1;
	}
	ret = ibv_dereg_mr(io->mr);
	io->mr = NULL;
	return -abs(ret);
}

/* The target's memory stays registered, as it does in user-space targets. */
int rkp_io_transfer(struct rkp_ctx *ctx, u32 slot, const struct rkp_wr *request)
{
	struct rkp_send_wr send = {};

	rkp_send_wr_init(ctx, &send, request, true);
	send.wr.wr_id = rkp_wr_id(RKP_WR_DATA, request->qp, 0);
	if (request->id)
		rkp_send_wr_set_signaled(&send, request->id);
	return rkp_post_send(ctx, request->qp, &send);
}
