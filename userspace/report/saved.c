// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * json-c parses one element of a document's arrays at a time, and each is checked and shrunk
 * before the next. A large result thus fits in memory, and other JSON is refused early.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/document.h"
#include "report/read.h"
#include "report/recover.h"
#include "report/saved.h"
#include "report/shrink.h"

#define MAX_DEPTH 16
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Outside the long arrays of a file, before its first result shows that it is ours. */
#define MOST_OTHER_BYTES SZ_64K

struct reader {
	const char *path;
	struct rkp_err *err;
	struct json_tokener *tokener;
	struct rkp_shrinker *shrinker;
	struct json_object *document;
	int fd;
	size_t next, length; /* in @buffer */
	u64 offset; /* of @buffer in the file */
	u64 array_bytes; /* of the long arrays that have been read */
	bool in_array;
	bool malformed;
	char buffer[16 * 1024];
};

static u64 position(const struct reader *reader)
{
	return reader->offset + reader->next;
}

static int refuse(struct reader *reader, const char *flaw)
{
	u64 schema = rkp_json_get_u64(reader->document, "schema");

	if (schema > RKP_SCHEMA)
		return rkp_err_set(reader->err, RKP_USAGE,
				   "'%s' has schema %llu, which needs a later rdmakperf",
				   reader->path, schema);
	return rkp_err_set(reader->err, RKP_USAGE, "'%s' is not a result of rdmakperf: %s",
			   reader->path, flaw);
}

static int too_large(struct reader *reader)
{
	return rkp_err_set(reader->err, RKP_USAGE, "'%s' is larger than the limit of %lu MiB",
			   reader->path, RKP_MAX_FILE / SZ_1M);
}

/* Returns whether there is anything to read. */
static bool fill(struct reader *reader)
{
	ssize_t got;

	if (reader->next < reader->length)
		return true;
	got = read(reader->fd, reader->buffer, sizeof(reader->buffer));
	reader->offset += reader->length;
	reader->next = 0;
	reader->length = max(got, 0);
	if (got < 0)
		rkp_err_set(reader->err, RKP_USAGE, "cannot read '%s': %m", reader->path);
	else if (reader->offset + reader->length > RKP_MAX_FILE)
		too_large(reader);
	return reader->length && !reader->err->outcome;
}

static int malformed(struct reader *reader, const char *what)
{
	if (reader->err->outcome)
		return -1;
	reader->malformed = true;
	if (!reader->length)
		return rkp_err_set(reader->err, RKP_USAGE,
				   "'%s' is cut short: its JSON breaks off at byte %llu",
				   reader->path, position(reader));
	if (memchr(reader->buffer, '\0', reader->length))
		return rkp_err_set(reader->err, RKP_USAGE,
				   "'%s' has NUL bytes: it is binary, or UTF-16 as PowerShell's > "
				   "writes it; save it as UTF-8",
				   reader->path);
	return rkp_err_set(reader->err, RKP_USAGE,
			   "'%s' is not JSON from --format json or --output: %s at byte %llu",
			   reader->path, what, position(reader));
}

/* The next character that is not white space, or EOF. */
static int peek(struct reader *reader)
{
	for (; fill(reader); reader->next++) {
		u8 next = reader->buffer[reader->next];

		if (next != ' ' && next != '\n' && next != '\r' && next != '\t')
			return next;
	}
	return EOF;
}

static bool skip(struct reader *reader, int character)
{
	if (peek(reader) != character)
		return false;
	reader->next++;
	return true;
}

static bool is_too_much(const struct reader *reader)
{
	return !reader->in_array && position(reader) - reader->array_bytes > MOST_OTHER_BYTES &&
	       !rkp_json_length(rkp_json_get(reader->document, "results"));
}

static int parse(struct reader *reader, struct json_object **value)
{
	enum json_tokener_error error = json_tokener_continue;

	*value = NULL;
	json_tokener_reset(reader->tokener);
	while (error == json_tokener_continue && fill(reader)) {
		if (is_too_much(reader))
			return refuse(reader, "it holds much that a result does not");
		errno = 0;
		*value = json_tokener_parse_ex(reader->tokener, reader->buffer + reader->next,
					       (int)(reader->length - reader->next));
		/* json-c has no error of its own for this. */
		if (errno == ENOMEM)
			rkp_nofail(NULL);
		error = json_tokener_get_error(reader->tokener);
		reader->next += json_tokener_get_parse_end(reader->tokener);
	}
	if (error != json_tokener_success)
		return malformed(reader, json_tokener_error_desc(error));
	if (!rkp_shrink(reader->shrinker, value))
		return 0;
	json_object_put(*value);
	return refuse(reader, "a key has control characters");
}

static bool is_long_array(const char *key)
{
	static const char *const keys[] = { "results",	"comparisons",	"hosts",
					    "warnings", "lines",	"progress",
					    "missing",	"requirements", "command" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!strcmp(key, keys[i]))
			return true;
	return false;
}

static bool is_result(struct json_object *result, size_t id)
{
	struct rkp_err status;

	return rkp_json_to_err(result, &status) && rkp_json_get_u64(result, "id") == id &&
	       *rkp_json_get_text(result, "test");
}

