// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The memory of the first visible NVIDIA GPU, through the driver's library, if there is one. */
#include <dlfcn.h>

#include "backends/memory/memory.h"

#define CUDA_ERROR_OUT_OF_MEMORY 2
#define CUDA_ERROR_NO_DEVICE 100
#define CU_MEM_ATTACH_GLOBAL 1
#define CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD 1

/* Smaller allocations may share a page of the GPU's, and so cannot be exported alone. */
#define GPU_PAGE (2ULL * SZ_1M)

/* A call costs microseconds, so the small pieces of a datatype go through a window. */
#define WINDOW_BYTES SZ_64K
#define SMALL_COPY 4096

static struct {
	int (*get_error_name)(int result, const char **name);
	int (*init)(unsigned int flags);
	int (*get_device)(int *device, int ordinal);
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

static void *context;
static struct rkp_err load_problem; /* why a driver that is there gives no context */
static int last_error; /* of any thread's allocation or copy */

struct gpu_memory {
	u64 address;
	u64 size;
	u64 start; /* of the window, which holds @held bytes */
	u32 held;
	u32 dirty_from;
	u32 dirty_to;
	u64 copies; /* since the last flush */
	bool unsettled; /* a copy to the GPU may still be on its way */
	u8 window[WINDOW_BYTES];
};

/* Returns the name of a call that @library lacks, or NULL. */
static const char *find_calls(void *library)
{
	const struct {
		const char *name;
		void *call;
	} calls[] = {
		{ "cuGetErrorName", &cuda.get_error_name },
		{ "cuInit", &cuda.init },
		{ "cuDeviceGet", &cuda.get_device },
		{ "cuDevicePrimaryCtxRetain", &cuda.retain_context },
		{ "cuCtxSetCurrent", &cuda.set_context },
		{ "cuCtxSynchronize", &cuda.synchronize },
		{ "cuMemAlloc_v2", &cuda.alloc },
		{ "cuMemAllocManaged", &cuda.alloc_managed },
		{ "cuMemFree_v2", &cuda.free },
		{ "cuMemsetD8_v2", &cuda.set },
		{ "cuMemcpyHtoD_v2", &cuda.copy_in },
		{ "cuMemcpyDtoH_v2", &cuda.copy_out },
		{ "cuMemGetHandleForAddressRange", &cuda.export },
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		void *symbol = dlsym(library, calls[i].name);

		if (!symbol && calls[i].call != &cuda.export &&
		    calls[i].call != &cuda.get_error_name)
			return calls[i].name;
		memcpy(calls[i].call, &symbol, sizeof(symbol));
	}
	return NULL;
}

static void add_error_name(struct rkp_err *err, int result)
{
	const char *name;

	if (cuda.get_error_name && !cuda.get_error_name(result, &name))
		rkp_err_append(err, "%s (%d)", name, result);
	else
		rkp_err_append(err, "CUDA error %d", result);
}

/* That there is no GPU is an answer, and no error. */
static bool succeeded(const char *call, int result)
{
	if (result && result != CUDA_ERROR_NO_DEVICE) {
		rkp_err_set(&load_problem, RKP_ERROR, "%s() failed with ", call);
		add_error_name(&load_problem, result);
	}
	return !result;
}

static void load(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
	const char *lacking;
	void *primary;
	int device;

	if (!library)
		return;
	lacking = find_calls(library);
	if (lacking) {
		rkp_err_set(&load_problem, RKP_ERROR, "libcuda.so.1 has no %s()", lacking);
		return;
	}
	if (succeeded("cuInit", cuda.init(0)) &&
	    succeeded("cuDeviceGet", cuda.get_device(&device, 0)) &&
	    succeeded("cuDevicePrimaryCtxRetain", cuda.retain_context(&primary, device)))
		context = primary;
}

bool rkp_cuda_available(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return context;
}

int rkp_cuda_check(const struct rkp_spec *spec, struct rkp_err *err)
{
	if (spec->user.no_gpu || rkp_cuda_available() || !load_problem.outcome)
		return 0;
	*err = load_problem;
	return rkp_err_append(err, "; check the GPU's driver, or do without it with --no-gpu");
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

static int allocate(struct rkp_memory *memory)
{
	struct gpu_memory *gpu = calloc(1, sizeof(*gpu));
	int ret;

	if (!gpu)
		return -ENOMEM;
	memory->state = gpu;
	gpu->size = ALIGN(memory->bytes, GPU_PAGE);
	ret = cuda.set_context(context);
	if (!ret && memory->kind == RDMAKPERF_MEMORY_SHARED)
		ret = cuda.alloc_managed(&gpu->address, gpu->size, CU_MEM_ATTACH_GLOBAL);
	else if (!ret)
		ret = cuda.alloc(&gpu->address, gpu->size);
	ret = ret ?: cuda.set(gpu->address, 0, gpu->size);
	return to_errno(ret ?: cuda.synchronize());
}

static int export(struct rkp_memory *memory)
{
	const struct gpu_memory *gpu = memory->state;
	int fd, ret;

	if (!cuda.export)
		return -EOPNOTSUPP;
	ret = cuda.export(&fd, gpu->address, gpu->size, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0);
	if (!ret)
		memory->dmabuf = fd;
	return to_errno(ret);
}

/* Only what lies between the pieces is written back: the NIC may be writing the rest. */
static int close_window(struct gpu_memory *gpu)
{
	u32 from = gpu->dirty_from, to = gpu->dirty_to;

	gpu->held = 0;
	gpu->dirty_from = WINDOW_BYTES;
	gpu->dirty_to = 0;
	return from < to ? cuda.copy_in(gpu->address + gpu->start + from, gpu->window + from,
					to - from) :
			   0;
}

static int open_window(struct gpu_memory *gpu, u64 offset, u32 length)
{
	int ret;

	if (offset >= gpu->start && offset + length <= gpu->start + gpu->held)
		return 0;
	ret = close_window(gpu);
	/* Half of it on either side, as a layout may run backwards. */
	gpu->start = offset - min(offset, WINDOW_BYTES / 2);
	gpu->held = min(gpu->size - gpu->start, WINDOW_BYTES);
	return ret ?: cuda.copy_out(gpu->window, gpu->address + gpu->start, gpu->held);
}

static int copy_small(struct gpu_memory *gpu, u64 offset, void *host, u32 length, bool inwards)
{
	int ret = open_window(gpu, offset, length);
	u32 at = offset - gpu->start;

	if (ret)
		return ret;
	memcpy(inwards ? gpu->window + at : host, inwards ? host : gpu->window + at, length);
	if (inwards) {
		gpu->dirty_from = min(gpu->dirty_from, at);
		gpu->dirty_to = max(gpu->dirty_to, at + length);
	}
	return 0;
}

static int copy(struct rkp_memory *memory, u64 offset, void *host, u32 length, bool inwards)
{
	struct gpu_memory *gpu = memory->state;
	u64 address = gpu->address + offset;
	/* A message in one piece is one call of its own size, as in an application. */
	bool windowed = gpu->copies++ && length < SMALL_COPY;

	gpu->unsettled |= inwards;
	if (windowed)
		return to_errno(copy_small(gpu, offset, host, length, inwards));
	return to_errno(close_window(gpu) ?:
				inwards	  ? cuda.copy_in(address, host, length) :
					    cuda.copy_out(host, address, length));
}

/* A copy from pageable memory returns before the GPU has the bytes. */
static int flush(struct rkp_memory *memory)
{
	struct gpu_memory *gpu = memory->state;
	int ret = close_window(gpu) ?: gpu->unsettled ? cuda.synchronize() : 0;

	gpu->copies = 0;
	gpu->unsettled = false;
	return to_errno(ret);
}

static void release(struct rkp_memory *memory)
{
	struct gpu_memory *gpu = memory->state;

	if (gpu && gpu->address)
		cuda.free(gpu->address);
	free(gpu);
}

const struct rkp_allocator rkp_cuda_allocator = { allocate, export, copy, flush, release };
