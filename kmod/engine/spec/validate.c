// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What is wrong with a spec on any device. engine/spec/caps.c has the rest. */
#include "engine/verify/datatype.h"
#include "engine/spec/peers.h"

#define OBJECT(attr, text) rkp_spec_reject(why, RDMAKPERF_A_SPEC_##attr, text)
#define LIMIT(attr, text, wanted, limit) \
	rkp_spec_reject_limit(why, RDMAKPERF_A_SPEC_##attr, text, wanted, limit)

#define LEAST_INTERVAL_MS 50

static int validate_ranges(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_spec_record) {
		u64 value;

		if (!rkp_field_is_numeric(field))
			continue;
		value = rkp_field_get(field, spec);
		if (value < field->min || value > rkp_field_max(field))
			return rkp_spec_reject_limit(why, rkp_field_attr(&rkp_spec_record, field),
						     "a value is out of range", value,
						     value < field->min ? field->min :
									  rkp_field_max(field));
	}
	if (!is_power_of_2(spec->conn.mtu))
		return OBJECT(MTU, "the MTU must be 256, 512, 1024, 2048, 4096 or 8192");
	if (spec->iterations && spec->duration_ns)
		return OBJECT(ITERATIONS, "a run takes either a count or a duration");
	if (spec->qps * spec->lanes > RDMAKPERF_MAX_QPS)
		return LIMIT(QPS, "too many QPs in all lanes together",
			     (u64)spec->qps * spec->lanes, RDMAKPERF_MAX_QPS);
	if (spec->interval_ns && spec->interval_ns < LEAST_INTERVAL_MS * NSEC_PER_MSEC)
		return LIMIT(INTERVAL_NS, "too few milliseconds in an interval",
			     (u32)spec->interval_ns / NSEC_PER_MSEC, LEAST_INTERVAL_MS);
	return 0;
}

static int validate_posting(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	enum rkp_pattern pattern = rkp_tests[spec->test].pattern;

	if (rkp_test_is_latency(spec->test) && spec->bidirectional)
		return OBJECT(BIDIRECTIONAL, "only a bandwidth test can be bidirectional");
	if (pattern != RKP_PATTERN_BANDWIDTH && spec->queue.post_list > 1)
		return OBJECT(POST_LIST, "this test posts one message at a time");
	if (pattern == RKP_PATTERN_REQUEST && spec->queue.cq_mod > 1)
		return OBJECT(CQ_MOD,
			      "this test waits for every completion, so it cannot skip any");
	if (spec->queue.post_list > spec->queue.tx_depth)
		return LIMIT(POST_LIST, "the post list is longer than the send depth",
			     spec->queue.post_list, spec->queue.tx_depth);
	if (spec->queue.cq_mod > spec->queue.tx_depth)
		return LIMIT(CQ_MOD, "completions are further apart than the send depth",
			     spec->queue.cq_mod, spec->queue.tx_depth);
	if (spec->test == RDMAKPERF_TEST_WRITE_LAT && !spec->size)
		return OBJECT(SIZE, "write_lat watches the last byte, so it needs at least one");
	return 0;
}

static int validate_transport(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	if (spec->conn.connection != RDMAKPERF_TRANSPORT_RC && spec->conn.rdma_cm)
		return OBJECT(RDMA_CM, "rdma_cm, and so iWARP, connects only RC");
	return 0;
}

static int validate_flood(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	const struct rkp_test *test = &rkp_tests[spec->test];

	if (!test->flood)
		return spec->ranks > 2 ? OBJECT(RANKS, "only a flood has more than two ranks") : 0;
	if (test->one_word && spec->size != sizeof(u64))
		return OBJECT(SIZE, "flood_p and flood_g move 8 bytes");
	if (!spec->size || spec->size % sizeof(u64))
		return OBJECT(SIZE, "a flood's message is whole words of 8 bytes");
	if (spec->rate)
		return OBJECT(RATE, "a flood cannot be paced");
	if (spec->conn.rdma_cm && !spec->no_self)
		return OBJECT(NO_SELF, "rdma_cm cannot connect a QP to itself");
	if (rkp_spec_nr_peers(spec, 0) * spec->qps > RDMAKPERF_MAX_QPS)
		return LIMIT(QPS, "too many QPs in a lane, for all its peers together",
			     (u64)rkp_spec_nr_peers(spec, 0) * spec->qps, RDMAKPERF_MAX_QPS);
	return 0;
}

