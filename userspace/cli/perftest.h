/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the parser of perftest's command lines shares with its client and its server. */
#ifndef RKP_CLI_PERFTEST_H
#define RKP_CLI_PERFTEST_H

#include "cli/cli.h"

/* Each program has a bit. */
enum {
	SEND_LAT = BIT(0),
	SEND_BW = BIT(1),
	WRITE_LAT = BIT(2),
	WRITE_BW = BIT(3),
	READ_LAT = BIT(4),
	READ_BW = BIT(5),
	ATOMIC_LAT = BIT(6),
	ATOMIC_BW = BIT(7),

	SEND = SEND_LAT | SEND_BW,
	WRITE = WRITE_LAT | WRITE_BW,
	READ = READ_LAT | READ_BW,
	ATOMIC = ATOMIC_LAT | ATOMIC_BW,
	LAT = SEND_LAT | WRITE_LAT | READ_LAT | ATOMIC_LAT,
	BW = SEND_BW | WRITE_BW | READ_BW | ATOMIC_BW,
};

/* A note says where a run departs from its command line. It is printed before the table. */
#define rkp_perftest_note(args, ...) rkp_strv_add(&(args)->perftest.notes, __VA_ARGS__)

/* perftest_options.c */
extern const struct rkp_option rkp_perftest_options[];

/* Keeps this process to the CPUs of --pin_cores or --numa_node. */
int rkp_perftest_bind_cpus(struct rkp_perftest_args *perftest, struct rkp_err *err);

/* perftest_parse.c */
int rkp_perftest_parse(struct rkp_args *args, char *const *argv, struct rkp_err *err);

#endif /* RKP_CLI_PERFTEST_H */
