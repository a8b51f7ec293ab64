// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/tune.h"
#include "run/staging.h"

#define LATENCY_SIZE 8
#define BANDWIDTH_SIZE SZ_64K
#define BLOCK_SIZE 4096
#define IO_SIZE (128 * 1024)

/* Enough in flight to fill any link, and little enough to drain soon on a slow one. */
#define WINDOW_BYTES (16ULL * SZ_1M)
#define CHAIN_BYTES SZ_1M
#define WARM_UP_BYTES SZ_1M
#define PACKET_BYTES (4ULL * SZ_1M)

#define UNLIMITED_CAPS                                                                      \
	{                                                                                   \
		.max_region = U64_MAX, .max_qps = U32_MAX, .max_depth = U32_MAX,            \
		.max_cqe = U32_MAX, .max_outs = U32_MAX, .max_sge = U32_MAX,                \
		.max_read_sge = U32_MAX, .posts_atomics = true, .serves_atomics = true,     \
		.max_io = U64_MAX, .max_srq_depth = U32_MAX,                                \
		.device_memory = RDMAKPERF_PROVIDER_DMA_BUF,                                \
		.shared_memory = RDMAKPERF_PROVIDER_MEMFD, .imports = true, .events = true, \
		.callbacks = true                                                           \
	}

const struct rkp_caps rkp_unlimited_caps = UNLIMITED_CAPS;

const struct rkp_common rkp_unlimited = {
	.caps = UNLIMITED_CAPS,
	.max_inline = U32_MAX,
	.mtu = 4096,
	.job_memory = U64_MAX,
	.job_locked = U64_MAX,
};

void rkp_common_narrow(struct rkp_common *common, const struct rkp_caps *caps, u32 max_inline)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_caps_record)
		if (field->kind != RKP_FLAG && field->kind != RKP_CHOICE &&
		    rkp_field_get(field, caps) < rkp_field_get(field, &common->caps))
			rkp_field_set(field, &common->caps, rkp_field_get(field, caps));
	common->caps.signals_all |= caps->signals_all;
	common->caps.writes_only |= caps->writes_only;
	common->caps.opaque_device_memory |= caps->opaque_device_memory;
	common->max_inline = min(common->max_inline, max_inline);
}

static u32 between(u64 value, u32 least, u32 most)
{
	return min(max(value, least), most);
}

static bool is_stream(const struct rkp_test *test)
{
	return test->pattern == RKP_PATTERN_BANDWIDTH;
}

static bool goes_both_ways(const struct rkp_test *test)
{
	return is_stream(test) && !rkp_op_is_atomic(test->op) && !rkp_op_is_io(test->op);
}

static bool skips_completions(const struct rkp_test *test)
{
	return test->pattern != RKP_PATTERN_REQUEST;
}

static bool has_own_room(const struct rkp_test *test)
{
	return test->op == RKP_OP_STREAM || test->op == RKP_OP_SENDRECV;
}

static bool registers(const struct rkp_test *test)
{
	return rkp_op_is_io(test->op);
}

static bool has_io_target(const struct rkp_test *test)
{
	return registers(test) && test->op != RKP_OP_REGISTER;
}

static bool is_for_others(const struct rkp_config *request, const struct rkp_spec *spec,
			  bool (*applies)(const struct rkp_test *test))
{
	for (unsigned int i = 0; i < request->nr_tests && !applies(&rkp_tests[spec->test]); i++)
		if (applies(&rkp_tests[request->tests[i]]))
			return true;
	return false;
}

/* In a list of tests, an option is for those to which it applies. */
static void drop_foreign_options(const struct rkp_config *request, struct rkp_spec *spec)
{
	if (is_for_others(request, spec, goes_both_ways))
		spec->bidirectional = false;
	if (is_for_others(request, spec, is_stream))
		spec->queue.post_list = 1;
	if (is_for_others(request, spec, skips_completions))
		spec->queue.cq_mod = 1;
	if (is_for_others(request, spec, has_own_room))
		spec->recv_size = 0;
	if (is_for_others(request, spec, registers))
		spec->io.breakdown = false;
	if (is_for_others(request, spec, has_io_target)) {
		spec->io.srq = false;
		spec->io.registration = RDMAKPERF_REGISTRATION_EACH;
	}
}

static void drop_foreign_memory(const struct rkp_config *request, struct rkp_spec *spec)
{
	if (!is_for_others(request, spec, rkp_test_takes_memory))
		return;
	spec->mem.sendmem = RDMAKPERF_MEMORY_REG_HOST;
	spec->mem.recvmem = RDMAKPERF_MEMORY_REG_HOST;
	spec->mem.stage_send = false;
	spec->mem.stage_recv = false;
}

