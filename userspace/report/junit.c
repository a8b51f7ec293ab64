// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "report/junit.h"
#include "report/read.h"
#include "report/remarks.h"

enum verdict {
	PASSED,
	FAILURE,
	ERROR,
	SKIPPED,
	NR_VERDICTS
};

static enum verdict verdict_of(struct json_object *document, struct json_object *line)
{
	static const enum verdict verdicts[RKP_NR_STATUSES] = {
		[RKP_OK] = PASSED,   [RKP_FAILED] = FAILURE,	[RKP_UNSUPPORTED] = SKIPPED,
		[RKP_ERROR] = ERROR, [RKP_INTERRUPTED] = ERROR,
	};
	struct rkp_err err;

	/* Otherwise it was only checked. */
	if (rkp_text_is(line, "status", "not_run") && rkp_has_status(document, RKP_INTERRUPTED))
		return ERROR;
	return rkp_json_to_err(line, &err) ? verdicts[err.outcome] : SKIPPED;
}

static double seconds_of(struct json_object *line)
{
	double seconds = rkp_json_get_double(line, "seconds");

	return isnan(seconds) ? 0 : seconds;
}

/* A document's texts are printable UTF-8 already, so only markup needs escaping. */
static void put(const char *markup, const char *text, FILE *out)
{
	fputs(markup, out);
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

static void put_details(struct json_object *document, struct json_object *line, FILE *out)
{
	struct json_object *element;

	fputs("      <system-out>", out);
	rkp_json_for_each(element, i, rkp_json_get(line, "command"))
		put(i ? " " : "", json_object_get_string(element), out);
	rkp_json_for_each(element, i, rkp_json_get(line, "ignored"))
		put("\nignored: ", json_object_get_string(element), out);
	if (rkp_json_get(line, "kernel_reason"))
		put("\nnot in the kernel: ", rkp_json_get_text(line, "kernel_reason"), out);
	rkp_json_for_each(element, i, rkp_json_get(line, "result_ids")) {
		struct json_object *result = rkp_json_at(rkp_json_get(document, "results"),
							 json_object_get_uint64(element));

		put("\n", rkp_label(result).text, out);
		put(": ", rkp_json_get_text(result, "status"), out);
		for (const struct rkp_remark *remark = rkp_remarks; remark->name; remark++)
			if (rkp_result_has_remark(result, remark))
				put(", ", remark->name, out);
		if (rkp_json_get(result, "reason"))
			put(": ", rkp_json_get_text(result, "reason"), out);
	}
	fputs("</system-out>\n", out);
}

static void put_remarks(struct json_object *document, struct json_object *line, FILE *out)
{
	bool any = false;

	for (const struct rkp_remark *remark = rkp_remarks; remark->name; remark++) {
		if (!rkp_line_has_remark(document, line, remark))
			continue;
		if (!any)
			fputs("      <properties>\n", out);
		put("        <property name=\"", remark->name, out);
		put("\" value=\"", remark->meaning, out);
		fputs("\"/>\n", out);
		any = true;
	}
	if (any)
		fputs("      </properties>\n", out);
}

static void put_case(struct json_object *document, struct json_object *line, FILE *out)
{
	static const char *const elements[] = {
		[FAILURE] = "failure",
		[ERROR] = "error",
		[SKIPPED] = "skipped",
	};
	enum verdict verdict = verdict_of(document, line);

	put("    <testcase classname=\"", rkp_json_get_text(document, "plan"), out);
	fprintf(out, "\" name=\"line %llu", rkp_json_get_u64(line, "line"));
	put(": ", rkp_json_get_text(line, "text"), out);
	fprintf(out, "\" time=\"%.3f\">\n", seconds_of(line));
	put_remarks(document, line, out);
	if (verdict != PASSED) {
		fprintf(out, "      <%s", elements[verdict]);
		put(" message=\"", rkp_json_get_text(line, "reason"), out);
		fputs("\"/>\n", out);
	}
	if (rkp_json_get(line, "command"))
		put_details(document, line, out);
	fputs("    </testcase>\n", out);
}

void rkp_print_junit(struct json_object *document, FILE *out)
{
	struct json_object *lines = rkp_json_get(document, "lines"), *line;
	unsigned int counts[NR_VERDICTS] = {};
	double seconds = 0;

	rkp_json_for_each(line, i, lines) {
		counts[verdict_of(document, line)]++;
		seconds += seconds_of(line);
	}
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
	put("  <testsuite name=\"", rkp_json_get_text(document, "plan"), out);
	fprintf(out,
		"\" tests=\"%zu\" failures=\"%u\" errors=\"%u\" skipped=\"%u\" time=\"%.3f\">\n",
		rkp_json_length(lines), counts[FAILURE], counts[ERROR], counts[SKIPPED], seconds);
	rkp_json_for_each(line, i, lines)
		put_case(document, line, out);
	fputs("  </testsuite>\n</testsuites>\n", out);
}
