// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Two builds that speak the same version must mean the same by every message. */
#include "engine/spec/setup.h"
#include "engine/verify/payload.h"
#include "engine/spec/peers.h"
#include "group/messages.h"
#include "group/pack.h"
#include "run/exchange.h"
#include "run/machine.h"
#include "backends/ports.h"
#include "unit.h"

/* By version. Once a version is released, its line never changes. */
static const u64 fingerprints[] = {
	[2] = 0xfe1b43c218e04dc4,
};

static u64 hash;

/* FNV-1a, over text so that byte order does not matter. */
__printf(1, 2) static void add(const char *format, ...)
{
	va_list arguments;
	char text[256];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i <= strlen(text); i++)
		hash = (hash ^ (u8)text[i]) * 0x100000001b3ULL;
}

static void add_bytes(const void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		add("%02x", ((const u8 *)bytes)[i]);
}

static void add_messages(void)
{
	for (int type = 0; type < RKP_NR_MESSAGE_TYPES; type++) {
		add("%s %d", rkp_message_forms[type].name, rkp_is_table(type));
		for (const char *const *key = rkp_message_forms[type].keys; *key; key++)
			add("%s", *key);
	}
	for (int status = 0; status < RKP_NR_STATUSES; status++)
		add("%s", rkp_status_names[status]);
	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		add("%s", rkp_backends[i]->name);
}

static void add_records(void)
{
	static const struct rkp_record *const records[] = {
		&rkp_spec_record,    &rkp_caps_record,	 &rkp_counters_record,
		&rkp_error_record,   &rkp_port_record,	 &rkp_host_record,
		&rkp_address_record, &rkp_region_record, &rkp_pair_record,
	};
	const struct rkp_field *field;

	for (size_t i = 0; i < ARRAY_SIZE(records); i++) {
		rkp_for_each_field(field, records[i]) {
			add("%s %u %u %llu %llu", field->name, field->kind, field->width,
			    field->min, field->max);
			for (u64 name = 0; field->kind == RKP_CHOICE && name <= field->max; name++)
				add("%s", field->names[name]);
		}
		add("end of record");
	}
}

/* What rank 1 of a flood is dealt, from offers whose bytes count up. */
static void add_deal(const struct rkp_spec *spec, enum rdmakperf_state state)
{
	struct rkp_exchange exchange = rkp_exchange_at(spec, state);
	struct json_object *offers[3], *deal;
	char bytes[4096];

	add("%zu %zu", exchange.bytes_for_all, exchange.bytes_for_each);
	for (size_t rank = 0; rank < ARRAY_SIZE(offers); rank++) {
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = (char)(i + 85 * rank);
		offers[rank] = json_object_new_string_len(bytes, sizeof(bytes));
	}
	deal = rkp_make_deal(&exchange, offers, 1);
	add_bytes(json_object_get_string(deal), json_object_get_string_len(deal));
	json_object_put(deal);
	for (size_t rank = 0; rank < ARRAY_SIZE(offers); rank++)
		json_object_put(offers[rank]);
}

static void add_tables(void)
{
	const struct rkp_spec spec = { .test = RDMAKPERF_TEST_FLOOD_PUT,
				       .ranks = 3,
				       .lanes = 2,
				       .qps = 2 };
	u8 packed[sizeof(u32)], *to = packed;

	rkp_pack_number(&to, 0x01020304, sizeof(packed));
	add_bytes(packed, sizeof(packed));
	add_deal(&spec, RDMAKPERF_STATE_OPEN);
	add_deal(&spec, RDMAKPERF_STATE_READY);
	add_deal(&spec, RDMAKPERF_STATE_SENT);
}

/* Each end works out for itself what the other sends, and how large the other's areas are. */
static void add_data_path(void)
{
	u64 key = rkp_payload_key(1, 2, 3);
	struct rkp_setup setup;
	struct rkp_spec spec;
	unsigned int valid = 0;
	u8 payload[24];

	rkp_payload_fill(payload, 0, sizeof(payload), rkp_payload(key + RKP_MESSAGE_STEP));
	add_bytes(payload, sizeof(payload));
	add("%u %u %llu", rkp_immediate(key, 5), rkp_marker(5), rkp_flood_key(key, 2, 1));
	rkp_record_init(&rkp_spec_record, &spec);
	spec.size = sizeof(u64);
	spec.qps = 2;
	for (u32 i = 0; i < 2 * RKP_NR_TESTS; i++) {
		struct rkp_spec_error why;

		spec.test = i / 2;
		spec.verify = i % 2;
		if (rkp_spec_validate(&spec, &why))
			continue;
		valid++;
		rkp_setup_init(&setup, &spec, 1, &(struct rkp_caps){});
		for (int area = 0; area < RKP_NR_AREAS; area++)
			add("%u %llu", i, (u64)setup.areas[area].bytes);
	}
	assert_true(valid >= RKP_NR_TESTS);
}

static void a_changed_message_needs_a_new_version(void **state)
{
	hash = 0xcbf29ce484222325ULL;
	add_messages();
	add_records();
	add_tables();
	add_data_path();
	assert_int_equal(ARRAY_SIZE(fingerprints), RKP_WIRE_VERSION + 1);
	if (hash != fingerprints[ARRAY_SIZE(fingerprints) - 1])
		fail_msg("The messages have changed. Raise RKP_WIRE_VERSION, unless %d is not yet "
			 "released, and give that version the fingerprint %#llx in " __FILE__,
			 RKP_WIRE_VERSION, hash);
}

static void an_unknown_key_is_refused_by_name(void **state)
{
	struct rkp_message message = { RKP_MSG_RUN, json_tokener_parse("{\"variant\":0}"), 0 };
	struct rkp_err err;

	assert_int_equal(rkp_message_check_keys(&message, &err), 0);
	rkp_json_put_u64(message.body, "rank", 1);
	assert_true(rkp_message_check_keys(&message, &err) < 0);
	assert_has(err.text, "a run message with the unknown key 'rank'");
	json_object_put(message.body);
}

static const unit_test tests[] = {
	cmocka_unit_test(a_changed_message_needs_a_new_version),
	cmocka_unit_test(an_unknown_key_is_refused_by_name),
};

TOPIC("protocol", tests)
