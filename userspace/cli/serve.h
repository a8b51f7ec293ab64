/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The command line of "serve". */
#ifndef RKP_CLI_SERVE_H
#define RKP_CLI_SERVE_H

#include "run/run.h"

/* @server is zeroed. Exits on bad usage. */
void rkp_parse_serve_options(char **argv, struct rkp_server_options *server);

#endif /* RKP_CLI_SERVE_H */
