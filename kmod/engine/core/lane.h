/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A lane is what one polling thread drives: its QPs, their counters, and its clock. */
#ifndef RKP_ENGINE_CORE_LANE_H
#define RKP_ENGINE_CORE_LANE_H

#include "engine/core/datapath.h"
#include "engine/core/job.h"
#include "engine/core/peak.h"
#include "engine/verify/payload.h"

#define RKP_POLL_BATCH 32

/* Memory that has no CPU mapping is filled and checked this much at a time. */
#define RKP_COPY_BUFFER_BYTES (4U * SZ_64K)

/*
 * A lane's mode repeats those facts of its setup that the loop branches on. The common modes
 * are compile-time constants there, so that the code for all others is left out.
 */
enum rkp_mode {
	RKP_MODE_PING_PONG = BIT(0),
	RKP_MODE_REQUEST = BIT(1),
	RKP_MODE_IMM = BIT(2),
	RKP_MODE_POLL_MEMORY = BIT(3),
	RKP_MODE_VERIFY = BIT(4),
	RKP_MODE_LOSSY = BIT(5),
	RKP_MODE_PACED = BIT(6), /* set only during the measurement */
	/* These two are set only in latency tests, whose result includes every instruction. */
	RKP_MODE_TARGET = BIT(7),
	RKP_MODE_ONE_QP = BIT(8),
	RKP_MODE_SG = BIT(9),
	RKP_MODE_PROTOCOL = BIT(10),
	RKP_MODE_BARE = BIT(11), /* set only in a ping-pong */
	RKP_MODE_PEAK = BIT(12), /* set only during the measurement */
};

#define RKP_MODE_LATENCY (RKP_MODE_PING_PONG | RKP_MODE_REQUEST)

/* In these modes, a basic test builds its WRs anew for each message. */
#define RKP_MODE_REBUILD (RKP_MODE_VERIFY | RKP_MODE_SG)

/* The state of a QP that belongs to engine/core/control.c. */
struct rkp_qp_control {
	u32 in_flight; /* control messages in the send queue */
	bool handshake_done;
	bool proof_sent;
	bool closing; /* it has asked whether this phase's messages were delivered */
	bool flushed; /* the flush read has completed */
	bool barrier_due;
	bool peer_at_barrier;

	/* The rest is for lossy transports. */
	bool update_due; /* a credit request is still to be answered */
	bool has_payload; /* the sink holds a measured payload, which can be checked */
	u32 idle_ticks; /* timer ticks since @posted_at_tick changed */
	u64 posted_at_tick;
	u64 posted_at_request; /* rkp_qp.posted at the last credit request */
};

/* The state of a QP that all protocols have. The 32-bit counts wrap. */
struct rkp_qp_proto {
	/* These count our messages. The pattern counts one as posted before either does. */
	u64 issued; /* all their WRs are built */
	u64 finished;

	/* These count WRs in the send queue. */
	u32 sq_head;
	u32 sq_tail;
	u32 unsignaled;

	/* These count data PDUs: first ours, and then the peer's. */
	u32 tx_sent;
	u32 tx_credited;
	u32 rx_arrived;
	u32 rx_consumed; /* the protocol has finished with them */
	u32 rx_granted; /* the peer has been told so */

	/* These count the peer's messages that we acknowledge. */
	u32 acks;
	u32 acks_sent;
};

/* One QP. Its messages are numbered from the start of the warm-up. */
struct rkp_qp {
	u64 posted;
	u64 completed;
	u64 limit; /* the value of @posted at which this phase ends */
	u64 credited; /* messages that the peer is known to have consumed */
	u64 received; /* on a lossy transport, this includes the lost ones */
	u64 granted; /* received messages that the peer has had credits for */
	u64 source_key; /* determines the payloads that it sends */
	u64 sink_key; /* determines those that it expects */
	u32 index;
	u32 remote_index; /* among the QPs of the peer */
	u32 unsignaled; /* messages since the last signaled one */
	u32 recvs_consumed; /* receives to post again */
	u32 recv_slot; /* for the next receive */
	u32 send_slot; /* for the next message, with rkp_lane_tx.cycles_one_wr */
	u32 last_recv_slot; /* in a bandwidth test, where the last send has arrived */
	bool done; /* it has finished this phase */
	bool active_side;
	bool inject_target;
	u64 peak_completed; /* the part of @completed that the peak has counted */
	u64 elapsed_ns; /* the time that this phase's messages took */
	const struct rkp_region *region; /* the peer's */
	const struct rkp_iov *iovs; /* by area; the lane's, unless a protocol has its own */

	struct rkp_qp_control control;
	struct rkp_qp_proto proto;
	void *priv; /* belongs to the protocol */
};

