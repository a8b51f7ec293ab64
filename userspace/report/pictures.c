// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Draws saved results with the Python helper in userspace/pictures/. The helper reads one line of
 * JSON for each document. The labels, statistics and tables in it are made here, so that a page
 * cannot disagree with the terminal. The helper writes no file. It prints one line of JSON for
 * each, with the "text" and, for a plot, its "name".
 */
#include <libgen.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/document.h"

#define PYTHON "/usr/bin/python3"

/* The helper is in one of these places, relative to this program. */
#define HELPER_INSTALLED "../libexec/rdmakperf/pictures"
#define HELPER_IN_CHECKOUT "../userspace/pictures"

struct pictures {
	struct rkp_file page; /* --html */
	const char *svg_dir; /* or NULL */
	FILE *input; /* of the helper */
	FILE *output;
	bool has_data;
};

/* Returns the value of each varied option, by its name. */
static struct json_object *describe_options(struct json_object *result)
{
	const struct rkp_varied varied = rkp_split_varied(rkp_varied_setting(result) ?: "");
	struct json_object *json = rkp_json_object();

	for (unsigned int i = 0; i < varied.count; i++)
		json_object_object_add(json, varied.names[i], rkp_json_text(varied.values[i]));
	return json;
}

static struct json_object *describe_result(struct json_object *result)
{
	struct json_object *json = rkp_headline_to_json(result);
	const char *backend = rkp_json_get_text(result, "backend");
	const struct rkp_label variant = rkp_full_variant_label(result);

	/* A damaged file may name nothing, and matplotlib drops a series without a label. */
	rkp_json_put_text(json, "variant", *variant.text ? variant.text : "unknown");
	rkp_json_put_text(json, "backend", rkp_backend_label(backend).text);
	rkp_json_put_text(json, "case", rkp_plot_label(result).text);
	rkp_json_put(json, "options", describe_options(result));
	rkp_json_put_text(json, "latency_meaning", rkp_latency_meaning(result));
	rkp_json_put_bool(json, "has_loopback", rkp_has_loopback(result));
	rkp_json_put_bool(json, "counts_loopback", rkp_counts_loopback(result));
	return json;
}

/* @merged says that @doc compares two files. */
static void send_document(struct pictures *pictures, struct json_object *doc, const char *name,
			  bool merged)
{
	struct json_object *json = rkp_json_object();
	struct json_object *summaries = rkp_json_put(json, "summaries", rkp_json_array());
	char *conclusion = rkp_print_to_string(rkp_print_conclusion, doc), *table;

	rkp_json_for_each(result, id, rkp_results(doc))
		rkp_json_append(summaries, describe_result(result));
	/* A page has room for every result of a plan. */
	rkp_json_for_each(line, i, rkp_json_get(doc, "lines"))
		if (rkp_json_length(rkp_json_get(line, "result_ids")) > 1)
			rkp_json_put_bool(line, "verbose", true);
	table = rkp_print_to_string(rkp_print_table, doc);

	rkp_json_put_text(json, "name", name);
	rkp_json_put_bool(json, "merged", merged);
	rkp_json_put(json, "conclusion", rkp_nofail(json_object_new_string(conclusion)));
	rkp_json_put(json, "table", rkp_nofail(json_object_new_string(table)));
	rkp_json_put(json, "document", json_object_get(doc));
	rkp_print_compact(json, pictures->input);
	fputc('\n', pictures->input);
	if (rkp_document_has_data(doc))
		pictures->has_data = true;
	json_object_put(json);
	free(table);
	free(conclusion);
}

