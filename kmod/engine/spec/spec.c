// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tables of tests and transports. */
#include "engine/spec/spec.h"

#define BASIC(opcode) .op = RKP_OP_##opcode, .basic = true, .takes_memory = true, .takes_iov = true
#define FLOOD(opcode) \
	.op = RKP_OP_##opcode, .basic = true, .group = "flood", .flood = true, .takes_memory = true
#define ATOMIC(opcode, which)                                                                     \
	.op = RKP_OP_##opcode, .variant = RKP_ATOMIC_##which, .group = "atomics", .atomic = true, \
	.one_way = true, .takes_memory = true, .default_size = sizeof(u64)
#define TAGGED .group = "messages", .tagged = true, .takes_memory = true, .takes_iov = true
#define STREAM .group = "messages", .takes_memory = true, .takes_recv_size = true, .takes_iov = true
#define IO(size)                                                                    \
	.group = "storage", .registers = true, .one_way = true, .small_pdus = true, \
	.default_size = (size)
#define LAYOUTS \
	.group = "memory", .random_layouts = true, .takes_memory = true, .takes_recv_size = true

const struct rkp_test rkp_tests[RKP_NR_TESTS] = {
#define RKP_TEST(id, text, protocol, kind, ...)                     \
	[RDMAKPERF_TEST_##id] = { .proto = &rkp_##protocol##_proto, \
				  .pattern = RKP_PATTERN_##kind,    \
				  __VA_ARGS__ },
#include "engine/spec/tests.def"
#undef RKP_TEST
};

const char *const rkp_test_names[RKP_NR_TESTS] = {
/* clang-format off */
#define RKP_TEST(id, text, ...) \
	[RDMAKPERF_TEST_##id] = text,
/* clang-format on */
#include "engine/spec/tests.def"
#undef RKP_TEST
};

#define SENDS (BIT(RKP_OP_SEND) | BIT(RKP_OP_SEND_IMM))
#define WRITES (BIT(RKP_OP_WRITE) | BIT(RKP_OP_WRITE_IMM))

const struct rkp_transport_info rkp_transports[RKP_NR_TRANSPORTS] = {
	[RDMAKPERF_TRANSPORT_RC] = {
		.opcodes = U32_MAX,
		.reliable = true,
		.rdma_cm = true,
	},
	[RDMAKPERF_TRANSPORT_UC] = {
		.opcodes = SENDS | WRITES,
		.bad_opcode = "UC has no read",
	},
	[RDMAKPERF_TRANSPORT_UD] = {
		.opcodes = SENDS,
		.bad_opcode = "UD has only sends",
		.datagram = true,
	},
};

/* Whether the data of a message is fetched by an RDMA read. The spec need not be valid yet. */
bool rkp_spec_uses_reads(const struct rkp_spec *spec)
{
	const struct rkp_test *test = rkp_spec_test(spec);

	if (test->proto->uses_reads)
		return test->proto->uses_reads(spec);
	return test->op == RKP_OP_READ;
}

/* A rate in bytes is a number of messages that depends on their size. */
void rkp_spec_set_rate(struct rkp_spec *spec)
{
	u64 rate = mul_u64_u64_div_u64(spec->byte_rate, 1, spec->size ?: 1);

	if (spec->byte_rate)
		spec->rate = min_t(u64, rate ?: 1, RDMAKPERF_MAX_RATE);
}

/* Fills in the parameters that follow from others, before the spec is validated. */
void rkp_spec_set_implied(struct rkp_spec *spec)
{
	const struct rkp_test *test = rkp_spec_test(spec);

	rkp_spec_set_rate(spec);
	if (!test->atomic)
		spec->atomic.emulate = false;
	if (test->proto->set_implied)
		test->proto->set_implied(spec);
}
