// SPDX-License-Identifier: GPL-2.0
/*
 * The module on the mock's imitations of real drivers. Each fault is met twice: under the driver's
 * own id, where its quirk avoids it, and under an id that the table of quirks does not know.
 */
#include <net/ipv6.h>

#include "engine/spec/quirks.h"
#include "fixture.h"

#define IWARP_DEVICE "rkpiwarp"
#define INLINE(bytes) .queue.inline_size = (bytes)

static struct mock *iwarp_mock;

static struct fixture *impersonate(struct kunit *test, const struct mock_personality *as,
				   bool known)
{
	struct fixture *fx = test->priv;

	if (as->link == MOCK_LINK_ROCE)
		fixture_use_roce(fx, IB_GID_TYPE_ROCE_UDP_ENCAP);
	if (as->link == MOCK_LINK_IWARP) {
		fx->mock = iwarp_mock;
		mock_reset(fx->mock, fx->spec.seed);
		fx->spec.conn.rdma_cm = true;
		for (u32 rank = 0; rank < 2; rank++) {
			struct rkp_place *place = &fx->ends[rank].place;
			struct in6_addr ip;

			ipv6_addr_set_v4mapped(htonl(MOCK_IWARP_IP), &ip);
			memcpy(place->ip, &ip, sizeof(place->ip));
			strscpy(place->device, IWARP_DEVICE);
			place->port = 1;
		}
	}
	mock_impersonate(fx->mock, as, known);
	return fx;
}

/* fixture_expect_success() also counts the bytes on the wire, which differ on iWARP. */
static void expect_to_pass(struct fixture *fx)
{
	const struct rkp_counters *client = &fx->ends[0].status.counters;
	const struct rkp_counters *server = &fx->ends[1].status.counters;

	fixture_run(fx);
	fixture_expect_error(fx, 0, CAUSE(NONE));
	fixture_expect_error(fx, 1, CAUSE(NONE));
	KUNIT_EXPECT_EQ(fx->test, client->messages,
			fx->spec.iterations * fx->spec.qps * rkp_spec_nr_peers(&fx->spec, 0));
	KUNIT_EXPECT_EQ(fx->test, client->lost + server->lost, 0);
	KUNIT_EXPECT_EQ(fx->test, client->payloads + server->payloads > 0,
			fx->spec.test != TEST(REG_LAT));
}

static void expect_refusal(struct fixture *fx, const char *reason)
{
	KUNIT_ASSERT_EQ(fx->test, fixture_open(fx, 0), -EOPNOTSUPP);
	KUNIT_EXPECT_NOT_NULL_MSG(fx->test, strstr(fx->why.text, reason), "%s", fx->why.text);
}

#define NATIVE_ATOMICS (BIT_ULL(TEST(FADD_BW)) | BIT_ULL(TEST(CSWAP_LAT)))

static const struct {
	const struct mock_personality *as;
	u64 refused; /* a bit for each test */
} drivers[] = {
	{ &mock_mlx5, NATIVE_ATOMICS },
	{ &mock_bnxt_re, BIT_ULL(TEST(FADD_BW)) },
	{ &mock_irdma, NATIVE_ATOMICS },
	{ &mock_cxgb4, NATIVE_ATOMICS | BIT_ULL(TEST(SEND_IMM_BW)) },
	{ &mock_hns, BIT_ULL(TEST(REG_LAT)) },
	{ &mock_erdma },
	{ &mock_hfi1 },
};

/* Together these use every opcode, and inline data in each way. */
static const struct rkp_spec tests[] = {
	{ .test = TEST(SEND_LAT), .size = 8 },
	{ .test = TEST(SEND_IMM_BW), .size = 24 },
	{ .test = TEST(WRITE_LAT), .size = 8 },
	{ .test = TEST(WRITE_IMM_BW), .size = 5000 },
	{ .test = TEST(READ_BW), .size = 5000 },
	{ .test = TEST(FADD_BW), .size = 8 },
	{ .test = TEST(CSWAP_LAT), .size = 8 },
	{ .test = TEST(TAG_LAT), .size = 8 },
	{ .test = TEST(FLOOD_PUT), .size = 4096, .no_self = 1 },
	{ .test = TEST(IO_READ_BW), .size = 9000 },
	{ .test = TEST(IO_WRITE_BW), .size = 5 * 4096 },
	{ .test = TEST(REG_LAT), .size = 4096 },
};

