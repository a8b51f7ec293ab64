// SPDX-License-Identifier: GPL-2.0
/* The mock itself: a rule that cannot trip would prove nothing about the module. */
#include <kunit/test.h>

#include "bench.h"

#define SENDER (&bench->sides[0])
#define RECEIVER (&bench->sides[1])

static void do_nothing(struct bench *bench)
{
}

/* What is spoiled before the bench is built. */

static void use_uc(struct bench *bench)
{
	bench->type = IB_QPT_UC;
}

static void use_ud(struct bench *bench)
{
	bench->type = IB_QPT_UD;
}

static void stop_at_rtr(struct bench *bench)
{
	bench->last_state = IB_QPS_RTR;
}

static void stay_in_reset(struct bench *bench)
{
	bench->last_state = IB_QPS_RESET;
}

static void map_source_to_device(struct bench *bench)
{
	SENDER->direction = DMA_TO_DEVICE;
}

static void map_sink_to_device(struct bench *bench)
{
	RECEIVER->direction = DMA_TO_DEVICE;
}

static void grant_no_rights(struct bench *bench)
{
	RECEIVER->access = 0;
}

static void keep_the_source_private(struct bench *bench)
{
	SENDER->access = IB_ACCESS_LOCAL_WRITE;
}

static void close_the_qp(struct bench *bench)
{
	RECEIVER->attr.qp_access_flags = 0;
}

static void shrink_the_cq(struct bench *bench)
{
	bench->cq_size = 1;
}

static void allow_lists(struct bench *bench)
{
	bench->max_sge = MOCK_MAX_SGE;
}

static void open_only_the_qp_to_atomics(struct bench *bench)
{
	RECEIVER->attr.qp_access_flags |= IB_ACCESS_REMOTE_ATOMIC;
}

static void open_only_the_mr_to_atomics(struct bench *bench)
{
	RECEIVER->access |= IB_ACCESS_REMOTE_ATOMIC;
}

static void allow_atomics(struct bench *bench)
{
	open_only_the_qp_to_atomics(bench);
	open_only_the_mr_to_atomics(bench);
}

static void remove_atomics(struct bench *bench)
{
	mock_remove_atomics(bench->mock);
}

static void ask_for_missing_atomics(struct bench *bench)
{
	remove_atomics(bench);
	allow_atomics(bench);
}

static void leave_the_mac_out(struct bench *bench)
{
	int index = mock_roce_gid_index(bench->mock, IB_GID_TYPE_ROCE_UDP_ENCAP);
	union ib_gid gid = mock_ib_gid(MOCK_IB_B, 0);

	bench_aim(bench, MOCK_ROCE, MOCK_ROCE);
	for (int i = 0; i < 2; i++)
		rdma_ah_set_grh(&bench->sides[i].attr.ah_attr, &gid, 0, index, 1, 0);
}

static void leave_the_ahs_mac_out(struct bench *bench)
{
	use_ud(bench);
	leave_the_mac_out(bench);
}

static void guess_the_mac(struct bench *bench)
{
	leave_the_mac_out(bench);
	SENDER->attr.ah_attr.roce.dmac[5] = 1;
	RECEIVER->attr.ah_attr.roce.dmac[5] = 1;
}

static void mistake_the_lid(struct bench *bench)
{
	rdma_ah_set_dlid(&SENDER->attr.ah_attr, mock_lid(MOCK_IB_A));
}

static void mistake_the_pkey(struct bench *bench)
{
	bench_aim(bench, MOCK_IB_A, MOCK_IB_SWAPPED);
}

static void mistake_the_psn(struct bench *bench)
{
	SENDER->attr.sq_psn = 1;
}

static void leave_the_subnet(struct bench *bench)
{
	bench_aim(bench, MOCK_IB_A, MOCK_IB_FAR);
}

