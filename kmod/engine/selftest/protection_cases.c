// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases of protection. Most post a WR that has one wrong value. */
#include "engine/selftest/case.h"

enum wrong {
	KEY, /* in its low 8 bits */
	MR_RIGHTS,
	QP_RIGHTS,
	PD,
	BEFORE, /* it starts one byte, or one word, before the MR */
	AFTER,
	WRAP, /* its end wraps around the address space */
	DEREGISTERED,
	MISALIGNED,
	TOO_SHORT,
};

/* Sets up, with @qp or @mr lacking what the case takes from the WR that uses both. */
static void setup_without(struct rkp_st *st, u32 qp, enum rkp_st_mr_id mr, u32 right)
{
	/* A right to write from afar needs the local one. */
	if (right == ST_LOCAL_WRITE)
		right |= ST_REMOTE_WRITE | ST_REMOTE_ATOMIC;
	if (st->c->arg == MR_RIGHTS)
		st->mrs[mr].access &= ~right;
	if (st->c->arg == QP_RIGHTS)
		st->qps[qp].attr.access &= ~right;
	if (st->c->arg == PD)
		st->qps[qp].pd = 1;
	rkp_st_setup(st);
}

/* Makes wrong the address or the key of a WR, which start as those of byte 0 of @mr. */
static void spoil(struct rkp_st *st, enum rkp_st_mr_id mr, u32 length, u64 *addr, u32 *key)
{
	u32 unit = rkp_st_is_atomic(st->c->op) ? sizeof(u64) : 1;

	switch (st->c->arg) {
	case KEY:
		*key ^= 1;
		break;
	case BEFORE:
		*addr -= unit;
		break;
	case AFTER:
		*addr += st->mrs[mr].range.length - length + unit;
		break;
	case WRAP:
		*addr = U64_MAX - length / 2;
		break;
	case DEREGISTERED:
		rkp_st_call(st, dereg_mr, mr);
		break;
	case MISALIGNED:
		*addr += sizeof(u32);
		break;
	default:
		break;
	}
}

/* A WR that crosses an edge of @mr may have written the part that is inside. */
static void accept_inside(struct rkp_st *st, enum rkp_st_mr_id mr, u32 length)
{
	const struct rkp_st_range *range = &st->mrs[mr].range;

	if (st->c->arg == BEFORE || st->c->arg == TOO_SHORT)
		rkp_st_accept(st, range->offset, length - 1);
	if (st->c->arg == AFTER)
		rkp_st_accept(st, range->offset + range->length - (length - 1), length - 1);
}

static struct rkp_st_wr *wrong_remote_wr(struct rkp_st *st)
{
	enum rkp_st_op op = st->c->op;
	u32 right = op == ST_READ ? ST_REMOTE_READ : ST_REMOTE_WRITE;
	struct rkp_st_wr *wr;

	setup_without(st, ST_B, ST_REMOTE, rkp_st_is_atomic(op) ? ST_REMOTE_ATOMIC : right);
	wr = rkp_st_wr(st, op, 0, 0, rkp_st_is_atomic(op) ? sizeof(u64) : ST_LENGTH);
	wr->compare_add = 1;
	spoil(st, ST_REMOTE, wr->length, &wr->remote_addr, &wr->rkey);
	return wr;
}

static void wrong_remote(struct rkp_st *st)
{
	rkp_st_refuse(st, wrong_remote_wr(st), st->c->statuses);
	if (st->c->op == ST_WRITE)
		accept_inside(st, ST_REMOTE, ST_LENGTH);
}

/* The requester never learns of it. */
static void wrong_unreliable(struct rkp_st *st)
{
	rkp_st_await_wc(st, rkp_st_post(st, ST_A, wrong_remote_wr(st)), BIT(ST_SUCCESS));
	rkp_st_settle(st);
}

static bool has_error_event(const struct rkp_st_qp *qp)
{
	return READ_ONCE(qp->events[ST_QP_ACCESS_ERR]) || READ_ONCE(qp->events[ST_QP_REQ_ERR]) ||
	       READ_ONCE(qp->events[ST_QP_FATAL]);
}

static void access_event(struct rkp_st *st)
{
	wrong_remote(st);
	rkp_st_await(st, has_error_event(&st->qps[ST_B]), "an error event on the responder's QP");
}

static void wrong_local(struct rkp_st *st)
{
	struct rkp_st_wr *wr;

	setup_without(st, ST_A, ST_LOCAL, ST_LOCAL_WRITE);
	wr = rkp_st_wr(st, st->c->op, 0, 0, ST_LENGTH);
	if (wr->op == ST_SEND)
		rkp_st_post(st, ST_B, rkp_st_recv_for(st, wr));
	spoil(st, ST_LOCAL, wr->length, &wr->sge.addr, &wr->sge.lkey);
	rkp_st_refuse(st, wr, st->c->statuses);
	if (wr->op == ST_READ)
		accept_inside(st, ST_LOCAL, wr->length);
}

