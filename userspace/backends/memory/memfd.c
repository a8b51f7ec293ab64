// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Allocators that need no GPU: a memfd as shared memory, and a udmabuf as device memory. */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "backends/memory/memory.h"

#define UDMABUF "/dev/udmabuf"

/* Returns the descriptor, or a negative errno. udmabuf requires the seal. */
static int create_and_map(struct rkp_memory *memory)
{
	int fd = memfd_create("rdmakperf", MFD_CLOEXEC | MFD_ALLOW_SEALING), ret;
	void *mapping;

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, (off_t)memory->bytes) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
		goto err_close;
	mapping = mmap(NULL, memory->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		goto err_close;
	memory->mapping = mapping;
	return fd;

err_close:
	ret = rkp_errno();
	close(fd);
	return ret;
}

static int memfd_alloc(struct rkp_memory *memory)
{
	int fd = create_and_map(memory);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

static void memfd_free(struct rkp_memory *memory)
{
	if (memory->mapping)
		munmap(memory->mapping, memory->bytes);
}

const struct rkp_allocator rkp_memfd_allocator = { .alloc = memfd_alloc, .free = memfd_free };

bool rkp_udmabuf_available(void)
{
	return !eaccess(UDMABUF, R_OK | W_OK);
}

static int udmabuf_alloc(struct rkp_memory *memory)
{
	struct udmabuf_create create = { .flags = UDMABUF_FLAGS_CLOEXEC, .size = memory->bytes };
	int memfd = create_and_map(memory), dev, ret;

	if (memfd < 0)
		return memfd;
	/*
	 * udmabuf's kernel mapping shows the head of a huge page in place of each tail, so we
	 * fault in base pages. madvise() fails only where there are no huge pages.
	 */
	madvise(memory->mapping, memory->bytes, MADV_NOHUGEPAGE);
	memset(memory->mapping, 0, memory->bytes);

	create.memfd = memfd;
	dev = open(UDMABUF, O_RDWR | O_CLOEXEC);
	if (dev >= 0)
		memory->dmabuf = ioctl(dev, UDMABUF_CREATE, &create);
	ret = memory->dmabuf < 0 ? -errno : 0;
	if (dev >= 0)
		close(dev);
	close(memfd);
	return ret;
}

/* It is a dma-buf from the start. */
static int udmabuf_export(struct rkp_memory *memory)
{
	return 0;
}

/* memory->priv is not NULL while the CPU has access. */
static int set_cpu_access(struct rkp_memory *memory, bool on)
{
	struct dma_buf_sync sync = { DMA_BUF_SYNC_RW |
				     (on ? DMA_BUF_SYNC_START : DMA_BUF_SYNC_END) };

	if (!!memory->priv == on)
		return 0;
	if (TEMP_FAILURE_RETRY(ioctl(memory->dmabuf, DMA_BUF_IOCTL_SYNC, &sync)))
		return -errno;
	memory->priv = on ? memory : NULL;
	return 0;
}

static int udmabuf_copy(struct rkp_memory *memory, u64 offset, void *host, u32 length,
			bool to_device)
{
	int ret = set_cpu_access(memory, true);

	if (ret)
		return ret;
	if (to_device)
		memcpy(memory->mapping + offset, host, length);
	else
		memcpy(host, memory->mapping + offset, length);
	return 0;
}

static int udmabuf_flush(struct rkp_memory *memory)
{
	return set_cpu_access(memory, false);
}

const struct rkp_allocator rkp_udmabuf_allocator = {
	.alloc = udmabuf_alloc,
	.export = udmabuf_export,
	.copy = udmabuf_copy,
	.flush = udmabuf_flush,
	.free = memfd_free,
};
