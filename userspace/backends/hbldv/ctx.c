// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job's CQ and doorbell FIFO, and the order in which its objects are created and destroyed. */
#include <sys/mman.h>

#include "backends/hbldv/hbldv.h"

/* The library might round a smaller CQ up without saying so. */
#define MIN_CQ_SIZE 256

static int create_cq(struct rkp_ctx *ctx)
{
	const struct rkp_job *job = &ctx->base.job;
	struct hbl_cq_setup attr = { .port = job->place.port };
	u64 cqes = rkp_setup_cq_entries(&job->setup), start_ns = rkp_clock_ns();
	struct rkp_hw_cq *cq = &ctx->cq;
	struct hbl_cq_info info = {};
	u32 size;
	int ret;

	/*
	 * Credits bound the receive CQEs that the engine expects. Nothing bounds those of plain
	 * writes, and a full CQ stalls the port, so such a test gets the largest CQ.
	 */
	if (job->setup.op == RKP_OP_WRITE)
		cqes = ctx->max_cqe;
	size = BIT(fls64(min(max(cqes, MIN_CQ_SIZE - 1), ctx->max_cqe)));
	do {
		cq->handle = rkp_hbl.dv.create_cq(ctx->card->context, (int)size, NULL, 0, &attr);
		ret = cq->handle ? 0 : rkp_errno();
	} while (rkp_hbldv_should_retry(ctx, ret, start_ns));
	if (ret)
		return ret;

	ret = -rkp_hbl.dv.query_cq(cq->handle, &info);
	if (ret)
		return ret;
	if (!info.registers || info.registers == MAP_FAILED)
		return -ENXIO;
	cq->mask = size - 1;
	cq->entries = info.entries;
	cq->produced = info.produced;
	cq->consumed = rkp_read_le32(info.produced);
	cq->consumed_register = info.registers + info.register_offset;
	cq->number = info.number;
	return 0;
}

static int create_doorbell_fifo(struct rkp_ctx *ctx)
{
	struct hbl_fifo_setup attr = { .port = ctx->base.job.place.port };
	struct rkp_doorbell_fifo *db = &ctx->doorbells;
	u64 start_ns = rkp_clock_ns();
	u32 capacity;
	int ret;

	do {
		db->fifo = rkp_hbl.dv.create_usr_fifo(ctx->card->context, &attr);
		ret = db->fifo ? 0 : rkp_errno();
	} while (rkp_hbldv_should_retry(ctx, ret, start_ns));
	if (!db->fifo)
		return ret;

	db->units = ctx->gaudi3 ? 2 : 1;
	capacity = db->fifo->bytes / HBL_DOORBELL_BYTES * db->units;
	if (!db->fifo->registers || db->fifo->registers == MAP_FAILED || !is_power_of_2(capacity) ||
	    capacity <= 2 * HBL_FIFO_GUARD)
		return -ENXIO;
	db->address = db->fifo->registers + db->fifo->register_offset;
	db->wrap_mask = (ctx->gaudi3 ? HBL_GAUDI3_FIFO_WRAP : capacity) - 1;
	db->capacity = min(capacity, db->wrap_mask + 1);
	return 0;
}

/* Waits for space in the FIFO. The card drains it whatever its peers do, so this is short. */
int rkp_hbldv_doorbells_wait(struct rkp_ctx *ctx)
{
	struct rkp_doorbell_fifo *db = &ctx->doorbells;
	struct rkp_job *job = &ctx->base.job;
	u64 deadline_ns = 0;

	for (;;) {
		/* Gaudi 2's consumer index lags by one, which is on the safe side. */
		u32 consumed = rkp_read_le32(db->fifo->consumed);
		u32 used = ((db->produced * db->units - consumed) & db->wrap_mask) + HBL_FIFO_GUARD;
		int ret;

		if (used < db->capacity) {
			db->credits = DIV_ROUND_UP(db->capacity - used, db->units);
			return 0;
		}
		ret = rkp_job_check_stop(job);
		if (ret)
			return ret;
		if (!deadline_ns)
			deadline_ns = rkp_clock_ns() + job->spec.timeout_ns;
		if (rkp_clock_ns() > deadline_ns)
			return -ETIMEDOUT;
		if (job->spec.poll == RDMAKPERF_POLL_YIELD)
			rkp_yield();
	}
}

int rkp_hbldv_open(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;
	int ret;

	/* A Gaudi has no inline data. The probe of the inline limit expects this step to fail. */
	job->step = RDMAKPERF_STEP_CREATE_QP;
	if (job->spec.queue.inline_size)
		return -EINVAL;

	job->step = RDMAKPERF_STEP_OPEN_DEVICE;
	ret = rkp_card_configure_port(ctx->card, job->place.port);
	if (ret)
		return ret;

	job->step = RDMAKPERF_STEP_CREATE_CQ;
	ret = create_cq(ctx);
	if (ret)
		return ret;
	ret = create_doorbell_fifo(ctx);
	if (ret)
		return ret;

	ret = rkp_hbldv_qps_create(ctx);
	if (ret)
		return ret;
	rkp_card_add_job(ctx);

	for (int i = 0; i < RKP_NR_AREAS; i++) {
		if (READ_ONCE(job->stop))
			return -ECANCELED;
		if (!job->setup.areas[i].bytes)
			continue;
		ret = rkp_accel_map_area(ctx, i);
		if (ret)
			return ret;
	}
	return 0;
}

void rkp_hbldv_release(struct rkp_ctx *ctx)
{
	struct rkp_job *job = &ctx->base.job;

	rkp_card_dispatch_events(ctx->card);
	rkp_card_remove_job(ctx);
	if (job->error.cause)
		job->error.detail = ctx->event_detail |
				    (ctx->needs_mac_loopback ? RKP_NEEDS_MAC_LOOPBACK : 0);

	rkp_hbldv_qps_destroy(ctx);
	if (ctx->doorbells.fifo)
		rkp_hbl.dv.destroy_usr_fifo(ctx->doorbells.fifo);
	if (ctx->cq.handle)
		rkp_hbl.destroy_cq(ctx->cq.handle);
	for (int i = 0; i < RKP_NR_AREAS; i++) {
		if (ctx->areas[i] && ctx->writes_may_arrive)
			rkp_card_defer_unmap(ctx->card, ctx->areas[i]);
		else
			rkp_accel_unmap(ctx->card->fd, ctx->areas[i]);
	}
}
