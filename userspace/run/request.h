/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the user asked for. */
#ifndef RKP_RUN_REQUEST_H
#define RKP_RUN_REQUEST_H

#include "backends/backend.h"
#include "group/launcher.h"
#include "report/result.h"
#include "run/choose.h"

#define RKP_MAX_LIST 256
#define RKP_MAX_ROUNDS 10000

/* In the arrays of two, the first is for rank 0 and the second for all the others. */
struct rkp_variant {
	const struct rkp_backend *backends[2];
	char name[RKP_NAME_SIZE]; /* of the back ends */
	const char *varied; /* "poll=spin", or NULL */
	const struct rkp_request *request; /* with that option */
	struct rkp_wish wishes[2];
};

#define RKP_MAX_DATATYPES 64

struct rkp_datatype {
	char name[2 * RKP_NAME_SIZE]; /* "MPI_INT:4+MPI_DOUBLE:8" */
	u32 fields[RKP_MAX_FIELDS]; /* as in a spec */
	u32 bytes; /* of an element */
};

struct rkp_sendrecv {
	struct rkp_datatype types[RKP_MAX_DATATYPES];
	unsigned int nr_types;
	u32 counts[RKP_MAX_LIST];
	unsigned int nr_counts; /* 0 where sizes take their place */
	u32 recv_count; /* 0 for twice the count */
	u32 least_layouts;
	u32 most_layouts;
	u32 repeat;
};

enum rkp_memtype {
	RKP_MEMTYPE_FIXED, /* the spec's */
	RKP_MEMTYPE_RANDOM,
	RKP_MEMTYPE_ALL,
};

struct rkp_request {
	bool compares;
	u32 tests[RKP_MAX_LIST];
	bool test_named[RKP_MAX_LIST]; /* by itself, and not through a group */
	unsigned int nr_tests;
	u32 sizes[RKP_MAX_LIST];
	bool size_named[RKP_MAX_LIST]; /* by itself, and not in a range or by -a */
	unsigned int nr_sizes; /* 0 for each test's default */
	struct rkp_sendrecv sendrecv;
	enum rkp_memtype memtype;
	struct rkp_variant variants[RKP_MAX_VARIANTS];
	unsigned int nr_variants;
	unsigned int nr_compared; /* every this many variants, one is a baseline */
	bool variants_named;
	u32 rounds;
	double precision; /* which then sets the rounds; else 0 */

	struct rkp_spec spec;
	bool given[RDMAKPERF_A_SPEC_MAX + 1]; /* the attributes of @spec that the user set */
	u32 inline_limit; /* without -I, as much of this as the device takes; 0 leaves it to us */
	const struct rkp_audience *audience; /* or NULL */

	/* The other ranks are servers, or launched processes, or else threads. */
	char **hosts;
	unsigned int nr_hosts;
	struct rkp_launcher *launcher; /* or NULL */
	u16 tcp_port;
	u16 pkey;
	u32 cpus[RKP_MAX_LIST]; /* for the lanes of one rank after another, and round again */
	unsigned int nr_cpus;
};

#define rkp_given(request, attr) ((request)->given[RDMAKPERF_A_SPEC_##attr])

#endif /* RKP_RUN_REQUEST_H */
