/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the loop calls for all that is not a prebuilt WR: protocols, and rebuilt basic messages. */
#ifndef RKP_ENGINE_PROTO_PROTO_H
#define RKP_ENGINE_PROTO_PROTO_H

#include "engine/core/buffers.h"

/* These are in engine/proto/pdu.c. Each returns 0, or a negative errno if it has failed the job. */
int rkp_proto_post(struct rkp_lane *lane, struct rkp_qp *qp);
int rkp_proto_send_done(struct rkp_lane *lane, struct rkp_qp *qp, u32 number);
int rkp_proto_recv(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_completion *wc);
int rkp_proto_flush(struct rkp_lane *lane);
int rkp_proto_progress(struct rkp_lane *lane);

/* These are in engine/proto/basic.c. */
void rkp_basic_init_wr(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr, u32 slot,
		       u64 remote_addr);
u32 rkp_basic_build_wrs(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wrs, u32 count);
int rkp_basic_recv_done(struct rkp_lane *lane, struct rkp_qp *qp, u32 recv_slot);
int rkp_basic_reads_done(struct rkp_lane *lane, struct rkp_qp *qp, u32 count);

#endif /* RKP_ENGINE_PROTO_PROTO_H */
