// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting a send WR, which is checked and carried out at once. */
#include "model.h"

#define GRH_BYTES 40

static void *pointer(u64 addr)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): an SGE holds an integer */
	return (void *)(uintptr_t)addr;
}

static u32 total_length(const struct ibv_sge *sges, int count)
{
	u32 length = 0;

	for (int i = 0; i < count; i++)
		length += sges[i].length;
	return length;
}

static bool may_access(const struct qp *qp, const struct ibv_sge *sge, unsigned int access)
{
	const struct region *region = model_find_region(sge->lkey);

	return !sge->length ||
	       (region && region->key == sge->lkey && region->pd == qp->ex.qp_base.pd &&
		(region->access & access) == access && sge->addr >= region->addr &&
		sge->addr - region->addr + sge->length <= region->length);
}

static bool may_access_all(const struct qp *qp, const struct ibv_sge *sges, int count,
			   unsigned int access)
{
	for (int i = 0; i < count; i++)
		if (!may_access(qp, &sges[i], access))
			return false;
	return true;
}

/* Copies @length bytes into a list, from its byte @skip on. A write's last byte comes last. */
static void scatter(const struct ibv_sge *sge, u32 skip, const char *from, u32 length)
{
	for (; length; sge++) {
		u32 skipped = skip < sge->length ? skip : sge->length;
		u32 part = sge->length - skipped < length ? sge->length - skipped : length;
		char *to = pointer(sge->addr + skipped);

		skip -= skipped;
		if (!part)
			continue;
		memcpy(to, from, part - 1);
		__atomic_store_n(to + part - 1, from[part - 1], __ATOMIC_RELEASE);
		from += part;
		length -= part;
	}
}

static void copy_message(const struct ibv_send_wr *wr, const struct ibv_sge *to, u32 skip)
{
	for (int i = 0; i < wr->num_sge; skip += wr->sg_list[i++].length)
		scatter(to, skip, pointer(wr->sg_list[i].addr), wr->sg_list[i].length);
}

static bool invalidate(u32 key)
{
	struct region *region = model_find_region(key);

	if (!region || !region->window || region->key != key)
		return false;
	region->key = 0;
	return true;
}

static bool bind_window(const struct ibv_send_wr *wr)
{
	const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
	struct region *window = model_find_region(wr->bind_mw.rkey);

	if (!window || &window->mw != wr->bind_mw.mw || window->key ||
	    !(container_of(info->mr, struct region, mr)->access & IBV_ACCESS_MW_BIND))
		return false;
	window->key = wr->bind_mw.rkey;
	window->addr = info->addr;
	window->length = info->length;
	window->access = info->mw_access_flags;
	return true;
}

/* A write with immediate takes a receive too, but its data is already in place. */
static enum ibv_wc_status receive(struct qp *qp, const struct ibv_send_wr *wr, u32 length)
{
	u32 grh = qp->ex.qp_base.qp_type == IBV_QPT_UD ? GRH_BYTES : 0;
	struct ibv_wc wc = { .opcode = IBV_WC_RECV,
			     .byte_len = grh + length,
			     .qp_num = qp->ex.qp_base.qp_num };
	struct ring *ring = &qp->rq->ring;
	const struct recv *recv;

	if (ring->done == ring->posted)
		return IBV_WC_RNR_RETRY_EXC_ERR;
	recv = &qp->rq->recvs[ring->done++ % ring->size];
	wc.wr_id = recv->id;
	if (wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		wc.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	else if (wc.byte_len > total_length(recv->sges, recv->num_sge))
		wc.status = IBV_WC_LOC_LEN_ERR;
	else if (!may_access_all(qp, recv->sges, recv->num_sge, IBV_ACCESS_LOCAL_WRITE) ||
		 (wr->opcode == IBV_WR_SEND_WITH_INV && !invalidate(wr->invalidate_rkey)))
		wc.status = IBV_WC_LOC_PROT_ERR;
	else
		copy_message(wr, recv->sges, grh);

	if (wr->opcode != IBV_WR_SEND) {
		wc.wc_flags = wr->opcode == IBV_WR_SEND_WITH_INV ? IBV_WC_WITH_INV :
								   IBV_WC_WITH_IMM;
		wc.imm_data = wr->imm_data;
	}
	model_complete(qp->ex.qp_base.recv_cq, ring, &wc);
	return wc.status ? IBV_WC_REM_OP_ERR : IBV_WC_SUCCESS;
}

static bool grants(const struct qp *qp, const struct ibv_sge *remote, unsigned int access)
{
	return (qp->access & access) && may_access(qp, remote, access);
}

static enum ibv_wc_status serve_atomic(struct qp *peer, const struct ibv_send_wr *wr)
{
	const struct ibv_sge remote = { wr->wr.atomic.remote_addr, 8, wr->wr.atomic.rkey };
	u64 *word = pointer(remote.addr), old;

