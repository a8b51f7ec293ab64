// SPDX-License-Identifier: GPL-2.0
/* The RDMA core's CQs: pools, vectors, moderation and teardown. Also the local DMA lkey. */
#include "spec_cases.h"

#define POOLED(mode) .poll = POLL(mode), .cq.cq_pool = 1
#define MODERATION(kind) .cq.cq_moderation = RDMAKPERF_MODERATION_##kind
#define SENDS (ONLY(SEND_LAT) | ONLY(SEND_BW))

static const struct spec_case specs[] = {
	{ "direct", SENDS | ONLY(READ_BW) | ONLY(IO_RW_BW), { .poll = POLL(DIRECT), .verify = 1 } },
	{ "pooled", SENDS | ONLY(IO_RW_BW), { POOLED(SOFTIRQ), .verify = 1, .qps = 2 } },
	{ "pooled, with an SRQ", ONLY(IO_WRITE_BW), { POOLED(WORKQUEUE), .io.srq = 1 } },
	{ "DMA lkey",
	  SENDS | ONLY(WRITE_BW) | ONLY(READ_BW) | ONLY(FADD_BW) | ONLY(TAG_BW) | ONLY(STREAM_BW),
	  { DMA_LKEY, .verify = 1 } },
	{ "DMA lkey, with shared slots", SENDS | ONLY(READ_BW), { DMA_LKEY, .size = SZ_4K } },
	{ "DMA lkey on UD", SENDS, { DMA_LKEY, .poll = POLL(SOFTIRQ), .conn.connection = UD } },
	{ "as NVMe-oF", IOS | MIXED_IOS, { DMA_LKEY, POOLED(SOFTIRQ), .verify = 1 } },
};

SPEC_CASES_PARAM(specs);

static void runs(struct kunit *test)
{
	fixture_expect_success(spec_case_run(test, specs));
}

static struct fixture *run(struct kunit *test, const struct rkp_spec *changes)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx, changes);
	fixture_run(fx);
	fixture_expect_success(fx);
	return fx;
}

static void sends_need_no_fast_registration(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct ib_device_attr *attrs = &fx->mock->ib.attrs;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(SEND_BW), .verify = 1 });
	fx->spec.queue.inline_size = 0;
	attrs->device_cap_flags &= ~IB_DEVICE_MEM_MGT_EXTENSIONS;
	attrs->max_fast_reg_page_list_len = 0;
	KUNIT_EXPECT_EQ(test, fixture_open(fx, 0), -EOPNOTSUPP);
	fx->spec.lkey = RDMAKPERF_LKEY_DMA;
	fixture_run(fx);
	attrs->device_cap_flags |= IB_DEVICE_MEM_MGT_EXTENSIONS;
	attrs->max_fast_reg_page_list_len = MOCK_MAX_PAGES;

	fixture_expect_success(fx);
	KUNIT_EXPECT_EQ(test, fx->mock->log.from[MOCK_IB_A].registrations, 0);
	KUNIT_EXPECT_GE(test, fx->mock->log.pages, NR_WARMUP + NR_MEASURED);
}

static void reads_that_share_a_slot_are_not_mapped_each(struct kunit *test)
{
	struct rkp_spec spec = { .test = TEST(READ_BW), DMA_LKEY, .size = 8, .queue.tx_depth = 8 };
	static const struct rkp_caps no_caps;

	for (spec.queue.post_list = 1; spec.queue.post_list <= 2; spec.queue.post_list++) {
		struct fixture *fx = test->priv;
		struct rkp_setup setup;

		fixture_configure(fx, &spec);
		fx->spec.verify = 0;
		rkp_setup_init(&setup, &fx->spec, 0, &no_caps);
		KUNIT_EXPECT_GE(test, setup.areas[RKP_SINK].slots, spec.queue.tx_depth);
		KUNIT_EXPECT_EQ(test, setup.areas[RKP_SINK].per_wr, spec.queue.post_list == 1);
	}
}

static void the_vector_follows_the_cpu(struct kunit *test)
{
	struct fixture *fx = run(test, &(struct rkp_spec){ .poll = POLL(EVENT) });
	const struct rkp_counters *counters = &fx->ends[0].status.counters;

	KUNIT_EXPECT_EQ(test, counters->comp_vector - 1, fx->ends[0].place.cpu % MOCK_NR_VECTORS);
}

