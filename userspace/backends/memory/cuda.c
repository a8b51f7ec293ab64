// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An allocator for NVIDIA GPUs. It loads libcuda at run time. */
#include <dlfcn.h>
#include <stdio.h>

#include "backends/memory/memory.h"

#define CUDA_ERROR_OUT_OF_MEMORY 2
#define CUDA_ERROR_NO_DEVICE 100
#define CU_MEM_ATTACH_GLOBAL 1
#define CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD 1

#define MAX_GPUS 64

/* Smaller allocations may share a GPU page, and so cannot be exported alone. */
#define GPU_PAGE (2ULL * SZ_1M)

/* A call costs microseconds, so the small pieces of a datatype go through a cache. */
#define CACHE_BYTES SZ_64K
#define SMALL_COPY 4096

static struct {
	int (*get_error_name)(int result, const char **name);
	int (*init)(unsigned int flags);
	int (*get_count)(int *count);
	int (*get_device)(int *device, int ordinal);
	int (*get_bus_id)(char *text, int size, int device);
	int (*retain_context)(void **context, int device);
	int (*set_context)(void *context);
	int (*synchronize)(void);
	int (*alloc)(u64 *address, size_t bytes);
	int (*alloc_managed)(u64 *address, size_t bytes, unsigned int flags);
	int (*free)(u64 address);
	int (*set)(u64 address, u8 value, size_t bytes);
	int (*copy_in)(u64 address, const void *from, size_t bytes);
	int (*copy_out)(void *to, u64 address, size_t bytes);
	int (*export)(void *handle, u64 address, size_t bytes, int type, u64 flags); /* from 11.7 */
} cuda;

static const struct {
	const char *name;
	void *call;
	bool optional;
} symbols[] = {
	{ "cuGetErrorName", &cuda.get_error_name, true },
	{ "cuInit", &cuda.init, false },
	{ "cuDeviceGetCount", &cuda.get_count, false },
	{ "cuDeviceGet", &cuda.get_device, false },
	{ "cuDeviceGetPCIBusId", &cuda.get_bus_id, false },
	{ "cuDevicePrimaryCtxRetain", &cuda.retain_context, false },
	{ "cuCtxSetCurrent", &cuda.set_context, false },
	{ "cuCtxSynchronize", &cuda.synchronize, false },
	{ "cuMemAlloc_v2", &cuda.alloc, false },
	{ "cuMemAllocManaged", &cuda.alloc_managed, false },
	{ "cuMemFree_v2", &cuda.free, false },
	{ "cuMemsetD8_v2", &cuda.set, false },
	{ "cuMemcpyHtoD_v2", &cuda.copy_in, false },
	{ "cuMemcpyDtoH_v2", &cuda.copy_out, false },
	{ "cuMemGetHandleForAddressRange", &cuda.export, true },
};

/* These are in CUDA's order, and are constant once the library is loaded. */
static char bus_addresses[MAX_GPUS][RKP_BUS_ADDRESS_SIZE];
static int devices[MAX_GPUS];
static unsigned int nr_gpus;
static struct rkp_err load_err; /* why an installed driver gave no GPU */

static int last_error; /* of any thread's allocation or copy */

struct rkp_gpu_memory {
	void *context;
	u64 address;
	u64 size;
	u64 start; /* the offset of @cache, which holds @cached bytes */
	u32 cached;
	u32 dirty_from;
	u32 dirty_to;
	u64 copies; /* since the last flush */
	bool needs_sync; /* a copy to the GPU may still be in flight */
	u8 cache[CACHE_BYTES];
};

static void add_error_name(struct rkp_err *err, int result)
{
	const char *name;

	if (cuda.get_error_name && !cuda.get_error_name(result, &name))
		rkp_err_append(err, "%s (%d)", name, result);
	else
		rkp_err_append(err, "CUDA error %d", result);
}

