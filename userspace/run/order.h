/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What one rank is to run. */
#ifndef RKP_RUN_ORDER_H
#define RKP_RUN_ORDER_H

#include "backends/backend.h"

struct rkp_order {
	const struct rkp_backend *backend;
	struct rkp_spec spec;
	struct rkp_place place;
	u32 cpus[RKP_MAX_LANES]; /* one for each lane */
};

#endif /* RKP_RUN_ORDER_H */
