// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Decides the status of a command, and so its exit status, from its document. */
#include "report/cases.h"
#include "report/document.h"

/* A command line can name values for these keys of a result. */
static const char *const nameable_keys[] = { "test", "size", "backend", "varied" };

/* Returns whether an element of @array has @outcome, and copies the first one's to @status. */
static bool find_status(struct json_object *array, enum rkp_outcome outcome, struct rkp_err *status)
{
	return rkp_json_to_err(rkp_json_find(each, array, rkp_has_status(each, outcome)), status);
}

static size_t count_status(struct json_object *array, const char *status)
{
	return rkp_json_count(element, array, rkp_text_is(element, "status", status));
}

/* Returns a bit for each of nameable_keys[] whose value in @result the command line named. */
static unsigned int named_mask(struct json_object *doc, struct json_object *result)
{
	struct json_object *named = rkp_json_get(doc, "named");
	unsigned int mask = 0;

	for (size_t k = 0; k < ARRAY_SIZE(nameable_keys); k++)
		rkp_json_for_each(value, i, rkp_json_get(named, nameable_keys[k]))
			if (json_object_equal(value, rkp_json_get(result, nameable_keys[k])))
				mask |= BIT(k);
	return mask;
}

static struct rkp_label join_values(struct json_object *result, unsigned int mask)
{
	struct rkp_label values = { "" };

	for (size_t k = 0; k < ARRAY_SIZE(nameable_keys); k++) {
		struct json_object *value = rkp_json_get(result, nameable_keys[k]);

		rkp_strcatf(values.text, sizeof(values.text), "%s/",
			    value && (mask & BIT(k)) ? json_object_get_string(value) : "");
	}
	return values;
}

/*
 * A group of tests, a range of sizes and the default back ends mean "those that can run". So a
 * result may be unsupported, as long as another result ran with all of its named values.
 */
static void check_named(struct json_object *doc, struct rkp_err *status)
{
	struct json_object *ran = rkp_json_object();

	rkp_json_for_each(result, i, rkp_results(doc)) {
		unsigned int mask = rkp_has_status(result, RKP_OK) ? named_mask(doc, result) : 0;

		for (unsigned int subset = mask; subset; subset = (subset - 1) & mask)
			rkp_set_add(ran, join_values(result, subset).text);
	}
	rkp_json_for_each(result, i, rkp_results(doc)) {
		unsigned int mask = named_mask(doc, result);

		if (mask && rkp_has_status(result, RKP_UNSUPPORTED) &&
		    !rkp_json_get(ran, join_values(result, mask).text)) {
			rkp_json_to_err(result, status);
			break;
		}
	}
	json_object_put(ran);
}

static void conclude_run(struct json_object *doc, struct rkp_err *status)
{
	struct json_object *results = rkp_results(doc);

	if (find_status(results, RKP_FAILED, status) || find_status(results, RKP_ERROR, status) ||
	    find_status(results, RKP_INTERRUPTED, status))
		return;
	if (!count_status(results, rkp_status_names[RKP_OK]) &&
	    find_status(results, RKP_UNSUPPORTED, status))
		return;
	if (find_status(rkp_json_get(doc, "requirements"), RKP_FAILED, status))
		return;
	if (rkp_json_length(results))
		check_named(doc, status);
	else
		rkp_err_set(status, RKP_UNSUPPORTED, "nothing ran");
}

/*
 * A plan is written for any device, so a line that the device cannot do passes. That does not
 * hold if the line found no hosts or no device, or if it names a back end on which nothing ran.
 */
static bool may_be_unsupported(struct json_object *doc, struct json_object *line)
{
	struct json_object *ids = rkp_json_get(line, "result_ids");

	if (!rkp_json_count(id, ids, rkp_json_length(rkp_get_endpoints(rkp_result_by_id(doc, id)))))
		return false;
	/* Only a line that names no back end has this key. */
	if (rkp_json_get(line, "kernel_reason"))
		return true;
	return rkp_json_find(other, rkp_json_get(doc, "lines"),
			     rkp_has_status(other, RKP_OK) &&
				     rkp_same_value(other, line, "backend"));
}

