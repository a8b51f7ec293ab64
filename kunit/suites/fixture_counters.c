// SPDX-License-Identifier: GPL-2.0
/* What a faultless run must report, worked out from the spec and not from the setup. */
#include "fixture.h"

#define ATOMIC_OPCODES (BIT_ULL(IB_WR_ATOMIC_FETCH_AND_ADD) | BIT_ULL(IB_WR_ATOMIC_CMP_AND_SWP))

static const struct rkp_test *row(struct fixture *fx)
{
	return &rkp_tests[fx->spec.test];
}

static bool initiates(struct fixture *fx, const struct fixture_end *end)
{
	return !end->place.rank || fx->spec.bidirectional || row(fx)->flood;
}

static u64 qps_of(struct fixture *fx, const struct fixture_end *end)
{
	return rkp_spec_nr_peers(&fx->spec, end->place.rank) * fx->spec.qps;
}

/* The measured messages that @end started. A timed run chooses its own number. */
static u64 started(struct fixture *fx, const struct fixture_end *end)
{
	if (!initiates(fx, end))
		return 0;
	return fx->spec.iterations * qps_of(fx, end) ?: end->status.counters.messages;
}

static u64 outgoing(struct fixture *fx, const struct fixture_end *end)
{
	bool answers = row(fx)->pattern == RKP_PATTERN_PING_PONG && !initiates(fx, end);

	return answers ? fixture_incoming(fx, end).messages : started(fx, end);
}

static u64 incoming(struct fixture *fx, const struct fixture_end *end)
{
	return row(fx)->pattern == RKP_PATTERN_PING_PONG ? outgoing(fx, end) :
							   fixture_incoming(fx, end).messages;
}

static u64 with_warmup(struct fixture *fx, const struct fixture_end *end, u64 measured)
{
	return measured ? measured + fx->spec.warmup * qps_of(fx, end) : 0;
}

static void check_sending(struct fixture *fx, const struct fixture_end *end)
{
	const struct rkp_counters *counters = &end->status.counters;
	struct kunit *test = fx->test;

	KUNIT_EXPECT_EQ(test, counters->sent, with_warmup(fx, end, outgoing(fx, end)));
	KUNIT_EXPECT_EQ(test, counters->messages, started(fx, end));
	KUNIT_EXPECT_EQ(test, counters->elapsed_ns > 0, initiates(fx, end));
	if (initiates(fx, end))
		KUNIT_EXPECT_GE(test, counters->messages, qps_of(fx, end));
	/* The others end with their last sample, which may be just short of the deadline. */
	if (initiates(fx, end) && row(fx)->pattern == RKP_PATTERN_BANDWIDTH)
		KUNIT_EXPECT_GE(test, counters->elapsed_ns, fx->spec.duration_ns);
}

static void check_pairs(struct fixture *fx, const struct fixture_end *end)
{
	const struct rkp_counters *counters = &end->status.counters;
	const struct rkp_spec *spec = &fx->spec;
	struct kunit *test = fx->test;
	u64 messages = 0, elapsed_ns = 0;

	for (u32 peer = 0; peer < rkp_spec_nr_peers(spec, end->place.rank); peer++) {
		const struct rkp_pair *pair = &end->job->pairs[peer];

		if (spec->iterations)
			KUNIT_EXPECT_EQ(test, pair->messages, spec->iterations * spec->qps);
		KUNIT_EXPECT_EQ(test, pair->sent, pair->messages + spec->warmup * spec->qps);
		KUNIT_EXPECT_TRUE(test,
				  pair->elapsed_ns && pair->elapsed_ns <= counters->elapsed_ns);
		messages += pair->messages;
		elapsed_ns += pair->elapsed_ns;
	}
	KUNIT_EXPECT_EQ(test, messages, counters->messages);
	if (row(fx)->pattern != RKP_PATTERN_BANDWIDTH)
		KUNIT_EXPECT_EQ(test, elapsed_ns, counters->elapsed_ns);
}

static u64 checked_payloads(struct fixture *fx, const struct fixture_end *end)
{
	const struct rkp_spec *spec = &fx->spec;
	u64 arrived = row(fx)->fetches ? started(fx, end) : incoming(fx, end);

	if (row(fx)->no_data)
		return 0;
	/* Each end of a mix checks one direction, of which a short run may have none. */
	if (row(fx)->mixes) {
		arrived = fx->ends[0].status.counters.reads;
		if (end->place.rank)
			arrived = incoming(fx, end) - arrived;
	}
	/* The target checks its word, and an emulated add fetches nothing. */
	if (row(fx)->atomic && end->place.rank)
		return 1;
	if (row(fx)->atomic)
		return row(fx)->variant == RKP_ATOMIC_ADD && spec->atomic.emulate ?
			       0 :
			       started(fx, end);
	if (spec->verify || !arrived)
		return arrived;
	return row(fx)->proto == &rkp_stream_proto && spec->stream.recv_data ? 0 : qps_of(fx, end);
}

