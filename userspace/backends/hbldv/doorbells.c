// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's doorbell FIFO, which announces the writes of all its QPs. */
#include <sys/mman.h>

#include "backends/hbldv/barriers.h"
#include "backends/hbldv/hbldv.h"

static int describe(struct rkp_doorbells *doorbells, bool gaudi3)
{
	const struct hbl_fifo *fifo = doorbells->fifo;
	u32 units = gaudi3 ? 2 : 1, capacity = fifo->bytes / HBL_DOORBELL_BYTES * units;

	if (!fifo->registers || fifo->registers == MAP_FAILED || !is_power_of_2(capacity) ||
	    capacity <= 2 * HBL_FIFO_GUARD)
		return -ENXIO;
	doorbells->address = fifo->registers + fifo->register_offset;
	doorbells->units = units;
	doorbells->wrap_mask = (gaudi3 ? HBL_GAUDI3_FIFO_WRAP : capacity) - 1;
	doorbells->capacity = min(capacity, doorbells->wrap_mask + 1);
	return 0;
}

int rkp_hbldv_doorbells_open(struct rkp_ctx *ctx)
{
	struct hbl_fifo_setup setup = { .port = ctx->base.job.place.port };
	struct rkp_doorbells *doorbells = &ctx->doorbells;
	u64 start_ns = rkp_clock_ns();
	int ret;

	do {
		doorbells->fifo = rkp_hbl.dv.create_usr_fifo(ctx->card->context, &setup);
		ret = doorbells->fifo ? 0 : rkp_hbl_errno();
	} while (rkp_hbldv_try_again(ctx, ret, start_ns));
	return rkp_job_end_step(&ctx->base.job, RDMAKPERF_STEP_CREATE_CQ,
				ret ?: describe(doorbells, ctx->gaudi3));
}

/* Gaudi 2's count lags by one, which errs on the safe side. */
static u32 count_room(const struct rkp_doorbells *doorbells)
{
	u32 consumed = rkp_device_word(doorbells->fifo->consumed);
	u32 used = (doorbells->rung * doorbells->units - consumed) & doorbells->wrap_mask;

	if (used + HBL_FIFO_GUARD >= doorbells->capacity)
		return 0;
	return (doorbells->capacity - HBL_FIFO_GUARD - used - 1) / doorbells->units + 1;
}

/* The card empties the FIFO whatever its peers do, so only a fault makes this long. */
int rkp_hbldv_doorbells_await(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	u64 deadline_ns = 0;

	while (!(ctx->doorbells.left = count_room(&ctx->doorbells))) {
		if (rkp_job_check_stop(job))
			return -ECANCELED;
		deadline_ns = deadline_ns ?: rkp_clock_ns() + job->spec.timeout_ns;
		if (rkp_clock_ns() > deadline_ns)
			return -ETIMEDOUT;
		if (job->spec.poll == RDMAKPERF_POLL_YIELD)
			rkp_yield();
	}
	return 0;
}
