// SPDX-License-Identifier: GPL-2.0
/* What a faultless run must report, worked out from the spec and not from the layout. */
#include "rig.h"

static bool initiates(const struct rkp_spec *spec, u32 rank)
{
	return !rank || spec->bidirectional;
}

static bool transmits(const struct rkp_spec *spec, u32 rank)
{
	return initiates(spec, rank) || rkp_tests[spec->test].pattern == RKP_PING_PONG;
}

/* The measured messages that @rank sent. A timed run chooses its own number. */
static u64 measured(struct rig *rig, u32 rank)
{
	const struct rkp_spec *spec = &rig->spec;

	if (!transmits(spec, rank))
		return 0;
	if (spec->iterations)
		return spec->iterations * spec->qps;
	return rig->ends[initiates(spec, rank) ? rank : 0].status.counters.messages;
}

static void check_sending(struct rig *rig, u32 rank)
{
	const struct rkp_counters *counters = &rig->ends[rank].status.counters;
	const struct rkp_spec *spec = &rig->spec;
	u64 warmup = transmits(spec, rank) ? (u64)spec->warmup * spec->qps : 0;
	struct kunit *test = rig->test;

	KUNIT_EXPECT_EQ(test, counters->sent, warmup + measured(rig, rank));
	KUNIT_EXPECT_EQ(test, counters->messages, initiates(spec, rank) ? measured(rig, rank) : 0);
	KUNIT_EXPECT_EQ(test, counters->elapsed_ns > 0, initiates(spec, rank));
	if (initiates(spec, rank))
		KUNIT_EXPECT_GE(test, counters->messages, spec->qps);
	/* A latency test ends with its last sample, which may be just short of the deadline. */
	if (initiates(spec, rank) && !rkp_test_is_latency(spec->test))
		KUNIT_EXPECT_GE(test, counters->elapsed_ns, spec->duration_ns);
}

static void check_receiving(struct rig *rig, u32 rank)
{
	const struct rkp_counters *counters = &rig->ends[rank].status.counters;
	const struct rkp_spec *spec = &rig->spec;
	enum rkp_op op = rkp_tests[spec->test].op;
	bool watched = spec->test == TEST(WRITE_LAT) && !spec->verify;
	bool numbered = rkp_op_has_imm(op) || (op == RKP_OP_WRITE && spec->connection && !watched);
	bool seen = rkp_op_is_send(op) || numbered || watched ||
		    (op == RKP_OP_WRITE && spec->verify);
	u64 landed = measured(rig, op == RKP_OP_READ ? rank : !rank);
	struct kunit *test = rig->test;

	KUNIT_EXPECT_EQ(test, counters->received, seen ? rig->ends[!rank].status.counters.sent : 0);
	KUNIT_EXPECT_EQ(test, counters->immediates, numbered ? landed : 0);
	KUNIT_EXPECT_EQ(test, counters->payloads, spec->verify || !landed ? landed : spec->qps);
	KUNIT_EXPECT_EQ(test, counters->lost, 0);
}

static void check_samples(struct rig *rig, u32 rank)
{
	const struct rkp_counters *counters = &rig->ends[rank].status.counters;
	const struct rkp_histogram *histogram = rig->ends[rank].job->histogram;
	bool timed = !rank && rkp_test_is_latency(rig->spec.test);
	struct kunit *test = rig->test;
	u64 filed = 0;

	KUNIT_EXPECT_EQ(test, counters->samples, timed ? counters->messages : 0);
	KUNIT_ASSERT_EQ(test, !!histogram, timed);
	if (!timed)
		return;
	KUNIT_EXPECT_EQ(test, counters->sum_ns, counters->elapsed_ns);
	for (u32 i = rkp_bucket_of(counters->min_ns); i <= rkp_bucket_of(counters->max_ns); i++)
		filed += histogram->counts[i];
	KUNIT_EXPECT_EQ(test, filed, counters->samples);
}

/* Control messages are empty, unless messages or their notices are. */
static void check_wire(struct rig *rig)
{
	const struct rkp_spec *spec = &rig->spec;
	u64 sent = rig->ends[0].status.counters.sent + rig->ends[1].status.counters.sent;
	u64 bytes = 0, inlined = 0;
	bool fits = spec->size && spec->size <= spec->inline_size;

	for (u32 port = MOCK_IB_A; port <= MOCK_ROCE; port++) {
		bytes += rig->mock->log.from[port].bytes;
		inlined += rig->mock->log.from[port].inlined;
	}
	if (rig->ends[0].job->layout.control_length)
		KUNIT_EXPECT_GT(rig->test, bytes, sent * spec->size);
	else
		KUNIT_EXPECT_EQ(rig->test, bytes, sent * spec->size);
	KUNIT_EXPECT_EQ(rig->test, inlined,
			fits && rkp_tests[spec->test].op != RKP_OP_READ ? sent : 0);
}

void rig_expect_success(struct rig *rig)
{
	rig_expect_error(rig, 0, CAUSE(NONE));
	rig_expect_error(rig, 1, CAUSE(NONE));
	for (u32 rank = 0; rank < 2; rank++) {
		check_sending(rig, rank);
		check_receiving(rig, rank);
		check_samples(rig, rank);
	}
	check_wire(rig);
}
