/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Before any test: is there a path, and does it carry full-size packets? */
#ifndef RKP_RUN_PATH_CHECK_H
#define RKP_RUN_PATH_CHECK_H

#include "run/session.h"

int rkp_check_paths(struct rkp_session *session);

#endif /* RKP_RUN_PATH_CHECK_H */
