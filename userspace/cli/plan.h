/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A list of tests in MPICH's testlist format. From the start, each of its lines is the
 * JSON object that Documentation/plans.md describes, so what runs is what is reported.
 */
#ifndef RKP_CLI_PLAN_H
#define RKP_CLI_PLAN_H

#include "cli/options.h"
#include "json/json.h"

/* What the command line says for every line. */
struct rkp_plan_defaults {
	char **hosts;
	const char *backend; /* or NULL */
	struct json_object *options; /* of "run", a word each */
	bool verbose;
};

int rkp_plan_read(const char *path, struct json_object *lines, struct rkp_err *err);
int rkp_plan_translate(struct json_object *line, const struct rkp_plan_defaults *defaults,
		       struct rkp_err *err);
void rkp_plan_run(struct rkp_report *report, struct json_object *line);

#endif /* RKP_CLI_PLAN_H */
