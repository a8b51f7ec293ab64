// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases of a QP's states: its moves, flushing, draining, reuse and retries. */
#include "engine/selftest/case.h"

#define NR_FLUSHED 3

/* This is 17 ms. A NIC may have a far longer minimum, for which that case waits longer. */
#define SHORT_ACK_TIMEOUT 12
#define RETRY_PATIENCE 4

static void expect_state(struct rkp_st *st, enum rkp_qp_state state)
{
	struct rkp_st_qp_attr attr = {};

	rkp_st_call(st, query_qp, ST_A, &attr);
	rkp_st_expect(st, attr.state == state, "the QP to be in %s, got %s",
		      rkp_st_state_name(state), rkp_st_state_name(attr.state));
}

static void legal_moves(struct rkp_st *st)
{
	static const enum rkp_qp_state states[] = {
		RKP_QPS_INIT, RKP_QPS_INIT, RKP_QPS_RESET, RKP_QPS_INIT,  RKP_QPS_RTR,
		RKP_QPS_RTS,  RKP_QPS_ERR,  RKP_QPS_ERR,   RKP_QPS_RESET,
	};

	rkp_st_create_pair(st, ST_A);
	expect_state(st, RKP_QPS_RESET);
	for (u32 i = 0; i < ARRAY_SIZE(states); i++) {
		rkp_st_move(st, ST_A, states[i]);
		expect_state(st, states[i]);
	}
}

static void refuse_move(struct rkp_st *st, enum rkp_qp_state to, int mask)
{
	enum rkp_qp_state from = st->qps[ST_A].attr.state;
	int ret = rkp_st_try_move(st, ST_A, to, mask);

	rkp_st_expect(st, ret, "the move from %s to %s with the mask %#x to fail, got success",
		      rkp_st_state_name(from), rkp_st_state_name(to), mask);
	expect_state(st, from);
}

static void illegal_moves(struct rkp_st *st)
{
	static const enum rkp_qp_state moves[][2] = {
		{ RKP_QPS_RESET, RKP_QPS_RTR }, { RKP_QPS_RESET, RKP_QPS_RTS },
		{ RKP_QPS_INIT, RKP_QPS_RTS },	{ RKP_QPS_RTR, RKP_QPS_INIT },
		{ RKP_QPS_RTS, RKP_QPS_INIT },	{ RKP_QPS_RTS, RKP_QPS_RTR },
	};

	rkp_st_create_pair(st, ST_A);
	for (u32 i = 0; i < ARRAY_SIZE(moves); i++) {
		rkp_st_advance(st, ST_A, moves[i][0]);
		refuse_move(st, moves[i][1], rkp_qp_attr_mask(st->c->transport, moves[i][1]));
	}
	rkp_st_move(st, ST_A, RKP_QPS_ERR);
	refuse_move(st, RKP_QPS_RTS, RKP_QP_STATE);
}

/* The port stays in the mask, as the core uses it before the driver has seen the request. */
static void missing_attribute(struct rkp_st *st)
{
	rkp_st_create_pair(st, ST_A);
	for (u32 state = RKP_QPS_INIT; state <= RKP_QPS_RTS; state++) {
		int mask = rkp_qp_attr_mask(st->c->transport, state);

		for (int bit = RKP_QP_ACCESS_FLAGS; bit <= RKP_QP_DEST_QPN; bit *= 2)
			if (mask & bit && bit != RKP_QP_PORT)
				refuse_move(st, state, mask & ~bit);
		rkp_st_move(st, ST_A, state);
	}
}

static void invalid_attribute(struct rkp_st *st)
{
	u32 limit = max(st->dev.max_qp_rd_atom, st->dev.max_qp_init_rd_atom);

	rkp_st_require(st, limit < 255, "the device has no limit on outstanding reads");
	rkp_st_create_pair(st, ST_A);
	rkp_st_advance(st, ST_A, RKP_QPS_RTR);
	st->qps[ST_A].attr.max_rd_atomic = 255;
	rkp_st_step(st, "with a max_rd_atomic of 255");
	refuse_move(st, RKP_QPS_RTS, rkp_qp_attr_mask(st->c->transport, RKP_QPS_RTS));
}

