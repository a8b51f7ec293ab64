// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Building and posting a case's WRs, and checking their completions. */
#include "engine/core/conn.h"
#include "engine/selftest/case.h"

/* Every byte of an id and of an immediate differs, so that a truncation or a swap shows. */
#define ID_BASE 0xf1e2d3c4b5a60000ULL
#define IMM_BASE 0x81726300U

/* A receive has this much to spare, so its size does not pass for that of the message. */
#define RECV_SLACK 16

/* rkp_st_send_one() uses the end of the MRs. */
#define TAIL_BYTES 128

static const char *const op_names[] = {
	[ST_WRITE] = "write",
	[ST_WRITE_IMM] = "write with immediate",
	[ST_SEND] = "send",
	[ST_SEND_IMM] = "send with immediate",
	[ST_READ] = "read",
	[ST_CSWAP] = "compare and swap",
	[ST_FADD] = "fetch and add",
	[ST_LOCAL_INV] = "invalidation",
	[ST_REG] = "registration",
	[ST_SEND_INV] = "send with invalidate",
	[ST_READ_INV] = "read with invalidate",
	[ST_RECV] = "receive",
};

static const u8 wc_opcodes[] = {
	[ST_WRITE] = ST_WC_WRITE,   [ST_WRITE_IMM] = ST_WC_WRITE,     [ST_SEND] = ST_WC_SEND,
	[ST_SEND_IMM] = ST_WC_SEND, [ST_READ] = ST_WC_READ,	      [ST_CSWAP] = ST_WC_CSWAP,
	[ST_FADD] = ST_WC_FADD,	    [ST_LOCAL_INV] = ST_WC_LOCAL_INV, [ST_REG] = ST_WC_REG,
	[ST_SEND_INV] = ST_WC_SEND, [ST_READ_INV] = ST_WC_READ,
};

static const char *const status_names[] = {
	"SUCCESS",	    "LOC_LEN_ERR",	 "LOC_QP_OP_ERR",     "LOC_EEC_OP_ERR",
	"LOC_PROT_ERR",	    "WR_FLUSH_ERR",	 "MW_BIND_ERR",	      "BAD_RESP_ERR",
	"LOC_ACCESS_ERR",   "REM_INV_REQ_ERR",	 "REM_ACCESS_ERR",    "REM_OP_ERR",
	"RETRY_EXC_ERR",    "RNR_RETRY_EXC_ERR", "LOC_RDD_VIOL_ERR",  "REM_INV_RD_REQ_ERR",
	"REM_ABORT_ERR",    "INV_EECN_ERR",	 "INV_EEC_STATE_ERR", "FATAL_ERR",
	"RESP_TIMEOUT_ERR", "GENERAL_ERR",
};

static const char *status_name(u32 status)
{
	return status < ARRAY_SIZE(status_names) ? status_names[status] : "an unknown status";
}

static bool is_send(enum rkp_st_op op)
{
	return op == ST_SEND || op == ST_SEND_IMM || op == ST_SEND_INV;
}

static u32 grh_bytes(const struct rkp_st *st)
{
	return st->c->transport == RDMAKPERF_TRANSPORT_UD ? ST_GRH_BYTES : 0;
}

static struct rkp_st_sge sge_at(const struct rkp_st_mr *mr, u32 offset, u32 length)
{
	return (struct rkp_st_sge){ mr->iova + offset, length, mr->lkey };
}

/* The WR is signaled. An empty one has no SGE, as some NICs take a length of 0 for 2 GiB. */
struct rkp_st_wr *rkp_st_wr(struct rkp_st *st, enum rkp_st_op op, u32 local, u32 remote, u32 length)
{
	const struct rkp_st_mr *ours = &st->mrs[ST_LOCAL], *theirs = &st->mrs[ST_REMOTE];
	struct rkp_st_wr *wr = &st->wrs[st->nr_wrs++ % ST_MAX_WRS];

	*wr = (struct rkp_st_wr){
		.id = ID_BASE + st->nr_wrs,
		.op = op,
		.flags = ST_SIGNALED,
		.sges = &wr->sge,
		/* iWARP names the sink of a read on the wire, even if it is empty. */
		.nr_sges = length || (op == ST_READ && st->dev.iwarp) ? 1 : 0,
		.imm = IMM_BASE + st->nr_wrs,
		.remote_addr = theirs->iova + remote,
		.rkey = theirs->rkey,
		.qkey = RKP_QKEY,
		.length = length,
		.local = { .ranges = &wr->local_range, .count = 1 },
		.remote = { .ranges = &wr->remote_range, .count = 1 },
		.sge = sge_at(ours, local, length),
		.local_range = { ours->range.offset + local, length },
		.remote_range = { theirs->range.offset + remote, length },
	};
	return wr;
}

struct rkp_st_wr *rkp_st_recv_wr(struct rkp_st *st, u32 remote, u32 length)
{
	struct rkp_st_wr *wr = rkp_st_wr(st, ST_RECV, 0, remote, length);

	wr->sge = sge_at(&st->mrs[ST_REMOTE], remote, length);
	return wr;
}