/* A basic test builds its send WRs once, and again only when the QP changes. */
struct rkp_lane_tx {
	struct rkp_send_wr *sends; /* a chain of @nr_wrs, as the device takes them */
	struct rkp_wr *wrs; /* the same, while they are being built for each message */
	struct rkp_sge *sges; /* max_send_sge for each */
	u32 nr_wrs;
	u32 depth; /* the most messages in flight on a QP; tx_depth, or less on a slow link */
	u64 window; /* how far rkp_qp.posted may run ahead of rkp_qp.credited */
	struct rkp_qp *qp; /* the QP that @sends are built for */
	bool cycles_one_wr; /* there is one WR, which moves on by a slot for each message */
	u32 slot; /* the slot that it points at */
	u64 due; /* how many measured messages pacing has released */
};

struct rkp_lane_rx {
	struct rkp_recv_wr *recvs; /* a chain of RKP_RECV_BATCH */
	struct rkp_sge *sges; /* max_recv_sge for each */
	struct rkp_qp *qp; /* the QP that @recvs are built for */
	u32 repost_at;
	bool by_write_imm; /* messages arrive as writes with immediate */
	u64 length; /* or else as receives of this length; U64_MAX if none do */
};

/* A latency test visits the QPs in turn, and has one message in flight. */
struct rkp_lane_latency {
	struct rkp_qp *qp; /* the current one */
	bool in_flight;
	u64 sent_ns; /* 0 if that round trip was lost */
};

/* The state that belongs to engine/core/run.c. */
struct rkp_lane_phase {
	u32 handshakes_left;
	u32 srq_handshakes; /* have arrived on a shared receive queue */
	u32 peers_at_barrier;
	u32 active_qps; /* in a bandwidth test, have not finished this phase */
	u32 receiving_qps; /* in a bare job, still expect messages */
	bool at_barrier;
	bool serving; /* the lane has sent all it will, and stays for the peer's messages */
	u64 uncounted; /* measured messages that a target took for the warm-up's */
};

/* The counters at the end of the first margin, and at the start of the second. */
struct rkp_lane_margins {
	u32 passed;
	struct rkp_counters at[2];
};

struct rkp_lane_clock {
	u32 polls_per_read; /* between two readings of the clock */
	u64 now_ns; /* the last reading */
	u64 handshake_ns; /* when the handshake ended */
	u64 started_ns; /* when the measurement started; 0 outside it */
	u64 deadline_ns; /* when this phase must end */
	u64 next_tick_ns;
	u64 progress_ns; /* the last tick that found progress */
	u64 published_ns;
};

/*
 * The engine's state for one job.
 * The lane belongs to the job's thread, except during rkp_datapath_ops.run_in_cq.
 */
struct rkp_lane {
	struct rkp_job *job;
	struct rkp_ctx *ctx; /* the back end's state */
	const struct rkp_datapath_ops *ops; /* its data path */
	struct rkp_qp *qps; /* rkp_setup.qps of them */
	struct rkp_wc *wcs; /* room for RKP_POLL_BATCH completions */
	unsigned int mode; /* a mask of enum rkp_mode */
	bool running; /* the loop goes on until this is false */
	bool progressed; /* something has completed since the last timer tick */
	bool proto_pending; /* a protocol has finished a message with no completion */
	struct rkp_qp *proto_qp; /* the QP whose protocol may have something to post */
	int copy_error; /* the first failure of rkp_datapath_ops.copy */

	struct rkp_lane_tx tx; /* the send WRs */
	struct rkp_lane_rx rx; /* the receive WRs */
	struct rkp_lane_latency latency; /* for latency tests */
	struct rkp_lane_phase phase; /* what the current phase waits for */
	struct rkp_lane_clock clock;
	struct rkp_histogram *histogram; /* where samples go; NULL outside the measurement */
	struct rkp_counters counters; /* what the job will publish */

	struct rkp_area_map maps[RKP_NR_AREAS]; /* the addresses of the areas */
	struct rkp_iov iovs[RKP_SINK + 1]; /* the SGE lists of the source and the sink */
	void *copy_buffer; /* a bounce buffer, if an area has no CPU mapping */
	u64 message_step; /* the difference between the first words of two consecutive payloads */

	/* a copy of the job's, which saves the loop a pointer; its warm-up may be cut short */
	struct rkp_spec spec;
	struct rkp_setup setup; /* a copy of the job's */
	struct rkp_peak peak;
	struct rkp_lane_margins margins;
	struct rkp_qp first; /* all of @qps, if there is one QP */
};

#define rkp_for_each_qp(qp, lane) \
	for ((qp) = (lane)->qps; (qp) < (lane)->qps + (lane)->setup.qps; (qp)++)

static inline struct rkp_qp *rkp_lane_next_qp(struct rkp_lane *lane, struct rkp_qp *qp)
{
	return qp->index + 1 == lane->setup.qps ? lane->qps : qp + 1;
}

