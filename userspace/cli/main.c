// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The program's entry: it finds the command, parses its arguments and runs it. */
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <sys/resource.h>

#include "cli/cli.h"

static const struct rkp_command *const commands[] = {
	&rkp_compare_command,	   &rkp_run_command,	      &rkp_serve_command,
	&rkp_devices_command,	   &rkp_list_command,	      &rkp_plan_command,
	&rkp_report_command,	   &rkp_selftest_command,     &rkp_habana_command,
	&rkp_perftest_commands[0], &rkp_perftest_commands[1], &rkp_perftest_commands[2],
	&rkp_perftest_commands[3], &rkp_perftest_commands[4], &rkp_perftest_commands[5],
	&rkp_perftest_commands[6], &rkp_perftest_commands[7],
};

static void print_usage(FILE *out)
{
	fprintf(out, "usage: rdmakperf COMMAND [OPTION...]\n\n"
		     "The same RDMA tests through kernel verbs, user verbs and Gaudi's hbldv.\n\n"
		     "Commands:\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-15s%s\n", commands[i]->name, commands[i]->summary);
	fprintf(out, "\nEach command has --help. The kernel back end needs root.\n\n"
		     "Examples:\n"
		     "    # What can run here\n"
		     "    rdmakperf devices\n"
		     "    # Kernel verbs beside user verbs, with both ends on this machine\n"
		     "    rdmakperf compare\n"
		     "    # Between two hosts: the first on node1, the second on the other\n"
		     "    rdmakperf serve --once\n"
		     "    rdmakperf compare core node1\n");
}

static const struct rkp_command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	return NULL;
}

/* A link with a command's name runs it. Scripts also call copies such as ib_send_bw_old. */
static const char *linked_name(const char *program)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const char *name = commands[i]->name;

		if (!strncmp(program, name, strlen(name) + (commands[i]->abbreviates ? 0 : 1)))
			return name;
	}
	return NULL;
}

static int run_command(char *const *cmdline)
{
	const char *linked = linked_name(basename(cmdline[0]));
	const char *name = linked ?: cmdline[1];
	char *const *argv = cmdline + (linked ? 1 : 2);
	static char *const help[] = { "--help", NULL };
	const struct rkp_command *command;
	struct rkp_args *args;
	struct rkp_err err;
	int ret, status = 0;

	if (!name) {
		print_usage(stderr);
		return rkp_exit_status(RKP_USAGE);
	}
	if (!strcmp(name, "help") && *argv) {
		name = *argv;
		argv = help;
	} else if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
		print_usage(stdout);
		return 0;
	} else if (!strcmp(name, "--version") || !strcmp(name, "-V")) {
		puts("rdmakperf " RKP_VERSION);
		return 0;
	}

	command = find_command(name);
	if (!command) {
		rkp_usage_error(&err, "unknown command '%s'; the commands are", name);
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
			rkp_err_append(&err, "%s %s", i ? "," : "", commands[i]->name);
		return rkp_command_fail(&err);
	}

	args = rkp_args_alloc(command, cmdline);
	ret = command->parse(args, argv, &err);
	for (unsigned int i = 0; i < args->notes.count; i++)
		rkp_log("%s", args->notes.items[i]);
	if (ret < 0)
		status = rkp_command_fail(&err);
	else if (ret == RKP_PARSE_HELP)
		rkp_print_help(command);
	else if (ret == RKP_PARSE_VERSION)
		puts("Version: " RKP_PERFTEST_VERSION " (rdmakperf " RKP_VERSION ")");
	else
		status = command->run(args);
	rkp_args_free(args);
	return status;
}

int main(int argc, char **argv)
{
	struct rlimit memlock;
	int status;

	/* If a standard descriptor stayed closed, the next file or socket would get our output. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			return rkp_exit_status(RKP_ERROR);
	/* A write beyond "ulimit -f" then fails, as it does on a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	/* A batch system may pass on the low soft limit of a login shell. */
	if (!getrlimit(RLIMIT_MEMLOCK, &memlock))
		setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ memlock.rlim_max, memlock.rlim_max });
	/* JSON is UTF-8, whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	json_c_set_serialization_double_format("%.12g", JSON_C_OPTION_GLOBAL);

	status = argc ? run_command(argv) : rkp_exit_status(RKP_USAGE);
	if (fflush(stdout) || ferror(stdout)) {
		rkp_log("cannot write to standard output");
		if (!status)
			status = rkp_exit_status(RKP_ERROR);
	}
	rkp_signal_reraise();
	return status;
}
