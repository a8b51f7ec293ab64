/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* SIGINT, SIGTERM and SIGHUP ask for an orderly end. A second one does not ask. */
#ifndef RKP_ENV_INTERRUPT_H
#define RKP_ENV_INTERRUPT_H

#include "env.h"

void rkp_catch_interrupts(void);
int rkp_interrupted(void);
void rkp_end_if_interrupted(void);
int rkp_start_thread(pthread_t *thread, int cpu, void *(*function)(void *), void *argument);

#endif /* RKP_ENV_INTERRUPT_H */
