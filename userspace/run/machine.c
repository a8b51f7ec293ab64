// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "run/machine.h"

static const struct rkp_field host_fields[] = {
	[RKP_A_FIRST] = RKP_FIELD(rkp_host, name, RKP_NAME),
	RKP_FIELD(rkp_host, kernel, RKP_NAME),
	RKP_FIELD(rkp_host, cpu, RKP_NAME),
	RKP_FIELD(rkp_host, emulated_cpu, RKP_FLAG),
	RKP_FIELD(rkp_host, version, RKP_NAME),
};

const struct rkp_record rkp_host_record = RKP_RECORD(rkp_host, host_fields);

/* Not every architecture names its model. */
static void read_cpu_model(struct rkp_host *host)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256];

	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, "model name : %63[^\n]", host->cpu) == 1)
			break;
	if (file)
		fclose(file);
}

void rkp_describe_host(struct rkp_host *host)
{
	struct utsname system;

	uname(&system);
	*host = (struct rkp_host){ .version = RKP_VERSION };
	rkp_copy_printable(host->name, sizeof(host->name), system.nodename);
	rkp_copy_printable(host->kernel, sizeof(host->kernel), system.release);
	rkp_copy_printable(host->cpu, sizeof(host->cpu), system.machine);
	read_cpu_model(host);
	host->emulated_cpu = !!strstr(host->cpu, "QEMU TCG");
}

static bool read_number(const char *directory, const char *name, u64 *value)
{
	char path[PATH_MAX + NAME_MAX], text[32], *end = text;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	file = fopen(path, "re");
	if (!file)
		return false;
	if (fgets(text, sizeof(text), file) && *text != '-')
		*value = strtoull(text, &end, 10);
	fclose(file);
	return end != text;
}

static bool is_on_node(int cpu, u64 node)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/devices/system/node/node%llu/cpu%d", node, cpu);
	return !access(path, F_OK);
}

/* The lowest of the hardware threads that share a core with @cpu. */
static u64 core_of(int cpu)
{
	char path[PATH_MAX];
	u64 first = cpu;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology", cpu);
	read_number(path, "thread_siblings_list", &first);
	return first;
}

/* Later CPUs win a tie, since the first take most of the interrupts. */
static int best_cpu(const cpu_set_t *allowed, u64 node, int taken)
{
	int best = 0, best_score = -1;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		int score;

		if (!CPU_ISSET(cpu, allowed))
			continue;
		score = 4 * (cpu != taken) + 2 * is_on_node(cpu, node) +
			(taken >= 0 && core_of(cpu) != core_of(taken));
		if (score >= best_score) {
			best = cpu;
			best_score = score;
		}
	}
	return best;
}

void rkp_choose_cpus(const char *device_path, u32 *client, u32 *server)
{
	u64 node = U64_MAX;
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	read_number(device_path, "device/numa_node", &node);
	*client = best_cpu(&allowed, node, -1);
	*server = best_cpu(&allowed, node, (int)*client);
}

int rkp_check_cpu(u32 cpu, struct rkp_problem *problem)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	if (CPU_ISSET(cpu, &allowed))
		return 0;
	rkp_problem(problem, RKP_UNSUPPORTED, "CPU %u is not available; --cpu can be", cpu);
	for (int first = 0, last; first < CPU_SETSIZE; first = last + 1) {
		for (last = first; CPU_ISSET(last, &allowed);)
			last++;
		if (last > first)
			rkp_problem_add(problem, last > first + 1 ? " %d-%d" : " %d", first,
					last - 1);
	}
	return -1;
}

static void read_counter_directory(struct json_object *counters, const struct rkp_place *place,
				   const char *name)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	DIR *directory;
	u64 value;

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%u/%s", place->device,
		 place->port, name);
	directory = opendir(path);
	if (!directory)
		return;
	while ((entry = readdir(directory)))
		if (entry->d_type == DT_REG && read_number(path, entry->d_name, &value))
			rkp_json_put_u64(counters, entry->d_name, value);
	closedir(directory);
}

struct json_object *rkp_read_port_counters(const struct rkp_place *place)
{
	struct json_object *counters = rkp_json_object();

	read_counter_directory(counters, place, "counters");
	read_counter_directory(counters, place, "hw_counters");
	return counters;
}

/* Those that rose, by how much. Frees @before. */
struct json_object *rkp_port_counters_since(const struct rkp_place *place,
					    struct json_object *before)
{
	struct json_object *after = rkp_read_port_counters(place), *moved = rkp_json_object();

	json_object_object_foreach(before, name, value) {
		u64 was = json_object_get_uint64(value), is = rkp_json_get_u64(after, name);

		if (is > was)
			rkp_json_put_u64(moved, name, is - was);
	}
	json_object_put(after);
	json_object_put(before);
	return moved;
}
