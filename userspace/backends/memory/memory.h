/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Device and shared memory, and the providers that they come from. */
#ifndef RKP_BACKENDS_MEMORY_MEMORY_H
#define RKP_BACKENDS_MEMORY_MEMORY_H

#include "engine/spec/setup.h"
#include "util.h"

#define RKP_DEVICE_MEMORY_HINT \
	"a udmabuf has 64 MiB at most, unless udmabuf.size_limit_mb allows more, and a GPU what is free"

/* Zeroed. One thread allocates, uses and frees it. */
struct rkp_memory {
	const struct rkp_allocator *allocator;
	enum rdmakperf_memory kind;
	size_t bytes;
	void *mapping; /* only of a memfd may others than the provider use it */
	int dmabuf; /* -1 until it is exported */
	void *state; /* the provider's */
};

/* The calls return 0 or a negative errno. free() undoes however much allocate() did. */
struct rkp_allocator {
	int (*allocate)(struct rkp_memory *memory);
	int (*export)(struct rkp_memory *memory);
	int (*copy)(struct rkp_memory *memory, u64 offset, void *host, u32 length, bool inwards);
	int (*flush)(struct rkp_memory *memory);
	void (*free)(struct rkp_memory *memory);
};

extern const struct rkp_allocator rkp_memfd_allocator, rkp_udmabuf_allocator, rkp_cuda_allocator;

bool rkp_udmabuf_available(void);
bool rkp_cuda_available(void);

/* Fails if @spec may use a GPU, and CUDA is installed but does not start. */
int rkp_cuda_check(const struct rkp_spec *spec, struct rkp_err *err);
/* Adds the name of CUDA's last error to @err, if there was one. */
void rkp_cuda_append_error(struct rkp_err *err);

static inline bool rkp_memory_needs_allocator(enum rdmakperf_memory kind)
{
	return kind == RDMAKPERF_MEMORY_DEVICE || kind == RDMAKPERF_MEMORY_SHARED;
}

static inline bool rkp_spec_needs_allocator(const struct rkp_spec *spec)
{
	return rkp_memory_needs_allocator(spec->mem.sendmem) ||
	       rkp_memory_needs_allocator(spec->mem.recvmem);
}

/* Names the providers in @caps. It may wake a GPU, so it is only for specs that need one. */
void rkp_allocators_probe(const struct rkp_spec *spec, struct rkp_caps *caps);

/* From the provider that @caps names. rkp_memory_free() undoes it, however far it got. */
int rkp_memory_alloc(struct rkp_memory *memory, const struct rkp_caps *caps,
		     enum rdmakperf_memory kind, u64 bytes);
void rkp_memory_free(struct rkp_memory *memory);

/* A page of device memory as a dma-buf, to try an importer with. */
int rkp_memory_alloc_test_page(struct rkp_memory *memory, const struct rkp_caps *caps);

#endif /* RKP_BACKENDS_MEMORY_MEMORY_H */
