// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Atomics, by the device or emulated by PDUs that the target's thread serves.
 *
 * In a bandwidth test, each QP steps through a cycle of words of its own. Word N starts N
 * increments ahead, and a message adds one increment for each word of the cycle, so the values
 * that are fetched are those of a single word. Otherwise all QPs of all lanes share one word.
 *
 * A QP that is alone knows what each message will fetch. Among others it knows only that the
 * word never decreases, so it also keeps a tally, and the target checks the sum of the
 * tallies. For fadd they are of the fetched values, and for the swaps of the changes to the word.
 *
 * Words that the CPU cannot reach start at 0, as their memory does. There is then one for each
 * QP, and only the fetched values are checked.
 */
#include "engine/proto/pdu.h"

/* Both halves of the word count, and both wrap within the first messages. */
#define FIRST_VALUE 0xffffffffffffffc0ULL
#define INCREMENT 0x100000001ULL

struct atomic_fields {
	__le64 value; /* the operand; in a response, the fetched value */
	__le64 compare;
};

RKP_PDU_ASSERT_FIELDS(struct atomic_fields);

struct atomic_qp {
	/* A ring of tx_depth: what each cswap in flight expects, or at the target the responses. */
	u64 *values;
	u64 predicted; /* the word's value after all that are in flight */
	u64 last_fetched;
	u64 tally;
	u64 responded;
	u32 variant;
};

/* Verbs have no swap, and no atomic on 32 bits. An add is a fetch-and-add. */
static bool verbs_have_it(const struct rkp_spec *spec)
{
	return rkp_spec_test(spec)->variant != RKP_ATOMIC_SWAP && spec->size == sizeof(u64);
}

static enum rkp_op verbs_op(u32 variant)
{
	return variant == RKP_ATOMIC_CSWAP ? RKP_OP_CSWAP : RKP_OP_FADD;
}

static u32 nr_words(const struct rkp_setup *setup, const struct rkp_spec *spec)
{
	return rkp_spec_has_private_words(spec) ? spec->lanes * spec->qps * setup->cycle : 1;
}

static void atomic_set_implied(struct rkp_spec *spec)
{
	if (!spec->atomic.one_sided && (!verbs_have_it(spec) || rkp_spec_stages_sink(spec)))
		spec->atomic.emulate = true;
}

static int atomic_validate(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	if (spec->size != sizeof(u32) && spec->size != sizeof(u64))
		return RKP_REJECT(err, SIZE, "an atomic has 4 or 8 bytes");
	if (spec->verify && spec->inject == RDMAKPERF_INJECT_PAYLOAD &&
	    rkp_spec_test(spec)->variant == RKP_ATOMIC_CSWAP && rkp_spec_contends(spec))
		return RKP_REJECT(err, INJECT,
				  "a corrupt cswap cannot be detected if QPs contend for one word");
	return 0;
}

/* The target's sink has a cache line for each word. Each atomic in flight fetches into a slot. */
static void atomic_setup(struct rkp_setup *setup, const struct rkp_spec *spec,
			 const struct rkp_caps *caps)
{
	struct rkp_area *sink = &setup->areas[RKP_SINK];
	u32 variant = rkp_spec_test(spec)->variant;

	setup->exposed = RKP_SINK;
	if (!spec->atomic.shared_word && !setup->no_cpu_access)
		rkp_setup_cycle(setup, spec, spec->lanes * spec->qps);
	/* The CPU checks each fetched value, and a copy from a GPU would outlast the atomic. */
	if (setup->role.target)
		sink->bytes = (u64)nr_words(setup, spec) * RKP_CACHE_LINE;
	else
		*sink = (struct rkp_area){ .stride = sink->stride };
	/* In a latency test, looking for a second WR would only delay the first. */
	setup->proto.post_singly = setup->pattern != RKP_PATTERN_BANDWIDTH;

	if (spec->atomic.emulate) {
		rkp_setup_enable_pdus(setup, spec, 0);
		setup->pdu.acked = variant == RKP_ATOMIC_ADD;
		setup->copies_sink = sink->no_cpu_map;
		return;
	}
	setup->proto.wrs = 2 * spec->queue.tx_depth;
	setup->opcodes |= BIT(verbs_op(variant));
	if (setup->role.target)
		sink->access = RKP_REMOTE_ATOMIC;
	else
		sink->slots = spec->queue.tx_depth;
}

