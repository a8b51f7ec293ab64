/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A plan's document for CI systems: one suite, and a test case for each line. */
#ifndef RKP_REPORT_JUNIT_H
#define RKP_REPORT_JUNIT_H

#include <stdio.h>

#include "json/json.h"

void rkp_print_junit(struct json_object *document, FILE *out);

#endif /* RKP_REPORT_JUNIT_H */
