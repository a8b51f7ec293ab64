// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "report/document.h"
#include "engine/verify/datatype.h"
#include "report/figures.h"
#include "report/read.h"

struct json_object *rkp_document_create(char *const *command)
{
	struct json_object *document = rkp_json_object(), *words;

	rkp_json_put_u64(document, "schema", RKP_SCHEMA);
	rkp_json_put_text(document, "version", RKP_VERSION);
	words = rkp_json_put(document, "command", rkp_json_array());
	for (; *command; command++)
		rkp_json_append(words, rkp_json_text(*command));
	rkp_json_put(document, "hosts", rkp_json_array());
	rkp_json_put(document, "variants", rkp_json_array());
	rkp_json_put(document, "results", rkp_json_array());
	rkp_json_put(document, "comparisons", rkp_json_array());
	rkp_json_put(document, "warnings", rkp_json_array());
	return document;
}

static void put_substitutes(struct json_object *json, const struct rkp_result *result)
{
	rkp_json_put_bool(json, "emulated",
			  result->spec.atomic.emulate || rkp_spec_needs_target_cpu(&result->spec));
	rkp_json_put_bool(json, "pipelined", rkp_spec_is_pipelined(&result->spec));
	rkp_json_put_bool(json, "packed",
			  rkp_any_has(result->endpoints, "packs_source") ||
				  rkp_any_has(result->endpoints, "packs_sink"));
	rkp_json_put_bool(json, "payloads_unchecked",
			  rkp_any_has(result->endpoints, "opaque_memory"));
}

static void put_datatype(struct json_object *json, const struct rkp_result *result)
{
	struct rkp_element element;

	rkp_json_put_text(json, "datatype", result->datatype);
	if (rkp_element_init(&element, &result->spec))
		rkp_json_put_u64(json, "count", result->spec.size / element.bytes);
}

static void put_checks(struct json_object *json, const struct rkp_result *result)
{
	struct json_object *checked = rkp_json_put(json, "checked", rkp_json_object());

	rkp_json_put_u64(checked, "immediates", result->total.immediates);
	rkp_json_put_u64(checked, "payloads", result->total.payloads);
	rkp_json_put_u64(checked, "errors", result->err.outcome == RKP_FAILED);
}

/* They are kept after an error too, as they may show it coming. */
static void put_intervals(struct json_object *json, const struct rkp_result *result)
{
	rkp_json_put(json, "intervals", json_object_get(result->intervals));
	rkp_json_put_u64(json, "intervals_left_out",
			 result->nr_intervals - rkp_json_length(result->intervals));
	rkp_json_put(json, "worst_interval", json_object_get(result->worst_interval));
}

void rkp_document_add_result(struct json_object *document, struct rkp_result *result)
{
	struct json_object *results = rkp_json_get(document, "results"), *json = rkp_json_object();
	bool wrong = result->err.outcome == RKP_FAILED;

	result->id = rkp_json_length(results);
	rkp_json_put_u64(json, "id", result->id);
	rkp_json_put_text(json, "test", rkp_test_names[result->spec.test]);
	rkp_json_put_text(json, "backend", result->backend);
	rkp_json_put_text(json, "variant", rkp_variant_name(result->backend, result->varied));
	if (result->varied)
		rkp_json_put_text(json, "varied", result->varied);
	rkp_json_put_u64(json, "size", result->spec.size);
	if (result->datatype)
		put_datatype(json, result);
	rkp_json_put_err(json, &result->err);
	if (result->error)
		rkp_json_put(json, "error", json_object_get(result->error));
	rkp_json_put(json, "endpoints", json_object_get(result->endpoints));
	rkp_json_put(json, "spec", rkp_json_from_record(&rkp_spec_record, &result->spec));
	if (result->nr_rounds || wrong) {
		put_substitutes(json, result);
		put_checks(json, result);
	}
	/* A device that corrupts data has no speed worth quoting. */
	if (result->nr_rounds && !wrong)
		rkp_put_figures(json, result);
	if (result->intervals && !wrong)
		put_intervals(json, result);
	rkp_json_append(results, json);
}

/* A new object that shares the members of @object, if that is one. */
struct json_object *rkp_json_copy(struct json_object *object)
{
	struct json_object *copy = rkp_json_object();

	if (!json_object_is_type(object, json_type_object))
		return copy;
	json_object_object_foreach(object, key, member)
		rkp_json_put(copy, key, json_object_get(member));
	return copy;
}

/* Returns the copy that it adds of another document's @result, whose hosts start at @first_host. */
struct json_object *rkp_document_adopt(struct json_object *document, struct json_object *result,
				       size_t first_host)
{
	struct json_object *results = rkp_json_get(document, "results"), *ends, *end;
	struct json_object *copy = rkp_json_copy(result);

	rkp_json_put_u64(copy, "id", rkp_json_length(results));
	rkp_json_append(results, copy);
	if (!first_host)
		return copy;
	ends = rkp_json_put(copy, "endpoints", rkp_json_array());
	rkp_json_for_each(end, i, rkp_json_get(result, "endpoints")) {
		rkp_json_append(ends, rkp_json_copy(end));
		rkp_json_put_u64(rkp_json_at(ends, i), "host",
				 first_host + rkp_json_get_u64(end, "host"));
	}
	return copy;
}
