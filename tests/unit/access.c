// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Access lists. The addresses are reserved for documentation, so no real interface has them. */
#include "group/group.h"
#include "unit.h"

static struct rkp_err err;

static bool allows(const struct rkp_access_list *list, const char *address)
{
	u8 ip[RKP_IP_BITS / 8];

	assert_true(rkp_ip_parse(address, ip));
	return rkp_access_allows(list, ip);
}

static bool network_allows(const char *cidr, const char *address)
{
	struct rkp_access_list list = {};

	assert_int_equal(rkp_access_add(&list, cidr, &err), 0);
	return allows(&list, address);
}

static void by_default_only_this_machine_is_allowed(void **state)
{
	struct rkp_access_list list = {};

	assert_true(allows(&list, "127.0.0.1"));
	assert_false(allows(&list, "127.0.0.2"));
	assert_false(allows(&list, "203.0.113.9"));
	list.attached_subnets = true;
	assert_true(allows(&list, "127.0.0.2"));
	assert_false(allows(&list, "203.0.113.9"));
}

static void a_prefix_ends_at_its_bit(void **state)
{
	assert_true(network_allows("203.0.113.64/27", "203.0.113.95"));
	assert_false(network_allows("203.0.113.64/27", "203.0.113.96"));
	assert_false(network_allows("203.0.113.64/27", "203.0.113.63"));
	assert_true(network_allows("203.0.113.77/24", "::ffff:203.0.113.1"));
	assert_true(network_allows("203.0.113.8", "203.0.113.8"));
	assert_false(network_allows("203.0.113.8", "203.0.113.9"));
	assert_true(network_allows("2001:db8:10::/47", "2001:db8:11::1"));
	assert_false(network_allows("2001:db8:10::/47", "2001:db8:12::1"));
}

static void one_address_family_does_not_include_the_other(void **state)
{
	assert_true(network_allows("0.0.0.0/0", "203.0.113.9"));
	assert_false(network_allows("0.0.0.0/0", "2001:db8:10::1"));
	assert_true(network_allows("::/0", "2001:db8:10::1"));
	assert_false(network_allows("::/0", "203.0.113.9"));
}

static void a_mistyped_network_allows_nobody(void **state)
{
	static const char *const bad[] = {
		"",
		"/24",
		"203.0.113",
		"203.0.113.0/",
		"203.0.113.0/33",
		"203.0.113.0/-1",
		"203.0.113.0/ 8",
		"203.0.113.0/8/8",
		"203.0.113.0/4294967296",
		"2001:db8::/129",
		"::ffff:203.0.113.0/24",
		"203.0.113.0/255.255.255.0",
		"example.org",
		"2001:0db8:0000:0000:0000:0000:0000:0000:0000:0000:0000:0000/8",
	};
	struct rkp_access_list list = {};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(rkp_access_add(&list, bad[i], &err), -EINVAL);
		assert_has(err.text, bad[i]);
	}
	assert_false(allows(&list, "203.0.113.0"));
}

static void the_list_is_bounded_and_described(void **state)
{
	struct rkp_access_list list = {};
	char text[RKP_TEXT_SIZE];

	rkp_access_describe(&list, text, sizeof(text));
	assert_has(text, "this machine only; --allow");
	rkp_access_add(&list, "203.0.113.0/24", &err);
	rkp_access_add(&list, "2001:db8::1", &err);
	rkp_access_describe(&list, text, sizeof(text));
	assert_string_equal(text, "this machine, 203.0.113.0/24, 2001:db8::1/128");
	while (!rkp_access_add(&list, "::1", &err))
		continue;
	assert_int_equal(list.count, RKP_MAX_NETWORKS);
}

static const unit_test tests[] = {
	cmocka_unit_test(by_default_only_this_machine_is_allowed),
	cmocka_unit_test(a_prefix_ends_at_its_bit),
	cmocka_unit_test(one_address_family_does_not_include_the_other),
	cmocka_unit_test(a_mistyped_network_allows_nobody),
	cmocka_unit_test(the_list_is_bounded_and_described),
};

TOPIC("access", tests)