static void wrong_recv(struct rkp_st *st)
{
	struct rkp_st_wr *recv;
	int bad;

	setup_without(st, ST_B, ST_REMOTE, ST_LOCAL_WRITE);
	recv = rkp_st_recv_wr(st, 0, st->c->arg == TOO_SHORT ? ST_LENGTH - 1 : ST_LENGTH);
	spoil(st, ST_REMOTE, recv->length, &recv->sge.addr, &recv->sge.lkey);
	/* A driver may check the SGE as it is posted. */
	if (st->c->arg == TOO_SHORT)
		rkp_st_post(st, ST_B, recv);
	else if (rkp_st_try_post(st, ST_B, recv, &bad))
		return;
	rkp_st_refuse(st, rkp_st_wr(st, ST_SEND, 0, 0, ST_LENGTH), st->c->statuses);
	rkp_st_await_wc(st, recv, st->c->recv_statuses);
	if (!st->dev.iwarp)
		rkp_st_await_state(st, ST_B, RKP_QPS_ERR);
	accept_inside(st, ST_REMOTE, ST_LENGTH);
}

/* The datagram is dropped or its receive fails. */
static void short_datagram_recv(struct rkp_st *st)
{
	struct rkp_st_wr *recv;

	rkp_st_setup(st);
	recv = rkp_st_post(st, ST_B, rkp_st_recv_wr(st, 0, ST_GRH_BYTES + ST_LENGTH - 1));
	rkp_st_complete(st, rkp_st_post(st, ST_A, rkp_st_wr(st, ST_SEND, 0, 0, ST_LENGTH)));
	rkp_st_settle(st);
	if (rkp_st_poll(st, ST_B))
		rkp_st_check_wc(st, recv, 0);
	rkp_st_accept(st, recv->remote_range.offset, recv->length);
}

/* The one receive must be left for the second datagram, which is shorter. */
static void wrong_qkey(struct rkp_st *st)
{
	struct rkp_st_wr *wrong, *right, *recv;

	rkp_st_setup(st);
	wrong = rkp_st_wr(st, ST_SEND, 0, 0, ST_LENGTH);
	wrong->qkey ^= 1;
	right = rkp_st_wr(st, ST_SEND, ST_LENGTH, 0, ST_LENGTH / 2);
	recv = rkp_st_post(st, ST_B, rkp_st_recv_for(st, wrong));
	rkp_st_complete(st, rkp_st_post(st, ST_A, wrong));
	rkp_st_complete(st, rkp_st_post(st, ST_A, right));
	rkp_st_receive(st, recv, right);
}

/* The two MRs have the same length, so each WR is at an edge of both. */
static void edges(struct rkp_st *st)
{
	u32 length = st->mrs[ST_REMOTE].range.length;

	rkp_st_setup(st);
	rkp_st_step(st, "at the first byte");
	rkp_st_transfer(st, rkp_st_wr(st, st->c->op, 0, 0, 1));
	rkp_st_check_buffer(st);
	rkp_st_step(st, "at the last byte");
	rkp_st_transfer(st, rkp_st_wr(st, st->c->op, length - 1, length - 1, 1));
	rkp_st_check_buffer(st);
	rkp_st_step(st, "over the whole MR");
	rkp_st_transfer(st, rkp_st_wr(st, st->c->op, 0, 0, length));
}

/* clang-format off */
#define REG_MR "ibv_reg_mr(3)"
#define ALLOC_PD ST_CORE("__ib_alloc_pd()", "verbs.c")
#define STATUSES ST_VERBS_H("enum ib_wc_status")

#define KEY_RULE(key) "an MR is reached only with its exact " key
#define PD_RULE "a QP reaches only the MRs of its own PD"
#define BEFORE_RULE "nothing before the first byte of an MR is reached"
#define AFTER_RULE "nothing after the last byte of an MR is reached"
#define EDGES_RULE "every byte of an MR is reached"

#define REMOTE(name, of_op, wrong, source, rule, ...) \
	ST_CASE("protect." name, wrong_remote, source, rule, .op = (of_op), .arg = (wrong), \
		.statuses = BIT(ST_REM_ACCESS_ERR), __VA_ARGS__)
#define REMOTES(name, of_op, right) \
	REMOTE(name ".rkey", of_op, KEY, REG_MR, KEY_RULE("rkey")), \
	REMOTE(name ".mr_rights", of_op, MR_RIGHTS, REG_MR, "the MR must have " right), \
	ST_CASE("protect." name ".qp_rights", wrong_remote, "ibv_modify_qp(3)", \
		"the responder's QP must have " right, .op = (of_op), .arg = QP_RIGHTS, \
		.statuses = BIT(ST_REM_ACCESS_ERR) | BIT(ST_REM_INV_REQ_ERR), .needs = ST_IB), \
	REMOTE(name ".pd", of_op, PD, ALLOC_PD, PD_RULE), \
	REMOTE(name ".before", of_op, BEFORE, REG_MR, BEFORE_RULE), \
	REMOTE(name ".after", of_op, AFTER, REG_MR, AFTER_RULE)
