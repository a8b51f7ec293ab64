// SPDX-License-Identifier: GPL-2.0
/* What follows from a spec: slots, rights, queue sizes, and whether a device can run it. */
#include <kunit/test.h>

#include "engine/spec/setup.h"
#include "spec.h"

struct pair {
	struct rkp_spec spec;
	struct rkp_setup ends[2];
	bool iwarp;
};

static const struct rkp_caps unlimited = {
	.max_region = U64_MAX,
	.max_qps = U32_MAX,
	.max_depth = U32_MAX,
	.max_cqe = U32_MAX,
	.max_outs = U32_MAX,
	.posts_atomics = 1,
	.max_io = U64_MAX,
	.registrar = RDMAKPERF_REGISTRAR_FAST_REG,
};

/* Returns false if no device could run it. */
static bool set_up_pair(struct pair *pair, const struct rkp_spec *changes, bool iwarp)
{
	struct rkp_caps caps = unlimited;
	struct rkp_spec_error why;

	pair->spec = spec_with(changes);
	pair->iwarp = iwarp;
	caps.iwarp = iwarp;
	if (rkp_spec_validate(&pair->spec, &why))
		return false;
	for (u32 rank = 0; rank < 2; rank++)
		rkp_setup_init(&pair->ends[rank], &pair->spec, rank, &caps);
	return !rkp_setup_check(pair->ends, &pair->spec, &caps, &why);
}

static void check_all_setups(struct kunit *test,
			     void (*check)(struct kunit *test, const struct pair *pair, u32 rank))
{
	static const u32 sizes[] = { 1, 64, 65, 1000 };
	struct pair *pair = kunit_kzalloc(test, sizeof(*pair), GFP_KERNEL);
	u32 checked = 0;

	KUNIT_ASSERT_NOT_NULL(test, pair);
	/* The low bits of @i are the options. */
	for (u32 i = 0; i < NR_BASIC_TESTS * 3 * 64; i++) {
		const struct rkp_spec changes = {
			.verify = i & 1,
			.bidirectional = i >> 1 & 1,
			.conn.rdma_cm = i >> 2 & 1,
			.size = sizes[i >> 3 & 3],
			.queue.rx_depth = i & 32 ? 37 : 1,
			.conn.connection = i / 64 % 3,
			.test = i / 64 / 3,
			.queue.tx_depth = 5,
			.qps = 3,
		};

		if (!set_up_pair(pair, &changes, changes.conn.rdma_cm))
			continue;
		check(test, pair, 0);
		check(test, pair, 1);
		checked++;
	}
	KUNIT_EXPECT_GT(test, checked, 500);
}

static void check_slots(struct kunit *test, const struct pair *pair, u32 rank)
{
	const struct rkp_setup *setup = &pair->ends[rank];

	for (int area = RKP_SOURCE; area <= RKP_SINK; area++) {
		u32 slots = setup->areas[area].slots;
		u64 end = 0;

		for (u32 i = 0; i < slots * pair->spec.qps; i++) {
			u64 offset = rkp_slot_offset(setup, area, i / slots, i % slots);

			KUNIT_ASSERT_TRUE(test,
					  IS_ALIGNED(offset, 64) && offset >= end + setup->grh);
			end = offset + pair->spec.size;
		}
		KUNIT_ASSERT_LE(test, end, setup->areas[area].bytes);
	}
	KUNIT_ASSERT_GT(test, setup->areas[RKP_SCRATCH].bytes, setup->grh);
}

static void slots_are_aligned_and_apart(struct kunit *test)
{
	check_all_setups(test, check_slots);
}

static void check_rights(struct kunit *test, const struct pair *pair, u32 rank)
{
	const struct rkp_area *areas = pair->ends[rank].areas;
	const struct rkp_test *kind = &rkp_tests[pair->spec.test];
	bool target = rank || pair->spec.bidirectional || kind->pattern == RKP_PATTERN_PING_PONG;
	bool reads = kind->op == RKP_OP_READ;
	bool flushed = pair->iwarp && !reads && kind->pattern == RKP_PATTERN_BANDWIDTH;
	bool written = reads ? pair->iwarp : target && !rkp_op_is_send(kind->op);

	KUNIT_ASSERT_EQ(test, areas[RKP_SOURCE].access, reads && target ? RKP_REMOTE_READ : 0);
	KUNIT_ASSERT_EQ(test, areas[RKP_SINK].access,
			RKP_LOCAL_WRITE | (written ? RKP_REMOTE_WRITE : 0));
	KUNIT_ASSERT_EQ(test, areas[RKP_SCRATCH].access,
			RKP_LOCAL_WRITE | (flushed ? RKP_REMOTE_READ | RKP_REMOTE_WRITE : 0));
}

