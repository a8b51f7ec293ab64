// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <json-c/json_visit.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/compare.h"
#include "report/document.h"
#include "report/print.h"
#include "report/saved.h"
#include "report/warnings.h"

#define MAX_DEPTH 16
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns a terminated copy of the file, which may be a pipe. */
static char *read_file(const char *path, size_t *length, struct rkp_problem *problem)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat about = {};
	ssize_t got = fd < 0 || fstat(fd, &about) ? -1 : 1;
	bool fits = (u64)about.st_size <= RKP_MAX_FILE;
	char *text = NULL;

	for (*length = 0; got > 0 && fits; fits = *length <= RKP_MAX_FILE) {
		text = rkp_must(realloc(text, *length + SZ_1M + 1));
		got = read(fd, text + *length, SZ_1M);
		*length += max(got, 0);
		text[*length] = '\0';
	}
	if (got < 0)
		rkp_problem(problem, RKP_USAGE, "cannot read '%s': %m", path);
	else if (!fits)
		rkp_problem(problem, RKP_USAGE, "'%s' is larger than the limit of %lu MiB", path,
			    RKP_MAX_FILE / SZ_1M);
	close(fd);
	if (!got)
		return text;
	free(text);
	return NULL;
}

static struct json_object *parse(const char *path, const char *text, size_t length,
				 struct rkp_problem *problem)
{
	struct json_tokener *tokener = rkp_must(json_tokener_new_ex(MAX_DEPTH));
	size_t skipped = strncmp(text, BYTE_ORDER_MARK, 3) != 0 ? 0 : 3;
	struct json_object *document;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	document = json_tokener_parse_ex(tokener, text + skipped, (int)(length - skipped + 1));
	if (!text[strspn(text, " \t\r\n")] && strlen(text) == length)
		rkp_problem(problem, RKP_USAGE, "'%s' is empty", path);
	else if (strlen(text) != length)
		rkp_problem(problem, RKP_USAGE,
			    "'%s' has NUL bytes: it is binary, or UTF-16; save it as UTF-8", path);
	else if (json_tokener_get_error(tokener))
		rkp_problem(problem, RKP_USAGE,
			    "'%s' is not JSON from --format json or --output: %s at byte %zu", path,
			    json_tokener_error_desc(json_tokener_get_error(tokener)),
			    skipped + json_tokener_get_parse_end(tokener));
	json_tokener_free(tokener);
	return document;
}

/* Whatever is in a file may be printed. A key cannot be mended, so a bad one is an error. */
static int make_printable(struct json_object *value, int flags, struct json_object *parent,
			  const char *key, size_t *index, void *unused)
{
	struct json_object *clean = rkp_json_text(key ?: "");
	bool good_key = !strcmp(json_object_get_string(clean), key ?: "");

	json_object_put(clean);
	if (json_object_is_type(value, json_type_string)) {
		clean = rkp_json_text(json_object_get_string(value));
		json_object_set_string(value, json_object_get_string(clean));
		json_object_put(clean);
	}
	return good_key ? JSON_C_VISIT_RETURN_CONTINUE : JSON_C_VISIT_RETURN_ERROR;
}

static const char *find_flaw(struct json_object *document)
{
	struct json_object *results = rkp_json_get(document, "results"), *result;
	size_t nr_variants = rkp_json_length(rkp_json_get(document, "variants"));
	struct rkp_problem status;

	if (!json_object_is_type(results, json_type_array) ||
	    !json_object_is_type(rkp_json_get(document, "comparisons"), json_type_array) ||
	    !rkp_json_to_problem(document, &status))
		return "it lacks its results, comparisons or status";
	if (!nr_variants || nr_variants > RKP_MAX_VARIANTS ||
	    rkp_json_length(results) % nr_variants)
		return "its results do not match its variants";
	rkp_json_for_each(result, id, results)
		if (!rkp_json_to_problem(result, &status) || rkp_json_get_u64(result, "id") != id ||
		    !*rkp_json_get_text(result, "test"))
			return "a result's id, test or status is missing, or not as it was written";
	return json_c_visit(document, 0, make_printable, NULL) ? "a key has control characters" :
								 NULL;
}

static void check(const char *path, struct json_object *document, struct rkp_problem *problem)
{
	u64 schema = rkp_json_get_u64(document, "schema");
	const char *flaw = schema ? find_flaw(document) : "it has no schema, as a whole number";

	if (schema > RKP_SCHEMA)
		rkp_problem(problem, RKP_USAGE,
			    "'%s' has schema %llu, which needs a later rdmakperf", path, schema);
	else if (flaw)
		rkp_problem(problem, RKP_USAGE, "'%s' is not a result of rdmakperf: %s", path,
			    flaw);
}

