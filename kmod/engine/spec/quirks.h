/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The faults and limits of drivers that their device attributes do not show. */
#ifndef RKP_ENGINE_SPEC_QUIRKS_H
#define RKP_ENGINE_SPEC_QUIRKS_H

#include "engine/spec/setup.h"

#define RKP_QUIRK(name) RDMAKPERF_QUIRK_##name

/* With RKP_QUIRK(SHORT_INLINE), this much fits in the WQE itself, and arrives whole. */
#define RKP_SHORT_INLINE 32

/* With RKP_QUIRK(BOUNCE_BUFFERS), an MR takes at most a quarter of swiotlb's default pool. */
#define RKP_MAX_BOUNCED_MR (16ULL * SZ_1M)

/* A row of the table of drivers. */
struct rkp_driver {
	const char *name;
	u32 id; /* its number in enum rdma_driver_id, by which the module finds it */
	u32 vendor; /* its devices' vendor ID, by which user space finds it */
	u32 kernel_quirks; /* of the kernel's verbs */
	u32 user_quirks; /* of its libibverbs provider */
	bool software;
};

/* For a driver that is not in the table, these return a row with no name and no quirks. */
const struct rkp_driver *rkp_driver_by_id(u32 id);
const struct rkp_driver *rkp_driver_by_vendor(u32 vendor);

void rkp_caps_apply_quirks(struct rkp_caps *caps, const struct rkp_driver *driver, bool in_kernel,
			   const struct rkp_place *place);
u32 rkp_quirks_max_inline(const struct rkp_spec *spec, const struct rkp_caps *caps);
u32 rkp_quirks_check(const struct rkp_setup *setup, const struct rkp_spec *spec,
		     const struct rkp_caps *caps, struct rkp_spec_error *err);

#endif /* RKP_ENGINE_SPEC_QUIRKS_H */
