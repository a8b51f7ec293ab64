// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Numbers, sizes, times and names as people type them, and as they are printed. */
#include "cli/cli.h"
#include "unit.h"

struct example {
	const char *text;
	u64 value;
};

typedef int parse_fn(const char *text, u64 min, u64 max, u64 *value, struct rkp_err *err);

static struct rkp_err err;

static void check_good(parse_fn *parse, u64 max, const struct example *examples)
{
	for (u64 value; examples->text; examples++) {
		if (parse(examples->text, 0, max, &value, &err))
			fail_msg("%s", err.text);
		assert_int_equal(value, examples->value);
	}
}

static void check_bad(parse_fn *parse, u64 min, u64 max, const char *const *texts)
{
	for (u64 value; *texts; texts++) {
		if (!parse(*texts, min, max, &value, &err))
			fail_msg("'%s' was taken as %llu", *texts, value);
		assert_int_equal(err.outcome, RKP_USAGE);
		assert_has(err.text, *texts);
	}
}

static void numbers_are_decimal_or_hexadecimal(void **state)
{
	static const struct example good[] = {
		{ "0", 0 },
		{ "010", 10 },
		{ " 42 ", 42 },
		{ "0x8001", 0x8001 },
		{ "0XfF", 255 },
		{ "18446744073709551615", U64_MAX },
		{},
	};

	check_good(rkp_parse_number, U64_MAX, good);
}

static void a_number_is_never_wrapped_or_truncated(void **state)
{
	static const char *const bad[] = { "",
					   " ",
					   "-1",
					   "+1",
					   "1.5",
					   "1e3",
					   "12x",
					   "1 2",
					   "0x",
					   "1,000",
					   "18446744073709551616",
					   NULL };

	check_bad(rkp_parse_number, 0, U64_MAX, bad);
	check_bad(rkp_parse_number, 1, 15, (const char *const[]){ "0", "16", "4294967297", NULL });
	assert_has(err.text, "from 1 to 15");
}

static void sizes_take_units_of_1024(void **state)
{
	static const struct example good[] = {
		{ "4096", 4096 },
		{ "4k", 4096 },
		{ "4K", 4096 },
		{ "4KiB", 4096 },
		{ "4kb", 4096 },
		{ "4Ki", 4096 },
		{ " 4 KiB ", 4096 },
		{ "8B", 8 },
		{ "0", 0 },
		{ "1M", SZ_1M },
		{ "1g", SZ_1G },
		{ "0x10k", 16384 },
		{ "2T", BIT_ULL(41) },
		{},
	};

	check_good(rkp_parse_bytes, U64_MAX, good);
}

static void a_size_is_never_wrapped_or_truncated(void **state)
{
	static const char *const bad[] = { "",
					   "k",
					   "-4k",
					   "1.5M",
					   "4kk",
					   "4 pages",
					   "4KiBs",
					   "1025M",
					   "1073741825",
					   "17179869184G",
					   "99999999999999999999",
					   NULL };

	check_bad(rkp_parse_bytes, 0, SZ_1G, bad);
	assert_has(err.text, "from 0 B to 1 GiB");
	check_bad(rkp_parse_bytes, 256, 4096, (const char *const[]){ "255", "5k", NULL });
}

static void a_printed_size_can_be_typed(void **state)
{
	struct random random = random_seeded(1);

	for (int i = 0; i < 2000; i++) {
		u64 size = random_bits(&random, 24) << random_below(&random, 36);

		check_good(rkp_parse_bytes, U64_MAX,
			   (struct example[]){ { rkp_format_size(size).text, size }, {} });
	}
}

static void times_take_fractions_and_units(void **state)
{
	static const struct example good[] = {
		{ "10", 10 * NSEC_PER_SEC },	  { "0.5", 500 * NSEC_PER_MSEC },
		{ ".3s", 300 * NSEC_PER_MSEC },	  { "200ms", 200 * NSEC_PER_MSEC },
		{ "2m", 120 * NSEC_PER_SEC },	  { "57 h", NSEC_PER_SEC * 57 * 3600 },
		{ "4.35", 4350 * NSEC_PER_MSEC }, {},
	};
	static const char *const bad[] = { "",	    "s",   "0",	 "-1", "nan", "inf",
					   "1e400", "0,5", "1d", "2h", "1us", NULL };

	check_good(rkp_parse_seconds, BIT_ULL(60), good);
	check_bad(rkp_parse_seconds, NSEC_PER_MSEC, 3600 * NSEC_PER_SEC, bad);
}

