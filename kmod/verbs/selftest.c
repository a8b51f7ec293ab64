// SPDX-License-Identifier: GPL-2.0
/* The selftest's verbs in the kernel. Each is the call that a ULP would make, and no more. */
#include <linux/delay.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_cm.h>

#include "engine/selftest/verbs.h"
#include "verbs/selftest.h"
#include "verbs/verbs.h"

#define MAX_CORE_WCS 16
#define FLUSH_MS 100
#define MAX_RW_ENTRIES 8
#define RESOLVE_MS 2000

ST_CHECK_ABI(IB);
static_assert(ST_SAME(ST_READ_INV, IB_WR_RDMA_READ_WITH_INV), "the constants differ");
static_assert(ST_SAME(ST_ARM_REPORT_MISSED, IB_CQ_REPORT_MISSED_EVENTS), "the constants differ");
static_assert(sizeof(struct rkp_st_sge) == sizeof(struct ib_sge));

struct kernel_st;

struct kernel_cq {
	struct kernel_st *k;
	struct ib_cq *cq;
	struct rkp_st_cq *info;

	/* What the core has polled and the case has not. The lock of @k protects these. */
	struct rkp_st_wc wcs[MAX_CORE_WCS];
	u32 head;
	u32 tail;
};

/* A WR on one of the core's CQs has this in place of a wr_id. */
struct kernel_cqe {
	struct ib_cqe cqe;
	struct kernel_cq *cq;
	u64 id;
};

union kernel_wr {
	struct ib_recv_wr recv;
	struct ib_send_wr send;
	struct ib_rdma_wr rdma;
	struct ib_atomic_wr atomic;
	struct ib_ud_wr ud;
	struct ib_reg_wr reg;
};

struct kernel_st {
	struct rkp_st st;
	struct rkp_ctx *ctx;
	struct task_struct *task;
	spinlock_t lock; /* see struct kernel_cq */

	struct page *pages;
	u32 unmapped; /* bytes at the start of the buffer, which rdma_rw maps */
	bool mapped;

	struct ib_pd *pds[ST_NR_PDS];
	struct kernel_cq cqs[ST_NR_QPS];
	struct ib_srq *srq;
	struct rdma_ah_attr ah_attr;
	struct ib_ah *ah;
	struct ib_qp *qps[ST_NR_QPS];
	struct ib_mr *mrs[ST_NR_MRS];
	struct rdma_cm_id *ids[ST_NR_QPS]; /* under the job's monitor */

	union kernel_wr wrs[ST_MAX_WRS];
	struct kernel_cqe cqes[ST_MAX_WRS]; /* a ring */
	u32 nr_cqes;
	struct ib_wc wcs[ST_MAX_POLL];

	struct rdma_rw_ctx rw;
	struct scatterlist rw_sgl[MAX_RW_ENTRIES];
	u32 rw_entries; /* 0 unless @rw is in use */
	enum dma_data_direction rw_dir;
};

static struct kernel_st *to_kernel(struct rkp_st *st)
{
	return container_of(st, struct kernel_st, st);
}

static void describe_device(struct rkp_st *st, struct ib_device *ibdev,
			    const struct ib_port_attr *port)
{
	const struct ib_device_attr *attrs = &ibdev->attrs;

	st->dev = (struct rkp_st_device){
		.kernel = true,
		.iwarp = rdma_protocol_iwarp(ibdev, st->job->place.port),
		.infiniband = rdma_protocol_ib(ibdev, st->job->place.port),
		.atomics = attrs->atomic_cap != IB_ATOMIC_NONE,
		.invalidates = attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS,
#ifdef HAVE_IB_DEVICE_SG_GAPS_REG
		.sg_gaps = attrs->device_cap_flags & IB_DEVICE_SG_GAPS_REG,
#else
		.sg_gaps = attrs->kernel_cap_flags & IBK_SG_GAPS_REG,
#endif
		.rnr_naks = attrs->device_cap_flags & IB_DEVICE_RC_RNR_NAK_GEN,
		.resizes_srq = attrs->device_cap_flags & IB_DEVICE_SRQ_RESIZE,
		.mtu = max(ib_mtu_enum_to_int(port->active_mtu), RDMAKPERF_MIN_MTU),
		.lid = port->lid,
		.nr_vectors = ibdev->num_comp_vectors,
		.max_qp_wr = attrs->max_qp_wr,
		.max_send_sge = attrs->max_send_sge,
		.max_recv_sge = attrs->max_recv_sge,
		.max_sge_rd = attrs->max_sge_rd,
		.max_cqe = attrs->max_cqe,
		.max_qp_rd_atom = attrs->max_qp_rd_atom,
		.max_qp_init_rd_atom = attrs->max_qp_init_rd_atom,
		.max_srq_wr = attrs->max_srq_wr,
		.max_srq_sge = attrs->max_srq_sge,
		.max_mr_pages = attrs->max_fast_reg_page_list_len,
		.page_sizes = attrs->page_size_cap,
	};
}

