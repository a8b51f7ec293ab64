// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/output.h"
#include "report/document.h"
#include "report/saved.h"

static struct json_object *load(const char *path)
{
	struct rkp_problem problem;
	struct json_object *document = rkp_document_load(path, &problem);

	if (!document)
		rkp_exit_with(&problem);
	return document;
}

static struct json_object *merge(char *const *paths, char *const *whole)
{
	struct json_object *documents[] = { load(paths[0]), load(paths[1]) };
	struct json_object *merged = rkp_document_create(whole);
	char *const names[] = { basename(paths[0]), basename(paths[1]) };
	struct rkp_problem problem = {};

	rkp_document_merge(merged, documents, strcmp(names[0], names[1]) != 0 ? names : paths);
	json_object_put(documents[0]);
	json_object_put(documents[1]);
	if (!rkp_json_length(rkp_json_get(merged, "comparisons"))) {
		rkp_problem(
			&problem, RKP_USAGE,
			"the two have no figures of the same test, size, back end, pacing and --verify");
		rkp_exit_with(&problem);
	}
	rkp_json_put_problem(merged, &problem);
	return merged;
}

static int report(const struct rkp_command *command, char **argv, char *const *whole)
{
	static struct rkp_output output;
	char **paths = rkp_parse_options(command, rkp_output_options, argv, &output, 2);
	struct rkp_problem ending = {};
	struct json_object *document;

	if (!paths[0]) {
		rkp_problem(&ending, RKP_USAGE, "name a file that --output or --format json wrote");
		rkp_exit_with(&ending);
	}
	document = paths[1] ? merge(paths, whole) : load(paths[0]);
	rkp_output_open(&output);
	return rkp_output_deliver(&output, document, &ending);
}

const struct rkp_command rkp_report_command = {
	"report", "FILE [FILE]",    "print a saved result again, or compare two",
	report,	  &rkp_report_help,
};
