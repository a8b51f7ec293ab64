// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* /dev/accel/accelN: these definitions interpose on libc's, and forward all other files. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "model.h"

#define NODE "/dev/accel/accel"
#define EXPORT __attribute__((visibility("default")))
#define NEXT(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))

struct card *cards[MAX_CARDS];
/* Each card's descriptor plus 1. Closing any other descriptor must not wait for the lock. */
static int descriptors[MAX_CARDS];

u32 pci_id(const struct config *config)
{
	return config->gaudi3 ? 0x1060 : 0x1020;
}

static void number_ports(struct card *card)
{
	for (unsigned int hardware = 0; hardware < MAX_PORTS; hardware++) {
		struct port *port = &card->ports[card->port_count];

		if (!(card->config->ports >> hardware & 1))
			continue;
		port->card = card;
		port->shared = &card->shared->ports[hardware];
		port->hardware = hardware;
		port->number = ++card->port_count;
	}
}

static void count_open(unsigned int index)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/opens", config_directory());
	file = fopen(path, "ae");
	check_host(file && fprintf(file, "hbl_%u\n", index) > 0 && !fclose(file), "count an open");
}

static int open_card(unsigned int index, const struct config *config)
{
	LOCKED();
	int accel = fabric_claim(index);
	struct card *card;

	if (accel < 0)
		return -1;
	count_open(index);
	card = calloc(1, sizeof(*card));
	check_host(card, "allocate a card");
	card->index = index;
	card->accel = accel;
	card->user = getpid();
	card->shared = &fabric->cards[index];
	card->shared->config = *config;
	card->shared->alive = true;
	card->config = &card->shared->config;
	number_ports(card);
	cards[index] = card;
	store_release(descriptors[index], accel + 1);
	return accel;
}

static int open_node(const char *name, int flags)
{
	struct config config;

	if (!*name || name[1] || !config_read(*name - '0', &config)) {
		errno = ENOENT;
		return -1;
	}
	if ((flags & O_ACCMODE) != O_RDWR) {
		violation(EACCES, "the accel node must be opened for reading and writing");
		return -1;
	}
	return open_card(*name - '0', &config);
}

EXPORT int open(const char *path, int flags, ...)
{
	va_list arguments;
	mode_t mode = 0;

	if (!strncmp(path, NODE, strlen(NODE)))
		return open_node(path + strlen(NODE), flags);
	va_start(arguments, flags);
	if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE)
		mode = va_arg(arguments, mode_t);
	va_end(arguments);
	return NEXT(open64)(path, flags, mode);
}

EXPORT int open64(const char *path, int flags, ...) __attribute__((alias("open")));
int __open64_2(const char *path, int flags)
{
	return open(path, flags, 0);
}

int __open_2(const char *path, int flags)
{
	return open(path, flags, 0);
}

static struct card *card_of(int descriptor)
{
	for (unsigned int i = 0; i < MAX_CARDS && descriptor >= 0; i++)
		if (load_acquire(descriptors[i]) == descriptor + 1 && cards[i]->user == getpid())
			return cards[i];
	return NULL;
}

static int info_call(const struct card *card, const struct info_call *call)
{
	u64 info[304 / 8] = {
		[16 / 8] = card->config->dram,
		[32 / 8] = pci_id(card->config),
		[69 / 8] = card->config->dram ? 1ULL << 69 % 8 * 8 : 0,
		[256 / 8] = card->config->ports,
		[264 / 8] = card->config->external,
	};

	if (call->op || call->zero || !call->result || !call->size)
		return violation(EINVAL, "not a request for the hardware's information");
	memcpy(call->result, info, call->size < sizeof(info) ? call->size : sizeof(info));
	return 0;
}

static int card_call(struct card *card, u32 request, void *argument)
{
	LOCKED();

	if (request == IOCTL_INFO)
		return info_call(card, argument);
	if (request == IOCTL_MEMORY)
		return memory_call(card, argument);
	return violation(ENOTTY, "unknown ioctl %#x", request);
}

EXPORT int ioctl(int descriptor, unsigned long request, ...)
{
	struct card *card = card_of(descriptor);
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (!card)
		return NEXT(ioctl)(descriptor, request, argument);
	return card_call(card, request, argument) ? -1 : 0;
}

static bool close_card(struct card *card)
{
	LOCKED();

	if (card->context.device)
		return !violation(EBUSY, "the accel node is closed before the context");
	if (memory_release(card))
		violation(EBUSY, "the accel node is closed with memory still mapped or allocated");
	card->shared->alive = false;
	store_release(descriptors[card->index], 0);
	cards[card->index] = NULL;
	free(card);
	return true;
}

EXPORT int close(int descriptor)
{
	struct card *card = card_of(descriptor);

	return card && !close_card(card) ? -1 : NEXT(close)(descriptor);
}

__attribute__((destructor)) static void find_leaks(void)
{
	for (unsigned int i = 0; i < MAX_CARDS; i++)
		if (cards[i] && cards[i]->user == getpid())
			violation(EBUSY, "card %u is still open at exit", i);
}
