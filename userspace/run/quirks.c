// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds which of a device's quirks have changed what one rank does in a point, or refused it. */
#include "engine/spec/quirks.h"
#include "run/session.h"

/* Returns the largest message that a faultless driver would send inline by default. */
static u32 usual_inline(const struct rkp_setup *setup, const struct rkp_spec *spec)
{
	if (setup->pdu.enabled)
		return RKP_DEFAULT_INLINE;
	if (setup->proto.wrs || setup->fetches || spec->size > RKP_DEFAULT_INLINE)
		return 0;
	return spec->size;
}

static bool wants_sge_lists(struct rkp_spec spec, u32 rank, const struct rkp_caps *caps)
{
	struct rkp_setup setup;

	spec.sgl.max_sge = RDMAKPERF_MAX_SGE;
	rkp_setup_init(&setup, &spec, rank, caps);
	return max(setup.cap.max_send_sge, setup.cap.max_recv_sge) > 1;
}

/* Default depths are halved to fit an MR, so a limit may have mattered from half of it up. */
static bool has_mr_from(const struct rkp_setup *setup, u64 limit)
{
	for (int i = 0; i < RKP_NR_AREAS; i++) {
		const struct rkp_area *area = &setup->areas[i];

		if (!area->staged && !area->per_io && area->bytes > limit / 2)
			return true;
	}
	return false;
}

u32 rkp_quirks_used(const struct rkp_setup *setup, const struct rkp_spec *spec, u32 rank,
		    const struct rkp_caps *caps)
{
	const struct rkp_test *test = rkp_spec_test(spec);
	bool datagram = rkp_spec_transport(spec)->datagram;
	bool new_api = !spec->user.use_old_post_send;
	bool responds = setup->opcodes & BIT(RKP_OP_SEND_INV);
	bool native_atomic = test->atomic && test->variant != RKP_ATOMIC_SWAP &&
			     spec->size == sizeof(u64) && setup->role.initiator;
	u32 inlined = usual_inline(setup, spec);
	const struct {
		u32 quirk;
		bool used;
	} uses[] = {
		{ RKP_QUIRK(NO_INLINE), inlined },
		{ RKP_QUIRK(NO_UD_INLINE), inlined && datagram },
		{ RKP_QUIRK(SHORT_INLINE), inlined > RKP_SHORT_INLINE && !datagram },
		{ RKP_QUIRK(NO_INLINE_SEND_INV), responds && spec->queue.inline_size },
		{ RKP_QUIRK(NO_ATOMICS), native_atomic },
		{ RKP_QUIRK(NO_FETCH_ADD), native_atomic && test->variant != RKP_ATOMIC_CSWAP },
		{ RKP_QUIRK(IWARP_EXTENSIONS),
		  caps->iwarp && (setup->opcodes &
				  (BIT(RKP_OP_SEND_IMM) | BIT(RKP_OP_FADD) | BIT(RKP_OP_CSWAP))) },
		{ RKP_QUIRK(BASE_MR_PAGES), has_mr_from(setup, RKP_HUGE_PAGE) },
		{ RKP_QUIRK(SEND_INV_WRITES), responds },
		{ RKP_QUIRK(ONE_SGE), !setup->rdma_reads && wants_sge_lists(*spec, rank, caps) },
		{ RKP_QUIRK(SIGNAL_ALL), true },
		{ RKP_QUIRK(SIGNAL_LARGE_SENDS), setup->proto.signal_all },
		{ RKP_QUIRK(SHARED_IRD), spec->conn.outs < caps->max_outs },
		{ RKP_QUIRK(RELAXED_ORDERING), setup->basic.polls_memory },
		{ RKP_QUIRK(BOUNCE_BUFFERS), true },
		{ RKP_QUIRK(NO_WR_API), new_api },
		{ RKP_QUIRK(NO_WR_SGE_LIST), new_api && setup->cap.max_send_sge > 1 },
		{ RKP_QUIRK(NO_NEXT_POLL), new_api && rkp_setup_polls(setup) },
		{ RKP_QUIRK(NO_WINDOWS),
		  setup->role.initiator && setup->areas[setup->io.area].per_io && !test->no_data },
		{ RKP_QUIRK(SMALL_MRS), has_mr_from(setup, SZ_1G) },
		{ RKP_QUIRK(SCATTER_TO_CQE), rkp_spec_receives_in_device(spec) },
	};
	struct rkp_spec_error why;
	u32 used = rkp_quirks_check(setup, spec, caps, &why);

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		if (uses[i].used)
			used |= uses[i].quirk;
	return used & caps->quirks;
}

/* The end that finds bad inline data knows nothing of its peer's device, so rank 0 names it. */
void rkp_point_append_inline_sender(const struct rkp_point *point, struct rkp_run *run)
{
	u32 rank = run->failed_rank->error.peer_rank;
	const struct rkp_endpoint *sender;

	if (rank >= run->nr_ranks)
		return;
	sender = &point->placement->endpoints[rank];
	rkp_err_append(&run->err,
		       RKP_HINT "the driver of %s mishandles inline data on %s at rank %u; "
				"-I 0 avoids it",
		       sender->port.device, sender->backend->name, rank);
}
