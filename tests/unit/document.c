// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turns made-up runs into a document, and checks the table and the CSV that are printed from it. */
#include <json-c/json_pointer.h>

#include "cli/cli.h"
#include "report/document.h"
#include "unit.h"

#define MAX_ROUNDS 4
#define HOUR_NS (3600 * NSEC_PER_SEC)

static struct rkp_report report;
static struct json_object *document;
static struct rkp_result results[4];
static unsigned int nr_results;
static char *output;

static int set_up(void **state)
{
	document = rkp_document_create((char *[]){ "rdmakperf", "run", NULL });
	report.doc = document;
	rkp_report_add_host(&report, &(struct rkp_host){ .name = "a" });
	return 0;
}

static int tear_down(void **state)
{
	while (nr_results)
		rkp_result_release(&results[--nr_results]);
	json_object_put(document);
	return 0;
}

/* Rank N runs on the device rxeN. */
static struct rkp_result *new_result_of(u32 nr_ranks, const char *backend, u32 test, u32 size)
{
	struct rkp_result *result = &results[nr_results++];
	struct rkp_spec spec;

	rkp_record_init(&rkp_spec_record, &spec);
	spec.test = test;
	spec.size = size;
	spec.ranks = nr_ranks;
	*result = (struct rkp_result){
		.spec = spec,
		.backend = backend,
		.info = calloc(nr_ranks, sizeof(*result->info)),
		.planned_rounds = MAX_ROUNDS,
	};
	for (u32 rank = 0; rank < nr_ranks; rank++) {
		struct rkp_rank_info *info = &result->info[rank];

		snprintf(info->port.device, sizeof(info->port.device), "rxe%u", rank);
		info->backend = backend;
		info->has_valid_spec = true;
	}
	rkp_result_init(result);
	return result;
}

static struct rkp_result *new_result(const char *backend, u32 test, u32 size)
{
	return new_result_of(2, backend, test, size);
}

static struct rkp_run new_run(const struct rkp_result *result, u64 messages, u64 elapsed_ns)
{
	static struct rkp_histogram empty;
	struct rkp_run run;

	rkp_run_init(&run, &result->spec);
	run.histogram = &empty;
	for (u32 rank = 0; rank < run.nr_ranks; rank++)
		run.ranks[rank].received = true;
	run.ranks[0].counters =
		(struct rkp_counters){ .messages = messages, .elapsed_ns = elapsed_ns };
	return run;
}

static void add_run(struct rkp_result *result, struct rkp_run *run)
{
	rkp_result_add_run(result, run);
	rkp_run_release(run);
}

static void add_messages(struct rkp_result *result, u64 messages, u64 elapsed_ns)
{
	struct rkp_run run = new_run(result, messages, elapsed_ns);

	add_run(result, &run);
}

/* Adds a hundred round trips, of 1 to 100 times @step_ns. */
static void add_samples(struct rkp_result *result, u64 step_ns)
{
	struct rkp_run run = new_run(result, 0, 0);
	struct rkp_counters *counters = &run.ranks[0].counters;

	run.histogram = calloc(1, sizeof(*run.histogram));
	while (counters->messages < 100)
		rkp_histogram_add(run.histogram, counters, ++counters->messages * step_ns);
	counters->elapsed_ns = counters->sum_ns;
	add_run(result, &run);
	free(run.histogram);
}

static void add_failure(struct rkp_result *result, enum rkp_outcome outcome, const char *reason)
{
	struct rkp_run run = new_run(result, 5, NSEC_PER_SEC);

	rkp_err_set(&run.err, outcome, "%s", reason);
	add_run(result, &run);
}

/* Each rank sends 1000 messages to each: in 1 s, to itself in 1 ms, and to @slow in 4 s. */
static void add_flood(u32 ranks, u32 slow)
{
	struct rkp_result *result = new_result_of(ranks, "kernel", RDMAKPERF_TEST_FLOOD_PUT, 1000);
	struct rkp_run run = new_run(result, 0, 0);

	for (u32 i = 0; i < ranks * ranks; i++) {
		struct rkp_counters *counters = &run.ranks[i / ranks].counters;
		u64 ns = i % ranks == slow ? 4 * NSEC_PER_SEC : NSEC_PER_SEC;

		run.matrix[i] =
			(struct rkp_cell){ 1000, i / ranks == i % ranks ? NSEC_PER_MSEC : ns };
		counters->messages += 1000;
		counters->elapsed_ns = max(counters->elapsed_ns, run.matrix[i].elapsed_ns);
	}
	add_run(result, &run);
}

