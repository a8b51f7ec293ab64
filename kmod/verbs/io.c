// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>

#include "verbs/datapath.h"

#define DRAIN_NS NSEC_PER_SEC
#define DRAIN_ID U64_MAX

static void list_pages(struct rkp_ctx *ctx, u32 slot)
{
	const struct rkp_chunk *chunks = ctx->buffers[ctx->job.setup.io.area].chunks;
	struct rkp_ios *ios = &ctx->ios;
	size_t first = (size_t)slot * ios->slot_pages;
	struct scatterlist *list = ios->pages + first;

	sg_init_table(list, ios->slot_pages);
	for (u32 i = 0; i < ios->slot_pages; i++)
		sg_set_page(&list[i], chunks[first + i].page,
			    min_t(u32, PAGE_SIZE, ctx->job.spec.size - i * PAGE_SIZE), 0);
	ios->slots[slot].pages = list;
}

static int create_slot(struct rkp_ctx *ctx, u32 slot)
{
	struct ib_mr *mr;

	list_pages(ctx, slot);
	if (!ctx->job.setup.role.initiator)
		return 0;
	mr = ib_alloc_mr(ctx->pd, IB_MR_TYPE_MEM_REG, ctx->ios.slot_pages);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	ctx->ios.slots[slot].mr = mr;
	return 0;
}

int rkp_ios_create(struct rkp_ctx *ctx)
{
	const struct rkp_setup *setup = &ctx->job.setup;
	const struct rkp_area *area = &setup->areas[setup->io.area];
	struct rkp_ios *ios = &ctx->ios;
	u32 count = area->slots * setup->qps;
	int ret = 0;

	if (!area->per_io)
		return 0;
	ios->direction = setup->io.area == RKP_SINK ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
	ios->slot_pages = area->stride / PAGE_SIZE;
	ios->slots = rkp_calloc(count, sizeof(*ios->slots));
	ios->pages = rkp_calloc((size_t)count * ios->slot_pages, sizeof(*ios->pages));
	if (!ios->slots || !ios->pages)
		return -ENOMEM;
	for (; ios->nr_slots < count && !ret && !READ_ONCE(ctx->job.stop); cond_resched())
		ret = create_slot(ctx, ios->nr_slots++);
	return ret;
}

int rkp_io_map(struct rkp_ctx *ctx, u32 slot)
{
	struct rkp_ios *ios = &ctx->ios;
	struct rkp_io *io = &ios->slots[slot];

	io->mapped = ib_dma_map_sg(ctx->ib, io->pages, ios->slot_pages, ios->direction);
	return io->mapped ? 0 : -ENOMEM;
}

void rkp_io_unmap(struct rkp_ctx *ctx, u32 slot)
{
	struct rkp_ios *ios = &ctx->ios;

	ib_dma_unmap_sg(ctx->ib, ios->slots[slot].pages, ios->slot_pages, ios->direction);
	ios->slots[slot].mapped = 0;
}

static u64 id_of(const struct rkp_ctx *ctx, u32 slot)
{
	const struct rkp_setup *setup = &ctx->job.setup;

	return rkp_wr_id(RKP_WR_DATA, slot / setup->areas[setup->io.area].slots, 0);
}

int rkp_io_register(struct rkp_ctx *ctx, u32 slot, struct rkp_send_wr *send,
		    struct rkp_remote_buf *key)
{
	struct rkp_io *io = &ctx->ios.slots[slot];
	struct ib_mr *mr = io->mr;
	int mapped = ib_map_mr_sg(mr, io->pages, io->mapped, NULL, PAGE_SIZE);

	if (mapped < 0)
		return mapped;
	/* A bounce buffer that is not aligned to a page cuts the list short. */
	if (mapped != io->mapped)
		return -ERANGE;
	mr->iova = RKP_IOVA + offset_in_page(mr->iova);
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	send->reg = (struct ib_reg_wr){
		.wr = { .next = &send[1].wr, .wr_id = id_of(ctx, slot), .opcode = IB_WR_REG_MR },
		.mr = mr,
		.key = mr->rkey,
		.access = rkp_access_flags(rkp_setup_io_access(&ctx->job.setup)),
	};
	*key = (struct rkp_remote_buf){ mr->iova, mr->rkey };
	return 1;
}

int rkp_io_invalidate(struct rkp_ctx *ctx, u32 slot, struct rkp_send_wr *send)
{
	send->wr = (struct ib_send_wr){
		.next = &send[1].wr,
		.wr_id = id_of(ctx, slot),
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = ctx->ios.slots[slot].mr->rkey,
	};
	return 1;
}

