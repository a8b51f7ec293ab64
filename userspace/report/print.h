/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A document for people, and for spreadsheets. */
#ifndef RKP_REPORT_PRINT_H
#define RKP_REPORT_PRINT_H

#include "report/compare.h"
#include "report/document.h"

struct rkp_label {
	char text[3 * RKP_NAME_SIZE];
};

/* "send_lat 8 B on kernel" */
struct rkp_label rkp_label(struct json_object *result);

void rkp_print_table(struct json_object *document, FILE *out);
void rkp_print_histograms(struct json_object *document, FILE *out);
void rkp_print_setting(struct json_object *document, bool compares, FILE *out);
void rkp_print_notes(struct json_object *document, bool compares, FILE *out);
void rkp_print_reasons(struct json_object *document);
void rkp_print_csv(struct json_object *document, FILE *out);

/* The first result that has figures, or NULL. */
struct json_object *rkp_first_measured(struct json_object *document);

#endif /* RKP_REPORT_PRINT_H */
