// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From made-up runs to the JSON document, and the table and CSV that come from it. */
#include <json-c/json_pointer.h>

#include "report/print.h"
#include "unit.h"

#define MAX_ROUNDS 4
#define HOUR_NS (3600 * NSEC_PER_SEC)

static struct json_object *document;
static struct rkp_result results[4];
static unsigned int nr_results;
static char *output;

static int set_up(void **state)
{
	document = rkp_document_create((char *[]){ "rdmakperf", "run", NULL });
	rkp_json_append(rkp_json_get(document, "hosts"), json_tokener_parse("{\"name\":\"a\"}"));
	return 0;
}

static int tear_down(void **state)
{
	while (nr_results)
		rkp_result_release(&results[--nr_results]);
	json_object_put(document);
	return 0;
}

static struct rkp_result *new_result(const char *variant, u32 test, u32 size)
{
	struct rkp_result *result = &results[nr_results++];
	struct rkp_spec spec;

	rkp_record_init(&rkp_spec_record, &spec);
	spec.test = test;
	spec.size = size;
	rkp_result_init(result, variant, &spec, MAX_ROUNDS,
			json_tokener_parse("[{\"rank\":0,\"device\":\"rxe0\"},"
					   "{\"rank\":1,\"device\":\"rxe1\"}]"));
	return result;
}

static void add_stream(struct rkp_result *result, u64 messages, u64 elapsed_ns)
{
	struct rkp_run run = { .heard = true };

	run.ends[0].counters =
		(struct rkp_counters){ .messages = messages, .elapsed_ns = elapsed_ns };
	rkp_result_add(result, &run);
}

/* A hundred round trips, of 1 to 100 times @step_ns. */
static void add_samples(struct rkp_result *result, u64 step_ns)
{
	struct rkp_run run = { .heard = true, .histogram = calloc(1, sizeof(*run.histogram)) };
	struct rkp_counters *counters = &run.ends[0].counters;

	while (counters->messages < 100)
		rkp_histogram_add(run.histogram, counters, ++counters->messages * step_ns);
	counters->elapsed_ns = counters->sum_ns;
	rkp_result_add(result, &run);
	free(run.histogram);
}

static void add_problem(struct rkp_result *result, enum rkp_outcome outcome, const char *reason)
{
	struct rkp_run run = { .heard = true };

	run.ends[0].counters = (struct rkp_counters){ .messages = 5, .elapsed_ns = NSEC_PER_SEC };
	rkp_problem(&run.problem, outcome, "%s", reason);
	rkp_result_add(result, &run);
}

static void file_results(bool compares)
{
	for (int i = 0; i <= compares; i++)
		rkp_json_append(rkp_json_get(document, "variants"),
				rkp_json_text(results[i].variant));
	for (unsigned int i = 0; i < nr_results; i++) {
		rkp_document_add_result(document, &results[i]);
		if (compares && i % 2)
			rkp_compare(document, results[i - 1].id, results[i].id, true);
	}
}

static struct json_object *at(const char *pointer)
{
	struct json_object *value;

	return json_pointer_get(document, pointer, &value) ? NULL : value;
}

static double number_at(const char *pointer)
{
	return at(pointer) ? json_object_get_double(at(pointer)) : NAN;
}

static const char *text_at(const char *pointer)
{
	return json_object_get_string(at(pointer)) ?: "";
}

static const char *printed(void (*print)(struct json_object *document, FILE *out))
{
	size_t size;
	FILE *out;

	free(output);
	out = open_memstream(&output, &size);
	print(document, out);
	fclose(out);
	return output;
}

/* With one space for each run of them. */
static const char *table(void)
{
	const char *from = printed(rkp_print_table);
	char *to = output;

	for (; *from; from++)
		if (*from != ' ' || (from[1] != ' ' && from[1] != '\n'))
			*to++ = *from;
	*to = '\0';
	return output;
}

