// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A bare job faces a program that knows only the test's own messages, such as perftest. So there
 * is no handshake, no credit and no check, and RNR retries hold the sender back. Every message is
 * one prebuilt WR, an atomic too.
 *
 * No owner knows what such a peer has sent. A job therefore counts its arrivals up to the spec's
 * iterations, or stops by its own clock, and also times what it receives.
 */
#include "engine/proto/bare.h"

/* A timed peer that was silent for this long before our margin had a shorter duration. */
#define MAX_SKEW_NS NSEC_PER_SEC

static int bare_validate(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	const struct rkp_test *test = rkp_spec_test(spec);
	bool polled = test->op == RKP_OP_WRITE && test->pattern == RKP_PATTERN_PING_PONG;
	u64 qps = (u64)spec->bare * spec->qps;

	if (test->op == RKP_OP_NONE || test->flood || spec->lanes > 1 || spec->verify ||
	    spec->atomic.emulate || rkp_spec_has_iov(spec) || !spec->size || spec->conn.rdma_cm ||
	    !rkp_spec_transport(spec)->reliable || (test->atomic && spec->queue.inline_size))
		return RKP_REJECT(err, TEST, "perftest's protocol has only its own tests, on RC");
	if (spec->lkey == RDMAKPERF_LKEY_DMA)
		return RKP_REJECT(err, LKEY, "a bare job registers its memory");
	if (test->atomic && (spec->size != sizeof(u64) || spec->first_size))
		return RKP_REJECT(err, SIZE, "in perftest's protocol an atomic has 8 bytes");
	if (rkp_spec_stages(spec))
		return RKP_REJECT(err, SENDMEM,
				  "in perftest's protocol the device must reach the memory itself");
	if (polled && (rkp_spec_sleeps(spec) || rkp_spec_uses(spec, RDMAKPERF_MEMORY_DEVICE)))
		return RKP_REJECT(err, POLL, "in perftest's protocol write_lat polls host memory");
	if (qps > (rkp_test_is_latency(spec->test) ? 1 : RDMAKPERF_MAX_QPS))
		return RKP_REJECT(err, QPS, "too many QPs for this test in perftest's protocol");
	if (test->pattern == RKP_PATTERN_PING_PONG && spec->warmup != 1)
		return RKP_REJECT(err, WARMUP, "a bare ping-pong warms up with one message");
	if (spec->first_size > spec->size)
		return RKP_REJECT(err, FIRST_SIZE, "the first size exceeds the last");
	return 0;
}

static void bare_setup(struct rkp_setup *setup, const struct rkp_spec *spec,
		       const struct rkp_caps *caps)
{
	/* With neither a send nor an immediate, an atomic gets the layout of a write. */
	bool atomic = rkp_spec_test(spec)->atomic;
	enum rkp_op op = setup->op;

	if (atomic)
		setup->op = RKP_OP_WRITE;
	rkp_basic_proto.setup(setup, spec, caps);
	if (atomic) {
		setup->areas[RKP_SOURCE].access = RKP_LOCAL_WRITE;
		setup->areas[RKP_SINK].access = setup->role.target ? RKP_REMOTE_ATOMIC : 0;
	}
	setup->op = op;
	setup->opcodes = BIT(op);
	setup->basic.credits = false;
	setup->control_length = U32_MAX;

	/* The peer steps through a page of its own size, and smaller sizes have other layouts. */
	for (int id = RKP_SOURCE; id <= RKP_SINK; id++)
		if (setup->areas[id].slots)
			setup->areas[id].bytes = (u64)setup->qps * SZ_4K + RKP_BARE_MAX_PAGE;
}

static int bare_check(const struct rkp_setup *setup, const struct rkp_spec *spec,
		      const struct rkp_caps *caps, struct rkp_spec_error *err)
{
	if (caps->writes_only || (setup->no_transfer && setup->role.receiver))
		return RKP_REJECT(err, TEST, "this back end cannot run the test with perftest");
	if (rkp_spec_test(spec)->atomic && ((setup->role.initiator && !caps->posts_atomics) ||
					    (setup->role.target && !caps->serves_atomics)))
		return RKP_REJECT(err, TEST, "the device has no atomics");
	return 0;
}

/* The buffers stay zeroed, as a polled byte must be, and nothing is expected in them. */
static int leave_buffers(struct rkp_lane *lane)
{
	return 0;
}

const struct rkp_proto_ops rkp_bare_proto = {
	.validate = bare_validate,
	.setup = bare_setup,
	.check = bare_check,
	.prepare = leave_buffers,
	.final_check = leave_buffers,
};