/* A host without a GPU is not an error. */
static bool succeeded(const char *call, int result)
{
	if (result && result != CUDA_ERROR_NO_DEVICE) {
		rkp_err_set(&load_err, RKP_ERROR, "%s() failed with ", call);
		add_error_name(&load_err, result);
	}
	return !result;
}

static void load(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
	char bus_id[RKP_NAME_SIZE];
	int count;

	if (!library)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		void *symbol = dlsym(library, symbols[i].name);

		if (!symbol && !symbols[i].optional) {
			rkp_err_set(&load_err, RKP_ERROR, "libcuda.so.1 has no %s()",
				    symbols[i].name);
			return;
		}
		memcpy(symbols[i].call, &symbol, sizeof(symbol));
	}
	if (!succeeded("cuInit", cuda.init(0)) ||
	    !succeeded("cuDeviceGetCount", cuda.get_count(&count)))
		return;
	count = min(count, MAX_GPUS);
	for (int i = 0; i < count; i++) {
		if (!succeeded("cuDeviceGet", cuda.get_device(&devices[i], i)) ||
		    !succeeded("cuDeviceGetPCIBusId",
			       cuda.get_bus_id(bus_id, sizeof(bus_id), devices[i])))
			return;
		rkp_pci_parse(bus_id, bus_addresses[i]);
	}
	nr_gpus = count;
}

bool rkp_cuda_available(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return nr_gpus;
}

/* Returns the index of the GPU that @place means, or -ENODEV. */
static int find_gpu(const struct rkp_place *place)
{
	char index[RKP_BUS_ADDRESS_SIZE];

	if (!*place->gpu && nr_gpus)
		return (int)rkp_pci_nearest("/sys", place->device, bus_addresses, nr_gpus);
	for (unsigned int i = 0; i < nr_gpus; i++) {
		snprintf(index, sizeof(index), "%u", i);
		if (!strcmp(place->gpu, index) || !strcmp(place->gpu, bus_addresses[i]))
			return (int)i;
	}
	return -ENODEV;
}

int rkp_cuda_choose(const struct rkp_place *place, char *bus_address, struct rkp_err *err)
{
	int index, ret;

	if (!rkp_cuda_available() && load_err.outcome) {
		*err = load_err;
		return rkp_err_append(err, "; check the GPU's driver, or use --no-gpu");
	}
	index = find_gpu(place);
	rkp_copy_printable(bus_address, RKP_BUS_ADDRESS_SIZE,
			   index < 0 ? "" : bus_addresses[index]);
	if (index >= 0 || !*place->gpu)
		return 0;

	ret = rkp_err_set(err, RKP_UNSUPPORTED, "there is no GPU %s; CUDA sees%s", place->gpu,
			  nr_gpus ? "" : " none");
	for (unsigned int i = 0; i < nr_gpus; i++)
		rkp_err_append(err, "%s %u (%s)", i ? "," : "", i, bus_addresses[i]);
	return ret;
}

void rkp_cuda_append_error(struct rkp_err *err)
{
	int result = READ_ONCE(last_error);

	if (!result)
		return;
	rkp_err_append(err, "; CUDA last failed with ");
	add_error_name(err, result);
}

static int to_errno(int result)
{
	if (!result)
		return 0;
	WRITE_ONCE(last_error, result);
	return result == CUDA_ERROR_OUT_OF_MEMORY ? -ENOMEM : -EIO;
}

/*
 * A context takes hundreds of megabytes and as many milliseconds, so only a GPU that is used gets
 * one, and it is never released.
 */
static int cuda_alloc(struct rkp_memory *memory)
{
	int index = find_gpu(memory->place), ret;
	struct rkp_gpu_memory *gpu;

	if (index < 0)
		return index;
	gpu = calloc(1, sizeof(*gpu));
	if (!gpu)
		return -ENOMEM;
	memory->gpu = gpu;
	gpu->size = ALIGN(memory->bytes, GPU_PAGE);
	ret = cuda.retain_context(&gpu->context, devices[index]);
	if (ret)
		return to_errno(ret);
	ret = cuda.set_context(gpu->context);
	if (ret)
		return to_errno(ret);
	if (memory->kind == RDMAKPERF_MEMORY_SHARED)
		ret = cuda.alloc_managed(&gpu->address, gpu->size, CU_MEM_ATTACH_GLOBAL);
	else
		ret = cuda.alloc(&gpu->address, gpu->size);
	if (ret)
		return to_errno(ret);
	memory->address = gpu->address;
	ret = cuda.set(gpu->address, 0, gpu->size);
	if (ret)
		return to_errno(ret);
	return to_errno(cuda.synchronize());
}

