// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The memory of a job, through /dev/accel/accelN: mapped host pages, or device memory. */
#include "backends/hbldv/hbldv.h"

static int accel_ioctl(int fd, unsigned long request, void *args)
{
	return TEMP_FAILURE_RETRY(ioctl(fd, request, args)) ? -errno : 0;
}

int rkp_accel_query(int fd, struct hbl_hardware_info *info)
{
	struct hbl_info_args args = { .result = (uintptr_t)info, .result_bytes = sizeof(*info) };

	*info = (struct hbl_hardware_info){};
	return accel_ioctl(fd, HBL_IOCTL_INFO, &args);
}

int rkp_accel_map_area(struct rkp_ctx *ctx, enum rkp_area_id id)
{
	struct rkp_mapping *mapping = rkp_nofail(calloc(1, sizeof(*mapping)));
	struct hbl_memory_args args = { .op = HBL_MAP };
	struct rkp_job *job = &ctx->base.job;
	const struct rkp_area *area = &job->setup.areas[id];
	int ret;

	ctx->areas[id] = mapping;
	job->step = RDMAKPERF_STEP_ALLOC_MEMORY;
	if (area->memory == RDMAKPERF_MEMORY_DEVICE) {
		struct hbl_memory_args alloc = { .op = HBL_ALLOCATE, .words = { area->bytes } };
		struct hbl_hardware_info info;

		ret = accel_ioctl(ctx->card->fd, HBL_IOCTL_MEMORY, &alloc);
		/* If the card has too little memory, the error's detail is its size in MiB. */
		if (!ret)
			mapping->handle = alloc.words[0];
		else if (ret == -ENOMEM && !rkp_accel_query(ctx->card->fd, &info))
			ctx->event_detail = info.memory_bytes / SZ_1M;
		args.words[1] = mapping->handle;
	} else {
		ret = rkp_pages_alloc(&mapping->host, area->bytes, job->place.device);
		args.flags = HBL_HOST_MEMORY;
		args.words[0] = (uintptr_t)mapping->host.cpu;
		args.words[2] = area->bytes;
	}
	if (ret)
		return ret;

	job->step = RDMAKPERF_STEP_REGISTER_MEMORY;
	ret = accel_ioctl(ctx->card->fd, HBL_IOCTL_MEMORY, &args);
	if (ret)
		return ret;
	mapping->address = args.words[0];
	/* Device memory reports a page size of 0, which means unknown. */
	rkp_job_advertise_mr(job, id, mapping->address, 0, mapping->host.page_size);
	return 0;
}

/* Unmaps and frees each entry of @list, which may be only partly set up. */
void rkp_accel_unmap(int fd, struct rkp_mapping *list)
{
	for (struct rkp_mapping *next; list; list = next) {
		struct hbl_memory_args unmap = { .op = HBL_UNMAP, .words = { list->address } };
		struct hbl_memory_args release = { .op = HBL_FREE, .words = { list->handle } };

		next = list->next;
		if (list->address)
			accel_ioctl(fd, HBL_IOCTL_MEMORY, &unmap);
		if (list->handle)
			accel_ioctl(fd, HBL_IOCTL_MEMORY, &release);
		rkp_pages_free(&list->host);
		free(list);
	}
}