static int validate_protocol(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	enum rkp_op op = rkp_tests[spec->test].op;

	if (rkp_op_is_atomic(op) && spec->size != sizeof(u32) && spec->size != sizeof(u64))
		return OBJECT(SIZE, "an atomic has 4 or 8 bytes");
	if (rkp_op_is_atomic(op) && spec->bidirectional)
		return OBJECT(BIDIRECTIONAL, "atomics work only on the server's words");
	if (spec->atomic.one_sided && spec->atomic.emulate)
		return OBJECT(ONE_SIDED, "an emulated atomic needs the target's CPU");
	if (op == RKP_OP_STREAM && !spec->size)
		return OBJECT(SIZE, "a stream has no empty messages");
	if (op != RKP_OP_STREAM && op != RKP_OP_SENDRECV && spec->recv_size)
		return OBJECT(RECV_SIZE,
			      "only stream, sendrecv and pipeline have receives of another size");
	if (op == RKP_OP_STREAM && spec->stream.recv_data && spec->sgl.recv_iov.items[0])
		return OBJECT(RECV_DATA, "what is read where it lands cannot be scattered");
	return 0;
}

static int validate_io(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	enum rkp_op op = rkp_tests[spec->test].op;

	if (!rkp_op_is_io(op) && spec->io.breakdown)
		return OBJECT(BREAKDOWN, "only the io tests and reg_lat have a breakdown");
	if ((!rkp_op_is_io(op) || op == RKP_OP_REGISTER) && spec->io.srq)
		return OBJECT(SRQ, "only the io tests have a shared receive queue");
	if (!rkp_op_is_io(op))
		return 0;
	if (!spec->size)
		return OBJECT(SIZE, "an I/O has at least one byte");
	if (spec->bidirectional)
		return OBJECT(BIDIRECTIONAL, "an I/O has one initiator and one target");
	if (op == RKP_OP_REGISTER && spec->io.registration != RDMAKPERF_REGISTRATION_EACH)
		return OBJECT(REGISTRATION, "reg_lat registers each time");
	if (op == RKP_OP_REGISTER && (spec->rate || spec->inject))
		return OBJECT(TEST, "reg_lat sends nothing to pace or spoil");
	return 0;
}

static int validate_datatype(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	u32 room = rkp_spec_recv_size(spec);
	struct rkp_element element;

	if (rkp_tests[spec->test].op != RKP_OP_SENDRECV)
		return spec->datatype.fields.items[0] ?
			       OBJECT(FIELDS, "only sendrecv has a datatype") :
			       0;
	if (!spec->verify)
		return OBJECT(VERIFY, "sendrecv and pipeline always check their data");
	if (!rkp_element_init(&element, spec))
		return OBJECT(
			FIELDS,
			"an element is up to 8 fields and 1 GiB, and their widths are powers of 2");
	if (rkp_dtype_max_span(spec, room) > SZ_1G)
		return LIMIT(SIZE, "a receive spans too many bytes, with its gaps and guards",
			     rkp_dtype_max_span(spec, room), SZ_1G);
	if (spec->size % element.bytes || room % element.bytes)
		return OBJECT(SIZE, "a message and its receive are whole elements");
	if (room < spec->size)
		return LIMIT(RECV_SIZE, "the receive is smaller than the message", room,
			     spec->size);
	return 0;
}

static int validate_staging(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	if (rkp_spec_is_pipelined(spec) && spec->queue.rx_depth != spec->pipeline.buffers)
		return OBJECT(
			PIPELINE_BUFFERS,
			"a pipelined message's buffers are its receives, so -r may not differ");
	if (spec->mem.sendmem == RDMAKPERF_MEMORY_DEVICE && spec->queue.inline_size &&
	    !rkp_spec_stages_source(spec) && !rkp_spec_is_chunked(spec))
		return OBJECT(INLINE_SIZE, "device memory cannot be sent inline");
	if (spec->atomic.one_sided && rkp_spec_needs_target_cpu(spec))
		return OBJECT(ONE_SIDED, "only the target's CPU can reach that memory");
	return 0;
}

static int validate_list(struct rkp_iov iov, u32 size, unsigned int attr,
			 struct rkp_spec_error *why)
{
	if (iov.count && rkp_iov_bytes(&iov) != size)
		return rkp_spec_reject_limit(why, attr, "a list's entries must add up to the size",
					     rkp_iov_bytes(&iov), size);
	for (u32 i = 0; i < iov.count && iov.stride; i++)
		if (iov.lengths[i] > iov.stride)
			return rkp_spec_reject_limit(why, attr,
						     "an entry of a list is longer than its stride",
						     iov.lengths[i], iov.stride);
	if (rkp_iov_span(&iov, size) > SZ_1G)
		return rkp_spec_reject_limit(why, attr, "a list spans too many bytes",
					     rkp_iov_span(&iov, size), SZ_1G);
	return 0;
}

