/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which CPUs the lanes poll on, and how busy the machine is. */
#ifndef RKP_RUN_CPUS_H
#define RKP_RUN_CPUS_H

#include "util.h"

void rkp_choose_cpus(const char *device, u32 skipped, u32 count, u32 *cpus);
int rkp_check_cpus(const u32 *cpus, u32 count, struct rkp_err *err);
void rkp_read_governor(char *name, size_t size);
u64 rkp_machine_cpu_ns(void);

#endif /* RKP_RUN_CPUS_H */
