// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Gives each parameter that the user did not set a default that suits the test and devices. */
#include "engine/spec/quirks.h"
#include "run/session.h"

#define LATENCY_SIZE 8
#define REQUEST_SIZE 4096
#define BANDWIDTH_SIZE SZ_64K

/* This much in flight fills any link, and still drains soon on a slow one. */
#define WINDOW_BYTES (16ULL * SZ_1M)
#define POST_LIST_BYTES SZ_1M
#define WARM_UP_BYTES SZ_1M
#define RECV_BUFFER_BYTES (4ULL * SZ_1M)

/* An instruction clock takes ten seconds or more for one of its own, so its rounds are counted. */
#define EXACT_MESSAGES 1024
#define EXACT_BYTES (2ULL * SZ_1M)

/* A rate is a mean, and needs this many such rounds in all to dilute the kernel's other work. */
#define EXACT_RATE_ROUNDS 8

/* The default queue depths are halved up to this many times to make them fit. */
#define MAX_HALVINGS 8

/* These options apply only to some tests. */
enum option {
	OPTION_BIDIRECTIONAL = BIT(0),
	OPTION_POST_LIST = BIT(1),
	OPTION_CQ_MOD = BIT(2),
	OPTION_RECV_SIZE = BIT(3),
	OPTION_BREAKDOWN = BIT(4),
	OPTION_IO_TARGET = BIT(5),
	OPTION_MEMORY = BIT(6),
	OPTION_MIX = BIT(7),
};

const struct rkp_caps rkp_unlimited_caps = {
	.max_region = U64_MAX,
	.max_io = U64_MAX,
	.max_qps = U32_MAX,
	.max_depth = U32_MAX,
	.max_srq_depth = U32_MAX,
	.max_cqe = U32_MAX,
	.max_outs = U32_MAX,
	.max_sge = U32_MAX,
	.max_read_sge = U32_MAX,
	.odp_rc = U32_MAX,
	.odp_ud = U32_MAX,
	.posts_atomics = true,
	.serves_atomics = true,
	.device_memory = RDMAKPERF_PROVIDER_DMA_BUF,
	.shared_memory = RDMAKPERF_PROVIDER_MEMFD,
	.imports = true,
	.events = true,
	.callbacks = true,
	.max_dma = U64_MAX,
	.comp_vectors = U32_MAX,
	.max_moderation_count = U32_MAX,
	.max_moderation_us = U32_MAX,
	.adaptive_moderation = true,
};

void rkp_constraints_init(struct rkp_constraints *constraints)
{
	*constraints = (struct rkp_constraints){
		.caps = rkp_unlimited_caps,
		.max_inline = U32_MAX,
		.job_memory = U64_MAX,
		.job_locked = U64_MAX,
		.mtu = 4096,
	};
}

void rkp_constraints_add_caps(struct rkp_constraints *constraints, const struct rkp_caps *caps,
			      u32 max_inline)
{
	u32 total_outs =
		min(constraints->caps.max_total_outs ?: U32_MAX, caps->max_total_outs ?: U32_MAX);
	u32 quirks = constraints->caps.quirks | caps->quirks;
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_caps_record)
		if ((field->kind == RKP_NUMBER || field->kind == RKP_BYTES) &&
		    rkp_field_get(field, caps) < rkp_field_get(field, &constraints->caps))
			rkp_field_set(field, &constraints->caps, rkp_field_get(field, caps));
	constraints->caps.max_total_outs = total_outs == U32_MAX ? 0 : total_outs;
	constraints->caps.quirks = quirks;
	/* These flags are restrictions, so one endpoint imposes them on all. */
	constraints->caps.signals_all |= caps->signals_all;
	constraints->caps.writes_only |= caps->writes_only;
	constraints->caps.opaque_device_memory |= caps->opaque_device_memory;
	constraints->caps.rc_only |= caps->rc_only;
	constraints->caps.no_rdma_cm |= caps->no_rdma_cm;
	constraints->caps.no_empty_messages |= caps->no_empty_messages;
	constraints->caps.no_sg_lists |= caps->no_sg_lists;
	constraints->caps.write_cqes |= caps->write_cqes;
	constraints->max_inline = min(constraints->max_inline, max_inline);
}

