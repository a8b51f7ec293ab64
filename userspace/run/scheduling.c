// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <sys/resource.h>

#include "run/scheduling.h"
#include "host.h"

struct priority {
	int policy;
	int realtime; /* the priority under SCHED_FIFO and SCHED_RR, and else 0 */
	int nice;
};

/* That of a thread which this one starts. */
static struct priority read_priority(void)
{
	struct priority priority = { .policy = sched_getscheduler(0),
				     .nice = getpriority(PRIO_PROCESS, 0) };
	struct sched_param param = {};

	sched_getparam(0, &param);
	priority.realtime = param.sched_priority;
	if (!(priority.policy & SCHED_RESET_ON_FORK))
		return priority;
	priority.policy &= ~SCHED_RESET_ON_FORK;
	if (priority.realtime || priority.policy == SCHED_DEADLINE)
		return (struct priority){ .policy = SCHED_OTHER };
	priority.nice = max(priority.nice, 0);
	return priority;
}

void rkp_describe_scheduling(char *text, size_t size)
{
	struct priority priority = read_priority();
	double quota = rkp_cgroup_read("").cpu_quota;
	size_t used;

	*text = '\0';
	if (priority.realtime) {
		/* A CPU quota does not bind these policies. */
		snprintf(text, size, "%s priority %d",
			 priority.policy == SCHED_RR ? "SCHED_RR" : "SCHED_FIFO",
			 priority.realtime);
		return;
	}
	if (priority.policy == SCHED_IDLE)
		snprintf(text, size, "SCHED_IDLE");
	else if (priority.policy == SCHED_BATCH)
		snprintf(text, size, "SCHED_BATCH, nice %d", priority.nice);
	else if (priority.nice)
		snprintf(text, size, "nice %d", priority.nice);
	used = strlen(text);
	if (quota)
		snprintf(text + used, size - used, "%sCPU quota %g%%", used ? ", " : "",
			 100 * quota);
}

bool rkp_is_realtime(void)
{
	return read_priority().realtime;
}

/* No module can put a thread into an autogroup. A CPU cgroup overrides it. */
bool rkp_autogroup_matters(void)
{
	struct priority priority = read_priority();
	u64 enabled = 0;
	char line[64];

	rkp_read_number("/proc/sys/kernel", "sched_autogroup_enabled", &enabled);
	if (!enabled || priority.realtime || rkp_cgroup_read("").cpu_controller ||
	    !rkp_read_line(line, sizeof(line), "/proc/self/autogroup"))
		return false;
	return priority.nice || priority.policy == SCHED_IDLE || !strstr(line, " nice 0");
}
