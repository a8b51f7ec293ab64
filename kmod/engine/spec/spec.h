/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The tests, and the parameters that describe one run of one. */
#ifndef RKP_ENGINE_SPEC_SPEC_H
#define RKP_ENGINE_SPEC_SPEC_H

#include "engine/spec/params.h"

#define RKP_DEFAULT_WARMUP 128 /* the most that the CLI chooses */

enum rkp_op {
	RKP_OP_SEND,
	RKP_OP_SEND_IMM,
	RKP_OP_WRITE,
	RKP_OP_WRITE_IMM,
	RKP_OP_READ,
	RKP_OP_SEND_INV,
	RKP_OP_FADD,
	RKP_OP_CSWAP,
	/* No device has the rest. The engine makes them of the above. */
	RKP_OP_ADD,
	RKP_OP_SWAP,
	RKP_OP_TAG,
	RKP_OP_TAG_SYNC,
	RKP_OP_STREAM,
	RKP_OP_IO_READ,
	RKP_OP_IO_WRITE,
	RKP_OP_REGISTER,
	RKP_OP_SENDRECV,
};

enum rkp_pattern {
	RKP_PATTERN_BANDWIDTH, /* keep the send queue full */
	RKP_PATTERN_PING_PONG, /* the target answers each message */
	RKP_PATTERN_REQUEST, /* one operation at a time, until its completion */
};

/**
 * struct rkp_test - a row of engine/spec/tests.def
 * @group: the group that the test is listed in
 * @summary: what it measures, or NULL if @pattern says it all
 * @pattern: when messages are posted
 * @op: the verbs operation that it measures, if it is named after one
 * @default_size: its usual message size, or 0 for that of @pattern
 * @first_in_group: it runs before the others of its group
 * @flood: every rank sends to every rank
 * @one_word: a message is always 8 bytes
 * @one_way: it cannot be bidirectional
 * @fetches: the data moves from the target to the initiator
 * @no_data: no data moves at all
 * @atomic: all lanes work on the words of one target job, which may emulate the operation
 * @tagged: each message has a tag, which is checked as an immediate is
 * @registers: the initiator registers memory for each message
 * @small_pdus: its PDUs have no payload, so its receive buffers do not grow with the size
 * @random_layouts: each message has its own layout in memory, and is always verified
 * @staged: it copies through bounce buffers, whatever the kind of memory
 * @takes_memory: it accepts other kinds of memory than registered host memory
 * @takes_iov: it accepts scatter lists
 * @takes_recv_size: its receives may have another size than its sends
 * @takes_datatypes: it is run once for each of a list of datatypes
 */
struct rkp_test {
	const char *group;
	const char *summary;
	enum rkp_pattern pattern;
	enum rkp_op op;
	u32 default_size;
	bool first_in_group;
	bool flood;
	bool one_word;
	bool one_way;
	bool fetches;
	bool no_data;
	bool atomic;
	bool tagged;
	bool registers;
	bool small_pdus;
	bool random_layouts;
	bool staged;
	bool takes_memory;
	bool takes_iov;
	bool takes_recv_size;
	bool takes_datatypes;
};

/**
 * struct rkp_transport_info - what a transport (RC, UC or UD) offers
 * @opcodes: a bit for each enum rkp_op that it has
 * @bad_opcode: the reason for refusing any other
 * @reliable: it delivers every message, in order
 * @datagram: a message is one packet, follows a GRH, and may overtake another
 * @rdma_cm: rdma_cm can connect it
 */
struct rkp_transport_info {
	u32 opcodes;
	const char *bad_opcode;
	bool reliable;
	bool datagram;
	bool rdma_cm;
};

#define RKP_NR_TRANSPORTS (RDMAKPERF_TRANSPORT_UD + 1)

extern const struct rkp_test rkp_tests[RKP_NR_TESTS];
extern const struct rkp_transport_info rkp_transports[RKP_NR_TRANSPORTS];

static inline const struct rkp_test *rkp_spec_test(const struct rkp_spec *spec)
{
	return &rkp_tests[spec->test];
}

static inline const struct rkp_transport_info *rkp_spec_transport(const struct rkp_spec *spec)
{
	return &rkp_transports[spec->conn.connection];
}

static inline bool rkp_op_has_imm(enum rkp_op op)
{
	return op == RKP_OP_SEND_IMM || op == RKP_OP_WRITE_IMM;
}

static inline bool rkp_op_is_send(enum rkp_op op)
{
	return op == RKP_OP_SEND || op == RKP_OP_SEND_IMM;
}

static inline bool rkp_op_is_write(enum rkp_op op)
{
	return op == RKP_OP_WRITE || op == RKP_OP_WRITE_IMM;
}

static inline bool rkp_op_is_atomic(enum rkp_op op)
{
	return op >= RKP_OP_FADD && op <= RKP_OP_SWAP;
}