/* Reads as RFC 4180 does, and returns the character that ended the field. */
static char read_field(const char **text, char *field)
{
	bool quoted = false;

	for (; **text && (quoted || !strchr(",\n", **text)); ++*text) {
		if (**text != '"')
			*field++ = **text;
		else if (quoted && (*text)[1] == '"')
			*field++ = *++*text;
		else
			quoted = !quoted;
	}
	*field = '\0';
	assert_true(**text);
	return *(*text)++;
}

/* Also checks that each result has one row, as wide as the headings. */
static const char *cell(unsigned int id, const char *heading)
{
	static char field[4096], found[sizeof(field)];
	const char *text = printed(rkp_print_csv);
	int width = 0, wanted = -1;

	for (char end = ','; end == ','; width++) {
		end = read_field(&text, field);
		wanted = strcmp(field, heading) ? wanted : width;
	}
	assert_true(wanted >= 0);
	for (unsigned int row = 0; row < nr_results; row++)
		for (int column = 0; column < width; column++)
			assert_int_equal(read_field(&text,
						    row == id && column == wanted ? found : field),
					 column == width - 1 ? '\n' : ',');
	assert_string_equal(text, "");
	return found;
}

static void a_ping_pong_is_halved_and_a_read_is_not(void **state)
{
	add_samples(new_result("kernel", RDMAKPERF_TEST_SEND_LAT, 8), 2);
	add_samples(new_result("kernel", RDMAKPERF_TEST_READ_LAT, 8), 2);
	file_results(false);
	assert_string_equal(text_at("/results/0/latency_kind"), "half_round_trip");
	assert_near(number_at("/results/0/latency_ns/p99"), 99, 0);
	assert_near(number_at("/results/0/latency_ns/stdev"), sqrt(9999 / 12.0), ROUNDING);
	assert_near(number_at("/results/0/histogram/99/0"), 100, 0);
	assert_near(number_at("/results/0/rounds/0/p50_ns"), 50, 0);
	assert_string_equal(text_at("/results/1/latency_kind"), "round_trip");
	assert_near(number_at("/results/1/latency_ns/p99"), 198, 0);
}

static void rounds_pool_their_samples(void **state)
{
	struct rkp_result *result = new_result("kernel", RDMAKPERF_TEST_READ_LAT, 8);

	add_samples(result, 3 * NSEC_PER_SEC);
	add_samples(result, NSEC_PER_SEC);
	file_results(false);
	assert_near(number_at("/results/0/messages"), 200, 0);
	assert_near(number_at("/results/0/latency_ns/min"), 1e9, 0);
	assert_near(number_at("/results/0/latency_ns/p50"), 75e9, 0.002);
	assert_near(number_at("/results/0/latency_ns/max"), 300e9, 0);
	assert_near(number_at("/results/0/latency_ns/mean"), 101e9, 0);
	assert_near(number_at("/results/0/latency_ns/stdev"), 1e9 * sqrt(6716.5), ROUNDING);
}

static void the_table_and_the_csv_agree_with_the_document(void **state)
{
	static const char *const same[][2] = {
		{ "test", "/results/0/test" },
		{ "size", "/results/0/size" },
		{ "status", "/results/0/status" },
		{ "messages", "/results/0/messages" },
		{ "seconds", "/results/0/seconds" },
		{ "messages_per_s", "/results/0/messages_per_s" },
		{ "bytes_per_s", "/results/0/bytes_per_s" },
		{ "min_ns", "/results/0/latency_ns/min" },
		{ "p50_ns", "/results/0/latency_ns/p50" },
		{ "p90_ns", "/results/0/latency_ns/p90" },
		{ "p99_ns", "/results/0/latency_ns/p99" },
		{ "p999_ns", "/results/0/latency_ns/p999" },
		{ "max_ns", "/results/0/latency_ns/max" },
		{ "mean_ns", "/results/0/latency_ns/mean" },
		{ "stdev_ns", "/results/0/latency_ns/stdev" },
		{ "server_device", "/results/0/endpoints/1/device" },
	};

	add_samples(new_result("kernel", RDMAKPERF_TEST_SEND_LAT, 8), 2);
	add_stream(new_result("kernel", RDMAKPERF_TEST_WRITE_BW, 4096), 1000000, 2 * NSEC_PER_SEC);
	file_results(false);
	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		assert_non_null(at(same[i][1]));
		assert_string_equal(cell(0, same[i][0]), text_at(same[i][1]));
	}
	assert_near(number_at("/results/1/bytes_per_s"), 2048e6, 0);
	assert_has(table(), "\nsend_lat 8 B 100 1.00 ns 50.0 ns 90.0 ns 99.0 ns 100 ns 100 ns "
			    "50.5 ns 28.9 ns\n");
	assert_has(table(), "\nwrite_bw 4 KiB 1000000 2.00 s 16.4 Gb/s 500 k/s - - -\n");
}