/* The receives keep the length of the largest size, since some are posted already. */
static void set_size(struct rkp_lane *lane, u32 size)
{
	struct rkp_setup *setup = &lane->setup;

	lane->spec.size = size;
	rkp_spec_set_rate(&lane->spec);
	rkp_setup_cycle(setup, &lane->spec, setup->qps);
	for (int id = RKP_SOURCE; id <= RKP_SINK; id++) {
		setup->areas[id].stride = ALIGN(size, RKP_CACHE_LINE);
		if (setup->areas[id].slots)
			setup->areas[id].slots = setup->cycle;
	}
	lane->tx.cycles_one_wr = setup->cycle > 1 && lane->tx.nr_wrs == 1;
	lane->rx.qp = NULL;
	if (lane->rx.length != U64_MAX)
		lane->rx.length = size;
}

/* Has the loop call rkp_bare_arrived() once this many messages have come, as if for a credit. */
static void notify_at(struct rkp_lane *lane, struct rkp_qp *qp, u64 received)
{
	qp->granted = received - lane->setup.credit_batch;
}

/* Takes the place of the handshake. Each size of a sweep numbers its messages afresh. */
void rkp_bare_begin(struct rkp_lane *lane)
{
	const struct rkp_spec *spec = &lane->spec;
	struct rkp_qp *qp;

	set_size(lane, lane->job->size);
	lane->counters = (struct rkp_counters){ .clock_ns = lane->counters.clock_ns };
	lane->margins = (struct rkp_lane_margins){};
	memset(lane->job->pairs, 0, lane->setup.peers * sizeof(*lane->job->pairs));
	lane->histogram = NULL;
	if (lane->job->histogram)
		memset(lane->job->histogram, 0, sizeof(*lane->job->histogram));
	lane->tx.due = 0;
	lane->phase.receiving_qps = lane->setup.qps;

	rkp_for_each_qp(qp, lane) {
		/* The last sends of a ping-pong may still be in the queue. */
		qp->completed -= qp->posted;
		qp->posted = 0;
		qp->received = 0;
		qp->limit = spec->iterations ? spec->warmup + spec->iterations : U64_MAX;
		qp->send_slot = 0;
		qp->recv_slot = 0;
		qp->control.handshake_done = true;
		notify_at(lane, qp, 1);
	}
}

/* Returns whether the job must wait for more of the peer's messages, now that it has sent all. */
bool rkp_bare_expects_more(const struct rkp_lane *lane)
{
	if (!lane->setup.role.receiver || !lane->setup.role.initiator)
		return lane->setup.role.receiver;
	return lane->spec.bidirectional && lane->spec.iterations && lane->phase.receiving_qps;
}

/* In a bandwidth test, this sees the first arrival on a QP, the last, and one in every batch. */
void rkp_bare_arrived(struct rkp_lane *lane, struct rkp_qp *qp)
{
	u64 next = qp->received + lane->setup.credit_batch, last = lane->spec.iterations;

	if (!lane->setup.role.initiator && !lane->clock.started_ns)
		rkp_lane_start_clock(lane);
	notify_at(lane, qp, qp->received < last ? min(next, last) : next);
	if (qp->received != last || --lane->phase.receiving_qps || lane->phase.active_qps)
		return;
	lane->clock.now_ns = rkp_clock_ns();
	lane->running = false;
}

/* The target of a ping-pong has its own samples: the times from one answer to the next. */
void rkp_bare_answered(struct rkp_lane *lane, struct rkp_qp *qp)
{
	if (qp->posted == 1) {
		rkp_lane_start_clock(lane);
	} else {
		lane->clock.now_ns = rkp_clock_ns();
		if (lane->histogram)
			rkp_histogram_add(lane->histogram, &lane->counters,
					  lane->clock.now_ns - lane->latency.sent_ns);
	}
	lane->latency.sent_ns = lane->clock.now_ns;
	if (qp->posted == qp->limit)
		lane->running = false;
}

/* The peer stops by its own clock too, so a message that needs its CPU may never complete. */
int rkp_bare_stop(struct rkp_lane *lane)
{
	struct rkp_lane_clock *clock = &lane->clock;
	struct rkp_qp *qp;

	if (!lane->spec.rate &&
	    clock->now_ns - clock->progress_ns > lane->spec.margin_ns + MAX_SKEW_NS)
		return rkp_qp_fail(lane, lane->qps, RDMAKPERF_CAUSE_STALLED, 0);
	rkp_for_each_qp(qp, lane) {
		qp->limit = qp->posted;
		qp->done = true;
	}
	clock->deadline_ns = U64_MAX;
	lane->running = false;
	return 0;
}
