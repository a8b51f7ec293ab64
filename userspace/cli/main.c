// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "cli/options.h"
#include "util.h"
#include "json/json.h"

static const struct rkp_command *const commands[] = {
	&rkp_compare_command,	   &rkp_run_command,	      &rkp_serve_command,
	&rkp_devices_command,	   &rkp_list_command,	      &rkp_plan_command,
	&rkp_report_command,	   &rkp_perf_test_command,    &rkp_ib_send_lat_command,
	&rkp_ib_send_bw_command,   &rkp_ib_write_lat_command, &rkp_ib_write_bw_command,
	&rkp_ib_read_lat_command,  &rkp_ib_read_bw_command,   &rkp_ib_atomic_lat_command,
	&rkp_ib_atomic_bw_command,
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

static int run_command(char **argv, char *const *whole)
{
	const struct rkp_command *command = find_command(*argv);
	struct rkp_err err;

	if (command)
		return command->run(command, argv, whole);
	rkp_err_set(&err, RKP_USAGE, "unknown command '%s'; there are", *argv);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		rkp_err_append(&err, "%s %s", i ? "," : "", commands[i]->name);
	rkp_exit_with(&err);
}

static int dispatch(char **argv)
{
	const struct rkp_command *linked = find_command(basename(argv[0]));
	const char *name = argv[1];

	if (linked)
		return linked->run(linked, argv, argv);
	if (!name) {
		print_usage(stderr);
		return rkp_exit_status(RKP_USAGE);
	}
	if (!strcmp(name, "help") && argv[2])
		return run_command((char *[]){ argv[2], "--help", NULL }, argv);
	if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
		print_usage(stdout);
		return 0;
	}
	if (!strcmp(name, "--version") || !strcmp(name, "-V")) {
		puts("rdmakperf " RKP_VERSION);
		return 0;
	}
	return run_command(argv + 1, argv);
}

/* Else the next file or socket would take its number, and get what is printed. */
static void reserve_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			exit(rkp_exit_status(RKP_ERROR));
}

int main(int argc, char **argv)
{
	int status;

	reserve_closed_descriptors();
	/* A file that grows past "ulimit -f" is an error like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	/* JSON is UTF-8, whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	json_c_set_serialization_double_format("%.12g", JSON_C_OPTION_GLOBAL);
	status = argc ? dispatch(argv) : rkp_exit_status(RKP_USAGE);
	if (fflush(stdout) || ferror(stdout)) {
		rkp_log("cannot write to standard output");
		status = status ?: rkp_exit_status(RKP_ERROR);
	}
	rkp_signal_reraise();
	return status;
}
