/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The null back end needs no device, so it is part of the engine. */
#ifndef RKP_ENGINE_NULL_BACKEND_H
#define RKP_ENGINE_NULL_BACKEND_H

#include "engine/core/job.h"

extern const struct rkp_job_ops rkp_null_job_ops;
extern const struct rkp_caps rkp_null_caps;

#endif /* RKP_ENGINE_NULL_BACKEND_H */
