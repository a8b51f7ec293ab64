// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Cuts a made-up run into the intervals of --interval. */
#include "report/document.h"
#include "unit.h"

size_t __sanitizer_get_current_allocated_bytes(void);

static struct rkp_interval_state snapshot;
static struct rkp_result result;
static struct rkp_counters now;

static int set_up(void **state)
{
	result = (struct rkp_result){
		.spec = { .test = RDMAKPERF_TEST_READ_LAT,
			  .size = 100,
			  .interval_ns = NSEC_PER_SEC },
		.backend = "kernel",
		.info = calloc(1, sizeof(*result.info)),
		.planned_rounds = 1,
	};
	rkp_result_init(&result);
	memset(&snapshot, 0, sizeof(snapshot));
	now = (struct rkp_counters){};
	return 0;
}

static int tear_down(void **state)
{
	rkp_result_release(&result);
	return 0;
}

static void advance(u64 elapsed_ns, u64 messages, const struct rkp_histogram *histogram)
{
	struct rkp_interval interval;

	now.elapsed_ns += elapsed_ns;
	now.messages += messages;
	assert_true(rkp_result_add_interval(&result, &snapshot, &now, histogram, &interval));
}

static double worst(const char *key)
{
	struct json_object *json = rkp_interval_to_json(&result, &result.worst_interval);
	double value = rkp_json_get_double(json, key);

	json_object_put(json);
	return value;
}

static void a_dip_of_one_second_in_ten_is_the_worst(void **state)
{
	for (int second = 0; second < 10; second++)
		advance(NSEC_PER_SEC, second == 6 ? 100 : 1000 - second, NULL);
	/* The remainder at the end is slower still. */
	advance(NSEC_PER_MSEC, 0, NULL);
	assert_int_equal(result.nr_intervals, 11);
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
		advance(NSEC_PER_SEC, samples, result.histogram);
	}
	assert_near(result.worst_interval.latency_ns[0], 200, 0);
	assert_near(result.intervals[3].latency_ns[RKP_NR_PERCENTILES - 1], 2, 0);
}

static void a_late_interval_does_not_delay_the_next(void **state)
{
	advance(1300 * NSEC_PER_MSEC, 1, NULL);
	assert_int_equal(rkp_interval_remaining(&snapshot, &result.spec, &now),
			 700 * NSEC_PER_MSEC);
}

static void memory_stops_growing_but_the_worst_is_kept(void **state)
{
	struct json_object *json;
	size_t full;

	while (result.nr_intervals < RKP_MAX_INTERVALS)
		advance(NSEC_PER_SEC, 1000, NULL);
	/* The worst is now one that is not in the list. */
	advance(NSEC_PER_SEC, 999, NULL);
	full = __sanitizer_get_current_allocated_bytes();
	for (u64 messages = 998; messages; messages--)
		advance(NSEC_PER_SEC, messages, NULL);
	assert_int_equal(__sanitizer_get_current_allocated_bytes(), full);
	json = rkp_result_to_json(&result, 0);
	assert_int_equal(rkp_json_length(rkp_json_get(json, "intervals")), RKP_MAX_INTERVALS);
	assert_int_equal(rkp_json_get_u64(json, "intervals_left_out"), 999);
	json_object_put(json);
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
