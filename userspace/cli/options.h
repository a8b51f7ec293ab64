/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Command lines from a table, which also gives the help. */
#ifndef RKP_CLI_OPTIONS_H
#define RKP_CLI_OPTIONS_H

#include <stdio.h>

#include "cli/help.h"
#include "cli/values.h"
#include "report/report.h"

#define RKP_MAX_OPTIONS 128

struct rkp_option {
	char letter; /* or 0 */
	const char *name; /* NULL ends a table */
	const char *value; /* its name in the help; NULL for a flag */
	const char *help; /* NULL for an alias that the help leaves out */
	int (*take)(void *context, const struct rkp_option *option, const char *text,
		    struct rkp_err *err);
	unsigned int detail; /* for @take */
};

struct rkp_command {
	const char *name;
	const char *operands;
	const char *summary;
	/* @argv starts at the command's name; @whole at the program's. Returns the exit status. */
	int (*run)(const struct rkp_command *command, char **argv, char *const *whole);
	const struct rkp_help *help;
};

extern const struct rkp_command rkp_compare_command, rkp_run_command, rkp_serve_command,
	rkp_devices_command, rkp_list_command, rkp_plan_command, rkp_report_command,
	rkp_perf_test_command;
extern const struct rkp_command rkp_ib_send_lat_command, rkp_ib_send_bw_command,
	rkp_ib_write_lat_command, rkp_ib_write_bw_command, rkp_ib_read_lat_command,
	rkp_ib_read_bw_command, rkp_ib_atomic_lat_command, rkp_ib_atomic_bw_command;

char **rkp_parse_options(const struct rkp_command *command, const struct rkp_option *options,
			 char **argv, void *context, unsigned int max_operands);
int rkp_parse_format(const char *text, bool of_results, const struct rkp_output_format **format,
		     struct rkp_err *err);
const struct rkp_output_format *rkp_parse_listing_options(const struct rkp_command *command,
							  char **argv);
__attribute__((__noreturn__)) void rkp_exit_with(const struct rkp_err *err);

#endif /* RKP_CLI_OPTIONS_H */
