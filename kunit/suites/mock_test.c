// SPDX-License-Identifier: GPL-2.0
/* The mock itself: a rule that cannot be violated would prove nothing about the module. */
#include <kunit/test.h>

#include "qp_pair.h"

#define SENDER (&pair->sides[0])
#define RECEIVER (&pair->sides[1])

static void do_nothing(struct qp_pair *pair)
{
}

/* These change the pair before it is created. */

static void use_uc(struct qp_pair *pair)
{
	pair->type = IB_QPT_UC;
}

static void use_ud(struct qp_pair *pair)
{
	pair->type = IB_QPT_UD;
}

static void stop_at_rtr(struct qp_pair *pair)
{
	pair->last_state = IB_QPS_RTR;
}

static void stay_in_reset(struct qp_pair *pair)
{
	pair->last_state = IB_QPS_RESET;
}

static void map_source_to_device(struct qp_pair *pair)
{
	SENDER->direction = DMA_TO_DEVICE;
}

static void map_sink_to_device(struct qp_pair *pair)
{
	RECEIVER->direction = DMA_TO_DEVICE;
}

static void mr_without_access(struct qp_pair *pair)
{
	RECEIVER->access = 0;
}

static void source_without_remote_access(struct qp_pair *pair)
{
	SENDER->access = IB_ACCESS_LOCAL_WRITE;
}

static void qp_without_access(struct qp_pair *pair)
{
	RECEIVER->attr.qp_access_flags = 0;
}

static void shrink_the_cq(struct qp_pair *pair)
{
	pair->cq_size = 1;
}

static void allow_max_sge(struct qp_pair *pair)
{
	pair->max_sge = MOCK_MAX_SGE;
}

static void atomics_on_qp_only(struct qp_pair *pair)
{
	RECEIVER->attr.qp_access_flags |= IB_ACCESS_REMOTE_ATOMIC;
}

static void atomics_on_mr_only(struct qp_pair *pair)
{
	RECEIVER->access |= IB_ACCESS_REMOTE_ATOMIC;
}

static void allow_atomics(struct qp_pair *pair)
{
	atomics_on_qp_only(pair);
	atomics_on_mr_only(pair);
}

static void remove_atomics(struct qp_pair *pair)
{
	mock_remove_atomics(pair->mock);
}

static void ask_for_missing_atomics(struct qp_pair *pair)
{
	remove_atomics(pair);
	allow_atomics(pair);
}

static void zero_dmac(struct qp_pair *pair)
{
	int index = mock_roce_gid_index(pair->mock, IB_GID_TYPE_ROCE_UDP_ENCAP);
	union ib_gid gid = mock_ib_gid(MOCK_IB_B, 0);

	qp_pair_set_ports(pair, MOCK_ROCE, MOCK_ROCE);
	for (int i = 0; i < 2; i++)
		rdma_ah_set_grh(&pair->sides[i].attr.ah_attr, &gid, 0, index, 1, 0);
}

static void zero_dmac_in_ah(struct qp_pair *pair)
{
	use_ud(pair);
	zero_dmac(pair);
}

static void wrong_dmac(struct qp_pair *pair)
{
	zero_dmac(pair);
	SENDER->attr.ah_attr.roce.dmac[5] = 1;
	RECEIVER->attr.ah_attr.roce.dmac[5] = 1;
}

static void wrong_lid(struct qp_pair *pair)
{
	rdma_ah_set_dlid(&SENDER->attr.ah_attr, mock_lid(MOCK_IB_A));
}

static void wrong_pkey(struct qp_pair *pair)
{
	qp_pair_set_ports(pair, MOCK_IB_A, MOCK_IB_SWAPPED);
}

static void wrong_psn(struct qp_pair *pair)
{
	SENDER->attr.sq_psn = 1;
}

static void other_subnet_without_grh(struct qp_pair *pair)
{
	qp_pair_set_ports(pair, MOCK_IB_A, MOCK_IB_FAR);
}

static void add_a_grh(struct qp_pair *pair)
{
	union ib_gid gid = mock_ib_gid(MOCK_IB_B, 0);

	rdma_ah_set_grh(&SENDER->attr.ah_attr, &gid, 0, 0, 1, 0);
}

