/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A growing array of strings that it owns. A zeroed one is empty. */
#ifndef RKP_ENV_STRV_H
#define RKP_ENV_STRV_H

#include "util.h"

struct rkp_strv {
	char **items; /* ends with NULL, as argv does; itself NULL while there is no string */
	unsigned int count;
};

/* Returns the new string, which does not move when others are added. */
__printf(2, 3) char *rkp_strv_add(struct rkp_strv *strv, const char *fmt, ...);
void rkp_strv_clear(struct rkp_strv *strv);

#endif /* RKP_ENV_STRV_H */
