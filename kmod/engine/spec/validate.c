// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The checks of a spec that hold on every device. engine/spec/caps.c has the others. */
#include "engine/spec/iov.h"
#include "engine/spec/peers.h"

#define MIN_INTERVAL_MS 50

static int validate_ranges(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_spec_record) {
		u64 value, max;

		if (!rkp_field_is_numeric(field))
			continue;
		value = rkp_field_get(field, spec);
		max = rkp_field_max(field);
		if (value < field->min || value > max)
			return rkp_spec_reject_limit(err, rkp_field_attr(&rkp_spec_record, field),
						     "a value is out of range", value,
						     value > max ? max : field->min);
	}
	if (!is_power_of_2(spec->conn.mtu))
		return RKP_REJECT(err, MTU, "the MTU must be 256, 512, 1024, 2048, 4096 or 8192");
	if (spec->iterations && spec->duration_ns)
		return RKP_REJECT(err, ITERATIONS, "a run takes either a count or a duration");
	if (spec->qps * spec->lanes > RDMAKPERF_MAX_QPS)
		return RKP_REJECT_LIMIT(err, QPS, "too many QPs in all lanes together",
					(u64)spec->qps * spec->lanes, RDMAKPERF_MAX_QPS);
	if (spec->interval_ns && spec->interval_ns < MIN_INTERVAL_MS * NSEC_PER_MSEC)
		return RKP_REJECT_LIMIT(err, INTERVAL_NS, "too few milliseconds in an interval",
					(u32)spec->interval_ns / NSEC_PER_MSEC, MIN_INTERVAL_MS);
	return 0;
}

static int validate_queues(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	enum rkp_pattern pattern = rkp_spec_test(spec)->pattern;
	const struct rkp_queue_params *queue = &spec->queue;

	if (rkp_test_is_latency(spec->test) && spec->bidirectional)
		return RKP_REJECT(err, BIDIRECTIONAL, "only a bandwidth test can be bidirectional");
	if (pattern != RKP_PATTERN_BANDWIDTH && queue->post_list > 1)
		return RKP_REJECT(err, POST_LIST, "this test posts one message at a time");
	if (pattern == RKP_PATTERN_REQUEST && queue->cq_mod > 1)
		return RKP_REJECT(err, CQ_MOD, "this test needs a completion for every message");
	if (queue->post_list > queue->tx_depth)
		return RKP_REJECT_LIMIT(err, POST_LIST, "post list length exceeds the send depth",
					queue->post_list, queue->tx_depth);
	if (queue->cq_mod > queue->tx_depth)
		return RKP_REJECT_LIMIT(err, CQ_MOD, "CQ moderation exceeds the send depth",
					queue->cq_mod, queue->tx_depth);
	if (spec->conn.rdma_cm && !rkp_spec_transport(spec)->rdma_cm)
		return RKP_REJECT(err, RDMA_CM, "rdma_cm, and so iWARP, connects only RC");
	return 0;
}

static int validate_cq(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	const struct rkp_cq_params *cq = &spec->cq;
	bool fixed = cq->cq_moderation == RDMAKPERF_MODERATION_FIXED;

	if (cq->cq_pool && !rkp_poll_calls_back(spec->poll))
		return RKP_REJECT(err, CQ_POOL, "a shared CQ is polled in softirq or a workqueue");
	if (cq->cq_pool && fixed)
		return RKP_REJECT(err, CQ_MODERATION, "a shared CQ cannot have a fixed moderation");
	if (cq->cq_moderation == RDMAKPERF_MODERATION_ADAPTIVE && !rkp_poll_calls_back(spec->poll))
		return RKP_REJECT(err, CQ_MODERATION,
				  "moderation adapts only in softirq or a workqueue");
	if (fixed && !rkp_spec_sleeps(spec))
		return RKP_REJECT(err, CQ_MODERATION, "a CQ that is only polled raises no events");
	if (cq->force_comp_vector && !rkp_spec_sleeps(spec))
		return RKP_REJECT(err, COMP_VECTOR, "a CQ that is only polled raises no events");
	return 0;
}

