// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "report": print, compare or draw saved results. */
#include <limits.h>
#include <unistd.h>

#include "cli/output.h"
#include "cli/pictures.h"
#include "report/document.h"
#include "report/journal.h"
#include "report/merge.h"
#include "report/saved.h"
#include "report/status.h"

#define MOST_PRINTED 2
#define MOST_DRAWN 16

struct report_options {
	struct rkp_output output; /* first, for rkp_output_options */
	struct rkp_pictures pictures;
};

enum setting {
	HTML,
	SVG
};

static int take(void *context, const struct rkp_option *option, const char *text,
		struct rkp_err *err)
{
	struct rkp_pictures *pictures = &((struct report_options *)context)->pictures;

	*(option->detail == HTML ? &pictures->html : &pictures->svg) = text;
	return *text ? 0 : rkp_err_set(err, RKP_USAGE, "the name is empty");
}

static const struct rkp_option picture_options[] = {
	{ 0, "html", "FILE", "in place of printing, write a page with plots", take, HTML },
	{ 0, "svg", "DIR", "in place of printing, write each plot to DIR", take, SVG },
	{},
};

static struct json_object *load(const char *path)
{
	struct rkp_err err;
	struct json_object *document = rkp_document_load(path, &err);
	char journal[PATH_MAX];

	if (!document)
		rkp_exit_with(&err);
	if (rkp_json_get_bool(document, "incomplete"))
		rkp_log("'%s' is incomplete: its run was killed, crashed, or has not ended yet",
			path);
	snprintf(journal, sizeof(journal), "%s" RKP_JOURNAL_SUFFIX, path);
	if (!access(journal, F_OK))
		rkp_log("a run that did not end has left its cases in '%s'", journal);
	return document;
}

/* The last part of its path, unless another file has the same. */
static const char *name_of(char *const *paths, size_t index)
{
	const char *name = basename(paths[index]);

	for (size_t other = 0; paths[other]; other++)
		if (other != index && !strcmp(basename(paths[other]), name))
			return paths[index];
	return name;
}

/* Of the first file and file @index. */
static struct json_object *merge(struct json_object *const *documents, char *const *paths,
				 size_t index, char *const *whole)
{
	const char *const names[] = { name_of(paths, 0), name_of(paths, index) };
	struct json_object *merged = rkp_document_create(whole);

	rkp_document_merge(merged, documents, names);
	return merged;
}

static bool has_comparisons(struct json_object *document)
{
	return rkp_json_length(rkp_json_get(document, "comparisons"));
}

static struct json_object *load_and_merge(char *const *paths, char *const *whole)
{
	struct json_object *documents[2], *merged;

	documents[0] = load(paths[0]);
	documents[1] = load(paths[1]);
	merged = merge(documents, paths, 1, whole);
	json_object_put(documents[0]);
	json_object_put(documents[1]);
	return merged;
}

/*
 * Without a requirement, it is asked to show a run and not to judge it. With one, a saved run
 * that does not pass, for whatever reason, misses it.
 */
static int print(struct rkp_output *output, char *const *paths, char *const *whole)
{
	struct json_object *document;
	struct rkp_err ending = {};

	rkp_output_open(output);
	document = paths[1] ? load_and_merge(paths, whole) : load(paths[0]);
	if (output->nr_gates) {
		rkp_apply_gates(document, output->gates, output->nr_gates);
		rkp_conclude(document, &ending);
	} else if (paths[1] && !has_comparisons(document)) {
		json_object_put(document);
		rkp_err_set(
			&ending, RKP_USAGE,
			"the two have no figures of the same test, size, back end, pacing and --verify");
		rkp_exit_with(&ending);
	}
	if (rkp_output_show(output, document) && !ending.outcome)
		return rkp_exit_status(RKP_ERROR);
	if (ending.outcome > RKP_FAILED)
		rkp_log("the saved run did not pass: %s", ending.text);
	return rkp_exit_status(ending.outcome ? RKP_FAILED : RKP_OK);
}

/* Every file is shown whole, and also beside the first wherever the two match. */
static void feed(struct rkp_pictures *pictures, char *const *paths, char *const *whole)
{
	struct json_object *documents[2] = { load(paths[0]) }, *merged;

	rkp_pictures_add(pictures, documents[0], name_of(paths, 0), false);
	for (size_t i = 1; paths[i]; i++) {
		documents[1] = load(paths[i]);
		rkp_pictures_add(pictures, documents[1], name_of(paths, i), false);
		merged = merge(documents, paths, i, whole);
		if (has_comparisons(merged))
			rkp_pictures_add(pictures, merged, name_of(paths, i), true);
		json_object_put(merged);
		json_object_put(documents[1]);
	}
	json_object_put(documents[0]);
}

static bool draws(const struct report_options *options)
{
	return options->pictures.html || options->pictures.svg;
}

static int check_usage(const struct report_options *options, char *const *paths,
		       struct rkp_err *err)
{
	const struct rkp_output *output = &options->output;
	size_t count = 0;

	while (paths[count])
		count++;
	if (!count)
		return rkp_err_set(err, RKP_USAGE,
				   "name a file that --output or --format json wrote");
	if (count > (draws(options) ? MOST_DRAWN : MOST_PRINTED))
		return rkp_err_set(err, RKP_USAGE,
				   "%zu files are too many: it compares %u, or draws up to %u with "
				   "--html or --svg",
				   count, MOST_PRINTED, MOST_DRAWN);
	if (draws(options) && (output->format != RKP_FORMAT_TABLE || output->path ||
			       output->histograms || output->nr_gates))
		return rkp_err_set(err, RKP_USAGE,
				   "--html and --svg only draw; run report again for --format, "
				   "--output, --histogram or --require");
	return 0;
}

static int report(const struct rkp_command *command, char **argv, char *const *whole)
{
	struct rkp_option table[RKP_NR_OUTPUT_OPTIONS + ARRAY_SIZE(picture_options)];
	static struct report_options options;
	struct rkp_err err;
	char **paths;

	memcpy(mempcpy(table, rkp_output_options, RKP_NR_OUTPUT_OPTIONS * sizeof(*table)),
	       picture_options, sizeof(picture_options));
	paths = rkp_parse_options(command, table, argv, &options, INT_MAX);
	if (check_usage(&options, paths, &err))
		rkp_exit_with(&err);
	if (!draws(&options))
		return print(&options.output, paths, whole);
	if (rkp_pictures_open(&options.pictures, &err))
		rkp_exit_with(&err);
	feed(&options.pictures, paths, whole);
	return rkp_pictures_draw(&options.pictures);
}

const struct rkp_command rkp_report_command = {
	"report", "FILE...",	    "print a saved result again, compare two, or draw them",
	report,	  &rkp_report_help,
};
