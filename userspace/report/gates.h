/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Requirements on a document's figures, such as "p99<20us". */
#ifndef RKP_REPORT_GATES_H
#define RKP_REPORT_GATES_H

#include "json/json.h"

#define RKP_MAX_GATES 64

enum rkp_quantity {
	RKP_TIME,
	RKP_BANDWIDTH,
	RKP_RATE,
	RKP_PLAIN,
};

struct rkp_figure {
	const char *name;
	const char *pointer; /* into a result; NULL for its comparison's ratio */
	enum rkp_quantity quantity;
};

struct rkp_gate {
	const char *text;
	const char *test; /* NULL for any */
	const struct rkp_figure *figure;
	bool below, or_equal;
	double bound; /* in the unit of the JSON */
};

extern const struct rkp_figure rkp_figures[];

void rkp_apply_gates(struct json_object *document, const struct rkp_gate *gates,
		     unsigned int count);

#endif /* RKP_REPORT_GATES_H */
