// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <signal.h>

#include "interrupt.h"

/* timeout(1) signals both its child and the child's group, which is one request. */
#define REPEAT_NS (NSEC_PER_SEC / 4)

static int caught;
static u64 caught_ns;

static void die_of(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

/* A second request ends the process at once. */
static void note_signal(int number)
{
	u64 now = rkp_clock_ns();

	if (!caught)
		caught_ns = now;
	else if (now - caught_ns > REPEAT_NS)
		die_of(number);
	WRITE_ONCE(caught, number);
}

void rkp_catch_interrupts(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };
	struct sigaction before;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		sigaction(numbers[i], NULL, &before);
		/* nohup means it; a shell ignores SIGINT in any background job. */
		if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
}

/* The signal's number, or 0. */
int rkp_interrupted(void)
{
	return READ_ONCE(caught);
}

/* Dying of the signal lets a calling shell see it, and stop its own loop. */
void rkp_end_if_interrupted(void)
{
	if (rkp_interrupted())
		die_of(rkp_interrupted());
}

/* A thread that leaves signals to the main one, on @cpu unless that is negative. */
int rkp_start_thread(pthread_t *thread, int cpu, void *(*function)(void *), void *argument)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	cpu_set_t cpus;
	int ret;

	pthread_attr_init(&attributes);
	if (cpu >= 0) {
		CPU_ZERO(&cpus);
		CPU_SET(cpu, &cpus);
		pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	}
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	ret = pthread_create(thread, &attributes, function, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return -ret;
}
