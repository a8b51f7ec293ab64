// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "backends/memory/memory.h"

static const struct rkp_allocator *const providers[ARRAY_SIZE(rkp_allocator_names)] = {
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
	/* A udmabuf is host memory, so a test of a GPU must not pass on it unasked. */
	caps->device_memory = spec->user.no_gpu && rkp_udmabuf_available() ?
				      RDMAKPERF_PROVIDER_UDMABUF :
				      RDMAKPERF_PROVIDER_HOST;
	caps->shared_memory = RDMAKPERF_PROVIDER_MEMFD;
}

int rkp_memory_alloc(struct rkp_memory *memory, const struct rkp_caps *caps,
		     enum rdmakperf_memory kind, u64 bytes)
{
	*memory = (struct rkp_memory){
		.allocator = providers[rkp_caps_allocator(caps, kind)],
		.kind = kind,
		.bytes = ALIGN(bytes, rkp_page_size()),
		.dmabuf = -1,
	};
	return memory->allocator ? memory->allocator->allocate(memory) : -ENODEV;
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

int rkp_memory_alloc_test_page(struct rkp_memory *memory, const struct rkp_caps *caps)
{
	return rkp_memory_alloc(memory, caps, RDMAKPERF_MEMORY_DEVICE, 1) ?:
		       memory->allocator->export(memory);
}