/* A list of ports tests nothing, so it counts only in a plan that has nothing else. */
static bool ran_a_line(struct json_object *lines)
{
	size_t nr_lists =
		rkp_json_count(line, lines,
			       rkp_has_status(line, RKP_OK) && rkp_json_get(line, "devices"));
	size_t nr_ok = count_status(lines, rkp_status_names[RKP_OK]);

	return nr_ok > nr_lists || (nr_ok && nr_ok == rkp_json_length(lines));
}

static void conclude_plan(struct json_object *doc, struct rkp_err *status)
{
	struct json_object *lines = rkp_json_get(doc, "lines");
	size_t nr_failed = count_status(lines, rkp_status_names[RKP_FAILED]);
	size_t nr_errors = count_status(lines, rkp_status_names[RKP_ERROR]);
	/* Unless the plan was interrupted, only --check leaves lines with this status. */
	bool only_checked = count_status(lines, RKP_PLAN_NOT_RUN);

	if (nr_failed) {
		rkp_err_set(status, RKP_FAILED, "%zu of its lines failed", nr_failed);
		return;
	}
	if (nr_errors) {
		rkp_err_set(status, RKP_ERROR, "%zu of its lines had an error", nr_errors);
		return;
	}
	if (find_status(lines, RKP_INTERRUPTED, status))
		return;
	if (!only_checked && !ran_a_line(lines)) {
		rkp_err_set(status, RKP_UNSUPPORTED, "none of its lines can run here");
		return;
	}
	if (find_status(rkp_json_get(doc, "requirements"), RKP_FAILED, status) || only_checked)
		return;

	rkp_json_for_each(line, i, lines) {
		if (rkp_has_status(line, RKP_UNSUPPORTED) && !may_be_unsupported(doc, line)) {
			rkp_err_set(status, RKP_UNSUPPORTED, "line %llu did not run: %s",
				    rkp_json_get_u64(line, "line"),
				    rkp_json_get_text(line, "reason"));
			return;
		}
	}
}

void rkp_document_count_lines(struct json_object *doc)
{
	struct json_object *totals = rkp_json_put(doc, "totals", rkp_json_object());
	struct json_object *lines = rkp_json_get(doc, "lines");

	for (int i = 0; i < RKP_NR_STATUSES; i++)
		rkp_json_put_u64(totals, rkp_status_names[i],
				 count_status(lines, rkp_status_names[i]));
	rkp_json_put_u64(totals, RKP_PLAN_SKIPPED, count_status(lines, RKP_PLAN_SKIPPED));
	rkp_json_put_u64(totals, RKP_PLAN_NOT_RUN, count_status(lines, RKP_PLAN_NOT_RUN));
}

/*
 * Decides from the results, lines and requirements, and writes the status into @doc. The document
 * may have a status already, for a cause that no result shows. An interrupt always stays. Any
 * other stays if nothing else is wrong, except "failed", which came from earlier requirements.
 */
void rkp_document_conclude(struct json_object *doc, struct rkp_err *status)
{
	struct rkp_err old = {};

	*status = (struct rkp_err){};
	if (rkp_is_plan(doc))
		conclude_plan(doc, status);
	else if (rkp_cases(doc))
		rkp_conclude_cases(doc, status);
	else
		conclude_run(doc, status);
	if (!status->outcome && rkp_cases(doc))
		find_status(rkp_json_get(doc, "requirements"), RKP_FAILED, status);

	rkp_json_to_err(doc, &old);
	if (old.outcome == RKP_INTERRUPTED || (!status->outcome && old.outcome != RKP_FAILED))
		*status = old;
	json_object_object_del(doc, "reason");
	rkp_json_put_err(doc, status);
}
