/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A job on libibverbs. Everything here belongs to the job's thread. */
#ifndef RKP_BACKENDS_VERBS_VERBS_H
#define RKP_BACKENDS_VERBS_VERBS_H

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "backends/memory/memory.h"
#include "backends/pages.h"
#include "backends/thread.h"
#include "engine/core/lane.h"

/* rxe passes on the kernel's bit, which here is that of a flag that RC never has. */
#define RKP_WC_INVALIDATED (IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK)

struct rkp_buffer {
	void *cpu; /* NULL if it is hidden */
	u64 iova;
	u32 lkey;
	struct ibv_mr *mr;
	struct rkp_pages pages; /* or else... */
	struct rkp_memory provided;
};

struct rkp_cm {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *anchor; /* bound to our address; above rank 0, the listener */
	struct rdma_cm_id **ids; /* one for each QP */
	u32 *requested; /* the QPs that peers have asked for, in order */
	u32 nr_ids; /* of those */
	u32 steps; /* addresses and routes resolved, and connections established */
	u32 awaited; /* of those */
};

/* One slot of an initiator's I/Os. */
struct rkp_io {
	struct ibv_mw *window;
	u32 rkey; /* that it was last bound with */
	struct ibv_mr *mr; /* if it has no window, while it is in use */
};

struct rkp_device_facts {
	struct rkp_caps caps;
	bool polls_singly; /* ibv_next_poll() cannot be trusted */
	bool miscounts_lists; /* nor can ibv_wr_set_sge_list() */
	char sysfs[IBV_SYSFS_PATH_MAX]; /* gone once the device is leaving */
};

struct rkp_ctx {
	struct ibv_cq *cq;
	struct ibv_cq_ex *extended_cq; /* the same CQ, if it is one */
	bool extended_qps;
	struct ibv_qp **qps;
	struct ibv_srq *srq; /* if they share one */
	struct ibv_ah *ah; /* for UD */
	struct rkp_buffer buffers[RKP_NR_AREAS];
	struct rkp_lane lane;

	struct ibv_context *context;
	struct ibv_port_attr port;
	struct ibv_pd *pd;
	struct rkp_cm cm;
	struct rkp_io *ios;
	u32 nr_ios;
	struct ibv_comp_channel *events; /* if the job sleeps */
	bool armed;

	struct rkp_thread_job base;
	struct rkp_device_facts facts; /* constant */
};

extern const struct rkp_job_ops rkp_verbs_job_ops;

/* For a call that has failed, and may not have said why. */
static inline int rkp_errno(void)
{
	return errno > 0 ? -errno : -EINVAL;
}

static inline bool rkp_uses_windows(const struct rkp_ctx *ctx)
{
	const struct rkp_job *job = &ctx->base.job;

	return job->setup.role.initiator && job->setup.areas[job->setup.io.area].per_io &&
	       job->spec.io.registrar == RDMAKPERF_REGISTRAR_WINDOW;
}

unsigned int rkp_access_flags(u32 access);
struct ibv_context *rkp_verbs_open_device(const char *name);
bool rkp_verbs_is_software(const struct ibv_device_attr *attr);

/* Each returns 0, or has failed the job. */
int rkp_qps_open(struct rkp_ctx *ctx);
int rkp_qps_connect(struct rkp_ctx *ctx);
int rkp_qp_try(struct rkp_ctx *ctx);
int rkp_memory_register(struct rkp_ctx *ctx);
int rkp_cm_bind(struct rkp_ctx *ctx);
int rkp_cm_open(struct rkp_ctx *ctx);
int rkp_cm_connect(struct rkp_ctx *ctx);

void rkp_qp_describe(struct rkp_ctx *ctx, struct ibv_qp_init_attr_ex *init);
bool rkp_verbs_imports(const char *device, const struct rkp_caps *caps);
void rkp_memory_keep_direct(const struct rkp_spec *spec);
void rkp_memory_release(struct rkp_ctx *ctx);
void rkp_qps_destroy(struct rkp_ctx *ctx);
void rkp_cm_destroy_qps(struct rkp_ctx *ctx);
void rkp_cm_unbind(struct rkp_ctx *ctx);

/* rkp_ios_destroy() undoes it, however far it got, before the memory goes. */
int rkp_ios_create(struct rkp_ctx *ctx);
void rkp_ios_destroy(struct rkp_ctx *ctx);

int rkp_extended_send(struct ibv_qp *plain, const struct ibv_send_wr *wr);
int rkp_extended_poll(const struct rkp_ctx *ctx, struct ibv_wc *wcs, int most);

#endif /* RKP_BACKENDS_VERBS_VERBS_H */