static void add_a_grh(struct bench *bench)
{
	union ib_gid gid = mock_ib_gid(MOCK_IB_B, 0);

	rdma_ah_set_grh(&SENDER->attr.ah_attr, &gid, 0, 0, 1, 0);
}

/* What is done on it. */

static int write_it(struct bench *bench)
{
	bench->wr.opcode = IB_WR_RDMA_WRITE;
	return bench_exchange(bench);
}

static int read_it(struct bench *bench)
{
	bench->wr.opcode = IB_WR_RDMA_READ;
	return bench_exchange(bench);
}

static int send_inline(struct bench *bench)
{
	bench->wr.send_flags |= IB_SEND_INLINE;
	return bench_exchange(bench);
}

static int unmap_the_source(struct bench *bench)
{
	ib_dma_unmap_single(&bench->mock->ib, SENDER->dma, PAGE_SIZE, SENDER->direction);
	SENDER->dma = 0;
	return 0;
}

static int send_unmapped(struct bench *bench)
{
	return unmap_the_source(bench) ?: bench_exchange(bench);
}

static int unmap_in_flight(struct bench *bench)
{
	SENDER->sge.lkey = bench->pd->local_dma_lkey;
	return bench_post(bench) ?: unmap_the_source(bench);
}

static int send_physical(struct bench *bench)
{
	SENDER->sge.addr = virt_to_phys(SENDER->cpu);
	SENDER->sge.lkey = bench->pd->local_dma_lkey;
	return bench_exchange(bench);
}

static int send_unsynced(struct bench *bench)
{
	SENDER->cpu[0] = 1;
	return bench_exchange(bench);
}

static int sync_too_much(struct bench *bench)
{
	ib_dma_sync_single_for_cpu(&bench->mock->ib, SENDER->dma + 1, PAGE_SIZE, DMA_BIDIRECTIONAL);
	return 0;
}

static int sync_the_wrong_way(struct bench *bench)
{
	ib_dma_sync_single_for_cpu(&bench->mock->ib, SENDER->dma, 1, DMA_FROM_DEVICE);
	return 0;
}

static int send_cpu_address(struct bench *bench)
{
	SENDER->sge.addr = (uintptr_t)SENDER->cpu;
	return bench_exchange(bench);
}

static int inline_too_much(struct bench *bench)
{
	SENDER->sge.addr = (uintptr_t)SENDER->cpu;
	SENDER->sge.length++;
	return send_inline(bench);
}

static int read_inline(struct bench *bench)
{
	bench->wr.opcode = IB_WR_RDMA_READ;
	return send_inline(bench);
}

static int use_wrong_lkey(struct bench *bench)
{
	SENDER->sge.lkey++;
	return bench_exchange(bench);
}

static int use_wrong_rkey(struct bench *bench)
{
	bench->rdma.rkey++;
	return write_it(bench);
}

static int invalidate(struct bench *bench, enum ib_wr_opcode opcode, u32 key)
{
	bench->wr.opcode = opcode;
	bench->wr.ex.invalidate_rkey = key;
	return bench_exchange(bench);
}

static int unmap_invalidated(struct bench *bench)
{
	return invalidate(bench, IB_WR_LOCAL_INV, SENDER->mr->rkey) ?: unmap_the_source(bench);
}

static int invalidate_wrong_key(struct bench *bench)
{
	return invalidate(bench, IB_WR_LOCAL_INV, SENDER->mr->rkey + 1);
}

static int write_invalidated(struct bench *bench)
{
	return invalidate(bench, IB_WR_SEND_WITH_INV, RECEIVER->mr->rkey) ?: write_it(bench);
}

static int write_past_the_end(struct bench *bench)
{
	bench->rdma.remote_addr += PAGE_SIZE - BENCH_LENGTH + 1;
	return write_it(bench);
}

static int send_before_the_start(struct bench *bench)
{
	SENDER->sge.addr--;
	return bench_exchange(bench);
}

