// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating a case's objects, and connecting its QPs without rdma_cm. */
#include "engine/core/conn.h"
#include "engine/selftest/case.h"

#define DEPTH 16
#define OUTSTANDING_READS 4U
#define MAX_MTU 4096U

/* Both ends of an MR are inside a page, where the page list does not protect what is beside it. */
#define MR_PAGES 6
#define MR_MARGIN 320

const char *rkp_st_state_name(u32 state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return state < ARRAY_SIZE(names) ? names[state] : "no valid state";
}

static void set_qp_defaults(struct rkp_st *st, u32 index, u32 access, u32 psn)
{
	u32 reads = min(st->dev.max_qp_rd_atom, st->dev.max_qp_init_rd_atom);

	st->cqs[index].entries = 4 * DEPTH;
	st->qps[index] = (struct rkp_st_qp){
		.transport = index == ST_SPARE ? RDMAKPERF_TRANSPORT_RC : st->c->transport,
		.send_cq = index,
		.recv_cq = index,
		.max_send_wr = DEPTH,
		.max_recv_wr = DEPTH,
		.max_send_sge = 1,
		.max_recv_sge = 1,
		.attr = {
			.access = access,
			.mtu = st->dev.mtu,
			.psn = psn,
			.max_rd_atomic = min(reads, OUTSTANDING_READS),
			.max_dest_rd_atomic = min(reads, OUTSTANDING_READS),
			.min_rnr_timer = RKP_MIN_RNR_TIMER,
			/* The unit is 4 us. The retries together outlast the case's time-out. */
			.timeout = fls64(st->timeout_ns >> 12) - 2,
			.retry_cnt = 6,
			.rnr_retry = RKP_RNR_RETRY,
		},
	};
}

void rkp_st_set_defaults(struct rkp_st *st)
{
	u32 access = ST_REMOTE_WRITE | ST_REMOTE_READ, page = rkp_page_size();
	/* Only one case is to meet the wrap of the PSN. */
	u32 psn = rkp_random() & 0x7fffff, token = rkp_random();

	st->dev.mtu = min(st->dev.mtu, MAX_MTU);
	/* Some devices refuse this right in a fast registration, so only its users ask for it. */
	if (rkp_st_is_atomic(st->c->op))
		access |= ST_REMOTE_ATOMIC;
	for (u32 qp = 0; qp < ST_NR_QPS; qp++)
		set_qp_defaults(st, qp, st->c->transport ? ST_REMOTE_WRITE : access, psn);
	st->srq.max_wr = DEPTH;
	st->srq.max_sge = 1;

	for (u32 mr = ST_LOCAL; mr <= ST_REMOTE; mr++)
		st->mrs[mr].range = (struct rkp_st_range){
			.offset = mr * rkp_st_buffer_size() / 2 + page + MR_MARGIN,
			.length = MR_PAGES * page - 2 * MR_MARGIN,
		};
	/* iWARP delivers the response to a read as a write. */
	st->mrs[ST_LOCAL].access = ST_LOCAL_WRITE | (st->dev.iwarp ? ST_REMOTE_WRITE : 0);
	st->mrs[ST_REMOTE].access = ST_LOCAL_WRITE | access;
	st->mrs[ST_FAST].access = ST_LOCAL_WRITE | access;
	if (st->c->needs & ST_INVALIDATE && !st->dev.kernel)
		st->mrs[ST_REMOTE].access |= ST_MW_BIND;

	for (u32 i = 0; i < ST_MAX_PRIVATE_DATA; i++)
		st->private_data[i] = i;
	memcpy(st->private_data, &token, sizeof(token));
}

void rkp_st_create_cq(struct rkp_st *st, u32 cq)
{
	if (!st->cqs[cq].created)
		rkp_st_create(st, create_cq, cq);
	st->cqs[cq].created = true;
}

/* No attribute says which transports a device has, or whether it has inline data. */
void rkp_st_create_qp(struct rkp_st *st, u32 qp)
{
	struct rkp_st_qp *info = &st->qps[qp];
	bool optional = info->transport != RDMAKPERF_TRANSPORT_RC;
	int ret;

	rkp_st_create_cq(st, info->send_cq);
	rkp_st_create_cq(st, info->recv_cq);
	ret = rkp_st_try(st, create_qp, qp);
	if (info->max_inline)
		rkp_st_require(st, ret != -EINVAL, "the device has no inline data");
	rkp_st_require(st, ret != -EOPNOTSUPP && !(optional && ret == -EINVAL),
		       "the device has no QPs of this type");
	rkp_st_check_create(st, "create_qp", ret);
}