static int cuda_export(struct rkp_memory *memory)
{
	const struct rkp_gpu_memory *gpu = memory->gpu;
	int fd, ret;

	if (!cuda.export)
		return -EOPNOTSUPP;
	ret = cuda.export(&fd, gpu->address, gpu->size, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0);
	if (!ret)
		memory->dmabuf = fd;
	return to_errno(ret);
}

/* Empties the cache. Only the dirty range is written back, as the NIC may be writing the rest. */
static int flush_cache(struct rkp_gpu_memory *gpu)
{
	u32 from = gpu->dirty_from, to = gpu->dirty_to;

	gpu->cached = 0;
	gpu->dirty_from = CACHE_BYTES;
	gpu->dirty_to = 0;
	if (from >= to)
		return 0;
	return to_errno(
		cuda.copy_in(gpu->address + gpu->start + from, gpu->cache + from, to - from));
}

static int copy_cached(struct rkp_gpu_memory *gpu, u64 offset, void *host, u32 length,
		       bool to_device)
{
	u32 at;
	int ret;

	if (offset < gpu->start || offset + length > gpu->start + gpu->cached) {
		ret = flush_cache(gpu);
		if (ret)
			return ret;
		/* The cache is centred on @offset, because a datatype may run backwards. */
		gpu->start = offset - min(offset, CACHE_BYTES / 2);
		gpu->cached = min(gpu->size - gpu->start, CACHE_BYTES);
		ret = cuda.copy_out(gpu->cache, gpu->address + gpu->start, gpu->cached);
		if (ret)
			return to_errno(ret);
	}

	at = offset - gpu->start;
	if (to_device) {
		memcpy(gpu->cache + at, host, length);
		gpu->dirty_from = min(gpu->dirty_from, at);
		gpu->dirty_to = max(gpu->dirty_to, at + length);
	} else {
		memcpy(host, gpu->cache + at, length);
	}
	return 0;
}

static int cuda_copy(struct rkp_memory *memory, u64 offset, void *host, u32 length, bool to_device)
{
	struct rkp_gpu_memory *gpu = memory->gpu;
	int ret;

	if (to_device)
		gpu->needs_sync = true;
	/* A contiguous message is one call of its own size, as it would be in an application. */
	if (gpu->copies++ && length < SMALL_COPY)
		return copy_cached(gpu, offset, host, length, to_device);
	ret = flush_cache(gpu);
	if (ret)
		return ret;
	if (to_device)
		return to_errno(cuda.copy_in(gpu->address + offset, host, length));
	return to_errno(cuda.copy_out(host, gpu->address + offset, length));
}

static int cuda_flush(struct rkp_memory *memory)
{
	struct rkp_gpu_memory *gpu = memory->gpu;
	int ret = flush_cache(gpu);

	/* A copy from pageable memory returns before the GPU has the bytes. */
	if (!ret && gpu->needs_sync)
		ret = to_errno(cuda.synchronize());
	gpu->copies = 0;
	gpu->needs_sync = false;
	return ret;
}

static void cuda_free(struct rkp_memory *memory)
{
	struct rkp_gpu_memory *gpu = memory->gpu;

	if (gpu && gpu->address && !cuda.set_context(gpu->context))
		cuda.free(gpu->address);
	free(gpu);
}

const struct rkp_allocator rkp_cuda_allocator = {
	.alloc = cuda_alloc,
	.export = cuda_export,
	.copy = cuda_copy,
	.flush = cuda_flush,
	.free = cuda_free,
};
