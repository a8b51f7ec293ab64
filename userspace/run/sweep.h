/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every test, size, variant and round of a request. */
#ifndef RKP_RUN_SWEEP_H
#define RKP_RUN_SWEEP_H

#include <stdio.h>

#include "json/json.h"
#include "run/request.h"

void rkp_sweep(const struct rkp_request *request, struct json_object *document, FILE *live,
	       struct rkp_err *ending);

#endif /* RKP_RUN_SWEEP_H */