static void names_ignore_case_and_the_kind_of_dash(void **state)
{
	static const char *const names[] = { "send_lat", "send_imm_lat" };

	assert_int_equal(rkp_parse_choice("Send-Imm_LAT", names, 2, &err), 1);
	assert_false(rkp_same_name("send", "send_"));
	assert_false(rkp_same_name("send_lat", "send"));
	assert_int_equal(rkp_parse_choice("send", names, 2, &err), -EINVAL);
	assert_string_equal(err.text, "'send' is not one of send_lat, send_imm_lat");
}

static int parse_field(unsigned int attr, const char *text, struct rkp_spec *spec)
{
	return rkp_parse_field(text, &rkp_spec_record.fields[attr], spec, &err);
}

static void a_field_is_parsed_by_its_kind(void **state)
{
	struct rkp_spec spec = {};

	assert_false(parse_field(RDMAKPERF_A_SPEC_CONNECTION, "ud", &spec) ||
		     parse_field(RDMAKPERF_A_SPEC_MTU, "2k", &spec) ||
		     parse_field(RDMAKPERF_A_SPEC_TIMEOUT_NS, "1m", &spec) ||
		     parse_field(RDMAKPERF_A_SPEC_ITERATIONS, "5000000000", &spec) ||
		     parse_field(RDMAKPERF_A_SPEC_VERIFY, NULL, &spec));
	assert_int_equal(spec.conn.connection, RDMAKPERF_TRANSPORT_UD);
	assert_int_equal(spec.conn.mtu, 2048);
	assert_int_equal(spec.timeout_ns, 60 * NSEC_PER_SEC);
	assert_int_equal(spec.iterations, 5000000000);
	assert_int_equal(spec.verify, 1);
}

static void a_duration_may_be_zero_and_a_rate_takes_units_of_1000(void **state)
{
	struct rkp_spec spec = { .duration_ns = 7 };

	assert_false(parse_field(RDMAKPERF_A_SPEC_DURATION_NS, "0", &spec) ||
		     parse_field(RDMAKPERF_A_SPEC_RATE, "1.5M", &spec));
	assert_int_equal(spec.duration_ns, 0);
	assert_int_equal(spec.rate, 1500000);
}

static void a_refused_field_keeps_its_value(void **state)
{
	const struct rkp_spec before = { .iterations = 7, .duration_ns = 7, .seed = 7, .qps = 7 };
	struct rkp_spec spec = before;

	assert_true(parse_field(RDMAKPERF_A_SPEC_ITERATIONS, "0", &spec) &&
		    parse_field(RDMAKPERF_A_SPEC_DURATION_NS, "0.0000000001", &spec) &&
		    parse_field(RDMAKPERF_A_SPEC_RATE, "1.5", &spec) &&
		    parse_field(RDMAKPERF_A_SPEC_SEED, "4294967296", &spec) &&
		    parse_field(RDMAKPERF_A_SPEC_QPS, "0", &spec));
	assert_memory_equal(&spec, &before, sizeof(spec));
}

static void numbers_are_printed_to_three_digits(void **state)
{
	assert_string_equal(rkp_format_time(1.5).text, "1.50 ns");
	assert_string_equal(rkp_format_time(9996).text, "10.0 us");
	assert_string_equal(rkp_format_time(999499).text, "999 us");
	assert_string_equal(rkp_format_time(999500000.1).text, "1.00 s");
	assert_string_equal(rkp_format_time(205200e9).text, "205200 s");
	assert_string_equal(rkp_format_bandwidth(50e9).text, "400 Gb/s");
	assert_string_equal(rkp_format_rate(12345678).text, "12.3 M/s");
	assert_string_equal(rkp_format_size(4097).text, "4097 B");
}

static const unit_test tests[] = {
	cmocka_unit_test(numbers_are_decimal_or_hexadecimal),
	cmocka_unit_test(a_number_is_never_wrapped_or_truncated),
	cmocka_unit_test(sizes_take_units_of_1024),
	cmocka_unit_test(a_size_is_never_wrapped_or_truncated),
	cmocka_unit_test(a_printed_size_can_be_typed),
	cmocka_unit_test(times_take_fractions_and_units),
	cmocka_unit_test(names_ignore_case_and_the_kind_of_dash),
	cmocka_unit_test(a_field_is_parsed_by_its_kind),
	cmocka_unit_test(a_duration_may_be_zero_and_a_rate_takes_units_of_1000),
	cmocka_unit_test(a_refused_field_keeps_its_value),
	cmocka_unit_test(numbers_are_printed_to_three_digits),
};

TOPIC("values", tests)
