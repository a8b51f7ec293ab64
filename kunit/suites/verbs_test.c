// SPDX-License-Identifier: GPL-2.0
/* The kernel back end's set-up: addresses on InfiniBand and RoCE, memory, and unwinding. */
#include "fixture.h"

static void expect_system_error(struct fixture *fx, u32 rank, enum rdmakperf_step step, int code)
{
	const struct rkp_error *error;

	fixture_wait(fx, rank, STATE(STOPPED));
	error = fixture_expect_error(fx, rank, CAUSE(SYSTEM));
	KUNIT_EXPECT_EQ(fx->test, error->step, step);
	KUNIT_EXPECT_EQ(fx->test, error->code, code);
}

struct route {
	const char *name;
	u32 connection;
	struct rkp_place peer; /* rank 0 has the same GID index */
	bool grh[2];
};

static const struct route routes[] = {
	{ "by LID", 0, { .port = MOCK_IB_B } },
	{ "by LID, UD", UD, { .port = MOCK_IB_B } },
	{ "P_Key at another index", 0, { .port = MOCK_IB_SWAPPED, .pkey_index = 1 } },
	{ "second GID", UC, { .port = MOCK_IB_B, .gid_index = 1 }, { true, true } },
	{ "other subnet", 0, { .port = MOCK_IB_FAR }, { true, true } },
	{ "other subnet, UD", UD, { .port = MOCK_IB_FAR }, { true, true } },
	{ "port that requires a GRH", 0, { .port = MOCK_IB_VIRTUAL }, { false, true } },
};

KUNIT_ARRAY_PARAM_DESC(route, routes, name);

static void infiniband(struct kunit *test)
{
	const struct route *route = test->param_value;
	struct fixture *fx = test->priv;

	fx->spec.conn.connection = route->connection;
	fx->ends[0].place.gid_index = route->peer.gid_index;
	fx->ends[1].place.gid_index = route->peer.gid_index;
	fx->ends[1].place.pkey_index = route->peer.pkey_index;
	fx->ends[1].place.port = route->peer.port;
	fixture_run(fx);
	fixture_expect_success(fx);
	for (u32 rank = 0; rank < 2; rank++) {
		const struct mock_traffic *traffic = &fx->mock->log.from[fx->ends[rank].place.port];

		KUNIT_EXPECT_EQ(test, traffic->routed, route->grh[rank] ? traffic->requests : 0);
	}
}

static void different_partitions(struct kunit *test)
{
	struct fixture *fx = test->priv;
	const struct rkp_error *error;

	fx->ends[0].place.pkey_index = 1;
	fx->expected_rules = BIT_ULL(MOCK_PKEY);
	fixture_run(fx);
	error = fixture_expect_error(fx, 0, CAUSE(COMPLETION));
	KUNIT_EXPECT_EQ(test, error->step, STEP(GREET));
	KUNIT_EXPECT_EQ(test, error->code, IB_WC_RETRY_EXC_ERR);
}

struct roce {
	const char *name;
	enum ib_gid_type type;
	struct rkp_spec changes;
};

static const struct roce roce_cases[] = {
	{ "v1", IB_GID_TYPE_ROCE, { .test = TEST(READ_BW) } },
	{ "v2", IB_GID_TYPE_ROCE_UDP_ENCAP, { .test = TEST(WRITE_IMM_BW), .qps = 2 } },
	{ "v2 UC", IB_GID_TYPE_ROCE_UDP_ENCAP, { .test = TEST(WRITE_LAT), .conn.connection = UC } },
	{ "v2 UD", IB_GID_TYPE_ROCE_UDP_ENCAP, { .test = TEST(SEND_BW), .conn.connection = UD } },
};

KUNIT_ARRAY_PARAM_DESC(roce, roce_cases, name);

static void roce_resolves_the_mac(struct kunit *test)
{
	const struct roce *roce = test->param_value;
	struct fixture *fx = test->priv;

	fixture_use_roce(fx, roce->type);
	fixture_configure(fx, &roce->changes);
	fixture_run(fx);
	fixture_expect_success(fx);
	KUNIT_EXPECT_MEMEQ(test, fx->mock->log.from[MOCK_ROCE].attr.ah_attr.roce.dmac,
			   fx->mock->netdev->dev_addr, ETH_ALEN);
}

static void roce_with_two_address_families(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_use_roce(fx, IB_GID_TYPE_ROCE_UDP_ENCAP);
	fx->ends[1].place.gid_index = mock_roce_gid_index(fx->mock, IB_GID_TYPE_ROCE);
	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(OPEN)));
	fixture_connect(fx, 0);
	expect_system_error(fx, 0, STEP(RESOLVE_ADDRESS), EAFNOSUPPORT);
}