/* The buffer is contiguous, so that a case can choose the pages of an MR and their size. */
static int alloc_buffer(struct kernel_st *k)
{
	struct ib_device *ibdev = k->ctx->ibdev;
	u32 size = rkp_st_buffer_size();
	u64 dma;

	k->pages = alloc_pages(RKP_GFP | __GFP_COMP | __GFP_ZERO, get_order(size));
	if (!k->pages)
		return -ENOMEM;
	k->st.buffer = page_address(k->pages);
	k->unmapped = k->st.c->needs & ST_RW ? size / 2 : 0;
	dma = ib_dma_map_page(ibdev, k->pages + (k->unmapped >> PAGE_SHIFT), 0, size - k->unmapped,
			      DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(ibdev, dma))
		return -ENOMEM;
	k->mapped = true;
	k->st.dma = dma - k->unmapped;
	return 0;
}

static int st_open(struct rkp_st *st)
{
	struct rkp_ctx *ctx = container_of(st->job, struct rkp_ctx, job);
	struct kernel_st *k = to_kernel(st);
	struct ib_port_attr port;
	int ret;

	k->ctx = ctx;
	k->task = current;
	spin_lock_init(&k->lock);
	ret = rkp_device_get(ctx);
	if (ret)
		return ret;
	ret = rkp_verbs_query_port(ctx, &port);
	if (ret)
		return ret;
	describe_device(st, ctx->ibdev, &port);

	for (int i = 0; i < ST_NR_PDS; i++) {
		struct ib_pd *pd = ib_alloc_pd(ctx->ibdev, 0);

		if (IS_ERR(pd))
			return PTR_ERR(pd);
		k->pds[i] = pd;
	}
	st->dma_lkey = k->pds[0]->local_dma_lkey;
	return alloc_buffer(k);
}

static void st_sleep(struct rkp_st *st, u32 us)
{
	usleep_range(us, 2 * us);
}

static void st_sync(struct rkp_st *st, bool for_cpu)
{
	struct kernel_st *k = to_kernel(st);
	u32 size = rkp_st_buffer_size() - k->unmapped;
	u64 dma = st->dma + k->unmapped;

	if (for_cpu)
		ib_dma_sync_single_for_cpu(k->ctx->ibdev, dma, size, DMA_BIDIRECTIONAL);
	else
		ib_dma_sync_single_for_device(k->ctx->ibdev, dma, size, DMA_BIDIRECTIONAL);
}

static void object_event(struct ib_event *event, void *events)
{
	rkp_st_record_event(events, event->event);
}

static void cq_event(struct ib_event *event, void *context)
{
	struct kernel_cq *cq = context;

	rkp_st_record_event(cq->info->events, event->event);
}

/* A driver runs only one of these at a time for a CQ. */
static void completion_event(struct ib_cq *ibcq, void *context)
{
	struct kernel_cq *cq = context;

	if (in_task() && current == cq->k->task)
		WRITE_ONCE(cq->info->called_in_verb, true);
	WRITE_ONCE(cq->info->wakeups, cq->info->wakeups + 1);
}

