/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which of a test's memory the devices reach, and which is copied for them. */
#ifndef RKP_RUN_STAGING_H
#define RKP_RUN_STAGING_H

#include "engine/spec/setup.h"
#include "report/result.h"

static inline bool rkp_has_device_memory(const struct rkp_caps *caps)
{
	return caps->device_memory && (caps->imports || caps->stages);
}

/* @ends are the client's caps and the server's. */
void rkp_stage_unreachable(struct rkp_spec *spec, const struct rkp_caps *const *ends);

/* Stages in @spec what, with the depths of @fitted, no registration covers. False if nothing. */
bool rkp_stage_oversized(struct rkp_spec *spec, const struct rkp_spec *fitted,
			 const struct rkp_caps *caps);

struct rkp_memory_info rkp_describe_memory(const struct rkp_setup *setup,
					   const struct rkp_caps *caps, enum rkp_area_id id);

#endif /* RKP_RUN_STAGING_H */
