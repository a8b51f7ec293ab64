// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The CUDA allocator, on whichever libcuda.so.1 is found: the model, or that of a real GPU. */
#include "backends/memory/memory.h"
#include "../../unit/unit.h"

#define BYTES (3 * SZ_1M + 1)

static const struct rkp_place nearest;
static struct rkp_caps caps;

static int find_cuda(void **state)
{
	rkp_allocators_probe(&(struct rkp_spec){}, &caps);
	if (caps.device_memory == RDMAKPERF_PROVIDER_CUDA)
		return 0;
	print_error("there is no libcuda.so.1, or no GPU\n");
	return -1;
}

static void a_gpu_is_named_by_index_or_bus_address(void **state)
{
	struct rkp_place place = { .gpu = "0" };
	char first[RKP_BUS_ADDRESS_SIZE], again[RKP_BUS_ADDRESS_SIZE];
	struct rkp_err err = {};

	assert_int_equal(rkp_cuda_choose(&place, first, &err), 0);
	print_message("GPU 0 is %s\n", first);
	assert_true(rkp_pci_parse(first, place.gpu));
	assert_int_equal(rkp_cuda_choose(&place, again, &err), 0);
	assert_string_equal(again, first);

	place = (struct rkp_place){ .gpu = "99" };
	assert_int_equal(rkp_cuda_choose(&place, again, &err), -EOPNOTSUPP);
	assert_non_null(strstr(err.text, first));
}

/* Small copies go through a cache, so this mixes them with large ones and with flushes. */
static void check_copies(enum rdmakperf_memory kind)
{
	static u8 expected[BYTES], actual[BYTES];
	struct random random = random_seeded(kind);
	struct rkp_memory memory;

	memset(expected, 0, BYTES);
	assert_int_equal(rkp_memory_alloc(&memory, &nearest, &caps, kind, BYTES), 0);
	for (u32 i = 0, offset = 0; i < 3000; i++) {
		u32 length = 1 + random_bits(&random, 14);
		bool write = one_in(&random, 2);

		offset = (offset + random_bits(&random, 21)) % (BYTES - length + 1);
		for (u32 at = 0; write && at < length; at++)
			expected[offset + at] = random_u64(&random);
		assert_int_equal(memory.allocator->copy(&memory, offset,
							write ? expected + offset : actual, length,
							write),
				 0);
		if (!write)
			assert_memory_equal(actual, expected + offset, length);
		if (one_in(&random, 50))
			assert_int_equal(memory.allocator->flush(&memory), 0);
	}
	assert_int_equal(memory.allocator->flush(&memory), 0);
	assert_int_equal(memory.allocator->copy(&memory, 0, actual, BYTES, false), 0);
	assert_memory_equal(actual, expected, BYTES);
	rkp_memory_free(&memory);
}

/* The second allocation may get the memory of the first, and must be zeroed too. */
static void device_memory_keeps_what_is_copied(void **state)
{
	check_copies(RDMAKPERF_MEMORY_DEVICE);
	check_copies(RDMAKPERF_MEMORY_DEVICE);
}

static void managed_memory_keeps_what_is_copied(void **state)
{
	check_copies(RDMAKPERF_MEMORY_SHARED);
}

static void *allocate_and_free(void *result)
{
	struct rkp_memory memory;

	*(int *)result = rkp_memory_alloc(&memory, &nearest, &caps, RDMAKPERF_MEMORY_DEVICE, 1);
	rkp_memory_free(&memory);
	return NULL;
}

static void each_thread_gets_a_context(void **state)
{
	pthread_t threads[4];
	int results[ARRAY_SIZE(threads)];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, allocate_and_free, &results[i]),
				 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		pthread_join(threads[i], NULL);
		assert_int_equal(results[i], 0);
	}
}

static void too_much_memory_is_refused_by_name(void **state)
{
	struct rkp_memory memory;
	struct rkp_err err = {};

	assert_int_equal(rkp_memory_alloc(&memory, &nearest, &caps, RDMAKPERF_MEMORY_DEVICE,
					  BIT_ULL(50)),
			 -ENOMEM);
	rkp_memory_free(&memory);
	rkp_cuda_append_error(&err);
	assert_non_null(strstr(err.text, "CUDA_ERROR_OUT_OF_MEMORY"));
}

/* Whether a GPU can export one depends on its kernel module, so this says which it was. */
static void an_export_gives_a_whole_dma_buf_or_none(void **state)
{
	struct rkp_memory memory;
	struct rkp_err err = {};

	assert_int_equal(rkp_memory_alloc(&memory, &nearest, &caps, RDMAKPERF_MEMORY_DEVICE, BYTES),
			 0);
	if (memory.allocator->export(&memory)) {
		rkp_cuda_append_error(&err);
		print_message("no dma-buf was exported%s\n", err.text);
		assert_int_equal(memory.dmabuf, -1);
	} else {
		print_message("a dma-buf was exported\n");
		assert_true(lseek(memory.dmabuf, 0, SEEK_END) >= BYTES);
	}
	rkp_memory_free(&memory);
}

int main(void)
{
	static const unit_test tests[] = {
		cmocka_unit_test(a_gpu_is_named_by_index_or_bus_address),
		cmocka_unit_test(device_memory_keeps_what_is_copied),
		cmocka_unit_test(managed_memory_keeps_what_is_copied),
		cmocka_unit_test(each_thread_gets_a_context),
		cmocka_unit_test(an_export_gives_a_whole_dma_buf_or_none),
		cmocka_unit_test(too_much_memory_is_refused_by_name),
	};

	return !!cmocka_run_group_tests(tests, find_cuda, NULL);
}
