// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/output.h"
#include "report/report.h"

enum setting {
	FORMAT,
	OUTPUT,
	HISTOGRAM,
	REQUIRE
};

static int take(void *context, const struct rkp_option *option, const char *text,
		struct rkp_err *err)
{
	struct rkp_output *output = context;

	switch (option->detail) {
	case FORMAT:
		return rkp_parse_format(text, true, &output->format, err);
	case OUTPUT:
		output->json_path = text;
		output->json_option = "--output";
		return 0;
	case HISTOGRAM:
		output->histograms = true;
		return 0;
	default:
		if (output->nr_gates == RKP_MAX_GATES)
			return rkp_err_set(err, RKP_USAGE, "there may be %u at most",
					   RKP_MAX_GATES);
		return rkp_parse_gate(text, &output->gates[output->nr_gates++], err);
	}
}

const struct rkp_option rkp_output_options[RKP_NR_OUTPUT_OPTIONS + 1] = {
	{ 0, "format", "table|json|csv", "how to print the results", take, FORMAT },
	{ 0, "output", "FILE", "also write them to FILE, as JSON; - is standard output", take,
	  OUTPUT },
	{ 'H', "histogram", NULL, "draw each latency distribution under the table", take,
	  HISTOGRAM },
	{ 0, "require", "EXPR", "fail unless, say, p99<20us or bw>90Gb/s; repeatable", take,
	  REQUIRE },
	{},
};
