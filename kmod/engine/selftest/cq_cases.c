// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases of CQs: arming, polling, capacity, and the CQs of the kernel's core. */
#include "engine/selftest/case.h"

#define SMALL_CQ 8
#define NR_POLLED 5

/* The argument of wakes(). The CQ is armed in each way that is named, in this order. */
enum {
	SOLICITED_FIRST = BIT(0),
	NEXT = BIT(1),
	SOLICITED_LAST = BIT(2),

	AT_SENDER = BIT(3), /* it is the requester's CQ */
	SOLICITS = BIT(4), /* the WR has the flag SOLICITED */
	FLUSHES = BIT(5), /* the WC is that of a flushed receive */
	LAST_VECTOR = BIT(6),
	QUIET = BIT(7), /* there must be no event */
};

static void arm(struct rkp_st *st, u32 cq, u32 flags)
{
	rkp_st_call(st, req_notify_cq, cq, flags);
}

static void await_wakeups(struct rkp_st *st, u32 cq, u32 count)
{
	rkp_st_await(st, READ_ONCE(st->cqs[cq].wakeups) >= count, "a completion event");
}

static void expect_wakeups(struct rkp_st *st, u32 cq, u32 count)
{
	u32 wakeups;

	rkp_st_settle(st);
	wakeups = READ_ONCE(st->cqs[cq].wakeups);
	rkp_st_expect(st, wakeups == count, "%u completion events, got %u", count, wakeups);
}

static void wakes(struct rkp_st *st)
{
	u32 how = st->c->arg, cq = how & AT_SENDER ? ST_A : ST_B;
	struct rkp_st_wr *wr;

	if (how & LAST_VECTOR && st->dev.nr_vectors)
		st->cqs[cq].vector = st->dev.nr_vectors - 1;
	rkp_st_setup(st);
	if (how & SOLICITED_FIRST)
		arm(st, cq, ST_ARM_SOLICITED);
	if (how & NEXT)
		arm(st, cq, ST_ARM_NEXT);
	if (how & SOLICITED_LAST)
		arm(st, cq, ST_ARM_SOLICITED);

	if (how & FLUSHES) {
		wr = rkp_st_post(st, ST_B, rkp_st_recv_wr(st, 0, ST_LENGTH));
		rkp_st_move(st, ST_B, RKP_QPS_ERR);
		rkp_st_await_wc(st, wr, BIT(ST_WR_FLUSH_ERR));
	} else {
		wr = rkp_st_wr(st, st->c->op, 0, 0, st->dev.mtu);
		if (how & SOLICITS)
			wr->flags |= ST_SOLICITED;
		rkp_st_transfer(st, wr);
	}
	if (how & QUIET)
		expect_wakeups(st, cq, 0);
	else
		await_wakeups(st, cq, 1);
}

static void one_shot(struct rkp_st *st)
{
	rkp_st_setup(st);
	for (u32 round = 1; round <= 2; round++) {
		arm(st, ST_B, ST_ARM_NEXT);
		rkp_st_send_one(st);
		await_wakeups(st, ST_B, round);
		rkp_st_send_one(st);
		expect_wakeups(st, ST_B, round);
	}
}

/* Leaves @count WCs in the CQ of B, and returns the one receive that they all are for. */
static struct rkp_st_wr *fill_cq(struct rkp_st *st, u32 count)
{
	struct rkp_st_wr *send = rkp_st_wr(st, ST_SEND, 0, 0, ST_LENGTH);
	struct rkp_st_wr *recv = rkp_st_recv_for(st, send);

	for (u32 i = 0; i < count && rkp_st_running(st); i++) {
		rkp_st_post(st, ST_B, recv);
		rkp_st_complete(st, rkp_st_post(st, ST_A, send));
	}
	rkp_st_model_copy(st, recv->remote, send->local, send->length);
	rkp_st_settle(st);
	return recv;
}

static void arming_result(struct rkp_st *st)
{
	const struct rkp_st_wr *recv;
	int ret;

	rkp_st_setup(st);
	recv = fill_cq(st, 1);
	ret = rkp_st_try(st, req_notify_cq, ST_B, ST_ARM_NEXT);
	rkp_st_expect(st, !ret, "req_notify_cq to return 0, got %d", ret);
	rkp_st_await_wc(st, recv, BIT(ST_SUCCESS));
}

static void missed_event(struct rkp_st *st)
{
	const struct rkp_st_wr *recv;
	int ret;

	rkp_st_setup(st);
	recv = fill_cq(st, 1);
	ret = rkp_st_try(st, req_notify_cq, ST_B, ST_ARM_NEXT | ST_ARM_REPORT_MISSED);
	rkp_st_check_call(st, "req_notify_cq", ret);
	rkp_st_step(st, "after req_notify_cq returned 0 for a CQ that is not empty");
	if (!ret)
		await_wakeups(st, ST_B, 1);
	rkp_st_await_wc(st, recv, BIT(ST_SUCCESS));
}

