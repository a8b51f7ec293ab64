// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creates a document, answers questions about its results, and gives them their labels. */
#include <stdarg.h>

#include "backends/backend.h"
#include "report/cases.h"
#include "report/document.h"

struct json_object *rkp_document_create(char *const *command)
{
	struct json_object *doc = rkp_json_object(), *words;
	time_t now = time(NULL);
	char date[RKP_NAME_SIZE];
	struct tm utc;

	rkp_json_put_u64(doc, "schema", RKP_SCHEMA);
	rkp_json_put_text(doc, "version", RKP_VERSION);
	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
	rkp_json_put_text(doc, "date", date);
	words = rkp_json_put(doc, "command", rkp_json_array());
	for (; *command; command++)
		rkp_json_append(words, rkp_json_text(*command));
	rkp_json_put(doc, "hosts", rkp_json_array());
	rkp_json_put(doc, "variants", rkp_json_array());
	rkp_json_put(doc, "results", rkp_json_array());
	rkp_json_put(doc, "comparisons", rkp_json_array());
	rkp_json_put(doc, "warnings", rkp_json_array());
	return doc;
}

/* The document keeps each warning once. */
void rkp_document_warn(struct json_object *doc, const char *fmt, ...)
{
	char text[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	rkp_json_add_unique(doc, "warnings", rkp_json_text(text));
}

bool rkp_document_has_data(struct json_object *doc)
{
	if (rkp_json_find(item, rkp_cases(doc), rkp_json_get(item, "seconds")))
		return true;
	return rkp_json_find(result, rkp_results(doc),
			     rkp_is_measured(result) || rkp_has_status(result, RKP_FAILED) ||
				     rkp_has_dead_pairs(result));
}

struct json_object *rkp_json_copy(struct json_object *object)
{
	struct json_object *copy = rkp_json_object();

	if (!json_object_is_type(object, json_type_object))
		return copy;
	json_object_object_foreach(object, key, member)
		rkp_json_put(copy, key, json_object_get(member));
	return copy;
}

void rkp_json_add_unique(struct json_object *object, const char *key, struct json_object *value)
{
	struct json_object *array = rkp_json_get(object, key);

	if (!json_object_is_type(array, json_type_array))
		array = rkp_json_put(object, key, rkp_json_array());
	if (rkp_json_find(old, array, json_object_equal(old, value)))
		json_object_put(value);
	else
		rkp_json_append(array, value);
}

bool rkp_set_add(struct json_object *set, const char *text)
{
	if (rkp_json_get(set, text))
		return false;
	rkp_json_put_bool(set, text, true);
	return true;
}

bool rkp_text_is(struct json_object *object, const char *key, const char *text)
{
	return !strcmp(rkp_json_get_text(object, key), text);
}

bool rkp_same_value(struct json_object *a, struct json_object *b, const char *key)
{
	return json_object_equal(rkp_json_get(a, key), rkp_json_get(b, key));
}

bool rkp_any_has(struct json_object *array, const char *key)
{
	return rkp_json_find(element, array, rkp_json_get_bool(element, key));
}

const struct rkp_test *rkp_get_test(struct json_object *result)
{
	size_t test =
		rkp_find_name(rkp_test_names, RKP_NR_TESTS, rkp_json_get_text(result, "test"));

	return test < RKP_NR_TESTS ? &rkp_tests[test] : NULL;
}

const struct rkp_backend *rkp_get_backend(struct json_object *ep)
{
	return rkp_backend_find(rkp_json_get_text(ep, "backend"));
}

bool rkp_is_latency_test(struct json_object *result)
{
	const struct rkp_test *test = rkp_get_test(result);

	if (!test)
		return rkp_json_get(result, "latency_ns");
	return rkp_test_is_latency(test - rkp_tests);
}

struct json_object *rkp_headline_latency(struct json_object *result)
{
	if (rkp_text_is(result, "latency_kind", "at_depth"))
		return NULL;
	return rkp_json_get(result, "latency_ns");
}

bool rkp_is_flood(struct json_object *result)
{
	const struct rkp_test *test = rkp_get_test(result);

	return test && test->flood;
}

bool rkp_has_loopback(struct json_object *result)
{
	return rkp_is_flood(result) && !rkp_json_get_bool(rkp_get_spec(result), "no_self");
}

/*
 * Version 0.1.0 counted loopback in the totals. So does a flood that was interrupted in its first
 * round, because it has no matrix to take it from.
 */
bool rkp_counts_loopback(struct json_object *result)
{
	return rkp_has_loopback(result) && !rkp_json_get(result, "loopback");
}

bool rkp_has_too_few_samples(struct json_object *result, const char *key)
{
	static const char *const keys[] = { "p90", "p99", "p999" };
	u64 needed = 10;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++, needed *= 10)
		if (!strcmp(key, keys[i]))
			return rkp_json_get(rkp_json_get(result, "latency_ns"), key) &&
			       rkp_json_get_u64(result, "messages") < needed;
	return false;
}

