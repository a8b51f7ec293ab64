// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <stdio.h>

#include "backends/hbldv/accel.h"

/* hbl_N belongs to accelN. */
int rkp_accel_open(const char *device)
{
	char path[IBV_SYSFS_PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "/dev/accel/accel%s", device + strlen(HBL_DEVICE_PREFIX));
	fd = open(path, O_RDWR | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int call(int fd, unsigned long request, void *argument)
{
	int ret;

	do
		ret = ioctl(fd, request, argument);
	while (ret && errno == EINTR);
	return ret ? -errno : 0;
}

int rkp_accel_describe(int fd, struct hbl_hardware_info *info)
{
	struct hbl_info_call question = { .answer = (uintptr_t)info,
					  .answer_bytes = sizeof(*info) };

	*info = (struct hbl_hardware_info){};
	return call(fd, HBL_IOCTL_INFO, &question);
}

static int call_memory(int fd, struct hbl_memory_call request, u64 *result)
{
	int ret = call(fd, HBL_IOCTL_MEMORY, &request);

	if (!ret && result)
		*result = request.words[0];
	return ret;
}

int rkp_accel_allocate(int fd, struct rkp_mapping *mapping, u64 bytes)
{
	return call_memory(fd, (struct hbl_memory_call){ .op = HBL_ALLOCATE, .words = { bytes } },
			   &mapping->handle);
}

int rkp_accel_map(int fd, struct rkp_mapping *mapping, u64 bytes)
{
	struct hbl_memory_call request = { .op = HBL_MAP };

	if (mapping->host.cpu) {
		request.flags = HBL_HOST_MEMORY;
		request.words[0] = (uintptr_t)mapping->host.cpu;
		request.words[2] = bytes;
	} else {
		request.words[1] = mapping->handle;
	}
	return call_memory(fd, request, &mapping->address);
}

static void undo(int fd, enum hbl_memory_op op, u64 object)
{
	if (object)
		call_memory(fd, (struct hbl_memory_call){ .op = op, .words = { object } }, NULL);
}

/* Undoes however much was done to each mapping, and frees the list. */
void rkp_accel_release(int fd, struct rkp_mapping *list)
{
	while (list) {
		struct rkp_mapping *next = list->next;

		undo(fd, HBL_UNMAP, list->address);
		undo(fd, HBL_FREE, list->handle);
		rkp_pages_free(&list->host);
		free(list);
		list = next;
	}
}
