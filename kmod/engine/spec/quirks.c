// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The table of drivers, and the limits and refusals that follow from their quirks. Each comment in
 * the table names the function of Linux 6.12 or of rdma-core that shows the quirk. A fix can be
 * backported to any version, so no row depends on one.
 */
#include "engine/spec/quirks.h"

/* These mean something only to libibverbs, and these only to the kernel's verbs. */
#define USER_ONLY                                                                     \
	(RKP_QUIRK(NO_WR_API) | RKP_QUIRK(NO_WR_SGE_LIST) | RKP_QUIRK(NO_NEXT_POLL) | \
	 RKP_QUIRK(NO_WINDOWS) | RKP_QUIRK(SCATTER_TO_CQE))
#define KERNEL_ONLY                                                                      \
	(RKP_QUIRK(BASE_MR_PAGES) | RKP_QUIRK(NO_LOCAL_INV) | RKP_QUIRK(MAP_MR_SLEEPS) | \
	 RKP_QUIRK(SQ_BLOCKS) | RKP_QUIRK(RELAXED_ORDERING) | RKP_QUIRK(BOUNCE_BUFFERS))

/* The send queue of RKP_QUIRK(SQ_BLOCKS). Each WQE of an RC QP has room for a registration. */
#define SQ_BLOCKS 32768U
#define SQ_BLOCK_BYTES 64
#define RC_WQE_HEADER_BYTES 132
#define SGE_BYTES 16
#define INLINE_HEADER_BYTES 4

/* rdma_rw_init_qp() adds three WRs for each MR, which has this many pages at most. */
#define RW_MR_PAGES 256

/* clang-format off */
static const struct rkp_driver drivers[] = {
	{
		.name = "mlx5", .id = 1, .vendor = 0x02c9,
		.kernel_quirks = RKP_QUIRK(NO_ATOMICS) | /* handle_qpt_rc() */
				 RKP_QUIRK(RELAXED_ORDERING) | /* mlx5_set_umr_free_mkey() */
				 RKP_QUIRK(SQ_BLOCKS), /* calc_sq_size() */
		.user_quirks = RKP_QUIRK(SCATTER_TO_CQE), /* mlx5_copy_to_recv_wqe() */
	},
	{
		.name = "mlx4", .id = 2,
		.kernel_quirks = RKP_QUIRK(NO_INLINE), /* set_kernel_sq_size() */
	},
	{
		.name = "cxgb4", .id = 4, .vendor = 0x1425,
		.kernel_quirks = RKP_QUIRK(SHARED_IRD), /* alloc_ird() */
		.user_quirks = RKP_QUIRK(SHARED_IRD),
	},
	{
		.name = "bnxt_re", .id = 6, .vendor = 0x14e4,
		.kernel_quirks = RKP_QUIRK(NO_INLINE) | /* bnxt_qplib_put_inline() */
				 RKP_QUIRK(NO_FETCH_ADD), /* bnxt_re_build_atomic_wqe() */
		.user_quirks = RKP_QUIRK(NO_WR_API), /* bnxt_re_send_wr_complete() */
	},
	{
		.name = "irdma", .id = 9, .vendor = 0x8086,
	},
	{
		.name = "hns", .id = 12, .vendor = 0x19e5,
		.kernel_quirks = RKP_QUIRK(NO_LOCAL_INV) | /* set_rc_opcode() */
				 RKP_QUIRK(NO_UD_INLINE) | /* set_ud_wqe() */
				 RKP_QUIRK(SHORT_INLINE) | /* fill_ext_sge_inl_data() */
				 RKP_QUIRK(MAP_MR_SLEEPS), /* hns_roce_map_mr_sg() */
	},
	{
		.name = "rxe", .id = 14, .vendor = 0xffffff, .software = true,
		.user_quirks = RKP_QUIRK(NO_NEXT_POLL) | /* cq_next_poll() in rdma-core 44 */
			       RKP_QUIRK(NO_WR_SGE_LIST) | /* wr_set_sge_list() there too */
			       RKP_QUIRK(SMALL_MRS), /* rxe_mr_alloc() in Linux 6.1 */
	},
	{
		.name = "hfi1", .id = 15, .vendor = 0x1175,
		.kernel_quirks = RKP_QUIRK(NO_INLINE) | /* rvt_create_qp() */
				 RKP_QUIRK(SEND_INV_WRITES), /* rvt_post_one_wr() */
		.user_quirks = RKP_QUIRK(NO_INLINE) | RKP_QUIRK(SEND_INV_WRITES),
	},
	{
		/* It is built on rdmavt too, and has the vendor ID of hfi1. */
		.name = "qib", .id = 16,
		.kernel_quirks = RKP_QUIRK(NO_INLINE) | RKP_QUIRK(SEND_INV_WRITES),
	},
	{
		.name = "efa", .id = 17, .vendor = 0x1d0f,
		.user_quirks = RKP_QUIRK(SIGNAL_ALL) | /* efa_post_send_validate() */
			       RKP_QUIRK(UD_ONLY), /* efa_check_qp_attr() */
	},
	{
		.name = "siw", .id = 18, .vendor = 0x626d74, .software = true,
		.kernel_quirks = RKP_QUIRK(ONE_SGE) | /* siw_get_pblpage() */
				 RKP_QUIRK(NO_INLINE_SEND_INV) | /* found by running it */
				 RKP_QUIRK(SIGNAL_LARGE_SENDS), /* siw_tx_hdt() */
		.user_quirks = RKP_QUIRK(NO_INLINE_SEND_INV) | RKP_QUIRK(SIGNAL_LARGE_SENDS),
	},
	{
		.name = "erdma", .id = 19, .vendor = 0x1ded,
		.kernel_quirks = RKP_QUIRK(BASE_MR_PAGES) | /* erdma_ib_alloc_mr() */
				 RKP_QUIRK(IWARP_EXTENSIONS), /* erdma_push_one_sqe() */
		.user_quirks = RKP_QUIRK(IWARP_EXTENSIONS),
	},
};

