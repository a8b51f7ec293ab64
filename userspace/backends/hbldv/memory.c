// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's areas: host pages that the card maps, or memory of the card's own. */
#include "backends/hbldv/hbldv.h"

/* If the card is too small, the error's detail is its size in MiB. */
static int allocate_on_card(struct rkp_ctx *ctx, struct rkp_mapping *mapping, u64 bytes)
{
	int ret = rkp_accel_allocate(ctx->card->fd, mapping, bytes);
	struct hbl_hardware_info hardware;

	if (ret == -ENOMEM && !rkp_accel_describe(ctx->card->fd, &hardware))
		ctx->event_detail = hardware.memory_bytes / SZ_1M;
	return ret;
}

static int map_area(struct rkp_ctx *ctx, enum rkp_area_id id)
{
	struct rkp_mapping *mapping = rkp_nofail(calloc(1, sizeof(*mapping)));
	struct rkp_job *job = &ctx->base.job;
	const struct rkp_area *area = &job->setup.areas[id];
	int fd = ctx->card->fd;
	long page_size; /* 0, for unknown, on the card */

	mapping->next = ctx->mappings;
	ctx->mappings = mapping;
	ctx->areas[id] = mapping;
	if (area->memory == RDMAKPERF_MEMORY_DEVICE)
		page_size = allocate_on_card(ctx, mapping, area->bytes);
	else
		page_size = rkp_pages_allocate(&mapping->host, area->bytes, job->place.device);
	if (rkp_job_end_step(job, RDMAKPERF_STEP_ALLOC_MEMORY, min(page_size, 0)) ||
	    rkp_job_end_step(job, RDMAKPERF_STEP_REGISTER_MEMORY,
			     rkp_accel_map(fd, mapping, area->bytes)))
		return -ECANCELED;
	rkp_job_advertise_mr(job, id, mapping->address, 0, page_size);
	return 0;
}

int rkp_hbldv_memory_map(struct rkp_ctx *ctx)
{
	for (int i = 0; i < RKP_NR_AREAS; i++)
		if (ctx->base.job.setup.areas[i].bytes && map_area(ctx, i))
			return -ECANCELED;
	return 0;
}

void rkp_hbldv_memory_release(struct rkp_ctx *ctx)
{
	if (ctx->exposed)
		rkp_card_abandon(ctx->card, ctx->mappings);
	else
		rkp_accel_release(ctx->card->fd, ctx->mappings);
}
