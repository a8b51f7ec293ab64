/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What --help says beyond a command's table of options. */
#ifndef RKP_CLI_HELP_H
#define RKP_CLI_HELP_H

struct rkp_command;
struct rkp_option;

struct rkp_help_section {
	const char *title; /* NULL ends a list */
	const char *options; /* their long names, with spaces between */
};

struct rkp_example {
	const char *purpose; /* NULL ends a list */
	const char *arguments;
};

struct rkp_help {
	const char *introduction; /* paragraphs, with a newline between */
	const struct rkp_help_section *sections; /* or NULL. What none names comes last. */
	const char *hidden; /* options that the command only refuses, or NULL */
	const struct rkp_example *examples;
};

extern const struct rkp_help rkp_compare_help, rkp_run_help, rkp_serve_help, rkp_devices_help,
	rkp_list_help, rkp_plan_help, rkp_report_help, rkp_perf_test_help, rkp_ib_lat_help,
	rkp_ib_bw_help;

void rkp_print_help(const struct rkp_command *command, const struct rkp_option *options);

#endif /* RKP_CLI_HELP_H */
