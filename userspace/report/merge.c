// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "report/merge.h"
#include "report/compare.h"
#include "report/differences.h"
#include "report/document.h"
#include "report/read.h"
#include "report/status.h"
#include "report/warnings.h"

#define MOST_NAMED 3

struct side {
	struct json_object *document;
	struct json_object *results;
	const char *name;
	size_t first_host;
	struct json_object **partners; /* by id; NULL for a result that has none */
};

/* What two results must have in common, from the strictest rule to the loosest. */
enum likeness {
	SAME_SETTINGS,
	SAME_BACKEND,
	SAME_CASE,
};

static struct rkp_err identity(struct json_object *result, enum likeness likeness)
{
	struct json_object *spec = rkp_json_get(result, "spec");
	struct rkp_err key;

	rkp_err_set(&key, RKP_OK, "%s %llu %s %d %d", rkp_case_label(result).text,
		    rkp_json_get_u64(result, "size"), rkp_json_get_text(result, "varied"),
		    rkp_json_get_bool(spec, "rate"), rkp_json_get_bool(spec, "verify"));
	if (likeness <= SAME_BACKEND)
		rkp_err_append(&key, " %s", rkp_json_get_text(result, "backend"));
	if (likeness == SAME_SETTINGS)
		rkp_err_append(&key, " %llx", rkp_hash_settings(result));
	return key;
}

static void match(struct side *sides, enum likeness likeness)
{
	struct json_object *stacks = rkp_json_object(), *result, *stack;

	/* A plan may run one case on several lines. The earliest is on top. */
	for (size_t id = rkp_json_length(sides[1].results); id--;) {
		struct rkp_err key;

		if (sides[1].partners[id])
			continue;
		key = identity(rkp_json_at(sides[1].results, id), likeness);
		stack = rkp_json_get(stacks, key.text);
		rkp_json_append(stack ?: rkp_json_put(stacks, key.text, rkp_json_array()),
				json_object_new_uint64(id));
	}
	rkp_json_for_each(result, id, sides[0].results) {
		size_t height, other;

		if (sides[0].partners[id])
			continue;
		stack = rkp_json_get(stacks, identity(result, likeness).text);
		height = rkp_json_length(stack);
		if (!height)
			continue;
		other = json_object_get_uint64(rkp_json_at(stack, height - 1));
		json_object_array_del_idx(stack, height - 1, 1);
		sides[0].partners[id] = rkp_json_at(sides[1].results, other);
		sides[1].partners[other] = result;
	}
	json_object_put(stacks);
}

static bool has_one_backend(const struct side *side)
{
	const char *first = rkp_json_get_text(rkp_json_at(side->results, 0), "backend");
	struct json_object *result;

	rkp_json_for_each(result, i, side->results)
		if (!rkp_text_is(result, "backend", first))
			return false;
	return true;
}

static void open_side(struct side *side, struct json_object *merged, struct json_object *document,
		      const char *name)
{
	struct json_object *element;

	side->document = document;
	side->results = rkp_json_get(document, "results");
	side->name = name;
	side->first_host = rkp_json_length(rkp_json_get(merged, "hosts"));
	side->partners = rkp_nofail(calloc(rkp_json_length(side->results) + 1, sizeof(void *)));
	rkp_json_append(rkp_json_get(merged, "variants"), rkp_json_text(name));
	rkp_json_for_each(element, i, rkp_json_get(document, "hosts"))
		rkp_json_append(rkp_json_get(merged, "hosts"), rkp_json_copy(element));
	rkp_json_for_each(element, i, rkp_json_get(document, "warnings"))
		rkp_warn(merged, "%s: %s", name, json_object_get_string(element) ?: "");
}

static u64 adopt(struct json_object *merged, const struct side *side, struct json_object *result)
{
	struct json_object *copy = rkp_document_adopt(merged, result, side->first_host);

	rkp_json_put_text(copy, "variant", side->name);
	return rkp_json_get_u64(copy, "id");
}

/* Without a @test, it bears on the requirements of every test. */
static void add_missing(struct json_object *merged, const char *test, const char *reason)
{
	struct json_object *missing = rkp_json_get(merged, "missing"), *entry = rkp_json_object();

	if (test)
		rkp_json_put_text(entry, "test", test);
	rkp_json_put_text(entry, "reason", reason);
	rkp_json_append(missing, entry);
	if (rkp_json_length(missing) <= MOST_NAMED)
		rkp_warn(merged, "%s", reason);
}

/* Returns how many results are left out. */
static size_t list_missing(struct json_object *merged, const struct side *side,
			   const struct side *other)
{
	struct json_object *result;
	struct rkp_err words;
	size_t left_out = 0;

	rkp_json_for_each(result, id, side->results) {
		struct json_object *partner = side->partners[id];
		const char *test = rkp_json_get_text(result, "test");
		bool good = rkp_has_status(result, RKP_OK);

		left_out += partner ? 0 : 1;
		if (rkp_has_status(result, RKP_UNSUPPORTED) ||
		    (partner && !rkp_has_status(partner, RKP_UNSUPPORTED)))
			continue;
		rkp_err_set(&words, RKP_OK, "%s of %s is %s %s", rkp_label(result).text, side->name,
			    partner ? "unsupported in" : "missing from", other->name);
		if (!good)
			rkp_err_append(&words, ", and its status is %s: %s",
				       rkp_json_get_text(result, "status"),
				       rkp_json_get_text(result, "reason"));
		add_missing(merged, good ? test : NULL, words.text);
	}
	return left_out;
}

/* A run that ended early lacks cases that neither file may have. */
static void list_ending(struct json_object *merged, const struct side *side)
{
	struct rkp_err words;

	/* Wrong data is in a result, and the run's own requirements are not those of today. */
	if (rkp_has_status(side->document, RKP_OK) ||
	    (rkp_has_status(side->document, RKP_FAILED) && !rkp_json_get(side->document, "lines")))
		return;
	rkp_err_set(&words, RKP_OK, "the status of %s is %s: %s", side->name,
		    rkp_json_get_text(side->document, "status"),
		    rkp_json_get_text(side->document, "reason"));
	add_missing(merged, NULL, words.text);
}

/* Into a new document go the results that both have, the first's as the baseline. */
void rkp_document_merge(struct json_object *merged, struct json_object *const *documents,
			const char *const *names)
{
	struct json_object *result;
	struct rkp_err ending;
	struct side sides[2];
	size_t left_out;

	open_side(&sides[0], merged, documents[0], names[0]);
	open_side(&sides[1], merged, documents[1], names[1]);
	match(sides, SAME_SETTINGS);
	match(sides, SAME_BACKEND);
	if (has_one_backend(&sides[0]) && has_one_backend(&sides[1]))
		match(sides, SAME_CASE);
	rkp_json_for_each(result, id, sides[0].results) {
		u64 baseline;

		if (!sides[0].partners[id])
			continue;
		baseline = adopt(merged, &sides[0], result);
		rkp_compare(merged, baseline, adopt(merged, &sides[1], sides[0].partners[id]),
			    false);
	}

	rkp_json_put(merged, "missing", rkp_json_array());
	list_ending(merged, &sides[0]);
	list_ending(merged, &sides[1]);
	left_out = list_missing(merged, &sides[0], &sides[1]);
	left_out += list_missing(merged, &sides[1], &sides[0]);
	if (left_out)
		rkp_warn(
			merged,
			"left out %zu result%s with no match in test, size, back end, pacing and --verify",
			left_out, left_out == 1 ? "" : "s");
	rkp_conclude(merged, &ending);
	free(sides[1].partners);
	free(sides[0].partners);
}
