/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The device and shared memory of a kernel job, which the CLI allocates for the module. */
#ifndef RKP_BACKENDS_KERNEL_HANDOVER_H
#define RKP_BACKENDS_KERNEL_HANDOVER_H

#include "backends/memory/memory.h"
#include "util.h"

struct rkp_handover {
	struct rkp_memory areas[RKP_SINK + 1];
};

/* @caps are the module's. */
void rkp_handover_probe(const struct rkp_spec *spec, const struct rkp_place *place,
			struct rkp_caps *caps);

/* Names the memory in @place. rkp_handover_free() undoes it, however far it got. */
int rkp_handover_allocate(struct rkp_handover *handover, const struct rkp_spec *spec,
			  struct rkp_place *place, struct rkp_caps *caps, struct rkp_err *err);
void rkp_handover_free(struct rkp_handover *handover);

#endif /* RKP_BACKENDS_KERNEL_HANDOVER_H */
