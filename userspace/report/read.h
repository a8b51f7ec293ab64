/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading a document, which may have come from a file and so hold anything. */
#ifndef RKP_REPORT_READ_H
#define RKP_REPORT_READ_H

#include "engine/spec/spec.h"
#include "json/json.h"

struct rkp_label {
	char text[6 * RKP_NAME_SIZE];
};

/* "send_lat 8 B on kernel", and the parts after "on" and before the size. */
struct rkp_label rkp_label(struct json_object *result);
struct rkp_label rkp_variant_label(struct json_object *result);
struct rkp_label rkp_case_label(struct json_object *result);

/* "poll=spin", if that is the variant. NULL for a back end, and for one of two files. */
const char *rkp_varied_setting(struct json_object *result);

bool rkp_text_is(struct json_object *object, const char *key, const char *text);
bool rkp_has_status(struct json_object *object, enum rkp_outcome status);
/* Whether any result of @document has figures, or found wrong data. */
bool rkp_has_findings(struct json_object *document);
bool rkp_any_has(struct json_object *array, const char *flag);
bool rkp_is_latency_test(struct json_object *result);
bool rkp_is_flood(struct json_object *result);
/* Whether a flood's ranks send to themselves, and whether its totals include that. */
bool rkp_has_loopback(struct json_object *result);
bool rkp_counts_loopback(struct json_object *result);
/* Whether the percentile @key, such as "p999", has less than one sample beyond it. */
bool rkp_has_too_few_samples(struct json_object *result, const char *key);
/* Whether two endpoints of @document are on one port of one machine. */
bool rkp_same_port(struct json_object *document, struct json_object *a, struct json_object *b);

/* Each is NULL if there is none. */
const struct rkp_test *rkp_test_of(struct json_object *result);
struct json_object *rkp_first_measured(struct json_object *document);
struct json_object *rkp_host_of(struct json_object *document, struct json_object *end);
struct json_object *rkp_result_of(struct json_object *document, struct json_object *comparison,
				  const char *key);

#endif /* RKP_REPORT_READ_H */
