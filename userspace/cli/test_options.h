/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The command line of "run" and "compare". */
#ifndef RKP_CLI_TEST_OPTIONS_H
#define RKP_CLI_TEST_OPTIONS_H

#include "cli/output.h"
#include "cli/places.h"

struct rkp_test_options {
	struct rkp_output output;
	struct rkp_config request;
	bool rounds_given;
	bool with_imm[2]; /* for sends, and for writes */
	struct rkp_places places;
	const char *vary; /* "poll=spin,yield", or NULL */
	struct rkp_launcher launcher;
	bool ignores_launcher; /* set by the caller */
};

/* Exits on bad usage. */
void rkp_parse_test_options(const struct rkp_command *command, char **argv,
			    struct rkp_test_options *options);

#endif /* RKP_CLI_TEST_OPTIONS_H */
