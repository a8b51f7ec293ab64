/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What became of a device that a session chose, and that no longer has its name. */
#ifndef RKP_RUN_RENAMES_H
#define RKP_RUN_RENAMES_H

#include "util.h"

void rkp_remember_device(const char *name);

/* If a remembered device was renamed or removed, makes @err that error and returns true. */
bool rkp_explain_lost_device(const char *name, struct rkp_err *err);

#endif /* RKP_RUN_RENAMES_H */
