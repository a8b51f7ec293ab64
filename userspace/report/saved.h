/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading a document that was saved. */
#ifndef RKP_REPORT_SAVED_H
#define RKP_REPORT_SAVED_H

#include "json/json.h"

#define RKP_MAX_FILE (256UL * SZ_1M)

/* The document and its arrays may be changed. What is inside their elements is shared. */
struct json_object *rkp_document_load(const char *path, struct rkp_err *err);

#endif /* RKP_REPORT_SAVED_H */
