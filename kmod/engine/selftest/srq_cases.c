// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases of SRQs and their events. B and D take their receives from the SRQ. */
#include "engine/selftest/case.h"

#define NR_RECVS 4
#define LIMIT 3

static void setup_srq(struct rkp_st *st)
{
	st->qps[ST_B].srq = true;
	st->qps[ST_D].srq = true;
	rkp_st_create(st, create_srq);
	rkp_st_setup(st);
}

static void post_recvs(struct rkp_st *st, struct rkp_st_wr **recvs)
{
	for (u32 i = 0; i < NR_RECVS; i++)
		recvs[i] = rkp_st_post(st, ST_THE_SRQ, rkp_st_recv_wr(st, 512 * i, 512));
}

/* Sends from @qp a message that must arrive in @recv. */
static void consume(struct rkp_st *st, u32 qp, struct rkp_st_wr *recv, u32 length)
{
	struct rkp_st_wr *send = rkp_st_wr(st, ST_SEND, st->nr_wrs % 256, 0, length);

	recv->qp = qp + 1;
	rkp_st_complete(st, rkp_st_post(st, qp, send));
	rkp_st_receive(st, recv, send);
}

static void shared(struct rkp_st *st)
{
	struct rkp_st_wr *recvs[NR_RECVS];

	setup_srq(st);
	rkp_st_connect_pair(st, ST_C);
	post_recvs(st, recvs);
	for (u32 i = 0; i < NR_RECVS; i++)
		consume(st, i % 2 ? ST_C : ST_A, recvs[i], ST_LENGTH);
}

static void scatter(struct rkp_st *st)
{
	u32 count = min_t(u32, st->dev.max_srq_sge, ST_MAX_SGE);
	struct rkp_st_wr *recv;

	rkp_st_step(st, "with %u SGEs", count);
	st->srq.max_sge = count;
	setup_srq(st);
	recv = rkp_st_recv_wr(st, 0, 2 * st->dev.mtu + 1);
	rkp_st_split(st, recv, count);
	consume(st, ST_A, rkp_st_post(st, ST_THE_SRQ, recv), recv->length);
}

static void fill(struct rkp_st *st, u32 depth)
{
	struct rkp_st_wr *recv = rkp_st_recv_wr(st, 0, ST_LENGTH);

	rkp_st_post_many(st, ST_THE_SRQ, recv, depth);
	consume(st, ST_A, recv, ST_LENGTH);
}

static void depth(struct rkp_st *st)
{
	u32 wanted = st->c->needs & ST_LARGE ? st->dev.max_srq_wr : 21;

	st->srq.max_wr = wanted;
	setup_srq(st);
	rkp_st_expect(st, st->srq.max_wr >= wanted, "a max_wr of %u or more, got %u", wanted,
		      st->srq.max_wr);
	fill(st, st->srq.max_wr);
}

static void grows_in_place(struct rkp_st *st)
{
	struct rkp_st_wr *recvs[NR_RECVS];
	u32 larger;

	rkp_st_require(st, st->dev.resizes_srq, "the device cannot resize an SRQ");
	setup_srq(st);
	post_recvs(st, recvs);
	larger = 2 * st->srq.max_wr;
	rkp_st_call(st, modify_srq, larger, 0);
	for (u32 i = 0; i < NR_RECVS; i++)
		consume(st, ST_A, recvs[i], ST_LENGTH);
	fill(st, larger);
}

static void expect_no_limit_event(struct rkp_st *st)
{
	rkp_st_settle(st);
	rkp_st_expect(st, !READ_ONCE(st->srq.events[ST_SRQ_LIMIT_REACHED]),
		      "no event, got SRQ_LIMIT_REACHED");
}

static void limit_event(struct rkp_st *st)
{
	struct rkp_st_wr *recvs[NR_RECVS];
	bool once = st->c->arg;
	u32 armed = 0;

	setup_srq(st);
	post_recvs(st, recvs);
	rkp_st_call(st, modify_srq, 0, LIMIT);
	rkp_st_step(st, "at the limit");
	consume(st, ST_A, recvs[0], ST_LENGTH);
	if (!once)
		expect_no_limit_event(st);
	rkp_st_step(st, "below the limit");
	consume(st, ST_A, recvs[1], ST_LENGTH);
	rkp_st_await(st, READ_ONCE(st->srq.events[ST_SRQ_LIMIT_REACHED]),
		     "the event SRQ_LIMIT_REACHED");
	if (!once)
		return;

	rkp_st_step(st, "after the event");
	WRITE_ONCE(st->srq.events[ST_SRQ_LIMIT_REACHED], false);
	consume(st, ST_A, recvs[2], ST_LENGTH);
	expect_no_limit_event(st);
	rkp_st_call(st, query_srq, &armed);
	rkp_st_expect_eq(st, "srq_limit", 0, armed);
}

static void last_wqe(struct rkp_st *st)
{
	setup_srq(st);
	rkp_st_move(st, ST_B, RKP_QPS_ERR);
	rkp_st_await(st, READ_ONCE(st->qps[ST_B].events[ST_LAST_WQE_REACHED]),
		     "the event LAST_WQE_REACHED");
}

static void outlives_qp(struct rkp_st *st)
{
	struct rkp_st_wr *recvs[NR_RECVS];

	setup_srq(st);
	rkp_st_connect_pair(st, ST_C);
	post_recvs(st, recvs);
	rkp_st_move(st, ST_B, RKP_QPS_ERR);
	rkp_st_expect_no_wc(st, ST_B);
	for (u32 i = 0; i < NR_RECVS; i++)
		consume(st, ST_C, recvs[i], ST_LENGTH);
}

/* clang-format off */
#define MODIFY_SRQ "ibv_modify_srq(3)"
#define DRAIN_SRQ ST_CORE("__ib_drain_srq()", "verbs.c")

const struct rkp_st_case rkp_st_srq_cases[] = {
	ST_CASE("srq.shared", shared, "ibv_post_srq_recv(3)",
		"each QP takes the SRQ's next receive, and its WC names that QP", .needs = ST_SRQ),
	ST_CASE("srq.sges", scatter, "ibv_query_device(3)",
		"a receive of an SRQ can have max_srq_sge SGEs", .needs = ST_SRQ),
	ST_CASE("srq.depth", depth, "ibv_create_srq(3)",
		"an SRQ holds as many WRs as it says, which is no fewer than were asked for",
		.needs = ST_SRQ),
	ST_CASE("srq.max_depth", depth, "ibv_query_device(3)", "an SRQ can hold max_srq_wr WRs",
		.needs = ST_SRQ | ST_LARGE | ST_RISKY),
	ST_CASE("srq.resize", grows_in_place, MODIFY_SRQ,
		"with SRQ_RESIZE, an SRQ can grow, and keeps its WRs", .needs = ST_SRQ),
	ST_CASE("srq.limit", limit_event, MODIFY_SRQ,
		"SRQ_LIMIT_REACHED comes when the WRs drop below the limit, and not before",
		.needs = ST_SRQ),
	ST_CASE("srq.limit_once", limit_event, "ibv_query_srq(3)",
		"after its event the limit is 0, and no other event comes", .arg = true,
		.needs = ST_SRQ),
	ST_CASE("srq.last_wqe", last_wqe, DRAIN_SRQ,
		"a QP of an SRQ that moves to ERR raises LAST_WQE_REACHED",
		.needs = ST_SRQ | ST_IB),
	ST_CASE("srq.outlives_qp", outlives_qp, DRAIN_SRQ,
		"a QP that moves to ERR leaves the SRQ's WRs to the others", .needs = ST_SRQ),
	{},
};
