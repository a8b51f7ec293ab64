// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "backends/memory/memory.h"

static const struct rkp_provider *const providers[ARRAY_SIZE(rkp_provider_names)] = {
	[RDMAKPERF_PROVIDER_MEMFD] = &rkp_memfd_provider,
	[RDMAKPERF_PROVIDER_UDMABUF] = &rkp_udmabuf_provider,
	[RDMAKPERF_PROVIDER_CUDA] = &rkp_cuda_provider,
};

void rkp_find_providers(const struct rkp_spec *spec, struct rkp_caps *caps)
{
	if (!spec->no_gpu && rkp_has_cuda()) {
		caps->device_memory = RDMAKPERF_PROVIDER_CUDA;
		caps->shared_memory = RDMAKPERF_PROVIDER_CUDA;
		return;
	}
	/* A udmabuf is host memory, so a test of a GPU must not pass on it unasked. */
	caps->device_memory = spec->no_gpu && rkp_has_udmabuf() ? RDMAKPERF_PROVIDER_UDMABUF :
								  RDMAKPERF_PROVIDER_HOST;
	caps->shared_memory = RDMAKPERF_PROVIDER_MEMFD;
}

int rkp_memory_allocate(struct rkp_memory *memory, const struct rkp_caps *caps,
			enum rdmakperf_memory kind, u64 bytes)
{
	*memory = (struct rkp_memory){
		.provider = providers[rkp_provider_of(caps, kind)],
		.kind = kind,
		.bytes = ALIGN(bytes, rkp_page_size()),
		.dmabuf = -1,
	};
	return memory->provider ? memory->provider->allocate(memory) : -ENODEV;
}

void rkp_memory_free(struct rkp_memory *memory)
{
	if (!memory->provider)
		return;
	if (memory->dmabuf >= 0)
		close(memory->dmabuf);
	memory->provider->free(memory);
	memory->provider = NULL;
}

int rkp_memory_sample(struct rkp_memory *memory, const struct rkp_caps *caps)
{
	return rkp_memory_allocate(memory, caps, RDMAKPERF_MEMORY_DEVICE, 1) ?:
		       memory->provider->export(memory);
}