static int atomic_check(const struct rkp_setup *setup, const struct rkp_spec *spec,
			const struct rkp_caps *caps, struct rkp_spec_error *err)
{
	if (spec->atomic.emulate)
		return 0;
	if (!verbs_have_it(spec))
		return RKP_REJECT(err, ONE_SIDED,
				  "verbs have no such atomic, so the target's CPU must serve it");
	if (rkp_spec_stages_sink(spec))
		return RKP_REJECT(err, ONE_SIDED, "only the target's CPU can reach that memory");
	if (!(setup->role.initiator ? caps->posts_atomics : caps->serves_atomics))
		return RKP_REJECT(err, ONE_SIDED,
				  "the device has no atomics, so the target's CPU must serve them");
	return 0;
}

static u64 value_after(const struct rkp_lane *lane, u64 increments)
{
	return (lane->setup.no_cpu_access ? 0 : FIRST_VALUE) + increments * INCREMENT;
}

static int atomic_init_qp(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct atomic_qp *state = qp->priv;

	state->variant = rkp_spec_test(&lane->spec)->variant;
	state->predicted = value_after(lane, 0);
	state->last_fetched = state->predicted;
	state->values = rkp_calloc(lane->spec.queue.tx_depth, sizeof(*state->values));
	return state->values ? 0 : -ENOMEM;
}

static void atomic_destroy_qp(struct rkp_qp *qp)
{
	struct atomic_qp *state = qp->priv;

	rkp_free(state->values);
}

static u64 truncate_value(const struct rkp_lane *lane, u64 value)
{
	return lane->spec.size == sizeof(u32) ? (u32)value : value;
}

static u64 addend(const struct rkp_lane *lane)
{
	return lane->setup.cycle * INCREMENT;
}

static u64 *ring_entry(struct rkp_lane *lane, struct atomic_qp *state, u64 number)
{
	return &state->values[rkp_modulo(number, lane->spec.queue.tx_depth)];
}

/* Returns where a message's word is in the target's sink. @index is the target's for the QP. */
static u64 word_offset(const struct rkp_lane *lane, u32 index, u64 number)
{
	u32 cycle = lane->setup.cycle;

	if (!rkp_spec_has_private_words(&lane->spec))
		return 0;
	return ((u64)index * cycle + rkp_modulo(number, cycle)) * RKP_CACHE_LINE;
}

static u64 result_offset(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	return rkp_slot_offset(&lane->setup, RKP_SINK, qp->index,
			       rkp_modulo(number, lane->spec.queue.tx_depth));
}

static struct rkp_span word_span(struct rkp_lane *lane, u64 offset)
{
	return (struct rkp_span){ &lane->iovs[RKP_SINK], offset, RKP_SINK, .length = sizeof(u64) };
}

/* A device keeps the value in the CPU's byte order. */
static u64 load_word(struct rkp_lane *lane, u64 offset)
{
	u64 value = 0;

	rkp_span_gather(lane, word_span(lane, offset), &value);
	return value;
}

static void store_word(struct rkp_lane *lane, u64 offset, u64 value)
{
	value = truncate_value(lane, value);
	rkp_span_scatter(lane, word_span(lane, offset), &value);
}

static int atomic_prepare(struct rkp_lane *lane)
{
	u32 words = lane->setup.role.target ? nr_words(&lane->setup, &lane->spec) : 0;

	if (lane->setup.no_cpu_access)
		return 0;
	for (u32 word = 0; word < words; word++)
		store_word(lane, (u64)word * RKP_CACHE_LINE,
			   value_after(lane, word % lane->setup.cycle));
	return rkp_buffers_prepare(lane);
}