static int validate_lists(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	const struct rkp_test *test = &rkp_tests[spec->test];

	if (spec->sgl.iov_stride && !spec->sgl.iov.items[0])
		return OBJECT(IOV, "a stride needs a list");
	if (spec->sgl.recv_iov_stride && !rkp_spec_sink_iov(spec).count)
		return OBJECT(RECV_IOV, "a stride needs a list");
	if (!spec->sgl.iov.items[0] && !spec->sgl.recv_iov.items[0])
		return 0;
	if (test->op == RKP_OP_READ && spec->sgl.iov.items[0] && spec->sgl.recv_iov.items[0])
		return OBJECT(RECV_IOV, "a read takes from one piece, so it has only one list");
	if (test->flood || rkp_op_is_atomic(test->op) || rkp_op_is_io(test->op) ||
	    test->op == RKP_OP_SENDRECV)
		return OBJECT(IOV, "floods, atomics, I/O and datatypes take no list");
	if (rkp_op_is_write(test->op) && spec->sgl.recv_iov.items[0])
		return OBJECT(RECV_IOV, "a write lands in one piece");
	return validate_list(rkp_spec_source_iov(spec), spec->size, RDMAKPERF_A_SPEC_IOV, why) ?:
		       validate_list(rkp_spec_sink_iov(spec), rkp_spec_recv_size(spec),
				     spec->sgl.recv_iov.items[0] ? RDMAKPERF_A_SPEC_RECV_IOV :
								   RDMAKPERF_A_SPEC_IOV,
				     why);
}

static int validate_pacing(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	u64 least_rate;

	if (!spec->rate)
		return 0;
	if (rkp_spec_sleeps(spec))
		return OBJECT(RATE, "a paced test watches the clock, so it must spin or yield");
	if (spec->bidirectional)
		return OBJECT(RATE, "a paced test cannot be bidirectional");
	/* Each lane has two messages due within the time-out. */
	least_rate =
		1 + mul_u64_u64_div_u64(2ULL * spec->lanes * NSEC_PER_SEC - 1, 1, spec->timeout_ns);
	if (spec->rate < least_rate)
		return LIMIT(RATE, "at that rate, the wait between two messages would time out",
			     spec->rate, least_rate);
	return 0;
}

static int validate_injection(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	enum rkp_op op = rkp_tests[spec->test].op;

	if (spec->inject == RDMAKPERF_INJECT_NONE)
		return 0;
	if (!spec->verify)
		return OBJECT(INJECT, "an injected fault needs verification");
	if (spec->inject == RDMAKPERF_INJECT_IMM && !rkp_op_has_imm(op) && !rkp_op_is_tagged(op))
		return OBJECT(INJECT,
			      "only the _imm and tag tests have an immediate or tag to spoil");
	if (spec->inject == RDMAKPERF_INJECT_GAP && op != RKP_OP_SENDRECV)
		return OBJECT(INJECT, "only sendrecv and pipeline have gaps and guards to spoil");
	if (spec->inject == RDMAKPERF_INJECT_PAYLOAD && !spec->size)
		return OBJECT(INJECT, "an empty message has no payload to spoil");
	if (op == RKP_OP_CSWAP && rkp_spec_contends(spec))
		return OBJECT(INJECT, "a spoiled cswap that loses its race leaves no trace");
	if (spec->iterations && spec->inject_at >= spec->iterations)
		return LIMIT(INJECT_AT, "the message to spoil is past the last; they count from 0",
			     spec->inject_at, spec->iterations - 1);
	return 0;
}

int rkp_spec_validate(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	int ret = validate_ranges(spec, why);

	ret = ret ?: validate_posting(spec, why);
	ret = ret ?: validate_transport(spec, why);
	ret = ret ?: validate_flood(spec, why);
	ret = ret ?: validate_protocol(spec, why);
	ret = ret ?: validate_io(spec, why);
	ret = ret ?: validate_datatype(spec, why);
	ret = ret ?: validate_staging(spec, why);
	ret = ret ?: validate_lists(spec, why);
	ret = ret ?: validate_pacing(spec, why);
	return ret ?: validate_injection(spec, why);
}
