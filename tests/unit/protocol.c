// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Two builds that speak the same version must mean the same by every message. */
#include "engine/spec/setup.h"
#include "engine/verify/payload.h"
#include "engine/spec/peers.h"
#include "run/rank.h"
#include "unit.h"

/* There is one for each version. Once a version is released, its line never changes. */
static const u64 fingerprints[] = {
	[2] = 0xab3ed80b4b60cf73,
};

static u64 hash;

/* This is FNV-1a, over text so that byte order does not matter. */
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

/* The encoding of an empty message shows its number, and the names and types of its keys. */
static void add_messages(void)
{
	struct rkp_wire_buf frame = {};

	for (int type = 0; type < RKP_NR_MESSAGE_TYPES; type++) {
		struct rkp_message message;

		memset(&message, 0, sizeof(message));
		message.type = type;
		if (type == RKP_MSG_PORTS)
			message.ports.backend = rkp_backends[0];
		else if (type == RKP_MSG_QUERY)
			message.query.backend = rkp_backends[0];
		else if (type == RKP_MSG_BYE)
			message.bye.outcome = RKP_ERROR;
		else if (type == RKP_MSG_NOTE)
			message.note = "{}";
		rkp_wire_encode(&frame, &message);
	}
	add_bytes(frame.bytes, frame.length);
	free(frame.bytes);
	for (int status = 0; status < RKP_NR_STATUSES; status++)
		add("%s", rkp_status_names[status]);
	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		add("%s", rkp_backends[i]->name);
}

static void add_records(void)
{
	static const struct rkp_record *const records[] = {
		&rkp_spec_record, &rkp_caps_record,  &rkp_counters_record, &rkp_error_record,
		&rkp_port_record, &rkp_host_record,  &rkp_address_record,  &rkp_region_record,
		&rkp_pair_record, &rkp_costs_record, &rkp_driver_record,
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

/* Adds the remote table of rank 1 of a flood, made from local tables whose bytes count up. */
static void add_remote_table(const struct rkp_spec *spec, enum rdmakperf_state state)
{
	struct rkp_wire_buf local[3] = {}, remote = {};

	for (size_t rank = 0; rank < ARRAY_SIZE(local); rank++)
		for (size_t i = 0; i < 4096; i++)
			rkp_wire_put_number(&local[rank], i + 85 * rank, 1);
	rkp_remote_table_build(spec, state, 1, local, &remote);
	add_bytes(remote.bytes, remote.length);
	free(remote.bytes);
	for (size_t rank = 0; rank < ARRAY_SIZE(local); rank++)
		free(local[rank].bytes);
}

static void add_tables(void)
{
	const struct rkp_spec spec = { .test = RDMAKPERF_TEST_FLOOD_PUT,
				       .ranks = 3,
				       .lanes = 2,
				       .qps = 2 };
	struct rkp_wire_buf number = {};

	rkp_wire_put_number(&number, 0x01020304, sizeof(u32));
	add_bytes(number.bytes, number.length);
	free(number.bytes);
	add_remote_table(&spec, RDMAKPERF_STATE_OPEN);
	add_remote_table(&spec, RDMAKPERF_STATE_READY);
	add_remote_table(&spec, RDMAKPERF_STATE_SENT);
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

static const unit_test tests[] = {
	cmocka_unit_test(a_changed_message_needs_a_new_version),
};

TOPIC("protocol", tests)
