/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every file that we write: whole or not at all, with the old one kept until then. */
#ifndef RKP_REPORT_FILE_H
#define RKP_REPORT_FILE_H

#include <limits.h>
#include <stdio.h>

#include "json/json.h"

struct rkp_file {
	const char *path; /* as it was given; NULL for no file */
	char target[PATH_MAX]; /* with symbolic links followed */
	FILE *stream; /* a pipe, a device or a descriptor, which cannot be replaced; else NULL */
};

typedef void rkp_print_fn(struct json_object *content, FILE *out);

/* Finds a bad path before the work is done, and changes nothing. "-" is standard output. */
int rkp_file_open(struct rkp_file *file, const char *path, struct rkp_err *err);
bool rkp_file_has_content(const struct rkp_file *file);
bool rkp_file_is_same(const struct rkp_file *file, const char *path);

/* These do nothing for a @file that was never opened. They say why they fail. */
int rkp_file_write(const struct rkp_file *file, rkp_print_fn *print, struct json_object *content);
/* For when nothing was measured. Returns whether there is an older file to keep, and says so. */
bool rkp_file_spare(const struct rkp_file *file);
/* A @document that measured nothing does not replace an older file. */
int rkp_file_save(const struct rkp_file *file, rkp_print_fn *print, struct json_object *document);

void rkp_sync_directory(const char *path);

#endif /* RKP_REPORT_FILE_H */
