// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases of the limits of QPs and CQs. Those of SGEs, MRs and SRQs are with their kind. */
#include "engine/selftest/case.h"

/* This is no power of two, so a driver that rounds has to round up. */
#define ODD_DEPTH 21
#define MIN_MTU 256

static u32 wanted_depth(const struct rkp_st *st)
{
	return st->c->needs & ST_LARGE ? st->dev.max_qp_wr : ODD_DEPTH;
}

static void expect_depth(struct rkp_st *st, u32 depth)
{
	rkp_st_expect(st, depth >= wanted_depth(st), "a depth of %u or more, got %u",
		      wanted_depth(st), depth);
	rkp_st_step(st, "with a depth of %u", depth);
}

/* With RNR NAKs, a send that has no receive yet keeps all the WRs in the queue. */
static void send_depth(struct rkp_st *st)
{
	bool blocks = st->c->needs & ST_RISKY && st->dev.rnr_naks && !st->dev.iwarp;
	struct rkp_st_wr *first, *filler, *last, *recv;
	struct rkp_st_qp *qp = &st->qps[ST_A];

	qp->max_send_wr = wanted_depth(st);
	if (blocks)
		qp->attr.rnr_retry = ST_RNR_FOREVER;
	rkp_st_setup(st);
	expect_depth(st, qp->max_send_wr);

	first = rkp_st_wr(st, ST_SEND, 0, 0, ST_LENGTH);
	filler = rkp_st_wr(st, ST_WRITE, 0, 512, 1);
	filler->flags = 0;
	last = rkp_st_wr(st, ST_READ, 512, 512, 1);
	recv = rkp_st_recv_for(st, first);
	if (!blocks)
		rkp_st_post(st, ST_B, recv);
	rkp_st_post(st, ST_A, first);
	rkp_st_post_many(st, ST_A, filler, qp->max_send_wr - 2);
	rkp_st_post_many(st, ST_A, last, 1);
	/* To execute the deepest queue could take a software provider minutes. */
	if (blocks)
		return;
	rkp_st_complete(st, first);
	rkp_st_receive(st, recv, first);
	rkp_st_model(st, filler);
	rkp_st_complete(st, last);
}

static void recv_depth(struct rkp_st *st)
{
	struct rkp_st_qp *qp = &st->qps[ST_B];
	struct rkp_st_wr *send, *recv;

	qp->max_recv_wr = wanted_depth(st);
	/* The teardown may flush them all. */
	st->cqs[ST_B].entries = min(4 * qp->max_recv_wr, st->dev.max_cqe);
	rkp_st_setup(st);
	expect_depth(st, qp->max_recv_wr);
	send = rkp_st_wr(st, ST_SEND, 0, 0, ST_LENGTH);
	recv = rkp_st_recv_for(st, send);
	rkp_st_post_many(st, ST_B, recv, qp->max_recv_wr);
	rkp_st_complete(st, rkp_st_post(st, ST_A, send));
	rkp_st_receive(st, recv, send);
}

static void largest_cq(struct rkp_st *st)
{
	struct rkp_st_cq *cq = &st->cqs[ST_B];

	cq->entries = st->dev.max_cqe;
	rkp_st_setup(st);
	rkp_st_expect(st, cq->entries >= st->dev.max_cqe, "a CQ of %u entries or more, got %u",
		      st->dev.max_cqe, cq->entries);
	rkp_st_send_one(st);
}

/* An attribute has 8 bits, whatever the device advertises. */
static void outstanding_reads(struct rkp_st *st)
{
	u32 served = min(st->dev.max_qp_rd_atom, 255U);
	u32 count = min(st->dev.max_qp_init_rd_atom, served);

	rkp_st_step(st, "with %u reads", count);
	st->qps[ST_A].max_send_wr = count + 1;
	st->cqs[ST_A].entries += count;
	st->qps[ST_A].attr.max_rd_atomic = count;
	st->qps[ST_B].attr.max_dest_rd_atomic = served;
	rkp_st_setup(st);
	for (u32 i = 1; i <= count; i++) {
		struct rkp_st_wr *wr = rkp_st_wr(st, ST_READ, 64 * i, 64 * i, 64);

		if (i == count) {
			rkp_st_transfer(st, wr);
		} else {
			wr->flags = 0;
			rkp_st_model(st, rkp_st_post(st, ST_A, wr));
		}
	}
}

static void each_mtu(struct rkp_st *st)
{
	rkp_st_setup(st);
	for (u32 mtu = MIN_MTU; mtu <= st->dev.mtu; mtu *= 2) {
		rkp_st_step(st, "with a path MTU of %u", mtu);
		for (u32 qp = ST_A; qp <= ST_B; qp++) {
			st->qps[qp].attr.mtu = mtu;
			rkp_st_move(st, qp, RKP_QPS_RESET);
			rkp_st_advance(st, qp, RKP_QPS_RTS);
		}
		rkp_st_transfer(st, rkp_st_wr(st, ST_SEND, mtu / 8, 0, 2 * mtu + 1));
		rkp_st_check_buffer(st);
	}
}

/* clang-format off */
#define QUERY_DEVICE "ibv_query_device(3)"
#define DEPTH_RULE(queue) \
	"a " queue " queue holds as many WRs as it says, which is no fewer than were asked for"

const struct rkp_st_case rkp_st_limit_cases[] = {
	ST_CASE("limit.send_depth", send_depth, "ibv_create_qp(3)", DEPTH_RULE("send")),
	ST_CASE("limit.recv_depth", recv_depth, "ibv_create_qp(3)", DEPTH_RULE("receive")),
	ST_CASE("limit.reads", outstanding_reads, QUERY_DEVICE,
		"a QP can have max_qp_rd_atom reads outstanding"),
	ST_CASE("limit.mtus", each_mtu, "ibv_modify_qp(3)",
		"each path MTU up to the port's active one works", .needs = ST_IB),
	ST_CASE("limit.max_send_depth", send_depth, QUERY_DEVICE,
		"a send queue can hold max_qp_wr WRs", .needs = ST_LARGE | ST_RISKY),
	ST_CASE("limit.max_recv_depth", recv_depth, QUERY_DEVICE,
		"a receive queue can hold max_qp_wr WRs", .needs = ST_LARGE | ST_RISKY),
	ST_CASE("limit.max_cqe", largest_cq, QUERY_DEVICE, "a CQ can have max_cqe entries",
		.needs = ST_LARGE | ST_RISKY),
	{},
};
