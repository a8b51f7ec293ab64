/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The cases of the selftest in a report. A document that has "cases" is of one, or of a plan. */
#ifndef RKP_REPORT_CASES_H
#define RKP_REPORT_CASES_H

#include "engine/selftest/selftest.h"
#include "report/report.h"

/* One case on one back end. */
struct rkp_case_result {
	const struct rkp_st_case *c;
	const char *backend;
	const struct rkp_port *port; /* its device is "" if none was found */
	struct rkp_err status;
	u64 elapsed_ns; /* 0 if it did not start */
	char command[4 * RKP_NAME_SIZE]; /* that repeats it */
};

/* This comes before rkp_report_begin(). */
void rkp_report_expect_cases(struct rkp_report *report);
void rkp_report_add_case(struct rkp_report *report, const struct rkp_case_result *result);
/* On a terminal, this shows which case a crash came in. NULL clears the line. */
void rkp_show_running_case(const struct rkp_case_result *result);

static inline struct json_object *rkp_cases(struct json_object *doc)
{
	return rkp_json_get(doc, "cases");
}

void rkp_conclude_cases(struct json_object *doc, struct rkp_err *status);
/* Returns all that the reader of a failure needs, on several lines. The caller frees it. */
char *rkp_case_details(struct json_object *item);
rkp_print_fn rkp_print_case_table, rkp_print_case_failures, rkp_print_tap;

#endif /* RKP_REPORT_CASES_H */
