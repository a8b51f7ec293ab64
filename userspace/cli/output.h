/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What becomes of a document: the options for that, and doing it. */
#ifndef RKP_CLI_OUTPUT_H
#define RKP_CLI_OUTPUT_H

#include "cli/options.h"
#include "report/file.h"
#include "report/gates.h"

struct rkp_output {
	enum rkp_format format;
	bool histograms;
	const char *path;
	struct rkp_file file;
	struct rkp_gate gates[RKP_MAX_GATES];
	unsigned int nr_gates;
};

#define RKP_NR_OUTPUT_OPTIONS 4

/* Their context starts with a struct rkp_output. */
extern const struct rkp_option rkp_output_options[RKP_NR_OUTPUT_OPTIONS + 1];

int rkp_parse_gate(const char *text, struct rkp_gate *gate, struct rkp_err *err);
void rkp_output_open(struct rkp_output *output);
int rkp_output_show(struct rkp_output *output, struct json_object *document);
int rkp_output_deliver(struct rkp_output *output, struct json_object *document,
		       struct rkp_err *ending);

#endif /* RKP_CLI_OUTPUT_H */
