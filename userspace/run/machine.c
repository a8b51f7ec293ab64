// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "run/cpus.h"
#include "run/machine.h"
#include "run/scheduling.h"
#include "host.h"

#define CLOCK_STEPS 5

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

/*
 * The smallest advance of the clock. clock_getres() gives that of timers, which
 * says nothing of the clock source. Of several steps, not all will be preempted.
 */
static u64 measure_clock_step(void)
{
	u64 least = U64_MAX;

	for (int i = 0; i < CLOCK_STEPS; i++) {
		u64 before = rkp_clock_ns(), after;

		do {
			after = rkp_clock_ns();
		} while (after == before);
		least = min(least, after - before);
	}
	return least;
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
	rkp_read_line(host->clock_source, sizeof(host->clock_source),
		      "/sys/devices/system/clocksource/clocksource0/current_clocksource");
	rkp_read_governor(host->governor, sizeof(host->governor));
	rkp_describe_scheduling(host->scheduling, sizeof(host->scheduling));
	host->clock_step_ns = measure_clock_step();
	host->emulated_cpu = !!strstr(host->cpu, "QEMU TCG");
}

static void read_counter_directory(struct rkp_port_counters *counters,
				   const struct rkp_place *place, const char *name)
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
		if (entry->d_type == DT_REG && rkp_read_number(path, entry->d_name, &value))
			rkp_port_counters_add(counters, entry->d_name, value);
	closedir(directory);
}

struct rkp_port_counters rkp_read_port_counters(const struct rkp_place *place)
{
	struct rkp_port_counters counters = {};

	read_counter_directory(&counters, place, "counters");
	read_counter_directory(&counters, place, "hw_counters");
	return counters;
}

/* Those that rose, by how much. Frees @before. */
struct rkp_port_counters rkp_port_counters_since(const struct rkp_place *place,
						 struct rkp_port_counters *before)
{
	struct rkp_port_counters after = rkp_read_port_counters(place), moved = {};

	for (u32 i = 0; i < before->count; i++) {
		const char *name = before->items[i].name;
		u64 was = before->items[i].value, is = rkp_port_counters_get(&after, name);

		if (is > was)
			rkp_port_counters_add(&moved, name, is - was);
	}
	rkp_port_counters_release(&after);
	rkp_port_counters_release(before);
	return moved;
}