/* A write with immediate consumes a receive, and must leave its memory alone. */
struct rkp_st_wr *rkp_st_recv_for(struct rkp_st *st, const struct rkp_st_wr *send)
{
	const struct rkp_st_range *mr = &st->mrs[ST_REMOTE].range;

	if (!is_send(send->op))
		return rkp_st_recv_wr(st, mr->length - TAIL_BYTES, TAIL_BYTES);
	return rkp_st_recv_wr(st, send->remote_range.offset - mr->offset,
			      grh_bytes(st) + send->length + RECV_SLACK);
}

/* Gives @mr the next key, which is valid once the WR has completed. */
struct rkp_st_wr *rkp_st_reg_wr(struct rkp_st *st, enum rkp_st_mr_id mr)
{
	struct rkp_st_wr *wr = rkp_st_wr(st, ST_REG, 0, 0, 0);
	struct rkp_st_mr *info = &st->mrs[mr];
	u8 tag = info->rkey + 1;

	info->lkey = (info->lkey & ~0xffU) | tag;
	info->rkey = (info->rkey & ~0xffU) | tag;
	wr->mr = mr;
	wr->rkey = info->rkey;
	return wr;
}

/*
 * Spreads the memory of @wr over @count SGEs of unequal lengths, whose addresses fall. It may have
 * up to half of the MR's length, and only one WR at a time can be split.
 */
void rkp_st_split(struct rkp_st *st, struct rkp_st_wr *wr, u32 count)
{
	const struct rkp_st_mr *mr = &st->mrs[wr->op == ST_RECV ? ST_REMOTE : ST_LOCAL];
	u32 left = wr->length, stride;

	if (!count || count > left) {
		rkp_st_require(st, false, "the device advertises no usable SGE list");
		return;
	}
	stride = mr->range.length / count;
	for (u32 i = 0; i < count; i++) {
		u32 offset = (count - 1 - i) * stride, length = left / (count - i);

		if (i % 2 && i + 1 < count && length > 1)
			length--;
		st->sges[i] = sge_at(mr, offset, length);
		st->ranges[i] = (struct rkp_st_range){ mr->range.offset + offset, length };
		left -= length;
	}
	wr->sges = st->sges;
	wr->nr_sges = count;
	*(wr->op == ST_RECV ? &wr->remote : &wr->local) =
		(struct rkp_st_list){ .ranges = st->ranges, .count = count };
}

int rkp_st_try_post(struct rkp_st *st, u32 qp, struct rkp_st_wr *wr, int *bad)
{
	bool recv = wr->op == ST_RECV;

	/* A case says itself if a QP other than B takes a WR from the SRQ. */
	for (struct rkp_st_wr *each = wr; each; each = each->next)
		each->qp = qp == ST_THE_SRQ ? ST_B : qp;
	*bad = -1;
	return recv ? rkp_st_try(st, post_recv, qp, wr, bad) :
		      rkp_st_try(st, post_send, qp, wr, bad);
}

struct rkp_st_wr *rkp_st_post(struct rkp_st *st, u32 qp, struct rkp_st_wr *wr)
{
	const char *name = op_names[wr->op];
	int bad, ret = rkp_st_try_post(st, qp, wr, &bad);

	rkp_st_expect(st, !ret, "the post of the %s to succeed, got error %d", name, ret);
	return wr;
}

/* Posts the same WR @count times, without polling. */
void rkp_st_post_many(struct rkp_st *st, u32 qp, struct rkp_st_wr *wr, u32 count)
{
	for (u32 posted = 0; posted < count && rkp_st_running(st); posted++) {
		int bad, ret = rkp_st_try_post(st, qp, wr, &bad);

		rkp_st_expect(st, !ret, "room for %u more WRs, got error %d", count - posted, ret);
		rkp_cond_resched();
	}
}

/* Returns whether it has put a WC in st->wc. */
bool rkp_st_poll(struct rkp_st *st, u32 cq)
{
	struct rkp_st_wc wcs[ST_MAX_POLL];
	int count = rkp_st_try(st, poll_cq, cq, 1, wcs);

	rkp_st_check_call(st, "poll_cq", count);
	if (count > 0)
		st->wc = wcs[0];
	return count > 0;
}

/* Checks the fields of st->wc that are valid with any status. */
void rkp_st_check_wc(struct rkp_st *st, const struct rkp_st_wr *wr, u32 statuses)
{
	const struct rkp_st_wc *wc = &st->wc;
	const char *first = "an error", *second = NULL;

	for (u32 status = 0, found = 0; status < ARRAY_SIZE(status_names); status++)
		if (statuses & BIT(status))
			*(found++ ? &second : &first) = status_names[status];
	if (!statuses)
		statuses = ~(u32)BIT(ST_SUCCESS);

	rkp_st_expect(st, wc->id == wr->id, "a WC for the %s with wr_id %#llx, got %#llx with %s",
		      op_names[wr->op], wr->id, wc->id, status_name(wc->status));
	rkp_st_expect(st, wc->status < 32 && statuses & BIT(wc->status),
		      "the %s to end with %s%s%s, got %s", op_names[wr->op], first,
		      second ? " or " : "", second ?: "", status_name(wc->status));
	rkp_st_expect_eq(st, "a WC with QP number", st->qps[wr->qp].num, wc->qp_num);
}

