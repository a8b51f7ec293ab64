// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's completion queue, for its own writes and for those that arrive. */
#include <sys/mman.h>

#include "backends/hbldv/barriers.h"
#include "backends/hbldv/hbldv.h"

/* The library might round a smaller one up, and not say so. */
#define FEWEST_ENTRIES 256

/*
 * Credits bound the arrivals that the engine sees. Nothing bounds those of plain
 * writes, which stall the port once the CQ is full, so they get the largest.
 */
static u32 count_entries(const struct rkp_ctx *ctx)
{
	const struct rkp_setup *setup = &ctx->base.job.setup;
	u64 wanted = setup->op == RKP_OP_WRITE ? ctx->max_cqes : rkp_setup_cq_entries(setup);

	return rkp_power_of_2_from(min(max(wanted, FEWEST_ENTRIES - 1), ctx->max_cqes) + 1);
}

static int describe(struct rkp_cq *cq)
{
	struct hbl_cq_info info = {};
	int ret = rkp_hbl.dv.query_cq(cq->handle, &info);

	if (ret)
		return -ret;
	if (!info.registers || info.registers == MAP_FAILED)
		return -ENXIO;
	cq->entries = info.entries;
	cq->produced = info.produced;
	cq->consumed = rkp_device_word(info.produced);
	cq->consumed_register = info.registers + info.register_offset;
	cq->number = info.number;
	return 0;
}

int rkp_hbldv_cq_open(struct rkp_ctx *ctx)
{
	struct hbl_cq_setup setup = { .port = ctx->base.job.place.port };
	u32 entries = count_entries(ctx);
	u64 start_ns = rkp_clock_ns();
	struct rkp_cq *cq = &ctx->cq;
	int ret;

	do {
		cq->handle =
			rkp_hbl.dv.create_cq(ctx->card->context, (int)entries, NULL, 0, &setup);
		ret = cq->handle ? 0 : rkp_hbl_errno();
	} while (rkp_hbldv_try_again(ctx, ret, start_ns));
	cq->mask = entries - 1;
	return rkp_job_end_step(&ctx->base.job, RDMAKPERF_STEP_CREATE_CQ, ret ?: describe(cq));
}
