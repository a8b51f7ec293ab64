/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * "run" in a process of its own, so that a plan outlives a line that is bad usage, crashes
 * or hangs. A command is an array of words, from the program's name on.
 */
#ifndef RKP_CLI_PLAN_CHILD_H
#define RKP_CLI_PLAN_CHILD_H

#include "json/json.h"

int rkp_child_check(struct json_object *command, struct rkp_err *err);
struct json_object *rkp_child_run(struct json_object *command, u64 deadline_ns,
				  struct rkp_err *ending);

#endif /* RKP_CLI_PLAN_CHILD_H */
