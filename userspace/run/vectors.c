// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds the interrupt behind each completion vector of a device. The verbs have no call for
 * that in either world, but drivers put the vector's number into the interrupt's name.
 */
#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "run/rank.h"

#define DEVICE_DIR "%s/sys/class/infiniband/%s/device"

/* A list of CPUs or a row of counts, for as many CPUs as a cpu_set_t holds. */
#define LINE_SIZE ((size_t)CPU_SETSIZE * 12)

static const struct {
	const char *prefix; /* of the number */
	bool ignores_vector; /* the driver deals its interrupts to the CQs in turn */
} irq_names[] = {
	{ "mlx5_comp", false }, { "-CEQ-", false },    { "hns-comp-", false },
	{ "erdma-ceq", false }, { "efa-comp", false }, { "bnxt_re-nq-", true },
};

/* Reads a file such as "0-3,8". The set is empty if there is none. */
static cpu_set_t read_cpus(const char *dir, const char *name)
{
	char line[LINE_SIZE] = "", *at = line;
	cpu_set_t cpus = {};

	rkp_read_line(line, sizeof(line), "%s/%s", dir, name);
	while (isdigit((u8)*at)) {
		unsigned long first = strtoul(at, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

		for (; first <= last && first < CPU_SETSIZE; first++)
			CPU_SET(first, &cpus);
		if (*at == ',')
			at++;
	}
	return cpus;
}

static void add_irq(struct rkp_irqs *irqs, u32 number)
{
	char name[2 * RKP_NAME_SIZE] = "";

	rkp_read_line(name, sizeof(name), "%s/sys/kernel/irq/%u/actions", irqs->root, number);
	for (size_t i = 0; i < ARRAY_SIZE(irq_names); i++) {
		const char *vector = strstr(name, irq_names[i].prefix);

		if (!vector)
			continue;
		vector += strlen(irq_names[i].prefix);
		irqs->items = rkp_nofail(
			reallocarray(irqs->items, irqs->count + 1, sizeof(*irqs->items)));
		irqs->items[irqs->count++] = (struct rkp_irq){
			.number = number,
			.vector = irq_names[i].ignores_vector ? RKP_ANY : strtoul(vector, NULL, 10),
		};
		return;
	}
}

/* Reads how often each CPU has handled an interrupt, into an array of CPU_SETSIZE. */
static u64 *read_counts(const struct rkp_irqs *irqs, const struct rkp_irq *irq)
{
	u64 *counts = rkp_nofail(calloc(CPU_SETSIZE, sizeof(*counts)));
	char line[LINE_SIZE] = "", *at = line;

	rkp_read_line(line, sizeof(line), "%s/sys/kernel/irq/%u/per_cpu_count", irqs->root,
		      irq->number);
	for (int cpu = 0; cpu < CPU_SETSIZE && isdigit((u8)*at); cpu++) {
		counts[cpu] = strtoull(at, &at, 10);
		if (*at == ',')
			at++;
	}
	return counts;
}

/* Lists the device's completion interrupts, with their counts. A software provider has none. */
void rkp_irqs_read(struct rkp_irqs *irqs, const char *root, const char *device)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	DIR *dir;

	*irqs = (struct rkp_irqs){ .root = root, .device = device };
	snprintf(path, sizeof(path), DEVICE_DIR "/msi_irqs", root, device);
	dir = opendir(path);
	if (!dir)
		return;
	while ((entry = readdir(dir)))
		if (isdigit((u8)*entry->d_name))
			add_irq(irqs, strtoul(entry->d_name, NULL, 10));
	closedir(dir);
	for (u32 i = 0; i < irqs->count; i++)
		irqs->items[i].counts = read_counts(irqs, &irqs->items[i]);
}

void rkp_irqs_release(struct rkp_irqs *irqs)
{
	for (u32 i = 0; i < irqs->count; i++)
		free(irqs->items[i].counts);
	free(irqs->items);
}

/*
 * Returns a vector whose interrupt goes to @cpu. There may be none yet, as mlx5 requests each
 * with its first CQ. Drivers deal their vectors to the CPUs near the device first, so the
 * CPU's place in that order is the best guess. Past the last vector it wraps to a near CPU.
 */
u32 rkp_irqs_choose_vector(const struct rkp_irqs *irqs, u32 cpu)
{
	u32 vector = RKP_ANY, nearer = 0;
	char path[PATH_MAX];
	cpu_set_t cpus;

	for (u32 i = 0; i < irqs->count; i++) {
		snprintf(path, sizeof(path), "%s/proc/irq/%u", irqs->root, irqs->items[i].number);
		cpus = read_cpus(path, "effective_affinity_list");
		if (CPU_ISSET(cpu, &cpus))
			vector = min(vector, irqs->items[i].vector);
	}
	if (vector != RKP_ANY)
		return vector;

	snprintf(path, sizeof(path), DEVICE_DIR, irqs->root, irqs->device);
	cpus = read_cpus(path, "local_cpulist");
	for (u32 other = 0; other < cpu; other++)
		if (!CPU_ISSET(other, &cpus) == !CPU_ISSET(cpu, &cpus))
			nearer++;
	return CPU_ISSET(cpu, &cpus) ? nearer : CPU_COUNT(&cpus) + nearer;
}

/*
 * A user-space job cannot see where its events are raised, so this counts its vector's
 * interrupts since @before. Those of any other user of the vector are among them.
 */
void rkp_irqs_count_events(const struct rkp_irqs *before, u32 cpu, struct rkp_counters *counters)
{
	u64 sums[CPU_SETSIZE] = {}, most = 0;
	struct rkp_irqs now;

	rkp_irqs_read(&now, before->root, before->device);
	for (u32 index = 0; index < now.count; index++) {
		const struct rkp_irq *irq = &now.items[index];
		const u64 *old = NULL;

		if (irq->vector != RKP_ANY && irq->vector + 1 != counters->comp_vector)
			continue;
		for (u32 i = 0; i < before->count; i++)
			if (before->items[i].number == irq->number)
				old = before->items[i].counts;
		for (int i = 0; i < CPU_SETSIZE; i++)
			sums[i] += irq->counts[i] - (old ? min(old[i], irq->counts[i]) : 0);
	}
	rkp_irqs_release(&now);

	for (u32 i = 0; i < CPU_SETSIZE; i++) {
		counters->events += sums[i];
		if (i == cpu)
			counters->local_events = sums[i];
		if (sums[i] > most) {
			most = sums[i];
			counters->handler_cpu = i + 1;
		}
	}
}
