/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A line of a plan, as the parser gives it, and its place in the plan's report. */
#ifndef RKP_REPORT_PLAN_LINE_H
#define RKP_REPORT_PLAN_LINE_H

#include "report/report.h"
#include "util.h"

struct rkp_plan_line {
	unsigned int number;
	const char *text; /* with no comment, and one space between words */
	const char *program;
	u32 ranks; /* 0 for a step of MPICH's build */
	const char *skip_reason; /* if this is set, the line has no command */
	const char *unsupported_reason; /* if this is set, its command cannot run */

	struct rkp_strv command; /* "rdmakperf run ...", or another command */
	struct rkp_strv ignored; /* the words that mean nothing to rdmakperf */
	const char *backend; /* or NULL */
	const char *kernel_reason; /* why it ran on verbs instead, or NULL */
	bool verbose;
	bool has_time_limit;
	u64 time_limit_ns; /* 0 for none */
	struct rkp_strv strings; /* owns the strings above */

	struct json_object *json; /* belongs to the report */
	struct json_object *run; /* the document that its command printed, or NULL */
};

void rkp_report_add_plan(struct rkp_report *report, struct rkp_plan_line *lines,
			 unsigned int count);

/* Reads what the command of @line has printed to @fd. Returns whether that has a @status. */
bool rkp_plan_line_read_run(struct rkp_plan_line *line, int fd, struct rkp_err *status);

/* Adds the results that were last read for @line to the report. */
void rkp_report_end_line(struct rkp_report *report, struct rkp_plan_line *line,
			 const struct rkp_err *status, u64 elapsed_ns);

#endif /* RKP_REPORT_PLAN_LINE_H */
