/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What becomes of a document: the options for that, and doing it. */
#ifndef RKP_CLI_OUTPUT_H
#define RKP_CLI_OUTPUT_H

#include "cli/options.h"
#include "report/report.h"

#define RKP_NR_OUTPUT_OPTIONS 4

/* Their context starts with a struct rkp_output. */
extern const struct rkp_option rkp_output_options[RKP_NR_OUTPUT_OPTIONS + 1];

int rkp_parse_gate(const char *text, struct rkp_gate *gate, struct rkp_err *err);

#endif /* RKP_CLI_OUTPUT_H */