/* A parameter is 1 more than the index of a test on a driver. */
static const void *each_test_on_each_driver(const void *previous, char *name)
{
	uintptr_t index = (uintptr_t)previous;

	if (index == ARRAY_SIZE(drivers) * ARRAY_SIZE(tests))
		return NULL;
	snprintf(name, KUNIT_PARAM_DESC_SIZE, "%s on %s",
		 rkp_test_names[tests[index % ARRAY_SIZE(tests)].test],
		 drivers[index / ARRAY_SIZE(tests)].as->name);
	return (const void *)(index + 1);
}

/* The inline size and the emulation of atomics are chosen as the CLI chooses them. */
static void a_test_passes_or_is_refused(struct kunit *test)
{
	uintptr_t index = (uintptr_t)test->param_value - 1;
	u32 driver = index / ARRAY_SIZE(tests);
	struct fixture *fx = impersonate(test, drivers[driver].as, true);
	struct rkp_spec *spec = &fx->spec;
	struct rkp_caps caps;

	fixture_configure(fx, &tests[index % ARRAY_SIZE(tests)]);
	KUNIT_ASSERT_EQ(test, rkp_jobs_query_caps(&fx->ends[0].place, &init_net, &caps), 0);
	KUNIT_EXPECT_STREQ(test, (const char *)caps.driver, drivers[driver].as->name);
	spec->queue.inline_size = min(64U, rkp_quirks_max_inline(spec, &caps));
	spec->sgl.max_sge = rkp_spec_uses_reads(spec) ? caps.max_read_sge : caps.max_sge;
	spec->verify = spec->test != TEST(REG_LAT);
	spec->iterations = 10;

	if (drivers[driver].refused & BIT_ULL(spec->test)) {
		KUNIT_ASSERT_EQ(test, fixture_open(fx, 0), -EOPNOTSUPP);
		if (!rkp_spec_test(spec)->atomic)
			return;
		spec->atomic.emulate = true;
	}
	expect_to_pass(fx);
}

struct fault_case {
	const char *name;
	const struct mock_personality *as;
	struct rkp_spec spec;
	const char *refusal; /* with the quirk; NULL if the test then passes */

	/* These say how it goes wrong without the quirk. */
	u32 end;
	enum rdmakperf_cause cause;
	enum rdmakperf_step step;
	enum mock_rule rule;
};

