// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Host pages, and the choice of an allocator for other kinds of memory. */
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "backends/memory/memory.h"
#include "host.h"

/* Linux 6.1 has it, but older libc headers do not. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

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

	/* MADV_COLLAPSE works under any THP setting, and reports whether it succeeded. */
	for (size_t offset = 0; offset < length; offset += page)
		*(char *)(pages->cpu + offset) = 0;
	if (!madvise(pages->cpu, length, MADV_COLLAPSE))
		pages->page_size = page;
	return 0;
}

void rkp_pages_free(struct rkp_pages *pages)
{
	if (pages->mapping)
		munmap(pages->mapping, pages->mapping_size);
}

static const struct rkp_allocator *const allocators[ARRAY_SIZE(rkp_allocator_names)] = {
	[RDMAKPERF_PROVIDER_MEMFD] = &rkp_memfd_allocator,
	[RDMAKPERF_PROVIDER_UDMABUF] = &rkp_udmabuf_allocator,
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
	caps->device_memory = spec->user.no_gpu && rkp_udmabuf_available() ?
				      RDMAKPERF_PROVIDER_UDMABUF :
				      RDMAKPERF_PROVIDER_HOST;
	caps->shared_memory = RDMAKPERF_PROVIDER_MEMFD;
}

int rkp_memory_alloc(struct rkp_memory *memory, const struct rkp_caps *caps,
		     enum rdmakperf_memory kind, u64 bytes)
{
	*memory = (struct rkp_memory){
		.allocator = allocators[rkp_caps_allocator(caps, kind)],
		.kind = kind,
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

/* Exports one page of device memory as a dma-buf, with which to try an importer. */
int rkp_memory_alloc_test_page(struct rkp_memory *memory, const struct rkp_caps *caps)
{
	int ret = rkp_memory_alloc(memory, caps, RDMAKPERF_MEMORY_DEVICE, 1);

	if (ret)
		return ret;
	return memory->allocator->export(memory);
}
