/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the commands ask of run/: a client's sweep over a config, and a server. A sweep has three
 * stages after the parser's, which run/session.h describes.
 */
#ifndef RKP_RUN_RUN_H
#define RKP_RUN_RUN_H

#include "backends/ports.h"
#include "engine/verify/datatype.h"
#include "group/perftest.h"
#include "report/result.h"

#define RKP_MAX_GPUS 16
#define RKP_MAX_DEVICES 32
#define RKP_MAX_LIST 256
#define RKP_MAX_ROUNDS 10000
#define RKP_MAX_DATATYPES 64

#define RKP_ANY U32_MAX

struct rkp_session;

/* What -d, -i and -x say about one end's port. */
struct rkp_port_selector {
	char device[RKP_NAME_SIZE]; /* empty for any */
	u32 port; /* or RKP_ANY */
	u32 gid_index; /* or RKP_ANY */
};

/* The devices of "-d a,b,c", which the ranks of each host take in turn. */
struct rkp_device_list {
	char names[RKP_MAX_DEVICES][RKP_NAME_SIZE];
	unsigned int count; /* 0 if -d has no list */
};

/* One column of a comparison. In each pair, the first is for rank 0 and the second for the rest. */
struct rkp_variant {
	const struct rkp_backend *backends[2];
	struct rkp_port_selector selectors[2];
	struct rkp_device_list devices[2]; /* a list overrides the selector's device */
	char name[RKP_NAME_SIZE]; /* of the back ends */
	const char *varied; /* "poll=spin", or NULL */
	const struct rkp_config *config; /* with that option applied */
};

/* An MPI datatype for the sendrecv test. */
struct rkp_datatype {
	char name[2 * RKP_NAME_SIZE]; /* "MPI_INT:4+MPI_DOUBLE:8" */
	u32 fields[RKP_MAX_FIELDS]; /* as in a spec */
	u32 bytes; /* of an element */
};

struct rkp_sendrecv {
	struct rkp_datatype types[RKP_MAX_DATATYPES];
	unsigned int nr_types;
	u32 counts[RKP_MAX_LIST];
	unsigned int nr_counts; /* 0 if the sizes are used instead */
	u32 recv_count; /* 0 for twice the count */
	u32 min_layouts;
	u32 max_layouts;
	u32 repeat;
};

enum rkp_memtype {
	RKP_MEMTYPE_FIXED, /* as the spec says */
	RKP_MEMTYPE_RANDOM,
	RKP_MEMTYPE_ALL,
};

/* Lets a command print a sweep as it goes, in place of the usual intervals. All are required. */
struct rkp_observer {
	/* This is not called for a point that cannot run. */
	void (*point_start)(struct rkp_observer *observer, struct rkp_session *session,
			    const struct rkp_result *result);
	void (*interval)(struct rkp_observer *observer, const struct rkp_result *result,
			 const struct rkp_interval *interval);
	void (*point_done)(struct rkp_observer *observer, struct rkp_session *session,
			   const struct rkp_result *result);
	/* It may change @status, which the other ranks are then sent. */
	void (*sweep_done)(struct rkp_observer *observer, struct rkp_session *session,
			   struct rkp_err *status);
};

/* What an ib_* command adds to a config, since its peer may speak perftest's protocol. */
struct rkp_perftest_config {
	bool enabled;
	struct rkp_opening opening; /* this end's */
	bool reversed; /* the end that connects has the role of the server */
	bool asks_for_cm; /* with the same options, a stock peer uses no TCP */
	bool all_sizes;
	bool gigabits; /* the unit of the report to the peer */
	const char *source; /* the address to connect from, or NULL */

	/* A server sets these when it has a client that speaks that protocol. */
	struct rkp_group *accepted;
	const struct rkp_server_options *server;
};

/* The parsed command line of "run" or "compare". */
struct rkp_config {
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
	unsigned int nr_compared; /* a baseline starts each group of this many variants */
	bool variants_named;
	u32 rounds;
	double precision; /* if it is not 0, it decides the rounds */
	bool profile;

