/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A document for people, and for spreadsheets. */
#ifndef RKP_REPORT_PRINT_H
#define RKP_REPORT_PRINT_H

#include "report/document.h"

/* @nr_variants results in a row are of one test and size; 0 lists them one by one. */
void rkp_print_table(struct json_object *document, unsigned int nr_variants, FILE *out);
void rkp_print_setting(struct json_object *document, bool compares, FILE *out);
void rkp_print_notes(struct json_object *document, bool compares, FILE *out);
void rkp_print_reasons(struct json_object *document);
void rkp_print_csv(struct json_object *document, FILE *out);

/* The first result that has figures, or NULL. */
struct json_object *rkp_first_measured(struct json_object *document);

#endif /* RKP_REPORT_PRINT_H */
