// SPDX-License-Identifier: GPL-2.0
/* Records as nests of attributes: each table matches the interface, and survives a round trip. */
#include <kunit/test.h>

#include "netlink.h"
#include "engine/spec/abi.h"
#include "engine/spec/spec.h"

#define NEST 7

struct record {
	const char *name;
	const struct rkp_record *record;
	unsigned int max_attr;
};

static const struct record records[] = {
	{ "spec", &rkp_spec_record, RDMAKPERF_A_SPEC_MAX },
	{ "place", &rkp_place_record, RDMAKPERF_A_PLACE_MAX },
	{ "caps", &rkp_caps_record, RDMAKPERF_A_CAPS_MAX },
	{ "address", &rkp_address_record, RDMAKPERF_A_ADDRESS_MAX },
	{ "region", &rkp_region_record, RDMAKPERF_A_REGION_MAX },
	{ "counters", &rkp_counters_record, RDMAKPERF_A_COUNTERS_MAX },
	{ "error", &rkp_error_record, RDMAKPERF_A_ERROR_MAX },
	{ "pair", &rkp_pair_record, RDMAKPERF_A_PAIR_MAX },
	{ "bucket", &rkp_bucket_record, RDMAKPERF_A_BUCKET_MAX },
};

KUNIT_ARRAY_PARAM_DESC(record, records, name);

KUNIT_DEFINE_ACTION_WRAPPER(free_message, nlmsg_free, struct sk_buff *);

static struct sk_buff *new_message(struct kunit *test)
{
	struct sk_buff *skb = nlmsg_new(SZ_2K, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, skb);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_message, skb), 0);
	return skb;
}

static u8 *new_object(struct kunit *test, const struct rkp_record *record)
{
	u8 *object = kunit_kzalloc(test, record->size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, object);
	return object;
}

/* Every byte gets a value of its own, and no two fields may share one. */
static void fill(struct kunit *test, const struct rkp_record *record, u8 *object)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, record) {
		KUNIT_ASSERT_NOT_NULL(test, field->name);
		KUNIT_ASSERT_NULL(test, memchr_inv(object + field->offset, 0, field->width));
		for (u32 i = 0; i < field->width - (field->kind == RKP_NAME); i++)
			object[field->offset + i] = field->offset + i + 1;
	}
}

static void round_trip(struct kunit *test)
{
	const struct record *entry = test->param_value;
	const struct rkp_record *record = entry->record;
	u8 *sent = new_object(test, record), *parsed = new_object(test, record);
	struct sk_buff *skb = new_message(test);

	KUNIT_EXPECT_EQ(test, record->max_attr, entry->max_attr);
	fill(test, record, sent);
	KUNIT_ASSERT_EQ(test, rkp_attrs_put(skb, NEST, record, sent), 0);
	KUNIT_EXPECT_EQ(test, ((struct nlattr *)skb->data)->nla_type, NEST | NLA_F_NESTED);
	memset(parsed, 0xff, record->size);
	rkp_attrs_parse(record, (struct nlattr *)skb->data, parsed, NULL);
	KUNIT_EXPECT_MEMEQ(test, parsed, sent, record->size);
}

static void all_or_nothing(struct kunit *test)
{
	struct sk_buff *skb = new_message(test);
	struct rkp_counters counters = {};

	skb_reserve(skb, skb_tailroom(skb) - 64);
	KUNIT_EXPECT_EQ(test, rkp_attrs_put(skb, NEST, &rkp_counters_record, &counters), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, skb->len, 0);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(round_trip, record_gen_params),
				     KUNIT_CASE(all_or_nothing),
				     {} };

static struct kunit_suite suite = { .name = "rkp_attrs", .test_cases = cases };

kunit_test_suite(suite);
