/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel verbs back end: the RDMA objects of one job, which only its thread touches. */
#ifndef RKP_VERBS_VERBS_H
#define RKP_VERBS_VERBS_H

#include <rdma/rdma_cm.h>
#include <rdma/rw.h>

#include "engine/core/datapath.h"
#include "engine/core/conn.h"
#include "verbs/buffer.h"
#include "verbs/cq.h"
#include "verbs/request.h"

/* rdma_cm's event handler shares this with the job's thread, under the job's monitor. */
struct rkp_cm {
	struct rdma_cm_id *listener;
	struct rdma_cm_id **ids; /* one for each QP */
	u32 *requests; /* the QP of each connection request, in order of arrival */
	u32 nr_requests;
	u32 nr_started; /* address resolutions, route resolutions and connections */
	u32 nr_done;
	bool failed;
	enum rdma_cm_event_type failure;
	int status;
};

/* The memory of one command of the I/O tests. */
struct rkp_verbs_io {
	struct rkp_io_extent extent;
	enum dma_data_direction dir;
	struct scatterlist *sgl;
	u32 nents;
	int nr_mapped; /* entries of @sgl */
	struct ib_qp *qp; /* while @mr or @rw is in use */
	struct ib_mr *mr; /* at the initiator, from the QP's pool */
	struct rdma_rw_ctx rw; /* at the target */
};

struct rkp_ctx {
	/* The data path uses these. */
	struct ib_qp **qps;
	struct ib_srq *srq;
	struct ib_ah *ah; /* for UD */
	struct rkp_buffer buffers[RKP_NR_AREAS];
	struct rkp_lane lane;
	struct rkp_cq cq;
	struct rkp_requests requests;
	struct rkp_datapath_ops ops;

	struct net *net;
	struct rkp_device *device;
	struct list_head device_node; /* under the lock in device.c */
	struct ib_device *ibdev;
	struct ib_pd *pd;
	const struct ib_gid_attr *sgid;
	struct ib_qp *reg_qp; /* an RC QP for IB_WR_REG_MR, which UC and UD QPs cannot post */
	struct rkp_cm cm;
	bool connected; /* WRs may have been posted */

	struct rkp_verbs_io *ios;
	struct scatterlist *io_sgls;
	u32 nr_ios;
	u32 io_pages; /* the most in each */
	u32 io_page_size; /* of their MRs */

	struct rkp_job job;
};

/* For the job of a zeroed struct rkp_ctx whose @net is set and outlives it. */
extern const struct rkp_job_ops rkp_verbs_job_ops;

static __always_inline int rkp_verbs_post_recv(struct rkp_ctx *ctx, u32 qp,
					       struct ib_recv_wr *first)
{
	if (ctx->srq)
		return ib_post_srq_recv(ctx->srq, first, NULL);
	return ib_post_recv(ctx->qps[qp], first, NULL);
}

/* device.c */
int rkp_devices_init(void);
void rkp_devices_exit(void);
int rkp_device_caps(const struct rkp_place *place, const struct net *net, struct rkp_caps *caps);
unsigned int rkp_device_find_bad_attr(const struct rkp_place *place, const struct net *net,
				      bool rdma_cm);
int rkp_device_get(struct rkp_ctx *ctx);
void rkp_device_put(struct rkp_ctx *ctx);

/*
 * The functions below that set a job up keep job->step current, and return 0 or a
 * negative errno. Each destroy function accepts whatever its create function left.
 */

/* ctx.c */
int rkp_verbs_open(struct rkp_ctx *ctx);
int rkp_verbs_connect(struct rkp_ctx *ctx);
void rkp_verbs_release(struct rkp_ctx *ctx);

/* drain.c */
bool rkp_verbs_drain(struct rkp_ctx *ctx);

/* qp.c */
void rkp_verbs_qp_init_attr(struct rkp_ctx *ctx, struct ib_qp_init_attr *init);
int rkp_verbs_qp_probe(struct rkp_ctx *ctx);
int rkp_verbs_query_port(struct rkp_ctx *ctx, struct ib_port_attr *port);
int rkp_verbs_init_ah_attr(struct rkp_ctx *ctx, const struct rkp_address *peer,
			   struct rdma_ah_attr *ah);
int rkp_verbs_qps_create(struct rkp_ctx *ctx);
int rkp_verbs_qps_connect(struct rkp_ctx *ctx);
void rkp_verbs_qps_destroy(struct rkp_ctx *ctx);

/* cm.c */
int rkp_verbs_cm_create_id(struct rkp_ctx *ctx, rdma_cm_event_handler handler,
			   struct rdma_cm_id **idp);
int rkp_verbs_cm_create(struct rkp_ctx *ctx);
int rkp_verbs_cm_connect(struct rkp_ctx *ctx);
void rkp_verbs_cm_destroy(struct rkp_ctx *ctx);

/* io.c */
struct rkp_send_wr;

int rkp_verbs_ios_create(struct rkp_ctx *ctx);
int rkp_verbs_ios_alloc_mrs(struct rkp_ctx *ctx);
bool rkp_verbs_ios_in_flight(const struct rkp_ctx *ctx, u32 qp);
void rkp_verbs_ios_abort(struct rkp_ctx *ctx);
void rkp_verbs_ios_destroy(struct rkp_ctx *ctx);
int rkp_io_map(struct rkp_ctx *ctx, u32 index);
void rkp_io_unmap(struct rkp_ctx *ctx, u32 index);
int rkp_io_register(struct rkp_ctx *ctx, u32 index, struct rkp_send_wr *send,
		    struct rkp_remote_buf *buf);
int rkp_io_invalidate(struct rkp_ctx *ctx, u32 index, struct rkp_send_wr *send);
int rkp_io_transfer(struct rkp_ctx *ctx, u32 index, const struct rkp_wr *request, bool more);
void rkp_io_transfer_done(struct rkp_ctx *ctx, u32 index);

#endif /* RKP_VERBS_VERBS_H */
