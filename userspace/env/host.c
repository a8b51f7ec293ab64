// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading /sys and /proc: single values, cgroup limits and free memory. */
#include <limits.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "util.h"

bool rkp_read_line(char *line, size_t size, const char *path_fmt, ...)
{
	char path[PATH_MAX];
	va_list args;
	FILE *file;
	bool found;

	va_start(args, path_fmt);
	vsnprintf(path, sizeof(path), path_fmt, args);
	va_end(args);
	file = fopen(path, "re");
	if (!file)
		return false;
	found = fgets(line, (int)size, file);
	fclose(file);
	if (found)
		line[strcspn(line, "\n")] = '\0';
	return found;
}

bool rkp_read_number(const char *dir, const char *name, u64 *value)
{
	char text[32];

	if (!rkp_read_line(text, sizeof(text), "%s/%s", dir, name) || *text < '0' || *text > '9')
		return false;
	*value = strtoull(text, NULL, 10);
	return true;
}

/* Returns the number after @key in a file such as /proc/meminfo, or @missing. */
static u64 read_keyed_number(const char *dir, const char *name, const char *key, u64 missing)
{
	size_t length = strlen(key);
	char line[PATH_MAX];
	bool found = false;
	FILE *file;

	snprintf(line, sizeof(line), "%s/%s", dir, name);
	file = fopen(line, "re");
	if (!file)
		return missing;
	while (!found && fgets(line, sizeof(line), file))
		found = !strncmp(line, key, length) && line[length] == ' ';
	fclose(file);
	return found ? strtoull(line + length, NULL, 10) : missing;
}

u64 rkp_device_numa_node(const char *device)
{
	char dir[PATH_MAX];
	u64 node = U64_MAX;

	snprintf(dir, sizeof(dir), "/sys/class/infiniband/%s/device", device);
	rkp_read_number(dir, "numa_node", &node);
	return node;
}

static void limit_memory(struct rkp_cgroup *cgroup, const char *dir, const char *limit_file,
			 const char *usage_file, const char *active_key, const char *inactive_key)
{
	u64 limit, used = 0, cache;

	if (!rkp_read_number(dir, limit_file, &limit))
		return;
	rkp_read_number(dir, usage_file, &used);
	cache = read_keyed_number(dir, "memory.stat", active_key, 0) +
		read_keyed_number(dir, "memory.stat", inactive_key, 0);
	used -= min(used, cache);
	cgroup->memory = min(cgroup->memory, limit);
	cgroup->free_memory = min(cgroup->free_memory, limit - min(limit, used));
}

static void limit_cpu(struct rkp_cgroup *cgroup, u64 quota, u64 period)
{
	double cpus = period ? (double)quota / (double)period : 0;

	if (cpus && (!cgroup->cpu_quota || cpus < cgroup->cpu_quota))
		cgroup->cpu_quota = cpus;
}

/* This tries the files of both cgroup versions and of every controller. Most are missing. */
static void read_group(struct rkp_cgroup *cgroup, const char *dir)
{
	u64 quota, period, weight, pids;
	char line[64], *rest;

	limit_memory(cgroup, dir, "memory.max", "memory.current", "active_file", "inactive_file");
	limit_memory(cgroup, dir, "memory.limit_in_bytes", "memory.usage_in_bytes",
		     "total_active_file", "total_inactive_file");
	if (rkp_read_line(line, sizeof(line), "%s/cpu.max", dir)) {
		quota = strtoull(line, &rest, 10);
		limit_cpu(cgroup, quota, strtoull(rest, NULL, 10));
	}
	if (rkp_read_number(dir, "cpu.cfs_quota_us", &quota) &&
	    rkp_read_number(dir, "cpu.cfs_period_us", &period))
		limit_cpu(cgroup, quota, period);
	if (rkp_read_number(dir, "pids.max", &pids))
		cgroup->pids = min(cgroup->pids, pids);
	if (rkp_read_number(dir, "cpu.weight", &weight))
		cgroup->cpu_controller = true;
}

struct rkp_cgroup rkp_cgroup_read(const char *root)
{
	struct rkp_cgroup cgroup = { .memory = U64_MAX, .free_memory = U64_MAX, .pids = U64_MAX };
	char line[PATH_MAX];
	FILE *file;

	snprintf(line, sizeof(line), "%s/proc/self/cgroup", root);
	file = fopen(line, "re");
	if (!file)
		return cgroup;
	/* Each line is ID:CONTROLLERS:PATH, with no controllers for version 2. */
	while (fgets(line, sizeof(line), file)) {
		char *rest = line, *controllers;

		line[strcspn(line, "\n")] = '\0';
		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		/* Walk up to the mount point, which in a container is the container's own group. */
		while (rest) {
			char dir[PATH_MAX], *slash = strrchr(rest, '/');
			u64 shares;

			snprintf(dir, sizeof(dir), "%s/sys/fs/cgroup/%s%s", root, controllers,
				 rest);
			read_group(&cgroup, dir);
			if (!slash)
				break;
			if (slash[1] && rkp_read_number(dir, "cpu.shares", &shares))
				cgroup.cpu_controller = true;
			*slash = '\0';
		}
	}
	fclose(file);
	return cgroup;
}

static u64 memlock_limit(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
	struct rlimit limit;

	syscall(SYS_capget, &header, sets);
	if ((sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK)) ||
	    getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return U64_MAX;
	return limit.rlim_cur;
}

struct rkp_ram rkp_ram_read(const struct rkp_cgroup *cgroup)
{
	u64 total = (u64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	u64 available_kib = read_keyed_number("/proc", "meminfo", "MemAvailable:", total / SZ_1K);

	return (struct rkp_ram){
		.total = min(total, cgroup->memory),
		.available = min(available_kib * SZ_1K, cgroup->free_memory),
		.lockable = memlock_limit(),
	};
}

/* EAGAIN does not say which limit was reached, so this names each one that is set. */
int rkp_err_no_task(struct rkp_err *err, int ret, const char *fmt, ...)
{
	char what[RKP_TEXT_SIZE];
	struct rlimit limit;
	va_list args;
	u64 pids;

	va_start(args, fmt);
	vsnprintf(what, sizeof(what), fmt, args);
	va_end(args);
	if (ret != -EAGAIN)
		return rkp_err_errno(err, ret, "%s", what);

	rkp_err_set(err, RKP_ERROR, "%s: a limit on threads and processes is reached", what);
	pids = rkp_cgroup_read("").pids;
	if (pids != U64_MAX)
		rkp_err_append(err, RKP_DETAIL "the cgroup's pids.max is %llu", pids);
	if (getuid() && !getrlimit(RLIMIT_NPROC, &limit) && limit.rlim_cur != RLIM_INFINITY)
		rkp_err_append(err, RKP_DETAIL "'ulimit -u' is %llu", (u64)limit.rlim_cur);
	if (!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur != RLIM_INFINITY)
		rkp_err_append(err, RKP_DETAIL "'ulimit -v', which stacks count against, is %llu",
			       (u64)limit.rlim_cur / SZ_1K);
	if (pids == U64_MAX)
		rkp_err_append(err, RKP_HINT
			       "see also kernel.threads-max, and the pids.max of a container");
	return ret;
}
