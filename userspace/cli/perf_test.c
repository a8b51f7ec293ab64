// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command line of Habana's perf_test, as a table that turns it into "run" or "serve". */
#include <getopt.h>

#include "cli/options.h"

enum setting {
	PORT,
	SIZE,
	MTU,
	RX_DEPTH,
	ITERATIONS,
	SL,
	CHECK,
	BACKEND,
	FORMAT,
	OUTPUT,
	TIMEOUT,
	ALLOW,
	BIND,
	NR_SETTINGS,
};

enum command {
	RUN = BIT(0),
	SERVE = BIT(1),
};

/* A server ignores the settings of the test, as the client chooses it. */
static const struct {
	unsigned int commands;
	const char *option;
	const char *initial;
	unsigned int attr; /* of the spec, if that says what the value may be */
} settings[NR_SETTINGS] = {
	[PORT] = { RUN | SERVE, "--port", "18515", 0 },
	[SIZE] = { RUN, "--size", "4096", RDMAKPERF_A_SPEC_SIZE },
	/* Left out, it is the port's largest: 8192 on a Gaudi. */
	[MTU] = { RUN, "--mtu", NULL, RDMAKPERF_A_SPEC_MTU },
	[RX_DEPTH] = { RUN, "--rx-depth", "128", RDMAKPERF_A_SPEC_RX_DEPTH },
	[ITERATIONS] = { RUN, "--iterations", "1000", RDMAKPERF_A_SPEC_ITERATIONS },
	[SL] = { RUN, "--sl", NULL, RDMAKPERF_A_SPEC_SL },
	[CHECK] = { RUN, "--verify", NULL, 0 },
	[BACKEND] = { RUN, "--backend", "hbldv", 0 },
	[FORMAT] = { RUN, "--format", NULL, 0 },
	[OUTPUT] = { RUN, "--output", NULL, 0 },
	[TIMEOUT] = { RUN, "--timeout", NULL, 0 },
	[ALLOW] = { SERVE, "--allow", NULL, 0 },
	[BIND] = { SERVE, "--bind", NULL, 0 },
};

static const char *const test_types[] = { "pp", "bw", "lt" };
static const char *const tests[] = { "write_imm_lat", "write_bw", "write_lat" };

struct perf_test {
	bool given[NR_SETTINGS];
	const char *values[NR_SETTINGS];
	struct rkp_offer offer;
	u64 test_type;
	bool logs;
};

/* Values are checked here too, so that a complaint names the option as it was typed. */
static int take_setting(void *context, const struct rkp_option *option, const char *text,
			struct rkp_problem *problem)
{
	unsigned int attr = settings[option->detail].attr;
	struct perf_test *self = context;
	struct rkp_spec unused;

	self->given[option->detail] = true;
	self->values[option->detail] = text;
	return attr ? rkp_parse_field(text, &rkp_spec_record.fields[attr], &unused, problem) : 0;
}

static int take_place(void *context, const struct rkp_option *option, const char *text,
		      struct rkp_problem *problem)
{
	struct rkp_offer *offer = &((struct perf_test *)context)->offer;

	if (option->detail == RDMAKPERF_A_PLACE_DEVICE) {
		if (!*text || strlen(text) >= sizeof(offer->place.device))
			return rkp_problem(problem, RKP_USAGE, "no device has such a name");
		snprintf(offer->place.device, sizeof(offer->place.device), "%s", text);
		return 0;
	}
	offer->insists_on_gid |= option->detail == RDMAKPERF_A_PLACE_GID_INDEX;
	return rkp_parse_field(text, &rkp_place_record.fields[option->detail], &offer->place,
			       problem);
}

static int take_test_type(void *context, const struct rkp_option *option, const char *text,
			  struct rkp_problem *problem)
{
	return rkp_parse_choice(text, test_types, ARRAY_SIZE(test_types),
				&((struct perf_test *)context)->test_type, problem);
}

static int take_logs(void *context, const struct rkp_option *option, const char *text,
		     struct rkp_problem *problem)
{
	((struct perf_test *)context)->logs = true;
	return 0;
}