static u64 operand_of(struct rkp_lane *lane, struct rkp_qp *qp, u64 number)
{
	struct atomic_qp *state = qp->priv;

	if (state->variant == RKP_ATOMIC_SWAP)
		return rkp_lane_payload(lane, qp->source_key, number).first;
	if (state->variant == RKP_ATOMIC_CSWAP)
		return *ring_entry(lane, state, number) + addend(lane);
	return addend(lane);
}

static int issue(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct atomic_qp *state = qp->priv;
	u64 number = qp->proto.issued++, compare = state->predicted, operand;

	*ring_entry(lane, state, number) = compare;
	state->predicted += INCREMENT;
	operand = operand_of(lane, qp, number);
	if (rkp_should_inject(lane, qp, RDMAKPERF_INJECT_PAYLOAD, number))
		operand++;

	if (lane->setup.pdu.enabled) {
		struct atomic_fields fields = { cpu_to_le64(operand), cpu_to_le64(compare) };

		rkp_pdu_build(lane, qp, wr, RKP_PDU_DATA, &fields, NULL);
		return RKP_WR_BUILT;
	}
	rkp_wr_init(wr, qp, verbs_op(state->variant), RKP_SINK, result_offset(lane, qp, number),
		    sizeof(u64));
	wr->remote_addr = qp->region->addr + word_offset(lane, qp->remote_index, number);
	wr->rkey = qp->region->rkey;
	wr->operand = operand;
	wr->compare = compare;
	return RKP_WR_TRACKED;
}

static int atomic_next_wr(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct atomic_qp *state = qp->priv;
	struct atomic_fields fields = {};

	if (rkp_proto_may_issue(lane, qp))
		return issue(lane, qp, wr);
	if (state->responded == qp->received)
		return RKP_WR_NONE;
	fields.value = cpu_to_le64(*ring_entry(lane, state, state->responded++));
	rkp_pdu_build(lane, qp, wr, RKP_PDU_RESPONSE, &fields, NULL);
	return RKP_WR_BUILT;
}

/* The oldest message in flight has fetched @value. */
static int finish(struct rkp_lane *lane, struct rkp_qp *qp, u64 value)
{
	struct atomic_qp *state = qp->priv;
	u64 number = qp->proto.finished++, expected;
	u32 variant = state->variant;
	bool wrong;

	if (!rkp_spec_contends(&lane->spec)) {
		expected = value_after(lane, number);
		if (variant == RKP_ATOMIC_SWAP && number >= lane->setup.cycle)
			expected = operand_of(lane, qp, number - lane->setup.cycle);
		wrong = value != truncate_value(lane, expected);
	} else {
		/* This is the least that it can fetch. A swap can fetch anything. */
		expected = state->last_fetched;
		if (number && variant != RKP_ATOMIC_CSWAP)
			expected += INCREMENT;
		wrong = variant != RKP_ATOMIC_SWAP &&
			truncate_value(lane, value - expected) > truncate_value(lane, U64_MAX) / 2;
	}
	if (wrong)
		return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_FETCHED, number,
					 truncate_value(lane, expected), value);
	if (rkp_is_measured(lane, number))
		lane->counters.payloads++;

	state->last_fetched = value;
	if (variant == RKP_ATOMIC_FADD)
		state->tally += value;
	else if (variant == RKP_ATOMIC_CSWAP &&
		 truncate_value(lane, value - *ring_entry(lane, state, number)))
		state->predicted = value; /* the comparison has failed */
	else if (variant != RKP_ATOMIC_ADD)
		state->tally += operand_of(lane, qp, number) - value;
	return 0;
}

static int atomic_send_done(struct rkp_lane *lane, struct rkp_qp *qp)
{
	return finish(lane, qp, load_word(lane, result_offset(lane, qp, qp->proto.finished)));
}

