/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Another tool's command line, turned into one of "run", or with no host of "serve". */
#ifndef RKP_CLI_TRANSLATION_H
#define RKP_CLI_TRANSLATION_H

#include "cli/options.h"
#include "run/run.h"

/* A setting is an attribute of the spec, or one of these other options. */
enum rkp_setting {
	RKP_SETTING_PORT = RDMAKPERF_A_SPEC_MAX + 1,
	RKP_SETTING_FORMAT,
	RKP_SETTING_OUTPUT,
	RKP_SETTING_BACKEND,
	RKP_SETTING_ALL,
	RKP_SETTING_CPU,
	RKP_SETTING_PKEY,
	RKP_SETTING_BANDWIDTH_GATE,
	RKP_SETTING_RATE_GATE,
	RKP_SETTING_SAVE, /* only for the two ends to compare; "run" has no such option */
	/* The rest are the server's alone. */
	RKP_SETTING_ALLOW,
	RKP_SETTING_BIND,
	RKP_SETTING_MAX_MEMORY,
	RKP_SETTING_MAX_TIME,
	RKP_NR_SETTINGS,
};

struct rkp_translation {
	const char *values[RKP_NR_SETTINGS]; /* "" for a flag; NULL leaves it to the command */
	const struct rkp_option *typed[RKP_NR_SETTINGS]; /* or NULL */
	struct rkp_spec spec; /* the values of its attributes, parsed */
	struct rkp_port_filter offer;
};

/* For a table whose context starts with a translation. The detail is a setting... */
int rkp_take_setting(void *context, const struct rkp_option *option, const char *text,
		     struct rkp_err *err);
/* ...or an attribute of a place. */
int rkp_take_place(void *context, const struct rkp_option *option, const char *text,
		   struct rkp_err *err);

/* The second does nothing if the setting has a value. */
__printf(3, 4) void rkp_translation_set(struct rkp_translation *translation, unsigned int setting,
					const char *format, ...);
void rkp_translation_default(struct rkp_translation *translation, unsigned int setting, u64 value);

/*
 * For a server, whose client chooses the test: fails unless @order is what the server's own
 * options ask for. With @names_test, those include the test in the translation's spec.
 */
int rkp_translation_check_run(const struct rkp_translation *translation, bool names_test,
			      const struct rkp_job_args *order, struct rkp_err *err);

/* Each readies getopt_long() for the words that it returns, which last. */
char **rkp_translate_client(const struct rkp_translation *translation, const char *test,
			    const char *host);
char **rkp_translate_server(const struct rkp_translation *translation);

#endif /* RKP_CLI_TRANSLATION_H */
