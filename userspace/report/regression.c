// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The gate of --fail-on-regression, for a document that was merged from two files. A result passes
 * only if its interval rules out a loss above the margin, so neither noise nor a gap can pass.
 */
#include <math.h>

#include "report/document.h"

#define EXACT_MARGIN 0.01
#define CLOCK_MARGIN 0.05

/* Two boots of the exact lab agree this closely. The rounds of one boot cannot show that. */
#define EXACT_AGREEMENT 0.005

enum finding {
	PASSED,
	REGRESSED,
	TOO_NOISY,
	NOT_COMPARED,
	NR_FINDINGS
};

struct gate {
	struct json_object *doc;
	double margin;
	unsigned int counts[NR_FINDINGS];
	char details[NR_FINDINGS][RKP_TEXT_SIZE];
};

/* Returns the fraction by which a latency rose, or a rate fell. */
static double loss(struct json_object *comparison, double ratio)
{
	return rkp_text_is(comparison, "metric", "p50") ? ratio - 1 : 1 - ratio;
}

static enum finding judge_ratio(const struct gate *gate, struct json_object *comparison, char *why)
{
	struct json_object *ci = rkp_json_get(comparison, "ci95");
	double ratio = rkp_json_get_double(comparison, "ratio");
	double low = rkp_json_to_double(rkp_json_at(ci, 0));
	double high = rkp_json_to_double(rkp_json_at(ci, 1));
	double a, b;

	if (!ci && !rkp_is_exact(gate->doc)) {
		rkp_strcatf(why, RKP_TEXT_SIZE, "has no interval; save both runs with --rounds");
		return TOO_NOISY;
	}
	/* Without an interval its bounds are NAN, which fmin() and fmax() ignore. */
	if (rkp_is_exact(gate->doc)) {
		low = fmin(low, ratio * (1 - EXACT_AGREEMENT));
		high = fmax(high, ratio * (1 + EXACT_AGREEMENT));
	}
	a = loss(comparison, low);
	b = loss(comparison, high);
	if (fmax(a, b) <= gate->margin)
		return PASSED;
	if (fmin(a, b) > gate->margin) {
		rkp_strcatf(why, RKP_TEXT_SIZE, "is %.1f%% worse (%.1f%% to %.1f%%)",
			    100 * loss(comparison, ratio), 100 * fmin(a, b), 100 * fmax(a, b));
		return REGRESSED;
	}
	rkp_strcatf(why, RKP_TEXT_SIZE,
		    "is too noisy to tell: its loss is from %.1f%% to %.1f%%; run more rounds",
		    100 * fmin(a, b), 100 * fmax(a, b));
	return TOO_NOISY;
}

/*
 * A steady load slows every round alike, so no interval shows it. In the exact lab, all other work
 * is in the count.
 */
static bool was_slowed(struct json_object *result)
{
	return rkp_result_lost_cpu(result) ||
	       (rkp_is_exact_result(result) &&
		rkp_json_find(cost, rkp_json_get(result, "cost_per_message"),
			      rkp_json_get_bool(cost, "other_work")));
}

/* A slowed baseline could hide a loss, and a slowed result could show one that is not there. */
static enum finding judge_measured(const struct gate *gate, struct json_object *baseline,
				   struct json_object *result, struct json_object *comparison,
				   char *why)
{
	enum finding finding = judge_ratio(gate, comparison, why);
	struct json_object *suspect = finding == PASSED ? baseline : result;

	if (!was_slowed(suspect))
		return finding;
	*why = '\0';
	rkp_strcatf(why, RKP_TEXT_SIZE, "is too noisy to tell: other work slowed %s",
		    rkp_json_get_text(suspect, "variant"));
	return TOO_NOISY;
}

static enum finding judge(const struct gate *gate, struct json_object *baseline,
			  struct json_object *result, char *why)
{
	struct json_object *comparison =
		rkp_find_comparison(gate->doc, rkp_json_get_u64(result, "id"));
	struct json_object *bad = rkp_has_status(result, RKP_OK) ? baseline : result;