static void a_comparison_is_the_same_everywhere(void **state)
{
	struct rkp_result *verbs = new_result("verbs", RDMAKPERF_TEST_SEND_LAT, 8);
	struct rkp_result *kernel = new_result("kernel", RDMAKPERF_TEST_SEND_LAT, 8);
	struct rkp_result *fast = new_result("verbs", RDMAKPERF_TEST_SEND_BW, 1000);
	struct rkp_result *slow = new_result("kernel", RDMAKPERF_TEST_SEND_BW, 1000);

	/* The rounds drift, but both variants alike. */
	for (u64 round = 1; round <= 3; round++) {
		add_samples(verbs, 2 * round);
		add_samples(kernel, round);
		add_stream(fast, 1000 * round, NSEC_PER_SEC);
		add_stream(slow, 500 * round, NSEC_PER_SEC);
	}
	file_results(true);
	assert_near(number_at("/comparisons/1/ratio"), 0.5, ROUNDING);
	assert_near(number_at("/comparisons/1/baseline_id"), 2, 0);
	assert_string_equal(cell(1, "verdict"), "better");
	assert_string_equal(cell(2, "verdict"), "");
	assert_string_equal(cell(3, "verdict"), "worse");
	assert_string_equal(cell(3, "ci95_high"), text_at("/comparisons/1/ci95/1"));
	assert_has(table(), " 0.50 0.50 to 0.50 better\n");
	assert_has(table(), "\nsend_bw 1000 B 16.0 Mb/s 8.00 Mb/s 0.50 0.50 to 0.50 worse\n");
}

static void one_round_gives_no_interval_and_a_failure_no_ratio(void **state)
{
	add_stream(new_result("verbs", RDMAKPERF_TEST_SEND_BW, 8), 1000, NSEC_PER_SEC);
	add_stream(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), 9000, NSEC_PER_SEC);
	add_stream(new_result("verbs", RDMAKPERF_TEST_READ_BW, 8), 1000, NSEC_PER_SEC);
	add_stream(new_result("kernel", RDMAKPERF_TEST_READ_BW, 8), 1000, NSEC_PER_SEC);
	add_problem(&results[3], RKP_ERROR, "broke");
	file_results(true);
	assert_int_equal(rkp_json_length(at("/comparisons")), 1);
	assert_null(at("/comparisons/0/ci95"));
	assert_has(table(), " 9.00 - unclear\n");
	assert_has(table(), "\nread_bw 8 B 64.0 kb/s error - - -\n");
}

static void fifty_seven_hours_at_400_gb_do_not_overflow(void **state)
{
	static const u32 sizes[] = { 1, 64, SZ_64K, SZ_1G };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		add_stream(new_result("kernel", RDMAKPERF_TEST_WRITE_BW, sizes[i]),
			   50000000000ULL * 57 * 3600 / sizes[i], 57 * HOUR_NS);
	file_results(false);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		assert_near(strtod(cell(i, "bytes_per_s"), NULL), 50e9, 0.000001);
		assert_near(strtod(cell(i, "messages_per_s"), NULL), 50e9 / sizes[i], 0.000001);
	}
	assert_string_equal(cell(0, "messages"), "10260000000000000");
	assert_has(table(), " 160312500000000 205200 s 400 Gb/s 781 M/s - - -\n");
}

