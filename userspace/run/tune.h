/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A whole spec from a request: what the user left open gets its tuned default. */
#ifndef RKP_RUN_TUNE_H
#define RKP_RUN_TUNE_H

#include "run/cases.h"

/* What every variant has at both ends, so that all of them do the same work. */
struct rkp_common {
	struct rkp_caps caps;
	u32 max_inline;
	u32 mtu;
	u64 job_memory; /* that one job may hold */
	u64 job_locked; /* and register */
	bool software;
	bool realtime; /* some rank runs under SCHED_FIFO or SCHED_RR */
	bool lacks_device_memory;
	const struct rkp_caps *ends[2]; /* the variant's own client and server, if they are known */
};

#define RKP_DEFAULT_INLINE 64

/* Stands in until the devices are known. */
extern const struct rkp_common rkp_unlimited;

void rkp_common_narrow(struct rkp_common *common, const struct rkp_caps *caps, u32 max_inline);
struct rkp_spec rkp_tune(const struct rkp_config *request, const struct rkp_common *common,
			 u32 test, unsigned int index);
void rkp_adapt(struct rkp_spec *spec, const struct rkp_caps *client, const struct rkp_caps *server);
u64 rkp_locked_memory(const struct rkp_setup *setup);

#endif /* RKP_RUN_TUNE_H */
