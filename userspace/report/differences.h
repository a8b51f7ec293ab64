/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What was not alike for two results that are compared. */
#ifndef RKP_REPORT_DIFFERENCES_H
#define RKP_REPORT_DIFFERENCES_H

#include "json/json.h"

/* An array of texts. */
struct json_object *rkp_list_differences(struct json_object *baseline, struct json_object *result);

/* Returns whether the two allow no verdict, and then says @why. They are @paired in one run. */
bool rkp_forbids_verdict(struct json_object *document, struct json_object *baseline,
			 struct json_object *result, bool paired, struct rkp_err *why);

/* Of the settings that bear on the figures. */
u64 rkp_hash_settings(struct json_object *result);

#endif /* RKP_REPORT_DIFFERENCES_H */
