/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Documents that were saved: reading one, and setting two side by side. */
#ifndef RKP_REPORT_SAVED_H
#define RKP_REPORT_SAVED_H

#include "json.h"

#define RKP_MAX_FILE (256UL * SZ_1M)

struct json_object *rkp_document_load(const char *path, struct rkp_problem *problem);
void rkp_document_merge(struct json_object *merged, struct json_object *const *documents,
			const char *const *names);

#endif /* RKP_REPORT_SAVED_H */
