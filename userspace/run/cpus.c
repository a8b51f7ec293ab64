// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "run/cpus.h"
#include "backends/backend.h"
#include "run/claims.h"
#include "host.h"

#define CPU_PATH "/sys/devices/system/cpu/cpu%d"

struct candidate {
	int cpu;
	bool remote; /* from the device */
	bool sibling; /* a later hardware thread of its core */
};

/* The CPU of one lane of one rank. It is kept, so that every variant of a comparison gets it. */
struct choice {
	u64 node;
	u32 position;
	u32 cpu;
};

/* The ranks may be threads. The lock guards the rest, and the claims. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct choice *choices;
static size_t nr_choices;
static cpu_set_t claimed;

static struct candidate describe(int cpu, u64 node)
{
	char path[PATH_MAX];
	u64 first = cpu;

	snprintf(path, sizeof(path), CPU_PATH, cpu);
	rkp_read_number(path, "topology/thread_siblings_list", &first);
	snprintf(path, sizeof(path), CPU_PATH "/node%llu", cpu, node);
	return (struct candidate){ cpu, access(path, F_OK), first != (u64)cpu };
}

/* Later CPUs come first, since the first take most of the interrupts. */
static int by_merit(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->remote - b->remote ?: a->sibling - b->sibling ?: b->cpu - a->cpu;
}

/*
 * Among the CPUs with the fewest lanes of this process, the first that the fewest other
 * processes have claimed. The search starts later at each level, so that two runs which
 * must share CPUs do not have their rank 0 on the same one.
 */
static u32 claim_best(const struct candidate *candidates, u32 count, u32 position)
{
	u32 lanes[CPU_SETSIZE] = {}, fewest = U32_MAX;

	/* The same lane on another node is another variant, which never runs at the same time. */
	for (size_t i = 0; i < nr_choices; i++)
		if (choices[i].position != position)
			lanes[choices[i].cpu]++;
	for (u32 i = 0; i < count; i++)
		fewest = min(fewest, lanes[candidates[i].cpu]);

	for (u32 level = 0;; level++) {
		for (u32 i = 0; i < count; i++) {
			u32 cpu = candidates[(position + level + i) % count].cpu;

			if (lanes[cpu] != fewest)
				continue;
			if (CPU_ISSET(cpu, &claimed) || level == RKP_CLAIM_LEVELS ||
			    rkp_try_claim_cpu(cpu, level))
				return cpu;
		}
	}
}

static u32 choose(const struct candidate *candidates, u32 count, u64 node, u32 position)
{
	u32 cpu;

	for (size_t i = 0; i < nr_choices; i++)
		if (choices[i].node == node && choices[i].position == position)
			return choices[i].cpu;
	cpu = claim_best(candidates, count, position);
	CPU_SET(cpu, &claimed);
	choices = rkp_nofail(reallocarray(choices, nr_choices + 1, sizeof(*choices)));
	choices[nr_choices++] = (struct choice){ node, position, cpu };
	return cpu;
}

/*
 * The best after those that another rank may take, and that other processes have claimed.
 * If there are too few, they are shared.
 */
void rkp_choose_cpus(const char *device, u32 skipped, u32 count, u32 *cpus)
{
	struct candidate candidates[CPU_SETSIZE];
	u64 node = rkp_device_numa_node(device);
	cpu_set_t allowed = {};
	u32 found = 0;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			candidates[found++] = describe(cpu, node);
	qsort(candidates, found, sizeof(*candidates), by_merit);
	pthread_mutex_lock(&lock);
	for (u32 i = 0; i < count; i++)
		cpus[i] = found ? choose(candidates, found, node, skipped + i) : 0;
	pthread_mutex_unlock(&lock);
}

static int refuse(u32 cpu, const cpu_set_t *allowed, struct rkp_err *err)
{
	if (CPU_ISSET(cpu, &claimed))
		return rkp_err_cpu_offline(cpu, err);
	rkp_err_set(err, RKP_UNSUPPORTED, "CPU %u is not available; --cpu can be", cpu);
	for (int first = 0, last; first < CPU_SETSIZE; first = last + 1) {
		for (last = first; CPU_ISSET(last, allowed);)
			last++;
		if (last > first)
			rkp_err_append(err, last > first + 1 ? " %d-%d" : " %d", first, last - 1);
	}
	return -1;
}

/* Also claims them, so that other processes keep off a CPU that the user has named. */
int rkp_check_cpus(const u32 *cpus, u32 count, struct rkp_err *err)
{
	cpu_set_t allowed = {};
	int ret = 0;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	pthread_mutex_lock(&lock);
	for (u32 i = 0; i < count && !ret; i++) {
		if (!CPU_ISSET(cpus[i], &allowed)) {
			ret = refuse(cpus[i], &allowed, err);
		} else {
			rkp_claim_cpu(cpus[i]);
			CPU_SET(cpus[i], &claimed);
		}
	}
	pthread_mutex_unlock(&lock);
	return ret;
}

/* The first that lets a CPU's speed vary, else "performance", or nothing if there is none. */
void rkp_read_governor(char *name, size_t size)
{
	cpu_set_t allowed = {};

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) &&
		    rkp_read_line(name, size, CPU_PATH "/cpufreq/scaling_governor", cpu) &&
		    strcmp(name, "performance") != 0)
			return;
}

/* Of all CPUs, in any context, interrupts included. It advances in ticks. */
u64 rkp_machine_cpu_ns(void)
{
	enum {
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IOWAIT,
		IRQ,
		SOFTIRQ
	};
	char line[256] = "cpu", *at = line + strlen(line);
	u64 ticks = 0;

	rkp_read_line(line, sizeof(line), "/proc/stat");
	for (int column = USER; column <= SOFTIRQ; column++)
		ticks += strtoull(at, &at, 10) * (column != IDLE && column != IOWAIT);
	return ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}