void rkp_st_await_wc(struct rkp_st *st, const struct rkp_st_wr *wr, u32 statuses)
{
	const struct rkp_st_qp *qp = &st->qps[wr->qp];
	char awaited[RKP_NAME_SIZE];

	snprintf(awaited, sizeof(awaited), "a WC for the %s", op_names[wr->op]);
	rkp_st_await(st, rkp_st_poll(st, wr->op == ST_RECV ? qp->recv_cq : qp->send_cq), awaited);
	rkp_st_check_wc(st, wr, statuses);
}

void rkp_st_complete(struct rkp_st *st, const struct rkp_st_wr *wr)
{
	rkp_st_await_wc(st, wr, BIT(ST_SUCCESS));
	rkp_st_expect(st, st->wc.opcode == wc_opcodes[wr->op],
		      "opcode %u in the WC of the %s, got %u", wc_opcodes[wr->op], op_names[wr->op],
		      st->wc.opcode);
	rkp_st_model(st, wr);
}

void rkp_st_receive(struct rkp_st *st, const struct rkp_st_wr *recv, const struct rkp_st_wr *send)
{
	struct rkp_st_list sink = recv->remote;
	const struct rkp_st_wc *wc = &st->wc;

	rkp_st_await_wc(st, recv, BIT(ST_SUCCESS));
	rkp_st_expect_eq(st, "a receive with opcode",
			 is_send(send->op) ? ST_WC_RECV : ST_WC_RECV_WRITE_IMM, wc->opcode);
	rkp_st_expect_eq(st, "a receive with byte_len", grh_bytes(st) + send->length, wc->byte_len);
	rkp_st_expect_eq(st, "a receive with WITH_IMM", rkp_st_has_imm(send->op), wc->with_imm);
	if (wc->with_imm)
		rkp_st_expect_eq(st, "the immediate", send->imm, wc->imm);
	if (!is_send(send->op))
		return;
	sink.skip = grh_bytes(st);
	if (sink.skip)
		rkp_st_accept(st, recv->remote_range.offset, sink.skip);
	rkp_st_model_copy(st, sink, send->local, send->length);
}

void rkp_st_expect_no_wc(struct rkp_st *st, u32 cq)
{
	rkp_st_settle(st);
	if (rkp_st_poll(st, cq))
		rkp_st_expect(st, false, "no WC, got one with wr_id %#llx and %s", st->wc.id,
			      status_name(st->wc.status));
}

static void send_and_receive(struct rkp_st *st, struct rkp_st_wr *wr)
{
	const struct rkp_st_wr *recv = rkp_st_post(st, ST_B, rkp_st_recv_for(st, wr));

	rkp_st_complete(st, rkp_st_post(st, ST_A, wr));
	rkp_st_receive(st, recv, wr);
}

/* Once this message has arrived, so have the writes before it. */
void rkp_st_send_one(struct rkp_st *st)
{
	const struct rkp_st_mr *remote = &st->mrs[ST_REMOTE];
	u32 tail = remote->range.length - TAIL_BYTES;
	struct rkp_st_wr *wr = rkp_st_wr(st, ST_SEND, tail + st->nr_wrs % 64, tail, sizeof(u64));

	/* With rdma_rw, the requester has no MR of its own. */
	if (st->c->needs & ST_RW) {
		wr->sge = sge_at(remote, tail - sizeof(u64), sizeof(u64));
		wr->local_range.offset = remote->range.offset + tail - sizeof(u64);
	}
	send_and_receive(st, wr);
}

/* The data is in place when this returns, though on UC and iWARP a WC alone does not say so. */
void rkp_st_transfer(struct rkp_st *st, struct rkp_st_wr *wr)
{
	if (is_send(wr->op) || wr->op == ST_WRITE_IMM) {
		send_and_receive(st, wr);
		return;
	}
	rkp_st_complete(st, rkp_st_post(st, ST_A, wr));
	if (wr->op == ST_WRITE)
		rkp_st_send_one(st);
}

/*
 * @wr is wrong, so either its post fails, or it ends with one of @statuses and breaks the
 * connection. Returns whether it was posted.
 */
bool rkp_st_refuse(struct rkp_st *st, struct rkp_st_wr *wr, u32 statuses)
{
	int bad;

	if (rkp_st_try_post(st, ST_A, wr, &bad))
		return false;
	if (!st->dev.iwarp) {
		rkp_st_await_wc(st, wr, statuses);
		if (st->c->transport == RDMAKPERF_TRANSPORT_RC)
			rkp_st_await_state(st, ST_A, RKP_QPS_ERR);
		return true;
	}
	/* iWARP has no NAK. A send or a write may complete before the peer has seen it. */
	rkp_st_await_wc(st, wr, wr->op == ST_READ ? 0 : U32_MAX);
	rkp_st_cm_await(st, ST_A, BIT(ST_CM_DISCONNECTED));
	return true;
}
