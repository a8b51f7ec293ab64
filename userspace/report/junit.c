// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The JUnit XML format, for CI systems. A document is one suite. It has a test case for each line
 * of a plan or else for each result, for each case of the selftest, and for each requirement.
 */
#include <math.h>

#include "report/cases.h"
#include "report/document.h"

enum junit_status {
	PASSED,
	FAILURE,
	ERROR,
	SKIPPED,
	NR_JUNIT_STATUSES
};

struct suite {
	struct json_object *doc;
	const char *name;
	FILE *out; /* holds the cases until they have all been counted */
	unsigned int nr_cases;
	unsigned int counts[NR_JUNIT_STATUSES];
	double seconds;
};

static enum junit_status get_status(struct json_object *object)
{
	if (rkp_has_status(object, RKP_OK))
		return PASSED;
	if (rkp_has_status(object, RKP_FAILED))
		return FAILURE;
	if (rkp_has_status(object, RKP_ERROR) || rkp_has_status(object, RKP_INTERRUPTED))
		return ERROR;
	return SKIPPED;
}

/* Prints @markup as it is, and @text escaped. A document's texts are printable UTF-8 already. */
static void print_xml(const char *markup, const char *text, FILE *out)
{
	fputs(markup, out);
	for (; text && *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

static void print_fallbacks(unsigned int fallbacks, FILE *out)
{
	if (!fallbacks)
		return;
	fputs("      <properties>\n", out);
	for (unsigned int i = 0; rkp_fallbacks[i].name; i++) {
		if (!(fallbacks & BIT(i)))
			continue;
		print_xml("        <property name=\"", rkp_fallbacks[i].name, out);
		print_xml("\" value=\"", rkp_fallbacks[i].meaning, out);
		fputs("\"/>\n", out);
	}
	fputs("      </properties>\n", out);
}

struct test_case {
	const char *name;
	enum junit_status status;
	const char *message; /* unless it passed */
	double seconds; /* or NAN */
	unsigned int fallbacks;
	const char *output; /* or NULL */
};

static void add_case(struct suite *suite, const struct test_case *test)
{
	static const char *const elements[] = {
		[FAILURE] = "failure",
		[ERROR] = "error",
		[SKIPPED] = "skipped",
	};
	double seconds = isnan(test->seconds) ? 0 : test->seconds;
	FILE *out = suite->out;

	suite->nr_cases++;
	suite->counts[test->status]++;
	suite->seconds += seconds;

	print_xml("    <testcase classname=\"", suite->name, out);
	print_xml("\" name=\"", test->name, out);
	fprintf(out, "\" time=\"%.3f\">\n", seconds);
	print_fallbacks(test->fallbacks, out);
	if (test->status != PASSED) {
		fprintf(out, "      <%s", elements[test->status]);
		print_xml(" message=\"", test->message, out);
		fputs("\"/>\n", out);
	}
	if (test->output) {
		print_xml("      <system-out>", test->output, out);
		fputs("</system-out>\n", out);
	}
	fputs("    </testcase>\n", out);
}

/* Returns the line's command and the status of its results. The caller frees the text. */
static char *line_output(struct json_object *doc, struct json_object *line)
{
	size_t len;
	char *text;
	FILE *out = rkp_nofail(open_memstream(&text, &len));

	rkp_print_command(rkp_json_get(line, "command"), out);
	rkp_json_for_each(word, i, rkp_json_get(line, "ignored"))
		fprintf(out, "\nignored: %s", json_object_get_string(word) ?: "");
	if (rkp_json_get(line, "kernel_reason"))
		fprintf(out, "\nnot in the kernel: %s", rkp_json_get_text(line, "kernel_reason"));
	rkp_json_for_each(id, i, rkp_json_get(line, "result_ids")) {
		struct json_object *result = rkp_result_by_id(doc, id);
		const char *status = rkp_json_get_text(result, "status");

		fprintf(out, "\n%s: %s", rkp_label(result).text,
			rkp_fallback_list(status, rkp_result_fallbacks(result)).text);
		if (rkp_json_get(result, "reason"))
			fprintf(out, ": %s", rkp_json_get_text(result, "reason"));
	}
	if (fclose(out))
		rkp_nofail(NULL);
	return text;
}

static void add_line(struct suite *suite, struct json_object *line)
{
	char *output = rkp_json_get(line, "command") ? line_output(suite->doc, line) : NULL;
	struct test_case test = {
		.status = get_status(line),
		.message = rkp_json_get_text(line, "reason"),
		.seconds = rkp_json_get_double(line, "seconds"),
		.fallbacks = rkp_line_fallbacks(suite->doc, line),
		.output = output,
	};
	char *name;

	/* A line is also not run under --check, which is no error. */
	if (rkp_text_is(line, "status", RKP_PLAN_NOT_RUN) &&
	    rkp_has_status(suite->doc, RKP_INTERRUPTED))
		test.status = ERROR;
	if (asprintf(&name, "line %llu: %s", rkp_json_get_u64(line, "line"),
		     rkp_json_get_text(line, "text")) < 0)
		rkp_nofail(NULL);
	test.name = name;
	add_case(suite, &test);
	free(name);
	free(output);
}

static void add_result(struct suite *suite, struct json_object *result)
{
	struct json_object *comparison =
		rkp_find_comparison(suite->doc, rkp_json_get_u64(result, "id"));
	const struct rkp_label name = rkp_full_label(result);
	char output[RKP_TEXT_SIZE] = "";
	struct test_case test = {
		.name = name.text,
		.status = get_status(result),
		.message = rkp_json_get_text(result, "reason"),
		.seconds = rkp_json_get_double(result, "seconds"),
		.fallbacks = rkp_result_fallbacks(result),
	};

	if (test.status == PASSED) {
		rkp_strcatf(output, sizeof(output), "%s", rkp_format_headline(result).text);
		if (comparison)
			rkp_strcatf(output, sizeof(output), ", %s of the baseline: %s",
				    rkp_format_ratio(rkp_json_get_double(comparison, "ratio")).text,
				    rkp_json_get_text(comparison, "verdict"));
		test.output = output;
	}
	add_case(suite, &test);
}

static void add_selftest_case(struct suite *suite, struct json_object *item)
{
	char name[RKP_TEXT_SIZE] = "", *details = rkp_case_details(item);
	struct test_case test = {
		.name = name,
		.status = get_status(item),
		.message = rkp_json_get_text(item, "reason"),
		.seconds = rkp_json_get_double(item, "seconds"),
	};

	rkp_strcatf(name, sizeof(name), "%s on %s", rkp_json_get_text(item, "name"),
		    rkp_json_get_text(item, "backend"));
	if (test.status == FAILURE || test.status == ERROR)
		test.output = details;
	add_case(suite, &test);
	free(details);
}

static void add_cases(struct suite *suite)
{
	struct json_object *doc = suite->doc;

	rkp_json_for_each(line, i, rkp_json_get(doc, "lines"))
		add_line(suite, line);
	if (!rkp_is_plan(doc))
		rkp_json_for_each(result, id, rkp_results(doc))
			add_result(suite, result);
	rkp_json_for_each(item, i, rkp_cases(doc))
		add_selftest_case(suite, item);
	rkp_json_for_each(requirement, i, rkp_json_get(doc, "requirements"))
		add_case(suite, &(struct test_case){
					.name = rkp_json_get_text(requirement, "require"),
					.status = get_status(requirement),
					.message = rkp_json_get_text(requirement, "reason"),
				});

	/* A run that did not pass must not look as if it had, as when all of it was skipped. */
	if (!rkp_is_plan(doc) && !rkp_has_status(doc, RKP_OK) && !suite->counts[FAILURE] &&
	    !suite->counts[ERROR])
		add_case(suite, &(struct test_case){ .name = "the whole run",
						     .status = ERROR,
						     .message = rkp_json_get_text(doc, "reason") });
}

static void print_property(struct json_object *doc, const char *key, FILE *out)
{
	if (!rkp_json_get(doc, key))
		return;
	print_xml("    <properties><property name=\"", key, out);
	print_xml("\" value=\"", rkp_json_get_text(doc, key), out);
	fputs("\"/></properties>\n", out);
}

void rkp_print_junit(struct json_object *doc, FILE *out)
{
	const char *date = rkp_json_get_text(doc, "date");
	struct suite suite = { .doc = doc, .name = "rdmakperf" };
	char *cases;
	size_t len;

	if (rkp_is_plan(doc))
		suite.name = rkp_json_get_text(doc, "plan");
	suite.out = rkp_nofail(open_memstream(&cases, &len));
	add_cases(&suite);
	if (fclose(suite.out))
		rkp_nofail(NULL);

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
	print_xml("  <testsuite name=\"", suite.name, out);
	if (*date)
		print_xml("\" timestamp=\"", date, out);
	fprintf(out,
		"\" tests=\"%u\" failures=\"%u\" errors=\"%u\" skipped=\"%u\" time=\"%.3f\">\n",
		suite.nr_cases, suite.counts[FAILURE], suite.counts[ERROR], suite.counts[SKIPPED],
		suite.seconds);
	print_property(doc, "label", out);
	fputs(cases, out);
	fputs("  </testsuite>\n</testsuites>\n", out);
	free(cases);
}
