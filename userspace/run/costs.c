// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Collects what a run costs a whole host, so that a provider's workqueues and softirqs count too.
 * It only reads counters that run anyway, or that raise no interrupt.
 */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "run/collector.h"

#define to_self(of) container_of(of, struct rkp_cost_collector, collector)

#define PMU_COSTS (BIT(RKP_COST_CYCLES) | BIT(RKP_COST_INSTRUCTIONS))

/* Ticks only sample the CPUs' time, so they may exceed the processes' by this much. */
#define TICK_SLACK_NS (30 * NSEC_PER_MSEC)
#define TICK_SLACK_DIVISOR 8

static void set_cost(struct rkp_costs *costs, enum rkp_cost cost, u64 value)
{
	costs->counts[cost] = value;
	costs->measured |= BIT(cost);
}

static void parse_cpu_times(char *at, struct rkp_costs *costs)
{
	enum {
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IOWAIT,
		IRQ,
		SOFTIRQ,
		NR_COLUMNS
	};
	u64 ns[NR_COLUMNS];

	for (int i = 0; i < NR_COLUMNS; i++)
		ns[i] = strtoull(at, &at, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	set_cost(costs, RKP_COST_USER_NS, ns[USER] + ns[NICE]);
	set_cost(costs, RKP_COST_SYSTEM_NS, ns[SYSTEM] + ns[IRQ]);
	set_cost(costs, RKP_COST_SOFTIRQ_NS, ns[SOFTIRQ]);
}

static void read_proc_stat(struct rkp_costs *costs)
{
	static const char *const names[RKP_NR_COSTS] = {
		[RKP_COST_CONTEXT_SWITCHES] = "ctxt",
		[RKP_COST_SOFTIRQS] = "softirq",
		[RKP_COST_INTERRUPTS] = "intr",
	};
	FILE *file = fopen("/proc/stat", "re");
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return;
	while (getline(&line, &size, file) > 0) {
		char *rest = line, *name = strsep(&rest, " ");

		if (!rest)
			continue;
		if (!strcmp(name, "cpu"))
			parse_cpu_times(rest, costs);
		/* A sandbox that does not count these shows 0. */
		for (int cost = 0; cost < RKP_NR_COSTS; cost++)
			if (names[cost] && !strcmp(name, names[cost]) && strtoull(rest, NULL, 10))
				set_cost(costs, cost, strtoull(rest, NULL, 10));
	}
	free(line);
	fclose(file);
}

int rkp_perf_event_open(u32 type, u64 config, int cpu)
{
	/* A pinned event is never multiplexed: it counts all the time, or cannot be read. */
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.pinned = true,
	};
	long fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

static void close_pmu(struct rkp_cost_collector *self)
{
	while (self->nr_pmu_fds)
		close(self->pmu_fds[--self->nr_pmu_fds]);
	free(self->pmu_fds);
	self->pmu_fds = NULL;
}

/* A sum over only some CPUs would mislead, so one failure leaves the PMU out. */
static void open_pmu(struct rkp_cost_collector *self)
{
	static const u64 events[] = { PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS };
	long nr_cpus = sysconf(_SC_NPROCESSORS_CONF);

	self->pmu_fds = rkp_nofail(calloc(nr_cpus, ARRAY_SIZE(events) * sizeof(int)));
	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
			int fd = rkp_perf_event_open(PERF_TYPE_HARDWARE, events[i], cpu);

			/* The CPU is offline. */
			if (fd == -ENODEV && !i)
				break;
			if (fd < 0) {
				close_pmu(self);
				return;
			}
			self->pmu_fds[self->nr_pmu_fds++] = fd;
		}
	}
}

static void read_pmu(const struct rkp_cost_collector *self, struct rkp_costs *costs)
{
	for (size_t i = 0; i < self->nr_pmu_fds; i++) {
		u64 count;

		if (read(self->pmu_fds[i], &count, sizeof(count)) != sizeof(count))
			return;
		costs->counts[i % 2 ? RKP_COST_INSTRUCTIONS : RKP_COST_CYCLES] += count;
	}
	if (self->nr_pmu_fds)
		costs->measured |= PMU_COSTS;
}

static void subtract(struct rkp_costs *costs, const struct rkp_costs *before)
{
	costs->measured &= before->measured;
	for (int cost = 0; cost < RKP_NR_COSTS; cost++)
		costs->counts[cost] -= min(costs->counts[cost], before->counts[cost]);
}

static void costs_open(struct rkp_collector *collector)
{
	struct rkp_cost_collector *self = to_self(collector);

	self->end_ns = 0;
	open_pmu(self);
	rkp_processes_read(&self->processes);
	self->at_open = (struct rkp_costs){};
	read_proc_stat(&self->at_open);
	self->open_ns = rkp_clock_ns();
}

static void costs_begin(struct rkp_collector *collector)
{
	struct rkp_cost_collector *self = to_self(collector);

	self->at_begin = (struct rkp_costs){};
	read_proc_stat(&self->at_begin);
	read_pmu(self, &self->at_begin);
	self->begin_ns = rkp_clock_ns();
}

static void costs_end(struct rkp_collector *collector)
{
	struct rkp_cost_collector *self = to_self(collector);

	self->end_ns = rkp_clock_ns();
	*self->costs = (struct rkp_costs){};
	read_pmu(self, self->costs);
	read_proc_stat(self->costs);
	subtract(self->costs, &self->at_begin);
}

/*
 * Listing the processes is slow, so it spans the warm-up too, and the timed part gets its share.
 * A process that has ended, or that is in another container, shows only in the host's ticks.
 */
static void costs_close(struct rkp_collector *collector)
{
	struct rkp_cost_collector *self = to_self(collector);
	u64 span_ns = rkp_clock_ns() - self->open_ns, busy_ns, seen_ns;
	struct rkp_process_times times;
	struct rkp_costs host = {};

	close_pmu(self);
	read_proc_stat(&host);
	subtract(&host, &self->at_open);
	times = rkp_processes_since(&self->processes, self->alone);
	if (!self->end_ns || !span_ns)
		return;

	busy_ns = host.counts[RKP_COST_USER_NS];
	if (times.sees_kernel_threads)
		busy_ns += host.counts[RKP_COST_SYSTEM_NS];
	seen_ns = times.all_ns + times.all_ns / TICK_SLACK_DIVISOR + TICK_SLACK_NS;
	times.other_ns += busy_ns - min(busy_ns, seen_ns);
	set_cost(self->costs, RKP_COST_OTHER_NS,
		 mul_u64_u64_div_u64(times.other_ns, self->end_ns - self->begin_ns, span_ns));
	memcpy(self->costs->other_program, times.busiest, sizeof(times.busiest));
}

void rkp_cost_collector_init(struct rkp_cost_collector *self, struct rkp_costs *costs, bool alone)
{
	*self = (struct rkp_cost_collector){
		.collector = { costs_open, costs_begin, costs_end, costs_close },
		.costs = costs,
		.alone = alone,
	};
}
