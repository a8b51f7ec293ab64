// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The hbldv back end: what a Gaudi can do, and a thread for each job. */
#include "backends/hbldv/hbldv.h"

#define SMALLEST_MTU 1024
#define LONGEST_RING 32768
#define GAUDI2_LONGEST_QP_TIMEOUT 17

/* So that a sweep of small runs fits the first one's room, with its QPs still dying. */
#define FEWEST_QPS 64

#define to_ctx(of_handle) container_of(of_handle, struct rkp_ctx, base.handle)

struct limits {
	struct rkp_caps caps;
	u32 qp_timeout;
	u32 jobs; /* on a port: each has a CQ and a FIFO */
};

static int read_limits(const struct rkp_card *card, u32 port, struct limits *limits,
		       struct rkp_err *err)
{
	u32 ring = min_t(u32, card->attr.max_qp_wr ?: LONGEST_RING, LONGEST_RING);
	struct hbl_port_info info = {};
	int ret = port <= rkp_card_ports(card) ? rkp_hbl.dv.query_port(card->context, port, &info) :
						 ENODEV;

	if (ret)
		return rkp_err_set(err, RKP_ERROR, "cannot query %s port %u: %s", card->name, port,
				   strerror(ret));
	limits->qp_timeout = card->gaudi3 ? U32_MAX : GAUDI2_LONGEST_QP_TIMEOUT;
	limits->jobs = min(info.max_cqs, info.max_fifos);
	limits->caps = (struct rkp_caps){
		.writes_only = true,
		.rc_only = true,
		.no_rdma_cm = true,
		.no_empty_messages = true,
		.no_sg_lists = true,
		.opaque_device_memory = true,
		.device_memory = RDMAKPERF_PROVIDER_GAUDI,
		.imports = true,
		/* One is Ethernet's. */
		.max_qps = (info.max_qps - 1) / RKP_NR_QUEUE_KINDS,
		.max_depth = ring / 2,
		/* One stays free, as a full ring might pass for an empty one. */
		.max_cqe = info.max_cq_bytes / sizeof(struct hbl_cqe) - 1,
		/* Having no reads, it need not hold back those of the other back ends. */
		.max_outs = UINT8_MAX,
		.max_sge = 1,
		.max_region = U64_MAX,
	};
	return 0;
}

static int hbldv_probe(const struct rkp_place *place, struct rkp_caps *caps, struct rkp_err *err)
{
	struct rkp_card *card = rkp_card_get(place->device, NULL, err);
	struct limits limits = {};
	int ret;

	if (!card)
		return -1;
	ret = read_limits(card, place->port, &limits, err);
	*caps = limits.caps;
	rkp_card_put(card, true);
	return ret;
}

/* What no other back end objects to. */
static int check_spec(const struct rkp_spec *spec, const struct limits *limits, struct rkp_err *err)
{
	struct rkp_spec_error why = {};

	if (spec->conn.mtu < SMALLEST_MTU)
		return rkp_err_set(err, RKP_UNSUPPORTED,
				   "the MTU is %u, and a Gaudi's is %u or more (see --mtu)",
				   spec->conn.mtu, SMALLEST_MTU);
	if (spec->conn.qp_timeout > limits->qp_timeout)
		why = (struct rkp_spec_error){ RDMAKPERF_A_SPEC_QP_TIMEOUT,
					       "a longer QP timeout than the card has",
					       spec->conn.qp_timeout, limits->qp_timeout };
	else if (spec->lanes > limits->jobs)
		why = (struct rkp_spec_error){ RDMAKPERF_A_SPEC_LANES,
					       "more lanes than the port has completion queues",
					       spec->lanes, limits->jobs };
	return why.text ? rkp_err_from_spec(&why, RKP_UNSUPPORTED, err) : 0;
}

/* As if every rank were on this port. Unlike a layout, it is the same for each of them. */
static struct rkp_room room_for(const struct rkp_spec *spec)
{
	u64 peers = rkp_tests[spec->test].flood ? spec->ranks : 1;
	u64 qps = RKP_NR_QUEUE_KINDS * peers * spec->qps * spec->lanes * spec->ranks;

	return (struct rkp_room){ min(max(qps, FEWEST_QPS), U32_MAX - 1), rkp_ring_entries(spec) };
}

static int start_job(struct rkp_ctx *ctx, const struct rkp_spec *spec,
		     const struct rkp_place *place, struct rkp_err *err)
{
	struct limits limits = {};

	if (read_limits(ctx->card, place->port, &limits, err) || check_spec(spec, &limits, err))
		return -1;
	ctx->gaudi3 = ctx->card->gaudi3;
	ctx->max_cqes = limits.caps.max_cqe;
	ctx->base.job.ops = &rkp_hbldv_job_ops;
	return rkp_thread_open(&ctx->base, spec, place, &limits.caps, err);
}

static struct rkp_handle *hbldv_open(const struct rkp_spec *spec, const struct rkp_place *place,
				     struct rkp_err *err)
{
	struct rkp_ctx *ctx = rkp_nofail(calloc(1, sizeof(*ctx)));
	struct rkp_room room = room_for(spec);

	ctx->card = rkp_card_get(place->device, &room, err);
	if (ctx->card && !start_job(ctx, spec, place, err))
		return &ctx->base.handle;
	if (ctx->card)
		rkp_card_put(ctx->card, false);
	free(ctx);
	return NULL;
}

static int hbldv_status(struct rkp_handle *handle, struct rkp_status *status,
			struct rkp_conn_info *local)
{
	rkp_hbldv_collect_events(to_ctx(handle)->card);
	return rkp_thread_status(handle, status, local);
}

static void hbldv_close(struct rkp_handle *handle)
{
	struct rkp_ctx *ctx = to_ctx(handle);

	rkp_thread_close(handle);
	rkp_card_put(ctx->card, true);
	free(ctx);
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
	RKP_THREAD_CALLS,
	.status = hbldv_status,
	.close = hbldv_close,
};