static int st_create_cq(struct rkp_st *st, u32 index)
{
	static const enum ib_poll_context contexts[] = {
		[ST_POLL_DIRECT] = IB_POLL_DIRECT,
		[ST_POLL_SOFTIRQ] = IB_POLL_SOFTIRQ,
		[ST_POLL_WORKQUEUE] = IB_POLL_WORKQUEUE,
		[ST_POLL_UNBOUND] = IB_POLL_UNBOUND_WORKQUEUE,
	};
	struct kernel_st *k = to_kernel(st);
	struct rkp_st_cq *info = &st->cqs[index];
	struct ib_cq_init_attr attr = { .cqe = info->entries, .comp_vector = info->vector };
	struct kernel_cq *cq = &k->cqs[index];
	struct ib_device *ibdev = k->ctx->ibdev;
	struct ib_cq *ibcq;

	cq->k = k;
	cq->info = info;
	if (info->poll == ST_POLL_BARE)
		ibcq = ib_create_cq(ibdev, completion_event, cq_event, cq, &attr);
	else if (info->poll == ST_POLL_POOL)
		ibcq = ib_cq_pool_get(ibdev, info->entries, info->vector, IB_POLL_SOFTIRQ);
	else
		ibcq = ib_alloc_cq(ibdev, cq, info->entries, info->vector, contexts[info->poll]);
	if (IS_ERR(ibcq))
		return PTR_ERR(ibcq);
	cq->cq = ibcq;
	if (info->poll == ST_POLL_BARE)
		info->entries = ibcq->cqe;
	return 0;
}

static struct rkp_st_wc convert_wc(struct kernel_st *k, const struct ib_wc *wc, u64 id)
{
	struct rkp_st_wc ours = {
		.id = id,
		.status = wc->status,
		.opcode = wc->opcode == IB_WC_REG_MR ? ST_WC_REG : wc->opcode,
		.byte_len = wc->byte_len,
		.imm = be32_to_cpu(wc->ex.imm_data),
		.invalidated_rkey = wc->ex.invalidate_rkey,
		.src_qp = wc->src_qp,
		.slid = wc->slid,
		.with_imm = wc->wc_flags & IB_WC_WITH_IMM,
		.with_inv = wc->wc_flags & IB_WC_WITH_INVALIDATE,
		.with_grh = wc->wc_flags & IB_WC_GRH,
	};

	/* The pointer may be wrong, or be that of a QP that has been destroyed. */
	for (int i = 0; i < ST_NR_QPS; i++)
		if (wc->qp && wc->qp == k->qps[i])
			ours.qp_num = k->st.qps[i].num;
	return ours;
}

static void wr_done(struct ib_cq *ibcq, struct ib_wc *wc)
{
	struct kernel_cqe *cqe = container_of(wc->wr_cqe, struct kernel_cqe, cqe);
	struct kernel_cq *cq = cqe->cq;
	unsigned long flags;

	spin_lock_irqsave(&cq->k->lock, flags);
	if (cq->head - cq->tail < MAX_CORE_WCS)
		cq->wcs[cq->head++ % MAX_CORE_WCS] = convert_wc(cq->k, wc, cqe->id);
	spin_unlock_irqrestore(&cq->k->lock, flags);
}

/* Returns NULL for a bare CQ. */
static struct ib_cqe *get_cqe(struct kernel_st *k, u32 cq, u64 id)
{
	struct kernel_cqe *cqe = &k->cqes[k->nr_cqes % ST_MAX_WRS];

	if (k->st.cqs[cq].poll == ST_POLL_BARE)
		return NULL;
	k->nr_cqes++;
	*cqe = (struct kernel_cqe){ .cqe.done = wr_done, .cq = &k->cqs[cq], .id = id };
	return &cqe->cqe;
}

static int st_poll_cq(struct rkp_st *st, u32 index, u32 count, struct rkp_st_wc *wcs)
{
	struct kernel_st *k = to_kernel(st);
	struct kernel_cq *cq = &k->cqs[index];
	int polled = 0;

	if (cq->info->poll == ST_POLL_BARE) {
		polled = ib_poll_cq(cq->cq, count, k->wcs);
		for (int i = 0; i < min(polled, ST_MAX_POLL); i++)
			wcs[i] = convert_wc(k, &k->wcs[i], k->wcs[i].wr_id);
		return polled;
	}
	if (cq->info->poll == ST_POLL_DIRECT)
		ib_process_cq_direct(cq->cq, count);
	spin_lock_irq(&k->lock);
	while (polled < count && cq->tail != cq->head)
		wcs[polled++] = cq->wcs[cq->tail++ % MAX_CORE_WCS];
	spin_unlock_irq(&k->lock);
	return polled;
}

