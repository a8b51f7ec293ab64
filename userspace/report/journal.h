/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The finished cases of a command, kept on disk while it runs so that a crash cannot lose them.
 * A process has one journal at most. Without one, these do nothing.
 */
#ifndef RKP_REPORT_JOURNAL_H
#define RKP_REPORT_JOURNAL_H

#include "report/file.h"

/* Beside a file that has content, the journal has that file's name and this. */
#define RKP_JOURNAL_SUFFIX ".partial"

/* @file must outlast the journal. For a plan, @document already has all its lines. */
void rkp_journal_begin(const struct rkp_file *file, struct json_object *document);
/* The results from @first on. In the child of a plan, they go to the plan's journal. */
void rkp_journal_add_results(struct json_object *document, size_t first);
/* A line of a plan that has ended, with its results. */
void rkp_journal_add_line(struct json_object *document, struct json_object *line);
/* Saves @document as JSON in @file. The journal is removed, unless that fails. */
int rkp_journal_commit(const struct rkp_file *file, struct json_object *document);

#endif /* RKP_REPORT_JOURNAL_H */
