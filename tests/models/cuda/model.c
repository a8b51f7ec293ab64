// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A model of the few calls of libcuda that rdmakperf makes. The CPU cannot use its
 * addresses, each call needs a current context, and it exports no dma-buf.
 * CUDA_MODEL_COPIES=N makes every copy after the Nth fail, and CUDA_MODEL_INIT=N makes
 * cuInit() return N.
 */
#include <linux/types.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INVALID_VALUE 1
#define OUT_OF_MEMORY 2
#define INVALID_CONTEXT 201
#define SYSTEM_DRIVER_MISMATCH 803
#define UNKNOWN 999

/* An address holds the allocation's number, from 1, in the bits above the offset. */
#define OFFSET_BITS 56
#define MAX_ALLOCATIONS 127

static struct allocation {
	char *bytes;
	size_t size;
} allocations[MAX_ALLOCATIONS + 1];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread bool has_context;
static long copies;

static int report(const char *text, int result)
{
	fprintf(stderr, "cuda model: %s\n", text);
	return result;
}

static int check_context(void)
{
	return has_context ? 0 : report("no current context", INVALID_CONTEXT);
}

static int lookup(__u64 address, size_t size, char **bytes)
{
	const struct allocation *allocation =
		&allocations[address >> OFFSET_BITS & MAX_ALLOCATIONS];
	__u64 offset = address & ((1ULL << OFFSET_BITS) - 1);

	if (!allocation->bytes || offset + size > allocation->size)
		return report("out of bounds", INVALID_VALUE);
	*bytes = allocation->bytes + offset;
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
	else if (result == UNKNOWN)
		*name = "CUDA_ERROR_UNKNOWN";
	return *name ? 0 : INVALID_VALUE;
}

static int get_device(int *device, int ordinal)
{
	*device = ordinal;
	return 0;
}

static int retain_context(void **context, int device)
{
	*context = allocations;
	return 0;
}

static int set_context(void *context)
{
	has_context = context == allocations;
	return check_context();
}

static int allocate(__u64 *address, size_t size)
{
	__u64 number = 1;
	int ret = OUT_OF_MEMORY;

	pthread_mutex_lock(&lock);
	while (number <= MAX_ALLOCATIONS && allocations[number].bytes)
		number++;
	if (number <= MAX_ALLOCATIONS) {
		allocations[number] = (struct allocation){ malloc(size), size };
		*address = number << OFFSET_BITS;
		ret = allocations[number].bytes ? check_context() : OUT_OF_MEMORY;
	}
	pthread_mutex_unlock(&lock);
	return ret;
}

static int allocate_managed(__u64 *address, size_t size, unsigned int flags)
{
	return flags ? allocate(address, size) : report("no flags", INVALID_VALUE);
}

static int release(__u64 address)
{
	char *bytes;
	int ret = lookup(address, 0, &bytes);

	if (ret)
		return ret;
	pthread_mutex_lock(&lock);
	allocations[address >> OFFSET_BITS].bytes = NULL;
	pthread_mutex_unlock(&lock);
	free(bytes);
	return 0;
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