/* clang-format off */
static const struct fault_case faults[] = {
	{ "bnxt_re sends inline data empty", &mock_bnxt_re,
	  { .test = TEST(SEND_LAT), .size = 8, INLINE(8) },
	  "working limit", 1, CAUSE(INLINE), STEP(GREET) },
	{ "bnxt_re writes inline data empty", &mock_bnxt_re,
	  { .test = TEST(WRITE_LAT), .size = 1, INLINE(1) },
	  "working limit", 1, CAUSE(INLINE), STEP(GREET) },
	{ "bnxt_re sends inline datagrams empty", &mock_bnxt_re,
	  { .test = TEST(SEND_BW), .size = 8, INLINE(8), .conn.connection = UD },
	  "working limit", 1, CAUSE(INLINE), STEP(GREET) },
	{ "bnxt_re adds 0", &mock_bnxt_re,
	  { .test = TEST(FADD_LAT), .size = 8 },
	  "adds 0", 0, CAUSE(FETCHED), STEP(WARM_UP) },
	{ "hns loses the end of inline data", &mock_hns,
	  { .test = TEST(TAG_LAT), .size = 8, INLINE(64) },
	  "working limit", 1, CAUSE(INLINE), STEP(GREET) },
	{ "hns ignores the inline flag on UD", &mock_hns,
	  { .test = TEST(SEND_LAT), .size = 8, INLINE(8), .conn.connection = UD },
	  "working limit", 0, CAUSE(COMPLETION), STEP(GREET), MOCK_CPU_ADDRESS },
	{ "hns has no local invalidate", &mock_hns,
	  { .test = TEST(REG_LAT), .size = 4096 },
	  "no local invalidate", 0, CAUSE(SYSTEM), STEP(WARM_UP) },
	{ "hns sleeps in ib_map_mr_sg()", &mock_hns,
	  { .test = TEST(IO_READ_LAT), .size = 4096, .poll = POLL(SOFTIRQ) },
	  "may sleep", .rule = MOCK_SLEEPS },
	{ "erdma ignores the page size", &mock_erdma,
	  { .test = TEST(WRITE_BW), .size = SZ_256K, .qps = 8, .warmup = 1, .iterations = 1 },
	  NULL, 0, CAUSE(COMPLETION), STEP(WARM_UP), MOCK_PAGE_LIST },
	{ "hfi1 wants write access for a send with invalidate", &mock_hfi1,
	  { .test = TEST(IO_READ_LAT), .size = 4096 },
	  NULL, 1, CAUSE(REFUSED), STEP(MEASURE) },
	{ "mlx5 posts no atomics", &mock_mlx5,
	  { .test = TEST(CSWAP_LAT), .size = 8 },
	  "has no atomics", 0, CAUSE(REFUSED), STEP(WARM_UP) },
	{ "mlx5 sizes its send queue in bytes", &mock_mlx5,
	  { .test = TEST(WRITE_BW), .size = 8, .queue.tx_depth = 6000, INLINE(280) },
	  "WRs of this size", 0, CAUSE(SYSTEM), STEP(CREATE_QP) },
	{ "cxgb4 has one pool of reads", &mock_cxgb4,
	  { .test = TEST(READ_BW), .qps = 17, .conn.outs = 32 },
	  "on all QPs", 0, CAUSE(SYSTEM), STEP(CONNECT) },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(fault, faults, name);

static struct fixture *meet_fault(struct kunit *test, bool known)
{
	const struct fault_case *fault = test->param_value;
	struct fixture *fx = impersonate(test, fault->as, known);

	/* The mock could not allocate a bounce buffer for a huge page. */
	fx->mock->script.coherent = true;
	fixture_configure(fx, &fault->spec);
	return fx;
}

static void a_quirk_avoids_the_fault(struct kunit *test)
{
	const struct fault_case *fault = test->param_value;
	struct fixture *fx = meet_fault(test, true);

	if (fault->refusal)
		expect_refusal(fx, fault->refusal);
	else
		expect_to_pass(fx);
}

static void an_unknown_driver_meets_the_fault(struct kunit *test)
{
	const struct fault_case *fault = test->param_value;
	struct fixture *fx = meet_fault(test, false);
	const struct rkp_error *error;

	fx->expected_rules = fault->rule ? BIT_ULL(fault->rule) : 0;
	fixture_run(fx);
	error = fixture_expect_error(fx, fault->end, fault->cause);
	if (fault->cause)
		KUNIT_EXPECT_EQ(test, error->step, fault->step);
}

static void a_place_adds_quirks_or_leaves_them_out(struct kunit *test)
{
	struct fixture *fx = impersonate(test, &mock_bnxt_re, true);
	struct rkp_place *place = &fx->ends[0].place;
	struct rkp_caps caps;

	place->no_quirks = true;
	place->quirks = RKP_QUIRK(BASE_MR_PAGES) | RKP_QUIRK(NO_WR_API);
	KUNIT_ASSERT_EQ(test, rkp_jobs_query_caps(place, &init_net, &caps), 0);
	KUNIT_EXPECT_EQ(test, caps.quirks, RKP_QUIRK(BASE_MR_PAGES));
	KUNIT_EXPECT_EQ(test, caps.max_region, mock_bnxt_re.max_pages * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, caps.active_mtu, MOCK_MTU);
	KUNIT_EXPECT_EQ(test, caps.max_message, MOCK_MAX_MESSAGE);
}

static void bounce_buffers_are_a_quirk_that_limits_an_mr(struct kunit *test)
{
	struct fixture *fx = impersonate(test, &mock_irdma, true);
	struct rkp_caps caps;

	fx->mock->script.max_mapping = SZ_256K;
	KUNIT_ASSERT_EQ(test, rkp_jobs_query_caps(&fx->ends[0].place, &init_net, &caps), 0);
	KUNIT_EXPECT_EQ(test, caps.quirks, RKP_QUIRK(BOUNCE_BUFFERS));
	KUNIT_EXPECT_EQ(test, caps.max_region, SZ_16M);
}

static void unknown_iwarp_has_no_extensions(struct kunit *test)
{
	struct fixture *fx = impersonate(test, &mock_erdma, false);

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(SEND_IMM_LAT), .size = 8 });
	expect_refusal(fx, "iWARP has no send with immediate");
	fx->spec.test = TEST(FADD_LAT);
	expect_refusal(fx, "has no atomics");
}

/* A job that took a refused arming for a good one would never try again. */
static void a_cq_that_was_not_armed_is_armed_again(struct kunit *test)
{
	struct fixture *fx = impersonate(test, &mock_bnxt_re, true);

	fx->spec.poll = POLL(EVENT);
	fx->spec.iterations = 200;
	expect_to_pass(fx);
	KUNIT_EXPECT_GT(test, fx->mock->log.refused_arms, fx->nr_ends);
}

static void no_fast_registration_is_named(struct kunit *test)
{
	static struct mock_personality hip08;

	hip08 = mock_hns;
	hip08.max_pages = 0;
	expect_refusal(impersonate(test, &hip08, true), "no fast registration");
}

