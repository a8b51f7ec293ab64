// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Loads a saved document. json-c parses one element of the long arrays at a time, and each is
 * checked and deduplicated before the next. A large result thus fits in memory, and other JSON is
 * refused early.
 */
#include "report/document.h"

#define MAX_FILE_SIZE (256UL * SZ_1M)
#define MAX_DEPTH 16
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Until its first result, a file may have only this much outside its long arrays. */
#define MAX_OTHER_BYTES SZ_64K

struct loader {
	struct rkp_reader reader;
	size_t next; /* in the reader's buffer */
	struct json_tokener *tokener;
	struct json_object *doc;
	u64 array_bytes; /* of the long arrays that have been read */
	bool in_array;
};

static u64 position(const struct loader *loader)
{
	return loader->reader.offset + loader->next;
}

/* Returns whether there is more to read. A read error stays in the reader's err. */
static bool has_input(struct loader *loader)
{
	if (loader->reader.err->outcome)
		return false;
	if (loader->next < loader->reader.len)
		return true;
	loader->next = 0;
	return !rkp_reader_fill(&loader->reader) && loader->reader.len;
}

/* Returns the next character that is not white space, or EOF. */
static int peek(struct loader *loader)
{
	for (; has_input(loader); loader->next++) {
		u8 c = loader->reader.buf[loader->next];

		if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
			return c;
	}
	return EOF;
}

static bool consume(struct loader *loader, int c)
{
	if (peek(loader) != c)
		return false;
	loader->next++;
	return true;
}

/* Refuses a file that may be valid JSON, but is not a document that we can read. */
static int refuse(struct loader *loader, const char *why)
{
	u64 schema = rkp_json_get_u64(loader->doc, "schema");
	struct rkp_reader *reader = &loader->reader;

	if (schema > RKP_SCHEMA)
		return rkp_err_set(reader->err, RKP_USAGE,
				   "'%s' has schema %llu, which needs a later rdmakperf",
				   reader->path, schema);
	return rkp_err_set(reader->err, RKP_USAGE, "'%s' is not a result of rdmakperf: %s",
			   reader->path, why);
}

/* Returns -EBADMSG, unless the real cause was a read error. */
static int syntax_error(struct loader *loader, const char *what)
{
	struct rkp_reader *reader = &loader->reader;

	if (reader->err->outcome)
		return -EIO;
	if (!reader->len)
		rkp_err_set(reader->err, RKP_USAGE, "'%s' is truncated: its JSON ends at byte %llu",
			    reader->path, position(loader));
	else if (!rkp_reader_check_text(reader))
		rkp_err_set(reader->err, RKP_USAGE,
			    "'%s' is not JSON from --format json or --output: %s at byte %llu",
			    reader->path, what, position(loader));
	return -EBADMSG;
}

static int parse_value(struct loader *loader, struct json_object **value)
{
	enum json_tokener_error error = json_tokener_continue;

	*value = NULL;
	json_tokener_reset(loader->tokener);
	while (error == json_tokener_continue && has_input(loader)) {
		if (!loader->in_array && !rkp_json_length(rkp_results(loader->doc)) &&
		    position(loader) - loader->array_bytes > MAX_OTHER_BYTES)
			return refuse(loader, "it has too much other data");
		errno = 0;
		*value = json_tokener_parse_ex(loader->tokener, loader->reader.buf + loader->next,
					       (int)(loader->reader.len - loader->next));
		/* json-c has no error of its own for this. */
		if (errno == ENOMEM)
			rkp_nofail(NULL);
		error = json_tokener_get_error(loader->tokener);
		loader->next += json_tokener_get_parse_end(loader->tokener);
	}
	if (error != json_tokener_success)
		return syntax_error(loader, json_tokener_error_desc(error));
	if (rkp_dedup_value(value)) {
		json_object_put(*value);
		return refuse(loader, "a key has control characters");
	}
	return 0;
}

static bool is_long_array(const char *key)
{
	static const char *const keys[] = { "results", "comparisons", "hosts",	 "warnings",
					    "lines",   "progress",    "missing", "requirements",
					    "command", "cases" };

	return rkp_find_name(keys, ARRAY_SIZE(keys), key) < ARRAY_SIZE(keys);
}

static bool is_result(struct json_object *result, size_t id)
{
	struct rkp_err status;

	return rkp_json_to_err(result, &status) && rkp_json_get_u64(result, "id") == id &&
	       *rkp_json_get_text(result, "test");
}

