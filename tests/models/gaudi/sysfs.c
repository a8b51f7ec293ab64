// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A card's directory in /sys/class/infiniband. Each process gets a copy of its own under
 * DIR, as the settings are each process's, and finds it through the device's ibdev_path.
 */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model.h"

/* Writes a file, and creates its parent directories. */
__attribute__((format(printf, 2, 3))) static void put(const char *text, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	FILE *file;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	for (char *slash = path + strlen(config_directory()); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = fopen(path, "we");
	check_host(file && fprintf(file, "%s\n", text) > 0 && !fclose(file),
		   "write a file of sysfs");
}

static void put_gid(const char *card, unsigned int port, unsigned int index, union ibv_gid gid)
{
	char text[8 * 5 + 1], *end = text;

	for (int i = 0; i < 16; i += 2)
		end += sprintf(end, "%s%02x%02x", i ? ":" : "", gid.raw[i], gid.raw[i + 1]);
	put(text, "%s/ports/%u/gids/%u", card, port, index);
	/* The type of an empty entry cannot be read. */
	if (gid.global.interface_id)
		put(index % 2 ? "RoCE v2" : "IB/RoCE v1", "%s/ports/%u/gid_attrs/types/%u", card,
		    port, index);
}

void sysfs_publish(struct ibv_device *device, unsigned int card, const struct config *config)
{
	LOCKED();
	char *path = device->ibdev_path, part[16];
	unsigned int port = 0;

	if (*path)
		return;
	snprintf(path, sizeof(device->ibdev_path), "%s/sys.%d/hbl_%u", config_directory(), getpid(),
		 card);
	snprintf(part, sizeof(part), "%#x", pci_id(config));
	put(part, "%s/device/device", path);
	for (unsigned int hardware = 0; hardware < MAX_PORTS; hardware++) {
		if (!(config->ports >> hardware & 1))
			continue;
		port++;
		put("4: ACTIVE", "%s/ports/%u/state", path, port);
		put(config->down >> hardware & 1 ? "3: Disabled" : "5: LinkUp",
		    "%s/ports/%u/phys_state", path, port);
		for (unsigned int i = 0; i < gid_count(config, hardware); i++)
			put_gid(path, port, i,
				gid_of(config, (struct address){ card, hardware }, i));
	}
}
