// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cards that this process has open, their ports, and their asynchronous events. */
#include <fcntl.h>
#include <stdio.h>

#include "backends/hbldv/hbldv.h"

/* A busy card's user may be about to exit. A reset takes much longer. */
#define BUSY_TIMEOUT_NS NSEC_PER_SEC
#define RESET_TIMEOUT_NS (30 * NSEC_PER_SEC)
#define RETRY_NS (10 * NSEC_PER_MSEC)

static pthread_mutex_t cards_lock = PTHREAD_MUTEX_INITIALIZER;
static struct rkp_card *cards;

/*
 * A Gaudi resets itself and frees its QPs and CQs in the background, and is busy until then.
 * This sleeps before a retry, or returns false if it is too late for one.
 */
bool rkp_hbldv_retry_until(u64 deadline_ns)
{
	if (rkp_clock_ns() >= deadline_ns || rkp_interrupted())
		return false;
	nanosleep(&(struct timespec){ .tv_nsec = RETRY_NS }, NULL);
	return true;
}

static void close_card(struct rkp_card *card)
{
	struct rkp_card **link = &cards;

	while (*link != card)
		link = &(*link)->next;
	*link = card->next;

	if (card->pd)
		rkp_hbl.dealloc_pd(card->pd);
	if (card->context)
		rkp_hbl.close_device(card->context);
	rkp_accel_unmap(card->fd, card->deferred);
	if (card->fd >= 0)
		close(card->fd);
	free(card);
}

static void close_idle_cards(void)
{
	pthread_mutex_lock(&cards_lock);
	for (struct rkp_card *card = cards, *next; card; card = next) {
		next = card->next;
		if (!card->users)
			close_card(card);
	}
	pthread_mutex_unlock(&cards_lock);
}

static int open_context(struct rkp_card *card)
{
	struct ibv_device **devices = rkp_hbl.get_device_list(NULL);
	struct hbl_open args = { .accel_fd = card->fd };
	int ret = -ENODEV;

	if (!devices)
		return ret;
	for (int i = 0; devices[i]; i++) {
		if (!strcmp(rkp_hbl.get_device_name(devices[i]), card->name)) {
			card->context = rkp_hbl.dv.open_device(devices[i], &args);
			ret = card->context ? 0 : rkp_errno();
			break;
		}
	}
	rkp_hbl.free_device_list(devices);
	return ret;
}

/* close_card() must follow an error. */
static int open_card(struct rkp_card *card)
{
	struct hbl_device_info device = {};
	struct hbl_hardware_info hardware;
	char path[IBV_SYSFS_PATH_MAX];
	int ret;

	/* hbl_N belongs to accelN. */
	snprintf(path, sizeof(path), "/dev/accel/accel%s", card->name + strlen(HBL_DEVICE_PREFIX));
	card->fd = open(path, O_RDWR | O_CLOEXEC);
	if (card->fd < 0)
		return rkp_errno();
	ret = open_context(card);
	if (ret)
		return ret;
	if (fcntl(card->context->async_fd, F_SETFL, O_NONBLOCK))
		return rkp_errno();
	card->pd = rkp_hbl.alloc_pd(card->context);
	if (!card->pd)
		return rkp_errno();

	ret = -rkp_hbl.query_device(card->context, &card->attr);
	if (ret)
		return ret;
	if (!rkp_gaudi_generation(card->attr.vendor_part_id))
		return -EMEDIUMTYPE;
	card->gaudi3 = rkp_gaudi_generation(card->attr.vendor_part_id) == 3;
	card->token = rkp_random();

	ret = -rkp_hbl.dv.query_device(card->context, &device);
	card->hardware_ports = device.hardware_ports;
	if (ret || card->hardware_ports)
		return ret;
	/* Before release 1.18 the library does not report the ports, but the driver does. */
	ret = rkp_accel_query(card->fd, &hardware);
	card->hardware_ports = hardware.ports;
	return ret;
}

