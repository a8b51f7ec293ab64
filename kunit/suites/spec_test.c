// SPDX-License-Identifier: GPL-2.0
/* Which specs are valid on any device, and which parameter an error points at. */
#include <kunit/test.h>

#include "spec.h"

#define VALID 0
#define PAYLOAD RDMAKPERF_INJECT_PAYLOAD
#define IMM RDMAKPERF_INJECT_IMM

/* The list adds up to the default size. */
#define LIST .sgl.iov.items = { 3, 5 }

struct spec_case {
	const char *name;
	unsigned int bad_attr;
	struct rkp_spec changes;
	unsigned int zeroed; /* a parameter to set to 0, which @changes cannot express */
};

/* clang-format off */
static const struct spec_case spec_cases[] = {
	{ "defaults", VALID },
	{ "timed", VALID, { .duration_ns = 1 }, SPEC(ITERATIONS) },
	{ "endless", VALID, {}, SPEC(ITERATIONS) },
	{ "too many QPs over the lanes", SPEC(QPS), { .qps = 4097, .lanes = 2 } },
	{ "paced both ways", SPEC(RATE), { .test = TEST(SEND_BW), .bidirectional = 1, .rate = 9 } },
	{ "paced past the time-out", SPEC(RATE), { .rate = 1, .timeout_ns = NSEC_PER_SEC } },
	{ "short interval", SPEC(INTERVAL_NS), { .interval_ns = NSEC_PER_MSEC } },
	{ "both a count and a duration", SPEC(ITERATIONS), { .duration_ns = 1 } },
	{ "odd MTU", SPEC(MTU), { .conn.mtu = 1500 } },
	{ "bidirectional read_bw", VALID, { .test = TEST(READ_BW), .bidirectional = 1 } },
	{ "bidirectional ping-pong", SPEC(BIDIRECTIONAL), { .bidirectional = 1 } },
	{ "bidirectional read_lat", SPEC(BIDIRECTIONAL),
	  { .test = TEST(READ_LAT), .bidirectional = 1 } },
	{ "post list in a ping-pong", SPEC(POST_LIST),
	  { .queue.tx_depth = 4, .queue.post_list = 2 } },
	{ "moderated ping-pong", VALID, { .queue.tx_depth = 4, .queue.cq_mod = 4 } },
	{ "moderated read_lat", SPEC(CQ_MOD),
	  { .test = TEST(READ_LAT), .queue.tx_depth = 4, .queue.cq_mod = 2 } },
	{ "post list of the depth", VALID,
	  { .test = TEST(SEND_BW), .queue.tx_depth = 4, .queue.post_list = 4 } },
	{ "post list past the depth", SPEC(POST_LIST),
	  { .test = TEST(SEND_BW), .queue.tx_depth = 4, .queue.post_list = 5 } },
	{ "moderation past the depth", SPEC(CQ_MOD), { .queue.tx_depth = 4, .queue.cq_mod = 5 } },
	{ "empty write_bw", VALID, { .test = TEST(WRITE_BW) }, SPEC(SIZE) },
	{ "empty write_lat", SPEC(SIZE), { .test = TEST(WRITE_LAT) }, SPEC(SIZE) },
	{ "rdma_cm on RC", VALID, { .conn.rdma_cm = 1 } },
	{ "rdma_cm on UC", SPEC(RDMA_CM), { .conn.rdma_cm = 1, .conn.connection = UC } },
	{ "rdma_cm on UD", SPEC(RDMA_CM), { .conn.rdma_cm = 1, .conn.connection = UD } },
	{ "unverified injection", SPEC(INJECT), { .inject = PAYLOAD } },
	{ "an immediate to corrupt", VALID,
	  { .test = TEST(WRITE_IMM_BW), .verify = 1, .inject = IMM }, SPEC(SIZE) },
	{ "no immediate to corrupt", SPEC(INJECT), { .verify = 1, .inject = IMM } },
	{ "no payload to corrupt", SPEC(INJECT), { .verify = 1, .inject = PAYLOAD }, SPEC(SIZE) },
	{ "corrupt the last", VALID, { .verify = 1, .inject = PAYLOAD, .inject_at = 9 } },
	{ "corrupt past the last", SPEC(INJECT_AT),
	  { .verify = 1, .inject = PAYLOAD, .inject_at = 10 } },
	{ "corrupt a timed run", VALID,
	  { .verify = 1, .inject = PAYLOAD, .inject_at = 10, .duration_ns = 1 }, SPEC(ITERATIONS) },
	{ "unknown test", SPEC(TEST), { .test = RKP_NR_TESTS } },
	{ "unknown transport", SPEC(CONNECTION), { .conn.connection = UD + 1 } },
	{ "flag of 2", SPEC(VERIFY), { .verify = 2 } },
	{ "largest message", VALID, { .size = SZ_1G } },
	{ "message too large", SPEC(SIZE), { .size = SZ_1G + 1 } },
	{ "most QPs", VALID, { .qps = RDMAKPERF_MAX_QPS } },
	{ "too many QPs", SPEC(QPS), { .qps = RDMAKPERF_MAX_QPS + 1 } },
	{ "no QP", SPEC(QPS), {}, SPEC(QPS) },
	{ "no send depth", SPEC(TX_DEPTH), {}, SPEC(TX_DEPTH) },
	{ "no receive depth", SPEC(RX_DEPTH), {}, SPEC(RX_DEPTH) },
	{ "no completions", SPEC(CQ_MOD), {}, SPEC(CQ_MOD) },
	{ "endless retransmission timer", SPEC(QP_TIMEOUT), {}, SPEC(QP_TIMEOUT) },
	{ "no time-out", SPEC(TIMEOUT_NS), {}, SPEC(TIMEOUT_NS) },
	{ "3 ranks in a flood", VALID, { .test = TEST(FLOOD_PUT), .ranks = 3 } },
	{ "3 ranks in a pair", SPEC(RANKS), { .ranks = 3 } },
	{ "1 rank", SPEC(RANKS), { .test = TEST(FLOOD_PUT), .ranks = 1 } },
	{ "most ranks and QPs", VALID, { .test = TEST(FLOOD_PUT), .ranks = 1024, .qps = 8 } },
	{ "too many ranks", SPEC(RANKS), { .test = TEST(FLOOD_PUT), .ranks = 1025 } },
	{ "too many QPs over the peers", SPEC(QPS),
	  { .test = TEST(FLOOD_PUT), .ranks = 1024, .qps = 9 } },
	{ "two words in flood_p", SPEC(SIZE), { .test = TEST(FLOOD_P), .size = 16 } },
	{ "flood of half words", SPEC(SIZE), { .test = TEST(FLOOD_GET), .size = 12 } },
	{ "empty flood", SPEC(SIZE), { .test = TEST(FLOOD_GET) }, SPEC(SIZE) },
	{ "paced flood", SPEC(RATE), { .test = TEST(FLOOD_PUTNBI), .rate = 1000 } },
	{ "rdma_cm to itself", SPEC(NO_SELF), { .test = TEST(FLOOD_G), .conn.rdma_cm = 1 } },
	{ "rdma_cm to the others", VALID,
	  { .test = TEST(FLOOD_G), .conn.rdma_cm = 1, .no_self = 1 } },
	{ "post list in a blocking flood", SPEC(POST_LIST),
	  { .test = TEST(FLOOD_PUT), .queue.tx_depth = 2, .queue.post_list = 2 } },
	{ "atomic of 32 bits", VALID, { .test = TEST(SWAP_LAT), .size = 4 } },
	{ "atomic of 16 bits", SPEC(SIZE), { .test = TEST(ADD_BW), .size = 2 } },
	{ "atomic of 128 bits", SPEC(SIZE), { .test = TEST(CSWAP_BW), .size = 16 } },
	{ "atomics both ways", SPEC(BIDIRECTIONAL), { .test = TEST(FADD_BW), .bidirectional = 1 } },
	{ "one-sided emulation", SPEC(ONE_SIDED),
	  { .test = TEST(FADD_BW), .atomic.one_sided = 1, .atomic.emulate = 1 } },
	{ "corrupt a cswap", VALID, { .test = TEST(CSWAP_BW), .verify = 1, .inject = PAYLOAD } },
	{ "corrupt a cswap that races", SPEC(INJECT),
	  { .test = TEST(CSWAP_BW), .verify = 1, .inject = PAYLOAD, .qps = 2,
	    .atomic.shared_word = 1 } },
	{ "corrupt a cswap on its own word", VALID,
	  { .test = TEST(CSWAP_BW), .verify = 1, .inject = PAYLOAD, .qps = 2 } },
	{ "empty tagged message", VALID, { .test = TEST(TAG_BW) }, SPEC(SIZE) },
	{ "a tag to corrupt", VALID, { .test = TEST(TAG_SYNC_LAT), .verify = 1, .inject = IMM } },
	{ "no tag", SPEC(INJECT), { .test = TEST(STREAM_BW), .verify = 1, .inject = IMM } },
	{ "empty stream", SPEC(SIZE), { .test = TEST(STREAM_BW) }, SPEC(SIZE) },
	{ "receive size in a stream", VALID, { .test = TEST(STREAM_LAT), .recv_size = 3 } },
	{ "receive size for tags", SPEC(RECV_SIZE), { .test = TEST(TAG_BW), .recv_size = 3 } },
	{ "scattered in place", SPEC(RECV_DATA),
	  { .test = TEST(STREAM_BW), .stream.recv_data = 1, .sgl.recv_iov.items = { 8 } } },
	{ "two lists", VALID, { LIST, .sgl.iov_stride = 5, .sgl.recv_iov.items = { 1, 1, 6 } } },
	{ "list short of the size", SPEC(IOV), { LIST, .size = 9 } },
	{ "list past the size", SPEC(IOV), { LIST, .size = 7 } },
	{ "list that wraps to the size", SPEC(IOV), { .sgl.iov.items = { U32_MAX, 9 } } },
	{ "receiver's list short", SPEC(RECV_IOV), { LIST, .sgl.recv_iov.items = { 7 } } },
	{ "list of the receive size", VALID,
	  { .test = TEST(STREAM_BW), LIST, .recv_size = 3, .sgl.recv_iov.items = { 1, 2 } } },
	{ "SGEs overlap", SPEC(IOV), { LIST, .sgl.iov_stride = 4 } },
	{ "SGEs overlap at the receiver", SPEC(IOV), { LIST, .sgl.recv_iov_stride = 4 } },
	{ "widest list", VALID, { LIST, .sgl.iov_stride = SZ_1G - 5 } },
	{ "list too wide", SPEC(IOV), { LIST, .sgl.iov_stride = SZ_1G - 4 } },
	{ "stride with no list", SPEC(IOV), { .sgl.iov_stride = 8 } },
	{ "stride with only the receiver's list", SPEC(IOV),
	  { .sgl.iov_stride = 8, .sgl.recv_iov.items = { 8 } } },
	{ "receiver's stride with no list", SPEC(RECV_IOV), { .sgl.recv_iov_stride = 8 } },
	{ "two lists for a read", SPEC(RECV_IOV),
	  { .test = TEST(READ_BW), LIST, .sgl.recv_iov.items = { 8 } } },
	{ "list in an I/O", SPEC(IOV), { .test = TEST(IO_READ_BW), LIST } },
	{ "list in a flood", SPEC(IOV), { .test = TEST(FLOOD_PUT), LIST } },
	{ "list in an atomic", SPEC(IOV), { .test = TEST(FADD_LAT), LIST } },
	{ "scattered write", SPEC(RECV_IOV),
	  { .test = TEST(WRITE_BW), .sgl.recv_iov.items = { 8 } } },
	{ "I/O with all options", VALID,
	  { .test = TEST(IO_WRITE_BW), .io.srq = 1, .io.breakdown = 1 } },
	{ "empty I/O", SPEC(SIZE), { .test = TEST(IO_READ_LAT) }, SPEC(SIZE) },
	{ "I/O both ways", SPEC(BIDIRECTIONAL), { .test = TEST(IO_READ_BW), .bidirectional = 1 } },
	{ "breakdown of a send", SPEC(BREAKDOWN), { .io.breakdown = 1 } },
	{ "SRQ with no commands", SPEC(SRQ), { .test = TEST(REG_LAT), .io.srq = 1 } },
	{ "reg_lat only once", SPEC(REGISTRATION), { .test = TEST(REG_LAT), ONCE } },
	{ "paced by events", SPEC(RATE), { .rate = 1000, .poll = POLL(EVENT) } },
	{ "too many iterations", SPEC(ITERATIONS), { .iterations = BIT_ULL(48) + 1 } },
};

/* clang-format on */

KUNIT_ARRAY_PARAM_DESC(spec_case, spec_cases, name);

static void validation(struct kunit *test)
{
	const struct spec_case *spec_case = test->param_value;
	struct rkp_spec spec = spec_with(&spec_case->changes);
	struct rkp_spec_error err = {};

	if (spec_case->zeroed)
		rkp_field_set(&rkp_spec_record.fields[spec_case->zeroed], &spec, 0);
	KUNIT_EXPECT_EQ(test, rkp_spec_validate(&spec, &err), spec_case->bad_attr ? -EINVAL : 0);
	KUNIT_EXPECT_EQ(test, err.attr, spec_case->bad_attr);
	KUNIT_EXPECT_EQ(test, !!err.text, !!spec_case->bad_attr);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(validation, spec_case_gen_params), {} };

static struct kunit_suite suite = { .name = "rkp_spec", .test_cases = cases };

kunit_test_suite(suite);