static int atomic_recv_response(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu)
{
	const struct atomic_fields *fields = pdu->fields;

	return finish(lane, qp, le64_to_cpu(fields->value));
}

/* One thread serves every QP, so it needs no atomic instruction. */
static int atomic_recv_data(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu)
{
	const struct atomic_fields *fields = pdu->fields;
	u64 offset = word_offset(lane, qp->index, qp->received);
	u64 old = load_word(lane, offset), operand = le64_to_cpu(fields->value);
	struct atomic_qp *state = qp->priv;

	if (qp->received - state->responded == lane->spec.queue.tx_depth)
		return rkp_pdu_fail(lane, qp);
	if (state->variant == RKP_ATOMIC_ADD || state->variant == RKP_ATOMIC_FADD)
		store_word(lane, offset, old + operand);
	else if (state->variant == RKP_ATOMIC_SWAP ||
		 old == truncate_value(lane, le64_to_cpu(fields->compare)))
		store_word(lane, offset, operand);

	*ring_entry(lane, state, qp->received) = old;
	qp->proto.rx_consumed++;
	rkp_proto_received(lane, qp);
	/* An add fetches nothing, so its acknowledgment is all the response that it gets. */
	if (state->variant == RKP_ATOMIC_ADD)
		state->responded++;
	return 0;
}

static u64 atomic_tally(const struct rkp_qp *qp)
{
	const struct atomic_qp *state = qp->priv;

	return state->tally;
}

static int check_sum(struct rkp_lane *lane, enum rdmakperf_cause cause, u64 expected, u64 actual)
{
	if (!truncate_value(lane, expected - actual))
		return 0;
	return rkp_qp_fail_check(lane, lane->qps, cause, 0, truncate_value(lane, expected),
				 truncate_value(lane, actual));
}

/* The target checks its words against the counts and the tallies of all initiators. */
static int atomic_final_check(struct rkp_lane *lane)
{
	u64 count = lane->job->peer_sent, tally = lane->job->peer_tally;
	u32 variant = rkp_spec_test(&lane->spec)->variant;
	u64 expected = tally, actual = 0, increments;
	int ret;

	if (!lane->setup.role.target || lane->setup.no_cpu_access)
		return 0;
	if (variant == RKP_ATOMIC_ADD || variant == RKP_ATOMIC_FADD)
		expected = count * addend(lane);
	for (u32 word = 0; word < nr_words(&lane->setup, &lane->spec); word++) {
		expected += value_after(lane, word % lane->setup.cycle);
		actual += load_word(lane, (u64)word * RKP_CACHE_LINE);
	}
	ret = check_sum(lane, RDMAKPERF_CAUSE_FINAL_WORD, expected, actual);
	if (ret)
		return ret;
	lane->counters.payloads++;

	/* A QP with words of its own has checked each value that it fetched. */
	if (variant != RKP_ATOMIC_FADD || rkp_spec_has_private_words(&lane->spec))
		return 0;
	/* This is 0 + 1 + ... + (count - 1), halved first so that it is right modulo 2^64. */
	increments = count & 1 ? count * (count >> 1) : (count >> 1) * (count - 1);
	return check_sum(lane, RDMAKPERF_CAUSE_FETCHED_SUM,
			 count * FIRST_VALUE + increments * INCREMENT, tally);
}

const struct rkp_proto_ops rkp_atomic_proto = {
	.validate = atomic_validate,
	.set_implied = atomic_set_implied,
	.setup = atomic_setup,
	.check = atomic_check,
	.qp_state_size = sizeof(struct atomic_qp),
	.init_qp = atomic_init_qp,
	.destroy_qp = atomic_destroy_qp,
	.prepare = atomic_prepare,
	.next_wr = atomic_next_wr,
	.send_done = atomic_send_done,
	.recv_data = atomic_recv_data,
	.recv_response = atomic_recv_response,
	.tally = atomic_tally,
	.final_check = atomic_final_check,
};