static bool is_reusable(const struct rkp_card *card, const struct rkp_wq_pool *pool)
{
	if (card->needs_reset)
		return false;
	return !pool || !card->pool.qps ||
	       (pool->qps <= card->pool.qps && pool->wq_size <= card->pool.wq_size);
}

static int try_get(const char *name, const struct rkp_wq_pool *pool, struct rkp_card **cardp)
{
	struct rkp_card *card = cards;
	static bool has_atexit;
	int ret;

	while (card && strcmp(card->name, name) != 0)
		card = card->next;
	if (card && !is_reusable(card, pool)) {
		/* All jobs of a run need the same pool, so these users belong to an earlier run. */
		if (card->users)
			return -EAGAIN;
		close_card(card);
		card = NULL;
	}
	if (!card) {
		card = rkp_nofail(calloc(1, sizeof(*card)));
		snprintf(card->name, sizeof(card->name), "%s", name);
		card->next = cards;
		cards = card;
		ret = open_card(card);
		if (ret) {
			close_card(card);
			return ret;
		}
		if (!has_atexit)
			has_atexit = !atexit(close_idle_cards);
	}
	if (pool && !card->pool.qps)
		card->pool = *pool;
	card->users++;
	*cardp = card;
	return 0;
}

/* A job passes the @pool that it needs, and a query passes NULL. */
struct rkp_card *rkp_card_get(const char *name, const struct rkp_wq_pool *pool, struct rkp_err *err)
{
	u64 start_ns = rkp_clock_ns();
	struct rkp_card *card = NULL;
	int ret;

	if (!rkp_is_card_name(name)) {
		rkp_err_set(err, RKP_UNSUPPORTED, "%s is not a Gaudi, which hbldv needs", name);
		return NULL;
	}
	if (rkp_hbl_load(err))
		return NULL;
	do {
		pthread_mutex_lock(&cards_lock);
		ret = try_get(name, pool, &card);
		pthread_mutex_unlock(&cards_lock);
	} while ((ret == -EAGAIN && rkp_hbldv_retry_until(start_ns + RESET_TIMEOUT_NS)) ||
		 (ret == -EBUSY && rkp_hbldv_retry_until(start_ns + BUSY_TIMEOUT_NS)));
	if (!ret)
		return card;

	rkp_err_set(err, ret == -EMEDIUMTYPE ? RKP_UNSUPPORTED : RKP_ERROR,
		    "cannot open %s: ", name);
	if (ret == -EBUSY)
		rkp_err_append(err, "another process has it, and a Gaudi has one user at a "
				    "time; give each process a card of its own with -d");
	else if (ret == -EAGAIN)
		rkp_err_append(err, "it is still being reset; see the kernel log");
	else if (ret == -EMEDIUMTYPE)
		rkp_err_append(err, "it is neither a Gaudi 2 nor a Gaudi 3");
	else
		rkp_err_append(err,
			       "%s; check the access to /dev/accel and /dev/infiniband, and the "
			       "kernel log",
			       strerror(-ret));
	return NULL;
}

void rkp_card_put(struct rkp_card *card, bool keep_open)
{
	pthread_mutex_lock(&cards_lock);
	if (!--card->users && (card->needs_reset || !keep_open))
		close_card(card);
	pthread_mutex_unlock(&cards_lock);
}

/* This must precede a port's first CQ, FIFO or QP. */
int rkp_card_configure_port(struct rkp_card *card, u32 port)
{
	struct hbl_port_setup attr = {
		.rings_memory = HBL_RINGS_ON_HOST,
		.caps = HBL_PORT_ADVANCED,
		.port = port,
	};
	struct hbl_port_info info = {};
	int ret = 0;

	pthread_mutex_lock(&cards_lock);
	if (card->configured_ports & BIT_ULL(port))
		goto out_unlock;
	ret = -rkp_hbl.dv.query_port(card->context, port, &info);
	if (ret)
		goto out_unlock;
	/* The Ethernet driver takes one of the port's QPs. */
	attr.qps = min(card->pool.qps + 1, info.max_qps);
	attr.ring = card->pool.wq_size;
	ret = -rkp_hbl.dv.set_port_ex(card->context, &attr);
	if (!ret)
		card->configured_ports |= BIT_ULL(port);
out_unlock:
	pthread_mutex_unlock(&cards_lock);
	return ret;
}

