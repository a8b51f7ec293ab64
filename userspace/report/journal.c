// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A journal is a document marked "incomplete", whose last key is an array: "results" for a run,
 * and "progress" for a plan. An element is written over the closing brackets, and ends with new
 * ones. The file is thus valid JSON between cases, and no case is written twice.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/document.h"
#include "report/journal.h"
#include "report/read.h"

#define CLOSING "\n]}\n"
#define MOST_JOURNALS 1000

static struct {
	const struct rkp_file *file; /* NULL if there is no journal, or it has failed */
	char path[PATH_MAX + 32];
	bool of_plan;
	int fd; /* negative until the file exists */
	off_t empty_size;
} journal = { .fd = -1 };

static void give_up(void)
{
	rkp_log("warning: a crash would lose the results, as '%s' cannot be written: %m",
		journal.path);
	journal.file = NULL;
}

static void print_head(struct json_object *document, FILE *out)
{
	const char *last = journal.of_plan ? "progress" : "results";

	fputs("{\"incomplete\":true,\"status\":\"interrupted\","
	      "\"reason\":\"incomplete: the run was killed, crashed, or has not ended yet\"",
	      out);
	json_object_object_foreach(document, key, value) {
		if (!strcmp(key, last))
			continue;
		fprintf(out, ",\n\"%s\":", key);
		/* The reader makes the comparisons again. */
		if (!strcmp(key, "comparisons"))
			fputs("[]", out);
		else
			rkp_print_compact(value, out);
	}
	fprintf(out, ",\n\"%s\":[" CLOSING, last);
}

/* Neither an older result nor the journal of another run is overwritten. */
static int open_journal(void)
{
	const char *target = journal.file->target;
	int fd = -1;

	snprintf(journal.path, sizeof(journal.path), "%s", target);
	if (!rkp_file_has_content(journal.file))
		return open(target, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	snprintf(journal.path, sizeof(journal.path), "%s" RKP_JOURNAL_SUFFIX, target);
	for (int number = 2; number <= MOST_JOURNALS; number++) {
		struct stat old = { .st_mode = 0666 };

		stat(target, &old);
		fd = open(journal.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  old.st_mode & DEFFILEMODE);
		if (fd >= 0 || errno != EEXIST)
			break;
		snprintf(journal.path, sizeof(journal.path), "%s" RKP_JOURNAL_SUFFIX ".%d", target,
			 number);
	}
	return fd;
}

static int write_at(const char *text, size_t length, off_t offset)
{
	while (length) {
		ssize_t done = pwrite(journal.fd, text, length, offset);

		if (done < 0)
			return -1;
		text += done;
		length -= done;
		offset += done;
	}
	return fdatasync(journal.fd);
}

static void remove_journal(void)
{
	unlink(journal.path);
	close(journal.fd);
	journal.fd = -1;
}

static void create(struct json_object *document)
{
	size_t length;
	char *text;
	FILE *out;

	journal.fd = open_journal();
	if (journal.fd < 0) {
		give_up();
		return;
	}
	out = rkp_nofail(open_memstream(&text, &length));
	print_head(document, out);
	if (fclose(out))
		rkp_nofail(NULL);
	journal.empty_size = (off_t)length;
	if (write_at(text, length, 0)) {
		give_up();
		remove_journal();
	}
	rkp_sync_directory(journal.path);
	free(text);
}

/* A plan and its children take turns, so only the file knows where it ends. */
static void append(struct json_object *element)
{
	off_t size = lseek(journal.fd, 0, SEEK_END), end = size - (off_t)strlen(CLOSING);
	size_t length;
	char *text;
	FILE *out = rkp_nofail(open_memstream(&text, &length));

	fputs(size == journal.empty_size ? "\n" : ",\n", out);
	rkp_print_compact(element, out);
	fputs(CLOSING, out);
	if (fclose(out))
		rkp_nofail(NULL);
	if (write_at(text, length, end)) {
		give_up();
		if (!ftruncate(journal.fd, size))
			write_at(CLOSING, strlen(CLOSING), end);
	}
	free(text);
}

void rkp_journal_begin(const struct rkp_file *file, struct json_object *document)
{
	if (!file->path || file->stream == stdout)
		return;
	/* The results have somewhere to go, so the run outlasts the reader of what it prints. */
	signal(SIGPIPE, SIG_IGN);
	if (file->stream)
		return;
	journal.file = file;
	journal.of_plan = rkp_json_get(document, "lines");
	/* Its children share the descriptor. A run waits until it knows its hosts. */
	if (journal.of_plan)
		create(document);
}

static struct json_object *new_step(struct json_object *document)
{
	struct json_object *step = rkp_json_object();

	rkp_json_put(step, "hosts", json_object_get(rkp_json_get(document, "hosts")));
	rkp_json_put(step, "results", rkp_json_array());
	return step;
}

void rkp_journal_add_results(struct json_object *document, size_t first)
{
	struct json_object *results = rkp_json_get(document, "results"), *step;

	if (journal.file && journal.fd < 0)
		create(document);
	for (size_t id = first; journal.file && id < rkp_json_length(results); id++) {
		if (!journal.of_plan) {
			append(rkp_json_at(results, id));
			continue;
		}
		step = new_step(document);
		rkp_json_append(rkp_json_get(step, "results"),
				json_object_get(rkp_json_at(results, id)));
		append(step);
		json_object_put(step);
	}
}

void rkp_journal_add_line(struct json_object *document, struct json_object *line)
{
	struct json_object *step, *id;

	if (!journal.file)
		return;
	step = new_step(document);
	rkp_json_put(step, "line", json_object_get(line));
	rkp_json_for_each(id, i, rkp_json_get(line, "result_ids"))
		rkp_json_append(rkp_json_get(step, "results"),
				json_object_get(rkp_json_at(rkp_json_get(document, "results"),
							    json_object_get_uint64(id))));
	append(step);
	json_object_put(step);
}

int rkp_journal_commit(const struct rkp_file *file, struct json_object *document)
{
	bool in_place = journal.fd >= 0 && !strcmp(journal.path, file->target);
	bool has_cases;
	int ret;

	if (!file->path)
		return 0;
	ret = (in_place ? rkp_file_write : rkp_file_save)(file, rkp_print_json, document);
	if (journal.fd < 0)
		return ret;
	has_cases = lseek(journal.fd, 0, SEEK_END) > journal.empty_size;
	if (ret && has_cases && rkp_has_findings(document))
		rkp_log("the cases that could be saved are in '%s'", journal.path);
	else if (ret || !in_place)
		remove_journal();
	return ret;
}
