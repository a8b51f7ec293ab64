// SPDX-License-Identifier: GPL-2.0
/* Memory handling for the I/O tests: fast registration at the initiator, rdma_rw at the target. */
#include <rdma/mr_pool.h>

#include "verbs/datapath.h"

/* The most pages of @page_size that one command's data touches. */
static u32 command_pages(const struct rkp_io_setup *io, u32 page_size)
{
	bool straddles = io->parts > 1 && !IS_ALIGNED(io->split, page_size);

	return DIV_ROUND_UP(io->split, page_size) + (straddles ? 1 : 0);
}

static void init_sgl(struct rkp_ctx *ctx, struct rkp_verbs_io *io)
{
	const struct rkp_mr_page *page = ctx->buffers[io->extent.area].pages;
	u32 offset = offset_in_page(io->extent.offset), left = io->extent.length;

	page += PFN_DOWN(io->extent.offset);
	io->nents = PFN_UP(offset + left);
	sg_init_table(io->sgl, io->nents);
	for (u32 i = 0; i < io->nents; i++, offset = 0) {
		u32 length = min_t(u32, PAGE_SIZE - offset, left);

		sg_set_page(&io->sgl[i], page[i].page, length, offset);
		left -= length;
	}
}

int rkp_verbs_ios_create(struct rkp_ctx *ctx)
{
	const struct rkp_job *job = &ctx->job;
	u32 count = rkp_setup_nr_ios(&job->setup);

	if (!count)
		return 0;
	ctx->io_pages = command_pages(&job->setup.io, PAGE_SIZE);
	ctx->ios = rkp_calloc(count, sizeof(*ctx->ios));
	ctx->io_sgls = rkp_calloc((size_t)count * ctx->io_pages, sizeof(*ctx->io_sgls));
	if (!ctx->ios || !ctx->io_sgls)
		return -ENOMEM;

	for (; ctx->nr_ios < count; ctx->nr_ios++) {
		struct rkp_verbs_io *io = &ctx->ios[ctx->nr_ios];

		if (READ_ONCE(job->stop))
			return -ECANCELED;
		io->extent = rkp_setup_io_extent(&job->setup, ctx->nr_ios);
		io->dir = io->extent.area == RKP_SINK ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
		io->sgl = ctx->io_sgls + (size_t)ctx->nr_ios * ctx->io_pages;
		init_sgl(ctx, io);
		cond_resched();
	}
	return 0;
}

/* Gives each QP of an initiator a pool with an MR for every command. It goes with the QP. */
int rkp_verbs_ios_alloc_mrs(struct rkp_ctx *ctx)
{
	const struct rkp_setup *setup = &ctx->job.setup;
	u32 pages;
	int ret;

	if (!ctx->nr_ios || !setup->role.initiator)
		return 0;
	ctx->io_page_size = rkp_io_page_size(ctx->ibdev);
	if (!ctx->io_page_size)
		return -EOPNOTSUPP;
	pages = command_pages(&setup->io, ctx->io_page_size);
	for (u32 i = 0; i < setup->qps; i++) {
		struct ib_qp *qp = ctx->qps[i];

		if (READ_ONCE(ctx->job.stop))
			return -ECANCELED;
		ret = ib_mr_pool_init(qp, &qp->rdma_mrs, rkp_setup_nr_commands(setup),
				      IB_MR_TYPE_MEM_REG, pages, 0);
		if (ret)
			return ret;
		cond_resched();
	}
	return 0;
}

bool rkp_verbs_ios_in_flight(const struct rkp_ctx *ctx, u32 qp)
{
	const struct rkp_setup *setup = &ctx->job.setup;
	u32 each = ctx->nr_ios / setup->qps;

	for (u32 i = 0; i < each; i++)
		if (ctx->ios[qp * each + i].qp)
			return true;
	return false;
}

static void put_mr(struct rkp_verbs_io *io)
{
	ib_mr_pool_put(io->qp, &io->qp->rdma_mrs, io->mr);
	io->mr = NULL;
	io->qp = NULL;
}

/* Returns what the I/Os in flight have taken from their QPs, between a drain and their end. */
void rkp_verbs_ios_abort(struct rkp_ctx *ctx)
{
	for (u32 index = 0; index < ctx->nr_ios; index++) {
		if (ctx->ios[index].mr)
			put_mr(&ctx->ios[index]);
		else if (ctx->ios[index].qp)
			rkp_io_transfer_done(ctx, index);
		cond_resched();
	}
}

/* The QPs must be destroyed first, and with them the MRs that may still expose the pages. */
void rkp_verbs_ios_destroy(struct rkp_ctx *ctx)
{
	for (u32 index = 0; index < ctx->nr_ios; index++) {
		if (ctx->ios[index].nr_mapped)
			rkp_io_unmap(ctx, index);
		cond_resched();
	}
	rkp_free(ctx->io_sgls);
	rkp_free(ctx->ios);
}

int rkp_io_map(struct rkp_ctx *ctx, u32 index)
{
	struct rkp_verbs_io *io = &ctx->ios[index];

	io->nr_mapped = ib_dma_map_sg(ctx->ibdev, io->sgl, io->nents, io->dir);
	return io->nr_mapped ? 0 : -ENOMEM;
}

