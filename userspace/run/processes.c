// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds out which other programs used a CPU during a run. */
#include <dirent.h>

#include "run/collector.h"

/* This is the kernel's flag, which /proc/PID/stat shows. */
#define PF_KTHREAD 0x00200000

/* In the first PID namespace, this is the parent of all kernel threads. */
#define KTHREADD_PID 2

struct process_info {
	char name[RKP_NAME_SIZE];
	bool kernel_thread;
};

/* A process that has ended since has an empty name. */
static struct process_info read_info(pid_t pid)
{
	struct process_info info = {};
	char line[512] = "", *name, *rest;

	rkp_read_line(line, sizeof(line), "/proc/%d/stat", pid);
	/* The name is in parentheses, and may contain some. */
	name = strchr(line, '(');
	rest = strrchr(line, ')');
	if (!name || !rest || rest < name)
		return info;
	*rest++ = '\0';
	rkp_copy_printable(info.name, sizeof(info.name), name + 1);

	/* The flags are the seventh field after the name. */
	for (int field = 1; field < 7 && rest; field++)
		rest = strchr(rest + 1, ' ');
	info.kernel_thread = rest && strtoul(rest, NULL, 10) & PF_KTHREAD;
	return info;
}

/* A CPU clock is exact, and far cheaper to read than a file in /proc. */
void rkp_processes_read(struct rkp_processes *processes)
{
	DIR *dir = opendir("/proc");
	const struct dirent *entry;
	size_t capacity = 0;

	*processes = (struct rkp_processes){};
	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		struct timespec time;
		clockid_t clock;

		if (pid <= 0 || clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
			continue;
		if (processes->count == capacity) {
			capacity = 2 * capacity + 256;
			processes->items = rkp_nofail(reallocarray(processes->items, capacity,
								   sizeof(*processes->items)));
		}
		processes->items[processes->count++] =
			(struct rkp_process){ pid, time.tv_sec * NSEC_PER_SEC + time.tv_nsec };
	}
	closedir(dir);
}

struct rkp_process_times rkp_processes_since(struct rkp_processes *before, bool alone)
{
	struct rkp_process_times times = { .sees_kernel_threads =
						   read_info(KTHREADD_PID).kernel_thread };
	const struct process_info own = read_info(getpid());
	struct rkp_processes now;
	u64 most_ns = 0;
	size_t old = 0;

	rkp_processes_read(&now);
	for (size_t i = 0; i < now.count; i++) {
		const struct rkp_process *process = &now.items[i];
		u64 ns = process->cpu_ns;
		struct process_info info;

		while (old < before->count && before->items[old].pid < process->pid)
			old++;
		if (old < before->count && before->items[old].pid == process->pid)
			ns -= min(ns, before->items[old].cpu_ns);
		times.all_ns += ns;
		if (!ns || process->pid == getpid())
			continue;

		info = read_info(process->pid);
		if (info.kernel_thread ||
		    (!alone && (!strcmp(info.name, own.name) || !strcmp(info.name, "rdmakperf"))))
			continue;
		times.other_ns += ns;
		if (ns > most_ns) {
			most_ns = ns;
			memcpy(times.busiest, info.name, sizeof(times.busiest));
		}
	}
	free(now.items);
	free(before->items);
	return times;
}