/* rdma_rw ends its chain with a callback's address, where a bare CQ wants an id. */
static void label_chain(struct ib_send_wr *wr, const struct rkp_wr *request)
{
	for (; wr->next; wr = wr->next)
		wr->wr_id = rkp_wr_id(RKP_WR_DATA, request->qp, 0);
	wr->wr_id = request->id ?: rkp_wr_id(RKP_WR_DATA, request->qp, 0);
	if (!request->id)
		wr->send_flags &= ~IB_SEND_SIGNALED;
}

/*
 * On iWARP, rdma_rw registers a read's sink at its DMA address, and the read request tells
 * that to the peer. Each registration comes just before the read that uses it.
 */
static void hide_addresses(struct ib_send_wr *wr)
{
	for (; wr; wr = wr->next) {
		struct ib_mr *mr;

		if (wr->opcode != IB_WR_REG_MR)
			continue;
		mr = reg_wr(wr)->mr;
		mr->iova = RKP_IOVA + offset_in_page(mr->iova);
		wr->next->sg_list->addr = mr->iova;
	}
}

int rkp_io_transfer(struct rkp_ctx *ctx, u32 slot, const struct rkp_wr *request)
{
	struct ib_qp *qp = ctx->qps[request->qp];
	struct rkp_io *io = &ctx->ios.slots[slot];
	u32 port = ctx->job.place.port;
	struct ib_send_wr *first;
	int ret;

	ret = rdma_rw_ctx_init(&io->transfer, qp, port, io->pages, ctx->ios.slot_pages, 0,
			       request->remote_addr, request->rkey, ctx->ios.direction);
	if (ret < 0)
		return ret;
	io->moving = qp;
	first = rdma_rw_ctx_wrs(&io->transfer, qp, port, NULL, NULL);
	label_chain(first, request);
	if (ctx->job.setup.iwarp)
		hide_addresses(first);
	return ib_post_send(qp, first, NULL);
}

void rkp_io_transferred(struct rkp_ctx *ctx, u32 slot)
{
	struct rkp_io *io = &ctx->ios.slots[slot];

	rdma_rw_ctx_destroy(&io->transfer, io->moving, ctx->job.place.port, io->pages,
			    ctx->ios.slot_pages, ctx->ios.direction);
	io->moving = NULL;
}

/* As ib_drain_sq(), which would wait for ever on a bare CQ. Returns false if time ran out. */
static bool await_flush(struct rkp_ctx *ctx, struct ib_qp *qp)
{
	struct ib_rdma_wr marker = {
		.wr = { .wr_id = DRAIN_ID,
			.opcode = IB_WR_RDMA_WRITE,
			.send_flags = IB_SEND_SIGNALED },
	};
	u64 deadline = rkp_clock_ns() + DRAIN_NS;
	struct ib_wc wc;

	if (ib_post_send(qp, &marker.wr, NULL))
		return true;
	do {
		if (ib_poll_cq(ctx->cq, 1, &wc) <= 0)
			usleep_range(100, 200);
		else if (wc.wr_id == DRAIN_ID)
			return true;
		cond_resched();
	} while (rkp_clock_ns() < deadline);
	return false;
}

/*
 * A transfer needs its QP to be undone, so that has to be stopped first. A device that
 * fails to flush one QP is not awaited again: its removal may be waiting for thousands.
 */
void rkp_ios_quiesce(struct rkp_ctx *ctx)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct ib_qp *stopped = NULL;
	bool flushes = true;

	for (u32 slot = 0; slot < ctx->ios.nr_slots; slot++) {
		struct ib_qp *qp = ctx->ios.slots[slot].moving;

		if (!qp)
			continue;
		if (qp != stopped && !ib_modify_qp(qp, &attr, IB_QP_STATE) && flushes)
			flushes = await_flush(ctx, qp);
		stopped = qp;
		rkp_io_transferred(ctx, slot);
		cond_resched();
	}
}

void rkp_ios_destroy(struct rkp_ctx *ctx)
{
	struct rkp_ios *ios = &ctx->ios;

	for (u32 slot = 0; slot < ios->nr_slots; slot++) {
		if (ios->slots[slot].mr)
			ib_dereg_mr(ios->slots[slot].mr);
		if (ios->slots[slot].mapped)
			rkp_io_unmap(ctx, slot);
		cond_resched();
	}
	rkp_free(ios->pages);
	rkp_free(ios->slots);
}
