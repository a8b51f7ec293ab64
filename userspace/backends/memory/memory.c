// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Host pages, the choice of an allocator for other kinds of memory, and the two allocators that
 * need no GPU: a memfd as shared memory, and a udmabuf as device memory.
 */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/mempolicy.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "backends/memory/memory.h"

#define UDMABUF "/dev/udmabuf"
#define HUGE_KEY "AnonHugePages:"

/* Linux 6.1 has it, but older libc headers do not. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

/* Returns whether the mapping that has @address is all in transparent huge pages. */
static bool is_all_huge(const void *address)
{
	FILE *smaps = fopen("/proc/self/smaps", "re");
	u64 bytes = 0, huge_kib = 0;
	char line[256], *rest;

	if (!smaps)
		return false;
	while (fgets(line, sizeof(line), smaps)) {
		u64 start = strtoull(line, &rest, 16);
		u64 end = *rest == '-' ? strtoull(rest + 1, NULL, 16) : 0;

		if (start <= (uintptr_t)address && (uintptr_t)address < end)
			bytes = end - start;
		if (bytes && !strncmp(line, HUGE_KEY, strlen(HUGE_KEY))) {
			huge_kib = strtoull(line + strlen(HUGE_KEY), NULL, 10);
			break;
		}
	}
	fclose(smaps);
	return bytes && huge_kib * SZ_1K == bytes;
}

int rkp_pages_alloc(struct rkp_pages *pages, u64 bytes, const char *device)
{
	size_t base = rkp_page_size(), page = bytes >= RKP_HUGE_PAGE ? RKP_HUGE_PAGE : base;
	size_t length = ALIGN(bytes, page), size = length + page - base;
	u64 node = rkp_device_numa_node(device);
	unsigned long nodes;
	void *mapping;

	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mapping == MAP_FAILED)
		return -errno;
	*pages = (struct rkp_pages){
		.cpu = mapping + (-(uintptr_t)mapping & (page - 1)),
		.page_size = base,
		.mapping = mapping,
		.mapping_size = size,
	};
	if (node < 8 * sizeof(nodes)) {
		nodes = BIT(node);
		syscall(SYS_mbind, mapping, size, MPOL_PREFERRED, &nodes, 8 * sizeof(nodes) + 1, 0);
	}
	if (page == base) {
		madvise(mapping, length, MADV_NOHUGEPAGE);
		return 0;
	}

	/*
	 * MADV_COLLAPSE works under any THP setting, and reports whether it succeeded. A kernel
	 * that lacks it gives huge pages only at a fault, and does not say whether it has.
	 */
	madvise(pages->cpu, length, MADV_HUGEPAGE);
	for (size_t offset = 0; offset < length; offset += page)
		*(char *)(pages->cpu + offset) = 0;
	if (!madvise(pages->cpu, length, MADV_COLLAPSE) ||
	    (errno == EINVAL && is_all_huge(pages->cpu)))
		pages->page_size = page;
	return 0;
}

void rkp_pages_free(struct rkp_pages *pages)
{
	if (pages->mapping)
		munmap(pages->mapping, pages->mapping_size);
}