static void check_receiving(struct fixture *fx, const struct fixture_end *end)
{
	const struct rkp_counters *counters = &end->status.counters;
	const struct rkp_spec *spec = &fx->spec;
	enum rkp_op op = row(fx)->op;
	bool answered = spec->test == TEST(WRITE_LAT), polled = answered && !spec->verify;
	bool commanded = row(fx)->registers && !row(fx)->no_data;
	bool numbered = rkp_op_has_imm(op) || row(fx)->tagged ||
			(op == RKP_OP_WRITE && spec->conn.connection && !polled);
	bool seen = rkp_op_is_send(op) || numbered || answered || commanded ||
		    row(fx)->proto == &rkp_stream_proto || (op == RKP_OP_WRITE && spec->verify) ||
		    (row(fx)->atomic && spec->atomic.emulate) || rkp_spec_needs_target_cpu(spec) ||
		    (rkp_spec_is_chunked(spec) && op != RKP_OP_READ);
	u64 arrived = incoming(fx, end);
	struct kunit *test = fx->test;

	KUNIT_EXPECT_EQ(test, counters->received, seen ? with_warmup(fx, end, arrived) : 0);
	KUNIT_EXPECT_EQ(test, counters->immediates, numbered ? arrived : 0);
	KUNIT_EXPECT_EQ(test, counters->payloads, checked_payloads(fx, end));
	KUNIT_EXPECT_EQ(test, counters->lost, 0);
}

static void check_samples(struct fixture *fx, const struct fixture_end *end)
{
	const struct rkp_counters *counters = &end->status.counters;
	const struct rkp_histogram *histogram = end->job->histogram;
	bool timed = !end->place.rank && (rkp_test_is_latency(fx->spec.test) || row(fx)->registers);
	struct kunit *test = fx->test;
	u64 recorded = 0;

	KUNIT_EXPECT_EQ(test, counters->samples, timed ? counters->messages : 0);
	KUNIT_ASSERT_EQ(test, !!histogram, timed);
	if (!timed)
		return;
	/* A registration's sample leaves out the invalidation. */
	if (row(fx)->no_data)
		KUNIT_EXPECT_LT(test, counters->sum_ns, counters->elapsed_ns);
	else if (row(fx)->pattern == RKP_PATTERN_BANDWIDTH)
		KUNIT_EXPECT_LE(test, counters->sum_ns,
				counters->elapsed_ns * fx->spec.queue.tx_depth * fx->spec.qps);
	else
		KUNIT_EXPECT_EQ(test, counters->sum_ns, counters->elapsed_ns);
	for (u32 i = rkp_bucket_of(counters->min_ns); i <= rkp_bucket_of(counters->max_ns); i++)
		recorded += histogram->counts[i];
	KUNIT_EXPECT_EQ(test, recorded, counters->samples);
}

/* What the mock saw on all its ports. */
struct wire {
	u64 bytes;
	u64 inlined;
	u64 opcodes;
};

static u64 barrier_bytes(struct fixture *fx)
{
	return row(fx)->flood ? fx->nr_ends * qps_of(fx, fx->ends) * RKP_BARRIER_LENGTH : 0;
}

/*
 * Control messages are empty, unless the test's messages or the sends that follow writes are.
 * A barrier is never empty.
 */
static void check_basic(struct fixture *fx, const struct wire *wire, u64 sent)
{
	const struct rkp_spec *spec = &fx->spec;
	u64 bytes = sent * spec->size + barrier_bytes(fx);
	u32 entries = rkp_list_length(&spec->sgl.iov);
	bool fits = spec->size && spec->size <= spec->queue.inline_size &&
		    (entries <= 1 || entries > spec->sgl.max_sge);

	if (fx->ends[0].job->setup.control_length)
		KUNIT_EXPECT_GT(fx->test, wire->bytes, bytes);
	else
		KUNIT_EXPECT_EQ(fx->test, wire->bytes, bytes);
	KUNIT_EXPECT_EQ(fx->test, wire->inlined, fits && row(fx)->op != RKP_OP_READ ? sent : 0);
}

static void check_protocol(struct fixture *fx, const struct wire *wire, u64 sent)
{
	const struct rkp_spec *spec = &fx->spec;
	bool native = row(fx)->atomic && !spec->atomic.emulate;
	bool reads = row(fx)->tagged && spec->size > spec->tag.eager_limit &&
		     !rkp_spec_stages(spec);
	u64 payloads = row(fx)->atomic ? 0 : sent * spec->size;
	struct kunit *test = fx->test;

	KUNIT_EXPECT_EQ(test, !!(wire->opcodes & ATOMIC_OPCODES), native);
	KUNIT_EXPECT_EQ(test, !!(wire->opcodes & BIT_ULL(IB_WR_RDMA_READ)), reads);
	if (native) {
		KUNIT_EXPECT_EQ(test, wire->bytes, sent * sizeof(u64));
		return;
	}
	/* Each payload crosses once, and the rest is headers. */
	KUNIT_ASSERT_GE(test, wire->bytes, payloads + sent * RKP_PDU_HDR_BYTES);
	KUNIT_EXPECT_EQ(test, (wire->bytes - payloads) % RKP_PDU_HDR_BYTES, 0);
}

