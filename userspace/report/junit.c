// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The JUnit XML format, for CI systems: a plan is one suite, with a test case for each line. */
#include <math.h>

#include "report/document.h"

enum junit_status {
	PASSED,
	FAILURE,
	ERROR,
	SKIPPED,
	NR_JUNIT_STATUSES
};

static enum junit_status line_status(struct json_object *doc, struct json_object *line)
{
	if (rkp_has_status(line, RKP_OK))
		return PASSED;
	if (rkp_has_status(line, RKP_FAILED))
		return FAILURE;
	if (rkp_has_status(line, RKP_ERROR) || rkp_has_status(line, RKP_INTERRUPTED))
		return ERROR;
	/* A line is also not run under --check, which is no error. */
	if (rkp_text_is(line, "status", RKP_PLAN_NOT_RUN) && rkp_has_status(doc, RKP_INTERRUPTED))
		return ERROR;
	return SKIPPED;
}

static double line_seconds(struct json_object *line)
{
	double seconds = rkp_json_get_double(line, "seconds");

	return isnan(seconds) ? 0 : seconds;
}

/* Prints @markup as it is, and @text escaped. A document's texts are printable UTF-8 already. */
static void print_xml(const char *markup, const char *text, FILE *out)
{
	fputs(markup, out);
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

static void print_system_out(struct json_object *doc, struct json_object *line, FILE *out)
{
	fputs("      <system-out>", out);
	rkp_json_for_each(word, i, rkp_json_get(line, "command"))
		print_xml(i ? " " : "", json_object_get_string(word), out);
	rkp_json_for_each(word, i, rkp_json_get(line, "ignored"))
		print_xml("\nignored: ", json_object_get_string(word), out);
	if (rkp_json_get(line, "kernel_reason"))
		print_xml("\nnot in the kernel: ", rkp_json_get_text(line, "kernel_reason"), out);
	rkp_json_for_each(id, i, rkp_json_get(line, "result_ids")) {
		struct json_object *result = rkp_result_by_id(doc, id);
		const char *status = rkp_json_get_text(result, "status");

		print_xml("\n", rkp_label(result).text, out);
		print_xml(": ", rkp_fallback_list(status, rkp_result_fallbacks(result)).text, out);
		if (rkp_json_get(result, "reason"))
			print_xml(": ", rkp_json_get_text(result, "reason"), out);
	}
	fputs("</system-out>\n", out);
}

static void print_testcase(struct json_object *doc, struct json_object *line, FILE *out)
{
	static const char *const elements[] = {
		[FAILURE] = "failure",
		[ERROR] = "error",
		[SKIPPED] = "skipped",
	};
	unsigned int fallbacks = rkp_line_fallbacks(doc, line);
	enum junit_status status = line_status(doc, line);

	print_xml("    <testcase classname=\"", rkp_json_get_text(doc, "plan"), out);
	fprintf(out, "\" name=\"line %llu", rkp_json_get_u64(line, "line"));
	print_xml(": ", rkp_json_get_text(line, "text"), out);
	fprintf(out, "\" time=\"%.3f\">\n", line_seconds(line));

	if (fallbacks) {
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
	if (status != PASSED) {
		fprintf(out, "      <%s", elements[status]);
		print_xml(" message=\"", rkp_json_get_text(line, "reason"), out);
		fputs("\"/>\n", out);
	}
	if (rkp_json_get(line, "command"))
		print_system_out(doc, line, out);
	fputs("    </testcase>\n", out);
}

void rkp_print_junit(struct json_object *doc, FILE *out)
{
	struct json_object *lines = rkp_json_get(doc, "lines");
	unsigned int counts[NR_JUNIT_STATUSES] = {};
	double seconds = 0;

	rkp_json_for_each(line, i, lines) {
		counts[line_status(doc, line)]++;
		seconds += line_seconds(line);
	}
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
	print_xml("  <testsuite name=\"", rkp_json_get_text(doc, "plan"), out);
	fprintf(out,
		"\" tests=\"%zu\" failures=\"%u\" errors=\"%u\" skipped=\"%u\" time=\"%.3f\">\n",
		rkp_json_length(lines), counts[FAILURE], counts[ERROR], counts[SKIPPED], seconds);
	rkp_json_for_each(line, i, lines)
		print_testcase(doc, line, out);
	fputs("  </testsuite>\n</testsuites>\n", out);
}
