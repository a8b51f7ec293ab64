// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "backends/hbldv/card.h"
#include "backends/hbldv/patience.h"

/* The card's last user may be about to exit. A reset takes much longer. */
#define BUSY_PATIENCE_NS NSEC_PER_SEC
#define RESET_PATIENCE_NS (30 * NSEC_PER_SEC)

pthread_mutex_t rkp_cards_lock = PTHREAD_MUTEX_INITIALIZER;
static struct rkp_card *cards;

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
	rkp_accel_release(card->fd, card->orphans);
	if (card->fd >= 0)
		close(card->fd);
	free(card);
}

static void close_idle_cards(void)
{
	pthread_mutex_lock(&rkp_cards_lock);
	for (struct rkp_card *card = cards, *next; card; card = next) {
		next = card->next;
		if (!card->users)
			close_card(card);
	}
	pthread_mutex_unlock(&rkp_cards_lock);
}

static int open_context(struct rkp_card *card)
{
	struct ibv_device **devices = rkp_hbl.get_device_list(NULL);
	struct hbl_open request = { .accel_fd = card->fd };
	int ret = -ENODEV;

	for (int i = 0; devices && devices[i]; i++) {
		if (strcmp(rkp_hbl.get_device_name(devices[i]), card->name) != 0)
			continue;
		card->context = rkp_hbl.dv.open_device(devices[i], &request);
		ret = card->context ? 0 : rkp_hbl_errno();
		break;
	}
	if (devices)
		rkp_hbl.free_device_list(devices);
	if (!card->context)
		return ret;
	if (fcntl(card->context->async_fd, F_SETFL, O_NONBLOCK))
		return -errno;
	card->pd = rkp_hbl.alloc_pd(card->context);
	return card->pd ? 0 : rkp_hbl_errno();
}

static int find_ports(struct rkp_card *card)
{
	struct hbl_device_info device = {};
	struct hbl_hardware_info hardware;
	int ret = -rkp_hbl.dv.query_device(card->context, &device);

	if (ret)
		return ret;
	card->hardware_ports = device.hardware_ports;
	if (card->hardware_ports)
		return 0;

	/* A library from before release 1.18 does not tell, but its driver does. */
	ret = rkp_accel_describe(card->fd, &hardware);
	card->hardware_ports = hardware.ports;
	return ret;
}

static int identify(struct rkp_card *card)
{
	int ret = -rkp_hbl.query_device(card->context, &card->attr);
	unsigned int generation = rkp_gaudi_generation(card->attr.vendor_part_id);

	if (ret)
		return ret;
	card->gaudi3 = generation == 3;
	card->token = rkp_random();
	return generation ? find_ports(card) : -EMEDIUMTYPE;
}

static int open_card(const char *name, struct rkp_card **opened)
{
	struct rkp_card *card = rkp_nofail(calloc(1, sizeof(*card)));
	static bool closes_at_exit;
	int ret;

	snprintf(card->name, sizeof(card->name), "%s", name);
	card->next = cards;
	cards = card;
	card->fd = rkp_accel_open(name);
	ret = card->fd < 0 ? card->fd : open_context(card) ?: identify(card);
	if (ret) {
		close_card(card);
		return ret;
	}
	if (!closes_at_exit)
		closes_at_exit = !atexit(close_idle_cards);
	*opened = card;
	return 0;
}

static bool will_do(const struct rkp_card *card, const struct rkp_room *room)
{
	if (card->spoiled)
		return false;
	return !room || !card->room.qps ||
	       (room->qps <= card->room.qps && room->ring <= card->room.ring);
}

/*
 * All the jobs of a run ask for the same room. So whoever holds a card that will
 * not do is of an earlier run, and is about to let go.
 */