/* With @compares, every second result has the one before it as its baseline. */
static void report_results(bool compares)
{
	rkp_report_add_variant(&report, results[0].backend, results[0].varied);
	if (compares)
		rkp_report_add_variant(&report, results[1].backend, results[1].varied);
	for (unsigned int i = 1; compares && i < nr_results; i += 2)
		results[i].baseline = &results[i - 1];
	rkp_report_add_results(&report, results, nr_results);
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

static const char *printed(rkp_print_fn *print)
{
	free(output);
	output = rkp_print_to_string(print, document);
	return output;
}

/* Returns the table, with each run of spaces squeezed to one. */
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

/* Returns a cell of the CSV, and checks that each result has one row as wide as the headings. */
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

static bool meets(const char *text)
{
	struct rkp_err err;
	struct rkp_gate gate;

	assert_int_equal(rkp_parse_gate(text, &gate, &err), 0);
	rkp_document_apply_gates(document, &gate, 1);
	return !strcmp(text_at("/requirements/0/status"), "ok");
}

static void a_ping_pong_is_halved_and_a_read_is_not(void **state)
{
	add_samples(new_result("kernel", RDMAKPERF_TEST_SEND_LAT, 8), 2);
	add_samples(new_result("kernel", RDMAKPERF_TEST_READ_LAT, 8), 2);
	report_results(false);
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
	report_results(false);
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
	add_messages(new_result("kernel", RDMAKPERF_TEST_WRITE_BW, 4096), 1000000,
		     2 * NSEC_PER_SEC);
	report_results(false);
	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		assert_non_null(at(same[i][1]));
		assert_string_equal(cell(0, same[i][0]), text_at(same[i][1]));
	}
	assert_near(number_at("/results/1/bytes_per_s"), 2048e6, 0);
	assert_string_equal(cell(0, "too_few_samples"), "p999");
	assert_has(table(), "\nsend_lat 8 B 100 1.00 ns 50.0 ns 90.0 ns 99.0 ns too few 100 ns "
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
		add_messages(fast, 1000 * round, NSEC_PER_SEC);
		add_messages(slow, 500 * round, NSEC_PER_SEC);
	}
	report_results(true);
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
	add_messages(new_result("verbs", RDMAKPERF_TEST_SEND_BW, 8), 1000, NSEC_PER_SEC);
	add_messages(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), 9000, NSEC_PER_SEC);
	add_messages(new_result("verbs", RDMAKPERF_TEST_READ_BW, 8), 1000, NSEC_PER_SEC);
	add_messages(new_result("kernel", RDMAKPERF_TEST_READ_BW, 8), 1000, NSEC_PER_SEC);
	add_failure(&results[3], RKP_ERROR, "broke");
	report_results(true);
	assert_int_equal(rkp_json_length(at("/comparisons")), 1);
	assert_null(at("/comparisons/0/ci95"));
	assert_has(table(), " 9.00 - unclear\n");
	assert_has(table(), "\nread_bw 8 B 64.0 kb/s error - - -\n");
}

static void fifty_seven_hours_at_400_gb_do_not_overflow(void **state)
{
	static const u32 sizes[] = { 1, 64, SZ_64K, SZ_1G };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		add_messages(new_result("kernel", RDMAKPERF_TEST_WRITE_BW, sizes[i]),
			     50000000000ULL * 57 * 3600 / sizes[i], 57 * HOUR_NS);
	report_results(false);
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
	struct rkp_run run = new_run(result, 1000, NSEC_PER_SEC);

	run.ranks[1].counters.lost = 250;
	result->spec.conn.connection = RDMAKPERF_TRANSPORT_UD;
	rkp_result_add_run(result, &run);
	report_results(false);
	assert_near(number_at("/results/0/bytes_per_s"), 75000, 0);
	assert_near(number_at("/results/0/endpoints/0/messages"), 750, 0);
	assert_has(table(), "250 of 1000 messages were lost");
	run.ranks[1].counters.lost = 1001;
	assert_int_equal(rkp_run_delivered(&run), 0);
	rkp_run_release(&run);
}