/*
 * Keeps the memory of an aborted job mapped. Its QPs are destroyed in the background, and
 * until then a write may arrive. A write to an unmapped address could reset the card.
 */
void rkp_card_defer_unmap(struct rkp_card *card, struct rkp_mapping *mapping)
{
	pthread_mutex_lock(&cards_lock);
	mapping->next = card->deferred;
	card->deferred = mapping;
	card->needs_reset = true;
	pthread_mutex_unlock(&cards_lock);
}

/* A job is on the list only while its QPs and its CQ exist. */
void rkp_card_add_job(struct rkp_ctx *ctx)
{
	pthread_mutex_lock(&cards_lock);
	ctx->next_job = ctx->card->jobs;
	ctx->card->jobs = ctx;
	pthread_mutex_unlock(&cards_lock);
}

void rkp_card_remove_job(struct rkp_ctx *ctx)
{
	struct rkp_ctx **link = &ctx->card->jobs;

	pthread_mutex_lock(&cards_lock);
	while (*link && *link != ctx)
		link = &(*link)->next_job;
	if (*link)
		*link = ctx->next_job;
	pthread_mutex_unlock(&cards_lock);
}

static bool event_affects(const struct rkp_ctx *ctx, const struct ibv_async_event *event,
			  u32 *detail)
{
	union hbl_port_attr port = { .pad = {} };
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr = {};

	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_PATH_MIG:
	case IBV_EVENT_PATH_MIG_ERR:
		for (u32 i = 0; i < ctx->nr_hw_qps; i++) {
			if (ctx->hw_qps[i].qp != event->element.qp)
				continue;
			/* The driver reports the syndrome in an otherwise unused field. */
			if (!rkp_hbl.query_qp(event->element.qp, &attr, IBV_QP_ACCESS_FLAGS, &init))
				*detail = attr.qp_access_flags;
			return true;
		}
		return false;
	case IBV_EVENT_CQ_ERR:
		return event->element.cq == ctx->cq.handle;
	case IBV_EVENT_DEVICE_FATAL:
		*detail = event->element.port_num;
		return true;
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_LID_CHANGE:
		/* Drivers differ in how they number the event's port, so we query our own. */
		return rkp_hbl.query_port(ctx->card->context, ctx->base.job.place.port, &port) ||
		       port.attr.state != IBV_PORT_ACTIVE || port.attr.phys_state != HBL_LINK_UP;
	default:
		return false;
	}
}

/*
 * A Gaudi reports every failure through the one event queue of its context. The jobs' owners
 * read it, from any thread, so that the data path need not. An event stops the jobs it affects.
 */
void rkp_card_dispatch_events(struct rkp_card *card)
{
	struct ibv_async_event event;

	pthread_mutex_lock(&cards_lock);
	while (!rkp_hbl.get_async_event(card->context, &event)) {
		if (event.event_type == IBV_EVENT_DEVICE_FATAL)
			card->needs_reset = true;
		for (struct rkp_ctx *ctx = card->jobs; ctx; ctx = ctx->next_job) {
			struct rkp_job *job = &ctx->base.job;
			u32 detail = 0;

			if (!event_affects(ctx, &event, &detail))
				continue;
			if (!READ_ONCE(job->event))
				ctx->event_detail = detail & ~RKP_NEEDS_MAC_LOOPBACK;
			rkp_job_record_event(job, event.event_type);
			rkp_job_stop(job, RDMAKPERF_CAUSE_COMPLETION);
		}
		rkp_hbl.ack_async_event(&event);
	}
	pthread_mutex_unlock(&cards_lock);
}