static int st_req_notify_cq(struct rkp_st *st, u32 cq, u32 flags)
{
	return ib_req_notify_cq(to_kernel(st)->cqs[cq].cq, flags);
}

static int st_create_srq(struct rkp_st *st)
{
	struct ib_srq_init_attr init = {
		.event_handler = object_event,
		.srq_context = st->srq.events,
		.attr = { .max_wr = st->srq.max_wr, .max_sge = st->srq.max_sge },
	};
	struct kernel_st *k = to_kernel(st);
	struct ib_srq *srq = ib_create_srq(k->pds[0], &init);

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	k->srq = srq;
	st->srq.max_wr = init.attr.max_wr;
	return 0;
}

static int st_modify_srq(struct rkp_st *st, u32 max_wr, u32 limit)
{
	struct ib_srq_attr attr = { .max_wr = max_wr, .srq_limit = limit };

	return ib_modify_srq(to_kernel(st)->srq, &attr,
			     (max_wr ? IB_SRQ_MAX_WR : 0) | (limit ? IB_SRQ_LIMIT : 0));
}

static int st_query_srq(struct rkp_st *st, u32 *limit)
{
	struct ib_srq_attr attr = {};
	int ret = ib_query_srq(to_kernel(st)->srq, &attr);

	*limit = attr.srq_limit;
	return ret;
}

static int st_create_ah(struct rkp_st *st)
{
	struct kernel_st *k = to_kernel(st);
	struct ib_ah *ah;
	int ret;

	ret = rkp_verbs_init_ah_attr(k->ctx, &st->job->local.address, &k->ah_attr);
	if (ret || st->c->transport != RDMAKPERF_TRANSPORT_UD)
		return ret;
	ah = rdma_create_ah(k->pds[0], &k->ah_attr, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(ah))
		return PTR_ERR(ah);
	k->ah = ah;
	return 0;
}

static int st_create_qp(struct rkp_st *st, u32 index)
{
	struct rkp_st_qp *info = &st->qps[index];
	struct kernel_st *k = to_kernel(st);
	struct rdma_cm_id *id = index == ST_SPARE ? NULL : READ_ONCE(k->ids[index]);
	struct ib_qp_init_attr init = {
		.event_handler = object_event,
		.qp_context = info->events,
		.send_cq = k->cqs[info->send_cq].cq,
		.recv_cq = k->cqs[info->recv_cq].cq,
		.srq = info->srq ? k->srq : NULL,
		.cap.max_send_wr = info->max_send_wr,
		.cap.max_recv_wr = info->srq ? 0 : info->max_recv_wr,
		.cap.max_send_sge = info->max_send_sge,
		.cap.max_recv_sge = info->srq ? 0 : info->max_recv_sge,
		.cap.max_inline_data = info->max_inline,
		.cap.max_rdma_ctxs = k->unmapped && index == ST_A ? MAX_RW_ENTRIES : 0,
		.sq_sig_type = info->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC + info->transport,
		.port_num = st->job->place.port,
	};
	struct ib_qp *qp;
	int ret;

	if (id) {
		rdma_set_ack_timeout(id, info->attr.timeout);
		ret = rdma_create_qp(id, k->pds[info->pd], &init);
		qp = ret ? ERR_PTR(ret) : id->qp;
	} else {
		qp = ib_create_qp(k->pds[info->pd], &init);
	}
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	k->qps[index] = qp;
	info->num = qp->qp_num;
	info->max_send_wr = init.cap.max_send_wr;
	info->max_recv_wr = init.cap.max_recv_wr;
	info->max_send_sge = init.cap.max_send_sge;
	info->max_recv_sge = init.cap.max_recv_sge;
	info->max_inline = init.cap.max_inline_data;
	return 0;
}