/* Each payload crosses once, and the rest is headers. */
static void check_chunks(struct fixture *fx, const struct wire *wire, u64 sent)
{
	u64 bytes = sent * fx->spec.size + barrier_bytes(fx);

	KUNIT_ASSERT_GE(fx->test, wire->bytes, bytes);
	KUNIT_EXPECT_EQ(fx->test, (wire->bytes - bytes) % RKP_PDU_HDR_BYTES, 0);
}

/* Each payload crosses once: in its command, or else moved by the target, which responds. */
static void check_ios(struct fixture *fx, u64 sent)
{
	const struct mock_traffic *initiator = &fx->mock->log.from[fx->ends[0].place.port];
	const struct mock_traffic *target = &fx->mock->log.from[fx->ends[1].place.port];
	const struct rkp_spec *spec = &fx->spec;
	u64 parts = spec->io.split ? DIV_ROUND_UP(spec->size, spec->io.split) : 1;
	u64 commands = row(fx)->no_data ? 0 : sent * parts, capsules = 0, keys = 0;
	bool remote = commands && spec->io.invalidate == RDMAKPERF_INVALIDATE_REMOTE;
	struct kunit *test = fx->test;

	/* Only the measured reads are counted, so such a case of a mix must have no warm-up. */
	if (spec->size <= spec->io.in_capsule && !row(fx)->fetches)
		capsules = sent - fx->ends[0].status.counters.reads;
	if (spec->io.registration == RDMAKPERF_REGISTRATION_EACH)
		keys = sent * parts - capsules;

	KUNIT_EXPECT_EQ(test, initiator->bytes,
			commands * RKP_PDU_HDR_BYTES + capsules * spec->size);
	KUNIT_EXPECT_EQ(test, target->bytes,
			commands * RKP_PDU_HDR_BYTES +
				(commands ? sent - capsules : 0) * spec->size);
	KUNIT_EXPECT_EQ(test, initiator->invalidations, remote ? 0 : keys);
	KUNIT_EXPECT_EQ(test, target->remote_invalidations, remote ? keys : 0);
	KUNIT_EXPECT_EQ(test, fx->mock->log.lists, keys + commands - capsules);
}

/* Takes the proofs of inline data out of the mock's log, which leaves ordinary handshakes. */
static void discount_proofs(struct fixture *fx)
{
	for (struct fixture_end *end = fx->ends; end < fx->ends + fx->nr_ends; end++) {
		struct mock_traffic *traffic = &fx->mock->log.from[end->place.port];
		const struct rkp_setup *setup = &end->job->setup;

		if (!setup->proof_length)
			continue;
		traffic->bytes -= qps_of(fx, end) * (setup->proof_length - setup->control_length);
		if (outgoing(fx, end) || setup->pdu.enabled)
			traffic->inlined -= qps_of(fx, end);
	}
}

static void check_wire(struct fixture *fx)
{
	struct wire wire = {};
	u64 sent = 0;

	for (u32 i = 0; i < fx->nr_ends; i++)
		sent += fx->ends[i].status.counters.sent;
	for (u32 port = MOCK_IB_A; port <= MOCK_ROCE; port++) {
		wire.bytes += fx->mock->log.from[port].bytes;
		wire.inlined += fx->mock->log.from[port].inlined;
		wire.opcodes |= fx->mock->log.from[port].opcodes;
	}
	if (row(fx)->registers)
		check_ios(fx, sent);
	else if (rkp_spec_is_chunked(&fx->spec))
		check_chunks(fx, &wire, sent);
	else if (rkp_spec_uses_protocol(&fx->spec))
		check_protocol(fx, &wire, sent);
	else
		check_basic(fx, &wire, sent);
}

/* Whether sendrecv writes to its sink depends on the layouts that it happens to generate. */
static void check_qp_rights(struct fixture *fx)
{
	int optional = fx->spec.datatype.fields.items[0] ? IB_ACCESS_REMOTE_WRITE : 0;

	for (u32 port = MOCK_IB_A; port <= MOCK_ROCE; port++) {
		const struct mock_traffic *traffic = &fx->mock->log.from[port];

		KUNIT_EXPECT_EQ_MSG(fx->test, traffic->granted | optional,
				    traffic->exercised | optional, "port %u", port);
	}
}

void fixture_expect_success(struct fixture *fx)
{
	for (u32 i = 0; i < fx->nr_ends; i++)
		fixture_expect_error(fx, i, CAUSE(NONE));
	for (struct fixture_end *end = fx->ends; end < fx->ends + fx->nr_ends; end++) {
		check_sending(fx, end);
		if (initiates(fx, end))
			check_pairs(fx, end);
		check_receiving(fx, end);
		check_samples(fx, end);
	}
	discount_proofs(fx);
	check_wire(fx);
	check_qp_rights(fx);
}
