// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The cases of registration and invalidation. In user space a type 2 MW stands in for a fast
 * registration, as the same WRs invalidate both.
 */
#include "engine/selftest/case.h"

#define FAST_PAGES 8
#define FAST_OFFSET 1000
#define FAST_LENGTH 5000
#define REUSES 6
#define MAX_PAGE_SIZE (2 * SZ_1M)
#define MAX_MR_PAGES 262144U

/* Neither ST_LOCAL nor ST_REMOTE has this page, or any after it. */
#define FREE_PAGE 24

static void setup_fast_mr(struct rkp_st *st, u32 max_pages, bool gaps)
{
	rkp_st_setup(st);
	rkp_st_create(st, alloc_mr, ST_FAST, max_pages, gaps);
	/* The responder registers, and on iWARP it may not post before it has received. */
	if (st->dev.iwarp)
		rkp_st_send_one(st);
}

/* Maps a part of ST_REMOTE, and returns the WR that registers it. */
static struct rkp_st_wr *map_part(struct rkp_st *st, u32 offset)
{
	struct rkp_st_range *range = &st->mrs[ST_FAST].range;
	const struct rkp_st_list list = { .ranges = range, .count = 1 };

	*range = (struct rkp_st_range){ st->mrs[ST_REMOTE].range.offset + offset, FAST_LENGTH };
	rkp_st_call(st, map_mr, ST_FAST, &list, rkp_page_size());
	return rkp_st_reg_wr(st, ST_FAST);
}

static struct rkp_st_wr *invalidate_wr(struct rkp_st *st, enum rkp_st_op op)
{
	struct rkp_st_wr *wr = rkp_st_wr(st, op, 0, 0, op == ST_SEND_INV ? ST_LENGTH : 0);

	wr->rkey = st->mrs[ST_FAST].rkey;
	return wr;
}

static void run_at_responder(struct rkp_st *st, struct rkp_st_wr *wr)
{
	rkp_st_complete(st, rkp_st_post(st, ST_B, wr));
}

/* Its source differs from that of the WRs before it. */
static struct rkp_st_wr *fast_wr(struct rkp_st *st, enum rkp_st_op op, u64 offset, u32 length)
{
	const struct rkp_st_mr *mr = &st->mrs[ST_FAST];
	struct rkp_st_wr *wr = rkp_st_wr(st, op, st->nr_wrs % 256, 0, length);

	wr->remote_addr = mr->iova + offset;
	wr->rkey = mr->rkey;
	wr->remote_range.offset = mr->range.offset + offset;
	return wr;
}

static void register_and_write(struct rkp_st *st)
{
	setup_fast_mr(st, FAST_PAGES, false);
	run_at_responder(st, map_part(st, FAST_OFFSET));
	rkp_st_transfer(st, fast_wr(st, ST_WRITE, 0, FAST_LENGTH));
	rkp_st_check_buffer(st);
}

static void refuse_write(struct rkp_st *st, struct rkp_st_wr *wr)
{
	rkp_st_refuse(st, wr, BIT(ST_REM_ACCESS_ERR));
}

static void past_the_end(struct rkp_st *st)
{
	register_and_write(st);
	refuse_write(st, fast_wr(st, ST_WRITE, FAST_LENGTH, 1));
}

static void invalidate(struct rkp_st *st)
{
	register_and_write(st);
	if (st->c->op == ST_LOCAL_INV)
		run_at_responder(st, invalidate_wr(st, ST_LOCAL_INV));
	else
		rkp_st_transfer(st, invalidate_wr(st, ST_SEND_INV));
	rkp_st_step(st, "after the invalidation");
	refuse_write(st, fast_wr(st, ST_WRITE, 0, ST_LENGTH));
}

static void invalidated_key(struct rkp_st *st)
{
	register_and_write(st);
	rkp_st_expect_eq(st, "after a plain send the flag WITH_INV", false, st->wc.with_inv);
	rkp_st_transfer(st, invalidate_wr(st, ST_SEND_INV));
	rkp_st_expect_eq(st, "the flag WITH_INV", true, st->wc.with_inv);
	rkp_st_expect_eq(st, "the invalidated key", st->mrs[ST_FAST].rkey, st->wc.invalidated_rkey);
}

/* The message may be in place before its key is looked at. */
static void invalidate_wrong_key(struct rkp_st *st)
{
	struct rkp_st_wr *send, *recv;

	register_and_write(st);
	send = invalidate_wr(st, ST_SEND_INV);
	send->rkey ^= 0x80;
	recv = rkp_st_post(st, ST_B, rkp_st_recv_for(st, send));
	rkp_st_post(st, ST_A, send);
	rkp_st_await_wc(st, recv, 0);
	rkp_st_accept(st, recv->remote_range.offset, send->length);
}