static void parameters_reach_the_qp(struct kunit *test)
{
	const struct rkp_spec changes = { .conn.mtu = 512,
					  .conn.sl = 3,
					  .conn.tclass = 40,
					  .conn.hop_limit = 9,
					  .conn.outs = 4,
					  .conn.qp_timeout = 17 };
	struct fixture *fx = test->priv;
	const struct ib_qp_attr *attr = &fx->mock->log.from[MOCK_IB_A].attr;

	fixture_configure(fx, &changes);
	fx->spec.conn.retry_count = 2;
	fx->ends[1].place.port = MOCK_IB_FAR;
	fixture_run(fx);
	fixture_expect_success(fx);
	KUNIT_EXPECT_EQ(test, attr->path_mtu, IB_MTU_512);
	KUNIT_EXPECT_EQ(test, attr->ah_attr.sl, 3);
	KUNIT_EXPECT_EQ(test, attr->ah_attr.grh.traffic_class, 40);
	KUNIT_EXPECT_EQ(test, attr->ah_attr.grh.hop_limit, 9);
	KUNIT_EXPECT_EQ(test, attr->max_rd_atomic, 4);
	KUNIT_EXPECT_EQ(test, attr->max_dest_rd_atomic, 4);
	KUNIT_EXPECT_EQ(test, attr->timeout, 17);
	KUNIT_EXPECT_EQ(test, attr->retry_cnt, 2);
}

struct port_case {
	const char *name;
	struct rkp_spec changes;
	u32 port;
	u32 gid_index;
	enum rdmakperf_step step;
	int code;
};

static const struct port_case port_cases[] = {
	{ "no such port", {}, MOCK_ROCE + 1, 0, STEP(OPEN_DEVICE), EINVAL },
	{ "GID past the table", {}, MOCK_IB_A, 2, STEP(OPEN_DEVICE), EINVAL },
	{ "empty GID", {}, MOCK_ROCE, 7, STEP(OPEN_DEVICE), ENODATA },
	{ "MTU", { .conn.mtu = 2 * MOCK_MTU }, MOCK_IB_A, 0, STEP(OPEN_DEVICE), EMSGSIZE },
	{ "message", { .size = MOCK_MAX_MESSAGE + 1 }, MOCK_IB_A, 0, STEP(OPEN_DEVICE), EMSGSIZE },
	{ "inline",
	  { .queue.inline_size = MOCK_MAX_INLINE + 1 },
	  MOCK_IB_A,
	  0,
	  STEP(CREATE_QP),
	  EINVAL },
};

KUNIT_ARRAY_PARAM_DESC(port_case, port_cases, name);

static void port_limits_are_enforced(struct kunit *test)
{
	const struct port_case *row = test->param_value;
	struct fixture *fx = test->priv;

	fixture_configure(fx, &row->changes);
	fx->ends[0].place.port = row->port;
	fx->ends[0].place.gid_index = row->gid_index;
	KUNIT_ASSERT_EQ(test, fixture_open(fx, 0), 0);
	expect_system_error(fx, 0, row->step, row->code);
}

/* There is one slot on each of 8 QPs, so the buffers are 8 times the size. */
static void use_large_writes(struct fixture *fx, u32 size)
{
	fixture_configure(fx,
			  &(struct rkp_spec){ .test = TEST(WRITE_BW), .verify = 1, .size = size });
	fx->spec.qps = 8;
	fx->spec.queue.rx_depth = 1;
	fx->spec.iterations = 2;
	fx->spec.warmup = 0;
}

struct paging {
	const char *name;
	u32 size;
	u32 page_size;
};

static const struct paging pagings[] = {
	{ "a full list of small pages", PAGE_SIZE, PAGE_SIZE },
	{ "a byte more", PAGE_SIZE + 1, PAGE_SIZE << 2 },
	{ "a byte more than the next size", (PAGE_SIZE << 2) + 1, PAGE_SIZE << 4 },
	{ "the largest MR", MOCK_MAX_REGION / 8, PAGE_SIZE << 4 },
};

KUNIT_ARRAY_PARAM_DESC(paging, pagings, name);

static void smallest_page_that_fits(struct kunit *test)
{
	const struct paging *paging = test->param_value;
	struct fixture *fx = test->priv;

	use_large_writes(fx, paging->size);
	fixture_run(fx);
	fixture_expect_success(fx);
	KUNIT_EXPECT_EQ(test, fx->ends[1].job->local.region.page_size, paging->page_size);
}

static void buffer_larger_than_one_mr(struct kunit *test)
{
	struct fixture *fx = test->priv;

	use_large_writes(fx, MOCK_MAX_REGION / 8 + 1);
	KUNIT_EXPECT_EQ(test, fixture_open(fx, 0), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, fx->why.attr, RDMAKPERF_A_SPEC_SIZE);
	KUNIT_EXPECT_EQ(test, fx->why.limit, MOCK_MAX_REGION);
}

static void large_pages_at_misaligned_addresses(struct kunit *test)
{
	struct fixture *fx = test->priv;

	use_large_writes(fx, PAGE_SIZE + 1);
	fx->mock->script.misaligned = true;
	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(OPEN)));
	fixture_connect(fx, 0);
	expect_system_error(fx, 0, STEP(REGISTER_MEMORY), ERANGE);
}

