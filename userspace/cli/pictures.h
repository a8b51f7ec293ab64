/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Handing saved results to userspace/pictures/, which draws them. */
#ifndef RKP_CLI_PICTURES_H
#define RKP_CLI_PICTURES_H

#include <stdio.h>

#include "report/file.h"

struct rkp_pictures {
	const char *html; /* a file, or NULL */
	const char *svg; /* a directory, or NULL */
	struct rkp_file page;
	FILE *feed;
	bool any_findings;
};

int rkp_pictures_open(struct rkp_pictures *pictures, struct rkp_err *err);

/* @merged says that @document sets two others side by side. */
void rkp_pictures_add(struct rkp_pictures *pictures, struct json_object *document, const char *name,
		      bool merged);

/* Returns the exit status, and has said why if that is not 0. */
int rkp_pictures_draw(struct rkp_pictures *pictures);

#endif /* RKP_CLI_PICTURES_H */
