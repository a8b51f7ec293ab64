/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The memory of a job in user space: host pages, and allocators of device and shared memory. */
#ifndef RKP_BACKENDS_MEMORY_MEMORY_H
#define RKP_BACKENDS_MEMORY_MEMORY_H

#include "engine/spec/setup.h"
#include "util.h"

#define RKP_DEVICE_MEMORY_HINT                                                \
	"a udmabuf is limited to udmabuf.size_limit_mb (64 MiB by default), " \
	"and a GPU to its free memory"

/* Zeroed host memory, with the page size and NUMA node that the module would choose. */
struct rkp_pages {
	void *cpu;
	u32 page_size;
	void *mapping;
	size_t mapping_size;
};

int rkp_pages_alloc(struct rkp_pages *pages, u64 bytes, const char *device);
void rkp_pages_free(struct rkp_pages *pages);

/* Zeroed device or shared memory. One thread allocates, uses and frees it. */
struct rkp_memory {
	const struct rkp_allocator *allocator;
	enum rdmakperf_memory kind;
	const struct rkp_place *place; /* only until alloc() returns */
	size_t bytes;
	u64 address; /* in a GPU's address space, or 0 */
	void *mapping; /* private to the allocator, except for a memfd */
	int dmabuf; /* -1 until it is exported */
	bool cpu_access; /* a udmabuf is synchronized for the CPU */
	struct rkp_gpu_memory *gpu;
};

/* The calls return 0 or a negative errno. free() follows alloc(), even after an error. */
struct rkp_allocator {
	int (*alloc)(struct rkp_memory *memory);
	int (*export)(struct rkp_memory *memory);
	int (*copy)(struct rkp_memory *memory, u64 offset, void *host, u32 length, bool to_device);
	int (*flush)(struct rkp_memory *memory); /* completes the copies */
	void (*free)(struct rkp_memory *memory);
};

extern const struct rkp_allocator rkp_cuda_allocator;

static inline bool rkp_memory_needs_allocator(enum rdmakperf_memory kind)
{
	return kind == RDMAKPERF_MEMORY_DEVICE || kind == RDMAKPERF_MEMORY_SHARED;
}

static inline bool rkp_spec_needs_allocator(const struct rkp_spec *spec)
{
	return rkp_memory_needs_allocator(spec->mem.sendmem) ||
	       rkp_memory_needs_allocator(spec->mem.recvmem);
}

/* Names the allocators in @caps. It may start CUDA, so call it only if @spec needs one. */
void rkp_allocators_probe(const struct rkp_spec *spec, struct rkp_caps *caps);

/* This uses the allocator that @caps names. rkp_memory_free() follows, even after an error. */
int rkp_memory_alloc(struct rkp_memory *memory, const struct rkp_place *place,
		     const struct rkp_caps *caps, enum rdmakperf_memory kind, u64 bytes);
void rkp_memory_free(struct rkp_memory *memory);

/* pci.c */

/* Accepts the forms of lspci and nvidia-smi, and writes that of sysfs to @address. */
bool rkp_pci_parse(const char *text, char *address);
/* Returns the index of the one of @addresses that is nearest to an RDMA device in @sysfs. */
unsigned int rkp_pci_nearest(const char *sysfs, const char *device,
			     char addresses[][RKP_BUS_ADDRESS_SIZE], unsigned int count);

/* cuda.c */

bool rkp_cuda_available(void);
/*
 * Copies to @bus_address that of the GPU which @place means, or "" if there is none. It fails if
 * CUDA is installed but does not start, or if @place names a GPU that does not exist.
 */
int rkp_cuda_choose(const struct rkp_place *place, char *bus_address, struct rkp_err *err);
/* Appends the name of CUDA's last error, if there was one. */
void rkp_cuda_append_error(struct rkp_err *err);

#endif /* RKP_BACKENDS_MEMORY_MEMORY_H */