/* Of the job that has the most. */
static u32 count_qps(const struct rkp_spec *spec)
{
	return spec->qps * rkp_spec_nr_peers(spec, 1);
}

/* A verified message has a slot for each receive, and so has every packet. */
static u32 affordable_receives(const struct rkp_spec *spec, u64 in_window)
{
	u64 packet = between(spec->size, 1, registers(&rkp_tests[spec->test]) ? 1 : SZ_64K / 2);

	if (rkp_spec_is_chunked(spec) || rkp_spec_stages_sink(spec))
		packet = spec->size ?: 1;
	if (rkp_op_is_protocol(rkp_tests[spec->test].op) || rkp_spec_is_chunked(spec) ||
	    rkp_spec_stages_sink(spec))
		return between(PACKET_BYTES / (packet * count_qps(spec)), 4, U32_MAX);
	return spec->verify ? min(in_window, U32_MAX) : U32_MAX;
}

/* Depths follow from the size and the QPs alone, so a size runs alike alone and in a sweep. */
static void size_queues(const struct rkp_config *request, struct rkp_spec *spec, u32 shrink)
{
	enum rkp_pattern pattern = rkp_tests[spec->test].pattern;
	u64 size = spec->size ?: 1, in_window = WINDOW_BYTES / (size * count_qps(spec));
	u32 tx = min(pattern == RKP_PATTERN_BANDWIDTH ? 128 : 32, 4096 / count_qps(spec)),
	    rx = 4 * tx;
	u32 chain;

	tx = between(min(tx, in_window) >> shrink, 2, tx ?: 2);
	rx = max(min(rx, affordable_receives(spec, in_window)) >> shrink, spec->verify ? 2 : 4);
	/* A shape's slot is several times its size. The pipeline test is to run out of buffers. */
	if (rkp_tests[spec->test].op == RKP_OP_SENDRECV)
		tx = spec->test == RDMAKPERF_TEST_PIPELINE ? spec->pipeline.buffers + 1 : 1;
	if (!rkp_given(request, TX_DEPTH))
		spec->queue.tx_depth = max(tx, max(spec->queue.post_list, spec->queue.cq_mod));
	if (!rkp_given(request, RX_DEPTH))
		spec->queue.rx_depth =
			pattern == RKP_PATTERN_BANDWIDTH ? max(rx, spec->queue.tx_depth) : rx;
	if (!rkp_given(request, RX_DEPTH) && rkp_spec_is_pipelined(spec))
		spec->queue.rx_depth = spec->pipeline.buffers;

	/* A paced message leaves when it is due, and is timed to its own completion. */
	chain = spec->rate && pattern == RKP_PATTERN_BANDWIDTH ?
			1 :
			between(min(spec->queue.tx_depth / 4, CHAIN_BYTES / size), 1, 32);
	if (!rkp_given(request, POST_LIST) && pattern == RKP_PATTERN_BANDWIDTH)
		spec->queue.post_list = chain;
	if (!rkp_given(request, CQ_MOD) && pattern != RKP_PATTERN_REQUEST)
		spec->queue.cq_mod = max(chain, spec->queue.post_list);
}

static bool is_about_bytes(const struct rkp_spec_error *why)
{
	return why->attr == RDMAKPERF_A_SPEC_SIZE || why->attr == RDMAKPERF_A_SPEC_STAGE_SEND ||
	       why->attr == RDMAKPERF_A_SPEC_STAGE_RECV;
}

/* The least that user verbs pin. Whether the queues count too is up to the provider. */
u64 rkp_locked_memory(const struct rkp_setup *setup)
{
	u64 bytes = 0;

	for (int i = 0; i < RKP_NR_AREAS; i++) {
		const struct rkp_area *area = &setup->areas[i];

		if (!area->staged && !area->per_io && area->memory != RDMAKPERF_MEMORY_DEVICE)
			bytes += area->bytes;
	}
	return bytes;
}

