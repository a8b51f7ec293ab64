// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A device's directory in sysfs keeps its inode through a rename. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "engine/spec/record.h"
#include "run/renames.h"

#define DEVICES "/sys/class/infiniband"

struct known_device {
	struct known_device *next;
	char name[RKP_NAME_SIZE];
	ino_t inode;
};

/* Ranks may be threads of one process. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct known_device *known;

/* Returns 0 if there is no such device. */
static ino_t inode_of(const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), DEVICES "/%s", name);
	return !*name || stat(path, &status) ? 0 : status.st_ino;
}

static struct known_device *find_known(const char *name)
{
	struct known_device *device = known;

	while (device && strcmp(device->name, name) != 0)
		device = device->next;
	return device;
}

void rkp_remember_device(const char *name)
{
	ino_t inode = inode_of(name);
	struct known_device *device;

	if (!inode)
		return;
	pthread_mutex_lock(&lock);
	device = find_known(name);
	if (!device) {
		device = rkp_nofail(calloc(1, sizeof(*device)));
		snprintf(device->name, sizeof(device->name), "%s", name);
		device->next = known;
		known = device;
	}
	device->inode = inode;
	pthread_mutex_unlock(&lock);
}

bool rkp_explain_lost_device(const char *name, struct rkp_err *err)
{
	struct known_device *device;
	struct dirent *entry;
	DIR *devices;
	ino_t inode;

	pthread_mutex_lock(&lock);
	device = find_known(name);
	inode = device ? device->inode : 0;
	pthread_mutex_unlock(&lock);
	if (!inode || inode_of(name) == inode)
		return false;

	rkp_err_set(err, RKP_ERROR, "the device %s was removed", name);
	devices = opendir(DEVICES);
	if (!devices)
		return true;
	while ((entry = readdir(devices)))
		if (inode_of(entry->d_name) == inode)
			rkp_err_set(err, RKP_ERROR, "the device %s was renamed to %s", name,
				    entry->d_name);
	closedir(devices);
	return true;
}
