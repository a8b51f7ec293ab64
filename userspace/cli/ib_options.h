/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The command line of perftest's ib_send_lat and its seven siblings. */
#ifndef RKP_CLI_IB_OPTIONS_H
#define RKP_CLI_IB_OPTIONS_H

#include "report/report.h"
#include "cli/translation.h"

enum rkp_ib_switch {
	RKP_IB_WITH_IMM,
	RKP_IB_GIGABITS,
	RKP_IB_NO_PEAK,
	RKP_IB_ANY_FREQUENCY,
	RKP_IB_WARM_UP,
	RKP_IB_ENDLESS,
	RKP_IB_JSON,
	RKP_IB_NR_SWITCHES,
};

struct rkp_ib_options {
	struct rkp_translation translation;
	unsigned int program; /* its operation and its kind, as bits */
	const struct rkp_option *switches[RKP_IB_NR_SWITCHES]; /* or NULL */
	bool swaps;
	enum rkp_perftest_output output;
	const char *json_path;
	const char *save_path; /* or NULL */

	const char *host; /* NULL for the server */
	u32 inline_limit; /* by default, if the device can; or 0 */
};

/* Fills in perftest's defaults too. Exits on bad usage. */
void rkp_parse_ib_options(const struct rkp_command *command, char **argv,
			  struct rkp_ib_options *options);

#endif /* RKP_CLI_IB_OPTIONS_H */