static void what_was_not_measured_is_not_zero(void **state)
{
	add_failure(new_result("kernel", RDMAKPERF_TEST_SEND_LAT, 8), RKP_UNSUPPORTED, "no");
	add_messages(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), 1000, NSEC_PER_SEC);
	add_failure(&results[1], RKP_FAILED, "wrong data");
	add_messages(new_result("kernel", RDMAKPERF_TEST_READ_BW, 8), 1, 0);
	add_failure(new_result("kernel", RDMAKPERF_TEST_WRITE_BW, 8), RKP_INTERRUPTED, "stop");
	report_results(false);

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
	assert_has(table(), "write_bw 8 B on kernel: interrupted");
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
		add_failure(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), RKP_ERROR,
			    reasons[i][0]);
	report_results(false);
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		assert_string_equal(cell(i, "reason"), reasons[i][1]);
	assert_has(printed(rkp_print_csv), "\"'-2;+3\"");
	assert_string_equal(text_at("/results/0/reason"), "=1+1");
}

static void a_peers_escape_never_reaches_the_terminal(void **state)
{
	struct rkp_run run = new_run(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), 1, 1);

	rkp_port_counters_add(&run.ranks[1].port_counters, "rnr_\033[2J", 3);
	rkp_port_counters_add(&run.ranks[1].port_counters, "sent", 9);
	add_run(results, &run);
	rkp_json_put_text(at("/hosts/0"), "name", "a\033]0;x\a");
	report_results(false);
	assert_has(table(), "Client: a?]0;x?,");
	assert_has(table(), "at the server's port: rnr_?[2J +3\n");
}

static void a_flood_takes_its_slowest_ranks_time_and_marks_slow_pairs(void **state)
{
	add_flood(3, 1);
	report_results(false);
	assert_near(number_at("/results/0/messages_per_s"), 6000 / 4.0, 0);
	assert_near(number_at("/results/0/rounds/0/messages"), 6000, 0);
	assert_near(number_at("/results/0/loopback/messages"), 3000, 0);
	assert_has(table(), "loopback, from each rank to itself, was another 6.00 Mb/s\n");
	assert_true(meets("bw>=12Mb/s") && !meets("bw>12Mb/s"));
	assert_near(number_at("/results/0/matrix/messages_per_s/2/1"), 250, 0);
	assert_near(number_at("/results/0/matrix/messages_per_s/1/2"), 1000, 0);
	assert_near(number_at("/results/0/matrix/slow_pairs/1/from"), 2, 0);
	assert_string_equal(cell(0, "slow_pairs"), "2");
	assert_has(table(), "\n 0 8.00 Gb/s 2.00 Mb/s* 8.00 Mb/s\n");
	assert_has(table(),
		   "2 pairs are below half of it: 0 to 1 (2.00 Mb/s), 2 to 1 (2.00 Mb/s).");
}

static void loopback_does_not_make_other_pairs_slow(void **state)
{
	add_flood(2, 2);
	report_results(false);
	assert_near(number_at("/results/0/matrix/median_messages_per_s"), 1000, 0);
	assert_has(table(), "no pair is below");
}

static void many_ranks_fit_a_screen(void **state)
{
	add_flood(9, 7);
	add_flood(130, 129);
	report_results(false);
	assert_has(printed(rkp_print_table), "\n   1  . .....2.\n");
	assert_has(table(), "\n 126 ...........................................2\n");
	assert_has(table(), "the slowest of 3 by 3");
	assert_has(table(), "\nsuspect: a rxe129, rank 129 (129 of 129 slow pairs)\n");
}

static void what_differs_between_variants_is_reported(void **state)
{
	add_messages(new_result("verbs", RDMAKPERF_TEST_FADD_BW, 8), 1000, NSEC_PER_SEC);
	add_messages(new_result("kernel", RDMAKPERF_TEST_FADD_BW, 8), 1000, NSEC_PER_SEC);
	results[1].spec.conn.mtu = 8192;
	results[1].spec.atomic.emulate = true;
	snprintf(results[1].info[1].port.device, RKP_NAME_SIZE, "hbl_1");
	report_results(true);
	assert_string_equal(cell(0, "emulated"), "false");
	assert_string_equal(cell(1, "emulated"), "true");
	assert_has(table(), "\nServer of kernel: a, hbl_1 ");
	assert_has(table(), "MTU 1024 (kernel: 8192)");
	assert_has(table(), "The devices differ");
	assert_has(table(), "emulated on one side");
	assert_has(table(), "on kernel: emulated;");
	assert_has(text_at("/comparisons/0/differences"), "at rank 1, device is hbl_1, and rxe1");
}

