// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "report/intervals.h"
#include "unit.h"

size_t __sanitizer_get_current_allocated_bytes(void);

static struct rkp_intervals intervals;
static struct rkp_result result;
static struct rkp_counters now;
static u64 announced;

static void count(struct rkp_intervals *from, const struct rkp_result *of,
		  struct json_object *interval)
{
	announced++;
}

static int set_up(void **state)
{
	const struct rkp_spec spec = { .test = RDMAKPERF_TEST_READ_LAT,
				       .size = 100,
				       .interval_ns = NSEC_PER_SEC };

	rkp_result_init(&result, "kernel", &spec, 1, rkp_json_array());
	intervals.announce = count;
	rkp_intervals_begin(&intervals);
	now = (struct rkp_counters){};
	announced = 0;
	return 0;
}

static int tear_down(void **state)
{
	rkp_result_release(&result);
	return 0;
}

static void pass(u64 elapsed_ns, u64 messages, const struct rkp_histogram *histogram)
{
	now.elapsed_ns += elapsed_ns;
	now.messages += messages;
	rkp_interval_close(&intervals, &result, &now, histogram);
}

static double worst(const char *key)
{
	return rkp_json_get_double(result.worst_interval, key);
}

static void a_dip_of_one_second_in_ten_is_the_worst(void **state)
{
	for (int second = 0; second < 10; second++)
		pass(NSEC_PER_SEC, second == 6 ? 100 : 1000 - second, NULL);
	/* The stub at the end is slower still. */
	pass(NSEC_PER_MSEC, 0, NULL);
	assert_int_equal(rkp_json_length(result.intervals), 11);
	assert_near(worst("start_s"), 6, 0);
	assert_near(worst("seconds"), 1, 0);
	assert_near(worst("messages_per_s"), 100, 0);
	assert_near(worst("bytes_per_s"), 10000, 0);
}

static void an_interval_has_only_its_own_samples(void **state)
{
	for (int second = 0; second < 4; second++) {
		u64 samples = second == 2 ? 10 : 1000;

		result.histogram->counts[rkp_bucket_of(second == 2 ? 200 : 2)] += samples;
		pass(NSEC_PER_SEC, samples, result.histogram);
	}
	assert_near(rkp_json_get_double(rkp_json_get(result.worst_interval, "latency_ns"), "p50"),
		    200, 0);
	assert_near(rkp_json_get_double(
			    rkp_json_get(rkp_json_at(result.intervals, 3), "latency_ns"), "max"),
		    2, 0);
}

static void a_late_interval_does_not_delay_the_next(void **state)
{
	pass(1300 * NSEC_PER_MSEC, 1, NULL);
	assert_int_equal(rkp_interval_left(&intervals, &result.spec, &now), 700 * NSEC_PER_MSEC);
}

static void memory_stops_growing_but_the_worst_is_kept(void **state)
{
	size_t full;

	while (announced < RKP_MAX_INTERVALS)
		pass(NSEC_PER_SEC, 1000, NULL);
	/* The worst is now one that is not in the list. */
	pass(NSEC_PER_SEC, 999, NULL);
	full = __sanitizer_get_current_allocated_bytes();
	for (u64 messages = 998; messages; messages--)
		pass(NSEC_PER_SEC, messages, NULL);
	assert_int_equal(__sanitizer_get_current_allocated_bytes(), full);
	assert_int_equal(rkp_json_length(result.intervals), RKP_MAX_INTERVALS);
	assert_int_equal(result.nr_intervals, RKP_MAX_INTERVALS + 999);
	assert_int_equal(announced, result.nr_intervals);
	assert_near(worst("messages_per_s"), 1, 0);
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static const unit_test tests[] = {
	CASE(a_dip_of_one_second_in_ten_is_the_worst),
	CASE(an_interval_has_only_its_own_samples),
	CASE(a_late_interval_does_not_delay_the_next),
	CASE(memory_stops_growing_but_the_worst_is_kept),
};

TOPIC("intervals", tests)
