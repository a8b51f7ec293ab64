// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Parses the gates of --require, and applies them to a small document. */
#include "cli/cli.h"
#include "report/document.h"
#include "unit.h"

static const char results[] =
	"{\"results\":[{\"id\":0,\"test\":\"send_lat\",\"size\":8,\"variant\":\"verbs\","
	"\"bytes_per_s\":1,\"latency_ns\":{\"p99\":20000}},"
	"{\"id\":1,\"test\":\"write_bw\",\"size\":4096,\"variant\":\"kernel\","
	"\"bytes_per_s\":12.5e9}],"
	"\"comparisons\":[{\"result_id\":1,\"ratio\":0.9}]}";

static struct rkp_err err;

static double bound_of(const char *text)
{
	struct rkp_gate gate;

	assert_int_equal(rkp_parse_gate(text, &gate, &err), 0);
	return gate.bound;
}

static const char *refusal(const char *text)
{
	struct rkp_gate gate;

	assert_int_equal(rkp_parse_gate(text, &gate, &err), -EINVAL);
	assert_int_equal(err.outcome, RKP_USAGE);
	return err.text;
}

static enum rkp_outcome status_after(enum rkp_outcome before, const char *text)
{
	struct json_object *document = json_tokener_parse(results);
	struct rkp_gate gate;

	assert_int_equal(rkp_parse_gate(text, &gate, &err), 0);
	rkp_json_put_text(rkp_json_at(rkp_json_get(document, "results"), 0), "status",
			  rkp_status_names[before]);
	rkp_document_apply_gates(document, &gate, 1);
	rkp_document_conclude(document, &err);
	json_object_put(document);
	return err.outcome;
}

static bool is_met(const char *text)
{
	return status_after(RKP_OK, text) == RKP_OK;
}

static void a_bound_is_in_the_unit_of_the_document(void **state)
{
	assert_near(bound_of("bw>8Gb/s"), 1e9, 0);
	assert_near(bound_of("bw>8Gbps"), 1e9, 0);
	assert_near(bound_of("bw>8GB/s"), 8e9, 0);
	assert_near(bound_of("bw>8GiB/s"), 8589934592, 0);
	assert_near(bound_of("bw>8Mb/s"), 1e6, 0);
	assert_near(bound_of("bw>8MB/s"), 8e6, 0);
	assert_near(bound_of("p99<20us"), 20e3, 0);
	assert_near(bound_of(" send_lat : p99.9 <= 1.5 ms "), 1.5e6, 0);
	assert_near(bound_of("rate>2.5M"), 2.5e6, 0);
	assert_near(bound_of("lost<=0"), 0, 0);
}

static void a_malformed_gate_is_refused(void **state)
{
	char long_gate[200];

	assert_has(refusal("bw>8gb/s"), "Gb/s");
	assert_has(refusal("bw>8"), "GB/s");
	assert_has(refusal("p99<20"), "one of ns, us");
	assert_has(refusal("p99<20Gb/s"), "not a bound for p99");
	assert_has(refusal("p99"), "quotes");
	assert_has(refusal("p98<1us"), "not one of min, p50");
	assert_has(refusal("sned_lat:p99<1us"), "send_lat");
	assert_has(refusal("p99<"), "number");
	assert_has(refusal("p99<-1us"), "number");
	assert_has(refusal("ratio<nan"), "number");
	snprintf(long_gate, sizeof(long_gate), "p99<%0190dus", 1);
	refusal(long_gate);
}

static void only_or_equal_is_met_at_the_bound(void **state)
{
	assert_true(is_met("p99<=20us") && is_met("p99>=20us"));
	assert_false(is_met("p99<20us") || is_met("p99>20us"));
	assert_true(is_met("p99<20001ns") && is_met("p99>19999ns"));
	assert_false(is_met("p99<=19999ns") || is_met("p99>=20001ns"));
	assert_true(is_met("ratio>=0.9") && !is_met("ratio>0.9"));
}

static void bw_applies_only_to_bandwidth_tests(void **state)
{
	assert_true(is_met("bw>=100Gb/s") && is_met("bw>=12.5GB/s"));
	assert_false(is_met("bw>=100GB/s"));
	assert_has(err.text, "write_bw 4 KiB on kernel has 100 Gb/s");
	assert_lacks(err.text, "send_lat");
	assert_false(is_met("send_lat:bw>=100Gb/s"));
}

static void a_gate_that_applies_to_no_result_fails(void **state)
{
	assert_int_equal(status_after(RKP_OK, "read_lat:p99<1s"), RKP_FAILED);
	assert_has(err.text, "no result has that metric");
	assert_int_equal(status_after(RKP_ERROR, "read_lat:p99<1s"), RKP_ERROR);
}

static const unit_test tests[] = {
	cmocka_unit_test(a_bound_is_in_the_unit_of_the_document),
	cmocka_unit_test(a_malformed_gate_is_refused),
	cmocka_unit_test(only_or_equal_is_met_at_the_bound),
	cmocka_unit_test(bw_applies_only_to_bandwidth_tests),
	cmocka_unit_test(a_gate_that_applies_to_no_result_fails),
};

TOPIC("gates", tests)
