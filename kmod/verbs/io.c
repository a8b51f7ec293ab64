// SPDX-License-Identifier: GPL-2.0
/* Memory handling for the I/O tests: fast registration at the initiator, rdma_rw at the target. */
#include <linux/delay.h>

#include "verbs/datapath.h"

#define DRAIN_NS NSEC_PER_SEC
#define DRAIN_WR_ID U64_MAX

int rkp_verbs_ios_create(struct rkp_ctx *ctx)
{
	const struct rkp_job *job = &ctx->job;
	const struct rkp_area *area = &job->setup.areas[job->setup.io.area];
	const struct rkp_mr_page *page = ctx->buffers[job->setup.io.area].pages;
	u32 count = area->slots * job->setup.qps;

	if (!area->per_io)
		return 0;
	ctx->io_dir = job->setup.io.area == RKP_SINK ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
	ctx->io_pages = area->stride / PAGE_SIZE;
	ctx->ios = rkp_calloc(count, sizeof(*ctx->ios));
	ctx->io_sgls = rkp_calloc((size_t)count * ctx->io_pages, sizeof(*ctx->io_sgls));
	if (!ctx->ios || !ctx->io_sgls)
		return -ENOMEM;

	for (; ctx->nr_ios < count; ctx->nr_ios++) {
		struct rkp_verbs_io *io = &ctx->ios[ctx->nr_ios];

		if (READ_ONCE(job->stop))
			return -ECANCELED;
		io->sgl = ctx->io_sgls + (size_t)ctx->nr_ios * ctx->io_pages;
		sg_init_table(io->sgl, ctx->io_pages);
		for (u32 i = 0; i < ctx->io_pages; i++, page++)
			sg_set_page(&io->sgl[i], page->page,
				    min_t(u32, PAGE_SIZE, job->spec.size - i * PAGE_SIZE), 0);
		if (job->setup.role.initiator) {
			io->mr = ib_alloc_mr(ctx->pd, IB_MR_TYPE_MEM_REG, ctx->io_pages);
			if (IS_ERR(io->mr))
				return PTR_ERR(io->mr);
		}
		cond_resched();
	}
	return 0;
}

/* The QPs must be destroyed first. */
void rkp_verbs_ios_destroy(struct rkp_ctx *ctx)
{
	for (u32 slot = 0; slot < ctx->nr_ios; slot++) {
		if (ctx->ios[slot].mr)
			ib_dereg_mr(ctx->ios[slot].mr);
		if (ctx->ios[slot].nr_mapped)
			rkp_io_unmap(ctx, slot);
		cond_resched();
	}
	rkp_free(ctx->io_sgls);
	rkp_free(ctx->ios);
}

int rkp_io_map(struct rkp_ctx *ctx, u32 slot)
{
	struct rkp_verbs_io *io = &ctx->ios[slot];

	io->nr_mapped = ib_dma_map_sg(ctx->ibdev, io->sgl, ctx->io_pages, ctx->io_dir);
	return io->nr_mapped ? 0 : -ENOMEM;
}

void rkp_io_unmap(struct rkp_ctx *ctx, u32 slot)
{
	ib_dma_unmap_sg(ctx->ibdev, ctx->ios[slot].sgl, ctx->io_pages, ctx->io_dir);
	ctx->ios[slot].nr_mapped = 0;
}

static u64 slot_wr_id(const struct rkp_ctx *ctx, u32 slot)
{
	const struct rkp_setup *setup = &ctx->job.setup;

	return rkp_wr_id(RKP_WR_DATA, slot / setup->areas[setup->io.area].slots, 0);
}

int rkp_io_register(struct rkp_ctx *ctx, u32 slot, struct rkp_send_wr *send,
		    struct rkp_remote_buf *buf)
{
	struct rkp_verbs_io *io = &ctx->ios[slot];
	struct ib_mr *mr = io->mr;
	int mapped = ib_map_mr_sg(mr, io->sgl, io->nr_mapped, NULL, PAGE_SIZE);

