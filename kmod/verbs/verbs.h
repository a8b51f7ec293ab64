/* SPDX-License-Identifier: GPL-2.0 */
/* A job on kernel verbs. Everything here belongs to the job's thread. */
#ifndef RKP_VERBS_VERBS_H
#define RKP_VERBS_VERBS_H

#include <rdma/rdma_cm.h>

#include "engine/core/lane.h"
#include "verbs/device.h"
#include "verbs/io.h"
#include "verbs/memory.h"
#include "verbs/waiter.h"

/* The state that rdma_cm's event handler shares, under the job's monitor. */
struct rkp_cm {
	struct rdma_cm_id *listener;
	struct rdma_cm_id **ids; /* one for each QP */
	u32 *requested; /* the QPs that peers have asked for, in order */
	u32 nr_ids; /* of those */
	u32 steps; /* addresses and routes resolved, and connections established */
	u32 awaited; /* of those */
	bool failed;
	enum rdma_cm_event_type failure;
	int status;
};

struct rkp_ctx {
	struct ib_cq *cq;
	struct ib_qp **qps;
	struct ib_srq *srq; /* if they share one */
	struct ib_ah *ah; /* for UD */
	struct rkp_buffer buffers[RKP_NR_AREAS];
	struct rkp_lane lane;

	struct net *net;
	struct rkp_claim claim;
	struct ib_device *ib;
	struct ib_pd *pd;
	const struct ib_gid_attr *sgid;
	struct ib_qp *registrar; /* UC and UD QPs cannot post a registration */
	struct rkp_cm cm;
	struct rkp_ios ios;
	struct rkp_waiter waiter;

	struct rkp_job job;
};

/* For the job of a zeroed struct rkp_ctx whose @net is set and outlives it. */
extern const struct rkp_job_ops rkp_verbs_job_ops;

/* Each returns 0, or has failed the job. */
int rkp_qps_open(struct rkp_ctx *ctx);
int rkp_qps_connect(struct rkp_ctx *ctx);
int rkp_qp_try(struct rkp_ctx *ctx);
int rkp_cm_open(struct rkp_ctx *ctx);
int rkp_cm_connect(struct rkp_ctx *ctx);

void rkp_qp_describe(struct rkp_ctx *ctx, struct ib_qp_init_attr *init);
void rkp_qps_destroy(struct rkp_ctx *ctx);
void rkp_cm_destroy(struct rkp_ctx *ctx);

#endif /* RKP_VERBS_VERBS_H */