/* The core's pollers arm again for as long as this is not 0. */
static void nothing_missed(struct rkp_st *st)
{
	int ret;

	rkp_st_setup(st);
	rkp_st_send_one(st);
	rkp_st_expect_no_wc(st, ST_B);
	ret = rkp_st_try(st, req_notify_cq, ST_B, ST_ARM_NEXT | ST_ARM_REPORT_MISSED);
	rkp_st_expect(st, !ret, "req_notify_cq to return 0, got %d", ret);
	rkp_st_send_one(st);
	await_wakeups(st, ST_B, 1);
}

/* A driver is most tempted by a WR that it flushes itself. */
static void handler_context(struct rkp_st *st)
{
	rkp_st_setup(st);
	rkp_st_move(st, ST_A, RKP_QPS_ERR);
	rkp_st_settle(st);
	arm(st, ST_A, ST_ARM_NEXT);
	rkp_st_post(st, ST_A, rkp_st_wr(st, ST_WRITE, 0, 0, ST_LENGTH));
	await_wakeups(st, ST_A, 1);
	rkp_st_expect(st, !READ_ONCE(st->cqs[ST_A].called_in_verb),
		      "the handler to be called later, got a call from inside post_send");
}

static void poll_in_parts(struct rkp_st *st)
{
	struct rkp_st_wc wcs[ST_MAX_POLL];
	u64 waited_ns = 0;

	rkp_st_setup(st);
	fill_cq(st, NR_POLLED);
	for (int left = NR_POLLED; left > 0 && rkp_st_running(st);) {
		int most = min(left, 2), count = rkp_st_try(st, poll_cq, ST_B, 2, wcs);

		rkp_st_expect(st, count >= 0 && count <= most, "poll_cq to return up to %d, got %d",
			      most, count);
		if (!count)
			rkp_st_sleep(st, &waited_ns, "a WC for the receive");
		left -= count;
	}
	rkp_st_expect_no_wc(st, ST_B);
}

static void separate(struct rkp_st *st)
{
	st->qps[ST_A].recv_cq = ST_C;
	st->qps[ST_B].recv_cq = ST_D;
	rkp_st_setup(st);
	rkp_st_send_one(st);
}

static void shared(struct rkp_st *st)
{
	st->qps[ST_D].recv_cq = ST_B;
	rkp_st_setup(st);
	rkp_st_connect_pair(st, ST_C);
	for (u32 i = 0; i < 4; i++) {
		u32 sender = i % 2 ? ST_C : ST_A;
		struct rkp_st_wr *send = rkp_st_wr(st, ST_SEND, i, 0, ST_LENGTH);
		struct rkp_st_wr *recv = rkp_st_post(st, sender + 1, rkp_st_recv_for(st, send));

		rkp_st_complete(st, rkp_st_post(st, sender, send));
		rkp_st_receive(st, recv, send);
	}
}

/* Gives B a small CQ, and a receive queue @factor times as deep. Returns that depth. */
static u32 setup_small_cq(struct rkp_st *st, u32 factor)
{
	struct rkp_st_cq *cq = &st->cqs[ST_B];
	u32 depth;

	cq->entries = SMALL_CQ;
	rkp_st_create_cq(st, ST_B);
	rkp_st_expect(st, cq->entries >= SMALL_CQ, "a CQ of %u entries or more, got %u", SMALL_CQ,
		      cq->entries);
	depth = factor * cq->entries;
	rkp_st_require(st, depth <= st->dev.max_qp_wr, "no QP can fill the device's smallest CQ");
	rkp_st_step(st, "with a CQ of %u entries", cq->entries);
	st->qps[ST_B].max_recv_wr = depth;
	rkp_st_setup(st);
	return depth;
}

static void capacity(struct rkp_st *st)
{
	u32 count = setup_small_cq(st, 1);
	const struct rkp_st_wr *recv = fill_cq(st, count);

	rkp_st_expect(st, !READ_ONCE(st->cqs[ST_B].events[ST_CQ_ERR]), "no event, got CQ_ERR");
	for (u32 i = 0; i < count && rkp_st_running(st); i++)
		rkp_st_await_wc(st, recv, BIT(ST_SUCCESS));
}

static void overflow(struct rkp_st *st)
{
	u32 count = setup_small_cq(st, 4);

	rkp_st_post_many(st, ST_B, rkp_st_recv_wr(st, 0, ST_LENGTH), count);
	rkp_st_move(st, ST_B, RKP_QPS_ERR);
	rkp_st_await(st, READ_ONCE(st->cqs[ST_B].events[ST_CQ_ERR]), "the event CQ_ERR");
}

/* The CQ is empty between the messages, so the core has to arm it again for each. */
static void core_cq(struct rkp_st *st)
{
	st->cqs[ST_B].poll = st->c->arg;
	rkp_st_setup(st);
	for (int i = 0; i < 4; i++)
		rkp_st_send_one(st);
}

/* clang-format off */
#define NOTIFY "ibv_req_notify_cq(3)"
#define KERNEL_NOTIFY ST_VERBS_H("ib_req_notify_cq()")
#define WAKES(name, source, rule, how, ...) \
	ST_CASE("cq." name, wakes, source, rule, .arg = (how), __VA_ARGS__)