static void read_with_invalidate(struct rkp_st *st)
{
	const struct rkp_st_mr *mr = &st->mrs[ST_FAST];
	struct rkp_st_wr *wr;

	register_and_write(st);
	wr = rkp_st_wr(st, ST_READ_INV, 0, 0, ST_LENGTH);
	wr->sge = (struct rkp_st_sge){ mr->iova, wr->length, mr->lkey };
	wr->local_range.offset = mr->range.offset;
	rkp_st_transfer(st, wr);
	rkp_st_step(st, "after the invalidation");
	refuse_write(st, fast_wr(st, ST_WRITE, 0, ST_LENGTH));
}

static void register_again(struct rkp_st *st)
{
	run_at_responder(st, invalidate_wr(st, ST_LOCAL_INV));
	run_at_responder(st, map_part(st, FAST_OFFSET));
}

static void old_key(struct rkp_st *st)
{
	struct rkp_st_wr *wr;

	register_and_write(st);
	wr = fast_wr(st, ST_WRITE, 0, ST_LENGTH);
	register_again(st);
	rkp_st_step(st, "with the old key");
	refuse_write(st, wr);
}

static void new_rights(struct rkp_st *st)
{
	register_and_write(st);
	st->mrs[ST_FAST].access &= ~ST_REMOTE_WRITE;
	register_again(st);
	rkp_st_transfer(st, fast_wr(st, ST_READ, 0, ST_LENGTH));
	rkp_st_step(st, "without REMOTE_WRITE");
	refuse_write(st, fast_wr(st, ST_WRITE, 0, ST_LENGTH));
}

/* As in rdma_rw, an unsignaled invalidation is posted together with the next registration. */
static void reuse(struct rkp_st *st)
{
	register_and_write(st);
	for (u32 i = 1; i <= REUSES; i++) {
		struct rkp_st_wr *wr = invalidate_wr(st, ST_LOCAL_INV);

		rkp_st_step(st, "in registration %u", i + 1);
		wr->flags = 0;
		wr->next = map_part(st, 2500 * i);
		rkp_st_post(st, ST_B, wr);
		rkp_st_complete(st, wr->next);
		rkp_st_transfer(st, fast_wr(st, ST_WRITE, 0, FAST_LENGTH));
		rkp_st_check_buffer(st);
	}
}

static void use_at_once(struct rkp_st *st)
{
	const struct rkp_st_mr *mr = &st->mrs[ST_FAST];
	struct rkp_st_wr *reg, *send, *recv;

	setup_fast_mr(st, FAST_PAGES, false);
	reg = map_part(st, 2 * FAST_LENGTH);
	reg->flags = 0;
	send = rkp_st_wr(st, ST_SEND, 0, 0, FAST_LENGTH);
	send->sge = (struct rkp_st_sge){ mr->iova, send->length, mr->lkey };
	send->local_range = mr->range;
	reg->next = send;
	recv = rkp_st_post(st, ST_B, rkp_st_recv_for(st, send));
	rkp_st_post(st, ST_A, reg);
	rkp_st_complete(st, send);
	rkp_st_receive(st, recv, send);
}

static void chosen_iova(struct rkp_st *st)
{
	struct rkp_st_mr *mr = &st->mrs[ST_REMOTE];

	mr->iova = SZ_1G + mr->range.offset % rkp_page_size();
	rkp_st_setup(st);
	rkp_st_transfer(st, rkp_st_wr(st, ST_WRITE, 0, 0, mr->range.length));
}

static void dma_lkey(struct rkp_st *st)
{
	struct rkp_st_wr *send, *recv;

	rkp_st_setup(st);
	send = rkp_st_wr(st, ST_SEND, 0, 0, 2 * st->dev.mtu + 1);
	send->sge.addr = st->dma + send->local_range.offset;
	send->sge.lkey = st->dma_lkey;
	recv = rkp_st_recv_for(st, send);
	recv->sge.addr = st->dma + recv->remote_range.offset;
	recv->sge.lkey = st->dma_lkey;
	rkp_st_post(st, ST_B, recv);
	rkp_st_complete(st, rkp_st_post(st, ST_A, send));
	rkp_st_receive(st, recv, send);
}

/* Checks that ib_map_mr_sg() has mapped @least ranges or more, and registers those. */
static void register_list(struct rkp_st *st, struct rkp_st_list *list, int mapped, u32 least)
{
	u64 length = 0;

	rkp_st_check_call(st, "map_mr", mapped);
	if (!rkp_st_expect(st, mapped >= (int)least && mapped <= (int)list->count,
			   "%u to %u entries to be mapped, got %d", least, list->count, mapped))
		return;
	list->count = mapped;
	for (u32 i = 0; i < list->count; i++)
		length += list->ranges[i].length;
	rkp_st_expect_eq(st, "an MR of length", length - list->skip, st->mrs[ST_FAST].length);
	run_at_responder(st, rkp_st_reg_wr(st, ST_FAST));
}