static bool wants_shallower(const struct rkp_spec *spec, const struct rkp_common *common)
{
	const struct rkp_caps *caps = &common->caps;
	struct rkp_spec_error why;
	struct rkp_setup setup;
	struct rkp_spec deepest = *spec;

	/* Any variant may turn out to emulate its atomics. */
	deepest.atomic.emulate = !spec->atomic.one_sided;
	for (u32 rank = 0; rank < 2 && !rkp_spec_validate(spec, &why); rank++) {
		rkp_setup_init(&setup, &deepest, rank, caps);
		/* A quarter of the locked memory is left for the queues. */
		if (rkp_setup_memory(&setup) > common->job_memory ||
		    rkp_locked_memory(&setup) > common->job_locked / 4 * 3)
			return true;
		if (rkp_setup_check(&setup, &deepest, caps, &why) &&
		    (why.attr == RDMAKPERF_A_SPEC_TX_DEPTH ||
		     why.attr == RDMAKPERF_A_SPEC_RX_DEPTH ||
		     (is_about_bytes(&why) && (spec->verify || setup.pdu.enabled ||
					       setup.bounce_source || setup.bounce_sink))))
			return true;
	}
	return false;
}

static bool signals_all(const struct rkp_spec *spec, const struct rkp_caps *caps)
{
	struct rkp_spec_error why;
	struct rkp_setup setup;

	if (!caps->writes_only || rkp_spec_validate(spec, &why))
		return caps->signals_all;
	rkp_setup_init(&setup, spec, 0, caps);
	return caps->signals_all || setup.op == RKP_OP_WRITE_IMM;
}

/* Only defaults give way to a limit. What the user set is never changed. */
static struct rkp_spec fit_queues(const struct rkp_config *request, const struct rkp_spec *spec,
				  const struct rkp_common *common)
{
	for (u32 shrink = 0;; shrink++) {
		struct rkp_spec attempt = *spec;

		size_queues(request, &attempt, shrink);
		if (signals_all(&attempt, &common->caps) && !rkp_given(request, CQ_MOD))
			attempt.queue.cq_mod = 1;
		if (shrink == 8 || !wants_shallower(&attempt, common))
			return attempt;
	}
}

static u32 default_size(const struct rkp_spec *spec)
{
	const struct rkp_test *test = &rkp_tests[spec->test];
	struct rkp_iov iov = rkp_spec_source_iov(spec);

	if (test->one_word || rkp_op_is_atomic(test->op))
		return sizeof(u64);
	if (!iov.count)
		iov = rkp_spec_sink_iov(spec);
	if (iov.count)
		return min(rkp_iov_bytes(&iov), SZ_1G);
	if (rkp_op_is_io(test->op))
		return test->pattern == RKP_PATTERN_BANDWIDTH ? IO_SIZE : BLOCK_SIZE;
	if (rkp_test_is_latency(spec->test))
		return LATENCY_SIZE;
	if (test->pattern == RKP_PATTERN_REQUEST)
		return BLOCK_SIZE;
	return spec->conn.connection == RDMAKPERF_TRANSPORT_UD ? spec->conn.mtu : BANDWIDTH_SIZE;
}

static u32 default_inline(const struct rkp_spec *spec, u32 max_inline)
{
	enum rkp_op op = rkp_tests[spec->test].op;
	u32 most = min(max_inline, RKP_DEFAULT_INLINE);

	/* Packets come in several sizes. */
	if (rkp_op_is_protocol(op) || rkp_spec_is_chunked(spec))
		return most;
	if (spec->mem.sendmem == RDMAKPERF_MEMORY_DEVICE && !rkp_spec_stages_source(spec))
		return 0;
	return op != RKP_OP_READ && !spec->sgl.iov.items[0] && spec->size <= most ? spec->size : 0;
}

static void tune_protocol(const struct rkp_config *request, const struct rkp_caps *caps,
			  struct rkp_spec *spec)
{
	const struct rkp_test *test = &rkp_tests[spec->test];
	bool reads = test->op == RKP_OP_READ || test->op == RKP_OP_IO_WRITE ||
		     (rkp_op_is_tagged(test->op) && spec->size > spec->tag.eager_limit);
	struct rkp_iov sink = rkp_spec_sink_iov(spec);

	if (!rkp_given(request, MAX_SGE))
		spec->sgl.max_sge =
			between(reads ? caps->max_read_sge : caps->max_sge, 1, RKP_LIST_SIZE + 1);
	if (test->op == RKP_OP_STREAM && spec->sgl.recv_iov.items[0] && !spec->recv_size)
		spec->recv_size = min(rkp_iov_bytes(&sink), SZ_1G);
	if (test->flood)
		spec->no_self |= spec->conn.rdma_cm || caps->writes_only;
	if (rkp_op_is_atomic(test->op))
		spec->atomic.emulate |= !spec->atomic.one_sided &&
					!rkp_spec_has_native_atomic(spec);
	else
		spec->atomic.emulate = false;
}

