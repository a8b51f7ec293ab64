/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a failure of sendrecv or pipeline adds to its reason: both layouts, and how to repeat it. */
#ifndef RKP_RUN_SHAPES_H
#define RKP_RUN_SHAPES_H

#include "run/run.h"

/* @type is NULL for pipeline. */
void rkp_explain_shapes(const struct rkp_variant *variant, const struct rkp_datatype *type,
			const struct rkp_spec *spec, struct rkp_run *run);

#endif /* RKP_RUN_SHAPES_H */
