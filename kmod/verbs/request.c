// SPDX-License-Identifier: GPL-2.0
/*
 * Posting as a ULP does. The engine's WRs have numbers for ids, and are posted many times. Here
 * each borrows a request, whose ib_cqe takes the place of its id until it completes.
 *
 * With the local DMA lkey this follows nvme-rdma: the buffer of a send is mapped for as long
 * as it is in flight, and a receive's stays mapped and is synced for each message.
 */
#include "verbs/verbs.h"

struct rkp_request {
	struct ib_cqe cqe;
	struct list_head node; /* in the free list, or in that of a send queue */
	struct rkp_cq *cq;
	struct list_head *sent; /* that of its send queue; NULL for a receive */
	u64 id; /* the engine's */
	struct ib_sge *sg_list; /* the engine's, during the post */
	bool in_flight;
	bool signaled;
	enum dma_data_direction dir;
	u32 nr_sges; /* that are to be unmapped or synced, if they have the local DMA lkey */
	struct ib_sge sges[];
};

static struct rkp_request *to_request(struct ib_cqe *cqe)
{
	return container_of(cqe, struct rkp_request, cqe);
}

static void request_done(struct ib_cq *cq, struct ib_wc *wc)
{
	rkp_cq_complete(to_request(wc->wr_cqe)->cq, wc);
}

int rkp_requests_create(struct rkp_ctx *ctx)
{
	const struct rkp_setup *setup = &ctx->job.setup;
	struct rkp_requests *requests = &ctx->requests;
	struct rkp_request *request;
	size_t size = sizeof(*request);

	if (!rkp_spec_has_requests(&ctx->job.spec))
		return 0;
	requests->maps = ctx->job.spec.lkey == RDMAKPERF_LKEY_DMA;
	if (requests->maps)
		size = struct_size(request, sges,
				   max(setup->cap.max_send_sge, setup->cap.max_recv_sge));

	requests->sent = rkp_calloc(setup->qps, sizeof(*requests->sent));
	if (!requests->sent)
		return -ENOMEM;
	for (u32 i = 0; i < setup->qps; i++)
		INIT_LIST_HEAD(&requests->sent[i]);

	requests->all = rkp_calloc(ctx->cq.size, size);
	if (!requests->all)
		return -ENOMEM;
	INIT_LIST_HEAD(&requests->free);
	for (u32 i = 0; i < ctx->cq.size; i++) {
		request = requests->all + i * size;
		request->cqe.done = request_done;
		request->cq = &ctx->cq;
		list_add_tail(&request->node, &requests->free);
	}
	return 0;
}

/* There is one for each entry of the queues, so NULL means that the queue is full. */
static struct rkp_request *get_request(struct rkp_ctx *ctx, struct list_head *sent, u64 id)
{
	struct rkp_request *request =
		list_first_entry_or_null(&ctx->requests.free, struct rkp_request, node);

	if (unlikely(!request))
		return NULL;
	if (sent)
		list_move_tail(&request->node, sent);
	else
		list_del_init(&request->node);
	request->sent = sent;
	request->id = id;
	request->nr_sges = 0;
	request->in_flight = true;
	return request;
}

static void put_request(struct rkp_ctx *ctx, struct rkp_request *request)
{
	request->in_flight = false;
	list_move(&request->node, &ctx->requests.free);
}

static bool has_dma_lkey(const struct rkp_ctx *ctx, const struct ib_sge *sge)
{
	return sge->lkey == ctx->pd->local_dma_lkey;
}

static void put_send(struct rkp_ctx *ctx, struct rkp_request *request)
{
	for (struct ib_sge *sge = request->sges; sge < request->sges + request->nr_sges; sge++)
		if (has_dma_lkey(ctx, sge))
			ib_dma_unmap_page(ctx->ibdev, sge->addr, sge->length, request->dir);
	put_request(ctx, request);
}

static void put_recv(struct rkp_ctx *ctx, struct rkp_request *request, u32 length)
{
	for (u32 i = 0; i < request->nr_sges && length; i++) {
		u32 part = min(length, request->sges[i].length);

		ib_dma_sync_single_for_cpu(ctx->ibdev, request->sges[i].addr, part, request->dir);
		length -= part;
	}
	put_request(ctx, request);
}

/* The QPs and the CQ must be destroyed first, and the buffers afterwards. */
void rkp_requests_destroy(struct rkp_ctx *ctx)
{
	struct rkp_requests *requests = &ctx->requests;
	struct rkp_request *request, *next;

	for (u32 i = 0; requests->all && i < ctx->job.setup.qps; i++) {
		list_for_each_entry_safe(request, next, &requests->sent[i], node)
			put_send(ctx, request);
		cond_resched();
	}
	rkp_free(requests->all);
	rkp_free(requests->sent);
}

