/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Setting two saved documents side by side. */
#ifndef RKP_REPORT_MERGE_H
#define RKP_REPORT_MERGE_H

#include "json/json.h"

void rkp_document_merge(struct json_object *merged, struct json_object *const *documents,
			const char *const *names);

#endif /* RKP_REPORT_MERGE_H */
