// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The options that select a device, a port and a GID. */
#include "cli/cli.h"
#include "unit.h"

static struct rkp_selectors selectors;
static struct rkp_variant variant;

/* Returns the error, or "". */
static const char *parse(enum rkp_selector_field field, const char *text)
{
	static struct rkp_err err;

	return rkp_parse_selector(&selectors, field, text, &err) ? err.text : "";
}

static const char *devices(const struct rkp_backend *client, const struct rkp_backend *server,
			   bool loopback)
{
	static char both[2 * RKP_NAME_SIZE];

	variant = (struct rkp_variant){ .backends = { client, server } };
	rkp_selectors_apply(&selectors, loopback, &variant);
	snprintf(both, sizeof(both), "%s:%s", variant.selectors[0].device,
		 variant.selectors[1].device);
	return both;
}

static void a_back_end_has_its_own_value_or_the_common_one(void **state)
{
	const struct rkp_backend *kernel = &rkp_kernel_backend, *verbs = &rkp_verbs_backend;

	assert_string_equal(devices(verbs, verbs, true), ":");
	assert_string_equal(parse(RKP_SELECT_DEVICE, "kernel=a:b,c"), "");
	assert_string_equal(parse(RKP_SELECT_GID, "verbs=0"), "");
	assert_string_equal(devices(kernel, kernel, true), "a:b");
	assert_string_equal(devices(verbs, verbs, true), "c:c");
	assert_string_equal(devices(verbs, verbs, false), "c:");
	assert_string_equal(devices(verbs, kernel, false), "c:b");
	assert_int_equal(variant.selectors[0].gid_index, 0);
	assert_int_equal(variant.selectors[1].gid_index, RKP_ANY);
	assert_int_equal(variant.selectors[0].port, RKP_ANY);
}

static void further_devices_make_a_list(void **state)
{
	const struct rkp_backend *kernel = &rkp_kernel_backend, *verbs = &rkp_verbs_backend;

	assert_string_equal(parse(RKP_SELECT_DEVICE, "a,kernel=x,b,kernel=y,c"), "");
	assert_string_equal(devices(verbs, kernel, true), "a:y");
	assert_int_equal(variant.devices[0].count, 3);
	assert_string_equal(variant.devices[0].names[2], "c");
	assert_int_equal(variant.devices[1].count, 2);
	/* A server is the first rank of its host. */
	assert_string_equal(devices(verbs, verbs, false), "a:a");

	assert_string_equal(parse(RKP_SELECT_DEVICE, "d"), "");
	assert_string_equal(devices(verbs, verbs, true), "d:d");
	assert_int_equal(variant.devices[1].count, 0);
}

static void a_bad_selector_is_explained(void **state)
{
	char many[RKP_TEXT_SIZE] = "a";

	for (int i = 1; i < RKP_MAX_DEVICES; i++)
		rkp_strcatf(many, sizeof(many), ",b");
	assert_string_equal(parse(RKP_SELECT_DEVICE, many), "");
	rkp_strcatf(many, sizeof(many), ",z");
	assert_has(parse(RKP_SELECT_DEVICE, many), "'z' exceeds the limit of 32 devices");
	assert_has(parse(RKP_SELECT_PORT, "1,2"), "'2' is a second value");
	assert_has(parse(RKP_SELECT_DEVICE, "a,b:c"), "either a list");
	assert_has(parse(RKP_SELECT_DEVICE, "a:b,c"), "either a list");
	assert_has(parse(RKP_SELECT_DEVICE, "verb=a"), "'verb' is not one of");
	assert_has(parse(RKP_SELECT_DEVICE, "verbs="), "empty");
	assert_has(parse(RKP_SELECT_DEVICE, "a:b:c"), "two ends");
	assert_has(parse(RKP_SELECT_PORT, "verbs=0"), "from 1 to 255");
}

static const unit_test tests[] = {
	cmocka_unit_test(a_back_end_has_its_own_value_or_the_common_one),
	cmocka_unit_test(further_devices_make_a_list),
	cmocka_unit_test(a_bad_selector_is_explained),
};

TOPIC("selectors", tests)