static int st_modify_qp(struct rkp_st *st, u32 qp, int mask)
{
	const struct rkp_st_qp_attr *ours = &st->qps[qp].attr;
	struct kernel_st *k = to_kernel(st);
	struct ib_qp_attr attr = {
		.qp_state = ours->state,
		.port_num = st->job->place.port,
		.pkey_index = st->job->place.pkey_index,
		.qkey = RKP_QKEY,
		.qp_access_flags = ours->access,
		.ah_attr = k->ah_attr,
		.path_mtu = ib_mtu_int_to_enum(ours->mtu),
		.dest_qp_num = ours->dest_qpn,
		.rq_psn = ours->psn,
		.sq_psn = ours->psn,
		.max_dest_rd_atomic = ours->max_dest_rd_atomic,
		.max_rd_atomic = ours->max_rd_atomic,
		.min_rnr_timer = ours->min_rnr_timer,
		.rnr_retry = ours->rnr_retry,
		.timeout = ours->timeout,
		.retry_cnt = ours->retry_cnt,
		.en_sqd_async_notify = mask & IB_QP_EN_SQD_ASYNC_NOTIFY ? 1 : 0,
	};

	return ib_modify_qp(k->qps[qp], &attr, mask);
}

static int st_query_qp(struct rkp_st *st, u32 qp, struct rkp_st_qp_attr *ours)
{
	struct ib_qp_init_attr init = {};
	struct ib_qp_attr attr = {};
	int mask = 0, ret;

	for (u32 state = RKP_QPS_INIT; state <= RKP_QPS_RTS; state++)
		mask |= rkp_qp_attr_mask(st->qps[qp].transport, state);
	ret = ib_query_qp(to_kernel(st)->qps[qp], &attr, mask, &init);
	*ours = (struct rkp_st_qp_attr){
		.state = attr.qp_state,
		.access = attr.qp_access_flags,
		.mtu = ib_mtu_enum_to_int(attr.path_mtu),
		.dest_qpn = attr.dest_qp_num,
		.max_rd_atomic = attr.max_rd_atomic,
		.max_dest_rd_atomic = attr.max_dest_rd_atomic,
		.min_rnr_timer = attr.min_rnr_timer,
		.retry_cnt = attr.retry_cnt,
		.rnr_retry = attr.rnr_retry,
		.sq_draining = attr.sq_draining,
	};
	return ret;
}

static void build_send(struct kernel_st *k, u32 qp, const struct rkp_st_wr *wr, union kernel_wr *to)
{
	struct ib_cqe *cqe = get_cqe(k, k->st.qps[qp].send_cq, wr->id);

	memset(to, 0, sizeof(*to));
	to->send.wr_id = wr->id;
	if (cqe)
		to->send.wr_cqe = cqe;
	to->send.opcode = wr->op == ST_REG ? IB_WR_REG_MR : (enum ib_wr_opcode)wr->op;
	to->send.send_flags = wr->flags;
	to->send.sg_list = (struct ib_sge *)wr->sges;
	to->send.num_sge = wr->nr_sges;
	if (rkp_st_has_imm(wr->op))
		to->send.ex.imm_data = cpu_to_be32(wr->imm);
	else if (wr->op == ST_READ_INV)
		to->send.ex.invalidate_rkey = wr->sge.lkey;
	else if (wr->op == ST_LOCAL_INV || wr->op == ST_SEND_INV)
		to->send.ex.invalidate_rkey = wr->rkey;

	if (k->qps[qp]->qp_type == IB_QPT_UD) {
		to->ud.ah = k->ah;
		to->ud.remote_qpn = k->st.qps[ST_B].num;
		to->ud.remote_qkey = wr->qkey;
	} else if (wr->op == ST_REG) {
		to->reg.mr = k->mrs[wr->mr];
		to->reg.mr->iova = k->st.mrs[wr->mr].iova;
		ib_update_fast_reg_key(to->reg.mr, wr->rkey);
		to->reg.key = wr->rkey;
		to->reg.access = k->st.mrs[wr->mr].access;
	} else if (rkp_st_is_atomic(wr->op)) {
		to->atomic.remote_addr = wr->remote_addr;
		to->atomic.rkey = wr->rkey;
		to->atomic.compare_add = wr->compare_add;
		to->atomic.swap = wr->swap;
	} else {
		to->rdma.remote_addr = wr->remote_addr;
		to->rdma.rkey = wr->rkey;
	}
}

