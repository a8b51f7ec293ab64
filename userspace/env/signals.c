// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Termination signals, which only the main thread receives. */
#include <signal.h>

#include "util.h"

/* timeout(1) signals both its child and the child's group. Signals this close count as one. */
#define REPEAT_NS (NSEC_PER_SEC / 4)

static int caught;
static u64 caught_ns;

static void raise_default(int sig)
{
	signal(sig, SIG_DFL);
	raise(sig);
}

static void signal_handler(int sig)
{
	u64 now = rkp_clock_ns();

	if (!caught)
		caught_ns = now;
	else if (now - caught_ns > REPEAT_NS)
		raise_default(sig);
	WRITE_ONCE(caught, sig);
}

void rkp_signals_init(void)
{
	struct sigaction action = { .sa_handler = signal_handler, .sa_flags = SA_RESTART };
	struct sigaction hup;

	/* A shell's background job ignores SIGINT, which we override. We do respect nohup. */
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, NULL, &hup);
	if (hup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
}

int rkp_interrupted(void)
{
	return READ_ONCE(caught);
}

/* Raises any caught signal again, so that a calling shell sees it and stops its own loop. */
void rkp_signal_reraise(void)
{
	if (rkp_interrupted())
		raise_default(rkp_interrupted());
}

int rkp_pthread_create(pthread_t *thread, int cpu, void *(*fn)(void *), void *arg)
{
	pthread_attr_t attr;
	sigset_t all, old;
	cpu_set_t cpus;
	int ret;

	pthread_attr_init(&attr);
	if (cpu >= 0) {
		CPU_ZERO(&cpus);
		CPU_SET(cpu, &cpus);
		pthread_attr_setaffinity_np(&attr, sizeof(cpus), &cpus);
	}
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	ret = pthread_create(thread, &attr, fn, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attr);
	return -ret;
}
