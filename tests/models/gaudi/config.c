// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Parsing the environment variables that config.h describes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

#define PREFIX "GAUDI_MODEL_"

static void check(bool good, const char *name)
{
	if (good)
		return;
	violation(EINVAL, "%s is missing or invalid", name);
	abort();
}

static const char *text(const char *name, const char *fallback)
{
	const char *value = getenv(name);

	return value && *value ? value : fallback;
}

static u64 number(const char *name, const char *fallback)
{
	char *end;
	u64 value = strtoull(text(name, fallback), &end, 0);

	check(!*end, name);
	return value;
}

static bool is_other(const char *name, const char *fallback, const char *other)
{
	const char *value = text(name, fallback);

	check(!strcmp(value, fallback) || !strcmp(value, other), name);
	return !strcmp(value, other);
}

/* Returns the index of the word at *@at, and advances past it and its separator. */
static unsigned int word(const char *name, const char **at, const char *const *words)
{
	size_t length = strcspn(*at, ",:@");
	unsigned int i = 0;

	while (words[i] && (strlen(words[i]) != length || strncmp(words[i], *at, length) != 0))
		i++;
	check(words[i], name);
	*at += length + !!(*at)[length];
	return i;
}

static void read_delay(struct config *config)
{
	static const char *const words[] = { "fifo", "valid", "wire", NULL };

	for (const char *at = text(PREFIX "DELAY", ""); *at;)
		config->delay |= 1U << word(PREFIX "DELAY", &at, words);
}

static void read_fault(struct config *config)
{
	static const char *const words[] = { "none",  "qp",   "byte", "tag", "cq",
					     "fatal", "link", "peer", NULL };
	const char *at = text(PREFIX "FAULT", "none@1");
	char *end;

	config->fault = word(PREFIX "FAULT", &at, words);
	config->fault_at = strtoull(at, &end, 0);
	config->syndrome = *end == ':' ? strtoul(end + 1, &end, 0) : 0x40;
	check(config->fault_at && !*end, PREFIX "FAULT");
}

static bool find_card(unsigned int card, bool *gaudi3)
{
	static const char *const cards_named[] = { "0", "1", "2", "3", "4", "5", "6", "7", NULL };
	static const char *const generations[] = { "gaudi2", "gaudi3", NULL };

	for (const char *at = text(PREFIX "CARDS", ""); *at;) {
		unsigned int listed = word(PREFIX "CARDS", &at, cards_named);

		*gaudi3 = word(PREFIX "CARDS", &at, generations);
		if (listed == card)
			return true;
	}
	return false;
}

const char *config_directory(void)
{
	const char *directory = text(PREFIX "DIR", "");

	check(*directory, PREFIX "DIR");
	return directory;
}

bool config_read(unsigned int card, struct config *config)
{
	*config = (struct config){
		.switched = is_other(PREFIX "CABLING", "direct", "switch"),
		.overrun = is_other(PREFIX "CQ_FULL", "stall", "overrun"),
		.old = is_other(PREFIX "OLD", "0", "1"),
		.ports = number(PREFIX "PORTS", "0xc00106"),
		.external = number(PREFIX "EXTERNAL", "0xc00100"),
		.down = number(PREFIX "DOWN", "0"),
		.loopback = number(PREFIX "LOOPBACK", "0"),
		.dram = number(PREFIX "DRAM", "0x40000000"),
		.retries = number(PREFIX "RETRIES", "254"),
		.cq_start = number(PREFIX "CQ_START", "0"),
		.fifo_start = number(PREFIX "FIFO_START", "0"),
		.qp_start = number(PREFIX "QP_START", "0"),
	};
	check(!(config->ports >> MAX_PORTS), PREFIX "PORTS");
	config->external &= config->ports;
	read_delay(config);
	read_fault(config);
	return find_card(card, &config->gaudi3);
}