static int ask_for_many_pages(struct bench *bench)
{
	return PTR_ERR_OR_ZERO(ib_alloc_mr(bench->pd, IB_MR_TYPE_MEM_REG, MOCK_MAX_PAGES + 1));
}

static int ask_for_odd_pages(struct bench *bench)
{
	struct scatterlist entry;

	sg_init_one(&entry, SENDER->cpu, PAGE_SIZE);
	return ib_map_mr_sg(SENDER->mr, &entry, 1, NULL, 2 * PAGE_SIZE);
}

static int register_memory(struct bench *bench)
{
	return bench_register(bench, SENDER);
}

static int repeat(struct bench *bench, int (*action)(struct bench *bench), int times)
{
	int ret = 0;

	while (!ret && times--)
		ret = action(bench);
	return ret;
}

/* The writes are long done, but no completion has said so. */
static int never_signal(struct bench *bench)
{
	bench->wr.opcode = IB_WR_RDMA_WRITE;
	bench->wr.send_flags = 0;
	if (repeat(bench, bench_post, BENCH_DEPTH) || bench_await(bench) != -ETIMEDOUT)
		return 0;
	return bench_post(bench);
}

static int overfill_receives(struct bench *bench)
{
	return repeat(bench, bench_receive, BENCH_DEPTH) ? 0 : bench_receive(bench);
}

static int send_unexpected(struct bench *bench)
{
	return bench_post(bench) ?: bench_await(bench);
}

static int write_unexpected(struct bench *bench)
{
	bench->wr.opcode = IB_WR_RDMA_WRITE_WITH_IMM;
	return send_unexpected(bench);
}

static int receive_too_little(struct bench *bench)
{
	RECEIVER->sge.length--;
	return bench_exchange(bench);
}

static int exceed_the_mtu(struct bench *bench)
{
	SENDER->sge.length = MOCK_MTU + 1;
	return bench_post(bench);
}

static int use_wrong_qkey(struct bench *bench)
{
	bench->ud.remote_qkey++;
	return bench_exchange(bench);
}

static int skip_to_rts(struct bench *bench)
{
	return ib_modify_qp(SENDER->qp, &(struct ib_qp_attr){ .qp_state = IB_QPS_RTS },
			    IB_QP_STATE);
}

static int use_list(struct bench *bench, u32 count, u32 length)
{
	struct ib_sge entries[MOCK_MAX_SGE + 1];

	for (u32 i = 0; i < count; i++)
		entries[i] = (struct ib_sge){ SENDER->dma + i * length, length, SENDER->sge.lkey };
	bench->wr.sg_list = entries;
	bench->wr.num_sge = count;
	return bench_exchange(bench);
}

static int gather_the_most(struct bench *bench)
{
	return use_list(bench, MOCK_MAX_SGE, 1);
}

static int gather_one_more(struct bench *bench)
{
	return use_list(bench, MOCK_MAX_SGE + 1, 1);
}

static int gather_empty_entries(struct bench *bench)
{
	return use_list(bench, 2, 0);
}

static int read_into_a_long_list(struct bench *bench)
{
	bench->wr.opcode = IB_WR_RDMA_READ;
	return use_list(bench, MOCK_MAX_READ_SGE + 1, 1);
}

static int receive_into_a_list(struct bench *bench)
{
	struct ib_sge entries[] = { RECEIVER->sge, RECEIVER->sge };
	struct ib_recv_wr request = { .sg_list = entries, .num_sge = ARRAY_SIZE(entries) };

	return ib_post_recv(RECEIVER->qp, &request, NULL);
}

static int add(struct bench *bench, u32 length, u32 remote_offset)
{
	bench->wr.opcode = IB_WR_ATOMIC_FETCH_AND_ADD;
	bench->atomic.remote_addr = RECEIVER->dma + remote_offset;
	bench->atomic.rkey = RECEIVER->sge.lkey;
	SENDER->sge.length = length;
	return bench_exchange(bench);
}

