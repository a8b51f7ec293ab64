/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What this machine says of itself, in /proc and /sys. */
#ifndef RKP_RUN_MACHINE_H
#define RKP_RUN_MACHINE_H

#include "engine/spec/abi.h"
#include "json/json.h"
#include "report/result.h"

void rkp_describe_host(struct rkp_host *host);

struct rkp_port_counters rkp_read_port_counters(const struct rkp_place *place);
struct rkp_port_counters rkp_port_counters_since(const struct rkp_place *place,
						 struct rkp_port_counters *before);

#endif /* RKP_RUN_MACHINE_H */