#define CORE_CQ(name, function, where, poll) \
	ST_CASE("cq.core." name, core_cq, ST_CORE(function, "cq.c"), \
		"each WC reaches the done() of its WR " where, .arg = (poll), .needs = ST_KERNEL)

const struct rkp_st_case rkp_st_cq_cases[] = {
	WAKES("arm.never", NOTIFY, "a CQ that is not armed has no event", SOLICITS | QUIET,
	      .op = ST_SEND),
	WAKES("arm.recv", NOTIFY, "a CQ that is armed for any WC wakes for a receive", NEXT,
	      .op = ST_SEND),
	WAKES("arm.send", NOTIFY, "a CQ that is armed for any WC wakes for a send",
	      NEXT | AT_SENDER, .op = ST_SEND),
	WAKES("arm.flush", NOTIFY, "a CQ that is armed for any WC wakes for a flushed WR",
	      NEXT | FLUSHES),
	ST_CASE("cq.arm.once", one_shot, NOTIFY, "each arming gives one event, and no more"),
	WAKES("arm.widen", NOTIFY, "arming for any WC replaces an arming for solicited ones",
	      SOLICITED_FIRST | NEXT, .op = ST_SEND),
	WAKES("arm.narrow", KERNEL_NOTIFY,
	      "arming for solicited WCs does not cancel an arming for any", NEXT | SOLICITED_LAST,
	      .op = ST_SEND),
	ST_CASE("cq.arm.result", arming_result, KERNEL_NOTIFY,
		"without REPORT_MISSED_EVENTS, arming returns 0 even if the CQ has a WC"),
	ST_CASE("cq.arm.missed", missed_event, KERNEL_NOTIFY,
		"with REPORT_MISSED_EVENTS, a WC that is in the CQ gives a positive result or an event",
		.needs = ST_KERNEL),
	ST_CASE("cq.arm.not_missed", nothing_missed, KERNEL_NOTIFY,
		"with REPORT_MISSED_EVENTS, an empty CQ gives 0 and is armed", .needs = ST_KERNEL),

	WAKES("solicited.send", NOTIFY, "a solicited send wakes its receiver",
	      SOLICITED_FIRST | SOLICITS, .op = ST_SEND),
	WAKES("solicited.write_imm", NOTIFY, "a solicited write with immediate wakes its receiver",
	      SOLICITED_FIRST | SOLICITS, .op = ST_WRITE_IMM),
	WAKES("solicited.datagram", NOTIFY, "a solicited datagram wakes its receiver",
	      SOLICITED_FIRST | SOLICITS, ST_UD, .op = ST_SEND),
	WAKES("solicited.error", NOTIFY, "a WC that is not successful counts as solicited",
	      SOLICITED_FIRST | FLUSHES),
	WAKES("solicited.plain", NOTIFY, "a send without the flag is not solicited",
	      SOLICITED_FIRST | QUIET, .op = ST_SEND),
	WAKES("solicited.sender", NOTIFY, "the WC of a successful send is never solicited",
	      SOLICITED_FIRST | SOLICITS | AT_SENDER | QUIET, .op = ST_SEND),

	WAKES("last_vector", "ibv_create_cq(3)", "the last of num_comp_vectors delivers events",
	      NEXT | LAST_VECTOR, .op = ST_SEND),
	ST_CASE("cq.handler_context", handler_context,
		"Callbacks in Documentation/infiniband/core_locking.rst",
		"a driver does not call a completion handler from inside a verb",
		.needs = ST_KERNEL),
	ST_CASE("cq.poll", poll_in_parts, "ibv_poll_cq(3)",
		"a poll returns no more WCs than it is asked for, and each WC once"),
	ST_CASE("cq.separate", separate, "ibv_create_qp(3)",
		"sends complete on send_cq, and receives on recv_cq"),
	ST_CASE("cq.shared", shared, "ibv_poll_cq(3)", "a WC names its QP, among those of the CQ"),
	ST_CASE("cq.capacity", capacity, "ibv_create_cq(3)",
		"a CQ holds as many WCs as it says, which is no fewer than were asked for"),
	ST_CASE("cq.overflow", overflow, "ibv_poll_cq(3)", "a CQ that overflows raises CQ_ERR",
		.needs = ST_RISKY),

	CORE_CQ("direct", "ib_process_cq_direct()", "when the caller polls", ST_POLL_DIRECT),
	CORE_CQ("softirq", "__ib_alloc_cq()", "in softirq", ST_POLL_SOFTIRQ),
	CORE_CQ("workqueue", "__ib_alloc_cq()", "in a workqueue", ST_POLL_WORKQUEUE),
	CORE_CQ("unbound", "__ib_alloc_cq()", "in an unbound workqueue", ST_POLL_UNBOUND),
	CORE_CQ("pool", "ib_cq_pool_get()", "on a CQ of the device's pool", ST_POLL_POOL),
	{},
};