static void packing_and_unchecked_payloads_are_reported(void **state)
{
	add_messages(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), 1000, NSEC_PER_SEC);
	add_messages(new_result("kernel", RDMAKPERF_TEST_WRITE_BW, 8), 1000, NSEC_PER_SEC);
	results[0].info[1].packs_sink = true;
	results[1].info[0].opaque_memory = true;
	report_results(false);
	assert_string_equal(cell(0, "packed"), "true");
	assert_string_equal(cell(1, "packed"), "false");
	assert_string_equal(cell(1, "payloads_unchecked"), "true");
	assert_has(table(), "send_bw 8 B on kernel: packed; the receiver's list");
	assert_has(table(), "write_bw 8 B on kernel: payloads in device memory were not checked");
}

static void an_io_is_broken_down_and_its_method_printed_once(void **state)
{
	for (u32 size = 1; size <= 2; size++) {
		struct rkp_result *result = new_result("verbs", RDMAKPERF_TEST_IO_READ_BW, size);

		result->spec.io.breakdown = true;
		result->spec.io.registrar = RDMAKPERF_REGISTRAR_WINDOW;
		for (u64 round = 1; round <= 2; round++) {
			struct rkp_run run = new_run(result, 10, NSEC_PER_SEC);

			run.ranks[0].counters.register_ns = 100 * round;
			run.ranks[0].counters.post_ns = 200;
			run.ranks[0].counters.wait_ns = 300;
			run.ranks[0].counters.invalidate_ns = 400;
			add_run(result, &run);
		}
	}
	add_samples(new_result("verbs", RDMAKPERF_TEST_REG_LAT, 8), 2);
	report_results(false);
	assert_near(number_at("/results/0/breakdown_ns/register"), 15, 0);
	assert_has(table(),
		   "\nio_read_bw 2 B user (libibverbs) - 15.0 ns 20.0 ns 30.0 ns 40.0 ns\n");
	assert_has(table(), "io_read_bw on user (libibverbs): the target posts plain reads");
	assert_lacks(strstr(table(), "memory window") + 1, "memory window");
	assert_string_equal(cell(2, "latency_kind"), "registration");
	assert_string_equal(cell(2, "bytes_per_s"), "");
}

/* Of 300 round trips, the clock moves during 20. */
static void add_coarse_samples(struct rkp_result *result)
{
	struct rkp_run run = new_run(result, 0, 0);
	struct rkp_counters *counters = &run.ranks[0].counters;

	result->info->clock_step_ns = 4 * NSEC_PER_MSEC;
	run.histogram = calloc(1, sizeof(*run.histogram));
	while (counters->messages < 300)
		rkp_histogram_add(run.histogram, counters,
				  counters->messages++ % 15 ? 0 : result->info->clock_step_ns);
	counters->elapsed_ns = counters->sum_ns;
	add_run(result, &run);
	free(run.histogram);
}

static void a_time_below_the_clocks_step_is_absent_and_meets_no_gate(void **state)
{
	add_coarse_samples(new_result("verbs", RDMAKPERF_TEST_READ_LAT, 8));
	add_coarse_samples(new_result("kernel", RDMAKPERF_TEST_READ_LAT, 8));
	add_samples(new_result("verbs", RDMAKPERF_TEST_SEND_LAT, 8), 2);
	add_samples(new_result("kernel", RDMAKPERF_TEST_SEND_LAT, 8), 2);
	report_results(true);
	rkp_document_add_warnings(document, false);
	assert_null(at("/results/0/latency_ns/p50"));
	assert_null(at("/results/0/latency_ns/mean"));
	assert_null(at("/results/0/rounds/0/p50_ns"));
	assert_near(number_at("/results/0/latency_ns/max"), 4e6, 0);
	assert_true(meets("send_lat:p50<1us") && meets("send_lat:ratio>0.1") && meets("max<1s"));
	assert_false(meets("p50<1us") || meets("ratio>0.1"));
	assert_has(table(), "\nread_lat 8 B - - - - none\n");
	assert_has(text_at("/warnings"), "advances in steps");
}

static void a_rate_over_a_few_steps_of_the_clock_is_absent(void **state)
{
	add_messages(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), 1000, 4 * NSEC_PER_MSEC);
	add_messages(new_result("kernel", RDMAKPERF_TEST_READ_BW, 8), 1000, NSEC_PER_SEC);
	results[0].info->clock_step_ns = 4 * NSEC_PER_MSEC;
	results[1].info->clock_step_ns = 4 * NSEC_PER_MSEC;
	report_results(false);
	assert_true(meets("read_bw:rate>1") && !meets("rate>1"));
}

