// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* PCI bus addresses, and which of several devices is nearest to a NIC. */
#include <limits.h>
#include <regex.h>
#include <stdio.h>

#include "backends/memory/memory.h"

bool rkp_pci_parse(const char *text, char *address)
{
	unsigned long domain = 0, bus, device;
	regex_t pattern;
	bool matches;
	char *rest;

	if (regcomp(&pattern, "^([0-9a-f]{1,8}:)?[0-9a-f]{1,2}:[01]?[0-9a-f]\\.[0-7]$",
		    REG_EXTENDED | REG_ICASE | REG_NOSUB))
		return false;
	matches = !regexec(&pattern, text, 0, NULL, 0);
	regfree(&pattern);
	if (!matches)
		return false;

	bus = strtoul(text, &rest, 16);
	device = strtoul(rest + 1, &rest, 16);
	if (*rest == ':') {
		domain = bus;
		bus = device;
		device = strtoul(rest + 1, &rest, 16);
	}
	snprintf(address, RKP_BUS_ADDRESS_SIZE, "%04x:%02x:%02x.%c", (u32)domain, (u8)bus,
		 (u8)device, rest[1]);
	return true;
}

/* A device's directory lies below that of each bridge between it and the CPU. */
static unsigned int common_directories(const char *a, const char *b)
{
	unsigned int count = 0;

	for (; *a && *a == *b; a++, b++)
		if (*a == '/')
			count++;
	return count;
}

/* More bridges in common make a device nearer, and among equals the same NUMA node does. */
unsigned int rkp_pci_nearest(const char *sysfs, const char *device,
			     char addresses[][RKP_BUS_ADDRESS_SIZE], unsigned int count)
{
	char link[PATH_MAX], nic[PATH_MAX], other[PATH_MAX];
	unsigned int nearest = 0, best = 0;
	u64 node = U64_MAX;

	snprintf(link, sizeof(link), "%s/class/infiniband/%s/device", sysfs, device);
	if (!realpath(link, nic))
		return 0;
	rkp_read_number(nic, "numa_node", &node);
	for (unsigned int i = 0; i < count; i++) {
		u64 other_node = U64_MAX;
		unsigned int score;

		snprintf(link, sizeof(link), "%s/bus/pci/devices/%s", sysfs, addresses[i]);
		if (!realpath(link, other))
			continue;
		rkp_read_number(other, "numa_node", &other_node);
		score = 2 * common_directories(nic, other) + (other_node == node ? 1 : 0);
		if (score > best) {
			best = score;
			nearest = i;
		}
	}
	return nearest;
}