static void an_mr_that_cannot_allow_atomics_is_a_refusal(struct kunit *test)
{
	static struct mock_personality restricted;
	struct fixture *fx;

	restricted = mock_plain;
	restricted.faults = MOCK_REG_MR_REFUSES_ATOMICS;
	fx = impersonate(test, &restricted, true);
	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(FADD_LAT), .size = 8 });
	fixture_run(fx);
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 1, CAUSE(REFUSED))->step,
			STEP(REGISTER_MEMORY));
}

struct proof_case {
	const char *name;
	struct rkp_spec spec;
	enum mock_port from;
	u32 length;
};

/* clang-format off */
static const struct proof_case proofs[] = {
	{ "from the client", { .test = TEST(WRITE_BW), .size = 9, INLINE(9) }, MOCK_IB_A, 9 },
	{ "from the server", { .test = TEST(SEND_LAT), .size = 9, INLINE(64) }, MOCK_IB_B, 9 },
	{ "on UC", { .test = TEST(WRITE_LAT), .size = 9, INLINE(9), .conn.connection = UC },
	  MOCK_IB_B, 8 },
	{ "on UD", { .test = TEST(SEND_LAT), .size = 9, INLINE(9), .conn.connection = UD },
	  MOCK_IB_A, 8 },
	{ "into an SRQ", { .test = TEST(IO_READ_BW), .qps = 3, .io.srq = 1, INLINE(64) },
	  MOCK_IB_A, 63 },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(proof, proofs, name);

static struct fixture *damage_proof(struct kunit *test, enum mock_fault_type type)
{
	const struct proof_case *proof = test->param_value;
	struct fixture *fx = test->priv;

	fixture_configure(fx, &proof->spec);
	fx->mock->script.faults[0] = (struct mock_fault){ .type = type,
							  .port = proof->from,
							  .length = proof->length,
							  .which = 1 };
	return fx;
}

static void a_wrong_byte_fails_the_proof(struct kunit *test)
{
	const struct proof_case *proof = test->param_value;
	struct fixture *fx = damage_proof(test, MOCK_FLIP_BYTE);
	const struct rkp_error *error;

	fixture_run(fx);
	error = fixture_expect_error(fx, proof->from == MOCK_IB_A, CAUSE(INLINE));
	KUNIT_EXPECT_EQ(test, error->expected, proof->length);
	KUNIT_EXPECT_EQ(test, error->actual, MOCK_FLIPPED);
}

static void a_good_or_lost_proof_fails_nothing(struct kunit *test)
{
	const struct proof_case *proof = test->param_value;
	struct fixture *fx =
		damage_proof(test, proof->spec.conn.connection ? MOCK_DROP : MOCK_NO_FAULT);

	expect_to_pass(fx);
	KUNIT_EXPECT_EQ(test, fx->mock->script.faults[0].hits, 1);
}

static int suite_init(struct kunit_suite *suite)
{
	int ret = fixture_suite_init(suite);

	if (ret)
		return ret;
	iwarp_mock = mock_create_iwarp(IWARP_DEVICE);
	if (iwarp_mock)
		return 0;
	fixture_suite_exit(suite);
	return -ENODEV;
}

static void suite_exit(struct kunit_suite *suite)
{
	mock_destroy(iwarp_mock);
	fixture_suite_exit(suite);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(a_test_passes_or_is_refused, each_test_on_each_driver),
	KUNIT_CASE_PARAM(a_quirk_avoids_the_fault, fault_gen_params),
	KUNIT_CASE_PARAM(an_unknown_driver_meets_the_fault, fault_gen_params),
	KUNIT_CASE(a_place_adds_quirks_or_leaves_them_out),
	KUNIT_CASE(bounce_buffers_are_a_quirk_that_limits_an_mr),
	KUNIT_CASE(unknown_iwarp_has_no_extensions),
	KUNIT_CASE(a_cq_that_was_not_armed_is_armed_again),
	KUNIT_CASE(no_fast_registration_is_named),
	KUNIT_CASE(an_mr_that_cannot_allow_atomics_is_a_refusal),
	KUNIT_CASE_PARAM(a_wrong_byte_fails_the_proof, proof_gen_params),
	KUNIT_CASE_PARAM(a_good_or_lost_proof_fails_nothing, proof_gen_params),
	{},
};

static struct kunit_suite rkp_drivers = {
	.name = "rkp_drivers",
	.suite_init = suite_init,
	.suite_exit = suite_exit,
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(rkp_drivers);