/* Each file is drawn by itself, and also against the first wherever the two match. */
static int send_files(struct pictures *pictures, char *const *paths, char *const *command)
{
	const char *names[2] = { rkp_saved_name(paths, 0) };
	struct json_object *docs[2], *merged;
	int ret = 0;

	docs[0] = rkp_saved_load(paths[0]);
	if (!docs[0])
		return -EINVAL;
	send_document(pictures, docs[0], names[0], false);

	for (size_t i = 1; paths[i]; i++) {
		docs[1] = rkp_saved_load(paths[i]);
		if (!docs[1]) {
			ret = -EINVAL;
			break;
		}
		names[1] = rkp_saved_name(paths, i);
		send_document(pictures, docs[1], names[1], false);

		merged = rkp_document_create(command);
		rkp_document_merge(merged, docs, names);
		if (rkp_json_length(rkp_json_get(merged, "comparisons")))
			send_document(pictures, merged, names[1], true);
		json_object_put(merged);
		json_object_put(docs[1]);
	}
	json_object_put(docs[0]);
	return ret;
}

/* Returns the helper's exit status, or a negative errno. */
static int run_helper(const struct pictures *pictures, struct rkp_err *err)
{
	const char *python = secure_getenv("RDMAKPERF_PYTHON") ?: PYTHON, *dir;
	char program[PATH_MAX], helper[PATH_MAX + sizeof(HELPER_INSTALLED)];
	int status;
	pid_t pid;

	if (!realpath("/proc/self/exe", program))
		return rkp_err_set(err, RKP_UNSUPPORTED, "cannot follow /proc/self/exe: %m");
	dir = dirname(program);
	snprintf(helper, sizeof(helper), "%s/" HELPER_INSTALLED, dir);
	if (access(helper, F_OK))
		snprintf(helper, sizeof(helper), "%s/" HELPER_IN_CHECKOUT, dir);
	if (access(helper, F_OK))
		return rkp_err_set(err, RKP_UNSUPPORTED,
				   "pictures need the helper that 'make install' puts in %s/%s",
				   dir, HELPER_INSTALLED);
	if (fflush(pictures->input) || ferror(pictures->input) ||
	    lseek(fileno(pictures->input), 0, SEEK_SET))
		return rkp_err_errno(err, rkp_errno(), "cannot pass the results to the helper");

	/* If our caller ignores SIGCHLD, the kernel would discard the helper's status. */
	signal(SIGCHLD, SIG_DFL);
	pid = fork();
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(fileno(pictures->input), STDIN_FILENO);
		dup2(fileno(pictures->output), STDOUT_FILENO);
		/* Without -B, Python would write compiled files that an uninstall leaves behind. */
		execlp(python, python, "-B", helper, pictures->page.path ?: "",
		       pictures->svg_dir ?: "", NULL);
		rkp_log("pictures need Python with matplotlib, and '%s' does not run: %m; "
			"install python3-matplotlib, or set RDMAKPERF_PYTHON",
			python);
		_exit(rkp_exit_status(RKP_UNSUPPORTED));
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return rkp_err_no_task(err, -errno, "cannot run the helper for pictures");
	if (WIFSIGNALED(status))
		return rkp_err_set(err, RKP_ERROR, "the helper for pictures ended with: %s",
				   strsignal(WTERMSIG(status)));
	return WEXITSTATUS(status);
}

static void print_text(struct json_object *picture, FILE *out)
{
	fputs(rkp_json_get_text(picture, "text"), out);
}

static int save_picture(const struct pictures *pictures, struct json_object *picture)
{
	struct rkp_file plot;
	struct rkp_err err;
	char *path;
	int ret;

	if (!*rkp_json_get_text(picture, "text")) {
		rkp_log("cannot read what the helper for pictures printed");
		return -EBADMSG;
	}
	if (!rkp_json_get(picture, "name"))
		return rkp_file_save(&pictures->page, print_text, picture, pictures->has_data);

	if (asprintf(&path, "%s/%s.svg", pictures->svg_dir, rkp_json_get_text(picture, "name")) < 0)
		rkp_nofail(NULL);
	ret = rkp_file_open(&plot, NULL, path, &err);
	if (ret)
		rkp_log("%s", err.text);
	else
		ret = rkp_file_write(&plot, print_text, picture);
	if (plot.stream && plot.stream != stdout)
		fclose(plot.stream);
	free(path);
	return ret;
}