static void the_two_directions_add_up(void **state)
{
	struct rkp_result *result = new_result("kernel", RDMAKPERF_TEST_WRITE_BW, 125);
	struct rkp_run run = new_run(result, 1000, NSEC_PER_SEC);

	result->spec.bidirectional = true;
	run.ranks[1].counters.messages = 3000;
	run.ranks[1].counters.elapsed_ns = 2 * NSEC_PER_SEC;
	add_run(result, &run);
	report_results(false);
	assert_has(table(), " 2.00 s 2.00 Mb/s ");
	assert_has(table(), "the sum of 500 kb/s from the client and 1.50 Mb/s from the server");
}

static void a_small_ratio_has_two_digits(void **state)
{
	add_messages(new_result("verbs", RDMAKPERF_TEST_SEND_BW, 8), 5000000, NSEC_PER_SEC);
	add_messages(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), 220, NSEC_PER_SEC);
	report_results(true);
	assert_has(table(), " 0.000044 - unclear\n");
}

static void the_counters_of_one_port_are_reported_once(void **state)
{
	struct rkp_run run = new_run(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), 1, 1);

	results->info[1].port = results->info[0].port;
	rkp_port_counters_add(&run.ranks[0].port_counters, "retries", 3);
	rkp_port_counters_add(&run.ranks[1].port_counters, "retries", 3);
	add_run(results, &run);
	report_results(false);
	assert_has(table(), "at the port of both ends: retries +3\n");
	assert_lacks(strstr(table(), "retries") + 1, "retries");
}

static void registering_once_makes_no_other_difference(void **state)
{
	for (int i = 0; i < 2; i++)
		add_messages(new_result("kernel", RDMAKPERF_TEST_IO_READ_BW, 8), 1000,
			     NSEC_PER_SEC);
	results[0].varied = "registration=each";
	results[1].varied = "registration=once";
	results[0].spec.io.registrar = RDMAKPERF_REGISTRAR_FAST_REG;
	results[1].spec.io.registration = RDMAKPERF_REGISTRATION_ONCE;
	report_results(true);
	assert_string_equal(text_at("/comparisons/0/differences"), "[ ]");
}

static void a_stopped_process_is_reported_and_gets_no_verdict(void **state)
{
	struct rkp_result *stopped = new_result("verbs", RDMAKPERF_TEST_SEND_BW, 8);
	struct rkp_run run = new_run(stopped, 1000, 17 * NSEC_PER_SEC);

	run.ranks[0].counters.stopped_ns = 14 * NSEC_PER_SEC;
	add_run(stopped, &run);
	add_messages(new_result("kernel", RDMAKPERF_TEST_SEND_BW, 8), 1000, NSEC_PER_SEC);
	report_results(true);
	rkp_document_add_warnings(document, false);
	assert_has(text_at("/warnings"), "the process of rank 0 was stopped for 14.0 s");
	assert_has(cell(1, "no_verdict"),
		   "at rank 0 of user (libibverbs), the process was stopped");
}

static void a_polling_thread_that_lacked_its_cpu_is_reported(void **state)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		struct rkp_result *result = new_result("verbs", RDMAKPERF_TEST_WRITE_BW, 8);
		struct rkp_run run = new_run(result, 1000, NSEC_PER_SEC);

		result->info->cpus[0] = cpu;
		result->info->nr_cpus = 1;
		run.ranks[0].counters.cpu_ns = (cpu ? 500 : 900) * NSEC_PER_MSEC;
		add_run(result, &run);
	}
	report_results(false);
	rkp_document_add_warnings(document, false);
	assert_near(number_at("/results/1/endpoints/0/cpu_share"), 0.5, 0);
	assert_has(text_at("/warnings"), "on CPU 1 of a did not get its CPU");
	assert_lacks(text_at("/warnings"), "CPU 0");
}

static void set_links(struct rkp_result *result, u32 mbps)
{
	for (u32 rank = 0; rank < result->spec.ranks; rank++)
		result->info[rank].port.link_mbps = mbps;
}

