// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Wrappers for json-c, and the engine's records as JSON objects. */
#include <math.h>

#include "json/json.h"

/* Returns a strict tokener, unless it would refuse all but ASCII, as that of json-c 0.18 does. */
struct json_tokener *rkp_json_tokener(int max_depth, int flags)
{
	static const char utf8[] = "\"\xc3\xa9\"";
	struct json_tokener *tokener = rkp_nofail(json_tokener_new_ex(max_depth));
	struct json_object *parsed;

	json_tokener_set_flags(tokener, flags | JSON_TOKENER_STRICT);
	parsed = json_tokener_parse_ex(tokener, utf8, sizeof(utf8));
	if (!parsed)
		json_tokener_set_flags(tokener, flags);
	json_object_put(parsed);
	json_tokener_reset(tokener);
	return tokener;
}

struct json_object *rkp_json_object(void)
{
	return rkp_nofail(json_object_new_object());
}

struct json_object *rkp_json_array(void)
{
	return rkp_nofail(json_object_new_array());
}

struct json_object *rkp_json_text(const char *text)
{
	size_t size = strlen(text) + 1;
	char *printable = rkp_nofail(malloc(size));
	struct json_object *json;

	rkp_copy_printable(printable, size, text);
	json = rkp_nofail(json_object_new_string(printable));
	free(printable);
	return json;
}

/* These two return @value, which its container now owns. */
struct json_object *rkp_json_put(struct json_object *object, const char *key,
				 struct json_object *value)
{
	if (json_object_object_add(object, key, value))
		rkp_nofail(NULL);
	return value;
}

struct json_object *rkp_json_append(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(array, rkp_nofail(value)))
		rkp_nofail(NULL);
	return value;
}

void rkp_json_put_u64(struct json_object *object, const char *key, u64 value)
{
	rkp_json_put(object, key, rkp_nofail(json_object_new_uint64(value)));
}

/* JSON has no NaN or infinity, so a value that was not measured becomes null. */
void rkp_json_put_double(struct json_object *object, const char *key, double value)
{
	rkp_json_put(object, key,
		     isfinite(value) ? rkp_nofail(json_object_new_double(value)) : NULL);
}

void rkp_json_put_bool(struct json_object *object, const char *key, bool value)
{
	rkp_json_put(object, key, rkp_nofail(json_object_new_boolean(value)));
}

void rkp_json_put_text(struct json_object *object, const char *key, const char *text)
{
	rkp_json_put(object, key, rkp_json_text(text));
}

struct json_object *rkp_json_get(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static const char *to_text(struct json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

const char *rkp_json_get_text(struct json_object *object, const char *key)
{
	return to_text(rkp_json_get(object, key));
}

bool rkp_json_to_u64(struct json_object *value, u64 *result)
{
	if (!json_object_is_type(value, json_type_int) || json_object_get_int64(value) < 0)
		return false;
	*result = json_object_get_uint64(value);
	return true;
}

u64 rkp_json_get_u64(struct json_object *object, const char *key)
{
	u64 value = 0;

	rkp_json_to_u64(rkp_json_get(object, key), &value);
	return value;
}

double rkp_json_to_double(struct json_object *value)
{
	bool number = json_object_is_type(value, json_type_double) ||
		      json_object_is_type(value, json_type_int);

	return number ? json_object_get_double(value) : NAN;
}

double rkp_json_get_double(struct json_object *object, const char *key)
{
	return rkp_json_to_double(rkp_json_get(object, key));
}

bool rkp_json_get_bool(struct json_object *object, const char *key)
{
	return json_object_get_boolean(rkp_json_get(object, key));
}

struct json_object *rkp_json_at(struct json_object *array, size_t index)
{
	return index < rkp_json_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

size_t rkp_json_length(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static bool to_list(struct json_object *json, struct rkp_list *list)
{
	u64 value;

	rkp_json_for_each(item, i, json) {
		if (i == RKP_LIST_SIZE || !rkp_json_to_u64(item, &value) || !value ||
		    value > U32_MAX)
			return false;
		list->items[i] = value;
	}
	return json_object_is_type(json, json_type_array);
}

struct json_object *rkp_json_from_record(const struct rkp_record *record, const void *object)
{
	struct json_object *json = rkp_json_object(), *list;
	const struct rkp_field *field;

	rkp_for_each_field(field, record) {
		const void *member = object + field->offset;
		const char *name = field->name;

		if (field->kind == RKP_NAME) {
			rkp_json_put_text(json, name, member);
		} else if (field->kind == RKP_ADDRESS) {
			rkp_json_put_text(json, name, rkp_ip_format(member).text);
		} else if (field->kind == RKP_LIST) {
			const struct rkp_list *numbers = member;

			list = rkp_json_put(json, name, rkp_json_array());
			for (u32 i = 0; i < rkp_list_length(numbers); i++)
				rkp_json_append(list, json_object_new_uint64(numbers->items[i]));
		} else if (field->kind == RKP_CHOICE) {
			rkp_json_put_text(json, name, field->names[rkp_field_get(field, object)]);
		} else if (field->kind == RKP_FLAG) {
			rkp_json_put_bool(json, name, rkp_field_get(field, object));
		} else {
			rkp_json_put_u64(json, name, rkp_field_get(field, object));
		}
	}
	return json;
}

size_t rkp_find_name(const char *const *names, size_t count, const char *name)
{
	size_t index = 0;

	while (index < count && strcmp(names[index], name) != 0)
		index++;
	return index;
}

static bool get_field(struct json_object *json, const struct rkp_field *field, void *object)
{
	u64 value;

	if (field->kind == RKP_ADDRESS)
		return rkp_ip_parse(to_text(json), object + field->offset);
	if (field->kind == RKP_LIST)
		return to_list(json, object + field->offset);
	if (field->kind == RKP_NAME) {
		rkp_copy_printable(object + field->offset, field->width, to_text(json));
		return json_object_is_type(json, json_type_string);
	}

	if (field->kind == RKP_CHOICE)
		value = rkp_find_name(field->names, field->max + 1, to_text(json));
	else if (field->kind == RKP_FLAG && json_object_is_type(json, json_type_boolean))
		value = json_object_get_boolean(json);
	else if (!rkp_json_to_u64(json, &value))
		return false;
	if (value < field->min || value > rkp_field_max(field))
		return false;
	rkp_field_set(field, object, value);
	return true;
}

/* Every field must be there and in range, and there may be no other key. */
bool rkp_json_to_record(struct json_object *json, const struct rkp_record *record, void *object)
{
	const struct rkp_field *field;
	int fields = 0;

	rkp_record_init(record, object);
	rkp_for_each_field(field, record) {
		if (!get_field(rkp_json_get(json, field->name), field, object))
			return false;
		fields++;
	}
	return json_object_object_length(json) == fields;
}

void rkp_json_put_err(struct json_object *object, const struct rkp_err *err)
{
	enum rkp_outcome status = err->outcome == RKP_USAGE ? RKP_UNSUPPORTED : err->outcome;

	rkp_json_put_text(object, "status", rkp_status_names[status]);
	if (status != RKP_OK)
		rkp_json_put_text(object, "reason", err->text);
}

bool rkp_json_to_err(struct json_object *object, struct rkp_err *err)
{
	u64 status = rkp_find_name(rkp_status_names, RKP_NR_STATUSES,
				   rkp_json_get_text(object, "status"));

	if (status == RKP_NR_STATUSES)
		return false;
	rkp_err_set(err, status, "%s", rkp_json_get_text(object, "reason"));
	return true;
}