static int index_of(const struct kernel_st *k, const void *wr)
{
	for (int i = 0; i < ST_MAX_WRS; i++)
		if (wr == &k->wrs[i])
			return i;
	return -1;
}

static int st_post_send(struct rkp_st *st, u32 qp, const struct rkp_st_wr *wr, int *bad)
{
	const struct ib_send_wr *bad_wr = NULL;
	struct kernel_st *k = to_kernel(st);
	int ret;

	for (union kernel_wr *to = k->wrs; wr; wr = wr->next, to++) {
		build_send(k, qp, wr, to);
		to->send.next = wr->next ? &to[1].send : NULL;
	}
	ret = ib_post_send(k->qps[qp], &k->wrs[0].send, &bad_wr);
	*bad = index_of(k, bad_wr);
	return ret;
}

static int st_post_recv(struct rkp_st *st, u32 qp, const struct rkp_st_wr *wr, int *bad)
{
	const struct ib_recv_wr *bad_wr = NULL;
	struct kernel_st *k = to_kernel(st);
	int ret;

	for (union kernel_wr *to = k->wrs; wr; wr = wr->next, to++) {
		struct ib_cqe *cqe = get_cqe(k, st->qps[wr->qp].recv_cq, wr->id);

		to->recv = (struct ib_recv_wr){
			.next = wr->next ? &to[1].recv : NULL,
			.wr_id = wr->id,
			.sg_list = (struct ib_sge *)wr->sges,
			.num_sge = wr->nr_sges,
		};
		if (cqe)
			to->recv.wr_cqe = cqe;
	}
	if (qp == ST_THE_SRQ)
		ret = ib_post_srq_recv(k->srq, &k->wrs[0].recv, &bad_wr);
	else
		ret = ib_post_recv(k->qps[qp], &k->wrs[0].recv, &bad_wr);
	*bad = index_of(k, bad_wr);
	return ret;
}

static int st_alloc_mr(struct rkp_st *st, u32 index, u32 max_pages, bool gaps)
{
	struct kernel_st *k = to_kernel(st);
	struct ib_mr *mr;

	mr = ib_alloc_mr(k->pds[0], gaps ? IB_MR_TYPE_SG_GAPS : IB_MR_TYPE_MEM_REG, max_pages);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	k->mrs[index] = mr;
	st->mrs[index].lkey = mr->lkey;
	st->mrs[index].rkey = mr->rkey;
	return 0;
}

static void fill_sgl(struct kernel_st *k, struct scatterlist *sgl, const struct rkp_st_list *list)
{
	sg_init_table(sgl, list->count);
	for (u32 i = 0; i < list->count; i++)
		sg_set_buf(&sgl[i], k->st.buffer + list->ranges[i].offset, list->ranges[i].length);
}

static int st_map_mr(struct rkp_st *st, u32 index, const struct rkp_st_list *list, u32 page_size)
{
	struct scatterlist *sgl = rkp_calloc(list->count, sizeof(*sgl));
	struct kernel_st *k = to_kernel(st);
	unsigned int skip = list->skip;
	int mapped;

	if (!sgl)
		return -ENOMEM;
	fill_sgl(k, sgl, list);
	for (u32 i = 0; i < list->count; i++) {
		sg_dma_address(&sgl[i]) = st->dma + list->ranges[i].offset;
		sg_dma_len(&sgl[i]) = list->ranges[i].length;
	}
	mapped = ib_map_mr_sg(k->mrs[index], sgl, list->count, skip ? &skip : NULL, page_size);
	rkp_free(sgl);
	st->mrs[index].iova = k->mrs[index]->iova;
	st->mrs[index].length = k->mrs[index]->length;
	return mapped;
}

static int st_dereg_mr(struct rkp_st *st, u32 index)
{
	struct kernel_st *k = to_kernel(st);
	int ret = ib_dereg_mr(k->mrs[index]);

	if (!ret)
		k->mrs[index] = NULL;
	return ret;
}

