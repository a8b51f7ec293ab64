// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Prints a saved result again, or compares two. */
#include <unistd.h>

#include "report/document.h"

/* Returns NULL if the file cannot be used, and has then said why. */
struct json_object *rkp_saved_load(const char *path)
{
	char journal[PATH_MAX];
	struct json_object *doc;
	struct rkp_err err;

	doc = rkp_document_load(path, &err);
	if (!doc) {
		rkp_log("%s", err.text);
		return NULL;
	}
	if (rkp_json_get_bool(doc, "incomplete"))
		rkp_log("'%s' is incomplete: its run was killed, crashed, or has not ended yet",
			path);
	snprintf(journal, sizeof(journal), "%s" RKP_JOURNAL_SUFFIX, path);
	if (!access(journal, F_OK))
		rkp_log("an unfinished run has left its results in '%s'", journal);
	return doc;
}

/* A file is named by the last part of its path, unless another file has the same. */
const char *rkp_saved_name(char *const *paths, size_t index)
{
	const char *name = basename(paths[index]);

	for (size_t other = 0; paths[other]; other++)
		if (other != index && !strcmp(basename(paths[other]), name))
			return paths[index];
	return name;
}

/* Replaces the report's empty document with one file, or merges two files into it. */
static int load_files(struct rkp_report *report, char *const *paths)
{
	struct json_object *docs[2];
	const char *names[2];

	docs[0] = rkp_saved_load(paths[0]);
	if (!docs[0])
		return -EINVAL;
	if (!paths[1]) {
		json_object_put(report->doc);
		report->doc = docs[0];
		rkp_report_apply_options(report);
		return 0;
	}

	docs[1] = rkp_saved_load(paths[1]);
	if (!docs[1]) {
		json_object_put(docs[0]);
		return -EINVAL;
	}
	names[0] = rkp_saved_name(paths, 0);
	names[1] = rkp_saved_name(paths, 1);
	rkp_document_merge(report->doc, docs, names);
	json_object_put(docs[1]);
	json_object_put(docs[0]);
	return 0;
}

/* A saved result may be written again as JSON, but no other format could be read back. */
static int check_overwrites(const struct rkp_report *report, char *const *paths)
{
	for (unsigned int i = 0; i < report->output->nr_files; i++) {
		const struct rkp_output_file *wanted = &report->output->files[i];

		for (size_t j = 0; paths[j] && wanted->format->print != rkp_print_json; j++) {
			if (!rkp_file_is_same(&report->files[i], paths[j]))
				continue;
			rkp_log("%s: '%s' is a saved result; name another file", wanted->option,
				wanted->path);
			return -EEXIST;
		}
	}
	return 0;
}

/*
 * Without a requirement, the exit status does not depend on how the saved run ended. With one, a
 * saved run that did not pass, for whatever reason, fails it.
 */
int rkp_report_print_saved(const struct rkp_output *output, char *const *paths,
			   char *const *command)
{
	enum rkp_outcome outcome = RKP_USAGE;
	struct rkp_err status = {};
	struct rkp_report report;

	if (rkp_report_open(&report, output, command, &status)) {
		rkp_log("%s", status.text);
		return rkp_exit_status(status.outcome);
	}
	if (check_overwrites(&report, paths) || load_files(&report, paths))
		goto out_put;

	if (output->nr_gates || output->gates_regression) {
		rkp_report_apply_gates(&report);
		rkp_document_conclude(report.doc, &status);
	} else if (paths[1] && !rkp_json_length(rkp_json_get(report.doc, "comparisons"))) {
		rkp_log("the two files have no results with the same test, size, "
			"back end, pacing and --verify");
		goto out_put;
	}

	outcome = rkp_report_output(&report) ? RKP_ERROR : RKP_OK;
	rkp_json_for_each(line, i, rkp_json_get(report.doc, "lines"))
		rkp_log_plan_line(report.doc, line);
	rkp_log_reasons(report.doc);
	if (status.outcome)
		outcome = RKP_FAILED;
	if (status.outcome && status.outcome != RKP_FAILED)
		rkp_log("the saved run did not pass: %s", status.text);
	if (!status.outcome && output->gates_regression) {
		struct json_object *requirements = rkp_json_get(report.doc, "requirements");

		rkp_log("the requirement '%s' is met",
			rkp_json_get_text(rkp_json_at(requirements, output->nr_gates), "require"));
	}
out_put:
	json_object_put(report.doc);
	return rkp_exit_status(outcome);
}