/* Makes the request's list from the engine's, and gives each SGE a DMA address that needs one. */
static int map_sges(struct rkp_ctx *ctx, struct rkp_request *request, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		struct ib_sge *sge = &request->sges[i];
		const struct rkp_mr_page *block;
		const struct rkp_buffer *buffer;
		u64 offset;

		*sge = request->sg_list[i];
		if (!has_dma_lkey(ctx, sge))
			continue;
		buffer = &ctx->buffers[sge->addr >> RKP_DMA_AREA_SHIFT];
		offset = sge->addr - buffer->iova;
		block = &buffer->pages[offset >> buffer->page_shift];
		offset &= BIT_ULL(buffer->page_shift) - 1;
		if (WARN_ON_ONCE(offset + sge->length > BIT_ULL(buffer->page_shift)))
			return -ERANGE;

		if (buffer->no_dma) {
			sge->addr = ib_dma_map_page(ctx->ibdev, block->page + PFN_DOWN(offset),
						    offset_in_page(offset), sge->length,
						    request->dir);
			if (ib_dma_mapping_error(ctx->ibdev, sge->addr))
				return -ENOMEM;
		} else {
			sge->addr = block->dma + offset;
			/* The engine syncs the few bytes of control messages itself. */
			if (buffer->dir != DMA_FROM_DEVICE)
				continue;
			ib_dma_sync_single_for_device(ctx->ibdev, sge->addr, sge->length,
						      request->dir);
		}
		request->nr_sges = i + 1;
	}
	return 0;
}

/* Returns the ib_cqe for a send WR that the engine has not built, or NULL if there is no room. */
struct ib_cqe *rkp_request_track(struct rkp_ctx *ctx, u32 qp, u64 id)
{
	struct rkp_request *request = get_request(ctx, &ctx->requests.sent[qp], id);

	if (unlikely(!request))
		return NULL;
	/* Only a signaled WR has a number in its id. */
	request->signaled = rkp_wr_id_number(id);
	return &request->cqe;
}

static int lend_to_send(struct rkp_ctx *ctx, u32 qp, struct ib_send_wr *wr)
{
	struct rkp_request *request = get_request(ctx, &ctx->requests.sent[qp], wr->wr_id);
	bool fetches = wr->opcode == IB_WR_RDMA_READ || wr->opcode == IB_WR_ATOMIC_CMP_AND_SWP ||
		       wr->opcode == IB_WR_ATOMIC_FETCH_AND_ADD;

	if (unlikely(!request))
		return -ENOMEM;
	wr->wr_cqe = &request->cqe;
	request->sg_list = wr->sg_list;
	request->signaled = wr->send_flags & IB_SEND_SIGNALED;
	if (!ctx->requests.maps || (wr->send_flags & IB_SEND_INLINE))
		return 0;
	wr->sg_list = request->sges;
	request->dir = fetches ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
	return map_sges(ctx, request, wr->num_sge);
}

/* An error ends the job, so in that case the WRs are not restored. */
int rkp_request_post_send(struct rkp_ctx *ctx, u32 qp, struct ib_send_wr *first)
{
	struct rkp_requests *requests = &ctx->requests;
	struct ib_send_wr *wr;
	int ret;

	for (wr = first; wr; wr = wr->next) {
		ret = lend_to_send(ctx, qp, wr);
		if (unlikely(ret))
			return ret;
	}
	if (requests->held_first)
		requests->held_last->next = first;
	ret = ib_post_send(ctx->qps[qp], requests->held_first ?: first, NULL);
	requests->held_first = NULL;

	for (wr = first; wr; wr = wr->next) {
		const struct rkp_request *request = to_request(wr->wr_cqe);

		wr->wr_id = request->id;
		wr->sg_list = request->sg_list;
	}
	return ret;
}

int rkp_request_post_recv(struct rkp_ctx *ctx, u32 qp, struct ib_recv_wr *first)
{
	struct rkp_request *request;
	struct ib_recv_wr *wr;
	int ret;

	for (wr = first; wr; wr = wr->next) {
		request = get_request(ctx, NULL, wr->wr_id);
		if (unlikely(!request))
			return -ENOMEM;
		wr->wr_cqe = &request->cqe;
		request->sg_list = wr->sg_list;
		if (!ctx->requests.maps)
			continue;
		wr->sg_list = request->sges;
		request->dir = DMA_FROM_DEVICE;
		ret = map_sges(ctx, request, wr->num_sge);
		if (unlikely(ret))
			return ret;
	}
	ret = rkp_verbs_post_recv(ctx, qp, first);

	for (wr = first; wr; wr = wr->next) {
		request = to_request(wr->wr_cqe);
		wr->wr_id = request->id;
		wr->sg_list = request->sg_list;
	}
	return ret;
}

/*
 * A WC stands for the unsignaled WRs before its own too. A signaled one is left to its own WC,
 * because siw completes a send before a read that was posted ahead of it.
 */
static void complete_send(struct rkp_ctx *ctx, struct rkp_request *request)
{
	struct rkp_request *older;

	while (!list_is_first(&request->node, request->sent)) {
		older = list_prev_entry(request, node);
		if (older->signaled)
			break;
		put_send(ctx, older);
	}
	put_send(ctx, request);
}

/* Polls, ends the requests of what has completed, and puts the engine's ids into the WCs. */
int rkp_request_poll(struct rkp_ctx *ctx, struct ib_wc *wcs, int max)
{
	int count = rkp_cq_poll(&ctx->cq, wcs, max);

	for (int i = 0; i < count; i++) {
		struct rkp_request *request = to_request(wcs[i].wr_cqe);

		if (unlikely(!wcs[i].wr_cqe || !request->in_flight))
			return -EPROTO;
		wcs[i].wr_id = request->id;
		if (request->sent)
			complete_send(ctx, request);
		else
			put_recv(ctx, request, wcs[i].status ? 0 : wcs[i].byte_len);
	}
	return count;
}
