/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where a request's ranks come from: HOSTs, a launcher, or --ranks. */
#ifndef RKP_CLI_RANKS_H
#define RKP_CLI_RANKS_H

#include "run/run.h"

/* @hosts ends with NULL, and must outlast @request. */
int rkp_parse_hosts(struct rkp_config *request, char **hosts, struct rkp_err *err);
int rkp_count_ranks(struct rkp_config *request, struct rkp_err *err);

#endif /* RKP_CLI_RANKS_H */
