/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The limits on memory and on jobs, which the ranks on one host share. */
#ifndef RKP_RUN_LIMITS_H
#define RKP_RUN_LIMITS_H

#include "run/session.h"

/* Needs no survey, and no other rank. */
int rkp_check_local_jobs(const struct rkp_session *session, const struct rkp_venue *venue,
			 struct rkp_err *err);

/* These two need the venue's surveys. The first sets what the defaults of one job must fit. */
void rkp_divide_limits(const struct rkp_session *session, struct rkp_venue *venue);
int rkp_check_limits(const struct rkp_session *session, const struct rkp_venue *venue,
		     const struct rkp_spec *spec, struct rkp_err *err);

#endif /* RKP_RUN_LIMITS_H */
