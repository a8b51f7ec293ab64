/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Keeping a saved document in little memory. As json-c parses it, it takes nine times its file. */
#ifndef RKP_REPORT_SHRINK_H
#define RKP_REPORT_SHRINK_H

#include "json/json.h"

struct rkp_shrinker;

struct rkp_shrinker *rkp_shrinker_create(void);
void rkp_shrinker_destroy(struct rkp_shrinker *shrinker);

/*
 * Replaces *@value with an equal one whose texts are printable. Its parts may be shared with other
 * values, and so must never be changed. Fails if a key is not printable, which cannot be mended.
 */
int rkp_shrink(struct rkp_shrinker *shrinker, struct json_object **value);

/* The long "histogram", "intervals" and "rounds" of a result are kept as text. */
bool rkp_is_folded(struct json_object *value);
/* Returns a new reference to the array, whether or not it was folded. */
struct json_object *rkp_unfold(struct json_object *value);

#endif /* RKP_REPORT_SHRINK_H */
