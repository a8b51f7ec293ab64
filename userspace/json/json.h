/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Wrappers for json-c, and the engine's records as JSON objects. */
#ifndef RKP_JSON_JSON_H
#define RKP_JSON_JSON_H

#include <json-c/json.h>

#include "engine/spec/record.h"
#include "util.h"

/* This declares @element and @index. Their types differ, so an outer loop runs once. */
/* clang-format off */
#define rkp_json_for_each(element, index, array)                                    \
	for (size_t index = 0, index##_once = 1; index##_once; index##_once = 0)    \
		for (struct json_object *element = rkp_json_at(array, 0);           \
		     index < rkp_json_length(array); element = rkp_json_at(array, ++index))
/* clang-format on */

/* Returns the first @element of @array for which @condition holds, or NULL. */
#define rkp_json_find(element, array, condition)                     \
	({                                                           \
		struct json_object *element##_found = NULL;          \
		rkp_json_for_each(element, element##_index, array) { \
			if (condition) {                             \
				element##_found = element;           \
				break;                               \
			}                                            \
		}                                                    \
		element##_found;                                     \
	})

#define rkp_json_count(element, array, condition)                  \
	({                                                         \
		size_t element##_count = 0;                        \
		rkp_json_for_each(element, element##_index, array) \
			if (condition)                             \
				element##_count++;                 \
		element##_count;                                   \
	})

struct json_tokener *rkp_json_tokener(int max_depth, int flags);
struct json_object *rkp_json_object(void);
struct json_object *rkp_json_array(void);
struct json_object *rkp_json_text(const char *text);
struct json_object *rkp_json_put(struct json_object *object, const char *key,
				 struct json_object *value);
struct json_object *rkp_json_append(struct json_object *array, struct json_object *value);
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

/* Returns the index of @name, or @count if it is not in @names. */
size_t rkp_find_name(const char *const *names, size_t count, const char *name);

struct json_object *rkp_json_from_record(const struct rkp_record *record, const void *object);
bool rkp_json_to_record(struct json_object *json, const struct rkp_record *record, void *object);
void rkp_json_put_err(struct json_object *object, const struct rkp_err *err);
bool rkp_json_to_err(struct json_object *object, struct rkp_err *err);

#endif /* RKP_JSON_JSON_H */
