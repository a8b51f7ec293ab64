/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Atomics, by the device or by packets that the target's thread serves. Needs the data
 * path.
 *
 * In a stream, each QP steps through a cycle of words of its own. Word N starts N
 * increments ahead, and a message adds one for each word of the cycle, so the values
 * fetched are those of a single word. Otherwise all QPs of all lanes work on one word.
 *
 * A QP that is alone knows what each will fetch. Among others it knows only that the
 * word never goes back, so it also keeps a tally, and the target checks the sum of
 * those: of fetched values for fadd, and of changes to the word for the swaps.
 */
#ifndef RKP_ENGINE_ATOMICS_H
#define RKP_ENGINE_ATOMICS_H

#include "engine/packets.h"

/* Both halves of the word count, and both wrap within the first messages. */
#define RKP_FIRST_VALUE 0xffffffffffffffc0ULL
#define RKP_INCREMENT 0x100000001ULL

static inline u64 rkp_cut_to_size(const struct rkp_lane *lane, u64 value)
{
	return lane->spec.size == sizeof(u32) ? (u32)value : value;
}

static inline u64 rkp_value_after(u64 count)
{
	return RKP_FIRST_VALUE + count * RKP_INCREMENT;
}

static inline u64 *rkp_value_of(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	return &ch->mail->atomic.values[rkp_modulo(number, lane->spec.queue.tx_depth)];
}

static inline u64 rkp_addend(const struct rkp_lane *lane)
{
	return lane->setup.cycle * RKP_INCREMENT;
}

/* Where message @number works in the sink of the target, to which its QP is @qp. */
static inline u64 rkp_word_offset(const struct rkp_lane *lane, u32 qp, u64 number)
{
	u32 cycle = lane->setup.cycle;

	if (!rkp_spec_has_private_words(&lane->spec))
		return 0;
	return ((u64)qp * cycle + rkp_modulo(number, cycle)) * RKP_CACHE_LINE;
}

static u64 rkp_operand(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	if (lane->setup.op == RKP_OP_SWAP)
		return rkp_words_of(lane, ch->source_key, number).first;
	if (lane->setup.op == RKP_OP_CSWAP)
		return *rkp_value_of(lane, ch, number) + rkp_addend(lane);
	return rkp_addend(lane);
}

static inline u64 rkp_result_offset(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	return rkp_slot_offset(&lane->setup, RKP_SINK, ch->qp,
			       rkp_modulo(number, lane->spec.queue.tx_depth));
}

static enum rkp_work rkp_issue_atomic(struct rkp_lane *lane, struct rkp_qp *ch,
				      struct rkp_send_wr *send)
{
	struct rkp_atomic_state *state = &ch->mail->atomic;
	u64 number = ch->mail->issued++;
	struct rkp_wr request = {
		.id = rkp_wr_id(RKP_WR_DATA, ch->qp, 0),
		.op = lane->setup.op == RKP_OP_CSWAP ? RKP_OP_CSWAP : RKP_OP_FADD,
		.qp = ch->qp,
		.area = RKP_SINK,
		.offset = rkp_result_offset(lane, ch, number),
		.length = sizeof(u64),
		.remote_addr = ch->region->addr + rkp_word_offset(lane, ch->far_qp, number),
		.rkey = ch->region->rkey,
		.compare = state->guess,
	};

	*rkp_value_of(lane, ch, number) = state->guess;
	state->guess += RKP_INCREMENT;
	request.operand = rkp_operand(lane, ch, number) +
			  rkp_spoils(lane, ch, RDMAKPERF_INJECT_PAYLOAD, number);
	if (lane->setup.pdu.enabled) {
		rkp_put_header(lane, ch, send, RKP_PACKET_MESSAGE, request.operand,
			       request.compare);
		return RKP_WORK_PLAIN;
	}
	rkp_send_wr_init(lane->path, send, &request, false);
	return RKP_WORK_ENDS;
}

static enum rkp_work rkp_atomic_work(struct rkp_lane *lane, struct rkp_qp *ch,
				     struct rkp_send_wr *send)
{
	struct rkp_atomic_state *state = &ch->mail->atomic;

	if (rkp_may_issue(lane, ch))
		return rkp_issue_atomic(lane, ch, send);
	if (state->replied == ch->received)
		return RKP_WORK_NONE;
	rkp_put_header(lane, ch, send, RKP_PACKET_FETCHED,
		       *rkp_value_of(lane, ch, state->replied++), 0);
	return RKP_WORK_PLAIN;
}

/* What message @number fetches if no other QP interferes. */
static u64 rkp_lone_value(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	if (lane->setup.op == RKP_OP_SWAP && number >= lane->setup.cycle)
		return rkp_operand(lane, ch, number - lane->setup.cycle);
	return rkp_value_after(number);
}

/* The least that it can fetch among others. */
static u64 rkp_least_value(struct rkp_lane *lane, struct rkp_qp *ch, u64 number)
{
	bool added = number && lane->setup.op != RKP_OP_CSWAP;

	return ch->mail->atomic.last + (added ? RKP_INCREMENT : 0);
}

static int rkp_check_fetched(struct rkp_lane *lane, struct rkp_qp *ch, u64 number, u64 value)
{
	bool alone = !rkp_spec_contends(&lane->spec);
	u64 expected = rkp_cut_to_size(lane, alone ? rkp_lone_value(lane, ch, number) :
						     rkp_least_value(lane, ch, number));
	bool went_back = rkp_cut_to_size(lane, value - expected) >
			 rkp_cut_to_size(lane, U64_MAX) / 2;

	if (alone ? value != expected : went_back && lane->setup.op != RKP_OP_SWAP)
		return rkp_lane_mismatch(lane, ch, RDMAKPERF_CAUSE_FETCHED, number, expected,
					 value);
	lane->counters.payloads += number >= lane->spec.warmup;
	return 0;
}

