// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/places.h"
#include "unit.h"

static struct rkp_places places;
static struct rkp_variant variant;

/* The complaint, or "". */
static const char *type(enum rkp_place_part part, const char *text)
{
	static struct rkp_err err;

	return rkp_parse_places(&places, part, text, &err) ? err.text : "";
}

static const char *devices(const struct rkp_backend *client, const struct rkp_backend *server,
			   bool one_for_all)
{
	static struct rkp_err both;

	variant = (struct rkp_variant){ .backends = { client, server } };
	rkp_make_wishes(&places, one_for_all, &variant);
	rkp_err_set(&both, RKP_OK, "%s:%s", variant.selectors[0].device, variant.selectors[1].device);
	return both.text;
}

static void a_back_end_has_its_own_value_or_the_common_one(void **state)
{
	const struct rkp_backend *kernel = &rkp_kernel_backend, *verbs = &rkp_verbs_backend;

	assert_string_equal(devices(verbs, verbs, true), ":");
	assert_string_equal(type(RKP_PART_DEVICE, "kernel=a:b,c"), "");
	assert_string_equal(type(RKP_PART_GID, "verbs=0"), "");
	assert_string_equal(devices(kernel, kernel, true), "a:b");
	assert_string_equal(devices(verbs, verbs, true), "c:c");
	assert_string_equal(devices(verbs, verbs, false), "c:");
	assert_string_equal(devices(verbs, kernel, false), "c:b");
	assert_int_equal(variant.selectors[0].gid_index, 0);
	assert_int_equal(variant.selectors[1].gid_index, RKP_ANY);
	assert_int_equal(variant.selectors[0].port, RKP_ANY);
}

static void a_bad_place_is_explained(void **state)
{
	assert_has(type(RKP_PART_DEVICE, "a,b"), "'b' is a second value");
	assert_has(type(RKP_PART_DEVICE, "verb=a"), "'verb' is not one of");
	assert_has(type(RKP_PART_DEVICE, "verbs="), "empty");
	assert_has(type(RKP_PART_DEVICE, "a:b:c"), "two ends");
	assert_has(type(RKP_PART_PORT, "verbs=0"), "from 1 to 255");
}

static const unit_test tests[] = {
	cmocka_unit_test(a_back_end_has_its_own_value_or_the_common_one),
	cmocka_unit_test(a_bad_place_is_explained),
};

TOPIC("places", tests)
