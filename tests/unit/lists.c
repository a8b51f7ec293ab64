// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The lists on a command line: sizes, CPUs, tests and back ends. */
#include "cli/cli.h"
#include "unit.h"

typedef int parse_fn(struct rkp_config *config, const char *text, struct rkp_err *err);

static struct rkp_config config;

/* Returns the items of @text, or why it is refused. */
static const char *parsed(parse_fn *parse, const char *text)
{
	static struct rkp_err answer;

	config = (struct rkp_config){};
	if (parse(&config, text, &answer)) {
		assert_int_equal(answer.outcome, RKP_USAGE);
		return answer.text;
	}
	answer = (struct rkp_err){};
	for (unsigned int i = 0; i < config.nr_sizes; i++)
		rkp_err_append(&answer, " %u", config.sizes[i]);
	for (unsigned int i = 0; i < config.nr_tests; i++)
		rkp_err_append(&answer, " %s", rkp_test_names[config.tests[i]]);
	for (unsigned int i = 0; i < config.nr_variants; i++)
		rkp_err_append(&answer, " %s", config.variants[i].name);
	return answer.text + 1;
}

static void sizes_are_listed_or_doubled(void **state)
{
	assert_string_equal(parsed(rkp_parse_sizes, "8, 64 ,1M"), "8 64 1048576");
	assert_string_equal(parsed(rkp_parse_sizes, "1k:4k,7"), "1024 2048 4096 7");
	assert_string_equal(parsed(rkp_parse_sizes, "3:20"), "3 6 12");
	assert_string_equal(parsed(rkp_parse_sizes, "0:4"), "0 1 2 4");
	assert_string_equal(parsed(rkp_parse_sizes, "0"), "0");
	assert_string_equal(parsed(rkp_parse_sizes, "512M:1G"), "536870912 1073741824");
}

static void a_bad_list_of_sizes_says_why(void **state)
{
	assert_has(parsed(rkp_parse_sizes, "8M:2"), "'8M:2' must rise");
	assert_has(parsed(rkp_parse_sizes, "1:2:4"), "a range has two ends");
	assert_has(parsed(rkp_parse_sizes, "8,,64"), "'' is not a size");
	assert_has(parsed(rkp_parse_sizes, "8:"), "'' is not a size");
	assert_has(parsed(rkp_parse_sizes, ""), "'' is not a size");
	assert_has(parsed(rkp_parse_sizes, "1:2G"), "to 1 GiB");
}

#define TIMES_8(s) s s s s s s s s

static void a_list_cannot_outgrow_its_array(void **state)
{
	assert_lacks(parsed(rkp_parse_sizes, "0:1G,0:1G,0:1G,0:1G,0:1G,0:1G,0:1G,0:1G"), "at most");
	assert_int_equal(config.nr_sizes, RKP_MAX_LIST);
	assert_has(parsed(rkp_parse_sizes, "0:1G,0:1G,0:1G,0:1G,0:1G,0:1G,0:1G,0:1G,1"),
		   "257 entries exceeds the limit of 256");
	assert_has(parsed(rkp_parse_variants, TIMES_8(TIMES_8("verbs,")) "verbs"), "64 back ends");
}

static void a_thousands_separator_is_refused(void **state)
{
	static const char *const bad[] = { "1,000", "1,024", "8,1,048,576", "64:4,096", "2,05" };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_has(parsed(rkp_parse_sizes, bad[i]), "thousands separator");
	assert_has(parsed(rkp_parse_cpus, "1,000"), "thousands separator");
	assert_string_equal(parsed(rkp_parse_sizes, "08,09,1,0,0x10"), "8 9 1 0 16");
}

static void groups_and_ranges_do_not_count_as_named(void **state)
{
	parsed(rkp_parse_tests, "read_bw,memory,send_lat");
	assert_memory_equal(config.test_named, ((bool[]){ true, false, false, true }), 4);
	parsed(rkp_parse_sizes, "8,1:2,64");
	assert_memory_equal(config.size_named, ((bool[]){ true, false, false, true }), 4);
}

static void groups_expand_in_place(void **state)
{
	assert_string_equal(parsed(rkp_parse_tests, "read-bw, Core"),
			    "read_bw send_lat send_imm_lat write_lat send_bw send_imm_bw write_bw");
	assert_string_equal(parsed(rkp_parse_tests, "basic"),
			    "send_lat send_imm_lat write_lat send_bw send_imm_bw write_bw "
			    "write_imm_lat read_lat write_imm_bw read_bw");
	assert_string_equal(parsed(rkp_parse_tests, "storage"),
			    "reg_lat io_read_lat io_write_lat io_rw_lat io_read_bw "
			    "io_write_bw io_rw_bw");
	assert_has(parsed(rkp_parse_tests, "all"), "send_lat send_bw send_imm_lat");
	assert_int_equal(config.nr_tests, RKP_NR_TESTS);
}

static void an_unknown_test_gets_the_known_ones(void **state)
{
	const char *answer = parsed(rkp_parse_tests, "send_lat,sendbw");

	assert_has(answer, "unknown test: 'sendbw'");
	assert_has(answer, "send_bw");
	assert_has(answer, "core");
}

static void a_mixed_pair_names_the_client_first(void **state)
{
	assert_string_equal(parsed(rkp_parse_variants, "Kernel:verbs, verbs:verbs"),
			    "kernel:verbs verbs");
	assert_ptr_equal(config.variants[0].backends[0], &rkp_kernel_backend);
	assert_ptr_equal(config.variants[0].backends[1], &rkp_verbs_backend);
	assert_has(parsed(rkp_parse_variants, "kernel:verbs:kernel"), "a pair has two ends");
	assert_has(parsed(rkp_parse_variants, "kernel:"), "'' is not one of kernel, verbs");
}

static const unit_test tests[] = {
	cmocka_unit_test(sizes_are_listed_or_doubled),
	cmocka_unit_test(a_bad_list_of_sizes_says_why),
	cmocka_unit_test(a_list_cannot_outgrow_its_array),
	cmocka_unit_test(a_thousands_separator_is_refused),
	cmocka_unit_test(groups_and_ranges_do_not_count_as_named),
	cmocka_unit_test(groups_expand_in_place),
	cmocka_unit_test(an_unknown_test_gets_the_known_ones),
	cmocka_unit_test(a_mixed_pair_names_the_client_first),
};

TOPIC("lists", tests)