/* Some parameters mean nothing to most tests. A test's row says which it accepts. */
static int validate_for_test(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	const struct rkp_test *test = rkp_spec_test(spec);

	if (spec->ranks > 2 && !test->flood)
		return RKP_REJECT(err, RANKS, "only a flood has more than two ranks");
	if (test->one_word && spec->size != sizeof(u64))
		return RKP_REJECT(err, SIZE, "this test's messages always move 8 bytes");
	if (spec->bidirectional && test->one_way && !spec->bare)
		return RKP_REJECT(err, BIDIRECTIONAL, "this test cannot be bidirectional");
	if (spec->atomic.one_sided && spec->atomic.emulate)
		return RKP_REJECT(err, ONE_SIDED, "an emulated atomic needs the target's CPU");
	if (spec->recv_size && !test->takes_recv_size)
		return RKP_REJECT(err, RECV_SIZE,
				  "only stream, sendrecv and pipeline take a receive size");
	if (spec->io.breakdown && !test->registers)
		return RKP_REJECT(err, BREAKDOWN, "only the io tests and reg_lat have a breakdown");
	if (spec->io.srq && (!test->registers || test->no_data))
		return RKP_REJECT(err, SRQ, "only the io tests have a shared receive queue");
	if (spec->io.in_capsule && (!test->registers || test->no_data))
		return RKP_REJECT(err, IN_CAPSULE, "only the io tests have data in a command");
	if (spec->io.split && (!test->registers || test->no_data))
		return RKP_REJECT(err, SPLIT, "only the io tests split their messages");
	if (!test->mixes &&
	    !rkp_field_is_default(&rkp_spec_record.fields[RDMAKPERF_A_SPEC_RWMIXREAD], spec))
		return RKP_REJECT(err, RWMIXREAD,
				  "only io_rw_lat and io_rw_bw mix reads and writes");
	if (rkp_spec_has_fields(spec) && !test->random_layouts)
		return RKP_REJECT(err, FIELDS, "only sendrecv has a datatype");
	if (spec->bare)
		return rkp_bare_proto.validate(spec, err);
	if (spec->first_size)
		return RKP_REJECT(err, FIRST_SIZE, "only a bare job has several sizes");
	return test->proto->validate ? test->proto->validate(spec, err) : 0;
}

static int validate_staging(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	if (rkp_spec_is_pipelined(spec) && spec->queue.rx_depth != spec->pipeline.buffers)
		return RKP_REJECT(err, PIPELINE_BUFFERS,
				  "the receive depth must equal the number of pipeline buffers");
	if (spec->mem.sendmem == RDMAKPERF_MEMORY_DEVICE && spec->queue.inline_size &&
	    !rkp_spec_stages_source(spec) && !rkp_spec_uses_protocol(spec))
		return RKP_REJECT(err, INLINE_SIZE, "device memory cannot be sent inline");
	if (spec->atomic.one_sided && rkp_spec_needs_target_cpu(spec))
		return RKP_REJECT(err, ONE_SIDED, "only the target's CPU can reach that memory");
	return 0;
}

static int validate_iov(struct rkp_iov iov, u32 size, unsigned int attr, struct rkp_spec_error *err)
{
	if (iov.count && rkp_iov_bytes(&iov) != size)
		return rkp_spec_reject_limit(err, attr, "a list's entries must add up to the size",
					     rkp_iov_bytes(&iov), size);
	for (u32 i = 0; i < iov.count && iov.stride; i++)
		if (iov.lengths[i] > iov.stride)
			return rkp_spec_reject_limit(err, attr,
						     "an entry is longer than its stride",
						     iov.lengths[i], iov.stride);
	if (rkp_iov_span(&iov, size) > SZ_1G)
		return rkp_spec_reject_limit(err, attr, "a list spans too many bytes",
					     rkp_iov_span(&iov, size), SZ_1G);
	return 0;
}