/* If the bounds cross, the upper one wins. */
static u32 clamp_u32(u64 value, u32 low, u32 high)
{
	return min(max(value, low), high);
}

struct rkp_conn_params rkp_default_conn(const struct rkp_config *config,
					const struct rkp_constraints *constraints)
{
	struct rkp_conn_params conn = config->spec.conn;

	if (constraints->caps.iwarp)
		conn.rdma_cm = true;
	conn.force_tclass = conn.rdma_cm && rkp_given(config, TCLASS) && !conn.tclass;
	if (!rkp_given(config, MTU))
		conn.mtu = min(constraints->mtu, config->mtu_limit ?: U32_MAX);
	if (!rkp_given(config, OUTS))
		conn.outs = clamp_u32(constraints->caps.max_outs, 1,
				      min(config->outs_limit ?: 128, 255));
	return conn;
}

static u32 default_size(const struct rkp_spec *spec)
{
	const struct rkp_test *test = rkp_spec_test(spec);
	struct rkp_iov iov = rkp_spec_source_iov(spec);

	if (test->one_word || test->atomic)
		return sizeof(u64);
	if (!iov.count)
		iov = rkp_spec_sink_iov(spec);
	if (iov.count)
		return min(rkp_iov_bytes(&iov), SZ_1G);
	if (test->default_size)
		return test->default_size;
	if (rkp_test_is_latency(spec->test))
		return LATENCY_SIZE;
	if (test->pattern == RKP_PATTERN_REQUEST)
		return REQUEST_SIZE;
	return rkp_spec_transport(spec)->datagram ? spec->conn.mtu : BANDWIDTH_SIZE;
}

static u32 options_of(const struct rkp_test *test)
{
	u32 options = 0;

	if (test->pattern == RKP_PATTERN_BANDWIDTH && !test->one_way)
		options |= OPTION_BIDIRECTIONAL;
	if (test->pattern == RKP_PATTERN_BANDWIDTH)
		options |= OPTION_POST_LIST;
	if (test->pattern != RKP_PATTERN_REQUEST)
		options |= OPTION_CQ_MOD;
	if (test->takes_recv_size)
		options |= OPTION_RECV_SIZE;
	if (test->registers)
		options |= OPTION_BREAKDOWN;
	if (test->registers && !test->no_data)
		options |= OPTION_IO_TARGET;
	if (test->mixes)
		options |= OPTION_MIX;
	if (test->takes_memory)
		options |= OPTION_MEMORY;
	return options;
}

/*
 * In a list of tests, an option is meant for those that it applies to. If it applies to none, it
 * stays in the spec, and validation rejects it.
 */
static void clear_other_tests_options(const struct rkp_config *config, struct rkp_spec *spec)
{
	u32 others = 0;

	for (unsigned int i = 0; i < config->nr_tests; i++)
		others |= options_of(&rkp_tests[config->tests[i]]);
	others &= ~options_of(rkp_spec_test(spec));

	if (others & OPTION_BIDIRECTIONAL)
		spec->bidirectional = false;
	if (others & OPTION_POST_LIST)
		spec->queue.post_list = 1;
	if (others & OPTION_CQ_MOD)
		spec->queue.cq_mod = 1;
	if (others & OPTION_RECV_SIZE)
		spec->recv_size = 0;
	if (others & OPTION_BREAKDOWN)
		spec->io.breakdown = false;
	if (others & OPTION_IO_TARGET) {
		spec->io.srq = false;
		spec->io.registration = RDMAKPERF_REGISTRATION_EACH;
		spec->io.in_capsule = 0;
		spec->io.split = 0;
	}
	if (others & OPTION_MIX)
		spec->io.rwmixread = rkp_spec_record.fields[RDMAKPERF_A_SPEC_RWMIXREAD].initial;
	if (others & OPTION_MEMORY)
		spec->mem = (struct rkp_mem_params){ .sendmem = RDMAKPERF_MEMORY_REG_HOST,
						     .recvmem = RDMAKPERF_MEMORY_REG_HOST };
}