static int add_to_a_word(struct bench *bench)
{
	return add(bench, 8, 0);
}

static int add_to_half_a_word(struct bench *bench)
{
	return add(bench, 4, 0);
}

static int add_across_words(struct bench *bench)
{
	return add(bench, 8, 4);
}

static int fetch_across_words(struct bench *bench)
{
	SENDER->sge.addr += 4;
	return add_to_a_word(bench);
}

struct violation {
	const char *name;
	void (*arrange)(struct bench *bench);
	int (*act)(struct bench *bench);
	enum mock_rule rule;
	int result;
};

#define VIOLATION(arrange, act, rule, result)                         \
	{                                                             \
#arrange ", " #act, arrange, act, MOCK_##rule, result \
	}

static const struct violation violations[] = {
	VIOLATION(do_nothing, bench_exchange, OBEYED, 0),
	VIOLATION(do_nothing, read_it, OBEYED, 0),
	VIOLATION(use_ud, bench_exchange, OBEYED, 0),
	VIOLATION(do_nothing, unmap_invalidated, OBEYED, 0),
	VIOLATION(do_nothing, unmap_the_source, IN_USE, 0),
	VIOLATION(keep_the_source_private, unmap_in_flight, IN_USE, 0),
	VIOLATION(keep_the_source_private, send_unmapped, UNMAPPED, IB_WC_LOC_PROT_ERR),
	VIOLATION(do_nothing, send_physical, UNMAPPED, IB_WC_LOC_PROT_ERR),
	VIOLATION(do_nothing, sync_too_much, UNMAPPED, 0),
	VIOLATION(map_source_to_device, send_unsynced, UNSYNCED, 0),
	VIOLATION(map_sink_to_device, write_it, DIRECTION, IB_WC_REM_ACCESS_ERR),
	VIOLATION(do_nothing, sync_the_wrong_way, DIRECTION, 0),
	VIOLATION(do_nothing, send_cpu_address, CPU_ADDRESS, IB_WC_LOC_PROT_ERR),
	VIOLATION(do_nothing, send_inline, INLINE_ADDRESS, -EINVAL),
	VIOLATION(do_nothing, inline_too_much, INLINE_USE, -EINVAL),
	VIOLATION(do_nothing, read_inline, INLINE_USE, -EINVAL),
	VIOLATION(do_nothing, use_wrong_lkey, KEY, IB_WC_LOC_PROT_ERR),
	VIOLATION(do_nothing, use_wrong_rkey, KEY, IB_WC_REM_ACCESS_ERR),
	VIOLATION(do_nothing, invalidate_wrong_key, KEY, IB_WC_MW_BIND_ERR),
	VIOLATION(do_nothing, write_invalidated, KEY, IB_WC_REM_ACCESS_ERR),
	VIOLATION(grant_no_rights, bench_exchange, ACCESS, IB_WC_REM_OP_ERR),
	VIOLATION(grant_no_rights, write_it, ACCESS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(grant_no_rights, read_it, ACCESS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(close_the_qp, write_it, ACCESS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(do_nothing, write_past_the_end, BOUNDS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(do_nothing, send_before_the_start, BOUNDS, IB_WC_LOC_PROT_ERR),
	VIOLATION(do_nothing, ask_for_many_pages, PAGE_LIST, -EINVAL),
	VIOLATION(do_nothing, ask_for_odd_pages, PAGE_SIZE, -EINVAL),
	VIOLATION(do_nothing, register_memory, REGISTERED_TWICE, IB_WC_MW_BIND_ERR),
	VIOLATION(do_nothing, never_signal, SEND_OVERFLOW, -ENOMEM),
	VIOLATION(do_nothing, overfill_receives, RECV_OVERFLOW, -ENOMEM),
	VIOLATION(shrink_the_cq, bench_exchange, CQ_OVERRUN, -ETIMEDOUT),
	VIOLATION(do_nothing, send_unexpected, NO_RECEIVE, IB_WC_RNR_RETRY_EXC_ERR),
	VIOLATION(do_nothing, write_unexpected, NO_RECEIVE, IB_WC_RNR_RETRY_EXC_ERR),
	VIOLATION(use_ud, send_unexpected, NO_RECEIVE, 0),
	VIOLATION(do_nothing, receive_too_little, TOO_LONG, IB_WC_REM_INV_REQ_ERR),
	VIOLATION(use_ud, receive_too_little, TOO_LONG, 0),
	VIOLATION(use_ud, exceed_the_mtu, TOO_LONG, -EINVAL),
	VIOLATION(allow_lists, gather_the_most, OBEYED, 0),
	VIOLATION(allow_lists, receive_into_a_list, OBEYED, 0),
	VIOLATION(do_nothing, gather_the_most, LIST, -EINVAL),
	VIOLATION(do_nothing, receive_into_a_list, LIST, -EINVAL),
	VIOLATION(allow_lists, gather_one_more, LIST, -EINVAL),
	VIOLATION(allow_lists, gather_empty_entries, LIST, -EINVAL),
	VIOLATION(allow_lists, read_into_a_long_list, LIST, -EINVAL),
	VIOLATION(allow_atomics, add_to_a_word, OBEYED, 0),
	VIOLATION(allow_atomics, add_to_half_a_word, ALIGNMENT, -EINVAL),
	VIOLATION(allow_atomics, fetch_across_words, ALIGNMENT, -EINVAL),
	VIOLATION(allow_atomics, add_across_words, ALIGNMENT, IB_WC_REM_INV_REQ_ERR),
	VIOLATION(open_only_the_qp_to_atomics, add_to_a_word, ACCESS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(open_only_the_mr_to_atomics, add_to_a_word, ACCESS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(ask_for_missing_atomics, add_to_a_word, ACCESS, IB_WC_MW_BIND_ERR),
	VIOLATION(remove_atomics, add_to_a_word, OPCODE, -EINVAL),
	VIOLATION(use_uc, add_to_a_word, OPCODE, -EINVAL),
	VIOLATION(use_uc, register_memory, OPCODE, -EINVAL),
	VIOLATION(use_ud, register_memory, OPCODE, -EINVAL),
	VIOLATION(use_uc, read_it, OPCODE, -EINVAL),
	VIOLATION(use_ud, write_it, OPCODE, -EINVAL),
	VIOLATION(stop_at_rtr, bench_post, NOT_RTS, -EINVAL),
	VIOLATION(stop_at_rtr, bench_receive, NOT_RTS, -EINVAL),
	VIOLATION(stay_in_reset, skip_to_rts, TRANSITION, -EINVAL),
	VIOLATION(leave_the_mac_out, bench_exchange, MAC, -EINVAL),
	VIOLATION(leave_the_ahs_mac_out, bench_exchange, MAC, -EINVAL),
	VIOLATION(guess_the_mac, bench_exchange, MAC, IB_WC_RETRY_EXC_ERR),
	VIOLATION(mistake_the_lid, bench_exchange, LID, IB_WC_RETRY_EXC_ERR),
	VIOLATION(mistake_the_pkey, bench_exchange, PKEY, IB_WC_RETRY_EXC_ERR),
	VIOLATION(use_ud, use_wrong_qkey, QKEY, 0),
	VIOLATION(mistake_the_psn, bench_exchange, PSN, IB_WC_RETRY_EXC_ERR),
	VIOLATION(leave_the_subnet, bench_exchange, GRH, IB_WC_RETRY_EXC_ERR),
	VIOLATION(add_a_grh, bench_exchange, NEEDLESS_GRH, IB_WC_RETRY_EXC_ERR),
};

KUNIT_ARRAY_PARAM_DESC(violation, violations, name);

static void each_violation_trips_its_rule(struct kunit *test)
{
	const struct violation *violation = test->param_value;
	struct bench *bench = test->priv;

	violation->arrange(bench);
	KUNIT_EXPECT_EQ(test, bench_up(bench) ?: violation->act(bench), violation->result);
	KUNIT_EXPECT_EQ(test, bench->mock->log.broken,
			violation->rule ? BIT_ULL(violation->rule) : 0);
}

static void each_rule_has_a_violation(struct kunit *test)
{
	u64 rules = BIT_ULL(MOCK_LEAK);

	for (int i = 0; i < ARRAY_SIZE(violations); i++)
		rules |= BIT_ULL(violations[i].rule);
	KUNIT_EXPECT_EQ(test, rules, BIT_ULL(MOCK_NR_RULES) - 1);
}

static void objects_and_mappings_are_leaks(struct kunit *test)
{
	struct bench *bench = test->priv;
	struct ib_device *ib = &bench->mock->ib;
	struct ib_pd *pd = ib_alloc_pd(ib, 0);
	u64 dma;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pd);
	KUNIT_EXPECT_EQ(test, mock_audit(bench->mock), BIT_ULL(MOCK_LEAK));
	ib_dealloc_pd(pd);
	KUNIT_EXPECT_EQ(test, mock_audit(bench->mock), 0);

	dma = ib_dma_map_single(ib, bench, sizeof(*bench), DMA_TO_DEVICE);
	KUNIT_EXPECT_EQ(test, mock_audit(bench->mock), BIT_ULL(MOCK_LEAK));
	ib_dma_unmap_single(ib, dma, sizeof(*bench), DMA_TO_DEVICE);
	KUNIT_EXPECT_EQ(test, mock_audit(bench->mock), 0);
}

static void only_synced_bytes_get_through(struct kunit *test)
{
	struct bench *bench = test->priv;
	struct ib_device *ib = &bench->mock->ib;

	KUNIT_ASSERT_EQ(test, bench_up(bench), 0);
	memset(SENDER->cpu, 7, BENCH_LENGTH);
	ib_dma_sync_single_for_device(ib, SENDER->dma, 2, DMA_BIDIRECTIONAL);
	KUNIT_ASSERT_EQ(test, bench_exchange(bench), 0);
	KUNIT_EXPECT_EQ(test, RECEIVER->cpu[1], 0);
	ib_dma_sync_single_for_cpu(ib, RECEIVER->dma, BENCH_LENGTH, DMA_BIDIRECTIONAL);
	KUNIT_EXPECT_EQ(test, RECEIVER->cpu[1], 7);
	KUNIT_EXPECT_EQ(test, RECEIVER->cpu[2], 0);
}

static struct mock *mock;

static int create_mock(struct kunit_suite *suite)
{
	mock = mock_create("rkpbench", MOCK_ROCE);
	return mock ? 0 : -ENODEV;
}

static void destroy_mock(struct kunit_suite *suite)
{
	mock_destroy(mock);
}

static int create_bench(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct bench), GFP_KERNEL);
	if (!test->priv)
		return -ENOMEM;
	mock_reset(mock, test->param_index);
	bench_init(test->priv, mock);
	return 0;
}

static void destroy_bench(struct kunit *test)
{
	if (test->priv)
		bench_down(test->priv);
	KUNIT_EXPECT_EQ(test, mock->objects, 0);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(each_violation_trips_its_rule,
						      violation_gen_params),
				     KUNIT_CASE(each_rule_has_a_violation),
				     KUNIT_CASE(objects_and_mappings_are_leaks),
				     KUNIT_CASE(only_synced_bytes_get_through),
				     {} };

static struct kunit_suite suite = {
	.name = "rkp_mock",
	.suite_init = create_mock,
	.suite_exit = destroy_mock,
	.init = create_bench,
	.exit = destroy_bench,
	.test_cases = cases,
};

kunit_test_suite(suite);
