// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases of what each opcode does, of its completion, and of posting and ordering. */
#include "engine/selftest/case.h"

#define MIN_INLINE 32
#define NR_ORDERED 8

static void lengths(struct rkp_st *st)
{
	u32 mtu = st->dev.mtu;
	const u32 each[] = { 1, 3, ST_LENGTH, mtu - 1, mtu, mtu + 1, 2 * mtu, 2 * mtu + 1 };

	rkp_st_setup(st);
	for (u32 i = 0; i < ARRAY_SIZE(each); i++) {
		if (st->c->transport == RDMAKPERF_TRANSPORT_UD && each[i] > mtu)
			break;
		rkp_st_step(st, "with a length of %u", each[i]);
		rkp_st_transfer(st, rkp_st_wr(st, st->c->op, 13 * i + 1, 7 * i, each[i]));
		rkp_st_check_buffer(st);
	}
}

static void empty(struct rkp_st *st)
{
	rkp_st_setup(st);
	rkp_st_transfer(st, rkp_st_wr(st, st->c->op, 0, 0, 0));
}

static void exact_fit(struct rkp_st *st)
{
	u32 grh = st->c->transport == RDMAKPERF_TRANSPORT_UD ? ST_GRH_BYTES : 0;
	struct rkp_st_wr *recv, *send;

	rkp_st_setup(st);
	recv = rkp_st_post(st, ST_B, rkp_st_recv_wr(st, 0, grh + st->dev.mtu));
	send = rkp_st_post(st, ST_A, rkp_st_wr(st, ST_SEND, 0, 0, st->dev.mtu));
	rkp_st_complete(st, send);
	rkp_st_receive(st, recv, send);
}

/* The data is in memory that has no key, and is overwritten as soon as the post returns. */
static void inline_data(struct rkp_st *st)
{
	struct rkp_st_qp *qp = &st->qps[ST_A];
	struct rkp_st_wr *wr, *recv = NULL;
	u32 length;

	qp->max_inline = MIN_INLINE;
	qp->max_send_sge = 2;
	rkp_st_setup(st);
	if (!rkp_st_require(st, qp->max_inline >= MIN_INLINE, "the device has no inline data"))
		return;

	length = min_t(u32, min(qp->max_inline, st->dev.mtu), ST_MAX_INLINE);
	rkp_st_step(st, "with %u bytes, which create_qp granted", length);
	wr = rkp_st_wr(st, st->c->op, 0, 0, length);
	memcpy(st->inline_data, st->expected + wr->local_range.offset, length);
	st->sges[0] = (struct rkp_st_sge){ (uintptr_t)st->inline_data, 5, 0 };
	st->sges[1] = (struct rkp_st_sge){ (uintptr_t)st->inline_data + 5, length - 5, 0 };
	wr->sges = st->sges;
	wr->nr_sges = 2;
	wr->flags |= ST_INLINE;

	if (wr->op != ST_WRITE)
		recv = rkp_st_post(st, ST_B, rkp_st_recv_for(st, wr));
	rkp_st_post(st, ST_A, wr);
	memset(st->inline_data, 0, length);
	rkp_st_complete(st, wr);
	if (recv)
		rkp_st_receive(st, recv, wr);
	else
		rkp_st_send_one(st);
}

static u32 list_length(const struct rkp_st *st)
{
	return st->c->transport == RDMAKPERF_TRANSPORT_UD ? st->dev.mtu : 2 * st->dev.mtu + 1;
}

static void gather(struct rkp_st *st)
{
	u32 limit = st->c->op == ST_READ ? st->dev.max_sge_rd : st->dev.max_send_sge;
	u32 count = min_t(u32, min(limit, st->dev.max_send_sge), ST_MAX_SGE);
	struct rkp_st_wr *wr;

	/* Some providers give libibverbs no limit for reads. */
	rkp_st_require(st, count, "the device advertises no SGE list for this opcode");
	rkp_st_step(st, "with %u SGEs", count);
	st->qps[ST_A].max_send_sge = count;
	rkp_st_setup(st);
	wr = rkp_st_wr(st, st->c->op, 0, 0, list_length(st));
	rkp_st_split(st, wr, count);
	rkp_st_transfer(st, wr);
}