/* These act on the connected pair. */

static int rdma_write(struct qp_pair *pair)
{
	pair->wr.opcode = IB_WR_RDMA_WRITE;
	return qp_pair_exchange(pair);
}

static int rdma_read(struct qp_pair *pair)
{
	pair->wr.opcode = IB_WR_RDMA_READ;
	return qp_pair_exchange(pair);
}

static int send_inline(struct qp_pair *pair)
{
	pair->wr.send_flags |= IB_SEND_INLINE;
	return qp_pair_exchange(pair);
}

static int unmap_the_source(struct qp_pair *pair)
{
	ib_dma_unmap_single(&pair->mock->ib, SENDER->dma, PAGE_SIZE, SENDER->direction);
	SENDER->dma = 0;
	return 0;
}

static int send_unmapped(struct qp_pair *pair)
{
	int ret = unmap_the_source(pair);

	if (ret)
		return ret;
	return qp_pair_exchange(pair);
}

static int unmap_in_flight(struct qp_pair *pair)
{
	SENDER->sge.lkey = pair->pd->local_dma_lkey;
	if (qp_pair_post_send(pair))
		return -EIO;
	return unmap_the_source(pair);
}

static int send_physical(struct qp_pair *pair)
{
	SENDER->sge.addr = virt_to_phys(SENDER->cpu);
	SENDER->sge.lkey = pair->pd->local_dma_lkey;
	return qp_pair_exchange(pair);
}

static int send_unsynced(struct qp_pair *pair)
{
	SENDER->cpu[0] = 1;
	return qp_pair_exchange(pair);
}

static int sync_too_much(struct qp_pair *pair)
{
	ib_dma_sync_single_for_cpu(&pair->mock->ib, SENDER->dma + 1, PAGE_SIZE, DMA_BIDIRECTIONAL);
	return 0;
}

static int sync_the_wrong_way(struct qp_pair *pair)
{
	ib_dma_sync_single_for_cpu(&pair->mock->ib, SENDER->dma, 1, DMA_FROM_DEVICE);
	return 0;
}

static int send_cpu_address(struct qp_pair *pair)
{
	SENDER->sge.addr = (uintptr_t)SENDER->cpu;
	return qp_pair_exchange(pair);
}

static int inline_too_much(struct qp_pair *pair)
{
	SENDER->sge.addr = (uintptr_t)SENDER->cpu;
	SENDER->sge.length++;
	return send_inline(pair);
}

static int read_inline(struct qp_pair *pair)
{
	pair->wr.opcode = IB_WR_RDMA_READ;
	return send_inline(pair);
}

static int use_wrong_lkey(struct qp_pair *pair)
{
	SENDER->sge.lkey++;
	return qp_pair_exchange(pair);
}

static int use_wrong_rkey(struct qp_pair *pair)
{
	pair->rdma.rkey++;
	return rdma_write(pair);
}

static int invalidate(struct qp_pair *pair, enum ib_wr_opcode opcode, u32 key)
{
	pair->wr.opcode = opcode;
	pair->wr.ex.invalidate_rkey = key;
	return qp_pair_exchange(pair);
}

static int unmap_invalidated(struct qp_pair *pair)
{
	int ret = invalidate(pair, IB_WR_LOCAL_INV, SENDER->mr->rkey);

	if (ret)
		return ret;
	return unmap_the_source(pair);
}

static int invalidate_wrong_key(struct qp_pair *pair)
{
	return invalidate(pair, IB_WR_LOCAL_INV, SENDER->mr->rkey + 1);
}

static int write_invalidated(struct qp_pair *pair)
{
	int ret = invalidate(pair, IB_WR_SEND_WITH_INV, RECEIVER->mr->rkey);

	if (ret)
		return ret;
	return rdma_write(pair);
}

static int write_past_the_end(struct qp_pair *pair)
{
	pair->rdma.remote_addr += PAGE_SIZE - QP_PAIR_LENGTH + 1;
	return rdma_write(pair);
}

