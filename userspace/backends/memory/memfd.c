// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A memfd as shared memory, and through udmabuf as device memory with no device behind it. */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "backends/memory/memory.h"

#define UDMABUF "/dev/udmabuf"

/* Closes @fd, and returns @ret as it is or, if it is -1, the errno that came with it. */
static int close_after(int fd, int ret)
{
	ret = ret < 0 ? -errno : ret;
	close(fd);
	return ret;
}

/* udmabuf takes only one that cannot shrink. */
static int create_memfd(size_t bytes)
{
	int fd = memfd_create("rdmakperf", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, (off_t)bytes) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
		return close_after(fd, -1);
	return fd;
}

static int map(struct rkp_memory *memory, int fd)
{
	void *mapping = mmap(NULL, memory->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapping == MAP_FAILED)
		return -1;
	memory->mapping = mapping;
	return 0;
}

static void unmap(struct rkp_memory *memory)
{
	if (memory->mapping)
		munmap(memory->mapping, memory->bytes);
}

static int allocate_memfd(struct rkp_memory *memory)
{
	int fd = create_memfd(memory->bytes);

	return fd < 0 ? fd : close_after(fd, map(memory, fd));
}

const struct rkp_allocator rkp_memfd_allocator = { .allocate = allocate_memfd, .free = unmap };

bool rkp_udmabuf_available(void)
{
	return !eaccess(UDMABUF, R_OK | W_OK);
}

static int make_dmabuf(int memfd, size_t bytes)
{
	struct udmabuf_create request = { memfd, UDMABUF_FLAGS_CLOEXEC, 0, bytes };
	int fd = open(UDMABUF, O_RDWR | O_CLOEXEC);

	return fd < 0 ? -errno : close_after(fd, ioctl(fd, UDMABUF_CREATE, &request));
}

/* For the kernel's CPU, udmabuf maps every page of a huge one as its first. */
static int map_small_pages(struct rkp_memory *memory, int memfd)
{
	if (map(memory, memfd))
		return -errno;
	/* This fails only where there are no huge pages. */
	madvise(memory->mapping, memory->bytes, MADV_NOHUGEPAGE);
	memset(memory->mapping, 0, memory->bytes);
	return 0;
}

static int allocate_udmabuf(struct rkp_memory *memory)
{
	int memfd = create_memfd(memory->bytes), fd;

	if (memfd < 0)
		return memfd;
	fd = map_small_pages(memory, memfd) ?: make_dmabuf(memfd, memory->bytes);
	close(memfd);
	if (fd < 0)
		return fd;
	memory->dmabuf = fd;
	return 0;
}

static int export_udmabuf(struct rkp_memory *memory)
{
	return 0;
}

/* The state is not NULL while the CPU has the buffer. */
static int hand_over(struct rkp_memory *memory, bool to_cpu)
{
	struct dma_buf_sync sync = { DMA_BUF_SYNC_RW |
				     (to_cpu ? DMA_BUF_SYNC_START : DMA_BUF_SYNC_END) };

	if (!!memory->state == to_cpu)
		return 0;
	if (TEMP_FAILURE_RETRY(ioctl(memory->dmabuf, DMA_BUF_IOCTL_SYNC, &sync)))
		return -errno;
	memory->state = to_cpu ? memory : NULL;
	return 0;
}

static int copy_udmabuf(struct rkp_memory *memory, u64 offset, void *host, u32 length, bool inwards)
{
	void *bytes = memory->mapping + offset;
	int ret = hand_over(memory, true);

	if (!ret)
		memcpy(inwards ? bytes : host, inwards ? host : bytes, length);
	return ret;
}

static int flush_udmabuf(struct rkp_memory *memory)
{
	return hand_over(memory, false);
}

const struct rkp_allocator rkp_udmabuf_allocator = {
	.allocate = allocate_udmabuf,
	.export = export_udmabuf,
	.copy = copy_udmabuf,
	.flush = flush_udmabuf,
	.free = unmap,
};