static void a_forced_vector_and_its_handler_are_reported(struct kunit *test)
{
	struct fixture *fx = run(test, &(struct rkp_spec){ .poll = POLL(SOFTIRQ),
							   .cq.force_comp_vector = 1,
							   .cq.comp_vector = MOCK_NR_VECTORS - 1 });
	const struct rkp_counters *counters = &fx->ends[0].status.counters;

	KUNIT_EXPECT_EQ(test, counters->comp_vector - 1, MOCK_NR_VECTORS - 1);
	KUNIT_EXPECT_GE(test, counters->events, NR_MEASURED);
	KUNIT_EXPECT_EQ(test, counters->handler_cpu - 1 == fx->ends[0].place.cpu,
			counters->local_events > counters->events / 2);
}

static void a_fixed_moderation_replaces_the_adaptive_one(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->mock->ib.use_cq_dim = true;
	fixture_configure(fx, &(struct rkp_spec){ .poll = POLL(SOFTIRQ),
						  .iterations = 300,
						  MODERATION(FIXED),
						  .cq.cq_moderation_count = 7,
						  .cq.cq_moderation_us = 9 });
	fixture_run(fx);
	fx->mock->ib.use_cq_dim = false;
	fixture_expect_success(fx);
	KUNIT_EXPECT_EQ(test, fx->mock->log.moderation_count, 7);
	KUNIT_EXPECT_EQ(test, fx->mock->log.moderation_us, 9);
}

static void adaptive_moderation_needs_the_device(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .poll = POLL(SOFTIRQ), MODERATION(ADAPTIVE) });
	KUNIT_EXPECT_EQ(test, fixture_open(fx, 0), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, fx->why.attr, SPEC(CQ_MODERATION));
	fx->mock->ib.use_cq_dim = true;
	fixture_run(fx);
	fx->mock->ib.use_cq_dim = false;
	fixture_expect_success(fx);
}

static const struct rkp_spec hanging[] = {
	{ .test = TEST(IO_RW_BW), .poll = POLL(SOFTIRQ), .qps = 3 },
	{ .test = TEST(IO_RW_BW), .poll = POLL(DIRECT), .io.srq = 1 },
	{ .test = TEST(IO_RW_BW), POOLED(SOFTIRQ), DMA_LKEY },
	{ .test = TEST(SEND_BW), POOLED(WORKQUEUE), DMA_LKEY },
};

KUNIT_ARRAY_PARAM(hanging, hanging, NULL);

/* No marker of the drain ever completes. The fixture finds what is left mapped or allocated. */
static void teardown_ends_on_a_hung_device(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx, test->param_value);
	fx->spec.iterations = U32_MAX;
	fixture_start_all(fx);
	EVENTUALLY(test, READ_ONCE(fx->mock->log.from[MOCK_IB_A].requests) > 50);
	WRITE_ONCE(fx->mock->script.frozen, true);
	for (u32 rank = 0; rank < 2; rank++)
		fixture_shorten_timeout(fx, rank);
	for (u32 rank = 0; rank < 2; rank++) {
		fixture_wait(fx, rank, STATE(STOPPED));
		fixture_expect_error(fx, rank, CAUSE(STALLED));
	}
	/* rdma_rw needs the QP to unmap a transfer, so that cannot wait until the QP is gone. */
	if (test_is_in(&fx->spec, MIXED_IOS))
		fx->expected_rules = fx->mock->log.violations & BIT_ULL(MOCK_IN_USE);
}

static void each_step_of_the_set_up_is_timed(struct kunit *test)
{
	const struct rkp_counters *counters =
		&run(test, &(struct rkp_spec){})->ends[0].status.counters;

	KUNIT_EXPECT_GT(test, counters->open_ns, 0);
	KUNIT_EXPECT_GT(test, counters->connect_ns, 0);
	KUNIT_EXPECT_GT(test, counters->memory_ns, 0);
	KUNIT_EXPECT_GT(test, counters->close_ns, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(runs, specs_gen_params),
	KUNIT_CASE(sends_need_no_fast_registration),
	KUNIT_CASE(reads_that_share_a_slot_are_not_mapped_each),
	KUNIT_CASE(the_vector_follows_the_cpu),
	KUNIT_CASE(a_forced_vector_and_its_handler_are_reported),
	KUNIT_CASE(a_fixed_moderation_replaces_the_adaptive_one),
	KUNIT_CASE(adaptive_moderation_needs_the_device),
	KUNIT_CASE_PARAM(teardown_ends_on_a_hung_device, hanging_gen_params),
	KUNIT_CASE(each_step_of_the_set_up_is_timed),
	{},
};

FIXTURE_SUITE(rkp_core_cq, cases);