static int rkp_take_fetched(struct rkp_lane *lane, struct rkp_qp *ch, u64 value)
{
	struct rkp_atomic_state *state = &ch->mail->atomic;
	u64 number = ch->mail->finished++;
	enum rkp_op op = lane->setup.op;

	if (rkp_check_fetched(lane, ch, number, value))
		return -ECANCELED;
	state->last = value;
	if (op == RKP_OP_FADD)
		state->tally += value;
	else if (op == RKP_OP_CSWAP &&
		 rkp_cut_to_size(lane, value - *rkp_value_of(lane, ch, number)))
		state->guess = value;
	else if (op != RKP_OP_ADD)
		state->tally += rkp_operand(lane, ch, number) - value;
	return 0;
}

/* A device gives the value in the CPU's byte order. */
static u64 rkp_read_value(struct rkp_lane *lane, u64 offset)
{
	u64 value = *(u64 *)rkp_path_to_cpu(lane->path, RKP_SINK, offset, sizeof(value));

	rkp_path_to_device(lane->path, RKP_SINK, offset, sizeof(value));
	return value;
}

static void rkp_write_word(struct rkp_lane *lane, u64 offset, u64 value)
{
	*(u64 *)rkp_path_to_cpu(lane->path, RKP_SINK, offset, sizeof(value)) =
		rkp_cut_to_size(lane, value);
	rkp_path_to_device(lane->path, RKP_SINK, offset, sizeof(value));
}

static int rkp_atomic_done(struct rkp_lane *lane, struct rkp_qp *ch)
{
	return rkp_take_fetched(
		lane, ch, rkp_read_value(lane, rkp_result_offset(lane, ch, ch->mail->finished)));
}

/* One thread serves every QP, so it needs no atomic instruction. */
static int rkp_serve_atomic(struct rkp_lane *lane, struct rkp_qp *ch,
			    const struct rkp_packet *packet)
{
	struct rkp_mailbox *mail = ch->mail;
	enum rkp_op op = lane->setup.op;
	u64 offset = rkp_word_offset(lane, ch->qp, ch->received);
	u64 old = rkp_read_value(lane, offset);

	if (ch->received - mail->atomic.replied == lane->spec.queue.tx_depth)
		return rkp_bad_packet(lane, ch);
	if (op == RKP_OP_ADD || op == RKP_OP_FADD)
		rkp_write_word(lane, offset, old + packet->first);
	else if (op == RKP_OP_SWAP || old == rkp_cut_to_size(lane, packet->second))
		rkp_write_word(lane, offset, packet->first);
	*rkp_value_of(lane, ch, ch->received++) = old;
	mail->consumed++;
	if (op == RKP_OP_ADD) {
		mail->atomic.replied++;
		mail->acks++;
	}
	return 0;
}

static void rkp_prepare_atomics(struct rkp_lane *lane)
{
	u32 words = lane->setup.role.target ? rkp_setup_words(&lane->setup, &lane->spec) : 0;
	struct rkp_qp *ch;

	for (u32 word = 0; word < words; word++)
		rkp_write_word(lane, (u64)word * RKP_CACHE_LINE,
			       rkp_value_after(word % lane->setup.cycle));
	rkp_for_each_channel(ch, lane) {
		ch->mail->atomic.guess = RKP_FIRST_VALUE;
		ch->mail->atomic.last = RKP_FIRST_VALUE;
	}
}

static int rkp_check_sum(struct rkp_lane *lane, enum rdmakperf_cause cause, u64 expected,
			 u64 actual)
{
	if (!rkp_cut_to_size(lane, expected - actual))
		return 0;
	return rkp_lane_mismatch(lane, lane->channels, cause, 0, rkp_cut_to_size(lane, expected),
				 rkp_cut_to_size(lane, actual));
}

/* At the target, once every initiator has told its count and its tally. */
static int rkp_check_word(struct rkp_lane *lane)
{
	u64 count = lane->job->peer_sent, tally = lane->job->peer_tally;
	u64 steps = count & 1 ? count * (count >> 1) : (count >> 1) * (count - 1);
	enum rkp_op op = lane->setup.op;
	bool adds = op == RKP_OP_ADD || op == RKP_OP_FADD;
	u64 expected = adds ? count * rkp_addend(lane) : tally, actual = 0;

	for (u32 word = 0; word < rkp_setup_words(&lane->setup, &lane->spec); word++) {
		expected += rkp_value_after(word % lane->setup.cycle);
		actual += rkp_read_value(lane, (u64)word * RKP_CACHE_LINE);
	}
	if (rkp_check_sum(lane, RDMAKPERF_CAUSE_FINAL_WORD, expected, actual))
		return -ECANCELED;
	lane->counters.payloads++;
	/* A QP with words of its own has checked each value that it fetched. */
	if (op != RKP_OP_FADD || rkp_spec_has_private_words(&lane->spec))
		return 0;
	return rkp_check_sum(lane, RDMAKPERF_CAUSE_FETCHED_SUM,
			     count * RKP_FIRST_VALUE + steps * RKP_INCREMENT, tally);
}

#endif /* RKP_ENGINE_ATOMICS_H */
