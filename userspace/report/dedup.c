// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Keeps a loaded document in little memory. As json-c parses it, a document takes nine times the
 * size of its file. So equal values and keys are shared, and the longest arrays are kept as text.
 */
#include <search.h>

#include "engine/verify/payload.h"
#include "report/document.h"

#define NR_SLOTS 65536
#define MIN_LAZY_LENGTH 4

/* This is a cache of recent values, by their hash. */
static struct json_object *slots[NR_SLOTS];

/* This tree has every key once. Documents point into it, so it is never freed. */
static void *interned_keys;

/* The address of this is the user data of a lazy array. */
static char lazy_tag;

/* After this, no value is shared with those that came before. */
void rkp_dedup_flush(void)
{
	for (size_t i = 0; i < NR_SLOTS; i++)
		json_object_put(slots[i]);
	memset(slots, 0, sizeof(slots));
}

static int cmp_keys(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Returns NULL if @key is not printable. */
static const char *intern_key(const char *key)
{
	char **known = tfind(key, &interned_keys, cmp_keys), *copy;

	if (known)
		return *known;
	copy = rkp_nofail(strdup(key));
	rkp_copy_printable(copy, strlen(key) + 1, key);
	if (strcmp(copy, key) != 0) {
		free(copy);
		return NULL;
	}
	rkp_nofail(tsearch(copy, &interned_keys, cmp_keys));
	return copy;
}

static u64 hash_text(u64 hash, const char *text)
{
	for (; *text; text++)
		hash = hash * 131 + (u8)*text;
	return hash;
}

/* The members of @value have been deduplicated already, so their addresses stand for them. */
static u64 hash_value(struct json_object *value)
{
	u64 hash = json_object_get_type(value), bits;
	double number;

	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreach(value, key, member)
			hash = rkp_mix(hash_text(hash, key) + (uintptr_t)member);
		return hash;
	}
	if (json_object_is_type(value, json_type_array)) {
		rkp_json_for_each(element, i, value)
			hash = rkp_mix(hash + (uintptr_t)element);
		return hash;
	}
	if (json_object_is_type(value, json_type_string))
		return rkp_mix(hash_text(hash, json_object_get_string(value)));
	number = json_object_get_double(value);
	memcpy(&bits, &number, sizeof(bits));
	return rkp_mix(hash + bits);
}

/* Returns @value with printable text and interned keys, or NULL if a key is not printable. */
static struct json_object *copy_for_cache(struct json_object *value)
{
	struct json_object *copy;

	if (json_object_is_type(value, json_type_string))
		return rkp_json_text(json_object_get_string(value));
	if (!json_object_is_type(value, json_type_object))
		return json_object_get(value);

	copy = rkp_json_object();
	json_object_object_foreach(value, key, member) {
		const char *interned = intern_key(key);

		if (!interned) {
			json_object_put(copy);
			return NULL;
		}
		if (json_object_object_add_ex(copy, interned, json_object_get(member),
					      JSON_C_OBJECT_ADD_KEY_IS_NEW |
						      JSON_C_OBJECT_KEY_IS_CONSTANT))
			rkp_nofail(NULL);
	}
	return copy;
}

/* Takes @value, the member @key of an object. Returns it, or the lazy array that replaces it. */
static struct json_object *make_lazy(const char *key, struct json_object *value)
{
	static const char *const keys[] = { "histogram", "intervals", "rounds" };
	struct json_object *lazy;
	char *text;

	if (rkp_json_length(value) < MIN_LAZY_LENGTH ||
	    rkp_find_name(keys, ARRAY_SIZE(keys), key) == ARRAY_SIZE(keys))
		return value;
	text = rkp_print_to_string(rkp_print_compact, value);
	lazy = rkp_nofail(json_object_new_string(text));
	json_object_set_userdata(lazy, &lazy_tag, NULL);
	free(text);
	json_object_put(value);
	return lazy;
}

bool rkp_is_lazy_array(struct json_object *value)
{
	return json_object_get_userdata(value) == &lazy_tag;
}

struct json_object *rkp_lazy_array_get(struct json_object *value)
{
	if (!rkp_is_lazy_array(value))
		return json_object_get(value);
	return rkp_nofail(json_tokener_parse(json_object_get_string(value)));
}

/*
 * Replaces *@value with an equal value whose texts are printable. Its parts may be shared with
 * other values, and so must never be changed. Fails if a key is not printable.
 */
/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth. */
int rkp_dedup_value(struct json_object **value)
{
	struct json_object **slot, *copy;
	int ret;

	if (!*value)
		return 0;
	if (json_object_is_type(*value, json_type_object)) {
		json_object_object_foreach(*value, key, member) {
			copy = json_object_get(member);
			ret = rkp_dedup_value(&copy);
			rkp_json_put(*value, key, make_lazy(key, copy));
			if (ret)
				return ret;
		}
	}
	rkp_json_for_each(element, i, *value) {
		copy = json_object_get(element);
		ret = rkp_dedup_value(&copy);
		json_object_array_put_idx(*value, i, copy);
		if (ret)
			return ret;
	}

	slot = &slots[hash_value(*value) % NR_SLOTS];
	if (!json_object_equal(*slot, *value)) {
		copy = copy_for_cache(*value);
		if (!copy)
			return -EILSEQ;
		json_object_put(*slot);
		*slot = copy;
	}
	json_object_put(*value);
	*value = json_object_get(*slot);
	return 0;
}