static int send_before_the_start(struct qp_pair *pair)
{
	SENDER->sge.addr--;
	return qp_pair_exchange(pair);
}

static int too_many_mr_pages(struct qp_pair *pair)
{
	return PTR_ERR_OR_ZERO(ib_alloc_mr(pair->pd, IB_MR_TYPE_MEM_REG, MOCK_MAX_PAGES + 1));
}

static int unsupported_page_size(struct qp_pair *pair)
{
	struct scatterlist entry;

	sg_init_one(&entry, SENDER->cpu, PAGE_SIZE);
	return ib_map_mr_sg(SENDER->mr, &entry, 1, NULL, 2 * PAGE_SIZE);
}

static int map_in_softirq_on_hns(struct qp_pair *pair)
{
	struct scatterlist entry;
	int ret;

	pair->mock->personality = &mock_hns;
	sg_init_one(&entry, SENDER->cpu, PAGE_SIZE);
	sg_dma_len(&entry) = PAGE_SIZE;
	local_bh_disable();
	ret = ib_map_mr_sg(SENDER->mr, &entry, 1, NULL, PAGE_SIZE);
	local_bh_enable();
	return ret;
}

static int register_memory(struct qp_pair *pair)
{
	return qp_pair_register(pair, SENDER);
}

static int repeat(struct qp_pair *pair, int (*action)(struct qp_pair *pair), int times)
{
	int ret = 0;

	while (!ret && times--)
		ret = action(pair);
	return ret;
}

/* The writes have executed, but without a completion their slots are not free. */
static int never_signal(struct qp_pair *pair)
{
	pair->wr.opcode = IB_WR_RDMA_WRITE;
	pair->wr.send_flags = 0;
	if (repeat(pair, qp_pair_post_send, QP_PAIR_DEPTH) || qp_pair_wait_send(pair) != -ETIMEDOUT)
		return 0;
	return qp_pair_post_send(pair);
}

static int overfill_receives(struct qp_pair *pair)
{
	return repeat(pair, qp_pair_post_recv, QP_PAIR_DEPTH) ? 0 : qp_pair_post_recv(pair);
}

static int send_without_recv(struct qp_pair *pair)
{
	int ret = qp_pair_post_send(pair);

	if (ret)
		return ret;
	return qp_pair_wait_send(pair);
}

static int write_imm_without_recv(struct qp_pair *pair)
{
	pair->wr.opcode = IB_WR_RDMA_WRITE_WITH_IMM;
	return send_without_recv(pair);
}

static int short_recv(struct qp_pair *pair)
{
	RECEIVER->sge.length--;
	return qp_pair_exchange(pair);
}

static int exceed_the_mtu(struct qp_pair *pair)
{
	SENDER->sge.length = MOCK_MTU + 1;
	return qp_pair_post_send(pair);
}

static int use_wrong_qkey(struct qp_pair *pair)
{
	pair->ud.remote_qkey++;
	return qp_pair_exchange(pair);
}

static int skip_to_rts(struct qp_pair *pair)
{
	return ib_modify_qp(SENDER->qp, &(struct ib_qp_attr){ .qp_state = IB_QPS_RTS },
			    IB_QP_STATE);
}

static int send_sges(struct qp_pair *pair, u32 count, u32 length)
{
	struct ib_sge entries[MOCK_MAX_SGE + 1];

	for (u32 i = 0; i < count; i++)
		entries[i] = (struct ib_sge){ SENDER->dma + i * length, length, SENDER->sge.lkey };
	pair->wr.sg_list = entries;
	pair->wr.num_sge = count;
	return qp_pair_exchange(pair);
}

static int send_max_sge(struct qp_pair *pair)
{
	return send_sges(pair, MOCK_MAX_SGE, 1);
}

static int send_too_many_sges(struct qp_pair *pair)
{
	return send_sges(pair, MOCK_MAX_SGE + 1, 1);
}

static int send_empty_sges(struct qp_pair *pair)
{
	return send_sges(pair, 2, 0);
}

static int read_too_many_sges(struct qp_pair *pair)
{
	pair->wr.opcode = IB_WR_RDMA_READ;
	return send_sges(pair, MOCK_MAX_READ_SGE + 1, 1);
}

