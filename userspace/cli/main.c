// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <locale.h>

#include "cli/options.h"
#include "interrupt.h"
#include "json.h"

static const struct rkp_command *const commands[] = {
	&rkp_compare_command, &rkp_run_command,	 &rkp_serve_command,  &rkp_devices_command,
	&rkp_list_command,    &rkp_plan_command, &rkp_report_command, &rkp_perf_test_command,
};

static void print_usage(FILE *out)
{
	fprintf(out, "usage: rdmakperf COMMAND [OPTION...]\n\n"
		     "The same RDMA tests through kernel verbs, user verbs and Gaudi's hbldv.\n\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s%-19s%s\n", commands[i]->name, commands[i]->operands,
			commands[i]->summary);
	fprintf(out, "\nWith no HOST, both ends run on this machine. Each command has --help.\n");
}

static int dispatch(char **argv)
{
	const char *name = argv[1];

	if (!strcmp(basename(argv[0]), rkp_perf_test_command.name))
		return rkp_perf_test_command.run(&rkp_perf_test_command, argv, argv);
	if (!name) {
		print_usage(stderr);
		return rkp_exit_status(RKP_USAGE);
	}
	if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
		print_usage(stdout);
		return 0;
	}
	if (!strcmp(name, "--version") || !strcmp(name, "-V")) {
		puts("rdmakperf " RKP_VERSION);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i]->run(commands[i], argv + 1, argv);
	rkp_say("unknown command '%s'; there are compare, run, serve, devices, list, plan, report and "
		"perf_test",
		name);
	return rkp_exit_status(RKP_USAGE);
}

int main(int argc, char **argv)
{
	int status;

	/* JSON is UTF-8, whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	json_c_set_serialization_double_format("%.12g", JSON_C_OPTION_GLOBAL);
	status = argc ? dispatch(argv) : rkp_exit_status(RKP_USAGE);
	if (fflush(stdout) || ferror(stdout)) {
		rkp_say("cannot write to standard output");
		status = status ?: rkp_exit_status(RKP_ERROR);
	}
	rkp_end_if_interrupted();
	return status;
}
