/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RKP_CLI_RUN_H
#define RKP_CLI_RUN_H

#include "cli/options.h"

/* As "run", but it passes if the cases that the device supports do, and there is one. */
int rkp_run_plan_line(const struct rkp_command *command, char **argv, char *const *whole);
int rkp_run_on_port(char **argv, char *const *whole, const struct rkp_port_filter *filter);

#endif /* RKP_CLI_RUN_H */
