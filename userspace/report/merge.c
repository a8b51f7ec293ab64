// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Copies results between documents: from a line's run to its plan, and from two files to one. */
#include "report/cases.h"
#include "report/document.h"

#define MAX_MISSING_WARNINGS 3

/* One of the two files that are merged. */
struct source {
	struct json_object *doc;
	const char *name;
	struct json_object *host_ids; /* the index of each of its hosts in the merged document */
	struct json_object **matches; /* by id: the other file's result, or NULL */
};

/* What two results must have in common to be matched, from the strictest rule to the loosest. */
enum match_rule {
	SAME_SETTINGS,
	SAME_BACKEND,
	SAME_CASE,
};

/* Each run measures the clock's step again, and another value does not mean another host. */
static bool same_host(struct json_object *a, struct json_object *b)
{
	if (!json_object_is_type(b, json_type_object) ||
	    json_object_object_length(a) != json_object_object_length(b))
		return false;
	json_object_object_foreach(a, key, value)
		if (strcmp(key, "clock_step_ns") != 0 &&
		    !json_object_equal(value, rkp_json_get(b, key)))
			return false;
	return true;
}

/*
 * Adds the hosts of @from to @doc, and returns an array of their indexes there. With @reuse, a
 * host that @doc has already is not added again.
 */
static struct json_object *add_hosts(struct json_object *doc, struct json_object *from, bool reuse)
{
	struct json_object *hosts = rkp_json_get(doc, "hosts"), *ids = rkp_json_array();

	rkp_json_for_each(host, i, rkp_json_get(from, "hosts")) {
		size_t count = rkp_json_length(hosts), id = reuse ? 0 : count;
		struct json_object *copy = rkp_json_copy(host);

		while (id < count && !same_host(copy, rkp_json_at(hosts, id)))
			id++;
		if (id == count)
			rkp_json_append(hosts, copy);
		else
			json_object_put(copy);
		rkp_json_append(ids, json_object_new_uint64(id));
	}
	return ids;
}

/* Replaces the array @key of @result with one whose elements have the new indexes of hosts. */
static void renumber_hosts(struct json_object *result, const char *key,
			   struct json_object *host_ids)
{
	struct json_object *copy = rkp_json_array();

	rkp_json_for_each(each, i, rkp_json_get(result, key)) {
		struct json_object *host_id = rkp_json_at(host_ids, rkp_json_get_u64(each, "host"));

		if (each && json_object_equal(host_id, rkp_json_get(each, "host")))
			rkp_json_append(copy, json_object_get(each));
		else
			rkp_json_put(rkp_json_append(copy, rkp_json_copy(each)), "host",
				     json_object_get(host_id));
	}
	rkp_json_put(result, key, copy);
}

/* Adds a copy of @result to @doc, and returns it. The original may be shared, so it is kept. */
static struct json_object *add_result(struct json_object *doc, struct json_object *result,
				      struct json_object *host_ids)
{
	struct json_object *copy = rkp_json_copy(result);

	rkp_json_put_u64(copy, "id", rkp_json_length(rkp_results(doc)));
	rkp_json_append(rkp_results(doc), copy);
	renumber_hosts(copy, "endpoints", host_ids);
	if (rkp_json_get(copy, "cost_per_message"))
		renumber_hosts(copy, "cost_per_message", host_ids);
	return copy;
}

/* A line with several back ends has a result for each in turn, and the first is the baseline. */
static void compare_last_result(struct json_object *doc, struct json_object *line)
{
	size_t id = rkp_json_length(rkp_results(doc)) - 1, nr_backends = 1, position;

	for (const char *c = rkp_json_get_text(line, "backend"); *c; c++)
		if (*c == ',')
			nr_backends++;
	position = (rkp_json_length(rkp_json_get(line, "result_ids")) - 1) % nr_backends;
	if (position && position <= id)
		rkp_compare(doc, id - position, id, true);
}

static void add_cases(struct json_object *doc, struct json_object *line, struct json_object *run)
{
	rkp_json_for_each(item, i, rkp_json_get(run, "cases")) {
		struct json_object *cases = rkp_json_get(doc, "cases");

		if (!json_object_is_type(cases, json_type_array))
			cases = rkp_json_put(doc, "cases", rkp_json_array());
		rkp_json_put_u64(rkp_json_append(cases, rkp_json_copy(item)), "line",
				 rkp_json_get_u64(line, "line"));
	}
}

/* Adds the document of a @run, which may be NULL, to the plan @doc and to its @line. */
void rkp_document_add_run(struct json_object *doc, struct json_object *line,
			  struct json_object *run)
{
	struct json_object *requirements = rkp_json_get(run, "requirements");
	struct json_object *host_ids = add_hosts(doc, run, true);
	size_t first_id = rkp_json_length(rkp_results(doc));

	rkp_json_for_each(element, i, requirements)
		rkp_json_for_each(id, j, rkp_json_get(element, "missed_ids"))
			json_object_set_uint64(id, first_id + json_object_get_uint64(id));
	if (requirements)
		rkp_json_put(line, "requirements", json_object_get(requirements));

