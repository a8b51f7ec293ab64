/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The options of "run" and "compare", and what each does to a struct rkp_test_options. */
#ifndef RKP_CLI_TEST_TABLE_H
#define RKP_CLI_TEST_TABLE_H

#include "cli/test_options.h"

/* @options has room for RKP_MAX_OPTIONS. */
void rkp_build_test_table(struct rkp_option *options);
/* By its long name or its letter. NULL if there is none. */
const struct rkp_option *rkp_find_test_option(const struct rkp_option *table, const char *name);

bool rkp_can_vary(const struct rkp_option *option);
int rkp_replace_option(struct rkp_test_options *options, const struct rkp_option *option,
		       const char *text, struct rkp_err *err);

#endif /* RKP_CLI_TEST_TABLE_H */