/* clang-format on */

static const struct rkp_driver unknown_driver = { .name = "" };

const struct rkp_driver *rkp_driver_by_id(u32 id)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(drivers); i++)
		if (drivers[i].id == id)
			return &drivers[i];
	return &unknown_driver;
}

const struct rkp_driver *rkp_driver_by_vendor(u32 vendor)
{
	for (unsigned int i = 0; vendor && i < ARRAY_SIZE(drivers); i++)
		if (drivers[i].vendor == vendor)
			return &drivers[i];
	return &unknown_driver;
}

/**
 * rkp_caps_apply_quirks() - turn what a device advertises into what a job may use
 * @caps: from the device's attributes; it has the quirks that the back end has found by itself
 * @driver: the device's
 * @in_kernel: the caps are for the kernel's verbs
 * @place: the job's, which may add quirks or leave out the others
 */
void rkp_caps_apply_quirks(struct rkp_caps *caps, const struct rkp_driver *driver, bool in_kernel,
			   const struct rkp_place *place)
{
	u32 quirks = caps->quirks | (in_kernel ? driver->kernel_quirks : driver->user_quirks);

	if (place->no_quirks)
		quirks = 0;
	quirks |= place->quirks & ~(in_kernel ? USER_ONLY : KERNEL_ONLY);
	caps->quirks = quirks;
	caps->software = driver->software;
	memcpy(caps->driver, driver->name, strlen(driver->name) + 1);

	if (caps->iwarp && !(quirks & RKP_QUIRK(IWARP_EXTENSIONS))) {
		caps->posts_atomics = false;
		caps->serves_atomics = false;
	}
	if (quirks & RKP_QUIRK(NO_ATOMICS))
		caps->posts_atomics = false;
	if (quirks & RKP_QUIRK(ONE_SGE))
		caps->max_sge = 1;
	if (quirks & RKP_QUIRK(SIGNAL_ALL))
		caps->signals_all = true;
	if (quirks & RKP_QUIRK(RELAXED_ORDERING))
		caps->relaxed_ordering = true;
	if (quirks & RKP_QUIRK(NO_WINDOWS))
		caps->registrar = RDMAKPERF_REGISTRAR_REG_MR;
	if (quirks & RKP_QUIRK(BASE_MR_PAGES))
		caps->max_region = min(caps->max_region, caps->max_io);
	if (quirks & RKP_QUIRK(BOUNCE_BUFFERS))
		caps->max_region = min(caps->max_region, RKP_MAX_BOUNCED_MR);
	if (quirks & RKP_QUIRK(SMALL_MRS))
		caps->max_region = min_t(u64, caps->max_region, SZ_1G);
	/* On other devices, every QP can have the most at once. */
	if (!(quirks & RKP_QUIRK(SHARED_IRD)))
		caps->max_total_outs = 0;
}

/* Returns the quirk that limits the inline size on the spec's transport, or 0. */
static u32 inline_quirk(const struct rkp_spec *spec, const struct rkp_caps *caps)
{
	if (caps->quirks & RKP_QUIRK(NO_INLINE))
		return RKP_QUIRK(NO_INLINE);
	if ((caps->quirks & RKP_QUIRK(NO_UD_INLINE)) && rkp_spec_transport(spec)->datagram)
		return RKP_QUIRK(NO_UD_INLINE);
	return caps->quirks & RKP_QUIRK(SHORT_INLINE);
}

