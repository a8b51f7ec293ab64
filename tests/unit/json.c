// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Records and reports as JSON: round trips, and rejection of bad values. */
#include "backends/ports.h"
#include "report/result.h"
#include "unit.h"

static const struct rkp_record *const records[] = {
	&rkp_spec_record,    &rkp_place_record,	 &rkp_caps_record,
	&rkp_address_record, &rkp_region_record, &rkp_counters_record,
	&rkp_error_record,   &rkp_port_record,	 &rkp_host_record,
};

static void fill_field(struct random *random, const struct rkp_field *field, void *object)
{
	u64 most = rkp_field_max(field), value = random_bits(random, 64);
	u8 *member = object + field->offset;

	if (field->kind == RKP_NAME) {
		for (u64 i = random_below(random, field->width); i--;)
			member[i] = ' ' + random_below(random, '~' - ' ' + 1);
	} else if (field->kind == RKP_ADDRESS) {
		for (int i = 0; i < field->width; i++)
			member[i] = one_in(random, 2) ? 0 : random_u64(random);
	} else {
		rkp_field_set(field, object,
			      one_in(random, 4) ? most : min(max(value, field->min), most));
	}
}

static struct json_object *over_the_wire(struct json_object *json)
{
	struct json_object *copy = json_tokener_parse(json_object_to_json_string(json));

	json_object_put(json);
	return copy;
}

static void every_record_survives_the_wire(void **state)
{
	struct random random = random_seeded(2);

	for (int i = 0; i < 1000; i++) {
		const struct rkp_record *record = records[i % ARRAY_SIZE(records)];
		void *sent = calloc(1, record->size), *received = malloc(record->size);
		const struct rkp_field *field;
		struct json_object *json;

		rkp_for_each_field(field, record)
			fill_field(&random, field, sent);
		json = over_the_wire(rkp_json_from_record(record, sent));
		assert_true(rkp_json_to_record(json, record, received));
		assert_memory_equal(sent, received, record->size);
		json_object_put(json);
		free(received);
		free(sent);
	}
}

/* Returns true if a record parses with @key set to the JSON @value, or removed for NULL. */
static bool parses(const struct rkp_record *record, const char *key, const char *value)
{
	void *object = malloc(record->size);
	struct json_object *json;
	bool parsed;

	rkp_record_init(record, object);
	json = rkp_json_from_record(record, object);
	json_object_object_del(json, key);
	if (value)
		rkp_json_put(json, key, json_tokener_parse(value));
	parsed = rkp_json_to_record(json, record, object);
	json_object_put(json);
	free(object);
	return parsed;
}

static void a_field_must_be_there_and_in_range(void **state)
{
	static const char *const bad[] = { NULL,	 "null", "0",	  "8193", "-1",
					   "4294967297", "1.0",	 "\"1\"", "true", "[1]" };

	assert_true(parses(&rkp_spec_record, "qps", "8192"));
	assert_false(parses(&rkp_spec_record, "of_a_later_release", "{}"));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(parses(&rkp_spec_record, "qps", bad[i]));
	assert_false(parses(&rkp_spec_record, "seed", "4294967296"));
	assert_false(parses(&rkp_spec_record, "test", "\"no_such\""));
	assert_false(parses(&rkp_spec_record, "test", "1"));
	assert_false(parses(&rkp_spec_record, "verify", "2"));
	assert_false(parses(&rkp_counters_record, "sent", "-1"));
	assert_false(parses(&rkp_address_record, "gid", "\"192.0.2\""));
	assert_false(parses(&rkp_host_record, "name", "7"));
}

static const unit_test tests[] = {
	cmocka_unit_test(every_record_survives_the_wire),
	cmocka_unit_test(a_field_must_be_there_and_in_range),
};

TOPIC("json", tests)
