// SPDX-License-Identifier: GPL-2.0
/* Latency buckets, and the exact sums beside them. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "engine/core/histogram.h"

static void small_samples_are_exact(struct kunit *test)
{
	for (u64 ns = 0; ns < 512; ns++)
		KUNIT_ASSERT_EQ(test, rkp_bucket_middle(rkp_bucket_of(ns)), ns);
}

/* Walk the buckets by their edges: they leave no gap, and keep the promised 0.2 %. */
static void buckets_tile_the_range(struct kunit *test)
{
	u64 low = 0;

	for (u32 bucket = 0; bucket < RKP_NR_BUCKETS; bucket++) {
		u64 width = low < 512 ? 1 : rounddown_pow_of_two(low >> 8);
		u64 middle = rkp_bucket_middle(bucket);

		KUNIT_ASSERT_EQ(test, rkp_bucket_of(low), bucket);
		KUNIT_ASSERT_EQ(test, rkp_bucket_of(low + width - 1), bucket);
		KUNIT_ASSERT_EQ(test, middle, low + width / 2);
		KUNIT_ASSERT_LE(test, (middle - low) * 500, low);
		low += width;
	}
	KUNIT_EXPECT_EQ(test, low, BIT_ULL(RKP_SAMPLE_BITS));
}

static void huge_samples_share_the_last_bucket(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, rkp_bucket_of(BIT_ULL(RKP_SAMPLE_BITS)), RKP_NR_BUCKETS - 1);
	KUNIT_EXPECT_EQ(test, rkp_bucket_of(U64_MAX), RKP_NR_BUCKETS - 1);
}

static void extremes_and_sums(struct kunit *test)
{
	static const u64 samples[] = { 1001, 70001, 999, 1001 };
	struct rkp_histogram *histogram = test->priv;
	struct rkp_counters counters = {};

	for (int i = 0; i < ARRAY_SIZE(samples); i++)
		rkp_histogram_add(histogram, &counters, samples[i]);
	KUNIT_EXPECT_EQ(test, counters.samples, 4);
	KUNIT_EXPECT_EQ(test, counters.min_ns, 999);
	KUNIT_EXPECT_EQ(test, counters.max_ns, 70001);
	KUNIT_EXPECT_EQ(test, counters.sum_ns, 73002);
	KUNIT_EXPECT_EQ(test, histogram->counts[rkp_bucket_of(1001)], 2);

	/* A coarse clock gives samples of 0, which must not read as "none yet". */
	rkp_histogram_add(histogram, &counters, 0);
	rkp_histogram_add(histogram, &counters, 5);
	KUNIT_EXPECT_EQ(test, counters.min_ns, 0);
}

/* Against the compiler's own wide arithmetic, on samples of every width. */
static void squares_have_128_bits(struct kunit *test)
{
	struct rkp_counters counters = {};
	struct rnd_state random;
	u128 sum = 0;

	prandom_seed_state(&random, 1);
	for (int i = 0; i < 4000; i++) {
		u64 ns = U64_MAX;

		if (i >= RKP_SAMPLE_BITS)
			prandom_bytes_state(&random, &ns, sizeof(ns));
		ns >>= 63 - i % RKP_SAMPLE_BITS;
		rkp_histogram_add(test->priv, &counters, ns);
		sum += (u128)ns * ns;
		KUNIT_ASSERT_EQ(test, counters.squares_low, (u64)sum);
		KUNIT_ASSERT_EQ(test, counters.squares_high, (u64)(sum >> 64));
	}
}

static int allocate(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct rkp_histogram), GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static struct kunit_case cases[] = { KUNIT_CASE(small_samples_are_exact),
				     KUNIT_CASE(buckets_tile_the_range),
				     KUNIT_CASE(huge_samples_share_the_last_bucket),
				     KUNIT_CASE(extremes_and_sums),
				     KUNIT_CASE(squares_have_128_bits),
				     {} };

static struct kunit_suite suite = { .name = "rkp_histogram",
				    .init = allocate,
				    .test_cases = cases };

kunit_test_suite(suite);