static void scatter(struct rkp_st *st)
{
	u32 count = min_t(u32, st->dev.max_recv_sge, ST_MAX_SGE);
	struct rkp_st_wr *recv, *send;

	rkp_st_step(st, "with %u SGEs", count);
	st->qps[ST_B].max_recv_sge = count;
	rkp_st_setup(st);
	recv = rkp_st_recv_wr(st, 0, list_length(st));
	rkp_st_split(st, recv, count);
	rkp_st_post(st, ST_B, recv);
	send = rkp_st_post(st, ST_A, rkp_st_wr(st, ST_SEND, 0, 0, recv->length));
	rkp_st_complete(st, send);
	rkp_st_receive(st, recv, send);
}

static void run_atomic(struct rkp_st *st, u64 word, u64 compare_add, u64 swap)
{
	struct rkp_st_wr *wr = rkp_st_wr(st, st->c->op, 0, 0, sizeof(u64));

	rkp_st_step(st, "with %#llx in memory and %#llx", word, compare_add);
	rkp_st_put_word(st, wr->remote_range.offset, word);
	wr->compare_add = compare_add;
	wr->swap = swap;
	rkp_st_transfer(st, wr);
	rkp_st_check_buffer(st);
}

static void add_carries(struct rkp_st *st)
{
	rkp_st_setup(st);
	for (int bits = 8; bits <= 64; bits += 8)
		run_atomic(st, U64_MAX >> (64 - bits), 1, 0);
}

static void add_operand(struct rkp_st *st)
{
	rkp_st_setup(st);
	run_atomic(st, 0x0102030405060708, 0x8070605040302010, 0);
}

static void swap_equal(struct rkp_st *st)
{
	rkp_st_setup(st);
	run_atomic(st, 0x0102030405060708, 0x0102030405060708, 0xf1e2d3c4b5a69788);
}

static void swap_unequal(struct rkp_st *st)
{
	const u64 word = 0x0102030405060708;

	rkp_st_setup(st);
	for (int byte = 0; byte < 8; byte++)
		run_atomic(st, word, word ^ BIT_ULL(9 * byte), ~word);
}

/* Posts a list of WRs that differ in their local memory, and sends also in their receives. */
static void in_order(struct rkp_st *st)
{
	struct rkp_st_wr *wrs[NR_ORDERED], *recvs[NR_ORDERED] = {};
	bool sends = st->c->op == ST_SEND;

	rkp_st_setup(st);
	for (u32 i = 0; i < NR_ORDERED; i++) {
		u32 at = 512 * i, length = sends ? ST_LENGTH - 8 * i : sizeof(u64);

		wrs[i] = rkp_st_wr(st, st->c->op, at, sends ? at : 0, length);
		wrs[i]->compare_add = i + 1;
		if (i)
			wrs[i - 1]->next = wrs[i];
		if (sends)
			recvs[i] = rkp_st_post(st, ST_B, rkp_st_recv_for(st, wrs[i]));
	}
	rkp_st_post(st, ST_A, wrs[0]);
	for (u32 i = 0; i < NR_ORDERED; i++) {
		rkp_st_complete(st, wrs[i]);
		if (recvs[i])
			rkp_st_receive(st, recvs[i], wrs[i]);
	}
}

/* The memory is checked as soon as the send has arrived, before the write's WC is looked at. */
static void send_after_write(struct rkp_st *st)
{
	u32 length = 4 * st->dev.mtu;
	struct rkp_st_wr *write, *recv;

	rkp_st_setup(st);
	write = rkp_st_wr(st, ST_WRITE, 0, 0, length);
	write->next = rkp_st_wr(st, ST_SEND, 0, length, ST_LENGTH);
	recv = rkp_st_post(st, ST_B, rkp_st_recv_for(st, write->next));
	rkp_st_post(st, ST_A, write);
	rkp_st_receive(st, recv, write->next);
	rkp_st_model(st, write);
	rkp_st_check_buffer(st);
}

