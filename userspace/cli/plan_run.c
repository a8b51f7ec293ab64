// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running one line of a plan, and filing what it measured in the plan's document. */
#include "cli/plan.h"
#include "cli/plan_child.h"
#include "util.h"

void rkp_plan_run(struct rkp_report *report, struct json_object *line)
{
	u64 start_ns = rkp_clock_ns(), limit_ns = rkp_json_get_u64(line, "time_limit_ns");
	u64 deadline_ns = limit_ns ? start_ns + limit_ns : 0;
	struct json_object *command = rkp_json_get(line, "command"), *run;
	bool named = rkp_json_get(line, "backend");
	struct rkp_err ending;

	if (!named)
		rkp_json_put_text(line, "backend", "kernel");
	run = rkp_child_run(command, deadline_ns, &ending);
	/* Only what the kernel cannot do moves on: a pass on verbs must not hide its failure. */
	if (!named && ending.outcome == RKP_UNSUPPORTED && !rkp_interrupted()) {
		json_object_put(run);
		rkp_json_put_text(line, "backend", "verbs");
		rkp_json_put_text(line, "kernel_reason", ending.text);
		rkp_json_append(command, rkp_json_text("--backend=verbs"));
		run = rkp_child_run(command, deadline_ns, &ending);
	}
	json_object_object_del(line, "reason");
	rkp_json_put_err(line, &ending);
	rkp_json_put_double(line, "seconds", (double)(rkp_clock_ns() - start_ns) / NSEC_PER_SEC);
	rkp_report_add_line(report, line, run);
	json_object_put(run);
}
