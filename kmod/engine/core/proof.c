// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The proof of inline data. Few kernel users send any, and some drivers that accept it send the
 * wrong bytes or none. In a test that would look like a dead link. So if a test sends inline data,
 * the handshake carries a known pattern inline, into a receive of its own that is checked.
 *
 * The scratch area has the pattern at its end, and before that a slot for each QP's receive.
 */
#include "engine/core/buffers.h"
#include "engine/core/control.h"

static u8 pattern(u32 offset)
{
	return offset % 251 + 1;
}

/* The slot after those of the QPs has the pattern. */
static u64 slot_offset(const struct rkp_setup *setup, u32 slot)
{
	return RKP_SCRATCH_BYTES + (u64)slot * rkp_setup_proof_stride(setup);
}

static void fill_slot(struct rkp_lane *lane, u32 slot, u32 from, u8 flip)
{
	u64 offset = slot_offset(&lane->setup, slot) + from;
	u32 length = lane->setup.proof_length;
	u8 *bytes = rkp_area_begin_cpu(lane, RKP_SCRATCH, offset, length);

	for (u32 i = 0; i < length; i++)
		bytes[i] = pattern(i) ^ flip;
	rkp_area_end_cpu(lane, RKP_SCRATCH, offset, length);
}

/* Posts each QP's first receive, which takes the place of an ordinary one until it completes. */
int rkp_proof_prepare(struct rkp_lane *lane)
{
	const struct rkp_setup *setup = &lane->setup;
	struct rkp_qp *qp;
	int ret;

	fill_slot(lane, setup->qps, 0, 0);
	rkp_for_each_qp(qp, lane) {
		const struct rkp_wr wr = {
			.id = rkp_wr_id(RKP_WR_CONTROL, qp->index, RKP_PROOF_RECV),
			.qp = qp->index,
			.area = RKP_SCRATCH,
			.offset = slot_offset(setup, qp->index),
			.length = rkp_setup_proof_stride(setup),
		};

		fill_slot(lane, qp->index, setup->grh, 0xff);
		ret = lane->ops->loop->post_control(lane, &wr);
		if (ret)
			return rkp_qp_fail(lane, qp, RDMAKPERF_CAUSE_SYSTEM, -ret);
		qp->recvs_consumed--;
		if (setup->areas[setup->recv_area].slots > 1)
			qp->recv_slot++;
		rkp_cond_resched();
	}
	return 0;
}

/* Makes a control message the proof. An end that sends no other inline data sends none here. */
void rkp_proof_build(const struct rkp_lane *lane, struct rkp_wr *wr)
{
	const struct rkp_setup *setup = &lane->setup;

	wr->offset = slot_offset(setup, setup->qps);
	wr->length = setup->proof_length;
	wr->inlined = setup->role.sender || setup->pdu.enabled;
	if (setup->lossy)
		wr->imm = cpu_to_be32(RKP_PROOF_IMM);
}

/* Checks what has arrived in the receive that @qp has posted. */
int rkp_proof_check(struct rkp_lane *lane, struct rkp_qp *qp)
{
	const struct rkp_setup *setup = &lane->setup;
	u64 offset = slot_offset(setup, qp->index) + setup->grh;
	u32 length = setup->proof_length, right = 0;
	const u8 *bytes;

	/* The peer of such an end sends only control messages, and none of them inline. */
	if (!setup->role.target && setup->pattern != RKP_PATTERN_PING_PONG && !setup->pdu.enabled)
		return 0;

	bytes = rkp_area_begin_cpu(lane, RKP_SCRATCH, offset, length);
	while (right < length && bytes[right] == pattern(right))
		right++;
	rkp_area_end_cpu(lane, RKP_SCRATCH, offset, length);
	if (right < length)
		return rkp_qp_fail_check(lane, qp, RDMAKPERF_CAUSE_INLINE, 0, length, right);
	return 0;
}
