// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "sysfs.h"

bool rkp_read_line(char *line, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	FILE *file;
	bool found;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	file = fopen(path, "re");
	if (!file)
		return false;
	found = fgets(line, (int)size, file);
	fclose(file);
	if (found)
		line[strcspn(line, "\n")] = '\0';
	return found;
}

bool rkp_read_number(const char *directory, const char *name, u64 *value)
{
	char text[32];

	if (!rkp_read_line(text, sizeof(text), "%s/%s", directory, name) || *text < '0' ||
	    *text > '9')
		return false;
	*value = strtoull(text, NULL, 10);
	return true;
}

bool rkp_read_keyed_number(const char *directory, const char *name, const char *key, u64 *value)
{
	size_t length = strlen(key);
	char line[PATH_MAX];
	bool found = false;
	FILE *file;

	snprintf(line, sizeof(line), "%s/%s", directory, name);
	file = fopen(line, "re");
	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = !strncmp(line, key, length) && line[length] == ' ';
	fclose(file);
	if (found)
		*value = strtoull(line + length, NULL, 10);
	return found;
}

u64 rkp_device_node(const char *device)
{
	char directory[PATH_MAX];
	u64 node = U64_MAX;

	snprintf(directory, sizeof(directory), "/sys/class/infiniband/%s/device", device);
	rkp_read_number(directory, "numa_node", &node);
	return node;
}
