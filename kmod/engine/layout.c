// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/layout.h"

#define CACHE_LINE 64

/* Credits for a quarter of the window at a time keep it full at little cost. */
#define CREDITS_IN_WINDOW 4

/* On a lossy transport, repeated questions and their answers take receives too. */
#define SPARE_LOSSY_RECEIVES 8

/* Estimates of what a provider allocates, for the memory limits. */
#define BYTES_PER_QUEUE_ENTRY 512
#define BYTES_PER_QP 16384

static void choose_signals(struct rkp_layout *layout, const struct rkp_spec *spec, bool target)
{
	bool ping_pong = layout->pattern == RKP_PING_PONG;
	bool visible;

	if (layout->op == RKP_OP_WRITE && ping_pong && !spec->verify)
		layout->watches = true;
	else if (layout->op == RKP_OP_WRITE && layout->lossy)
		/* A write could be lost and its notice not; an immediate shares its fate. */
		layout->op = RKP_OP_WRITE_IMM;
	else if (layout->op == RKP_OP_WRITE)
		layout->notices = spec->verify;

	visible = rkp_op_is_send(layout->op) || rkp_op_has_imm(layout->op) || layout->notices ||
		  layout->watches;
	layout->arrivals = visible && (target || ping_pong);
	layout->credits = visible && !ping_pong;
	layout->control_length = layout->notices || (rkp_op_is_send(layout->op) && !spec->size);
}

static void size_queues(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	bool transmits = layout->initiates || layout->pattern == RKP_PING_PONG;
	u32 credits;

	layout->quantum = max_t(u32, spec->rx_depth / CREDITS_IN_WINDOW, 1);
	credits = layout->credits ? spec->rx_depth / layout->quantum : 0;

	/* One for the greeting, and later for the closing fence or question. */
	layout->control_slots = 1 + (layout->arrivals ? credits : 0);
	layout->send_queue = layout->control_slots;
	if (transmits)
		layout->send_queue += spec->tx_depth * (layout->notices ? 2 : 1);

	/* One for the greeting. */
	layout->recv_queue = 1 + (layout->initiates ? credits : 0);
	if (layout->arrivals && !layout->watches)
		layout->recv_queue += spec->rx_depth;
	if (layout->lossy)
		layout->recv_queue += SPARE_LOSSY_RECEIVES;
}

/*
 * Verified reads rotate over one source slot more than there are in the sink,
 * so that no sink slot gets the same bytes twice running. The source's last
 * slot holds the spoiled message.
 */
static void count_read_slots(struct rkp_layout *layout, const struct rkp_spec *spec, bool target)
{
	u32 window = spec->verify && layout->pattern == RKP_STREAM ? spec->tx_depth : 1;

	layout->exposed = RKP_SOURCE;
	if (target) {
		layout->areas[RKP_SOURCE].slots = spec->verify ? window + 2 : 1;
		layout->areas[RKP_SOURCE].access = RKP_REMOTE_READ;
	}
	if (layout->initiates)
		layout->areas[RKP_SINK].slots = window;
}

/*
 * A verified message keeps its slots until its credit, or its answer, comes back.
 * The rings are odd, so that even a payload of one byte differs from lap to lap.
 */
static void count_message_slots(struct rkp_layout *layout, const struct rkp_spec *spec, bool target)
{
	bool ping_pong = layout->pattern == RKP_PING_PONG;
	u32 window = spec->verify && !ping_pong ? spec->rx_depth | 1 : 1;
	struct rkp_area *sink = &layout->areas[RKP_SINK];

	layout->exposed = RKP_SINK;
	if (layout->initiates || ping_pong)
		layout->areas[RKP_SOURCE].slots = window;
	if (!target && !ping_pong)
		return;

	if (rkp_op_is_send(layout->op)) {
		sink->slots = spec->verify ? layout->recv_queue | 1 : 1;
	} else {
		sink->slots = window;
		sink->access = RKP_REMOTE_WRITE;
	}
}

static void size_areas(struct rkp_layout *layout, const struct rkp_spec *spec)
{
	struct rkp_area *areas = layout->areas;

	if (spec->connection == RDMAKPERF_TRANSPORT_UD) {
		layout->grh = RKP_GRH_BYTES;
		layout->headroom = CACHE_LINE;
	}
	layout->stride = layout->headroom + ALIGN(spec->size ?: 1, CACHE_LINE);

	areas[RKP_SOURCE].bytes = (u64)areas[RKP_SOURCE].slots * spec->qps * layout->stride;
	areas[RKP_SINK].bytes = (u64)areas[RKP_SINK].slots * spec->qps * layout->stride;
	areas[RKP_SCRATCH].bytes = 2ULL * CACHE_LINE;

	areas[RKP_SINK].access |= RKP_LOCAL_WRITE;
	areas[RKP_SCRATCH].access = RKP_LOCAL_WRITE;
	/* iWARP delivers the response to a read as a write. */
	if (layout->iwarp && layout->op == RKP_OP_READ)
		areas[RKP_SINK].access |= RKP_REMOTE_WRITE;
	if (layout->fences)
		areas[RKP_SCRATCH].access |= RKP_REMOTE_READ | RKP_REMOTE_WRITE;
}