void rkp_st_create_pair(struct rkp_st *st, u32 qp)
{
	rkp_st_create_qp(st, qp);
	rkp_st_create_qp(st, qp + 1);
	st->qps[qp].attr.dest_qpn = st->qps[qp + 1].num;
	st->qps[qp + 1].attr.dest_qpn = st->qps[qp].num;
}

int rkp_st_try_move(struct rkp_st *st, u32 qp, enum rkp_qp_state state, int mask)
{
	struct rkp_st_qp_attr *attr = &st->qps[qp].attr;
	u32 old = attr->state;
	int ret;

	attr->state = state;
	ret = rkp_st_try(st, modify_qp, qp, mask);
	if (ret)
		attr->state = old;
	return ret;
}

void rkp_st_move(struct rkp_st *st, u32 qp, enum rkp_qp_state state)
{
	const char *from = rkp_st_state_name(st->qps[qp].attr.state);
	int ret = rkp_st_try_move(st, qp, state, rkp_qp_attr_mask(st->qps[qp].transport, state));

	rkp_st_expect(st, !ret, "the move from %s to %s to succeed, got error %d", from,
		      rkp_st_state_name(state), ret);
}

void rkp_st_advance(struct rkp_st *st, u32 qp, enum rkp_qp_state state)
{
	for (u32 next = st->qps[qp].attr.state + 1; next <= state; next++)
		rkp_st_move(st, qp, next);
}

/* A device may report an error in a WC before its QP has changed state. */
void rkp_st_await_state(struct rkp_st *st, u32 qp, enum rkp_qp_state state)
{
	struct rkp_st_qp_attr attr = {};
	u64 waited_ns = 0;

	while (rkp_st_running(st)) {
		rkp_st_call(st, query_qp, qp, &attr);
		if (attr.state == state)
			return;
		rkp_st_expect(st, waited_ns < st->timeout_ns, "the %s's QP to be in %s, got %s",
			      qp % 2 ? "responder" : "requester", rkp_st_state_name(state),
			      rkp_st_state_name(attr.state));
		rkp_st_sleep(st, &waited_ns, "a state");
	}
}

void rkp_st_connect_pair(struct rkp_st *st, u32 qp)
{
	if (rkp_st_uses_cm(st)) {
		rkp_st_cm_connect_pair(st, qp);
		return;
	}
	rkp_st_create_pair(st, qp);
	rkp_st_advance(st, qp, RKP_QPS_RTS);
	rkp_st_advance(st, qp + 1, RKP_QPS_RTS);
}

/* A fast registration needs an RC QP in RTS, in the MR's PD. */
static u32 registering_qp(struct rkp_st *st)
{
	struct rkp_st_qp *spare = &st->qps[ST_SPARE];

	for (u32 qp = 0; qp < ST_NR_QPS; qp++)
		if (st->qps[qp].transport == RDMAKPERF_TRANSPORT_RC && !st->qps[qp].pd &&
		    st->qps[qp].attr.state == RKP_QPS_RTS)
			return qp;
	rkp_st_create_qp(st, ST_SPARE);
	spare->attr.dest_qpn = spare->num;
	rkp_st_advance(st, ST_SPARE, RKP_QPS_RTS);
	return ST_SPARE;
}

static void register_mr(struct rkp_st *st, enum rkp_st_mr_id id)
{
	struct rkp_st_mr *mr = &st->mrs[id];
	const struct rkp_st_list list = { .ranges = &mr->range, .count = 1 };
	u64 iova = mr->iova;
	u32 qp;

	if (!st->dev.kernel) {
		rkp_st_create(st, reg_mr, id);
		return;
	}
	qp = registering_qp(st);
	rkp_st_create(st, alloc_mr, id, MR_PAGES, false);
	rkp_st_call(st, map_mr, id, &list, rkp_page_size());
	rkp_st_expect_eq(st, "an MR of length", mr->range.length, mr->length);
	if (iova)
		mr->iova = iova;
	rkp_st_await_wc(st, rkp_st_post(st, qp, rkp_st_reg_wr(st, id)), BIT(ST_SUCCESS));
}

void rkp_st_register(struct rkp_st *st)
{
	if (!(st->c->needs & ST_RW))
		register_mr(st, ST_LOCAL);
	register_mr(st, ST_REMOTE);
}

void rkp_st_setup(struct rkp_st *st)
{
	rkp_st_connect_pair(st, ST_A);
	rkp_st_register(st);
}