static void query(struct rkp_st *st)
{
	struct rkp_st_qp_attr *set = &st->qps[ST_A].attr, got = {};

	set->access = ST_REMOTE_READ;
	set->mtu = min(set->mtu, 512U);
	set->retry_cnt = 5;
	set->rnr_retry = 3;
	rkp_st_connect_pair(st, ST_A);
	rkp_st_call(st, query_qp, ST_A, &got);
	rkp_st_expect_eq(st, "qp_access_flags", set->access, got.access & ~ST_LOCAL_WRITE);
	rkp_st_expect_eq(st, "path_mtu", set->mtu, got.mtu);
	rkp_st_expect_eq(st, "dest_qp_num", set->dest_qpn, got.dest_qpn);
	rkp_st_expect_eq(st, "max_rd_atomic", set->max_rd_atomic, got.max_rd_atomic);
	rkp_st_expect_eq(st, "max_dest_rd_atomic", set->max_dest_rd_atomic, got.max_dest_rd_atomic);
	rkp_st_expect_eq(st, "min_rnr_timer", set->min_rnr_timer, got.min_rnr_timer);
	rkp_st_expect_eq(st, "retry_cnt", set->retry_cnt, got.retry_cnt);
	rkp_st_expect_eq(st, "rnr_retry", set->rnr_retry, got.rnr_retry);
}

/* Posts a receive while B is in INIT, and takes B no further than @state. */
static void receive_in(struct rkp_st *st, enum rkp_qp_state state)
{
	struct rkp_st_wr *send, *recv;

	rkp_st_create_pair(st, ST_A);
	rkp_st_advance(st, ST_A, RKP_QPS_RTS);
	rkp_st_advance(st, ST_B, RKP_QPS_INIT);
	rkp_st_register(st);
	send = rkp_st_wr(st, ST_SEND, 0, 0, ST_LENGTH);
	recv = rkp_st_post(st, ST_B, rkp_st_recv_for(st, send));
	rkp_st_advance(st, ST_B, state);
	rkp_st_complete(st, rkp_st_post(st, ST_A, send));
	rkp_st_receive(st, recv, send);
}

static void early_receive(struct rkp_st *st)
{
	receive_in(st, RKP_QPS_RTS);
}

static void established_event(struct rkp_st *st)
{
	receive_in(st, RKP_QPS_RTR);
	rkp_st_await(st, READ_ONCE(st->qps[ST_B].events[ST_COMM_EST]), "the event COMM_EST");
}

/* Whether the post is refused is left open, as not every driver looks at the state. */
static void early_send(struct rkp_st *st)
{
	struct rkp_st_wr *send;
	int bad;

	rkp_st_create_pair(st, ST_A);
	rkp_st_advance(st, ST_A, RKP_QPS_RTR);
	rkp_st_advance(st, ST_B, RKP_QPS_RTS);
	rkp_st_register(st);
	send = rkp_st_wr(st, ST_SEND, 0, 0, ST_LENGTH);
	rkp_st_post(st, ST_B, rkp_st_recv_for(st, send));
	rkp_st_try_post(st, ST_A, send, &bad);
	rkp_st_expect_no_wc(st, ST_B);
}

/* Returns a list of receives, or of sends of which the second is unsignaled. */
static struct rkp_st_wr *wr_list(struct rkp_st *st, enum rkp_st_op op)
{
	struct rkp_st_wr *first = NULL, **next = &first;

	for (u32 i = 0; i < NR_FLUSHED; i++, next = &(*next)->next) {
		*next = op == ST_RECV ? rkp_st_recv_wr(st, 0, ST_LENGTH) :
					rkp_st_wr(st, op, 0, 0, ST_LENGTH);
		if (i == 1)
			(*next)->flags = 0;
	}
	return first;
}

static void await_flush(struct rkp_st *st, const struct rkp_st_wr *wr)
{
	for (; wr; wr = wr->next)
		rkp_st_await_wc(st, wr, BIT(ST_WR_FLUSH_ERR));
}

static void setup_endless_rnr(struct rkp_st *st)
{
	rkp_st_require(st, st->dev.rnr_naks, "the device sends no RNR NAKs");
	st->qps[ST_A].attr.rnr_retry = ST_RNR_FOREVER;
	rkp_st_setup(st);
}

/* The sends stay in their queue, because B has no receive. */
static void flush_posted(struct rkp_st *st)
{
	struct rkp_st_wr *list;

	if (st->c->op == ST_SEND)
		setup_endless_rnr(st);
	else
		rkp_st_setup(st);
	list = rkp_st_post(st, ST_A, wr_list(st, st->c->op));
	rkp_st_expect_no_wc(st, ST_A);
	rkp_st_move(st, ST_A, RKP_QPS_ERR);
	await_flush(st, list);
}

