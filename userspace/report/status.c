// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "report/status.h"
#include "report/read.h"

/* The keys of a result for which a command line can name values. */
static const char *const nameable[] = { "test", "size", "backend", "varied" };

static bool find_status(struct json_object *array, enum rkp_outcome status, struct rkp_err *found)
{
	struct json_object *element;

	rkp_json_for_each(element, i, array)
		if (rkp_has_status(element, status))
			return rkp_json_to_err(element, found);
	return false;
}

static size_t count_status(struct json_object *array, const char *status)
{
	struct json_object *element;
	size_t count = 0;

	rkp_json_for_each(element, i, array)
		count += rkp_text_is(element, "status", status) ? 1 : 0;
	return count;
}

/* A bit for each of nameable[] whose value in @result the command named. */
static unsigned int named_keys(struct json_object *named, struct json_object *result)
{
	struct json_object *value;
	unsigned int keys = 0;

	for (size_t key = 0; key < ARRAY_SIZE(nameable); key++)
		rkp_json_for_each(value, i, rkp_json_get(named, nameable[key]))
			if (json_object_equal(value, rkp_json_get(result, nameable[key])))
				keys |= 1U << key;
	return keys;
}

static struct rkp_err values_of(struct json_object *result, unsigned int keys)
{
	struct rkp_err values = {};

	for (size_t key = 0; key < ARRAY_SIZE(nameable); key++) {
		struct json_object *value = rkp_json_get(result, nameable[key]);

		rkp_err_append(&values, "%s/",
			       value && keys & 1U << key ? json_object_get_string(value) : "");
	}
	return values;
}

/*
 * A group of tests, a range of sizes and the default back ends mean "those that can run". So a
 * case may be unsupported if another case ran that has all the values of it that were named.
 */
static bool find_named_case_not_run(struct json_object *document, struct rkp_err *ending)
{
	struct json_object *results = rkp_json_get(document, "results"), *result;
	struct json_object *named = rkp_json_get(document, "named"), *ran = rkp_json_object();
	bool found = false;

	rkp_json_for_each(result, i, results) {
		unsigned int keys = rkp_has_status(result, RKP_OK) ? named_keys(named, result) : 0;

		for (unsigned int some = keys; some; some = (some - 1) & keys)
			rkp_json_put_bool(ran, values_of(result, some).text, true);
	}
	rkp_json_for_each(result, i, results) {
		unsigned int keys = named_keys(named, result);

		if (found || !keys || !rkp_has_status(result, RKP_UNSUPPORTED) ||
		    rkp_json_get(ran, values_of(result, keys).text))
			continue;
		found = rkp_json_to_err(result, ending);
	}
	json_object_put(ran);
	return found;
}

static bool backend_ran(struct json_object *lines, const char *backend)
{
	struct json_object *line;

	rkp_json_for_each(line, i, lines)
		if (rkp_has_status(line, RKP_OK) && rkp_text_is(line, "backend", backend))
			return true;
	return false;
}

/*
 * A plan is a list for any device, so a line that the device cannot do passes. One that had no
 * hosts or no device to try on does not, nor one that names a back end on which nothing ran.
 */
static bool find_line_not_tried(struct json_object *document, struct rkp_err *ending)
{
	struct json_object *lines = rkp_json_get(document, "lines"), *line, *id;

	rkp_json_for_each(line, i, lines) {
		bool tried = false;

		if (!rkp_has_status(line, RKP_UNSUPPORTED))
			continue;
		rkp_json_for_each(id, j, rkp_json_get(line, "result_ids")) {
			struct json_object *result = rkp_json_at(rkp_json_get(document, "results"),
								 json_object_get_uint64(id));

			if (rkp_json_length(rkp_json_get(result, "endpoints")))
				tried = true;
		}
		if (tried && (rkp_json_get(line, "kernel_reason") ||
			      backend_ran(lines, rkp_json_get_text(line, "backend"))))
			continue;
		rkp_err_set(ending, RKP_UNSUPPORTED, "line %llu did not run: %s",
			    rkp_json_get_u64(line, "line"), rkp_json_get_text(line, "reason"));
		return true;
	}
	return false;
}

static void conclude_plan(struct json_object *document, struct rkp_err *ending)
{
	struct json_object *lines = rkp_json_get(document, "lines");
	size_t failed = count_status(lines, rkp_status_names[RKP_FAILED]);
	size_t broke = count_status(lines, rkp_status_names[RKP_ERROR]);

	if (failed)
		rkp_err_set(ending, RKP_FAILED, "%zu of its lines failed", failed);
	else if (broke)
		rkp_err_set(ending, RKP_ERROR, "%zu of its lines broke", broke);
	else if (find_status(lines, RKP_INTERRUPTED, ending))
		return;
	/* In a plan that was not interrupted, only --check leaves lines so. */
	else if (count_status(lines, "not_run"))
		find_status(rkp_json_get(document, "requirements"), RKP_FAILED, ending);
	else if (!count_status(lines, rkp_status_names[RKP_OK]))
		rkp_err_set(ending, RKP_UNSUPPORTED, "none of its lines can run here");
	else if (!find_status(rkp_json_get(document, "requirements"), RKP_FAILED, ending))
		find_line_not_tried(document, ending);
}

static void conclude_run(struct json_object *document, struct rkp_err *ending)
{
	struct json_object *results = rkp_json_get(document, "results");

	if (find_status(results, RKP_FAILED, ending) || find_status(results, RKP_ERROR, ending) ||
	    find_status(results, RKP_INTERRUPTED, ending))
		return;
	if (!count_status(results, rkp_status_names[RKP_OK]) &&
	    find_status(results, RKP_UNSUPPORTED, ending))
		return;
	if (find_status(rkp_json_get(document, "requirements"), RKP_FAILED, ending) ||
	    find_named_case_not_run(document, ending))
		return;
	if (!rkp_json_length(results))
		rkp_err_set(ending, RKP_UNSUPPORTED, "nothing ran");
}

void rkp_conclude(struct json_object *document, struct rkp_err *ending)
{
	struct rkp_err known = {};

	*ending = (struct rkp_err){};
	if (rkp_json_get(document, "lines"))
		conclude_plan(document, ending);
	else
		conclude_run(document, ending);

	rkp_json_to_err(document, &known);
	if (known.outcome == RKP_INTERRUPTED || (!ending->outcome && known.outcome != RKP_FAILED))
		*ending = known;
	json_object_object_del(document, "reason");
	rkp_json_put_err(document, ending);
}