/* Stages one buffer if the device cannot reach its kind of memory. */
static void stage_if_unreachable(struct rkp_spec *spec, enum rdmakperf_memory kind,
				 const struct rkp_caps *caps, u32 *stage)
{
	bool gpu = rkp_caps_allocator(caps, kind) == RDMAKPERF_PROVIDER_CUDA;

	if (kind == RDMAKPERF_MEMORY_DEVICE ? !caps->imports : gpu)
		*stage = true;
	/* The kernel cannot map a GPU's dma-buf, and has no other way to read or write it. */
	if (gpu && !caps->stages)
		spec->opaque = true;
}

static void stage_unreachable_memory(struct rkp_spec *spec, const struct rkp_endpoint *endpoints)
{
	const struct rkp_test *test = rkp_spec_test(spec);
	bool both_ways = spec->bidirectional || test->flood ||
			 test->pattern == RKP_PATTERN_PING_PONG;
	u32 source_rank = test->fetches ? 1 : 0;

	for (u32 rank = 0; rank < spec->ranks; rank++) {
		const struct rkp_caps *caps = &endpoints[rank].attr.caps;

		/* An atomic's operands are in its WR. */
		if ((both_ways || rank == source_rank) && !test->atomic)
			stage_if_unreachable(spec, spec->mem.sendmem, caps, &spec->mem.stage_send);
		if (both_ways || rank != source_rank)
			stage_if_unreachable(spec, spec->mem.recvmem, caps, &spec->mem.stage_recv);
	}
}

/* Returns the QPs of the job that has the most. */
static u32 count_qps(const struct rkp_spec *spec)
{
	return spec->qps * rkp_spec_nr_peers(spec, 1);
}

/* A receive needs a buffer of its own if it is for a PDU, or for a staged or verified message. */
static u32 max_receives(const struct rkp_spec *spec, u64 window)
{
	u64 bytes;

	if (rkp_spec_is_chunked(spec) || (rkp_spec_test(spec)->basic && rkp_spec_stages_sink(spec)))
		bytes = spec->size ?: 1;
	else if (rkp_spec_uses_protocol(spec))
		bytes = rkp_spec_test(spec)->small_pdus ? 1 : clamp_u32(spec->size, 1, SZ_64K / 2);
	else
		return spec->verify ? min(window, U32_MAX) : U32_MAX;
	return clamp_u32(RECV_BUFFER_BYTES / (bytes * count_qps(spec)), 4, U32_MAX);
}

static bool must_signal_all(const struct rkp_spec *spec, const struct rkp_caps *caps)
{
	struct rkp_spec_error why;
	struct rkp_setup setup;

	if (caps->signals_all)
		return true;
	if (!caps->write_cqes || rkp_spec_validate(spec, &why))
		return false;
	rkp_setup_init(&setup, spec, 0, caps);
	return setup.op == RKP_OP_WRITE_IMM;
}

/* A ping-pong has one message in flight, but with a deep queue fewer of them are signaled. */
static bool has_deep_queues(const struct rkp_spec *spec)
{
	const struct rkp_test *test = rkp_spec_test(spec);

	if (test->pattern == RKP_PATTERN_PING_PONG)
		return !rkp_spec_uses_protocol(spec) && !spec->verify;
	return test->pattern == RKP_PATTERN_BANDWIDTH;
}

/* The depths follow from the size and the QPs, so a size runs the same alone and in a sweep. */
static void set_queue_depths(const struct rkp_config *config, const struct rkp_caps *caps,
			     struct rkp_spec *spec, u32 halvings)
{
	const struct rkp_test *test = rkp_spec_test(spec);
	bool bandwidth = test->pattern == RKP_PATTERN_BANDWIDTH;
	struct rkp_queue_params *queue = &spec->queue;
	u64 size = spec->size ?: 1, window = WINDOW_BYTES / (size * count_qps(spec));
	u32 depth = min(has_deep_queues(spec) ? 128 : 32, 4096 / count_qps(spec));
	u32 tx, rx, post_list;

