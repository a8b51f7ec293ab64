/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A time-out for the calling thread's next blocking system call. */
#ifndef RKP_ENV_ALARM_H
#define RKP_ENV_ALARM_H

#include "env.h"

/*
 * Between these two, a system call fails with EINTR within 2 ms after @timeout_ns has passed, or
 * sometimes earlier. The first returns 0 or a negative errno.
 */
int rkp_alarm_begin(u64 timeout_ns);
void rkp_alarm_end(void);

/* A thread that has used them calls this before it exits. */
void rkp_alarm_release(void);

#endif /* RKP_ENV_ALARM_H */