/*
 * The flush that the move starts must be over before the WRs are posted, or it would hide the bug.
 * An earlier receive shows when it has run. A send cannot be kept in its queue for that.
 */
static void flush_late(struct rkp_st *st)
{
	struct rkp_st_wr *early = NULL;

	rkp_st_setup(st);
	if (st->c->op == ST_RECV)
		early = rkp_st_post(st, ST_A, rkp_st_recv_wr(st, 0, ST_LENGTH));
	rkp_st_move(st, ST_A, RKP_QPS_ERR);
	await_flush(st, early);
	rkp_st_settle(st);
	rkp_st_step(st, "in ERR");
	await_flush(st, rkp_st_post(st, ST_A, wr_list(st, st->c->op)));
}

/* The fence keeps the writes from starting before the read has failed. */
static void flush_after_error(struct rkp_st *st)
{
	struct rkp_st_wr *wrong, *recvs;

	rkp_st_setup(st);
	recvs = rkp_st_post(st, ST_B, wr_list(st, ST_RECV));
	wrong = rkp_st_wr(st, ST_READ, 0, 0, ST_LENGTH);
	wrong->rkey ^= 1;
	wrong->next = wr_list(st, ST_WRITE);
	wrong->next->flags |= ST_FENCE;
	rkp_st_await_wc(st, rkp_st_post(st, ST_A, wrong), 0);
	await_flush(st, wrong->next);
	/* The violation has broken the responder too. */
	await_flush(st, recvs);
}

/*
 * ib_drain_qp() would wait for ever for a driver that does not flush its two WRs, or raises no
 * event for them, so the same two are tried on A first, with the same kind of CQ.
 */
static void drains_all(struct rkp_st *st)
{
	struct rkp_st_wr *marker, *recvs;

	st->cqs[ST_A].poll = ST_POLL_WORKQUEUE;
	st->cqs[ST_B].poll = ST_POLL_WORKQUEUE;
	rkp_st_setup(st);
	recvs = rkp_st_post(st, ST_B, wr_list(st, ST_RECV));
	rkp_st_move(st, ST_A, RKP_QPS_ERR);
	marker = rkp_st_wr(st, ST_WRITE, 0, 0, 0);
	marker->flags = 0;
	await_flush(st, rkp_st_post(st, ST_A, marker));
	await_flush(st, rkp_st_post(st, ST_A, rkp_st_recv_wr(st, 0, 0)));

	rkp_st_call(st, drain_qp, ST_B);
	for (const struct rkp_st_wr *wr = recvs; wr; wr = wr->next) {
		rkp_st_expect(st, rkp_st_poll(st, ST_B),
			      "every WC to be handled when the drain returns, got too few");
		rkp_st_check_wc(st, wr, BIT(ST_WR_FLUSH_ERR));
	}
}

static void reconnect(struct rkp_st *st)
{
	rkp_st_step(st, "after the reset");
	for (u32 qp = ST_A; qp <= ST_B; qp++)
		rkp_st_move(st, qp, RKP_QPS_RESET);
	for (u32 qp = ST_A; qp <= ST_B; qp++) {
		st->qps[qp].attr.psn += SZ_64K;
		rkp_st_advance(st, qp, RKP_QPS_RTS);
	}
}

static void reuse_after_error(struct rkp_st *st)
{
	struct rkp_st_wr *wrong;

	rkp_st_setup(st);
	rkp_st_send_one(st);
	wrong = rkp_st_wr(st, ST_WRITE, 0, 0, ST_LENGTH);
	wrong->rkey ^= 1;
	/* A responder may send its NAK first, and its own move to ERR would undo an early reset. */
	if (rkp_st_refuse(st, wrong, 0))
		rkp_st_await_state(st, ST_B, RKP_QPS_ERR);
	reconnect(st);
	rkp_st_transfer(st, rkp_st_wr(st, ST_WRITE, 0, 0, st->dev.mtu + 1));
	rkp_st_transfer(st, rkp_st_wr(st, ST_READ, 1, 0, st->dev.mtu + 1));
}

static void reset_empties(struct rkp_st *st)
{
	rkp_st_setup(st);
	rkp_st_post(st, ST_B, wr_list(st, ST_RECV));
	reconnect(st);
	rkp_st_send_one(st);
}

