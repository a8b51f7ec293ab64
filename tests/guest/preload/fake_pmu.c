// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An emulated CPU has no PMU, so this stands in for one with software events. A cycle is a
 * nanosecond, and an instruction is a context switch.
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NR_ARGS 5

long syscall(long number, ...)
{
	long (*real)(long number, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr *attr;
	long args[NR_ARGS];
	va_list list;

	va_start(list, number);
	attr = va_arg(list, void *);
	for (int i = 0; i < NR_ARGS; i++)
		args[i] = va_arg(list, long);
	va_end(list);

	if (number == SYS_perf_event_open && attr->type == PERF_TYPE_HARDWARE) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = attr->config == PERF_COUNT_HW_CPU_CYCLES ?
				       PERF_COUNT_SW_CPU_CLOCK :
				       PERF_COUNT_SW_CONTEXT_SWITCHES;
	}
	return real(number, attr, args[0], args[1], args[2], args[3], args[4]);
}
