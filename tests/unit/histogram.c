// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Latency buckets, and the exact sums beside them. */
#include "engine/core/histogram.h"
#include "unit.h"

static struct rkp_histogram histogram;

static void small_samples_are_exact(void **state)
{
	for (u64 ns = 0; ns < 512; ns++)
		assert_int_equal(rkp_bucket_middle(rkp_bucket_of(ns)), ns);
}

/* The buckets leave no gap, and keep the promised 0.2 %. */
static void buckets_tile_the_range(void **state)
{
	u64 low = 0;

	for (u32 bucket = 0; bucket < RKP_NR_BUCKETS; bucket++) {
		u64 width = low < 512 ? 1 : BIT_ULL(fls64(low >> 8) - 1);
		u64 middle = rkp_bucket_middle(bucket);

		assert_int_equal(rkp_bucket_of(low), bucket);
		assert_int_equal(rkp_bucket_of(low + width - 1), bucket);
		assert_int_equal(middle, low + width / 2);
		assert_true((middle - low) * 500 <= low);
		low += width;
	}
	assert_int_equal(low, BIT_ULL(RKP_SAMPLE_BITS));
}

static void huge_samples_share_the_last_bucket(void **state)
{
	assert_int_equal(rkp_bucket_of(BIT_ULL(RKP_SAMPLE_BITS)), RKP_NR_BUCKETS - 1);
	assert_int_equal(rkp_bucket_of(U64_MAX), RKP_NR_BUCKETS - 1);
}

static void extremes_and_sums(void **state)
{
	static const u64 samples[] = { 1001, 70001, 999, 1001 };
	struct rkp_counters counters = {};

	memset(&histogram, 0, sizeof(histogram));
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		rkp_histogram_add(&histogram, &counters, samples[i]);
	assert_int_equal(counters.samples, 4);
	assert_int_equal(counters.min_ns, 999);
	assert_int_equal(counters.max_ns, 70001);
	assert_int_equal(counters.sum_ns, 73002);
	assert_int_equal(histogram.counts[rkp_bucket_of(1001)], 2);

	/* A coarse clock gives samples of 0, which must not read as "none yet". */
	rkp_histogram_add(&histogram, &counters, 0);
	rkp_histogram_add(&histogram, &counters, 5);
	assert_int_equal(counters.min_ns, 0);
}

/* The model is the compiler's own wide arithmetic, on samples of every width. */
static void squares_have_128_bits(void **state)
{
	struct rkp_counters counters = {};
	struct random random = random_seeded(1);
	__uint128_t sum = 0;

	for (int i = 0; i < 4000; i++) {
		u64 ns = U64_MAX;

		if (i >= RKP_SAMPLE_BITS)
			ns = random_u64(&random);
		ns >>= 63 - i % RKP_SAMPLE_BITS;
		rkp_histogram_add(&histogram, &counters, ns);
		sum += (__uint128_t)ns * ns;
		assert_int_equal(counters.squares_low, (u64)sum);
		assert_int_equal(counters.squares_high, (u64)(sum >> 64));
	}
}

static const unit_test tests[] = {
	cmocka_unit_test(small_samples_are_exact),
	cmocka_unit_test(buckets_tile_the_range),
	cmocka_unit_test(huge_samples_share_the_last_bucket),
	cmocka_unit_test(extremes_and_sums),
	cmocka_unit_test(squares_have_128_bits),
};

TOPIC("histogram", tests)