	tx = clamp_u32(min(depth, window) >> halvings, 2, depth ?: 2);
	rx = max(min(4 * depth, max_receives(spec, window)) >> halvings, spec->verify ? 2 : 4);
	/* A random layout spans several times its size. A staged test must exhaust its buffers. */
	if (test->random_layouts)
		tx = test->staged ? spec->pipeline.buffers + 1 : 1;

	if (!rkp_given(config, TX_DEPTH))
		queue->tx_depth = max(tx, max(queue->post_list, queue->cq_mod));
	if (rkp_spec_is_pipelined(spec))
		rx = spec->pipeline.buffers;
	else if (bandwidth)
		rx = max(rx, queue->tx_depth);
	if (!rkp_given(config, RX_DEPTH))
		queue->rx_depth = rx;

	/* A paced message is posted when it is due, and is timed to its own completion. */
	if (spec->rate && bandwidth)
		post_list = 1;
	else
		post_list = clamp_u32(min(queue->tx_depth / 4, POST_LIST_BYTES / size), 1, 32);
	if (!rkp_given(config, POST_LIST) && bandwidth)
		queue->post_list = post_list;
	if (rkp_given(config, CQ_MOD))
		return;
	if (test->pattern != RKP_PATTERN_REQUEST)
		queue->cq_mod = max(post_list, queue->post_list);
	if (must_signal_all(spec, caps))
		queue->cq_mod = 1;
}

/* This is the least that user verbs pin. The provider decides whether the queues count too. */
u64 rkp_setup_locked_memory(const struct rkp_setup *setup)
{
	u64 bytes = 0;

	for (int i = 0; i < RKP_NR_AREAS; i++) {
		const struct rkp_area *area = &setup->areas[i];

		if (!area->staged && !area->per_io && !area->on_demand &&
		    area->memory != RDMAKPERF_MEMORY_DEVICE)
			bytes += area->bytes;
	}
	return bytes;
}

static bool is_staging_error(const struct rkp_spec_error *why)
{
	return why->attr == RDMAKPERF_A_SPEC_STAGE_SEND || why->attr == RDMAKPERF_A_SPEC_STAGE_RECV;
}

/* Returns whether @spec exceeds a limit that shallower queues would help with. */
static bool is_too_deep(struct rkp_spec spec, const struct rkp_constraints *constraints)
{
	struct rkp_spec_error why;
	struct rkp_setup setup;

	if (rkp_spec_validate(&spec, &why))
		return false;
	/* Any variant may turn out to emulate its atomics, which needs deeper queues. */
	spec.atomic.emulate = !spec.atomic.one_sided;
	for (u32 rank = 0; rank < 2; rank++) {
		rkp_setup_init(&setup, &spec, rank, &constraints->caps);
		/* A quarter of the locked memory is left for the queues. */
		if (rkp_setup_memory(&setup) > constraints->job_memory ||
		    rkp_setup_locked_memory(&setup) > constraints->job_locked / 4 * 3)
			return true;
		if (!rkp_setup_check(&setup, &spec, &constraints->caps, &why))
			continue;
		if (why.attr == RDMAKPERF_A_SPEC_TX_DEPTH || why.attr == RDMAKPERF_A_SPEC_RX_DEPTH)
			return true;
		/* An MR grows with the depth only if each message has a buffer of its own. */
		if ((why.attr == RDMAKPERF_A_SPEC_SIZE || is_staging_error(&why)) &&
		    (spec.verify || setup.pdu.enabled || setup.bounce_source || setup.bounce_sink))
			return true;
	}
	return false;
}

/* Returns the flag that stages a buffer which is too large for one MR, or 0 if there is none. */
static unsigned int find_oversized_buffer(const struct rkp_spec *spec, const struct rkp_caps *caps)
{
	struct rkp_spec_error why;
	struct rkp_setup setup;

	if (spec->opaque || rkp_spec_validate(spec, &why))
		return 0;
	for (u32 rank = 0; rank < 2; rank++) {
		rkp_setup_init(&setup, spec, rank, caps);
		if (rkp_setup_check(&setup, spec, caps, &why) && is_staging_error(&why))
			return why.attr;
	}
	return 0;
}

