/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Comparisons, between results that are in a document. */
#ifndef RKP_REPORT_COMPARE_H
#define RKP_REPORT_COMPARE_H

#include "json/json.h"

void rkp_compare(struct json_object *document, u64 baseline_id, u64 result_id, bool paired);
struct json_object *rkp_headline(struct json_object *result);
struct json_object *rkp_find_comparison(struct json_object *document, u64 result_id);

#endif /* RKP_REPORT_COMPARE_H */