/* udmabuf requires F_SEAL_SHRINK. */
static int map_memfd(struct rkp_memory *memory, int fd)
{
	void *mapping;

	if (ftruncate(fd, (off_t)memory->bytes) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
		return rkp_errno();
	mapping = mmap(NULL, memory->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		return rkp_errno();
	memory->mapping = mapping;
	return 0;
}

static int create_udmabuf(struct rkp_memory *memory, int memfd)
{
	struct udmabuf_create create = { memfd, UDMABUF_FLAGS_CLOEXEC, .size = memory->bytes };
	int dev, ret;

	/*
	 * udmabuf's kernel mapping shows the head of a huge page in place of each tail, so we
	 * fault in base pages. madvise() fails only where there are no huge pages.
	 */
	madvise(memory->mapping, memory->bytes, MADV_NOHUGEPAGE);
	memset(memory->mapping, 0, memory->bytes);

	dev = open(UDMABUF, O_RDWR | O_CLOEXEC);
	if (dev < 0)
		return -errno;
	memory->dmabuf = ioctl(dev, UDMABUF_CREATE, &create);
	ret = memory->dmabuf < 0 ? -errno : 0;
	close(dev);
	return ret;
}

static int memfd_alloc(struct rkp_memory *memory)
{
	int fd = memfd_create("rdmakperf", MFD_CLOEXEC | MFD_ALLOW_SEALING), ret;

	if (fd < 0)
		return -errno;
	ret = map_memfd(memory, fd);
	if (!ret && memory->kind == RDMAKPERF_MEMORY_DEVICE)
		ret = create_udmabuf(memory, fd);
	close(fd);
	return ret;
}

static void memfd_free(struct rkp_memory *memory)
{
	if (memory->mapping)
		munmap(memory->mapping, memory->bytes);
}

static const struct rkp_allocator memfd_allocator = { .alloc = memfd_alloc, .free = memfd_free };

/* A udmabuf is a dma-buf from the start. */
static int udmabuf_export(struct rkp_memory *memory)
{
	return 0;
}

static int set_cpu_access(struct rkp_memory *memory, bool on)
{
	struct dma_buf_sync sync = { DMA_BUF_SYNC_RW |
				     (on ? DMA_BUF_SYNC_START : DMA_BUF_SYNC_END) };

	if (memory->cpu_access == on)
		return 0;
	if (TEMP_FAILURE_RETRY(ioctl(memory->dmabuf, DMA_BUF_IOCTL_SYNC, &sync)))
		return -errno;
	memory->cpu_access = on;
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

static const struct rkp_allocator udmabuf_allocator = {
	.alloc = memfd_alloc,
	.export = udmabuf_export,
	.copy = udmabuf_copy,
	.flush = udmabuf_flush,
	.free = memfd_free,
};

static const struct rkp_allocator *const allocators[ARRAY_SIZE(rkp_allocator_names)] = {
	[RDMAKPERF_PROVIDER_MEMFD] = &memfd_allocator,
	[RDMAKPERF_PROVIDER_UDMABUF] = &udmabuf_allocator,
	[RDMAKPERF_PROVIDER_CUDA] = &rkp_cuda_allocator,
};

void rkp_allocators_probe(const struct rkp_spec *spec, struct rkp_caps *caps)
{
	if (!spec->user.no_gpu && rkp_cuda_available()) {
		caps->device_memory = RDMAKPERF_PROVIDER_CUDA;
		caps->shared_memory = RDMAKPERF_PROVIDER_CUDA;
		return;
	}
	/* A udmabuf is host memory, so a test of a GPU uses it only with --no-gpu. */
	caps->device_memory = spec->user.no_gpu && !eaccess(UDMABUF, R_OK | W_OK) ?
				      RDMAKPERF_PROVIDER_UDMABUF :
				      RDMAKPERF_PROVIDER_HOST;
	caps->shared_memory = RDMAKPERF_PROVIDER_MEMFD;
}

int rkp_memory_alloc(struct rkp_memory *memory, const struct rkp_place *place,
		     const struct rkp_caps *caps, enum rdmakperf_memory kind, u64 bytes)
{
	*memory = (struct rkp_memory){
		.allocator = allocators[rkp_caps_allocator(caps, kind)],
		.kind = kind,
		.place = place,
		.bytes = ALIGN(bytes, rkp_page_size()),
		.dmabuf = -1,
	};
	return memory->allocator ? memory->allocator->alloc(memory) : -ENODEV;
}

void rkp_memory_free(struct rkp_memory *memory)
{
	if (!memory->allocator)
		return;
	if (memory->dmabuf >= 0)
		close(memory->dmabuf);
	memory->allocator->free(memory);
	memory->allocator = NULL;
}