/* From after the opening bracket. */
static int read_array(struct reader *reader, struct json_object *array, bool of_results)
{
	struct json_object *element;

	if (skip(reader, ']'))
		return 0;
	do {
		if (parse(reader, &element))
			return -1;
		if (of_results && !is_result(element, rkp_json_length(array))) {
			json_object_put(element);
			return refuse(reader, "a result's id, test or status is missing, or not as "
					      "it was written");
		}
		if (json_object_array_add(array, element))
			rkp_nofail(NULL);
	} while (skip(reader, ','));
	return skip(reader, ']') ? 0 : malformed(reader, "',' or ']' expected");
}

static int read_value(struct reader *reader, const char *key)
{
	u64 start = position(reader);
	struct json_object *value;
	int ret;

	if (!is_long_array(key) || !skip(reader, '[')) {
		if (parse(reader, &value))
			return -1;
		rkp_json_put(reader->document, key, value);
		return 0;
	}
	reader->in_array = true;
	ret = read_array(reader, rkp_json_put(reader->document, key, rkp_json_array()),
			 !strcmp(key, "results"));
	reader->in_array = false;
	reader->array_bytes += position(reader) - start;
	return ret;
}

static int read_member(struct reader *reader)
{
	struct json_object *key;
	int ret;

	if (peek(reader) != '"')
		return malformed(reader, "a quoted key expected");
	if (parse(reader, &key))
		return -1;
	if (skip(reader, ':'))
		ret = read_value(reader, json_object_get_string(key));
	else
		ret = malformed(reader, "':' expected");
	json_object_put(key);
	return ret;
}

static int read_document(struct reader *reader)
{
	for (const char *mark = BYTE_ORDER_MARK; *mark && skip(reader, (u8)*mark);)
		mark++;
	if (peek(reader) == EOF && !reader->err->outcome)
		return rkp_err_set(reader->err, RKP_USAGE, "'%s' is empty", reader->path);
	if (peek(reader) == '[' && !memchr(reader->buffer, '\0', reader->length))
		return refuse(reader, "it starts as an array, and a result is one object");
	if (!skip(reader, '{'))
		return malformed(reader, "'{' expected");
	if (peek(reader) != '}') {
		do {
			if (read_member(reader))
				return -1;
		} while (skip(reader, ','));
	}
	if (!skip(reader, '}'))
		return malformed(reader, "',' or '}' expected");
	if (peek(reader) != EOF)
		return malformed(reader, "more follows the end of the result");
	return reader->err->outcome ? -1 : 0;
}

static const char *find_flaw(struct json_object *document)
{
	struct json_object *results = rkp_json_get(document, "results");
	size_t nr_variants = rkp_json_length(rkp_json_get(document, "variants"));
	u64 schema = rkp_json_get_u64(document, "schema");
	struct rkp_err status;

	if (!schema || schema > RKP_SCHEMA)
		return "it has no schema, as a whole number";
	if (!json_object_is_type(results, json_type_array) ||
	    !json_object_is_type(rkp_json_get(document, "comparisons"), json_type_array) ||
	    !rkp_json_to_err(document, &status))
		return "it lacks its results, comparisons or status";
	if (!nr_variants || nr_variants > RKP_MAX_VARIANTS)
		return "its results do not match its variants";
	if (rkp_json_get_bool(document, "incomplete") && rkp_recover(document))
		return "it is incomplete, and lacks its hosts or warnings";
	return rkp_json_length(results) % nr_variants ? "its results do not match its variants" :
							NULL;
}

static int load(struct reader *reader)
{
	struct stat about;
	const char *flaw;

	if (reader->fd < 0 || fstat(reader->fd, &about))
		return rkp_err_set(reader->err, RKP_USAGE, "cannot read '%s': %m", reader->path);
	if ((u64)about.st_size > RKP_MAX_FILE)
		return too_large(reader);
	/* A crash may have torn the last case of a journal. */
	if (read_document(reader) &&
	    !(reader->malformed && rkp_json_get_bool(reader->document, "incomplete")))
		return -1;
	*reader->err = (struct rkp_err){};
	flaw = find_flaw(reader->document);
	return flaw ? refuse(reader, flaw) : 0;
}

struct json_object *rkp_document_load(const char *path, struct rkp_err *err)
{
	struct reader *reader = rkp_nofail(calloc(1, sizeof(*reader)));
	struct json_object *document = rkp_json_object();

	*err = (struct rkp_err){};
	reader->path = path;
	reader->err = err;
	reader->document = document;
	reader->shrinker = rkp_shrinker_create();
	reader->tokener = rkp_nofail(json_tokener_new_ex(MAX_DEPTH));
	json_tokener_set_flags(reader->tokener,
			       JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
	reader->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (load(reader)) {
		json_object_put(document);
		document = NULL;
	}
	if (reader->fd >= 0)
		close(reader->fd);
	json_tokener_free(reader->tokener);
	rkp_shrinker_destroy(reader->shrinker);
	free(reader);
	return document;
}