	if (!grants(peer, &remote, IBV_ACCESS_REMOTE_ATOMIC))
		return IBV_WC_REM_ACCESS_ERR;
	old = *word;
	if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		*word += wr->wr.atomic.compare_add;
	else if (old == wr->wr.atomic.compare_add)
		*word = wr->wr.atomic.swap;
	scatter(wr->sg_list, 0, (const char *)&old, sizeof(old));
	return IBV_WC_SUCCESS;
}

static bool is_atomic(const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

static enum ibv_wc_status deliver(struct qp *peer, const struct ibv_send_wr *wr)
{
	u32 length = total_length(wr->sg_list, wr->num_sge);
	const struct ibv_sge remote = { wr->wr.rdma.remote_addr, length, wr->wr.rdma.rkey };

	if (!peer)
		return IBV_WC_RETRY_EXC_ERR;
	if (is_atomic(wr))
		return serve_atomic(peer, wr);
	if (wr->opcode == IBV_WR_RDMA_READ) {
		if (!grants(peer, &remote, IBV_ACCESS_REMOTE_READ))
			return IBV_WC_REM_ACCESS_ERR;
		scatter(wr->sg_list, 0, pointer(remote.addr), length);
		return IBV_WC_SUCCESS;
	}
	if (wr->opcode == IBV_WR_RDMA_WRITE || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM) {
		if (!grants(peer, &remote, IBV_ACCESS_REMOTE_WRITE))
			return IBV_WC_REM_ACCESS_ERR;
		copy_message(wr, &remote, 0);
	}
	return wr->opcode == IBV_WR_RDMA_WRITE ? IBV_WC_SUCCESS : receive(peer, wr, length);
}

static enum ibv_wc_status execute(struct qp *qp, struct ibv_send_wr wr)
{
	bool datagram = qp->ex.qp_base.qp_type == IBV_QPT_UD;
	bool fetches = wr.opcode == IBV_WR_RDMA_READ || is_atomic(&wr);
	enum ibv_wc_status status;

	if (qp->ex.qp_base.state == IBV_QPS_ERR)
		return IBV_WC_WR_FLUSH_ERR;
	if (wr.opcode == IBV_WR_DRIVER1)
		return IBV_WC_LOC_QP_OP_ERR;
	if (wr.opcode == IBV_WR_BIND_MW)
		return bind_window(&wr) ? IBV_WC_SUCCESS : IBV_WC_MW_BIND_ERR;
	if (wr.opcode == IBV_WR_LOCAL_INV)
		return invalidate(wr.invalidate_rkey) ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;

	if (!(wr.send_flags & IBV_SEND_INLINE)) {
		if (!may_access_all(qp, wr.sg_list, wr.num_sge,
				    fetches ? IBV_ACCESS_LOCAL_WRITE : 0))
			return IBV_WC_LOC_PROT_ERR;
	} else if (has(INLINE_IS_EMPTY)) {
		wr.num_sge = 0;
	} else if (has(UD_IGNORES_INLINE) && datagram) {
		return IBV_WC_LOC_PROT_ERR;
	}
	status = deliver(model_find_qp(datagram ? wr.wr.ud.remote_qpn : qp->peer), &wr);
	/* Only RC learns of an error at the responder. */
	return qp->ex.qp_base.qp_type == IBV_QPT_RC ? status : IBV_WC_SUCCESS;
}

static int check(const struct qp *qp, const struct ibv_send_wr *wr)
{
	u32 length = total_length(wr->sg_list, wr->num_sge);

	if (qp->ex.qp_base.state < IBV_QPS_RTS || (u32)wr->num_sge > qp->cap.max_send_sge ||
	    (wr->opcode == IBV_WR_RDMA_READ && (u32)wr->num_sge > model_provider->max_read_sge) ||
	    ((wr->send_flags & IBV_SEND_INLINE) && length > qp->cap.max_inline_data) ||
	    (qp->ex.qp_base.qp_type == IBV_QPT_UD && length > MTU))
		return -EINVAL;
	if ((is_atomic(wr) && !has(ATOMICS)) ||
	    (wr->opcode == IBV_WR_SEND_WITH_IMM && has(NO_SEND_IMM)) ||
	    (!(wr->send_flags & IBV_SEND_SIGNALED) && has(SIGNAL_ALL)))
		return -EINVAL;
	return qp->sq.posted - qp->sq.freed == qp->sq.size ? -ENOMEM : 0;
}

int model_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	LOCKED();
	struct qp *qp = to_qp(ibv);

	for (; wr; wr = wr->next) {
		struct ibv_wc wc = { .wr_id = wr->wr_id, .qp_num = ibv->qp_num };
		int error = check(qp, wr);

		if (error) {
			*bad = wr;
			return -error;
		}
		qp->sq.done = ++qp->sq.posted;
		wc.status = execute(qp, *wr);
		if (wc.status)
			ibv->state = IBV_QPS_ERR;
		if (wc.status || (wr->send_flags & IBV_SEND_SIGNALED))
			model_complete(ibv->send_cq, &qp->sq, &wc);
	}
	return 0;
}