/* Hosts are compared by name, because a merged document lists a host once for each file. */
bool rkp_same_port(struct json_object *doc, struct json_object *a, struct json_object *b)
{
	return rkp_same_value(rkp_get_host(doc, a), rkp_get_host(doc, b), "name") &&
	       rkp_same_value(a, b, "device") && rkp_same_value(a, b, "port");
}

const char *rkp_varied_setting(struct json_object *result)
{
	const char *varied = rkp_json_get_text(result, "varied");
	const char *value = strchr(varied, '=');

	if (value &&
	    (rkp_text_is(result, "variant", value + 1) || rkp_text_is(result, "variant", varied)))
		return varied;
	return NULL;
}

/* A value may have spaces, but an option starts only at a word that has a '='. */
struct rkp_varied rkp_split_varied(const char *varied)
{
	struct rkp_varied parts = {};

	while (*varied) {
		int word = (int)strcspn(varied, " "), name = (int)strcspn(varied, "=");

		if (name < word && parts.count < RKP_MAX_VARIED) {
			snprintf(parts.names[parts.count], RKP_NAME_SIZE, "%.*s", name, varied);
			snprintf(parts.values[parts.count++], RKP_NAME_SIZE, "%.*s",
				 word - name - 1, varied + name + 1);
		} else if (parts.count) {
			rkp_strcatf(parts.values[parts.count - 1], RKP_NAME_SIZE, " %.*s", word,
				    varied);
		}
		varied += word + strspn(varied + word, " ");
	}
	return parts;
}

bool rkp_varies(const char *varied, const char *option)
{
	const struct rkp_varied parts = rkp_split_varied(varied);

	for (unsigned int i = 0; i < parts.count; i++)
		if (!strcmp(parts.names[i], option))
			return true;
	return false;
}

struct rkp_label rkp_backend_label(const char *name)
{
	struct rkp_label all, ends, label = { "" };
	char *rest = ends.text;

	rkp_copy_printable(all.text, sizeof(all.text), name);
	ends = all;
	/* A colon separates the two ends, and a comma the back ends of a plan's line. */
	for (const char *end; (end = strsep(&rest, ":,"));) {
		const struct rkp_backend *backend = rkp_backend_find(end);

		rkp_strcatf(label.text, sizeof(label.text), "%s%.1s",
			    backend && backend->label ? backend->label : end,
			    rest ? all.text + (rest - ends.text) - 1 : "");
	}
	return label;
}

struct rkp_label rkp_variant_label(struct json_object *result)
{
	struct rkp_label label = rkp_backend_label(rkp_json_get_text(result, "backend"));
	const char *variant = rkp_json_get_text(result, "variant");
	const char *varied = rkp_varied_setting(result);

	if (varied)
		rkp_strcatf(label.text, sizeof(label.text), " %s", varied);
	else if (!rkp_text_is(result, "backend", variant))
		rkp_copy_printable(label.text, sizeof(label.text), variant);
	return label;
}

struct rkp_label rkp_full_variant_label(struct json_object *result)
{
	const char *variant = rkp_json_get_text(result, "variant");
	const char *varied = rkp_json_get_text(result, "varied");
	struct rkp_label label = { "" };

	if (!rkp_text_is(result, "backend", variant) && !rkp_varied_setting(result))
		rkp_strcatf(label.text, sizeof(label.text), "%s: ", variant);
	rkp_strcatf(label.text, sizeof(label.text), "%s%s%s",
		    rkp_backend_label(rkp_json_get_text(result, "backend")).text,
		    *varied ? " " : "", varied);
	return label;
}