static int cm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rkp_ctx *ctx = id->context;
	struct rkp_st *st = ctx->job.priv;
	struct kernel_st *k = to_kernel(st);
	const struct rkp_st_cm_param param = {
		.data = event->param.conn.private_data,
		.length = event->param.conn.private_data_len,
		.responder_resources = event->param.conn.responder_resources,
		.initiator_depth = event->param.conn.initiator_depth,
	};
	int ret = 0;

	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL) {
		rkp_job_stop(&ctx->job, RDMAKPERF_CAUSE_REMOVED);
		return 0;
	}
	rkp_monitor_lock(&ctx->job.monitor);
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		if (id->device == ctx->ibdev && rkp_st_is_own_request(st, &param))
			WRITE_ONCE(k->ids[st->passive], id);
		else
			ret = -ECONNREFUSED;
	}
	for (int i = 0; i < ST_NR_QPS; i++)
		if (k->ids[i] == id)
			rkp_st_record_cm_event(st, i, event->event, event->status, &param);
	rkp_monitor_unlock(&ctx->job.monitor);
	return ret;
}

static int st_cm(struct rkp_st *st, u32 index, enum rkp_st_cm_call call,
		 const struct rkp_st_cm_param *ours)
{
	struct rdma_conn_param param = {
		.private_data = ours->data,
		.private_data_len = ours->length,
		.responder_resources = ours->responder_resources,
		.initiator_depth = ours->initiator_depth,
		.retry_count = st->qps[index].attr.retry_cnt,
		.rnr_retry_count = st->qps[index].attr.rnr_retry,
	};
	struct kernel_st *k = to_kernel(st);
	struct rdma_cm_id *id = READ_ONCE(k->ids[index]);
	int ret;

	switch (call) {
	case ST_CM_BIND:
		ret = rkp_verbs_cm_create_id(k->ctx, cm_handler, &id);
		rkp_monitor_lock(&st->job->monitor);
		k->ids[index] = id;
		rkp_monitor_unlock(&st->job->monitor);
		return ret;
	case ST_CM_LISTEN:
		return rdma_listen(id, RKP_CM_BACKLOG);
	case ST_CM_RESOLVE_ADDR:
		return rdma_resolve_addr(id, NULL,
					 (struct sockaddr *)&k->ids[ST_SPARE]->route.addr.src_addr,
					 RESOLVE_MS);
	case ST_CM_RESOLVE_ROUTE:
		return rdma_resolve_route(id, RESOLVE_MS);
	case ST_CM_CONNECT:
		return rdma_connect(id, &param);
	case ST_CM_ACCEPT:
		rdma_lock_handler(id);
		ret = rdma_accept(id, &param);
		rdma_unlock_handler(id);
		return ret;
	case ST_CM_REJECT:
		return rdma_reject(id, ours->data, ours->length, IB_CM_REJ_CONSUMER_DEFINED);
	default:
		return rdma_disconnect(id);
	}
}

static int st_drain_qp(struct rkp_st *st, u32 qp)
{
	ib_drain_qp(to_kernel(st)->qps[qp]);
	return 0;
}

static int st_finish_rw(struct rkp_st *st)
{
	struct kernel_st *k = to_kernel(st);

	rdma_rw_ctx_destroy(&k->rw, k->qps[ST_A], st->job->place.port, k->rw_sgl, k->rw_entries,
			    k->rw_dir);
	k->rw_entries = 0;
	return 0;
}

static int st_post_rw(struct rkp_st *st, const struct rkp_st_wr *wr)
{
	struct kernel_st *k = to_kernel(st);
	u32 port = st->job->place.port;
	int ret;

	if (wr->local.count > MAX_RW_ENTRIES)
		return -E2BIG;
	fill_sgl(k, k->rw_sgl, &wr->local);
	k->rw_dir = wr->op == ST_READ ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
	ret = rdma_rw_ctx_init(&k->rw, k->qps[ST_A], port, k->rw_sgl, wr->local.count,
			       wr->local.skip, wr->remote_addr, wr->rkey, k->rw_dir);
	if (ret < 0)
		return ret;
	k->rw_entries = wr->local.count;
	return rdma_rw_ctx_post(&k->rw, k->qps[ST_A], port, get_cqe(k, ST_A, wr->id), NULL);
}