struct json_object *rkp_document_load(const char *path, struct rkp_problem *problem)
{
	struct json_object *document;
	size_t length;
	char *text;

	*problem = (struct rkp_problem){};
	text = read_file(path, &length, problem);
	if (!text)
		return NULL;
	document = parse(path, text, length, problem);
	free(text);
	if (!problem->outcome)
		check(path, document, problem);
	if (!problem->outcome)
		return document;
	json_object_put(document);
	return NULL;
}

/* What two results must share to be compared. Two runs of one back end each may differ in that. */
static struct rkp_problem identity(struct json_object *result, bool any_backend)
{
	struct rkp_problem key;

	rkp_problem(&key, RKP_OK, "%s %llu %s %s %s %d", rkp_case_label(result).text,
		    rkp_json_get_u64(result, "size"),
		    any_backend ? "" : rkp_json_get_text(result, "backend"),
		    rkp_json_get_text(result, "varied"), rkp_json_get_text(result, "latency_kind"),
		    rkp_json_get_bool(rkp_json_get(result, "spec"), "verify"));
	return key;
}

static u64 adopt(struct json_object *merged, struct json_object *result, const char *name,
		 size_t first_host)
{
	struct json_object *results = rkp_json_get(merged, "results"), *copy = NULL, *end;
	u64 id = rkp_json_length(results);

	json_object_deep_copy(result, &copy, NULL);
	rkp_json_append(results, copy);
	rkp_json_put_u64(copy, "id", id);
	rkp_json_put_text(copy, "variant", name);
	rkp_json_for_each(end, i, rkp_json_get(copy, "endpoints"))
		if (rkp_json_get(end, "host"))
			rkp_json_put_u64(end, "host", first_host + rkp_json_get_u64(end, "host"));
	return id;
}

static void adopt_lists(struct json_object *merged, struct json_object *document, const char *name)
{
	struct json_object *element;

	rkp_json_append(rkp_json_get(merged, "variants"), rkp_json_text(name));
	rkp_json_for_each(element, i, rkp_json_get(document, "hosts"))
		rkp_json_append(rkp_json_get(merged, "hosts"),
				json_object_get(element) ?: rkp_json_object());
	rkp_json_for_each(element, i, rkp_json_get(document, "warnings"))
		rkp_json_append(rkp_json_get(merged, "warnings"),
				rkp_json_text(json_object_get_string(element) ?: ""));
}

/* Stacks by identity, the earliest on top: a plan may run one test on several lines. */
static struct json_object *stack_up(struct json_object *results, bool any_backend)
{
	struct json_object *stacks = rkp_json_object();

	for (size_t i = rkp_json_length(results); i--;) {
		struct json_object *result = rkp_json_at(results, i);
		struct rkp_problem key = identity(result, any_backend);

		rkp_json_append(rkp_json_get(stacks, key.text) ?:
					rkp_json_put(stacks, key.text, rkp_json_array()),
				json_object_get(result));
	}
	return stacks;
}

/* Into a new document go the results that both have, the first's as the baseline. */
void rkp_document_merge(struct json_object *merged, struct json_object *const *documents,
			const char *const *names)
{
	struct json_object *firsts = rkp_json_get(documents[0], "results"), *result;
	struct json_object *seconds = rkp_json_get(documents[1], "results");
	size_t first_hosts = rkp_json_length(rkp_json_get(documents[0], "hosts")), left_out;
	bool any_backend = rkp_json_length(rkp_json_get(documents[0], "variants")) == 1 &&
			   rkp_json_length(rkp_json_get(documents[1], "variants")) == 1;
	struct json_object *waiting = stack_up(seconds, any_backend);

	adopt_lists(merged, documents[0], names[0]);
	adopt_lists(merged, documents[1], names[1]);
	rkp_json_for_each(result, i, firsts) {
		struct json_object *stack =
			rkp_json_get(waiting, identity(result, any_backend).text);
		size_t height = rkp_json_length(stack);
		u64 baseline, match;

		if (!height)
			continue;
		baseline = adopt(merged, result, names[0], 0);
		match = adopt(merged, rkp_json_at(stack, height - 1), names[1], first_hosts);
		rkp_compare(merged, baseline, match, false);
		json_object_array_del_idx(stack, height - 1, 1);
	}
	json_object_put(waiting);
	left_out = rkp_json_length(firsts) + rkp_json_length(seconds) -
		   rkp_json_length(rkp_json_get(merged, "results"));
	if (left_out)
		rkp_warn(
			merged,
			"left out %zu results with no match in test, size, back end, pacing and --verify",
			left_out);
}
