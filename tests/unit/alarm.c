// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The time-out for a blocking system call. A test that fails here hangs, until alarm() ends it. */
#include <signal.h>

#include "alarm.h"
#include "unit.h"

#define TIMEOUT_NS (3 * NSEC_PER_MSEC)
#define HANG_S 60

static int fds[2];

static int open_pipe(void **state)
{
	alarm(HANG_S);
	return pipe(fds);
}

static int close_pipe(void **state)
{
	rkp_alarm_release();
	alarm(0);
	return close(fds[0]) | close(fds[1]);
}

static void expect_interrupted_read(void)
{
	char byte;

	assert_int_equal(read(fds[0], &byte, 1), -1);
	assert_int_equal(errno, EINTR);
	rkp_alarm_end();
}

static void every_wait_ends_and_the_first_not_early(void **state)
{
	u64 start_ns = rkp_clock_ns();

	for (int i = 0; i < 3; i++) {
		assert_int_equal(rkp_alarm_begin(TIMEOUT_NS), 0);
		expect_interrupted_read();
		assert_true(rkp_clock_ns() - start_ns >= TIMEOUT_NS);
	}
}

static void a_signal_before_the_call_is_not_the_last(void **state)
{
	assert_int_equal(rkp_alarm_begin(0), 0);
	pause();
	expect_interrupted_read();
}

static void a_shorter_time_out_replaces_a_longer_one(void **state)
{
	assert_int_equal(rkp_alarm_begin(2 * NSEC_PER_SEC * HANG_S), 0);
	rkp_alarm_end();
	assert_int_equal(rkp_alarm_begin(TIMEOUT_NS), 0);
	expect_interrupted_read();
}

static void a_thread_that_has_stopped_waiting_gets_one_signal_at_most(void **state)
{
	int signals = 0;

	assert_int_equal(rkp_alarm_begin(0), 0);
	rkp_alarm_end();
	for (int i = 0; i < 4; i++)
		if (usleep(5000))
			signals++;
	assert_in_range(signals, 0, 1);
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, open_pipe, close_pipe)

static const unit_test tests[] = {
	CASE(every_wait_ends_and_the_first_not_early),
	CASE(a_signal_before_the_call_is_not_the_last),
	CASE(a_shorter_time_out_replaces_a_longer_one),
	CASE(a_thread_that_has_stopped_waiting_gets_one_signal_at_most),
};

TOPIC("alarm", tests)
