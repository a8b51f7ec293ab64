/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The tests and the transports, and the questions that can be answered from a spec alone. */
#ifndef RKP_ENGINE_SPEC_SPEC_H
#define RKP_ENGINE_SPEC_SPEC_H

#include "engine/spec/params.h"
#include "engine/spec/proto_ops.h"

/* The longest warm-up that the CLI chooses by itself. */
#define RKP_DEFAULT_WARMUP 128

/* The operations of verbs that the engine posts. */
enum rkp_op {
	RKP_OP_NONE,
	RKP_OP_SEND,
	RKP_OP_SEND_IMM,
	RKP_OP_SEND_INV,
	RKP_OP_WRITE,
	RKP_OP_WRITE_IMM,
	RKP_OP_READ,
	RKP_OP_FADD,
	RKP_OP_CSWAP,
};

enum rkp_pattern {
	RKP_PATTERN_BANDWIDTH, /* the initiator keeps its send queue full */
	RKP_PATTERN_PING_PONG, /* the target answers each message */
	RKP_PATTERN_REQUEST, /* the initiator waits for each message to complete */
};

/* The values of rkp_test.variant. Each protocol has its own. */
enum {
	RKP_ATOMIC_ADD,
	RKP_ATOMIC_FADD,
	RKP_ATOMIC_SWAP,
	RKP_ATOMIC_CSWAP
};

enum {
	RKP_TAG_ASYNC,
	RKP_TAG_SYNC
};

/* A row of engine/spec/tests.def. */
struct rkp_test {
	const struct rkp_proto_ops *proto; /* the protocol that carries its messages */
	const char *group; /* the group that the test is listed in */
	enum rkp_pattern pattern; /* when messages are posted */
	enum rkp_op op; /* the verbs operation that it measures, if it is named after one */
	u32 variant; /* tells the tests of one protocol apart, if nothing else in their rows does */
	u32 default_size; /* its usual message size, or 0 for that of @pattern */
	bool first_in_group; /* it runs before the others of its group */
	bool basic; /* its message is one send, write or read */
	bool flood; /* every rank sends to every rank */
	bool one_word; /* a message is always 8 bytes */
	bool one_way; /* it cannot be bidirectional */
	bool fetches; /* the data moves from the target to the initiator */
	bool no_data; /* no data moves at all */
	bool mixes; /* some of its messages fetch data, and the others send it */
	/* all lanes work on the words of one target job, which may emulate the operation */
	bool atomic;
	bool tagged; /* each message has a tag, which is checked as an immediate is */
	bool registers; /* the initiator registers memory for each message */
	/* its PDUs have no payload, so its receive buffers do not grow with the size */
	bool small_pdus;
	bool random_layouts; /* each message has its own layout in memory, and is always verified */
	bool staged; /* it copies through bounce buffers, whatever the kind of memory */
	bool takes_memory; /* it accepts other kinds of memory than registered host memory */
	bool takes_iov; /* it accepts SGE lists */
	bool takes_recv_size; /* its receives may have another size than its sends */
	bool takes_datatypes; /* it is run once for each of a list of datatypes */
};

