/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Telling a mistyped name from a name that is not ours. */
#ifndef RKP_CLI_SPELLING_H
#define RKP_CLI_SPELLING_H

#include "env.h"

struct rkp_spelling {
	const char *typed;
	size_t length; /* of @typed, which need not end there */
	const char *nearest; /* NULL while no name is within two edits */
	unsigned int edits;
};

/* Makes @name the nearest, if it is. Case does not matter, and '-' is '_'. */
void rkp_spelling_try(struct rkp_spelling *spelling, const char *name);

#endif /* RKP_CLI_SPELLING_H */