static void lost_messages_do_not_count(void **state)
{
	struct rkp_result *result = new_result("kernel", RDMAKPERF_TEST_SEND_BW, 100);
	struct rkp_run run = { .ends = { { .counters = { .messages = 1000, .elapsed_ns = 1e9 } },
					 { .counters = { .lost = 250 } } } };

	result->spec.connection = RDMAKPERF_TRANSPORT_UD;
	rkp_result_add(result, &run);
	file_results(false);
	assert_near(number_at("/results/0/bytes_per_s"), 75000, 0);
	assert_near(number_at("/results/0/endpoints/0/messages"), 750, 0);
	assert_has(table(), "250 of 1000 messages were lost");
	run.ends[1].counters.lost = 1001;
	assert_int_equal(rkp_run_delivered(&run), 0);
}

static void what_was_not_measured_is_not_zero(void **state)
{
	add_problem(new_result("kernel", RDMAKPERF_TEST_SEND_LAT, 8), RKP_UNSUPPORTED, "no");
	add_stream(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), 1000, NSEC_PER_SEC);
	add_problem(&results[1], RKP_FAILED, "wrong data");
	add_stream(new_result("kernel", RDMAKPERF_TEST_READ_BW, 8), 1, 0);
	add_problem(new_result("kernel", RDMAKPERF_TEST_WRITE_BW, 8), RKP_INTERRUPTED, "stop");
	file_results(false);

	for (unsigned int id = 0; id < 3; id++) {
		assert_string_equal(cell(id, "bytes_per_s"), "");
		assert_string_equal(cell(id, "p50_ns"), "");
		assert_string_equal(cell(id, "lost"), "");
	}
	assert_null(at("/results/0/messages"));
	assert_null(at("/results/0/checked"));
	assert_near(number_at("/results/1/checked/errors"), 1, 0);
	assert_near(number_at("/results/3/messages_per_s"), 5, 0);
	assert_has(printed(rkp_print_json), "\"bytes_per_s\": null");
	assert_has(table(), "\nsend_lat 8 B unsupported\n");
	assert_has(table(), "\nsend_bw 8 B failed\n");
	assert_has(table(), "write_bw 8 B on kernel: cut short");
}

static void a_peers_formula_stays_text(void **state)
{
	static const char *const reasons[][2] = {
		{ "=1+1", "'=1+1" },
		{ " @SUM(A1,\"x\")", "' @SUM(A1,\"x\")" },
		{ "-2;+3", "'-2;+3" },
		{ "+a\n=b\r\t", "'+a?=b??" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		add_problem(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), RKP_ERROR,
			    reasons[i][0]);
	file_results(false);
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		assert_string_equal(cell(i, "reason"), reasons[i][1]);
	assert_has(printed(rkp_print_csv), "\"'-2;+3\"");
	assert_string_equal(text_at("/results/0/reason"), "=1+1");
}

static void a_peers_escape_never_reaches_the_terminal(void **state)
{
	struct rkp_run run = { .ends[0].counters = { .messages = 1, .elapsed_ns = 1 } };

	run.ends[1].port_counters = json_tokener_parse("{\"rnr_\\u001b[2J\":3, \"sent\":9}");
	rkp_result_add(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), &run);
	rkp_run_release(&run);
	rkp_json_put_text(at("/hosts/0"), "name", "a\033]0;x\a");
	file_results(false);
	assert_has(table(), "Client: a?]0;x?,");
	assert_has(table(), "at the server's port: rnr_?[2J +3\n");
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static const unit_test tests[] = {
	CASE(a_ping_pong_is_halved_and_a_read_is_not),
	CASE(rounds_pool_their_samples),
	CASE(the_table_and_the_csv_agree_with_the_document),
	CASE(a_comparison_is_the_same_everywhere),
	CASE(one_round_gives_no_interval_and_a_failure_no_ratio),
	CASE(fifty_seven_hours_at_400_gb_do_not_overflow),
	CASE(lost_messages_do_not_count),
	CASE(what_was_not_measured_is_not_zero),
	CASE(a_peers_formula_stays_text),
	CASE(a_peers_escape_never_reaches_the_terminal),
};

TOPIC("document", tests)
