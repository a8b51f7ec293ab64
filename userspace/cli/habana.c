// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "perf_test" command, which takes the command line of Habana's program of that name. */
#include "cli/cli.h"

static int opt_test_type(struct rkp_args *args, const struct rkp_option *option, const char *text,
			 struct rkp_err *err)
{
	static const char *const names[] = { "pp", "bw", "lt" };
	static const u32 tests[] = { RDMAKPERF_TEST_WRITE_IMM_LAT, RDMAKPERF_TEST_WRITE_BW,
				     RDMAKPERF_TEST_WRITE_LAT };
	int type = rkp_parse_choice(text, names, ARRAY_SIZE(names), err);

	if (type < 0)
		return type;
	args->translation.spec.test = tests[type];
	args->translation.test_given = true;
	return 0;
}

static int parse(struct rkp_args *args, char *const *argv, struct rkp_err *err)
{
	struct rkp_translation *translation = &args->translation;
	const struct rkp_option *output;
	int ret;

	/* The MTU needs no default: "run" takes the port's largest, which is 8192 on a Gaudi. */
	translation->spec.test = RDMAKPERF_TEST_WRITE_IMM_LAT;
	translation->port_filter.place.gid_index = 2;
	rkp_translation_default(args, SPEC(SIZE), 4096);
	rkp_translation_default(args, SPEC(RX_DEPTH), 128);
	rkp_translation_default(args, SPEC(ITERATIONS), 1000);
	rkp_translation_set(args, RKP_SETTING_BACKEND, "hbldv");

	ret = rkp_translation_parse(args, argv, err);
	if (ret)
		return ret;
	if (translation->host)
		return rkp_translate_to_run(args, err);

	output = translation->given[RKP_SETTING_OUTPUT] ?: translation->given[RKP_SETTING_FORMAT];
	if (output)
		return rkp_usage_error(err, "--%s: only the client has results; give it there",
				       output->name);
	return rkp_translate_to_serve(args, err);
}

static int run(struct rkp_args *args)
{
	if (args->translation.host)
		return rkp_run_command.run(args);
	args->server.context = &args->translation;
	args->server.check_run = rkp_translation_check_job;
	return rkp_serve_command.run(args);
}

/* clang-format off */
static const struct rkp_option options[] = {
	RKP_OPT_HEADING("Options"),
	SETTING('p', "port", "N", RKP_SETTING_PORT, "TCP port (18515)"),
	RKP_OPTS_DEVICE(),
	RKP_OPT('g', "gid-idx", "N", "this end's GID index (2, if the port has it)", rkp_opt_place,
		RDMAKPERF_A_PLACE_GID_INDEX),
	RKP_OPT('t', "test-type", "pp|bw|lt", "test: ping-pong, bandwidth or latency (pp)",
		opt_test_type),
	SETTING('s', "size", "SIZE", SPEC(SIZE), "bytes in a message (4096)"),
	SETTING('m', "mtu", "SIZE", SPEC(MTU), "path MTU (8192, or the port's largest)"),
	SETTING('r', "rx-depth", "N", SPEC(RX_DEPTH),
		"messages that the receiver has room for (128)"),
	SETTING('n', "iters", "N", SPEC(ITERATIONS), "messages to send (1000)"),
	SETTING('l', "sl", "N", SPEC(SL), "service level (0)"),
	SETTING('c', "chk", NULL, SPEC(VERIFY), "check every byte received"),
	RKP_OPT_BOOL('x', "logs", "print the equivalent command of rdmakperf", translation.log),

	RKP_OPT_HEADING("Not in Habana's program"),
	SETTING(0, "backend", "NAME", RKP_SETTING_BACKEND, "back end (hbldv)"),
	SETTING(0, "format", "table|json|csv", RKP_SETTING_FORMAT,
		"how the client prints the results (table)"),
	SETTING(0, "output", "FILE", RKP_SETTING_OUTPUT,
		"the client also writes the results to FILE as JSON"),
	RKP_OPTS_SERVER(),
	{},
};

const struct rkp_command rkp_habana_command = {
	.name = "perf_test",
	.operands = "[HOST]",
	.summary = "stand in for Habana's test: a server, or with HOST its client",
	.description = "The server serves one client and exits. The client chooses the test, and "
		"prints the table of 'run'; each end chooses its own device, port and GID. A "
		"server that was given any other option refuses a client that differs in it.",
	.examples = {
		{ "The server, on node1", "-d hbl_0 -i 1" },
		{ "Its client: bandwidth, checking every byte", "-d hbl_0 -i 1 -t bw -c node1" },
	},
	.options = options,
	.parse = parse,
	.run = run,
};