static int recv_two_sges(struct qp_pair *pair)
{
	struct ib_sge entries[] = { RECEIVER->sge, RECEIVER->sge };
	struct ib_recv_wr request = { .sg_list = entries, .num_sge = ARRAY_SIZE(entries) };

	return ib_post_recv(RECEIVER->qp, &request, NULL);
}

static int add(struct qp_pair *pair, u32 length, u32 remote_offset)
{
	pair->wr.opcode = IB_WR_ATOMIC_FETCH_AND_ADD;
	pair->atomic.remote_addr = RECEIVER->dma + remote_offset;
	pair->atomic.rkey = RECEIVER->sge.lkey;
	SENDER->sge.length = length;
	return qp_pair_exchange(pair);
}

static int fetch_add(struct qp_pair *pair)
{
	return add(pair, 8, 0);
}

static int fetch_add_4_bytes(struct qp_pair *pair)
{
	return add(pair, 4, 0);
}

static int fetch_add_misaligned_remote(struct qp_pair *pair)
{
	return add(pair, 8, 4);
}

static int fetch_add_misaligned_local(struct qp_pair *pair)
{
	SENDER->sge.addr += 4;
	return fetch_add(pair);
}

struct violation {
	const char *name;
	void (*arrange)(struct qp_pair *pair);
	int (*act)(struct qp_pair *pair);
	enum mock_rule rule;
	int result;
};