/* User space's cost of registering is that of ibv_reg_mr(), which no peer can undo. */
static void adapt_io(struct rkp_spec *spec, const struct rkp_caps *client)
{
	bool alone = rkp_tests[spec->test].op == RKP_OP_REGISTER;

	if (!spec->io.registrar)
		spec->io.registrar = alone && client->registrar == RDMAKPERF_REGISTRAR_WINDOW ?
					     RDMAKPERF_REGISTRAR_REG_MR :
					     client->registrar;
	if (alone || spec->io.registrar == RDMAKPERF_REGISTRAR_REG_MR)
		spec->io.invalidate = RDMAKPERF_INVALIDATE_LOCAL;
}

/* What may differ between the variants of a comparison, as each uses the best that it has. */
void rkp_adapt(struct rkp_spec *spec, const struct rkp_caps *client, const struct rkp_caps *server)
{
	if (rkp_spec_has_one_target(spec) && !spec->atomic.one_sided)
		spec->atomic.emulate |= !client->posts_atomics || !server->serves_atomics;
	if (registers(&rkp_tests[spec->test]) &&
	    spec->io.registration == RDMAKPERF_REGISTRATION_EACH)
		adapt_io(spec, client);
}

static void tune_memory(const struct rkp_config *request, const struct rkp_common *common,
			unsigned int index, struct rkp_spec *spec)
{
	/* A Gaudi floods from its own memory too. */
	if (!common->caps.writes_only)
		drop_foreign_memory(request, spec);
	rkp_place_case(request, index, !common->lacks_device_memory, spec);
	if (common->ends[0])
		rkp_stage_unreachable(spec, common->ends);
}

static enum rdmakperf_poll default_poll(const struct rkp_spec *spec,
					const struct rkp_common *common)
{
	if (!common->software)
		return RDMAKPERF_POLL_SPIN;
	/* A real-time thread yields only to its equals, so it would starve the provider. */
	return common->realtime && !spec->rate ? RDMAKPERF_POLL_EVENT : RDMAKPERF_POLL_YIELD;
}

/* For case @index of @test. */
struct rkp_spec rkp_tune(const struct rkp_config *request, const struct rkp_common *common,
			 u32 test, unsigned int index)
{
	struct rkp_spec spec = request->spec, fitted;

	spec.test = test;
	spec.conn.rdma_cm |= common->caps.iwarp;
	spec.conn.force_tclass = spec.conn.rdma_cm && rkp_given(request, TCLASS) &&
				 !spec.conn.tclass;
	if (!rkp_given(request, MTU))
		spec.conn.mtu = common->mtu;
	if (!rkp_size_case(request, index, &spec))
		spec.size = default_size(&spec);
	drop_foreign_options(request, &spec);
	tune_memory(request, common, index, &spec);
	tune_protocol(request, &common->caps, &spec);

	if (!spec.iterations && !spec.duration_ns && !rkp_given(request, DURATION_NS))
		spec.duration_ns = max(NSEC_PER_SEC / request->rounds, 20 * NSEC_PER_MSEC);
	if (!rkp_given(request, WARMUP) && rkp_tests[test].op != RKP_OP_SENDRECV)
		spec.warmup = between(WARM_UP_BYTES / max((u64)spec.size * count_qps(&spec), 1ULL),
				      1, max(128 / count_qps(&spec), 2U));
	if (!rkp_given(request, INLINE_SIZE))
		spec.queue.inline_size = request->inline_limit ?
						 min(request->inline_limit, common->max_inline) :
						 default_inline(&spec, common->max_inline);
	if (!rkp_given(request, OUTS))
		spec.conn.outs = between(common->caps.max_outs, 1, 128);
	if (!rkp_given(request, POLL))
		spec.poll = default_poll(&spec, common);
	do {
		fitted = fit_queues(request, &spec, common);
	} while (rkp_stage_oversized(&spec, &fitted, &common->caps));
	return fitted;
}

/* A request of which nothing makes sense, on any device, is bad usage. */
int rkp_config_check(const struct rkp_config *request, struct rkp_err *err)
{
	struct rkp_spec_error why = {};

	for (unsigned int t = 0; t < request->nr_tests; t++) {
		for (unsigned int s = 0; s < rkp_count_cases(request, request->tests[t]); s++) {
			struct rkp_spec spec =
				rkp_tune(request, &rkp_unlimited, request->tests[t], s);

			if (!rkp_spec_validate(&spec, &why))
				return 0;
		}
	}
	return rkp_err_from_spec(&why, RKP_USAGE, err);
}
