/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Wrappers for json-c, and the engine's records as JSON objects. */
#ifndef RKP_JSON_JSON_H
#define RKP_JSON_JSON_H

#include <json-c/json.h>

#include "engine/spec/record.h"
#include "util.h"

#define rkp_json_for_each(element, index, array)                                            \
	for (size_t index = 0; index < rkp_json_length(array) &&                            \
			       ((element) = json_object_array_get_idx(array, index), true); \
	     index++)

struct json_object *rkp_json_object(void);
struct json_object *rkp_json_array(void);
struct json_object *rkp_json_text(const char *text);
struct json_object *rkp_json_put(struct json_object *object, const char *key,
				 struct json_object *value);
void rkp_json_append(struct json_object *array, struct json_object *value);
void rkp_json_put_u64(struct json_object *object, const char *key, u64 value);
void rkp_json_put_double(struct json_object *object, const char *key, double value);
void rkp_json_put_bool(struct json_object *object, const char *key, bool value);
void rkp_json_put_text(struct json_object *object, const char *key, const char *text);

/* These treat NULL, and a value of the wrong type, as absent. */
struct json_object *rkp_json_get(struct json_object *object, const char *key);
const char *rkp_json_get_text(struct json_object *object, const char *key);
bool rkp_json_to_u64(struct json_object *value, u64 *result);
u64 rkp_json_get_u64(struct json_object *object, const char *key);
double rkp_json_to_double(struct json_object *value); /* NAN if absent */
double rkp_json_get_double(struct json_object *object, const char *key);
bool rkp_json_get_bool(struct json_object *object, const char *key);
struct json_object *rkp_json_at(struct json_object *array, size_t index);
size_t rkp_json_length(struct json_object *array);

struct json_object *rkp_json_from_record(const struct rkp_record *record, const void *object);
bool rkp_json_to_record(struct json_object *json, const struct rkp_record *record, void *object);
void rkp_json_put_err(struct json_object *object, const struct rkp_err *err);
bool rkp_json_to_err(struct json_object *object, struct rkp_err *err);

#endif /* RKP_JSON_JSON_H */
