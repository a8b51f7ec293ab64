// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each test changes a document that has nothing to warn of. */
#include <json-c/json_pointer.h>

#include "engine/spec/spec.h"
#include "report/document.h"
#include "unit.h"

#define CLIENT "/results/0/endpoints/0"
#define SERVER "/results/0/endpoints/1"

static const char clean[] =
	"{\"hosts\":[{\"name\":\"a\",\"governor\":\"performance\",\"clock_source\":\"tsc\"},"
	"{\"name\":\"b\",\"governor\":\"\",\"clock_source\":\"hpet\"}],"
	"\"results\":[{\"test\":\"send_lat\",\"backend\":\"kernel\",\"messages\":1000,"
	"\"messages_per_s\":1000,"
	"\"endpoints\":[{\"host\":0,\"cpus\":[3],\"clock_ns\":20},"
	"{\"host\":0,\"cpus\":[2],\"polls\":true,\"clock_ns\":20}]}]}";

static struct json_object *document;

static int set_up(void **state)
{
	struct rkp_spec spec;

	rkp_record_init(&rkp_spec_record, &spec);
	document = json_tokener_parse(clean);
	rkp_json_put(rkp_json_at(rkp_json_get(document, "results"), 0), "spec",
		     rkp_json_from_record(&rkp_spec_record, &spec));
	return !document;
}

static int tear_down(void **state)
{
	json_object_put(document);
	return 0;
}

static void set(const char *pointer, const char *json)
{
	assert_int_equal(json_pointer_set(&document, pointer, json_tokener_parse(json)), 0);
}

/* Returns the only warning, or "" if there is none. */
static const char *warning(void)
{
	struct json_object *warnings = rkp_json_put(document, "warnings", rkp_json_array());

	rkp_document_add_warnings(document, false);
	assert_true(rkp_json_length(warnings) <= 1);
	return json_object_get_string(rkp_json_at(warnings, 0)) ?: "";
}

static void a_slow_clock_is_named(void **state)
{
	set(SERVER "/host", "1");
	set(SERVER "/clock_ns", "500");
	assert_string_equal(warning(), "");
	set(SERVER "/clock_ns", "501");
	assert_has(warning(), "the clock of b (hpet)");
	set("/results/0/messages", "null");
	assert_string_equal(warning(), "");
}

static void a_governor_is_named_once_for_both_ends(void **state)
{
	assert_string_equal(warning(), "");
	set("/hosts/0/governor", "\"powersave\"");
	assert_has(warning(), "governor of a is 'powersave'");
	set("/warnings", "[]");
	rkp_document_add_warnings(document, true);
	assert_int_equal(rkp_json_length(rkp_json_get(document, "warnings")), 0);
}

static void two_threads_must_not_spin_on_one_cpu(void **state)
{
	set(SERVER "/cpus", "[3]");
	assert_has(warning(), "two threads spin on CPU 3 of a");
	set("/results/0/spec/poll", "\"yield\"");
	assert_string_equal(warning(), "");
	set("/results/0/spec/poll", "\"spin\"");
	set(SERVER "/host", "1");
	assert_string_equal(warning(), "");
	set(CLIENT "/cpus", "[4,5]");
	set(SERVER "/cpus", "[5,5]");
	assert_has(warning(), "two threads spin on CPU 5 of b");
}

static void a_target_that_sleeps_may_share_a_cpu(void **state)
{
	set(SERVER "/cpus", "[3]");
	set(SERVER "/polls", "false");
	assert_string_equal(warning(), "");
	set(SERVER "/polls", "true");
	assert_has(warning(), "two threads spin");
}

static void falling_behind_the_rate_is_reported(void **state)
{
	set("/results/0/spec/rate", "1010");
	assert_string_equal(warning(), "");
	set("/results/0/spec/rate", "1100");
	assert_has(warning(), "send_lat fell behind --rate");
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static const unit_test tests[] = {
	CASE(a_slow_clock_is_named),
	CASE(a_governor_is_named_once_for_both_ends),
	CASE(two_threads_must_not_spin_on_one_cpu),
	CASE(a_target_that_sleeps_may_share_a_cpu),
	CASE(falling_behind_the_rate_is_reported),
};

TOPIC("warnings", tests)