static inline bool rkp_op_is_tagged(enum rkp_op op)
{
	return op == RKP_OP_TAG || op == RKP_OP_TAG_SYNC;
}

/* reg_lat is an I/O that stops short of its command. */
static inline bool rkp_op_is_io(enum rkp_op op)
{
	return op >= RKP_OP_IO_READ && op <= RKP_OP_REGISTER;
}

/* Whether the data comes from the target. */
static inline bool rkp_op_fetches(enum rkp_op op)
{
	return op == RKP_OP_READ || op == RKP_OP_IO_READ;
}

/* Whether a message may be anything but one request, the same each time. */
static inline bool rkp_op_is_protocol(enum rkp_op op)
{
	return op > RKP_OP_READ;
}

static inline bool rkp_test_is_latency(u32 test)
{
	return rkp_tests[test].pattern != RKP_PATTERN_BANDWIDTH && !rkp_tests[test].flood;
}

/* Whether only a completion gets a job going again. */
static inline bool rkp_spec_sleeps(const struct rkp_spec *spec)
{
	return spec->poll >= RDMAKPERF_POLL_EVENT;
}

/* Left alone, rdma_cm takes the class that the administrator has set for the port. */
static inline bool rkp_spec_sets_tclass(const struct rkp_spec *spec)
{
	return spec->conn.tclass || spec->conn.force_tclass;
}

/* Whether each QP's atomics have words of their own. Otherwise all QPs share one word. */
static inline bool rkp_spec_has_private_words(const struct rkp_spec *spec)
{
	return rkp_tests[spec->test].pattern == RKP_PATTERN_BANDWIDTH && !spec->atomic.shared_word;
}

/* Whether one QP's atomics can change what another's fetch. */
static inline bool rkp_spec_contends(const struct rkp_spec *spec)
{
	return !rkp_spec_has_private_words(spec) && spec->lanes * spec->qps > 1;
}

/* What a receiver has room for at a time. */
static inline u32 rkp_spec_recv_size(const struct rkp_spec *spec)
{
	return spec->recv_size ?: spec->size;
}

static inline bool rkp_test_takes_memory(const struct rkp_test *test)
{
	return test->op == RKP_OP_SENDRECV || (!rkp_op_is_protocol(test->op) && !test->flood);
}

static inline bool rkp_spec_uses(const struct rkp_spec *spec, enum rdmakperf_memory memory)
{
	return spec->mem.sendmem == memory || spec->mem.recvmem == memory;
}

/* Whether the device never sees that memory, but only copies of it. */
static inline bool rkp_spec_stages_source(const struct rkp_spec *spec)
{
	return spec->mem.stage_send || spec->mem.sendmem == RDMAKPERF_MEMORY_HOST ||
	       rkp_tests[spec->test].staged;
}

static inline bool rkp_spec_stages_sink(const struct rkp_spec *spec)
{
	return spec->mem.stage_recv || spec->mem.recvmem == RDMAKPERF_MEMORY_HOST ||
	       rkp_tests[spec->test].staged;
}

/* Whether a read or a write is of memory that only its target's CPU can reach. */
static inline bool rkp_spec_needs_target_cpu(const struct rkp_spec *spec)
{
	enum rkp_op op = rkp_tests[spec->test].op;

	return op == RKP_OP_READ ? rkp_spec_stages_source(spec) :
				   rkp_op_is_write(op) && rkp_spec_stages_sink(spec);
}

/* Whether a message goes through the pipeline's few buffers, a part at a time. */
static inline bool rkp_spec_is_pipelined(const struct rkp_spec *spec)
{
	const struct rkp_test *test = &rkp_tests[spec->test];

	return spec->size > spec->pipeline.threshold && rkp_test_takes_memory(test) &&
	       (test->op == RKP_OP_SENDRECV || rkp_spec_stages_source(spec) ||
		rkp_spec_stages_sink(spec));
}

/* Whether engine/pipeline.h carries the messages, if only in one chunk each. */
static inline bool rkp_spec_is_chunked(const struct rkp_spec *spec)
{
	const struct rkp_test *test = &rkp_tests[spec->test];

	return test->op == RKP_OP_SENDRECV || rkp_spec_is_pipelined(spec) ||
	       (rkp_test_takes_memory(test) && rkp_spec_needs_target_cpu(spec));
}

static inline bool rkp_spec_uses_protocol(const struct rkp_spec *spec)
{
	return rkp_op_is_protocol(rkp_tests[spec->test].op) || rkp_spec_is_chunked(spec);
}

bool rkp_spec_uses_reads(const struct rkp_spec *spec);
void rkp_spec_set_implied(struct rkp_spec *spec);

/* Whether rank 0 times each message. */
static inline bool rkp_spec_has_samples(const struct rkp_spec *spec)
{
	return rkp_test_is_latency(spec->test) || spec->rate;
}

int rkp_spec_validate(const struct rkp_spec *spec, struct rkp_spec_error *why);

#endif /* RKP_ENGINE_SPEC_SPEC_H */