/* Writes and then reads @length bytes from @offset of the MR that has @list. */
static void use_list(struct rkp_st *st, struct rkp_st_list list, u64 offset, u32 length)
{
	static const enum rkp_st_op ops[] = { ST_WRITE, ST_READ };
	u64 skip = offset + list.skip;

	if (!rkp_st_running(st))
		return;
	for (; skip >= list.ranges->length; list.ranges++, list.count--)
		skip -= list.ranges->length;
	list.skip = skip;
	for (u32 i = 0; i < ARRAY_SIZE(ops); i++) {
		struct rkp_st_wr *wr = fast_wr(st, ops[i], offset, length);

		wr->remote = list;
		rkp_st_transfer(st, wr);
		rkp_st_check_buffer(st);
	}
}

static void map_and_use(struct rkp_st *st, struct rkp_st_list list, u32 least)
{
	register_list(st, &list, rkp_st_try(st, map_mr, ST_FAST, &list, rkp_page_size()), least);
	use_list(st, list, 0, st->mrs[ST_FAST].length);
}

/* Returns four pages that are in no order. The first starts late, and the last ends early. */
static struct rkp_st_list scattered_pages(struct rkp_st *st)
{
	const u32 page = rkp_page_size();

	st->ranges[0] = (struct rkp_st_range){ (FREE_PAGE + 4) * page + 1000, page - 1000 };
	st->ranges[1] = (struct rkp_st_range){ (FREE_PAGE + 2) * page, page };
	st->ranges[2] = (struct rkp_st_range){ (FREE_PAGE + 6) * page, page };
	st->ranges[3] = (struct rkp_st_range){ FREE_PAGE * page, 500 };
	return (struct rkp_st_list){ .ranges = st->ranges, .count = 4 };
}

static void page_list(struct rkp_st *st)
{
	struct rkp_st_list list = scattered_pages(st);

	list.skip = st->c->arg;
	setup_fast_mr(st, FAST_PAGES, false);
	map_and_use(st, list, list.count);
}

/* A driver may map across the gap if the MR then works. With SG_GAPS it must. */
static void gap(struct rkp_st *st)
{
	struct rkp_st_list list = scattered_pages(st);
	bool gaps = st->c->arg;

	rkp_st_require(st, !gaps || st->dev.sg_gaps, "the device has no SG_GAPS registration");
	st->ranges[1].length -= 300;
	setup_fast_mr(st, FAST_PAGES, gaps);
	map_and_use(st, list, gaps ? list.count : 2);
}

/* ib_alloc_mr() forbids such a list, so to refuse it is right too. */
static void long_list(struct rkp_st *st)
{
	struct rkp_st_list list = scattered_pages(st);
	int mapped;

	setup_fast_mr(st, 2, false);
	mapped = rkp_st_try(st, map_mr, ST_FAST, &list, rkp_page_size());
	if (mapped < 0)
		return;
	register_list(st, &list, mapped, 2);
	use_list(st, list, 0, st->mrs[ST_FAST].length);
}

/* If the buffer holds two pages of this size, they are swapped. Else the MR is part of one. */
static void use_page_size(struct rkp_st *st, u32 size)
{
	struct rkp_st_list list = { .ranges = st->ranges, .count = 1 };
	u32 whole = rkp_st_buffer_size(), offset = 0;

	rkp_st_step(st, "with pages of %u KiB", size / SZ_1K);
	st->ranges[0] = st->mrs[ST_REMOTE].range;
	if (2 * size <= whole && !(st->dma & (size - 1))) {
		st->ranges[0] = (struct rkp_st_range){ whole - size, size };
		st->ranges[1] = (struct rkp_st_range){ whole - 2 * size, size };
		list.count = 2;
		offset = size - FAST_LENGTH / 2;
	}
	register_list(st, &list, rkp_st_try(st, map_mr, ST_FAST, &list, size), list.count);
	use_list(st, list, offset, FAST_LENGTH);
	run_at_responder(st, invalidate_wr(st, ST_LOCAL_INV));
}

static void page_sizes(struct rkp_st *st)
{
	setup_fast_mr(st, FAST_PAGES, false);
	for (u32 size = SZ_4K; size <= MAX_PAGE_SIZE; size *= 2)
		if (st->dev.page_sizes & size)
			use_page_size(st, size);
}

