// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Chooses the CPUs that lanes poll on, away from those of other rdmakperf processes.
 *
 * A process claims a CPU by locking one byte of its user namespace's inode. Every user may open
 * that file, it is the same in all mount, PID and network namespaces, and nobody can write or
 * replace it. The kernel drops the locks however the process ends. Nothing waits for a lock, so
 * another user who takes them all only makes every CPU look equally busy.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "run/rank.h"

#define CPU_PATH "/sys/devices/system/cpu/cpu%u"

/* Once every CPU is claimed at level 0, a further process claims one at level 1, and so on. */
#define CLAIM_LEVELS 64

/* The best CPUs are on the device's NUMA node, and are the first hardware thread of a core. */
enum cpu_class {
	LOCAL_CORE,
	LOCAL_SIBLING,
	REMOTE_CORE,
	REMOTE_SIBLING,
	NOT_ALLOWED
};

/* The CPU of one lane of one rank is remembered, so that every variant of a comparison gets it. */
struct assignment {
	u64 node;
	u32 position; /* of the lane, among those of all ranks on this host */
	u32 cpu;
};

/* Ranks may be threads, so @mutex guards these variables and the file locks. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct assignment *assignments;
static size_t nr_assignments;
static cpu_set_t claimed;
static int claims_fd = -1;

/* Returns the lock's type after the call, or a negative errno. */
static int lock_cpu(int command, short type, u32 cpu, u32 level)
{
	struct flock lock = { .l_type = type,
			      .l_whence = SEEK_SET,
			      .l_start = (off_t)level * CPU_SETSIZE + cpu,
			      .l_len = 1 };

	if (claims_fd < 0)
		claims_fd = open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC);
	if (claims_fd < 0 || fcntl(claims_fd, command, &lock))
		return -errno;
	return lock.l_type;
}

/* A read-only file takes only shared locks, so this locks first and then looks for another's. */
static bool try_claim(u32 cpu, u32 level)
{
	if (lock_cpu(F_OFD_SETLK, F_RDLCK, cpu, level) < 0)
		return false;
	if (lock_cpu(F_OFD_GETLK, F_WRLCK, cpu, level) == F_UNLCK)
		return true;
	lock_cpu(F_OFD_SETLK, F_UNLCK, cpu, level);
	return false;
}

static enum cpu_class classify_cpu(u32 cpu, u64 node)
{
	char path[PATH_MAX];
	u64 first = cpu;

	snprintf(path, sizeof(path), CPU_PATH, cpu);
	rkp_read_number(path, "topology/thread_siblings_list", &first);
	snprintf(path, sizeof(path), CPU_PATH "/node%llu", cpu, node);
	if (access(path, F_OK))
		return first == cpu ? REMOTE_CORE : REMOTE_SIBLING;
	return first == cpu ? LOCAL_CORE : LOCAL_SIBLING;
}

/*
 * Among the CPUs with the fewest lanes of this process, this takes the first that the fewest other
 * processes have claimed. The search starts later at each level, so that two runs which must share
 * CPUs do not put their rank 0 on the same one.
 */
static u32 claim_best(const u32 *candidates, u32 count, u32 position)
{
	u32 lanes[CPU_SETSIZE] = {}, fewest = U32_MAX;

	/* The same lane on another node belongs to another variant, which runs at another time. */
	for (size_t i = 0; i < nr_assignments; i++)
		if (assignments[i].position != position)
			lanes[assignments[i].cpu]++;
	for (u32 i = 0; i < count; i++)
		fewest = min(fewest, lanes[candidates[i]]);

	for (u32 level = 0;; level++) {
		for (u32 i = 0; i < count; i++) {
			u32 cpu = candidates[(position + level + i) % count];

			if (lanes[cpu] != fewest)
				continue;
			if (CPU_ISSET(cpu, &claimed) || level == CLAIM_LEVELS ||
			    try_claim(cpu, level))
				return cpu;
		}
	}
}

/* If there are too few CPUs, lanes share them. */
void rkp_cpus_choose(const char *device, u32 skip, u32 count, u32 *cpus)
{
	enum cpu_class classes[CPU_SETSIZE];
	u64 node = rkp_device_numa_node(device);
	cpu_set_t allowed = {};
	u32 candidates[CPU_SETSIZE], found = 0;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		classes[cpu] = CPU_ISSET(cpu, &allowed) ? classify_cpu(cpu, node) : NOT_ALLOWED;
	/* Higher numbers are better, because the first CPUs take most of the interrupts. */
	for (enum cpu_class wanted = LOCAL_CORE; wanted < NOT_ALLOWED; wanted++)
		for (int cpu = CPU_SETSIZE - 1; cpu >= 0; cpu--)
			if (classes[cpu] == wanted)
				candidates[found++] = cpu;

	pthread_mutex_lock(&mutex);
	for (u32 i = 0; i < count; i++) {
		struct assignment new = { node, skip + i, 0 };
		size_t at = 0;

		while (at < nr_assignments &&
		       (assignments[at].node != node || assignments[at].position != new.position))
			at++;
		if (at == nr_assignments) {
			new.cpu = found ? claim_best(candidates, found, new.position) : 0;
			CPU_SET(new.cpu, &claimed);
			assignments = rkp_nofail(reallocarray(assignments, at + 1, sizeof(new)));
			assignments[nr_assignments++] = new;
		}
		cpus[i] = assignments[at].cpu;
	}
	pthread_mutex_unlock(&mutex);
}

/*
 * An inherited affinity leaves out CPUs that a thread may still be bound to, such as those of
 * isolcpus. Asking for every CPU shows which are online and in the cpuset.
 */
static void add_bindable_cpus(cpu_set_t *allowed)
{
	const cpu_set_t inherited = *allowed;
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	if (sched_setaffinity(0, sizeof(all), &all))
		return;
	sched_getaffinity(0, sizeof(*allowed), allowed);
	sched_setaffinity(0, sizeof(inherited), &inherited);
}

int rkp_cpus_claim(const u32 *cpus, u32 count, struct rkp_err *err)
{
	cpu_set_t allowed = {};
	bool went_offline;
	u32 i;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (i = 0; i < count && CPU_ISSET(cpus[i], &allowed);)
		i++;
	if (i < count)
		add_bindable_cpus(&allowed);

	pthread_mutex_lock(&mutex);
	for (i = 0; i < count && CPU_ISSET(cpus[i], &allowed); i++) {
		/* The user may have named this CPU, so another process's claim does not matter. */
		lock_cpu(F_OFD_SETLK, F_RDLCK, cpus[i], 0);
		CPU_SET(cpus[i], &claimed);
	}
	went_offline = i < count && CPU_ISSET(cpus[i], &claimed);
	pthread_mutex_unlock(&mutex);
	if (i == count)
		return 0;
	if (went_offline)
		return rkp_err_cpu_offline(cpus[i], err);

	rkp_err_set(err, RKP_UNSUPPORTED, "CPU %u is not available; --cpu can be", cpus[i]);
	for (int first = 0, end; first < CPU_SETSIZE; first = end + 1) {
		for (end = first; CPU_ISSET(end, &allowed);)
			end++;
		if (end > first)
			rkp_err_append(err, " %d", first);
		if (end > first + 1)
			rkp_err_append(err, "-%d", end - 1);
	}
	return -EINVAL;
}
