// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The helper reads a line of JSON for each document. The statistics and the tables are
 * made here, so that a page cannot disagree with the terminal. The helper writes no file: for
 * each, it prints a line of JSON with the "text" and, for a plot, its "name".
 */
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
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
	struct rkp_err err;
	struct stat about;

	if (stat(path, &about) || !S_ISREG(about.st_mode))
		return false;
	json_object_put(rkp_document_load(path, &err));
	return !err.outcome;
}

int rkp_pictures_open(struct rkp_pictures *pictures, struct rkp_err *err)
{
	/* As after "report --html *.json". */
	if (pictures->html && is_saved_result(pictures->html))
		return rkp_err_set(err, RKP_USAGE,
				   "--html: '%s' is a saved result; name the page to write",
				   pictures->html);
	if (rkp_file_open(&pictures->page, pictures->html, err))
		return -1;
	pictures->feed = fdopen(memfd_create("rdmakperf-pictures", 0), "w");
	if (!pictures->feed)
		return rkp_err_set(err, RKP_ERROR, "cannot make a file in memory: %m");
	return 0;
}

static struct json_object *table_of(struct json_object *document)
{
	struct json_object *lines = rkp_json_get(document, "lines"), *line, *table;
	size_t length;
	char *text;
	FILE *out = rkp_nofail(open_memstream(&text, &length));

	rkp_json_for_each(line, i, lines)
		if (rkp_json_length(rkp_json_get(line, "result_ids")) > 1)
			rkp_json_put_bool(line, "verbose", true);
	(lines ? rkp_plan_print : rkp_print_table)(document, out);
	if (fclose(out))
		rkp_nofail(NULL);
	table = rkp_nofail(json_object_new_string(text));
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
	rkp_print_compact(json, pictures->feed);
	fputc('\n', pictures->feed);
	if (rkp_has_findings(document))
		pictures->any_findings = true;
	json_object_put(json);
}

static int find_helper(char *helper, size_t size, struct rkp_err *err)
{
	static const char *const places[] = { INSTALLED, IN_CHECKOUT };
	char program[PATH_MAX];
	const char *directory;

	if (!realpath("/proc/self/exe", program))
		return rkp_err_set(err, RKP_UNSUPPORTED, "cannot follow /proc/self/exe: %m");
	directory = dirname(program);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(helper, size, "%s/%s", directory, places[i]);
		if (!access(helper, F_OK))
			return 0;
	}
	return rkp_err_set(err, RKP_UNSUPPORTED,
			   "pictures need the helper that 'make install' puts in %s/" INSTALLED,
			   directory);
}

static void become_helper(const struct rkp_pictures *pictures, const char *helper, FILE *drawn)
{
	const char *python = secure_getenv("RDMAKPERF_PYTHON") ?: PYTHON;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(fileno(pictures->feed), STDIN_FILENO);
	dup2(fileno(drawn), STDOUT_FILENO);
	/* -B: compiled files would be left behind by an uninstall. */
	execlp(python, python, "-B", helper, pictures->html ?: "", pictures->svg ?: "", NULL);
	rkp_log("pictures need Python with matplotlib, and '%s' does not run: %m; "
		"install python3-matplotlib, or set RDMAKPERF_PYTHON",
		python);
	_exit(rkp_exit_status(RKP_UNSUPPORTED));
}

/* Returns the helper's exit status, or -1. */
static int run_helper(const struct rkp_pictures *pictures, FILE *drawn, struct rkp_err *err)
{
	char helper[PATH_MAX + sizeof(INSTALLED)];
	int status;
	pid_t pid;

	if (find_helper(helper, sizeof(helper), err))
		return -1;
	if (!drawn || fflush(pictures->feed) || ferror(pictures->feed) ||
	    lseek(fileno(pictures->feed), 0, SEEK_SET))
		return rkp_err_set(err, RKP_ERROR, "cannot pass the results on: %m");
	/* A caller that ignores it would have the helper's status thrown away. */
	signal(SIGCHLD, SIG_DFL);
	pid = fork();
	if (!pid)
		become_helper(pictures, helper, drawn);
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return rkp_err_set(err, RKP_ERROR, "cannot run the helper for pictures: %m");
	if (WIFSIGNALED(status))
		return rkp_err_set(err, RKP_ERROR, "the helper for pictures ended with: %s",
				   strsignal(WTERMSIG(status)));
	return WEXITSTATUS(status);
}

static void print_text(struct json_object *picture, FILE *out)
{
	fputs(rkp_json_get_text(picture, "text"), out);
}

static int save_picture(const struct rkp_pictures *pictures, struct json_object *picture)
{
	struct rkp_err err;
	struct rkp_file plot;
	char *path;
	int ret;

	if (!*rkp_json_get_text(picture, "text")) {
		rkp_log("cannot read what the helper for pictures printed");
		return -1;
	}
	if (!rkp_json_get(picture, "name")) {
		if (!pictures->any_findings && rkp_file_spare(&pictures->page))
			return 0;
		return rkp_file_write(&pictures->page, print_text, picture);
	}
	if (asprintf(&path, "%s/%s.svg", pictures->svg, rkp_json_get_text(picture, "name")) < 0)
		rkp_nofail(NULL);
	ret = rkp_file_open(&plot, path, &err);
	if (ret)
		rkp_log("%s", err.text);
	else
		ret = rkp_file_write(&plot, print_text, picture);
	if (plot.stream && plot.stream != stdout)
		fclose(plot.stream);
	free(path);
	return ret;
}

static int save_pictures(const struct rkp_pictures *pictures, FILE *drawn)
{
	char *line = NULL;
	size_t size = 0;
	int ret = 0;

	rewind(drawn);
	while (!ret && getline(&line, &size, drawn) > 0) {
		struct json_object *picture = json_tokener_parse(line);

		ret = save_picture(pictures, picture);
		json_object_put(picture);
	}
	free(line);
	if (!ret && !feof(drawn))
		rkp_nofail(NULL);
	return ret;
}

int rkp_pictures_draw(struct rkp_pictures *pictures)
{
	FILE *drawn = fdopen(memfd_create("rdmakperf-drawn", MFD_CLOEXEC), "r");
	struct rkp_err err;
	int status = run_helper(pictures, drawn, &err);

	if (status < 0) {
		rkp_log("%s", err.text);
		status = rkp_exit_status(err.outcome);
	} else if (!status && save_pictures(pictures, drawn)) {
		status = rkp_exit_status(RKP_ERROR);
	}
	if (drawn)
		fclose(drawn);
	return status;
}