/* The opening bracket has been consumed. */
static int parse_long_array(struct loader *loader, const char *key)
{
	struct json_object *array = rkp_json_put(loader->doc, key, rkp_json_array()), *element;
	int ret;

	if (consume(loader, ']'))
		return 0;
	do {
		ret = parse_value(loader, &element);
		if (ret)
			return ret;
		if (!strcmp(key, "results") && !is_result(element, rkp_json_length(array))) {
			json_object_put(element);
			return refuse(loader, "a result's id, test or status is missing or wrong");
		}
		if (json_object_array_add(array, element))
			rkp_nofail(NULL);
	} while (consume(loader, ','));
	return consume(loader, ']') ? 0 : syntax_error(loader, "',' or ']' expected");
}

static int parse_member(struct loader *loader)
{
	struct json_object *name, *value;
	const char *key;
	int ret;

	if (peek(loader) != '"')
		return syntax_error(loader, "a quoted key expected");
	ret = parse_value(loader, &name);
	if (ret)
		return ret;
	key = json_object_get_string(name);

	if (!consume(loader, ':')) {
		ret = syntax_error(loader, "':' expected");
	} else if (is_long_array(key) && consume(loader, '[')) {
		u64 start = position(loader);

		loader->in_array = true;
		ret = parse_long_array(loader, key);
		loader->in_array = false;
		loader->array_bytes += position(loader) - start;
	} else {
		ret = parse_value(loader, &value);
		if (!ret)
			rkp_json_put(loader->doc, key, value);
	}
	json_object_put(name);
	return ret;
}

static int parse_document(struct loader *loader)
{
	struct rkp_reader *reader = &loader->reader;
	int ret;

	for (const char *mark = BYTE_ORDER_MARK; *mark && consume(loader, (u8)*mark);)
		mark++;
	if (peek(loader) == EOF && !reader->err->outcome)
		return rkp_err_set(reader->err, RKP_USAGE, "'%s' is empty", reader->path);
	if (peek(loader) == '[' && !rkp_reader_check_text(reader))
		return refuse(loader, "it starts as an array, and a result is one object");
	if (!consume(loader, '{'))
		return syntax_error(loader, "'{' expected");
	if (peek(loader) != '}') {
		do {
			ret = parse_member(loader);
			if (ret)
				return ret;
		} while (consume(loader, ','));
	}
	if (!consume(loader, '}'))
		return syntax_error(loader, "',' or '}' expected");
	if (peek(loader) != EOF)
		return syntax_error(loader, "more follows the end of the result");
	return reader->err->outcome ? -EIO : 0;
}

static int load_document(struct loader *loader)
{
	struct json_object *doc = loader->doc;
	struct rkp_err status;
	size_t nr_variants;
	u64 schema;
	int ret;

	ret = parse_document(loader);
	/* A crash may have torn the last write to a journal. */
	if (ret == -EBADMSG && rkp_json_get_bool(doc, "incomplete"))
		*loader->reader.err = (struct rkp_err){};
	else if (ret)
		return ret;

	schema = rkp_json_get_u64(doc, "schema");
	if (!schema || schema > RKP_SCHEMA)
		return refuse(loader, "it has no schema number");
	if (!json_object_is_type(rkp_results(doc), json_type_array) ||
	    !json_object_is_type(rkp_json_get(doc, "comparisons"), json_type_array) ||
	    !rkp_json_to_err(doc, &status))
		return refuse(loader, "it lacks its results, comparisons or status");
	nr_variants = rkp_nr_variants(doc);
	if (!nr_variants || nr_variants > RKP_MAX_VARIANTS)
		return refuse(loader, "its results do not match its variants");
	if (rkp_json_get_bool(doc, "incomplete") && rkp_journal_recover(doc))
		return refuse(loader, "it is incomplete, and lacks its hosts or warnings");
	if (rkp_json_length(rkp_results(doc)) % nr_variants)
		return refuse(loader, "its results do not match its variants");
	return 0;
}

struct json_object *rkp_document_load(const char *path, struct rkp_err *err)
{
	struct loader loader = {
		.tokener = rkp_json_tokener(MAX_DEPTH, JSON_TOKENER_ALLOW_TRAILING_CHARS),
		.doc = rkp_json_object(),
	};

	*err = (struct rkp_err){};
	if (rkp_reader_open(&loader.reader, path, MAX_FILE_SIZE, err) || load_document(&loader)) {
		json_object_put(loader.doc);
		loader.doc = NULL;
	}
	rkp_reader_close(&loader.reader);
	rkp_dedup_flush();
	json_tokener_free(loader.tokener);
	return loader.doc;
}
