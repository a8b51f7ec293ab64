/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The libibverbs back end: the RDMA objects of one job, which only its thread touches. Files and
 * functions are named as in kmod/verbs.
 */
#ifndef RKP_BACKENDS_VERBS_VERBS_H
#define RKP_BACKENDS_VERBS_VERBS_H

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "backends/memory/memory.h"
#include "backends/thread.h"
#include "engine/core/conn.h"
#include "engine/core/lane.h"
#include "engine/spec/quirks.h"

/* rxe reports the kernel's IB_WC_WITH_INVALIDATE, the bit of IP_CSUM_OK, which RC never sets. */
#define RKP_WC_INVALIDATED (IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK)

struct rkp_buffer {
	void *cpu; /* NULL if the CPU has no mapping of it */
	u64 iova;
	u32 lkey;
	struct ibv_mr *mr;
	struct rkp_pages pages; /* for host memory */
	struct rkp_memory memory; /* for device and shared memory */
};

struct rkp_cm {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener; /* rank 0 only binds it, to get the device context */
	struct rdma_cm_id **ids; /* one for each QP */
	u32 *requests; /* the QP of each connection request, in order of arrival */
	u32 nr_requests;
	u32 nr_started; /* address resolutions, route resolutions and connections */
	u32 nr_done;
};

/* The memory of one command of the I/O tests, at the initiator. */
struct rkp_verbs_io {
	struct rkp_io_extent extent;
	struct ibv_mw *mw;
	u32 rkey; /* of the latest bind */
	struct ibv_mr *mr; /* without an MW, while the command is in flight */
};

struct rkp_device_info {
	struct rkp_caps caps;
	char sysfs[IBV_SYSFS_PATH_MAX]; /* it disappears when the device's removal begins */
};

struct rkp_ctx {
	/* The data path uses these. */
	struct ibv_cq *cq;
	struct ibv_cq_ex *extended_cq; /* the same CQ, if the provider has the extended API */
	bool extended_qps;
	struct ibv_qp **qps;
	struct ibv_srq *srq;
	struct ibv_ah *ah; /* for UD */
	struct rkp_buffer buffers[RKP_NR_AREAS];
	struct rkp_lane lane;

	struct ibv_context *context;
	struct ibv_port_attr port;
	struct ibv_pd *pd;
	struct rkp_cm cm;
	struct ibv_comp_channel *comp_channel;
	bool armed;
	struct rkp_verbs_io *ios;
	u32 nr_ios;

	struct rkp_thread_job base;
	struct rkp_device_info device; /* constant */
};

extern const struct rkp_job_ops rkp_verbs_job_ops;
extern const struct rkp_case_ops rkp_verbs_case_ops;

static inline bool rkp_verbs_uses_mws(const struct rkp_ctx *ctx)
{
	const struct rkp_job *job = &ctx->base.job;

	return job->setup.role.initiator && job->setup.areas[job->setup.io.area].per_io &&
	       job->spec.io.registrar == RDMAKPERF_REGISTRAR_WINDOW;
}

/* device.c */
struct ibv_context *rkp_verbs_open_device(const char *name);
void rkp_verbs_set_scatter_to_cqe(const struct rkp_spec *spec);

/*
 * The functions below that set a job up keep job->step current, and return 0 or a
 * negative errno. Each destroy function accepts whatever its create function left.
 */

/* ctx.c */
int rkp_verbs_open(struct rkp_ctx *ctx);
int rkp_verbs_connect(struct rkp_ctx *ctx);
void rkp_verbs_close_device(struct rkp_ctx *ctx);
void rkp_verbs_release(struct rkp_ctx *ctx);

/* buffer.c */
unsigned int rkp_access_flags(u32 access);
void rkp_verbs_probe_memory(const struct rkp_spec *spec, const struct rkp_place *place,
			    struct rkp_caps *caps);
int rkp_buffer_create(struct rkp_ctx *ctx, enum rkp_area_id id);
void rkp_buffer_destroy(struct rkp_buffer *buffer);

/* qp.c */
void rkp_verbs_qp_init_attr(struct rkp_ctx *ctx, struct ibv_qp_init_attr_ex *init);
int rkp_verbs_qp_probe(struct rkp_ctx *ctx);
int rkp_verbs_query_port(struct rkp_ctx *ctx);
int rkp_verbs_create_ah(struct rkp_ctx *ctx, const struct rkp_address *peer, bool keep,
			struct ibv_ah_attr *attr);
int rkp_verbs_qps_create(struct rkp_ctx *ctx);
int rkp_verbs_qps_connect(struct rkp_ctx *ctx);
void rkp_verbs_qps_destroy(struct rkp_ctx *ctx);

/* cm.c */
int rkp_verbs_cm_create_id(struct rkp_ctx *ctx, struct rdma_cm_id **id);
int rkp_verbs_cm_bind(struct rkp_ctx *ctx);
int rkp_verbs_cm_create(struct rkp_ctx *ctx);
int rkp_verbs_cm_connect(struct rkp_ctx *ctx);
void rkp_verbs_cm_destroy(struct rkp_ctx *ctx);

/* io.c */
int rkp_verbs_ios_create(struct rkp_ctx *ctx);
void rkp_verbs_ios_destroy(struct rkp_ctx *ctx);

/* extended.c */
int rkp_extended_send(struct ibv_qp *ibqp, const struct ibv_send_wr *wr);
int rkp_extended_poll(const struct rkp_ctx *ctx, struct ibv_wc *wcs, int max_wcs);

#endif /* RKP_BACKENDS_VERBS_VERBS_H */
