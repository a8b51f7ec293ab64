// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <limits.h>
#include <stdio.h>

#include "cgroup.h"
#include "sysfs.h"

#define MOUNT_POINT "/sys/fs/cgroup"

static void limit_memory(struct rkp_cgroup *cgroup, const char *directory, const char *limit_file,
			 const char *usage_file, const char *prefix)
{
	static const char *const caches[] = { "active_file", "inactive_file" };
	u64 limit, used = 0;

	if (!rkp_read_number(directory, limit_file, &limit))
		return;
	rkp_read_number(directory, usage_file, &used);
	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		char key[32];
		u64 cache = 0;

		snprintf(key, sizeof(key), "%s%s", prefix, caches[i]);
		rkp_read_keyed_number(directory, "memory.stat", key, &cache);
		used -= min(used, cache);
	}
	cgroup->memory = min(cgroup->memory, limit);
	cgroup->free_memory = min(cgroup->free_memory, limit - min(limit, used));
}

static void limit_cpu(struct rkp_cgroup *cgroup, u64 quota, u64 period)
{
	double cpus;

	if (!quota || !period)
		return;
	cpus = (double)quota / (double)period;
	if (!cgroup->cpu_quota || cpus < cgroup->cpu_quota)
		cgroup->cpu_quota = cpus;
}

/* A file of the other version, or of another controller, is simply not there. */
static void read_group(struct rkp_cgroup *cgroup, const char *directory)
{
	u64 quota, period, weight;
	char line[64], *rest;

	limit_memory(cgroup, directory, "memory.max", "memory.current", "");
	limit_memory(cgroup, directory, "memory.limit_in_bytes", "memory.usage_in_bytes", "total_");
	if (rkp_read_line(line, sizeof(line), "%s/cpu.max", directory)) {
		quota = strtoull(line, &rest, 10);
		limit_cpu(cgroup, quota, strtoull(rest, NULL, 10));
	}
	if (rkp_read_number(directory, "cpu.cfs_quota_us", &quota) &&
	    rkp_read_number(directory, "cpu.cfs_period_us", &period))
		limit_cpu(cgroup, quota, period);
	if (rkp_read_number(directory, "cpu.weight", &weight))
		cgroup->cpu_controller = true;
}

/* Up to the mount point, which in a container is the container's own group. */
static void read_hierarchy(struct rkp_cgroup *cgroup, const char *root, const char *controllers,
			   char *path)
{
	char directory[PATH_MAX], *slash;

	for (;;) {
		u64 shares;

		snprintf(directory, sizeof(directory), "%s" MOUNT_POINT "/%s%s", root, controllers,
			 path);
		read_group(cgroup, directory);
		slash = strrchr(path, '/');
		if (!slash)
			return;
		if (slash[1] && rkp_read_number(directory, "cpu.shares", &shares))
			cgroup->cpu_controller = true;
		*slash = '\0';
	}
}

struct rkp_cgroup rkp_read_cgroup(const char *root)
{
	struct rkp_cgroup cgroup = { .memory = U64_MAX, .free_memory = U64_MAX };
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
		if (rest)
			read_hierarchy(&cgroup, root, controllers, rest);
	}
	fclose(file);
	return cgroup;
}