/*
 * rdma_rw's memory must be unmapped before its QP goes, so its WRs are stopped first.
 * ib_drain_qp() would wait for ever for a driver that loses a flushed WR.
 */
static void abandon_rw(struct kernel_st *k)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	ib_modify_qp(k->qps[ST_A], &attr, IB_QP_STATE);
	msleep(FLUSH_MS);
	st_finish_rw(&k->st);
}

static void destroy_qp(struct kernel_st *k, u32 index)
{
	struct rdma_cm_id *id = index == ST_SPARE ? NULL : k->ids[index];

	if (k->qps[index]) {
		if (id)
			rdma_disconnect(id);
		if (index == ST_A && k->rw_entries)
			abandon_rw(k);
		if (id)
			rdma_destroy_qp(id);
		else
			ib_destroy_qp(k->qps[index]);
	}
	if (id)
		rdma_destroy_id(id);
}

static void destroy_cq(struct kernel_cq *cq)
{
	if (!cq->cq)
		return;
	if (cq->info->poll == ST_POLL_BARE) {
		ib_destroy_cq(cq->cq);
	} else if (cq->info->poll == ST_POLL_POOL) {
		/* The CQ outlives the case, and may still hold WCs that point into it. */
		rkp_flush_shared_cq(cq->cq);
		ib_cq_pool_put(cq->cq, cq->info->entries);
	} else {
		ib_free_cq(cq->cq);
	}
}

static void st_close(struct rkp_st *st)
{
	struct kernel_st *k = to_kernel(st);
	u32 size = rkp_st_buffer_size();
	struct rkp_ctx *ctx = k->ctx;

	if (!ctx)
		return;
	/* The listener goes first, so that no more ids can appear. */
	if (k->ids[ST_SPARE])
		rdma_destroy_id(k->ids[ST_SPARE]);
	/* On iWARP, an active id cannot disconnect until the passive one has answered or gone. */
	for (int i = ST_NR_QPS - 1; i >= 0; i--)
		destroy_qp(k, i);
	if (k->srq)
		ib_destroy_srq(k->srq);
	if (k->ah)
		rdma_destroy_ah(k->ah, RDMA_DESTROY_AH_SLEEPABLE);
	for (int i = 0; i < ST_NR_MRS; i++)
		if (k->mrs[i])
			ib_dereg_mr(k->mrs[i]);
	for (int i = 0; i < ST_NR_QPS; i++)
		destroy_cq(&k->cqs[i]);
	for (int i = 0; i < ST_NR_PDS; i++)
		if (k->pds[i])
			ib_dealloc_pd(k->pds[i]);

	if (k->mapped)
		ib_dma_unmap_page(ctx->ibdev, st->dma + k->unmapped, size - k->unmapped,
				  DMA_BIDIRECTIONAL);
	if (k->pages)
		__free_pages(k->pages, get_order(size));
	if (ctx->sgid)
		rdma_put_gid_attr(ctx->sgid);
	rkp_device_put(ctx);
}

const struct rkp_st_verbs rkp_st_kernel_verbs = {
	.size = sizeof(struct kernel_st),
	.open = st_open,
	.close = st_close,
	.sleep = st_sleep,
	.sync = st_sync,
	.create_cq = st_create_cq,
	.poll_cq = st_poll_cq,
	.req_notify_cq = st_req_notify_cq,
	.create_srq = st_create_srq,
	.modify_srq = st_modify_srq,
	.query_srq = st_query_srq,
	.create_ah = st_create_ah,
	.create_qp = st_create_qp,
	.modify_qp = st_modify_qp,
	.query_qp = st_query_qp,
	.post_send = st_post_send,
	.post_recv = st_post_recv,
	.alloc_mr = st_alloc_mr,
	.map_mr = st_map_mr,
	.dereg_mr = st_dereg_mr,
	.cm = st_cm,
	.drain_qp = st_drain_qp,
	.post_rw = st_post_rw,
	.finish_rw = st_finish_rw,
};
