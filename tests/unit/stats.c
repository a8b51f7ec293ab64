// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks the statistics against exact values. */
#include "report/document.h"
#include "unit.h"

#define MAX_SAMPLES 4000
#define MAX_RATIOS 128
#define MINUTE_NS (60 * NSEC_PER_SEC)

static struct rkp_histogram histogram;
static struct rkp_counters counters;
static u64 samples[MAX_SAMPLES];

static void reset(void)
{
	memset(&histogram, 0, sizeof(histogram));
	counters = (struct rkp_counters){};
}

static int cmp_u64(const void *a, const void *b)
{
	u64 left = *(const u64 *)a, right = *(const u64 *)b;

	if (left == right)
		return 0;
	return left < right ? -1 : 1;
}

/* The samples have a floor of nanoseconds to minutes and a tail of any length, and are sorted. */
static size_t take_samples(struct random *random)
{
	size_t count = 1 + random_below(random, one_in(random, 4) ? 10 : MAX_SAMPLES);
	u64 floor = 1 + random_bits(random, 38);
	unsigned int spread = 1 + random_below(random, 38);

	reset();
	for (size_t i = 0; i < count; i++) {
		samples[i] = floor + random_bits(random, spread);
		rkp_histogram_add(&histogram, &counters, samples[i]);
	}
	qsort(samples, count, sizeof(*samples), cmp_u64);
	return count;
}

static void percentiles_are_within_a_fifth_of_a_percent(void **state)
{
	static const unsigned int per_milles[] = { 1, 500, 900, 990, 999, 1000 };
	struct random random = random_seeded(7);

	for (int trial = 0; trial < 300; trial++) {
		size_t count = take_samples(&random);

		for (size_t i = 0; i < ARRAY_SIZE(per_milles); i++) {
			double value = rkp_percentile(&histogram, &counters, per_milles[i]);
			size_t rank = (count * per_milles[i] + 999) / 1000;

			assert_near(value, samples[rank - 1], 0.002);
			assert_true(value >= (double)samples[0] &&
				    value <= (double)samples[count - 1]);
		}
		assert_int_equal(counters.min_ns, samples[0]);
		assert_int_equal(counters.max_ns, samples[count - 1]);
	}
}

static void mean_and_deviation_are_exact(void **state)
{
	struct random random = random_seeded(8);

	for (int trial = 0; trial < 300; trial++) {
		long double excess = 0, squares = 0;
		size_t count = take_samples(&random);

		/* The sums are taken above the least sample, so that no digit cancels. */
		for (size_t i = 0; i < count; i++)
			excess += samples[i] - samples[0];
		excess /= count;
		for (size_t i = 0; i < count; i++)
			squares += powl(samples[i] - samples[0] - excess, 2);
		assert_near(rkp_mean(&counters), samples[0] + excess, ROUNDING);
		assert_near(rkp_stdev(&counters), sqrtl(squares / count), ROUNDING);
	}
}

static void equal_samples_do_not_deviate(void **state)
{
	reset();
	for (int i = 0; i < 1001; i++)
		rkp_histogram_add(&histogram, &counters, 5 * MINUTE_NS + 7);
	assert_near(rkp_stdev(&counters), 0, 0);
	assert_near(rkp_percentile(&histogram, &counters, 500), 5 * MINUTE_NS + 7, 0);
}

static void a_percentile_of_very_many_samples_is_found(void **state)
{
	reset();
	counters = (struct rkp_counters){ .samples = BIT_ULL(60), .min_ns = 1, .max_ns = 200 };
	histogram.counts[rkp_bucket_of(1)] = BIT_ULL(60) - BIT_ULL(52);
	histogram.counts[rkp_bucket_of(200)] = BIT_ULL(52);
	assert_near(rkp_percentile(&histogram, &counters, 990), 1, 0);
	assert_near(rkp_percentile(&histogram, &counters, 999), 200, 0);
}

/* Every round of the baseline is 1. */
static struct rkp_ci interval_of(double *ratios, unsigned int count)
{
	double ones[MAX_RATIOS];