/* Each result moves 8 Gb/s from the client. */
static void bandwidth_is_a_share_of_the_slower_link(void **state)
{
	for (int i = 0; i < 4; i++) {
		set_links(new_result("kernel", RDMAKPERF_TEST_WRITE_BW, 1000), 100000);
		add_messages(&results[i], 1000000, NSEC_PER_SEC);
	}
	results[0].info[1].port.link_mbps = 10000;
	results[0].info[0].driver = (struct rkp_driver_info){ .name = "nic_ib", .firmware = "1.2" };
	results[1].info[1].port.software_provider = true;
	results[2].info[1].port = results[2].info[0].port;
	results[3].info[1].port.link_mbps = 0;
	report_results(false);

	assert_near(number_at("/results/0/link_share"), 0.8, ROUNDING);
	assert_has(table(), "Gb/s (80% of link) ");
	assert_has(table(), "Link on a: rxe0 port 0, 100 Gb/s, driver nic_ib, firmware 1.2\n");
	assert_string_equal(cell(0, "client_driver"), "nic_ib");
	assert_null(at("/results/0/endpoints/0/driver/version"));
	assert_null(at("/results/1/link_share"));
	assert_null(at("/results/2/link_share"));
	assert_null(at("/results/3/link_share"));
	assert_null(at("/results/3/endpoints/1/link_gbps"));
}

static void a_share_counts_one_direction_of_one_port(void **state)
{
	struct rkp_result *both = new_result("kernel", RDMAKPERF_TEST_WRITE_BW, 1000);
	struct rkp_run run = new_run(both, 1000, NSEC_PER_SEC);

	both->spec.bidirectional = true;
	run.ranks[1].counters = run.ranks[0].counters;
	add_run(both, &run);
	set_links(both, 80);

	/* Each pair moves 8 Mb/s, and ranks 0 and 3 send to two others through one port. */
	add_flood(4, U32_MAX);
	set_links(&results[1], 80);
	results[1].info[3].port = results[1].info[0].port;
	report_results(false);
	assert_near(number_at("/results/0/link_share"), 0.1, ROUNDING);
	assert_near(number_at("/results/1/link_share"), 0.4, ROUNDING);
}

static void a_changed_link_or_firmware_is_a_difference(void **state)
{
	for (int i = 0; i < 2; i++) {
		set_links(new_result("kernel", RDMAKPERF_TEST_WRITE_BW, 1000), i ? 25000 : 100000);
		snprintf(results[i].info[0].driver.firmware, RKP_NAME_SIZE, "1.%d", i);
		add_messages(&results[i], 1000, NSEC_PER_SEC);
	}
	report_results(true);
	assert_has(text_at("/comparisons/0/differences/0"), "link_gbps is 25");
	assert_has(table(), "the driver's firmware is 1.1, and 1.0 for the baseline");
	assert_has(table(), "8.00 Mb/s (0.032% of link)");
}

static void dead_pairs_of_many_ranks_are_a_map(void **state)
{
	struct rkp_result *result = new_result_of(9, "kernel", RDMAKPERF_TEST_FLOOD_PUT, 8);
	bool dead[9 * 9] = { [1 * 9 + 7] = true, [7 * 9 + 1] = true };
	u32 counts[9] = { [7] = 2 };
	struct rkp_dead_pairs pairs = { 9, dead, 2, 0, counts };

	result->dead_pairs = &pairs;
	add_failure(result, RKP_ERROR, "dead");
	report_results(false);
	assert_has(printed(rkp_print_table), "\n   1  . .....X.\n");
	assert_has(table(), "\nsuspect: a rxe7 port 0, rank 7 (2 of 2 dead pairs)\n");
	assert_true(rkp_document_has_data(document));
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
	CASE(a_flood_takes_its_slowest_ranks_time_and_marks_slow_pairs),
	CASE(loopback_does_not_make_other_pairs_slow),
	CASE(many_ranks_fit_a_screen),
	CASE(a_changed_link_or_firmware_is_a_difference),
	CASE(dead_pairs_of_many_ranks_are_a_map),
	CASE(bandwidth_is_a_share_of_the_slower_link),
	CASE(a_share_counts_one_direction_of_one_port),
	CASE(what_differs_between_variants_is_reported),
	CASE(packing_and_unchecked_payloads_are_reported),
	CASE(an_io_is_broken_down_and_its_method_printed_once),
	CASE(a_time_below_the_clocks_step_is_absent_and_meets_no_gate),
	CASE(a_rate_over_a_few_steps_of_the_clock_is_absent),
	CASE(the_two_directions_add_up),
	CASE(a_small_ratio_has_two_digits),
	CASE(the_counters_of_one_port_are_reported_once),
	CASE(registering_once_makes_no_other_difference),
	CASE(a_stopped_process_is_reported_and_gets_no_verdict),
	CASE(a_polling_thread_that_lacked_its_cpu_is_reported),
};

TOPIC("document", tests)
