/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A lane is what one polling thread drives: its QPs, their counters, and its clock. */
#ifndef RKP_ENGINE_LANE_H
#define RKP_ENGINE_LANE_H

#include "engine/core/job.h"
#include "engine/core/datapath.h"
#include "engine/verify/payload.h"

#define RKP_POLL_BATCH 32
#define RKP_PEEPHOLE_BYTES (4U * SZ_64K)

/* Which way a loop runs. It is a constant in the basic loops, so the rest folds away. */
enum rkp_mode {
	RKP_MODE_PING_PONG = BIT(0),
	RKP_MODE_REQUEST = BIT(1),
	RKP_MODE_IMM = BIT(2),
	RKP_MODE_WATCH = BIT(3),
	RKP_MODE_VERIFY = BIT(4),
	RKP_MODE_LOSSY = BIT(5),
	RKP_MODE_PACED = BIT(6), /* only while measuring */
	/* These two only in latency tests, where every instruction is in the figure. */
	RKP_MODE_TARGET = BIT(7),
	RKP_MODE_ONE_QP = BIT(8),
	RKP_MODE_LISTS = BIT(9),
	RKP_MODE_PROTOCOL = BIT(10), /* see engine/protocol.h */
};

#define RKP_MODE_LATENCY (RKP_MODE_PING_PONG | RKP_MODE_REQUEST)
#define RKP_MODE_COMPOSED (RKP_MODE_VERIFY | RKP_MODE_LISTS)

/* A request's id says what it is, on which QP, and one number more. */
enum rkp_wr_id_kind {
	RKP_WR_RECV, /* the number is its slot */
	RKP_WR_DATA, /* the number is how many messages it completes */
	RKP_ID_CONTROL,
	RKP_ID_FENCE,
};

static inline u64 rkp_wr_id(enum rkp_wr_id_kind kind, u32 qp, u32 number)
{
	return number * BIT_ULL(32) | qp << 2 | kind;
}

static inline enum rkp_wr_id_kind rkp_wr_id_kind(u64 id)
{
	return id & 3;
}

static inline u32 rkp_id_qp(u64 id)
{
	return (u32)id >> 2;
}

static inline u32 rkp_id_number(u64 id)
{
	return id >> 32;
}

/* One QP. Messages are numbered from the start of the warm-up. */
struct rkp_qp {
	u64 posted;
	u64 completed;
	u64 limit; /* where this phase ends */
	u64 credited; /* how many the peer is known to have taken */
	u64 received; /* on a lossy transport, received or given up */
	u64 granted; /* how many of those the peer has been told of */
	u64 source_key;
	u64 sink_key;
	u32 qp;
	u32 unsignalled; /* messages since the last signalled one */
	u32 spent; /* receives to post again */
	u32 next_slot; /* of the next receive */
	u32 send_slot; /* of the next message, if @steps_singly */
	u32 last_slot; /* where a stream's last send has landed */
	u32 controls; /* control messages in the send queue */
	bool greeted;
	bool closing; /* has asked whether this phase's messages are delivered */
	bool fenced;
	bool settled; /* has finished this phase */
	bool leads;
	bool victim; /* of an injected fault */
	bool owes_barrier;
	bool peer_at_barrier;

	const struct rkp_region *region; /* the peer's */
	struct rkp_mailbox *mail; /* for a protocol */
	const struct rkp_iov *iovs; /* the lane's, unless each message has its own */
	u32 far_qp;
	u64 elapsed_ns; /* that this phase's messages took */

	/* For lossy transports. */
	bool owes_answer;
	bool measured_arrival;
	u32 waited; /* rounds of chores since @posted_before changed */
	u64 posted_before;
	u64 asked; /* @posted at the last question */
};

struct rkp_lane {
	struct rkp_job *job;
	struct rkp_ctx *path;
	struct rkp_qp *channels;
	/* Copies, a pointer nearer to the loop. */
	struct rkp_spec spec;
	struct rkp_setup setup;
	unsigned int mode;

	/* Requests are built once, and rewritten only when the QP changes. */
	struct rkp_send_wr *sends;
	struct rkp_recv_wr *recvs;
	struct rkp_wc *wcs;
	struct rkp_sge_entry *send_lists;
	struct rkp_sge_entry *recv_lists;
	struct rkp_qp *sends_aimed_at;
	struct rkp_qp *recvs_aimed_at;
	u32 nr_sends;
	u32 depth; /* messages in flight on a QP: tx_depth, or less by engine/depth.h */
	bool steps_singly; /* there is one WR, and it moves on by a slot for each message */
	u32 aimed_slot; /* of that WR */
	u32 repost_at; /* how many spent receives a ping-pong lets gather */
	struct rkp_iov iovs[RKP_SINK + 1];
	void *peephole; /* where the CPU fills and checks hidden memory, a part at a time */
	u64 message_step; /* from the first word of a payload to that of the next */

