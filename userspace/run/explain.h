/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A job's error in words: what happened, at which step, and what to check. */
#ifndef RKP_RUN_EXPLAIN_H
#define RKP_RUN_EXPLAIN_H

#include "run/run.h"

void rkp_explain(const struct rkp_job_args *order, const struct rkp_error *error,
		 struct rkp_err *err);
unsigned int rkp_error_weight(const struct rkp_error *error);

#endif /* RKP_RUN_EXPLAIN_H */