static void swiotlb_allows_only_small_pages(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->mock->script.misaligned = true;
	fx->mock->script.max_mapping = SZ_256K;
	use_large_writes(fx, PAGE_SIZE + 1);
	KUNIT_EXPECT_EQ(test, fixture_open(fx, 0), -EOPNOTSUPP);
	use_large_writes(fx, PAGE_SIZE);
	fixture_run(fx);
	fixture_expect_success(fx);
}

static void registration_that_never_completes(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.timeout_ns = 100 * NSEC_PER_MSEC;
	fx->mock->script.frozen = true;
	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(OPEN)));
	fixture_connect(fx, 0);
	expect_system_error(fx, 0, STEP(REGISTER_MEMORY), ETIMEDOUT);
}

static void coherent_memory_is_never_synced(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.verify = 1;
	fx->mock->script.coherent = true;
	fixture_run(fx);
	fixture_expect_success(fx);
	KUNIT_EXPECT_EQ(test, fx->mock->log.syncs, 0);
}

static void only_the_target_advertises_an_rkey(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.test = TEST(WRITE_BW);
	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(READY)));
	KUNIT_EXPECT_EQ(test, fx->ends[0].job->local.region.rkey, 0);
	KUNIT_EXPECT_NE(test, fx->ends[1].job->local.region.rkey, 0);
	KUNIT_EXPECT_EQ(test, fx->ends[1].job->local.region.addr, RKP_IOVA);
}

/* Returns the step that failed, or -1 if there are fewer calls than that. */
static int fail_call(struct fixture *fx, u32 call)
{
	const struct rkp_address address = { .lid = mock_lid(MOCK_IB_B) };
	struct fixture_end *end = &fx->ends[0];
	const u32 qpns[2] = {};

	mock_reset(fx->mock, call);
	mock_limit_read_lists(fx->mock, 1);
	fx->mock->script.failing_call = call;
	KUNIT_ASSERT_EQ(fx->test, fixture_open(fx, 0), 0);
	fixture_wait(fx, 0, STATE(OPEN));
	rkp_job_connect(end->job, &address, qpns);
	fixture_wait(fx, 0, STATE(READY));
	if (end->status.state == STATE(READY))
		return -1;
	KUNIT_EXPECT_EQ(fx->test, fixture_expect_error(fx, 0, CAUSE(SYSTEM))->code, ENOMEM);
	KUNIT_EXPECT_EQ_MSG(fx->test, mock_audit(fx->mock), 0, "call %u", call);
	return end->status.error.step;
}

struct open_case {
	const char *name;
	struct rkp_spec changes;
	u32 rank;
};

/* Together these create every kind of object. */
static const struct open_case open_cases[] = {
	{ "UD", { .conn.connection = UD, .size = MOCK_MTU, .conn.mtu = MOCK_MTU } },
	{ "initiator", { .test = TEST(IO_READ_BW), .queue.tx_depth = 2, .poll = POLL(SOFTIRQ) } },
	{ "target",
	  { .test = TEST(IO_WRITE_LAT), .queue.tx_depth = 1, .io.srq = 1, .poll = POLL(WORKQUEUE) },
	  1 },
};

KUNIT_ARRAY_PARAM_DESC(open_case, open_cases, name);

static void failure_of_each_call_is_unwound(struct kunit *test)
{
	const struct open_case *row = test->param_value;
	struct fixture *fx = test->priv;
	unsigned long steps = 0;
	int step;

	fixture_configure(fx, &row->changes);
	fx->spec.qps = 2;
	fx->ends[0].place.rank = row->rank;
	fx->ends[0].place.gid_index = 1;
	for (u32 call = 1; (step = fail_call(fx, call)) >= 0; call++)
		steps |= BIT(step);
	KUNIT_EXPECT_EQ(test, fx->mock->log.calls + 1, fx->mock->script.failing_call);
	KUNIT_EXPECT_EQ(test, steps,
			BIT(STEP(ALLOC_PD)) | BIT(STEP(CREATE_CQ)) | BIT(STEP(ALLOC_MEMORY)) |
				BIT(STEP(CREATE_QP)) | BIT(STEP(CONNECT)) |
				BIT(STEP(REGISTER_MEMORY)));
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(infiniband, route_gen_params),
	KUNIT_CASE(different_partitions),
	KUNIT_CASE_PARAM(roce_resolves_the_mac, roce_gen_params),
	KUNIT_CASE(roce_with_two_address_families),
	KUNIT_CASE(parameters_reach_the_qp),
	KUNIT_CASE_PARAM(port_limits_are_enforced, port_case_gen_params),
	KUNIT_CASE_PARAM(smallest_page_that_fits, paging_gen_params),
	KUNIT_CASE(buffer_larger_than_one_mr),
	KUNIT_CASE(large_pages_at_misaligned_addresses),
	KUNIT_CASE(swiotlb_allows_only_small_pages),
	KUNIT_CASE(registration_that_never_completes),
	KUNIT_CASE(coherent_memory_is_never_synced),
	KUNIT_CASE(only_the_target_advertises_an_rkey),
	KUNIT_CASE_PARAM(failure_of_each_call_is_unwound, open_case_gen_params),
	{},
};

FIXTURE_SUITE(rkp_verbs, cases);
