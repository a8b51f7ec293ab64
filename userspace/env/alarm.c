// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A time-out for a system call that has none, such as the read in ibv_get_cq_event(). Calling
 * poll() first would add a system call and a high-resolution timer to every wait. Here, each thread
 * has a timer whose signal interrupts the call, and sets it only when its deadline moves.
 */
#include <signal.h>
#include <sys/syscall.h>

#include "alarm.h"
#include "util.h"

/* The alarm rings this long after the deadline, so that a busy thread has moved it by then. */
#define SLACK_NS NSEC_PER_MSEC

/* Not every C library names this member. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static __thread struct {
	timer_t timer;
	bool created;
	bool waiting;
	bool rang;
	u64 due_ns;
} state;

static void ring_in(u64 ns)
{
	const struct itimerspec when = { .it_value.tv_sec = (time_t)(ns / NSEC_PER_SEC),
					 .it_value.tv_nsec = (long)(ns % NSEC_PER_SEC) };

	timer_settime(state.timer, 0, &when, NULL);
}

/* The signal may have come just before the thread entered its call, so another one follows. */
static void handle_alarm(int sig)
{
	WRITE_ONCE(state.rang, true);
	if (READ_ONCE(state.waiting))
		ring_in(SLACK_NS);
}

static int create_timer(void)
{
	const struct sigaction action = { .sa_handler = handle_alarm };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN };
	sigset_t signals;

	event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
	if (sigaction(SIGRTMIN, &action, NULL) ||
	    timer_create(CLOCK_MONOTONIC, &event, &state.timer))
		return rkp_errno();
	sigemptyset(&signals);
	sigaddset(&signals, SIGRTMIN);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	state.created = true;
	state.due_ns = 0;
	return 0;
}

int rkp_alarm_begin(u64 timeout_ns)
{
	u64 deadline_ns = rkp_clock_ns() + timeout_ns;

	if (unlikely(!state.created)) {
		int ret = create_timer();

		if (ret)
			return ret;
	}
	WRITE_ONCE(state.waiting, true);
	/* Either the handler sees that, or this sees that the handler has run. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (READ_ONCE(state.rang) || state.due_ns < deadline_ns ||
	    state.due_ns > deadline_ns + 2 * SLACK_NS) {
		WRITE_ONCE(state.rang, false);
		state.due_ns = deadline_ns + SLACK_NS;
		ring_in(timeout_ns + SLACK_NS);
	}
	return 0;
}

void rkp_alarm_end(void)
{
	WRITE_ONCE(state.waiting, false);
}

void rkp_alarm_release(void)
{
	if (state.created)
		timer_delete(state.timer);
	state.created = false;
}
