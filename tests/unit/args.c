// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Complete command lines and lines of a plan, through the parser of each command. */
#include "cli/cli.h"
#include "unit.h"

#define IB_SEND_LAT (&rkp_perftest_commands[0])
#define IB_WRITE_BW (&rkp_perftest_commands[3])

static struct rkp_args *args;
static struct rkp_strv words;
static struct rkp_err err;

static int release(void **state)
{
	if (args)
		rkp_args_free(args);
	args = NULL;
	rkp_strv_clear(&words);
	return 0;
}

/* @line has at least one word, and spaces between its words. */
static int parse(const struct rkp_command *command, const char *line)
{
	release(NULL);
	for (char *rest = strdupa(line), *word; (word = strsep(&rest, " "));)
		rkp_strv_add(&words, "%s", word);
	args = rkp_args_alloc(command, words.items);
	return command->parse(args, words.items, &err);
}

static const struct rkp_config *config_of(const struct rkp_command *command, const char *line)
{
	if (parse(command, line))
		fail_msg("%s: %s", line, err.text);
	return &args->config;
}

static const char *error_of(const struct rkp_command *command, const char *line)
{
	assert_int_equal(parse(command, line), -EINVAL);
	assert_int_equal(err.outcome, RKP_USAGE);
	return err.text;
}

static void options_have_the_syntax_of_getopt(void **state)
{
	static const char *const lines[] = {
		"send_bw -b -n 5 -t 7",
		"-bn5 send_bw --tx-depth=7",
		"--iters 5 --tx_depth 7 -b -- send_bw",
		"-n 9 -n 5 -t7 send_bw --bidirectional",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		const struct rkp_config *config = config_of(&rkp_run_command, lines[i]);

		assert_int_equal(config->tests[0], RDMAKPERF_TEST_SEND_BW);
		assert_int_equal(config->spec.iterations, 5);
		assert_int_equal(config->spec.queue.tx_depth, 7);
		assert_true(config->spec.bidirectional && rkp_given(config, TX_DEPTH));
		assert_false(config->nr_hosts || rkp_given(config, RX_DEPTH));
	}
}