static void the_peer_gets_no_unneeded_access(struct kunit *test)
{
	check_all_setups(test, check_rights);
}

struct exposure {
	const char *name;
	struct rkp_spec changes;
	u32 rights[2][RKP_NR_AREAS]; /* the remote ones, at each rank */
};

#define FETCHED .test = TEST(TAG_BW), .tag.eager_limit = 1
#define FLUSH (RKP_REMOTE_READ | RKP_REMOTE_WRITE)

/* clang-format off */
static const struct exposure exposures[] = {
	{ "fadd", { .test = TEST(FADD_BW) }, { {}, { [RKP_SINK] = RKP_REMOTE_ATOMIC } } },
	{ "emulated fadd", { .test = TEST(FADD_BW), .atomic.emulate = 1 } },
	{ "eager", { .test = TEST(TAG_LAT) } },
	{ "stream", { .test = TEST(STREAM_BW), .bidirectional = 1 } },
	{ "rendezvous", { FETCHED }, { { [RKP_SOURCE] = RKP_REMOTE_READ } } },
	{ "rendezvous on iWARP", { FETCHED, .conn.rdma_cm = 1 },
	  { { [RKP_SOURCE] = RKP_REMOTE_READ, [RKP_SCRATCH] = FLUSH },
	    { [RKP_SINK] = RKP_REMOTE_WRITE, [RKP_SCRATCH] = FLUSH } } },
	{ "bounced read on iWARP",
	  { .test = TEST(READ_BW), .sgl.iov.items = { 3, 5 }, .conn.rdma_cm = 1 },
	  { { [RKP_RX_BOUNCE] = RKP_REMOTE_WRITE }, { [RKP_SOURCE] = RKP_REMOTE_READ } } },
	{ "I/O", { .test = TEST(IO_READ_BW) } },
	{ "io_read, once", { .test = TEST(IO_READ_BW), ONCE },
	  { { [RKP_SINK] = RKP_REMOTE_WRITE } } },
	{ "io_write, once", { .test = TEST(IO_WRITE_BW), ONCE },
	  { { [RKP_SOURCE] = RKP_REMOTE_READ } } },
	{ "flood_p", { .test = TEST(FLOOD_P) },
	  { { [RKP_SINK] = RKP_REMOTE_WRITE }, { [RKP_SINK] = RKP_REMOTE_WRITE } } },
	{ "flood_g", { .test = TEST(FLOOD_G) },
	  { { [RKP_SOURCE] = RKP_REMOTE_READ }, { [RKP_SOURCE] = RKP_REMOTE_READ } } },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(exposure, exposures, name);

static void rights_in_protocols_and_floods(struct kunit *test)
{
	const struct exposure *exposure = test->param_value;
	struct pair *pair = kunit_kzalloc(test, sizeof(*pair), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, pair);
	KUNIT_ASSERT_TRUE(test,
			  set_up_pair(pair, &exposure->changes, exposure->changes.conn.rdma_cm));
	for (u32 rank = 0; rank < 2; rank++) {
		for (int i = 0; i < RKP_NR_AREAS; i++) {
			const struct rkp_area *area = &pair->ends[rank].areas[i];

			KUNIT_EXPECT_EQ_MSG(test,
					    area->bytes ? area->access & RKP_REMOTE_ACCESS : 0,
					    exposure->rights[rank][i], "rank %u, area %d", rank, i);
		}
	}
}

static void check_agreement(struct kunit *test, const struct pair *pair, u32 rank)
{
	const struct rkp_setup *mine = &pair->ends[rank], *peers = &pair->ends[!rank];
	bool bandwidth = mine->pattern == RKP_PATTERN_BANDWIDTH;

	KUNIT_ASSERT_EQ(test, mine->op, peers->op);
	KUNIT_ASSERT_EQ(test, mine->areas[RKP_SOURCE].stride, peers->areas[RKP_SINK].stride);
	KUNIT_ASSERT_EQ(test, mine->control_length, peers->control_length);
	KUNIT_ASSERT_EQ(test, mine->flush_read,
			pair->iwarp && bandwidth && mine->op != RKP_OP_READ);
	KUNIT_ASSERT_TRUE(test,
			  mine->credit_batch && mine->credit_batch <= pair->spec.queue.rx_depth);
	/* All that this end may have in flight finds a receive. */
	KUNIT_ASSERT_GE(test, peers->cap.max_recv_wr,
			mine->control_wrs + (mine->basic.credits && mine->role.initiator) *
						    pair->spec.queue.rx_depth);
}

static void both_ends_agree(struct kunit *test)
{
	check_all_setups(test, check_agreement);
}

static void the_largest_spec_does_not_overflow(struct kunit *test)
{
	static const struct rkp_spec changes = { .test = TEST(WRITE_BW),
						 .size = SZ_1G,
						 .qps = 8192,
						 .verify = 1,
						 .queue.rx_depth = SZ_64K };
	/* A verified ring is odd. */
	u64 bytes = 8192ULL * (SZ_64K + 1) * SZ_1G;
	static struct pair pair;

	KUNIT_ASSERT_TRUE(test, set_up_pair(&pair, &changes, false));
	KUNIT_EXPECT_EQ(test, pair.ends[1].areas[RKP_SINK].bytes, bytes);
	KUNIT_EXPECT_EQ(test, rkp_slot_offset(&pair.ends[1], RKP_SINK, 8191, SZ_64K),
			bytes - SZ_1G);
	KUNIT_EXPECT_GT(test, rkp_setup_memory(&pair.ends[1]), bytes);
}

static void each_list_has_its_own_stride(struct kunit *test)
{
	const struct rkp_spec changes = { .sgl.iov.items = { 3, 5 },
					  .sgl.iov_stride = SZ_1M,
					  .sgl.recv_iov.items = { 8 } };
	struct pair *pair = kunit_kzalloc(test, sizeof(*pair), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, pair);
	KUNIT_ASSERT_TRUE(test, set_up_pair(pair, &changes, false));
	KUNIT_EXPECT_EQ(test, pair->ends[0].areas[RKP_SOURCE].stride, SZ_1M + 64);
	KUNIT_EXPECT_EQ(test, pair->ends[0].areas[RKP_SINK].stride, 64);
}

struct fit {
	const char *name;
	unsigned int blamed; /* 0 if it fits */
	struct rkp_spec changes;
	bool iwarp;
};

static const struct rkp_caps small = {
	.max_region = SZ_8K,
	.max_qps = 4,
	.max_depth = 32,
	.max_cqe = 100,
	.max_outs = 2,
	.max_sge = 3,
	.max_read_sge = 2,
	.posts_atomics = 1,
};

/* clang-format off */
static const struct fit fits[] = {
	{ "all QPs", 0, { .qps = 4 } },
	{ "a QP more", SPEC(QPS), { .qps = 5 } },
	{ "a full send queue", 0, { .queue.tx_depth = 31 } },
	{ "a send more", SPEC(TX_DEPTH), { .queue.tx_depth = 32 } },
	{ "the sends after writes take entries", SPEC(TX_DEPTH),
	  { .test = TEST(WRITE_BW), .verify = 1, .queue.tx_depth = 16 } },
	{ "a full receive queue", 0, { .queue.rx_depth = 31 } },
	{ "a receive more", SPEC(RX_DEPTH), { .queue.rx_depth = 32 } },
	{ "a full CQ", 0, { .qps = 4, .queue.tx_depth = 22 } },
	{ "sends overfill the CQ", SPEC(TX_DEPTH), { .qps = 4, .queue.tx_depth = 23 } },
	{ "receives overfill the CQ", SPEC(RX_DEPTH), { .qps = 4, .queue.rx_depth = 23 } },
	{ "too many reads", SPEC(OUTS), { .conn.outs = 3 } },
	{ "reads mean nothing on UC", 0, { .conn.outs = 3, .conn.connection = UC } },
	{ "a full datagram", 0, { .size = 1024, .conn.connection = UD } },
	{ "a datagram too long", SPEC(SIZE), { .size = 1025, .conn.connection = UD } },
	{ "a full region", 0, { .size = SZ_4K, .qps = 2 } },
	{ "a region too large", SPEC(SIZE), { .size = SZ_4K + 1, .qps = 2 } },
	{ "read on UC", SPEC(CONNECTION), { .test = TEST(READ_BW), .conn.connection = UC } },
	{ "write on UD", SPEC(CONNECTION), { .test = TEST(WRITE_IMM_BW), .conn.connection = UD } },
	{ "a full flood", 0, { .test = TEST(FLOOD_G), .ranks = 5, .no_self = 1 } },
	{ "a peer more", SPEC(QPS), { .test = TEST(FLOOD_G), .ranks = 5 } },
	{ "flood on UC", SPEC(CONNECTION), { .test = TEST(FLOOD_P), .conn.connection = UC } },
	{ "tags on UD", SPEC(CONNECTION), { .test = TEST(TAG_BW), .conn.connection = UD } },
	{ "list on UC", SPEC(CONNECTION), { .sgl.iov.items = { 8 }, .conn.connection = UC } },
	{ "a full list", 0, { .sgl.iov.items = { 1, 2, 5 }, .sgl.max_sge = 4 } },
	{ "an entry more", SPEC(MAX_SGE), { .sgl.iov.items = { 1, 2, 2, 3 }, .sgl.max_sge = 4 } },
	{ "an entry more, bounced", 0, { .sgl.iov.items = { 1, 2, 2, 3 }, .sgl.max_sge = 3 } },
	{ "reads take fewer", SPEC(MAX_SGE),
	  { .test = TEST(READ_BW), .sgl.iov.items = { 1, 2, 5 }, .sgl.max_sge = 3 } },
	{ "the device's fadd", 0, { .test = TEST(FADD_BW) } },
	{ "no device has swap", SPEC(ONE_SIDED), { .test = TEST(SWAP_BW) } },
	{ "nor 32 bits", SPEC(ONE_SIDED), { .test = TEST(FADD_BW), .size = 4 } },
	{ "emulated swap", 0, { .test = TEST(SWAP_BW), .atomic.emulate = 1 } },
	{ "iWARP by hand", SPEC(RDMA_CM), {}, true },
	{ "iWARP write_imm", 0, { .test = TEST(WRITE_IMM_BW), .conn.rdma_cm = 1 }, true },
	{ "iWARP send_imm", SPEC(TEST), { .test = TEST(SEND_IMM_BW), .conn.rdma_cm = 1 }, true },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(fit, fits, name);

static void device_limits(struct kunit *test)
{
	const struct fit *fit = test->param_value;
	struct rkp_spec spec = spec_with(&fit->changes);
	struct rkp_spec_error why = {};
	struct rkp_caps caps = small;
	struct rkp_setup *setup = kunit_kzalloc(test, sizeof(*setup), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, setup);
	caps.iwarp = fit->iwarp;
	KUNIT_ASSERT_EQ(test, rkp_spec_validate(&spec, &why), 0);
	rkp_setup_init(setup, &spec, 0, &caps);
	KUNIT_EXPECT_EQ(test, rkp_setup_check(setup, &spec, &caps, &why),
			fit->blamed ? -EOPNOTSUPP : 0);
	KUNIT_EXPECT_EQ(test, why.attr, fit->blamed);
}

static struct kunit_case cases[] = { KUNIT_CASE(slots_are_aligned_and_apart),
				     KUNIT_CASE(the_peer_gets_no_unneeded_access),
				     KUNIT_CASE_PARAM(rights_in_protocols_and_floods,
						      exposure_gen_params),
				     KUNIT_CASE(both_ends_agree),
				     KUNIT_CASE(the_largest_spec_does_not_overflow),
				     KUNIT_CASE(each_list_has_its_own_stride),
				     KUNIT_CASE_PARAM(device_limits, fit_gen_params),
				     {} };

static struct kunit_suite suite = { .name = "rkp_setup", .test_cases = cases };

kunit_test_suite(suite);
