/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The lists on a command line: tests, sizes, CPUs and back ends. Each adds to @request. */
#ifndef RKP_CLI_LISTS_H
#define RKP_CLI_LISTS_H

#include "cli/values.h"

struct rkp_test_group {
	const char *name;
	const char *members; /* NULL for every test */
};

extern const struct rkp_test_group rkp_test_groups[];

int rkp_parse_tests(struct rkp_config *request, const char *text, struct rkp_err *err);
int rkp_parse_sizes(struct rkp_config *request, const char *text, struct rkp_err *err);
int rkp_parse_cpus(struct rkp_config *request, const char *text, struct rkp_err *err);
int rkp_parse_variants(struct rkp_config *request, const char *text, struct rkp_err *err);

#endif /* RKP_CLI_LISTS_H */
