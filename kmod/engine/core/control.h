/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Control messages: the handshake, credits, a flood's barrier, and the recovery from loss. */
#ifndef RKP_ENGINE_CORE_CONTROL_H
#define RKP_ENGINE_CORE_CONTROL_H

#include "engine/core/lane.h"

/* The receive for the proof of inline data has the kind RKP_WR_CONTROL, and this number. */
#define RKP_PROOF_RECV 1

/* On a lossy transport, this immediate tells the proof from a repeated handshake. */
#define RKP_PROOF_IMM 0x7fffffff

/* Whether this is a lossy bandwidth test whose messages all look alike. */
static inline bool rkp_mode_is_unnumbered(unsigned int mode)
{
	return (mode & ~(RKP_MODE_PACED | RKP_MODE_PEAK)) == RKP_MODE_LOSSY;
}

static inline bool rkp_credit_is_due(const struct rkp_lane *lane, const struct rkp_qp *qp)
{
	return qp->received - qp->granted >= lane->setup.credit_batch;
}

/* The payloads of a ping-pong are the same in the warm-up, so any of them can be checked. */
static inline void rkp_lossy_note_payload(const struct rkp_lane *lane, struct rkp_qp *qp)
{
	if (rkp_is_measured(lane, qp->received) || lane->setup.pattern == RKP_PATTERN_PING_PONG)
		qp->control.has_payload = true;
}

/* Each of these returns 0, or a negative errno if it has failed the job. */
int rkp_control_request_credits(struct rkp_lane *lane, struct rkp_qp *qp);
int rkp_control_request_if_due(struct rkp_lane *lane, struct rkp_qp *qp);
int rkp_control_confirm_delivery(struct rkp_lane *lane, struct rkp_qp *qp);
int rkp_control_send_due(struct rkp_lane *lane, struct rkp_qp *qp);
int rkp_control_send_done(struct rkp_lane *lane, struct rkp_qp *qp, u64 id);
int rkp_control_recv(struct rkp_lane *lane, struct rkp_qp *qp, u32 length, __be32 imm);
int rkp_control_recv_proof(struct rkp_lane *lane, struct rkp_qp *qp,
			   const struct rkp_completion *wc);
int rkp_control_recv_srq(struct rkp_lane *lane);
int rkp_control_retransmit(struct rkp_lane *lane);

/* proof.c, for a lane that has a rkp_setup.proof_length */
int rkp_proof_prepare(struct rkp_lane *lane);
void rkp_proof_build(const struct rkp_lane *lane, struct rkp_wr *wr);
int rkp_proof_check(struct rkp_lane *lane, struct rkp_qp *qp);

bool rkp_lossy_accept(struct rkp_lane *lane, struct rkp_qp *qp, u32 recv_slot, __be32 imm);

#endif /* RKP_ENGINE_CORE_CONTROL_H */