/* No attribute says whether a device has SQD. */
static void enter_sqd(struct rkp_st *st, int mask)
{
	rkp_st_setup(st);
	rkp_st_require(st, !rkp_st_try_move(st, ST_A, RKP_QPS_SQD, RKP_QP_STATE | mask),
		       "the device refuses the state SQD");
}

static bool is_draining(struct rkp_st *st)
{
	struct rkp_st_qp_attr attr = {};

	rkp_st_call(st, query_qp, ST_A, &attr);
	return attr.sq_draining;
}

static void sqd_holds(struct rkp_st *st)
{
	struct rkp_st_wr *send, *recv;

	enter_sqd(st, 0);
	/* Even an empty queue takes time to drain, and until then the QP cannot return to RTS. */
	rkp_st_await(st, !is_draining(st), "the end of sq_draining");
	send = rkp_st_wr(st, ST_SEND, 0, 0, ST_LENGTH);
	recv = rkp_st_post(st, ST_B, rkp_st_recv_for(st, send));
	rkp_st_post(st, ST_A, send);
	rkp_st_expect_no_wc(st, ST_B);
	rkp_st_step(st, "back in RTS");
	rkp_st_check_call(st, "modify_qp", rkp_st_try_move(st, ST_A, RKP_QPS_RTS, RKP_QP_STATE));
	rkp_st_complete(st, send);
	rkp_st_receive(st, recv, send);
}

static void drained_event(struct rkp_st *st)
{
	enter_sqd(st, RKP_QP_EN_SQD_ASYNC_NOTIFY);
	rkp_st_await(st, READ_ONCE(st->qps[ST_A].events[ST_SQ_DRAINED]), "the event SQ_DRAINED");
}

static void retry_limit(struct rkp_st *st)
{
	st->qps[ST_A].attr.timeout = SHORT_ACK_TIMEOUT;
	st->qps[ST_A].attr.retry_cnt = 1;
	rkp_st_setup(st);
	rkp_st_move(st, ST_B, RKP_QPS_ERR);
	st->timeout_ns *= RETRY_PATIENCE;
	rkp_st_await_wc(st, rkp_st_post(st, ST_A, rkp_st_wr(st, ST_WRITE, 0, 0, ST_LENGTH)),
			BIT(ST_RETRY_EXC_ERR));
	rkp_st_await_state(st, ST_A, RKP_QPS_ERR);
}

static void rnr_limit(struct rkp_st *st)
{
	rkp_st_require(st, st->dev.rnr_naks, "the device sends no RNR NAKs");
	st->qps[ST_A].attr.rnr_retry = 2;
	rkp_st_setup(st);
	rkp_st_await_wc(st, rkp_st_post(st, ST_A, rkp_st_wr(st, ST_SEND, 0, 0, ST_LENGTH)),
			BIT(ST_RNR_RETRY_EXC_ERR));
	rkp_st_await_state(st, ST_A, RKP_QPS_ERR);
}

static void rnr_retry(struct rkp_st *st)
{
	struct rkp_st_wr *send, *recv;

	setup_endless_rnr(st);
	send = rkp_st_post(st, ST_A, rkp_st_wr(st, st->c->op, 0, 0, 2 * st->dev.mtu + 1));
	rkp_st_expect_no_wc(st, ST_A);
	recv = rkp_st_post(st, ST_B, rkp_st_recv_for(st, send));
	rkp_st_complete(st, send);
	rkp_st_receive(st, recv, send);
}

static void psn_wrap(struct rkp_st *st)
{
	st->qps[ST_A].attr.psn = 0xfffffe;
	st->qps[ST_B].attr.psn = 0xfffffe;
	rkp_st_setup(st);
	rkp_st_transfer(st, rkp_st_wr(st, ST_WRITE, 0, 0, 4 * st->dev.mtu));
	rkp_st_transfer(st, rkp_st_wr(st, ST_READ, 1, 0, 4 * st->dev.mtu));
}

/* clang-format off */
#define MODIFY_QP "ibv_modify_qp(3)"
#define STATE_TABLE ST_CORE("qp_state_table", "verbs.c")
#define DRAIN_QP ST_CORE("ib_drain_qp()", "verbs.c")
#define DISCONNECT "rdma_disconnect(3)"
#define EVENTS "ibv_get_async_event(3)"
#define RNR_TIMER ST_CORE("rdma_set_min_rnr_timer()", "cma.c")
#define MOVES_RULE "each legal move succeeds, and a query then gives the new state"