static int validate_sge_lists(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	bool has_iov = spec->sgl.iov.items[0], has_recv_iov = spec->sgl.recv_iov.items[0];
	const struct rkp_test *test = rkp_spec_test(spec);
	int ret;

	if (spec->sgl.iov_stride && !has_iov)
		return RKP_REJECT(err, IOV, "a stride needs a list");
	if (spec->sgl.recv_iov_stride && !rkp_spec_sink_iov(spec).count)
		return RKP_REJECT(err, RECV_IOV, "a stride needs a list");
	if (!has_iov && !has_recv_iov)
		return 0;
	if (test->op == RKP_OP_READ && has_iov && has_recv_iov)
		return RKP_REJECT(
			err, RECV_IOV,
			"a read's remote buffer is contiguous, so it takes only one list");
	if (!test->takes_iov)
		return RKP_REJECT(err, IOV, "this test takes no SGE list");
	if (rkp_op_is_write(test->op) && has_recv_iov)
		return RKP_REJECT(err, RECV_IOV, "a write's remote buffer is contiguous");

	ret = validate_iov(rkp_spec_source_iov(spec), spec->size, RDMAKPERF_A_SPEC_IOV, err);
	if (ret)
		return ret;
	return validate_iov(rkp_spec_sink_iov(spec), rkp_spec_recv_size(spec),
			    has_recv_iov ? RDMAKPERF_A_SPEC_RECV_IOV : RDMAKPERF_A_SPEC_IOV, err);
}

static int validate_pacing(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	u64 min_rate;

	if (!spec->rate)
		return spec->byte_rate ? RKP_REJECT(err, RATE, "a byte rate needs its rate") : 0;
	if (rkp_spec_sleeps(spec))
		return RKP_REJECT(err, RATE, "a paced test must spin or yield");
	/* Only rank 0 reports its samples. A rate with bursts is just a limit, and needs none. */
	if (spec->bidirectional && !spec->burst)
		return RKP_REJECT(err, RATE, "a paced test cannot be bidirectional");
	/* Each lane must have two messages due within the time-out. */
	min_rate =
		1 + mul_u64_u64_div_u64(2ULL * spec->lanes * NSEC_PER_SEC - 1, 1, spec->timeout_ns);
	if (spec->rate < min_rate)
		return RKP_REJECT_LIMIT(
			err, RATE, "at that rate, the wait between two messages would time out",
			spec->rate, min_rate);
	return 0;
}

static int validate_spans(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	const struct rkp_test *test = rkp_spec_test(spec);
	bool plain = test->op != RKP_OP_NONE && !test->flood && spec->lanes == 1;

	if (spec->peak && (!plain || test->pattern != RKP_PATTERN_BANDWIDTH || !spec->iterations))
		return RKP_REJECT(err, PEAK,
				  "only a counted bandwidth test in one lane has a peak");
	if (spec->margin_ns && (!plain || spec->interval_ns))
		return RKP_REJECT(err, MARGIN_NS, "this test takes no margins");
	if (spec->margin_ns && 2 * spec->margin_ns >= spec->duration_ns)
		return RKP_REJECT(err, MARGIN_NS, "the two margins leave nothing of the duration");
	return 0;
}

static int validate_injection(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	const struct rkp_test *test = rkp_spec_test(spec);

	if (spec->inject == RDMAKPERF_INJECT_NONE)
		return 0;
	if (!spec->verify)
		return RKP_REJECT(err, INJECT, "an injected fault needs verification");
	if (spec->inject == RDMAKPERF_INJECT_IMM && !rkp_op_has_imm(test->op) && !test->tagged)
		return RKP_REJECT(err, INJECT, "this test has no immediate or tag to corrupt");
	if (spec->inject == RDMAKPERF_INJECT_GAP && !test->random_layouts)
		return RKP_REJECT(err, INJECT, "only sendrecv and pipeline have gaps to corrupt");
	if (spec->inject == RDMAKPERF_INJECT_PAYLOAD && !spec->size)
		return RKP_REJECT(err, INJECT, "an empty message has no payload to corrupt");
	if (spec->iterations && spec->inject_at >= spec->iterations)
		return RKP_REJECT_LIMIT(err, INJECT_AT,
					"the message to corrupt, counted from 0, is past the last",
					spec->inject_at, spec->iterations - 1);
	return 0;
}

/**
 * rkp_spec_validate() - check that a spec makes sense, whatever the device
 * @spec: the spec, which may come from anywhere
 * @err: filled in on failure
 *
 * Return: 0 or -EINVAL.
 */
int rkp_spec_validate(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	/* The ranges come first, because the other checks index tables with them. */
	if (validate_ranges(spec, err) || validate_queues(spec, err) || validate_cq(spec, err) ||
	    validate_for_test(spec, err) || validate_staging(spec, err) ||
	    validate_sge_lists(spec, err) || validate_pacing(spec, err) ||
	    validate_spans(spec, err) || validate_injection(spec, err))
		return -EINVAL;
	return 0;
}