static void read_after_write(struct rkp_st *st)
{
	struct rkp_st_wr *write;

	rkp_st_setup(st);
	write = rkp_st_wr(st, ST_WRITE, 0, 0, 2 * st->dev.mtu);
	write->next = rkp_st_wr(st, ST_READ, write->length, 0, write->length);
	rkp_st_complete(st, rkp_st_post(st, ST_A, write));
	rkp_st_complete(st, write->next);
}

/* The order of the WCs may be right by chance, so this tries several times. */
static void send_after_read(struct rkp_st *st)
{
	u32 length = 4 * st->dev.mtu;

	rkp_st_setup(st);
	for (u32 i = 0; i < 2 * NR_ORDERED; i++) {
		struct rkp_st_wr *read = rkp_st_wr(st, ST_READ, 0, 0, length);
		struct rkp_st_wr *send = rkp_st_wr(st, ST_SEND, length, length, 64);
		struct rkp_st_wr *recv = rkp_st_post(st, ST_B, rkp_st_recv_for(st, send));

		read->next = send;
		rkp_st_complete(st, rkp_st_post(st, ST_A, read));
		rkp_st_complete(st, send);
		rkp_st_receive(st, recv, send);
	}
}

/* The send carries the last bytes that the read brings. */
static void fence(struct rkp_st *st)
{
	u32 length = 4 * st->dev.mtu;
	struct rkp_st_wr *read, *send, *recv;

	rkp_st_setup(st);
	read = rkp_st_wr(st, ST_READ, 0, 0, length);
	send = rkp_st_wr(st, ST_SEND, length - 64, length, 64);
	send->flags |= ST_FENCE;
	read->next = send;
	recv = rkp_st_post(st, ST_B, rkp_st_recv_for(st, send));
	rkp_st_complete(st, rkp_st_post(st, ST_A, read));
	rkp_st_complete(st, send);
	rkp_st_receive(st, recv, send);
}

static void unsignaled(struct rkp_st *st)
{
	struct rkp_st_wr *wr;

	rkp_st_setup(st);
	wr = rkp_st_wr(st, ST_WRITE, 0, 0, ST_LENGTH);
	wr->flags = 0;
	rkp_st_model(st, rkp_st_post(st, ST_A, wr));
	rkp_st_send_one(st);
}

static void signal_all(struct rkp_st *st)
{
	struct rkp_st_wr *wr;

	st->qps[ST_A].signal_all = true;
	rkp_st_setup(st);
	wr = rkp_st_wr(st, ST_WRITE, 0, 0, ST_LENGTH);
	wr->flags = 0;
	rkp_st_transfer(st, wr);
}

static void unsignaled_error(struct rkp_st *st)
{
	struct rkp_st_wr *wr;

	rkp_st_setup(st);
	wr = rkp_st_wr(st, ST_READ, 0, 0, ST_LENGTH);
	wr->flags = 0;
	wr->rkey ^= 1;
	rkp_st_refuse(st, wr, 0);
}

static void fetched_length(struct rkp_st *st)
{
	u32 length = st->c->op == ST_READ ? st->dev.mtu + 1 : sizeof(u64);

	rkp_st_setup(st);
	rkp_st_transfer(st, rkp_st_wr(st, st->c->op, 0, 0, length));
	rkp_st_expect_eq(st, "byte_len", length, st->wc.byte_len);
}

static void datagram_source(struct rkp_st *st)
{
	rkp_st_setup(st);
	rkp_st_send_one(st);
	rkp_st_expect_eq(st, "src_qp", st->qps[ST_A].num, st->wc.src_qp);
	if (st->dev.infiniband)
		rkp_st_expect_eq(st, "slid", st->dev.lid, st->wc.slid);
	else
		rkp_st_expect_eq(st, "the flag GRH", true, st->wc.with_grh);
}

