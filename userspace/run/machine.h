/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a rank learns from its own machine: its description, CPUs, devices and routes. */
#ifndef RKP_RUN_MACHINE_H
#define RKP_RUN_MACHINE_H

#include "group/wire.h"

/* machine.c */

void rkp_machine_query(struct rkp_host *host, struct rkp_resources *resources);
/* Returns the busy time of all CPUs, interrupts included. It advances in clock ticks. */
u64 rkp_machine_cpu_ns(void);

void rkp_port_counters_read(const struct rkp_place *place, struct rkp_port_counters *counters);
/* Adds to @delta the counters that have risen since @before, and by how much. */
void rkp_port_counters_since(const struct rkp_place *place, const struct rkp_port_counters *before,
			     struct rkp_port_counters *delta);

/* A device keeps the inode of its sysfs directory when it is renamed. Returns 0 for none. */
u64 rkp_device_inode(const char *name);
/* Fails if the device that had @inode has since been renamed or removed. */
int rkp_device_check(const char *name, u64 inode, struct rkp_err *err);

/* This measures how long the process is suspended, as by Ctrl-Z or a frozen cgroup. */
struct rkp_stop_timer {
	u64 last_tick_ns; /* 0 before the first tick */
	u64 long_delays_ns; /* the sum of the long delays between two ticks */
	u64 max_delay_ns;
	unsigned int sigcont_count; /* at the first tick */
};

/* A rank calls this several times a second while its jobs run. */
void rkp_stop_timer_tick(struct rkp_stop_timer *timer);
/* Returns the time to within a quarter of a second, or 0 if the process was not stopped. */
u64 rkp_stop_timer_read(struct rkp_stop_timer *timer, u64 timeout_ns);

/* cpus.c */

/* Chooses @count CPUs near @device, after leaving the best @skip to other ranks. */
void rkp_cpus_choose(const char *device, u32 skip, u32 count, u32 *cpus);
/* Fails unless this process may run on @cpus. Other rdmakperf processes then avoid them. */
int rkp_cpus_claim(const u32 *cpus, u32 count, struct rkp_err *err);

/* route.c */

struct rkp_route {
	u8 source[RKP_ADDRESS_SIZE];
	u32 ifindex; /* 0 if there is no route */
	bool direct; /* it has no gateway */
	bool local; /* it leads to this machine */
};

struct rkp_route rkp_route_to(const u8 *ip);

#endif /* RKP_RUN_MACHINE_H */
