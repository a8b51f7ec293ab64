// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <search.h>

#include "engine/verify/payload.h"
#include "report/document.h"
#include "report/shrink.h"

#define NR_SLOTS 65536
#define SHORTEST_FOLDED 4

struct rkp_shrinker {
	/* Values seen lately, by their hash. Equal ones are shared. */
	struct json_object *slots[NR_SLOTS];
};

/* A tree of every key, once. Documents point into it, so it is never freed. */
static void *keys;

/* Its address is the user data of a folded array. */
static char folded_mark;

struct rkp_shrinker *rkp_shrinker_create(void)
{
	return rkp_nofail(calloc(1, sizeof(struct rkp_shrinker)));
}

void rkp_shrinker_destroy(struct rkp_shrinker *shrinker)
{
	for (size_t i = 0; i < NR_SLOTS; i++)
		json_object_put(shrinker->slots[i]);
	free(shrinker);
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* NULL if it is not printable. */
static const char *shared_key(const char *key)
{
	char **known = tfind(key, &keys, compare_keys), *copy;

	if (known)
		return *known;
	copy = rkp_nofail(strdup(key));
	rkp_copy_printable(copy, strlen(key) + 1, key);
	if (strcmp(copy, key) != 0) {
		free(copy);
		return NULL;
	}
	rkp_nofail(tsearch(copy, &keys, compare_keys));
	return copy;
}

static u64 hash_text(u64 hash, const char *text)
{
	for (; *text; text++)
		hash = hash * 131 + (u8)*text;
	return hash;
}

/* The members of @value have been shared already, so their addresses stand for them. */
static u64 hash_of(struct json_object *value)
{
	u64 hash = json_object_get_type(value), bits;
	struct json_object *element;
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

static struct json_object *with_shared_keys(struct json_object *object)
{
	struct json_object *copy = rkp_json_object();

	json_object_object_foreach(object, key, member) {
		const char *shared = shared_key(key);

		if (!shared) {
			json_object_put(copy);
			return NULL;
		}
		if (json_object_object_add_ex(copy, shared, json_object_get(member),
					      JSON_C_OBJECT_ADD_KEY_IS_NEW |
						      JSON_C_OBJECT_KEY_IS_CONSTANT))
			rkp_nofail(NULL);
	}
	return copy;
}

static bool is_worth_folding(const char *key, struct json_object *value)
{
	return rkp_json_length(value) >= SHORTEST_FOLDED &&
	       (!strcmp(key, "histogram") || !strcmp(key, "intervals") || !strcmp(key, "rounds"));
}

static struct json_object *fold(struct json_object *array)
{
	struct json_object *folded;
	size_t length;
	char *text;
	FILE *out = rkp_nofail(open_memstream(&text, &length));

	rkp_print_compact(array, out);
	if (ferror(out) || fclose(out))
		rkp_nofail(NULL);
	folded = rkp_nofail(json_object_new_string(text));
	json_object_set_userdata(folded, &folded_mark, NULL);
	free(text);
	return folded;
}

bool rkp_is_folded(struct json_object *value)
{
	return json_object_get_userdata(value) == &folded_mark;
}

struct json_object *rkp_unfold(struct json_object *value)
{
	if (!rkp_is_folded(value))
		return json_object_get(value);
	return rkp_nofail(json_tokener_parse(json_object_get_string(value)));
}

/* NOLINTBEGIN(misc-no-recursion): the parser limits the depth. */
static int shrink_members(struct rkp_shrinker *shrinker, struct json_object *object)
{
	json_object_object_foreach(object, key, member) {
		struct json_object *smaller = json_object_get(member);
		int ret = rkp_shrink(shrinker, &smaller);

		if (!ret && is_worth_folding(key, smaller)) {
			rkp_json_put(object, key, fold(smaller));
			json_object_put(smaller);
			continue;
		}
		rkp_json_put(object, key, smaller);
		if (ret)
			return ret;
	}
	return 0;
}

static int shrink_elements(struct rkp_shrinker *shrinker, struct json_object *array)
{
	struct json_object *element;

	rkp_json_for_each(element, i, array) {
		struct json_object *smaller = json_object_get(element);
		int ret = rkp_shrink(shrinker, &smaller);

		json_object_array_put_idx(array, i, smaller);
		if (ret)
			return ret;
	}
	return 0;
}

static struct json_object *compact_copy(struct json_object *value)
{
	if (json_object_is_type(value, json_type_object))
		return with_shared_keys(value);
	if (json_object_is_type(value, json_type_string))
		return rkp_json_text(json_object_get_string(value));
	return json_object_get(value);
}

int rkp_shrink(struct rkp_shrinker *shrinker, struct json_object **value)
{
	struct json_object **slot, *copy;

	if (!*value)
		return 0;
	if (json_object_is_type(*value, json_type_object) ? shrink_members(shrinker, *value) :
							    shrink_elements(shrinker, *value))
		return -1;
	slot = &shrinker->slots[hash_of(*value) % NR_SLOTS];
	if (!json_object_equal(*slot, *value)) {
		copy = compact_copy(*value);
		if (!copy)
			return -1;
		json_object_put(*slot);
		*slot = copy;
	}
	json_object_put(*value);
	*value = json_object_get(*slot);
	return 0;
}

/* NOLINTEND(misc-no-recursion) */