/* @spec must have passed rkp_spec_validate(). */
void rkp_layout_init(struct rkp_layout *layout, const struct rkp_spec *spec, u32 rank, bool iwarp)
{
	const struct rkp_test *test = &rkp_tests[spec->test];
	bool target = rank || spec->bidirectional;

	*layout = (struct rkp_layout){
		.op = test->op,
		.pattern = test->pattern,
		.initiates = !rank || spec->bidirectional,
		.lossy = spec->connection != RDMAKPERF_TRANSPORT_RC,
		.iwarp = iwarp,
		.fences = iwarp && test->pattern == RKP_STREAM && test->op != RKP_OP_READ,
	};
	choose_signals(layout, spec, target);
	size_queues(layout, spec);
	if (test->op == RKP_OP_READ)
		count_read_slots(layout, spec, target);
	else
		count_message_slots(layout, spec, target);
	size_areas(layout, spec);
}

u64 rkp_layout_memory(const struct rkp_layout *layout, u32 qps)
{
	return layout->areas[RKP_SOURCE].bytes + layout->areas[RKP_SINK].bytes +
	       rkp_layout_cq_entries(layout, qps) * BYTES_PER_QUEUE_ENTRY + (u64)qps * BYTES_PER_QP;
}

static int check_operation(const struct rkp_spec *spec, const struct rkp_caps *caps,
			   struct rkp_objection *why)
{
	enum rkp_op op = rkp_tests[spec->test].op;

	if (caps->null_path && spec->verify)
		return rkp_object(why, RDMAKPERF_A_SPEC_VERIFY,
				  "a null back end moves nothing to verify");
	if (caps->null_path && spec->connection != RDMAKPERF_TRANSPORT_RC)
		return rkp_object(why, RDMAKPERF_A_SPEC_CONNECTION,
				  "a null back end acts only as RC");
	if (caps->iwarp && !spec->rdma_cm)
		return rkp_object(why, RDMAKPERF_A_SPEC_RDMA_CM,
				  "iWARP connects only through rdma_cm");
	if (caps->iwarp && op == RKP_OP_SEND_IMM)
		return rkp_object(why, RDMAKPERF_A_SPEC_TEST, "iWARP has no send with immediate");
	if (spec->connection == RDMAKPERF_TRANSPORT_UC && op == RKP_OP_READ)
		return rkp_object(why, RDMAKPERF_A_SPEC_CONNECTION, "UC has no read");
	if (spec->connection == RDMAKPERF_TRANSPORT_UD && !rkp_op_is_send(op))
		return rkp_object(why, RDMAKPERF_A_SPEC_CONNECTION, "UD has only sends");
	return 0;
}

static int check_limits(const struct rkp_layout *layout, const struct rkp_spec *spec,
			const struct rkp_caps *caps, struct rkp_objection *why)
{
	bool rc = spec->connection == RDMAKPERF_TRANSPORT_RC;
	bool ud = spec->connection == RDMAKPERF_TRANSPORT_UD;
	const struct rkp_objection limits[] = {
		{ RDMAKPERF_A_SPEC_QPS, "more QPs than the device has", spec->qps, caps->max_qps },
		{ RDMAKPERF_A_SPEC_TX_DEPTH, "more send queue entries than the device allows",
		  layout->send_queue, caps->max_depth },
		{ RDMAKPERF_A_SPEC_RX_DEPTH, "more receive queue entries than the device allows",
		  layout->recv_queue, caps->max_depth },
		{ layout->send_queue > layout->recv_queue ? RDMAKPERF_A_SPEC_TX_DEPTH :
							    RDMAKPERF_A_SPEC_RX_DEPTH,
		  "more entries, over all queues, than a completion queue holds",
		  rkp_layout_cq_entries(layout, spec->qps), caps->max_cqe },
		{ RDMAKPERF_A_SPEC_CQ_MOD,
		  "more messages for each completion than the device allows",
		  caps->signals_all ? spec->cq_mod : 0, 1 },
		{ RDMAKPERF_A_SPEC_OUTS, "more outstanding reads than the device allows",
		  rc ? spec->outs : 0, caps->max_outs },
		{ RDMAKPERF_A_SPEC_SIZE, "more bytes than a UD message, one packet, holds",
		  ud ? spec->size : 0, spec->mtu },
		{ RDMAKPERF_A_SPEC_SIZE, "more bytes of buffers than one registration covers",
		  max(layout->areas[RKP_SOURCE].bytes, layout->areas[RKP_SINK].bytes),
		  caps->max_region },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(limits); i++) {
		if (limits[i].wanted > limits[i].limit) {
			*why = limits[i];
			return -EINVAL;
		}
	}
	return 0;
}

/*
 * Whether a device can run this end. Its advertised limits hold even where a
 * software provider would let them pass.
 */
int rkp_layout_check(const struct rkp_layout *layout, const struct rkp_spec *spec,
		     const struct rkp_caps *caps, struct rkp_objection *why)
{
	if (check_operation(spec, caps, why) || check_limits(layout, spec, caps, why))
		return -EOPNOTSUPP;
	return 0;
}