/* Adds " (host to device)" unless both kinds are the default. A kind that is @varied is "*". */
static void add_memory_kinds(struct rkp_label *label, struct json_object *result,
			     const char *varied)
{
	static const char *const keys[] = { "sendmem", "recvmem" };
	const char *kinds[ARRAY_SIZE(keys)] = { "*", "*" };
	bool is_default = true;

	if (rkp_varies(varied, "memtype"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (rkp_varies(varied, keys[i]))
			continue;
		kinds[i] = rkp_json_get_text(rkp_get_spec(result), keys[i]);
		if (*kinds[i] && strcmp(kinds[i], rkp_memory_names[RDMAKPERF_MEMORY_REG_HOST]) != 0)
			is_default = false;
	}
	if (!is_default)
		rkp_strcatf(label->text, sizeof(label->text), " (%s to %s)", kinds[0], kinds[1]);
}

struct rkp_label rkp_case_label(struct json_object *result)
{
	struct rkp_label label;

	rkp_copy_printable(label.text, sizeof(label.text), rkp_json_get_text(result, "test"));
	if (rkp_json_get(result, "datatype"))
		rkp_strcatf(label.text, sizeof(label.text), " %llu x %s",
			    rkp_json_get_u64(result, "count"),
			    rkp_json_get_text(result, "datatype"));
	add_memory_kinds(&label, result, rkp_varied_setting(result) ?: "");
	return label;
}

struct rkp_label rkp_plot_label(struct json_object *result)
{
	struct rkp_label label;

	rkp_copy_printable(label.text, sizeof(label.text), rkp_json_get_text(result, "test"));
	if (rkp_json_get(result, "datatype"))
		rkp_strcatf(label.text, sizeof(label.text), " %s",
			    rkp_json_get_text(result, "datatype"));
	add_memory_kinds(&label, result, rkp_json_get_text(result, "varied"));
	if (rkp_json_get(result, "line"))
		rkp_strcatf(label.text, sizeof(label.text), " (line %llu)",
			    rkp_json_get_u64(result, "line"));
	return label;
}

static struct rkp_label label_on(struct json_object *result, const char *variant)
{
	struct rkp_label label;

	snprintf(label.text, sizeof(label.text), "%.*s %s on %.*s", 3 * RKP_NAME_SIZE,
		 rkp_case_label(result).text,
		 rkp_format_size(rkp_json_get_u64(result, "size")).text, 2 * RKP_NAME_SIZE,
		 variant);
	return label;
}

struct rkp_label rkp_label(struct json_object *result)
{
	return label_on(result, rkp_variant_label(result).text);
}

struct rkp_label rkp_full_label(struct json_object *result)
{
	return label_on(result, rkp_full_variant_label(result).text);
}

const struct rkp_fallback rkp_fallbacks[] = {
	{ "emulated", "the target's CPU did the work of a one-sided operation", .key = "emulated" },
	{ "packed", "an SGE list was copied, as the device takes fewer SGEs", .key = "packed" },
	{ "udmabuf", "host memory stood in for device memory, and no GPU was used",
	  .allocator = "udmabuf" },
	{ "unchecked", "payloads in device memory were not checked", .key = "payloads_unchecked" },
	{},
};

static bool uses_allocator(struct json_object *result, const char *name)
{
	return rkp_json_find(ep, rkp_get_endpoints(result),
			     rkp_text_is(rkp_get_memory(ep, "send"), "provider", name) ||
				     rkp_text_is(rkp_get_memory(ep, "recv"), "provider", name));
}

unsigned int rkp_result_fallbacks(struct json_object *result)
{
	unsigned int mask = 0;

	if (rkp_has_status(result, RKP_UNSUPPORTED))
		return 0;
	for (const struct rkp_fallback *row = rkp_fallbacks; row->name; row++)
		if (row->key ? rkp_json_get_bool(result, row->key) :
			       uses_allocator(result, row->allocator))
			mask |= BIT(row - rkp_fallbacks);
	return mask;
}

unsigned int rkp_line_fallbacks(struct json_object *doc, struct json_object *line)
{
	unsigned int mask = 0;

	rkp_json_for_each(id, i, rkp_json_get(line, "result_ids"))
		mask |= rkp_result_fallbacks(rkp_result_by_id(doc, id));
	return mask;
}

struct rkp_label rkp_fallback_list(const char *first, unsigned int mask)
{
	struct rkp_label list;

	rkp_copy_printable(list.text, sizeof(list.text), first);
	for (unsigned int i = 0; rkp_fallbacks[i].name; i++)
		if (mask & BIT(i))
			rkp_strcatf(list.text, sizeof(list.text), "%s%s", *list.text ? ", " : "",
				    rkp_fallbacks[i].name);
	return list;
}
