// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A byte stream. A send is cut into PDUs. The receiver copies their bytes into receives of
 * another size, or reads them in place.
 */
#include "engine/proto/pdu.h"
#include "engine/proto/stream.h"

struct stream_qp {
	u32 sent_bytes; /* of the message that is being issued */
	struct rkp_stream_frag frag; /* the last that was received */
};

static void stream_set_implied(struct rkp_spec *spec)
{
	struct rkp_iov sink = rkp_spec_sink_iov(spec);

	if (spec->sgl.recv_iov.items[0] && !spec->recv_size)
		spec->recv_size = min_t(u64, rkp_iov_bytes(&sink), SZ_1G);
}

static int stream_validate(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	if (!spec->size)
		return RKP_REJECT(err, SIZE, "a stream has no empty messages");
	if (spec->stream.recv_data && spec->sgl.recv_iov.items[0])
		return RKP_REJECT(err, RECV_DATA,
				  "data that is read in place takes no receive list");
	return 0;
}

static void stream_setup(struct rkp_setup *setup, const struct rkp_spec *spec,
			 const struct rkp_caps *caps)
{
	rkp_setup_enable_pdus(setup, spec, min_t(u32, spec->size, RKP_MAX_SEGMENT));
	rkp_setup_gather_pdus(setup, spec);
	/* A few large messages are still many PDUs. A latency test posts a small one at once. */
	if (spec->size > RKP_MAX_SEGMENT)
		setup->proto.wrs = max(setup->proto.wrs, spec->queue.rx_depth);
	else
		setup->proto.post_singly = setup->pattern != RKP_PATTERN_BANDWIDTH;
	if (setup->role.sender)
		setup->areas[RKP_SOURCE].slots = rkp_spec_verify_slots(spec);
	if (setup->role.receiver && !spec->stream.recv_data) {
		setup->areas[RKP_SINK].slots = 1;
		setup->copies_sink = true;
	}
}

static int stream_next_wr(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct stream_qp *state = qp->priv;
	u32 from = state->sent_bytes, length, slot;
	struct rkp_span payload;

	if (!rkp_proto_may_issue(lane, qp))
		return RKP_WR_NONE;
	if (from)
		slot = rkp_modulo(qp->proto.issued, lane->setup.areas[RKP_SOURCE].slots);
	else
		slot = rkp_source_prepare(lane, qp, qp->proto.issued);
	length = min(lane->spec.size - from, lane->setup.proto.segment);
	payload = rkp_slot_span(lane, qp, RKP_SOURCE, slot, from, length);
	rkp_pdu_build(lane, qp, wr, RKP_PDU_DATA, NULL, &payload);

	state->sent_bytes += length;
	if (state->sent_bytes < lane->spec.size)
		return RKP_WR_BUILT;
	state->sent_bytes = 0;
	qp->proto.issued++;
	return RKP_WR_TRACKED;
}

/* Checks the last fragment: in the sink, or its first @length bytes at @in_place. */
static int check_frag(struct rkp_lane *lane, struct rkp_qp *qp, const void *in_place, u32 length)
{
	const struct stream_qp *state = qp->priv;
	const struct rkp_stream_frag *frag = &state->frag;
	struct rkp_payload_seq seq =
		rkp_lane_payload(lane, qp->sink_key, rkp_payload_number(lane, frag->message));
	struct rkp_mismatch found;
	bool matches;

	if (lane->setup.no_cpu_access)
		return 0;
	if (in_place)
		matches = rkp_payload_check(in_place, frag->from, length, seq, &found);
	else
		matches = rkp_span_matches(lane,
					   rkp_slot_span(lane, qp, RKP_SINK, 0, frag->at, length),
					   frag->from, seq, &found);
	return matches ? 0 : rkp_qp_fail_payload(lane, qp, frag->message, &found);
}

static int stream_recv_data(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu)
{
	const struct rkp_spec *spec = &lane->spec;
	struct stream_qp *state = qp->priv;
	struct rkp_stream_frag *frag = &state->frag;
	int ret;

	for (u32 done = 0; done < pdu->length; done += frag->length) {
		const void *bytes = pdu->payload + done;

		rkp_stream_frag_next(frag, pdu->length - done, spec->size,
				     rkp_spec_recv_size(spec));
		if (spec->stream.recv_data) {
			/* Even without verification, a reader in place looks at the first word. */
			ret = check_frag(lane, qp, bytes,
					 spec->verify ? frag->length :
							min_t(u32, frag->length, sizeof(u64)));
		} else {
			rkp_span_scatter(
				lane, rkp_slot_span(lane, qp, RKP_SINK, 0, frag->at, frag->length),
				bytes);
			ret = spec->verify ? check_frag(lane, qp, NULL, frag->length) : 0;
		}
		if (ret)
			return ret;
		if (frag->from + frag->length < spec->size)
			continue;
		if (spec->verify && rkp_is_measured(lane, qp->received))
			lane->counters.payloads++;
		qp->received++;
	}
	qp->proto.rx_consumed++;
	rkp_cond_resched();
	return 0;
}

static int stream_final_check(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	int ret;

	if (lane->spec.verify || lane->setup.no_cpu_access || !lane->setup.areas[RKP_SINK].slots)
		return 0;
	rkp_for_each_qp(qp, lane) {
		const struct stream_qp *state = qp->priv;

		ret = check_frag(lane, qp, NULL, state->frag.length);
		if (ret)
			return ret;
		lane->counters.payloads++;
	}
	return 0;
}

const struct rkp_proto_ops rkp_stream_proto = {
	.validate = stream_validate,
	.set_implied = stream_set_implied,
	.setup = stream_setup,
	.qp_state_size = sizeof(struct stream_qp),
	.next_wr = stream_next_wr,
	.recv_data = stream_recv_data,
	.final_check = stream_final_check,
};
