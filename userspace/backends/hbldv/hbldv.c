// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The capabilities of a Gaudi, and the back end's table. */
#include "backends/hbldv/hbldv.h"

#define MIN_MTU 1024
#define MAX_WQ_SIZE 32768
#define GAUDI2_MAX_QP_TIMEOUT 17

/* With this many, one pool serves a sweep of small runs, even while old QPs are being freed. */
#define MIN_POOL_QPS 64

#define to_ctx(of_handle) container_of(of_handle, struct rkp_ctx, base.handle)

/* Each job on a port needs a CQ and a FIFO, which limits them to @max_jobs. */
static int query_caps(const struct rkp_card *card, u32 port, struct rkp_caps *caps, u32 *max_jobs,
		      struct rkp_err *err)
{
	u32 nr_ports = min(__builtin_popcountll(card->hardware_ports), HBL_MAX_PORTS);
	u32 wq_size = min_t(u32, card->attr.max_qp_wr ?: MAX_WQ_SIZE, MAX_WQ_SIZE);
	struct hbl_port_info info = {};
	int ret = port <= nr_ports ? -rkp_hbl.dv.query_port(card->context, port, &info) : -ENODEV;

	if (ret)
		return rkp_err_errno(err, ret, "cannot query %s port %u", card->name, port);
	*max_jobs = min(info.max_cqs, info.max_fifos);
	*caps = (struct rkp_caps){
		.writes_only = true,
		.rc_only = true,
		.no_rdma_cm = true,
		.no_empty_messages = true,
		.no_sg_lists = true,
		.opaque_device_memory = true,
		.write_cqes = true,
		.device_memory = RDMAKPERF_PROVIDER_GAUDI,
		.imports = true,
		/* The Ethernet driver takes one of the port's QPs. */
		.max_qps = (info.max_qps - 1) / RKP_HW_QP_KINDS,
		.max_depth = wq_size / 2,
		/* One CQE stays free, because a full ring might look like an empty one. */
		.max_cqe = info.max_cq_bytes / sizeof(struct hbl_cqe) - 1,
		/* A Gaudi has no reads, and must not lower this limit for other back ends. */
		.max_outs = UINT8_MAX,
		.max_sge = 1,
		.max_region = U64_MAX,
	};
	return 0;
}

static int hbldv_probe(const struct rkp_place *place, struct rkp_caps *caps, struct rkp_err *err)
{
	struct rkp_card *card = rkp_card_get(place->device, NULL, err);
	u32 max_jobs;
	int ret;

	if (!card)
		return -ENODEV;
	ret = query_caps(card, place->port, caps, &max_jobs, err);
	rkp_card_put(card, true);
	return ret;
}

/* These limits have no field in struct rkp_caps. */
static int check_spec(const struct rkp_spec *spec, const struct rkp_card *card, u32 max_jobs,
		      struct rkp_err *err)
{
	if (spec->conn.mtu < MIN_MTU)
		return rkp_err_set(err, RKP_UNSUPPORTED,
				   "MTU %u is below a Gaudi's minimum of %u; raise --mtu",
				   spec->conn.mtu, MIN_MTU);
	if (!card->gaudi3 && spec->conn.qp_timeout > GAUDI2_MAX_QP_TIMEOUT)
		return rkp_err_set(
			err, RKP_UNSUPPORTED,
			"QP timeout %u exceeds the card's limit of %u; lower --qp-timeout",
			spec->conn.qp_timeout, GAUDI2_MAX_QP_TIMEOUT);
	if (spec->lanes > max_jobs)
		return rkp_err_set(err, RKP_UNSUPPORTED,
				   "%u lanes exceed the port's limit of %u CQs; lower --lanes",
				   spec->lanes, max_jobs);
	return 0;
}

static struct rkp_handle *hbldv_open(const struct rkp_spec *spec, const struct rkp_place *place,
				     struct rkp_err *err)
{
	/* The pool is sized as if every rank used this port, so that all jobs agree on it. */
	u64 peers = rkp_tests[spec->test].flood ? spec->ranks : 1;
	u64 qps = RKP_HW_QP_KINDS * peers * spec->qps * spec->lanes * spec->ranks;
	struct rkp_wq_pool pool = { min(max(qps, MIN_POOL_QPS), U32_MAX - 1),
				    rkp_hbldv_wq_size(spec) };
	struct rkp_ctx *ctx = rkp_nofail(calloc(1, sizeof(*ctx)));
	struct rkp_caps caps = {};
	u32 max_jobs = 0;

	ctx->card = rkp_card_get(place->device, &pool, err);
	if (!ctx->card)
		goto err_free;
	if (query_caps(ctx->card, place->port, &caps, &max_jobs, err) ||
	    check_spec(spec, ctx->card, max_jobs, err))
		goto err_put_card;
	ctx->gaudi3 = ctx->card->gaudi3;
	ctx->max_cqe = caps.max_cqe;
	ctx->base.container = ctx;
	ctx->base.job.ops = &rkp_hbldv_job_ops;
	if (rkp_thread_open(&ctx->base, spec, place, &caps, err))
		goto err_put_card;
	return &ctx->base.handle;

err_put_card:
	rkp_card_put(ctx->card, false);
err_free:
	free(ctx);
	return NULL;
}

static int hbldv_status(struct rkp_handle *handle, struct rkp_status *status,
			struct rkp_conn_info *local)
{
	rkp_card_dispatch_events(to_ctx(handle)->card);
	return rkp_thread_status(handle, status, local);
}

static void hbldv_close(struct rkp_handle *handle)
{
	struct rkp_card *card = to_ctx(handle)->card;

	rkp_thread_close(handle);
	rkp_card_put(card, true);
}

const struct rkp_backend rkp_hbldv_backend = {
	.name = "hbldv",
	.caveat = "The hbldv back end has passed a software model, and has not run on a Gaudi",
	.writes_only = true,
	.own_devices = true,
	.device_prefix = HBL_DEVICE_PREFIX,
	.list_ports = rkp_hbldv_list_ports,
	.explain = rkp_hbldv_explain,
	.probe = hbldv_probe,
	.open = hbldv_open,
	RKP_THREAD_OPS,
	.status = hbldv_status,
	.close = hbldv_close,
};