/* Whether message @number counts towards the result, and not towards the warm-up. */
static inline bool rkp_is_measured(const struct rkp_lane *lane, u64 number)
{
	return number >= lane->spec.warmup;
}

/* Whether message @number must be corrupted, to show that the checks work. */
static inline bool rkp_should_inject(const struct rkp_lane *lane, const struct rkp_qp *qp,
				     enum rdmakperf_inject what, u64 number)
{
	return qp->inject_target && lane->spec.inject == what &&
	       number == lane->spec.warmup + lane->spec.inject_at;
}

/* Returns the room for the SGE list of one of rkp_lane_tx.wrs. */
static inline struct rkp_sge *rkp_wr_sges(struct rkp_lane *lane, const struct rkp_wr *wr)
{
	return lane->tx.sges + (wr - lane->tx.wrs) * lane->setup.cap.max_send_sge;
}

/* Returns the address of a slot in the peer's exposed area, which has @slots for each QP. */
static inline u64 rkp_remote_slot(const struct rkp_lane *lane, const struct rkp_qp *qp, u32 slot,
				  u32 slots)
{
	u32 stride = lane->setup.areas[lane->setup.exposed].stride;

	return qp->region->addr + ((u64)qp->remote_index * slots + slot) * stride;
}

/* A 32-bit kernel has no 64-bit % operator. */
static inline u32 rkp_modulo(u64 number, u32 slots)
{
	u32 slot;

	div_u64_rem(number, slots, &slot);
	return slot;
}

/*
 * Pacing: measured messages are due at even intervals from the start, on the QPs in turn,
 * and the lanes share the rate. Each is timed from when it was due, so a stall counts against
 * every message that it delays, and not only against the one in flight.
 */
static inline u64 rkp_pace_nth_ns(const struct rkp_lane *lane, u64 n)
{
	return lane->clock.started_ns +
	       mul_u64_u64_div_u64(n, (u64)lane->spec.lanes * NSEC_PER_SEC, lane->spec.rate);
}

static inline u64 rkp_pace_due_ns(const struct rkp_lane *lane, const struct rkp_qp *qp, u64 number)
{
	u64 n = (number - lane->spec.warmup) * lane->setup.qps + qp->index;

	/* The messages of a burst are all due with its first. */
	return rkp_pace_nth_ns(lane, lane->spec.burst ? n - rkp_modulo(n, lane->spec.burst) : n);
}

/* Returns how many of a QP's messages are due and not yet posted. */
static inline u64 rkp_pace_overdue(const struct rkp_lane *lane, const struct rkp_qp *qp)
{
	u32 qps = lane->setup.qps, unused;

	return div_u64_rem(lane->tx.due + qps - 1 - qp->index, qps, &unused) + lane->spec.warmup -
	       qp->posted;
}

/* A back end calls these four, in this order, from its struct rkp_job_ops. */
int rkp_lane_create(struct rkp_lane *lane, struct rkp_job *job, struct rkp_ctx *ctx,
		    const struct rkp_datapath_ops *ops);
int rkp_lane_prepare(struct rkp_lane *lane);
int rkp_lane_run(struct rkp_lane *lane);
void rkp_lane_publish(struct rkp_lane *lane);
void rkp_lane_destroy(struct rkp_lane *lane);

/* The loop calls these. */
int rkp_lane_tick(struct rkp_lane *lane);
void rkp_lane_start_clock(struct rkp_lane *lane);
void rkp_lane_mark_peak(struct rkp_lane *lane, struct rkp_qp *qp);
int rkp_lane_finish_qp(struct rkp_lane *lane, struct rkp_qp *qp);
int rkp_pace_post_due(struct rkp_lane *lane);
void rkp_pace_add_samples(struct rkp_lane *lane, const struct rkp_qp *qp, u32 count);

u64 rkp_lane_flood_target_key(const struct rkp_lane *lane, u32 rank, u32 qp);

/* Each of these fails the job, says which QP it was, and returns a negative errno. */
int rkp_qp_fail(struct rkp_lane *lane, struct rkp_qp *qp, enum rdmakperf_cause cause, u32 code);
int rkp_qp_fail_check(struct rkp_lane *lane, struct rkp_qp *qp, enum rdmakperf_cause cause,
		      u64 number, u64 expected, u64 actual);
int rkp_qp_fail_payload(struct rkp_lane *lane, struct rkp_qp *qp, u64 number,
			const struct rkp_mismatch *found);
int rkp_qp_fail_post(struct rkp_lane *lane, struct rkp_qp *qp, int error);
int rkp_qp_fail_wc(struct rkp_lane *lane, struct rkp_qp *qp, u32 status, u32 vendor_error);

#endif /* RKP_ENGINE_CORE_LANE_H */
