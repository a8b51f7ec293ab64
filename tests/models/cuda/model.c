// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A model of the few calls of libcuda that rdmakperf makes. It has two GPUs. The CPU cannot use
 * its addresses, each call needs a current context, and it exports no dma-buf.
 *
 *   CUDA_MODEL_COPIES=N   every copy after the Nth fails
 *   CUDA_MODEL_INIT=N     cuInit() returns N
 *   CUDA_MODEL_FULL=N     GPU N has no free memory
 *   CUDA_MODEL_PEERMEM=1  addresses are the CPU's, so that ibv_reg_mr() takes them
 */
#include <linux/types.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INVALID_VALUE 1
#define OUT_OF_MEMORY 2
#define INVALID_CONTEXT 201
#define SYSTEM_DRIVER_MISMATCH 803
#define UNKNOWN 999

#define NR_GPUS 2

/* As a rule, an address holds the allocation's number, from 1, in the bits above the offset. */
#define OFFSET_BITS 56
#define MAX_ALLOCATIONS 127

static struct allocation {
	char *bytes;
	size_t size;
	__u64 address;
} allocations[MAX_ALLOCATIONS + 1];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char contexts[NR_GPUS];
static __thread char *current;
static long copies;

static int report(const char *text, int result)
{
	fprintf(stderr, "cuda model: %s\n", text);
	return result;
}

static int check_context(void)
{
	return current ? 0 : report("no current context", INVALID_CONTEXT);
}

static struct allocation *find(__u64 address, size_t size)
{
	struct allocation *found = NULL;

	pthread_mutex_lock(&lock);
	for (struct allocation *a = allocations; a <= &allocations[MAX_ALLOCATIONS] && !found; a++)
		if (a->bytes && address >= a->address && address + size <= a->address + a->size)
			found = a;
	pthread_mutex_unlock(&lock);
	return found;
}

static int lookup(__u64 address, size_t size, char **bytes)
{
	const struct allocation *allocation = find(address, size);

	if (!allocation)
		return report("out of bounds", INVALID_VALUE);
	*bytes = allocation->bytes + (address - allocation->address);
	return check_context();
}

static int lookup_for_copy(__u64 address, size_t size, char **bytes)
{
	const char *limit = getenv("CUDA_MODEL_COPIES");
	int ret = lookup(address, size, bytes);

	if (ret)
		return ret;
	if (limit && __atomic_add_fetch(&copies, 1, __ATOMIC_RELAXED) > strtol(limit, NULL, 0))
		return UNKNOWN;
	return 0;
}

static int init(unsigned int flags)
{
	return flags ? INVALID_VALUE : (int)strtol(getenv("CUDA_MODEL_INIT") ?: "", NULL, 0);
}

static int get_error_name(int result, const char **name)
{
	*name = NULL;
	if (result == SYSTEM_DRIVER_MISMATCH)
		*name = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH";
	else if (result == OUT_OF_MEMORY)
		*name = "CUDA_ERROR_OUT_OF_MEMORY";
	else if (result == UNKNOWN)
		*name = "CUDA_ERROR_UNKNOWN";
	return *name ? 0 : INVALID_VALUE;
}

static int get_count(int *count)
{
	*count = NR_GPUS;
	return 0;
}

/* The real library writes capitals too. */
static int get_bus_id(char *text, int size, int device)
{
	snprintf(text, size, "0000:%cB:00.0", '1' + device);
	return 0;
}

static int get_device(int *device, int ordinal)
{
	*device = ordinal;
	return 0;
}

static int retain_context(void **context, int device)
{
	*context = &contexts[device];
	return 0;
}

static int set_context(void *context)
{
	current = context;
	return check_context();
}

static int allocate(__u64 *address, size_t size)
{
	const char *full = getenv("CUDA_MODEL_FULL");
	int ret = check_context();
	__u64 number = 1;
	char *bytes;

	if (ret)
		return ret;
	if (full && current - contexts == strtol(full, NULL, 0))
		return OUT_OF_MEMORY;
	bytes = malloc(size);
	if (!bytes)
		return OUT_OF_MEMORY;
	bytes[0] = 1; /* so that memory which was never set differs from zeroed memory */

	pthread_mutex_lock(&lock);
	while (number <= MAX_ALLOCATIONS && allocations[number].bytes)
		number++;
	*address = getenv("CUDA_MODEL_PEERMEM") ? (uintptr_t)bytes : number << OFFSET_BITS;
	if (number <= MAX_ALLOCATIONS)
		allocations[number] = (struct allocation){ bytes, size, *address };
	pthread_mutex_unlock(&lock);
	if (number <= MAX_ALLOCATIONS)
		return 0;
	free(bytes);
	return OUT_OF_MEMORY;
}

static int allocate_managed(__u64 *address, size_t size, unsigned int flags)
{
	return flags ? allocate(address, size) : report("no flags", INVALID_VALUE);
}

static int release(__u64 address)
{
	struct allocation *allocation = find(address, 1);

	if (!allocation)
		return report("not allocated", INVALID_VALUE);
	pthread_mutex_lock(&lock);
	free(allocation->bytes);
	allocation->bytes = NULL;
	pthread_mutex_unlock(&lock);
	return check_context();
}

static int set(__u64 address, unsigned char value, size_t size)
{
	char *bytes;
	int ret = lookup(address, size, &bytes);

	if (!ret)
		memset(bytes, value, size);
	return ret;
}

static int copy_in(__u64 address, const void *from, size_t size)
{
	char *bytes;
	int ret = lookup_for_copy(address, size, &bytes);

	if (!ret)
		memcpy(bytes, from, size);
	return ret;
}

static int copy_out(void *to, __u64 address, size_t size)
{
	char *bytes;
	int ret = lookup_for_copy(address, size, &bytes);

	if (!ret)
		memcpy(to, bytes, size);
	return ret;
}

__attribute__((destructor)) static void check_leaks(void)
{
	for (int i = 0; i <= MAX_ALLOCATIONS; i++)
		if (allocations[i].bytes)
			report("a leak", 0);
}

#define SAME_AS(function) __attribute__((alias(#function)))

typeof(get_error_name) cuGetErrorName SAME_AS(get_error_name);
typeof(init) cuInit SAME_AS(init);
typeof(get_count) cuDeviceGetCount SAME_AS(get_count);
typeof(get_bus_id) cuDeviceGetPCIBusId SAME_AS(get_bus_id);
typeof(get_device) cuDeviceGet SAME_AS(get_device);
typeof(retain_context) cuDevicePrimaryCtxRetain SAME_AS(retain_context);
typeof(set_context) cuCtxSetCurrent SAME_AS(set_context);
typeof(check_context) cuCtxSynchronize SAME_AS(check_context);
typeof(allocate) cuMemAlloc_v2 SAME_AS(allocate);
typeof(allocate_managed) cuMemAllocManaged SAME_AS(allocate_managed);
typeof(release) cuMemFree_v2 SAME_AS(release);
typeof(set) cuMemsetD8_v2 SAME_AS(set);
typeof(copy_in) cuMemcpyHtoD_v2 SAME_AS(copy_in);
typeof(copy_out) cuMemcpyDtoH_v2 SAME_AS(copy_out);