static int try_get(const char *name, const struct rkp_room *room, struct rkp_card **found)
{
	struct rkp_card *card = cards;
	int ret;

	while (card && strcmp(card->name, name) != 0)
		card = card->next;
	if (card && !will_do(card, room)) {
		if (card->users)
			return -EAGAIN;
		close_card(card);
		card = NULL;
	}
	ret = card ? 0 : open_card(name, &card);
	if (ret)
		return ret;
	if (room && !card->room.qps)
		card->room = *room;
	card->users++;
	*found = card;
	return 0;
}

static void explain_refusal(const char *name, int error, struct rkp_err *err)
{
	rkp_err_set(err, error == EMEDIUMTYPE ? RKP_UNSUPPORTED : RKP_ERROR,
		    "cannot open %s: ", name);
	if (error == EBUSY)
		rkp_err_append(err, "another process has it, and a Gaudi has one user at a "
				    "time; give each process a card of its own with -d");
	else if (error == EAGAIN)
		rkp_err_append(err, "it is still being reset; see the kernel log");
	else if (error == EMEDIUMTYPE)
		rkp_err_append(err, "it is neither a Gaudi 2 nor a Gaudi 3");
	else
		rkp_err_append(err,
			       "%s; check the access to /dev/accel and /dev/infiniband, and the "
			       "kernel log",
			       strerror(error));
}

struct rkp_card *rkp_card_get(const char *name, const struct rkp_room *room, struct rkp_err *err)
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
		pthread_mutex_lock(&rkp_cards_lock);
		ret = try_get(name, room, &card);
		pthread_mutex_unlock(&rkp_cards_lock);
	} while ((ret == -EAGAIN && rkp_pause_until(start_ns + RESET_PATIENCE_NS)) ||
		 (ret == -EBUSY && rkp_pause_until(start_ns + BUSY_PATIENCE_NS)));
	if (ret)
		explain_refusal(name, -ret, err);
	return card;
}

void rkp_card_put(struct rkp_card *card, bool keep_open)
{
	pthread_mutex_lock(&rkp_cards_lock);
	if (!--card->users && (card->spoiled || !keep_open))
		close_card(card);
	pthread_mutex_unlock(&rkp_cards_lock);
}

static int set_up_port(struct rkp_card *card, u32 port)
{
	struct hbl_port_setup setup = { .ring = card->room.ring,
					.rings_memory = HBL_RINGS_ON_HOST,
					.caps = HBL_PORT_ADVANCED,
					.port = port };
	struct hbl_port_info info = {};
	int ret = rkp_hbl.dv.query_port(card->context, port, &info);

	/* One QP is Ethernet's. */
	setup.qps = min(card->room.qps + 1, info.max_qps);
	return -(ret ?: rkp_hbl.dv.set_port_ex(card->context, &setup));
}

/* Before a port's first CQ, FIFO or QP. Returns 0 or a negative errno. */
int rkp_card_set_up_port(struct rkp_card *card, u32 port)
{
	int ret = 0;

	pthread_mutex_lock(&rkp_cards_lock);
	if (!(card->ports_set_up & BIT_ULL(port)))
		ret = set_up_port(card, port);
	if (!ret)
		card->ports_set_up |= BIT_ULL(port);
	pthread_mutex_unlock(&rkp_cards_lock);
	return ret;
}

/*
 * For the memory of a job that broke off. Its QPs die in the background, and until
 * then a write may still arrive. One to an unmapped address could reset the card.
 */
void rkp_card_abandon(struct rkp_card *card, struct rkp_mapping *list)
{
	struct rkp_mapping **end = &card->orphans;

	pthread_mutex_lock(&rkp_cards_lock);
	while (*end)
		end = &(*end)->next;
	*end = list;
	card->spoiled = true;
	pthread_mutex_unlock(&rkp_cards_lock);
}

bool rkp_card_link_is_up(const struct rkp_card *card, u32 port)
{
	union hbl_port_attr answer = { .room = {} };

	return !rkp_hbl.query_port(card->context, port, &answer) &&
	       answer.attr.state == IBV_PORT_ACTIVE && answer.attr.phys_state == HBL_LINK_UP;
}