#define VIOLATION(arrange, act, rule, result) \
	{ #arrange ", " #act, arrange, act, MOCK_##rule, result }

static const struct violation violations[] = {
	VIOLATION(do_nothing, qp_pair_exchange, OK, 0),
	VIOLATION(do_nothing, rdma_read, OK, 0),
	VIOLATION(use_ud, qp_pair_exchange, OK, 0),
	VIOLATION(do_nothing, unmap_invalidated, OK, 0),
	VIOLATION(do_nothing, unmap_the_source, IN_USE, 0),
	VIOLATION(source_without_remote_access, unmap_in_flight, IN_USE, 0),
	VIOLATION(source_without_remote_access, send_unmapped, UNMAPPED, IB_WC_LOC_PROT_ERR),
	VIOLATION(do_nothing, send_physical, UNMAPPED, IB_WC_LOC_PROT_ERR),
	VIOLATION(do_nothing, sync_too_much, UNMAPPED, 0),
	VIOLATION(map_source_to_device, send_unsynced, UNSYNCED, 0),
	VIOLATION(map_sink_to_device, rdma_write, DIRECTION, IB_WC_REM_ACCESS_ERR),
	VIOLATION(do_nothing, sync_the_wrong_way, DIRECTION, 0),
	VIOLATION(do_nothing, send_cpu_address, CPU_ADDRESS, IB_WC_LOC_PROT_ERR),
	VIOLATION(do_nothing, send_inline, INLINE_ADDRESS, -EINVAL),
	VIOLATION(do_nothing, inline_too_much, INLINE_USE, -EINVAL),
	VIOLATION(do_nothing, read_inline, INLINE_USE, -EINVAL),
	VIOLATION(do_nothing, use_wrong_lkey, KEY, IB_WC_LOC_PROT_ERR),
	VIOLATION(do_nothing, use_wrong_rkey, KEY, IB_WC_REM_ACCESS_ERR),
	VIOLATION(do_nothing, invalidate_wrong_key, KEY, IB_WC_MW_BIND_ERR),
	VIOLATION(do_nothing, write_invalidated, KEY, IB_WC_REM_ACCESS_ERR),
	VIOLATION(mr_without_access, qp_pair_exchange, ACCESS, IB_WC_REM_OP_ERR),
	VIOLATION(mr_without_access, rdma_write, ACCESS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(mr_without_access, rdma_read, ACCESS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(qp_without_access, rdma_write, ACCESS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(do_nothing, write_past_the_end, BOUNDS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(do_nothing, send_before_the_start, BOUNDS, IB_WC_LOC_PROT_ERR),
	VIOLATION(do_nothing, too_many_mr_pages, PAGE_LIST, -EINVAL),
	VIOLATION(do_nothing, unsupported_page_size, PAGE_SIZE, -EINVAL),
	VIOLATION(do_nothing, map_in_softirq_on_hns, SLEEPS, 1),
	VIOLATION(do_nothing, register_memory, REGISTERED_TWICE, IB_WC_MW_BIND_ERR),
	VIOLATION(do_nothing, never_signal, SEND_OVERFLOW, -ENOMEM),
	VIOLATION(do_nothing, overfill_receives, RECV_OVERFLOW, -ENOMEM),
	VIOLATION(shrink_the_cq, qp_pair_exchange, CQ_OVERRUN, -ETIMEDOUT),
	VIOLATION(do_nothing, send_without_recv, NO_RECEIVE, IB_WC_RNR_RETRY_EXC_ERR),
	VIOLATION(do_nothing, write_imm_without_recv, NO_RECEIVE, IB_WC_RNR_RETRY_EXC_ERR),
	VIOLATION(use_ud, send_without_recv, NO_RECEIVE, 0),
	VIOLATION(do_nothing, short_recv, TOO_LONG, IB_WC_REM_INV_REQ_ERR),
	VIOLATION(use_ud, short_recv, TOO_LONG, 0),
	VIOLATION(use_ud, exceed_the_mtu, TOO_LONG, -EINVAL),
	VIOLATION(allow_max_sge, send_max_sge, OK, 0),
	VIOLATION(allow_max_sge, recv_two_sges, OK, 0),
	VIOLATION(do_nothing, send_max_sge, SGL, -EINVAL),
	VIOLATION(do_nothing, recv_two_sges, SGL, -EINVAL),
	VIOLATION(allow_max_sge, send_too_many_sges, SGL, -EINVAL),
	VIOLATION(allow_max_sge, send_empty_sges, SGL, -EINVAL),
	VIOLATION(allow_max_sge, read_too_many_sges, SGL, -EINVAL),
	VIOLATION(allow_atomics, fetch_add, OK, 0),
	VIOLATION(allow_atomics, fetch_add_4_bytes, ALIGNMENT, -EINVAL),
	VIOLATION(allow_atomics, fetch_add_misaligned_local, ALIGNMENT, -EINVAL),
	VIOLATION(allow_atomics, fetch_add_misaligned_remote, ALIGNMENT, IB_WC_REM_INV_REQ_ERR),
	VIOLATION(atomics_on_qp_only, fetch_add, ACCESS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(atomics_on_mr_only, fetch_add, ACCESS, IB_WC_REM_ACCESS_ERR),
	VIOLATION(ask_for_missing_atomics, fetch_add, ACCESS, IB_WC_MW_BIND_ERR),
	VIOLATION(remove_atomics, fetch_add, OPCODE, -EINVAL),
	VIOLATION(use_uc, fetch_add, OPCODE, -EINVAL),
	VIOLATION(use_uc, register_memory, OPCODE, -EINVAL),
	VIOLATION(use_ud, register_memory, OPCODE, -EINVAL),
	VIOLATION(use_uc, rdma_read, OPCODE, -EINVAL),
	VIOLATION(use_ud, rdma_write, OPCODE, -EINVAL),
	VIOLATION(stop_at_rtr, qp_pair_post_send, NOT_RTS, -EINVAL),
	VIOLATION(stop_at_rtr, qp_pair_post_recv, NOT_RTS, -EINVAL),
	VIOLATION(stay_in_reset, skip_to_rts, TRANSITION, -EINVAL),
	VIOLATION(zero_dmac, qp_pair_exchange, MAC, -EINVAL),
	VIOLATION(zero_dmac_in_ah, qp_pair_exchange, MAC, -EINVAL),
	VIOLATION(wrong_dmac, qp_pair_exchange, MAC, IB_WC_RETRY_EXC_ERR),
	VIOLATION(wrong_lid, qp_pair_exchange, LID, IB_WC_RETRY_EXC_ERR),
	VIOLATION(wrong_pkey, qp_pair_exchange, PKEY, IB_WC_RETRY_EXC_ERR),
	VIOLATION(use_ud, use_wrong_qkey, QKEY, 0),
	VIOLATION(wrong_psn, qp_pair_exchange, PSN, IB_WC_RETRY_EXC_ERR),
	VIOLATION(other_subnet_without_grh, qp_pair_exchange, GRH, IB_WC_RETRY_EXC_ERR),
	VIOLATION(add_a_grh, qp_pair_exchange, NEEDLESS_GRH, IB_WC_RETRY_EXC_ERR),
};

KUNIT_ARRAY_PARAM_DESC(violation, violations, name);

static void each_violation_is_detected(struct kunit *test)
{
	const struct violation *violation = test->param_value;
	struct qp_pair *pair = test->priv;
	int ret;

	violation->arrange(pair);
	ret = qp_pair_create(pair);
	if (!ret)
		ret = violation->act(pair);
	KUNIT_EXPECT_EQ(test, ret, violation->result);
	KUNIT_EXPECT_EQ(test, pair->mock->log.violations,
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
	struct qp_pair *pair = test->priv;
	struct ib_device *ib = &pair->mock->ib;
	struct ib_pd *pd = ib_alloc_pd(ib, 0);
	u64 dma;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pd);
	KUNIT_EXPECT_EQ(test, mock_audit(pair->mock), BIT_ULL(MOCK_LEAK));
	ib_dealloc_pd(pd);
	KUNIT_EXPECT_EQ(test, mock_audit(pair->mock), 0);

	dma = ib_dma_map_single(ib, pair, sizeof(*pair), DMA_TO_DEVICE);
	KUNIT_EXPECT_EQ(test, mock_audit(pair->mock), BIT_ULL(MOCK_LEAK));
	ib_dma_unmap_single(ib, dma, sizeof(*pair), DMA_TO_DEVICE);
	KUNIT_EXPECT_EQ(test, mock_audit(pair->mock), 0);
}

static void dma_sees_only_synced_bytes(struct kunit *test)
{
	struct qp_pair *pair = test->priv;
	struct ib_device *ib = &pair->mock->ib;

	KUNIT_ASSERT_EQ(test, qp_pair_create(pair), 0);
	memset(SENDER->cpu, 7, QP_PAIR_LENGTH);
	ib_dma_sync_single_for_device(ib, SENDER->dma, 2, DMA_BIDIRECTIONAL);
	KUNIT_ASSERT_EQ(test, qp_pair_exchange(pair), 0);
	KUNIT_EXPECT_EQ(test, RECEIVER->cpu[1], 0);
	ib_dma_sync_single_for_cpu(ib, RECEIVER->dma, QP_PAIR_LENGTH, DMA_BIDIRECTIONAL);
	KUNIT_EXPECT_EQ(test, RECEIVER->cpu[1], 7);
	KUNIT_EXPECT_EQ(test, RECEIVER->cpu[2], 0);
}

static struct mock *mock;

static int create_mock(struct kunit_suite *suite)
{
	mock = mock_create("rkppair", MOCK_ROCE);
	return mock ? 0 : -ENODEV;
}

static void destroy_mock(struct kunit_suite *suite)
{
	mock_destroy(mock);
}

static int init_pair(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct qp_pair), GFP_KERNEL);
	if (!test->priv)
		return -ENOMEM;
	mock_reset(mock, test->param_index);
	qp_pair_init(test->priv, mock);
	return 0;
}

static void exit_pair(struct kunit *test)
{
	if (test->priv)
		qp_pair_destroy(test->priv);
	KUNIT_EXPECT_EQ(test, mock->objects, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(each_violation_is_detected, violation_gen_params),
	KUNIT_CASE(each_rule_has_a_violation),
	KUNIT_CASE(objects_and_mappings_are_leaks),
	KUNIT_CASE(dma_sees_only_synced_bytes),
	{},
};

static struct kunit_suite suite = {
	.name = "rkp_mock",
	.suite_init = create_mock,
	.suite_exit = destroy_mock,
	.init = init_pair,
	.exit = exit_pair,
	.test_cases = cases,
};

kunit_test_suite(suite);
