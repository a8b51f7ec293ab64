// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/rank.h"
#include "run/machine.h"
#include "backends/ports.h"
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

/* Whether a record is taken with @key set to the JSON @value, or left out for NULL. */
static bool takes(const struct rkp_record *record, const char *key, const char *value)
{
	void *object = malloc(record->size);
	struct json_object *json;
	bool taken;

	rkp_record_init(record, object);
	json = rkp_json_from_record(record, object);
	json_object_object_del(json, key);
	if (value)
		rkp_json_put(json, key, json_tokener_parse(value));
	taken = rkp_json_to_record(json, record, object);
	json_object_put(json);
	free(object);
	return taken;
}

static void a_field_must_be_there_and_in_range(void **state)
{
	static const char *const bad[] = { NULL,	 "null", "0",	  "8193", "-1",
					   "4294967297", "1.0",	 "\"1\"", "true", "[1]" };

	assert_true(takes(&rkp_spec_record, "qps", "8192"));
	assert_false(takes(&rkp_spec_record, "of_a_later_release", "{}"));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(takes(&rkp_spec_record, "qps", bad[i]));
	assert_false(takes(&rkp_spec_record, "seed", "4294967296"));
	assert_false(takes(&rkp_spec_record, "test", "\"no_such\""));
	assert_false(takes(&rkp_spec_record, "test", "1"));
	assert_false(takes(&rkp_spec_record, "verify", "2"));
	assert_false(takes(&rkp_counters_record, "sent", "-1"));
	assert_false(takes(&rkp_address_record, "gid", "\"192.0.2\""));
	assert_false(takes(&rkp_host_record, "name", "7"));
}

static const char *printable(const char *text, size_t size)
{
	static char copy[64];

	rkp_copy_printable(copy, size, text);
	return copy;
}

static void only_printable_text_is_kept(void **state)
{
	assert_string_equal(printable("n\u0153ud \u8282\u70b9", 64), "n\u0153ud \u8282\u70b9");
	assert_string_equal(printable("a\033[2J\r\n\t\177b", 64), "a?[2J????b");
	/* An 8-bit escape, a right-to-left override, and broken UTF-8. */
	assert_string_equal(printable("a\302\233b", 64), "a??b");
	assert_string_equal(printable((char[]){ 'a', '\342', '\200', '\256', 'b', 0 }, 64),
			    "a???b");
	assert_string_equal(printable("\377a\342\202", 64), "?a??");
}

static void text_is_cut_between_characters(void **state)
{
	assert_string_equal(printable("ab\u8282", 6), "ab\u8282");
	assert_string_equal(printable("ab\u8282", 5), "ab");
	assert_string_equal(printable("ab", 1), "");
}

static void a_problem_cannot_outgrow_its_text(void **state)
{
	struct rkp_err err;

	rkp_err_set(&err, RKP_ERROR, "%s", "\033");
	for (int i = 0; i < 3; i++)
		rkp_err_append(&err, "%5000s", "");
	assert_int_equal(err.text[0], '?');
	assert_int_equal(strlen(err.text), sizeof(err.text) - 1);
}

static void outcomes_have_their_exit_statuses(void **state)
{
	static const enum rkp_outcome outcomes[] = { RKP_OK, RKP_FAILED, RKP_USAGE, RKP_UNSUPPORTED,
						     RKP_ERROR };

	for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++)
		assert_int_equal(rkp_exit_status(outcomes[i]), i);
}

static void a_report_is_taken_whole_or_not_at_all(void **state)
{
	struct rkp_rank_result sent = { .err = { RKP_ERROR, "broke" }, .counters.sent = U64_MAX };
	struct json_object *json = over_the_wire(rkp_end_report_to_json(&sent));
	struct rkp_rank_result received = {}, untouched = {};

	assert_true(rkp_end_report_from_json(json, &received));
	assert_memory_equal(&received.err, &sent.err, sizeof(sent.err));
	assert_int_equal(received.counters.sent, U64_MAX);
	rkp_port_counters_release(&received.port_counters);

	json_object_object_del(rkp_json_get(json, "counters"), "lost");
	assert_false(rkp_end_report_from_json(json, &untouched));
	assert_int_equal(untouched.err.outcome, RKP_OK);
	json_object_put(json);
}

static void a_peers_port_counters_are_bounded(void **state)
{
	struct rkp_rank_result end = {};
	struct json_object *json = rkp_end_report_to_json(&end);
	struct json_object *sent =
		rkp_json_put(json, "port_counters",
			     json_tokener_parse("{\"a\\u001b\":1, \"text\":\"x\", \"minus\":-1}"));
	char name[16];

	for (int i = 0; i < 1000; i++) {
		snprintf(name, sizeof(name), "c%d", i);
		rkp_json_put_u64(sent, name, 1);
	}
	assert_true(rkp_end_report_from_json(json, &end));
	assert_int_equal(end.port_counters.count, 256);
	assert_int_equal(rkp_port_counters_get(&end.port_counters, "a?"), 1);
	assert_string_equal(end.port_counters.items[1].name, "c0");
	rkp_port_counters_release(&end.port_counters);
	json_object_put(json);
}

static const unit_test tests[] = {
	cmocka_unit_test(every_record_survives_the_wire),
	cmocka_unit_test(a_field_must_be_there_and_in_range),
	cmocka_unit_test(only_printable_text_is_kept),
	cmocka_unit_test(text_is_cut_between_characters),
	cmocka_unit_test(a_problem_cannot_outgrow_its_text),
	cmocka_unit_test(outcomes_have_their_exit_statuses),
	cmocka_unit_test(a_report_is_taken_whole_or_not_at_all),
	cmocka_unit_test(a_peers_port_counters_are_bounded),
};

TOPIC("json", tests)
