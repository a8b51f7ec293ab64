/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A Gaudi frees itself, its QPs and their CQs in the background, and until then it is busy. */
#ifndef RKP_BACKENDS_HBLDV_PATIENCE_H
#define RKP_BACKENDS_HBLDV_PATIENCE_H

#include "env.h"
#include "util.h"

#define RKP_RETRY_NS (10 * NSEC_PER_MSEC)

/* Pause before another try, and return true, unless it is too late for one. */
static inline bool rkp_pause_until(u64 deadline_ns)
{
	if (rkp_clock_ns() >= deadline_ns || rkp_interrupted())
		return false;
	nanosleep(&(struct timespec){ .tv_nsec = RKP_RETRY_NS }, NULL);
	return true;
}

#endif /* RKP_BACKENDS_HBLDV_PATIENCE_H */
