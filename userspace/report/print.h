/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A document for people, and for spreadsheets. */
#ifndef RKP_REPORT_PRINT_H
#define RKP_REPORT_PRINT_H

#include "report/compare.h"
#include "report/document.h"
#include "report/read.h"

void rkp_print_table(struct json_object *document, FILE *out);
void rkp_print_histograms(struct json_object *document, FILE *out);
void rkp_print_setting(struct json_object *document, bool compares, FILE *out);
void rkp_print_scheduling(struct json_object *document, FILE *out);
void rkp_print_notes(struct json_object *document, bool compares, FILE *out);
void rkp_print_storage_notes(struct json_object *results, FILE *out);
void rkp_print_memory(struct json_object *results, FILE *out);
void rkp_print_breakdown(struct json_object *results, FILE *out);
void rkp_print_matrix(struct json_object *result, FILE *out);
void rkp_print_reasons(struct json_object *document);
void rkp_print_csv(struct json_object *document, FILE *out);

#endif /* RKP_REPORT_PRINT_H */