const struct rkp_st_case rkp_st_qp_cases[] = {
	ST_CASE("qp.moves.rc", legal_moves, STATE_TABLE, MOVES_RULE, .needs = ST_IB),
	ST_CASE("qp.moves.uc", legal_moves, STATE_TABLE, MOVES_RULE, ST_UC),
	ST_CASE("qp.moves.ud", legal_moves, STATE_TABLE, MOVES_RULE, ST_UD),
	ST_CASE("qp.moves.illegal", illegal_moves, ST_VERBS_H("ib_modify_qp_is_ok()"),
		"an illegal move fails, and leaves the state as it was", .needs = ST_IB),
	ST_CASE("qp.attr.missing", missing_attribute, MODIFY_QP,
		"a move fails if its mask lacks a required attribute", .needs = ST_IB),
	ST_CASE("qp.attr.invalid", invalid_attribute, MODIFY_QP,
		"a move with an invalid attribute fails, and leaves the state as it was",
		.needs = ST_IB),
	ST_CASE("qp.attr.query", query, "ibv_query_qp(3)",
		"a query gives the attributes that were set", .needs = ST_IB),
	ST_CASE("qp.early_recv", early_receive, "rdma_create_qp(3)",
		"a receive can be posted before the QP is connected", .needs = ST_IB),
	ST_CASE("qp.early_send", early_send, MODIFY_QP, "a QP sends nothing before it is in RTS",
		.needs = ST_IB),

	ST_CASE("qp.flush.recvs", flush_posted, DISCONNECT,
		"the move to ERR flushes the posted receives, in order", .op = ST_RECV),
	ST_CASE("qp.flush.sends", flush_posted, DISCONNECT,
		"the move to ERR flushes the posted sends, signaled or not, in order",
		.op = ST_SEND, .needs = ST_IB | ST_RISKY),
	ST_CASE("qp.flush.late_recvs", flush_late, DRAIN_QP,
		"a receive that is posted in ERR is flushed", .op = ST_RECV),
	ST_CASE("qp.flush.late_sends", flush_late, DRAIN_QP,
		"a send that is posted in ERR is flushed, signaled or not", .op = ST_SEND),
	ST_CASE("qp.flush.after_error", flush_after_error, DISCONNECT,
		"after an error, the remaining WRs of both ends are flushed and not executed"),
	ST_CASE("qp.drain", drains_all, DRAIN_QP,
		"when ib_drain_qp() returns, every WC has been handled", .needs = ST_KERNEL),

	ST_CASE("qp.reset.reuse", reuse_after_error, STATE_TABLE,
		"a QP that has failed works again after a reset", .needs = ST_IB),
	ST_CASE("qp.reset.empties", reset_empties, ST_CORE("__ib_drain_srq()", "verbs.c"),
		"a reset removes the posted WRs, without completing them", .needs = ST_IB),
	ST_CASE("qp.sqd", sqd_holds, STATE_TABLE,
		"a QP in SQD holds new sends, and executes them once it is back in RTS",
		.needs = ST_IB),
	ST_CASE("qp.psn_wrap", psn_wrap, ST_CORE("_ib_modify_qp()", "verbs.c"),
		"a PSN has 24 bits, and wraps within a message", .needs = ST_IB),

	ST_CASE("qp.retry.limit", retry_limit, "rdma_connect(3)",
		"a WR that gets no answer fails after retry_cnt retries", .needs = ST_IB),
	ST_CASE("qp.rnr.limit", rnr_limit, "rdma_connect(3)",
		"a send that finds no receive fails after rnr_retry retries", .needs = ST_IB),
	ST_CASE("qp.rnr.send", rnr_retry, RNR_TIMER,
		"a send that finds no receive is retried until there is one", .op = ST_SEND,
		.needs = ST_IB | ST_RISKY),
	ST_CASE("qp.rnr.write_imm", rnr_retry, RNR_TIMER,
		"a write with immediate that finds no receive is retried until there is one",
		.op = ST_WRITE_IMM, .needs = ST_IB | ST_RISKY),

	ST_CASE("event.established", established_event, EVENTS,
		"the first message to a QP in RTR raises COMM_EST", .needs = ST_IB),
	ST_CASE("event.sq_drained", drained_event, MODIFY_QP,
		"with en_sqd_async_notify, the move to SQD raises SQ_DRAINED", .needs = ST_IB),
	{},
};