/* Posts three WRs, of which the second has an SGE too many, and returns the first. */
static struct rkp_st_wr *post_bad_list(struct rkp_st *st, u32 qp, u32 limit)
{
	struct rkp_st_wr *wrs[3];
	int bad, ret;

	rkp_st_require(st, limit <= ST_MAX_SGE, "the device takes more SGEs than this case has");
	for (u32 i = 0; i < ARRAY_SIZE(wrs); i++) {
		wrs[i] = qp == ST_A ? rkp_st_wr(st, ST_WRITE, 512 * i, 512 * i, ST_LENGTH) :
				      rkp_st_recv_wr(st, 512 * i, ST_LENGTH);
		if (i)
			wrs[i - 1]->next = wrs[i];
	}
	for (u32 i = 0; i <= ST_MAX_SGE; i++)
		st->sges[i] = (struct rkp_st_sge){ wrs[1]->sge.addr, 1, wrs[1]->sge.lkey };
	wrs[1]->sges = st->sges;
	wrs[1]->nr_sges = limit + 1;

	ret = rkp_st_try_post(st, qp, wrs[0], &bad);
	rkp_st_expect(st, ret, "a WR of %u SGEs to be refused, got success", limit + 1);
	rkp_st_expect(st, bad == 1, "bad_wr to be WR 1 of the list, got %d", bad);
	return wrs[0];
}

static void bad_send_list(struct rkp_st *st)
{
	u32 limit;

	rkp_st_setup(st);
	limit = max(st->dev.max_send_sge, st->qps[ST_A].max_send_sge);
	rkp_st_complete(st, post_bad_list(st, ST_A, limit));
	rkp_st_send_one(st);
}

static void bad_recv_list(struct rkp_st *st)
{
	struct rkp_st_wr *recv, *send;
	u32 limit;

	rkp_st_setup(st);
	limit = max(st->dev.max_recv_sge, st->qps[ST_B].max_recv_sge);
	recv = post_bad_list(st, ST_B, limit);
	send = rkp_st_post(st, ST_A, rkp_st_wr(st, ST_SEND, 0, 0, ST_LENGTH));
	rkp_st_complete(st, send);
	rkp_st_receive(st, recv, send);
	rkp_st_send_one(st);
}

static void wrong_opcode(struct rkp_st *st)
{
	rkp_st_setup(st);
	rkp_st_refuse(st, rkp_st_wr(st, st->c->op, 0, 0, ST_LENGTH), 0);
}

/* The list has more entries than an SGE list, and is in no order. */
static void rdma_rw(struct rkp_st *st)
{
	const u32 page = rkp_page_size();
	const struct rkp_st_range ranges[] = {
		{ 9 * page + 100, page - 100 },
		{ 3 * page, page },
		{ 12 * page, page },
		{ 5 * page, page },
		{ page, 700 },
	};
	u32 skip = st->c->arg ? page + 50 : 0;
	struct rkp_st_wr *wr;

	st->cqs[ST_A].poll = ST_POLL_DIRECT;
	st->qps[ST_A].max_send_sge = min(st->dev.max_send_sge, 2U);
	rkp_st_setup(st);
	wr = rkp_st_wr(st, st->c->op, 0, 0, 4 * page + 600 - skip);
	wr->local = (struct rkp_st_list){ ranges, ARRAY_SIZE(ranges), skip };
	rkp_st_call(st, post_rw, wr);
	rkp_st_complete(st, wr);
	rkp_st_call(st, finish_rw);
	rkp_st_send_one(st);
}

/* clang-format off */
#define POST_SEND "ibv_post_send(3)"
#define WR_POST "ibv_wr_post(3)"
#define POLL_CQ "ibv_poll_cq(3)"
#define QUERY_DEVICE "ibv_query_device(3)"
#define RW ST_CORE("rdma_rw_ctx_init()", "rw.c")