#define LOCAL(name, of_op, wrong, source, rule) \
	ST_CASE("protect." name, wrong_local, source, rule, .op = (of_op), .arg = (wrong), \
		.statuses = BIT(ST_LOC_PROT_ERR))
#define RECV(name, wrong, source, rule) \
	ST_CASE("protect.recv." name, wrong_recv, source, rule, .arg = (wrong))

const struct rkp_st_case rkp_st_protection_cases[] = {
	ST_CASE("protect.write.edges", edges, REG_MR, EDGES_RULE, .op = ST_WRITE),
	REMOTES("write", ST_WRITE, "REMOTE_WRITE"),
	REMOTE("write.deregistered", ST_WRITE, DEREGISTERED, ST_VERBS_H("ib_dereg_mr_user()"),
	       "the key of an MR that was deregistered reaches nothing"),
	/* A driver that fails this writes to memory that is not ours. */
	REMOTE("write.wrap", ST_WRITE, WRAP, REG_MR,
	       "a range that wraps around the address space is in no MR", .needs = ST_RISKY),
	ST_CASE("protect.read.edges", edges, REG_MR, EDGES_RULE, .op = ST_READ),
	REMOTES("read", ST_READ, "REMOTE_READ"),
	REMOTES("atomic", ST_FADD, "REMOTE_ATOMIC"),
	ST_CASE("protect.atomic.misaligned", wrong_remote, ST_VERBS_H("IB_WR_ATOMIC_FETCH_AND_ADD"),
		"the word of an atomic must be aligned to 8 bytes", .op = ST_FADD,
		.arg = MISALIGNED, .statuses = BIT(ST_REM_INV_REQ_ERR) | BIT(ST_REM_ACCESS_ERR)),

	LOCAL("send.lkey", ST_SEND, KEY, REG_MR, KEY_RULE("lkey")),
	LOCAL("send.pd", ST_SEND, PD, ALLOC_PD, PD_RULE),
	LOCAL("send.before", ST_SEND, BEFORE, REG_MR, BEFORE_RULE),
	LOCAL("send.after", ST_SEND, AFTER, REG_MR, AFTER_RULE),
	LOCAL("sink.lkey", ST_READ, KEY, REG_MR, KEY_RULE("lkey")),
	LOCAL("sink.mr_rights", ST_READ, MR_RIGHTS, REG_MR, "a read's sink must have LOCAL_WRITE"),
	LOCAL("sink.after", ST_READ, AFTER, REG_MR, AFTER_RULE),

	RECV("lkey", KEY, REG_MR, KEY_RULE("lkey")),
	RECV("mr_rights", MR_RIGHTS, REG_MR, "a receive's MR must have LOCAL_WRITE"),
	RECV("pd", PD, ALLOC_PD, PD_RULE),
	RECV("before", BEFORE, REG_MR, BEFORE_RULE),
	RECV("after", AFTER, REG_MR, AFTER_RULE),
	RECV("too_short", TOO_SHORT, "ibv_post_recv(3)",
	     "a message that is longer than its receive fails, and writes nothing beyond it"),

	ST_CASE("protect.uc.rkey", wrong_unreliable, REG_MR, KEY_RULE("rkey"), ST_UC,
		.op = ST_WRITE, .arg = KEY),
	ST_CASE("protect.ud.qkey", wrong_qkey, "ibv_modify_qp(3)",
		"a datagram with another Q_Key than its QP's is dropped", ST_UD),
	ST_CASE("protect.ud.too_short", short_datagram_recv, "ibv_post_recv(3)",
		"a datagram that does not fit after the GRH is not received", ST_UD),

	ST_CASE("status.recv_length", wrong_recv, STATUSES,
		"a receive that is too short has a length error, and its send an invalid request",
		.arg = TOO_SHORT, .statuses = BIT(ST_REM_INV_REQ_ERR),
		.recv_statuses = BIT(ST_LOC_LEN_ERR), .needs = ST_IB),
	ST_CASE("status.recv_protection", wrong_recv, STATUSES,
		"a receive with a wrong lkey has a protection error, and its send an operation error",
		.arg = KEY, .statuses = BIT(ST_REM_OP_ERR), .recv_statuses = BIT(ST_LOC_PROT_ERR),
		.needs = ST_IB),
	ST_CASE("event.access", access_event, "ibv_get_async_event(3)",
		"a QP that a peer's access violation breaks gets an event", .op = ST_WRITE,
		.arg = KEY),
	{},
};
