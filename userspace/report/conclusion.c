// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sums up a document in a few sentences, with which a page or a Markdown report opens. */
#include <math.h>

#include "report/document.h"

#define MAX_PAIRS 8
#define MAX_HEADLINES 4

static struct json_object *baseline_of(struct json_object *doc, struct json_object *comparison)
{
	return rkp_result_by_id(doc, rkp_json_get(comparison, "baseline_id"));
}

static struct json_object *result_of(struct json_object *doc, struct json_object *comparison)
{
	return rkp_result_by_id(doc, rkp_json_get(comparison, "result_id"));
}

static const char *verdict_of(struct json_object *comparison)
{
	if (rkp_json_get(comparison, "no_verdict"))
		return "not comparable";
	return rkp_text_is(comparison, "verdict", "same") ?
		       "the same" :
		       rkp_json_get_text(comparison, "verdict");
}

static void print_largest(struct json_object *doc, struct json_object *comparisons,
			  const char *verdict, const char *noun, FILE *out)
{
	struct json_object *largest = NULL, *result, *ci;
	double most = 0;

	rkp_json_for_each(each, i, comparisons) {
		double change = fabs(log(rkp_json_get_double(each, "ratio")));

		if (!strcmp(verdict_of(each), verdict) && change > most) {
			largest = each;
			most = change;
		}
	}
	if (!largest)
		return;
	result = result_of(doc, largest);
	ci = rkp_json_get(largest, "ci95");
	fprintf(out, " The largest %s is in %s %s: %s against %s, a ratio of %s (%s to %s).", noun,
		rkp_case_label(result).text, rkp_format_size(rkp_json_get_u64(result, "size")).text,
		rkp_format_headline(result).text,
		rkp_format_headline(baseline_of(doc, largest)).text,
		rkp_format_ratio(rkp_json_get_double(largest, "ratio")).text,
		rkp_format_ratio(rkp_json_to_double(rkp_json_at(ci, 0))).text,
		rkp_format_ratio(rkp_json_to_double(rkp_json_at(ci, 1))).text);
}

/* Prints one line for the @comparisons of one variant with its baseline. */
static void print_pair(struct json_object *doc, const char *pair, struct json_object *comparisons,
		       FILE *out)
{
	static const char *const verdicts[] = { "worse", "better", "the same", "unclear",
						"not comparable" };
	size_t total = rkp_json_length(comparisons);
	const char *separator = ": ";

	fputs(pair, out);
	for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++) {
		size_t count =
			rkp_json_count(each, comparisons, !strcmp(verdict_of(each), verdicts[i]));

		if (!count)
			continue;
		fprintf(out, "%s%s in %zu", separator, verdicts[i], count);
		if (*separator == ':')
			fprintf(out, " of %zu case%s", total, total == 1 ? "" : "s");
		separator = ", ";
	}
	fputc('.', out);
	print_largest(doc, comparisons, "worse", "loss", out);
	print_largest(doc, comparisons, "better", "gain", out);
	fputc('\n', out);
}

static void print_comparisons(struct json_object *doc, FILE *out)
{
	struct json_object *pairs = rkp_json_object();
	int shown = 0;

	rkp_json_for_each(comparison, i, rkp_json_get(doc, "comparisons")) {
		char name[RKP_TEXT_SIZE] = "";

		if (!json_object_is_type(comparison, json_type_object))
			continue;
		rkp_strcatf(name, sizeof(name), "%s against %s",
			    rkp_variant_label(result_of(doc, comparison)).text,
			    rkp_variant_label(baseline_of(doc, comparison)).text);
		if (!rkp_json_get(pairs, name))
			rkp_json_put(pairs, name, rkp_json_array());
		rkp_json_append(rkp_json_get(pairs, name), json_object_get(comparison));
	}
	json_object_object_foreach(pairs, pair, comparisons)
		if (shown++ < MAX_PAIRS)
			print_pair(doc, pair, comparisons, out);
	if (shown > MAX_PAIRS)
		fprintf(out, "The table has %d more comparisons.\n", shown - MAX_PAIRS);
	json_object_put(pairs);
}

static void print_results(struct json_object *doc, FILE *out)
{
	struct json_object *results = rkp_results(doc);
	size_t nr_ok = rkp_json_count(result, results, rkp_has_status(result, RKP_OK));
	size_t total = rkp_json_length(results);

	if (total > MAX_HEADLINES || nr_ok < total)
		fprintf(out, "%zu of %zu results passed.\n", nr_ok, total);
	if (total > MAX_HEADLINES || rkp_json_length(rkp_json_get(doc, "comparisons")))
		return;
	rkp_json_for_each(result, id, results)
		if (rkp_has_status(result, RKP_OK))
			fprintf(out, "%s: %s.\n", rkp_label(result).text,
				rkp_format_headline(result).text);
}

/* A case is a row of the table. It has finished if none of its results was cut short. */
void rkp_print_unfinished(struct json_object *doc, FILE *out)
{
	u64 planned = rkp_json_get_u64(doc, "planned_cases"), finished = 0;
	size_t nr_variants = max(rkp_nr_variants(doc), 1);
	bool cut_short = false;

	rkp_json_for_each(result, id, rkp_results(doc)) {
		if (rkp_has_status(result, RKP_INTERRUPTED) || rkp_has_status(result, RKP_ERROR))
			cut_short = true;
		if ((id + 1) % nr_variants)
			continue;
		if (!cut_short)
			finished++;
		cut_short = false;
	}
	if (planned > 1 && finished < planned)
		fprintf(out, "Only %llu of %llu cases finished.\n", finished, planned);
}

void rkp_print_conclusion(struct json_object *doc, FILE *out)
{
	if (!rkp_has_status(doc, RKP_OK))
		fprintf(out, "The status is %s: %s\n", rkp_json_get_text(doc, "status"),
			rkp_json_get_text(doc, "reason"));
	rkp_json_for_each(requirement, i, rkp_json_get(doc, "requirements")) {
		if (rkp_has_status(requirement, RKP_OK))
			fprintf(out, "The requirement '%s' is met.\n",
				rkp_json_get_text(requirement, "require"));
		else if (!rkp_same_value(requirement, doc, "reason"))
			fprintf(out, "Also, %s\n", rkp_json_get_text(requirement, "reason"));
	}
	print_comparisons(doc, out);
	print_results(doc, out);
	rkp_print_unfinished(doc, out);
}