#define OPCODE(name, what, ...) \
	ST_CASE(name ".lengths", lengths, POST_SEND, what " moves exactly its bytes at any " \
		"length, and completes with the right fields", __VA_ARGS__), \
	ST_CASE(name ".empty", empty, POST_SEND, what " of no bytes completes, and changes no " \
		"memory", __VA_ARGS__)
#define INLINE(name, ...) \
	ST_CASE(name ".inline", inline_data, POST_SEND, "inline data is copied during the post, " \
		"and its lkey is not checked", __VA_ARGS__)
#define GATHER(name, limit, ...) \
	ST_CASE(name ".sges", gather, QUERY_DEVICE, \
		"a WR can have " limit " SGEs, at any addresses", __VA_ARGS__)

const struct rkp_st_case rkp_st_transfer_cases[] = {
	OPCODE("rc.send", "a send", .op = ST_SEND),
	INLINE("rc.send", .op = ST_SEND),
	GATHER("rc.send", "max_sge", .op = ST_SEND),
	OPCODE("rc.send_imm", "a send with immediate", .op = ST_SEND_IMM),
	INLINE("rc.send_imm", .op = ST_SEND_IMM),
	GATHER("rc.send_imm", "max_sge", .op = ST_SEND_IMM),
	OPCODE("rc.write", "a write", .op = ST_WRITE),
	INLINE("rc.write", .op = ST_WRITE),
	GATHER("rc.write", "max_sge", .op = ST_WRITE),
	OPCODE("rc.write_imm", "a write with immediate", .op = ST_WRITE_IMM),
	INLINE("rc.write_imm", .op = ST_WRITE_IMM),
	GATHER("rc.write_imm", "max_sge", .op = ST_WRITE_IMM),
	OPCODE("rc.read", "a read", .op = ST_READ),
	GATHER("rc.read", "max_sge_rd", .op = ST_READ),
	ST_CASE("rc.recv.sges", scatter, QUERY_DEVICE,
		"a receive can have max_sge SGEs, at any addresses"),
	ST_CASE("rc.recv.exact", exact_fit, "ibv_post_recv(3)",
		"a message may fill its receive to the last byte"),

	OPCODE("uc.send", "a send", ST_UC, .op = ST_SEND),
	INLINE("uc.send", ST_UC, .op = ST_SEND),
	GATHER("uc.send", "max_sge", ST_UC, .op = ST_SEND),
	OPCODE("uc.send_imm", "a send with immediate", ST_UC, .op = ST_SEND_IMM),
	INLINE("uc.send_imm", ST_UC, .op = ST_SEND_IMM),
	GATHER("uc.send_imm", "max_sge", ST_UC, .op = ST_SEND_IMM),
	OPCODE("uc.write", "a write", ST_UC, .op = ST_WRITE),
	INLINE("uc.write", ST_UC, .op = ST_WRITE),
	GATHER("uc.write", "max_sge", ST_UC, .op = ST_WRITE),
	OPCODE("uc.write_imm", "a write with immediate", ST_UC, .op = ST_WRITE_IMM),
	INLINE("uc.write_imm", ST_UC, .op = ST_WRITE_IMM),
	GATHER("uc.write_imm", "max_sge", ST_UC, .op = ST_WRITE_IMM),
	ST_CASE("uc.read.refused", wrong_opcode, POST_SEND, "UC has no read", ST_UC, .op = ST_READ),

	OPCODE("ud.send", "a send", ST_UD, .op = ST_SEND),
	INLINE("ud.send", ST_UD, .op = ST_SEND),
	GATHER("ud.send", "max_sge", ST_UD, .op = ST_SEND),
	OPCODE("ud.send_imm", "a send with immediate", ST_UD, .op = ST_SEND_IMM),
	INLINE("ud.send_imm", ST_UD, .op = ST_SEND_IMM),
	GATHER("ud.send_imm", "max_sge", ST_UD, .op = ST_SEND_IMM),
	ST_CASE("ud.recv.exact", exact_fit, "ibv_post_recv(3)",
		"a datagram needs its length and 40 bytes for the GRH, and no more", ST_UD),
	ST_CASE("ud.write.refused", wrong_opcode, POST_SEND, "UD has no write", ST_UD,
		.op = ST_WRITE),

	ST_CASE("atomic.fadd.carry", add_carries, WR_POST,
		"an addition carries through all 64 bits, and no further", .op = ST_FADD),
	ST_CASE("atomic.fadd.operand", add_operand, WR_POST,
		"all 64 bits of the operand are added, and the old value is fetched",
		.op = ST_FADD),
	ST_CASE("atomic.fadd.sequence", in_order, WR_POST,
		"each atomic sees the result of the one before it", .op = ST_FADD),
	ST_CASE("atomic.cswap.equal", swap_equal, WR_POST,
		"a word that equals the comparand is replaced whole", .op = ST_CSWAP),
	ST_CASE("atomic.cswap.unequal", swap_unequal, WR_POST,
		"a word that differs from the comparand in any byte stays", .op = ST_CSWAP),

	ST_CASE("wc.read_length", fetched_length, POLL_CQ,
		"the WC of a read has the number of bytes transferred", .op = ST_READ),
	ST_CASE("wc.atomic_length", fetched_length, POLL_CQ,
		"the WC of an atomic has the number of bytes transferred", .op = ST_FADD),
	ST_CASE("wc.ud_source", datagram_source, POLL_CQ,
		"the WC of a datagram has the sender's QP number, and its LID or a GRH", ST_UD),

	ST_CASE("order.sends", in_order, ST_CORE("ib_drain_qp()", "verbs.c"),
		"the WRs of a queue are consumed and complete in order", .op = ST_SEND),
	ST_CASE("order.send_after_write", send_after_write, ST_CORE("rdma_rw_ctx_post()", "rw.c"),
		"when a send has arrived, the data of a write before it is in place"),
	ST_CASE("order.read_after_write", read_after_write, ST_CORE("rdma_rw_ctx_post()", "rw.c"),
		"a read returns what a write before it has written"),
	ST_CASE("order.send_after_read", send_after_read, ST_CORE("ib_drain_qp()", "verbs.c"),
		"a send completes after a read that was posted before it"),
	ST_CASE("order.fence", fence, WR_POST,
		"a fenced WR does not start before an earlier read has completed"),

	ST_CASE("signal.none", unsignaled, POST_SEND,
		"an unsignaled WR is executed, and has no WC"),
	ST_CASE("signal.all", signal_all, "ibv_create_qp(3)", "with sq_sig_all, every WR has a WC"),
	ST_CASE("signal.error", unsignaled_error,
		"rvt_qp_complete_swqe() in include/rdma/rdmavt_qp.h",
		"a WR that fails has a WC, even if it is unsignaled"),

	ST_CASE("post.bad_send", bad_send_list, ST_VERBS_H("ib_post_send()"),
		"a list is posted up to its first bad WR, which is named, and the QP goes on"),
	ST_CASE("post.bad_recv", bad_recv_list, "ibv_post_recv(3)",
		"a list is posted up to its first bad WR, which is named, and the QP goes on"),

	ST_CASE("rw.write", rdma_rw, RW, "rdma_rw writes a scatterlist", .op = ST_WRITE,
		.needs = ST_KERNEL | ST_RW),
	ST_CASE("rw.read", rdma_rw, RW, "rdma_rw reads into a scatterlist", .op = ST_READ,
		.needs = ST_KERNEL | ST_RW),
	ST_CASE("rw.write_offset", rdma_rw, RW, "rdma_rw starts a write at sg_offset",
		.op = ST_WRITE, .arg = true, .needs = ST_KERNEL | ST_RW),
	ST_CASE("rw.read_offset", rdma_rw, RW, "rdma_rw starts a read at sg_offset", .op = ST_READ,
		.arg = true, .needs = ST_KERNEL | ST_RW),
	{},
};
