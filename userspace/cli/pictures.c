// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The helper reads a line of JSON for each document. The statistics and the tables are
 * made here, so that a page cannot disagree with the terminal.
 */
#include <libgen.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/pictures.h"
#include "cli/plan.h"
#include "report/print.h"
#include "report/saved.h"

#define PYTHON "/usr/bin/python3"
#define INSTALLED "../libexec/rdmakperf/pictures"
#define IN_CHECKOUT "../userspace/pictures"

static bool is_saved_result(const char *path)
{
	struct rkp_problem problem;
	struct stat about;

	if (stat(path, &about) || !S_ISREG(about.st_mode))
		return false;
	json_object_put(rkp_document_load(path, &problem));
	return !problem.outcome;
}

int rkp_pictures_open(struct rkp_pictures *pictures, struct rkp_problem *problem)
{
	/* As after "report --html *.json". */
	if (pictures->html && is_saved_result(pictures->html))
		return rkp_problem(problem, RKP_USAGE,
				   "--html: '%s' is a saved result; name the page to write",
				   pictures->html);
	pictures->feed = fdopen(memfd_create("rdmakperf-pictures", 0), "w");
	if (!pictures->feed)
		return rkp_problem(problem, RKP_ERROR, "cannot make a file in memory: %m");
	return 0;
}

static struct json_object *table_of(struct json_object *document)
{
	struct json_object *lines = rkp_json_get(document, "lines"), *line, *table;
	size_t length;
	char *text;
	FILE *out = rkp_must(open_memstream(&text, &length));

	rkp_json_for_each(line, i, lines)
		if (rkp_json_length(rkp_json_get(line, "result_ids")) > 1)
			rkp_json_put_bool(line, "verbose", true);
	(lines ? rkp_plan_print : rkp_print_table)(document, out);
	if (fclose(out))
		rkp_must(NULL);
	table = rkp_must(json_object_new_string(text));
	free(text);
	return table;
}

void rkp_pictures_add(struct rkp_pictures *pictures, struct json_object *document, const char *name,
		      bool merged)
{
	struct json_object *json = rkp_json_object(), *result;
	struct json_object *headlines = rkp_json_put(json, "headlines", rkp_json_array());

	rkp_json_for_each(result, i, rkp_json_get(document, "results"))
		rkp_json_append(headlines, rkp_headline(result));
	rkp_json_put_text(json, "name", name);
	rkp_json_put_bool(json, "merged", merged);
	rkp_json_put(json, "table", table_of(document));
	rkp_json_put(json, "document", json_object_get(document));
	fprintf(pictures->feed, "%s\n",
		json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN));
	json_object_put(json);
}

static int find_helper(char *helper, size_t size, struct rkp_problem *problem)
{
	static const char *const places[] = { INSTALLED, IN_CHECKOUT };
	char program[PATH_MAX];
	const char *directory;

	if (!realpath("/proc/self/exe", program))
		return rkp_problem(problem, RKP_UNSUPPORTED, "cannot follow /proc/self/exe: %m");
	directory = dirname(program);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(helper, size, "%s/%s", directory, places[i]);
		if (!access(helper, F_OK))
			return 0;
	}
	return rkp_problem(problem, RKP_UNSUPPORTED,
			   "pictures need the helper that 'make install' puts in %s/" INSTALLED,
			   directory);
}

int rkp_pictures_draw(struct rkp_pictures *pictures, struct rkp_problem *problem)
{
	const char *python = secure_getenv("RDMAKPERF_PYTHON") ?: PYTHON;
	char helper[PATH_MAX + sizeof(INSTALLED)];

	if (find_helper(helper, sizeof(helper), problem))
		return -1;
	if (fflush(pictures->feed) || ferror(pictures->feed) ||
	    dup2(fileno(pictures->feed), STDIN_FILENO) < 0 || lseek(STDIN_FILENO, 0, SEEK_SET))
		return rkp_problem(problem, RKP_ERROR, "cannot pass the results on: %m");
	/* -B: compiled files would be left behind by an uninstall. */
	execlp(python, python, "-B", helper, pictures->html ?: "", pictures->svg ?: "", NULL);
	return rkp_problem(problem, RKP_UNSUPPORTED,
			   "pictures need Python with matplotlib, and '%s' does not run: %m; "
			   "install python3-matplotlib, or set RDMAKPERF_PYTHON",
			   python);
}