/* clang-format off */
static const struct rkp_option options[] = {
	{ 'p', "port", "N", "TCP port (18515)", take_setting, PORT },
	{ 'd', "ib-dev", "NAME", "this end's device (the first found)", take_place,
	  RDMAKPERF_A_PLACE_DEVICE },
	{ 'i', "ib-port", "N", "its port (1)", take_place, RDMAKPERF_A_PLACE_PORT },
	{ 'g', "gid-idx", "N", "its GID (2, if the port has that)", take_place,
	  RDMAKPERF_A_PLACE_GID_INDEX },
	{ 't', "test-type", "pp|bw|lt", "ping-pong, bandwidth or latency (pp)", take_test_type, 0 },
	{ 's', "size", "SIZE", "bytes in a message (4096)", take_setting, SIZE },
	{ 'm', "mtu", "SIZE", "path MTU (8192, or the port's largest)", take_setting, MTU },
	{ 'r', "rx-depth", "N", "messages that the receiver has room for (128)", take_setting,
	  RX_DEPTH },
	{ 'n', "iters", "N", "messages (1000)", take_setting, ITERATIONS },
	{ 'l', "sl", "N", "service level (0)", take_setting, SL },
	{ 'c', "chk", NULL, "check every byte received", take_setting, CHECK },
	{ 'x', "logs", NULL, "say what this is as a command of rdmakperf", take_logs, 0 },
	{ 0, "backend", "NAME", "as for run (hbldv)", take_setting, BACKEND },
	{ 0, "format", "table|json|csv", "as for run", take_setting, FORMAT },
	{ 0, "output", "FILE", "as for run", take_setting, OUTPUT },
	{ 0, "timeout", "SECONDS", "as for run", take_setting, TIMEOUT },
	{ 0, "allow", "CIDR,...", "as for serve", take_setting, ALLOW },
	{ 0, "bind", "ADDRESS", "as for serve", take_setting, BIND },
	{},
};

/* clang-format on */

static const char **add_settings(const char **words, const struct perf_test *self,
				 enum command command)
{
	for (int i = 0; i < NR_SETTINGS; i++) {
		const char *value = self->given[i] ? self->values[i] : settings[i].initial;

		if (!(settings[i].commands & command) || (!self->given[i] && !value))
			continue;
		*words++ = settings[i].option;
		if (value)
			*words++ = value;
	}
	return words;
}

static void translate(const char **words, const struct perf_test *self, const char *host)
{
	*words++ = host ? "run" : "serve";
	*words++ = host ? tests[self->test_type] : "--once";
	words = add_settings(words, self, host ? RUN : SERVE);
	if (host && *host == '-')
		*words++ = "--";
	*words = host;
}

static void log_command(const char **words, const struct rkp_offer *offer)
{
	struct rkp_problem line;

	rkp_problem(&line, RKP_OK, "this is 'rdmakperf");
	while (*words)
		rkp_problem_add(&line, " %s", *words++);
	rkp_say("%s', on port %u of %s, with GID %u%s", line.text, offer->place.port,
		*offer->place.device ? offer->place.device : "the first device",
		offer->place.gid_index, offer->insists_on_gid ? "" : " if it has that");
}

static int perf_test(const struct rkp_command *command, char **argv, char *const *whole)
{
	static struct perf_test self = { .offer.place = { .port = 1, .gid_index = 2 } };
	const char *host = *rkp_parse_options(command, options, argv, &self, 1);
	const struct rkp_command *ours = host ? &rkp_run_command : &rkp_serve_command;
	const char *words[2 * NR_SETTINGS + 5] = {};

	translate(words, &self, host);
	if (self.logs)
		log_command(words, &self.offer);
	rkp_ports_offer_only(&self.offer);
	/* getopt_long() starts afresh. */
	optind = 0;
	return ours->run(ours, (char **)words, whole);
}

const struct rkp_command rkp_perf_test_command = {
	"perf_test",
	"[HOST]",
	"stand in for Habana's test: a server, or with HOST its client",
	perf_test,
	&rkp_perf_test_help,
};