void rkp_io_unmap(struct rkp_ctx *ctx, u32 index)
{
	struct rkp_verbs_io *io = &ctx->ios[index];

	if (io->mr)
		put_mr(io);
	ib_dma_unmap_sg(ctx->ibdev, io->sgl, io->nents, io->dir);
	io->nr_mapped = 0;
}

int rkp_io_register(struct rkp_ctx *ctx, u32 index, struct rkp_send_wr *send,
		    struct rkp_remote_buf *buf)
{
	struct rkp_verbs_io *io = &ctx->ios[index];
	struct ib_qp *qp = ctx->qps[io->extent.qp];
	struct ib_mr *mr = ib_mr_pool_get(qp, &qp->rdma_mrs);
	int mapped;

	if (!mr)
		return -EAGAIN;
	io->qp = qp;
	io->mr = mr;
	mapped = ib_map_mr_sg(mr, io->sgl, io->nr_mapped, NULL, ctx->io_page_size);
	if (mapped < 0)
		return mapped;
	/* A bounce buffer that is not aligned to a page cuts the list short. */
	if (mapped != io->nr_mapped)
		return -ERANGE;
	mr->iova = RKP_IOVA + offset_in_page(mr->iova);
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	send->reg = (struct ib_reg_wr){
		.wr = { .next = &send[1].wr,
			.wr_id = rkp_wr_id(RKP_WR_DATA, io->extent.qp, 0),
			.opcode = IB_WR_REG_MR },
		.mr = mr,
		.key = mr->rkey,
		.access = rkp_access_flags(rkp_io_access(io->extent.area)),
	};
	*buf = (struct rkp_remote_buf){ mr->iova, mr->rkey };
	return 1;
}

int rkp_io_invalidate(struct rkp_ctx *ctx, u32 index, struct rkp_send_wr *send)
{
	const struct rkp_verbs_io *io = &ctx->ios[index];

	send->wr = (struct ib_send_wr){
		.next = &send[1].wr,
		.wr_id = rkp_wr_id(RKP_WR_DATA, io->extent.qp, 0),
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = io->mr->rkey,
	};
	return 1;
}

static int set_id(struct rkp_ctx *ctx, u32 qp, struct ib_send_wr *wr, u64 id)
{
	if (!ctx->requests.all) {
		wr->wr_id = id;
		return 0;
	}
	wr->wr_cqe = rkp_request_track(ctx, qp, id);
	return wr->wr_cqe ? 0 : -ENOMEM;
}

/*
 * Posts a transfer whose WRs need more than rdma_rw gives them. Each gets an id, because that
 * of an unsignaled WR is what names the QP and the cause of an error.
 */
static int post_rw_wrs(struct rkp_ctx *ctx, struct rkp_verbs_io *io, const struct rkp_wr *request,
		       bool more)
{
	struct ib_send_wr *first =
		rdma_rw_ctx_wrs(&io->rw, io->qp, ctx->job.place.port, NULL, NULL);
	u64 unsignaled = rkp_wr_id(RKP_WR_DATA, request->qp, 0);
	struct ib_send_wr *wr;
	int ret;

	for (wr = first; wr->next; wr = wr->next) {
		ret = set_id(ctx, request->qp, wr, unsignaled);
		if (ret)
			return ret;
		/*
		 * On iWARP, rdma_rw registers a read's sink at its DMA address, which the read
		 * request would leak to the peer. The read follows its registration directly.
		 */
		if (wr->opcode == IB_WR_REG_MR && ctx->job.setup.iwarp) {
			struct ib_mr *mr = reg_wr(wr)->mr;

			mr->iova = RKP_IOVA + offset_in_page(mr->iova);
			wr->next->sg_list->addr = mr->iova;
		}
	}
	ret = set_id(ctx, request->qp, wr, request->id ?: unsignaled);
	if (ret)
		return ret;
	if (!request->id)
		wr->send_flags &= ~IB_SEND_SIGNALED;
	if (!more || !ctx->requests.all)
		return ib_post_send(io->qp, first, NULL);

	/* As in nvmet-rdma, the data and the response share a post. */
	ctx->requests.held_first = first;
	ctx->requests.held_last = wr;
	return 0;
}

int rkp_io_transfer(struct rkp_ctx *ctx, u32 index, const struct rkp_wr *request, bool more)
{
	struct rkp_verbs_io *io = &ctx->ios[index];
	struct ib_qp *qp = ctx->qps[request->qp];
	u32 port = ctx->job.place.port;
	struct ib_cqe *cqe;
	int ret;

	ret = rdma_rw_ctx_init(&io->rw, qp, port, io->sgl, io->nents, 0, request->remote_addr,
			       request->rkey, io->dir);
	if (ret < 0)
		return ret;
	io->qp = qp;
	/* rdma_rw_ctx_post() gives a callback only to the last of its @ret WRs. */
	if (ret > 1 || !request->id || ctx->job.setup.iwarp || !rkp_poll_uses_core(ctx->cq.mode))
		return post_rw_wrs(ctx, io, request, more);

	cqe = rkp_request_track(ctx, request->qp, request->id);
	return cqe ? rdma_rw_ctx_post(&io->rw, qp, port, cqe, NULL) : -ENOMEM;
}

void rkp_io_transfer_done(struct rkp_ctx *ctx, u32 index)
{
	struct rkp_verbs_io *io = &ctx->ios[index];

	rdma_rw_ctx_destroy(&io->rw, io->qp, ctx->job.place.port, io->sgl, io->nents, io->dir);
	io->qp = NULL;
}