/* Halves the default depths until they fit. A buffer that is still too large is then staged. */
static void fit_queues(const struct rkp_config *config, const struct rkp_constraints *constraints,
		       struct rkp_spec *spec)
{
	const struct rkp_queue_params queue = spec->queue;
	unsigned int attr;

	do {
		for (u32 halvings = 0; halvings <= MAX_HALVINGS; halvings++) {
			spec->queue = queue;
			set_queue_depths(config, &constraints->caps, spec, halvings);
			if (!is_too_deep(*spec, constraints))
				break;
		}
		attr = find_oversized_buffer(spec, &constraints->caps);
		if (attr)
			rkp_field_set(&rkp_spec_record.fields[attr], spec, true);
	} while (attr);
}

static u32 default_inline_size(const struct rkp_config *config, const struct rkp_spec *spec,
			       u32 max_inline)
{
	u32 limit = min(max_inline, config->inline_limit ?: RKP_DEFAULT_INLINE);

	/* Inline data is never mapped, and the mapping is what that lkey is there to show. */
	if (spec->lkey == RDMAKPERF_LKEY_DMA)
		return 0;
	/* PDUs come in several sizes. */
	if (rkp_spec_uses_protocol(spec))
		return limit;
	if (spec->mem.sendmem == RDMAKPERF_MEMORY_DEVICE && !rkp_spec_stages_source(spec))
		return 0;
	if (config->inline_limit)
		return limit;
	if (rkp_spec_test(spec)->fetches || spec->sgl.iov.items[0] || spec->size > limit)
		return 0;
	return spec->size;
}

/* If all QPs of a device draw on one pool, they get what they need, and leave half for a peer. */
static u32 default_outs(const struct rkp_spec *spec, const struct rkp_caps *caps)
{
	if (!caps->max_total_outs)
		return spec->conn.outs;
	if (!rkp_spec_uses_reads(spec) && !rkp_spec_test(spec)->atomic)
		return 1;
	return clamp_u32(caps->max_total_outs / (2ULL * spec->lanes * count_qps(spec)), 1,
			 spec->conn.outs);
}

static bool needs_softirq(const struct rkp_spec *spec)
{
	return spec->cq.cq_pool || spec->cq.cq_moderation == RDMAKPERF_MODERATION_ADAPTIVE;
}

static bool needs_events(const struct rkp_spec *spec)
{
	return spec->cq.force_comp_vector || spec->cq.cq_moderation == RDMAKPERF_MODERATION_FIXED;
}

/*
 * Takes over the defaults that the options of @spec imply, so that a comparison varies only what
 * it was asked to. Returns whether there are any.
 */
bool rkp_constraints_add_variant(struct rkp_constraints *constraints, const struct rkp_spec *spec)
{
	bool dma = spec->lkey == RDMAKPERF_LKEY_DMA;

	if (dma)
		constraints->max_inline = 0;
	constraints->needs_softirq |= needs_softirq(spec);
	constraints->needs_events |= needs_events(spec);
	return dma || needs_softirq(spec) || needs_events(spec);
}

static enum rdmakperf_poll default_poll(const struct rkp_spec *spec,
					const struct rkp_constraints *constraints)
{
	if (needs_softirq(spec) || constraints->needs_softirq)
		return RDMAKPERF_POLL_SOFTIRQ;
	if (needs_events(spec) || constraints->needs_events)
		return RDMAKPERF_POLL_EVENT;
	if (!constraints->software && !constraints->instruction_clock)
		return RDMAKPERF_POLL_SPIN;
	/* A real-time thread yields only to its equals, so it would starve the provider. */
	return constraints->realtime && !spec->rate ? RDMAKPERF_POLL_EVENT : RDMAKPERF_POLL_YIELD;
}

static void set_default_length(struct rkp_spec *spec, const struct rkp_config *config,
			       const struct rkp_constraints *constraints)
{
	u32 messages = clamp_u32(EXACT_BYTES / (spec->size ?: 1), 1, EXACT_MESSAGES);

	if (!constraints->instruction_clock) {
		spec->duration_ns = max(NSEC_PER_SEC / config->rounds, 20 * NSEC_PER_MSEC);
		return;
	}
	if (!rkp_test_is_latency(spec->test))
		messages *= DIV_ROUND_UP(EXACT_RATE_ROUNDS, config->rounds);
	spec->iterations = max(messages / count_qps(spec), 2U);
}