	if (mapped < 0)
		return mapped;
	/* A bounce buffer that is not aligned to a page cuts the list short. */
	if (mapped != io->nr_mapped)
		return -ERANGE;
	mr->iova = RKP_IOVA + offset_in_page(mr->iova);
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	send->reg = (struct ib_reg_wr){
		.wr = { .next = &send[1].wr,
			.wr_id = slot_wr_id(ctx, slot),
			.opcode = IB_WR_REG_MR },
		.mr = mr,
		.key = mr->rkey,
		.access = rkp_access_flags(rkp_setup_io_access(&ctx->job.setup)),
	};
	*buf = (struct rkp_remote_buf){ mr->iova, mr->rkey };
	return 1;
}

int rkp_io_invalidate(struct rkp_ctx *ctx, u32 slot, struct rkp_send_wr *send)
{
	send->wr = (struct ib_send_wr){
		.next = &send[1].wr,
		.wr_id = slot_wr_id(ctx, slot),
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = ctx->ios[slot].mr->rkey,
	};
	return 1;
}

int rkp_io_transfer(struct rkp_ctx *ctx, u32 slot, const struct rkp_wr *request)
{
	struct rkp_verbs_io *io = &ctx->ios[slot];
	struct ib_qp *qp = ctx->qps[request->qp];
	u32 port = ctx->job.place.port;
	struct ib_send_wr *first, *wr;
	int ret;

	ret = rdma_rw_ctx_init(&io->rw, qp, port, io->sgl, ctx->io_pages, 0, request->remote_addr,
			       request->rkey, ctx->io_dir);
	if (ret < 0)
		return ret;
	io->rw_qp = qp;
	first = rdma_rw_ctx_wrs(&io->rw, qp, port, NULL, NULL);

	/* rdma_rw expects a CQ with ib_cqe callbacks. Ours needs a wr_id in each WR. */
	for (wr = first; wr->next; wr = wr->next) {
		wr->wr_id = rkp_wr_id(RKP_WR_DATA, request->qp, 0);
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
	wr->wr_id = request->id ?: rkp_wr_id(RKP_WR_DATA, request->qp, 0);
	if (!request->id)
		wr->send_flags &= ~IB_SEND_SIGNALED;
	return ib_post_send(qp, first, NULL);
}

void rkp_io_transfer_done(struct rkp_ctx *ctx, u32 slot)
{
	struct rkp_verbs_io *io = &ctx->ios[slot];

	rdma_rw_ctx_destroy(&io->rw, io->rw_qp, ctx->job.place.port, io->sgl, ctx->io_pages,
			    ctx->io_dir);
	io->rw_qp = NULL;
}

/* ib_drain_sq() would wait for ever on a bare CQ. Returns false after a time-out. */
static bool drain_sq(struct rkp_ctx *ctx, struct ib_qp *qp)
{
	struct ib_rdma_wr marker = {
		.wr.wr_id = DRAIN_WR_ID,
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.send_flags = IB_SEND_SIGNALED,
	};
	u64 deadline = rkp_clock_ns() + DRAIN_NS;
	struct ib_wc wc;

	if (ib_post_send(qp, &marker.wr, NULL))
		return true;
	do {
		if (ib_poll_cq(ctx->cq, 1, &wc) <= 0)
			usleep_range(100, 200);
		else if (wc.wr_id == DRAIN_WR_ID)
			return true;
		cond_resched();
	} while (rkp_clock_ns() < deadline);
	return false;
}

/*
 * rdma_rw_ctx_destroy() needs the QP, so transfers in flight are drained before the QPs are
 * destroyed. After one time-out we wait no more: device removal may depend on thousands of QPs.
 */
void rkp_verbs_ios_drain(struct rkp_ctx *ctx)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct ib_qp *drained = NULL;
	bool timed_out = false;

	for (u32 slot = 0; slot < ctx->nr_ios; slot++) {
		struct ib_qp *qp = ctx->ios[slot].rw_qp;

		if (!qp)
			continue;
		if (qp != drained && !ib_modify_qp(qp, &attr, IB_QP_STATE) && !timed_out)
			timed_out = !drain_sq(ctx, qp);
		drained = qp;
		rkp_io_transfer_done(ctx, slot);
		cond_resched();
	}
}
