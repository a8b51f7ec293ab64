// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A Gaudi tells of every failure through the one event queue of its context. The
 * jobs' owners read it, so that the data path need not, and stop the jobs concerned.
 */
#include "backends/hbldv/hbldv.h"

/* From when its queues exist, and until before they are destroyed. */
void rkp_hbldv_watch(struct rkp_ctx *ctx)
{
	pthread_mutex_lock(&rkp_cards_lock);
	ctx->next_watcher = ctx->card->watchers;
	ctx->card->watchers = ctx;
	pthread_mutex_unlock(&rkp_cards_lock);
}

void rkp_hbldv_unwatch(struct rkp_ctx *ctx)
{
	struct rkp_ctx **link = &ctx->card->watchers;

	pthread_mutex_lock(&rkp_cards_lock);
	while (*link && *link != ctx)
		link = &(*link)->next_watcher;
	if (*link)
		*link = ctx->next_watcher;
	pthread_mutex_unlock(&rkp_cards_lock);
}

static void strike(struct rkp_ctx *ctx, const struct ibv_async_event *event, u32 detail)
{
	struct rkp_job *job = &ctx->base.job;

	if (!READ_ONCE(job->event))
		ctx->event_detail = detail & ~RKP_NEEDS_MAC_LOOPBACK;
	rkp_job_record_event(job, event->event_type);
	rkp_job_stop(job, RDMAKPERF_CAUSE_COMPLETION);
}

static bool has_qp(const struct rkp_ctx *ctx, const struct ibv_qp *qp)
{
	for (u32 i = 0; i < ctx->nr_queues; i++)
		if (ctx->queues[i].qp == qp)
			return true;
	return false;
}

/* The driver hands it over in a field that it has no other use for. */
static u32 read_syndrome(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr = {};

	return rkp_hbl.query_qp(qp, &attr, IBV_QP_ACCESS_FLAGS, &init) ? 0 : attr.qp_access_flags;
}

static void deliver(struct rkp_ctx *ctx, const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_PATH_MIG:
	case IBV_EVENT_PATH_MIG_ERR:
		if (has_qp(ctx, event->element.qp))
			strike(ctx, event, read_syndrome(event->element.qp));
		break;
	case IBV_EVENT_CQ_ERR:
		if (event->element.cq == ctx->cq.handle)
			strike(ctx, event, 0);
		break;
	case IBV_EVENT_DEVICE_FATAL:
		strike(ctx, event, event->element.port_num);
		break;
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_LID_CHANGE:
		/* Drivers differ in how they number the port, so ask ours. */
		if (!rkp_card_link_is_up(ctx->card, ctx->base.job.place.port))
			strike(ctx, event, 0);
		break;
	default:
		break;
	}
}

void rkp_hbldv_collect_events(struct rkp_card *card)
{
	struct ibv_async_event event;

	pthread_mutex_lock(&rkp_cards_lock);
	while (!rkp_hbl.get_async_event(card->context, &event)) {
		card->spoiled |= event.event_type == IBV_EVENT_DEVICE_FATAL;
		for (struct rkp_ctx *ctx = card->watchers; ctx; ctx = ctx->next_watcher)
			deliver(ctx, &event);
		rkp_hbl.ack_async_event(&event);
	}
	pthread_mutex_unlock(&rkp_cards_lock);
}
