/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where the cases of a plan's line did other work than their names say. */
#ifndef RKP_REPORT_REMARKS_H
#define RKP_REPORT_REMARKS_H

#include "json/json.h"

struct rkp_remark {
	const char *name; /* a word for a table */
	const char *meaning;
	bool (*applies)(struct json_object *result);
};

/* Ends with a NULL name. */
extern const struct rkp_remark rkp_remarks[];

/* An unsupported case did no work, and has none. */
bool rkp_result_has_remark(struct json_object *result, const struct rkp_remark *remark);
bool rkp_line_has_remark(struct json_object *document, struct json_object *line,
			 const struct rkp_remark *remark);

#endif /* RKP_REPORT_REMARKS_H */
