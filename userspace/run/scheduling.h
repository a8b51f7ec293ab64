/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The policy, priority and CPU quota of this process, which its jobs share. */
#ifndef RKP_RUN_SCHEDULING_H
#define RKP_RUN_SCHEDULING_H

#include "env.h"

/* Such as "nice 19, CPU quota 25%". It is empty for the defaults. */
void rkp_describe_scheduling(char *text, size_t size);
bool rkp_is_realtime(void);

/* Whether an autogroup gives this process another weight than a kernel thread of its priority. */
bool rkp_autogroup_matters(void);

#endif /* RKP_RUN_SCHEDULING_H */
