/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What may make a document's figures doubtful, and what to do about it. */
#ifndef RKP_REPORT_WARNINGS_H
#define RKP_REPORT_WARNINGS_H

#include "json/json.h"

void rkp_add_warnings(struct json_object *document);
__printf(2, 3) void rkp_warn(struct json_object *document, const char *format, ...);

#endif /* RKP_REPORT_WARNINGS_H */