static void a_bad_line_is_an_error_that_names_its_cause(void **state)
{
	static const struct {
		const struct rkp_command *command;
		const char *line, *cause;
	} bad[] = {
		{ &rkp_run_command, "-b", "name a test" },
		{ &rkp_run_command, "send_bw --verif", "unknown option '--verif'" },
		{ &rkp_run_command, "send_bw --=1", "unknown option '--'" },
		{ &rkp_run_command, "send_bw --output --verif", "unknown option '--verif'" },
		{ &rkp_run_command, "send_bw -bZ", "-Z: unknown option" },
		{ &rkp_run_command, "send_bw -n", "-n: this option takes a value" },
		{ &rkp_run_command, "send_bw --verify=1", "--verify: this option takes no value" },
		{ &rkp_run_command, "send_bw --qp_timeout 32", "--qp-timeout: '32' is not" },
		{ &rkp_run_command, "send_bw --inject none:1", "is not payload:N" },
		{ &rkp_run_command, "send_bw -n 1 -D 1", "either -n or -D" },
		{ &rkp_run_command, "send_bw --vary qps=1,2", "only for compare" },
		{ &rkp_run_command, "send_bw --backend hbldv:verbs", "hbldv cannot talk to verbs" },
		{ &rkp_run_command, "flood_p a b --ranks 2", "--ranks is 2, but" },
		{ &rkp_compare_command, "--vary port=1,2", "not an option of a single run" },
		{ &rkp_compare_command, "-R --vary sl=1,2", "--vary: sl=1: with -R" },
		{ &rkp_compare_command, "send_bw -D 0", "never ends" },
		{ &rkp_serve_command, "extra", "unexpected 'extra'" },
		{ &rkp_list_command, "--format csv", "not one of table, json" },
		{ &rkp_report_command, "a b c", "3 files are too many" },
		{ &rkp_plan_command, "file -p 0", "--port: '0'" },
		{ &rkp_habana_command, "--format csv", "only the client" },
		{ IB_SEND_LAT, "-b", "-b: not an option of this test" },
		{ IB_WRITE_BW, "--output latency", "not one of bandwidth, message_rate" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_has(error_of(bad[i].command, bad[i].line), bad[i].cause);
}

static void help_and_version_are_results(void **state)
{
	assert_int_equal(parse(&rkp_run_command, "-bh"), RKP_PARSE_HELP);
	assert_int_equal(parse(&rkp_plan_command, "--help"), RKP_PARSE_HELP);
	assert_int_equal(parse(IB_SEND_LAT, "-V"), RKP_PARSE_VERSION);
}

static void a_remark_is_returned_as_a_note(void **state)
{
	assert_int_equal(config_of(&rkp_run_command, "send_bw -s 65,536")->nr_sizes, 2);
	assert_int_equal(args->notes.count, 1);
	assert_has(args->notes.items[0], "'65,536' is taken as a list");
	config_of(&rkp_run_command, "send_bw -s 64,128");
	assert_int_equal(args->notes.count, 0);
}

static void parsing_opens_no_file(void **state)
{
	config_of(&rkp_run_command, "send_bw --output /nonexistent/result.json");
	assert_string_equal(args->output.files[0].path, "/nonexistent/result.json");
}

static void compare_adds_a_gaudi_only_if_it_is_named(void **state)
{
	const struct rkp_config *config = config_of(&rkp_compare_command, "-d mlx5_0");

	assert_int_equal(config->nr_variants, 2);
	config = config_of(&rkp_compare_command, "-d mlx5_0,hbldv=hbl_1");
	assert_int_equal(config->nr_variants, 3);
	assert_string_equal(config->variants[2].name, "hbldv");
	assert_string_equal(config->variants[2].selectors[1].device, "hbl_1");
}

static void vary_gives_each_back_end_each_value(void **state)
{
	const struct rkp_config *config =
		config_of(&rkp_compare_command,
			  "send_bw --backend verbs,kernel -q 9 --vary q=1,2,4");

	assert_int_equal(config->nr_variants, 6);
	assert_int_equal(config->nr_compared, 3);
	assert_string_equal(config->variants[2].name, "verbs");
	assert_string_equal(config->variants[4].name, "kernel");
	assert_string_equal(config->variants[4].varied, "qps=2");
	assert_int_equal(config->variants[4].config->spec.qps, 2);
}

static void ranks_come_from_the_hosts_or_the_launcher(void **state)
{
	struct rkp_launcher launcher = { .ranks = 5 };
	const struct rkp_config *config = config_of(&rkp_run_command, "flood_p node1 [::1]");

	assert_int_equal(config->spec.ranks, 3);
	assert_string_equal(config->hosts[1], "::1");
	assert_int_equal(rkp_args_check(args, &launcher, &err), -EINVAL);

	config = config_of(&rkp_compare_command, "flood_p --vary qps=1,2");
	assert_int_equal(rkp_args_check(args, &launcher, &err), 0);
	assert_int_equal(config->variants[1].config->spec.ranks, 5);

	config_of(&rkp_run_command, "send_lat");
	assert_int_equal(rkp_args_check(args, &launcher, &err), -EINVAL);
}

static void perftest_flags_become_a_config_or_a_server(void **state)
{
	const struct rkp_config *config = config_of(IB_WRITE_BW, "-d mlx5_0 -F -w 2 node1");

	assert_int_equal(config->tests[0], RDMAKPERF_TEST_WRITE_BW);
	assert_int_equal(config->spec.iterations, 5000);
	assert_int_equal(config->tcp_port, 18515);
	assert_string_equal(config->port_filter->place.device, "mlx5_0");
	assert_string_equal(args->output.gates[0].text, "bw>=2MiB/s");
	assert_true(args->output.ignore_governor);

	config_of(IB_SEND_LAT, "-R -p 7");
	assert_true(args->server.once && !args->server.port_filter);
	assert_int_equal(args->server.port, 7);
}

static void a_line_of_a_plan_becomes_a_command(void **state)
{
	char text[] = "# comment\r\npt2pt/send_lat\t2 arg=-n=5 mem=2 timeLimit=9\nbcast 4";
	char command[RKP_TEXT_SIZE] = "";
	struct rkp_plan plan = {};

	config_of(&rkp_plan_command, "file node1 node2 --verify");
	assert_int_equal(rkp_plan_split(&plan, "file", text, &err), 0);
	assert_int_equal(plan.nr_lines, 2);
	for (unsigned int i = 0; i < plan.nr_lines; i++)
		assert_int_equal(rkp_plan_parse_line(&plan.lines[i], args, &err), 0);

	for (char **word = plan.lines[0].command.items; *word; word++)
		rkp_strcatf(command, sizeof(command), " %s", *word);
	assert_string_equal(command, " rdmakperf run send_lat node1 --ranks=2 --verify -n5");
	assert_int_equal(plan.lines[0].number, 2);
	assert_int_equal(plan.lines[0].time_limit_ns, 9 * NSEC_PER_SEC);
	assert_string_equal(plan.lines[0].ignored.items[0], "mem=2");
	assert_non_null(plan.lines[1].skip_reason);

	while (plan.nr_lines)
		rkp_plan_line_release(&plan.lines[--plan.nr_lines]);
	free(plan.lines);
}

/* Messages and translated command lines derive an option's name from the attribute's. */
static void every_attribute_has_the_option_that_messages_name(void **state)
{
	static const char derived[] =
		"test inject_at opaque fields force_tclass bare first_size "
		"margin_ns peak burst byte_rate strict_ordering force_comp_vector "
		"cq_moderation_count cq_moderation_us";
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_spec_record) {
		char buffer[RKP_NAME_SIZE];
		const char *name = rkp_option_name(field, buffer, sizeof(buffer));

		if (name && !rkp_run_option_find(name) && !strstr(derived, field->name))
			fail_msg("there is no option --%s", name);
	}
}

static const unit_test tests[] = {
	cmocka_unit_test_teardown(options_have_the_syntax_of_getopt, release),
	cmocka_unit_test_teardown(a_bad_line_is_an_error_that_names_its_cause, release),
	cmocka_unit_test_teardown(help_and_version_are_results, release),
	cmocka_unit_test_teardown(a_remark_is_returned_as_a_note, release),
	cmocka_unit_test_teardown(parsing_opens_no_file, release),
	cmocka_unit_test_teardown(compare_adds_a_gaudi_only_if_it_is_named, release),
	cmocka_unit_test_teardown(vary_gives_each_back_end_each_value, release),
	cmocka_unit_test_teardown(ranks_come_from_the_hosts_or_the_launcher, release),
	cmocka_unit_test_teardown(perftest_flags_become_a_config_or_a_server, release),
	cmocka_unit_test_teardown(a_line_of_a_plan_becomes_a_command, release),
	cmocka_unit_test(every_attribute_has_the_option_that_messages_name),
};

TOPIC("args", tests)
