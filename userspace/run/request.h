/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the user asked for. */
#ifndef RKP_RUN_REQUEST_H
#define RKP_RUN_REQUEST_H

#include "backends/backend.h"
#include "report/result.h"
#include "run/choose.h"

#define RKP_MAX_LIST 256
#define RKP_MAX_ROUNDS 10000

struct rkp_variant {
	const struct rkp_backend *backends[2]; /* of the client and the server */
	char name[RKP_NAME_SIZE];
};

struct rkp_request {
	bool compares;
	u32 tests[RKP_MAX_LIST];
	unsigned int nr_tests;
	u32 sizes[RKP_MAX_LIST];
	unsigned int nr_sizes; /* 0 for each test's default */
	struct rkp_variant variants[RKP_MAX_VARIANTS];
	unsigned int nr_variants;
	bool variants_named;
	u32 rounds;
	double precision; /* which then sets the rounds; else 0 */

	struct rkp_spec spec;
	u64 given; /* a bit for each attribute of @spec that the user set */

	const char *host; /* NULL if both ends are here */
	u16 tcp_port;
	u16 pkey;
	struct rkp_wish wishes[2];
	u32 cpus[RKP_MAX_LIST]; /* for the client's lanes, then the server's, and round again */
	unsigned int nr_cpus;
};

#define rkp_given(request, attr) (!!((request)->given & BIT_ULL(RDMAKPERF_A_SPEC_##attr)))

#endif /* RKP_RUN_REQUEST_H */
