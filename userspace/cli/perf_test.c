// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command line of Habana's perf_test, as a table that turns it into "run" or "serve". */
#include "cli/run.h"
#include "cli/serve.h"
#include "cli/translation.h"
#include "util.h"

#define SPEC(attr) RDMAKPERF_A_SPEC_##attr

static const char *const test_types[] = { "pp", "bw", "lt" };
static const u32 tests[] = { RDMAKPERF_TEST_WRITE_IMM_LAT, RDMAKPERF_TEST_WRITE_BW,
			     RDMAKPERF_TEST_WRITE_LAT };

/* The MTU is left out, and so is the port's largest: 8192 on a Gaudi. */
static struct {
	struct rkp_translation translation;
	bool names_test;
	bool logs;
} self = {
	.translation.spec.test = RDMAKPERF_TEST_WRITE_IMM_LAT,
	.translation.offer.place = { .port = 1, .gid_index = 2 },
	.translation.values = { [SPEC(SIZE)] = "4096",
				[SPEC(RX_DEPTH)] = "128",
				[SPEC(ITERATIONS)] = "1000",
				[RKP_SETTING_PORT] = "18515",
				[RKP_SETTING_BACKEND] = "hbldv" },
};

static int take_test_type(void *context, const struct rkp_option *option, const char *text,
			  struct rkp_err *err)
{
	u64 type;

	if (rkp_parse_choice(text, test_types, ARRAY_SIZE(test_types), &type, err))
		return -1;
	self.translation.spec.test = tests[type];
	self.names_test = true;
	return 0;
}

static int take_logs(void *context, const struct rkp_option *option, const char *text,
		     struct rkp_err *err)
{
	self.logs = true;
	return 0;
}

/* clang-format off */
static const struct rkp_option options[] = {
	{ 'p', "port", "N", "TCP port (18515)", rkp_take_setting, RKP_SETTING_PORT },
	{ 'd', "ib-dev", "NAME", "this end's device (the first found)", rkp_take_place,
	  RDMAKPERF_A_PLACE_DEVICE },
	{ 'i', "ib-port", "N", "its port (1)", rkp_take_place, RDMAKPERF_A_PLACE_PORT },
	{ 'g', "gid-idx", "N", "its GID (2, if the port has that)", rkp_take_place,
	  RDMAKPERF_A_PLACE_GID_INDEX },
	{ 't', "test-type", "pp|bw|lt", "ping-pong, bandwidth or latency (pp)", take_test_type, 0 },
	{ 's', "size", "SIZE", "bytes in a message (4096)", rkp_take_setting, SPEC(SIZE) },
	{ 'm', "mtu", "SIZE", "path MTU (8192, or the port's largest)", rkp_take_setting,
	  SPEC(MTU) },
	{ 'r', "rx-depth", "N", "messages that the receiver has room for (128)", rkp_take_setting,
	  SPEC(RX_DEPTH) },
	{ 'n', "iters", "N", "messages (1000)", rkp_take_setting, SPEC(ITERATIONS) },
	{ 'l', "sl", "N", "service level (0)", rkp_take_setting, SPEC(SL) },
	{ 'c', "chk", NULL, "check every byte received", rkp_take_setting, SPEC(VERIFY) },
	{ 'x', "logs", NULL, "say what this is as a command of rdmakperf", take_logs, 0 },
	{ 0, "backend", "NAME", "as for run (hbldv)", rkp_take_setting, RKP_SETTING_BACKEND },
	{ 0, "format", "table|json|csv", "as for run", rkp_take_setting, RKP_SETTING_FORMAT },
	{ 0, "output", "FILE", "as for run", rkp_take_setting, RKP_SETTING_OUTPUT },
	{ 0, "timeout", "SECONDS", "as for run", rkp_take_setting, SPEC(TIMEOUT_NS) },
	{ 0, "allow", "CIDR,...", "as for serve", rkp_take_setting, RKP_SETTING_ALLOW },
	{ 0, "bind", "ADDRESS", "as for serve", rkp_take_setting, RKP_SETTING_BIND },
	{},
};

/* clang-format on */

static void log_command(char *const *words, const struct rkp_port_filter *offer)
{
	struct rkp_err line;

	rkp_err_set(&line, RKP_OK, "this is 'rdmakperf");
	while (*words)
		rkp_err_append(&line, " %s", *words++);
	rkp_log("%s', on port %u of %s, with GID %u%s", line.text, offer->place.port,
		*offer->place.device ? offer->place.device : "the first device",
		offer->place.gid_index, offer->require_gid ? "" : " if it has that");
}

static int check_run(void *context, const struct rkp_job_args *order, struct rkp_err *err)
{
	return rkp_translation_check_run(&self.translation, self.names_test, order, err);
}

static int be_server(char **words)
{
	const struct rkp_option *const *typed = self.translation.typed;
	const struct rkp_option *output = typed[RKP_SETTING_OUTPUT] ?: typed[RKP_SETTING_FORMAT];
	static struct rkp_server_options server;
	struct rkp_err err;

	if (output) {
		rkp_err_set(&err, RKP_USAGE, "--%s: only the client has results; give it there",
			    output->name);
		rkp_exit_with(&err);
	}
	rkp_parse_serve_options(words, &server);
	server.check_run = check_run;
	server.port_filter = &self.translation.offer;
	rkp_signals_init();
	return rkp_server_run(&server);
}

static int perf_test(const struct rkp_command *command, char **argv, char *const *whole)
{
	const char *host = *rkp_parse_options(command, options, argv, &self, 1);
	const char *test = rkp_test_names[self.translation.spec.test];
	char **words = host ? rkp_translate_client(&self.translation, test, host) :
			      rkp_translate_server(&self.translation);

	if (self.logs)
		log_command(words, &self.translation.offer);
	return host ? rkp_run_on_port(words, whole, &self.translation.offer) : be_server(words);
}

const struct rkp_command rkp_perf_test_command = {
	"perf_test",
	"[HOST]",
	"stand in for Habana's test: a server, or with HOST its client",
	perf_test,
	&rkp_perf_test_help,
};