	for (unsigned int i = 0; i < count; i++)
		ones[i] = 1;
	return rkp_ci_paired((struct rkp_series){ ones, count },
			     (struct rkp_series){ ratios, count });
}

static void no_data_gives_no_value(void **state)
{
	reset();
	assert_true(isnan(rkp_percentile(&histogram, &counters, 500)));
	assert_true(isnan(rkp_mean(&counters)));
	assert_true(isnan(rkp_stdev(&counters)));
	assert_true(isnan(rkp_rate(1, 0)));
	assert_true(isnan(interval_of((double[]){ 1.5 }, 1).low));
}

/* Student's density, integrated by the midpoint rule from -@t to @t. */
static double coverage(double t, double degrees)
{
	double scale = exp(lgamma((degrees + 1) / 2) - lgamma(degrees / 2)) / sqrt(degrees * M_PI);
	double step = t / 4000, area = 0;

	for (int i = 0; i < 4000; i++)
		area += pow(1 + pow((i + 0.5) * step, 2) / degrees, -(degrees + 1) / 2) * step;
	return 2 * scale * area;
}

/* The logarithms are -1, 1 and zeros, so their standard error is known. */
static double t_for(unsigned int count)
{
	double ratios[MAX_RATIOS] = { exp(-1), exp(1) };

	for (unsigned int i = 2; i < count; i++)
		ratios[i] = 1;
	return log(interval_of(ratios, count).high) / sqrt(2.0 / (count - 1) / count);
}

static void the_interval_is_students(void **state)
{
	assert_near(t_for(2), 12.7062, 0.0005);
	assert_near(t_for(8), 2.3646, 0.0005);
	assert_near(t_for(12), 2.2010, 0.0005);
	assert_near(t_for(31), 2.0423, 0.0005);
	assert_near(t_for(121), 1.9799, 0.0005);
	for (unsigned int count = 2; count <= MAX_RATIOS; count++)
		assert_near(coverage(t_for(count), count - 1), 0.95, 0.0001);
}

static void swapping_the_variants_gives_the_reciprocal(void **state)
{
	struct rkp_ci forth = interval_of((double[]){ 2, 4, 8 }, 3);
	struct rkp_ci back = interval_of((double[]){ 0.5, 0.25, 0.125 }, 3);

	assert_near(forth.low, 0.7149, 0.001);
	assert_near(forth.high, 22.38, 0.001);
	assert_near(back.low, 1 / forth.high, ROUNDING);
	assert_near(back.high, 1 / forth.low, ROUNDING);
}

static void a_verdict_needs_the_entire_interval(void **state)
{
	static const struct {
		struct rkp_ci interval;
		const char *latency, *bandwidth;
	} examples[] = {
		{ { 0.85, 0.989 }, "better", "worse" },	   { { 1.011, 1.2 }, "worse", "better" },
		{ { 0.991, 1.009 }, "same", "same" },	   { { 1.002, 1.008 }, "same", "same" },
		{ { 0.85, 0.995 }, "unclear", "unclear" }, { { 1.005, 1.2 }, "unclear", "unclear" },
		{ { 0.5, 2 }, "unclear", "unclear" },	   { { NAN, NAN }, "unclear", "unclear" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		assert_string_equal(rkp_ci_verdict(examples[i].interval, true),
				    examples[i].latency);
		assert_string_equal(rkp_ci_verdict(examples[i].interval, false),
				    examples[i].bandwidth);
	}
}

static const unit_test tests[] = {
	cmocka_unit_test(percentiles_are_within_a_fifth_of_a_percent),
	cmocka_unit_test(mean_and_deviation_are_exact),
	cmocka_unit_test(equal_samples_do_not_deviate),
	cmocka_unit_test(a_percentile_of_very_many_samples_is_found),
	cmocka_unit_test(no_data_gives_no_value),
	cmocka_unit_test(the_interval_is_students),
	cmocka_unit_test(swapping_the_variants_gives_the_reciprocal),
	cmocka_unit_test(a_verdict_needs_the_entire_interval),
};

TOPIC("stats", tests)