/* What a transport (RC, UC or UD) offers. */
struct rkp_transport_info {
	u32 opcodes; /* a bit for each enum rkp_op that it has */
	const char *bad_opcode; /* the reason for refusing any other */
	bool reliable; /* it delivers every message, in order */
	bool datagram; /* a message is one packet, follows a GRH, and may overtake another */
	bool rdma_cm; /* rdma_cm can connect it */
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

static inline bool rkp_test_is_latency(u32 test)
{
	return rkp_tests[test].pattern != RKP_PATTERN_BANDWIDTH && !rkp_tests[test].flood;
}

/* Whether rank 0 times each message. */
static inline bool rkp_spec_has_samples(const struct rkp_spec *spec)
{
	return rkp_test_is_latency(spec->test) || rkp_spec_test(spec)->registers || spec->rate;
}

/* Whether a job sleeps until a completion event wakes it. */
static inline bool rkp_spec_sleeps(const struct rkp_spec *spec)
{
	return spec->poll != RDMAKPERF_POLL_SPIN && spec->poll != RDMAKPERF_POLL_YIELD &&
	       spec->poll != RDMAKPERF_POLL_DIRECT;
}

/* Whether the RDMA core polls the CQ when it raises an event, and calls back. */
static inline bool rkp_poll_calls_back(enum rdmakperf_poll poll)
{
	return poll == RDMAKPERF_POLL_SOFTIRQ || poll == RDMAKPERF_POLL_WORKQUEUE;
}

/* Whether the CQ is one of the RDMA core's, and not a bare one. */
static inline bool rkp_poll_uses_core(enum rdmakperf_poll poll)
{
	return rkp_poll_calls_back(poll) || poll == RDMAKPERF_POLL_DIRECT;
}

/* Whether each WR has state of its own while it is in flight: a callback, or a mapping. */
static inline bool rkp_spec_has_requests(const struct rkp_spec *spec)
{
	return rkp_poll_uses_core(spec->poll) || spec->lkey == RDMAKPERF_LKEY_DMA;
}

/* If no class is set, rdma_cm takes the one that the administrator has set for the port. */
static inline bool rkp_spec_sets_tclass(const struct rkp_spec *spec)
{
	return spec->conn.tclass || spec->conn.force_tclass;
}

/* Whether each QP's atomics have words of their own. Otherwise all QPs share one word. */
static inline bool rkp_spec_has_private_words(const struct rkp_spec *spec)
{
	return rkp_spec_test(spec)->pattern == RKP_PATTERN_BANDWIDTH && !spec->atomic.shared_word;
}

/* Whether one QP's atomics can change what another's fetch. */
static inline bool rkp_spec_contends(const struct rkp_spec *spec)
{
	return rkp_spec_test(spec)->atomic && !rkp_spec_has_private_words(spec) &&
	       spec->lanes * spec->qps > 1;
}

static inline u32 rkp_spec_recv_size(const struct rkp_spec *spec)
{
	return spec->recv_size ?: spec->size;
}

static inline bool rkp_spec_has_fields(const struct rkp_spec *spec)
{
	return spec->datatype.fields.items[0];
}

static inline bool rkp_spec_has_iov(const struct rkp_spec *spec)
{
	return spec->sgl.iov.items[0] || spec->sgl.recv_iov.items[0];
}

static inline bool rkp_spec_uses(const struct rkp_spec *spec, enum rdmakperf_memory memory)
{
	return spec->mem.sendmem == memory || spec->mem.recvmem == memory;
}

/* Staged memory is never registered. The device sees only copies of it, in bounce buffers. */
static inline bool rkp_spec_stages_source(const struct rkp_spec *spec)
{
	return spec->mem.stage_send || spec->mem.sendmem == RDMAKPERF_MEMORY_HOST ||
	       rkp_spec_test(spec)->staged;
}

static inline bool rkp_spec_stages_sink(const struct rkp_spec *spec)
{
	return spec->mem.stage_recv || spec->mem.recvmem == RDMAKPERF_MEMORY_HOST ||
	       rkp_spec_test(spec)->staged;
}

static inline bool rkp_spec_stages(const struct rkp_spec *spec)
{
	return rkp_spec_stages_source(spec) || rkp_spec_stages_sink(spec);
}

/* Whether a read, a write or an atomic is of memory that only its target's CPU can reach. */
static inline bool rkp_spec_needs_target_cpu(const struct rkp_spec *spec)
{
	enum rkp_op op = rkp_spec_test(spec)->op;

	if (op == RKP_OP_READ)
		return rkp_spec_stages_source(spec);
	return (rkp_op_is_write(op) || rkp_spec_test(spec)->atomic) && rkp_spec_stages_sink(spec);
}

/* Whether the device writes what arrives straight to device memory. */
static inline bool rkp_spec_receives_in_device(const struct rkp_spec *spec)
{
	return spec->mem.recvmem == RDMAKPERF_MEMORY_DEVICE && !rkp_spec_stages_sink(spec);
}

/* Whether a message is so large that it goes through the pipeline's buffers in chunks. */
static inline bool rkp_spec_is_pipelined(const struct rkp_spec *spec)
{
	const struct rkp_test *test = rkp_spec_test(spec);

	return spec->size > spec->pipeline.threshold &&
	       (test->random_layouts || (test->basic && rkp_spec_stages(spec)));
}

/* Whether the pipeline protocol carries the messages, if only in one chunk each. */
static inline bool rkp_spec_is_chunked(const struct rkp_spec *spec)
{
	const struct rkp_test *test = rkp_spec_test(spec);

	return test->random_layouts || rkp_spec_is_pipelined(spec) ||
	       (test->basic && rkp_spec_needs_target_cpu(spec));
}

static inline const struct rkp_proto_ops *rkp_spec_proto(const struct rkp_spec *spec)
{
	if (spec->bare)
		return &rkp_bare_proto;
	return rkp_spec_is_chunked(spec) ? &rkp_pipeline_proto : rkp_spec_test(spec)->proto;
}

/* Whether a message may be anything but one WR, the same each time. */
static inline bool rkp_spec_uses_protocol(const struct rkp_spec *spec)
{
	return !spec->bare && (!rkp_spec_test(spec)->basic || rkp_spec_is_chunked(spec));
}

/* These take the name of the parameter to blame without its prefix. */
#define RKP_REJECT(err, attr, text) rkp_spec_reject(err, RDMAKPERF_A_SPEC_##attr, text)
#define RKP_REJECT_LIMIT(err, attr, text, wanted, limit) \
	rkp_spec_reject_limit(err, RDMAKPERF_A_SPEC_##attr, text, wanted, limit)

bool rkp_spec_uses_reads(const struct rkp_spec *spec);
void rkp_spec_set_rate(struct rkp_spec *spec);
void rkp_spec_set_implied(struct rkp_spec *spec);
int rkp_spec_validate(const struct rkp_spec *spec, struct rkp_spec_error *err);

#endif /* RKP_ENGINE_SPEC_SPEC_H */