	rkp_json_for_each(element, i, rkp_results(run)) {
		struct json_object *result;

		if (!json_object_is_type(element, json_type_object))
			continue;
		result = add_result(doc, element, host_ids);
		rkp_json_put_u64(result, "line", rkp_json_get_u64(line, "line"));
		rkp_json_append(rkp_json_get(line, "result_ids"),
				json_object_get(rkp_json_get(result, "id")));
		compare_last_result(doc, line);
	}
	add_cases(doc, line, run);
	rkp_json_for_each(element, i, rkp_json_get(run, "warnings"))
		rkp_document_warn(doc, "%s", json_object_get_string(element) ?: "");
	json_object_put(host_ids);
}

/* Writes to @text, of RKP_TEXT_SIZE, all that @rule requires two results to have in common. */
static void describe_for_match(struct json_object *result, enum match_rule rule, char *text)
{
	struct json_object *spec = rkp_get_spec(result);

	snprintf(text, RKP_TEXT_SIZE, "%s %llu %s %d %d %s %llx", rkp_case_label(result).text,
		 rkp_json_get_u64(result, "size"), rkp_json_get_text(result, "varied"),
		 rkp_json_get_bool(spec, "rate"), rkp_json_get_bool(spec, "verify"),
		 rule == SAME_CASE ? "" : rkp_json_get_text(result, "backend"),
		 rule == SAME_SETTINGS ? rkp_hash_settings(result) : 0);
}

static void match_results(struct source *a, struct source *b, enum match_rule rule)
{
	struct json_object *stacks = rkp_json_object(), *stack;
	char text[RKP_TEXT_SIZE];

	/* A plan may run one case on several lines, so each has a stack, earliest on top. */
	for (size_t id = rkp_json_length(rkp_results(b->doc)); id--;) {
		if (b->matches[id])
			continue;
		describe_for_match(rkp_json_at(rkp_results(b->doc), id), rule, text);
		stack = rkp_json_get(stacks, text);
		if (!stack)
			stack = rkp_json_put(stacks, text, rkp_json_array());
		rkp_json_append(stack, json_object_new_uint64(id));
	}
	rkp_json_for_each(result, id, rkp_results(a->doc)) {
		size_t depth, other;

		if (a->matches[id])
			continue;
		describe_for_match(result, rule, text);
		stack = rkp_json_get(stacks, text);
		depth = rkp_json_length(stack);
		if (!depth)
			continue;
		other = json_object_get_uint64(rkp_json_at(stack, depth - 1));
		json_object_array_del_idx(stack, depth - 1, 1);
		a->matches[id] = rkp_json_at(rkp_results(b->doc), other);
		b->matches[other] = result;
	}
	json_object_put(stacks);
}

static bool has_one_backend(struct json_object *doc)
{
	struct json_object *first = rkp_json_at(rkp_results(doc), 0);

	return !rkp_json_find(result, rkp_results(doc), !rkp_same_value(result, first, "backend"));
}

/* An entry without a @test fails the requirements of every test. */
static void add_missing(struct json_object *merged, const char *test, const char *reason)
{
	struct json_object *missing = rkp_json_get(merged, "missing"), *entry = rkp_json_object();

	if (test)
		rkp_json_put_text(entry, "test", test);
	rkp_json_put_text(entry, "reason", reason);
	rkp_json_append(missing, entry);
	if (rkp_json_length(missing) <= MAX_MISSING_WARNINGS)
		rkp_document_warn(merged, "%s", reason);
}

/* check_cases() judges the lines of a selftest, which a driver's known bugs always fail. */
static bool is_broken_line(struct json_object *doc, struct json_object *line)
{
	if (!rkp_has_status(line, RKP_FAILED))
		return rkp_has_status(line, RKP_ERROR);
	return !rkp_json_find(item, rkp_cases(doc), rkp_same_value(item, line, "line"));
}

/* A run that ended early lacks results that the other file may lack too. */
static void check_status(struct json_object *merged, const struct source *source)
{
	struct json_object *lines = rkp_json_get(source->doc, "lines");
	char reason[RKP_TEXT_SIZE] = "";

	/* "failed" means wrong data, which a result shows, or requirements that no longer apply. */
	if (rkp_has_status(source->doc, RKP_OK) ||
	    (rkp_has_status(source->doc, RKP_FAILED) &&
	     !rkp_json_find(line, lines, is_broken_line(source->doc, line))))
		return;
	rkp_strcatf(reason, sizeof(reason), "the status of %s is %s: %s", source->name,
		    rkp_json_get_text(source->doc, "status"),
		    rkp_json_get_text(source->doc, "reason"));
	add_missing(merged, NULL, reason);
}

