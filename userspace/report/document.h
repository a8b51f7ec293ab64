/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The JSON document of a command. Tables and CSV are printed from it, so they
 * cannot disagree with it. Documentation/results.md describes it.
 */
#ifndef RKP_REPORT_DOCUMENT_H
#define RKP_REPORT_DOCUMENT_H

#include <stdio.h>

#include "report/result.h"

#define RKP_SCHEMA 1

struct json_object *rkp_document_create(char *const *command);
void rkp_document_add_result(struct json_object *document, struct rkp_result *result);
struct json_object *rkp_document_adopt(struct json_object *document, struct json_object *result,
				       size_t first_host);
struct json_object *rkp_json_copy(struct json_object *object);
void rkp_print_json(struct json_object *document, FILE *out);
void rkp_print_compact(struct json_object *value, FILE *out);

#endif /* RKP_REPORT_DOCUMENT_H */
