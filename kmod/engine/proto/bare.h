/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the phases and the loop call in a bare job. engine/proto/bare.c describes each. */
#ifndef RKP_ENGINE_PROTO_BARE_H
#define RKP_ENGINE_PROTO_BARE_H

#include "engine/core/lane.h"

/* Whether a bare job's messages depend on the CPU of its peer. */
static inline bool rkp_bare_is_two_sided(const struct rkp_lane *lane)
{
	return lane->spec.bare && (lane->setup.role.receiver || rkp_op_is_send(lane->setup.op) ||
				   rkp_op_has_imm(lane->setup.op));
}

void rkp_bare_begin(struct rkp_lane *lane);
bool rkp_bare_expects_more(const struct rkp_lane *lane);
void rkp_bare_arrived(struct rkp_lane *lane, struct rkp_qp *qp);
void rkp_bare_answered(struct rkp_lane *lane, struct rkp_qp *qp);
int rkp_bare_stop(struct rkp_lane *lane);

#endif /* RKP_ENGINE_PROTO_BARE_H */
