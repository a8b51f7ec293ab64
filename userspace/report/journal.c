// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The journal keeps a command's finished results on disk while it runs, so that a crash cannot
 * lose them. It is a document marked "incomplete", whose last key is an array: "results" for a
 * run, "cases" for a selftest, and "progress" for a plan. Each new element overwrites the closing
 * brackets and ends with new ones. The file is thus valid JSON between writes, and nothing is ever
 * rewritten.
 *
 * An element of "progress" has "hosts", and "results" or "cases". The child that runs a line adds
 * one for each of those. When the line has ended, the plan adds one with the "line" and all of
 * them.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/cases.h"
#include "report/document.h"

#define CLOSING "\n]}\n"
#define MAX_JOURNALS 1000

/* A process has one journal at most, and the children of a plan inherit it. */
static struct {
	const struct rkp_file *file; /* NULL if there is no journal, or it has failed */
	char path[PATH_MAX + 32];
	bool of_plan;
	int fd; /* negative until the file exists */
	off_t empty_size;
} journal = { .fd = -1 };

static void journal_fail(int ret)
{
	rkp_log("warning: a crash would lose the results, as '%s' cannot be written: %s",
		journal.path, strerror(-ret));
	journal.file = NULL;
}

/* This overwrites neither an older result nor the journal of another run. */
static int journal_open(void)
{
	const char *target = journal.file->target;
	struct stat old = { .st_mode = 0666 };

	if (!rkp_file_has_content(journal.file)) {
		snprintf(journal.path, sizeof(journal.path), "%s", target);
		journal.fd = open(target, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
		return journal.fd < 0 ? -errno : 0;
	}

	stat(target, &old);
	snprintf(journal.path, sizeof(journal.path), "%s" RKP_JOURNAL_SUFFIX, target);
	for (int next = 2; next <= MAX_JOURNALS; next++) {
		journal.fd = open(journal.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				  old.st_mode & DEFFILEMODE);
		if (journal.fd >= 0)
			return 0;
		if (errno != EEXIST)
			return -errno;
		snprintf(journal.path, sizeof(journal.path), "%s" RKP_JOURNAL_SUFFIX ".%d", target,
			 next);
	}
	return -EEXIST;
}

static void journal_remove(void)
{
	unlink(journal.path);
	close(journal.fd);
	journal.fd = -1;
}

static int journal_write(const char *text, off_t offset)
{
	for (size_t len = strlen(text); len;) {
		ssize_t done = pwrite(journal.fd, text, len, offset);

		if (done < 0)
			return -errno;
		text += done;
		len -= done;
		offset += done;
	}
	return fdatasync(journal.fd) ? -errno : 0;
}

static void print_head(struct json_object *doc, FILE *out)
{
	const char *last = rkp_cases(doc) ? "cases" : "results";

	if (journal.of_plan)
		last = "progress";
	fputs("{\"incomplete\":true,\"status\":\"interrupted\","
	      "\"reason\":\"incomplete: the run was killed, crashed, or has not ended yet\"",
	      out);
	json_object_object_foreach(doc, key, value) {
		if (!strcmp(key, last))
			continue;
		fprintf(out, ",\n\"%s\":", key);
		rkp_print_compact(value, out);
	}
	fprintf(out, ",\n\"%s\":[" CLOSING, last);
}

static void print_element(struct json_object *element, FILE *out)
{
	fputs(",\n", out);
	rkp_print_compact(element, out);
	fputs(CLOSING, out);
}

/* @doc has no comparisons yet. They are not journaled, because recovery computes them. */
static void journal_create(struct json_object *doc)
{
	char *text;
	int ret;

	ret = journal_open();
	if (ret) {
		journal_fail(ret);
		return;
	}
	text = rkp_print_to_string(print_head, doc);
	journal.empty_size = (off_t)strlen(text);
	ret = journal_write(text, 0);
	if (ret) {
		journal_fail(ret);
		journal_remove();
	}
	rkp_sync_directory(journal.path);
	free(text);
}

static void journal_append(struct json_object *element)
{
	/* A plan and its children all append, so only the file knows its size. */
	off_t size = lseek(journal.fd, 0, SEEK_END), end = size - (off_t)strlen(CLOSING);
	char *text = rkp_print_to_string(print_element, element);
	int ret;

	/* The first element has no comma before it. */
	ret = journal_write(size == journal.empty_size ? text + 1 : text, end);
	if (ret) {
		journal_fail(ret);
		if (!ftruncate(journal.fd, size))
			journal_write(CLOSING, end);
	}
	free(text);
}

/* Takes @progress. */
static void journal_append_progress(struct json_object *doc, struct json_object *progress)
{
	rkp_json_put(progress, "hosts", json_object_get(rkp_json_get(doc, "hosts")));
	journal_append(progress);
	json_object_put(progress);
}

/* @file must outlive the journal. Until this is called, the other functions keep no journal. */
void rkp_journal_begin(const struct rkp_file *file, struct json_object *doc)
{
	journal.file = file;
	journal.of_plan = rkp_is_plan(doc);
	/* A plan's children need the descriptor. A run waits until it knows its hosts. */
	if (journal.of_plan)
		journal_create(doc);
}

static void journal_add(struct json_object *doc, const char *key, struct json_object *element)
{
	struct json_object *progress;

	if (journal.file && journal.fd < 0)
		journal_create(doc);
	if (!journal.file)
		return;
	if (!journal.of_plan) {
		journal_append(element);
		return;
	}
	progress = rkp_json_object();
	rkp_json_append(rkp_json_put(progress, key, rkp_json_array()), json_object_get(element));
	journal_append_progress(doc, progress);
}

void rkp_journal_add_result(struct json_object *doc, struct json_object *result)
{
	journal_add(doc, "results", result);
}

void rkp_journal_add_case(struct json_object *doc, struct json_object *item)
{
	journal_add(doc, "cases", item);
}

void rkp_journal_add_line(struct json_object *doc, struct json_object *line)
{
	struct json_object *progress, *results, *cases;

	if (!journal.file)
		return;
	progress = rkp_json_object();
	results = rkp_json_put(progress, "results", rkp_json_array());
	rkp_json_for_each(id, i, rkp_json_get(line, "result_ids"))
		rkp_json_append(results, json_object_get(rkp_result_by_id(doc, id)));
	cases = rkp_json_put(progress, "cases", rkp_json_array());
	rkp_json_for_each(item, i, rkp_cases(doc))
		if (rkp_same_value(item, line, "line"))
			rkp_json_append(cases, json_object_get(item));
	rkp_json_put(progress, "line", json_object_get(line));
	journal_append_progress(doc, progress);
}

/* Saves @doc in @file, and removes the journal unless that has the only copy of some results. */
int rkp_journal_commit(const struct rkp_file *file, struct json_object *doc)
{
	bool in_place = journal.fd >= 0 && !strcmp(journal.path, file->target);
	bool has_data = rkp_document_has_data(doc);
	int ret;

	ret = rkp_file_save(file, rkp_print_json, doc, has_data || in_place);
	if (journal.fd < 0)
		return ret;
	if (ret && has_data && lseek(journal.fd, 0, SEEK_END) > journal.empty_size)
		rkp_log("the results that could be saved are in '%s'", journal.path);
	else if (ret || !in_place)
		journal_remove();
	return ret;
}

/* The results of a case are consecutive, one for each variant, and the first is the baseline. */
static void recover_run(struct json_object *doc)
{
	size_t nr_variants = rkp_nr_variants(doc);
	size_t count = rkp_json_length(rkp_results(doc)), extra = count % nr_variants;

	/* The crash may have come between the variants of one case. */
	if (extra)
		json_object_array_del_idx(rkp_results(doc), count - extra, extra);
	/* It may have been recovered and saved before. */
	if (rkp_json_length(rkp_json_get(doc, "comparisons")))
		return;
	for (size_t id = 0; id < count - extra; id++)
		if (id % nr_variants)
			rkp_compare(doc, id - id % nr_variants, id, true);
}

/* Puts a copy of @line, with no results yet, at @index of @lines. */
static struct json_object *replace_line(struct json_object *lines, size_t index,
					struct json_object *line)
{
	struct json_object *copy = rkp_json_copy(line);

	rkp_json_put(copy, "result_ids", rkp_json_array());
	json_object_array_put_idx(lines, index, copy);
	return copy;
}

static void recover_plan(struct json_object *doc)
{
	struct json_object *progress = rkp_json_get(doc, "progress");
	struct json_object *lines = rkp_json_get(doc, "lines");
	size_t nr_lines = rkp_json_length(lines), index = 0, first_running = 0;

	rkp_json_for_each(element, i, progress) {
		struct json_object *line = rkp_json_get(element, "line");

		if (!line)
			continue;
		while (index < nr_lines && !rkp_same_value(rkp_json_at(lines, index), line, "line"))
			index++;
		if (index == nr_lines)
			break;
		rkp_document_add_run(doc, replace_line(lines, index, line), element);
		first_running = i + 1;
	}

	/* The elements after the last line that ended are results of the line that was running. */
	rkp_json_for_each(line, i, lines) {
		if (!rkp_text_is(line, "status", RKP_PLAN_NOT_RUN))
			continue;
		line = replace_line(lines, i, line);
		rkp_json_put_text(line, "status", rkp_status_names[RKP_INTERRUPTED]);
		rkp_json_put_text(line, "reason", "it had not ended");
		for (size_t j = first_running; j < rkp_json_length(progress); j++)
			rkp_document_add_run(doc, line, rkp_json_at(progress, j));
		break;
	}
	json_object_object_del(doc, "progress");
	rkp_document_count_lines(doc);
}

/*
 * Turns a journal that was loaded into a document like any other. The loader has checked its
 * results, comparisons and variants. A second recovery changes nothing.
 */
int rkp_journal_recover(struct json_object *doc)
{
	if (!json_object_is_type(rkp_json_get(doc, "hosts"), json_type_array) ||
	    !json_object_is_type(rkp_json_get(doc, "warnings"), json_type_array))
		return -EINVAL;
	if (rkp_json_get(doc, "progress"))
		recover_plan(doc);
	else
		recover_run(doc);
	rkp_document_add_warnings(doc, false);
	return 0;
}