	struct rkp_spec spec;
	bool given[RDMAKPERF_A_SPEC_MAX + 1]; /* the attributes of @spec that the user set */
	u32 inline_limit; /* without -I, use up to this much; 0 for the default */
	u32 mtu_limit; /* likewise without -m */
	u32 outs_limit; /* and without -o */
	struct rkp_perftest_config perftest;

	/* The other ranks are servers, or launched processes, or else threads. */
	char **hosts;
	unsigned int nr_hosts;
	struct rkp_launcher *launcher; /* or NULL */
	u16 tcp_port;
	u16 pkey;
	const struct rkp_port_filter *port_filter; /* for rank 0's ports, or NULL */
	u32 cpus[RKP_MAX_LIST]; /* for the lanes of each rank in turn, repeated as needed */
	unsigned int nr_cpus;
	u32 quirks; /* with @no_quirks, as in struct rkp_place */
	u32 no_quirks;
	char gpus[RKP_MAX_GPUS][RKP_BUS_ADDRESS_SIZE]; /* for each rank in turn, likewise */
	unsigned int nr_gpus;

	struct rkp_observer *observer; /* or NULL */
};

#define rkp_given(config, attr) ((config)->given[RDMAKPERF_A_SPEC_##attr])

/* What one rank opens its jobs with. */
struct rkp_job_args {
	const struct rkp_backend *backend;
	struct rkp_spec spec;
	struct rkp_place place;
	u32 cpus[RDMAKPERF_MAX_LANES]; /* one for each lane */
	u64 device_inode; /* as of the query */
	u32 netdev_mtu; /* likewise */
};

/* The server of an ib_* command takes --allow from here too, so that no script need change. */
#define RKP_ALLOW_VARIABLE "RDMAKPERF_ALLOW"

/* The parsed command line of "serve". */
struct rkp_server_options {
	const char *bind; /* NULL for every address */
	u16 port;
	bool once;
	struct rkp_access_list access;
	u64 max_memory; /* bytes for one test */
	u64 max_time_ns; /* for one client */
	const struct rkp_port_filter *port_filter; /* or NULL */

	const char *gpu; /* in place of the one that the client names; or NULL */

	/* Each hook may be NULL. If one fails, the client's session ends for that reason. */
	void *context;
	void (*listening)(void *context, bool listens);
	int (*check_run)(void *context, const struct rkp_job_args *args, struct rkp_err *err);
	int (*take_note)(void *context, const char *note, struct rkp_err *err);

	/* perftest's clients name no test, so an ib_* server runs its own. Returns the status. */
	const struct rkp_config *own_test;
	int (*run_own_test)(void *context, struct rkp_group *client);
};

/* The caps of a device that can do everything. */
extern const struct rkp_caps rkp_unlimited_caps;

/* Returns how many results each variant has. */
unsigned int rkp_config_count_cases(const struct rkp_config *config);
/* Fails with RKP_USAGE if no device could run any part of @config. It has no side effect. */
int rkp_config_check(const struct rkp_config *config, struct rkp_err *err);

/* Fails, and says what to do, unless perf is there and may sample the whole host. */
int rkp_profile_check(struct rkp_err *err);

/* Fills in @report, whatever goes wrong, and gives the overall @status. Intervals go to @live. */
void rkp_sweep(const struct rkp_config *config, struct rkp_report *report, FILE *live,
	       struct rkp_err *status);
/* For an observer: sends @note, the text of a JSON object, to rank 1's take_note() hook. */
void rkp_session_send_note(struct rkp_session *session, const char *note);

/* For an observer: returns whether the session found no server that would have it. */
bool rkp_session_was_refused(const struct rkp_session *session);

/* Returns whether this end, in perftest's protocol, is the target of one-sided operations. */
bool rkp_perftest_is_passive(const struct rkp_config *config);

/* These run the other ranks: a server, and a launched process. Both return the exit status. */
int rkp_server_run(const struct rkp_server_options *options);
int rkp_agent_run_launched(const struct rkp_launcher *launcher, u64 timeout_ns);

#endif /* RKP_RUN_RUN_H */
