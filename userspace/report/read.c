// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>

#include "report/read.h"
#include "report/units.h"

const char *rkp_varied_setting(struct json_object *result)
{
	const char *varied = rkp_json_get_text(result, "varied"), *value = strchr(varied, '=');

	return value && rkp_text_is(result, "variant", value + 1) ? varied : NULL;
}

struct rkp_label rkp_variant_label(struct json_object *result)
{
	const char *varied = rkp_varied_setting(result);
	struct rkp_label label;

	if (varied)
		snprintf(label.text, sizeof(label.text), "%s %s",
			 rkp_json_get_text(result, "backend"), varied);
	else
		snprintf(label.text, sizeof(label.text), "%s",
			 rkp_json_get_text(result, "variant"));
	return label;
}

/* A kind that a comparison varies is in the variant's name. */
static const char *memory_name(struct json_object *result, const char *key)
{
	const char *varied = rkp_varied_setting(result) ?: "";

	if (!strncmp(varied, key, strlen(key)) || !strncmp(varied, "memtype", strlen("memtype")))
		return "*";
	return rkp_json_get_text(rkp_json_get(result, "spec"), key);
}

static bool names_memory(struct json_object *result, const char *key)
{
	const char *kind = memory_name(result, key);

	return *kind && *kind != '*' &&
	       strcmp(kind, rkp_memory_names[RDMAKPERF_MEMORY_REG_HOST]) != 0;
}

struct rkp_label rkp_case_label(struct json_object *result)
{
	struct rkp_err words;
	struct rkp_label label;

	rkp_err_set(&words, RKP_OK, "%s", rkp_json_get_text(result, "test"));
	if (rkp_json_get(result, "datatype"))
		rkp_err_append(&words, " %llu x %s", rkp_json_get_u64(result, "count"),
			       rkp_json_get_text(result, "datatype"));
	if (names_memory(result, "sendmem") || names_memory(result, "recvmem"))
		rkp_err_append(&words, " (%s to %s)", memory_name(result, "sendmem"),
			       memory_name(result, "recvmem"));
	rkp_copy_printable(label.text, sizeof(label.text), words.text);
	return label;
}

struct rkp_label rkp_label(struct json_object *result)
{
	struct rkp_label label;

	snprintf(label.text, sizeof(label.text), "%.*s %s on %.*s", 3 * RKP_NAME_SIZE,
		 rkp_case_label(result).text,
		 rkp_format_size(rkp_json_get_u64(result, "size")).text, 2 * RKP_NAME_SIZE,
		 rkp_variant_label(result).text);
	return label;
}

bool rkp_text_is(struct json_object *object, const char *key, const char *text)
{
	return !strcmp(rkp_json_get_text(object, key), text);
}

bool rkp_has_status(struct json_object *object, enum rkp_outcome status)
{
	return rkp_text_is(object, "status", rkp_status_names[status]);
}

bool rkp_has_findings(struct json_object *document)
{
	struct json_object *result;

	rkp_json_for_each(result, i, rkp_json_get(document, "results"))
		if (rkp_json_get(result, "messages") || rkp_has_status(result, RKP_FAILED))
			return true;
	return false;
}

bool rkp_any_has(struct json_object *array, const char *flag)
{
	struct json_object *element;

	rkp_json_for_each(element, i, array)
		if (rkp_json_get_bool(element, flag))
			return true;
	return false;
}

const struct rkp_test *rkp_test_of(struct json_object *result)
{
	for (u32 test = 0; test < RKP_NR_TESTS; test++)
		if (rkp_text_is(result, "test", rkp_test_names[test]))
			return &rkp_tests[test];
	return NULL;
}

/* The file of a later release may have tests that this one does not. */
bool rkp_is_latency_test(struct json_object *result)
{
	const struct rkp_test *test = rkp_test_of(result);

	return test ? rkp_test_is_latency(test - rkp_tests) : !!rkp_json_get(result, "latency_ns");
}

bool rkp_is_flood(struct json_object *result)
{
	const struct rkp_test *test = rkp_test_of(result);

	return test && test->flood;
}

bool rkp_has_loopback(struct json_object *result)
{
	return rkp_is_flood(result) && !rkp_json_get_bool(rkp_json_get(result, "spec"), "no_self");
}

/* Version 0.1.0 counted it, and a flood that is cut short in its first round has no matrix. */
bool rkp_counts_loopback(struct json_object *result)
{
	return rkp_has_loopback(result) && !rkp_json_get(result, "loopback");
}

bool rkp_has_too_few_samples(struct json_object *result, const char *key)
{
	static const struct {
		const char *key;
		u64 least;
	} percentiles[] = { { "p90", 10 }, { "p99", 100 }, { "p999", 1000 } };

	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		if (!strcmp(key, percentiles[i].key))
			return rkp_json_get(rkp_json_get(result, "latency_ns"), key) &&
			       rkp_json_get_u64(result, "messages") < percentiles[i].least;
	return false;
}

/* Each of two files has its own list of hosts, so the indexes say nothing. */
bool rkp_same_port(struct json_object *document, struct json_object *a, struct json_object *b)
{
	return rkp_text_is(rkp_host_of(document, a), "name",
			   rkp_json_get_text(rkp_host_of(document, b), "name")) &&
	       rkp_text_is(a, "device", rkp_json_get_text(b, "device")) &&
	       rkp_json_get_u64(a, "port") == rkp_json_get_u64(b, "port");
}

struct json_object *rkp_first_measured(struct json_object *document)
{
	struct json_object *result;

	rkp_json_for_each(result, i, rkp_json_get(document, "results"))
		if (rkp_json_get(result, "messages"))
			return result;
	return NULL;
}

struct json_object *rkp_host_of(struct json_object *document, struct json_object *end)
{
	return rkp_json_at(rkp_json_get(document, "hosts"), rkp_json_get_u64(end, "host"));
}

struct json_object *rkp_result_of(struct json_object *document, struct json_object *comparison,
				  const char *key)
{
	return rkp_json_at(rkp_json_get(document, "results"), rkp_json_get_u64(comparison, key));
}