static int save_pictures(const struct pictures *pictures)
{
	char *line = NULL;
	size_t size = 0;
	int ret = 0;

	rewind(pictures->output);
	while (!ret && getline(&line, &size, pictures->output) > 0) {
		struct json_object *picture = json_tokener_parse(line);

		ret = save_picture(pictures, picture);
		json_object_put(picture);
	}
	free(line);
	/* getline() stopped early for lack of memory. */
	if (!ret && !feof(pictures->output))
		rkp_nofail(NULL);
	return ret;
}

static int open_page(struct rkp_file *page, const char *path, struct rkp_err *err)
{
	struct json_object *doc = NULL;
	struct stat st;

	/* "report --html *.json" must not overwrite the first result. */
	if (path && !stat(path, &st) && S_ISREG(st.st_mode))
		doc = rkp_document_load(path, err);
	if (!doc)
		return rkp_file_open(page, "--html", path, err);
	json_object_put(doc);
	return rkp_err_set(err, RKP_USAGE, "--html: '%s' is a saved result; name the page to write",
			   path);
}

static int pictures_init(struct pictures *pictures, struct rkp_err *err)
{
	pictures->input = fdopen(memfd_create("rdmakperf-pictures", 0), "w");
	pictures->output = fdopen(memfd_create("rdmakperf-drawn", MFD_CLOEXEC), "r");
	if (!pictures->input || !pictures->output)
		return rkp_err_errno(err, rkp_errno(), "cannot make a file in memory");
	return 0;
}

static void pictures_release(struct pictures *pictures)
{
	if (pictures->output)
		fclose(pictures->output);
	if (pictures->input)
		fclose(pictures->input);
}

/* Returns an exit status, and has printed its reason. */
static int draw(const struct pictures *pictures)
{
	struct rkp_err err;
	int ret = run_helper(pictures, &err);

	if (ret < 0) {
		rkp_log("%s", err.text);
		return rkp_exit_status(err.outcome);
	}
	if (!ret && save_pictures(pictures))
		return rkp_exit_status(RKP_ERROR);
	return ret;
}

/* With nothing to write, the helper only loads its libraries. A run must not end without them. */
int rkp_page_check(struct rkp_err *err)
{
	struct pictures pictures = {};
	int ret = pictures_init(&pictures, err);

	if (!ret && draw(&pictures))
		ret = rkp_err_set(err, RKP_UNSUPPORTED, "--output: no HTML page can be made here");
	pictures_release(&pictures);
	return ret;
}

int rkp_page_save(const struct rkp_file *file, struct json_object *doc)
{
	struct pictures pictures = { .page = *file };
	char *const paths[] = { pictures.page.target, NULL };
	const char *label = rkp_json_get_text(doc, "label");
	struct rkp_err err;
	int ret = pictures_init(&pictures, &err);

	if (ret) {
		rkp_log("%s", err.text);
	} else {
		send_document(&pictures, doc, *label ? label : rkp_saved_name(paths, 0), false);
		ret = draw(&pictures) ? -EIO : 0;
	}
	pictures_release(&pictures);
	return ret;
}

int rkp_report_draw_saved(const char *html_path, const char *svg_dir, char *const *paths,
			  char *const *command)
{
	struct pictures pictures = { .svg_dir = svg_dir };
	struct rkp_err err;
	int status;

	if (open_page(&pictures.page, html_path, &err) || pictures_init(&pictures, &err)) {
		rkp_log("%s", err.text);
		status = rkp_exit_status(err.outcome);
	} else if (send_files(&pictures, paths, command)) {
		status = rkp_exit_status(RKP_USAGE);
	} else {
		status = draw(&pictures);
	}
	pictures_release(&pictures);
	return status;
}