u32 rkp_quirks_max_inline(const struct rkp_spec *spec, const struct rkp_caps *caps)
{
	u32 quirk = inline_quirk(spec, caps);

	if (!quirk)
		return U32_MAX;
	return quirk == RKP_QUIRK(SHORT_INLINE) ? RKP_SHORT_INLINE : 0;
}

/* Returns how many WRs fit in a send queue that is sized in blocks, beside those of rdma_rw. */
static u64 max_send_wrs(const struct rkp_setup *setup, const struct rkp_spec *spec,
			const struct rkp_caps *caps)
{
	u32 data = max_t(u32, setup->cap.max_send_sge * SGE_BYTES,
			 INLINE_HEADER_BYTES + spec->queue.inline_size);
	u32 wrs = max(SQ_BLOCKS, caps->max_depth) /
		  DIV_ROUND_UP(RC_WQE_HEADER_BYTES + data, SQ_BLOCK_BYTES);
	u32 pages = DIV_ROUND_UP(setup->io.split, RKP_IO_PAGE);
	u64 rw_wrs = 0;

	/* Where rdma_rw needs no MRs, it adds one WR for each SGE list instead. */
	if (setup->io.rw_wrs)
		rw_wrs = (u64)rkp_setup_nr_commands(setup) *
			 max_t(u32, 3 * DIV_ROUND_UP(pages, RW_MR_PAGES),
			       DIV_ROUND_UP(pages, caps->max_read_sge ?: 1));
	return wrs - min_t(u64, wrs, rw_wrs + setup->drain_wrs);
}

/* Returns 0, or the quirk that keeps a job from running, and then fills in @err. */
u32 rkp_quirks_check(const struct rkp_setup *setup, const struct rkp_spec *spec,
		     const struct rkp_caps *caps, struct rkp_spec_error *err)
{
	bool registers = setup->role.initiator && setup->io.nr_areas;
	bool invalidates = !setup->pdu.enabled || spec->io.invalidate == RDMAKPERF_INVALIDATE_LOCAL;
	bool rc = rkp_spec_transport(spec)->reliable;
	u32 max_inline = rkp_quirks_max_inline(spec, caps);
	u64 outs = (u64)setup->qps * rkp_spec_nr_lanes(spec, 0) * spec->conn.outs;
	u64 max_wrs = max_send_wrs(setup, spec, caps);
	const struct {
		u32 quirk;
		bool applies;
		struct rkp_spec_error why;
	} refusals[] = {
		{ RKP_QUIRK(UD_ONLY),
		  !rkp_spec_transport(spec)->datagram,
		  { .attr = RDMAKPERF_A_SPEC_CONNECTION,
		    .text = "the device has no RC or UC, and rdmakperf cannot use its SRD, so "
			    "only UD runs" } },
		{ inline_quirk(spec, caps),
		  spec->queue.inline_size > max_inline,
		  { RDMAKPERF_A_SPEC_INLINE_SIZE, "inline size exceeds the driver's working limit",
		    spec->queue.inline_size, max_inline } },
		{ RKP_QUIRK(NO_FETCH_ADD),
		  setup->role.initiator && (setup->opcodes & BIT(RKP_OP_FADD)),
		  { .attr = RDMAKPERF_A_SPEC_ONE_SIDED,
		    .text = "the driver's fetch-and-add adds 0, so the target's CPU must "
			    "serve it" } },
		{ RKP_QUIRK(NO_LOCAL_INV),
		  registers && invalidates,
		  { .attr = setup->pdu.enabled ? RDMAKPERF_A_SPEC_INVALIDATE :
						 RDMAKPERF_A_SPEC_TEST,
		    .text = "the driver has no local invalidate" } },
		{ RKP_QUIRK(MAP_MR_SLEEPS),
		  registers && setup->poll == RDMAKPERF_POLL_SOFTIRQ,
		  { .attr = RDMAKPERF_A_SPEC_POLL,
		    .text = "the driver may sleep in ib_map_mr_sg(), so it cannot register "
			    "in softirq" } },
		{ RKP_QUIRK(SQ_BLOCKS),
		  rc && setup->cap.max_send_wr > max_wrs,
		  { RDMAKPERF_A_SPEC_TX_DEPTH,
		    "with WRs of this size, send queue depth exceeds the driver's limit",
		    setup->cap.max_send_wr, max_wrs } },
		{ RKP_QUIRK(SHARED_IRD),
		  caps->max_total_outs && outs > caps->max_total_outs,
		  { spec->conn.outs > 1 ? RDMAKPERF_A_SPEC_OUTS : RDMAKPERF_A_SPEC_QPS,
		    "number of outstanding reads on all QPs exceeds the device's limit", outs,
		    caps->max_total_outs } },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(refusals); i++) {
		if ((caps->quirks & refusals[i].quirk) && refusals[i].applies) {
			*err = refusals[i].why;
			return refusals[i].quirk;
		}
	}
	return 0;
}