	u32 running; /* the loop runs until this is 0 */
	bool moved; /* something has happened since the last chores */
	bool serving; /* has sent all it will, and waits for the peer to finish */
	bool takes_writes; /* messages arrive as writes with immediate, or else... */
	u64 message_length; /* ...as receives of this length, if any do */
	u64 window; /* how far @posted may run ahead of @credited */

	/* Latency tests visit the channels in turn, with one message out. */
	struct rkp_qp *turn;
	bool awaiting;
	u64 sent_ns;
	struct rkp_histogram *histogram; /* NULL off the clock */

	u32 barriers; /* how many QPs have heard that their peer is at the barrier */
	bool at_barrier;
	struct rkp_qp *stirred; /* whose protocol may have something to post */
	bool restless; /* a message has finished with no completion */
	u32 shared_greetings;
	u64 registering_ns;

	u64 early; /* measured messages that a target took for the warm-up's */
	u64 due; /* how many measured messages pacing has released */

	u32 turns_per_clock; /* of the polling loop, between two readings */
	u64 now_ns;
	u64 handshake_ns; /* when the handshake ended */
	u64 started_ns; /* of the measurement; 0 outside it */
	u64 deadline_ns;
	u64 chores_ns;
	u64 moved_ns;
	u64 published_ns;

	struct rkp_counters counters;
	struct rkp_qp first; /* is all of @channels if there is one QP */
};

#define rkp_for_each_channel(ch, lane) \
	for ((ch) = (lane)->channels; (ch) < (lane)->channels + (lane)->setup.qps; (ch)++)

static inline struct rkp_qp *rkp_next_channel(struct rkp_lane *lane, struct rkp_qp *ch)
{
	return ch->qp + 1 == lane->setup.qps ? lane->channels : ch + 1;
}

/* With one QP, it is always the first's. */
static __always_inline struct rkp_qp *rkp_whose_turn(struct rkp_lane *lane, unsigned int mode)
{
	return mode & RKP_MODE_ONE_QP ? &lane->first : lane->turn;
}

static __always_inline void rkp_pass_turn(struct rkp_lane *lane, struct rkp_qp *ch,
					  unsigned int mode)
{
	if (!(mode & RKP_MODE_ONE_QP))
		lane->turn = rkp_next_channel(lane, ch);
}

static inline struct rkp_payload_seq rkp_words_of(const struct rkp_lane *lane, u64 key, u64 payload)
{
	return rkp_payload(key + payload * lane->message_step);
}

static inline bool rkp_spoils(const struct rkp_lane *lane, const struct rkp_qp *ch,
			      enum rdmakperf_inject what, u64 number)
{
	return ch->victim && lane->spec.inject == what &&
	       number == lane->spec.warmup + lane->spec.inject_at;
}

static inline u32 rkp_modulo(u64 number, u32 slots)
{
	u32 slot;

	div_u64_rem(number, slots, &slot);
	return slot;
}

int rkp_lane_init(struct rkp_lane *lane, struct rkp_job *job, struct rkp_ctx *path);
void rkp_lane_destroy(struct rkp_lane *lane);
u64 rkp_clock_cost_ns(void);
u64 rkp_lane_received(struct rkp_lane *lane);
void rkp_lane_publish(struct rkp_lane *lane);
void rkp_lane_sum_pairs(struct rkp_lane *lane);
void rkp_lane_count_early(struct rkp_lane *lane);
int rkp_lane_fail(struct rkp_lane *lane, struct rkp_qp *ch, enum rdmakperf_cause cause, u32 code);
int rkp_lane_mismatch(struct rkp_lane *lane, struct rkp_qp *ch, enum rdmakperf_cause cause,
		      u64 number, u64 expected, u64 actual);
int rkp_lane_wrong_byte(struct rkp_lane *lane, struct rkp_qp *ch, u64 number,
			const struct rkp_mismatch *found);
u64 rkp_lane_target_key(const struct rkp_lane *lane, u32 rank, u32 qp);
int rkp_lane_post_failed(struct rkp_lane *lane, struct rkp_qp *ch, int ret);
int rkp_lane_stalled(struct rkp_lane *lane);

#endif /* RKP_ENGINE_LANE_H */