	if (!rkp_has_status(bad, RKP_OK))
		rkp_strcatf(why, RKP_TEXT_SIZE, "has the status %s in %s: %s",
			    rkp_json_get_text(bad, "status"), rkp_json_get_text(bad, "variant"),
			    rkp_json_get_text(bad, "reason"));
	else if (!rkp_same_value(baseline, result, "backend"))
		rkp_strcatf(why, RKP_TEXT_SIZE, "ran on %s in the baseline",
			    rkp_backend_label(rkp_json_get_text(baseline, "backend")).text);
	else if (rkp_json_get(comparison, "no_verdict"))
		rkp_strcatf(why, RKP_TEXT_SIZE, "cannot be compared: %s",
			    rkp_json_get_text(comparison, "no_verdict"));
	else if (!comparison)
		rkp_strcatf(why, RKP_TEXT_SIZE, "has no complete round to compare");
	else
		return judge_measured(gate, baseline, result, comparison, why);
	return NOT_COMPARED;
}

/* Returns whether @result passed. */
static bool check_result(struct gate *gate, struct json_object *baseline,
			 struct json_object *result)
{
	char why[RKP_TEXT_SIZE] = "";
	enum finding finding = judge(gate, baseline, result, why);

	gate->counts[finding]++;
	if (finding == REGRESSED)
		rkp_append_largest_rise(baseline, result, why);
	rkp_strcatf(gate->details[finding], RKP_TEXT_SIZE, RKP_DETAIL "%s %s",
		    rkp_full_label(result).text, why);
	return finding == PASSED;
}

static void conclude(const struct gate *gate, const char *name, struct rkp_err *err)
{
	static const char *const names[NR_FINDINGS] = {
		[REGRESSED] = "worse beyond doubt",
		[TOO_NOISY] = "too noisy to tell",
		[NOT_COMPARED] = "failed, missing or not comparable",
	};
	const unsigned int *counts = gate->counts;

	*err = (struct rkp_err){};
	if (counts[PASSED] && !counts[REGRESSED] && !counts[TOO_NOISY] && !counts[NOT_COMPARED])
		return;
	rkp_err_set(err, RKP_FAILED, "the requirement '%s' is not met: %u passed", name,
		    counts[PASSED]);
	for (int i = REGRESSED; i < NR_FINDINGS; i++)
		if (counts[i])
			rkp_err_append(err, ", %u %s", counts[i], names[i]);
	for (int i = REGRESSED; i < NR_FINDINGS; i++)
		rkp_err_append(err, "%s", gate->details[i]);
	if (!rkp_json_length(rkp_results(gate->doc)))
		rkp_err_append(err, RKP_HINT "the files have no measurement in common");
}

/* Adds the gate to the "requirements" of @doc. A negative @margin stands for the default. */
void rkp_document_gate_regression(struct json_object *doc, double margin)
{
	struct json_object *json = rkp_json_object(), *missed_ids = rkp_json_array();
	struct gate gate = { .doc = doc, .margin = margin };
	char name[RKP_NAME_SIZE];
	struct rkp_err err;

	if (margin < 0)
		gate.margin = rkp_is_exact(doc) ? EXACT_MARGIN : CLOCK_MARGIN;

	/* Each result follows its baseline. "missing" has those that only one file supports. */
	for (size_t id = 1; id < rkp_json_length(rkp_results(doc)); id += 2) {
		struct json_object *baseline = rkp_json_at(rkp_results(doc), id - 1);
		struct json_object *result = rkp_json_at(rkp_results(doc), id);

		if (rkp_has_status(baseline, RKP_UNSUPPORTED) ||
		    rkp_has_status(result, RKP_UNSUPPORTED))
			continue;
		if (!check_result(&gate, baseline, result))
			rkp_json_append(missed_ids, json_object_new_uint64(id));
	}
	rkp_json_for_each(missing, i, rkp_json_get(doc, "missing")) {
		gate.counts[NOT_COMPARED]++;
		rkp_strcatf(gate.details[NOT_COMPARED], RKP_TEXT_SIZE, RKP_DETAIL "%s",
			    rkp_json_get_text(missing, "reason"));
	}

	snprintf(name, sizeof(name), "no loss above %g%%", 100 * gate.margin);
	conclude(&gate, name, &err);
	rkp_json_put_text(json, "require", name);
	rkp_json_put_err(json, &err);
	rkp_json_put(json, "missed_ids", missed_ids);
	if (!rkp_json_get(doc, "requirements"))
		rkp_json_put(doc, "requirements", rkp_json_array());
	rkp_json_append(rkp_json_get(doc, "requirements"), json);
}