void rkp_spec_set_defaults(struct rkp_spec *spec, const struct rkp_config *config,
			   const struct rkp_constraints *constraints, bool has_size)
{
	const struct rkp_test *test = rkp_spec_test(spec);
	const struct rkp_caps *caps = &constraints->caps;
	u32 qps;

	spec->conn = rkp_default_conn(config, constraints);
	if (!has_size)
		spec->size = default_size(spec);
	/* perftest lowers a size to the MTU of UD, but ends a sweep there. */
	if (config->perftest.enabled && config->nr_sizes == 1 && rkp_spec_transport(spec)->datagram)
		spec->size = min(spec->size, spec->conn.mtu);
	clear_other_tests_options(config, spec);
	if (test->takes_memory && constraints->endpoints)
		stage_unreachable_memory(spec, constraints->endpoints);
	/* Only the device can move memory that the CPU cannot reach. */
	if (test->tagged && spec->opaque && !rkp_given(config, EAGER_LIMIT))
		spec->tag.eager_limit = 0;
	if (!rkp_given(config, MAX_SGE))
		spec->sgl.max_sge =
			clamp_u32(rkp_spec_uses_reads(spec) ? caps->max_read_sge : caps->max_sge, 1,
				  RKP_LIST_SIZE + 1);
	if (test->flood && (spec->conn.rdma_cm || caps->writes_only))
		spec->no_self = true;
	if (test->registers && !test->no_data && !rkp_given(config, SPLIT) &&
	    spec->io.registration == RDMAKPERF_REGISTRATION_EACH && spec->size > caps->max_io)
		spec->io.split = caps->max_io / RKP_IO_PAGE * RKP_IO_PAGE;
	spec->cq.force_comp_vector = rkp_given(config, COMP_VECTOR);
	rkp_spec_set_implied(spec);

	qps = count_qps(spec);
	if (!spec->iterations && !spec->duration_ns && !rkp_given(config, DURATION_NS))
		set_default_length(spec, config, constraints);
	if (!rkp_given(config, WARMUP) && !test->random_layouts)
		spec->warmup = clamp_u32(WARM_UP_BYTES / max((u64)spec->size * qps, 1ULL), 1,
					 max(RKP_DEFAULT_WARMUP / qps, 2U));
	if (constraints->bare || spec->bare)
		rkp_perftest_fit_spec(spec);
	if (!rkp_given(config, INLINE_SIZE))
		spec->queue.inline_size =
			default_inline_size(config, spec, constraints->max_inline);
	if (!rkp_given(config, OUTS))
		spec->conn.outs = default_outs(spec, caps);
	if (!rkp_given(config, POLL))
		spec->poll = default_poll(spec, constraints);
	fit_queues(config, constraints, spec);
}

void rkp_spec_set_methods(struct rkp_spec *spec, const struct rkp_caps *client,
			  const struct rkp_caps *server)
{
	const struct rkp_test *test = rkp_spec_test(spec);
	struct rkp_io_params *io = &spec->io;
	bool posts = client->posts_atomics && (test->variant == RKP_ATOMIC_CSWAP ||
					       !(client->quirks & RKP_QUIRK(NO_FETCH_ADD)));

	if (test->atomic && !spec->atomic.one_sided && (!posts || !server->serves_atomics))
		spec->atomic.emulate = true;
	if (!test->registers || io->registration != RDMAKPERF_REGISTRATION_EACH)
		return;

	/* In user space, the cost of registration alone is that of ibv_reg_mr(). */
	if (!io->registrar && test->no_data && client->registrar == RDMAKPERF_REGISTRAR_WINDOW)
		io->registrar = RDMAKPERF_REGISTRAR_REG_MR;
	else if (!io->registrar)
		io->registrar = client->registrar;
	/* A peer cannot invalidate an MR from ibv_reg_mr(). */
	if (test->no_data || io->registrar == RDMAKPERF_REGISTRAR_REG_MR)
		io->invalidate = RDMAKPERF_INVALIDATE_LOCAL;
}
