// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <signal.h>

#include "run/stops.h"

/* Twice the longest that a rank waits between two checks. */
#define LONG_GAP_NS (NSEC_PER_SEC / 2)

static unsigned int continues;

static void count_continue(int number)
{
	__atomic_fetch_add(&continues, 1, __ATOMIC_RELAXED);
}

void rkp_stops_check(struct rkp_stops *stops)
{
	const struct sigaction action = { .sa_handler = count_continue, .sa_flags = SA_RESTART };
	u64 now = rkp_clock_ns(), gap = now - stops->checked_ns;

	if (!stops->checked_ns) {
		sigaction(SIGCONT, &action, NULL);
		stops->continues = READ_ONCE(continues);
		gap = 0;
	}
	if (gap >= LONG_GAP_NS)
		stops->gaps_ns += gap;
	stops->longest_ns = max(stops->longest_ns, gap);
	stops->checked_ns = now;
}

/* Only the main thread takes signals, and another may get to run before it. */
static bool was_continued(const struct rkp_stops *stops)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGCONT) || READ_ONCE(continues) != stops->continues;
}

u64 rkp_stops_total(struct rkp_stops *stops, u64 timeout_ns)
{
	rkp_stops_check(stops);
	if (was_continued(stops))
		return stops->gaps_ns ?: stops->longest_ns;
	/* A cgroup thaws with no signal. A shorter gap may only be a busy machine's. */
	return stops->longest_ns >= timeout_ns ? stops->gaps_ns : 0;
}