/* The list repeats two pages, and only its last entry has a third. */
static void longest_list(struct rkp_st *st)
{
	u32 count = min(st->dev.max_mr_pages, MAX_MR_PAGES), page = rkp_page_size();
	struct rkp_st_range *ranges = rkp_calloc(count, sizeof(*ranges));
	struct rkp_st_list list = { .ranges = ranges, .count = count };

	if (!ranges) {
		rkp_st_check_create(st, "allocating the list", -ENOMEM);
		return;
	}
	for (u32 i = 0; i < count; i++) {
		u32 index = FREE_PAGE + (i + 1 == count ? 4 : i % 2 * 2);

		ranges[i] = (struct rkp_st_range){ index * page, page };
	}
	rkp_st_step(st, "with %u pages", count);
	setup_fast_mr(st, count, false);
	register_list(st, &list, rkp_st_try(st, map_mr, ST_FAST, &list, page), count);
	use_list(st, list, (u64)count * page - page - ST_LENGTH, page + ST_LENGTH);
	rkp_free(ranges);
}

/* clang-format off */
#define EXTENSIONS ST_VERBS_H("IB_DEVICE_MEM_MGT_EXTENSIONS")
#define MAP_MR_SG ST_CORE("ib_map_mr_sg()", "verbs.c")
#define NEW_KEY ST_VERBS_H("ib_update_fast_reg_key()")

const struct rkp_st_case rkp_st_mr_cases[] = {
	ST_CASE("mr.iova", chosen_iova, "ibv_reg_mr(3)",
		"an MR is reached at the address that it was given"),
	ST_CASE("mr.dma_lkey", dma_lkey, ST_CORE("__ib_alloc_pd()", "verbs.c"),
		"a PD's local_dma_lkey reaches any mapped memory", .needs = ST_KERNEL),

	ST_CASE("reg.basic", register_and_write, EXTENSIONS,
		"a WR registers memory, which a peer then reaches", .needs = ST_INVALIDATE),
	ST_CASE("reg.length", past_the_end, MAP_MR_SG,
		"a registration ends at its last byte, even within a page", .needs = ST_INVALIDATE),
	ST_CASE("reg.old_key", old_key, NEW_KEY,
		"after a registration with a new key, the old key reaches nothing",
		.needs = ST_INVALIDATE),
	ST_CASE("reg.new_rights", new_rights, ST_VERBS_H("struct ib_reg_wr"),
		"each registration has its own rights", .needs = ST_INVALIDATE),
	ST_CASE("reg.reuse", reuse, NEW_KEY,
		"an MR can be invalidated and registered again in one post, for other memory",
		.needs = ST_INVALIDATE),
	ST_CASE("reg.use_at_once", use_at_once, ST_CORE("rdma_rw_ctx_post()", "rw.c"),
		"the WR after a registration may use its key", .needs = ST_KERNEL),
	ST_CASE("reg.pages", page_list, MAP_MR_SG,
		"the pages may be in any order, the first may start late and the last end early",
		.needs = ST_KERNEL),
	ST_CASE("reg.sg_offset", page_list, MAP_MR_SG,
		"the MR starts sg_offset bytes into the list", .arg = 123, .needs = ST_KERNEL),
	ST_CASE("reg.page_sizes", page_sizes, MAP_MR_SG,
		"each size in page_size_cap can be the MR's page size", .needs = ST_KERNEL),
	ST_CASE("reg.gap", gap, MAP_MR_SG,
		"a list is mapped up to its first gap, and the count and the length say how far",
		.needs = ST_KERNEL),
	ST_CASE("reg.sg_gaps", gap, MAP_MR_SG, "an MR of type SG_GAPS maps any list", .arg = true,
		.needs = ST_KERNEL),
	ST_CASE("reg.long_list", long_list, MAP_MR_SG,
		"of a list that is too long for the MR, only what fits is said to be mapped",
		.needs = ST_KERNEL),
	ST_CASE("reg.max_pages", longest_list, ST_VERBS_H("max_fast_reg_page_list_len"),
		"an MR can have as many pages as the device advertises", .needs = ST_KERNEL),

	ST_CASE("invalidate.local", invalidate, "ibv_wr_post(3)",
		"after a local invalidation, the key reaches nothing", .op = ST_LOCAL_INV,
		.needs = ST_INVALIDATE),
	ST_CASE("invalidate.send", invalidate, "ibv_wr_post(3)",
		"a send with invalidate has ended the key when its receive completes",
		.op = ST_SEND_INV, .needs = ST_INVALIDATE),
	ST_CASE("invalidate.send_wc", invalidated_key, "ibv_poll_cq(3)",
		"the WC of a send with invalidate, and of no other, has WITH_INV and the key",
		.needs = ST_INVALIDATE),
	ST_CASE("invalidate.wrong_key", invalidate_wrong_key, "ibv_wr_post(3)",
		"a send with invalidate fails if no MR has its exact key", .needs = ST_INVALIDATE),
	ST_CASE("invalidate.read", read_with_invalidate, EXTENSIONS,
		"on iWARP, a read with invalidate ends the key of its sink",
		.needs = ST_KERNEL | ST_IWARP),
	{},
};
