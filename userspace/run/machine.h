/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What this machine says of itself, in /proc and /sys. */
#ifndef RKP_RUN_MACHINE_H
#define RKP_RUN_MACHINE_H

#include "engine/spec/abi.h"
#include "json/json.h"

struct rkp_host {
	char name[RKP_NAME_SIZE];
	char kernel[RKP_NAME_SIZE];
	char cpu[RKP_NAME_SIZE];
	char clock_source[RKP_NAME_SIZE];
	char governor[RKP_NAME_SIZE];
	char version[RKP_NAME_SIZE]; /* of rdmakperf */
	char scheduling[RKP_NAME_SIZE]; /* policy, priority and CPU quota; empty for the defaults */
	u64 clock_step_ns;
	u32 emulated_cpu;
};

extern const struct rkp_record rkp_host_record;

void rkp_describe_host(struct rkp_host *host);

/* Objects of counter names and values. */
struct json_object *rkp_read_port_counters(const struct rkp_place *place);
struct json_object *rkp_port_counters_since(const struct rkp_place *place,
					    struct json_object *before);

#endif /* RKP_RUN_MACHINE_H */
