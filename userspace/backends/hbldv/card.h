/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A card allows one process, one context and one protection domain, so every job
 * in this process shares them. Closing a card resets it, which takes seconds. It
 * therefore stays open from job to job, until the process ends.
 */
#ifndef RKP_BACKENDS_HBLDV_CARD_H
#define RKP_BACKENDS_HBLDV_CARD_H

#include "backends/hbldv/accel.h"
#include "backends/hbldv/library.h"
#include "engine/spec/record.h"

/* The rings that a port sets aside, once in the life of a context. */
struct rkp_room {
	u32 qps;
	u32 ring; /* entries in each */
};

struct rkp_card {
	/* Constant while anyone holds the card. */
	char name[RKP_NAME_SIZE];
	int fd;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_device_attr attr;
	bool gaudi3;
	u64 hardware_ports; /* those enabled, by hardware number */
	u32 token; /* tells this card from others, whose GIDs may be the same */

	/* Under rkp_cards_lock. */
	struct rkp_card *next;
	unsigned int users;
	struct rkp_room room; /* the same on every port; zero until one is set up */
	u64 ports_set_up; /* by verbs number */
	bool spoiled; /* to be closed before any other job gets it */
	struct rkp_mapping *orphans; /* to be unmapped once the context is closed */
	struct rkp_ctx *watchers;
};

extern pthread_mutex_t rkp_cards_lock;

static inline bool rkp_is_card_name(const char *device)
{
	return !strncmp(device, HBL_DEVICE_PREFIX, strlen(HBL_DEVICE_PREFIX));
}

/* 2 or 3 for those PCI device IDs, and 0 for any other. */
static inline unsigned int rkp_gaudi_generation(u32 part)
{
	if (part >= 0x1060 && part <= 0x1063)
		return 3;
	return part == 0x1020 || part == 0x1021 ? 2 : 0;
}

/* Verbs number the enabled ports from 1. A doorbell wants the hardware's number. */
static inline u32 rkp_hardware_port(const struct rkp_card *card, u32 port)
{
	u64 rest = card->hardware_ports;

	while (--port)
		rest &= rest - 1;
	return __builtin_ctzll(rest);
}

static inline u32 rkp_card_ports(const struct rkp_card *card)
{
	return min(__builtin_popcountll(card->hardware_ports), HBL_MAX_PORTS);
}

/* With a @room, it is for a job, and has that room. */
struct rkp_card *rkp_card_get(const char *name, const struct rkp_room *room, struct rkp_err *err);
void rkp_card_put(struct rkp_card *card, bool keep_open);
int rkp_card_set_up_port(struct rkp_card *card, u32 port);
void rkp_card_abandon(struct rkp_card *card, struct rkp_mapping *list);
bool rkp_card_link_is_up(const struct rkp_card *card, u32 port);

#endif /* RKP_BACKENDS_HBLDV_CARD_H */