/* Lists the results of @source that @other lacks. Returns how many have no match. */
static size_t check_matches(struct json_object *merged, const struct source *source,
			    const struct source *other)
{
	size_t nr_unmatched = 0;

	rkp_json_for_each(result, id, rkp_results(source->doc)) {
		struct json_object *match = source->matches[id];
		bool ok = rkp_has_status(result, RKP_OK);
		char reason[RKP_TEXT_SIZE] = "";

		if (!match)
			nr_unmatched++;
		if (rkp_has_status(result, RKP_UNSUPPORTED) ||
		    (match && !rkp_has_status(match, RKP_UNSUPPORTED)))
			continue;
		rkp_strcatf(reason, sizeof(reason), "%s of %s is %s %s", rkp_label(result).text,
			    source->name, match ? "unsupported in" : "missing from", other->name);
		if (!ok)
			rkp_strcatf(reason, sizeof(reason), ", and its status is %s: %s",
				    rkp_json_get_text(result, "status"),
				    rkp_json_get_text(result, "reason"));
		add_missing(merged, ok ? rkp_json_get_text(result, "test") : NULL, reason);
	}
	return nr_unmatched;
}

static void describe_case(struct json_object *item, char *text)
{
	*text = '\0';
	rkp_strcatf(text, RKP_TEXT_SIZE, "%s on %s", rkp_json_get_text(item, "name"),
		    rkp_backend_label(rkp_json_get_text(item, "backend")).text);
}

/* Lists the selftest's cases that have @outcome in @source, and not in @other. */
static void check_cases(struct json_object *merged, const struct source *source,
			const struct source *other, enum rkp_outcome outcome)
{
	struct json_object *same = rkp_json_object();
	char text[RKP_TEXT_SIZE];

	rkp_json_for_each(item, i, rkp_cases(other->doc)) {
		describe_case(item, text);
		if (rkp_has_status(item, outcome))
			rkp_set_add(same, text);
	}
	rkp_json_for_each(item, i, rkp_cases(source->doc)) {
		describe_case(item, text);
		if (!rkp_has_status(item, outcome) || rkp_json_get(same, text))
			continue;
		rkp_strcatf(text, sizeof(text), " %s in %s, and not in %s",
			    outcome == RKP_OK ? "passed" : "failed", source->name, other->name);
		add_missing(merged, "selftest", text);
	}
	json_object_put(same);
}

static void add_file(struct json_object *merged, struct json_object *doc, const char *name)
{
	static const char *const keys[] = { "date", "label" };
	struct json_object *file =
		rkp_json_append(rkp_json_get(merged, "files"), rkp_json_object());

	rkp_json_put_text(file, "name", name);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (*rkp_json_get_text(doc, keys[i]))
			rkp_json_put_text(file, keys[i], rkp_json_get_text(doc, keys[i]));
}

static void source_init(struct source *source, struct json_object *merged, struct json_object *doc,
			const char *name)
{
	source->doc = doc;
	source->name = name;
	add_file(merged, doc, name);
	source->host_ids = add_hosts(merged, doc, false);
	source->matches = rkp_nofail(calloc(rkp_json_length(rkp_results(doc)) + 1, sizeof(void *)));
	rkp_json_append(rkp_json_get(merged, "variants"), rkp_json_text(name));
	rkp_json_for_each(warning, i, rkp_json_get(doc, "warnings"))
		rkp_document_warn(merged, "%s: %s", name, json_object_get_string(warning) ?: "");
}

/* Fills the new @merged with the results that both @docs have. The first is the baseline. */
void rkp_document_merge(struct json_object *merged, struct json_object *const *docs,
			const char *const *names)
{
	struct rkp_err status;
	size_t nr_unmatched;
	struct source a, b;

	rkp_json_put(merged, "files", rkp_json_array());
	source_init(&a, merged, docs[0], names[0]);
	source_init(&b, merged, docs[1], names[1]);
	match_results(&a, &b, SAME_SETTINGS);
	match_results(&a, &b, SAME_BACKEND);
	if (has_one_backend(a.doc) && has_one_backend(b.doc))
		match_results(&a, &b, SAME_CASE);

	rkp_json_for_each(result, id, rkp_results(a.doc)) {
		size_t baseline_id = rkp_json_length(rkp_results(merged));

		if (!a.matches[id])
			continue;
		rkp_json_put_text(add_result(merged, result, a.host_ids), "variant", a.name);
		rkp_json_put_text(add_result(merged, a.matches[id], b.host_ids), "variant", b.name);
		rkp_compare(merged, baseline_id, baseline_id + 1, false);
	}

	rkp_json_put(merged, "missing", rkp_json_array());
	check_status(merged, &a);
	check_status(merged, &b);
	check_cases(merged, &a, &b, RKP_OK);
	check_cases(merged, &b, &a, RKP_FAILED);
	nr_unmatched = check_matches(merged, &a, &b);
	nr_unmatched += check_matches(merged, &b, &a);
	if (nr_unmatched)
		rkp_document_warn(
			merged,
			"left out %zu result%s with no match in test, size, back end, pacing and --verify",
			nr_unmatched, nr_unmatched == 1 ? "" : "s");
	rkp_document_conclude(merged, &status);

	json_object_put(b.host_ids);
	json_object_put(a.host_ids);
	free(b.matches);
	free(a.matches);
}
