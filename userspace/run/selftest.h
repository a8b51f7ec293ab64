/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the "selftest" command asks of run/. */
#ifndef RKP_RUN_SELFTEST_H
#define RKP_RUN_SELFTEST_H

#include "engine/selftest/selftest.h"
#include "run/run.h"

/* Each list has patterns as in the shell, with commas between them, or is NULL. */
struct rkp_case_filter {
	const char *only;
	const char *skip;
	bool risky; /* without it, such a case runs only if @only has its whole name */
};

bool rkp_case_matches(const char *patterns, const struct rkp_st_case *c);
bool rkp_case_is_chosen(const struct rkp_case_filter *filter, const struct rkp_st_case *c);

/* Runs the chosen cases on the first end of each variant of @config, and fills in @report. */
void rkp_selftest_run(const struct rkp_config *config, const struct rkp_case_filter *filter,
		      struct rkp_report *report);

#endif /* RKP_RUN_SELFTEST_H */
