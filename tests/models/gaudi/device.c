// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The list of devices, a card's one context and one PD, and the thread that is its clock. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "model.h"

#define TICK_US 250

static struct ibv_device devices[MAX_CARDS];

__attribute__((constructor)) static void name_devices(void)
{
	for (unsigned int i = 0; i < MAX_CARDS; i++)
		snprintf(devices[i].name, sizeof(devices[i].name), "hbl_%u", i);
}

struct ibv_device **hlibv_get_device_list(int *count)
{
	struct ibv_device **list = calloc(MAX_CARDS + 1, sizeof(*list));
	struct config config;
	int found = 0;

	check_host(list, "list the devices");
	for (unsigned int i = 0; i < MAX_CARDS; i++) {
		if (!config_read(i, &config) || !config.ports)
			continue;
		sysfs_publish(&devices[i], i, &config);
		list[found++] = &devices[i];
	}
	if (count)
		*count = found;
	return list;
}

void hlibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

const char *hlibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

bool hbldv_is_supported(struct ibv_device *device)
{
	return (uintptr_t)device - (uintptr_t)devices < sizeof(devices);
}

/* Does delayed work and retries stalled writes. Returns false once the context is closed. */
static bool tick(struct card *card)
{
	LOCKED();

	fabric_find_dead();
	for (struct qp *qp = card->qps; qp; qp = qp->next)
		wire_run(qp);
	for (struct port *port = card->ports; port < card->ports + card->port_count; port++) {
		for (unsigned int i = 0; i < PORT_CQS; i++)
			if (port->cqs[i].port)
				cq_tick(&port->cqs[i]);
		for (unsigned int i = 0; i < PORT_FIFOS; i++)
			if (port->fifos[i].port)
				fifo_report(&port->fifos[i]);
	}
	return card->context.device;
}

static void *keep_ticking(void *card)
{
	while (tick(card))
		usleep(TICK_US);
	return NULL;
}

/* The thread must not take the signals that the program expects for itself. */
static void start_ticking(struct card *card)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&card->ticker, NULL, keep_ticking, card);
	check_host(!errno, "start a thread");
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static u64 verbs_ports(const struct card *card, u32 hardware)
{
	u64 mask = 0;

	for (unsigned int i = 0; i < card->port_count; i++)
		mask |= (hardware >> card->ports[i].hardware & 1ULL) << card->ports[i].number;
	return mask;
}

struct ibv_context *hbldv_open_device(struct ibv_device *device, struct context_request *request)
{
	LOCKED();
	struct card *card;

	if (!hbldv_is_supported(device))
		return violation_null(EOPNOTSUPP, "the device to open is not from the list");
	card = cards[device - devices];
	if (!card || request->accel != card->accel)
		return violation_null(EBADF, "%s is opened without its accel node", device->name);
	if (card->context.device)
		return violation_null(EBUSY, "%s already has a context", device->name);
	if (request->ports & ~verbs_ports(card, ~0U))
		return violation_null(EINVAL, "the context asks for a port that does not exist");
	card->allowed_ports = request->ports ?: verbs_ports(card, ~0U);
	card->context.device = device;
	card->context.async_fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
	check_host(card->context.async_fd >= 0, "create an eventfd");
	start_ticking(card);
	return &card->context;
}

static int end_context(struct card *card)
{
	LOCKED();

	if (!card->context.device)
		return violation(EINVAL, "the context is closed twice");
	if (card->objects || card->pd.context)
		return violation(EBUSY, "the context is closed before its PD, CQs and FIFOs");
	if (card->events_read)
		violation(EBUSY, "the context is closed with an event unacknowledged");
	for (unsigned int i = 0; i < card->port_count; i++)
		card->ports[i].max_qps = 0;
	card->event_count = 0;
	card->events_read = 0;
	card->context.device = NULL;
	close(card->context.async_fd);
	return 0;
}

int hlibv_close_device(struct ibv_context *context)
{
	struct card *card = (struct card *)context;

	return end_context(card) ? -1 : pthread_join(card->ticker, NULL);
}

int hlibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	const struct card *card = (struct card *)context;

	*attr = (struct ibv_device_attr){
		.fw_ver = "model",
		.vendor_id = 0x1da3,
		.vendor_part_id = pci_id(card->config),
		.max_qp = MAX_QPS,
		.max_qp_wr = MAX_SLOTS,
		.max_cqe = MAX_CQES,
		.max_pd = 1,
		.phys_port_cnt = card->port_count,
	};
	return 0;
}

int hbldv_query_device(struct ibv_context *context, struct device_reply *reply)
{
	const struct card *card = (struct card *)context;

	reply->caps = 0;
	reply->ports = card->config->old ? verbs_ports(card, ~0U) : card->port_count;
	/* An old library knows a shorter structure, and leaves the rest as it was. */
	if (!card->config->old) {
		reply->external = verbs_ports(card, card->config->external);
		reply->hardware = card->config->ports;
	}
	return 0;
}

struct ibv_pd *hlibv_alloc_pd(struct ibv_context *context)
{
	LOCKED();
	struct card *card = (struct card *)context;

	if (card->pd.context)
		return violation_null(ESRCH, "the context already has a PD");
	card->pd.context = context;
	return &card->pd;
}

int hlibv_dealloc_pd(struct ibv_pd *pd)
{
	LOCKED();
	const struct card *card = (struct card *)pd->context;

	if (!card || card->qps)
		return violation(EBUSY, "the PD is freed twice or before its QPs");
	pd->context = NULL;
	return 0;
}

void *hbldv_create_encap(struct ibv_context *context, void *request)
{
	return violation_null(EOPNOTSUPP, "encapsulation is not modelled");
}

int hbldv_destroy_encap(void *encap)
{
	return violation(EOPNOTSUPP, "encapsulation is not modelled");
}
